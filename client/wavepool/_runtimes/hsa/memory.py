"""What HSA knows of a process's memory beyond its extent."""

import threading
from dataclasses import dataclass, field
from typing import NamedTuple

from wavepool._runtimes.hsa.topology import Pool
from wavepool._runtimes.memory import Memory, Registration
from wavepool._wire.pages import whole_pages


@dataclass(eq=False)
class Details:
    pool: Pool | None
    """None for shared virtual memory, which belongs to none."""
    user_data: int = 0
    on_free: list[tuple[int, int, int]] = field(default_factory=list)
    """Callbacks, each with its two arguments."""
    memory_type: int = 0
    """Of physical memory."""


class _Setting(NamedTuple):
    addresses: range
    key: object
    value: int


class SharedVirtualMemory:
    """Ranges of the program's own memory that have been made accessible, as HIP's managed memory is, and their
    attributes. Those are remembered and change nothing else, since no page ever migrates."""

    def __init__(self, memory: Memory[Details]) -> None:
        self._registered = memory.registered
        self._ranges: list[Registration[Details]] = []
        self._settings: list[_Setting] = []  # a later one overrides an earlier
        self._lock = threading.Lock()

    def make_accessible(self, address: int, size: int) -> bool:
        """Whether it was not already."""
        with self._lock:
            if new := not any(each.address <= address <= each.end - size for each in self._ranges):
                self._ranges.append(self._registered.add(address, size, Details(None), "managed memory"))
            return new

    def unmapped(self, address: int, size: int) -> None:
        end = whole_pages(address + size)
        with self._lock:
            self._settings = [each for each in self._settings if not _within(each.addresses, range(address, end))]
            for gone in [each for each in self._ranges if address <= each.address and each.end <= end]:
                self._ranges.remove(gone)
                self._registered.remove(gone, unmapped=True)

    def set(self, addresses: range, key: object, value: int) -> None:
        with self._lock:
            kept = [each for each in self._settings if each.key != key or not _within(each.addresses, addresses)]
            self._settings = [*kept, _Setting(addresses, key, value)]

    def values(self, addresses: range, key: object, default: int) -> frozenset[int]:
        """All that the attribute has anywhere in the range."""
        settings = [each for each in reversed(self._settings) if each.key == key]
        edges = {addresses.start, *(edge for each in settings for edge in (each.addresses.start, each.addresses.stop))}
        return frozenset(
            next((each.value for each in settings if edge in each.addresses), default)
            for edge in edges
            if edge in addresses
        )


def _within(inner: range, outer: range) -> bool:
    return outer.start <= inner.start and inner.stop <= outer.stop
