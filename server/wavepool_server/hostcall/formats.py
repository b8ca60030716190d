"""C's printf formats, rendered as glibc renders them."""

import codecs
import functools
import math
import re
import struct
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

from wavepool.errors import InvalidArgument

MAX_FORMAT_BYTES = 64 << 10
MAX_TEXT_BYTES = 1 << 20

_CONVERSION = re.compile(rb"%([-+ #0']*)(\*|\d*)(?:\.(\*|\d*))?(hh|ll|[hljztLq]?)(.?)", re.DOTALL)
_INTEGER_BITS = {"hh": 8, "h": 16, "": 32}
_DIGITS = {"d": "d", "i": "d", "u": "d", "o": "o", "x": "x", "X": "X", "b": "b", "B": "b"}
_FLOATS = frozenset("aAeEfFgG")
_STAR = -2

# Integers, floats and the bytes of strings: the format says which each is.
Arguments = list[Any]


class Pointer(NamedTuple):
    """An argument that points to a string to fetch or, if `unit` is 0, to an integer of `limit` bytes for %n."""

    argument: int
    limit: int
    unit: int


class _Conversion(NamedTuple):
    before: bytes
    flags: str
    width: int
    precision: int  # -1 if there is none
    bits: int
    letter: str
    argument: int  # of the value; those of a starred width and precision come just before it


