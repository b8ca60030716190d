"""A worker's line to the shared translators.

The line is a stream of msgpack values. The worker sends [URGENT or BACKGROUND, jobs]. The gateway answers an urgent
request once, with [URGENT, None, results], and each background job with [BACKGROUND, job, result]. A result
is object code, or as text the reason why there is none.

Invariant: at most one urgent request is open, and the gateway never waits for the worker to read, so neither blocks
the other for good.
"""

import select
import socket
import time
from typing import NamedTuple

import msgpack

from wavepool.errors import ConnectionLost, Error

URGENT, BACKGROUND = 0, 1
MAX_MESSAGE_BYTES = 64 << 20
_READ_BYTES = 1 << 16


class Answer(NamedTuple):
    """A translator process's, to the gateway."""

    result: bytes | str
    cpu_seconds: float


def unpacker() -> msgpack.Unpacker:
    return msgpack.Unpacker(max_buffer_size=MAX_MESSAGE_BYTES, read_size=_READ_BYTES)


class TranslationFailed(Error):
    def __init__(self, reason: str) -> None:
        super().__init__(f"the server could not translate this code: {reason}")


class Translators:
    def __init__(self, line: socket.socket) -> None:
        self._line = line
        self._incoming = unpacker()
        self._done: list[tuple[bytes, bytes | TranslationFailed]] = []
        self._fetched: list[bytes | str] | None = None
        self.pending = 0
        """Submitted jobs that have not been answered."""

    def fetch(self, jobs: list[bytes]) -> list[bytes]:
        """The result of each job, ahead of all background work."""
        self._send(URGENT, jobs)
        while self._fetched is None:
            self._receive()
        results, self._fetched = self._fetched, None
        for result in results:
            if isinstance(result, str):
                raise TranslationFailed(result)
        return [result for result in results if isinstance(result, bytes)]

    def submit(self, jobs: list[bytes]) -> None:
        """Starts jobs in the background."""
        self._send(BACKGROUND, jobs)
        self.pending += len(jobs)

    def collect(self, seconds: float = 0) -> list[tuple[bytes, bytes | TranslationFailed]]:
        """Each (job, result) that has been finished since the last call. Waits this long for the rest."""
        deadline, poll = time.monotonic() + seconds, select.poll()
        poll.register(self._line, select.POLLIN)
        while self.pending and poll.poll(1e3 * max(deadline - time.monotonic(), 0)):
            self._receive()
        done, self._done = self._done, []
        return done

    def _send(self, lane: int, jobs: list[bytes]) -> None:
        try:
            self._line.sendall(msgpack.packb((lane, jobs)))
        except ConnectionError:
            raise ConnectionLost("the session has ended") from None

    def _receive(self) -> None:
        try:
            data = self._line.recv(_READ_BYTES)
        except ConnectionError:
            data = b""
        if not data:
            raise ConnectionLost("the session has ended")
        self._incoming.feed(data)
        for lane, job, result in self._incoming:
            if lane == URGENT:
                self._fetched = result
            else:
                self.pending -= 1
                self._done.append((job, TranslationFailed(result) if isinstance(result, str) else result))
