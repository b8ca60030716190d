"""Shadow memory for device memory. A page of it is made when it is first touched, and goes with its allocation."""

import ctypes
from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ..engine.pages import round_up
from ..ir.values import U64, Value, trailing_zeros
from ..memory import Allocation
from .checker import Checker, callback
from .native import PAGE_BITS, PAGE_BYTES, Cells, Native, NeighbouringCells, Row
from .records import Event, words
from .services import Services

_MARGIN = 320  # for scalar loads that run past the end; it also keeps the planes in different cache sets


class PageHeader(ctypes.Structure):
    """The planes follow, from HEADER_BYTES on."""

    _fields_ = words("pitch")


HEADER_BYTES = 64


class ShadowedChecker(Checker):
    """Has `planes` bytes of shadow, which start as zeros, for each byte of the allocations that it `watches`."""

    planes: ClassVar[int]
    single_threaded = True  # a wave's accesses are seen after they happen, so another thread could overtake them

    @classmethod
    def cells(cls, n: Native) -> Iterator[tuple[Row, Cells]]:
        """The rows of an access to device memory, as `Native.rows` has them, in each page that is watched."""
        f, event, window = n.f, n.event, n.window()
        last_number, last_page = f.variable(-1), f.variable()

        def page_of(low: Value) -> Value:
            with f.when((number := (window | low.to(U64)) >> PAGE_BITS) != last_number.value):
                last_number.value, last_page.value = number, n.ask(cls.page, number)
            return U64(last_page.value)

        for row in n.rows():
            offsets = row.offsets & PAGE_BYTES - 1
            if row.start is not None:
                with f.when((page := page_of(row.start)) != 0):
                    pitch, start = f.record(PageHeader, page).pitch, row.start & PAGE_BYTES - 1
                    yield row, NeighbouringCells(f, page + HEADER_BYTES, pitch, offsets, start)
                continue
            left = f.variable(row.lanes)
            with f.block(repeat=True) as leave:
                leave(left.value == 0)
                low = (n.lane_of(event.low, row.first + trailing_zeros(left.value)) & ~3) + row.skip.low
                lanes = left.value & f.bits((row.offsets ^ low) >> PAGE_BITS == 0)
                left.value &= ~lanes
                with f.when((page := page_of(low)) != 0):
                    pitch = f.record(PageHeader, page).pitch
                    yield row._replace(lanes=lanes), Cells(f, page + HEADER_BYTES, pitch, offsets, lanes)

    @classmethod
    def skip_unless_watched(cls, n: Native) -> None:
        """Return at once from an access to an allocation that has no shadow and a window to itself."""
        window = n.lane_of(n.event.high, trailing_zeros(n.event.lanes)).to(U64)
        n.f.finish(0, n.ask(cls.window_is_watched, window) == 0)

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._pages: dict[int, NDArray[np.uint8]] = {}
        self._owners: dict[int, set[Allocation]] = {}  # a program's own memory may share a page
        self._owned: dict[Allocation, list[int]] = {}

    def watches(self, allocation: Allocation) -> bool:
        raise NotImplementedError

    @callback
    def window_is_watched(self, event: Event, window: int) -> int:
        allocation = self.services.sole_owner(window)
        return allocation is None or self.watches(allocation)

    @callback
    def page(self, event: Event, number: int) -> int:
        lanes = (lane for lane in range(event.width) if event.lanes >> lane & 1)
        addresses = (self.services.address_of(event, lane) + end for lane in lanes for end in (0, event.size - 1))
        allocation = self.services.memory.find(next((each for each in addresses if each >> PAGE_BITS == number), 0))
        return int(self._page(allocation, number).ctypes.data) if allocation and self.watches(allocation) else 0

    def shadow(
        self, allocation: Allocation, address: int, size: int, *, make: bool
    ) -> Iterator[tuple[int, NDArray[np.uint8]]]:
        """The planes of a range, a page at a time, each with its address. Without `make`, only the pages there are."""
        numbers = range(address >> PAGE_BITS, (address + size - 1 >> PAGE_BITS) + 1)
        for number in numbers if make else sorted(set(self._owned.get(allocation, ())).intersection(numbers)):
            planes = self._page(allocation, number)[HEADER_BYTES:].reshape(self.planes, -1)
            start = max(address, number << PAGE_BITS)
            end = min(address + size, number + 1 << PAGE_BITS)
            yield start, planes[:, start % PAGE_BYTES : start % PAGE_BYTES + end - start]

    def clear_all(self) -> None:
        for page in self._pages.values():
            page[HEADER_BYTES:] = 0

    def drop(self, allocation: Allocation) -> None:
        for _, planes in self.shadow(allocation, allocation.address, allocation.size, make=False):
            if self.services.sole_owner(allocation.address >> 32) is None:
                planes[:] = 0
        for number in self._owned.pop(allocation, ()):
            self._owners[number].remove(allocation)
            if not self._owners[number]:
                del self._owners[number]
                self.services.charge(-self._pages.pop(number).size)
        self.memo.clear()

    def unmapped(self, allocation: Allocation) -> None:
        self.drop(allocation)

    def _page(self, allocation: Allocation, number: int) -> NDArray[np.uint8]:
        if number not in self._pages:
            # The server's own allocations start a page, and have it to themselves.
            reach = allocation.address + allocation.size - (number << PAGE_BITS)
            size = min(PAGE_BYTES, reach) if self.services.is_placed(allocation) else PAGE_BYTES
            pitch = round_up(max(size, 0), 64) + _MARGIN
            roomy = np.zeros(2 * HEADER_BYTES + self.planes * pitch, np.uint8)
            page = self._pages[number] = roomy[-roomy.ctypes.data % 64 :][
                : -HEADER_BYTES + roomy.size
            ]  # whole cache lines
            PageHeader.from_buffer(page.data).pitch = pitch
            self._owners[number] = set()
            self.services.charge(page.size)
        if allocation not in self._owners[number]:
            self._owners[number].add(allocation)
            self._owned.setdefault(allocation, []).append(number)
        return self._pages[number]
