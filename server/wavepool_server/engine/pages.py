"""Host memory for the engine's own use: zeroed, and backed only once it is touched."""

import ctypes
import mmap
import struct

from wavepool.errors import OutOfMemory

_FLAGS = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | getattr(mmap, "MAP_NORESERVE", 0x4000)
_LIBC = ctypes.CDLL(None)
_LIBC.mprotect.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
CLOCK_GETTIME = ctypes.cast(_LIBC.clock_gettime, ctypes.c_void_p).value


def round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


class Pages:
    """`size` bytes at `address`, between margins that read as zero. Unmapped with the last reference."""

    def __init__(self, size: int, margin: int = 0) -> None:
        self.size, margin = size, round_up(margin, mmap.PAGESIZE)
        inside = round_up(size, mmap.PAGESIZE)
        try:
            self._map = mmap.mmap(-1, inside + 2 * margin, flags=_FLAGS)
        except (OSError, OverflowError, MemoryError) as error:
            raise OutOfMemory(f"the server cannot provide {size:,} bytes to run this kernel: {error}") from None
        start = ctypes.addressof(ctypes.c_char.from_buffer(self._map))
        self.address = start + margin
        self.view = memoryview(self._map)[margin : margin + size]
        if margin:  # read-only pages count against no limit
            for edge in (start, self.address + inside):
                _LIBC.mprotect(edge, margin, mmap.PROT_READ)


# Each byte as eight lanes' sign masks: one load, where computing them takes AVX2 four dependent instructions.
LANE_MASKS = Pages(256 * 32)
struct.pack_into("<2048i", LANE_MASKS.view, 0, *(-(bits >> lane & 1) for bits in range(256) for lane in range(8)))
