"""Finds and applies changes to memory that has a copy on the client and another on the server.

Invariant: a side's baseline holds the bytes as last sent or received, so a byte that differs from it was written on
that side. A patch names single bytes, so neither side ever overwrites what the other wrote beside them.
"""

import ctypes
import mmap
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wavepool._wire.pages import Bytes

MAX_PATCH = 1 << 18
_GAP = 512  # An unchanged gap of this size is worth starting another patch for.

# PyDLL keeps the GIL, which costs less than giving it up for the many small comparisons.
_memcmp = ctypes.PyDLL(None).memcmp
_memcmp.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t]


class Change(NamedTuple):
    offset: int
    data: bytes
    mask: bytes  # A bit for each byte, least significant first. Empty if all count.

    @property
    def span(self) -> slice:
        return slice(self.offset, self.offset + len(self.data))

    def store(self, target: Bytes) -> None:
        """Write the bytes that count, and touch no others. `target` is as long as the data."""
        np.copyto(target, np.frombuffer(self.data, np.uint8), where=self.selected().view(bool) if self.mask else True)

    def blend(self, target: Bytes) -> None:
        """Like `store`, and much faster, for a target that no other thread writes."""
        data = np.frombuffer(self.data, np.uint8)
        if self.mask:
            target ^= (target ^ data) * self.selected()
        else:
            target[:] = data

    def selected(self) -> Bytes:
        """1 for each byte that counts, and 0 for the others."""
        if not self.mask:
            return np.ones(len(self.data), np.uint8)
        return np.unpackbits(np.frombuffer(self.mask, np.uint8), count=len(self.data), bitorder="little")


class Baseline:
    def __init__(self, size: int) -> None:
        self.bytes: Bytes = np.frombuffer(mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE), np.uint8)
        self._address = self.bytes.ctypes.data

    def take_changes(self, address: int, offset: int, size: int) -> Iterator[Change]:
        """How the `size` bytes at a host address differ from the baseline's at `offset`.

        A change enters the baseline as it is yielded, so the caller may stop at any point.
        """
        for start in range(0, size, MAX_PATCH):
            length, at = min(MAX_PATCH, size - start), offset + start
            if _memcmp(address + start, self._address + at, length):
                now = ctypes.string_at(address + start, length)  # a copy, because other threads may be writing
                for change in differences(now, self.bytes[at : at + length], at):
                    self.bytes.data[change.span] = change.data
                    yield change


def differences(now: bytes, before: Bytes, offset: int) -> Iterator[Change]:
    """The changes from `before` to `now`, which both start at `offset`."""
    changed = np.frombuffer(now, np.uint8) != before
    flags = changed.tobytes()
    end = 0
    while (start := flags.find(1, end)) >= 0:
        end = start
        while (last := flags.rfind(1, end, end + _GAP)) >= 0:
            end = last + 1
        whole = flags.find(0, start, end) < 0
        mask = b"" if whole else np.packbits(changed[start:end], bitorder="little").tobytes()
        yield Change(offset + start, now[start:end], mask)
