"""The line on which a worker, which can make no file, asks the gateway for files of shared memory.

A request is one datagram. The answer is a GRANT, with the file's descriptor, or else an Error message.
"""

import enum
import socket
import struct

from wavepool._wire.pages import File
from wavepool.v1 import session_pb2 as pb
from wavepool.v1 import wire
from wavepool_server.outbox import Outbox

STAGING_BYTES = 16 << 20
"""At the start of a heap. Like the buffers of the stream, which it stands in for, it counts against no limit."""

REQUEST = struct.Struct(f"<BQ{wire.HANDLE_BYTES}s")  # operation, size, handle
GRANT = struct.Struct(f"<{wire.HANDLE_BYTES}sQ")  # handle, size


class Operation(enum.IntEnum):
    CREATE_HEAP = 1
    CREATE_EXPORT = 2
    OPEN_EXPORT = 3
    RELEASE = 4  # has no answer
    CREATE_OUTBOX = 5  # has two descriptors


class FileLine:
    def __init__(self, line: socket.socket) -> None:
        self._line = line

    def create_heap(self) -> tuple[bytes, File, int]:
        """The handle, file and size of the session's shared heap."""
        return self._ask(Operation.CREATE_HEAP, 0, b"")

    def create_export(self, size: int) -> tuple[bytes, File, int]:
        return self._ask(Operation.CREATE_EXPORT, size, b"")

    def open_export(self, handle: bytes) -> tuple[bytes, File, int]:
        return self._ask(Operation.OPEN_EXPORT, 0, handle)

    def create_outbox(self) -> Outbox:
        return Outbox(*self._exchange(Operation.CREATE_OUTBOX, 0, b"")[1])

    def release(self, handle: bytes) -> None:
        """Undoes one `create_export` or `open_export`."""
        self._line.send(REQUEST.pack(Operation.RELEASE, 0, handle))

    def _ask(self, operation: Operation, size: int, handle: bytes) -> tuple[bytes, File, int]:
        answer, (file,) = self._exchange(operation, size, handle)
        handle, size = GRANT.unpack(answer)
        return handle, file, size

    def _exchange(self, operation: Operation, size: int, handle: bytes) -> tuple[bytes, list[File]]:
        self._line.send(REQUEST.pack(operation, size, handle))
        answer, descriptors, _, _ = socket.recv_fds(self._line, 1024, 2)
        if not descriptors:
            raise wire.decode_error(pb.Error.FromString(answer))
        return answer, list(map(File, descriptors))
