"""The program's copies of its signals.

Invariant: the server owns every value. The program is shown the last value that the server reported, with the
program's own unanswered operations applied on top, so a store is seen at once and costs no round trip. While the
device is idle nothing else can touch a value, so operations stay here until it next has work.
Everything here but the callbacks runs under the runtime's lock.
"""

import ctypes
import functools
import mmap
import operator
import struct
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from wavepool._runtimes.hsa.context import Context
from wavepool._runtimes.hsa.status import Refusal, Status
from wavepool._runtimes.process import Process, Shared, Thread
from wavepool.v1 import session_pb2 as pb

CONDITIONS = (operator.eq, operator.ne, operator.lt, operator.ge)
_SIGNAL = struct.Struct("<qq8xI")  # of an amd_signal_t: its kind, value and event id
_USER_KIND = 1
_Operation = pb.UpdateSignal
_ARITHMETIC: dict[int, Callable[[int, int], int]] = {
    _Operation.OPERATION_EXCHANGE: lambda _, value: value,
    _Operation.OPERATION_ADD: operator.add,
    _Operation.OPERATION_SUBTRACT: operator.sub,
    _Operation.OPERATION_AND: operator.and_,
    _Operation.OPERATION_OR: operator.or_,
    _Operation.OPERATION_XOR: operator.xor,
}


def signed(word: int) -> int:
    return ctypes.c_int64(word).value


@dataclass(eq=False)
class Update:
    operation: "pb.UpdateSignal.Operation"
    value: int
    expected: int = 0
    awaited: bool = False
    """Its caller waits for the server's answer, so it is not shown in advance."""
    old: int = 0
    shown: bool = False

    def apply(self, old: int) -> int:
        if self.operation == _Operation.OPERATION_COMPARE_AND_SWAP:
            return self.value if old == self.expected else old
        return signed(_ARITHMETIC[self.operation](old, self.value))


@dataclass(eq=False)
class Signal:
    handle: int
    cell: ctypes.c_int64
    reported: int
    unanswered: deque[Update] = field(default_factory=deque)
    awaited: int = 0
    times: tuple[int, int] = (0, 0)
    """Of the last dispatch that completed it, on the server's clock, or of the last copy, on ours."""
    alive: bool = True
    interrupts: bool = True
    """Whether it was made with the CPU among its consumers. On ROCm that decides which calls take it."""

    @property
    def value(self) -> int:
        return self.cell.value

    def predicted(self) -> int:
        value = self.reported
        for update in self.unanswered:
            if update.awaited:
                break
            value = update.apply(value)
        return value


class Handler(NamedTuple):
    signal: Signal
    condition: Callable[[int, int], bool]
    bound: int
    function: int
    argument: int


