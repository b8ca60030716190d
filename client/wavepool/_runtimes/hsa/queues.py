"""User-mode queues: rings in the program's memory that feed the session's queues.

Invariant: packets below `read` have left the server's ring, and their slots here are INVALID again. Those from `read`
up to `sent` are the server's. The rest are the program's, until a doorbell has reached them and their header is valid.
Everything here but `on_progress` runs under the runtime's lock.
"""

import ctypes
import itertools
import struct
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from wavepool import aql
from wavepool._api.queue import Dispatch, Queue
from wavepool._runtimes.hsa.context import Context
from wavepool._runtimes.hsa.signals import Signals
from wavepool._runtimes.hsa.status import Refusal, Status
from wavepool._runtimes.hsa.topology import Node
from wavepool._runtimes.process import Process, Shared, Thread
from wavepool.errors import Error
from wavepool.v1 import session_pb2 as pb

# A ring's memory holds its amd_queue_t, its doorbell's amd_signal_t, and then the packets.
_WRITE_INDEX, _READ_INDEX, _DOORBELL, _PACKETS = 56, 128, 512, 4096
_APERTURES = slice(64, 72)
_QUEUE = struct.Struct("<IIQQI4xQ")
_DOORBELL_SIGNAL = struct.Struct("<qq32xQ")
_DOORBELL_KIND = -1
_KERNEL_OBJECT_AND_ARGUMENTS = struct.Struct("<32xQQ")
_INVALID, _KERNEL_DISPATCH = int(aql.PacketType.INVALID), int(aql.PacketType.KERNEL_DISPATCH)


@dataclass(eq=False)
class Ring:
    shared: Shared
    size: int
    node: Node
    queue: Queue | None
    """None if software serves it."""
    callback: int = 0
    callback_data: int = 0
    doorbell: int = -1
    sent: int = 0
    read: int = 0
    completions: dict[int, int] = field(default_factory=dict)
    """The completion signal of each packet sent and not finished."""
    stopped: bool = False
    compute_unit_mask: int = -1

    @property
    def address(self) -> int:
        return self.shared.address

    @property
    def doorbell_handle(self) -> int:
        return self.shared.address + _DOORBELL

    def word(self, offset: int) -> ctypes.c_int64:
        return ctypes.c_int64.from_address(self.shared.local + offset)

    def slot(self, index: int) -> int:
        return _PACKETS + index % self.size * aql.PACKET_BYTES


