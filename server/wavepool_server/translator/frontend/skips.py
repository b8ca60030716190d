"""Finds the branches that only save time, by skipping instructions which would do nothing with no lane active.

A region does better to run through a few such instructions than to be cut into blocks around them.
"""

from collections.abc import Mapping, Sequence

from ...ir import graph
from ...ir.graph import constant
from ...ir.ops import Op
from ...ir.region import FUEL
from ...isa.targets import Target
from ..analysis.liveness import Live
from ..jobs import Seen
from ..rewrite.folding import is_constant
from .lifting import Lifter, Meaning
from .registers import Registers
from .steps import Step

FEW = 8  # instructions that cost less than a mispredicted branch
SOME = 32  # and that may be run through, if most waves run them anyway


class Skips:
    def __init__(
        self, target: Target, blocks: Mapping[int, list[Step]], successors: Mapping[int, Sequence[int]]
    ) -> None:
        """`blocks` are those that end in no more than a plain branch, and head no loop."""
        self._target, self._blocks, self._successors = target, blocks, successors

    def needless(self, registers: Registers, start: int, end: int, live: Live) -> list[int]:
        """The blocks from `start` to `end`, unless a wave with no lane active had better skip them, or has to."""
        between = self._between(start, end)
        skipping = registers.copy()
        skipping.exec = constant(registers.exec.type, 0)
        running, at = skipping.copy(), start
        for _ in between:
            if (onward := self._run_idle(running, at)) is None:
                break
            if (at := onward) == end:
                return between if all(running[n] is skipping[n] for n in running.written(live) if n < FUEL) else []
        return []

    def _between(self, start: int, end: int) -> list[int]:
        """If they are few, and leave memory alone."""
        found, count = [start], 0
        for block in found:
            steps = self._blocks.get(block, [])
            count += len(steps)
            if not steps or any(step.usage.accesses or step.indexes for step in steps):
                return []
            if count > (SOME if self._blocks[start][0].seen.is_usual else FEW):
                return []
            found += [each for each in self._successors[block] if each != end and each not in found]
        return found

    def _run_idle(self, registers: Registers, start: int) -> int | None:
        """Where a block leads with no lane active, if that is plain and it leaves all vectors as they were."""
        for offset, instruction, _, _, _, after, mode in self._blocks[start]:
            meaning = Meaning(self._target, mode, registers, instruction)
            if not is_constant(registers.exec, 0) or any(each.all_lanes for each in meaning.vectors.values()):
                return None
            decision = Lifter(meaning, offset, registers, []).apply(Seen(), after, None)
        distance, taken = decision or [constant("i32", 0)] * 2
        return offset + instruction.size + graph.signed(distance) * taken.attr if taken.op is Op.CONST else None
