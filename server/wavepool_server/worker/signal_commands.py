"""The client's operations on signals, and its waits."""

import operator
from collections.abc import Callable

from wavepool.errors import Cancelled, Error, InvalidArgument, QuotaExceeded, Timeout
from wavepool.v1 import session_pb2 as pb
from wavepool_server.engine import Engine
from wavepool_server.hsa.waits import CONDITIONS, Observer, SignalBoard
from wavepool_server.memory.signals import VALUE, wrap
from wavepool_server.worker.events import Events

MAX_WAITS = 1 << 14

_Update = pb.UpdateSignal
_OPERATIONS: dict[int, Callable[[int, int], int]] = {
    _Update.OPERATION_EXCHANGE: lambda old, value: value,
    _Update.OPERATION_COMPARE_AND_SWAP: lambda old, value: value,
    _Update.OPERATION_ADD: operator.add,
    _Update.OPERATION_SUBTRACT: operator.sub,
    _Update.OPERATION_AND: operator.and_,
    _Update.OPERATION_OR: operator.or_,
    _Update.OPERATION_XOR: operator.xor,
}


class SignalCommands:
    def __init__(self, board: SignalBoard, engine: Engine, events: Events, seen: Callable[[int], None]) -> None:
        """`seen` is told of each signal whose value the client learns."""
        self._seen = seen
        self._board = board
        self._engine = engine
        self._events = events
        self._waits: dict[int, _Wait] = {}
        self._watcher = _Watcher(events, seen)

    def awaited(self) -> list[int]:
        return list(dict.fromkeys(wait.handle for wait in self._waits.values()))

    def create(self, request: pb.CreateSignal, id: int) -> dict[str, object]:
        handle = self._board.signals.create(request.value)
        if request.watch:
            self._board.observe(handle, self._watcher)
        return {"address": handle}

    def destroy(self, request: pb.DestroySignal, id: int) -> dict[str, object]:
        self._board.destroy(request.handle)
        return {}

    def update(self, request: pb.UpdateSignal, id: int) -> dict[str, object]:
        handle, operation = request.handle, request.operation
        self._seen(handle)
        old = self._board.signals.words(handle)[VALUE]
        if operation != _Update.OPERATION_LOAD:
            if operation not in _OPERATIONS:
                raise InvalidArgument(f"{operation} is no signal operation")
            if operation != _Update.OPERATION_COMPARE_AND_SWAP or old == request.expected:
                self._board.store(handle, wrap(_OPERATIONS[operation](old, request.value)))
                self._engine.touch()
        return {"value": old}

    def wait(self, request: pb.WaitSignal, id: int) -> dict[str, object] | None:
        handle = request.handle
        value = self._board.signals.words(handle)[VALUE]
        if not 1 <= request.condition <= len(CONDITIONS):
            raise InvalidArgument(f"{request.condition} is no wait condition")
        if not id or id in self._waits:
            raise InvalidArgument("a wait needs an id that no other wait has")
        wait = _Wait(self, id, handle, request.condition - 1, request.value)
        if wait.test(value, wait.wanted):
            self._seen(handle)
            return {"value": value}
        if error := self._board.failures.get(handle):
            self._events.reply_with_error(id, error)
            return None
        if len(self._waits) >= MAX_WAITS:
            raise QuotaExceeded(f"the session has reached its limit of {MAX_WAITS} signal waits at once")
        self._waits[id] = wait
        self._board.observe(handle, wait)
        return None

    def withdraw(self, request: pb.Withdraw, id: int) -> dict[str, object]:
        if wait := self._waits.get(request.id):
            value = self._board.signals.words(wait.handle)[VALUE]
            condition = f"signal {wait.handle:#x} {wait.symbol} {wait.wanted}"
            self._end(wait, Timeout(f"timed out waiting for {condition}; its value is {value}"))
        return {}

    def _end(self, wait: "_Wait", outcome: int | Error) -> None:
        del self._waits[wait.id]
        self._board.forget(wait.handle, wait)
        if isinstance(outcome, Error):
            self._events.reply_with_error(wait.id, outcome)
        else:
            self._seen(wait.handle)
            self._events.reply(wait.id, value=outcome)


class _Wait(Observer):
    def __init__(self, owner: SignalCommands, id: int, handle: int, condition: int, wanted: int) -> None:
        self._owner = owner
        self.id = id
        self.handle = handle
        self.symbol, self.test = CONDITIONS[condition]
        self.wanted = wanted

    def changed(self, handle: int, value: int) -> None:
        if self.test(value, self.wanted):
            self._owner._end(self, value)

    def failed(self, handle: int, error: Error) -> None:
        self._owner._end(self, error)

    def destroyed(self, handle: int) -> None:
        self._owner._end(self, Cancelled(f"signal {handle:#x} was closed"))


class _Watcher(Observer):
    def __init__(self, events: Events, seen: Callable[[int], None]) -> None:
        self._events, self._seen = events, seen

    def changed(self, handle: int, value: int) -> None:
        self._seen(handle)
        self._events.signal_changed(handle, value)
