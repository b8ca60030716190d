"""Writes the bounds table, which generated code reads. abi/bounds.py has its layout."""

import bisect
import ctypes
import mmap
from array import array

from wavepool_server.abi.bounds import ROWS, WINDOW_BITS, Bounds, Division, Part, Row
from wavepool_server.memory.host import address_of

_PART_WORDS = ctypes.sizeof(Part) // 8


class BoundsTable:
    def __init__(self) -> None:
        self._pages = mmap.mmap(-1, ctypes.sizeof(Bounds), flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
        self._table = Bounds.from_buffer(self._pages)
        self._parts: dict[int, array[int]] = {}
        self.address = address_of(self._pages)

    def set_window(self, window: int, row: Row) -> None:
        assert window < ROWS - 1
        self._table.rows[window] = row

    def set_part(self, window: int, part: Part) -> None:
        """Adds a part to a divided window, or replaces the one with the same start."""
        assert window < ROWS - 1
        words = self._parts.setdefault(window, array("Q"))
        at = self._position(words, part.start)
        words[at : at + _PART_WORDS * (words[at : at + 1] == array("Q", [part.start]))] = array("Q", bytes(part))
        self._publish(window)

    def remove_part(self, window: int, start: int) -> None:
        words = self._parts[window]
        at = self._position(words, start)
        del words[at : at + _PART_WORDS]
        self._publish(window)

    def parts_around(self, address: int) -> tuple[int | None, int | None]:
        """Where the last part of its window starts that starts at or before an address, and where the next does."""
        window = address >> WINDOW_BITS
        if window not in self._parts:
            return None, None
        words, base = self._parts[window], window << WINDOW_BITS
        at = self._position(words, address - base + 1)
        return base + words[at - _PART_WORDS] if at else None, base + words[at] if at < len(words) else None

    def _position(self, words: "array[int]", start: int) -> int:
        return _PART_WORDS * bisect.bisect_left(range(0, len(words), _PART_WORDS), start, key=words.__getitem__)

    def _publish(self, window: int) -> None:
        address, length = self._parts[window].buffer_info()
        self._table.divisions[window] = Division(parts=address, count=length // _PART_WORDS)
        first = Part.from_address(address) if length else None
        self._table.rows[window] = first.row if first and first.start == 0 else Row()
        if not length:
            del self._parts[window]
