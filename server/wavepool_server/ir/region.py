"""A region: basic blocks of statements over one expression graph, in SSA form, for a whole wave.

Registers are values inside it, and reach the wave's state only where it is left. Stores and atomics take effect at the
next `Commit`, and a `Checkpoint` follows each commit. So when a guard fails, nothing has changed since the last
checkpoint, and the wave can go on from there in a lower tier, which alone raises faults.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from .graph import Node, walk
from .ops import Op, Operation

# Registers are numbered as in the scalar file, and then come these.
FUEL, EXECUTED, FIRST_VECTOR = 1022, 1023, 1024


@dataclass(eq=False)
class Statement:
    args: list[Node]


@dataclass(eq=False)
class State(Statement):
    """The wave is at `offset` from the region's entry, and `args` are its `registers`, where they have changed."""

    offset: int
    registers: list[int]


class Checkpoint(State):
    """Where the wave goes on if a later guard fails."""


class Guard(Statement):
    """Requires that a BOOL holds in all lanes."""


@dataclass(eq=False)
class Assumption(Statement):
    """Requires, by the next commit, that the condition of a SELDOM holds in none of some lanes, if it is used."""

    of_select: bool = False  # then the side that has been left out may read values that nothing else does


class Expectation(Statement):
    """Requires, by the next commit, that a BOOL holds in all lanes."""


@dataclass(eq=False)
class Pass(Statement):
    """Computes `values` from `parameters`, which stand for `args`, in a loop over the chunks."""

    parameters: list[Node]
    gathers: list[Transfer]  # which the values may use
    values: list[Node]
    results: list[Node]  # which stand for the values afterwards
    together: int  # chunks in each iteration


class Commit(Statement):
    """Loads have been made by now, and then come the stores and atomics, in order."""


@dataclass(eq=False)
class Fence(Statement):
    ordering: str


@dataclass(eq=False)
class Transfer(Statement):
    """A load, store or atomic. `args` are the address, the BOOL of the lanes that take part, and any data."""

    op: Operation
    space: enum.IntEnum
    size: int
    stride: int | None  # between neighbouring lanes' addresses, as profiled
    bit_strides: tuple[int, ...]  # or else what each bit of a lane's number adds to its address, if that is known
    result: Node  # uniform for a scalar load
    old: Node | None = None  # what an atomic's data is an expression of
    returns: bool = False  # whether a register takes an atomic's result
    several: bool = False  # whether each lane's allocation is to be looked up by itself
    in_pairs: bool = False  # whether a load's dwords are used as 64-bit values
    is_indexed: bool = False  # whether the uniform terms of its address are known to pick the allocation


@dataclass(eq=False)
class Observation(Statement):
    """Tells the observer of the stretch at `offset`, after the next commit's stores.

    `args` are EXEC and then the values for the trace: first those with a row each, and then the scalars.
    """

    offset: int
    rows: list[int]  # where each goes in the trace
    scalars: list[int]
    size: int  # of the trace
    addresses: list[tuple[int, int]]  # these two are as in `tracing.Trace`
    table: Callable[[Mapping[int, int]], tuple[int, ...]]


class Induction(NamedTuple):
    """The attribute of a loop's phi to which each iteration adds."""

    step: int | None  # if it is constant
    is_offset: bool  # it is the total of the steps, and starts at 0


class Ending(enum.Enum):
    CONTINUE = enum.auto()
    BARRIER = enum.auto()  # the wave waits there
    PHASE = enum.auto()  # likewise, and the phase after that barrier runs if all waves of its workgroup do
    END = enum.auto()


@dataclass(eq=False)
class Exit(State):
    ending: Ending = Ending.CONTINUE


@dataclass(eq=False)
class Jump(Statement):
    """`args` are the values of the target's phis."""

    target: BasicBlock


@dataclass(eq=False)
class Branch(Statement):
    """Takes the block's first jump if a uniform BOOL holds, and else its second."""


@dataclass(eq=False)
class Loop:
    preheader: BasicBlock  # empty; the only way in
    outer: Loop | None

    def within(self, other: Loop | None) -> bool:
        return other is None or self is other or (self.outer is not None and self.outer.within(other))


