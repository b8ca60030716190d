"""What lies beneath a process's devices: the session, its memory, waiting for it, and ending when a kernel fails."""

import contextlib
import threading
from collections.abc import Iterator, Sequence

import wavepool
from wavepool._runtimes.dropin import Options
from wavepool._runtimes.hip.allocations import Allocations
from wavepool._runtimes.hip.markers import unfinished
from wavepool._runtimes.hip.program import Program
from wavepool._runtimes.memory import Memory
from wavepool._runtimes.origins import Origins
from wavepool._runtimes.process import Gone
from wavepool._wire.ring import Ring
from wavepool._wire.waiting import Pending, block
from wavepool.errors import Deadlock, DeviceExit


class Backend:
    def __init__(self, program: Program, options: Options) -> None:
        self.program, self.process, self.helper = program, program.process, program.helper
        self.origins = Origins(self.process)
        self._rings: list[Ring] = []
        self._actions: list[None] = []  # one for each that a stream's thread is carrying out
        self._ending = threading.Lock()
        self.ending_thread = 0
        self._closed = self._explained = False
        self.session = wavepool.connect(
            devices=options.devices,
            deadlock_after=options.deadlock_after,
            progress=False,
            **self.helper.streams(),
            **options.session,
        )
        try:
            self.session.context.reporting.explain = self.origins.explain
            self._connection = self.session.context.connection
            self._connection.listen("ended", self._fail_soon)
            self.allocations = Allocations(Memory(self.session, self.process, self.helper, self._busy))
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._closed = True
        self.session.close()

    def watch(self, ring: Ring) -> None:
        ring.on_error = self._fail_soon
        self._rings.append(ring)

    def wait(self, operations: Sequence[Pending]) -> None:
        """With the program's lock, which it gives up meanwhile. If a kernel has failed, the program ends here."""
        if operations := unfinished(operations):
            self.process.control.endless_waits += 1
            try:
                with self.program.unlocked(), self.process.waiting():
                    for operation in operations:
                        self._wait(operation)
            finally:
                self.process.control.endless_waits -= 1
        self.check()

    def check(self) -> None:
        for ring in self._rings:
            if ring.error:
                self.fail(ring.error)

    @contextlib.contextmanager
    def acting(self) -> Iterator[None]:
        """Around an action on a stream's thread, which must not act on what a failed kernel has left."""
        self.check()
        self._actions.append(None)
        try:
            yield
        finally:
            self._actions.pop()

    def fail(self, error: Exception) -> None:
        """Explains the error and ends the program, as ROCm does when a kernel faults. Raises Gone."""
        with self._ending:
            if not self._closed:
                self._closed, self.ending_thread = True, threading.get_ident()
                self.helper.say(f"{type(error).__name__}: {error}{self.origins.explain(str(error))}")
                if isinstance(error, DeviceExit):
                    self.helper.leave(error.status)
                else:
                    self.helper.abort()
        raise Gone

    def _fail_soon(self, error: Exception) -> None:
        """For the connection's reader thread, which must go on reading."""

        def fail() -> None:
            with contextlib.suppress(Gone):
                self.fail(error)

        if not self._closed:
            threading.Thread(target=fail, name="wavepool-fault", daemon=True).start()

    def _busy(self) -> bool:
        return any(ring.unfinished for ring in self._rings)

    def _wait(self, operation: Pending) -> None:
        """A stuck device is no deadlock while the host may yet act, so only a program that cannot is ended."""
        while not operation.done:
            try:
                block(self._connection.wait(operation, None, "the device"))
            except Deadlock as deadlock:
                if self._closed:
                    raise Gone from None
                if self._actions or not self._busy():
                    continue
                if self.process.only_waits():
                    self.fail(Deadlock(f"every thread of the program is {deadlock}"))
                if not self._explained:
                    self._explained = True
                    self.helper.say(f"a thread of the program is {deadlock}")
