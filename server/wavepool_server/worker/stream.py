"""The worker's end of its session: messages on a socket, each after its length as a little-endian u32.

Invariant: events leave in the order they were added. Sending never blocks; what is unsent stays bounded because
commands are held back, and host calls left waiting, while there is too much of it.
"""

import select
import socket
import time
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from google.protobuf.message import DecodeError

from wavepool.errors import InvalidArgument
from wavepool.v1 import session_pb2 as pb
from wavepool.v1 import wire
from wavepool_server.files import FileLine
from wavepool_server.outbox import Outbox

_PREFIX = 4
_MESSAGE_BYTES = 256 << 10  # a response is sealed once it has about this much
_SMALL_BYTES = 256
_ROOM_BYTES = 1 << 20
_CONGESTED_BYTES = 4 << 20


class BulkWrite(NamedTuple):
    """A Write whose data is still in the stream's buffer, so it must be carried out before the next command is read."""

    id: int
    address: int
    data: memoryview


_NO_COMMANDS: Iterator[pb.Command | BulkWrite] = iter(())


class Disconnected(Exception):
    """The gateway has closed the socket."""


class Stream:
    def __init__(self, connection: socket.socket, files: FileLine) -> None:
        connection.setblocking(False)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, wire.MAX_READ_BYTES)  # a whole chunk, if allowed
        self._socket, self._files = connection, files
        self._outbox: Outbox | None = None  # made for the first large reply
        self._poller = select.poll()
        self._held = False  # commands were left waiting, the last time that they were asked for
        self._received = memoryview(bytearray(64 << 10))
        self._start = self._end = 0
        self._commands = _NO_COMMANDS
        self._response: pb.SessionResponse | None = None
        self._response_bytes = 0
        self._frames: deque[memoryview] = deque()
        self._unsent = 0

    @property
    def _congested(self) -> bool:
        return self._unsent >= _CONGESTED_BYTES or bool(self._outbox and self._outbox.full)

    @property
    def room(self) -> bool:
        """Whether device code may print more."""
        return self._unsent < _ROOM_BYTES

    def event(self, size: int = 32) -> pb.Event:
        """A new event to fill in, of about `size` bytes."""
        # Small events of one moment stay together, so that a client can show them all at once.
        if self._response_bytes + size > _MESSAGE_BYTES * (1 if size > _SMALL_BYTES else 2):
            self._seal()
        if self._response is None:
            self._response = pb.SessionResponse()
        self._response_bytes += size
        return self._response.events.add()

    def reply_with_data(self, id: int, data: memoryview) -> None:
        self._seal()
        head = wire.data_head(id, len(data))
        if len(data) < wire.BULK_BYTES:
            self._frame(len(head) + len(data), head + data)
        else:
            self._outbox = self._outbox or self._files.create_outbox()
            self._frame(self._outbox.put(head, data), b"")
            self.flush()

    def commands(self) -> Iterator[pb.Command | BulkWrite]:
        """Those that have arrived, or as many as there is room to answer."""
        fetched = self._held = False
        if self._outbox:
            self._outbox.take_back()
        while not self._congested:
            if (command := next(self._commands, None)) is not None:
                yield command
            elif not self._parse():
                self._commands = _NO_COMMANDS
                if fetched or not self._fetch():  # once only, so that a flood of commands leaves kernels their turn
                    return
                fetched = True
        self._held = True

    def flush(self) -> None:
        self._seal()
        while self._frames:
            frame = self._frames[0]
            try:
                sent = self._socket.send(frame, socket.MSG_NOSIGNAL)
            except BlockingIOError:
                return
            except ConnectionError:
                raise Disconnected from None
            self._unsent -= sent
            if sent < len(frame):
                self._frames[0] = frame[sent:]
                return
            self._frames.popleft()

    def wait(self, seconds: float | None = None) -> None:
        """Sleep until there may be a command to carry out, or more can be sent."""
        congested = self._congested
        if congested or (self._commands is _NO_COMMANDS and not self._held):
            if self._outbox:
                self._poller.register(self._outbox.returns.descriptor, select.POLLIN if self._outbox.full else 0)
            events = (0 if congested else select.POLLIN) | (select.POLLOUT if self._frames else 0)
            self._poll(events, None if seconds is None else seconds * 1000)

    def drain(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        self.flush()
        while self._frames and (left := deadline - time.monotonic()) > 0:
            self._poll(select.POLLOUT, left * 1000)
            self.flush()

    def _poll(self, events: int, milliseconds: float | None) -> None:
        self._poller.register(self._socket, events)
        self._poller.poll(milliseconds)

    def _seal(self) -> None:
        if self._response is not None:
            message = self._response.SerializeToString()
            self._frame(len(message), message)
            self._response, self._response_bytes = None, 0

    def _frame(self, length: int, message: bytes) -> None:
        self._frames.append(memoryview(length.to_bytes(_PREFIX, "little") + message))
        self._unsent += _PREFIX + len(message)

    def _wanted(self) -> int:
        """The bytes of the next frame, as far as is known."""
        if self._end - self._start < _PREFIX:
            return _PREFIX
        size = int.from_bytes(self._received[self._start : self._start + _PREFIX], "little")
        if size > wire.MAX_MESSAGE_BYTES:
            raise InvalidArgument(f"a request of {size:,} bytes is past the limit of {wire.MAX_MESSAGE_BYTES:,}")
        return _PREFIX + size

    def _parse(self) -> bool:
        end = self._start + self._wanted()
        if end > self._end:
            return False
        message = self._received[self._start + _PREFIX : end]
        try:
            bulk = len(message) >= wire.BULK_BYTES and wire.split_write(message)
            self._commands = iter([BulkWrite(*bulk)] if bulk else pb.SessionRequest.FromString(message).commands)
        except DecodeError as error:
            raise InvalidArgument(f"a request is not a SessionRequest: {error}") from None
        self._start = end
        return True

    def _fetch(self) -> bool:
        held, wanted = self._end - self._start, self._wanted()
        if self._start or wanted > len(self._received):
            partial = self._received[self._start : self._end]
            if wanted > len(self._received):
                self._received = memoryview(bytearray(wanted + (64 << 10)))
            self._received[:held] = partial
            self._start, self._end = 0, held
        try:
            count = self._socket.recv_into(self._received[self._end :])
        except BlockingIOError:
            return False
        except ConnectionError:
            raise Disconnected from None
        if not count:
            raise Disconnected
        self._end += count
        return True
