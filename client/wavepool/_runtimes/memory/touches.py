"""Finds which pages of its shared mappings a program has used, from its page tables.

Write protection would break system calls that write to such memory, as `fread` makes. Instead pages are dropped from
the page table, which loses nothing of a shared mapping, and any use brings them back. That takes a page fault, so
while the program's count of those stands still there is nothing to look for.
"""

import contextlib
import mmap
import os
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wavepool._wire.pages import File

_PRESENT_OR_MOVING, _FILE_PAGE = 3 << 62, 1 << 61  # bits of an entry in /proc/PID/pagemap


class Touches:
    def __init__(self, pid: int) -> None:
        self._files: tuple[File, File] | None = None
        with contextlib.suppress(OSError):  # Some sandboxes have no pagemap.
            self._files = _open(f"/proc/{pid}/stat"), _open(f"/proc/{pid}/pagemap")
        self._faults: list[bytes] = []
        self._swapped_out = _swapped_out()

    def forget_count(self) -> None:
        """Pages have been mapped without a fault of the program's."""
        self._faults = []

    def any_new(self) -> bool:
        """Whether a page may have come into use since the last call."""
        if self._files is None:
            return True
        fields = os.pread(self._files[0].descriptor, 1024, 0).rpartition(b")")[2].split(maxsplit=10)
        before, self._faults = self._faults, [fields[7], fields[9]]  # minor and major
        return before != self._faults

    def reliable(self) -> bool:
        """Whether all that was used since the last call is still in the page table. Swapping takes pages out of it."""
        before = self._swapped_out
        if before is not None:
            self._swapped_out = _swapped_out()
        return self._files is not None and before == self._swapped_out

    def in_use(self, address: int, size: int) -> NDArray[np.intp]:
        """The offsets of the pages that are in the page table."""
        entries = self._entries(address, size)
        return np.flatnonzero(entries >= 1 << 62) * mmap.PAGESIZE

    def droppable(self, address: int, size: int) -> bool:
        """False if the program has since put private memory there, whose contents would be lost."""
        entries = self._entries(address, size)
        return self._files is not None and not np.any((entries & _PRESENT_OR_MOVING != 0) & (entries & _FILE_PAGE == 0))

    def _entries(self, address: int, size: int) -> NDArray[np.uint64]:
        count, first = -(-size // mmap.PAGESIZE), address // mmap.PAGESIZE
        return np.frombuffer(
            os.pread(self._files[1].descriptor, 8 * count, 8 * first) if self._files else b"", np.uint64
        )


def _open(path: str) -> File:
    return File(os.open(path, os.O_RDONLY | os.O_CLOEXEC))


def _swapped_out() -> bytes | None:
    """The machine's count of pages written to swap, or None if it has no swap."""
    with contextlib.suppress(OSError):
        if len(Path("/proc/swaps").read_bytes().splitlines()) > 1:
            return b" ".join(re.findall(rb"[pz]swpout \d+", Path("/proc/vmstat").read_bytes()))
    return None
