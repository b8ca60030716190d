"""The producer's end of an AQL queue.

Invariant: packets get consecutive indices, and go to the outbox in that order, both under the ring's lock. One is
sent only while its index is below the server's read index plus the ring's size; until then it waits in the
backlog. Each stays in `unfinished` until the reader thread finishes it, exactly once.
"""

import contextlib
import operator
import threading
import time
from collections.abc import Callable, Sequence

from wavepool import aql
from wavepool._reports.trace import Trace
from wavepool._wire.connection import Connection, Packet, Reply, deadline_after
from wavepool._wire.waiting import Pending, Steps, block, fresh
from wavepool.errors import Cancelled, Error, InvalidArgument
from wavepool.v1 import session_pb2 as pb

_EMPTY_PACKET = bytes([aql.PacketType.INVALID]).ljust(56, b"\0")


class Submission(Pending):
    """A packet, from when it is pushed until it has completed."""

    __slots__ = ("end", "executed", "index", "leases", "packet", "start")
    index: int
    packet: bytes
    leases: list[object] | None
    """Whatever must live until then."""
    start: int | None
    end: int | None
    executed: Sequence[int]
    """Instructions on each tier. Empty until it has completed, and from a server that does not say."""

    def draw(self, trace: Trace, error: Error | None) -> None:
        """Adds it to a timeline, once it has completed or been found at fault."""
        raise NotImplementedError