class Signals:
    def __init__(self, context: Context, process: Process) -> None:
        self._context, self._process = context, process
        self._signals: dict[int, Signal] = {}
        self._pages: dict[int, Shared] = {}
        self._news: dict[Signal, None] = {}
        self._answered: list[tuple[Signal, Update]] = []
        self._unsent: dict[Signal, int] = {}  # with the value that the server has
        self.handlers: list[Handler] = []
        self.exposed: dict[Signal, int] = {}
        """Those whose value the program has a pointer to, each with what was last put there."""
        self.device_idle = True
        """No packet is unfinished, and all that the finished ones did has been shown."""

    def get(self, handle: int) -> Signal:
        if signal := self._signals.get(handle):
            return signal
        raise Refusal(Status.INVALID_SIGNAL if handle else Status.INVALID_ARGUMENT)

    def find(self, handle: int) -> Signal | None:
        return self._signals.get(handle)

    def create(self, thread: Thread, value: int, interrupts: bool = True) -> Signal:
        handle = self._context.ask(pb.Command(create_signal=pb.CreateSignal(value=value, watch=True))).address
        offset = handle % mmap.PAGESIZE
        with self._context.lock:
            if handle - offset not in self._pages:
                self._pages[handle - offset] = self._process.share(thread, mmap.PAGESIZE, handle - offset)
            page = self._pages[handle - offset]
            page.put(offset, _SIGNAL.pack(_USER_KIND, value, interrupts))
            signal = self._signals[handle] = Signal(
                handle, ctypes.c_int64.from_buffer(page.bytes.data, offset + 8), value
            )
            signal.interrupts = interrupts
            return signal

    def destroy(self, signal: Signal) -> None:
        signal.alive = False
        self._pages[signal.handle & -mmap.PAGESIZE].put(signal.handle % mmap.PAGESIZE, bytes(8))  # no kind
        del self._signals[signal.handle]
        self._unsent.pop(signal, None)
        self.exposed.pop(signal, None)
        self.handlers = [handler for handler in self.handlers if handler.signal is not signal]
        self._context.post(pb.Command(destroy_signal=pb.DestroySignal(handle=signal.handle)))

    def unmap_all(self, thread: Thread) -> None:
        for page in self._pages.values():
            self._process.unshare(thread, page)

    def update(self, signal: Signal, update: Update) -> int:
        """Returns the old value if the update is awaited."""
        context = self._context
        if self.device_idle and not signal.unanswered:
            old = signal.reported
            self._unsent.setdefault(signal, old)
            signal.reported = update.apply(old)
            self._put(signal, signal.reported)
            context.announce()
            return old
        if context.busy:
            context.flush()
        update.awaited |= signal.awaited > 0
        self._send(signal, update)
        if update.awaited:
            context.wait_until(lambda: update.shown)
        else:
            self._put(signal, update.apply(signal.value))
            context.announce()
        return update.old

    def before_packets(self) -> None:
        """The device is about to have work, so it needs the values that have changed while it had none."""
        if self.exposed:
            self.take_direct_stores()
            self._context.wake_follower()
        self.device_idle = False
        for signal, known in self._unsent.items():
            if signal.reported != known:  # No report is on its way, so no answer is needed to tell old ones from new.
                request = _Operation(
                    handle=signal.handle, operation=_Operation.OPERATION_EXCHANGE, value=signal.reported
                )
                self._context.connection.send(pb.Command(update_signal=request))
        self._unsent.clear()

    def take_direct_stores(self) -> None:
        """Passes on what the program has stored through the pointers to values."""
        for signal, known in list(self.exposed.items()):
            if (value := signal.value) != known:
                self.exposed[signal] = value
                self.update(signal, Update(_Operation.OPERATION_EXCHANGE, value))

    def _put(self, signal: Signal, value: int) -> None:
        if signal in self.exposed:
            if self.exposed[signal] == value:  # Storing it again could undo a store of the program's.
                return
            self.exposed[signal] = value
        signal.cell.value = value

    def _send(self, signal: Signal, update: Update) -> None:
        signal.awaited += update.awaited
        signal.unanswered.append(update)
        request = _Operation(
            handle=signal.handle, operation=update.operation, value=update.value, expected=update.expected
        )
        answered = functools.partial(self._context.defer, self._on_answer, signal)
        self._context.post(pb.Command(update_signal=request), lambda reply: answered(reply.value))

    def on_changed(self, message: pb.SignalChanged) -> None:
        """On the reader thread. The signal is looked up now, as its handle may be reused before the rest runs."""
        if signal := self._signals.get(message.handle):
            self._context.defer(self._on_report, signal, message.value)

    def _on_report(self, signal: Signal, value: int) -> None:
        if not signal.unanswered:  # Otherwise an answer is coming, which says more.
            signal.reported = value
            self._news[signal] = None

    def _on_answer(self, signal: Signal, old: int) -> None:
        update = signal.unanswered.popleft()
        update.old, signal.reported = old, update.apply(old)
        self._news[signal] = None
        if update.awaited:
            self._answered.append((signal, update))

    @property
    def have_news(self) -> bool:
        """Whether showing what has been reported would tell the program something that it does not know."""
        return bool(self._answered) or any(signal.alive and signal.predicted() != signal.value for signal in self._news)

    def show(self) -> None:
        self._process.control.publishing = len(self._news) > 1
        for signal in self._news:
            if signal.alive:
                self._put(signal, signal.predicted())
        self._process.control.publishing = 0
        for signal, update in self._answered:
            update.shown = True
            signal.awaited -= 1
        self._news.clear()
        self._answered.clear()

    @property
    def handler_due(self) -> bool:
        return any(handler.condition(handler.signal.value, handler.bound) for handler in self.handlers)

    def take_due_handler(self) -> Callable[[Thread], None] | None:
        for index, handler in enumerate(self.handlers):
            if handler.condition(value := handler.signal.value, handler.bound):
                del self.handlers[index]
                return functools.partial(self._run_handler, handler, value)
        return None

    def _run_handler(self, handler: Handler, value: int, thread: Thread) -> None:
        again = thread.run(handler.function, value, handler.argument) & 0xFF
        with self._context.lock:
            if again and handler.signal.alive:
                self.handlers.append(handler)
