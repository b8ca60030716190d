"""The scalar ALU. Its floating-point instructions share their meanings with the vector ALU's."""

import operator
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from ..ir.values import (
    I32,
    I64,
    U32,
    U64,
    Type,
    Value,
    add_with_carry,
    leading_zeros,
    multiply_high,
    pack,
    popcount,
    reverse_bits,
    select,
    trailing_zeros,
)
from .block import EXEC, M0
from .registry import Step, meaning, register
from .step import join, split

Function = TypeVar("Function", bound=Callable[..., Value | tuple[Value, Value]])
Binary = Callable[[Value, Value], Value]

# Sources other than src0 and src1, which are given as a bare type.
SCC = "scc"
SIGNED_K, UNSIGNED_K = "signed simm16", "unsigned simm16"
SIGNED_D, UNSIGNED_D = "signed sdst", "unsigned sdst"
_OTHER_SOURCES: dict[Type | str, Callable[[Step], Value]] = {
    SCC: lambda step: step.block.scc,
    SIGNED_K: lambda step: step.get("simm16", I32),
    UNSIGNED_K: lambda step: step.get("simm16") & 0xFFFF,
    SIGNED_D: lambda step: step.get("sdst", I32),
    UNSIGNED_D: lambda step: step.get("sdst", U64 if step["sdst"].width == 2 else U32),
}
_ADDRESSABLE = 106  # relative indexing reaches s0 to s105


def instruction(names: str, *sources: Type | str, nonzero: bool = False) -> Callable[[Function], Function]:
    """The function returns the result, or the result and SCC, or SCC alone if the instruction has no other result.

    With `nonzero`, SCC tells whether the result is.
    """

    def decorate(function: Function) -> Function:
        def apply(step: Step) -> None:
            values = [
                _OTHER_SOURCES[source](step) if isinstance(source, str) else step.get(f"src{n}", source)
                for n, source in enumerate(sources)
            ]
            outcome = function(*values)
            result, flag = outcome if isinstance(outcome, tuple) else (outcome, outcome != 0 if nonzero else None)
            if result.type.bits == 1:
                flag = result
            else:
                step.set("sdst", result)
            if flag is not None:
                step.block.set_scc(flag)

        register(names, apply)
        return function

    return decorate


@instruction("s_add_u32 s_add_co_u32", U32, U32)
@instruction("s_addc_u32 s_add_co_ci_u32", U32, U32, SCC)
def add_unsigned(a: Value, b: Value, carry: Value | None = None) -> tuple[Value, Value]:
    return add_with_carry(a, b, carry)


@instruction("s_sub_u32 s_sub_co_u32", U32, U32)
def subtract_unsigned(a: Value, b: Value) -> tuple[Value, Value]:
    return a - b, a < b


@instruction("s_subb_u32 s_sub_co_ci_u32", U32, U32, SCC)
def subtract_with_borrow(a: Value, b: Value, borrow: Value) -> tuple[Value, Value]:
    return a - b - borrow.to(U32), (a < b) | (borrow & (a == b))


@instruction("s_add_i32 s_add_co_i32", I32, I32)
@instruction("s_addk_i32 s_addk_co_i32", SIGNED_D, SIGNED_K)
def add_signed(a: Value, b: Value) -> tuple[Value, Value]:
    total = a + b
    return total, ((a ^ total) & (b ^ total)) < 0


@instruction("s_sub_i32 s_sub_co_i32", I32, I32)
def subtract_signed(a: Value, b: Value) -> tuple[Value, Value]:
    difference = a - b
    return difference, ((a ^ b) & (a ^ difference)) < 0


def shift_and_add(count: int, a: Value, b: Value) -> tuple[Value, Value]:
    total, carry = add_with_carry(a << count, b)
    return total, carry | (a >> 32 - count != 0)


for _count in (1, 2, 3, 4):
    instruction(f"s_lshl{_count}_add_u32", U32, U32)(partial(shift_and_add, _count))

