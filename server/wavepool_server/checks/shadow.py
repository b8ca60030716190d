"""Shadow memory for device memory. A page of it is made when it is first touched, and goes with its allocation."""

import ctypes
from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ..engine.pages import round_up
from ..ir.values import U64, Value, pack, trailing_zeros
from ..memory import Allocation
from .checker import Checker, callback
from .native import PAGE_BITS, PAGE_BYTES, Cells, Native, NeighbouringCells, Row
from .records import Access, Event, words
from .services import Services
from .sites import Site, may_be_global

_CACHE_BITS = 6
_MARGIN = 320  # for scalar loads that run past the end; it also keeps the planes in different cache sets


class PageHeader(ctypes.Structure):
    """The planes follow, from HEADER_BYTES on. The room before them is the checker's."""

    _fields_ = words("pitch")


HEADER_BYTES = 64


class PageCache(ctypes.Structure):
    """Direct-mapped, and lasts for a slice. It starts the `SessionState` of a `ShadowedChecker`."""

    _fields_ = [(name, ctypes.c_uint64 * (1 << _CACHE_BITS)) for name in ("numbers", "pages")]


def cached_page(n: Native, low: Value, high: Value) -> tuple[Value, Value]:
    """Whether the cache has the page for the halves of an address, and where it would."""
    at = n.session_state.address + 8 * ((low >> PAGE_BITS) + 5 * high & (1 << _CACHE_BITS) - 1).to(U64)
    return n.f.load(at) == pack(low, high) >> PAGE_BITS, at + PageCache.pages.offset


def page_at(n: Native, low: Value, high: Value) -> Value:
    """The page for an address that the access reaches, or zero if that is not watched."""
    f, number, (found, at) = n.f, pack(low, high) >> PAGE_BITS, cached_page(n, low, high)
    with f.when(~found, rarely=True):
        f.store(at - PageCache.pages.offset, number)
        f.store(at, n.call(_find_page, number))
    return f.load(at)


def _find_page(n: Native, number: Value) -> Value:
    return n.ask(ShadowedChecker.page, number)


class ShadowedChecker(Checker):
    """Has `planes` bytes of shadow, which start as zeros, for each byte of the allocations that it `watches`."""

    planes: ClassVar[int]
    single_threaded = True  # a wave's accesses are seen after they happen, so another thread could overtake them

    class SessionState(ctypes.Structure):
        _fields_ = [("pages", PageCache)]

    @classmethod
    def cells(cls, n: Native) -> Iterator[tuple[Row, Cells]]:
        """The rows of an access to device memory, as `Native.rows` has them, in each page that is watched."""
        f, event = n.f, n.event
        high = n.lane_of(event.high, trailing_zeros(event.lanes))
        for row in n.rows():
            offsets = row.offsets & PAGE_BYTES - 1
            if row.start is not None:
                with f.when((page := page_at(n, row.start, high)) != 0):
                    pitch, start = f.record(PageHeader, page).pitch, row.start & PAGE_BYTES - 1
                    yield row, NeighbouringCells(f, page + HEADER_BYTES, pitch, offsets, start)
                continue
            left = f.variable(row.lanes)
            with f.block(repeat=True) as leave:
                leave(left.value == 0)
                low = (n.lane_of(event.low, row.first + trailing_zeros(left.value)) & ~3) + row.skip.low
                lanes = left.value & f.bits((row.offsets ^ low) >> PAGE_BITS == 0)
                left.value &= ~lanes
                with f.when((page := page_at(n, low, high)) != 0):
                    pitch = f.record(PageHeader, page).pitch
                    yield row._replace(lanes=lanes), Cells(f, page + HEADER_BYTES, pitch, offsets, lanes)

    @classmethod
    def cares_for(cls, n: Native, window: Value, *, writes: bool) -> Value:
        return n.ask(cls.window_is_watched, window) != 0

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._pages: dict[int, NDArray[np.uint8]] = {}
        self._owners: dict[int, set[Allocation]] = {}  # a program's own memory may share a page
        self._owned: dict[Allocation, list[int]] = {}

    def wants(self, site: Site, access: Access) -> bool:
        return may_be_global(access)

    def watches(self, allocation: Allocation) -> bool:
        raise NotImplementedError

    def page_cleared(self, allocation: Allocation, address: int) -> None:
        """A page is all zeros, as it is when new."""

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
        for number, page in self._pages.items():
            page[ctypes.sizeof(PageHeader) :] = 0
            self.page_cleared(next(iter(self._owners[number])), page.ctypes.data)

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

    def slice_ended(self) -> None:
        ctypes.memset(ctypes.addressof(self.services.session_state(self, PageCache)), 0, PageCache.numbers.size)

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
            self.page_cleared(allocation, page.ctypes.data)
            self._owners[number] = set()
            self.services.charge(page.size)
        if allocation not in self._owners[number]:
            self._owners[number].add(allocation)
            self._owned.setdefault(allocation, []).append(number)
        return self._pages[number]
