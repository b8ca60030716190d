"""All that a process has between hsa_init and hsa_shut_down: one session, and the threads that follow it.

Invariant: `lock` guards every part's state. It may be held while waiting for the server, because the client's reader
thread never takes it: that thread only defers events to the follower. It is never held while the program's own code
runs. The follower takes in all the events of a message, in order, and only then shows them.
"""

import contextlib
import functools
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import wavepool
from wavepool._api.module import Kernel
from wavepool._reports import sources as _sources
from wavepool._runtimes.dropin import Options
from wavepool._runtimes.helper import Helper
from wavepool._runtimes.hsa import faults, topology
from wavepool._runtimes.hsa.copies import Copies
from wavepool._runtimes.hsa.executables import Executable
from wavepool._runtimes.hsa.isas import Isas
from wavepool._runtimes.hsa.memory import Details, SharedVirtualMemory
from wavepool._runtimes.hsa.queues import Queues
from wavepool._runtimes.hsa.signals import Signals
from wavepool._runtimes.hsa.status import Refusal
from wavepool._runtimes.memory import Memory, Transfers, VirtualMemory
from wavepool._runtimes.origins import Origins
from wavepool._runtimes.process import Gone, Process, Thread
from wavepool._wire.connection import Reply
from wavepool._wire.waiting import block
from wavepool.errors import ConnectionLost, Error
from wavepool.v1 import session_pb2 as pb

_T = TypeVar("_T")
_Event = tuple[Callable[..., object], tuple[object, ...]]
_WATCH_SECONDS = 0.001
_QUIET_SECONDS = 0.5


