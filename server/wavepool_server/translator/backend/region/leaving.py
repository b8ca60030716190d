"""Puts a region's values back into the wave's state."""

import math
from collections.abc import Callable, Sequence
from functools import cache

from ....abi.layout import VGPRS, Wave
from ....ir import graph
from ....ir.graph import Node, constant
from ....ir.ops import LANEWISE, Op
from ....ir.region import EXECUTED, FIRST_VECTOR, FUEL, Checkpoint, Ending, State
from ....ir.values import U32, U64, Value
from ...host import CHUNK, INTERLEAVED
from ...rewrite.chunks import Chunks
from ...rewrite.folding import fold
from .. import exits
from ..expressions import DWORDS, type_of
from .entries import Entry
from .placement import Level

_GIVEN = (Op.IDS, Op.TABLE, Op.VGPR)  # which a loop can read for whichever chunk it has come to
_FEW_STEPS = 8  # operations


class Leaver:
    def __init__(self, entry: Entry, chunks: Chunks) -> None:
        self._entry, self._chunks = entry, chunks
        self._steps = cache(self._count_steps)

    def scalar(self, scope: Level, state: State, register: int) -> Value:
        unchanged = graph.node(Op.SGPR, "i32", constant("i32", register))
        values = dict(zip(state.registers, state.args, strict=True))
        return Value(self._value(scope, values.get(register, unchanged)), U32)

    def _value(self, scope: Level, n: Node, chunk: int = 0) -> Node:
        return scope.frame.narrow(self._chunks(n, chunk))

    def leave(self, scope: Level, state: State, ending: Ending, unfetched: Sequence[Node] = ()) -> None:
        """`unfetched` are the addresses of loads that will be made only now."""
        values, failed = dict(zip(state.registers, state.args, strict=True)), isinstance(state, Checkpoint)
        scalars = exits.paired({constant("i32", n): self._value(scope, v) for n, v in values.items() if n < FUEL})
        fuel, executed = self.scalar(scope, state, FUEL), self.scalar(scope, state, EXECUTED).to(U64)
        for n in (*(value for _, value in scalars), executed.node, *([] if ending is Ending.END else [fuel.node])):
            scope(n)
        vectors = {n - FIRST_VECTOR: value for n, value in values.items() if n >= FIRST_VECTOR}
        wave = scope.pointer(self._entry.wave)
        if failed:
            self._store_compactly(scope, wave, vectors)
        else:
            self._store_quickly(scope, wave, vectors, unfetched)
        for index, value in scalars:
            at = scope.code.offset(wave, Wave.scalars.offset + 4 * index.attr)
            scope.code.do(f"store {value.type} {scope(value)}, ptr {at}, align 4")
        self._entry.leave(scope, state.offset, ending, fuel, executed, failed=failed)

    def _store_quickly(self, scope: Level, wave: str, vectors: dict[int, Node], unfetched: Sequence[Node]) -> None:
        parts = {register: self._parts(scope, n) for register, n in vectors.items()}
        # Each is stored as soon as it has been computed, so what they held has to be read first.
        for n in graph.walk([*unfetched, *(part for each in parts.values() for part in each)], scope):
            if n.op is Op.VGPR and n.args[0].attr in vectors:
                scope(n)
        for first in range(0, len(self._chunks.numbers), INTERLEAVED):
            for register, own in parts.items():
                scope.interleave([part] for part in own[first : first + INTERLEAVED])
                for chunk, part in enumerate(own[first : first + INTERLEAVED], first):
                    _store(scope, wave, register, chunk, part)

    def _store_compactly(self, scope: Level, wave: str, vectors: dict[int, Node]) -> None:
        """For a side exit, which seldom runs: what is not at hand is computed in one loop over the chunks."""
        held = {register: self._parts(scope, n) for register, n in vectors.items() if self._is_at_hand(scope, n)}
        scope.interleave(held.values())  # before any register is overwritten
        if computed := {register: n for register, n in vectors.items() if register not in held}:
            in_loop = cache(lambda n: self._in_loop(scope, n, in_loop))
            values = [scope.frame.narrow(in_loop(n)) for n in computed.values()]
            for n in graph.walk(values, scope):
                if not n.varying:  # it may come from other chunks, as a ballot does
                    scope(n)
            with scope.code.each(scope.wave_size, CHUNK) as lane:
                inner = scope.inner()
                inner.lane = lane
                inner.interleave([values])
                for register, n in zip(computed, values, strict=True):
                    _store(inner, inner.chunk_of(wave, "i32"), register, 0, n)
        for register, parts in held.items():
            for chunk, part in enumerate(parts):
                _store(scope, wave, register, chunk, part)

    def _in_loop(self, scope: Level, n: Node, argument: Callable[[Node], Node]) -> Node:
        """A value, for whichever chunk the loop has come to."""
        if not n.varying:
            return self._chunks(n)
        if n.op in _GIVEN:
            return self._entry.whole(n)
        if not self._is_at_hand(scope, n):
            return fold(n, tuple(map(argument, n.args)))
        cell, type = Node(Op.CELL, n.type, (), None, True), "i32" if n.type == "i1" else n.type
        array = scope.frame.array(type, scope.wave_size)
        for chunk, part in enumerate(self._parts(scope, n)):
            at = scope.code.let(f"getelementptr {type}, ptr {array}, i64 {chunk * CHUNK}")
            scope.code.do(f"store {type_of(cell)} {scope.vector(part)}, ptr {at}, align 4")
        scope.arrays[cell] = lambda _: array
        return cell

    def _is_at_hand(self, scope: Level, n: Node) -> bool:
        """Or has to be made so. What is quickly made afresh is not, so that the region need not keep it."""
        if self._steps(n) <= _FEW_STEPS:
            return False
        return not _is_computed(n) or self._value(scope, n) in scope

    def _count_steps(self, n: Node) -> float:
        """To compute a value from uniform ones and from what the region was given."""
        if not n.varying or n.op in _GIVEN:
            return 0
        return 1 + sum(map(self._steps, n.args)) if _is_computed(n) else math.inf

    def _parts(self, scope: Level, n: Node) -> list[Node]:
        return [self._value(scope, n, chunk) for chunk in self._chunks.numbers]


def _is_computed(n: Node) -> bool:
    """In each lane by itself."""
    return n.op is Op.LANE_BIT or (n.op.kind in LANEWISE and n.op not in (Op.DWORD, Op.SELDOM))


def _store(scope: Level, wave: str, register: int, chunk: int, n: Node) -> None:
    at = scope.code.offset(wave, VGPRS + 4 * (register * scope.wave_size + chunk * CHUNK))
    scope.code.do(f"store volatile {DWORDS} {scope.vector(n)}, ptr {at}, align 4")
