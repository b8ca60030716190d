"""strtod, strtol, scanf and their kin on the device, against the host's glibc."""

import ctypes
import errno
import platform
import random
from decimal import Decimal, localcontext
from pathlib import Path

import numpy as np
import pytest

from hostcall.rig import Rig
from wavepool_server.hostcall import numbers

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="glibc is the reference")

CONVERSIONS = [
    ("strtof", ctypes.c_float),
    ("strtod", ctypes.c_double),
    ("strtol", ctypes.c_long, 0),
    ("strtol", ctypes.c_long, 36),
    ("strtoul", ctypes.c_ulong, 16),
]
TEXTS = [
    *("7.038531e-26", "1e39", "-1e309", "1e-400", "1e-40", "0x1p-149", "0x1p-150", "0x1.8p-1074", "0e999999999999999"),
    *("nan(12)", "-NaN(0x7_)", "nan(1", "nan()", "infinit", "-INFINITY", "in", "", " \t\v", "-", "+.", ".5e", "1.e+"),
    *("0x", "0x.", "0x.8p", "0X1P+2x", "-0", "-0x", "089", "1-2", "zZ{", "1_0", "\xe9", "3.4028235677973366e38"),
    *("9223372036854775808", "-9223372036854775808", "-9223372036854775809", "-1", "0x10000000000000000"),
    " " * 1100 + "1",
    "0." + "0" * 1200 + "1e1201",
    "16777217." + "0" * 5000 + "1",
]


def on_the_host(text, name, kind, *base):
    function, start, end = ctypes.CDLL(None, use_errno=True)[name], ctypes.create_string_buffer(text), ctypes.c_size_t()
    function.restype = type("Raw", (kind,), {})  # A subclass keeps its bits.
    ctypes.set_errno(0)
    bits = int.from_bytes(function(start, ctypes.byref(end), *base), "little")
    return [bits, end.value - ctypes.addressof(start), ctypes.get_errno()]


@pytest.fixture(scope="module")
def rig():
    with Rig(Path(__file__).with_name("numbers.c")) as rig:
        yield rig


def test_values_ends_and_errno(rig):
    texts, out = [text.encode() for text in TEXTS], rig.gpu.zeros((len(TEXTS), len(CONVERSIONS), 3), np.uint64)
    rig.run("convert", rig.text(b"\0".join(texts)), len(texts), out)
    for text, found in zip(texts, out.numpy().tolist(), strict=True):
        assert found == [on_the_host(text, *conversion) for conversion in CONVERSIONS], text[:40]


@pytest.mark.parametrize(
    ("dtype", "binary", "index"), [(np.float32, numbers.FLOAT, 0), (np.float64, numbers.DOUBLE, 1)]
)
def test_rounding_at_and_beside_ties(dtype, binary, index):
    draw, normal = random.Random(0), 1 << binary.fraction_bits
    patterns = [0, 1, normal - 2, normal - 1, normal, *(draw.randrange(binary.infinity - 1) for _ in range(200))]
    with localcontext(prec=1200):
        for bits in patterns:
            low, high = map(Decimal, np.array([bits, bits + 1], f"u{dtype().itemsize}").view(dtype).tolist())
            steps = {"0": 0, "0.5": bits % 2, "0.75": 1, "0.4" + "9" * 40: 0, "0.5" + "0" * 40 + "1": 1}
            for share, step in steps.items():
                text = str(low + (high - low) * Decimal(share)).encode()
                # Before 2.41, glibc itself rounds some denormals wrongly.
                _, length, error = on_the_host(text, *CONVERSIONS[index])
                assert numbers.parse(text, binary) == (bits + step, error == errno.ERANGE, length)


@pytest.mark.parametrize("base", [-1, 1, 37])
def test_a_base_that_there_is_not(rig, base):
    rig.run("bad_base", base, out := rig.gpu.zeros(2, np.int64))
    assert out.numpy().tolist() == [0, errno.EINVAL]


def scanned(rig, text, format):
    count, out = rig.gpu.zeros(1, np.int32), rig.gpu.zeros(48, np.uint8)
    rig.run("scan", rig.text(text), rig.text(format), count, out)
    return count.numpy()[0], out.numpy().tobytes()


@pytest.mark.parametrize(
    ("text", "format"),
    [
        ("7.038531e-26 7.038531e-26", "%f%lg%n"),
        ("99999999999999999999 -99999999999999999999 -1", "%ld%lli%lu"),
        ("0x1F 017 09", "%i%i%i"),
        ("12345.678e2", "%3f%4lf%s"),
        ("-infinity nan 0x1.8p1", "%f%lf%a"),
        ("(nil) 0x12", "%p %p"),
        ("300 70000 0xz", "%hhd%hu%1x"),
        ("a-z", "%[z-a]"),
        ("0" * 500 + "1." + "0" * 500 + "1", "%lf%n"),
        ("1", "%*d%d"),
        ("+", "%d"),
    ],
    ids=lambda text: text[:24],
)
def test_scanf(rig, text, format):
    out = ctypes.create_string_buffer(48)
    count = ctypes.CDLL(None).sscanf(text.encode(), format.encode(), *(ctypes.byref(out, at) for at in (0, 16, 32)))
    assert scanned(rig, text, format) == (count, out.raw)


@pytest.mark.parametrize(("text", "format"), [("100ergs", "%f"), ("0xg", "%x"), ("infix", "%f"), ("ab", "%3c")])
def test_half_an_item_is_a_matching_failure(rig, text, format):
    """C11 7.21.6.2, paragraphs 9 and 10. Older releases of glibc accept some of these."""
    assert scanned(rig, text, format)[0] == 0
