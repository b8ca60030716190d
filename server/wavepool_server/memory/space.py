"""The address space that kernels see.

Invariant: row `address >> 32` of the table describes exactly the live bytes of that 4 GiB slot, and generated code
reaches host memory through the table alone. Rows change only between the engine's steps, while no wave runs.
"""

import ctypes
import mmap
import struct
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from wavepool.errors import InvalidArgument, MemoryQuotaExceeded, OutOfMemory

SLOT_BITS = 32
SLOT_BYTES = 1 << SLOT_BITS
TABLE_ROWS = 0x8000
FIRST_SLOT, END_SLOT = 0x0100, 0x5000
# Modules lie above data, as on ROCm, where a later mapping is a lower one. LLVM 19's OpenMP device runtime depends on
# that: it checks its heap pointer against the address of one of its own variables.
_FIRST_MODULE_SLOT = 0x4C00
SPARE_BYTES = 64  # readable after the end, for scalar loads that the compiler widened

# The host pointer of the slot's byte 0, the bytes readable and writable from there, and the first writable offset.
_ROW = struct.Struct("<4Q")
_HUGE_PAGE = 2 << 20
_MAPPING = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | getattr(mmap, "MAP_NORESERVE", 0x4000)


class Quota(Protocol):
    """Limits on "memory", "queues" and "signals". `take` raises when one would be passed."""

    def take(self, kind: str, amount: int, /) -> None: ...

    def give(self, kind: str, amount: int, /) -> None: ...


class Allocation(NamedTuple):
    address: int
    size: int
    host: int
    view: memoryview
    label: str


