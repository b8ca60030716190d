"""Floats of 4, 6 and 8 bits, and the scales that blocks of them share."""

import enum
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from ...ir.values import BOOL, F32, I32, U32, Value, is_nan, maximum, minimum, select
from ..families.traits import Architecture, Float8
from ..packing import split_fields
from . import ieee

EIGHT_BIT_PAIRS = tuple(product(("fp8", "bf8"), repeat=2))


class Specials(enum.Enum):
    """Which codes are not numbers."""

    NONE = enum.auto()
    MINUS_ZERO = enum.auto()  # it is the one NaN
    ALL_ONES = enum.auto()  # of either sign, they are the NaNs
    IEEE = enum.auto()


class Minifloat(NamedTuple):
    width: int
    fraction: int
    bias: int
    specials: Specials

    @property
    def _sign(self) -> int:
        return 1 << self.width - 1

    @property
    def _largest(self) -> int:
        return self._sign - 1 - {Specials.ALL_ONES: 1, Specials.IEEE: 1 << self.fraction}.get(self.specials, 0)

    def decode(self, code: Value) -> Value:
        """The F32 for a U32 that has no other bits."""
        magnitude = code & self._sign - 1
        normal = (magnitude << (23 - self.fraction)) + ((127 - self.bias) << 23)
        denormal = magnitude.view(I32).to(F32) * 2.0 ** (1 - self.bias - self.fraction)
        bits = select(magnitude < 1 << self.fraction, denormal.raw, normal)
        nan = {
            Specials.NONE: BOOL(0),
            Specials.MINUS_ZERO: code == self._sign,
            Specials.ALL_ONES: magnitude > self._largest,
            Specials.IEEE: magnitude > self._largest + 1,
        }[self.specials]
        if self.specials is Specials.IEEE:
            bits = select(magnitude > self._largest, F32(ieee.INFINITY).raw, bits)
        return select(nan, ieee.default_nan(F32), (bits | (code & self._sign) << 32 - self.width).view(F32))

    def unpack(self, words: Sequence[Value]) -> list[Value]:
        return [self.decode(code) for code in split_fields(words, self.width)]

    def encode(self, x: Value, *, saturate: bool, random: Value | None = None) -> Value:
        """The code, as U32, for an F32: the nearest, or with the top bits of `random` added and the rest cut off."""
        dropped, lowest = 23 - self.fraction, 128 - self.bias
        exponent = ieee.exponent_field(x)
        significand = x.raw & 0x7FFFFF | select(exponent == 0, 0, 0x800000)
        shift = ieee.clip(lowest - maximum(exponent, 1), 0, 31)
        aligned = significand >> shift
        code = (maximum(exponent - lowest, 0).raw << 23) + aligned
        if random is None:
            code |= (aligned << shift != significand).to(U32)
            code += (1 << (dropped - 1)) - 1 + code.field(dropped, 1)
        else:
            code += random >> (32 - dropped)
        code >>= dropped
        sign = x.raw >> 32 - self.width & self._sign
        if self.specials is Specials.MINUS_ZERO:
            number = select(code == 0, 0, minimum(code, self._largest) | sign)
            return select(~is_nan(x) if saturate else code <= self._largest, number, self._sign)
        if self.specials is Specials.NONE:
            return minimum(code, self._largest) | sign
        # The code after the largest is infinity if there is one, and else NaN.
        return select(is_nan(x), self._sign - 1, minimum(code, self._largest + (not saturate))) | sign


_FNUZ = {"fp8": Minifloat(8, 3, 8, Specials.MINUS_ZERO), "bf8": Minifloat(8, 2, 16, Specials.MINUS_ZERO)}
FORMATS = {
    "fp8": Minifloat(8, 3, 7, Specials.ALL_ONES),
    "bf8": Minifloat(8, 2, 15, Specials.IEEE),
    "fp6": Minifloat(6, 3, 1, Specials.NONE),
    "bf6": Minifloat(6, 2, 3, Specials.NONE),
    "fp4": Minifloat(4, 1, 1, Specials.NONE),
    # These two are only for rounding stochastically.
    "f16": Minifloat(16, 10, 15, Specials.IEEE),
    "bf16": Minifloat(16, 7, 127, Specials.IEEE),
}


def named(architecture: Architecture, name: str) -> Minifloat:
    return _FNUZ[name] if architecture.float8 is Float8.FNUZ else FORMATS[name]


def scale_factor(exponent: Value) -> Value:
    """The F32 for a scale, which is a U32 below 256: an exponent biased by 127, or all ones for NaN."""
    return (exponent << 23 | select((exponent == 0) | (exponent == 255), 1 << 22, 0)).view(F32)
