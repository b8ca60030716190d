"""Arranges a block's graph into passes over the lanes.

A pass is a loop that takes one chunk of lanes through many instructions at once, so that their intermediate values
never leave the host's registers. Lanes still appear to run in lockstep, because a new pass begins wherever one lane
could observe another: at a ballot or shared value, and between accesses that may touch the same memory.

Time orders the work. Odd times are passes; even times are the uniform work between them.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, product, starmap
from typing import NamedTuple

from ...ir.graph import Node
from ...ir.ops import Kind, Op
from ...isa.block import Access, Block, Space
from ..rewrite.narrowing import OPAQUE, Address, Narrower, linear, sealed

COLLECTIVE = (Op.BALLOT, Op.SHARE)
# Varying nodes that any pass can read afresh.
_LEAVES = frozenset((Op.VGPR, Op.WHOLE, Op.TABLE, Op.ACTIVE, Op.LANE_BIT))


class Effect(NamedTuple):
    """An access, with its arguments rewritten."""

    node: Node
    access: Access
    address: Address
    where: Node
    data: list[Node]

    @property
    def inputs(self) -> list[Node]:
        return [*self.address.parts, self.where, *self.data]

    @property
    def lane_inputs(self) -> list[Node]:
        """The inputs that exist before the access does."""
        if self.access.old is None:
            return self.inputs
        return [*self.address.parts, self.where, *operands(self.data[0], self.access.old)]


class WriteBack(NamedTuple):
    register: Node  # its index
    value: Node
    all_lanes: bool


@dataclass
class Pass:
    accesses: list[Effect] = field(default_factory=list)
    collected: list[Node] = field(default_factory=list)  # ballots and shared values
    write_backs: list[WriteBack] = field(default_factory=list)
    traced: list[tuple[int, Node]] = field(default_factory=list)  # values for the trace, by their offsets in it
    kept: list[Node] = field(default_factory=list)  # values that later passes need
    reads: set[Node] = field(default_factory=set)  # register indices
    speculates: bool = False
    size: int = 0

    @property
    def all_lanes(self) -> bool:
        return any(n.op is Op.SHARE for n in self.collected) or any(w.all_lanes for w in self.write_backs)

    def steps(self, effect: Effect) -> bool:
        """Whether the access's address comes from a register to which the pass adds a constant."""
        core = effect.address.core
        return any(
            value.op is Op.ADD and value.args[1].op is Op.CONST and value.args[0] in core.args
            for _, value, _ in self.write_backs
        )


def is_spare(where: Node) -> bool:
    """Whether an access with this predicate is made only in rare cases."""
    return where.op is Op.SELDOM and where.args[2].op is Op.CONST and not where.args[2].attr


def may_overlap(a: Space, b: Space) -> bool:
    return a == b or Space.FLAT in (a, b) or {a, b} == {Space.GLOBAL, Space.SCRATCH}


