"""A wave's registers at one point of a region, as values."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ...ir import graph
from ...ir.graph import Node, constant, node
from ...ir.ops import Op
from ...ir.region import EXECUTED, FIRST_VECTOR, FUEL, Checkpoint
from ...isa.block import EXEC, SCALARS, VECTORS, Space
from ..analysis import masks
from ..analysis.liveness import Live, needed_scalar
from ..analysis.register_use import Usage
from ..rewrite.folding import is_constant, join
from ..tracing import Trace


class Partial(NamedTuple):
    """The last write to a vector register. Lanes that it covered need not wait for the blend with the others."""

    value: Node
    mask: Node
    others: Node  # what the other lanes hold


@dataclass
class Registers:
    wave_size: int
    values: dict[int, Node]  # of those that the region has written, in all lanes that are still needed
    partial: dict[int, Partial] = field(default_factory=dict)
    checkpoint: Checkpoint | None = None
    uncommitted: frozenset[Space] = frozenset()  # where stores are waiting
    untold: tuple[tuple[Node, Trace], ...] = ()  # the stretches that the observer is yet to hear of, each with its EXEC
    known: Mapping[int, Node] = field(default_factory=dict)  # what some hold in the wave's state
    indexable: frozenset[int] = frozenset()  # see `arrays`
    indexed_stores: tuple[Node, ...] = ()  # the indices of those that are waiting

    def copy(self) -> Registers:
        return replace(self, values=dict(self.values), partial=dict(self.partial))

    def __getitem__(self, register: int) -> Node:
        if register in self.values:
            return self.values[register]
        if register in self.known:
            return self.known[register]
        if register < FIRST_VECTOR:
            return node(Op.SGPR, "i32", constant("i32", register))
        return node(Op.VGPR, "i32", constant("i32", register - FIRST_VECTOR), varying=True)

    def add(self, register: int, amount: int) -> None:
        self.values[register] = graph.binary(Op.ADD, self[register], constant("i32", amount))

    @property
    def exec(self) -> Node:
        return join(self[EXEC], self[EXEC + 1]) if self.wave_size == 64 else self[EXEC]

    @exec.setter
    def exec(self, mask: Node) -> None:
        if self.wave_size == 64:
            self.values[EXEC], self.values[EXEC + 1] = graph.low(mask), graph.high(mask)
        else:
            self.values[EXEC] = mask

    def in_lanes(self, register: int, mask: Node) -> Node:
        """A vector register, for the lanes of a mask."""
        last = self.partial.get(register)
        return last.value if last and masks.implies(mask, last.mask) else self[register]

    def write(self, register: int, value: Node, mask: Node | None) -> None:
        """To the lanes of the mask. With none, all lanes are written or the others are dead."""
        last = self.partial.pop(register, None)
        if mask is not None:
            others = last.others if last and masks.implies(last.mask, mask) else self[register]
            self.partial[register] = Partial(value, mask, others)
            value = graph.choose(masks.lanes(mask), value, others)
        self.values[register] = value

    def needed(self, register: int, live: Live) -> Node:
        """A register, for the lanes in which it is live."""
        if register < FIRST_VECTOR or live.inactive >> register - FIRST_VECTOR & 1:
            return self[register]
        return self.in_lanes(register, self.exec)

    def written(self, live: Live) -> Iterator[int]:
        live = live._replace(inactive=0) if is_constant(self.exec, -1) else live
        return (register for register in sorted(self.values) if is_live(register, live) and self._is_new(register))

    def _is_new(self, register: int) -> bool:
        return register >= FIRST_VECTOR or self.values[register] is not self.known.get(register)


def written_by(usages: Iterable[Usage]) -> list[int]:
    """The registers that some instructions may change."""
    scalars = vectors = 0
    for usage in usages:
        scalars, vectors = scalars | usage.scalar_writes, vectors | usage.vector_writes
    written = [n for n in range(SCALARS) if scalars >> n & 1]
    return [*written, FUEL, EXECUTED, *(FIRST_VECTOR + n for n in range(VECTORS) if vectors >> n & 1)]


def is_live(register: int, live: Live) -> bool:
    if register >= FIRST_VECTOR:
        return bool((live.active | live.inactive) >> register - FIRST_VECTOR & 1)
    return register in (FUEL, EXECUTED) or needed_scalar(live, constant("i32", register))
