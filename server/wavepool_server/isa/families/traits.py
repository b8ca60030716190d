"""What a family and a chip must say of themselves. No trait has a default, so a new one fails until all answer it."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ..decoding.formats import Fields, Format

KIB, MIB = 1 << 10, 1 << 20

# The wait counters. Where they are split, VM is loadcnt, VS is storecnt, and LGKM is dscnt, having left the rest to KM.
VM, LGKM, KM, VS, EXP = "vmcnt", "lgkmcnt", "kmcnt", "vscnt", "expcnt"

# Products of packed pairs that cannot use op_sel to spread an inline constant over both halves, or that ignore it.
PACKED_PRODUCTS = frozenset(
    ("v_pk_fmac_f16", "v_dot2_f16_f16", "v_dot2_bf16_bf16", "v_dot2_f32_bf16", "v_dot2acc_f32_f16")
) | {"v_dual_dot2acc_f32_f16", "v_dual_dot2acc_f32_bf16"}


def numbered(text: str) -> dict[int, str]:
    """From words such as ``1:MODE``."""
    return {int(number): name for number, name in (word.split(":") for word in text.split())}


class Accumulators(enum.Enum):
    """AccVGPRs."""

    NONE = enum.auto()
    SEPARATE = enum.auto()  # a second file as large as the first, which always holds an MFMA's C and D
    UNIFIED = enum.auto()  # the part of one allocation from the descriptor's accum_offset on


class TrapRegisters(enum.Enum):
    """What a wave finds in its trap temporaries when it starts."""

    NOTHING = enum.auto()
    DISPATCH = enum.auto()  # the workgroup's ids in ttmp8 to ttmp10, and the wave's number in ttmp11
    WORKGROUP_IDS = enum.auto()  # x in ttmp9, y and z in ttmp7, the wave's number in ttmp8; no SGPRs get the ids


class Waits(enum.Enum):
    SHARED = enum.auto()  # loads and stores count together
    STORES_APART = enum.auto()
    SPLIT = enum.auto()  # LDS and scalar memory are apart too, and each counter has an instruction to wait for it


class Hazards(enum.Flag):
    """The groups of rules in `wait_states` that software must keep."""

    NONE = 0
    PIPELINE = enum.auto()  # those of every GCN and CDNA chip
    SCALAR_TO_MEMORY = enum.auto()  # vector memory instructions and messages read scalar registers early
    M0 = enum.auto()  # as do relative moves and transfers to LDS
    FORWARDING = enum.auto()  # vector results are forwarded, and some are late; matrix instructions take fewer passes
    SEPARATE_MFMA = enum.auto()
    UNIFIED_MFMA = enum.auto()
    PERMLANE = enum.auto()
    WMMA = enum.auto()


class ScopeMarks(enum.Enum):
    """How an atomic load or store says its scope."""

    LOADS_ONLY = enum.auto()  # a load bypasses the cache, and a store looks like any other
    TWO_BITS = enum.auto()
    FIELD = enum.auto()  # which read-modify-writes have too


class RangeCheck(enum.Enum):
    """When a buffer's size counts records, and the index is checked, rather than bytes and the offset."""

    WHEN_INDEXED = enum.auto()  # the instruction has an index, and the descriptor a stride
    WHEN_SWIZZLED = enum.auto()  # the descriptor has a stride and is swizzled
    SELECTED = enum.auto()  # by the descriptor's OOB_SELECT


class Swizzle(enum.Enum):
    """Where a buffer descriptor gives the size of a swizzled element."""

    ELEMENT_SIZE = enum.auto()  # in a field of its own
    DWORD = enum.auto()  # nowhere
    IN_ENABLE = enum.auto()  # in the two bits that turn swizzling on


class ElementFormats(enum.Enum):
    """How typed buffers number their formats."""

    TWO_FIELDS = enum.auto()  # a data format and a numeric one
    SEVEN_BITS = enum.auto()
    SIX_BITS = enum.auto()


class HighHalf(enum.Enum):
    """What a 16-bit result in the low half of a register does to the other half."""

    CLEARED = enum.auto()
    KEPT_WITH_OP_SEL = enum.auto()  # kept by the instructions that take op_sel, and cleared by the older ones
    KEPT = enum.auto()


