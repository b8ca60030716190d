"""The producer's end of an AQL queue.

Invariant: packets get consecutive indices, and go to the outbox in that order, both under the queue's lock. One is
sent only while its index is below the server's read index plus the ring's size; until then it waits in the
backlog. Each stays in `_unfinished` until the reader thread finishes it, exactly once.
"""

import operator
import threading
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from wavepool import aql
from wavepool._api.arguments import pack
from wavepool._api.signal import Signal
from wavepool._wire.connection import Packet, deadline_after
from wavepool._wire.waiting import Pending, Steps, fresh, operation
from wavepool.errors import Cancelled, Error, InvalidArgument, InvalidPacket
from wavepool.v1 import session_pb2 as pb

if TYPE_CHECKING:
    from wavepool._api.module import Kernel
    from wavepool._api.session import Agent

Sizes = int | Sequence[int]

_MAX_KERNARG_BYTES = 1 << 20
_EMPTY_SLOT = bytes([aql.PacketType.INVALID]).ljust(56, b"\0")
_KINDS = {0: "barrier-value", 2: "dispatch", 3: "barrier-AND", 5: "barrier-OR"}


class Dispatch(Pending):
    """A queued packet. Once it has completed, `start` and `end` are ticks of the agent's `timestamp_hz`."""

    __slots__ = ("_leases", "_packet", "end", "index", "kernel", "queue", "start")
    index: int

    def __init__(self, queue: "Queue", packet: bytes, kernel: "Kernel | None", leases: list[object] | None) -> None:
        self.done = False
        self.queue = queue
        self.kernel = kernel
        self.start: int | None = None
        self.end: int | None = None
        self._error = self._wakers = None
        self._packet = packet
        self._leases = leases

    def __repr__(self) -> str:
        return f"<Dispatch: {self}>"

    def __str__(self) -> str:
        return f"{self._name} (packet {self.index} of {self.queue})"

    @property
    def acquire(self) -> str:
        return self._scope(0)

    @property
    def release(self) -> str:
        return self._scope(1)

    @property
    def seconds(self) -> float | None:
        """From start to end."""
        return (
            None if self.start is None or self.end is None else (self.end - self.start) / self.queue.agent.timestamp_hz
        )

    def wait(self, timeout: float | None = None) -> None:
        """Returns once it has completed and all that it printed has been written."""
        return self.queue._connection.driver.run(self._wait(timeout))

    def cancel(self) -> None:
        """Stops or skips it, unless it has completed. Waits for it raise Cancelled; its queue goes on."""
        self.queue._cancel(self)
        return self.queue._connection.driver.nothing()

    def __await__(self) -> Generator[Any, None, "Dispatch"]:
        """With asyncio, awaiting what `dispatch` or `launch` returns is how a full ring pushes back."""
        driver = self.queue._connection.driver
        if not driver.blocking:
            yield from driver.run(self.queue._room_for(self.index)).__await__()  # type: ignore[attr-defined]
        return self

    def _wait(self, timeout: float | None) -> Steps[None]:
        if not self.done:
            yield from self.queue._connection.wait(self, timeout, self)
        if self._error and self._error is self.queue.error:
            self.queue._reported = True
        self._check()

    @property
    def _name(self) -> str:
        return self.kernel.demangled if self.kernel else _KINDS.get(self._packet[0], "a packet")

    def _scope(self, which: int) -> str:
        return ("none", "agent", "system", "reserved")[aql.scopes(self._packet[1] << 8)[which]]


