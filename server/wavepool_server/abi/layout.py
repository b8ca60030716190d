"""The structures that generated code and the engine share. Every field that code reads by name is 64 bits wide."""

import ctypes
import enum
import struct
from ctypes import c_int16, c_int64, c_uint8, c_uint32, c_uint64

from ..isa.block import PRIVATE_APERTURE, SCALARS, SCRATCH_WINDOW, SHARED_APERTURE, VECTORS
from ..isa.families.traits import Architecture
from ..isa.instruction import MAX_NUMBERS


def _words(*names: str) -> list[tuple[str, type[c_uint64]]]:
    return [(name, c_uint64) for name in " ".join(names).split()]


class Status(enum.IntEnum):
    """Why code returned to the scheduler, beyond the reasons in `Stop`."""

    FUEL = 0
    MISS = 8  # the slot has no code yet
    FAULT = 9
    JUMP = 10  # to `detail`, outside this code object
    MODE = 11  # to the mode `detail`, which has no slots yet
    HAZARD = 12
    BREAK = 13  # for the debugger


class Extremes(enum.IntEnum):
    """How often an instruction has had operands that its usual formula does not serve."""

    NEVER = 0
    RARELY = 1
    OFTEN = 2


class Slot(ctypes.Structure):
    """One for each dword of code, in each mode. `code` is a host address less the trampoline's, which is thus 0."""

    _fields_ = [
        ("code", c_int64),
        ("numbers", c_uint32 * MAX_NUMBERS),
        ("size", c_uint32),
        # What sampled turns have seen, scaled up: executions, their active lanes, and those that split a chunk.
        ("count", c_uint32),
        ("lanes", c_uint32),
        ("ragged", c_uint32),
        # Executions in which some lanes were inactive, and in which all were.
        ("partial", c_uint32),
        ("idle", c_uint32),
        ("reach", c_uint8),  # one more than the highest lane that has been active
        # The ways that it has gone, as bits. Of a select: 0 once its condition has failed in a lane, and 1 once it has
        # held. Of an access: IN_ALLOCATION, IN_SEVERAL, those of IN_WINDOW, and BOTH_WAYS. Of arithmetic: EXTREME.
        ("ways", c_uint8),
        # What leads a majority vote on an access's addresses: a stride, or from bit PATTERN_AT a pattern's bit strides.
        # In arithmetic the vote is on whether operands are extreme.
        ("votes", c_int16),
        ("leader", c_int64),
        ("fallback", c_int64),  # the code that a region has replaced, for when its guards fail at once
    ]

    @property
    def seen_stride(self) -> int | None:
        has_voted = (self.votes or self.leader) and not self.ways & EXTREME
        return IRREGULAR if self.leader > MAX_STRIDE else self.leader if has_voted else None

    @property
    def seen_extremes(self) -> Extremes:
        if not self.ways & EXTREME:
            return Extremes.NEVER
        return Extremes.OFTEN if self.votes >= _SURE_VOTES else Extremes.RARELY

    @property
    def seen_choice(self) -> bool | None:
        return {1: False, 2: True}.get(self.ways)

    @property
    def seen_window(self) -> int:
        """That of LDS or scratch, if an access has named no other."""
        return next((window for window, bit in IN_WINDOW.items() if self.ways == bit), 0)

    @property
    def seen_several(self) -> bool:
        return bool(self.ways == IN_ALLOCATION | IN_SEVERAL)

    @property
    def has_several_strides(self) -> bool:
        """Of an access to LDS."""
        return bool(self.ways == IN_ALLOCATION | BOTH_WAYS)

    @property
    def seen_bit_strides(self) -> tuple[int, ...]:
        """What each bit of a lane's number adds to its address, if they form a pattern other than a stride."""
        fields = [self.leader >> PATTERN_AT + n * BIT_STRIDE_WIDTH & (1 << BIT_STRIDE_WIDTH) - 1 for n in range(4)]
        is_sure = self.leader > MAX_STRIDE and self.votes >= _SURE_VOTES  # among several patterns, one always leads
        return tuple(field - MAX_BIT_STRIDE - 1 for field in fields if field) if is_sure else ()


