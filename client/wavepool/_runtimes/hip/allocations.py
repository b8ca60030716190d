"""Every range of memory that HIP knows of, and transfers between boxes of them."""

import bisect
import enum
import itertools
import operator
import weakref
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from wavepool._runtimes.hip.markers import Marker
from wavepool._runtimes.hip.status import Refusal, require
from wavepool._runtimes.memory import Block, Memory, Registration, Transfers, VirtualMemory
from wavepool._wire.waiting import block

_ROWS_AT_ONCE = 4096
_SHORT_ROW = 64 << 10
_numbers = itertools.count(1)
_address = operator.attrgetter("address")


class Kind(enum.Enum):
    DEVICE = enum.auto()
    VARIABLE = enum.auto()
    MAPPED = enum.auto()
    IMPORTED = enum.auto()
    PINNED = enum.auto()
    MANAGED = enum.auto()
    REGISTERED = enum.auto()


class Owner(Protocol):
    """A pool or a graph, to which a block goes back when it is freed."""

    def release(self, allocation: "Allocation", last_use: Marker, stream: object, /) -> None: ...


@dataclass(eq=False)
class Allocation:
    address: int
    size: int
    kind: Kind
    device: int
    flags: int = 0
    backing: Block[None] | Registration[None] | None = None
    owner: Owner | None = None
    live: bool = True
    """False while a pool or a graph keeps it for later."""
    in_graph: bool = False
    permanent: bool = False
    """A __managed__ variable, which the program cannot free."""
    last_use: Marker | None = None
    synchronous: bool = False
    advice: dict[tuple[int, int], dict[int, int]] = field(default_factory=dict)
    """For an attribute of managed memory and a device, its value on each page that has one."""
    number: int = field(default_factory=_numbers.__next__)

    @property
    def on_host(self) -> bool:
        return self.kind in (Kind.PINNED, Kind.MANAGED, Kind.REGISTERED)


class Region(NamedTuple):
    """Slices of rows of bytes."""

    address: int
    width: int
    height: int = 1
    depth: int = 1
    pitch: int = 0
    slice_pitch: int = 0

    @property
    def size(self) -> int:
        return self.width * self.height * self.depth

    @property
    def span(self) -> int:
        return (self.depth - 1) * self.slice_pitch + (self.height - 1) * self.pitch + self.width

    def rows(self) -> Iterator[int]:
        for z in range(self.depth):
            for y in range(self.height):
                yield self.address + z * self.slice_pitch + y * self.pitch


class Allocations:
    def __init__(self, memory: Memory[None]) -> None:
        self.memory = memory
        self.virtual = VirtualMemory(memory)
        self.transfers = Transfers(memory, self.virtual)
        self._process, self._session = memory.host.process, memory.host.session
        self._all: list[Allocation] = []
        self._unwanted: deque[Allocation] = deque()

    def __iter__(self) -> Iterator[Allocation]:
        return iter(list(self._all))

    def find(self, address: int) -> Allocation | None:
        index = bisect.bisect_right(self._all, address, key=_address)
        found = self._all[index - 1] if index else None
        if found and address < found.address + found.size:
            return found if found.live or found.in_graph else None
        # Registered ranges may lie within one another.
        outer = self.memory.registered.find(address) if found and found.kind is Kind.REGISTERED else None
        return next((each for each in self._all if each.backing is outer), None) if outer else None

    def get(self, address: int) -> Allocation:
        if found := self.find(address):
            return found
        raise Refusal(reason=f"{address:#x} is not in memory that HIP has allocated or registered")

    def check(self, region: Region) -> Allocation | None:
        """The allocation that holds it all, or None for the program's ordinary memory."""
        require(region.address, reason="a pointer is null")
        found = self.find(region.address)
        if found and found.kind is Kind.MAPPED:
            self.transfers.check(region.address, region.span)
        elif found and (past := region.address + region.span - found.address - found.size) > 0:
            where = f"the allocation of {found.size:,} bytes at {found.address:#x}"
            raise Refusal(reason=f"{region.span:,} bytes at {region.address:#x} end {past:,} bytes past {where}")
        return found

    def allocate(self, size: int, kind: Kind, device: int, call: str, flags: int = 0) -> Allocation:
        self.collect()
        visible, unwritten = kind is not Kind.DEVICE, "Malloc" in call
        origin = call if unwritten and not call.endswith("Async") else ""  # a pool keeps what it has been given back
        backing = self.memory.allocate(
            size, f"a {call} block", None, visible=visible, unwritten=unwritten, origin=origin
        )
        return self.adopt(Allocation(backing.address, size, kind, device, flags, backing))

    def adopt(self, allocation: Allocation) -> Allocation:
        if allocation.size:
            bisect.insort(self._all, allocation, key=_address)
        return allocation

    def free(self, allocation: Allocation) -> None:
        index = bisect.bisect_left(self._all, allocation.address, key=_address)
        while index < len(self._all) and self._all[index].address == allocation.address:
            if self._all[index] is allocation:
                del self._all[index]
            index += 1
        backing, allocation.backing, allocation.live = allocation.backing, None, False
        if isinstance(backing, Block):
            self.memory.free(backing)
        elif backing:
            self.memory.registered.remove(backing)

    def free_after(self, allocation: Allocation, last_use: Marker) -> None:
        allocation.live, allocation.last_use = False, last_use
        self._unwanted.append(allocation)

    def free_with(self, allocation: Allocation, keeper: object) -> None:
        weakref.finalize(keeper, self._unwanted.append, allocation).atexit = False

    def collect(self) -> None:
        """Frees what is no longer wanted, unless the device may still use it."""
        for _ in range(len(self._unwanted)):
            allocation = self._unwanted.popleft()
            if allocation.last_use is None or allocation.last_use.done:
                self.free(allocation)
            else:
                self._unwanted.append(allocation)

    # The rest runs without the program's lock.

    def read(self, address: int, size: int) -> bytes:
        if not self._only_on_device(address):
            return self._process.read(address, size)
        self._session.read_into(address, data := bytearray(size))
        return bytes(data)

    def copy_region(self, to: Region, origin: Region) -> None:
        if to.span == origin.span == to.size:
            return self.transfers.copy(to.address, origin.address, to.size)
        rows = zip(to.rows(), origin.rows(), strict=True)
        if to.width > _SHORT_ROW or not self._only_on_device(origin.address) or self._only_on_device(to.address):
            for destination, source in rows:
                self.transfers.copy(destination, source, to.width)
            return
        # A round trip for each row would take most of the time.
        connection = self._session.context.connection
        while batch := [(*row, memoryview(bytearray(to.width))) for row in itertools.islice(rows, _ROWS_AT_ONCE)]:
            replies = [connection.read(source, buffer) for _, source, buffer in batch]
            for reply, (destination, _, buffer) in zip(replies, batch, strict=True):
                block(reply.get())
                self._process.write(destination, buffer)

    def fill_region(self, to: Region, pattern: bytes) -> None:
        if to.span == to.size:
            return self.transfers.fill(to.address, to.size, pattern)
        for row in to.rows():
            self.transfers.fill(row, to.width, pattern)

    def _only_on_device(self, address: int) -> bool:
        found = self.memory.find(address)
        return self.transfers.on_device(address) and not (found and found.pages)