class Ring:
    created: Reply

    def __init__(
        self, connection: Connection, id: int, size: int, slack: int, on_destroyed: Callable[[], object]
    ) -> None:
        """`slack` is how many packets may wait in the backlog before `push` blocks."""
        self.id = id
        self.size = size
        self.address = self.write_index = self.read_index = 0
        self.error: Error | None = None
        self.on_error: Callable[[Error], object] | None = None
        self.reported = False
        """Its error has been raised, or passed to `on_error`."""
        self.inspected = False
        """Its error has been looked at."""
        self.closed = False
        self.unfinished: dict[int, Submission] = {}
        self._connection = connection
        self._capacity = size + slack
        self._on_destroyed: Callable[[], object] | None = on_destroyed
        self._lock = threading.Lock()
        self._backlog: dict[int, Packet] = {}
        self._advanced: Pending | None = None

    def __str__(self) -> str:
        return f"queue {self.id}"

    def create(self, agent: int) -> None:
        create = pb.CreateQueue(queue=self.id, agent=agent, size=self.size)
        self.created = self._connection.call(pb.Command(create_queue=create), self._on_created)

    def push(
        self, submission: Submission, kernarg: bytes = b"", keep_hidden: bool = False, extents: Sequence[int] = ()
    ) -> None:
        """`extents` are those of its arrays, for the "bounds" checker."""
        connection, packet = self._connection, submission.packet
        while True:
            with self._lock:
                if connection.error or self.closed:
                    connection.check()
                    raise InvalidArgument(f"{self} has been closed")
                index = submission.index = self.write_index
                ahead = index - self.read_index
                if self.error:
                    connection.put((self.id, packet, b"", False))  # so that its completion signal shares the error
                    _end(submission, self.error)
                    return
                if ahead < self._capacity or not connection.driver.blocking:
                    self.unfinished[index] = submission
                    self.write_index = index + 1
                    if extents:
                        connection.send(pb.Command(slices=pb.Slices(queue=self.id, index=index, extents=extents)))
                    if ahead < self.size:
                        connection.put((self.id, packet, kernarg, keep_hidden))
                    else:
                        self._backlog[index] = (self.id, packet, kernarg, keep_hidden)
                    return
            block(self.room_for(index))

    def publish(self, index: int, header: int, setup: int) -> Steps[None]:
        if not (0 <= operator.index(index) < self.write_index and 0 <= header < 1 << 16 and 0 <= setup < 1 << 16):
            raise InvalidArgument(f"cannot publish header {header:#x} and setup {setup:#x} for packet {index}")
        if submission := self.unfinished.get(index):
            submission.packet = (header | setup << 16).to_bytes(4, "little") + submission.packet[4:]
        publish = pb.Publish(queue=self.id, index=index, header_and_setup=header | setup << 16)
        yield from self._connection.call(pb.Command(publish=publish)).get()

    def cancel(self, submission: Submission) -> None:
        with self._lock:
            if submission.done or self.closed:
                return
            if submission.index not in self._backlog:
                self._connection.send(pb.Command(cancel=pb.Cancel(queue=self.id, index=submission.index)))
                return
            # It keeps its index, and goes to the server as an empty packet to be cancelled there.
            self._backlog[submission.index] = (self.id, _EMPTY_PACKET + submission.packet[56:], b"", False)
            _end(submission, Cancelled(f"{submission} was cancelled"))

    def wait_for(self, submission: Submission, timeout: float | None) -> Steps[None]:
        if not submission.done:
            yield from self._connection.wait(submission, timeout, submission)
        if submission.error and submission.error is self.error:
            self.reported = True
        submission.raise_error()

    def room_for(self, index: int) -> Steps[None]:
        while True:
            with self._lock:
                if self.error or index - self.read_index < self._capacity:
                    return
                advanced = self._advanced = self._advanced or Pending()
            yield from self._connection.wait(advanced, None, f"room in the ring of {self}")

    def drain(self, timeout: float | None) -> Steps[None]:
        deadline = deadline_after(timeout)
        with self._lock:
            waiting = list(self.unfinished.values())
        for submission in reversed(waiting):  # the last is the one that usually takes longest
            if not submission.done:
                left = None if timeout is None else deadline - time.monotonic()
                yield from self._connection.wait(submission, left, submission)

    def raise_error(self) -> None:
        if self.error:
            self.reported = True
            raise fresh(self.error)

    def destroy(self) -> Pending | None:
        with self._lock:
            if self.closed or self._connection.error:
                return None
            self.closed = True
            self._send_backlog_to_be_dropped()
            return self._send_destroy()

    def abandon(self) -> None:
        """Destroys a ring that is empty and that nothing can push to. It takes no lock, as a finaliser must not."""
        if not self.closed and not self._connection.error:
            self.closed = True
            with contextlib.suppress(Error):
                self._send_destroy()

    def disown(self, error: Error) -> None:
        """In a forked child, where the lock may be held by a thread that is not there."""
        self._lock = threading.Lock()
        self.closed = True
        self.fail(error)

    def _send_destroy(self) -> Reply:
        return self._connection.call(pb.Command(destroy_queue=pb.DestroyQueue(queue=self.id)), self._on_gone)

    def _send_backlog_to_be_dropped(self) -> None:
        """A failed queue takes any number of packets, and passes its error on to their completion signals."""
        for _, packet, _, _ in self._backlog.values() if self.error else ():
            if any(packet[56:]):
                self._connection.put((self.id, packet, b"", False))
        self._backlog.clear()

    # The rest runs on the reader thread.

    def on_progress(self, message: pb.QueueProgress) -> None:
        numbers = iter(message.completed[:])
        executed, trace = message.executed[:], self._connection.trace
        with self._lock:
            self.read_index = message.read_index
            while self._backlog and (index := self.write_index - len(self._backlog)) - self.read_index < self.size:
                self._connection.put(self._backlog.pop(index))
                if self.unfinished[index].done:
                    self._connection.send(pb.Command(cancel=pb.Cancel(queue=self.id, index=index)))
            for number, (index, start, end) in enumerate(zip(numbers, numbers, numbers, strict=False)):
                submission = self.unfinished[index]
                submission.start, submission.end, submission.leases = start, end, None
                submission.executed = executed[3 * number : 3 * number + 3]
                if trace:
                    submission.draw(trace, None)
                submission.finish()
                del self.unfinished[index]
            for index in message.cancelled:
                submission = self.unfinished.pop(index)
                _end(submission, Cancelled(f"{submission} was cancelled"))
            self._wake_producers()

    def on_failed(self, message: pb.QueueFailed) -> None:
        error = self._connection.decode(message.error)
        if (trace := self._connection.trace) and (submission := self.unfinished.get(message.index)):
            submission.draw(trace, error)
        self.fail(error)

    def fail(self, error: Error) -> None:
        with self._lock:
            if self.error:
                return
            self.error = error
            self._send_backlog_to_be_dropped()
            for submission in self.unfinished.values():
                _end(submission, error)
            self.unfinished.clear()
            self._wake_producers()
        if self.on_error and not self.closed:
            self.reported = True
            self.on_error(error)

    def _on_created(self, reply: pb.Reply) -> None:
        self.address = reply.address
        if reply.HasField("error"):
            self.fail(self._connection.decode(reply.error))

    def _on_gone(self, reply: pb.Reply) -> None:
        if self.unfinished:
            self.fail(Cancelled(f"{self} was closed"))
        if on_destroyed := self._on_destroyed:  # `abandon` and `destroy` may both have sent the command
            self._on_destroyed = None
            on_destroyed()

    def _wake_producers(self) -> None:
        if advanced := self._advanced:
            self._advanced = None
            advanced.finish()


def _end(submission: Submission, error: Error) -> None:
    if not submission.done:
        submission.leases = None
        submission.finish(error)