# The fields up to `size`, for filling many slots quickly.
SLOT_HEAD = struct.Struct(f"<q{MAX_NUMBERS}II")
assert SLOT_HEAD.size == Slot.size.offset + Slot.size.size
SLOT_SCALE = ctypes.sizeof(Slot) // 4  # slot bytes per code byte
IRREGULAR, WINDOWED = -1, -2  # strides: no single one; through an aperture or the scratch window
# Bits of `Slot.ways`.
IN_ALLOCATION, IN_WINDOW = 4, {SHARED_APERTURE: 8, PRIVATE_APERTURE: 16, SCRATCH_WINDOW: 32}
BOTH_WAYS = 3  # of an access to LDS: it has had more than one stride or pattern
EXTREME = 64  # it has needed a value that its meaning calls `seldom`
IN_SEVERAL = 128  # the lanes of a chunk have named different allocations
MAX_STRIDE = 0x7FFF
# Each bit stride of a pattern is stored plus MAX_BIT_STRIDE + 1, so that none is zero.
MAX_BIT_STRIDE, BIT_STRIDE_WIDTH, PATTERN_AT = 256, 10, 16
MOST_VOTES, _SURE_VOTES = 500, 48  # by which a leader can be ahead, and a pattern must be
HOT_COUNT = 4096  # executions after which compiling an instruction costs no more than interpreting it has
HOT_LIST = 4096
QUIET_STRETCHES = 512
FUEL_PER_TURN = 1 << 16  # bytes of code jumped over
# A region at a kernel's start returns two bits for each wave, 32 apart. With neither, the wave has yet to start.
HAS_ENDED, HAS_STATE = 1, 1 << 32
IS_WAITING = HAS_ENDED | HAS_STATE  # at a barrier
OVERREAD_BYTES = 32 << 10  # inactive lanes may read this far past the end of LDS or scratch
LDS_MARGIN = 256  # and they may write back what they have read, this far from LDS on either side
TIERS = ("interpreter", "blocks", "regions")  # fields that count the instructions which waves have run on each
MAX_THREADS = 64


# Values of `Wave.until` that no count of barriers reaches.
PARKED, DONE = (1 << 64) - 2, (1 << 64) - 1
_CODE = "slots modes code code_bytes"  # the table for the current mode, the tables by mode, and the segment
CODE_FIELDS_BYTES = 8 * len(_CODE.split())
REMEMBERED_LOADS = 31  # a wave has no room for many more


class Wave(ctypes.Structure):
    """Followed by the work-item ids that it starts with, and its vector registers: each a dword for every lane."""

    _fields_ = [
        ("scalars", c_uint32 * SCALARS),
        ("fuel", c_int64),  # spent by back edges, in bytes of code jumped over
        *_words("slot"),  # where it goes on
        *_words("until"),  # it may run once its group has passed this many barriers
        *_words("keep"),  # all ones, or zero to send each instruction through the trampoline
        *_words("wrote wrote_scratch synchronised span"),  # for `spinning`; a clock or a barrier synchronises
        *_words(_CODE),
        *_words("trampoline rows masks lds lds_bytes scratch scratch_bytes width first_exec detail cycles"),
        *_words("access resolve load_scalar clock hand_on shared dispatch group"),
        *_words("hash vector_hash scratch_hash steps epoch suspect"),
        *_words("fault_space fault_address fault_size fault_write fault_lane fault_other"),
        *_words("successor"),  # to which it may hand its turn at a barrier: the next wave, or the first; or zero
        *_words("debug"),  # its WaveDebug, if it has one
        *_words("stepping"),  # while this is not zero, the observer shows checkers every instruction
        ("latest", c_uint64 * REMEMBERED_LOADS),  # the host addresses of some loads, to foresee their next ones
        ("bin", c_uint32 * 4),  # takes the stores of inactive lanes
    ]


