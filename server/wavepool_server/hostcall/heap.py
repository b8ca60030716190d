"""The memory behind device code's malloc."""

from wavepool.errors import InvalidArgument, OutOfMemory, QuotaExceeded
from wavepool_server.memory import AddressSpace, Arena, Block

_LABEL = "a block from malloc"
_SMALL_BYTES = 8 << 10
_MOST_SEPARATE = 256
_RECORD_BYTES = 256  # what it costs the server to remember a small block


class Heap:
    """Large blocks are allocations of their own, and so are small ones while few are live: that checks them to the
    byte and after free. An allocation meets the 2 MiB alignment that LLVM's and ROCm's
    allocators need for their slabs."""

    def __init__(self, memory: AddressSpace) -> None:
        self._memory = memory
        self._arena = Arena(memory, "the malloc arena", chunk_bytes=256 << 10)
        self._separate: dict[int, memoryview] = {}
        self._shared: dict[int, Block] = {}

    def allocate(self, size: int) -> int:
        """The address of zeroed memory, or 0 if there is not enough."""
        try:
            if size > _SMALL_BYTES or len(self._separate) < _MOST_SEPARATE:
                allocation = self._memory.allocate(size, _LABEL)
                self._separate[allocation.address] = allocation.view
                return allocation.address
            return self._allocate_small(size)
        except (OutOfMemory, QuotaExceeded):
            return 0

    def malloc(self, size: int, packet: int, *, zeroed: bool = False) -> int:
        """A block for the program itself, which it asked for in the packet at that address."""
        if address := self.allocate(size):
            self._memory.watcher.allocated(address, size, unwritten=True, origin=packet)
            self._memory.watcher.host_wrote(address, size * zeroed)
        return address

    def free(self, address: int) -> None:
        if not address:
            return
        self._contents(address)
        self._memory.watcher.released(address)
        if self._separate.pop(address, None) is not None:
            self._memory.free(address)
        else:
            self._arena.give(self._shared.pop(address))
            self._memory.refund(_RECORD_BYTES)

    def resize(self, address: int, size: int, packet: int) -> int:
        if not address:
            return self.malloc(size, packet, zeroed=True)  # which is how calloc asks
        old = self._contents(address)[:size]
        if moved := self.malloc(size, packet):
            self._contents(moved)[: len(old)] = old
            self._memory.watcher.host_wrote(moved, len(old))
            self.free(address)
        return moved

    def _allocate_small(self, size: int) -> int:
        block = self._arena.take(max(size, 1))
        try:
            self._memory.charge(_RECORD_BYTES)
        except (OutOfMemory, QuotaExceeded):
            self._arena.give(block)
            raise
        block.view[:] = bytes(len(block.view))
        self._shared[block.address] = block
        return block.address

    def _contents(self, address: int) -> memoryview:
        if address in self._separate:
            return self._separate[address]
        if address in self._shared:
            return self._shared[address].view
        raise InvalidArgument(
            f"free or realloc of {address:#x}, which malloc did not return or which is already free: "
            f"it is {self._memory.describe(address)}"
        )
