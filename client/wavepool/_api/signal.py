"""Signals."""

from collections.abc import Callable

from wavepool._api.context import Context
from wavepool._api.handle import Handle, Mode, operation, sends
from wavepool._wire.connection import Lease, Reply, deadline_after
from wavepool._wire.waiting import Steps
from wavepool.aql import signed
from wavepool.errors import InvalidArgument, Timeout
from wavepool.v1 import session_pb2 as pb

_Update, _Wait = pb.UpdateSignal, pb.WaitSignal
_CONDITIONS = (
    (_Wait.CONDITION_EQ, "=="),
    (_Wait.CONDITION_NE, "!="),
    (_Wait.CONDITION_LT, "<"),
    (_Wait.CONDITION_GE, ">="),
)
_LAST_LOOK_SECONDS = 1.0


class Signal(Handle[Mode]):
    """A signed 64-bit value that the client, packets and kernels can all change and wait on.

    Operations take effect in the order they were called. Those without a result do not wait for the server.
    It is destroyed by `close`, or once neither the program nor a queued packet refers to it.
    """

    def __init__(self, context: Context, handle: int) -> None:
        self.context = context
        self._handle = handle
        self._connection = context.connection
        destroy = pb.Command(destroy_signal=pb.DestroySignal(handle=handle))
        # Its last changes may still be on their way when it is dropped.
        unwatch = (lambda _: context.watchers.pop(handle, None)) if handle in context.watchers else None
        self._lease: Lease | None = Lease(context.connection, destroy, unwatch)

    def __repr__(self) -> str:
        return f"<Signal {self._handle:#x}>"

    @property
    def handle(self) -> int:
        """The address of its amd_signal_t, whose value is at offset 8.

        Nothing can tell where a number has gone, so a signal whose handle has been read lives until it is closed.
        """
        if self._lease:
            self._lease.keep()
        return self._handle

    def lend(self, context: Context, leases: list[object]) -> int:
        """The handle, for a packet or an argument of the given session. It is good while `leases` is kept."""
        if context is not self.context:
            raise InvalidArgument(f"{self!r} belongs to another session")
        self._check()
        leases.append(self._lease)
        return self._handle

    @operation
    def load(self) -> Steps[int]:
        return (yield from self._update(_Update.OPERATION_LOAD, 0).get()).value

    @sends
    def store(self, value: int) -> None:
        self._update(_Update.OPERATION_EXCHANGE, value)

    @sends
    def add(self, value: int) -> None:
        self._update(_Update.OPERATION_ADD, value)

    @sends
    def subtract(self, value: int) -> None:
        self._update(_Update.OPERATION_SUBTRACT, value)

    @sends
    def and_(self, value: int) -> None:
        self._update(_Update.OPERATION_AND, value)

    @sends
    def or_(self, value: int) -> None:
        self._update(_Update.OPERATION_OR, value)

    @sends
    def xor(self, value: int) -> None:
        self._update(_Update.OPERATION_XOR, value)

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
            pb.Command(wait_signal=_Wait(handle=self._handle, condition=condition, value=signed(value)))
        )
        try:
            try:
                yield from connection.wait(reply, timeout, f"signal {self._handle:#x} {symbol} {value}")
            finally:
                if not reply.done:
                    connection.send(pb.Command(withdraw=pb.Withdraw(id=reply.id)))
        except Timeout:
            # The server has the last word, so that even a timeout of 0 sees a condition that is already met.
            yield reply, _LAST_LOOK_SECONDS
            if not reply.done:
                raise
        if reply.error:
            self.context.unreported.note_raised(reply.error)
        return (yield from reply.get()).value

    @sends
    def close(self) -> None:
        """Waits on it raise Cancelled, and packets that name it InvalidPacket."""
        lease, self._lease = self._lease, None
        if lease:
            self.context.watchers.pop(self._handle, None)
            lease.end()

    def _update(self, operation: "pb.UpdateSignal.Operation", value: int, expected: int = 0) -> Reply:
        self._check()
        update = _Update(handle=self._handle, operation=operation, value=signed(value), expected=signed(expected))
        return self._connection.call(pb.Command(update_signal=update))

    def _check(self) -> None:
        if self._lease is None:
            raise InvalidArgument(f"signal {self._handle:#x} has been closed")


def create(context: Context, value: int, on_change: Callable[[int], object] | None) -> Steps[Signal[Mode]]:
    def hold(reply: pb.Reply) -> Signal[Mode]:
        if on_change:
            context.watchers[reply.address] = on_change
        return Signal(context, reply.address)

    request = pb.CreateSignal(value=signed(value), watch=on_change is not None)
    return context.connection.acquire(pb.Command(create_signal=request), hold)
