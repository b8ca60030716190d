"""Decides where in a region each value is computed: as late as it can be, but outside loops that do not change it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from ....ir.graph import WIDTH, Node, walk
from ....ir.ops import Op
from ....ir.region import BasicBlock, Region, State
from ...host import CHUNK, INTERLEAVED, REGISTERS
from ..expressions import Scope
from ..frame import Frame
from ..llvm import Code

_ANYWHERE_BELOW = 1 << 30
# In cycles, roughly; and the chain past which a host no longer overlaps one chunk with the next.
_LATENCY = dict.fromkeys((Op.FADD, Op.FSUB, Op.FMUL, Op.FMA, Op.MUL, Op.SITOFP, Op.UITOFP, Op.FPTOSI, Op.FPTOUI), 4)
_LATENCY |= {Op.FDIV: 12, Op.SQRT: 15, Op.BITCAST: 0}
_LONG_CHAIN = 48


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

    def _home(self, n: Node) -> Scope:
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

    def best_interleaving(self, roots: Sequence[Node]) -> int:
        """How many chunks to compute side by side, given one's values. The host overlaps short chains by itself, and
        long ones gain only while most of their values fit its registers."""
        steps = [n for n in walk(roots, self) if n.varying and self._home(n) is self]
        last_use = {arg: n for n in steps for arg in n.args}
        ready, held, most = dict[Node, int](), dict[Node, int](), 0
        for n in steps:
            ready[n] = max((ready.get(arg, 0) for arg in n.args), default=0) + _LATENCY.get(n.op, 1)
            for arg in n.args:
                if last_use[arg] is n and arg not in roots:
                    held.pop(arg, None)
            held[n] = 1 + (WIDTH[n.type] == 64)
            most = max(most, sum(held.values()))
        if max(ready.values(), default=0) < _LONG_CHAIN or most > REGISTERS:
            return INTERLEAVED if INTERLEAVED * most <= REGISTERS // 2 else 1
        return 2 * INTERLEAVED if INTERLEAVED * most <= REGISTERS + 2 else INTERLEAVED

    def interleave(self, chunks: Iterable[Sequence[Node]]) -> None:
        """Compute some values of several chunks, a step of each in turn, so that the host overlaps their latencies."""
        for steps in zip_longest(*[walk(roots, self) for roots in chunks]):
            for n in steps:
                if n is not None:
                    self(n)


def outgoing(region: Region) -> dict[BasicBlock, list[Node]]:
    """What each block must compute for those that it dominates, which would otherwise each do so."""
    homes: dict[Node, BasicBlock] = {}
    crossing: dict[Node, None] = {}

    def use(n: Node, block: BasicBlock) -> None:
        before = homes.get(n, block)
        homes[n] = before.common_dominator(block)
        if before is not block:
            crossing[n] = None

    for block in region.blocks:
        for statement in (*block.body, *block.jumps):
            for n in () if isinstance(statement, State) else statement.args:
                use(n, block)
    for n in reversed(walk(homes)):
        for arg in n.args:
            use(arg, homes[n])
    found = defaultdict(list)
    for n in crossing:
        if n.args and n.op not in (Op.SHARE, Op.DWORD):
            found[homes[n]].append(n)
    return found
