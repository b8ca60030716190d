"""The two ways into a region, and the ways out of each.

A region in a slot is tail-called like a block, and finds the wave's registers in its state. One at the start of a
kernel is called by the scheduler for a row of workgroups, and goes round their waves, which have no state yet: they get
one only if they leave before they end.
"""

from abc import ABC, abstractmethod

from ....abi.debugging import DEBUG_BYTES
from ....abi.layout import GROUP_HEADER, SLOT_SCALE, STARTED, Dispatch, Group, Shared, Status, Wave, wave_bytes
from ....ir import graph
from ....ir.graph import Node, constant, node
from ....ir.ops import Op
from ....ir.region import FUEL, Ending
from ....ir.values import I32, U32, U64, Value
from ....isa.block import Stop
from ...frontend.starts import GROUP_IDS, WAVE_NUMBER, first_id
from ...host import CHUNK
from ...jobs import Start
from ...rewrite.chunks import table
from .. import exits, precise
from ..expressions import peek, this_slot, wave_field
from ..llvm import ALIGNED_STACK, ATTRIBUTES, UNLIKELY, Code
from .placement import Level


class Entry(ABC):
    head: str  # of the function
    wave: Value  # the host address of the current wave's state
    hoisted: Level | None = None  # where what is the same for all waves is computed

    @abstractmethod
    def begin(self, top: Level) -> Level:
        """Returns the scope of the region's first block."""

    @abstractmethod
    def leaf(self, n: Node, chunk: int) -> Node:
        """A chunk's value of something that the region starts with."""

    def whole(self, n: Node) -> Node:
        """The same of a varying one, for the chunk that a scope has come to."""
        return n

    @abstractmethod
    def leave(self, scope: Level, offset: int, ending: Ending, fuel: Value, *, failed: bool = False) -> None:
        """The wave's registers have been stored. If a guard has `failed`, the region must not be entered at once."""

    def stop_unless_zero(self, scope: Level, status: str) -> None:
        """The observer has a finding, which ends the dispatch."""
        with scope.code.leaving_if(scope.code.let(f"icmp ne i64 {status}, 0"), UNLIKELY):
            self._abandon(scope.inner(), status)

    def _abandon(self, scope: Level, status: str) -> None:
        scope.code.do(f"ret i64 {status}")

    def finish(self) -> list[Code]:
        """Any code that follows the region's."""
        return []


class InSlot(Entry):
    def __init__(self, name: str, *, debugged: bool) -> None:
        self._debugged = debugged
        self.head = exits.slot_function(name, ALIGNED_STACK)
        self.wave = Value(node(Op.HOISTED, "i64", attr="%state"), U64)

    def begin(self, top: Level) -> Level:
        top.code.do("%state = ptrtoint ptr %wave to i64")
        if self._debugged:
            precise.check_trap(top, this_slot(), always=False)
        return top

    def leaf(self, n: Node, chunk: int) -> Node:
        if n.op is Op.VGPR:
            return node(Op.VGPR, "i32", *n.args, attr=chunk * CHUNK, varying=True)
        return wave_field("fuel").low.node if n.op is Op.SGPR and n.args[0].attr == FUEL else n

    def leave(self, scope: Level, offset: int, ending: Ending, fuel: Value, *, failed: bool = False) -> None:
        slot = this_slot() + offset * SLOT_SCALE
        if ending is Ending.END:
            if self._debugged:
                precise.record_end(scope)
            return scope.code.do(f"ret i64 {int(Stop.END)}")
        if fuel.node is not wave_field("fuel").low.node:
            exits.set_field(scope, "fuel", fuel.view(I32).to(U64))
        if ending is Ending.BARRIER:
            return exits.wait(scope, slot)
        with scope.code.leaving_if(scope((fuel.view(I32) < 0).node), UNLIKELY):
            exits.leave(scope, Status.FUEL, slot)
        exits.continue_at(scope, slot, again=failed and not offset)


