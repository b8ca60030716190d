"""The gateway's end of a session's socket: whole messages, each after its length as a little-endian u32.

Invariant: each direction buffers about a megabyte, plus one message, and then makes its writer wait.
"""

import asyncio
import socket
import struct
from collections import deque

from wavepool.v1 import wire
from wavepool_server.outbox import BUFFERED, Outbox

_LENGTH = struct.Struct("<I")
_SMALL_BYTES = 16 << 10
_WINDOW_BYTES = 1 << 20


class Frames(asyncio.BufferedProtocol):
    """A large message is received straight into a buffer of its size. asyncio's streams would copy it three times."""

    _transport: asyncio.Transport

    def __init__(self) -> None:
        self._buffer = self._small = memoryview(bytearray(_SMALL_BYTES))
        self._filled = 0
        self._messages: deque[bytes | int] = deque()  # a number is the size of one that is in the outbox
        self.outbox: Outbox | None = None
        self._queued_bytes = 0
        self._paused = False
        self._arrived, self._writable = asyncio.Event(), asyncio.Event()
        self._writable.set()
        self._closed = False

    async def receive(self) -> bytes | None:
        """None once the worker's end has closed."""
        while not self._messages:
            if self._closed:
                return None
            self._arrived.clear()
            await self._arrived.wait()
        message = self._messages.popleft()
        self._queued_bytes -= _LENGTH.size + (0 if isinstance(message, int) else len(message))
        if self._paused and self._queued_bytes < _WINDOW_BYTES and not self._closed:
            self._paused = False
            self._transport.resume_reading()
        if isinstance(message, int):
            assert self.outbox
            return self.outbox.take(message)
        return message

    async def send(self, message: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.writelines((_LENGTH.pack(len(message)), message))
            await self._writable.wait()

    def finish_sending(self) -> None:
        if not self._transport.is_closing():
            self._transport.write_eof()

    def abort(self) -> None:
        """Drops the outbox too, whose descriptor would otherwise wait for the collector of cycles."""
        self._transport.abort()
        self._messages.clear()
        self.outbox = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._transport = transport
        transport.set_write_buffer_limits(_WINDOW_BYTES, _WINDOW_BYTES // 2)
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _WINDOW_BYTES)

    def connection_lost(self, exc: Exception | None) -> None:
        self._closed = True
        self._arrived.set()
        self._writable.set()

    def pause_writing(self) -> None:
        self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer[self._filled :]

    def buffer_updated(self, nbytes: int) -> None:
        self._filled += nbytes
        start = wanted = 0
        while self._filled - start >= _LENGTH.size:
            (length,) = _LENGTH.unpack_from(self._buffer, start)
            if length & BUFFERED and self.outbox:
                self._messages.append(length - BUFFERED)
                start += _LENGTH.size
                continue
            if length > wire.MAX_MESSAGE_BYTES:
                self._transport.abort()
                return
            end = start + _LENGTH.size + length
            if end > self._filled:
                wanted = end - start
                break
            self._messages.append(bytes(self._buffer[end - length : end]))
            start = end
        if start or wanted > len(self._buffer):
            partial = self._buffer[start : self._filled]
            self._buffer = self._small if wanted <= _SMALL_BYTES else memoryview(bytearray(wanted))
            self._buffer[: len(partial)] = partial
            self._filled = len(partial)
        if start:
            self._queued_bytes += start
            self._arrived.set()
            if self._queued_bytes >= _WINDOW_BYTES and not self._paused:
                self._paused = True
                self._transport.pause_reading()
