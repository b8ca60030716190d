"""Logic, shifts and bit fields."""

from ...ir.values import (
    I16,
    I32,
    I64,
    U16,
    U32,
    U64,
    Value,
    funnel_right,
    leading_zeros,
    pick_bytes,
    popcount,
    reverse_bits,
    seldom,
    select,
    trailing_zeros,
)
from .frame import Alu, instruction, packed


@instruction("v_not_b32", U32, result=U32)
@instruction("v_not_b16", U16, result=U16)
def invert(alu: Alu, a: Value) -> Value:
    return ~a


@instruction("v_and_b32 v_dual_and_b32", U32, U32, result=U32)
@instruction("v_and_b16", U16, U16, result=U16)
def both(alu: Alu, a: Value, b: Value) -> Value:
    return a & b


@instruction("v_or_b32", U32, U32, result=U32)
@instruction("v_or_b16", U16, U16, result=U16)
@instruction("v_or3_b32", U32, U32, U32, result=U32)
def either(alu: Alu, a: Value, b: Value, c: Value | int = 0) -> Value:
    return a | b | c


@instruction("v_xor_b32", U32, U32, result=U32)
@instruction("v_xor_b16", U16, U16, result=U16)
@instruction("v_xor3_b32", U32, U32, U32, result=U32)
def differ(alu: Alu, a: Value, b: Value, c: Value | int = 0) -> Value:
    return a ^ b ^ c


@instruction("v_xnor_b32", U32, U32, result=U32)
def agree(alu: Alu, a: Value, b: Value) -> Value:
    return ~(a ^ b)


@instruction("v_and_or_b32", U32, U32, U32, result=U32)
def and_then_or(alu: Alu, a: Value, b: Value, c: Value) -> Value:
    return a & b | c


@instruction("v_lshl_or_b32", U32, U32, U32, result=U32)
def shift_then_or(alu: Alu, a: Value, count: Value, c: Value) -> Value:
    return a << count | c


@instruction("v_lshlrev_b16", U16, U16, result=U16)
@instruction("v_lshlrev_b32 v_dual_lshlrev_b32", U32, U32, result=U32)
@instruction("v_lshlrev_b64", U32, U64, result=U64)
@packed("v_pk_lshlrev_b16", U16, U16, result=U16)
def shift_left(alu: Alu, count: Value, a: Value) -> Value:
    return a << count


@instruction("v_lshrrev_b16", U16, U16, result=U16)
@instruction("v_lshrrev_b32", U32, U32, result=U32)
@instruction("v_lshrrev_b64", U32, U64, result=U64)
@instruction("v_ashrrev_i16", U16, I16, result=I16)
@instruction("v_ashrrev_i32", U32, I32, result=I32)
@instruction("v_ashrrev_i64", U32, I64, result=I64)
@packed("v_pk_lshrrev_b16", U16, U16, result=U16)
@packed("v_pk_ashrrev_i16", U16, I16, result=I16)
def shift_right(alu: Alu, count: Value, a: Value) -> Value:
    return a >> count


@instruction("v_lshl_b32", U32, U32, result=U32)
@instruction("v_lshl_b64", U64, U32, result=U64)
def shift_first_left(alu: Alu, a: Value, count: Value) -> Value:
    return a << count


@instruction("v_lshr_b32", U32, U32, result=U32)
@instruction("v_lshr_b64", U64, U32, result=U64)
@instruction("v_ashr_i32", I32, U32, result=I32)
@instruction("v_ashr_i64", I64, U32, result=I64)
def shift_first_right(alu: Alu, a: Value, count: Value) -> Value:
    return a >> count


def _by_truth_table(table: int, sources: tuple[Value, ...]) -> Value:
    """The first source chooses between the table's halves."""
    first, half = sources[0], 1 << len(sources) - 1
    parts = table & (1 << half) - 1, table >> half
    clear, set_ = (_by_truth_table(part, sources[1:]) if half > 1 else first.type(-part) for part in parts)
    if parts[0] == parts[1]:
        return clear
    return first ^ clear if parts[0] ^ parts[1] == (1 << half) - 1 else first & set_ | ~first & clear


