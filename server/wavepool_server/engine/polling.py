"""Recognises the loops in which a wave waits for memory to change.

Atomic loads from LDS compile to plain ones, and a wave may never go round its loop, so only the code can tell.
"""

import re
from collections import deque
from collections.abc import Container, Iterator
from itertools import pairwise

from ..ir.values import U32
from ..isa import registry, scopes
from ..isa.block import EXEC, SCC, VECTORS, Block, Mode, Split, Stop
from ..isa.families.traits import ScopeMarks
from ..isa.instruction import SCALAR, VECTOR, Instruction, Shape
from ..translator.analysis import register_use
from .code import Program
from .flow import Flow, Step

_REACH = 2000  # instructions searched for a way round
_PEELED = 48  # and from a loop's first test, which compilers copy to before it, to the loop's own
_EXCHANGES = re.compile(r"swap|cmpst|xchg")
_PROGRAM_SCALARS = (1 << SCC + 1) - 1
_EXEC = 3 << VECTORS + EXEC


def exchanges(instruction: Instruction) -> bool:
    """Whether it is an atomic exchange or compare-and-swap, of which locks are made."""
    shape = instruction.shape
    return bool(shape.operand("data") and _EXCHANGES.search(shape.mnemonic))


def _scope(shape: Shape) -> scopes.Scope | None:
    """Of a load."""
    return None if shape.operand("data") else scopes.of_access(shape, atomic=False, writes=False)


def _reads(step: Step) -> int:
    """Registers as bits, with the scalar ones after the vector ones."""
    return step.usage.reads.active | (step.usage.reads.scalars & _PROGRAM_SCALARS) << VECTORS


def _writes(step: Step) -> int:
    return step.usage.vector_writes | step.usage.scalar_writes << VECTORS


def _each(bits: int) -> Iterator[int]:
    while bits:
        yield (bits & -bits).bit_length() - 1
        bits &= bits - 1


