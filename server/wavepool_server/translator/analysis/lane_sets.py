"""Sets of lanes, as binary decision diagrams over the masks and BOOLs that they are made of.

A truth table doubles with each condition. A diagram stays small for the chains of them that unrolled loops have.
"""

from __future__ import annotations

import math

from ...ir.graph import Node
from ...ir.ops import Op
from ..rewrite.folding import is_constant

_MOST_STEPS = 60_000  # which take about a tenth of a second


class TooComplex(Exception):
    pass


class Lanes:
    """Those of `if_set` where the atom of this `rank` holds, and else of `if_clear`. Equal sets are one object."""

    __slots__ = ("_sets", "if_clear", "if_set", "rank")
    if_set: Lanes
    if_clear: Lanes

    def __init__(self, sets: LaneSets, rank: int) -> None:
        self._sets, self.rank = sets, rank

    def sides(self, rank: int) -> tuple[Lanes, Lanes]:
        """Where an atom holds, and where not. None of a higher rank may matter."""
        return (self.if_set, self.if_clear) if self.rank == rank else (self, self)

    def __bool__(self) -> bool:
        return self is not self._sets.none

    def __and__(self, other: Lanes) -> Lanes:
        return self._sets.choose(self, other, self._sets.none)

    def __or__(self, other: Lanes) -> Lanes:
        return self._sets.choose(self, self._sets.all, other)

    def __xor__(self, other: Lanes) -> Lanes:
        return self._sets.choose(self, ~other, other)

    def __invert__(self) -> Lanes:
        return self._sets.choose(self, self._sets.none, self._sets.all)


LOGIC = {Op.AND: Lanes.__and__, Op.OR: Lanes.__or__, Op.XOR: Lanes.__xor__}


class LaneSets:
    """Raises TooComplex once it has worked for too long.

    An *atom* is what is not taken apart: whatever is not logic, or comes after the first `nodes`.
    """

    def __init__(self, nodes: float = math.inf) -> None:
        self._budget = nodes
        self.none, self.all = Lanes(self, 0), Lanes(self, 0)
        self.atoms: list[Node] = []  # by rank from 1; the highest is tested first
        self.found: dict[Node, Lanes] = {}  # each after its parts
        self._distinct: dict[tuple[int, Lanes, Lanes], Lanes] = {}
        self._chosen: dict[tuple[Lanes, Lanes, Lanes], Lanes] = {}

    def __call__(self, n: Node) -> Lanes:
        """The lanes in which a mask's bit is set, or a BOOL holds."""
        if n not in self.found:
            self._budget -= 1
            self.found[n] = self._lanes(n)
        return self.found[n]

    def _lanes(self, n: Node) -> Lanes:
        if n.op in LOGIC and self._budget > 0:
            return LOGIC[n.op](self(n.args[0]), self(n.args[1]))
        if is_constant(n, 0) or is_constant(n, -1):
            return self.all if n.attr else self.none
        if n.op in (Op.BALLOT, Op.LANE_BIT):
            return self(n.args[0])
        self.atoms.append(n)
        return self._test(len(self.atoms), self.all, self.none)

    def _test(self, rank: int, if_set: Lanes, if_clear: Lanes) -> Lanes:
        if if_set is if_clear:
            return if_set
        if (rank, if_set, if_clear) not in self._distinct:
            made = self._distinct[rank, if_set, if_clear] = Lanes(self, rank)
            made.if_set, made.if_clear = if_set, if_clear
        return self._distinct[rank, if_set, if_clear]

    def choose(self, where: Lanes, a: Lanes, b: Lanes) -> Lanes:
        """The lanes of `a` within `where`, and those of `b` outside it."""
        if not where.rank or a is b:
            return a if where is self.all else b
        if a is self.all and b is self.none:
            return where
        if (found := self._chosen.get(key := (where, a, b))) is None:
            if len(self._chosen) > _MOST_STEPS:
                raise TooComplex
            rank = max(where.rank, a.rank, b.rank)
            (w1, w0), (a1, a0), (b1, b0) = where.sides(rank), a.sides(rank), b.sides(rank)
            found = self._chosen[key] = self._test(rank, self.choose(w1, a1, b1), self.choose(w0, a0, b0))
        return found

    def substitute(self, lanes: Lanes, values: dict[Node, Node]) -> Lanes:
        """With a value in place of each of some atoms."""
        done = {self.none: self.none, self.all: self.all}

        def visit(each: Lanes) -> Lanes:
            if each not in done:
                atom = self.atoms[each.rank - 1]
                done[each] = self.choose(self(values.get(atom, atom)), visit(each.if_set), visit(each.if_clear))
            return done[each]

        return visit(lanes)
