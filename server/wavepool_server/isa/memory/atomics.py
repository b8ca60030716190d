"""What each atomic does to the value in memory, shared by LDS, flat, buffer and scalar atomics.

An update takes the instruction, the old value and the operands. Floats arrive as their bits.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from ...ir.values import F16, F32, F64, I32, I64, U16, U32, U64, Type, Value, is_nan, maximum, minimum, seldom, select
from ..block import Space
from ..registry import Step, register
from ..step import join
from .transfers import combinations

_FLOATS = {16: F16, 32: F32, 64: F64}
_FRACTION_BITS = {16: 10, 32: 23, 64: 52}
_KEEP_INPUTS, _KEEP_RESULTS, _KEEP = 1, 2, 3  # denormal modes


class Atomic(NamedTuple):
    type: Type
    update: Callable[..., Value]

    def apply(
        self,
        step: Step,
        space: Space,
        address: Value,
        operands: list[Value],
        where: Value | None = None,
        scalar: bool = False,
    ) -> Value:
        """Perform it on operands given as words, and return the old value."""
        size = self.type.bits // 32
        values = [join(operands[start:], self.type) for start in range(0, len(operands), size)]
        return step.block.atomic(
            space, address, self.type, lambda old: self.update(step, old, *values), where=where, scalar=scalar
        )

    def run(self, step: Step, space: Space, address: Value, where: Value | None = None, scalar: bool = False) -> None:
        """Perform it on the instruction's data, and deliver the old value if that is asked for."""
        operands = step.read("data") + (step.read("data1") if step.operand("data1") else [])
        old = self.apply(step, space, address, operands, where, scalar)
        if step.operand("vdst"):
            step.set("vdst", old)


def _sign(bits: Value) -> int:
    return 1 << bits.type.bits - 1


def _float(bits: Value) -> Value:
    return bits.view(_FLOATS[bits.type.bits])


def _quiet(bits: Value) -> Value:
    return bits | 1 << _FRACTION_BITS[bits.type.bits] - 1


def _flushed(bits: Value, keep: int) -> Value:
    if keep:
        return bits
    return select(bits & _sign(bits) - 1 < 1 << _FRACTION_BITS[bits.type.bits], bits & _sign(bits), bits)


def _mode(step: Step, bits: Value) -> int:
    """The denormal mode."""
    if step.shape.encoding != "ds" and not step.architecture.memory_atomics_follow_mode:
        return _KEEP
    return step.block.mode.denorm32 if bits.type.bits == 32 else step.block.mode.denorm64


def _sum(a: Value, b: Value, mode: int) -> Value:
    x, y = (_float(_flushed(bits, mode & _KEEP_INPUTS)) for bits in (a, b))
    total = (x.to(F32) + y.to(F32)).to(F16) if x.type is F16 else x + y
    invalid = a.type(-1 << _FRACTION_BITS[a.type.bits] - 1)
    nan = select(is_nan(x), _quiet(a), select(is_nan(y), _quiet(b), invalid))
    usual = _flushed(total.raw, mode & _KEEP_RESULTS)
    return seldom(is_nan(total), select(is_nan(total), nan, usual), usual)


def add_f32(step: Step, old: Value, data: Value) -> Value:
    if step.shape.encoding == "ds":
        return _sum(old, data, step.block.mode.denorm32)
    return _sum(old, data, 0 if step.architecture.memory_atomic_add_flushes else _KEEP)


def add_f64(step: Step, old: Value, data: Value) -> Value:
    return _sum(old, data, _KEEP)


def add_f16_pair(step: Step, old: Value, data: Value) -> Value:
    halves = [((old >> shift).to(U16), (data >> shift).to(U16)) for shift in (0, 16)]
    low, high = (_sum(a, b, _mode(step, a)).to(U32) for a, b in halves)
    return low | high << 16


def add_bf16_pair(step: Step, old: Value, data: Value) -> Value:
    def add(a: Value, b: Value) -> Value:
        total = _sum(a, b, _mode(step, U16(0)))
        return select(is_nan(_float(total)), total, total + 0x7FFF + total.field(16, 1)) & 0xFFFF0000

    return add(old << 16, data << 16) >> 16 | add(old & 0xFFFF0000, data & 0xFFFF0000)


