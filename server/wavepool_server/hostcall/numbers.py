"""Floating-point numbers from text, as C's strtod and strtof read them."""

import re
from fractions import Fraction
from typing import NamedTuple

_NUMBER = re.compile(
    rb"\s*(?P<sign>[-+]?)(?:"
    rb"0x(?P<hex>[\da-f]+(?:\.[\da-f]*)?|\.[\da-f]+)(?:p(?P<twos>[-+]?\d+))?"
    rb"|(?P<decimal>\d+(?:\.\d*)?|\.\d+)(?:e(?P<tens>[-+]?\d+))?"
    rb"|(?P<infinity>inf(?:inity)?)|nan(?:\((?P<tag>\w*)\))?)",
    re.IGNORECASE,
)
_PAYLOAD = re.compile(rb"(0x[\da-f]{1,64})|(0[0-7]{0,64})|([1-9]\d{0,64})", re.IGNORECASE)
# No tie between two doubles has more than 767 significant digits, so later ones matter only by not being zero.
_DIGITS_KEPT = 800
# With that many digits, a power beyond this overflows or underflows whatever they are.
_LARGEST_POWER = 5000


class Binary(NamedTuple):
    """An IEEE 754 format."""

    exponent_bits: int
    fraction_bits: int

    @property
    def infinity(self) -> int:
        return (1 << self.exponent_bits) - 1 << self.fraction_bits


FLOAT, DOUBLE = Binary(8, 23), Binary(11, 52)


class Parsed(NamedTuple):
    bits: int
    out_of_range: bool
    length: int
    """Of the text that was used, which is 0 if it does not begin with a number."""


def parse(text: bytes, binary: Binary) -> Parsed:
    if not (match := _NUMBER.match(text)):
        return Parsed(0, False, 0)
    out_of_range = False
    if match["hex"]:
        bits, out_of_range = _round(_value(match["hex"], match["twos"], hexadecimal=True), binary)
    elif match["decimal"]:
        bits, out_of_range = _round(_value(match["decimal"], match["tens"], hexadecimal=False), binary)
    elif match["infinity"]:
        bits = binary.infinity
    else:
        quiet = 1 << binary.fraction_bits - 1
        bits = binary.infinity | quiet | _payload(match["tag"] or b"") % quiet
    return Parsed(bits | (match["sign"] == b"-") << sum(binary), out_of_range, match.end())


def _value(mantissa: bytes, exponent: bytes | None, *, hexadecimal: bool) -> Fraction:
    whole, _, fraction = mantissa.partition(b".")
    digits = (whole + fraction).lstrip(b"0")
    kept = digits[:_DIGITS_KEPT] + (b"1" if digits[_DIGITS_KEPT:].strip(b"0") else b"0")
    places = len(digits) - len(kept) - len(fraction)
    exponent = exponent or b"0"
    power = int(exponent.lstrip(b"+-0")[:12] or b"0") * (-1 if exponent.startswith(b"-") else 1)
    power = max(-_LARGEST_POWER, min(power + places * (4 if hexadecimal else 1), _LARGEST_POWER))
    return int(kept, 16) * Fraction(2) ** power if hexadecimal else int(kept) * Fraction(10) ** power


def _round(value: Fraction, binary: Binary) -> tuple[int, bool]:
    """The nearest number's bits, and whether that overflowed, or lost precision below the normal range."""
    if not value:
        return 0, False
    least = 2 - (1 << binary.exponent_bits - 1)
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    exponent -= value < Fraction(2) ** exponent
    scaled = value / Fraction(2) ** (max(exponent, least) - binary.fraction_bits)
    # The significand's leading one adds to the exponent field, as does a carry out of it.
    bits = (max(exponent - least, 0) << binary.fraction_bits) + round(scaled)
    tiny = round(2 * scaled) < 2 << binary.fraction_bits
    return min(bits, binary.infinity), bits >= binary.infinity or (tiny and scaled.denominator != 1)


def _payload(tag: bytes) -> int:
    """As glibc has it: the tag's value, if it is an integer."""
    match = _PAYLOAD.fullmatch(tag)
    return min(int(tag, 16 if match[1] else 8 if match[2] else 10), 2**64 - 1) if match else 0
