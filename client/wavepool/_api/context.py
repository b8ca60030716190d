"""The state that all the objects of one session share."""

import itertools
import os
import threading
import time
import weakref
from collections.abc import Callable
from typing import NoReturn, Protocol

from wavepool._api.reporting import Reporting
from wavepool._api.unreported import Unreported
from wavepool._host import HostServices, in_handler
from wavepool._options import Options, split_names
from wavepool._reports.progress import Progress
from wavepool._reports.trace import HOST, Trace
from wavepool._wire.channel import find_route
from wavepool._wire.connection import Connection
from wavepool._wire.debugging import FRONT_END, Attachment, Stops
from wavepool._wire.ring import Ring
from wavepool._wire.waiting import Driver, Steps, block
from wavepool.errors import ConnectionLost, Error, InvalidArgument
from wavepool.v1 import session_pb2 as pb
from wavepool.v1 import wire

_DEADLOCK_SECONDS = 5.0
_ONE_PROCESS = "a session belongs to the process that opened it, so call wavepool.connect() in each process"


class Loaded(Protocol):
    """A module, as its session needs it."""

    @property
    def has_destructors(self) -> bool: ...

    def run_destructors(self, timeout: float | None) -> Steps[None]: ...

    def name_at(self, address: int) -> str | None: ...


class Context:
    """Opens the session, and routes its events."""

    connection: Connection
    opened: pb.Opened
    """What the server said of itself: the agents and the limits."""

    def __init__(self, driver: Driver, url: str | None, options: Options) -> None:
        self.reporting = Reporting(options)
        request = _open_request(options)
        request.debug |= FRONT_END in os.environ
        request.keep_going, request.profile = self.reporting.keeps_going, self.reporting.profiles
        request.reports_waits = self.reporting.wants("global-race")
        self.driver = driver
        self.options = options
        self.lock = threading.RLock()
        self.closed = False
        self.rings: dict[int, Ring] = {}
        self.default_rings: list[Ring] = []
        """With those that a fault has stopped, until it has been reported."""
        self.modules: dict[int, Loaded] = {}
        self.watchers: dict[int, Callable[[int], object]] = {}
        """The `on_change` of each signal that has one, by handle."""
        self.filter_output: Callable[[pb.Output], bytes] | None = None
        """Says what to print of what device code has printed."""
        self.host = HostServices(
            lambda reply: self.connection.send(pb.Command(host_reply=reply)),
            options.get("stdin"),
            options.get("stdout"),
            options.get("stderr"),
            options.get("files"),
        )
        self.trace: Trace | None = None
        self._ring_ids = itertools.count(1)
        try:
            if (path := options.get("trace")) is not None:
                self.trace = Trace(path)
            self._open(url, request)
            self.stops = Stops(self.connection, post_mortem=options.get("debug") == "post-mortem")
            if FRONT_END in os.environ:
                Attachment(self.connection)
        except BaseException:
            self.release()
            raise
        self.connection.heartbeat_seconds = self.opened.heartbeat_seconds or self.connection.heartbeat_seconds
        if self.trace:
            self.trace.synchronise(self.opened.clock_ns)
        _contexts.add(self)

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a session and its objects cannot be pickled: {_ONE_PROCESS}")

    def create_ring(self, agent: int, size: int, slack: int = 0) -> Ring:
        with self.lock:  # ids must reach the server in rising order
            id = next(self._ring_ids)
            ring = self.rings[id] = Ring(self.connection, id, size, slack, on_destroyed=lambda: self.rings.pop(id))
            ring.create(agent)
            return ring

    def synchronize(self) -> Steps[None]:
        """Waits for the default queues, and raises any fault of theirs that has not been reported."""
        self.connection.check()
        rings = [] if in_handler.get() else self.default_rings
        for ring in rings:
            if ring.unfinished:
                yield from ring.drain(None)
        for ring in rings:
            if not ring.reported:
                ring.raise_error()

    def kernel_name_at(self, address: int) -> str | None:
        return next(filter(None, (module.name_at(address) for module in list(self.modules.values()))), None)

    def release(self) -> None:
        self.host.close()
        if self.trace:
            self.trace.close()

    def disown(self) -> None:
        """In a forked child: every use fails at once, closing does nothing, and the parent's session is unharmed."""
        error = ConnectionLost(f"this process is a fork of process {os.getppid()}: {_ONE_PROCESS}")
        self.lock = threading.RLock()
        self.closed = True
        self.connection.disown(error)
        for ring in list(self.rings.values()):
            ring.disown(error)
        if self.trace:
            self.trace.disown()

    def _open(self, url: str | None, request: pb.Open) -> None:
        options, refused_at = self.options, None
        deadlock_after = options.get("deadlock_after", _DEADLOCK_SECONDS)
        if deadlock_after is not None and not (isinstance(deadlock_after, (int, float)) and deadlock_after >= 0):
            raise InvalidArgument(f"deadlock_after must be a number of seconds or None, not {deadlock_after!r}")
        progress = Progress(options.get("progress"))
        pems = options.get("ca"), options.get("cert"), options.get("key")
        while True:
            connection = self.connection = Connection(self.driver, deadlock_after, progress, self.trace)
            connection.host_cause = self.host.cause
            connection.listen("queue_progress", self._on_queue_progress)
            self.unreported = Unreported(connection, self.rings)  # first, to know of a fault before any waiter does
            connection.listen("queue_failed", self._on_queue_failed)
            connection.listen("signal_changed", self._on_signal_changed)
            connection.listen("output", self._on_output)
            connection.listen("host_request", self.host.request)
            connection.listen("host_call_timed", self._on_host_call_timed)
            connection.listen("ended", self._on_ended)
            reply = connection.call(pb.Command(open=request))
            connection.start(find_route(url, options.get("token"), *pems))
            try:
                self.opened = block(reply.get()).opened
                return
            except BaseException:
                connection.abort(ConnectionLost("the session did not open"))
                refused_at = refused_at or time.monotonic()
                if time.monotonic() >= refused_at + connection.retry_seconds:
                    raise
            time.sleep(0.2)

    # The rest runs on the reader thread.

    def _on_queue_progress(self, message: pb.QueueProgress) -> None:
        if message.completed and self.reporting.wants("global-race"):  # before any waiter can submit more
            self.connection.send(pb.Command(waited=pb.Waited(queue=message.queue, index=max(message.completed[::3]))))
        self.rings[message.queue].on_progress(message)

    def _on_queue_failed(self, message: pb.QueueFailed) -> None:
        self.rings[message.queue].on_failed(message)

    def _on_signal_changed(self, message: pb.SignalChanged) -> None:
        if watcher := self.watchers.get(message.handle):
            watcher(message.value)

    def _on_output(self, message: pb.Output) -> None:
        if filter_output := self.filter_output:
            message.data = filter_output(message)
        self.connection.progress.before_output(message.data)
        self.host.output(message)

    def _on_host_call_timed(self, message: pb.HostCallTimed) -> None:
        if self.trace:
            self.trace.span(HOST, "host calls", "host call", message.name, message.start_ns, message.end_ns)

    def _on_ended(self, error: Error) -> None:
        for ring in list(self.rings.values()):
            ring.closed |= self.closed
            ring.fail(error)


