"""s_getreg, s_setreg, and the instructions that change MODE."""

from collections.abc import Callable

from ..ir.values import F32, U32, Value, maximum
from . import block as state
from .block import EXEC, M0, MODE, VCC, Block
from .registry import Step, Unsupported, meaning

TRAP_STATUS, SCHEDULING = state.FIRST_SPARE, state.FIRST_SPARE + 1
GPR_INDEXING, SKIP_VECTORS = 27, 28  # their bits in MODE


def _flag(condition: Value, bit: int) -> Value:
    return condition.to(U32) << bit


def _wave_status(block: Block) -> Value:
    valid_with_trap_handler = 1 << 16 | 1 << 6
    masks = _flag(block.mask(EXEC) == 0, 9) | _flag(block.mask(VCC) == 0, 10)
    return masks | _flag(block.sgpr(state.WAVES_IN_GROUP) > 1, 11) | valid_with_trap_handler


def _position(block: Block) -> tuple[Value, Value, Value]:
    """The wave's compute unit, its workgroup's number there, and its own. Workgroups are dealt out in turn."""
    resident, units = block.sgpr(state.RESIDENT_INDEX), maximum(block.sgpr(state.COMPUTE_UNITS), 1)
    group = (resident.to(F32) / units.to(F32)).to(U32)
    return resident - group * units, group, group * block.sgpr(state.WAVES_IN_GROUP) + block.sgpr(state.WAVE_IN_GROUP)


def _gcn_id(block: Block) -> Value:
    unit, group, wave = _position(block)
    return wave.field(2, 4) | (wave & 3) << 4 | (unit & 15) << 8 | unit.field(4, 3) << 13 | (group & 15) << 16


def _rdna_id(block: Block) -> Value:
    unit, _, wave = _position(block)
    simd = (unit & 1) << 1 | wave & 1  # two compute units make a workgroup processor
    return wave.field(1, 5) | simd << 8 | unit.field(1, 4) << 10 | unit.field(5, 3) << 18


def _register_allocation(block: Block) -> Value:
    granule, start = block.target.architecture.vgpr_size_field
    return (block.sgpr(state.VGPR_COUNT) - 1) >> granule.bit_length() - 1 << start


def _lds_allocation(block: Block) -> Value:
    """Whole granules, counted in units of 256 bytes."""
    granule = block.target.architecture.lds_granule
    granules = ((block.sgpr(state.LDS_BYTES) + granule - 1).to(F32) / granule).to(U32)
    return granules * (granule // 256) << 12


def _stored(index: int) -> Callable[[Block], Value]:
    return lambda block: block.sgpr(index)


# Each key lists the names that families have for one register.
_STORED = {
    "MODE WAVE_MODE": MODE,
    "TRAPSTS WAVE_EXCP_FLAG_USER": TRAP_STATUS,
    "WAVE_SCHED_MODE": SCHEDULING,
    "FLAT_SCR_LO WAVE_SCRATCH_BASE_LO": state.FLAT_SCRATCH,
    "FLAT_SCR_HI WAVE_SCRATCH_BASE_HI": state.FLAT_SCRATCH + 1,
}
_COMPUTED: dict[str, Callable[[Block], Value]] = {
    "STATUS": lambda block: _wave_status(block) | _flag(block.scc, 0),
    "WAVE_STATUS": _wave_status,
    "HW_ID": _gcn_id,
    "HW_ID1 WAVE_HW_ID1": _rdna_id,
    "HW_ID2 WAVE_HW_ID2": lambda block: (_position(block)[1] & 31) << 16,
    "GPR_ALLOC WAVE_GPR_ALLOC": _register_allocation,
    "LDS_ALLOC WAVE_LDS_ALLOC": _lds_allocation,
    "IB_STS": lambda block: U32(0),  # nothing is ever outstanding
    "XCC_ID": lambda block: U32(0),  # there is one die
    "SH_MEM_BASES": lambda block: U32(state.SHARED_APERTURE | state.PRIVATE_APERTURE >> 16),
    "SHADER_CYCLES": lambda block: block.clock(steady=False).low & 0xFFFFF,
    "SHADER_CYCLES_LO": lambda block: block.clock(steady=False).low,
    "SHADER_CYCLES_HI": lambda block: block.clock(steady=False).high,
}
WRITABLE = {name: index for names, index in _STORED.items() for name in names.split()}
READERS = {name: reader for names, reader in _COMPUTED.items() for name in names.split()}
READERS |= {name: _stored(index) for name, index in WRITABLE.items()}


def selection(simm16: int) -> tuple[int, int, int]:
    """The register, first bit and width that s_getreg and s_setreg name."""
    return simm16 & 63, simm16 >> 6 & 31, (simm16 >> 11) + 1


def _insert(old: Value, start: int, width: int, new: Value | int) -> Value:
    mask = (1 << width) - 1 << start
    return old & ~mask | U32(new) << start & mask


@meaning("s_getreg_b32")
def get_register(step: Step) -> None:
    number, start, width = selection(step.modifier("simm16"))
    reader = READERS.get(step.architecture.hardware_registers.get(number, ""))
    if reader is None:
        raise Unsupported(f"hardware register {number} cannot be read")
    step.set("sdst", reader(step.block).field(start, width))


@meaning("s_setreg_b32 s_setreg_imm32_b32")
def set_register(step: Step) -> None:
    number, start, width = selection(step.modifier("simm16"))
    index = WRITABLE.get(step.architecture.hardware_registers.get(number, ""))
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


@meaning("s_setvskip")
def skip_vector_instructions(step: Step) -> None:
    step.block.set_mode(_insert(step.block.sgpr(MODE), SKIP_VECTORS, 1, step.get("src0") >> step.get("src1")))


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
