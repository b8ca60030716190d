"""Chooses the addresses of allocations.

An allocation gets windows of its own while there are plenty, since generated code checks those fastest. After that,
small ones get a *cell* each: a 16 MiB part of a divided window. Both are taken in rotation, so that a freed address
stays unmapped for as long as can be.
"""

from wavepool.errors import OutOfMemory
from wavepool_server.abi.bounds import WINDOW_BITS, WINDOW_BYTES

MAX_ALLOCATIONS = 500_000
CELL_REACH = 4 << 20  # the most that a cell holds

# Modules lie above data, as on ROCm, where a later mapping is a lower one. LLVM 19's OpenMP device runtime depends on
# that: it checks its heap pointer against the address of one of its own variables.
_CELLS, _DATA, _MODULES = range(0x0100, 0x1100), range(0x1100, 0x4000), range(0x4C00, 0x5000)
_WIDE = range(_DATA.stop, _MODULES.start)  # for allocations that need several windows in a row
WINDOWS = range(_CELLS.start, _MODULES.stop)
"""All that are chosen here. Linux puts nothing of a program's there, so a client can map them at the same address."""

_CELL_BITS = 24
_CELL_COUNT = len(_CELLS) << WINDOW_BITS - _CELL_BITS
_PLENTY = 8192  # windows in use, below which small allocations get their own
# An unsigned index that wraps lands a few windows further on. With this step, those do not hold the next arrays made.
_STEP = 37


class Placement:
    def __init__(self, offset: int) -> None:
        """`offset` sets where the rotation starts."""
        self._windows: set[int] = set()
        self._cells: set[int] = set()
        self._cursors = {_DATA: offset % len(_DATA), _WIDE: offset % len(_WIDE), _MODULES: 0}
        self._cell_cursor = offset << 8

    def take(self, size: int, *, module: bool = False) -> int:
        if size <= CELL_REACH and not module and len(self._windows) >= _PLENTY:
            return self._take_cell()
        count = window_count(size)
        for zone in (_MODULES if module else _WIDE if count > 1 else _DATA, _DATA, _WIDE):
            if window := self._take_windows(zone, count):
                return window << WINDOW_BITS
        raise OutOfMemory(f"no room for {size:,} more bytes in the session's address space")

    def give(self, address: int, size: int) -> None:
        window = address >> WINDOW_BITS
        if window in _CELLS:
            self._cells.remove(address)
        else:
            self._windows.difference_update(range(window, window + window_count(size)))

    def _take_windows(self, zone: range, count: int) -> int | None:
        for _ in zone:
            first = zone[self._cursors[zone]]
            self._cursors[zone] = (self._cursors[zone] + _STEP) % len(zone)
            wanted = range(first, first + count)
            if wanted.stop <= zone.stop and self._windows.isdisjoint(wanted):
                self._windows.update(wanted)
                return first
        return None

    def _take_cell(self) -> int:
        """At least half of them are free."""
        while True:
            self._cell_cursor = (self._cell_cursor + 1) % _CELL_COUNT
            address = (_CELLS.start << WINDOW_BITS) + (self._cell_cursor << _CELL_BITS)
            if address not in self._cells:
                self._cells.add(address)
                return address


def window_count(size: int) -> int:
    # Half a window stays unmapped after the end, so that an overrun never lands in the next allocation.
    return ((size + WINDOW_BYTES // 2) >> WINDOW_BITS) + 1


def has_own_windows(address: int) -> bool:
    return _DATA.start <= address >> WINDOW_BITS < _MODULES.stop
