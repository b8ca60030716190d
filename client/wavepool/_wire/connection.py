"""The protocol core: one gRPC stream, with a thread that sends and one that receives.

Invariant: commands reach the server in the order they were put in the outbox, and events are handled in the order
sent, all on the reader thread. Every Reply is finished exactly once: by the server, or by the end of the stream.
"""

import copy
import itertools
import math
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, TypeVar

from wavepool._reports import sources as _sources
from wavepool._reports.progress import Progress
from wavepool._reports.trace import Trace
from wavepool._wire.channel import Route
from wavepool._wire.relay import open_stream
from wavepool._wire.stream import Broken
from wavepool._wire.waiting import Driver, Pending, Steps, fresh
from wavepool.errors import ConnectionLost, Deadlock, Error, InvalidArgument, Timeout
from wavepool.v1 import session_pb2 as pb
from wavepool.v1 import wire

if TYPE_CHECKING:
    from wavepool._wire.heap import Heap

_BATCH_BYTES = 64 << 10  # a message is sent once it has this much, so that the server can start on it
_SILENT_HEARTBEATS, _SILENT_SECONDS = 6, 30.0
_WATCH_SECONDS = 2.0
_T = TypeVar("_T")

Packet = tuple[int, bytes, bytes, bool]
"""The queue, an AQL packet, its kernargs, and whether they include the hidden ones."""

_POLL_SECONDS, _LOCATING_SECONDS = 0.05, 2.0


class Reply(Pending):
    __slots__ = ("callback", "id", "into", "message")
    message: pb.Reply

    def __init__(self, id: int, callback: Callable[[pb.Reply], object] | None) -> None:
        super().__init__()
        self.id = id
        self.callback = callback
        self.into: Callable[[memoryview], object] | None = None  # takes a Read's data

    def get(self) -> Steps[pb.Reply]:
        while not self.done:
            yield self, None
        self.raise_error()
        return self.message


class Lease:
    """Gives something back to the server, once: at `end`, or when the last reference to the lease has gone."""

    __slots__ = ("_command", "_connection", "_kept", "_on_reply")

    def __init__(
        self, connection: "Connection", command: pb.Command, on_reply: Callable[[pb.Reply], object] | None = None
    ) -> None:
        self._connection = connection
        self._command = [command]  # a list, so that only one thread can take it
        self._on_reply = on_reply
        self._kept = False

    def keep(self) -> None:
        """From now on only `end` ends it."""
        self._kept = True

    def end(self) -> None:
        """It takes no lock, as a finaliser must not."""
        if self._connection.error:
            return
        try:
            if self._on_reply:
                self._connection.call(self._command.pop(), self._on_reply)
            else:
                self._connection.send(self._command.pop())
        except (IndexError, Error):  # it has ended already, or the session has
            pass

    def __del__(self) -> None:
        if not self._kept:
            self.end()


