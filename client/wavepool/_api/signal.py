"""Signals."""

from typing import TYPE_CHECKING

from wavepool._wire.connection import Reply, deadline_after
from wavepool._wire.waiting import Steps, operation
from wavepool.aql import signed
from wavepool.errors import InvalidArgument, Timeout
from wavepool.v1 import session_pb2 as pb

if TYPE_CHECKING:
    from wavepool._api.session import Session

_Update, _Wait = pb.UpdateSignal, pb.WaitSignal
_CONDITIONS = (
    (_Wait.CONDITION_EQ, "=="),
    (_Wait.CONDITION_NE, "!="),
    (_Wait.CONDITION_LT, "<"),
    (_Wait.CONDITION_GE, ">="),
)
_LAST_LOOK_SECONDS = 1.0


class Signal:
    """A signed 64-bit value that the client, packets and kernels can all change and wait on.

    Operations take effect in the order they were called. Those without a result do not wait for the server.
    """

    def __init__(self, session: "Session", handle: int) -> None:
        self.handle = handle
        """The address of its amd_signal_t. The value is at offset 8."""
        self._session = session
        self._connection = session._connection
        self._closed = False

    def __repr__(self) -> str:
        return f"<Signal {self.handle:#x}>"

    @operation
    def load(self) -> Steps[int]:
        return (yield from self._update(_Update.OPERATION_LOAD, 0).get()).value

    def store(self, value: int) -> None:
        return self._post(_Update.OPERATION_EXCHANGE, value)

    def add(self, value: int) -> None:
        return self._post(_Update.OPERATION_ADD, value)

    def subtract(self, value: int) -> None:
        return self._post(_Update.OPERATION_SUBTRACT, value)

    def and_(self, value: int) -> None:
        return self._post(_Update.OPERATION_AND, value)

    def or_(self, value: int) -> None:
        return self._post(_Update.OPERATION_OR, value)

    def xor(self, value: int) -> None:
        return self._post(_Update.OPERATION_XOR, value)

    @operation
    def exchange(self, value: int) -> Steps[int]:
        """Returns the value that was replaced."""
        return (yield from self._update(_Update.OPERATION_EXCHANGE, value).get()).value

    @operation
    def cas(self, expected: int, value: int) -> Steps[int]:
        """Stores `value` if the signal holds `expected`. Returns what it held."""
        return (yield from self._update(_Update.OPERATION_COMPARE_AND_SWAP, value, expected).get()).value

    @operation
    def wait(
        self,
        *,
        eq: int | None = None,
        ne: int | None = None,
        lt: int | None = None,
        ge: int | None = None,
        timeout: float | None = None,
    ) -> Steps[int]:
        """Returns the value that met the one condition given."""
        given = [(*kind, value) for kind, value in zip(_CONDITIONS, (eq, ne, lt, ge), strict=True) if value is not None]
        if len(given) != 1:
            raise InvalidArgument("a wait takes exactly one of eq, ne, lt and ge")
        condition, symbol, value = given[0]
        self._check()
        deadline_after(timeout)
        connection = self._connection
        reply = connection.call(
            pb.Command(wait_signal=_Wait(handle=self.handle, condition=condition, value=signed(value)))
        )
        try:
            try:
                yield from connection.wait(reply, timeout, f"signal {self.handle:#x} {symbol} {value}")
            finally:
                if not reply.done:
                    connection.send(pb.Command(withdraw=pb.Withdraw(id=reply.id)))
        except Timeout:
            # The server has the last word, so that even a timeout of 0 sees a condition that is already met.
            yield reply, _LAST_LOOK_SECONDS
            if not reply.done:
                raise
        return (yield from reply.get()).value

    def close(self) -> None:
        """Waits on it raise Cancelled, and packets that name it InvalidPacket."""
        if not self._closed and not self._connection.error:
            self._closed = True
            self._session._watchers.pop(self.handle, None)
            self._connection.call(pb.Command(destroy_signal=pb.DestroySignal(handle=self.handle)))
        return self._connection.driver.nothing()

    def _post(self, operation: "pb.UpdateSignal.Operation", value: int) -> None:
        self._update(operation, value)
        return self._connection.driver.nothing()

    def _update(self, operation: "pb.UpdateSignal.Operation", value: int, expected: int = 0) -> Reply:
        self._check()
        update = _Update(handle=self.handle, operation=operation, value=signed(value), expected=signed(expected))
        return self._connection.call(pb.Command(update_signal=update))

    def _check(self) -> None:
        if self._closed:
            raise InvalidArgument(f"signal {self.handle:#x} has been closed")
