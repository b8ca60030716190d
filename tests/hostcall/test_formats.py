"""Our rendering of printf's conversions, against the host's glibc."""

import ctypes
import math
import platform
import random
import struct

import pytest

from wavepool_server.hostcall.formats import parse

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="glibc is the reference")

INTEGERS = [0, 1, -1, 8, 255, 256, -128, 65535, 2**31, -(2**31), 2**63, 123456789012]
REALS = [0.0, -0.0, 0.5, 1.5, 2.5, 0.1, 1e-5, 9.9999995, 1e15, 1e300, 5e-324, 2.0**-1030, math.inf, -math.nan, math.nan]


def random_case(draw):
    """A conversion, and its arguments as (struct code, value)."""
    letter, arguments = draw.choice("diuoxXeEfFgGaAcsp"), []
    flags = "".join(draw.sample("-+ #0", draw.randrange(4))) if letter not in "csp" else draw.choice(["", "-"])
    width = draw.choice(["", "", "1", "9", "30", "*"])
    if width == "*":  # given a negative width and the 0 flag, glibc wrongly pads floats with zeros on the right
        flags = flags.replace("0", "")
    precision = draw.choice(["", "", ".", ".0", ".1", ".3", ".14", ".40", ".*"]) if letter not in "cp" else ""
    arguments += [("I", draw.randrange(-12, 12) % 2**32) for part in (width, precision) if "*" in part]
    length = ""
    if letter in "diuoxX":
        length = draw.choice(["", "", "hh", "h", "l", "ll", "z", "j", "t"])
        value = draw.choice([*INTEGERS, draw.getrandbits(64)])
        arguments.append(("I", value % 2**32) if length in ("", "h", "hh") else ("Q", value % 2**64))
    elif letter in "csp":
        choices = {"c": [("I", 65), ("I", 0x1E9)], "p": [("Q", 0), ("Q", 0xABC)], "s": [("s", b"some text"), ("s", 0)]}
        arguments.append(draw.choice(choices[letter]))
    else:
        noise = struct.unpack("d", draw.randbytes(8))[0]
        arguments.append(("d", draw.choice([*REALS, noise, noise, draw.uniform(-1000, 1000)])))
    return f"<%{flags}{width}{precision}{length}{letter}>%%".encode(), arguments


def test_random_conversions_match_glibc():
    snprintf, buffer, draw = ctypes.CDLL(None).snprintf, ctypes.create_string_buffer(1000), random.Random(1)
    types = {"I": ctypes.c_uint32, "Q": ctypes.c_uint64, "d": ctypes.c_double, "s": ctypes.c_char_p}
    for _ in range(20_000):
        text, arguments = random_case(draw)
        size = snprintf(buffer, len(buffer), text, *(types[kind](value) for kind, value in arguments))
        assert parse(text).kinds == "".join(kind for kind, _ in arguments)
        assert parse(text).render([value for _, value in arguments]) == buffer.raw[:size], (text, arguments)


def test_argument_blocks_are_packed_or_aligned():
    assert (parse(b"%d %f %s").packed.size, parse(b"%d %f %s").aligned.size) == (20, 24)
