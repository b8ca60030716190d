"""Integer arithmetic. With the clamp modifier, results saturate."""

from collections.abc import Callable
from functools import partial

from ...ir.values import (
    I16,
    I32,
    I64,
    SIGNED,
    U16,
    U32,
    U64,
    UNSIGNED,
    Type,
    Value,
    add_with_carry,
    funnel_right,
    maximum,
    minimum,
    multiply_high,
    saturating_add,
    saturating_sub,
    select,
)
from .frame import MASK, Alu, each, instruction, irregular, join_halves, packed
from .ieee import clip

INTEGERS = (I16, U16, I32, U32)


def saturate(wide: Value, type: Type) -> Value:
    """A wider integer as the nearest value of `type`."""
    low = -(1 << (type.bits - 1)) if type.signed else 0
    high = low + (1 << type.bits) - 1
    return (clip(wide, low, high) if wide.type.signed else minimum(wide, high)).to(type)


@instruction("v_add_u32 v_add_nc_u32 v_dual_add_nc_u32", U32, U32, result=U32)
@instruction("v_add_i32 v_add_nc_i32", I32, I32, result=I32)
@instruction("v_add_u16 v_add_nc_u16", U16, U16, result=U16)
@instruction("v_add_i16 v_add_nc_i16", I16, I16, result=I16)
@packed("v_pk_add_u16", U16, U16, result=U16)
@packed("v_pk_add_i16", I16, I16, result=I16)
def add(alu: Alu, a: Value, b: Value) -> Value:
    return saturating_add(a, b) if alu.clamp else a + b


@instruction("v_sub_u32 v_sub_nc_u32", U32, U32, result=U32)
@instruction("v_sub_i32 v_sub_nc_i32", I32, I32, result=I32)
@instruction("v_sub_u16 v_sub_nc_u16", U16, U16, result=U16)
@instruction("v_sub_i16 v_sub_nc_i16", I16, I16, result=I16)
@packed("v_pk_sub_u16", U16, U16, result=U16)
@packed("v_pk_sub_i16", I16, I16, result=I16)
def subtract(alu: Alu, a: Value, b: Value) -> Value:
    return saturating_sub(a, b) if alu.clamp else a - b


@instruction("v_subrev_u32 v_subrev_nc_u32", U32, U32, result=U32)
@instruction("v_subrev_u16", U16, U16, result=U16)
def subtract_reversed(alu: Alu, a: Value, b: Value) -> Value:
    return subtract(alu, b, a)


@instruction("v_add_co_u32", U32, U32, result=U32)
@instruction("v_addc_u32 v_addc_co_u32 v_add_co_ci_u32", U32, U32, MASK, result=U32)
def add_carrying(alu: Alu, a: Value, b: Value, carry: Value | None = None) -> tuple[Value, Value]:
    total, carry = add_with_carry(a, b, carry)
    return select(carry, 0xFFFFFFFF, total) if alu.clamp else total, carry


@instruction("v_sub_co_u32", U32, U32, result=U32)
@instruction("v_subb_u32 v_subb_co_u32 v_sub_co_ci_u32", U32, U32, MASK, result=U32)
def subtract_borrowing(alu: Alu, a: Value, b: Value, borrow: Value | None = None) -> tuple[Value, Value]:
    if borrow is None:
        difference, borrow = a - b, a < b
    else:
        difference, borrow = a - b - borrow.to(U32), (a < b) | (borrow & (a == b))
    return select(borrow, 0, difference) if alu.clamp else difference, borrow


@instruction("v_subrev_co_u32", U32, U32, result=U32)
@instruction("v_subbrev_u32 v_subbrev_co_u32 v_subrev_co_ci_u32", U32, U32, MASK, result=U32)
def subtract_reversed_borrowing(alu: Alu, a: Value, b: Value, borrow: Value | None = None) -> tuple[Value, Value]:
    return subtract_borrowing(alu, b, a, borrow)


