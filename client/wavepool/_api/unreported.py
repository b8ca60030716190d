"""Faults that no call has raised, as when a program launches a kernel and never looks at its results."""

import time

from wavepool._wire.connection import Connection
from wavepool._wire.ring import Ring
from wavepool._wire.waiting import Steps
from wavepool.errors import Error
from wavepool.v1 import session_pb2 as pb

_REMEMBERED = 16
_PROBE_SECONDS = 0.05


class Unreported:
    def __init__(self, connection: Connection, rings: dict[int, Ring]) -> None:
        self._connection, self._rings = connection, rings
        self._failed: dict[Ring, None] = {}
        self._raised_by_signals: dict[str, None] = {}
        connection.listen("queue_failed", self._on_queue_failed)

    def note_raised(self, error: Error) -> None:
        """A wait on a completion signal has raised the error of its packet."""
        self._raised_by_signals[str(error)] = None
        if len(self._raised_by_signals) > _REMEMBERED:
            del self._raised_by_signals[next(iter(self._raised_by_signals))]
        self._forget_reported()

    def take(self) -> list[Error]:
        self._forget_reported()
        failed, self._failed = self._failed, {}
        return [ring.error for ring in failed if ring.error]

    def let_kernels_finish(self, seconds: float) -> Steps[bool]:
        """Waits until every queue is empty or nothing can advance. False if kernels still run after that long."""
        deadline = time.monotonic() + seconds
        while unfinished := [each for ring in list(self._rings.values()) for each in list(ring.unfinished.values())]:
            yield unfinished[-1], _PROBE_SECONDS
            if not unfinished[-1].done:
                diagnose = pb.Command(diagnose=pb.Diagnose(explain_after_seconds=seconds))
                if (yield from self._connection.call(diagnose).get()).diagnosis.stuck:
                    break
            if time.monotonic() > deadline:
                return False
        return True

    def _on_queue_failed(self, message: pb.QueueFailed) -> None:
        self._forget_reported()
        if message.error.code != pb.Error.CODE_CANCELLED and len(self._failed) < _REMEMBERED:
            self._failed[self._rings[message.queue]] = None

    def _forget_reported(self) -> None:
        for ring in list(self._failed):
            if ring.reported or ring.inspected or str(ring.error) in self._raised_by_signals:
                self._failed.pop(ring, None)
