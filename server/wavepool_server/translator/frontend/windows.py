"""Takes an access whose 64-bit addresses have always named LDS or scratch for an access to that memory."""

from collections.abc import Iterator

from ...abi.layout import scratch_descriptor
from ...ir.graph import compare, constant
from ...ir.region import Guard
from ...isa.block import PRIVATE_APERTURE, SCRATCH_WINDOW, SHARED_APERTURE, Space
from ...isa.instruction import Instruction
from .registers import Registers

# By window: the space in which the lower half of an address lies.
SPACES = {SHARED_APERTURE: Space.LDS, PRIVATE_APERTURE: Space.SCRATCH, SCRATCH_WINDOW: Space.WAVE_SCRATCH}


def expect_descriptor(instruction: Instruction, registers: Registers) -> Iterator[Guard]:
    """Guard that a buffer instruction has the descriptor for scratch, and take that for constants.

    Most of the instruction's swizzling and range checks then fold away.
    """
    resource = instruction.shape.operand("resource")
    assert resource
    descriptor = scratch_descriptor(instruction.shape.architecture, registers.wave_size)
    for n in range(resource.width):
        register, wanted = instruction.numbers[resource.position] + n, constant("i32", descriptor >> 32 * n)
        if registers[register] is not wanted:
            yield Guard([compare("eq", registers[register], wanted)])
            registers.values[register] = wanted
