"""A program's basic blocks, and the registers that are live after each."""

from typing import NamedTuple

from ..ir.ops import Op
from ..isa.block import Stop
from ..isa.instruction import IllegalInstruction
from ..translator.analysis import liveness
from ..translator.analysis.liveness import EVERYTHING, Live, Usage
from .code import Program

MAX_EXPLORED = 30_000  # instructions at a time; everything is live at the frontier
MAX_BLOCK_NODES = 3000  # translation time grows faster than a block's size
HEAVY_NODES = 400  # such an instruction, a matrix product for one, is as fast in its handler


class Step(NamedTuple):
    usage: Usage
    size: int
    nodes: int
    successors: tuple[int | None, ...]  # None is anywhere
    leaves: bool  # it ends a block


class Flow:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._steps: dict[int, Step | None] = {}  # None if it cannot run
        self._leaders: set[int] = set()
        self._live_in: dict[int, Live] = {}  # by leader
        self._blocks: dict[int, list[int]] = {}  # the offsets of each leader's instructions

    def block(self, offset: int) -> tuple[list[int], Live] | None:
        """The instructions of the block that starts here and what is live after it, unless none does."""
        for root in (*self._program.entries, offset):
            if root not in self._steps:
                self._explore(root)
        offsets = self._blocks.get(offset)
        return (offsets, self._live_after(offsets)) if offsets else None

    def is_heavy(self, offset: int) -> bool:
        return self._step(offset).nodes > HEAVY_NODES

    def _step(self, offset: int) -> Step:
        step = self._steps[offset]
        assert step is not None
        return step

    def read(self, offset: int) -> Step | None:
        program = self._program
        try:
            instruction = program.instruction(offset)
        except IllegalInstruction:
            return None
        traits = liveness.traits(program.target, program.wave_size, instruction.shape)
        if traits is None:
            return None
        following, exit = offset + instruction.size, traits.exit
        successors: tuple[int | None, ...] = (following,)
        if exit:
            always = exit.condition.op is Op.CONST and exit.condition.attr
            if exit.kind == "branch":
                distance = liveness.evaluate(exit.value, instruction)
                target = None if distance is None else following + (distance ^ 1 << 31) - (1 << 31)
                successors = (target,) if always else (target, following)
            elif exit.kind == "jump":
                successors = (None,)
            elif always and exit.stop not in (None, Stop.BARRIER, Stop.SLEEP):
                successors = ()
        return Step(liveness.usage(traits, instruction), instruction.size, traits.size, successors, exit is not None)

    def _explore(self, root: int) -> None:
        leaders, pending, budget = {root}, [root], MAX_EXPLORED
        while pending and budget:
            offset = pending.pop()
            if offset in self._steps:
                continue
            budget -= 1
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
        starts, nodes = [offset], 0
        offsets = self._blocks[offset] = []
        while True:
            step = self._step(offset)
            offsets.append(offset)
            offset, nodes = offset + step.size, nodes + step.nodes
            if step.leaves or offset in self._leaders or not self._steps.get(offset):
                return starts
            if nodes > MAX_BLOCK_NODES:
                starts.append(offset)
                self._leaders.add(offset)
                offsets, nodes = self._blocks.setdefault(offset, []), 0

    def _live_after(self, offsets: list[int]) -> Live:
        live = Live()
        for successor in self._step(offsets[-1]).successors:
            live = live.union(EVERYTHING if successor is None else self._live_in.get(successor, EVERYTHING))
        return live

    def _solve(self, starts: list[int]) -> None:
        before: dict[int | None, list[int]] = {}
        for start in starts:
            self._live_in[start] = Live()
            for successor in self._step(self._blocks[start][-1]).successors:
                before.setdefault(successor, []).append(start)
        pending = dict.fromkeys(starts)
        while pending:
            start, _ = pending.popitem()
            live = self._live_after(self._blocks[start])
            for offset in reversed(self._blocks[start]):
                live = self._step(offset).usage.before(live)
            if live != self._live_in[start]:
                self._live_in[start] = live
                pending.update(dict.fromkeys(before.get(start, ())))