instruction("s_add_nc_u64", U64, U64)(operator.add)
instruction("s_sub_nc_u64", U64, U64)(operator.sub)
instruction("s_mul_u64", U64, U64)(operator.mul)
instruction("s_mul_i32", I32, I32)(operator.mul)
instruction("s_mulk_i32", SIGNED_D, SIGNED_K)(operator.mul)
instruction("s_mul_hi_u32", U32, U32)(multiply_high)
instruction("s_mul_hi_i32", I32, I32)(multiply_high)
instruction("s_abs_i32", I32, nonzero=True)(abs)
instruction("s_absdiff_i32", I32, I32, nonzero=True)(lambda a, b: abs(a - b))
instruction("s_sext_i32_i8", I32)(lambda a: a.field(0, 8))
instruction("s_sext_i32_i16", I32)(lambda a: a.field(0, 16))
instruction("s_movk_i32", SIGNED_K)(lambda k: k)
instruction("s_cmovk_i32", SIGNED_K, SIGNED_D, SCC)(lambda k, old, scc: select(scc, k, old))
instruction("s_pack_ll_b32_b16", U32, U32)(lambda a, b: a & 0xFFFF | b << 16)
instruction("s_pack_lh_b32_b16", U32, U32)(lambda a, b: a & 0xFFFF | b & 0xFFFF0000)
instruction("s_pack_hl_b32_b16", U32, U32)(lambda a, b: a >> 16 | b << 16)
instruction("s_pack_hh_b32_b16", U32, U32)(lambda a, b: a >> 16 | b & 0xFFFF0000)


def choose(prefer: Binary, a: Value, b: Value) -> tuple[Value, Value]:
    first = prefer(a, b)
    return select(first, a, b), first


def _greater(type: Type, step: Step) -> None:
    prefer = operator.ge if step.architecture.scalar_max_sets_scc_on_tie else operator.gt
    result, first = choose(prefer, step.get("src0", type), step.get("src1", type))
    step.set("sdst", result)
    step.block.set_scc(first)


RELATIONS: dict[str, Binary] = {
    "eq": operator.eq,
    "lg": operator.ne,
    "gt": operator.gt,
    "ge": operator.ge,
    "lt": operator.lt,
    "le": operator.le,
}

for _type, _suffix, _register, _constant in ((I32, "i32", SIGNED_D, SIGNED_K), (U32, "u32", UNSIGNED_D, UNSIGNED_K)):
    instruction(f"s_min_{_suffix}", _type, _type)(partial(choose, operator.lt))
    register(f"s_max_{_suffix}", partial(_greater, _type))
    for _name, _relation in RELATIONS.items():
        instruction(f"s_cmp_{_name}_{_suffix}", _type, _type)(_relation)
        instruction(f"s_cmpk_{_name}_{_suffix}", _register, _constant)(_relation)
instruction("s_cmp_eq_u64", U64, U64)(operator.eq)
instruction("s_cmp_lg_u64", U64, U64)(operator.ne)


def extract_field(a: Value, control: Value) -> Value:
    width = control.field(16, 7)
    spare = select(width < a.type.bits, a.type.bits - width, 0)
    return select(width == 0, 0, a >> control << spare >> spare)


def _position(a: Value, count: Value) -> Value:
    """A bit's position, or -1 if the value has no bit set."""
    return select(a == 0, 0xFFFFFFFF, count.raw.to(U32))


def first_one(a: Value) -> Value:
    return _position(a, trailing_zeros(a))


def last_one(a: Value) -> Value:
    return _position(a, leading_zeros(a))


def _quads(a: Value) -> Value:
    """The lowest bit of each group of four that has any bit set."""
    pairs = a | a >> 2
    return (pairs | pairs >> 1) & 0x1111111111111111


def quad_mask(a: Value) -> Value:
    bits = _quads(a).to(U64)
    for shift, keep in ((3, 0x0303030303030303), (6, 0x000F000F000F000F), (12, 0x000000FF000000FF), (24, 0xFFFF)):
        bits = (bits | bits >> shift) & keep
    return bits.to(a.type)


@instruction("s_bitreplicate_b64_b32", U32)
def double_each_bit(a: Value) -> Value:
    def spread(half: Value) -> Value:
        for shift, keep in ((8, 0x00FF00FF), (4, 0x0F0F0F0F), (2, 0x33333333), (1, 0x55555555)):
            half = (half | half << shift) & keep
        return half * 3

    return pack(spread(a & 0xFFFF), spread(a >> 16))


def field_mask(type: Type, width: Value, start: Value) -> Value:
    return (type(1) << width) - 1 << start


def _change_exec(type: Type, logic: Binary, keep_old: bool, step: Step) -> None:
    old = join([step.block.sgpr(EXEC), step.block.sgpr(EXEC + 1)], type)
    new = logic(step.get("src0", type), old)
    for n, word in enumerate(split(new)):
        step.block.set_sgpr(EXEC + n, word)
    step.set("sdst", old if keep_old else new)
    step.block.set_scc(new != 0)


LOGIC: dict[str, Binary] = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
    "andn1 and_not0": lambda a, b: ~a & b,
    "andn2 and_not1": lambda a, b: a & ~b,
    "orn1 or_not0": lambda a, b: ~a | b,
    "orn2 or_not1": lambda a, b: a | ~b,
}