@instruction("v_bitop3_b32", U32, U32, U32, result=U32)
@instruction("v_bitop3_b16", U16, U16, U16, result=U16)
def any_logic(alu: Alu, *sources: Value) -> Value:
    return _by_truth_table(alu.modifier("truth"), sources)


@instruction("v_prng_b32", U32, result=U32)
def next_random(alu: Alu, a: Value) -> Value:
    """One step of a linear-feedback shift register."""
    return a << 1 ^ select(a.bit(31), 197, 0)


@instruction("v_alignbit_b32", U32, U32, U32, result=U32)
def align_bits(alu: Alu, high: Value, low: Value, count: Value) -> Value:
    return funnel_right(high, low, count)


@instruction("v_alignbyte_b32", U32, U32, U32, result=U32)
def align_bytes(alu: Alu, high: Value, low: Value, count: Value) -> Value:
    return funnel_right(high, low, count << 3)


@instruction("v_bfe_u32", U32, U32, U32, result=U32)
def extract(alu: Alu, a: Value, start: Value, width: Value) -> Value:
    return a >> start & (U32(1) << width) - 1


@instruction("v_bfe_i32", I32, U32, U32, result=I32)
def extract_signed(alu: Alu, a: Value, start: Value, width: Value) -> Value:
    return select((width & 31) == 0, 0, a >> start << -width >> -width)


@instruction("v_bfi_b32", U32, U32, U32, result=U32)
def blend(alu: Alu, mask: Value, a: Value, b: Value) -> Value:
    return mask & a | ~mask & b


@instruction("v_bfm_b32", U32, U32, result=U32)
def field_mask(alu: Alu, width: Value, start: Value) -> Value:
    return ((U32(1) << width) - 1) << start


@instruction("v_bfrev_b32", U32, result=U32)
def reverse(alu: Alu, a: Value) -> Value:
    return reverse_bits(a)


@instruction("v_bcnt_u32_b32", U32, U32, result=U32)
def count_ones(alu: Alu, a: Value, b: Value) -> Value:
    return popcount(a) + b


@instruction("v_ffbh_u32 v_clz_i32_u32", U32, result=U32)
def first_one_from_top(alu: Alu, a: Value) -> Value:
    return select(a == 0, -1, leading_zeros(a))


@instruction("v_ffbl_b32 v_ctz_i32_b32", U32, result=U32)
def first_one_from_bottom(alu: Alu, a: Value) -> Value:
    return select(a == 0, -1, trailing_zeros(a))


@instruction("v_ffbh_i32 v_cls_i32", I32, result=U32)
def first_change_from_sign(alu: Alu, a: Value) -> Value:
    return first_one_from_top(alu, (a ^ a >> 31).raw)


@instruction("v_perm_b32", U32, U32, U32, result=U32)
def permute_bytes(alu: Alu, high: Value, low: Value, selectors: Value) -> Value:
    """Selectors 0-7 pick a byte, 8-11 spread the sign of byte 1, 3, 5 or 7, 12 gives 0 and the rest 0xFF."""
    ones = 0x01010101

    def at_least(number: int) -> Value:
        """The top bit of each selector that is."""
        return (selectors | (selectors & 0x7F * ones) + (0x80 - number) * ones) & 0x80 * ones

    def fill(tops: Value) -> Value:
        return (tops >> 7) * 0xFF

    def pick(word: Value, where: Value) -> Value:
        return pick_bytes(word, selectors & 3 * ones | where ^ 0x80 * ones)

    plain, spreads, upper = at_least(8) ^ 0x80 * ones, at_least(8) ^ at_least(12), selectors << 5
    usual = pick(low, plain & ~upper) | pick(high, plain & upper) | fill(at_least(13))
    odd_bytes = pick_bytes(low, U32(0x80800301)) | pick_bytes(high, U32(0x03018080))
    return seldom(spreads != 0, usual | pick(fill(odd_bytes & 0x80 * ones), spreads), usual)
