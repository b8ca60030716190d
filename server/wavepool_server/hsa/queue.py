"""An AQL queue in device memory: amd_queue_t, its doorbell signal and its ring.

Invariant: packet i lives in slot i % size for read_index <= i < write_index, and every other slot's type is
INVALID. A packet's first 32 bits are stored last, and its slot is made INVALID again before the read index passes
it. Kernels can read all of this and write none of it.
"""

import itertools
import struct
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from wavepool.aql import PACKET_BYTES, PacketType
from wavepool.errors import Error, InvalidArgument
from wavepool_server.hsa.agents import Agent
from wavepool_server.hsa.packets import BarrierPacket, Plan
from wavepool_server.hsa.waits import Observer, SignalBoard
from wavepool_server.isa.block import PRIVATE_APERTURE, SHARED_APERTURE
from wavepool_server.isa.memory.wave_sync import RESOURCE_BYTES, RESOURCES, RESOURCES_POINTER
from wavepool_server.loader.code_object import Argument
from wavepool_server.memory import AddressSpace, Block
from wavepool_server.memory import signals as signal_layout

if TYPE_CHECKING:
    from wavepool_server.engine import Run
    from wavepool_server.hostcall import Caller

INVALID = int(PacketType.INVALID)

_DOORBELL, _RING = 256, 512  # offsets in the allocation
_WRITE_INDEX, _READ_INDEX, _DOORBELL_VALUE = 56 // 8, 128 // 8, _DOORBELL // 8 + signal_layout.VALUE  # as words
# type, features, ring, doorbell, size, id; then the apertures
_AMD_QUEUE = struct.Struct("<IIQQI4xQ24xII")
_TYPE_MULTI, _FEATURE_KERNEL_DISPATCH = 0, 1
_NO_KERNARGS = (b"", False)


class Dispatch:
    """A dispatch packet that has been launched and has not ended."""

    __slots__ = ("block", "caller", "completion", "index", "packet", "plan", "queue", "run", "start")
    run: "Run"
    caller: "Caller"
    start: int

    def __init__(self, queue: "Queue", packet: bytes, plan: Plan, block: Block, completion: int) -> None:
        self.queue = queue
        self.index = queue.read_index
        self.packet = packet
        self.plan = plan
        self.completion = completion
        self.block = block  # its arguments and its own copy of the packet

    def __str__(self) -> str:
        return f"{self.plan.kernel.name} (packet {self.index} of {self.queue})"

    def pointers(self) -> Iterator[tuple[int, Argument, int, int]]:
        """Each aligned word of its arguments that could be a pointer: which argument, where in it, and the value."""
        for position, argument in enumerate(self.plan.kernel.explicit):
            for at in range(argument.offset + -argument.offset % 8, argument.offset + argument.size - 7, 8):
                if pointer := int.from_bytes(self.block.view[at : at + 8], "little"):
                    yield position, argument, at - argument.offset, pointer


class Barrier(Observer):
    """The barrier packet at the head of a queue. A dependency that was met once stays met."""

    def __init__(self, packet: BarrierPacket, start: int, queue: "Queue", ready: "dict[Queue, None]") -> None:
        self.packet = packet
        self.start = start
        self.unmet = {dependency.handle: dependency for dependency in packet.dependencies}
        self.lost = 0  # a signal that was closed while the packet needed it
        self._queue = queue
        self._ready = ready

    @property
    def met(self) -> bool:
        return not self.unmet if self.packet.needs_all else len(self.unmet) < len(self.packet.dependencies)

    def attach(self, board: SignalBoard) -> None:
        for handle, dependency in list(self.unmet.items()):
            if dependency.met_by(board.signals.live[handle][signal_layout.VALUE]):
                del self.unmet[handle]
            else:
                board.observe(handle, self)

    def detach(self, board: SignalBoard) -> None:
        for dependency in self.packet.dependencies:
            board.forget(dependency.handle, self)

    def changed(self, handle: int, value: int) -> None:
        if handle in self.unmet and self.unmet[handle].met_by(value):
            del self.unmet[handle]
            self._ready[self._queue] = None

    def destroyed(self, handle: int) -> None:
        if handle in self.unmet and not self.met:
            self.lost = handle
            self._ready[self._queue] = None


