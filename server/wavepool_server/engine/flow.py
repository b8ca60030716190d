"""A program's basic blocks, and the registers that are live after each."""

from typing import NamedTuple

from ..ir.ops import Op
from ..isa.block import Stop
from ..isa.instruction import IllegalInstruction
from ..translator.analysis import register_use
from ..translator.analysis.liveness import EVERYTHING, Live
from ..translator.analysis.register_use import Usage
from ..translator.frontend import indexing
from .code import Code

MAX_EXPLORED = 30_000  # instructions at a time; everything is live at the frontier
MAX_BLOCK_NODES, MAX_BLOCK_ACCESSES = 3000, 40  # translation time grows faster than a block's size
HEAVY_NODES = 400  # such an instruction, a matrix product for one, is as fast in its handler
_SHORT = 24  # instructions


class Step(NamedTuple):
    usage: Usage
    size: int
    nodes: int
    usual_nodes: int  # which are all that a region has
    successors: tuple[int | None, ...]  # None is anywhere
    leaves: bool  # it ends a block
    stops: bool  # and does so other than by a plain branch
    is_barrier: bool


class Flow:
    def __init__(self, program: Code) -> None:
        self.program = program
        self._steps: dict[int, Step | None] = {}  # None if it cannot run
        self._ranks: dict[int, int] = {}
        self._leaders: set[int] = set()
        self._live_in: dict[int, Live] = {}  # by leader
        self._blocks: dict[int, list[int]] = {}  # the offsets of each leader's instructions
        self._before: dict[int | None, list[int]] = {}  # the leaders that lead to each

    def offsets(self, leader: int) -> list[int]:
        """Of the instructions of the block that starts here, if one does."""
        self.rank(leader)
        return self._blocks.get(leader, [])

    def rank(self, offset: int) -> int:
        """The order in which instructions were found. One that dominates another comes first."""
        if offset not in self._ranks:
            for root in (*self.program.entries, offset):
                if root not in self._steps:
                    self._explore(root)
        return self._ranks[offset]

    def live_in(self, leader: int) -> Live:
        return self._live_in.get(leader, EVERYTHING)

    def branches(self, leader: int) -> list[int]:
        """Where a block leads, unless it ends in more than a plain branch."""
        last = self.step(self._blocks[leader][-1])
        return [] if last.stops else [each for each in last.successors if each is not None]

    def reach(self, leader: int) -> set[int]:
        """The offsets of the instructions that plain branches and barriers alone lead to from here."""
        found, pending = set[int](), [leader]
        while pending:
            if (each := pending.pop()) not in found and self.offsets(each):
                found.update(self.offsets(each))
                last = self.offsets(each)[-1]
                pending += [last + self.step(last).size] if self.is_barrier(last) else self.branches(each)
        return found

    def predecessors(self, leader: int) -> list[int]:
        return self._before.get(leader, [])

    def may_be_header(self, leader: int) -> bool:
        """Of a loop: whether a block that was found no sooner leads back to it."""
        return any(self.rank(source) >= self.rank(leader) for source in self.predecessors(leader))

    def needs_no_profile(self, leader: int) -> bool:
        """Whether the block is short and leaves memory alone, or does next to nothing but end the wave."""
        usages = [self.step(offset).usage for offset in self._blocks[leader]]
        if any(each.accesses for each in usages):
            return len(usages) <= 3 and usages[-1].ends
        return len(usages) <= _SHORT

    def is_liftable(self, leader: int) -> bool:
        """Whether a region can hold the block."""
        steps = [self.step(offset) for offset in self._blocks[leader]]
        if any(step.usage.sets_mode for step in steps):
            instructions = [self.program.instruction(offset) for offset in self._blocks[leader]]
            if indexing.modes(instructions, [step.usage for step in steps]):
                steps = [step for step in steps if not step.usage.sets_mode]
        return all(step.usage.liftable and step.nodes <= HEAVY_NODES for step in steps)

    def indexes(self, leader: int) -> bool:
        """Whether a block that is liftable indexes vector registers."""
        usages = (self.step(offset).usage for offset in self._blocks[leader])
        return any(usage.is_relative or usage.sets_mode for usage in usages)

    def is_barrier(self, offset: int) -> bool:
        return self.step(offset).is_barrier

    def is_heavy(self, offset: int) -> bool:
        return self.step(offset).nodes > HEAVY_NODES

    def step(self, offset: int) -> Step:
        step = self._steps[offset]
        assert step is not None
        return step

    def read(self, offset: int) -> Step | None:
        program = self.program
        try:
            instruction = program.instruction(offset)
        except IllegalInstruction:
            return None
        traits = register_use.traits(program.target, program.wave_size, instruction.shape)
        usage = register_use.usage(program.target, program.wave_size, instruction)
        if traits is None or usage is None:
            return None
        following, exit = offset + instruction.size, traits.exit
        if exit and exit.kind == "stop" and register_use.evaluate(exit.condition, instruction) == 0:
            exit = None  # Only other operands would stop it.
        if indexing.turns_on(instruction):
            exit = None  # The block goes on to where it is turned off.
        successors: tuple[int | None, ...] = (following,)
        if exit:
            always = exit.condition.op is Op.CONST and exit.condition.attr
            if exit.kind == "branch":
                distance = register_use.evaluate(exit.value, instruction)
                target = None if distance is None else following + (distance ^ 1 << 31) - (1 << 31)
                successors = (target,) if always else (target, following)
            elif exit.kind == "jump":
                successors = (None,)
            elif always and exit.stop not in (None, Stop.BARRIER, Stop.SLEEP):
                successors = ()
        stops = exit is not None and (exit.kind != "branch" or None in successors)
        stops &= not indexing.turns_off(instruction)  # a region goes on past that
        is_barrier = exit is not None and exit.stop is Stop.BARRIER
        sizes = instruction.size, traits.size, traits.usual_size
        return Step(usage, *sizes, successors, exit is not None, stops, is_barrier)

    def _explore(self, root: int) -> None:
        leaders, pending, budget = {root}, [root], MAX_EXPLORED
        while pending and budget:
            offset = pending.pop()
            if offset in self._steps:
                continue
            budget -= 1
            self._ranks[offset] = len(self._ranks)
            step = self._steps[offset] = self.read(offset)
            if step is None:
                continue
            successors = [each for each in step.successors if each is not None]
            if step.leaves and step.usage.scalar_writes and offset + step.size not in successors:
                successors.append(offset + step.size)  # a call comes back here
            pending += successors
            if step.leaves or step.nodes > HEAVY_NODES:
                leaders.update(successors)
            if step.nodes > HEAVY_NODES:
                leaders.add(offset)
        fresh = sorted(each for each in leaders - self._leaders if self._steps.get(each))
        self._leaders.update(fresh)
        self._solve([start for leader in fresh for start in self._cut(leader)])

    def _cut(self, offset: int) -> list[int]:
        """Form the block at a leader, or several if it is long. Returns where they start."""
        starts, nodes, accesses = [offset], 0, 0
        offsets = self._blocks[offset] = []
        while True:
            step = self.step(offset)
            offsets.append(offset)
            offset, nodes, accesses = offset + step.size, nodes + step.nodes, accesses + step.usage.accesses
            if step.leaves or offset in self._leaders or not self._steps.get(offset):
                return starts
            if nodes > MAX_BLOCK_NODES or accesses >= MAX_BLOCK_ACCESSES:
                starts.append(offset)
                self._leaders.add(offset)
                offsets, nodes, accesses = self._blocks.setdefault(offset, []), 0, 0

    def live_after(self, leader: int) -> Live:
        live = Live()
        for successor in self.step(self._blocks[leader][-1]).successors:
            live = live.union(EVERYTHING if successor is None else self._live_in.get(successor, EVERYTHING))
        return live

    def _solve(self, starts: list[int]) -> None:
        for start in starts:
            self._live_in[start] = Live()
            for successor in self.step(self._blocks[start][-1]).successors:
                self._before.setdefault(successor, []).append(start)
        pending = dict.fromkeys(starts)
        while pending:
            start, _ = pending.popitem()
            live = self.live_after(start)
            for offset in reversed(self._blocks[start]):
                live = self.step(offset).usage.before(live)
            if live != self._live_in[start]:
                self._live_in[start] = live
                pending.update(dict.fromkeys(self.predecessors(start)))
