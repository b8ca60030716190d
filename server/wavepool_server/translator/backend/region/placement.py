"""Decides where in a region each value is computed: as late as it can be, but outside loops that do not change it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest

from ....ir.graph import Node, walk
from ....ir.ops import Op
from ...analysis import latency
from ...host import CHUNK
from ..expressions import Scope
from ..frame import Frame
from ..llvm import Code

_ANYWHERE_BELOW = 1 << 30


class Level(Scope):
    """A scope in the region's dominator tree. `preheaders` are those of the loops around it, outermost first."""

    def __init__(self, frame: Frame, code: Code, wave_size: int, outer: Level | None, preheaders: Sequence[Level]):
        super().__init__(code, wave_size, outer)
        self.frame, self.preheaders, self.lane = frame, preheaders, "0"
        self.depth: int = outer.depth + 1 if outer else 0
        self.depths: dict[Node, int] = outer.depths if outer else {}
        self.guarded: frozenset[Node] = outer.guarded if outer else frozenset()  # conditions known to hold

    def inner(self, code: Code | None = None, preheaders: Sequence[Level] | None = None) -> Level:
        loops = self.preheaders if preheaders is None else preheaders
        return Level(self.frame, code or self.code, self.wave_size, self, loops)

    def define(self, n: Node, name: str | None = None) -> None:
        """Tie a phi, or the result of an access, to this scope."""
        self.depths[n] = self.depth
        if name is not None:
            self.values[n] = name

    def depth_of(self, n: Node) -> int:
        """Of the outermost scope that has all that the value depends on."""
        depth = self.depths.get(n)
        if depth is None:
            depth = _ANYWHERE_BELOW if n.op is Op.LOCAL else max([self.depth_of(arg) for arg in n.args], default=0)
            self.depths[n] = depth
        return depth

    def __contains__(self, n: object) -> bool:
        scope: Scope | None = self
        while scope and n not in scope.values:
            scope = scope.outer
        return scope is not None

    def home(self, n: Node) -> Scope:
        if self.preheaders:
            depth = self.depth_of(n)
            for preheader in self.preheaders:
                if depth <= preheader.depth:
                    return preheader
        return self

    def shared(self, share: Node) -> str:
        return self(share)

    def _emit(self, n: Node) -> str:
        if n.op is not Op.SHARE:
            return super()._emit(n)
        array = self.frame.array(n.type, self.wave_size + 2 * CHUNK)  # a shuffle may read past the end
        for number, part in enumerate(n.args):
            at = self.code.let(f"getelementptr {n.type}, ptr {array}, i64 {number * CHUNK}")
            # Volatile, or LLVM could forward it to a permutation, with the fault that `Scope._shuffle` avoids.
            self.code.do(f"store volatile <{CHUNK} x {n.type}> {self.vector(part)}, ptr {at}, align 16")
        return array

    def schedule(self, chunks: Sequence[Sequence[Node]], together: int | None = None) -> Iterator[Node]:
        """The order in which to compute some values of each chunk, so many side by side."""
        steps = [[n for n in walk(roots, self) if n.varying and self.home(n) is self] for roots in chunks]
        first = latency.deepest_first(steps[0], chunks[0])
        together = min(together or latency.best_interleaving(first, chunks[0]), len(chunks))
        places = {n: at for at, n in enumerate(steps[0])}
        order = [places[n] for n in first]
        steps = [[own[at] for at in order] if len(own) == len(order) else own for own in steps]
        for start in range(0, len(chunks), together):
            yield from filter(None, chain.from_iterable(zip_longest(*steps[start : start + together])))
            yield from chain.from_iterable(chunks[start : start + together])

    def interleave(self, chunks: Iterable[Sequence[Node]]) -> None:
        """Compute some values of several chunks, a step of each in turn, so that the host overlaps their latencies."""
        for steps in zip_longest(*[walk(roots, self) for roots in chunks]):
            for n in steps:
                if n is not None:
                    self(n)
