"""Says where an address lies."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from wavepool_server.abi.bounds import WINDOW_BITS
from wavepool_server.memory.placement import WINDOWS

_ELEMENT_SIZES = range(1, 33)
_MOST_BELOW_ZERO = 1 << 24  # elements
_ADJACENT_BYTES = 16


class Extent(NamedTuple):
    address: int
    size: int
    label: str
    freed: bool = False

    def __str__(self) -> str:
        return f"{self.label} ({self.size:,} bytes at {self.address:#x})" + ", which has been freed" * self.freed

    def distance(self, address: int) -> int:
        """Zero inside."""
        return max(0, self.address - address, address - self.address - self.size + 1)

    def pointers(self, names: Mapping[int, str]) -> list[str]:
        return [name for pointer, name in names.items() if 0 <= pointer - self.address <= self.size]

    def named(self, names: Mapping[int, str]) -> str:
        pointers = self.pointers(names)
        return f"{' and '.join(pointers[:4])}, {self}" if pointers else str(self)


def describe(address: int, names: Mapping[int, str], nearest: Callable[[int], Extent | None]) -> str:
    """`names` has a kernel's pointers, by value. `nearest` finds the allocation in or near which an address is."""
    if address < 1 << 16:
        return f"a null pointer plus {address:,} bytes" if address else "a null pointer"
    extent = nearest(address)
    if not (extent and extent.pointers(names)):
        if wrapped := _wrapped(address, names, nearest):
            return wrapped
        # Registered memory lies among the program's other data, so to be near it is no sign of having missed it.
        if extent and extent.address >> WINDOW_BITS not in WINDOWS and extent.distance(address) > _ADJACENT_BYTES:
            extent = None
    if extent is None:
        return f"a null pointer plus {address:,} bytes" if address < 1 << 20 else "in no allocation of this session"
    offset, what = address - extent.address, extent.named(names)
    if offset < 0:
        return f"{-offset} bytes before the start of {what}"
    if offset >= extent.size:
        return f"{offset - extent.size} bytes past the end (offset {offset}) of {what}"
    return f"at offset {offset} of {what}"


def _wrapped(address: int, names: Mapping[int, str], nearest: Callable[[int], Extent | None]) -> str | None:
    """An unsigned index that goes below zero puts the address 2^32 elements above where it was meant to be."""
    for element in _ELEMENT_SIZES:
        for pointer in names:
            index = (address - pointer) // element - (1 << 32)
            if -_MOST_BELOW_ZERO <= index < 0 and (extent := nearest(pointer)) and extent.pointers(names):
                return (
                    f"2^32 - {-index} elements of {element} bytes from {extent.named(names)}: "
                    f"an index of {index} was probably computed as unsigned"
                )
    return None
