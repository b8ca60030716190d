"""Floating-point arithmetic.

F16 is computed in F32, which has enough bits for a sum or product that is rounded twice to come out right.
"""

from collections.abc import Callable
from functools import reduce

from ...ir.values import (
    F16,
    F32,
    F64,
    I16,
    I32,
    Value,
    ceil,
    floor,
    is_nan,
    maximum,
    minimum,
    round_even,
    seldom,
    select,
    trunc,
    unordered,
)
from . import ieee
from .frame import (
    FLOATS,
    FLUSHED_F32,
    FLUSHED_HALF,
    HALF,
    Alu,
    each,
    half_of,
    instruction,
    irregular,
    packed,
)


@each("v_add", *FLOATS, arity=2)
@each("v_dual_add", F32, arity=2)
@packed("v_pk_add_f16", HALF, HALF, result=HALF)
@packed("v_pk_add_f32", F32, F32, result=F32)
def add(alu: Alu, a: Value, b: Value) -> Value:
    return ieee.add(a, b, alu.rounding)


@each("v_sub", HALF, F32, arity=2)
@each("v_dual_sub", F32, arity=2)
def subtract(alu: Alu, a: Value, b: Value) -> Value:
    return ieee.subtract(a, b, alu.rounding)


@each("v_subrev", HALF, F32, arity=2)
@each("v_dual_subrev", F32, arity=2)
def subtract_reversed(alu: Alu, a: Value, b: Value) -> Value:
    return ieee.subtract(b, a, alu.rounding)


@each("v_mul", *FLOATS, arity=2)
@each("v_dual_mul", F32, arity=2)
@packed("v_pk_mul_f16", HALF, HALF, result=HALF)
@packed("v_pk_mul_f32", F32, F32, result=F32)
def multiply(alu: Alu, a: Value, b: Value) -> Value:
    return ieee.multiply(a, b, alu.rounding)


@instruction("v_fma_f32 v_fmaak_f32 v_fmamk_f32 v_dual_fmaak_f32 v_dual_fmamk_f32", F32, F32, F32, result=F32)
@instruction("v_fmac_f32 v_dual_fmac_f32", F32, F32, result=F32, accumulate=True)
@instruction("v_fma_f64", F64, F64, F64, result=F64)
@instruction("v_fmac_f64", F64, F64, result=F64, accumulate=True)
@packed("v_pk_fma_f32", F32, F32, F32, result=F32)
def fused_multiply_add(alu: Alu, a: Value, b: Value, c: Value) -> Value:
    return ieee.fused(a, b, c, alu.rounding)


@instruction("v_fma_f16 v_fma_legacy_f16 v_fmaak_f16 v_fmamk_f16", HALF, HALF, HALF, result=HALF)
@instruction("v_fmac_f16", HALF, HALF, result=HALF, accumulate=True)
@packed("v_pk_fma_f16", HALF, HALF, HALF, result=HALF)
@packed("v_pk_fmac_f16", HALF, HALF, result=HALF, accumulate=True)
def fused_multiply_add_half(alu: Alu, a: Value, b: Value, c: Value) -> Value:
    return ieee.sum_to_odd(a * b, c) if alu.rounding == ieee.NEAREST else ieee.fused(a, b, c, alu.rounding)


@instruction("v_mad_f32 v_madak_f32 v_madmk_f32", *[FLUSHED_F32] * 3, result=FLUSHED_F32)
@instruction("v_mac_f32", *[FLUSHED_F32] * 2, result=FLUSHED_F32, accumulate=True)
@instruction("v_mad_f16 v_mad_legacy_f16 v_madak_f16 v_madmk_f16", *[FLUSHED_HALF] * 3, result=FLUSHED_HALF)
@instruction("v_mac_f16", *[FLUSHED_HALF] * 2, result=FLUSHED_HALF, accumulate=True)
def multiply_then_add(alu: Alu, a: Value, b: Value, c: Value) -> Value:
    product = ieee.flush(alu.round(multiply(alu, a, b)))
    return add(alu, product.to(F32), c)


# Under DirectX 9's rules, zero times anything is zero.


