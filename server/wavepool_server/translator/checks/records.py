"""What the checkers remember, laid out for generated code and the engine to share."""

import ctypes
import enum
from ctypes import c_uint32, c_uint64
from typing import Any

from ...ir.values import Value
from ...isa.block import SCALARS, VECTORS

NATIVE = ("race", "uninit", "waitcnt")  # those that stop a wave; `Wave.detail` then has the index of one
EXPORTS = ("observe", "load_span", "store_span", "cover", "track")

MAX_WAVES = 32  # in a workgroup
VERDICTS = 1024
_SITE_SHIFT = 3


def _words(*names: str) -> list[tuple[str, Any]]:
    return [(name, c_uint64) for name in names]


class How(enum.IntFlag):
    """The kind of an access."""

    LOAD = 0
    WRITES = 1
    ATOMIC = 2
    RETURNS = 4  # an atomic whose result the wave sees
    BLIND = 8  # an atomic whose update ignores the old value
    COHERENT = 16  # bypasses the caches, which is how compilers write atomic loads and stores to global memory
    FIXED = 32  # a load from scratch at one offset for all lanes


class Checks(ctypes.Structure):
    """One for each engine: the routines, the engine's function that says whether a site is excused, and its answers."""

    _fields_ = [*_words(*EXPORTS, "ask"), ("verdicts", c_uint64 * VERDICTS)]


class Shadow(ctypes.Structure):
    """One for each place of a workgroup. See `races` and `uninit`."""

    _fields_ = [
        *_words("now", "floor", "cells", "byte_cells", "plane", "mark", "written"),
        ("known", c_uint32 * (MAX_WAVES * MAX_WAVES)),
    ]


class Plane(enum.IntEnum):
    """The dwords of a cell, which lie `Shadow.plane` bytes apart. Each stamp is followed by its site."""

    WRITER = 0
    READER = 2
    OTHER_READER = 4
    OTHER_WRITER = 6
    CROWD = 8
    COUNT = 9


class Awaited(ctypes.Structure):
    """The last load into a register: its tickets on the two counters that results arrive on."""

    _fields_ = _words("vm", "lgkm", "site", "half")


class Pending(ctypes.Structure):
    """One for each wave. See `waitcnt`."""

    _fields_ = [("issued", c_uint64 * 4), ("done", c_uint64 * 4), ("registers", Awaited * (VECTORS + SCALARS))]


class Extent(ctypes.Structure):
    _fields_ = _words("key", "start", "end", "site")


EXTENT_BITS = 17
ROOMY = 1 << 13  # with so many extents in use, instructions start to share them


class Footprint(ctypes.Structure):
    """One for each thread. See `footprint`."""

    _fields_ = [*_words("count"), ("used", c_uint32 * (1 << EXTENT_BITS)), ("extents", Extent * (1 << EXTENT_BITS))]


def site_of(slot: Value) -> Value:
    """An instruction's slot, in 32 bits."""
    return slot >> _SITE_SHIFT & 0xFFFFFFFF


def site_distance(site: int, table: int) -> int:
    """The bytes from the start of a table of slots to a site."""
    return ((site << _SITE_SHIFT) - table) % (1 << 32 + _SITE_SHIFT)