class Loops:
    def __init__(self, program: Program) -> None:
        self._program, self._flow = program, Flow(program)
        self._steps: dict[int, Step | None] = {}
        self._verdicts: dict[int, bool] = {}

    def step(self, offset: int) -> Step:
        step = self._steps[offset]
        assert step is not None
        return step

    def _stop(self, offset: int) -> Stop | None:
        program = self._program
        traits = register_use.traits(program.target, program.wave_size, program.instruction(offset).shape)
        return traits.exit.stop if traits and traits.exit else None

    def _runs(self, offset: int) -> bool:
        if offset not in self._steps:
            self._steps[offset] = self._flow.read(offset)
        return self._steps[offset] is not None

    def _search(self, start: int, reach: int, *, whole: bool = False, untaken: Container[int] = ()) -> dict[int, int]:
        """The instructions that follow without a barrier, nearest first, each with the one before it.

        Unless `whole`, the search ends when it is back at the start. The branches in `untaken` fall through.
        """
        before: dict[int, int] = {}
        pending = deque([start] if self._runs(start) else [])
        while pending and len(before) < reach and (whole or start not in before):
            offset = pending.popleft()
            step = self.step(offset)
            successors = [each for each in step.successors if each is not None]
            if offset in untaken:
                successors = [offset + step.size]
            elif None in step.successors and step.usage.scalar_writes:
                successors.append(offset + step.size)  # a call comes back
            for each in () if step.leaves and self._stop(offset) is Stop.BARRIER else successors:
                if each not in before and self._runs(each):
                    before[each] = offset
                    pending.append(each)
        return before

    @staticmethod
    def _path(before: dict[int, int], start: int, end: int) -> list[int]:
        path = [before[end]]
        while path[-1] != start:
            path.append(before[path[-1]])
        return path[::-1]

    def cycle(self, offset: int) -> list[int]:
        """The shortest way from an instruction back to it that passes no barrier; empty if there is none."""
        cycle = self._way_round(offset, ())
        # A short cut that skips the loop's body is often the way out for the last lanes, and so never comes round.
        skips = {a for a, b in pairwise(cycle) if self._skips(a) and b != a + self.step(a).size}
        return self._way_round(offset, skips) if skips and self._loses_all_lanes(cycle, skips) else cycle

    def leads_to(self, start: int, end: int) -> bool:
        """Whether a wave can get from one instruction to another, or that is too far to tell."""
        reached, pending = {start}, [start]
        while pending and end not in reached and len(reached) < 10 * _REACH:
            fresh = self._search(pending.pop(), _REACH, whole=True).keys() - reached
            reached |= fresh
            after_barriers = {each + self.step(each).size for each in fresh if self._stop(each) is Stop.BARRIER}
            pending += after_barriers - reached
        return bool(pending) or end in reached

    def _way_round(self, offset: int, untaken: Container[int]) -> list[int]:
        before = self._search(offset, _REACH, untaken=untaken)
        return self._path(before, offset, offset) if offset in before else []

    def _skips(self, offset: int) -> bool:
        return self._program.instruction(offset).shape.mnemonic == "s_cbranch_execz"

    def _loses_all_lanes(self, cycle: list[int], skips: Container[int]) -> bool:
        """Follows the masks of a wave whose lanes all go the same way."""
        program = self._program
        block = Block(program.target, program.wave_size, Mode())
        for offset in 2 * cycle:
            instruction = program.instruction(offset)
            block.retire()
            if offset == cycle[0] or self._skips(offset):
                if offset not in skips and block.mask(EXEC).known == 0:
                    return True
                block.set_mask(EXEC, block.mask_type(0 if offset in skips else -1))
                continue
            try:
                registry.execute(block, instruction.shape, [U32(n) for n in instruction.numbers])
            except Split:
                return False
        return False

    def synchronises(self, offset: int) -> bool:
        """Whether waves use this access to order their others."""
        if offset not in self._verdicts:
            self._verdicts[offset] = self._synchronises(offset)
        return self._verdicts[offset]

    def _synchronises(self, offset: int) -> bool:
        if not self._runs(offset):
            return False
        instruction = self._program.instruction(offset)
        shape = instruction.shape
        if exchanges(instruction):
            return True
        if not shape.operand("vdst"):
            return False
        # A volatile load has the widest scope, so only a narrower one is sure to be an atomic.
        narrow = _scope(shape) in (scopes.Scope.WORKGROUP, scopes.Scope.AGENT)
        if narrow and shape.architecture.scope_marks is not ScopeMarks.LOADS_ONLY:
            return True
        if self._polls(offset):
            return True
        before = self._search(offset, _PEELED)
        copies = (each for each in before if each != offset and self._is_like(each, instruction))
        return any(self._decides(self._path(before, offset, copy)) and self._polls(copy) for copy in copies)

    def _is_like(self, offset: int, instruction: Instruction) -> bool:
        """The same but for its registers."""
        other, shape = self._program.instruction(offset), instruction.shape
        fixed = [each.position for each in shape.operands if each.position >= 0 and each.kind not in (VECTOR, SCALAR)]
        return other.shape == shape and all(other.numbers[n] == instruction.numbers[n] for n in fixed)

    def _polls(self, offset: int) -> bool:
        cycle, shape = self.cycle(offset), self._program.instruction(offset).shape
        # Unoptimised code passes the value through memory, where it cannot be followed; and older families leave their
        # workgroup-scope atomic loads unmarked.
        unmarked = shape.encoding == "flat" and not shape.architecture.marks_workgroup_atomic_loads
        if cycle and unmarked and self._sleeps(offset):
            return True
        if _scope(shape) and (any(map(self._uses_stack, cycle)) or self._sleeps(offset)):
            return True
        return bool(cycle) and self._decides(2 * cycle) and self._stays(cycle)

    def _uses_stack(self, offset: int) -> bool:
        return self._program.instruction(offset).shape.encoding in ("scratch", "mubuf")

    def _sleeps(self, offset: int) -> bool:
        """Whether a way round from an instruction passes an s_sleep."""
        following = self._search(offset, _REACH, whole=True)
        sleeps = (each for each in following if self.step(each).leaves and self._stop(each) is Stop.SLEEP)
        return any(offset in self._search(sleep, _REACH, whole=True) for sleep in sleeps)

    def _decides(self, path: list[int]) -> bool:
        """Whether a branch depends on what the first instruction has loaded."""
        tainted = 0
        for offset in path:
            step = self.step(offset)
            depends = offset == path[0] or bool(_reads(step) & tainted)
            if depends and len(step.successors) == 2:
                return True
            tainted = tainted | _writes(step) if depends else tainted & ~_writes(step)
        return False

    def _stays(self, cycle: list[int]) -> bool:
        """Whether the first instruction has one address each time round. Values are numbered by their history."""
        instruction = self._program.instruction(cycle[0])
        address = instruction.shape.operand("addr")
        if address is None:
            return True
        first, values, seen = instruction.numbers[address.position], dict[int, int](), []
        for _ in range(3):
            seen.append([values.get(first + n) for n in range(address.width)])
            for offset in cycle:
                step = self.step(offset)
                history = hash((offset, *map(values.get, _each(_reads(step) & ~_EXEC))))
                values.update(dict.fromkeys(_each(_writes(step)), history))
        return seen[1] == seen[2]
