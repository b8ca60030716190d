"""Shared buffers through which a worker's large messages reach the gateway, with one copy fewer than a socket takes.

Invariant: both sides use the buffers in rotation. The worker fills one and announces it on the socket, with a length
that has BUFFERED set and no bytes after it. The gateway gives it back by adding 1 to an eventfd.
"""

import contextlib
import os

from wavepool._wire.pages import File, map_file
from wavepool.v1 import wire

BUFFERED = 1 << 31
BUFFER_BYTES = wire.MAX_READ_BYTES + 4096
_BUFFERS = 4
OUTBOX_BYTES = _BUFFERS * BUFFER_BYTES


class Outbox:
    def __init__(self, buffers: File, returns: File) -> None:
        self._bytes = map_file(buffers, 0, OUTBOX_BYTES).data
        self.returns = returns
        self._used = self._returned = 0

    @property
    def full(self) -> bool:
        return self._used - self._returned >= _BUFFERS

    def take_back(self) -> None:
        if self.full:
            with contextlib.suppress(BlockingIOError):
                self._returned += os.eventfd_read(self.returns.descriptor)

    def put(self, head: bytes, tail: memoryview) -> int:
        """Returns what announces it."""
        buffer, size = self._next(), len(head) + len(tail)
        buffer[: len(head)], buffer[len(head) : size] = head, tail
        return BUFFERED | size

    def take(self, size: int) -> bytes:
        message = self._next()[:size].tobytes()
        with contextlib.suppress(BlockingIOError):
            os.eventfd_write(self.returns.descriptor, 1)
        return message

    def _next(self) -> memoryview:
        start = self._used % _BUFFERS * BUFFER_BYTES
        self._used += 1
        return self._bytes[start : start + BUFFER_BYTES]