class AddressSpace:
    def __init__(self, limit_bytes: int | None = None, quota: Quota | None = None, *, first_slot: int = FIRST_SLOT):
        self.limit_bytes = limit_bytes
        self.used_bytes = 0
        self._quota = quota
        self._table, self.table_address = _map(TABLE_ROWS * _ROW.size, 0)
        self._live: dict[int, Allocation] = {}
        self._freed: dict[int, tuple[int, int, str]] = {}
        self._cursors = {False: first_slot, True: _FIRST_MODULE_SLOT}  # by whether it is for a module

    def charge(self, size: int) -> None:
        """Count host memory against the session's limit."""
        if self.limit_bytes is not None and self.used_bytes + size > self.limit_bytes:
            raise MemoryQuotaExceeded(
                f"{size:,} more bytes of device memory would pass the session's limit of {self.limit_bytes:,}; "
                f"{self.used_bytes:,} are in use"
            )
        if self._quota:
            self._quota.take("memory", size)
        self.used_bytes += size

    def refund(self, size: int) -> None:
        self.used_bytes -= size
        if self._quota:
            self._quota.give("memory", size)

    def allocate(self, size: int, label: str, *, writable: bool = True, module: bool = False) -> Allocation:
        """Zeroed memory at the start of a slot of its own."""
        slots = self._find_slots(_slot_count(size), size, module)
        self.charge(_cost(size))
        try:
            view, host = _map(size, slots.start)
        except (OSError, OverflowError, MemoryError) as error:
            self.refund(_cost(size))
            raise OutOfMemory(f"the server cannot provide {size:,} bytes of device memory: {error}") from None
        allocation = Allocation(slots.start << SLOT_BITS, size, host, view, label)
        for slot in slots:
            self._live[slot] = allocation
            self._freed.pop(slot, None)
        self._cursors[module] = slots.stop
        self.protect(allocation, 0, size if writable else 0)
        return allocation

    def protect(self, allocation: Allocation, start: int, end: int) -> None:
        """Let kernels write only the offsets from `start` up to `end`."""
        for slot in _slots(allocation):
            skipped = (slot << SLOT_BITS) - allocation.address
            limits = (max(0, offset - skipped) for offset in (allocation.size, end, start))
            _ROW.pack_into(self._table, slot * _ROW.size, allocation.host + skipped, *limits)

    def free(self, address: int) -> None:
        allocation = self.find(address)
        if allocation is None or allocation.address != address:
            raise InvalidArgument(f"cannot free {address:#x}, which is {self.describe(address)}")
        for slot in _slots(allocation):
            _ROW.pack_into(self._table, slot * _ROW.size, 0, 0, 0, 0)
            del self._live[slot]
            self._freed[slot] = (address, allocation.size, allocation.label)
        self.refund(_cost(allocation.size))  # the pages go with the last view of them

    def find(self, address: int) -> Allocation | None:
        """The allocation that owns the address's slot, even if it ends before the address."""
        return self._live.get(address >> SLOT_BITS)

    def view(self, address: int, size: int, *, write: bool = False) -> memoryview:
        """The bytes at an address. With `write`, only if a kernel could write them."""
        allocation = self._live.get(address >> SLOT_BITS)
        if allocation is None:
            raise InvalidArgument(f"address {address:#x} is {self.describe(address)}")
        offset = address - allocation.address
        if size < 0 or offset + size > allocation.size:
            raise InvalidArgument(
                f"{size:,} bytes at {address:#x} end {offset + size - allocation.size:,} bytes past the end of "
                f"{allocation.label} ({allocation.size:,} bytes at {allocation.address:#x})"
            )
        if write and size and not self.writable(address, size):
            raise InvalidArgument(f"address {address:#x} is in a read-only part of {allocation.label}")
        return allocation.view[offset : offset + size]

    def writable(self, address: int, size: int = 1) -> bool:
        """Whether a kernel may write these bytes."""
        slot, offset = divmod(address, SLOT_BYTES)
        if slot not in self._live:
            return False
        _, _, end, start = _ROW.unpack_from(self._table, slot * _ROW.size)
        return bool(start <= offset and offset + size <= end)

    def describe(self, address: int, names: Mapping[int, str] | None = None) -> str:
        """Where an address lies, to follow "is". `names` gives better names for allocations, by a slot of theirs."""
        if address < 1 << 20:
            return "a null pointer" + (f" plus {address:,} bytes" if address else "")
        # An address in the upper half of a slot is more likely to have fallen short of the next one.
        for slot in (address >> SLOT_BITS, (address + SLOT_BYTES // 2) >> SLOT_BITS):
            live = self._live.get(slot)
            known = (live.address, live.size, live.label) if live else self._freed.get(slot)
            if known is None:
                continue
            start, size, label = known
            offset = address - start
            if offset >= size + SLOT_BYTES // 2:
                continue
            owned = range(start >> SLOT_BITS, (start >> SLOT_BITS) + _slot_count(size))
            name = next((f"{names[each]}, " for each in owned if each in names), "") if names else ""
            what = f"{name}{label} ({size:,} bytes at {start:#x})" + ("" if live else ", which has been freed")
            if offset < 0:
                return f"{-offset} bytes before the start of {what}"
            if offset >= size:
                return f"{offset - size} bytes past the end (offset {offset}) of {what}"
            return f"at offset {offset} of {what}"
        return "in no allocation of this session"

    def _find_slots(self, count: int, size: int, module: bool) -> range:
        """Take slots in rotation, so that a freed one stays unmapped for as long as can be."""
        low, high = (_FIRST_MODULE_SLOT, END_SLOT) if module else (FIRST_SLOT, _FIRST_MODULE_SLOT)
        for first, end in ((self._cursors[module], high), (low, high), (FIRST_SLOT, END_SLOT)):
            start = first
            for slot in range(first, end):
                if slot in self._live:
                    start = slot + 1
                elif slot + 1 - start == count:
                    return range(start, slot + 1)
        raise OutOfMemory(
            f"no room for {size:,} more bytes in the address space, which holds {END_SLOT - FIRST_SLOT:,} "
            "allocations at most"
        )


def _slot_count(size: int) -> int:
    # Half a slot stays unmapped after the end, so that an overrun never lands in the next allocation.
    return ((size + SLOT_BYTES // 2) >> SLOT_BITS) + 1


def _slots(allocation: Allocation) -> range:
    first = allocation.address >> SLOT_BITS
    return range(first, first + _slot_count(allocation.size))


def _cost(size: int) -> int:
    return max(size, mmap.PAGESIZE)


def _map(size: int, slot: int) -> tuple[memoryview, int]:
    """Zeroed pages, backed lazily, and their host address."""
    huge = size >= _HUGE_PAGE
    pages = mmap.mmap(-1, size + SPARE_BYTES + (2 * _HUGE_PAGE if huge else 0), flags=_MAPPING)
    host = ctypes.addressof(ctypes.c_char.from_buffer(pages))
    skip = 0
    if huge:
        try:  # noqa: SIM105
            pages.madvise(mmap.MADV_HUGEPAGE)
        except OSError:
            pass  # a kernel without transparent huge pages
        # Staggered, or equal offsets of different arrays would compete for the same cache sets.
        skip = -host % _HUGE_PAGE + slot % 8 * (4096 + 256)
    return memoryview(pages)[skip : skip + size], host + skip
