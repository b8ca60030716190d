"""Approximate functions, in plain arithmetic so that they stay in SIMD registers and agree on every host.

The F32 forms other than sine and cosine flush denormals whatever MODE says. docs/floating-point.md gives the errors.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache

from ...ir.values import F16, F32, F64, I32, U32, Value, fma, maximum, minimum, pack, round_even, seldom, select, sqrt
from . import ieee
from .frame import FLUSHED_F32, HALF, PLAIN_F32, Alu, Kind, each, instruction

_SMALLEST_NORMAL, _ITS_RECIPROCAL, _LARGEST = 0x00800000, 0x7E800000, 0x7F7FFFFF

# Minimax fits, lowest power first: of 2**x on [-1/2, 1/2], and of log2(1 + x) / x - _LOG2_E on [-0.293, 0.415].
_EXP2 = (1.0, 0.6931472, 0.24022648, 0.0555036, 0.009618506, 0.0013390806, 0.00015326461)
_LOG2_E = 1.4426950216293335
_LOG2 = (
    *(1.9200556e-08, -0.72134733, 0.48089823, -0.36069867, 0.28856954),
    *(-0.23956595, 0.2045236, -0.19144084, 0.18686111, -0.109843455),
)
# The Taylor series of sin(2 pi x) / x, in powers of x * x.
_SINE = tuple((-1) ** n * math.tau ** (2 * n + 1) / math.factorial(2 * n + 1) for n in range(7))


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    total = x.type(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = fma(total, x, coefficient)
    return total


@each("v_rcp v_s_rcp", HALF, F64, arity=1)
def reciprocal(alu: Alu, x: Value) -> Value:
    return 1 / x


@instruction("v_rcp_f32 v_rcp_iflag_f32 v_s_rcp_f32", PLAIN_F32, result=PLAIN_F32)
def reciprocal_single(alu: Alu, x: Value) -> Value:
    return seldom((abs(x) < 2.0**-126) | (abs(x) > 2.0**126), ieee.flush(1 / ieee.flush(x)), 1 / x)


@each("v_sqrt v_s_sqrt", HALF, F64, arity=1)
@instruction("v_sqrt_f32 v_s_sqrt_f32", FLUSHED_F32, result=PLAIN_F32)
def square_root(alu: Alu, x: Value) -> Value:
    return sqrt(x)


@each("v_rsq v_s_rsq", HALF, F64, arity=1)
def reciprocal_root(alu: Alu, x: Value) -> Value:
    return 1 / sqrt(x)


@each("v_rsq v_s_rsq", PLAIN_F32, arity=1)
def reciprocal_root_single(alu: Alu, x: Value) -> Value:
    # In this order the root halves the quotient's error, which keeps the whole within 1 ulp.
    usual = sqrt(1 / x)
    extreme = ieee.outside(x, _SMALLEST_NORMAL, _ITS_RECIPROCAL)
    rare = select(x > 1, sqrt(16 / x) * 0.25, 1 / sqrt(ieee.flush(x)))
    return seldom(extreme, select(extreme, rare, usual), usual)


@each("v_exp v_s_exp", HALF, PLAIN_F32, arity=1)
@each("v_exp_legacy", PLAIN_F32, arity=1)
def power_of_two(alu: Alu, x: Value) -> Value:
    rounder = 1.5 * 2**23  # adding it leaves the nearest integer in the low bits
    x = minimum(127 if alu.result is F16 else 128, x)
    shifted = x + rounder
    whole = shifted - rounder
    power = (_polynomial(x - whole, _EXP2).raw + (shifted.raw << 23)).view(F32)
    return select(x >= -126, power, maximum(0, whole))  # zero, or the NaN


@each("v_log v_s_log", HALF, PLAIN_F32, arity=1)
@each("v_log_legacy", PLAIN_F32, arity=1)
def logarithm(alu: Alu, x: Value) -> Value:
    exponent = (x.raw - F32(math.sqrt(0.5)).raw).view(I32) >> 23
    rest = (x.raw - (exponent.raw << 23)).view(F32) - 1
    usual = exponent.to(F32) + fma(rest, _LOG2_E, rest * _polynomial(rest, _LOG2))
    special = ieee.outside(x, _SMALLEST_NORMAL, _LARGEST)
    rare = select(ieee.flush(x) == 0, -ieee.INFINITY, select(x < 0, ieee.default_nan(F32), x + x))
    return seldom(special, select(special, rare, usual), usual)


def _without_infinity(name: str, kind: Kind, function: Callable[[Alu, Value], Value], *, to_zero: bool = False) -> None:
    """An infinite result becomes the largest number, or zero, of the same sign."""

    @instruction(name, kind, result=kind)
    def apply(alu: Alu, x: Value) -> Value:
        result = function(alu, x)
        bits = result.raw & ieee.LAYOUT[result.type].sign if to_zero else result.raw - 1
        return select(abs(result) == ieee.INFINITY, bits.view(result.type), result)


_without_infinity("v_log_clamp_f32", PLAIN_F32, logarithm)
for _stem, _single, _double in (
    ("v_rcp", reciprocal_single, reciprocal),
    ("v_rsq", reciprocal_root_single, reciprocal_root),
):
    _without_infinity(f"{_stem}_clamp_f32", PLAIN_F32, _single)
    _without_infinity(f"{_stem}_clamp_f64", F64, _double)
    _without_infinity(f"{_stem}_legacy_f32", PLAIN_F32, _single, to_zero=True)


def _sine_of_turns(x: Value) -> Value:
    """For an F64 of at most a quarter turn."""
    return (x * _polynomial(x * x, _SINE)).to(F32)


@each("v_sin", HALF, F32, arity=1)
def sine(alu: Alu, x: Value) -> Value:
    turns = x - round_even(x)
    folded = select(abs(turns) > 0.25, select(turns > 0, F32(0.5), -0.5) - turns, turns)
    return select(x == 0, x, _sine_of_turns(folded.to(F64)))


@each("v_cos", HALF, F32, arity=1)
def cosine(alu: Alu, x: Value) -> Value:
    turns = x - round_even(x)
    return _sine_of_turns(0.25 + minimum(-turns, turns).to(F64))  # unlike abs, this leaves a NaN's sign alone


@cache
def _two_over_pi() -> int:
    """The first 1,201 bits of its fraction, which is all that the hardware holds, at the top of 2,048."""
    one = 1 << 1300

    def arctan_of_inverse(x: int) -> int:
        return sum((-1) ** n * (one // ((2 * n + 1) * x ** (2 * n + 1))) for n in range(300))

    pi = 16 * arctan_of_inverse(5) - 4 * arctan_of_inverse(239)
    return (2 * one << 1201) // pi << (2048 - 1201)


def _dword_of_two_over_pi(alu: Alu, index: Value) -> Value:
    # A table has one entry for each lane, and wave32 needs two of them.
    def look_up(first: int) -> Value:
        table = alu.block.per_lane(lambda n: _two_over_pi() >> 32 * (63 - first - n % 32))
        return alu.block.share(table).at(index)

    return select(index < 32, look_up(0), select(index < 64, look_up(32), 0))


@instruction("v_trig_preop_f64", F64, U32, result=F64)
def segment_of_two_over_pi(alu: Alu, x: Value, segment: Value) -> Value:
    """53 bits of 2/pi, from where they begin to matter for reducing x."""
    exponent = ieee.exponent_field(x)
    skipped = (segment & 31) * 53 + maximum(exponent - 1077, 0).raw
    first, second, third = (_dword_of_two_over_pi(alu, (skipped >> 5) + n) for n in range(3))
    high, low = ((pack(b, a) << (skipped & 31)).high for a, b in ((first, second), (second, third)))
    bits = fma(high.to(F64), 2.0**21, (low >> 11).to(F64))
    return ieee.ldexp(bits, select(exponent >= 1968, I32(128 - 53), -53) - skipped.view(I32), ieee.TOWARDS_ZERO)
