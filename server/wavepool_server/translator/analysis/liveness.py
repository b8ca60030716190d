"""Which registers later code may still need, and in which lanes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import chain
from operator import or_
from typing import NamedTuple

from ...ir.graph import Node
from ...ir.ops import Op
from ...isa.block import EXEC, SCALARS, SCC, VECTORS

ALL_SCALARS, ALL_VECTORS = (1 << SCALARS) - 1, (1 << VECTORS) - 1
ALWAYS_LIVE = 3 << EXEC | ALL_SCALARS >> SCC + 1 << SCC + 1


class Live(NamedTuple):
    """Sets of registers, as bits. A write kills only the active lanes, so the others are tracked apart.

    Most inactive lanes can only come back into EXEC from a mask, such as a saved EXEC. `in_masks` has the first
    register of each such mask, with those of `inactive` that a lane needs only if its bit is set in one of them.
    """

    scalars: int = 0
    active: int = 0
    inactive: int = 0
    in_masks: tuple[tuple[int, int], ...] = ()

    def needs(self) -> Iterator[tuple[int | None, int]]:
        """Of inactive lanes: those in each mask, and with None those of all."""
        yield None, self.inactive & ~reduce(or_, (registers for _, registers in self.in_masks), 0)
        yield from self.in_masks

    @classmethod
    def of(cls, scalars: int, active: int, needs: Iterable[tuple[int | None, int]]) -> "Live":
        joined = defaultdict[int | None, int](int)
        for mask, registers in needs:
            joined[mask] |= registers
        rest = ((mask, registers & ~joined.get(None, 0)) for mask, registers in joined.items() if mask is not None)
        return cls(scalars, active, reduce(or_, joined.values(), 0), tuple(sorted(each for each in rest if each[1])))

    def union(self, other: "Live") -> "Live":
        scalars, active = self.scalars | other.scalars, self.active | other.active
        if not other.inactive:
            return Live(scalars, active, self.inactive, self.in_masks)
        return Live.of(scalars, active, chain(self.needs(), other.needs()))


EVERYTHING = Live(ALL_SCALARS, ALL_VECTORS, ALL_VECTORS)


def needed_scalar(live: Live, index: Node) -> bool:
    return index.op is not Op.CONST or bool((live.scalars | ALWAYS_LIVE) >> min(index.attr, SCALARS - 1) & 1)


def needed_vector(live: Live, index: Node, all_lanes: bool) -> bool:
    return index.op is not Op.CONST or bool(
        (live.active | (live.inactive if all_lanes else 0)) >> index.attr % VECTORS & 1
    )