def _float_extreme(larger: bool, signalling_wins: bool, step: Step, old: Value, data: Value) -> Value:
    """A NaN loses, unless it signals and such win, quietened. Flushing affects the comparison only."""

    def rank(bits: Value) -> Value:
        bits = _flushed(bits, _mode(step, bits) & _KEEP_INPUTS)
        return select(bits >= _sign(bits), ~bits, bits | _sign(bits))

    def signalling(bits: Value) -> Value:
        return is_nan(_float(bits)) & (_quiet(bits) != bits)

    better = rank(data) > rank(old) if larger else rank(data) < rank(old)
    result = select(~is_nan(_float(data)) & (better | is_nan(_float(old))), data, old)
    if not signalling_wins:
        return select(is_nan(_float(result)), _quiet(data), result)
    return select(signalling(old), _quiet(old), select(signalling(data), _quiet(data), result))


float_min, float_max = partial(_float_extreme, False, True), partial(_float_extreme, True, True)


def compare_swap(step: Step, old: Value, new: Value, expected: Value) -> Value:
    return select(old == expected, new, old)


def float_compare_swap(step: Step, old: Value, new: Value, expected: Value) -> Value:
    old, new, expected = (_flushed(bits, _mode(step, bits) & _KEEP_INPUTS) for bits in (old, new, expected))
    return select(_float(old) == _float(expected), new, old)


def exchange(step: Step, old: Value, data: Value) -> Value:
    return data


def _expected_first(update: Callable[..., Value]) -> Callable[..., Value]:
    return lambda step, old, expected, new: update(step, old, new, expected)


# The name before gfx11 (where 64 bits add _x2), the names since and in LDS, the letter of its type, and the update.
_SIZED: tuple[tuple[str, str, str, Callable[..., Value]], ...] = (
    ("swap", "swap wrxchg storexchg", "b", exchange),
    ("cmpswap", "cmpswap cmpstore", "b", compare_swap),
    ("", "cmpst", "b", _expected_first(compare_swap)),
    ("add", "add", "u", lambda step, old, data: old + data),
    ("sub", "sub", "u", lambda step, old, data: old - data),
    ("", "rsub", "u", lambda step, old, data: data - old),
    ("csub", "csub sub_clamp", "u", lambda step, old, data: select(old < data, 0, old - data)),
    ("", "cond_sub", "u", lambda step, old, data: select(old < data, old, old - data)),
    ("smin", "min", "i", lambda step, old, data: minimum(old, data)),
    ("umin", "min", "u", lambda step, old, data: minimum(old, data)),
    ("smax", "max", "i", lambda step, old, data: maximum(old, data)),
    ("umax", "max", "u", lambda step, old, data: maximum(old, data)),
    ("and", "and", "b", lambda step, old, data: old & data),
    ("or", "or", "b", lambda step, old, data: old | data),
    ("xor", "xor", "b", lambda step, old, data: old ^ data),
    ("", "mskor", "b", lambda step, old, clear, data: old & ~clear | data),
    ("", "wrap", "b", lambda step, old, less, more: select(old >= less, old - less, old + more)),
    ("inc", "inc", "u", lambda step, old, limit: select(old >= limit, 0, old + 1)),
    ("dec", "dec", "u", lambda step, old, limit: select((old == 0) | (old > limit), limit, old - 1)),
    ("fmin", "min", "f", float_min),
    ("fmax", "max", "f", float_max),
    ("", "min_num", "f", partial(_float_extreme, False, False)),
    ("", "max_num", "f", partial(_float_extreme, True, False)),
    ("fcmpswap", "cmpswap cmpstore", "f", float_compare_swap),
    ("", "cmpst", "f", _expected_first(float_compare_swap)),
)


def named_atomics() -> Iterator[tuple[list[str], Atomic]]:
    """Each atomic with the ends of its mnemonics. LDS puts _rtn before the type to ask for the old value."""
    for old_name, names, letter, update in _SIZED:
        for unsigned, signed, old_suffix in ((U32, I32, ""), (U64, I64, "_x2")):
            ends = list(combinations(names, f"{letter}{signed.bits} rtn_{letter}{signed.bits}"))
            yield ends + [old_name + old_suffix] * bool(old_name), Atomic(signed if letter == "i" else unsigned, update)
    yield ["add_f32", "add_rtn_f32"], Atomic(U32, add_f32)
    yield ["add_f64", "add_rtn_f64"], Atomic(U64, add_f64)
    yield ["pk_add_f16", "pk_add_rtn_f16"], Atomic(U32, add_f16_pair)
    yield ["pk_add_bf16", "pk_add_rtn_bf16"], Atomic(U32, add_bf16_pair)


def register_atomics(starts: str, function: Callable[[Atomic, Step], None]) -> None:
    for ends, atomic in named_atomics():
        register(" ".join(combinations(starts, " ".join(ends))), partial(function, atomic))
