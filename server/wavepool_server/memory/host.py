"""The worker's own memory that stands behind allocations."""

import contextlib
import ctypes
import mmap

import numpy as np

SPARE_BYTES = 64  # readable after the end, for scalar loads that the compiler widened

_CACHE_LINE = 64
_HUGE_PAGE = 2 << 20
_MAPPED_BYTES = 256 << 10  # smaller blocks come from malloc, since a process may have only some 65,000 mappings
_DENSE_BYTES = 256 << 10  # a run of writes this long suggests that what follows it will be written too
_TRIM_BYTES = 4 << 20
_MAPPING = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | getattr(mmap, "MAP_NORESERVE", 0x4000)
_LIBC = ctypes.CDLL(None)


class HostMemory:
    """The bytes of `view`, which start at `address` in this process. SPARE_BYTES more can be read after them."""

    __slots__ = ("address", "view")

    def __init__(self, view: memoryview, address: int) -> None:
        self.view = view
        self.address = address

    def expect_writes(self, start: int, end: int) -> None:
        """A hint that all of these offsets are about to be written."""


class _Small(HostMemory):
    __slots__ = ()


class _Large(HostMemory):
    """Huge pages make dense arrays faster, and sparse ones 512 times dearer. So they back only the start of the block,
    up to a few times as far as it has been filled."""

    __slots__ = ("_filled", "_huge", "_pages", "_skip")

    def __init__(self, size: int, colour: int) -> None:
        self._pages = mmap.mmap(-1, size + SPARE_BYTES + 2 * _HUGE_PAGE, flags=_MAPPING)
        start = address_of(self._pages)
        # Staggered, or equal offsets of different arrays would compete for the same cache sets.
        self._skip = -start % _HUGE_PAGE + colour % 8 * (4096 + 256)
        self._filled = self._huge = 0
        self._advise(mmap.MADV_NOHUGEPAGE, len(self._pages))
        super().__init__(memoryview(self._pages)[self._skip : self._skip + size], start + self._skip)

    def expect_writes(self, start: int, end: int) -> None:
        if start <= self._filled < end:
            self._filled = end
            if end >= _DENSE_BYTES and 2 * end > self._huge:
                self._huge = 4 * end + _HUGE_PAGE
                self._advise(mmap.MADV_HUGEPAGE, min(self._skip + self._huge, len(self._pages)))

    def _advise(self, advice: int, length: int) -> None:
        with contextlib.suppress(OSError):  # a kernel without transparent huge pages
            self._pages.madvise(advice, 0, length)


class HostHeap:
    """Makes zeroed memory that is backed when touched, and goes with the last view of it."""

    def __init__(self) -> None:
        self._made = 0
        self._small_bytes = 0
        self._untrimmed_bytes = 0

    def take(self, size: int) -> HostMemory:
        self._made += 1
        if size >= _HUGE_PAGE:
            return _Large(size, self._made)
        if size >= _MAPPED_BYTES:
            pages = mmap.mmap(-1, size + SPARE_BYTES, flags=_MAPPING)
            return HostMemory(memoryview(pages)[:size], address_of(pages))
        block = np.zeros(size + SPARE_BYTES + _CACHE_LINE, np.uint8).data
        start = address_of(block)
        skip = -start % _CACHE_LINE
        self._small_bytes += block.nbytes
        return _Small(block[skip : skip + size], start + skip)

    def released(self, memory: HostMemory) -> None:
        """malloc keeps what is freed. Trimming walks its whole heap, so it waits until that is worth it."""
        if isinstance(memory, _Small):
            taken = memory.view.nbytes + SPARE_BYTES + _CACHE_LINE
            self._small_bytes -= taken
            self._untrimmed_bytes += taken
            if self._untrimmed_bytes > max(_TRIM_BYTES, self._small_bytes):
                self._untrimmed_bytes = 0
                if hasattr(_LIBC, "malloc_trim"):  # glibc's; other C libraries trim by themselves
                    _LIBC.malloc_trim(0)


def address_of(buffer: mmap.mmap | memoryview) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(buffer))
