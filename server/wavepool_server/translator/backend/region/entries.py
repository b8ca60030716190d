"""How a region is entered and left. One in a slot is tail-called like a block."""

from abc import ABC, abstractmethod

from ....abi.layout import SLOT_SCALE, Status
from ....ir.graph import Node, node
from ....ir.ops import Op
from ....ir.region import FUEL, Ending
from ....ir.values import I32, U64, Value
from ....isa.block import Stop
from ...host import CHUNK
from .. import exits, precise
from ..expressions import this_slot, wave_field
from ..llvm import ALIGNED_STACK, UNLIKELY, Code
from .placement import Level


class Entry(ABC):
    head: str  # of the function
    wave: Value  # the host address of the current wave's state
    offset = 0  # of the region's entry, from `%slot`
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
    def leave(self, scope: Level, offset: int, ending: Ending, fuel: Value, executed: Value, *, failed: bool) -> None:
        """The wave's registers have been stored. If a guard has `failed`, the region must not be entered at once."""

    def stop_unless_zero(self, scope: Level, status: str) -> None:
        """The observer has a finding, which ends the dispatch."""
        with scope.code.leaving_if(scope.code.let(f"icmp ne i64 {status}, 0"), UNLIKELY):
            self._abandon(scope.inner(), status)

    def _abandon(self, scope: Level, status: str) -> None:
        scope.code.do(f"ret i64 {status}")

    def finish(self, top: Level) -> Code | None:
        """Any code that follows the region's."""
        return None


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
        return in_state(n, chunk)

    def leave(self, scope: Level, offset: int, ending: Ending, fuel: Value, executed: Value, *, failed: bool) -> None:
        exits.count(scope, "regions", executed)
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


def in_state(n: Node, chunk: int) -> Node:
    """A chunk's value of a register, which `%wave` holds."""
    if n.op is Op.VGPR:
        return node(Op.VGPR, "i32", *n.args, attr=chunk * CHUNK, varying=True)
    return wave_field("fuel").low.node if n.op is Op.SGPR and n.args[0].attr == FUEL else n