class Dpp(enum.Flag):
    """DPP's controls, beside those within quads and rows that every family with DPP has."""

    NONE = 0
    ACROSS_WAVE = enum.auto()  # wave_shl and its kin, and row_bcast
    ROW_SHARE = enum.auto()  # spelt row_newbcast where there is no ROW_XMASK
    ROW_XMASK = enum.auto()


class Float8(enum.Enum):
    NONE = enum.auto()
    FNUZ = enum.auto()  # no infinity and no -0
    OCP = enum.auto()


class Wmma(enum.Enum):
    NONE = enum.auto()
    REPEATED = enum.auto()  # every 16 lanes hold all of A and B
    SPREAD = enum.auto()  # each element is in one lane


@dataclass(frozen=True, kw_only=True, eq=False)
class Architecture:
    name: str  # of its module, and of its opcode table
    title: str

    # Encodings.
    formats: tuple[Format, ...]
    extension_words: Mapping[str, Fields]  # for "sdwa" and "dpp"
    null_code: int | None  # operand codes
    m0_code: int
    ttmp_code: int
    named_pairs: Mapping[int, str]  # scalar pairs beside VCC and EXEC
    aperture_operands: bool
    inline_reciprocal_of_two_pi: bool
    long_literals: bool  # an 8-byte vector instruction may have a literal
    signed_flat_offsets: bool  # as global and scratch instructions always have
    cache_bit_names: Mapping[str, str]  # where the assembler has others than the fields', for vector memory
    homonyms: Mapping[str, str]  # mnemonics that mean what other families call by another name
    repeats_inline_constant: frozenset[str]  # mnemonics whose packed sources get it in both halves

    # How a wave starts.
    wave_sizes: tuple[int, ...]  # the default first; a kernel's descriptor says which it uses
    packed_work_item_ids: bool  # x, y and z in ten bits each of v0, rather than in v0, v1 and v2
    architected_scratch: bool  # FLAT_SCRATCH arrives set: no descriptor, init or wave offset registers
    scratch_init_has_size: bool  # flat scratch init is an offset and a size, rather than an address
    scratch_descriptor_format: int  # what the last word of the scratch descriptor has beside its addressing
    kernarg_preload: bool
    accumulators: Accumulators
    descriptor_vgpr_granules: Mapping[int, int]  # by wave size
    wave_number_bit: int  # where the workgroup info register has the wave's number
    trap_registers: TrapRegisters

    # Waits and hardware registers.
    waits: Waits
    hazards: Hazards
    waitcnt_fields: Mapping[str, tuple[tuple[int, int], ...]]  # each count's pieces, lowest first: (first bit, width)
    depctr_hold_count: bool  # a field of s_waitcnt_depctr
    hardware_registers: Mapping[int, str]
    gpr_indexing: bool  # whether MODE has the bit for it, and for the next; elsewhere they mean other things
    vector_skipping: bool
    vgpr_size_field: tuple[int, int]  # GPR_ALLOC's unit and first bit
    steady_clock: bool  # without one, the cycle counter ticks at timestamp_hz, so that kernels can tell the time
    messages: Mapping[int, str]  # those that compute kernels send
    message_bits: int

    # Memory.
    global_instructions: bool  # and scratch ones, beside flat
    range_check: RangeCheck
    swizzle: Swizzle
    element_formats: ElementFormats
    format_extends_stride: bool  # in a descriptor that adds the lane to the index
    stride_scale: bool  # a descriptor has a field that multiplies its stride
    d16_loads_merge: bool  # they keep the register's other half, unless the chip has SRAM ECC
    wide_loads_to_lds: bool  # of 12 and 16 bytes
    m0_bounds_lds: bool
    permute_reach: int  # the lanes that ds_permute and ds_bpermute span; 0 without them
    memory_atomics_follow_mode: bool  # as to denormals; those in LDS always do
    memory_atomic_add_flushes: bool  # f32 denormals
    marks_workgroup_atomic_loads: bool  # compilers give them a cache policy that plain loads lack
    scope_marks: ScopeMarks
    releases_by_writeback: bool  # at agent scope; otherwise it is enough to wait for the stores

    # Arithmetic.
    ieee_mode_bits: bool  # MODE has IEEE and DX10_CLAMP; without them NaNs clamp to 0 and omod always applies
    byte_permute: bool  # v_perm_b32
    half_arithmetic: bool  # on 16-bit floats, beyond conversions
    high_half: HighHalf
    dpp: Dpp
    checks_relative_indices: bool  # past a wave's allocation, v0 is read and nothing written
    scalar_max_sets_scc_on_tie: bool
    min_max_keeps_first_nan: bool  # of two quiet ones
    min_max_follow_denormal_mode: bool  # or else they never flush
    float_dots_clamp: bool
    float_dots_flush: bool  # denormals, whatever MODE says
    float8: Float8
    mfma_flushes_16_bit_floats: bool
    mfma_negates_f64: bool  # with the bits of blgp
    mfma_clamps_overflow: bool  # under MODE.FP16_OVFL
    wmma: Wmma

    # A compute unit.
    simds_per_compute_unit: int
    waves_per_compute_unit: int
    workgroups_per_compute_unit: int  # of more than one wave, each of which needs a barrier
    sgprs_per_simd: int | None  # None where every wave has its own
    sgpr_granule: int | None
    lds_bytes: int
    lds_granule: int
    lds_banks: int
    lds_wide_read_order: tuple[int, ...]  # in which it serves the quads of 32 lanes that read 16 bytes each
    l1_bytes: int
    cache_line_bytes: int
    timestamp_hz: int