class Queues:
    def __init__(
        self, context: Context, process: Process, signals: Signals, report: Callable[[Ring, Error, Thread], None]
    ) -> None:
        """`report` tells the program of the error that has stopped a ring."""
        self._context, self._process, self._signals, self._report = context, process, signals, report
        self._rings: dict[int, Ring] = {}
        self._by_id: dict[int, Ring] = {}
        self._ids = itertools.count()
        self.doorbells: dict[int, Ring] = {}
        self.widens_acquires = False
        """For the `fence` checker. HIP acquires at agent scope what a peer has written, which is enough on AMD's GPUs
        and nothing that its user could change."""
        self.late: set[Ring] = set()
        """Those whose doorbell is ahead of a header that has yet to be published."""
        self.stopping = 0
        """Queues that the program has stopped, of whose packets news may still be on its way."""
        self.have_news = False
        self.signalled = False
        """The news includes a packet that the program can wait for."""
        self._progress: list[tuple[Ring, int]] = []
        self.clock_offset_ns = 1 << 63
        """Our clock minus the server's: the least seen between a packet's end and the arrival of that news."""

    def __iter__(self) -> Iterator[Ring]:
        return iter(list(self._rings.values()))

    @property
    def busy(self) -> bool:
        return any(ring.completions for ring in list(self._by_id.values()))

    def get(self, address: int) -> Ring:
        if ring := self._rings.get(address):
            return ring
        raise Refusal(Status.INVALID_QUEUE if address else Status.INVALID_ARGUMENT)

    def create(self, thread: Thread, node: Node, size: int, kind: int, features: int, doorbell: int = 0) -> Ring:
        """With a `doorbell` of the program's own, a queue that the program serves itself."""
        ring = Ring(self._process.share(thread, _PACKETS + size * aql.PACKET_BYTES), size, node, None)
        ring.shared.bytes[_PACKETS :: aql.PACKET_BYTES] = _INVALID
        packets, doorbell = ring.address + _PACKETS, doorbell or ring.doorbell_handle
        ring.shared.put(0, _QUEUE.pack(kind, features, packets, doorbell, size, next(self._ids)))
        self._rings[ring.address] = ring
        if node.gpu and doorbell == ring.doorbell_handle:
            try:
                ring.queue = node.gpu.queue(
                    size, on_error=lambda error: self._context.defer(self._on_error, ring, error)
                )
                # HIP passes these on to kernels, for chips that have no registers with them.
                self._context.session.read_into(ring.queue.address + _APERTURES.start, ring.shared.bytes[_APERTURES])
            except BaseException:
                self.destroy(thread, ring)
                raise
            ring.shared.put(_DOORBELL, _DOORBELL_SIGNAL.pack(_DOORBELL_KIND, 0, ring.address))
            self._by_id[ring.queue.id] = self.doorbells[doorbell] = ring
        return ring

    def stop(self, ring: Ring) -> None:
        ring.stopped = True
        ring.completions.clear()
        self.late.discard(ring)
        if ring.queue:
            ring.queue.close()
            self.stopping += 1
            self._context.post(pb.Command(collect=pb.Collect()), lambda _: self._context.defer(self._on_stopped))

    def _on_stopped(self) -> None:
        self.stopping -= 1
        self.have_news = True

    def destroy(self, thread: Thread, ring: Ring) -> None:
        self.stop(ring)
        del self._rings[ring.address]
        if ring.queue:
            self._by_id.pop(ring.queue.id, None)
            self.doorbells.pop(ring.doorbell_handle, None)
        self._process.unshare(thread, ring.shared)

    def ring_doorbell(self, ring: Ring, index: int) -> None:
        ring.word(_DOORBELL + 8).value = index
        ring.doorbell = max(ring.doorbell, index)
        self.send_packets(ring)

    def send_packets(self, ring: Ring) -> None:
        if ring.stopped or ring.queue is None:
            return
        contents, packets = ring.shared.bytes.data, []
        while ring.sent <= ring.doorbell and ring.sent < ring.read + ring.size:
            at = ring.slot(ring.sent)
            if contents[at] == _INVALID:
                break
            packets.append(packet := bytes(contents[at : at + aql.PACKET_BYTES]))
            ring.completions[ring.sent] = int.from_bytes(packet[56:], "little")
            ring.sent += 1
        watched = bool(self.late)
        if ring.sent <= ring.doorbell and ring.sent < ring.word(_WRITE_INDEX).value:
            self.late.add(ring)
        else:
            self.late.discard(ring)
        if packets:
            self._signals.before_packets()
            memory = self._context.memory
            if memory.registered.deferred and any(packet[0] == _KERNEL_DISPATCH for packet in packets):
                memory.before_launch()
            else:
                self._context.flush()
            for packet in map(_with_system_acquire, packets) if self.widens_acquires else packets:
                self._submit(ring.queue, packet)
        if self.late and not watched:
            self._context.wake_follower()  # The follower looks again by itself, but only once it is awake.

    def _submit(self, queue: Queue, packet: bytes) -> None:
        """Programs often allocate only the explicit arguments, and rely on the rest of the page being there."""
        if packet[0] == _KERNEL_DISPATCH:
            kernel_object, address = _KERNEL_OBJECT_AND_ARGUMENTS.unpack_from(packet)
            kernel, block = self._context.kernels.get(kernel_object), self._context.memory.find(address)
            if kernel and block and block.pages and not block.holds(address, kernel.kernarg_bytes):
                arguments = block.pages.bytes[address - block.address :].tobytes()
                if all(argument.offset + argument.size <= len(arguments) for argument in kernel.arguments):
                    queue.submit(
                        packet[:40] + bytes(8) + packet[48:], kernargs=[arguments.ljust(kernel.kernarg_bytes, b"\0")]
                    )
                    return
        queue.ring.push(Dispatch(queue, packet, None, None))

    def on_progress(self, message: pb.QueueProgress) -> None:
        """On the reader thread, once the client's own queue has seen it."""
        if ring := self._by_id.get(message.queue):
            self._context.defer(self._on_progress, ring, message.read_index, message.completed[:], time.monotonic_ns())

    def _on_progress(self, ring: Ring, read_index: int, completed: list[int], arrival_ns: int) -> None:
        assert ring.node.gpu
        self._progress.append((ring, read_index))
        self.have_news |= bool(completed)
        hz = ring.node.gpu.timestamp_hz
        for index, first, last in zip(completed[::3], completed[1::3], completed[2::3], strict=True):
            start, end = first * 10**9 // hz, last * 10**9 // hz
            self.clock_offset_ns = min(self.clock_offset_ns, arrival_ns - end)
            if signal := self._signals.find(ring.completions.pop(index, 0)):
                signal.times = start, end
                self.signalled = True

    def _on_error(self, ring: Ring, error: Error) -> None:
        if not ring.stopped and not self._context.connection.error:
            ring.stopped = True
            ring.completions.clear()
            self.late.discard(ring)
            self.have_news = True
            self._context.call_back(lambda thread: self._report(ring, error, thread))

    def explain(self) -> Iterator[str]:
        """What the server cannot know about why nothing advances."""
        for ring in self._by_id.values():
            if ring.stopped:
                yield f"{ring.queue} has been stopped, so its packets will never complete"
            elif ring.sent < ring.word(_WRITE_INDEX).value:
                lacking = "its header is still INVALID" if ring.sent <= ring.doorbell else "no doorbell has reached it"
                yield f"packet {ring.sent} of {ring.queue} has been reserved, but {lacking}"

    def show(self) -> None:
        for ring, read_index in self._progress:
            if not ring.stopped:
                for index in range(ring.read, read_index):
                    ring.shared.bytes.data[ring.slot(index)] = _INVALID
                ring.read = ring.word(_READ_INDEX).value = read_index
        self._progress.clear()
        self.have_news = self.signalled = False


def _with_system_acquire(packet: bytes) -> bytes:
    header = int.from_bytes(packet[:2], "little") & ~(3 << aql.SCACQUIRE) | aql.Scope.SYSTEM << aql.SCACQUIRE
    return header.to_bytes(2, "little") + packet[2:]
