"""What a stream does and a graph's node holds. Each is checked when it is made, and may be enqueued many times."""

import math
import struct
import time
from dataclasses import dataclass
from typing import ClassVar

from wavepool import aql
from wavepool._api.kernel_info import DEFAULT_STACK_BYTES
from wavepool._runtimes.hip import abi
from wavepool._runtimes.hip.allocations import Kind, Region
from wavepool._runtimes.hip.modules import Function
from wavepool._runtimes.hip.streams import Event, Stream

NodeType = abi.hipGraphNodeType
Triple = tuple[int, int, int]

_DISPATCH = aql.header(aql.PacketType.KERNEL_DISPATCH)
_BRIEF_BYTES = 1 << 20  # Moving this much takes less time than handing it to another thread.
_POLL_SECONDS = 0.001
GRID_SYNC = struct.Struct("<QIIQQ8xI4x8x")
"""What ROCm's device library synchronises a grid with: the address of the counter that several grids share, this
grid's number, how many there are, the threads in those before it and in all, its own counter and its blocks. The last
eight bytes are the shared counter, in the first grid's record."""
RECORD_COUNTS = struct.Struct("<QQ")
"""For an event that processes share, how many records have been begun and how many reached."""


class Work:
    node_type: ClassVar = NodeType.hipGraphNodeTypeEmpty

    def enqueue(self, stream: Stream) -> None:
        """An empty node has nothing to do."""

    @property
    def ends(self) -> tuple[Region, ...]:
        """The memory that it copies or fills."""
        return ()

    def __str__(self) -> str:
        return ""


@dataclass
class Launch(Work):
    node_type: ClassVar = NodeType.hipGraphNodeTypeKernel
    function: Function
    threads: Triple
    """In the whole grid."""
    block: Triple
    shared: int
    arguments: bytes
    named: int
    """The handle or address by which the program gave the function."""
    cooperative: bool = False
    grid_sync: int = 0
    """The address of its GRID_SYNC record, if it is one of several grids."""

    @property
    def grid(self) -> Triple:
        x, y, z = (-(-threads // size) for threads, size in zip(self.threads, self.block, strict=True))
        return x, y, z

    def enqueue(self, stream: Stream) -> None:
        device = stream.device
        kernel, arguments = self.function.on(device), self.arguments
        scratch = kernel.scratch_bytes
        if kernel.dynamic_stack:  # ROCm's default suits its compiler's frames, which ours need not match.
            scratch = min(scratch + max(device.stack_bytes, DEFAULT_STACK_BYTES), device.agent.max_scratch_bytes)
        sizes = (*self.block, 0, *self.threads, scratch, kernel.lds_bytes + self.shared)
        packet = aql.KERNEL_DISPATCH.pack(_DISPATCH, 3, *sizes, kernel.object, 0, 0, 0)
        if not self.cooperative or kernel.grid_sync_offset is None:
            return stream.launch(kernel, packet, arguments)
        address, allocations = self.grid_sync, device.backend.allocations
        if not address:
            record = allocations.allocate(GRID_SYNC.size, Kind.DEVICE, device.number, "grid synchronisation")
            address = record.address
            device.backend.session.write(address, GRID_SYNC.pack(0, 0, 0, 0, 0, math.prod(self.grid)))
        arguments = arguments.ljust(kernel.grid_sync_offset, b"\0") + address.to_bytes(8, "little")
        stream.launch(kernel, packet, arguments)
        if not self.grid_sync:
            allocations.free_after(record, stream.mark())

    def __str__(self) -> str:
        return f"{self.function.name}<<<{self.grid}, {self.block}, {self.shared}>>>"


@dataclass
class Copy(Work):
    node_type: ClassVar = NodeType.hipGraphNodeTypeMemcpy
    to: Region
    origin: Region
    kind: int
    stated: abi.hipMemcpy3DParms | None = None
    """The program's own description, if it gave one."""

    @property
    def ends(self) -> tuple[Region, ...]:
        return self.to, self.origin

    def enqueue(self, stream: Stream, wait: bool = False) -> None:
        allocations = stream.device.backend.allocations
        brief = self.to.size <= _BRIEF_BYTES
        wait = wait or not all(allocations.find(end.address) for end in self.ends)  # as on ROCm, for pageable memory
        stream.run(lambda: allocations.copy_region(self.to, self.origin), wait=wait, brief=brief)

    def __str__(self) -> str:
        return f"copy {self.to.size:,} bytes from {self.origin.address:#x} to {self.to.address:#x}"


@dataclass
class Fill(Work):
    node_type: ClassVar = NodeType.hipGraphNodeTypeMemset
    to: Region
    pattern: bytes
    stated: abi.hipMemsetParams | None = None

    @property
    def ends(self) -> tuple[Region, ...]:
        return (self.to,)

    def enqueue(self, stream: Stream, wait: bool = False) -> None:
        allocations = stream.device.backend.allocations
        brief = self.to.size <= _BRIEF_BYTES
        stream.run(lambda: allocations.fill_region(self.to, self.pattern), wait=wait, brief=brief)

    def __str__(self) -> str:
        return f"fill {self.to.size:,} bytes at {self.to.address:#x} with 0x{self.pattern[::-1].hex()}"


@dataclass
class HostCall(Work):
    node_type: ClassVar = NodeType.hipGraphNodeTypeHost
    function: int
    arguments: tuple[int, ...]

    def enqueue(self, stream: Stream) -> None:
        stream.run_on_own_thread(lambda own: own.run(self.function, *self.arguments))


@dataclass
class EventWork(Work):
    event: Event


def record_counts(event: Event) -> tuple[int, int]:
    return RECORD_COUNTS.unpack(event.device.backend.allocations.read(event.counts, RECORD_COUNTS.size))


class RecordEvent(EventWork):
    node_type: ClassVar = NodeType.hipGraphNodeTypeEventRecord

    def enqueue(self, stream: Stream) -> None:
        event = self.event
        if event.counts:
            begun = (record_counts(event)[0] + 1).to_bytes(8, "little")
            stream.device.backend.session.write(event.counts, begun)
            Fill(Region(event.counts + 8, 8), begun).enqueue(stream)
        event.marker = stream.mark()


class WaitEvent(EventWork):
    node_type: ClassVar = NodeType.hipGraphNodeTypeWaitEvent

    def enqueue(self, stream: Stream) -> None:
        if self.event.counts:
            begun, _ = record_counts(self.event)
            WaitValue(self.event.counts + 8, 8, abi.hipStreamWaitValueGte, begun, -1).enqueue(stream)
        elif self.event.marker:
            stream.wait_for([self.event.marker])


@dataclass
class WaitValue(Work):
    """Holds a stream up until a word of memory meets a condition."""

    address: int
    size: int
    condition: int
    value: int
    mask: int

    def enqueue(self, stream: Stream) -> None:
        allocations = stream.device.backend.allocations

        def poll() -> None:
            while not self._holds(int.from_bytes(allocations.read(self.address, self.size), "little")):
                time.sleep(_POLL_SECONDS)

        stream.run(poll)

    def _holds(self, word: int) -> bool:
        word &= self.mask
        return {
            abi.hipStreamWaitValueGte: word >= self.value,
            abi.hipStreamWaitValueEq: word == self.value,
            abi.hipStreamWaitValueAnd: bool(word & self.value),
            abi.hipStreamWaitValueNor: bool(~(word | self.value) & self.mask),
        }[self.condition]
