"""Virtual memory management: the program reserves addresses, and maps physical memory there.

Physical memory is an allocation whose own address the program never learns. It lasts while the program holds it or has
it mapped.
"""

import enum
import mmap
import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Generic

from wavepool._runtimes.memory.blocks import Block, Memory
from wavepool._runtimes.memory.registered import Details
from wavepool._wire.pages import File
from wavepool.errors import InvalidArgument
from wavepool.v1 import session_pb2 as pb
from wavepool.v1.wire import HANDLE_BYTES

GRANULE = mmap.PAGESIZE


class Access(enum.IntEnum):
    NONE = 0
    READ = 1
    READ_WRITE = 3


@dataclass(eq=False)
class Mapped(Generic[Details]):
    address: int
    size: int
    physical: Block[Details]
    offset: int
    access: dict[int, Access] = field(default_factory=dict)
    """By device. They share one address space, so each gets the most that any has."""


class VirtualMemory(Generic[Details]):
    """Each method raises InvalidArgument, and changes nothing, if its arguments do not fit."""

    def __init__(self, memory: Memory[Details]) -> None:
        self._memory, self._helper = memory, memory.host.helper
        self._lock = threading.RLock()
        self.reservations: dict[int, int] = {}
        """Their sizes, by address."""
        self._mapped: dict[int, Mapped[Details]] = {}
        self._holds: dict[Block[Details], int] = {}

    def reserve(self, size: int, alignment: int = 0, wish: int = 0) -> int:
        _check_granules(size, wish)
        if alignment & alignment - 1:
            raise InvalidArgument(f"an alignment must be a power of two, not {alignment:,}")
        with self._lock:
            address = self._helper.reserve_addresses(size, max(alignment, GRANULE), wish)
            self.reservations[address] = size
            return address

    def unreserve(self, address: int, size: int) -> None:
        with self._lock:
            if self.reservations.get(address) != size:
                raise InvalidArgument(f"{size:,} bytes at {address:#x} are not one whole reservation")
            if self._within(address, size):
                raise InvalidArgument(f"the reservation at {address:#x} still has memory mapped")
            del self.reservations[address]
            self._helper.unmap_pages(address, size)

    def reserved(self, address: int, size: int = 1) -> bool:
        with self._lock:
            return any(start <= address <= start + length - size for start, length in self.reservations.items())

    def create(self, size: int, details: Details) -> Block[Details]:
        """Physical memory, held once."""
        _check_granules(size)
        return self.retain(self._memory.allocate(size, "physical memory", details))

    def export_file(self, physical: Block[Details]) -> int:
        """A new descriptor of the program's, for it to pass to another process. Its file holds only a handle."""
        file = File(os.memfd_create("wavepool-handle"))
        os.write(file.descriptor, self._memory.export(physical))
        return self._helper.give_file(file)

    def import_file(self, descriptor: int, details: Details) -> Block[Details]:
        """Physical memory, held once, from such a descriptor."""
        handle = self._helper.read_file(descriptor, HANDLE_BYTES + 1)
        if len(handle) != HANDLE_BYTES:
            raise InvalidArgument(f"descriptor {descriptor} is not that of exported memory")
        return self.retain(self._memory.import_(handle, "imported physical memory", details))

    def physical(self, address: int) -> Block[Details]:
        """That which the program holds, by its own address, which serves as a handle."""
        block = self._memory.find(address)
        if block is None or block.address != address or not self._holds.get(block):
            raise InvalidArgument(f"{address:#x} is not the handle of physical memory")
        return block

    def retain(self, physical: Block[Details]) -> Block[Details]:
        with self._lock:
            self._holds[physical] = self._holds.get(physical, 0) + 1
        return physical

    def release(self, physical: Block[Details]) -> None:
        with self._lock:
            self._holds[self.physical(physical.address)] -= 1
            self._free_if_unused(physical)

    def map(self, address: int, size: int, physical: Block[Details], offset: int = 0) -> None:
        """Kernels reach it only after `set_access`."""
        _check_granules(size, address, offset)
        with self._lock:
            if offset + size > physical.size:
                raise InvalidArgument(f"{size:,} bytes from offset {offset:,} are more than the memory has")
            if not self.reserved(address, size):
                raise InvalidArgument(f"{size:,} bytes at {address:#x} are not within one reservation")
            if self._within(address, size):
                raise InvalidArgument(f"{size:,} bytes at {address:#x} overlap memory that is mapped already")
            self._mapped[address] = Mapped(address, size, physical, offset)

    def unmap(self, address: int, size: int) -> None:
        with self._lock:
            gone = [self._mapped.pop(each.address) for each in self._exactly(address, size)]
            for physical in {each.physical for each in gone}:
                self._publish(physical)
                self._free_if_unused(physical)

    def set_access(self, address: int, size: int, access: Mapping[int, Access]) -> None:
        with self._lock:
            mapped = self._exactly(address, size)
            for each in mapped:
                each.access.update(access)
            for physical in {each.physical for each in mapped}:
                self._publish(physical)

    def find(self, address: int) -> Mapped[Details] | None:
        with self._lock:
            return next(iter(self._within(address, 1)), None)

    def _within(self, address: int, size: int) -> list[Mapped[Details]]:
        return [each for each in self._mapped.values() if address - each.size < each.address < address + size]

    def _exactly(self, address: int, size: int) -> list[Mapped[Details]]:
        found = self._within(address, size)
        inside = all(address <= each.address <= address + size - each.size for each in found)
        if not (found and inside and sum(each.size for each in found) == size):
            raise InvalidArgument(f"{size:,} bytes at {address:#x} are not made of whole mappings")
        return found

    def _publish(self, physical: Block[Details]) -> None:
        command = pb.Command(map=pb.Map(address=physical.address))
        for each in self._mapped.values():
            if each.physical is physical and (access := max(each.access.values(), default=Access.NONE)):
                read_only, label = access == Access.READ, "mapped virtual memory"
                command.map.mappings.add(
                    address=each.address, size=each.size, offset=each.offset, read_only=read_only, label=label
                )
        self._memory.host.commands.ask(command)

    def _free_if_unused(self, physical: Block[Details]) -> None:
        if not self._holds[physical] and all(each.physical is not physical for each in self._mapped.values()):
            del self._holds[physical]
            self._memory.free(physical)


def _check_granules(size: int, *others: int) -> None:
    if not size or any(number % GRANULE for number in (size, *others)):
        raise InvalidArgument(f"sizes, addresses and offsets must be multiples of {GRANULE:,}, and a size cannot be 0")