@instruction("v_mul_legacy_f32 v_mul_dx9_zero_f32 v_dual_mul_dx9_zero_f32", F32, F32, result=F32)
def multiply_dx9(alu: Alu, a: Value, b: Value) -> Value:
    return select((a == 0) | (b == 0), 0, multiply(alu, a, b))


@instruction("v_fma_legacy_f32 v_fma_dx9_zero_f32", F32, F32, F32, result=F32)
@instruction("v_fmac_legacy_f32 v_fmac_dx9_zero_f32", F32, F32, result=F32, accumulate=True)
def fused_multiply_add_dx9(alu: Alu, a: Value, b: Value, c: Value) -> Value:
    return select((a == 0) | (b == 0), c, fused_multiply_add(alu, a, b, c))


@instruction("v_mad_legacy_f32", *[FLUSHED_F32] * 3, result=FLUSHED_F32)
def multiply_then_add_dx9(alu: Alu, a: Value, b: Value, c: Value) -> Value:
    return add(alu, ieee.flush(multiply_dx9(alu, a, b)), c)


@instruction("v_mullit_f32", F32, F32, F32, result=F32)
def multiply_for_lighting(alu: Alu, a: Value, b: Value, c: Value) -> Value:
    lowest = F32.from_bits(0xFF7FFFFF)
    return select((b > lowest) & (c > 0), multiply_dx9(alu, a, b), lowest)


def _mixed_fma(alu: Alu) -> Value:
    """An F32 fma of sources that op_sel_hi may mark as F16."""
    sources = []
    for index in range(3):
        [word], signs = alu.words(f"src{index}"), (alu.flag("neg_hi", index), alu.flag("neg", index))
        if alu.flag("op_sel_hi", index):
            sources.append(alu.typed(half_of(word, alu.flag("op_sel", index)), HALF, *signs))
        else:
            sources.append(alu.typed(word, F32, *signs))
    a, b, c = sources
    return ieee.fused(a, b, c, alu.mode.round32)


@irregular("v_fma_mix_f32", F32)
def mixed_fma(alu: Alu) -> None:
    alu.write(alu.finish(_mixed_fma(alu), F32))


@irregular("v_fma_mixlo_f16", F16)
def mixed_fma_to_low_half(alu: Alu) -> None:
    alu.write(alu.finish(_mixed_fma(alu), F16))


@irregular("v_fma_mixhi_f16", F16)
def mixed_fma_to_high_half(alu: Alu) -> None:
    alu.write(alu.finish(_mixed_fma(alu), F16), high=1)


def _extreme_of_numbers(a: Value, b: Value, *, greatest: bool) -> Value:
    """The lesser or greater of two values that are not NaN, with -0 below +0."""
    pick = maximum if greatest else minimum
    if a.node is b.node:
        return a
    for x, constant in ((a, b), (b, a)):
        if constant.known not in (None, a.type(-0.0 if greatest else 0.0).known):  # it is right to win a tie
            return pick(x, constant)
    # The two orders differ only for zeros of opposite signs.
    one, other = pick(a, b).raw, pick(b, a).raw
    return (one & other if greatest else one | other).view(a.type)


def _extreme(alu: Alu, a: Value, b: Value, *, greatest: bool) -> Value:
    """A NaN loses to a number, unless it signals in IEEE mode."""
    usual = _extreme_of_numbers(a, b, greatest=greatest)
    # Of two quiet NaNs, gfx1100 returns the first and the others the second.
    x, y = (b, a) if alu.block.target.family == "gfx1100" else (a, b)
    result = select(is_nan(x), y, select(is_nan(y), x, usual))
    if alu.mode.ieee:
        for source in (b, a):
            signals = is_nan(source) & ((source.raw & ieee.LAYOUT[a.type].quiet) == 0)
            result = select(signals, ieee.quieten(source), result)
    return seldom(unordered(a, b), result, usual)


@each("v_min", F16, F32, F64, arity=2)
@each("v_min3", F16, F32, arity=3)
@each("v_dual_min", F32, arity=2)
@packed("v_pk_min_f16", F16, F16, result=F16)
def least(alu: Alu, *sources: Value) -> Value:
    return reduce(lambda a, b: _extreme(alu, a, b, greatest=False), sources)


