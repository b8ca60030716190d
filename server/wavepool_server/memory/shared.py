"""Memory that another process maps too: parts of the session's heap, for its client, and exports, for other workers."""

import bisect
import mmap

from wavepool._wire.pages import Bytes, File, libc, map_file, whole_pages
from wavepool.errors import OutOfMemory
from wavepool_server.files import STAGING_BYTES
from wavepool_server.memory.host import SPARE_BYTES, HostMemory


class HeapMemory(HostMemory):
    __slots__ = ("offset",)

    def __init__(self, pages: Bytes, offset: int, size: int) -> None:
        super().__init__(pages[offset : offset + size].data, pages.ctypes.data + offset)
        self.offset = offset


class SharedHeap:
    """Gives out whole pages of one file, first fit. They are zero unless the client has written where it should not."""

    def __init__(self, file: File, size: int) -> None:
        self._pages = map_file(file, 0, size)
        self.staging = self._pages[:STAGING_BYTES].data
        self._gaps = [(STAGING_BYTES, size - size % mmap.PAGESIZE - mmap.PAGESIZE)]  # start and end, in order

    def take(self, size: int) -> HeapMemory:
        wanted = footprint(size)
        for index, (start, end) in enumerate(self._gaps):
            if end - start >= wanted:
                self._gaps[index : index + 1] = [(start + wanted, end)] * (end - start > wanted)
                return HeapMemory(self._pages, start, size)
        raise OutOfMemory(f"the session's shared heap has no gap of {size:,} bytes")

    def give(self, memory: HeapMemory) -> None:
        start, end = memory.offset, memory.offset + footprint(memory.view.nbytes)
        libc.madvise(memory.address, end - start, mmap.MADV_REMOVE)
        first = last = bisect.bisect(self._gaps, (start, end))
        if first and self._gaps[first - 1][1] == start:
            first -= 1
            start = self._gaps[first][0]
        if last < len(self._gaps) and self._gaps[last][0] == end:
            end = self._gaps[last][1]
            last += 1
        self._gaps[first:last] = [(start, end)]


class ExportedMemory(HostMemory):
    """A file of its own, which holds the allocation and SPARE_BYTES more."""

    __slots__ = ("handle",)

    def __init__(self, handle: bytes, file: File, file_bytes: int) -> None:
        pages = map_file(file, 0, file_bytes)
        super().__init__(pages[:-SPARE_BYTES].data, pages.ctypes.data)
        self.handle = handle


def footprint(size: int) -> int:
    """What an allocation takes of a file."""
    return whole_pages(max(size, 1))
