"""Queues, and the packets in them."""

import weakref
from collections.abc import Awaitable, Callable, Generator, Iterable, Sequence
from typing import NamedTuple, Self, TypedDict, Unpack, cast

from wavepool import aql
from wavepool._api.agent_info import AgentInfo
from wavepool._api.array import Array
from wavepool._api.handle import Handle, Mode, operation, sends
from wavepool._api.kernel_info import KernelInfo, Sizes
from wavepool._api.signal import Signal
from wavepool._reports.trace import Trace
from wavepool._wire.ring import Submission
from wavepool._wire.waiting import Steps, block
from wavepool.errors import Error, InvalidArgument, InvalidPacket

_MAX_KERNARG_BYTES = 1 << 20
_DEFAULT_RING = 4096
_DEFAULT_SLACK = 1 << 18  # launches that may wait in the client, beyond the default queue's ring
_KINDS = {0: "barrier-value", 2: "dispatch", 3: "barrier-AND", 5: "barrier-OR"}


class Header(TypedDict, total=False):
    barrier: bool
    acquire: aql.Scope | str
    release: aql.Scope | str


class DispatchStats(NamedTuple):
    """The instructions that a dispatch's waves ran on each tier, from the slowest to the fastest."""

    interpreter: int
    blocks: int
    regions: int

    @property
    def translated(self) -> float:
        """The share that was not interpreted."""
        return (self.blocks + self.regions) / max(sum(self), 1)