class Runtime:
    def __init__(self, process: Process, helper: Helper, thread: Thread, options: Options) -> None:
        self.process, self.helper, self._deadlock_after = process, helper, options.deadlock_after
        self.lock = threading.RLock()
        self.changed = threading.Condition(self.lock)
        self._callback_due = threading.Condition(self.lock)
        self._batching: int | None = None  # the thread that is in `batch`
        self.closed = False
        self._checks_fences = not {"fence", "all"}.isdisjoint(options.session.get("check", ()))
        files = process.loaded_files()
        self.under_hip = any("/libamdhip64" in path for path in files)
        self.origins = Origins(process)
        self.handles = topology.Handles()
        self.kernels: dict[int, Kernel] = {}
        self.executables: list[Executable] = []
        self.event_handlers: list[tuple[int, int]] = []
        self._events: SimpleQueue[list[_Event]] = SimpleQueue()
        self._arriving: list[_Event] = []
        self._callbacks: deque[Callable[[Thread], object]] = deque()
        self._in_callback = self._explained = False
        self._next_look = 0.0
        self._last_change = (-1, 0.0)  # the signals' epoch, and when it was first seen
        self.session = wavepool.connect(devices=options.devices, progress=False, **helper.streams(), **options.session)
        try:
            self.connection = self.session.context.connection
            gpus = [self.session.agent(options.target, index) for index in range(options.devices)]
            self.nodes = topology.nodes(gpus, self.session.context.opened.memory_bytes)
            self.isas = Isas(self.session.agents(), files)
            self.signals, self.queues = Signals(self), Queues(self)
            self.memory: Memory[Details] = Memory(self.session, process, helper, lambda: self.queues.busy)
            self.virtual, self.svm = VirtualMemory(self.memory), SharedVirtualMemory(self.memory)
            self.transfers = Transfers(self.memory, self.virtual)
            self.copies = Copies(self)
            self.connection.listen("signal_changed", self.signals.on_changed)
            self.connection.listen("queue_progress", self.queues.on_progress)
            self.connection.listen("ended", lambda _: self._events.put([(self.connection.check, ())]))
            self.connection.listen("handled", self._hand_over_events)
            process.borrow_thread(thread, self._call_back)
        except BaseException:
            self.session.close()
            raise
        threading.Thread(target=self._follow, name="wavepool-follower", daemon=True).start()

    def close(self, thread: Thread | None) -> None:
        """`thread` is None if the process has ended."""
        with self.lock:
            self.closed = True
            self.changed.notify_all()
            self._callback_due.notify()
            if thread:
                with contextlib.suppress(Gone, ConnectionLost):
                    for ring in self.queues:
                        self.queues.destroy(thread, ring)
                    self.memory.unmap_all()
                    self.signals.unmap_all(thread)
        self.session.close()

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
        """On the reader thread: have the follower take in an event."""
        self._arriving.append((action, arguments))

    def wake_follower(self) -> None:
        self._events.put([])

    def _hand_over_events(self, _: None) -> None:
        if self._arriving:
            self._events.put(self._arriving)
            self._arriving = []

    def announce(self) -> None:
        """Signal values have changed."""
        if self._batching != threading.get_ident():
            self.process.wake()
        self.changed.notify_all()
        self.wake_callbacks()

    def wake_callbacks(self) -> None:
        if self._callbacks or self.signals.handler_due:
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

    def wait_until(self, found: Callable[[], _T | None], timeout: float | None = None) -> _T:
        """With the lock held. Returns something false if time runs out."""
        result: Any = self.changed.wait_for(lambda: self.closed or found(), timeout)
        if self.closed:
            raise Gone
        return result

    def call_back(self, errand: Callable[[Thread], object]) -> None:
        """With the lock held: have the program's callback thread run something."""
        self._callbacks.append(errand)
        self.wake_callbacks()

    def give_up(self, reason: str) -> None:
        """For a failure that no call can report."""
        if not self.closed and not self.connection.error:
            self.helper.say(reason)
            self.helper.abort()

    def _call_back(self, thread: Thread) -> None:
        def next_errand() -> Callable[[Thread], object] | None:
            return self._callbacks.popleft() if self._callbacks else self.signals.take_due_handler()

        while True:
            with self.lock:
                self._in_callback = False
                while not self.closed and not (errand := next_errand()):
                    self._callback_due.wait()
                if self.closed or not errand:
                    return
                self._in_callback = True
            errand(thread)

    def _follow(self) -> None:
        try:
            while not self.closed:
                self._follow_once()
        except Gone:
            pass
        except (Error, Refusal) as error:
            if self.connection.error and not self.closed:
                faults.report_loss(self, self.connection.error)
            self.give_up(f"{type(error).__name__}: {error}")

    def _follow_once(self) -> None:
        watching = self.queues.late or (self.signals.exposed and self.queues.busy)
        try:
            events = self._events.get(timeout=_WATCH_SECONDS if watching else _QUIET_SECONDS)
        except Empty:
            events = []
            if time.monotonic() > self._next_look:
                self._next_look = time.monotonic() + _QUIET_SECONDS
                self._look_for_deadlock()
        while not self._events.empty():
            events += self._events.get()
        with self.lock:
            self.signals.take_direct_stores()
            for action, arguments in events:
                action(*arguments)
            news = self.queues.have_news or self.signals.have_news
            if self._checks_fences and self.queues.signalled and not self.queues.busy:
                self.ask(pb.Command(collect=pb.Collect(final=True)))  # The program may now read host-visible memory.
            self._show()
            if news:
                self._explained = False
                self.signals.device_idle = not (self.queues.busy or self.queues.stopping)
                self.announce()

    def _show(self) -> None:
        if not self.closed:
            self.queues.show()
            self.signals.show()
            for ring in list(self.queues.late):
                self.queues.send_packets(ring)

    def _look_for_deadlock(self) -> None:
        """A stuck device is no deadlock while the host may yet act, so only a program that cannot is ended."""
        control, now = self.process.control, time.monotonic()
        if control.epoch != self._last_change[0] or self._working:
            self._last_change = control.epoch, now
        if (
            self._deadlock_after is None
            or not control.endless_waits
            or now - self._last_change[1] < self._deadlock_after
        ):
            return
        hopeless = self.process.only_waits()
        diagnosis = self.ask(pb.Command(diagnose=pb.Diagnose(explain_after_seconds=self._deadlock_after))).diagnosis
        if not diagnosis.stuck or diagnosis.stuck_seconds < self._deadlock_after:
            return
        with self.lock:
            hopeless = (
                hopeless and self.process.only_waits() and control.epoch == self._last_change[0] and not self._working
            )
            if not hopeless and (self._explained or not self.queues.busy):
                return
            lines = [*diagnosis.explanation, *self.queues.explain()]
        self._explained = True
        heading = "Deadlock: every thread of the program waits" if hopeless else "a thread of the program waits"
        heading += f", and nothing on the device has been able to advance for {diagnosis.stuck_seconds:.1f} s"
        quotes = _sources.quote((source.file, source.line) for source in diagnosis.sources)
        self.helper.say("\n  ".join([heading, *lines]) + quotes)
        if hopeless:
            self.helper.abort()

    @property
    def _working(self) -> bool:
        return self._in_callback or self.copies.active
