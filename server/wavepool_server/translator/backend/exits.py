"""What all code in a slot has in common: how it is entered, counted and left."""

import zlib

from ...abi.layout import Group, Shared, Slot, Wave
from ...ir import graph
from ...ir.graph import Node
from ...ir.ops import Op
from ...ir.values import BOOL, U64, Value, select
from ...isa.block import Stop
from .expressions import Scope, named, peek, wave_field
from .llvm import ATTRIBUTES, CONVENTION, UNLIKELY


def slot_function(name: str, attributes: str = "") -> str:
    # Each function gets pages of its own. Without padding they would all start in the same cache set.
    padding = f"prefix [{zlib.crc32(name.encode()) % 48 * 64 + 64} x i8] zeroinitializer"
    return f"define {CONVENTION} i64 @{name}(ptr %wave, ptr %slot) {ATTRIBUTES} {attributes} align 64 {padding} {{"


def add_to(scope: Scope, counter: Value, amount: Value) -> None:
    total = named(scope.code.let(f"load i64, ptr {scope.pointer(counter)}"), U64) + amount
    scope.code.do(f"store i64 {scope(total.node)}, ptr {scope.pointer(counter)}")


def count(scope: Scope, tier: str, instructions: Value) -> None:
    add_to(scope, wave_field("group") + getattr(Group, tier).offset, instructions)


def note_failure(scope: Scope, cost: int) -> None:
    """What the code has assumed does not hold, which wastes about so many instructions."""
    shared = wave_field("shared")
    add_to(scope, shared + Shared.wasted.offset, U64(cost))
    scope.code.do(f"store ptr %slot, ptr {scope.pointer(shared + Shared.wasted_slot.offset)}")


def set_field(scope: Scope, field: str, value: Value) -> None:
    scope.code.do(f"store i64 {scope(value.node)}, ptr {scope.code.offset('%wave', getattr(Wave, field).offset)}")


def leave(scope: Scope, status: int, slot: Value, detail: Value | None = None) -> None:
    """Return to the scheduler."""
    inner = Scope(scope.code, scope.wave_size, scope)
    set_field(inner, "slot", slot)
    if detail is not None:
        set_field(inner, "detail", detail.to(U64))
    scope.code.do(f"ret i64 {int(status)}")


def wait(scope: Scope, slot: Value) -> None:
    """At a barrier. The jump to the next wave is made here, since the host predicts it better than a shared one."""
    code, inner = scope.code, Scope(scope.code, scope.wave_size, scope)
    arguments = f"i64 {code.let('ptrtoint ptr %wave to i64')}, i64 {inner(slot.node)}"
    successor = named(code.let(f"call i64 {inner.pointer(wave_field('hand_on'))}({arguments})"), U64)
    with code.leaving_if(inner((successor == 0).node), UNLIKELY):
        code.do(f"ret i64 {int(Stop.BARRIER)}")
    continue_at(inner, peek(successor + Wave.slot.offset), wave=inner.pointer(successor))


def continue_at(scope: Scope, slot: Value, *, again: Value | bool = False, wave: str = "%wave") -> None:
    """If that is this slot `again`, after a failure, the code that it had before runs."""
    # The trampoline would go on to the slot's `code`.
    before, present = peek(slot + Slot.fallback.offset), peek(slot + Slot.code.offset) & wave_field("keep")
    relative = select(BOOL(again), before, present)
    code = scope.pointer(wave_field("trampoline") + relative)
    status = scope.code.let(f"musttail call {CONVENTION} i64 {code}(ptr {wave}, ptr {scope.pointer(slot)})")
    scope.code.do(f"ret i64 {status}")


def paired(scalars: dict[Node, Node]) -> list[tuple[Node, Node]]:
    """Pairs are stored as one, since a 64-bit load stalls on two fresh 32-bit stores."""
    stores, rest = [], dict(scalars)
    for index in scalars:
        following = graph.binary(Op.ADD, index, graph.constant("i32", 1))
        if (
            index in rest
            and following in rest
            and (index.op is not Op.CONST or (index.attr % 2 == 0 and index.attr < 128))
        ):
            stores.append((index, graph.pack(rest.pop(index), rest.pop(following))))
        elif index in rest and not (index.op is Op.CONST and index.attr % 2 and _has_partner(index, rest)):
            stores.append((index, rest.pop(index)))
    return stores


def _has_partner(index: Node, rest: dict[Node, Node]) -> bool:
    return bool(index.attr < 128) and graph.constant("i32", index.attr - 1) in rest
