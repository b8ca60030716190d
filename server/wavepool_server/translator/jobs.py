"""What a worker may ask a translator for. A job is data about GPU code, never IR, and is its own cache key."""

from collections.abc import Sequence
from typing import NamedTuple

import msgpack

from ..isa.instruction import Shape
from .analysis.liveness import Live


class Variant(NamedTuple):
    """What all code for one table of slots is specialised on."""

    target: str
    wave_size: int
    mode: int
    probes: tuple[str, ...]  # see `tracing`


def runtime(part: str) -> bytes:
    return bytes(msgpack.packb(("runtime", part)))


def observer(names: Sequence[str]) -> bytes:
    return bytes(msgpack.packb(("observer", names)))


def handler(variant: Variant, shape: Shape) -> bytes:
    return bytes(msgpack.packb(("handler", variant, shape)))


def express(variant: Variant, start: Sequence[object], stages: Sequence[object]) -> bytes:
    return bytes(msgpack.packb(("express", variant, start, stages)))


def block(variant: Variant, code: bytes, profile: Sequence[tuple[int | None, int]], live: Live) -> bytes:
    """`profile` has each instruction's stride and occupancy, and `live` what is needed after the last."""
    return bytes(msgpack.packb(("block", variant, code, profile, [f"{bits:x}" for bits in live])))