@instruction("v_add3_u32", U32, U32, U32, result=U32)
def add_three(alu: Alu, a: Value, b: Value, c: Value) -> Value:
    return a + b + c


@instruction("v_xad_u32", U32, U32, U32, result=U32)
def xor_then_add(alu: Alu, a: Value, b: Value, c: Value) -> Value:
    return (a ^ b) + c


@instruction("v_lshl_add_u32", U32, U32, U32, result=U32)
def shift_then_add(alu: Alu, a: Value, count: Value, c: Value) -> Value:
    return (a << count) + c


@instruction("v_lshl_add_u64", U64, U32, U64, result=U64)
def shift_then_add_wide(alu: Alu, a: Value, count: Value, c: Value) -> Value:
    return (a << (count & 7)) + c


@instruction("v_add_lshl_u32", U32, U32, U32, result=U32)
def add_then_shift(alu: Alu, a: Value, b: Value, count: Value) -> Value:
    return (a + b) << count


@instruction("v_mul_lo_u32 v_mul_lo_i32", U32, U32, result=U32)
@instruction("v_mul_lo_u16", U16, U16, result=U16)
@packed("v_pk_mul_lo_u16", U16, U16, result=U16)
def multiply(alu: Alu, a: Value, b: Value) -> Value:
    return a * b


@each("v_mul_hi", U32, I32, arity=2)
def multiply_upper(alu: Alu, a: Value, b: Value) -> Value:
    return multiply_high(a, b)


@instruction("v_mul_hi_u32_u24", U32, U32, result=U32)
@instruction("v_mul_hi_i32_i24", I32, I32, result=I32)
def multiply_upper_24(alu: Alu, a: Value, b: Value) -> Value:
    return multiply_high(a.field(0, 24), b.field(0, 24))


@each("v_mad", U16, I16, arity=3)
@each("v_mad_legacy", U16, I16, arity=3)
@packed("v_pk_mad_u16", U16, U16, U16, result=U16)
@packed("v_pk_mad_i16", I16, I16, I16, result=I16)
@instruction("v_mad_u32_u16", U16, U16, U32, result=U32)
@instruction("v_mad_i32_i16", I16, I16, I32, result=I32)
def multiply_add(alu: Alu, a: Value, b: Value, c: Value) -> Value:
    if not alu.clamp:
        return a.to(c.type) * b.to(c.type) + c
    wide = (SIGNED if c.type.signed else UNSIGNED)[2 * c.type.bits]
    return saturate(a.to(wide) * b.to(wide) + c.to(wide), c.type)


@instruction("v_mul_u32_u24", U32, U32, result=U32)
@instruction("v_mul_i32_i24", I32, I32, result=I32)
@instruction("v_mad_u32_u24", U32, U32, U32, result=U32)
@instruction("v_mad_i32_i24", I32, I32, I32, result=I32)
def multiply_add_24(alu: Alu, a: Value, b: Value, c: Value | int = 0) -> Value:
    return multiply_add(alu, a.field(0, 24), b.field(0, 24), a.type(c))


@instruction("v_mad_u64_u32 v_mad_co_u64_u32", U32, U32, U64, result=U64)
def multiply_add_wide(alu: Alu, a: Value, b: Value, c: Value) -> tuple[Value, Value]:
    product = a.to(U64) * b.to(U64)
    return add(alu, product, c), product + c < c


@instruction("v_mad_i64_i32 v_mad_co_i64_i32", I32, I32, I64, result=I64)
def multiply_add_wide_signed(alu: Alu, a: Value, b: Value, c: Value) -> tuple[Value, Value]:
    # The flag is bit 64 of the sum, which is its true sign.
    product = a.to(I64) * b.to(I64)
    return add(alu, product, c), saturating_add(product, c) < 0


