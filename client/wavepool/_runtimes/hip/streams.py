"""The order of work: devices, their streams and events, and the queues that carry their kernels.

Each operation follows a list of earlier ones. A kernel that follows only its stream's last kernel goes straight to that
kernel's queue, where the barrier bit keeps the order. Anything else that cannot start yet waits for the stream's
thread, which is a thread of the program's so that it can run callbacks.
"""

import contextlib
from collections.abc import Callable, Iterable
from queue import Empty, SimpleQueue

from wavepool._api.kernel_info import KernelInfo
from wavepool._api.queue import Dispatch, Queue
from wavepool._api.session import Agent
from wavepool._runtimes.hip import abi
from wavepool._runtimes.hip.backend import Backend
from wavepool._runtimes.hip.markers import Marker, unfinished
from wavepool._runtimes.hip.program import Handled
from wavepool._runtimes.hip.status import Refusal
from wavepool._runtimes.process import Gone, Thread
from wavepool._wire.waiting import Pending, Steps, block
from wavepool.errors import Error, QuotaExceeded

Step = Callable[[Thread], object]
"""For a stream's thread, which runs it without the program's lock."""

_IDLE_SECONDS = 1.0
_MAX_QUEUES = 32  # Further streams share them, as streams share a GPU's hardware queues.
_RING_PACKETS = 4096
_QUEUED_LAUNCHES = 1 << 18
_DEFAULT_STACK_BYTES = 1024


class Event(Handled):
    def __init__(self, device: "Device", flags: int) -> None:
        self.device, self.flags = device, flags
        self.marker: Marker | None = None
        """Its latest record."""
        self.counts = 0
        """The address of its RECORD_COUNTS, if another process may have it too."""


class Stream(Handled):
    def __init__(self, device: "Device", flags: int = 0, priority: int = 0, units: int = 0) -> None:
        self.device, self.flags, self.priority = device, flags, priority
        self.units = units
        """The mask of compute units that it was asked to keep to, or 0."""
        self.blocking = not flags & abi.hipStreamNonBlocking
        self.tail: list[Pending] = []
        """What must finish for it to be idle."""
        self._backend = device.backend
        self._queue: Queue | None = None
        self._last_kernel: Pending | None = None
        self._backlog: SimpleQueue[Step] | None = None

    def predecessors(self) -> list[Pending]:
        """What its next operation follows. The null stream and the blocking streams wait for each other."""
        device, operations = self.device, self.tail
        if self is device.null_stream:
            if len(device.busy) > 1 or self not in device.busy:
                operations = device.outstanding(blocking_only=True)
        elif self.blocking and device.null_stream.tail:
            operations = [*dict.fromkeys(operations + device.null_stream.tail)]
        return unfinished(operations)

    def wait_for(self, operations: Iterable[Pending]) -> None:
        self._set_tail([*dict.fromkeys([*self.predecessors(), *unfinished(operations)])])

    def mark(self) -> Marker:
        self.wait_for(())
        return Marker(self.tail)

    def launch(self, kernel: KernelInfo, packet: bytes, arguments: bytes) -> None:
        before = self.predecessors()
        if not before or before == [self._last_kernel]:
            self._last_kernel = self._submit(kernel, packet, arguments)
            return self._set_tail([self._last_kernel])
        marker = Marker()

        def submit(_: Thread) -> None:
            block(_finishing(operation for operation in before if operation is not self._last_kernel))
            with self._backend.program.lock:
                marker.follow([self._submit(kernel, packet, arguments)])
                self._last_kernel = marker

        self._defer(submit, marker)

    def run(self, action: Callable[[], object], *, wait: bool = False, brief: bool = False) -> None:
        """With `wait` the calling thread carries the action out, as it does a `brief` one that can start at once."""
        before, operation = self.predecessors(), Pending()
        if not wait and (before or not brief):
            return self.run_on_own_thread(lambda _: action())
        self._set_tail([operation])
        try:
            self._backend.wait(before)
            with self._backend.program.unlocked():
                action()
        finally:
            operation.finish()

    def run_on_own_thread(self, step: Step) -> None:
        before, operation = self.predecessors(), Pending()

        def act(own: Thread) -> None:
            block(_finishing(before))
            with self._backend.acting():
                step(own)
            operation.finish()

        self._defer(act, operation)

    def _set_tail(self, operations: list[Pending]) -> None:
        self.tail = operations
        self.device.busy.add(self)

    def _submit(self, kernel: KernelInfo, packet: bytes, arguments: bytes) -> Pending:
        if self._queue is None or self._last_kernel is None or self._last_kernel.done:
            self._queue = self.device.idle_queue()
        self._backend.allocations.memory.before_launch()
        dispatch = Dispatch(self._queue, packet, kernel, None)
        self._queue.ring.push(dispatch, arguments)
        return dispatch

    def _defer(self, step: Step, operation: Pending) -> None:
        if self._backlog is None:
            backlog: SimpleQueue[Step] = SimpleQueue()
            self._backend.helper.borrow_thread(lambda own: self._serve(own, backlog))
            self._backlog = backlog
        self._backlog.put(step)
        self._set_tail([operation])

    def _serve(self, thread: Thread, backlog: SimpleQueue[Step]) -> None:
        with contextlib.suppress(Gone):
            while True:
                try:
                    backlog.get(timeout=_IDLE_SECONDS)(thread)
                except Empty:
                    with self._backend.program.lock:
                        if backlog.empty():
                            self._backlog = None
                            return
                except (Error, Refusal) as error:  # The call that asked for it has long returned.
                    self._backend.fail(error)


class Device(Handled):
    """Its handle is that of its one context."""

    def __init__(self, backend: Backend, number: int, agent: Agent) -> None:
        self.backend, self.number, self.agent = backend, number, agent
        self.queues: list[Queue] = []
        self.busy: set[Stream] = set()
        """Every stream that may have work, though it has been destroyed."""
        self.null_stream = Stream(self)
        self._most_queues = _MAX_QUEUES
        self.reset()

    def reset(self) -> None:
        self.streams: set[Stream] = set()
        self.peers: set[int] = set()
        self.flags: int = abi.hipDeviceScheduleSpin
        self.stack_bytes = _DEFAULT_STACK_BYTES

    def outstanding(self, blocking_only: bool = False) -> list[Pending]:
        self.busy = {stream for stream in self.busy if unfinished(stream.tail)}
        return [*{each: None for stream in self.busy if stream.blocking or not blocking_only for each in stream.tail}]

    def idle_queue(self) -> Queue:
        """Or else the least busy one."""
        for queue in self.queues:
            if not queue.ring.unfinished:
                return queue
        if len(self.queues) < self._most_queues:
            size = min(_RING_PACKETS, self.agent.context.opened.max_queue_size)
            queue = Queue(self.agent, size, slack=_QUEUED_LAUNCHES)
            try:
                block(queue.ring.created.get())
            except QuotaExceeded:
                queue.ring.reported = True
                if not self.queues:
                    raise
                self._most_queues = len(self.queues)
            else:
                self.backend.watch(queue.ring)
                self.queues.append(queue)
                return queue
        return min(self.queues, key=lambda queue: len(queue.ring.unfinished))


def _finishing(operations: Iterable[Pending]) -> Steps[None]:
    for operation in operations:
        while not operation.done:
            yield operation, None
