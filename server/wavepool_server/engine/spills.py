"""Recognises reloads of spilled registers. Compilers reload lanes, and whole registers, that they have not stored."""

from ..isa.decoding.decoder import decode
from ..isa.instruction import IllegalInstruction, Instruction
from ..translator.checks.calls import is_coherent, is_fixed
from .code import Program
from .flow import Flow

_RETURN = "s_setpc_b64"


def _dwords(instruction: Instruction, role: str) -> set[int]:
    """The offsets of what an access to a fixed place in the stack frame moves, unless it is volatile."""
    shape = instruction.shape
    moved, offset = shape.operand(role), shape.operand("offset")
    if moved is None or not is_fixed(shape) or is_coherent(shape):
        return set()
    return {(instruction.numbers[offset.slot] if offset else 0) + 4 * n for n in range(moved.width)}


class Spills:
    """Reads the code once, and only as far as it is asked about. A function ends where no branch leads further."""

    def __init__(self, program: Program) -> None:
        self._program, self._flow = program, Flow(program)
        self._read = 0
        self._reloads: set[int] = set()

    def is_reload(self, offset: int) -> bool:
        """Whether it loads from a fixed place that the same function also stores to by name."""
        while self._read <= offset < self._program.size:
            self._read_function()
        return offset in self._reloads

    def _read_function(self) -> None:
        program, reach = self._program, self._read
        loads, stored = dict[int, set[int]](), set[int]()
        while self._read <= min(reach, program.size - 4):
            offset = self._read
            try:
                instruction = decode(program.target, program.wave_size, program.code, offset)
            except IllegalInstruction:
                self._read += 4
                continue
            self._read += instruction.size
            stored |= _dwords(instruction, "data")
            if loaded := _dwords(instruction, "vdst"):
                loads[offset] = loaded
            may_leave = instruction.shape.encoding == "sopp" or instruction.shape.mnemonic == _RETURN
            step = self._flow.read(offset) if may_leave else None
            reach = max([reach, *(each or 0 for each in (step.successors if step else [self._read]))])
        self._reloads.update(offset for offset, loaded in loads.items() if loaded <= stored)
