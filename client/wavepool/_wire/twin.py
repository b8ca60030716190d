"""Finds and applies changes to memory that has a copy on the client and another on the server.

Invariant: each side's twin holds the bytes as last sent or received, so a byte that differs from it was written on
this side. A patch names single bytes, so neither side ever overwrites what the other wrote beside them.
"""

import ctypes
import mmap
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]

MAX_PATCH = 1 << 18
_LINE = 512  # An unchanged gap of this size is worth starting another patch for.

# PyDLL keeps the GIL, which costs less than giving it up for the many small comparisons.
_memcmp = ctypes.PyDLL(None).memcmp
_memcmp.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t]


class Change(NamedTuple):
    offset: int
    data: bytes
    mask: bytes  # A bit for each byte, least significant first. Empty if all count.

    def store(self, target: Bytes) -> None:
        """Write the bytes that count, and touch no others. `target` is as long as the data."""
        np.copyto(target, np.frombuffer(self.data, np.uint8), where=selected(self) if self.mask else True)


class Twin:
    def __init__(self, size: int) -> None:
        self.size = size
        self.bytes: Bytes = np.frombuffer(mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE), np.uint8)
        self._address = self.bytes.ctypes.data

    def take_changes(self, address: int, offset: int, size: int) -> Iterator[Change]:
        """How the `size` bytes at a host address differ from the twin's at `offset`.

        A change enters the twin as it is yielded, so the caller may stop at any point.
        """
        for start in range(0, size, MAX_PATCH):
            length = min(MAX_PATCH, size - start)
            if _memcmp(address + start, self._address + offset + start, length):
                # From a snapshot, because other threads may be writing.
                yield from self._differences(ctypes.string_at(address + start, length), offset + start)

    def _differences(self, snapshot: bytes, offset: int) -> Iterator[Change]:
        now = np.frombuffer(snapshot, np.uint8)
        before = self.bytes[offset : offset + len(now)]
        changed = now != before
        flags = changed.tobytes()
        end = 0
        while (start := flags.find(1, end)) >= 0:
            end = start
            while (last := flags.rfind(1, end, end + _LINE)) >= 0:
                end = last + 1
            before[start:end] = now[start:end]
            whole = flags.find(0, start, end) < 0
            mask = b"" if whole else np.packbits(changed[start:end], bitorder="little").tobytes()
            yield Change(offset + start, snapshot[start:end], mask)


def selected(change: Change) -> NDArray[np.bool_]:
    """Which bytes of the change count."""
    if not change.mask:
        return np.ones(len(change.data), np.bool_)
    bits = np.unpackbits(np.frombuffer(change.mask, np.uint8), count=len(change.data), bitorder="little")
    return bits.view(np.bool_)
