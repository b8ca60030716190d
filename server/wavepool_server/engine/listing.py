"""What a debugger needs to know of loaded instructions. Addresses are the session's."""

from collections.abc import Callable, Collection, Iterator

from ..isa.block import EXEC
from ..isa.decoding import text
from ..isa.instruction import IllegalInstruction
from .code import Program
from .flow import MAX_EXPLORED, Flow, Step

_MAX_PROLOGUE = 64  # instructions
_PREPARING = ("s_", "v_mov_", "v_writelane")
_REJOINING = ("s_or_b32", "s_or_b64")
# All that compilers put before that: waits, and reloads of the saved mask, which unoptimised code spills.
_RELOADING = (
    *("s_wait", "s_nop", "s_delay_alu", "s_clause", "s_mov_b", "s_or_saveexec"),
    *("v_readlane", "v_accvgpr_read", "scratch_load", "buffer_load"),
)


class Listing:
    def __init__(self, program_at: Callable[[int], Program | None], entry: Callable[[int], int]) -> None:
        self._program_at = program_at
        self.entry = entry
        """From a kernel object to the address at which its waves start."""

    def holds_code(self, pc: int) -> bool:
        return self._step(pc) is not None

    def first_reached(self, start: int, wanted: Collection[int]) -> set[int]:
        """Those of some addresses that a wave can reach within a function, without passing another."""
        pending, seen = [start], {start}
        while pending and len(seen) < 10 * MAX_EXPLORED:
            pc = pending.pop()
            program, step = self._program_at(pc), self._step(pc)
            if program and step and pc not in wanted:
                is_call = step.leaves and step.usage.scalar_writes and step.successors
                successors = [program.address + each for each in step.successors if each is not None]
                fresh = {pc + step.size, *successors} if is_call else set(successors)
                pending += fresh - seen
                seen |= fresh
        return seen.intersection(wanted)

    def block_prologue(self, pc: int) -> Iterator[tuple[int, bool]]:
        """For as long as instructions only restore state: where each ends, and whether it switches lanes back on."""
        for _ in range(_MAX_PROLOGUE):
            program, step = self._program_at(pc), self._step(pc)
            if not (program and step):
                return
            mnemonic = program.instruction(pc - program.address).shape.mnemonic
            rejoins = mnemonic in _REJOINING and bool(step.usage.scalar_writes >> EXEC & 1)
            if not (rejoins or mnemonic.startswith(_RELOADING)):
                return
            yield (pc := pc + step.size), rejoins

    def only_prepares(self, span: range) -> bool:
        """Whether code does nothing but scalar work and moves."""
        return self._consists_of(span, _PREPARING)

    def only_computes(self, span: range) -> bool:
        """Whether code neither branches nor makes vector accesses."""
        return self._consists_of(span, ("s_", "v_"))

    def is_straight(self, span: range) -> bool:
        """Whether a wave always runs from its start to its end, if perhaps through a barrier."""
        for pc, step in self._steps(span):
            program = self._program_at(pc)
            if not program or step.successors != (pc + step.size - program.address,):
                return False
        return True

    def _consists_of(self, span: range, prefixes: tuple[str, ...]) -> bool:
        for pc, step in self._steps(span):
            program = self._program_at(pc)
            assert program
            if step.leaves or not program.instruction(pc - program.address).shape.mnemonic.startswith(prefixes):
                return False
        return True

    def holds_nothing(self, register: int, span: range, before: int) -> bool:
        """Whether a vector register is next written, rather than read, and the last instruction did not write it.

        `before` is any instruction before the span.
        """
        earlier = [step for _, step in self._steps(range(before, span.start))]
        if not earlier or earlier[-1].leaves or earlier[-1].usage.vector_writes >> register & 1:
            return False
        for _, step in self._steps(span):
            reads = step.usage.reads
            if step.leaves or (reads.active | reads.inactive) >> register & 1:
                return False
            if step.usage.vector_writes >> register & 1:
                return True
        return False

    def _steps(self, span: range) -> Iterator[tuple[int, Step]]:
        pc = span.start
        while pc < span.stop and (step := self._step(pc)):
            yield pc, step
            pc += step.size

    def instructions(self, span: range) -> Iterator[tuple[int, str]]:
        pc = span.start
        while pc < span.stop and (program := self._program_at(pc)):
            try:
                instruction = program.instruction(pc - program.address)
                spelling, size = text.disassemble(instruction), instruction.size
            except IllegalInstruction:
                spelling, size = "(no instruction)", 4
            yield pc, spelling
            pc += size

    def _step(self, pc: int) -> Step | None:
        program = self._program_at(pc)
        return Flow(program).read(pc - program.address) if program else None