class Dispatch(Submission, Handle[Mode]):
    """A queued packet. Once it has completed, `start` and `end` are ticks of the agent's `timestamp_hz`."""

    __slots__ = ("context", "kernel", "queue")

    def __init__(
        self, queue: "Queue[Mode]", packet: bytes, kernel: KernelInfo[Mode] | None, leases: list[object] | None
    ) -> None:
        self.done = False
        self.context = queue.context
        self.queue = queue
        self.kernel = kernel
        self.start = self.end = self.error = self._wakers = None
        self.executed = ()
        self.packet = packet
        self.leases = leases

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

    @property
    def stats(self) -> DispatchStats | None:
        """How much of it ran on each tier, once it has completed."""
        return DispatchStats(*self.executed) if self.executed else None

    @operation
    def wait(self, timeout: float | None = None) -> Steps[None]:
        """Returns once it has completed and all that it printed has been written."""
        return self.queue.ring.wait_for(self, timeout)

    @sends
    def cancel(self) -> None:
        """Stops or skips it, unless it has completed. Waits for it raise Cancelled; its queue goes on."""
        self.queue.ring.cancel(self)

    def __await__(self) -> Generator[object, None, Self]:
        """With asyncio, awaiting what `dispatch` or `launch` returns is how a full ring pushes back."""
        driver = self.context.driver
        if not driver.blocking:
            yield from cast(Awaitable[None], driver.call(self.queue.ring.room_for(self.index))).__await__()
        return self

    def draw(self, trace: Trace, error: Error | None) -> None:
        agent, track = self.queue.agent, str(self.queue)
        if error:
            name, now = f"{type(error).__name__} in {self._name}", trace.now()
            return trace.span(agent.name, track, "error", name, now, now, packet=self.index, error=str(error))
        details: dict[str, object] = {"packet": self.index, "acquire": self.acquire, "release": self.release}
        category, name = "barrier", self._name
        if self.packet[0] == aql.PacketType.KERNEL_DISPATCH:
            fields = aql.KERNEL_DISPATCH.unpack(self.packet)
            details |= {"grid": fields[6:9], "workgroup": fields[2:5]}
            category, name = "dispatch", name if self.kernel else self.context.kernel_name_at(fields[11]) or name
        start_ns, end_ns = ((ticks or 0) * 10**9 // agent.timestamp_hz for ticks in (self.start, self.end))
        trace.span(agent.name, track, category, name, start_ns, end_ns, **details)

    @property
    def _name(self) -> str:
        return self.kernel.demangled if self.kernel else _KINDS.get(self.packet[0], "a packet")

    def _scope(self, which: int) -> str:
        return ("none", "agent", "system", "reserved")[aql.scopes(self.packet[1] << 8)[which]]


class Submitted(list[Dispatch[Mode]]):
    """The packets of one `submit`. With asyncio, awaiting it waits for room for the last."""

    def __await__(self) -> Generator[object, None, Self]:
        yield from self[-1].__await__()
        return self


class Queue(Handle[Mode]):
    """An AQL queue. Packets start in order; one with the barrier bit also waits for those before it to complete."""

    def __init__(self, agent: AgentInfo[Mode], size: int, *, slack: int = 0) -> None:
        self.agent = agent
        self._tells_slices = agent.context.reporting.wants("bounds")
        self.context = agent.context
        self.size = size
        self.ring = agent.context.create_ring(agent.position, size, slack)
        self.id = self.ring.id
        # Its unfinished packets refer to it too.
        self._finaliser = weakref.finalize(self, self.ring.abandon)
        self._finaliser.atexit = False

    def __repr__(self) -> str:
        return f"<Queue {self.id} on {self.agent.name}>"

    def __str__(self) -> str:
        return str(self.ring)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        block(self._close())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await cast(Awaitable[None], self.context.driver.call(self._close()))

    @property
    def address(self) -> int:
        """Of its amd_queue_t. Once this has been read, the queue lives until it is closed."""
        self._finaliser.detach()
        return self.ring.address

    @property
    def write_index(self) -> int:
        return self.ring.write_index

    @property
    def read_index(self) -> int:
        """As last reported by the server."""
        return self.ring.read_index

    @property
    def error(self) -> Error | None:
        """What stopped it for good."""
        error = self.ring.error
        self.ring.inspected |= error is not None
        return error

    def dispatch(
        self,
        kernel: KernelInfo[Mode],
        grid: Sizes,
        workgroup: Sizes,
        args: Sequence[object] = (),
        *,
        dynamic_lds: int = 0,
        completion: Signal[Mode] | None = None,
        barrier: bool = True,
        acquire: str = "system",
        release: str = "system",
        stack: int | None = None,
    ) -> Dispatch[Mode]:
        """Queues a kernel, waiting only while the ring is full. `completion` is decremented when it ends."""
        if getattr(kernel, "agent", None) is not self.agent:
            raise InvalidArgument(f"{kernel!r} is not a kernel loaded on this queue's agent, {self.agent.name}")
        packet, kernarg, leases = kernel.encode((grid, workgroup, dynamic_lds, stack, barrier, acquire, release), args)
        if completion is not None:
            packet = packet[:56] + self._handle(completion, leases).to_bytes(8, "little")
        dispatch = Dispatch(self, packet, kernel, leases)
        self.ring.push(dispatch, kernarg, extents=_extents(args) if self._tells_slices else ())
        return dispatch

    def barrier_and(
        self, signals: Iterable[Signal[Mode] | None], completion: Signal[Mode] | None = None, **header: Unpack[Header]
    ) -> Dispatch[Mode]:
        """Holds up the queue until each of up to five signals has been seen at 0. Keywords are `aql.header`'s."""
        leases: list[object] = []
        packet = aql.barrier_and(self._handles(signals, leases), self._handle(completion, leases), **header)
        return self._push(packet, leases)

    def barrier_or(
        self, signals: Iterable[Signal[Mode] | None], completion: Signal[Mode] | None = None, **header: Unpack[Header]
    ) -> Dispatch[Mode]:
        """Holds up the queue until one of up to five signals has been seen at 0."""
        leases: list[object] = []
        packet = aql.barrier_or(self._handles(signals, leases), self._handle(completion, leases), **header)
        return self._push(packet, leases)

    def barrier_value(
        self,
        signal: Signal[Mode],
        condition: str,
        value: int,
        completion: Signal[Mode] | None = None,
        *,
        mask: int = -1,
        **header: Unpack[Header],
    ) -> Dispatch[Mode]:
        """Holds up the queue until `signal & mask` is "eq", "ne", "lt" or "ge" `value`."""
        leases: list[object] = []
        watched, completed = self._handles((signal, completion), leases)
        return self._push(aql.barrier_value(watched, condition, value, completed, mask=mask, **header), leases)

    def submit(self, raw: bytes | Iterable[bytes], *, kernargs: Sequence[bytes] | None = None) -> Submitted[Mode]:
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
        return Submitted(
            self._push(packet, None, bytes(kernargs[index]) if kernargs else b"", keep_hidden=kernargs is not None)
            for index, packet in enumerate(packets)
        )

    @operation
    def publish(self, index: int, header: int, setup: int = 0) -> Steps[None]:
        """Stores, as one 32-bit word, the header and setup of a packet that was submitted with the type INVALID."""
        return self.ring.publish(index, header, setup)

    @operation
    def wait(self, timeout: float | None = None) -> Steps[None]:
        """Until every packet queued so far has completed or been cancelled."""
        yield from self.ring.drain(timeout)
        self.ring.raise_error()

    @operation
    def close(self) -> Steps[None]:
        """Stops its kernels at once and drops its packets, waits for which raise Cancelled."""
        return self._close()

    def _close(self) -> Steps[None]:
        if reply := self.ring.destroy():
            while not reply.done:
                yield reply, None

    def _push(
        self, packet: bytes, leases: list[object] | None, kernarg: bytes = b"", keep_hidden: bool = False
    ) -> Dispatch[Mode]:
        dispatch = Dispatch(self, packet, None, leases)
        self.ring.push(dispatch, kernarg, keep_hidden)
        return dispatch

    def _handles(self, signals: Iterable[Signal[Mode] | None], leases: list[object]) -> list[int]:
        return [self._handle(signal, leases) for signal in (signals if isinstance(signals, Iterable) else (signals,))]

    def _handle(self, signal: Signal[Mode] | None, leases: list[object]) -> int:
        return signal.lend(self.context, leases) if isinstance(signal, Signal) else aql.handle(signal)


class DefaultQueue(Handle[Mode]):
    """Where an agent's launches go. The queue is made on first use, and again after a fault."""

    def __init__(self, agent: AgentInfo[Mode]) -> None:
        self.agent = agent
        self.context = agent.context
        self._queue: Queue[Mode] | None = None

    def get(self) -> Queue[Mode]:
        queue, context = self._queue, self.context
        if queue is not None and queue.ring.error is None:
            return queue
        with context.lock:
            if self._queue is queue:
                if queue:
                    queue.ring.destroy()
                self._queue = Queue(self.agent, min(_DEFAULT_RING, context.opened.max_queue_size), slack=_DEFAULT_SLACK)
                unsettled = [ring for ring in context.default_rings if not ring.reported]
                context.default_rings = [*unsettled, self._queue.ring]
            assert self._queue
            return self._queue


def create(agent: AgentInfo[Mode], size: int, on_error: Callable[[Error], object] | None) -> Steps[Queue[Mode]]:
    limit = agent.context.opened.max_queue_size
    if not hasattr(size, "__index__") or not 0 < size <= limit or size & (size - 1):
        raise InvalidArgument(f"a queue's size must be a power of two from 1 to {limit}, not {size!r}")
    queue = Queue(agent, int(size))
    try:
        yield from queue.ring.created.get()
    except BaseException:
        queue.ring.destroy()
        raise
    queue.ring.on_error = on_error
    return queue


def _extents(args: Sequence[object]) -> list[int]:
    """The address and size of each array, if any is a part of a larger one."""
    arrays = [each for each in args if isinstance(each, Array)]
    return [n for each in arrays for n in (each.address, each.nbytes)] if any(each.is_view for each in arrays) else []
