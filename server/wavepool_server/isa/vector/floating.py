"""Floating-point arithmetic.

F16 is computed in F32, which has enough bits for a sum or product that is rounded twice to come out right.
"""

from collections.abc import Callable

from ...ir.values import (
    F16,
    F32,
    F64,
    I16,
    I32,
    Type,
    Value,
    ceil,
    floor,
    minimum,
    round_even,
    select,
    trunc,
)
from . import ieee
from .frame import (
    FLOATS,
    FLUSHED_F32,
    FLUSHED_HALF,
    HALF,
    Alu,
    Kind,
    each,
    half_of,
    instruction,
    irregular,
    packed,
)


@each("v_add s_add", *FLOATS, arity=2)
@each("v_dual_add", F32, arity=2)
@packed("v_pk_add_f16", HALF, HALF, result=HALF)
@packed("v_pk_add_f32", F32, F32, result=F32)
def add(alu: Alu, a: Value, b: Value) -> Value:
    return ieee.add(a, b, alu.rounding)


@each("v_sub s_sub", HALF, F32, arity=2)
@each("v_dual_sub", F32, arity=2)
def subtract(alu: Alu, a: Value, b: Value) -> Value:
    return ieee.subtract(a, b, alu.rounding)


@each("v_subrev", HALF, F32, arity=2)
@each("v_dual_subrev", F32, arity=2)
def subtract_reversed(alu: Alu, a: Value, b: Value) -> Value:
    return ieee.subtract(b, a, alu.rounding)


@each("v_mul s_mul", *FLOATS, arity=2)
@each("v_dual_mul", F32, arity=2)
@packed("v_pk_mul_f16", HALF, HALF, result=HALF)
@packed("v_pk_mul_f32", F32, F32, result=F32)
def multiply(alu: Alu, a: Value, b: Value) -> Value:
    return ieee.multiply(a, b, alu.rounding)


@instruction("v_fma_f32 v_fmaak_f32 v_fmamk_f32 v_dual_fmaak_f32 v_dual_fmamk_f32", F32, F32, F32, result=F32)
@instruction("s_fmaak_f32 s_fmamk_f32", F32, F32, F32, result=F32)
@instruction("v_fmac_f32 v_dual_fmac_f32 s_fmac_f32", F32, F32, result=F32, accumulate=True)
@instruction("v_fma_f64", F64, F64, F64, result=F64)
@instruction("v_fmac_f64", F64, F64, result=F64, accumulate=True)
@packed("v_pk_fma_f32", F32, F32, F32, result=F32)
def fused_multiply_add(alu: Alu, a: Value, b: Value, c: Value) -> Value:
    return ieee.fused(a, b, c, alu.rounding)


@instruction("v_fma_f16 v_fma_legacy_f16 v_fmaak_f16 v_fmamk_f16", HALF, HALF, HALF, result=HALF)
@instruction("v_fmac_f16 s_fmac_f16", HALF, HALF, result=HALF, accumulate=True)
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
@instruction("v_mac_legacy_f32", *[FLUSHED_F32] * 2, result=FLUSHED_F32, accumulate=True)
def multiply_then_add_dx9(alu: Alu, a: Value, b: Value, c: Value) -> Value:
    return add(alu, ieee.flush(multiply_dx9(alu, a, b)), c)


@instruction("v_mullit_f32", F32, F32, F32, result=F32)
def multiply_for_lighting(alu: Alu, a: Value, b: Value, c: Value) -> Value:
    lowest = F32.from_bits(0xFF7FFFFF)
    return select((b > lowest) & (c > 0), multiply_dx9(alu, a, b), lowest)


def _mixed(alu: Alu, single: Kind) -> list[Value]:
    """F32 sources, which op_sel_hi may mark as F16."""
    sources = []
    for index in range(3):
        [word], signs = alu.words(f"src{index}"), (alu.flag("neg_hi", index), alu.flag("neg", index))
        if alu.flag("op_sel_hi", index):
            sources.append(alu.typed(half_of(word, alu.flag("op_sel", index)), HALF, *signs))
        else:
            sources.append(alu.typed(word, single, *signs))
    return sources


def _mixed_forms(end: str, result: Type, high: int = 0) -> None:
    @irregular(f"v_fma_{end}", result)
    def fused(alu: Alu) -> None:
        a, b, c = _mixed(alu, F32)
        alu.write(alu.finish(ieee.fused(a, b, c, alu.mode.round32), result), high=high)

    @irregular(f"v_mad_{end}", result)
    def unfused(alu: Alu) -> None:
        a, b, c = _mixed(alu, FLUSHED_F32)
        total = ieee.add(ieee.flush(ieee.multiply(a, b, alu.mode.round32)), c, alu.mode.round32)
        alu.write(alu.finish(ieee.flush(total), result), high=high)


_mixed_forms("mix_f32", F32)
_mixed_forms("mixlo_f16", F16)
_mixed_forms("mixhi_f16", F16, high=1)


def _to_whole(stems: str, function: Callable[[Value], Value]) -> None:
    each(stems, *FLOATS, arity=1)(lambda alu, a: function(a))


_to_whole("v_floor s_floor", floor)
_to_whole("v_ceil s_ceil", ceil)
_to_whole("v_trunc s_trunc", trunc)
_to_whole("v_rndne s_rndne", round_even)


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
