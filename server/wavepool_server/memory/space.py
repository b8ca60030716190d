"""The address space that kernels see.

Invariant: the bounds table describes exactly the live bytes, and generated code reaches host memory through that table
alone. It changes only between the engine's steps, while no wave runs.
"""

from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

from wavepool.errors import InvalidArgument, MemoryQuotaExceeded, OutOfMemory, QuotaExceeded
from wavepool_server.abi.bounds import ROWS, WINDOW_BITS, WINDOW_BYTES, Part, Row
from wavepool_server.isa.block import SCRATCH_WINDOW
from wavepool_server.memory import placement, wording
from wavepool_server.memory.bounds import BoundsTable
from wavepool_server.memory.host import HostHeap, HostMemory
from wavepool_server.memory.placement import CELL_REACH, MAX_ALLOCATIONS, Placement, has_own_windows
from wavepool_server.memory.watcher import Watcher
from wavepool_server.memory.wording import Extent

_LEAST_COST = 1024  # about what it takes to remember an allocation
_REMEMBERED = 4096  # freed allocations that messages can still name


class Quota(Protocol):
    """Limits on "memory", "queues" and "signals". `take` raises when one would be passed."""

    def take(self, kind: str, amount: int, /) -> None: ...

    def give(self, kind: str, amount: int, /) -> None: ...

    def count(self, kind: str, amount: int, /) -> None: ...


@dataclass(slots=True, eq=False)
class Allocation:
    address: int
    size: int
    label: str
    backing: HostMemory
    cost: int = 0  # what it counts against the session's limit
    writable: range = range(0)  # the offsets that kernels may write

    @property
    def host(self) -> int:
        return self.backing.address

    @property
    def view(self) -> memoryview:
        return self.backing.view

    @property
    def extent(self) -> Extent:
        return Extent(self.address, self.size, self.label)

    def __str__(self) -> str:
        return str(self.extent)