@dataclass(eq=False)
class BasicBlock:
    number: int
    dominator: BasicBlock | None
    loop: Loop | None  # the innermost
    checkpoint: Checkpoint | None = None  # in force at its start
    phis: list[Node] = field(default_factory=list)
    body: list[Statement] = field(default_factory=list)
    jumps: list[Jump] = field(default_factory=list)

    @property
    def entry(self) -> Checkpoint:
        """Of a loop's header."""
        assert isinstance(self.body[0], Checkpoint)
        return self.body[0]

    def common_dominator(self, other: BasicBlock) -> BasicBlock:
        a: BasicBlock | None = self
        b: BasicBlock | None = other
        while a and b and a is not b:
            a, b = (a.dominator, b) if a.number > b.number else (a, b.dominator)
        assert a is not None
        return a


@dataclass
class Region:
    wave_size: int
    blocks: list[BasicBlock] = field(default_factory=list)  # each after all that lead to it, but for back edges
    hopeful: bool = False  # whether it may assume what no profile has shown
    wary: bool = False  # whether it must not even assume that sums in addresses do not wrap
    keeps_all: bool = False  # whether a debugger may look at any register, wherever the wave leaves
    indexable: frozenset[int] = frozenset()  # registers that stay in the wave's state, since an index may reach them

    def statements(self) -> Iterator[Statement]:
        for block in self.blocks:
            yield from block.body
            yield from block.jumps

    def nodes(self) -> list[Node]:
        """All that the statements need, each after its arguments."""
        return walk(n for each in self.statements() for n in each.args)

    def incoming(self) -> dict[Node, list[Node]]:
        """Each phi's values. A loop header's first is that from its preheader."""
        found: dict[Node, list[Node]] = {}
        for block in self.blocks:
            for jump in block.jumps:
                for phi, value in zip(jump.target.phis, jump.args, strict=True):
                    found.setdefault(phi, []).append(value)
        return found

    def add_phi(self, block: BasicBlock, phi: Node, value: Callable[[BasicBlock, dict[Node, Node]], Node]) -> None:
        """`value` is given each predecessor, with what that passes to the other phis."""
        for source in self.blocks:
            for jump in source.jumps:
                if jump.target is block:
                    jump.args.append(value(source, dict(zip(block.phis, jump.args, strict=True))))
        block.phis.append(phi)

    def rewrite(self, rule: Callable[[Node, tuple[Node, ...]], Node]) -> None:
        """Replace each node by what `rule` makes of it and of its rewritten arguments."""
        done: dict[Node, Node] = {}
        for statement in self.statements():
            for n in walk(statement.args, done):
                done[n] = rule(n, tuple([done[arg] for arg in n.args]))
            statement.args = [done[n] for n in statement.args]

    def prune(self) -> None:
        """Drop the phis and assumptions that nothing needs, and the checkpoints that no guard returns to."""
        incoming, needed, guarded = self.incoming(), set[Node](), set[Statement | None]()
        pending: list[Node] = []
        assumptions: list[tuple[Statement, Checkpoint | None]] = []

        def guard(checkpoint: Checkpoint | None) -> None:
            if checkpoint and checkpoint not in guarded:
                guarded.add(checkpoint)
                pending.extend(checkpoint.args)

        for block in self.blocks:
            checkpoint = block.checkpoint
            for statement in block.body:
                if isinstance(statement, Checkpoint):
                    checkpoint = statement
                elif isinstance(statement, Assumption):
                    assumptions.append((statement, checkpoint))
                else:
                    pending += statement.args
                    guard(checkpoint if isinstance(statement, Guard | Expectation | Transfer | Pass) else None)
        while pending:
            roots, pending[:] = list(pending), []
            for n in walk(roots, needed):
                needed.add(n)
                pending += incoming.get(n, ())
            for statement, checkpoint in assumptions:
                if statement.args[0] in needed:
                    guard(checkpoint)
                    pending += [n for n in statement.args if n not in needed]

        def stays(statement: Statement) -> bool:
            if isinstance(statement, Assumption):
                return statement.args[0] in needed and statement.args[0].op is Op.SELDOM
            return statement in guarded or not isinstance(statement, Checkpoint)

        for block in self.blocks:
            block.body = list(filter(stays, block.body))
            block.checkpoint = block.checkpoint if block.checkpoint in guarded else None
            for jump in block.jumps:
                jump.args = [value for phi, value in zip(jump.target.phis, jump.args, strict=True) if phi in needed]
        for block in self.blocks:
            block.phis = [phi for phi in block.phis if phi in needed]
