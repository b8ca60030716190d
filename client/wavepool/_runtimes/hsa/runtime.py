"""All that a process has between hsa_init and hsa_shut_down, and the threads that follow its session."""

import contextlib
import functools
import threading
import time
from collections.abc import Callable
from queue import Empty

import wavepool
from wavepool._reports import sources as _sources
from wavepool._runtimes import targets
from wavepool._runtimes.dropin import Options
from wavepool._runtimes.helper import Helper
from wavepool._runtimes.hsa import faults, topology
from wavepool._runtimes.hsa.context import Context
from wavepool._runtimes.hsa.copies import Copies
from wavepool._runtimes.hsa.executables import Executable
from wavepool._runtimes.hsa.isas import Isas
from wavepool._runtimes.hsa.queues import Queues
from wavepool._runtimes.hsa.signals import Signals
from wavepool._runtimes.hsa.status import Refusal
from wavepool._runtimes.process import Gone, Process, Thread
from wavepool.errors import ConnectionLost, Error
from wavepool.v1 import session_pb2 as pb

_WATCH_SECONDS = 0.001
_QUIET_SECONDS = 0.5


class Runtime(Context):
    def __init__(self, process: Process, helper: Helper, thread: Thread, options: Options) -> None:
        self._deadlock_after = options.deadlock_after
        self._checks_fences = not {"fence", "all"}.isdisjoint(options.session.get("check", ()))
        self._files = files = process.loaded_files()
        self.under_hip = any("/libamdhip64" in path for path in files)
        self.executables: list[Executable] = []
        self._in_callback = self._explained = False
        self._next_look = 0.0
        self._last_change = (-1, 0.0)  # the signals' epoch, and when it was first seen
        session = wavepool.connect(devices=options.devices, progress=False, **helper.streams(), **options.session)
        try:
            self.signals = Signals(self, process)
            self.queues = Queues(self, process, self.signals, functools.partial(faults.report, self))
            self.queues.widens_acquires = self.under_hip and session.context.reporting.wants("fence")
            super().__init__(process, helper, session)
            gpus = [session.agent(options.target, index) for index in range(options.devices)]
            self.nodes = topology.nodes(gpus, session.context.opened.memory_bytes)
            self.isas = Isas(session.agents(), files)
            self.copies = Copies(self, self.signals)
            self.connection.listen("signal_changed", self.signals.on_changed)
            self.connection.listen("queue_progress", self.queues.on_progress)
            process.borrow_thread(thread, self._call_back)
        except BaseException:
            session.close()
            raise
        threading.Thread(target=self._follow, name="wavepool-follower", daemon=True).start()

    @property
    def busy(self) -> bool:
        return self.queues.busy

    @property
    def _handler_due(self) -> bool:
        return self.signals.handler_due

    def check_later_libraries(self) -> None:
        """The target was chosen before these were loaded, and HIP drops launches that it has no code for."""
        later = [path for path in self.process.loaded_files() if path not in self._files]
        if self.under_hip and later and (gpu := self.nodes[1].gpu):
            _, warning = targets.choose(later, [targets.Offer.of(gpu)])
            if warning:
                self.helper.say(f"{warning}. It was loaded after the GPU was chosen, so give --target")

    def close(self, thread: Thread | None) -> None:
        """`thread` is None if the process has ended."""
        if thread:
            self.check_later_libraries()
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
                faults.report_loss(self, self.queues, self.connection.error)
            self.give_up(f"{type(error).__name__}: {error}")

    def _follow_once(self) -> None:
        watching = self.queues.late or (self.signals.exposed and self.queues.busy)
        try:
            self._wakings.get(timeout=_WATCH_SECONDS if watching else _QUIET_SECONDS)
        except Empty:
            if time.monotonic() > self._next_look:
                self._next_look = time.monotonic() + _QUIET_SECONDS
                self._look_for_deadlock()
        while not self._wakings.empty():
            self._wakings.get()
        with self.lock:
            self._take_in()
        self.connection.check()

    def _take_in_at_once(self) -> bool:
        if not self.lock.acquire(blocking=False):
            return False
        try:
            may_wait = self._checks_fences or self.queues.late or self.signals.exposed
            if not may_wait:
                self._take_in()
            return not may_wait
        finally:
            self.lock.release()

    def _take_in(self) -> None:
        self.signals.take_direct_stores()
        while self._events:
            for action, arguments in self._events.popleft():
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