@dataclass(frozen=True)
class Target:
    """A chip, or a generic target."""

    architecture: Architecture
    name: str
    elf_machine: int  # e_flags & 0xff of its code objects
    instruction_set: str  # the chip whose opcodes it has, where a family's chips differ
    generic: str | None  # the generic target whose code objects it also runs
    features: str  # what follows the name in its target id. With xnack on, runtimes would pass kernels host pointers.
    product: str
    chip_id: int  # PCI device id. libomptarget takes a gfx942 with an even one for an APU.
    shader_engines: int
    shader_arrays_per_engine: int
    vgprs_per_simd: int  # for each lane, at the default wave size
    vgpr_granule: int  # in which those are allocated
    l2_bytes: int
    l3_bytes: int
    clock_mhz: int

    max_workgroup_size = 1024

    @property
    def family(self) -> str:
        return self.architecture.name

    @property
    def wave_size(self) -> int:
        return self.architecture.wave_sizes[0]

    @property
    def wave_sizes(self) -> tuple[int, ...]:
        return self.architecture.wave_sizes

    @property
    def packed_work_item_ids(self) -> bool:
        return self.architecture.packed_work_item_ids

    @property
    def lds_bytes(self) -> int:
        return self.architecture.lds_bytes

    @property
    def waves_per_compute_unit(self) -> int:
        return self.architecture.waves_per_compute_unit

    @property
    def cache_line_bytes(self) -> int:
        return self.architecture.cache_line_bytes

    @property
    def timestamp_hz(self) -> int:
        return self.architecture.timestamp_hz

    @property
    def sram_ecc(self) -> bool:
        return ":sramecc+" in self.features

    def runs(self, built_for: "Target") -> bool:
        """Whether this agent takes code objects built for the other target."""
        return built_for.name in (self.name, self.generic)

    def generic_target(self, elf_machine: int) -> "Target":
        """The row of this chip's generic target, whose agent is otherwise like it."""
        assert self.generic
        return replace(self, name=self.generic, elf_machine=elf_machine, product=f"AMD {self.generic}")


def chips(architecture: Architecture, columns: str, *rows: tuple[object, ...], **shared: object) -> tuple[Target, ...]:
    """Targets from a table of the facts in which they differ, and those that they share."""
    facts = (dict(zip(columns.split(), row, strict=True), **shared) for row in rows)
    return tuple(Target(architecture, **each) for each in facts)  # type: ignore[arg-type]
