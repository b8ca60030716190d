"""What code does for a debugger, under the probe PRECISE.

Every register is in the wave's state between pieces, and an instruction that can fail is a piece of its own, which
first saves the registers that it will write.
"""

from collections.abc import Sequence
from ctypes import sizeof
from typing import NamedTuple

from ...abi.debugging import MAX_SAVED, Control, SavedRegister, WaveDebug
from ...abi.layout import Shared, Status
from ...ir.graph import Node
from ...ir.values import U64, Value
from .exits import leave
from .expressions import Scope, named, peek, wave_field
from .llvm import UNLIKELY


class Precision(NamedTuple):
    """Of a piece."""

    trap: bool  # its first instruction may have a breakpoint
    can_fail: bool
    links: bool  # its last instruction writes scalar registers, so if that transfers control it is a call


def check_trap(outer: Scope, slot: Value, *, always: bool) -> None:
    """Leaves if the wave must stop at a slot. Unless `always`, only a wave that needs attention is asked about."""
    scope, code = Scope(outer.code, outer.wave_size), outer.code
    asking, onward = code.fresh(), code.fresh()
    attention = code.let(f"load i64, ptr {scope.pointer(wave_field('debug') + WaveDebug.attention.offset)}")
    passing = scope(peek(peek(wave_field("shared") + Shared.control.offset) + Control.passing.offset).node)
    wanted = "1" if always else code.let(f"icmp ne i64 {code.let(f'or i64 {attention}, {passing}')}, 0")
    code.do(f"br i1 {wanted}, label %{asking}, label %{onward}{'' if always else UNLIKELY}")
    code.place(asking)
    inner = Scope(code, outer.wave_size)
    with code.leaving_if(inner((_call(inner, "trap", slot) != 0).node), UNLIKELY):
        leave(inner, Status.BREAK, slot)
    code.goto(onward)
    code.place(onward)


def save_registers(outer: Scope, slot: Value, scalars: Sequence[Node], vectors: Sequence[Node]) -> None:
    scope, code = Scope(outer.code, outer.wave_size), outer.code
    registers = [(scope.scalar_register(index), 1) for index in scalars]
    registers += [(scope.vector_register(index), scope.wave_size) for index in vectors]
    assert len(registers) <= MAX_SAVED
    _store(scope, WaveDebug.saved_slot.offset, slot)
    _store(scope, WaveDebug.saved_count.offset, U64(len(registers)))
    for number, (pointer, dwords) in enumerate(registers):
        at = WaveDebug.saved.offset + number * sizeof(SavedRegister)
        _store(scope, at + SavedRegister.address.offset, named(code.let(f"ptrtoint ptr {pointer} to i64"), U64))
        _store(scope, at + SavedRegister.size.offset, U64(4 * dwords))
        held = code.let(f"load <{dwords} x i32>, ptr {pointer}, align 4")
        copy = scope.pointer(wave_field("debug") + (at + SavedRegister.data.offset))
        code.do(f"store <{dwords} x i32> {held}, ptr {copy}, align 4")


def record_transfer(scope: Scope, slot: Value, returns_to: Value | None, target: Value) -> None:
    """For a call, which has a slot to return to, or an indirect jump."""
    _call(scope, "transfer", slot, U64(0) if returns_to is None else returns_to, target)


def record_end(scope: Scope) -> None:
    """A wave can end inside a function, and the next takes its place."""
    _store(scope, WaveDebug.depth.offset, U64(0))


def _store(scope: Scope, offset: int, value: Value) -> None:
    scope.code.do(f"store i64 {scope(value.node)}, ptr {scope.pointer(wave_field('debug') + offset)}")


def _call(scope: Scope, routine: str, *arguments: Value) -> Value:
    words = [scope.code.let("ptrtoint ptr %wave to i64"), *(scope(each.node) for each in arguments)]
    callee = scope.pointer(peek(wave_field("shared") + getattr(Shared, routine).offset))
    return named(scope.code.let(f"call i64 {callee}({', '.join(f'i64 {word}' for word in words)})"), U64)