def _open_request(options: Options) -> pb.Open:
    seed, devices = options.get("seed"), options.get("devices")
    if seed is not None and not (hasattr(seed, "__index__") and -(1 << 63) <= seed < 1 << 64):
        raise InvalidArgument(f"seed must be a 64-bit integer, not {seed!r}")
    if devices is not None and not (isinstance(devices, int) and 0 < devices < 1 << 32):
        raise InvalidArgument(f"devices must be a positive integer, not {devices!r}")
    request = pb.Open(protocol_version=wire.PROTOCOL_VERSION, agents_per_target=devices or 0)
    for name, value in {**options, "seed": None if seed is None else int(seed) % (1 << 64)}.items():
        field = pb.Open.DESCRIPTOR.fields_by_name.get(name)
        if field is None or value is None:
            continue
        try:
            if field.is_repeated:
                getattr(request, name).extend(split_names(value or ()))  # type: ignore[arg-type]
            else:  # of a file's name, the server learns only that there is one
                setattr(request, name, bool(value) if field.type == field.TYPE_BOOL else value)
        except (TypeError, ValueError):
            raise InvalidArgument(f"{name} cannot be {value!r}") from None
    return request


_contexts: weakref.WeakSet[Context] = weakref.WeakSet()


def _disown_all() -> None:
    for context in list(_contexts):
        context.disown()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_all)