for _type, _signed in ((U32, I32), (U64, I64)):
    _n = _type.bits
    for _names, _logic in LOGIC.items():
        for _name in _names.split():
            instruction(f"s_{_name}_b{_n}", _type, _type, nonzero=True)(_logic)
            register(f"s_{_name}_saveexec_b{_n}", partial(_change_exec, _type, _logic, True))
            register(f"s_{_name}_wrexec_b{_n}", partial(_change_exec, _type, _logic, False))
    instruction(f"s_mov_b{_n}", _type)(lambda a: a)
    instruction(f"s_cmov_b{_n}", _type, UNSIGNED_D, SCC)(lambda a, old, scc: select(scc, a, old))
    instruction(f"s_cselect_b{_n}", _type, _type, SCC)(lambda a, b, scc: select(scc, a, b))
    instruction(f"s_not_b{_n}", _type, nonzero=True)(operator.invert)
    instruction(f"s_lshl_b{_n}", _type, U32, nonzero=True)(operator.lshift)
    instruction(f"s_lshr_b{_n}", _type, U32, nonzero=True)(operator.rshift)
    instruction(f"s_ashr_i{_n}", _signed, U32, nonzero=True)(operator.rshift)
    instruction(f"s_bfe_u{_n}", _type, U32, nonzero=True)(extract_field)
    instruction(f"s_bfe_i{_n}", _signed, U32, nonzero=True)(extract_field)
    instruction(f"s_bfm_b{_n}", U32, U32)(partial(field_mask, _type))
    instruction(f"s_brev_b{_n}", _type)(reverse_bits)
    instruction(f"s_wqm_b{_n}", _type, nonzero=True)(lambda a: _quads(a) * 15)
    instruction(f"s_quadmask_b{_n}", _type, nonzero=True)(quad_mask)
    instruction(f"s_bcnt0_i32_b{_n}", _type, nonzero=True)(lambda a: popcount(~a).to(U32))
    instruction(f"s_bcnt1_i32_b{_n}", _type, nonzero=True)(lambda a: popcount(a).to(U32))
    instruction(f"s_ff0_i32_b{_n}", _type)(lambda a: first_one(~a))
    instruction(f"s_ff1_i32_b{_n} s_ctz_i32_b{_n}", _type)(first_one)
    instruction(f"s_flbit_i32_b{_n} s_clz_i32_u{_n}", _type)(last_one)
    instruction(f"s_bitset0_b{_n}", U32, UNSIGNED_D)(lambda bit, old: old & ~(old.type(1) << bit))
    instruction(f"s_bitset1_b{_n}", U32, UNSIGNED_D)(lambda bit, old: old | old.type(1) << bit)
    instruction(f"s_bitcmp0_b{_n}", _type, U32)(lambda a, bit: ~(a >> bit).bit(0))
    instruction(f"s_bitcmp1_b{_n}", _type, U32)(lambda a, bit: (a >> bit).bit(0))


@instruction("s_flbit_i32 s_cls_i32", I32)
@instruction("s_flbit_i32_i64 s_cls_i32_i64", I64)
def leading_sign_bits(a: Value) -> Value:
    return last_one(a ^ a >> a.type.bits - 1)


def _indexed(step: Step, role: str, distance: Value) -> tuple[Value, Value]:
    """The register that far past the operand, and whether there is one. If not, s0 stands in."""
    index = step.number(role) + distance
    exists = (distance < _ADDRESSABLE) & (index <= _ADDRESSABLE - step[role].width)
    return select(exists, index, 0), exists


def _read_indexed(step: Step, distance: Value) -> list[Value]:
    index, _ = _indexed(step, "src0", distance)
    return [step.block.sgpr(index + n) for n in range(step["src0"].width)]


def _write_indexed(step: Step, distance: Value, words: list[Value]) -> None:
    index, exists = _indexed(step, "sdst", distance)
    for n, word in enumerate(words):
        step.block.set_sgpr(index + n, select(exists, word, step.block.sgpr(n)))


@meaning("s_movrels_b32 s_movrels_b64")
def move_from_indexed(step: Step) -> None:
    step.write("sdst", _read_indexed(step, step.block.sgpr(M0)))


@meaning("s_movreld_b32 s_movreld_b64")
def move_to_indexed(step: Step) -> None:
    _write_indexed(step, step.block.sgpr(M0), step.read("src0"))


@meaning("s_movrelsd_2_b32")
def move_between_indexed(step: Step) -> None:
    m0 = step.block.sgpr(M0)
    _write_indexed(step, m0.field(16, 10), _read_indexed(step, m0.field(0, 10)))