class Connection:
    def __init__(self, driver: Driver, deadlock_after: float | None, progress: Progress, trace: Trace | None) -> None:
        self.driver = driver
        self.progress = progress
        self.trace = trace
        self.heartbeat_seconds = 2.0
        self.error: Error | None = None
        self.retry_seconds = 0.0
        """If the stream was turned away, how long to try for another replica."""
        self.ended = Pending()
        self._deadlock_after = deadlock_after
        self._outbox: SimpleQueue[bytes | Packet | None] = SimpleQueue()
        self.put = self._outbox.put
        self._ids = itertools.count(1)
        self._replies: dict[int, Reply] = {}
        self._module_parts: list[pb.Module] = []
        self._heap: Heap | None = None
        self._heap_offer: pb.Heap | None = None
        self._heap_lock = threading.Lock()
        self._listening = True
        self._silent_seconds = 0.0
        self._listeners: dict[str, list[Callable[..., object]]] = {
            "reply": [self._on_reply],
            "closed": [self._on_closed],
            "module_part": [self._module_parts.append],
        }

    def listen(self, kind: str, listener: Callable[[_T], object]) -> None:
        """Has the reader thread pass each event of a kind to `listener`, after those that listen already.

        The kinds are the fields of `Event`, and "ended", whose listeners get the error that ended the session.
        "handled" follows the last event of each message.
        """
        self._listeners.setdefault(kind, []).append(listener)

    @property
    def heap(self) -> "Heap | None":
        """Memory that the server maps too, if it is on this machine."""
        with self._heap_lock:
            if self._heap_offer:
                from wavepool._wire import heap  # which needs Linux, as such a server does

                self._heap, self._heap_offer = heap.fetch(self.route.target, self._heap_offer), None
            return self._heap

    def start(self, route: Route) -> None:
        self.route = route
        self._stream = open_stream(route, self._requests())
        threading.Thread(target=self._read, name="wavepool-reader", daemon=True).start()

    def check(self) -> None:
        if self.error:
            raise fresh(self.error)

    def send(self, command: pb.Command) -> None:
        """For a command that cannot fail."""
        self.put(_frame(command))

    def call(self, command: pb.Command, callback: Callable[[pb.Reply], object] | None = None) -> Reply:
        """`callback` sees the server's reply, on the reader thread, and takes it in place of `Reply.message`."""
        reply = self._expect(callback)
        command.id = reply.id
        self.put(_frame(command))
        return reply

    def acquire(self, command: pb.Command, hold: Callable[[pb.Reply], _T]) -> Steps[_T]:
        """For a command that takes something. `hold` wraps that in an object with a `Lease`.

        It runs on the reader thread, so what was taken is given back even if the caller has been interrupted.
        """
        held: list[_T] = []

        def on_reply(message: pb.Reply) -> None:
            if not message.HasField("error"):
                held.append(hold(message))

        return _take(self.call(command, on_reply), held)

    def write(self, address: int, data: memoryview, acknowledge: bool = True) -> Reply | None:
        reply = self._expect(None) if acknowledge else None
        self.put(wire.write_head(reply.id if reply else 0, address, len(data)) + data)
        return reply

    def read(self, address: int, into: memoryview) -> Reply:
        return self.fetch(address, len(into), partial(into.__setitem__, slice(None)))

    def fetch(self, address: int, size: int, into: Callable[[memoryview], object]) -> Reply:
        """The reader thread passes the bytes to `into`, which may keep them."""
        reply = self._expect(None)
        reply.into = into
        self.put(_frame(pb.Command(id=reply.id, read=pb.Read(address=address, size=size))))
        return reply

    def wait(self, pending: Pending, timeout: float | None, what: object) -> Steps[None]:
        """Wait for device work, asking the server now and then whether it is stuck. `what` is for messages."""
        deadline = deadline_after(timeout)
        started = time.monotonic()
        patience = math.inf if self._deadlock_after is None else self._deadlock_after
        probe_at = started + min(patience, self.progress.delay)
        try:
            while not pending.done:
                yield pending, _until(min(deadline, probe_at))
                if pending.done:
                    break
                if time.monotonic() >= deadline:
                    whereabouts = yield from self._locate(min(deadline - started, _LOCATING_SECONDS))
                    raise Timeout(f"timed out waiting for {what}{whereabouts}")
                if time.monotonic() < probe_at:
                    continue
                waited = time.monotonic() - started
                explain_after = patience if waited >= patience else math.inf
                reply = self.call(pb.Command(diagnose=pb.Diagnose(explain_after_seconds=explain_after)))
                while not reply.done and time.monotonic() < deadline:
                    yield reply, _until(deadline)
                if pending.done or not reply.done:
                    continue
                diagnosis = (yield from reply.get()).diagnosis
                stuck_for = min(diagnosis.stuck_seconds, waited)
                if diagnosis.stuck and stuck_for >= patience:
                    heading = f"waiting for {what}, but nothing has been able to advance for {stuck_for:.1f} s"
                    raise Deadlock(heading + _explanation(diagnosis))
                self.progress.running(diagnosis.running, waited)
                probe_at = time.monotonic() + max(0.02, min(patience - stuck_for, self.progress.interval))
        finally:
            self.progress.clear()

    def _locate(self, patience: float) -> Steps[str]:
        """Where the session's waves are, if the server says so in time. A timeout so short is only a poll."""
        if patience < _POLL_SECONDS:
            return ""
        reply = self.call(pb.Command(diagnose=pb.Diagnose(explain_after_seconds=math.inf, locate=True)))
        yield reply, patience
        return _explanation((yield from reply.get()).diagnosis) if reply.done else ""

    def close(self) -> Steps[None]:
        """End the stream in good order if the server lets us, so that the session's quota is free on return."""
        self.error = self.error or ConnectionLost("the session has been closed")
        self.put(None)
        try:
            yield self.ended, 2.0
        finally:
            self._stream.cancel()

    def abort(self, error: Error) -> None:
        self.error = self.error or error
        self._stream.cancel()

    def disown(self, error: Error) -> None:
        """In a forked child, which has neither of the threads: fails all that waits, and tells the server nothing."""
        self.error = error
        self._stream.disown()
        self._fail_replies(error)
        self.ended.finish()

    def _fail_replies(self, error: Error) -> None:
        for id in list(self._replies):
            if reply := self._replies.pop(id, None):
                reply.finish(error)

    def _expect(self, callback: Callable[[pb.Reply], object] | None) -> Reply:
        reply = Reply(next(self._ids), callback)
        self._replies[reply.id] = reply
        if self.error:  # looked at second: the reader sets it before it fails the replies
            self._replies.pop(reply.id, None)
            self.check()
        return reply

    def _requests(self) -> Iterator[bytes]:
        """Run by gRPC's sending thread. Whatever has gathered in the outbox goes as one message."""
        while True:
            try:
                item = self._outbox.get(timeout=self.heartbeat_seconds)
            except Empty:
                yield b""
                continue
            parts: list[bytes] = []
            packets: list[Packet] = []
            size = 0
            while item is not None:
                if packets and (type(item) is bytes or item[0] != packets[0][0] or item[3] != packets[0][3]):
                    parts.append(_submit(packets))
                    packets = []
                if isinstance(item, bytes):
                    parts.append(item)
                    size += len(item)
                else:
                    packets.append(item)
                    size += 256 + len(item[2])  # more than its bytes, since a packet is work for the server
                if size >= _BATCH_BYTES or self._outbox.empty():
                    break
                item = self._outbox.get()
            if packets:
                parts.append(_submit(packets))
            if parts:
                yield b"".join(parts)
            if item is None:
                return

    def _watch_for_silence(self, stopped: threading.Event) -> None:
        """Counts wake-ups rather than the clock, so that a pause of this process is not blamed on the server."""
        while not stopped.wait(_WATCH_SECONDS):
            self._silent_seconds += _WATCH_SECONDS * self._listening
            limit = max(_SILENT_SECONDS, _SILENT_HEARTBEATS * self.heartbeat_seconds)
            if self._silent_seconds > limit:
                self.abort(ConnectionLost(f"the server has been silent for {limit:.0f} s"))

    def _read(self) -> None:
        error: Error = ConnectionLost("the server ended the session")
        stopped = threading.Event()
        threading.Thread(target=self._watch_for_silence, args=(stopped,), name="wavepool-watch", daemon=True).start()
        try:
            for message in self._stream.responses():
                self._listening = False  # time spent in a slow output stream is not the server's silence
                self._handle(message)
                for listener in self._listeners.get("handled", ()):
                    listener(None)
                self._listening, self._silent_seconds = True, 0.0
        except Broken as broken:
            error, self.retry_seconds = broken.error, broken.retry_seconds
        except Exception as failure:
            error = ConnectionLost(f"the session ended on an error in the client: {failure!r}")
            error.__cause__ = failure
        stopped.set()
        self.error = error = self.error or error
        self.put(None)
        self._fail_replies(error)
        # Its pages would otherwise stay until Python collects cycles, which can take thousands of sessions.
        with self._heap_lock:
            self._heap = self._heap_offer = None
        try:
            for listener in self._listeners.get("ended", ()):
                listener(error)
        finally:
            self.ended.finish()

    def _handle(self, message: bytes) -> None:
        if len(message) >= wire.BULK_BYTES and (bulk := wire.split_data(message)):
            reply = self._replies.get(bulk[0])
            if reply and reply.into is not None:
                reply.into(bulk[1])
                return self._on_reply(pb.Reply(id=reply.id))
        for event in pb.SessionResponse.FromString(message).events:
            for listener in self._listeners.get(kind := event.WhichOneof("kind"), ()):
                listener(getattr(event, kind))

    def _on_reply(self, message: pb.Reply) -> None:
        if self._module_parts:  # they come just before their reply
            self._module_parts.append(copy.copy(message.module))
            message.ClearField("module")
            for part in self._module_parts:
                message.module.MergeFrom(part)
            self._module_parts.clear()
        if reply := self._replies.get(message.id):
            if reply.into is not None and message.HasField("data"):
                reply.into(memoryview(message.data))
            if message.id == 1 and message.opened.HasField("heap"):
                self._heap_offer = message.opened.heap
            if reply.callback:
                reply.callback(message)
            reply.message = _NO_RESULT if reply.callback else message
            reply.callback = reply.into = None
            self._replies.pop(message.id, None)
            reply.finish(self.decode(message.error) if message.HasField("error") else None)

    def _on_closed(self, message: pb.Error) -> None:
        self.abort(wire.decode_error(message))

    def decode(self, message: pb.Error) -> Error:
        """The error, with the source lines that it names and the host service's exception behind it."""
        error = wire.decode_error(message)
        error.args = (str(error) + _sources.quote((source.file, source.line) for source in message.sources),)
        if message.host_request:
            error.__cause__ = self.host_cause(message.host_request)
        return error

    host_cause: Callable[[int], BaseException | None]