class Schedule:
    def __init__(
        self,
        block: Block,
        write_backs: list[WriteBack],
        results: list[Node],
        narrow: Narrower,
        traced: Sequence[tuple[int, Node]] = (),
    ) -> None:
        """`results` are the uniform values wanted at the end."""
        self.effects: dict[Node, Effect] = {}
        self.between: dict[int, list[Node]] = defaultdict(list)  # uniform effects, by time
        self.passes: dict[int, Pass] = {}
        self._written = {w.register for w in write_backs}
        self._times: dict[Node, int] = {}
        self._pinned: set[Node] = set()  # depends on a load, so is best computed beside it
        self._order(block, narrow)
        early = {w: self._time(w.value) | 1 for w in write_backs}
        ready = {row: self._time(row[1]) | 1 for row in traced}
        for result in results:
            self._time(result)
        busy = sorted({t for n, t in self._times.items() if n.varying and n.op in OPAQUE} | set(self._collected()))
        placed = {w: next((t for t in busy if t >= time), time) for w, time in early.items()}
        self._traced = {row: next((t for t in busy if t >= time), time) for row, time in ready.items()}
        # A register may not be overwritten before its last reader, and moving its write can make further readers late.
        while self._assign(placed):
            pass

    def in_place(self, share: Node) -> Node | None:
        """The index of a register that holds the shared value throughout."""
        value = share.args[0]
        value = value.args[0] if value.op is Op.WHOLE else value
        return value.args[0] if value.op is Op.VGPR and not self._clobbered(value.args[0]) else None

    def shared_in_place(self) -> dict[Node, Node]:
        return {n: index for n in self._times if n.op is Op.SHARE and (index := self.in_place(n))}

    def is_repeatable(self, time: int) -> bool:
        """Whether the block can start again after any part of the work up to this time, and nobody can tell.

        Another host thread could tell if global memory were written twice.
        """
        done = [n for n, then in self._times.items() if then <= time and n.op.kind is Kind.EFFECT]
        loaded, stored = ({n.attr.space for n in done if n.op is op} for op in (Op.LOAD, Op.STORE))
        if any(n.op in (Op.ATOMIC, Op.CLOCK) for n in done) or any(space <= Space.FLAT for space in stored):
            return False
        written = [w.register for then, work in self.passes.items() if then <= time for w in work.write_backs]
        read = [n.args[0] for n in self._times if n.op is Op.VGPR]
        clashes = chain(starmap(may_overlap, product(loaded, stored)), starmap(_may_be_same, product(written, read)))
        return not any(clashes)

    def _clobbered(self, index: Node) -> bool:
        return any(_may_be_same(index, other) for other in self._written)

    def _order(self, block: Block, narrow: Narrower) -> None:
        last: dict[tuple[Space, bool], tuple[int, int]] = {}  # by space and whether it writes: time, instruction
        floor = latest = 0
        for n in block.effects:
            if n.op in (Op.FENCE, Op.CLOCK):
                floor = time = latest + latest % 2
            else:
                access: Access = n.attr
                address, where, *data = n.args
                data = [sealed(narrow(dword)) if n.op is Op.STORE else narrow(dword) for dword in data]
                effect = Effect(n, access, linear(address, access.space, narrow), narrow(where), data)
                self.effects[n] = effect
                time, writes = max(floor, *map(self._time, effect.inputs)), n.op is not Op.LOAD
                for (space, wrote), (then, instruction) in last.items():
                    if may_overlap(space, access.space):
                        together = writes == wrote and (not writes or instruction == access.instruction)
                        time = max(time, then if together else then + then % 2) if writes or wrote else time
                time = time | 1 if n.varying else time + time % 2
                last[access.space, writes] = max(last.get((access.space, writes), (0, 0)), (time, access.instruction))
            self._times[n], latest = time, max(latest, time)
            if not n.varying:
                self.between[time].append(n)
            elif n.op is Op.LOAD:
                self._pinned.add(n)

    def _time(self, n: Node) -> int:
        """When the value can first be used."""
        time = self._times.get(n)
        if time is None:
            time = 0 if n.op is Op.MATMUL else max(map(self._time, n.args), default=0)  # which precedes all passes
            if n.op is Op.BALLOT or (n.op is Op.SHARE and self.in_place(n) is None):
                time = (time | 1) + 1
            elif n.op is Op.SHARE:
                time = self._time(n.args[0].args[0].args[0] if n.args[0].op is Op.WHOLE else n.args[0].args[0])
            elif n.varying:
                time |= 1
                if any(arg in self._pinned for arg in n.args):
                    self._pinned.add(n)
            self._times[n] = time
        # An atomic's result comes after the point where a pass can no longer be abandoned.
        return time + 2 if n.op is Op.ATOMIC and n.varying else time

    def _collected(self) -> dict[int, list[Node]]:
        found = defaultdict(list)
        for n, time in self._times.items():
            if n.op is Op.BALLOT or (n.op is Op.SHARE and self.in_place(n) is None):
                found[time - 1].append(n)
        return found

    def _assign(self, placed: dict[WriteBack, int]) -> bool:
        """Fill the passes. Returns whether a write-back had to be moved, which calls for another try."""
        passes: dict[int, Pass] = defaultdict(Pass)
        homes: dict[Node, int] = {}
        for n, effect in self.effects.items():
            if n.varying:
                passes[self._times[n]].accesses.append(effect)
                homes[n] = self._times[n]
        for time, collected in self._collected().items():
            passes[time].collected = collected
        for write_back, time in placed.items():
            passes[time].write_backs.append(write_back)
        for row, time in self._traced.items():
            passes[time].traced.append(row)

        def need(n: Node, time: int) -> None:
            if not n.varying or n.op is Op.OLD:
                return
            if n.op is Op.SAME:
                return need(n.args[0], time)
            if n.op in _LEAVES:
                n = n.args[0] if n.op is Op.WHOLE else n
                if n.op is Op.VGPR:
                    passes[time].reads.add(n.args[0])
                return
            if n not in homes:
                home = homes[n] = min(time, self._times[n]) if n in self._pinned else time
                passes[home].size += 1
                passes[home].speculates |= n.op is Op.SELDOM
                for arg in n.args:
                    need(arg, home)
            if homes[n] < time and n not in passes[homes[n]].kept:
                passes[homes[n]].kept.append(n)

        for time in sorted(passes):
            work = passes[time]
            for effect in work.accesses:
                for n in effect.lane_inputs:
                    need(n, time)
            for n in [c.args[0] for c in work.collected] + [w.value for w in work.write_backs]:
                need(n, time)
            for _, n in work.traced:
                need(n, time)
        self.passes = dict(sorted(passes.items()))
        moved = False
        for write_back, time in placed.items():
            readers = [
                t for t, p in passes.items() if t > time and any(_may_be_same(write_back.register, r) for r in p.reads)
            ]
            # Registers that may be one and the same are written in program order.
            readers += [t for w, t in placed.items() if t > time and _may_be_same(write_back.register, w.register)]
            if readers:
                placed[write_back], moved = max(readers), True
        return moved


def _may_be_same(a: Node, b: Node) -> bool:
    return a.attr == b.attr if a.op is b.op is Op.CONST else True


def operands(update: Node, old: Node) -> list[Node]:
    """The largest parts of an atomic's update that do not depend on the old value."""
    depends: dict[Node, bool] = {old: True}
    found: dict[Node, None] = {}

    def visit(n: Node) -> bool:
        if n not in depends:
            inner = [] if n.op in OPAQUE else [visit(arg) for arg in n.args]
            depends[n] = any(inner)
            if depends[n]:
                found.update((arg, None) for arg in n.args if not depends[arg])
        return depends[n]

    return list(found) if visit(update) else [update]