class AddressSpace:
    def __init__(self, limit_bytes: int | None = None, quota: Quota | None = None, *, offset: int = 0):
        """Spaces with different offsets give out different addresses."""
        self.limit_bytes = limit_bytes
        self.used_bytes = 0
        self.reclaimers: list[Callable[[], None]] = []
        """Each gives back memory that is kept only to save time. They are called before a request is refused."""
        self.watcher = Watcher()
        self._quota = quota
        self._table = BoundsTable()
        self.table_address = self._table.address
        self._placement = Placement(offset)
        self._heap = HostHeap()
        self._starts: dict[int, Allocation] = {}  # by the address of each of its rows and parts in the table
        self.allocations = 0
        self._freed: OrderedDict[int, Extent] = OrderedDict()

    def charge(self, size: int) -> None:
        """Count host memory against the session's limit."""
        try:
            self._charge(size)
        except QuotaExceeded:
            self.reclaim()
            self._charge(size)

    def refund(self, size: int) -> None:
        self.used_bytes -= size
        if self._quota is not None:
            self._quota.give("memory", size)

    def reclaim(self) -> None:
        for reclaimer in self.reclaimers:
            reclaimer()

    def allocate(
        self, size: int, label: str, *, writable: bool = True, module: bool = False, backing: HostMemory | None = None
    ) -> Allocation:
        """Zeroed memory, at an address aligned to 16 MiB. The caller charges for any `backing` that it supplies."""
        self._check_count()
        cost = max(0 if backing else size, _LEAST_COST)
        self.charge(cost)
        address = None
        try:
            address = self._placement.take(size, module=module)
            try:
                backing = backing or self._heap.take(size)
            except (OSError, OverflowError, MemoryError) as error:
                raise OutOfMemory(f"the server cannot provide {size:,} bytes of device memory: {error}") from None
        except OutOfMemory:
            if address:
                self._placement.give(address, size)
            self.refund(cost)
            raise
        return self._add(Allocation(address, size, label, backing, cost), writable)

    def attach(self, address: int, backing: HostMemory, label: str, *, writable: bool = True) -> Allocation:
        """Shows kernels the caller's memory at an address of the client's own."""
        size = backing.view.nbytes
        windows = range(address >> WINDOW_BITS, (address + size - 1 >> WINDOW_BITS) + 1)
        reserved = (placement.WINDOWS, range(SCRATCH_WINDOW, SCRATCH_WINDOW + 1), range(ROWS - 1, 1 << 64))
        if not size or not address or any(windows.start < each.stop and each.start < windows.stop for each in reserved):
            raise InvalidArgument(f"kernels cannot be given {size:,} bytes at {address:#x}: the address is reserved")
        for window in windows:
            last = self._before(min(address + size, window + 1 << WINDOW_BITS) - 1)
            if last and last.address + last.size > address:
                raise InvalidArgument(f"{size:,} bytes at {address:#x} overlap {last}")
        self._check_count()
        self.charge(_LEAST_COST)
        return self._add(Allocation(address, size, label, backing, _LEAST_COST), writable)

    def protect(self, allocation: Allocation, start: int, end: int) -> None:
        """Let kernels write only the offsets from `start` up to `end`."""
        allocation.writable = range(start, end)
        for first in _starts(allocation):
            window = first >> WINDOW_BITS
            skipped = (window << WINDOW_BITS) - allocation.address
            read_end, write_end, write_start = (max(0, offset - skipped) for offset in (allocation.size, end, start))
            row = Row(host=allocation.host + skipped, read_end=read_end, write_end=write_end, write_start=write_start)
            if has_own_windows(first):
                self._table.set_window(window, row)
            else:
                self._table.set_part(window, Part(start=first % WINDOW_BYTES, row=row))

    def move(self, allocation: Allocation, backing: HostMemory) -> None:
        """Puts other memory of the same size behind an allocation."""
        self._heap.released(allocation.backing)
        allocation.backing = backing
        self.protect(allocation, allocation.writable.start, allocation.writable.stop)

    def free(self, address: int) -> None:
        allocation = self._starts.get(address)
        if allocation is None or allocation.address != address:
            raise InvalidArgument(f"cannot free {address:#x}, which is {self.describe(address)}")
        self.watcher.unmapped(allocation)
        for first in _starts(allocation):
            del self._starts[first]
            if has_own_windows(first):
                self._table.set_window(first >> WINDOW_BITS, Row())
            else:
                self._table.remove_part(first >> WINDOW_BITS, first % WINDOW_BYTES)
        if address >> WINDOW_BITS in placement.WINDOWS:
            self._placement.give(address, allocation.size)
        self._count(-1)
        self._freed[address] = allocation.extent._replace(freed=True)
        if len(self._freed) > _REMEMBERED:
            self._freed.popitem(last=False)
        self._heap.released(allocation.backing)
        self.refund(allocation.cost)

    def find(self, address: int) -> Allocation | None:
        """The allocation that holds an address, or that ends before it with only its own margin between."""
        if has_own_windows(address):
            return self._starts.get(address & -WINDOW_BYTES)
        allocation = self._before(address)
        margin = CELL_REACH if address >> WINDOW_BITS in placement.WINDOWS else 0
        return allocation if allocation and address < allocation.address + allocation.size + margin else None

    def view(self, address: int, size: int, *, write: bool = False) -> memoryview:
        """The bytes at an address. With `write`, only if a kernel could write them."""
        allocation = self.find(address)
        if allocation is None:
            raise InvalidArgument(f"address {address:#x} is {self.describe(address)}")
        offset = address - allocation.address
        if size < 0 or offset + size > allocation.size:
            past = offset + size - allocation.size
            raise InvalidArgument(f"{size:,} bytes at {address:#x} end {past:,} bytes past the end of {allocation}")
        if write and size:
            if offset < allocation.writable.start or offset + size > allocation.writable.stop:
                raise InvalidArgument(f"address {address:#x} is in a read-only part of {allocation.label}")
            allocation.backing.expect_writes(offset, offset + size)
        return allocation.backing.view[offset : offset + size]

    def expect_writes(self, address: int, size: int) -> None:
        """A hint that memory is about to be filled."""
        if allocation := self.find(address):
            allocation.backing.expect_writes(address - allocation.address, address - allocation.address + size)

    def writable(self, address: int, size: int = 1) -> bool:
        """Whether a kernel may write these bytes."""
        allocation = self.find(address)
        if allocation is None:
            return False
        return allocation.writable.start <= address - allocation.address <= allocation.writable.stop - size

    def describe(self, address: int, names: Mapping[int, str] | None = None) -> str:
        """Where an address lies, to follow "is". `names` says what a kernel calls pointers, by their values."""
        return wording.describe(address, names or {}, self._nearest)

    def _nearest(self, address: int) -> Extent | None:
        """The allocation, live or lately freed, that an address is in or has most likely missed."""
        reach = WINDOW_BYTES // 2 if has_own_windows(address + WINDOW_BYTES // 2) else CELL_REACH
        starts = (address & -WINDOW_BYTES, (address | WINDOW_BYTES - 1) + 1, *self._table.parts_around(address))
        candidates = [self._starts[start].extent for start in starts if start in self._starts]
        candidates += (each for each in self._freed.values() if -reach < address - each.address < each.size + reach)
        nearest = min(candidates, key=lambda each: each.distance(address), default=None)
        return nearest if nearest and nearest.distance(address) <= reach else None

    def _before(self, address: int) -> Allocation | None:
        start, _ = self._table.parts_around(address)
        return None if start is None else self._starts[start]

    def _add(self, allocation: Allocation, writable: bool) -> Allocation:
        self._starts.update(dict.fromkeys(_starts(allocation), allocation))
        self._freed.pop(allocation.address, None)
        self._count(1)
        self.protect(allocation, 0, allocation.size if writable else 0)
        return allocation

    def _count(self, change: int) -> None:
        self.allocations += change
        if self._quota is not None:
            self._quota.count("allocations", change)

    def _check_count(self) -> None:
        if self.allocations >= MAX_ALLOCATIONS:
            self.reclaim()
        if self.allocations >= MAX_ALLOCATIONS:
            raise OutOfMemory(f"the session has reached the limit of {MAX_ALLOCATIONS:,} allocations")

    def _charge(self, size: int) -> None:
        if self.limit_bytes is not None and self.used_bytes + size > self.limit_bytes:
            raise MemoryQuotaExceeded(
                f"{size:,} more bytes of device memory would pass the session's limit of {self.limit_bytes:,}; "
                f"{self.used_bytes:,} are in use"
            )
        if self._quota is not None:
            self._quota.take("memory", size)
        self.used_bytes += size


def _starts(allocation: Allocation) -> Iterator[int]:
    """Its first address in each of its windows."""
    address, size = allocation.address, allocation.size
    end = address + (placement.window_count(size) << WINDOW_BITS if has_own_windows(address) else size)
    yield address
    yield from range((address | WINDOW_BYTES - 1) + 1, end, WINDOW_BYTES)