IDS, VGPRS = 1280, 2048
assert ctypes.sizeof(Wave) <= IDS


def wave_bytes(wave_size: int) -> int:
    """Room for every register that code can name; only those in use are ever backed. Staggered across cache sets."""
    return VECTORS * 4 * wave_size + 41 * 64


class Group(ctypes.Structure):
    """The context of one resident workgroup. Its waves, its LDS and its scratch follow it."""

    _fields_ = [
        *_words("busy generation live waves waiting position progress passes id x y z shape barriers", *TIERS),
        *_words("running"),  # the wave that was last handed the turn at a barrier, or zero
    ]


GROUP_HEADER = 256


class Range(ctypes.Structure):
    _fields_ = _words("start end")


class Dispatch(ctypes.Structure):
    _fields_ = [
        # Set for each launch.
        *_words("generation total grid_x grid_y grid_z groups_x groups_y batch entry " + _CODE),
        *_words("queue"),
        ("user", c_uint32 * 32),
        ("before", c_uint64 * 8),  # all threads write the counters, so these have cache lines to themselves
        *_words("next cursor finished lock spares"),
        ("after", c_uint64 * 8),
        # The same for all launches of one kernel and shape.
        *_words("capacity groups group_bytes wave_bytes width size_x size_y size_z packed_ids id_dimensions"),
        *_words("lds_at lds_bytes scratch_at scratch_bytes vgprs agprs mode compute_units timestamp_hz clock_mhz"),
        *_words("start_region entry_pc"),  # the code of the region at the kernel's start, or zero
        *_words("id_x_at id_y_at id_z_at info_at id_yz_at id_copies_at wave_number_at"),  # scalar registers
        *_words("id_z_mask info_wave_bit wave_number_bit"),
        *_words("shadow_at observed"),  # the observer's part of a workgroup's context, and its record of the dispatch
        *_words("debug_at"),  # where in each wave its WaveDebug is, or zero
        ("spare", Range * (MAX_THREADS + 1)),  # claimed workgroups that their thread had to leave
    ]


class Shared(ctypes.Structure):
    """One for each engine."""

    _fields_ = [
        *_words("deadline stop epoch dispatch seeded seed"),
        *_words("lds_zero"),  # whether accesses beyond LDS read zeros and write nothing, rather than fault
        *_words("sampling weight enough"),  # one turn in `sampling` adds `weight` to counts below `enough`
        *_words("rows masks trampoline access resolve load_scalar clock hand_on gettime observer"),
        *_words("control trap transfer"),  # see `debugging`
        ("quiet", c_uint64 * QUIET_STRETCHES),  # see `tracing.quiet_entry`
        ("apart", c_uint64 * 8),
        *_words("slow slow_slot"),  # accesses that sampled turns have left to the runtime, and the latest one's slot
        *_words("wasted wasted_slot"),  # instructions of hot code whose guards have failed, and its latest entry
        *_words("hot_count"),
        ("hot", c_uint64 * HOT_LIST),  # slots whose count has passed HOT_COUNT
    ]


class Thread(ctypes.Structure):
    _fields_ = [*_words("shared event status changed random", *TIERS), ("apart", c_uint64 * 16)]


class Lanes(ctypes.Structure):
    """What the `access` routine works on: one chunk's addresses and data, each row padded to the widest chunk."""

    _fields_ = [("low", c_uint32 * 16), ("high", c_uint32 * 16), ("data", c_uint32 * 64)]


LANES_ROW = Lanes.low.size  # bytes from one dword of data to the next


def scratch_descriptor(architecture: Architecture, wave_size: int) -> int:
    """The 128 bits with which buffer instructions reach scratch: swizzled dwords, with the lane as the index."""
    index_stride = 2 if wave_size == 32 else 3
    flags = 0xFAC | architecture.scratch_descriptor_format | index_stride << 21 | 1 << 23
    return SCRATCH_WINDOW << 32 | 1 << 63 | 0xFFFFFFFF << 64 | flags << 96
