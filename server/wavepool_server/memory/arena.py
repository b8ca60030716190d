"""Small blocks that share an allocation, and so its bounds check."""

from collections import defaultdict
from typing import NamedTuple

from wavepool_server.memory.space import AddressSpace

_CHUNK_BYTES = 16 << 10


class Block(NamedTuple):
    address: int
    view: memoryview


class Arena:
    """Blocks are powers of two, of 64 bytes at least, aligned to their size. They keep what was last in them."""

    def __init__(self, memory: AddressSpace, label: str, *, writable: bool = True) -> None:
        self._memory = memory
        self._label = label
        self._writable = writable
        self._spare: defaultdict[int, list[Block]] = defaultdict(list)

    def take(self, size: int) -> Block:
        size = 1 << ((size - 1) | 63).bit_length()
        spare = self._spare[size]
        if not spare:
            chunk = self._memory.allocate(max(size, _CHUNK_BYTES), self._label, writable=self._writable)
            for offset in reversed(range(0, chunk.size, size)):
                spare.append(Block(chunk.address + offset, chunk.view[offset : offset + size]))
        return spare.pop()

    def give(self, block: Block) -> None:
        self._spare[len(block.view)].append(block)