class Queue:
    """An AQL queue. Packets start in order; one with the barrier bit also waits for those before it to complete."""

    def __init__(
        self, agent: "Agent", size: int, *, slack: int = 0, on_error: Callable[[Error], object] | None = None
    ) -> None:
        self.agent = agent
        self.size = size
        self.address = 0
        """Of its amd_queue_t."""
        self.write_index = 0
        self.read_index = 0
        """As last reported by the server."""
        self.error: Error | None = None
        """What stopped it for good."""
        self._session = session = agent.session
        self._connection = agent._connection
        self._capacity = size + slack
        self._on_error = on_error
        self._lock = threading.Lock()
        self._unfinished: dict[int, Dispatch] = {}
        self._backlog: dict[int, Packet] = {}
        self._advanced: Pending | None = None
        self._reported = self._closed = False
        with session._lock:  # ids must reach the server in rising order
            self.id = next(session._queue_ids)
            session._queues[self.id] = self
            create = pb.CreateQueue(queue=self.id, agent=agent._position, size=size)
            self._created = self._connection.call(pb.Command(create_queue=create), self._on_created)

    def __repr__(self) -> str:
        return f"<Queue {self.id} on {self.agent.name}>"

    def __str__(self) -> str:
        return f"queue {self.id}"

    def __enter__(self) -> "Queue":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> "Queue":
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()  # type: ignore[misc,func-returns-value]

    def dispatch(
        self,
        kernel: "Kernel",
        grid: Sizes,
        workgroup: Sizes,
        args: Sequence[Any] = (),
        *,
        dynamic_lds: int = 0,
        completion: Signal | None = None,
        barrier: bool = True,
        acquire: str = "system",
        release: str = "system",
        stack: int | None = None,
    ) -> Dispatch:
        """Queues a kernel, waiting only while the ring is full. `completion` is decremented when it ends."""
        owner = getattr(kernel, "agent", None)
        if owner is not self.agent:
            raise InvalidArgument(f"{kernel!r} is not a kernel loaded on this queue's agent, {self.agent.name}")
        return self._dispatch(
            kernel, (grid, workgroup, dynamic_lds, stack, barrier, acquire, release), args, completion
        )

    def barrier_and(
        self, signals: Iterable[Signal | None], completion: Signal | None = None, **header: Any
    ) -> Dispatch:
        """Holds up the queue until each of up to five signals has been seen at 0. Keywords are `aql.header`'s."""
        return self._push(aql.barrier_and(self._handles(signals), self._handle(completion), **header))

    def barrier_or(self, signals: Iterable[Signal | None], completion: Signal | None = None, **header: Any) -> Dispatch:
        """Holds up the queue until one of up to five signals has been seen at 0."""
        return self._push(aql.barrier_or(self._handles(signals), self._handle(completion), **header))

    def barrier_value(
        self,
        signal: Signal,
        condition: str,
        value: int,
        completion: Signal | None = None,
        *,
        mask: int = -1,
        **header: Any,
    ) -> Dispatch:
        """Holds up the queue until `signal & mask` is "eq", "ne", "lt" or "ge" `value`."""
        packet = aql.barrier_value(
            self._handle(signal), condition, value, self._handle(completion), mask=mask, **header
        )
        return self._push(packet)

    def submit(self, raw: bytes | Iterable[bytes], *, kernargs: Sequence[bytes] | None = None) -> list[Dispatch]:
        """Queues raw 64-byte packets. The server checks each when it reaches it; a wrong one stops the queue.

        `kernargs` has, for each packet, the arguments (hidden ones too) to use if its kernarg address is 0.
        """
        try:
            data = b"".join(raw) if isinstance(raw, (list, tuple, Generator)) else memoryview(raw).tobytes()  # type: ignore[arg-type]
        except TypeError:
            raise InvalidArgument(f"submit takes the bytes of packets, not a {type(raw).__name__}") from None
        count, extra = divmod(len(data), aql.PACKET_BYTES)
        if extra or not count:
            raise InvalidPacket(f"a packet has {aql.PACKET_BYTES} bytes, so {len(data)} bytes are not one or more")
        if kernargs is not None and (len(kernargs) != count or max(map(len, kernargs)) > _MAX_KERNARG_BYTES):
            raise InvalidArgument(
                f"kernargs must have one entry for each packet, of {_MAX_KERNARG_BYTES} bytes at most"
            )
        packets = (data[at : at + aql.PACKET_BYTES] for at in range(0, len(data), aql.PACKET_BYTES))
        return _Submitted(
            self._push(packet, bytes(kernargs[index]) if kernargs else b"", keep_hidden=kernargs is not None)
            for index, packet in enumerate(packets)
        )

    @operation
    def publish(self, index: int, header: int, setup: int = 0) -> Steps[None]:
        """Stores, as one 32-bit word, the header and setup of a packet that was submitted with the type INVALID."""
        if not (0 <= operator.index(index) < self.write_index and 0 <= header < 1 << 16 and 0 <= setup < 1 << 16):
            raise InvalidArgument(f"cannot publish header {header:#x} and setup {setup:#x} for packet {index}")
        if dispatch := self._unfinished.get(index):
            dispatch._packet = (header | setup << 16).to_bytes(4, "little") + dispatch._packet[4:]
        publish = pb.Publish(queue=self.id, index=index, header_and_setup=header | setup << 16)
        yield from self._connection.call(pb.Command(publish=publish)).get()

    @operation
    def wait(self, timeout: float | None = None) -> Steps[None]:
        """Until every packet queued so far has completed or been cancelled."""
        yield from self._drain(timeout)
        self._raise_error()

    @operation
    def close(self) -> Steps[None]:
        """Stops its kernels at once and drops its packets, waits for which raise Cancelled."""
        if reply := self._destroy():
            while not reply.done:
                yield reply, None

    def _dispatch(
        self, kernel: "Kernel", shape: tuple[Any, ...], args: Sequence[Any], completion: Signal | None
    ) -> Dispatch:
        packet = kernel._packet(shape)
        if completion is not None:
            packet = packet[:56] + self._handle(completion).to_bytes(8, "little")
        leases: list[object] = [kernel.module._holding.lease]
        if leases[0] is None:
            raise InvalidArgument(f"the module of {kernel.demangled} has been closed")
        if not isinstance(args, (list, tuple)):
            raise InvalidArgument(f"args must be a list or a tuple, not a {type(args).__name__}")
        kernarg = pack(kernel, args, leases) if args or kernel.arguments else b""
        return self._push(packet, kernarg, kernel, leases)

    def _push(
        self,
        packet: bytes,
        kernarg: bytes = b"",
        kernel: "Kernel | None" = None,
        leases: list[object] | None = None,
        keep_hidden: bool = False,
    ) -> Dispatch:
        connection = self._connection
        dispatch = Dispatch(self, packet, kernel, leases)
        while True:
            with self._lock:
                if connection.error or self._closed:
                    connection.check()
                    raise InvalidArgument(f"{self} has been closed")
                index = dispatch.index = self.write_index
                ahead = index - self.read_index
                if self.error:
                    dispatch._leases = None
                    dispatch._finish(self.error)
                    connection.put((self.id, packet, b"", False))  # so that its completion signal shares the error
                    break
                if ahead < self._capacity or not connection.driver.blocking:
                    self._unfinished[index] = dispatch
                    self.write_index = index + 1
                    if ahead < self.size:
                        connection.put((self.id, packet, kernarg, keep_hidden))
                    else:
                        self._backlog[index] = (self.id, packet, kernarg, keep_hidden)
                    break
            connection.driver.run(self._room_for(index))
        return dispatch

    def _cancel(self, dispatch: Dispatch) -> None:
        with self._lock:
            if dispatch.done or self._closed:
                return
            if dispatch.index not in self._backlog:
                self._connection.send(pb.Command(cancel=pb.Cancel(queue=self.id, index=dispatch.index)))
                return
            # It keeps its index, and goes to the server as an empty slot to be cancelled there.
            self._backlog[dispatch.index] = (self.id, _EMPTY_SLOT + dispatch._packet[56:], b"", False)
            self._cancelled(dispatch)

    def _cancelled(self, dispatch: Dispatch) -> None:
        if not dispatch.done:
            dispatch._leases = None
            dispatch._finish(Cancelled(f"{dispatch} was cancelled"))

    def _room_for(self, index: int) -> Steps[None]:
        while True:
            with self._lock:
                if self.error or index - self.read_index < self._capacity:
                    return
                advanced = self._advanced = self._advanced or Pending()
            yield from self._connection.wait(advanced, None, f"room in the ring of {self}")

    def _drain(self, timeout: float | None) -> Steps[None]:
        deadline = deadline_after(timeout)
        with self._lock:
            waiting = list(self._unfinished.values())
        for dispatch in reversed(waiting):  # the last is the one that usually takes longest
            if not dispatch.done:
                left = None if timeout is None else deadline - time.monotonic()
                yield from self._connection.wait(dispatch, left, dispatch)

    def _raise_error(self) -> None:
        if self.error:
            self._reported = True
            raise fresh(self.error)

    def _destroy(self) -> Pending | None:
        with self._lock:
            if self._closed or self._connection.error:
                return None
            self._closed = True
            self._send_backlog_to_be_dropped()
            destroy = pb.Command(destroy_queue=pb.DestroyQueue(queue=self.id))
            return self._connection.call(destroy, self._on_destroyed)

    def _send_backlog_to_be_dropped(self) -> None:
        """A failed queue takes any number of packets, and passes its error on to their completion signals."""
        for _, packet, _, _ in self._backlog.values() if self.error else ():
            if any(packet[56:]):
                self._connection.put((self.id, packet, b"", False))
        self._backlog.clear()

    def _handles(self, signals: Iterable[Signal | None]) -> list[int]:
        return [self._handle(signal) for signal in (signals if isinstance(signals, Iterable) else (signals,))]

    def _handle(self, signal: Signal | None) -> int:
        if isinstance(signal, Signal):
            if signal._session is not self._session:
                raise InvalidArgument(f"{signal!r} belongs to another session")
            signal._check()
        return aql.handle(signal)

    # The rest runs on the reader thread.

    def _on_created(self, reply: pb.Reply) -> None:
        self.address = reply.address
        if reply.HasField("error"):
            self._fail(self._connection.decode(reply.error))

    def _on_destroyed(self, reply: pb.Reply) -> None:
        if self._unfinished:
            self._fail(Cancelled(f"{self} was closed"))
        del self._session._queues[self.id]

    def _on_progress(self, message: pb.QueueProgress) -> None:
        numbers = iter(message.completed[:])
        trace = self._session._trace
        with self._lock:
            self.read_index = message.read_index
            while self._backlog and (index := self.write_index - len(self._backlog)) - self.read_index < self.size:
                self._connection.put(self._backlog.pop(index))
                if self._unfinished[index].done:
                    self._connection.send(pb.Command(cancel=pb.Cancel(queue=self.id, index=index)))
            for index, start, end in zip(numbers, numbers, numbers, strict=False):
                dispatch = self._unfinished[index]
                dispatch.start, dispatch.end, dispatch._leases = start, end, None
                if trace:
                    self._trace(dispatch, start, end)
                dispatch._finish()
                del self._unfinished[index]
            for index in message.cancelled:
                self._cancelled(self._unfinished.pop(index))
            self._wake_producers()

    def _fail(self, error: Error) -> None:
        with self._lock:
            if self.error:
                return
            self.error = error
            self._send_backlog_to_be_dropped()
            for dispatch in self._unfinished.values():
                if not dispatch.done:
                    dispatch._leases = None
                    dispatch._finish(error)
            self._unfinished.clear()
            self._wake_producers()
        if self._on_error and not self._closed:
            self._on_error(error)

    def _on_failed(self, message: pb.QueueFailed) -> None:
        error = self._connection.decode(message.error)
        if (trace := self._session._trace) and (dispatch := self._unfinished.get(message.index)):
            name, now = f"{type(error).__name__} in {dispatch._name}", trace.now()
            trace.span(self.agent.name, str(self), "error", name, now, now, packet=dispatch.index, error=str(error))
        self._fail(error)

    def _wake_producers(self) -> None:
        if advanced := self._advanced:
            self._advanced = None
            advanced._finish()

    def _trace(self, dispatch: Dispatch, start: int, end: int) -> None:
        assert self._session._trace
        details: dict[str, Any] = {"packet": dispatch.index, "acquire": dispatch.acquire, "release": dispatch.release}
        category, name = "barrier", dispatch._name
        if dispatch._packet[0] == aql.PacketType.KERNEL_DISPATCH:
            fields = aql.KERNEL_DISPATCH.unpack(dispatch._packet)
            details |= {"grid": fields[6:9], "workgroup": fields[2:5]}
            kernel = dispatch.kernel or self._session._kernel_at(fields[11])
            category, name = "dispatch", kernel.demangled if kernel else name
        start_ns, end_ns = (ticks * 10**9 // self.agent.timestamp_hz for ticks in (start, end))
        self._session._trace.span(self.agent.name, str(self), category, name, start_ns, end_ns, **details)


class _Submitted(list[Dispatch]):
    def __await__(self) -> Generator[Any, None, "_Submitted"]:
        yield from self[-1].__await__()
        return self