_NO_RESULT = pb.Reply()


def deadline_after(timeout: float | None) -> float:
    if timeout is None:
        return math.inf
    try:
        if not math.isnan(timeout):
            return time.monotonic() + timeout
    except TypeError:
        pass
    raise InvalidArgument(f"timeout must be a number of seconds or None, not {timeout!r}")


def _take(reply: Reply, held: list[_T]) -> Steps[_T]:
    try:
        yield from reply.get()
        return held.pop()
    finally:
        del reply, held  # a traceback that someone keeps must not keep what was taken


def _explanation(diagnosis: pb.Diagnosis) -> str:
    quotes = _sources.quote((source.file, source.line) for source in diagnosis.sources)
    return "".join(f"\n  {line}" for line in diagnosis.explanation) + quotes


def _until(moment: float) -> float | None:
    return None if moment == math.inf else max(0.0, moment - time.monotonic())


def _frame(command: pb.Command) -> bytes:
    """A request of one command. Requests that are joined end to end merge into one."""
    encoded = command.SerializeToString()
    return wire.key(pb.SessionRequest.COMMANDS_FIELD_NUMBER, len(encoded)) + encoded


def _submit(packets: list[Packet]) -> bytes:
    queues, raw, kernargs, keep_hidden = zip(*packets, strict=True)
    request = pb.SessionRequest()
    submit = request.commands.add().submit
    submit.queue, submit.packets, submit.keep_hidden_arguments = queues[0], b"".join(raw), keep_hidden[0]
    submit.kernargs.extend(kernargs)
    return request.SerializeToString()
