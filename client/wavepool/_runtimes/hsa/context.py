"""What the parts of a process's runtime share: its session and memory, a lock, and the means to wake each other.

Invariant: `lock` guards every part's state. It may be held while waiting for the server, because the client's reader
thread never waits for it: if it is taken, that thread leaves events to the follower. It is never held while the
program's own code runs. All the events of a message are taken in, in order, and only then shown.
"""

import abc
import contextlib
import functools
import threading
from collections import deque
from collections.abc import Callable, Iterator
from queue import SimpleQueue
from typing import TypeVar

from wavepool._api.module import Kernel
from wavepool._api.session import Session
from wavepool._runtimes.helper import Helper
from wavepool._runtimes.hsa import topology
from wavepool._runtimes.hsa.memory import Details, SharedVirtualMemory
from wavepool._runtimes.memory import Memory, Transfers, VirtualMemory
from wavepool._runtimes.origins import Origins
from wavepool._runtimes.process import Gone, Process, Thread
from wavepool._wire.connection import Reply
from wavepool._wire.waiting import block
from wavepool.v1 import session_pb2 as pb

_T = TypeVar("_T")
_Event = tuple[Callable[..., object], tuple[object, ...]]


class Context(abc.ABC):
    def __init__(self, process: Process, helper: Helper, session: Session) -> None:
        self.process, self.helper, self.session = process, helper, session
        self.connection = session.context.connection
        self.lock = threading.RLock()
        self.changed = threading.Condition(self.lock)
        self.closed = False
        self.origins = Origins(process)
        session.context.reporting.explain = self.origins.explain
        session.context.reporting.is_runtimes = self.origins.is_hips_own
        self.handles = topology.Handles()
        self.kernels: dict[int, Kernel] = {}
        self.event_handlers: list[tuple[int, int]] = []
        self.memory: Memory[Details] = Memory(session, process, helper, lambda: self.busy)
        self.virtual, self.svm = VirtualMemory(self.memory), SharedVirtualMemory(self.memory)
        self.transfers = Transfers(self.memory, self.virtual)
        self._callback_due = threading.Condition(self.lock)
        self._batching: int | None = None  # the thread that is in `batch`
        self._wakings: SimpleQueue[None] = SimpleQueue()  # of the follower
        self._events: deque[list[_Event]] = deque()  # by message
        self._arriving: list[_Event] = []
        self._callbacks: deque[Callable[[Thread], object]] = deque()
        self.connection.listen("ended", lambda _: self.wake_follower())
        self.connection.listen("handled", self._hand_over_events)

    @property
    @abc.abstractmethod
    def busy(self) -> bool:
        """Whether any packet is unfinished."""

    @property
    @abc.abstractmethod
    def _handler_due(self) -> bool:
        """Whether a signal meets the condition of one of its handlers."""

    @abc.abstractmethod
    def _take_in_at_once(self) -> bool:
        """On the reader thread: takes in the events, if that needs no waiting. It saves waking the follower."""

    @functools.cached_property
    def locks_need_aliases(self) -> bool:
        """HIP 5 neither unlocks nor unregisters memory whose address on the device is the host's own."""
        return any("/libamdhip64.so.5" in mapping.name for mapping in self.process.mappings())

    def ask(self, command: pb.Command) -> pb.Reply:
        return block(self.connection.call(command).get())

    def post(self, command: pb.Command, on_reply: Callable[[pb.Reply], object] | None = None) -> Reply:
        """Send a command that should not fail, without waiting."""

        def check(reply: pb.Reply) -> None:
            if reply.HasField("error"):
                self.connection.abort(self.connection.decode(reply.error))
            elif on_reply:
                on_reply(reply)

        return self.connection.call(command, check)

    def defer(self, action: Callable[..., object], *arguments: object) -> None:
        """On the reader thread: have an event taken in, with the rest of its message."""
        self._arriving.append((action, arguments))

    def wake_follower(self) -> None:
        self._wakings.put(None)

    def _hand_over_events(self, _: None) -> None:
        if self._arriving:
            self._events.append(self._arriving)
            self._arriving = []
            if not self._take_in_at_once():
                self.wake_follower()

    def announce(self) -> None:
        """Signal values have changed."""
        if self._batching != threading.get_ident():
            self.process.wake()
        self.changed.notify_all()
        self.wake_callbacks()

    def wake_callbacks(self) -> None:
        if self._callbacks or self._handler_due:
            self._callback_due.notify()

    @contextlib.contextmanager
    def batch(self) -> Iterator[None]:
        """Around updates that the program has made already, which one flush covers. The caller wakes its threads."""
        self.memory.flush()
        self._batching = threading.get_ident()
        try:
            yield
        finally:
            self._batching = None

    def flush(self) -> None:
        """Sends the host's writes, before something that lets the device go on."""
        if self._batching != threading.get_ident():
            self.memory.flush()

    def wait_until(self, found: Callable[[], _T | None], timeout: float | None = None) -> _T | None:
        """With the lock held. Returns something false if time runs out."""

        def look() -> _T | None:
            if self.closed:
                raise Gone
            return found()

        return self.changed.wait_for(look, timeout)

    def call_back(self, errand: Callable[[Thread], object]) -> None:
        """With the lock held: have the program's callback thread run something."""
        self._callbacks.append(errand)
        self.wake_callbacks()

    def give_up(self, reason: str) -> None:
        """For a failure that no call can report."""
        if not self.closed and not self.connection.error:
            self.helper.say(reason)
            self.helper.abort()
