"""What a worker may ask a translator for. A job is data about GPU code, never IR, and is its own cache key."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

import msgpack

from ..isa.instruction import Shape
from .analysis.liveness import Live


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


class RegionBlock(NamedTuple):
    offset: int  # from the region's entry, like all offsets in its job
    code: bytes
    profile: tuple[Seen, ...]
    successors: tuple[int, ...]  # that a branch, or the lack of one, leads to
    live_after: Live


class RegionJob(NamedTuple):
    variant: Variant
    blocks: tuple[RegionBlock, ...]
    live: tuple[tuple[int, Live], ...]  # on entry to each block and successor
    unreached: tuple[int, ...]  # successors where no wave has been seen
    start: Start | None  # if the scheduler is to call it for whole workgroups

    @property
    def instructions(self) -> int:
        return sum(len(block.profile) for block in self.blocks)


def _pack_integer(number: object) -> msgpack.ExtType:
    """Sets of registers are integers too large for msgpack."""
    assert isinstance(number, int)
    return msgpack.ExtType(0, b"%x" % number)


def encode(job: RegionJob) -> bytes:
    return bytes(msgpack.packb(("region", *job), default=_pack_integer))


def restore_region(data: bytes) -> RegionJob:
    _, variant, blocks, live, unreached, start = msgpack.unpackb(data, use_list=False, ext_hook=lambda _, d: int(d, 16))
    blocks = tuple(RegionBlock(o, c, tuple(Seen(*s) for s in p), n, Live(*a)) for o, c, p, n, a in blocks)
    start = start and Start(*start[:3], SystemRegisters(*start[3]))
    return RegionJob(Variant(*variant), blocks, tuple((o, Live(*each)) for o, each in live), unreached, start)


def runtime(part: str) -> bytes:
    return bytes(msgpack.packb(("runtime", part)))


def observer(names: Sequence[str]) -> bytes:
    return bytes(msgpack.packb(("observer", names)))


def handler(variant: Variant, shape: Shape) -> bytes:
    return bytes(msgpack.packb(("handler", variant, shape)))


def block(
    variant: Variant, code: bytes, profile: Sequence[tuple[int | None, int]], live: Live, traps: Sequence[int] = ()
) -> bytes:
    """`profile` has each instruction's stride and occupancy, and `live` what is needed after the last.

    `traps` are the offsets of the instructions that have breakpoints.
    """
    return bytes(msgpack.packb(("block", variant, code, profile, [f"{bits:x}" for bits in live], traps)))
