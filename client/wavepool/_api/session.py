"""Sessions and their agents."""

import atexit
import contextlib
import itertools
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TextIO

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from wavepool._api import array as _array
from wavepool._api import module as _module
from wavepool._api.array import Array
from wavepool._api.module import Kernel, Module
from wavepool._api.queue import Queue
from wavepool._api.signal import Signal
from wavepool._host import HostServices, in_handler
from wavepool._reports import profile as _profile
from wavepool._reports.profile import KernelProfile
from wavepool._reports.progress import Progress
from wavepool._reports.trace import HOST, Trace
from wavepool._wire import transfer as _transfer
from wavepool._wire.channel import Pem
from wavepool._wire.connection import Connection
from wavepool._wire.waiting import Driver, Steps, operation
from wavepool.aql import signed
from wavepool.errors import ConnectionLost, Error, InvalidArgument
from wavepool.v1 import session_pb2 as pb
from wavepool.v1 import wire

_DEFAULT_RING = 4096
_DEFAULT_SLACK = 1 << 18  # launches that may wait in the client, beyond the default queue's ring
_FINALISER_SECONDS = 30.0


class Agent:
    """One emulated GPU."""

    def __init__(self, session: "Session", position: int, message: pb.Agent) -> None:
        self.session = session
        self.name: str = message.name
        self.target: str = message.target
        self.wave_size: int = message.wave_size
        self.compute_units: int = message.compute_units
        self.waves_per_compute_unit: int = message.waves_per_compute_unit
        self.lds_bytes: int = message.lds_bytes
        self.cache_line_bytes: int = message.cache_line_bytes
        self.timestamp_hz: int = message.timestamp_hz
        self.max_workgroup_size: int = message.max_workgroup_size
        self.max_scratch_bytes: int = message.max_scratch_bytes
        self._position = position
        self._connection = session._connection
        self._default: Queue | None = None

    def __repr__(self) -> str:
        return f"<Agent {self.name}>"

    @operation
    def array(self, values: ArrayLike, *, name: str | None = None) -> Steps[Array]:
        """A copy of `values` in device memory. `name` is for fault messages."""
        return _array.from_values(self.session, values, name)

    @operation
    def zeros(
        self, shape: int | Iterable[int], dtype: DTypeLike = np.float64, *, name: str | None = None
    ) -> Steps[Array]:
        return _array.allocate(self.session, shape, dtype, name)

    @operation
    def load(
        self, source: str | os.PathLike[str] | bytes, *, init: bool = True, definitions: Mapping[str, int] | None = None
    ) -> Steps[Module]:
        """Loads a code object, a clang offload bundle, or a host binary that embeds one.

        With `init`, its constructors run now and its destructors when it or the session closes. `definitions`
        gives addresses to the symbols that it leaves undefined.
        """
        return _module.load(self, source, init, definitions or {})

    @operation
    def queue(self, size: int = 1024, *, on_error: Callable[[Error], object] | None = None) -> Steps[Queue]:
        """A queue whose ring holds `size` packets. `on_error` is told what stops it, and must not block."""
        limit = self.session._max_queue_size
        if not hasattr(size, "__index__") or not 0 < size <= limit or size & (size - 1):
            raise InvalidArgument(f"a queue's size must be a power of two from 1 to {limit}, not {size!r}")
        queue = Queue(self, int(size))
        try:
            yield from queue._created.get()
        except BaseException:
            queue._destroy()
            raise
        queue._on_error = on_error
        return queue

    def _default_queue(self) -> Queue:
        queue = self._default
        if queue is not None and queue.error is None:
            return queue
        with self.session._lock:
            if self._default is queue:
                if queue:
                    queue._destroy()
                self._default = Queue(self, min(_DEFAULT_RING, self.session._max_queue_size), slack=_DEFAULT_SLACK)
                unsettled = [each for each in self.session._default_queues if not each._reported]
                self.session._default_queues = [*unsettled, self._default]
            assert self._default
            return self._default


