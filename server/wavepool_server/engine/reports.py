"""Says why a wave cannot go on."""

import ctypes
from typing import NamedTuple

from ..abi.layout import SLOT_SCALE, Group, Status, Wave
from ..ir import graph
from ..isa import registry
from ..isa.block import EXEC, PRIVATE_APERTURE, SCRATCH_WINDOW, SHARED_APERTURE, WAVE_IN_GROUP, Block, Mode, Space, Stop
from ..isa.decoding import text
from ..isa.instruction import IllegalInstruction
from ..translator.analysis import register_use
from ..translator.runtime.memory import MISALIGNED
from .code import Program


class Fault(NamedTuple):
    kind: str  # memory, trap, unsupported, or a checker's name
    message: str
    pc: int
    instruction: str
    workgroup: tuple[int, int, int]
    wave: int
    lane: int | None
    address: int | None = None  # in global memory
    other_pc: int | None = None
    other: str = "the other instruction is"  # the words before where that is


def pc_of(wave: Wave) -> int:
    return int(wave.code + ctypes.c_int64(wave.slot - wave.slots).value // SLOT_SCALE)


def exec_of(wave: Wave) -> int:
    return int((wave.scalars[EXEC] | wave.scalars[EXEC + 1] << 32) & (1 << wave.width) - 1)


def fault_at(wave: Wave, program: Program, kind: str, message: str) -> Fault:
    """About the wave's current instruction and its lowest active lane."""
    group, pc, active = Group.from_address(wave.group), pc_of(wave), exec_of(wave)
    try:
        instruction = text.disassemble(program.instruction(pc - program.address))
    except IllegalInstruction:
        instruction = ""
    lane = max((active & -active).bit_length() - 1, 0)
    return Fault(kind, message, pc, instruction, (group.x, group.y, group.z), wave.scalars[WAVE_IN_GROUP], lane)


def fault(wave: Wave, program: Program, status: int) -> Fault:
    if status == Status.FAULT:
        return _bad_access(wave, program)
    if status == Stop.TRAP:
        return fault_at(wave, program, "trap", f"s_trap {wave.detail}")
    if status == Stop.HALT:
        return fault_at(wave, program, "trap", "the wave halted itself, and no debugger is there to resume it")
    return fault_at(wave, program, "unsupported", _refusal(wave, program))


def _refusal(wave: Wave, program: Program) -> str:
    shape = program.instruction(pc_of(wave) - program.address).shape
    mode = next(mode for mode, table in program.tables.items() if table.address == wave.slots)
    graph.forget()
    try:
        registry.execute(Block(program.target, program.wave_size, Mode.from_key(mode)), shape, register_use.numbers())
    except registry.Unsupported as error:
        return str(error)
    return f"{shape.mnemonic} is not implemented for these operand values"


def local_place(wave: Wave) -> tuple[int, int]:
    """The space that a faulting address lies in, and its offset there if that is LDS or scratch."""
    space, window, offset = wave.fault_space, wave.fault_address >> 32, wave.fault_address & 0xFFFFFFFF
    if space == Space.FLAT and window in (SHARED_APERTURE, PRIVATE_APERTURE):
        space = Space.LDS if window == SHARED_APERTURE else Space.SCRATCH
    elif space <= Space.FLAT and window == SCRATCH_WINDOW:
        space, offset = Space.SCRATCH, offset // (4 * wave.width) * 4 + offset % 4
    return space, offset


def _bad_access(wave: Wave, program: Program) -> Fault:
    (space, offset), address, size = local_place(wave), wave.fault_address, wave.fault_size
    what = f"{'store' if wave.fault_write else 'load'} of {size} byte{'s' * (size != 1)}"
    if wave.fault_write & MISALIGNED:
        what = f"atomic on {size} bytes that are not aligned to their size"
    elif space <= Space.FLAT:
        what = f"invalid {what}"
    elif space == Space.LDS:
        what += f" at LDS offset {offset:#x}, outside the workgroup's {wave.lds_bytes:,} bytes of LDS"
        what += ' (to read zeros and drop writes there, as hardware does, pass lds_out_of_range="zero" to connect, or'
        what += " --lds-out-of-range zero)"
    elif space == Space.SCRATCH:
        what += f" at scratch offset {offset:#x}, outside the work-item's {wave.scratch_bytes:,} bytes of scratch"
        what += " (a private array overrun, or a stack overflow)"
    found = fault_at(wave, program, "memory", what)._replace(address=address if space <= Space.FLAT else None)
    return found._replace(lane=wave.fault_lane) if wave.fault_lane < wave.width else found
