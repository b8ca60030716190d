"""Small blocks that share an allocation, and so its bounds check."""

from collections import defaultdict
from typing import NamedTuple

from wavepool_server.memory.space import AddressSpace


class Block(NamedTuple):
    address: int
    view: memoryview


class _Chunk(NamedTuple):
    capacity: int
    spare: list[Block]


class Arena:
    """Blocks are powers of two, of 64 bytes at least, aligned to their size. They keep what was last in them.

    A chunk whose blocks have all come back is freed, unless no other has room for blocks of that size.
    """

    def __init__(
        self,
        memory: AddressSpace,
        label: str,
        *,
        writable: bool = True,
        chunk_bytes: int = 16 << 10,
        gives_way: bool = True,
    ) -> None:
        """Unless it `gives_way`, it keeps its last chunk of each size even when the session runs short of memory."""
        self._memory = memory
        self._label = label
        self._writable = writable
        self._chunk_bytes = chunk_bytes
        self._chunks: dict[int, _Chunk] = {}  # by address
        self._with_room: defaultdict[int, dict[int, _Chunk]] = defaultdict(dict)  # by block size, and then address
        if gives_way:
            memory.reclaimers.append(self._free_unused)

    def take(self, size: int) -> Block:
        size = 1 << ((size - 1) | 63).bit_length()
        with_room = self._with_room[size]
        address, chunk = with_room.popitem() if with_room else self._add_chunk(size)
        block = chunk.spare.pop()
        if chunk.spare:
            with_room[address] = chunk
        return block

    def give(self, block: Block) -> None:
        size = len(block.view)
        address = block.address & -max(size, self._chunk_bytes)
        with_room = self._with_room[size]
        chunk = with_room[address] = self._chunks[address]
        chunk.spare.append(block)
        if len(chunk.spare) == chunk.capacity and (len(with_room) > 1 or size > self._chunk_bytes):
            self._free(size, address)

    def _add_chunk(self, size: int) -> tuple[int, _Chunk]:
        allocation = self._memory.allocate(max(size, self._chunk_bytes), self._label, writable=self._writable)
        address, view = allocation.address, allocation.view
        blocks = [Block(address + at, view[at : at + size]) for at in reversed(range(0, allocation.size, size))]
        chunk = self._chunks[address] = _Chunk(len(blocks), blocks)
        return address, chunk

    def _free(self, size: int, address: int) -> None:
        del self._chunks[address], self._with_room[size][address]
        self._memory.free(address)

    def _free_unused(self) -> None:
        for size, with_room in self._with_room.items():
            for address, chunk in list(with_room.items()):
                if len(chunk.spare) == chunk.capacity:
                    self._free(size, address)