class AtStart(Entry):
    """The function goes on to the next workgroup, up to `%last_x`, for as long as all waves end. It leaves the x that
    it has come to in the context, and returns a bit for each wave that has ended there, and from bit STARTED, one for
    each that has a state."""

    def __init__(self, name: str, start: Start, wave_size: int, *, debugged: bool) -> None:
        parameters = "ptr %wave, i64 %first_x, i64 %y, i64 %z, i64 %last_x"
        self.head = f"define i64 @{name}({parameters}) {ATTRIBUTES} {ALIGNED_STACK} {{"
        self._start, self._wave_size = start, wave_size
        self._waves = start.waves(wave_size)
        self._number = Value(WAVE_NUMBER, U64)
        self.wave = wave_field("group") + GROUP_HEADER + self._number * (wave_bytes(wave_size) + DEBUG_BYTES * debugged)
        self._outcomes: list[str] = []

    def begin(self, top: Level) -> Level:
        self.hoisted, code = top, Code(top.code.module, "wave_loop")
        top.code.do(f"%slot = inttoptr i64 {top(peek(wave_field('dispatch') + Dispatch.entry.offset).node)} to ptr")
        code.do("%x = phi i64 [%first_x, %enter], [%x, %next_wave], [%next_x, %next_group]")
        code.do("%number = phi i64 [0, %enter], [%next_number, %next_wave], [0, %next_group]")
        code.do("%outcome = phi i64 [0, %enter], [%next_outcome, %next_wave], [0, %next_group]")
        scope = top.inner(code, [top])
        scope.define(WAVE_NUMBER, "%number")
        scope.define(GROUP_IDS[0], "%x")
        return scope

    def leaf(self, n: Node, chunk: int) -> Node:
        if n.op is Op.PC:
            return peek(wave_field("dispatch") + Dispatch.entry_pc.offset).node
        if n.op is Op.IDS:
            first, lanes = first_id(self._start, self._wave_size, n.attr, self.wave)
            return graph.binary(Op.ADD, first.node, table(lanes[chunk * CHUNK : (chunk + 1) * CHUNK]))
        if n.op is Op.SGPR:  # the scheduler has set those that stay the same; others start undefined
            return peek(self.wave + (Wave.scalars.offset + 4 * n.args[0].attr), U32).node
        return constant("i32", 0)

    def whole(self, n: Node) -> Node:
        if n.op is Op.IDS:
            first, lanes = first_id(self._start, self._wave_size, n.attr, self.wave)
            return graph.binary(Op.ADD, first.node, table(lanes))
        return n if n.op is Op.TABLE else constant("i32", 0)

    def leave(self, scope: Level, offset: int, ending: Ending, fuel: Value, *, failed: bool = False) -> None:
        if ending is not Ending.END:
            slot = scope((this_slot() + offset * SLOT_SCALE).node)
            scope.code.do(f"store i64 {slot}, ptr {scope.pointer(self.wave + Wave.slot.offset)}")
        self.next_wave(scope, 1 if ending is Ending.END else 1 << STARTED)

    def _abandon(self, scope: Level, status: str) -> None:
        scope.code.do(f"store i64 1, ptr {scope.pointer(wave_field('shared') + Shared.stop.offset)}")
        scope.code.do(f"ret i64 {(1 << self._waves) - 1}")

    def next_wave(self, scope: Level, outcome: int) -> None:
        self._outcomes.append(f"[{outcome}, %{scope.code.label}]")
        scope.code.goto("next_wave")

    def finish(self) -> list[Code]:
        assert self.hoisted is not None
        top = self.hoisted.code
        top.goto("enter")
        top.place("enter")
        top.goto("wave_loop")
        code = Code(top.module, "next_wave")
        own = code.let(f"phi i64 {', '.join(self._outcomes)}")
        code.do(f"%next_outcome = or i64 %outcome, {code.let(f'shl i64 {own}, %number')}")
        code.do("%next_number = add i64 %number, 1")
        code.require(code.let(f"icmp eq i64 %next_number, {self._waves}"), "wave_loop", "")
        all_ended = code.let(f"icmp eq i64 %next_outcome, {(1 << self._waves) - 1}")
        goes_on = code.let(f"and i1 {all_ended}, {code.let('icmp ult i64 %x, %last_x')}")
        code.do(f"br i1 {goes_on}, label %next_group, label %done")
        code.place("next_group")
        code.do("%next_x = add i64 %x, 1")
        code.goto("wave_loop")
        code.place("done")
        code.do(f"store i64 %x, ptr {code.offset('%wave', Group.x.offset - GROUP_HEADER)}")
        code.do("ret i64 %next_outcome")
        return [code]