@each("v_min", *INTEGERS, arity=2)
@each("v_min3", *INTEGERS, arity=3)
@packed("v_pk_min_u16", U16, U16, result=U16)
@packed("v_pk_min_i16", I16, I16, result=I16)
def least(alu: Alu, a: Value, *others: Value) -> Value:
    for other in others:
        a = minimum(a, other)
    return a


@each("v_max", *INTEGERS, arity=2)
@each("v_max3", *INTEGERS, arity=3)
@packed("v_pk_max_u16", U16, U16, result=U16)
@packed("v_pk_max_i16", I16, I16, result=I16)
def greatest(alu: Alu, a: Value, *others: Value) -> Value:
    for other in others:
        a = maximum(a, other)
    return a


@each("v_med3", *INTEGERS, arity=3)
def median(alu: Alu, a: Value, b: Value, c: Value) -> Value:
    return maximum(minimum(a, b), minimum(maximum(a, b), c))


@each("v_minmax", I32, U32, arity=3)
def least_then_greatest(alu: Alu, a: Value, b: Value, c: Value) -> Value:
    return maximum(minimum(a, b), c)


@each("v_maxmin", I32, U32, arity=3)
def greatest_then_least(alu: Alu, a: Value, b: Value, c: Value) -> Value:
    return minimum(maximum(a, b), c)


@instruction("v_lerp_u8", U32, U32, U32, result=U32)
def average_bytes(alu: Alu, a: Value, b: Value, c: Value) -> Value:
    odd = a ^ b
    return (a & b) + (odd >> 1 & 0x7F7F7F7F) + (odd & c & 0x01010101)


def _distance(a: Value, b: Value, width: int, *, masked: bool = False) -> Value:
    """The sum of the fields' absolute differences. If masked, fields that are zero in `b` are left out."""
    total = U32(0)
    for start in range(0, 32, width):
        x, y = a.field(start, width), b.field(start, width)
        difference = maximum(x, y) - minimum(x, y)
        total += select(y == 0, 0, difference) if masked else difference
    return total


_DISTANCES: dict[str, Callable[[Value, Value], Value]] = {
    "v_sad_u8": partial(_distance, width=8),
    "v_sad_u16": partial(_distance, width=16),
    "v_sad_u32": partial(_distance, width=32),
    "v_msad_u8": partial(_distance, width=8, masked=True),
    "v_sad_hi_u8": lambda a, b: _distance(a, b, 8) << 16,
}


@instruction(" ".join(_DISTANCES), U32, U32, U32, result=U32)
def add_distance(alu: Alu, a: Value, b: Value, c: Value) -> Value:
    return add(alu, _DISTANCES[alu.step.shape.mnemonic](a, b), c)


def _four_distances(alu: Alu, *, masked: bool) -> list[Value]:
    """From src1 to each of the first four runs of four bytes in src0."""
    (low, high), reference = alu.words("src0"), alu.source(1, U32)
    return [_distance(funnel_right(high, low, 8 * n), reference, 8, masked=masked) for n in range(4)]


def _add_four_halves(alu: Alu, distances: list[Value]) -> None:
    totals = [(word >> start).to(U16) for word in alu.words("src2") for start in (0, 16)]
    a, b, c, d = (add(alu, distance.to(U16), total) for distance, total in zip(distances, totals, strict=True))
    alu.write_words([join_halves(a, b), join_halves(c, d)])


@irregular("v_qsad_pk_u16_u8")
def quad_distance(alu: Alu) -> None:
    _add_four_halves(alu, _four_distances(alu, masked=False))


@irregular("v_mqsad_pk_u16_u8")
def masked_quad_distance(alu: Alu) -> None:
    _add_four_halves(alu, _four_distances(alu, masked=True))


@irregular("v_mqsad_u32_u8")
def masked_quad_distance_wide(alu: Alu) -> None:
    terms = zip(_four_distances(alu, masked=True), alu.words("src2"), strict=True)
    alu.write_words([add(alu, distance, total) for distance, total in terms])
