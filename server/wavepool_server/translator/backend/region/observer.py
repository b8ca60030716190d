"""Writes the traces of a region's stretches, and calls the observer."""

from typing import NamedTuple

from ....abi.layout import SLOT_SCALE, Wave
from ....ir import graph
from ....ir.graph import Node, binary, constant
from ....ir.ops import Op
from ....ir.region import Observation
from ....ir.values import U64
from ...analysis.affine import Forms
from ...host import CHUNK
from ...rewrite.chunks import Chunks
from ...rewrite.folding import join
from ...tracing import quiet_entry
from ..expressions import DWORDS, Scope, named, this_slot, wave_field
from .entries import Entry
from .guards import Guards
from .placement import Level

_HALF = 32  # lanes
_FARTHEST = 1 << 24  # so that a wave's steps carry at most once


class _Even(NamedTuple):
    """An address that steps evenly, as `tracing.Entry` has it."""

    step: int
    origins: list[Node]


class Observer:
    def __init__(self, entry: Entry, chunks: Chunks, forms: Forms, guards: Guards) -> None:
        self._entry, self._chunks, self._forms, self._guards = entry, chunks, forms, guards
        self.untold: list[tuple[Observation, dict[int, _Even]]] = []

    def prepare(self, stretch: Observation) -> None:
        """Before the commit, which settles what the stretch's accesses have assumed."""
        rows = dict(zip(stretch.rows, stretch.args[1:], strict=False))
        found = {low: self._even(join(rows[low], rows[high])) for low, high in stretch.addresses}
        self.untold.append((stretch, {low: even for low, even in found.items() if even}))

    def _even(self, address: Node) -> _Even | None:
        origins: list[set[tuple[Node, int, int]]] = [set(), set()]
        assumed = set(self._guards.no_wraps)
        for chunk in self._chunks.numbers:
            form = self._forms(self._chunks(address, chunk))
            if form is None or not 0 <= form.step < _FARTHEST or not assumed.issuperset(form.assumes):
                return None
            origins[chunk * CHUNK // _HALF].add((form.base, form.offset - chunk * CHUNK * form.step, form.step))
        halves = [each for half in (origins[0], origins[1] or origins[0]) for each in half]
        if len(halves) != 2 or halves[0][2] != halves[1][2]:
            return None
        return _Even(halves[0][2], [binary(Op.ADD, base, constant("i64", offset)) for base, offset, _ in halves])

    def tell(self, scope: Level) -> None:
        untold, self.untold = self.untold, []
        for stretch, even in untold:
            table = stretch.table({low: each.step for low, each in even.items()})
            offset, onward = self._entry.offset + stretch.offset, scope.code.fresh()
            scope.code.require(self._may_be_wanted(scope, offset, table[0] | table[1] << 32), onward, "")
            inner = scope.inner()
            self._write(inner, stretch, even)
            lanes = inner(inner.frame.narrow(graph.cast(Op.ZEXT, self._chunks(stretch.args[0]), "i64")))
            status = inner.frame.observe(inner, inner(self._entry.wave.node), offset, table, lanes)
            self._entry.stop_unless_zero(inner, status)
            scope.code.goto(onward)
            scope.code.place(onward)

    def _may_be_wanted(self, outer: Level, offset: int, digest: int) -> str:
        scope = Scope(outer.code, outer.wave_size)  # nothing of this is worth keeping in a register
        at, word = quiet_entry(wave_field("shared"), this_slot() + offset * SLOT_SCALE, U64(digest))
        places = scope.pointer(at), outer.pointer(self._entry.wave + Wave.stepping.offset)
        noted, stepping = (named(scope.code.let(f"load i64, ptr {each}"), U64) for each in places)
        return scope((noted ^ word | stepping != 0).node)

    def _write(self, scope: Level, stretch: Observation, even: dict[int, _Even]) -> None:
        code, narrow, trace, values = scope.code, scope.frame.narrow, scope.frame.trace, stretch.args[1:]
        left_out = {row for rows in stretch.addresses if rows[0] in even for row in rows}
        for offset, n in zip(stretch.rows, values, strict=False):
            for chunk in () if offset in left_out else self._chunks.numbers:
                part = narrow(self._chunks(n, chunk))
                row = scope.vector(graph.cast(Op.SEXT, part, "i32") if n.type == "i1" else part)
                code.do(f"store {DWORDS} {row}, ptr {code.offset(trace, offset + 4 * CHUNK * chunk)}")
        scalars = list(zip(stretch.scalars, map(self._chunks, values[len(stretch.rows) :]), strict=True))
        scalars += [(low + 8 * half, n) for low, each in even.items() for half, n in enumerate(each.origins)]
        for offset, n in scalars:
            code.do(f"store {n.type} {scope(narrow(n))}, ptr {code.offset(trace, offset)}, align 4")