class Session:
    """A set of agents with their memory, signals and queues. Safe to share between threads."""

    id: str
    """What the server's logs call it."""

    def __init__(
        self,
        driver: Driver,
        url: str | None = None,
        *,
        token: str | None = None,
        stdout: TextIO | None = None,
        stderr: TextIO | None = None,
        files: str | os.PathLike[str] | None = None,
        check: Iterable[str] = (),
        deadlock_after: float | None = 5.0,
        stdin: Any = None,
        seed: int | None = None,
        ca: Pem = None,
        cert: Pem = None,
        key: Pem = None,
        trace: str | os.PathLike[str] | None = None,
        profile: bool = False,
        progress: bool | None = None,
        devices: int | None = None,
    ) -> None:
        if deadlock_after is not None and not (isinstance(deadlock_after, (int, float)) and deadlock_after >= 0):
            raise InvalidArgument(f"deadlock_after must be a number of seconds or None, not {deadlock_after!r}")
        request = _open_request(check, seed, profile, trace is not None, devices)
        self._lock = threading.RLock()
        self._queues: dict[int, Queue] = {}
        self._queue_ids = itertools.count(1)
        self._default_queues: list[Queue] = []  # with those that a fault has stopped, until it has been reported
        self._modules: dict[int, Module] = {}
        self._watchers: dict[int, Callable[[int], object]] = {}
        self._profiling = bool(profile)
        self._closed = False
        self._host = HostServices(self._send_host_reply, stdin=stdin, stdout=stdout, stderr=stderr, files=files)
        self._trace: Trace | None = None
        try:
            self._trace = None if trace is None else Trace(trace)
            opened = self._open(driver, request, deadlock_after, Progress(progress), (url, token, ca, cert, key))
        except BaseException:
            self._release()
            raise
        self.id = opened.session_id
        self._connection.heartbeat_seconds = opened.heartbeat_seconds or self._connection.heartbeat_seconds
        self._max_object_bytes: int = opened.max_object_bytes
        self._max_queue_size: int = opened.max_queue_size
        self._memory_bytes: int = opened.memory_bytes
        self._agents = [Agent(self, position, agent) for position, agent in enumerate(opened.agents)]
        if self._trace:
            self._trace.synchronise(opened.clock_ns)
        _open_sessions[self] = os.getpid()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        Driver().run(self._close(orderly=kind is None))

    async def __aenter__(self) -> "Session":
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        await self._connection.driver.run(self._close(orderly=kind is None))  # type: ignore[misc,func-returns-value]

    def agents(self) -> list[Agent]:
        return list(self._agents)

    def agent(self, target: str | None = None, index: int = 0) -> Agent:
        """The `index`-th agent of a target, by default of the first on offer."""
        name = self._agents[0].target if target is None else str(target).partition(":")[0]
        found = [agent for agent in self._agents if agent.target == name]
        if not found:
            targets = ", ".join(dict.fromkeys(agent.target for agent in self._agents))
            raise InvalidArgument(f"unknown target {target!r}; the targets are {targets}")
        if index not in range(len(found)):
            raise InvalidArgument(f"no agent {index!r}: the session has {len(found)} of {name} (see devices=)")
        return found[index]

    @operation
    def signal(self, value: int = 1, *, on_change: Callable[[int], object] | None = None) -> Steps[Signal]:
        """`on_change` is told each new value that the server sees, on a thread that it must not block."""
        create = pb.CreateSignal(value=signed(value), watch=on_change is not None)
        handle = (yield from self._connection.call(pb.Command(create_signal=create)).get()).address
        if on_change:
            self._watchers[handle] = on_change
        return Signal(self, handle)

    def host_service(self, opcode: int, handler: Callable[[bytes], Any]) -> None:
        """Has device calls of `wp_host_call(opcode, ...)` run `handler(request) -> reply`, once per active lane."""
        self._host.register(opcode, handler, loop=self._connection.driver.loop)
        return self._connection.driver.nothing()

    @operation
    def synchronize(self) -> Steps[None]:
        """Waits for the launches so far on the default queues, and raises any fault of theirs not yet reported."""
        return self._synchronize()

    @operation
    def profile(self) -> Steps[list[KernelProfile]]:
        """What each kernel has executed in the dispatches that have ended. Needs `connect(profile=True)`."""
        return self._read_profile()

    @operation
    def close(self) -> Steps[None]:
        """Stops every kernel at once, runs the modules' destructors, and frees everything."""
        return self._close(orderly=True)

    # Memory by address, for runtimes. None of these waits for a queue.

    @operation
    def allocate(self, nbytes: int, label: str | None = None) -> Steps[Array]:
        return _array.allocate(self, nbytes, np.uint8, label)

    @operation
    def read_into(self, address: int, buffer: Any) -> Steps[None]:
        view = memoryview(buffer).cast("B")
        if view.readonly:
            raise InvalidArgument("the buffer to read into is read-only")
        return _transfer.download(self, address, view)

    @operation
    def write(self, address: int, buffer: Any) -> Steps[None]:
        data = np.frombuffer(buffer, np.uint8)
        return _transfer.upload(self, address, data.size, _transfer.chunks(data, data.dtype), held=False)

    @operation
    def copy(self, destination: int, source: int, nbytes: int) -> Steps[None]:
        return _transfer.copy(self, destination, source, nbytes)

    @operation
    def fill(self, address: int, nbytes: int, pattern: bytes) -> Steps[None]:
        return _transfer.fill(self, address, nbytes, bytes(pattern))

    def _open(
        self, driver: Driver, request: pb.Open, deadlock_after: float | None, progress: Progress, route: tuple[Any, ...]
    ) -> pb.Opened:
        refused_at = None
        while True:
            connection = self._connection = Connection(driver, deadlock_after, progress)
            connection.host_cause = self._host.cause
            connection.handlers |= {
                "queue_progress": lambda message: self._queues[message.queue]._on_progress(message),
                "queue_failed": lambda message: self._queues[message.queue]._on_failed(message),
                "signal_changed": self._on_signal_changed,
                "output": self._on_output,
                "host_request": self._host.request,
                "host_call_timed": self._on_host_call_timed,
                "ended": self._on_ended,
            }
            reply = connection.call(pb.Command(open=request))
            connection.start(*route)
            try:
                return Driver().run(reply.get()).opened
            except BaseException:
                connection.abort(ConnectionLost("the session did not open"))
                refused_at = refused_at or time.monotonic()
                if time.monotonic() >= refused_at + connection.retry_seconds:
                    raise
            time.sleep(0.2)

    def _synchronize(self) -> Steps[None]:
        self._connection.check()
        queues = [] if in_handler.get() else self._default_queues
        for queue in queues:
            if queue._unfinished:
                yield from queue._drain(None)
        for queue in queues:
            if not queue._reported:
                queue._raise_error()

    def _read_profile(self) -> Steps[list[KernelProfile]]:
        reply = yield from self._connection.call(pb.Command(read_profile=pb.ReadProfile())).get()
        return [_profile.decode(kernel) for kernel in reply.profile.kernels]

    def _close(self, orderly: bool) -> Steps[None]:
        with self._lock:
            if self._closed:
                return
            self._closed = True
            del _open_sessions[self]
        try:
            finalised = [module for module in reversed(self._modules.values()) if orderly and module._finalisers]
            if (finalised or self._profiling) and not self._connection.error:
                for queue in list(self._queues.values()):
                    queue._destroy()
                for module in finalised:
                    yield from module._finalise(_FINALISER_SECONDS)
                for kernel in (yield from self._read_profile()) if self._profiling else ():
                    print(kernel, file=sys.stderr)
        finally:
            try:
                yield from self._connection.close()
            finally:
                self._release()

    def _release(self) -> None:
        self._host.close()
        if self._trace:
            self._trace.close()

    def _kernel_at(self, address: int) -> Kernel | None:
        kernels = (kernel for module in list(self._modules.values()) for kernel in module._all_kernels)
        return next((kernel for kernel in kernels if kernel.object == address), None)

    def _send_host_reply(self, reply: pb.HostReply) -> None:
        self._connection.send(pb.Command(host_reply=reply))

    def _on_signal_changed(self, message: pb.SignalChanged) -> None:
        if watcher := self._watchers.get(message.handle):
            watcher(message.value)

    def _on_output(self, message: pb.Output) -> None:
        self._connection.progress.before_output(message.data)
        self._host.output(message)

    def _on_host_call_timed(self, message: pb.HostCallTimed) -> None:
        if self._trace:
            self._trace.span(HOST, "host calls", "host call", message.name, message.start_ns, message.end_ns)

    def _on_ended(self, error: Error) -> None:
        for queue in list(self._queues.values()):
            queue._closed |= self._closed
            queue._fail(error)


def _open_request(check: Iterable[str], seed: int | None, profile: bool, trace: bool, devices: int | None) -> pb.Open:
    if seed is not None and not (hasattr(seed, "__index__") and -(1 << 63) <= seed < 1 << 64):
        raise InvalidArgument(f"seed must be a 64-bit integer, not {seed!r}")
    if devices is not None and not (isinstance(devices, int) and 0 < devices < 1 << 32):
        raise InvalidArgument(f"devices must be a positive integer, not {devices!r}")
    return pb.Open(
        protocol_version=wire.PROTOCOL_VERSION,
        check=[check] if isinstance(check, str) else [str(name) for name in check or ()],
        seed=None if seed is None else int(seed) % (1 << 64),
        profile=bool(profile),
        trace=trace,
        agents_per_target=devices or 0,
    )


_open_sessions: dict[Session, int] = {}  # and the process that opened each


@atexit.register
def _close_at_exit() -> None:
    for session, pid in list(_open_sessions.items()):
        if pid == os.getpid():
            with contextlib.suppress(Error):
                Driver().run(session._close(orderly=False))