class Format:
    """A parsed format. `kinds` has a letter per argument: I and Q for 4 and 8 bytes, d a double, s a string."""

    def __init__(self, text: bytes) -> None:
        if len(text) > MAX_FORMAT_BYTES:
            raise InvalidArgument(f"printf's format is longer than {MAX_FORMAT_BYTES:,} bytes")
        self.text = text
        self._conversions: list[_Conversion] = []
        kinds: list[str] = []
        literal, position = bytearray(), 0
        for match in _CONVERSION.finditer(text):
            literal += text[position : match.start()]
            position = match.end()
            flags, length, letter = (match[group].decode("latin-1") for group in (1, 4, 5))
            if letter == "%":
                literal += b"%"
                continue
            bits = _INTEGER_BITS.get(length, 64)
            kind = _kind(letter, bits)
            if not kind:
                raise InvalidArgument(f"printf's format {text[:200]!r} has {match[0][:20]!r}, which C does not define")
            width, precision = _number(match[2]), -1 if match[3] is None else _number(match[3])
            kinds += "I" * ((width == _STAR) + (precision == _STAR))
            self._conversions.append(_Conversion(bytes(literal), flags, width, precision, bits, letter, len(kinds)))
            kinds.append(kind)
            literal.clear()
        self._tail = bytes(literal) + text[position:]
        self.kinds = "".join(kinds)
        self.packed = struct.Struct("=" + self.kinds.replace("s", "Q"))
        self.aligned = struct.Struct("@" + self.kinds.replace("s", "Q"))
        self._indirect = [conversion for conversion in self._conversions if conversion.letter in "sn"]

    def pointers(self, values: Arguments) -> Iterator[Pointer]:
        for each in self._indirect:
            if each.letter == "n":
                yield Pointer(each.argument, each.bits // 8, 0)
                continue
            limit = _signed(values[each.argument - 1], 32) if each.precision == _STAR else each.precision
            yield Pointer(each.argument, limit if limit >= 0 else MAX_TEXT_BYTES + 1, 4 if each.bits == 64 else 1)

    def render(self, values: Arguments) -> bytes:
        """Strings must have been replaced by their bytes, or be 0 if null. Each %n's value becomes its count."""
        text = bytearray()
        for before, flags, width, precision, bits, letter, argument in self._conversions:
            text += before
            value = values[argument]
            if width == _STAR:
                width = _signed(values[argument - 1 - (precision == _STAR)], 32)
                flags, width = (flags + "-", -width) if width < 0 else (flags, width)
            if precision == _STAR:
                precision = max(-1, _signed(values[argument - 1], 32))
            if letter == "n":
                values[argument] = len(text)
                continue
            if width > MAX_TEXT_BYTES or (precision > MAX_TEXT_BYTES and letter != "s"):
                raise _too_long()
            if letter in _DIGITS:
                prefix, body, zeros = _integer(value, flags, precision, bits, letter)
            elif letter in _FLOATS:
                prefix, body, zeros = _floating(value, flags, precision, letter)
            else:
                prefix, body, zeros = b"", _characters(value, precision, bits, letter), False
            if "-" in flags:
                text += (prefix + body).ljust(width)
            elif zeros and "0" in flags:
                text += prefix + body.rjust(width - len(prefix), b"0")
            else:
                text += (prefix + body).rjust(width)
            if len(text) > MAX_TEXT_BYTES:
                raise _too_long()
        return bytes(text + self._tail)


def parse(text: bytes) -> Format:
    return _remembered(text) if len(text) <= 1024 else Format(text)


_remembered = functools.lru_cache(maxsize=256)(Format)


def _too_long() -> InvalidArgument:
    return InvalidArgument(f"one printf may produce at most {MAX_TEXT_BYTES:,} bytes")


def _kind(letter: str, bits: int) -> str:
    if letter in _DIGITS:
        return "Q" if bits == 64 else "I"
    return "d" if letter in _FLOATS else {"c": "I", "p": "Q", "n": "Q", "s": "s"}.get(letter, "")


def _number(digits: bytes) -> int:
    return _STAR if digits == b"*" else int(digits.lstrip(b"0")[:12] or b"0")


def _signed(value: int, bits: int) -> int:
    half = 1 << bits - 1
    return (value + half) % (2 * half) - half


def _sign(negative: bool, flags: str) -> bytes:
    return b"-" if negative else b"+" if "+" in flags else b" " if " " in flags else b""


def _integer(value: int, flags: str, precision: int, bits: int, letter: str) -> tuple[bytes, bytes, bool]:
    """The sign or prefix, the digits, and whether the 0 flag may pad between them."""
    prefix = b""
    if letter in "di":
        value = _signed(value, bits)
        prefix, value = _sign(value < 0, flags), abs(value)
    else:
        value %= 1 << bits
    digits = format(value, _DIGITS[letter]).encode().zfill(precision) if value or precision else b""
    if "#" in flags:
        if letter == "o" and not digits.startswith(b"0"):
            digits = b"0" + digits
        elif letter in "xXbB" and value:
            prefix = b"0" + letter.encode()
    return prefix, digits, precision < 0


def _floating(value: float, flags: str, precision: int, letter: str) -> tuple[bytes, bytes, bool]:
    prefix, value, finite = _sign(math.copysign(1, value) < 0, flags), abs(value), math.isfinite(value)
    if letter in "aA" and finite:
        prefix, body = prefix + b"0x", _hexadecimal(value, precision, "#" in flags)
    else:
        style = letter.lower() if finite else "f"
        body = format(value, f"{'#' * ('#' in flags)}.{precision if precision >= 0 else 6}{style}")
    if letter.isupper():
        prefix, body = prefix.upper(), body.upper()
    return prefix, body.encode(), finite


def _hexadecimal(value: float, precision: int, point: bool) -> str:
    exponent = max(math.frexp(value)[1] - 1, -1022) if value else 0
    places = precision if 0 <= precision < 13 else 13
    digits = format(round(Fraction(value) / Fraction(2) ** exponent * 16**places), f"0{places + 1}x")
    fraction = digits[1:].rstrip("0") if precision < 0 else digits[1:].ljust(precision, "0")
    return f"{digits[0]}{'.' if fraction or point else ''}{fraction}p{exponent:+d}"


def _characters(value: int | bytes, precision: int, bits: int, letter: str) -> bytes:
    if isinstance(value, int):
        if letter == "p":
            return b"%#x" % value if value else b"(nil)"
        if letter == "c":
            return _from_wide(struct.pack("<I", value % 2**32)) if bits == 64 else bytes([value % 256])
        return b"" if 0 <= precision < 6 else b"(null)"
    if bits == 64:
        value = _from_wide(value)
        return value[:precision].decode(errors="ignore").encode() if precision >= 0 else value
    return value[:precision] if precision >= 0 else value


def _from_wide(characters: bytes) -> bytes:
    # Not by the codec's name, which would import a module: a confined worker cannot.
    return codecs.utf_32_le_decode(characters, "replace", True)[0].encode()
