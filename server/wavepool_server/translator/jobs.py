"""What a worker may ask a translator for. A job is data about GPU code, never IR, and is its own cache key."""

from __future__ import annotations

import enum
import math
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import msgpack

from ..abi.layout import Extremes
from ..isa.instruction import Shape
from .analysis.liveness import Live
from .analysis.register_use import Usage


class Variant(NamedTuple):
    """What all code for one table of slots is specialised on."""

    target: str
    wave_size: int
    mode: int
    probes: tuple[str, ...]  # see `tracing`


class Activity(enum.IntEnum):
    """Which lanes are active at an instruction, nearly every time."""

    MIXED = 0
    FULL = 1
    IDLE = 2


class Seen(NamedTuple):
    """An instruction's profile."""

    stride: int | None = None
    activity: Activity = Activity.MIXED
    occupancy: int = 0  # an Occupancy
    reach: int = 64  # no lane from this one up has been active
    bit_strides: tuple[int, ...] = ()  # of a pattern: what each bit of a lane's number adds to its address
    choice: bool | None = None  # of a select: what its condition has been in every lane
    is_usual: bool = False  # of the first in a block: whether most waves go on to it from the blocks before
    window: int = 0  # of an access: that of LDS or scratch, if its 64-bit addresses have named no other
    several: bool = False  # of an access: whether the lanes of a chunk have named different allocations
    extremes: Extremes = Extremes.NEVER


Number = TypeVar("Number")


class SystemRegisters(NamedTuple, Generic[Number]):
    """The fields of `Dispatch` that say which scalar registers a wave starts with."""

    id_x_at: Number
    id_y_at: Number
    id_z_at: Number
    id_yz_at: Number
    id_z_mask: Number
    id_copies_at: Number
    info_at: Number
    info_wave_bit: Number
    wave_number_at: Number
    wave_number_bit: Number
    mode: Number


class Start(NamedTuple):
    """How the waves of a full workgroup start."""

    workgroup: tuple[int, int, int]
    id_dimensions: int
    packed_ids: bool
    system: SystemRegisters[int]

    @property
    def items(self) -> int:
        return math.prod(self.workgroup)

    def waves(self, wave_size: int) -> int:
        return -(-self.items // wave_size)


class RegionBlock(NamedTuple):
    offset: int  # from the region's entry, like all offsets in its job
    code: bytes
    profile: tuple[Seen, ...]
    successors: tuple[int, ...]  # that a branch, or the lack of one, leads to
    live_after: Live
    usages: tuple[Usage, ...]  # which the worker has had to find already


class RegionJob(NamedTuple):
    variant: Variant
    blocks: tuple[RegionBlock, ...]
    live: tuple[tuple[int, Live], ...]  # on entry to each block and successor
    unreached: tuple[int, ...]  # successors where no wave has been seen
    start: Start | None  # if the scheduler is to call it for whole workgroups
    hopeful: bool = False  # whether it may assume what no profile has shown
    wary: bool = False  # whether it must not even assume that sums in addresses do not wrap
    phases: tuple[RegionJob, ...] = ()  # of a kernel's start: the regions after its barriers, which share `start`
    offset: int = 0  # of a phase's entry, from the kernel's start
    constants: tuple[tuple[int, int], ...] = ()  # registers that it only reads, with the values to expect in them

    @property
    def instructions(self) -> int:
        return sum(len(block.profile) for block in self.blocks)


class BlockJob(NamedTuple):
    variant: Variant
    code: bytes
    profile: tuple[Seen, ...]
    live_after: Live
    traps: tuple[int, ...] = ()  # the offsets of the instructions that have breakpoints
    hopeful: bool = False  # whether it may leave to the interpreter what no profile has shown


class HandlerJob(NamedTuple):
    variant: Variant
    shape: Shape


class RuntimeJob(NamedTuple):
    part: str


class ObserverJob(NamedTuple):
    checkers: tuple[str, ...]


Job = RegionJob | BlockJob | HandlerJob | RuntimeJob | ObserverJob


def encode(job: Job) -> bytes:
    # Sets of registers are integers too large for msgpack.
    return bytes(msgpack.packb((type(job).__name__, *job), default=lambda number: msgpack.ExtType(0, b"%x" % number)))


def decode(data: bytes) -> Job:
    match msgpack.unpackb(data, use_list=False, ext_hook=lambda _, digits: int(digits, 16)):
        case "RegionJob", *fields:
            return _region(fields)
        case "BlockJob", variant, code, profile, live, traps, hopeful:
            return BlockJob(Variant(*variant), code, _profile(profile), Live(*live), traps, hopeful)
        case "HandlerJob", variant, shape:
            return HandlerJob(Variant(*variant), Shape.restore(shape))
        case "RuntimeJob", part:
            return RuntimeJob(part)
        case "ObserverJob", checkers:
            return ObserverJob(checkers)
    raise ValueError("that is no job")


def _region(fields: Sequence[Any]) -> RegionJob:
    variant, blocks, live, unreached, start, hopeful, wary, phases, *rest = fields
    blocks = tuple(
        RegionBlock(at, code, _profile(seen), to, Live(*after), _usages(used))
        for at, code, seen, to, after, used in blocks
    )
    start = start and Start._make((*start[:-1], SystemRegisters(*start[-1])))
    live, phases = tuple((at, Live(*each)) for at, each in live), tuple(map(_region, phases))
    return RegionJob(Variant(*variant), blocks, live, unreached, start, hopeful, wary, phases, *rest)


def _profile(rows: Sequence[Sequence[Any]]) -> tuple[Seen, ...]:
    return tuple(Seen(*row) for row in rows)


def _usages(rows: Sequence[Sequence[Any]]) -> tuple[Usage, ...]:
    return tuple(Usage(Live(*reads), *rest) for reads, *rest in rows)