class Queue:
    def __init__(self, id: int, agent: Agent, size: int, memory: AddressSpace) -> None:
        allocation = memory.allocate(_RING + size * PACKET_BYTES, f"queue {id}", writable=False)
        try:
            self._wave_sync = memory.allocate(RESOURCES * RESOURCE_BYTES, f"the global wave sync of queue {id}")
        except Error:
            memory.free(allocation.address)
            raise
        self.id = id
        self.agent = agent
        self.size = size
        self.address = address = allocation.address
        self.read_index = self.write_index = 0
        self.running: dict[int, Dispatch] = {}
        self.barrier: Barrier | None = None
        self.error: Error | None = None
        self.plans: dict[bytes, Plan] = {}
        self.skipped: set[int] = set()  # cancelled while in the ring
        self.completed: list[int] = []  # index, start, end: not yet reported
        self.executed: list[int] = []  # by the same packets, on each tier
        self.cancelled: list[int] = []
        self.reported_index = 0
        self._memory = memory
        self.kernargs: deque[tuple[bytes, bool]] = deque()  # what came with each packet in the ring, and keep_hidden
        self._charged = self._spent = 0  # bytes of those: all that are charged for, and those that have left
        self._words = allocation.view[:_RING].cast("Q")
        self._words[RESOURCES_POINTER // 8] = self._wave_sync.address
        self._ring = allocation.view[_RING:]
        self._ring[::PACKET_BYTES] = bytes([INVALID]) * size
        layout = (_TYPE_MULTI, _FEATURE_KERNEL_DISPATCH, address + _RING, address + _DOORBELL, size, id)
        _AMD_QUEUE.pack_into(allocation.view, 0, *layout, SHARED_APERTURE, PRIVATE_APERTURE)
        doorbell = allocation.view[_DOORBELL : _DOORBELL + signal_layout.SIGNAL_BYTES].cast("q")
        doorbell[0], doorbell[signal_layout.QUEUE] = signal_layout.DOORBELL, address

    def __str__(self) -> str:
        return f"queue {self.id}"

    def free(self) -> None:
        self._memory.free(self._wave_sync.address)
        self._memory.free(self.address)

    @property
    def awaits_report(self) -> bool:
        """Whether its client is likely to be waiting: for the end of its work, or for room in the ring."""
        drained = not self.running and self.read_index == self.write_index
        return drained or 2 * (self.read_index - self.reported_index) >= self.size

    def write(self, packets: bytes, kernargs: list[bytes], keep_hidden: bool) -> None:
        """Put packets in the ring and ring the doorbell. The consumer runs on this thread, so it sees them whole."""
        count = len(packets) // PACKET_BYTES
        if self.write_index + count - self.read_index > self.size:
            raise InvalidArgument(f"{count} more packets do not fit the ring of {self}: wait for its read index")
        if cost := sum(map(len, kernargs)):
            self._memory.charge(cost)
            self._charged += cost
        at = self.write_index % self.size * PACKET_BYTES
        fits = len(self._ring) - at
        if len(packets) <= fits:
            self._ring[at : at + len(packets)] = packets
        else:
            self._ring[at:] = packets[:fits]
            self._ring[: len(packets) - fits] = packets[fits:]
        self.kernargs += zip(kernargs, itertools.repeat(keep_hidden)) if kernargs else [_NO_KERNARGS] * count
        self.write_index = self._words[_WRITE_INDEX] = self.write_index + count
        self._words[_DOORBELL_VALUE] = self.write_index - 1

    def publish(self, index: int, header_and_setup: int) -> None:
        at = index % self.size * PACKET_BYTES
        if not self.read_index <= index < self.write_index or self._ring[at] != INVALID:
            raise InvalidArgument(f"packet {index} of {self} is not in the ring with the type INVALID")
        self._ring[at : at + 4] = header_and_setup.to_bytes(4, "little")

    def skip(self, index: int) -> bytes:
        """Mark a packet in the ring as cancelled, and return what it was."""
        at = index % self.size * PACKET_BYTES
        packet = self._ring[at : at + PACKET_BYTES].tobytes()
        self._ring[at + 56 : at + PACKET_BYTES] = bytes(8)  # it will complete no signal
        self.skipped.add(index)
        return packet

    def head(self) -> bytes:
        at = self.read_index % self.size * PACKET_BYTES
        return self._ring[at : at + PACKET_BYTES].tobytes()

    def consume(self) -> None:
        self._ring[self.read_index % self.size * PACKET_BYTES] = INVALID
        self.read_index = self._words[_READ_INDEX] = self.read_index + 1
        self._spent += len(self.kernargs.popleft()[0])

    def completion_signals(self) -> Iterator[tuple[int, int]]:
        """The index and completion signal of each packet that has one and has not ended."""
        for index, dispatch in self.running.items():
            if dispatch.completion:
                yield index, dispatch.completion
        indices = np.arange(self.read_index, self.write_index)
        handles = np.frombuffer(self._ring, np.uint64)[indices % self.size * 8 + 7]
        yield from zip(indices[handles != 0].tolist(), handles[handles != 0].tolist(), strict=True)

    def take_progress(self) -> tuple[list[int], list[int], list[int]]:
        if self._spent:
            self._refund(self._spent)
        self.reported_index = self.read_index
        progress = self.completed, self.executed, self.cancelled
        self.completed, self.executed, self.cancelled = [], [], []
        return progress

    def drop_packets(self) -> None:
        self.write_index = self.read_index
        self.kernargs.clear()
        self.skipped.clear()
        self.plans.clear()
        self._refund(self._charged)

    def _refund(self, size: int) -> None:
        self._memory.refund(size)
        self._charged -= size
        self._spent = 0


def completion_signal(packet: bytes) -> int:
    return int.from_bytes(packet[56:], "little")
