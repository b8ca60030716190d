"""gfx942's eight-bit floats. They have no infinity and no -0, and 0x80 is their only NaN."""

from typing import NamedTuple

from ...ir.values import F32, I32, U32, Value, is_nan, maximum, minimum, select
from . import ieee

_NAN, _LARGEST = 0x80, 0x7F


class Float8(NamedTuple):
    fraction: int
    bias: int

    def decode(self, byte: Value) -> Value:
        """The F32 for a U32 below 256."""
        magnitude = byte & 0x7F
        normal = (magnitude << (23 - self.fraction)) + ((127 - self.bias) << 23)
        denormal = magnitude.view(I32).to(F32) * 2.0 ** (1 - self.bias - self.fraction)
        bits = select(magnitude < 1 << self.fraction, denormal.raw, normal) | (byte & 0x80) << 24
        return select(byte == _NAN, ieee.default_nan(F32), bits.view(F32))

    def encode(self, x: Value, *, saturate: bool, random: Value | None = None) -> Value:
        """The byte, as U32, for an F32: the nearest, or with the top bits of `random` added and the rest cut off."""
        dropped, lowest = 23 - self.fraction, 128 - self.bias
        exponent = ieee.exponent_field(x)
        significand = x.raw & 0x7FFFFF | select(exponent == 0, 0, 0x800000)
        shift = ieee.clip(lowest - exponent, 0, 31)
        aligned = significand >> shift
        code = (maximum(exponent - lowest, 0).raw << 23) + aligned
        if random is None:
            code |= (aligned << shift != significand).to(U32)
            code += (1 << (dropped - 1)) - 1 + code.field(dropped, 1)
        else:
            code += random >> (32 - dropped)
        code >>= dropped
        byte = select(code == 0, 0, minimum(code, _LARGEST) | x.raw >> 24 & 0x80)
        return select(~is_nan(x) if saturate else code <= _LARGEST, byte, _NAN)


FLOAT8 = {"fp8": Float8(3, 8), "bf8": Float8(2, 16)}