@each("v_max", F16, F32, F64, arity=2)
@each("v_max3", F16, F32, arity=3)
@each("v_dual_max", F32, arity=2)
@packed("v_pk_max_f16", F16, F16, result=F16)
def greatest(alu: Alu, *sources: Value) -> Value:
    return reduce(lambda a, b: _extreme(alu, a, b, greatest=True), sources)


@each("v_minmax", F16, F32, arity=3)
def least_then_greatest(alu: Alu, a: Value, b: Value, c: Value) -> Value:
    return greatest(alu, least(alu, a, b), c)


@each("v_maxmin", F16, F32, arity=3)
def greatest_then_least(alu: Alu, a: Value, b: Value, c: Value) -> Value:
    return least(alu, greatest(alu, a, b), c)


@each("v_med3", F16, F32, arity=3)
def median(alu: Alu, a: Value, b: Value, c: Value) -> Value:
    # The greater of the two that remain when the first greatest is set aside.
    a_goes, b_goes = (a >= b) & (a >= c), b >= c
    usual = _extreme_of_numbers(select(a_goes, b, a), select(a_goes | b_goes, c, b), greatest=True)
    any_nan = unordered(a, b) | is_nan(c)
    return seldom(any_nan, select(any_nan, least(alu, a, b, c), usual), usual)


def _to_whole(stem: str, function: Callable[[Value], Value]) -> None:
    each(stem, *FLOATS, arity=1)(lambda alu, a: function(a))


_to_whole("v_floor", floor)
_to_whole("v_ceil", ceil)
_to_whole("v_trunc", trunc)
_to_whole("v_rndne", round_even)


@each("v_fract", *FLOATS, arity=1)
def fraction(alu: Alu, a: Value) -> Value:
    below_one = 1 - 2.0 ** -(ieee.LAYOUT[alu.result].fraction + 1)
    return minimum(below_one, subtract(alu, a, floor(a)))


@instruction("v_ldexp_f32", F32, I32, result=F32)
@instruction("v_ldexp_f64", F64, I32, result=F64)
def scale(alu: Alu, a: Value, exponent: Value) -> Value:
    return ieee.ldexp(a, exponent, alu.rounding)


@instruction("v_ldexp_f16", HALF, I16, result=HALF)
def scale_half(alu: Alu, a: Value, exponent: Value) -> Value:
    return a * ieee.power_of_two(F32, ieee.clip(exponent.to(I32), -64, 64))


@each("v_frexp_mant", *FLOATS, arity=1)
def mantissa(alu: Alu, a: Value) -> Value:
    return ieee.frexp(a)[0]


@instruction("v_frexp_exp_i16_f16", HALF, result=I16)
@instruction("v_frexp_exp_i32_f32", F32, result=I32)
@instruction("v_frexp_exp_i32_f64", F64, result=I32)
def exponent(alu: Alu, a: Value) -> Value:
    return ieee.frexp(a)[1].to(alu.result)


def _by_major_axis(x: Value, y: Value, z: Value, for_x: Value, for_y: Value, for_z: Value) -> Value:
    return select((abs(z) >= abs(x)) & (abs(z) >= abs(y)), for_z, select(abs(y) >= abs(x), for_y, for_x))


@each("v_cubeid", F32, arity=3)
def cube_face(alu: Alu, x: Value, y: Value, z: Value) -> Value:
    return _by_major_axis(x, y, z, select(x < 0, F32(1), 0), select(y < 0, F32(3), 2), select(z < 0, F32(5), 4))


@each("v_cubesc", F32, arity=3)
def cube_s(alu: Alu, x: Value, y: Value, z: Value) -> Value:
    return _by_major_axis(x, y, z, select(x < 0, z, -z), x, select(z < 0, -x, x))


@each("v_cubetc", F32, arity=3)
def cube_t(alu: Alu, x: Value, y: Value, z: Value) -> Value:
    return _by_major_axis(x, y, z, -y, select(y < 0, -z, z), -y)


@each("v_cubema", F32, arity=3)
def cube_major_axis(alu: Alu, x: Value, y: Value, z: Value) -> Value:
    return multiply(alu, _by_major_axis(x, y, z, x, y, z), F32(2))
