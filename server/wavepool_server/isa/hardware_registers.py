"""s_getreg, s_setreg, and the instructions that change MODE."""

from collections.abc import Callable
from functools import partial

from ..ir.values import F32, U32, Value, maximum
from . import block as state
from .block import EXEC, M0, MODE, VCC, Block
from .registry import Step, Unsupported, meaning
from .targets import CDNA, FAMILIES, RDNA

TRAP_STATUS = state.FIRST_SPARE
GPR_INDEXING = 27  # its bit in MODE


def _flag(condition: Value, bit: int) -> Value:
    return condition.to(U32) << bit


def _status(block: Block) -> Value:
    valid_with_trap_handler = 1 << 16 | 1 << 6
    masks = _flag(block.mask(EXEC) == 0, 9) | _flag(block.mask(VCC) == 0, 10)
    return _flag(block.scc, 0) | masks | _flag(block.sgpr(state.WAVES_IN_GROUP) > 1, 11) | valid_with_trap_handler


def _place(block: Block) -> tuple[Value, Value, Value]:
    """The wave's compute unit, its workgroup's number there, and its own. Workgroups are dealt out in turn."""
    slot, units = block.sgpr(state.GROUP_SLOT), maximum(block.sgpr(state.COMPUTE_UNITS), 1)
    group = (slot.to(F32) / units.to(F32)).to(U32)
    return slot - group * units, group, group * block.sgpr(state.WAVES_IN_GROUP) + block.sgpr(state.WAVE_IN_GROUP)


def _cdna_id(block: Block) -> Value:
    unit, group, wave = _place(block)
    return wave.field(2, 4) | (wave & 3) << 4 | (unit & 15) << 8 | unit.field(4, 3) << 13 | (group & 15) << 16


def _rdna_id(block: Block) -> Value:
    unit, _, wave = _place(block)
    simd = (unit & 1) << 1 | wave & 1  # two compute units make a workgroup processor
    return wave.field(1, 5) | simd << 8 | unit.field(1, 4) << 10 | unit.field(5, 3) << 18


def _register_allocation(granule: int, shift: int, block: Block) -> Value:
    return (block.sgpr(state.VGPR_COUNT) - 1) >> granule.bit_length() - 1 << shift


def _stored(index: int) -> Callable[[Block], Value]:
    return lambda block: block.sgpr(index)


_READERS: tuple[tuple[int, tuple[str, ...], Callable[[Block], Value]], ...] = (
    (1, FAMILIES, _stored(MODE)),
    (2, FAMILIES, _status),
    (3, FAMILIES, _stored(TRAP_STATUS)),
    (4, CDNA, _cdna_id),
    (5, CDNA, partial(_register_allocation, 8, 6)),
    (5, ("gfx1030",), partial(_register_allocation, 4, 8)),
    (5, ("gfx1100",), partial(_register_allocation, 4, 12)),
    (6, FAMILIES, lambda block: (block.sgpr(state.LDS_BYTES) + 511) >> 9 << 13),  # 512-byte blocks, counted in halves
    (7, FAMILIES, lambda block: U32(0)),  # IB_STS: nothing is ever outstanding
    (15, FAMILIES, lambda block: U32(state.SHARED_APERTURE | state.PRIVATE_APERTURE >> 16)),  # SH_MEM_BASES
    (20, ("gfx942",), lambda block: U32(0)),  # XCC_ID: there is one die
    (20, RDNA, _stored(state.FLAT_SCRATCH)),
    (21, RDNA, _stored(state.FLAT_SCRATCH + 1)),
    (23, RDNA, _rdna_id),
    (24, RDNA, lambda block: (_place(block)[1] & 31) << 16),
    (29, RDNA, lambda block: block.clock(steady=False).low & 0xFFFFF),
)
READERS = {(family, number): reader for number, families, reader in _READERS for family in families}
WRITABLE = {
    family: {1: MODE, 3: TRAP_STATUS} | ({20: state.FLAT_SCRATCH, 21: state.FLAT_SCRATCH + 1} if family in RDNA else {})
    for family in FAMILIES
}


def selection(simm16: int) -> tuple[int, int, int]:
    """The register, first bit and width that s_getreg and s_setreg name."""
    return simm16 & 63, simm16 >> 6 & 31, (simm16 >> 11) + 1


def _insert(old: Value, start: int, width: int, new: Value | int) -> Value:
    mask = (1 << width) - 1 << start
    return old & ~mask | U32(new) << start & mask


@meaning("s_getreg_b32")
def get_register(step: Step) -> None:
    number, start, width = selection(step.modifier("simm16"))
    reader = READERS.get((step.shape.family, number))
    if reader is None:
        raise Unsupported(f"hardware register {number} cannot be read")
    step.set("sdst", reader(step.block).field(start, width))


@meaning("s_setreg_b32 s_setreg_imm32_b32")
def set_register(step: Step) -> None:
    number, start, width = selection(step.modifier("simm16"))
    index = WRITABLE[step.shape.family].get(number)
    if index is None:
        raise Unsupported(f"hardware register {number} cannot be written")
    value = _insert(step.block.sgpr(index), start, width, step.get(step.shape.operands[0].role))
    if index == MODE:
        step.block.set_mode(value)
    else:
        step.block.set_sgpr(index, value)


@meaning("s_round_mode")
def set_rounding(step: Step) -> None:
    step.block.set_mode(_insert(step.block.sgpr(MODE), 0, 4, step.modifier("simm16")))


@meaning("s_denorm_mode")
def set_denormals(step: Step) -> None:
    step.block.set_mode(_insert(step.block.sgpr(MODE), 4, 4, step.modifier("simm16")))


def _set_indexed_operands(step: Step, mode: Value, m0: Value) -> None:
    m0 = _insert(m0, 12, 4, step.modifier("simm16"))
    step.block.set_sgpr(M0, m0)
    step.block.set_mode(mode, m0)


@meaning("s_set_gpr_idx_on")
def start_indexing(step: Step) -> None:
    m0 = _insert(step.block.sgpr(M0), 0, 8, step.get("src0"))
    _set_indexed_operands(step, step.block.sgpr(MODE) | 1 << GPR_INDEXING, m0)


@meaning("s_set_gpr_idx_mode")
def choose_indexed_operands(step: Step) -> None:
    _set_indexed_operands(step, step.block.sgpr(MODE), step.block.sgpr(M0))


@meaning("s_set_gpr_idx_idx")
def set_index(step: Step) -> None:
    step.block.set_sgpr(M0, _insert(step.block.sgpr(M0), 0, 8, step.get("src0")))


@meaning("s_set_gpr_idx_off")
def stop_indexing(step: Step) -> None:
    step.block.set_mode(_insert(step.block.sgpr(MODE), GPR_INDEXING, 1, 0))
