"""The line on which a worker, which can make no file, asks the gateway for files of shared memory.

A request is one datagram. The answer is a GRANT, with the file's descriptor, or else an Error message.
"""

import enum
import socket
import struct

from wavepool._wire.pages import File
from wavepool.v1 import session_pb2 as pb
from wavepool.v1 import wire

STAGING_BYTES = 16 << 20
"""At the start of a heap. Like the buffers of the stream, which it stands in for, it counts against no limit."""

REQUEST = struct.Struct(f"<BQ{wire.HANDLE_BYTES}s")  # operation, size, handle
GRANT = struct.Struct(f"<{wire.HANDLE_BYTES}sQ")  # handle, size


class Operation(enum.IntEnum):
    CREATE_HEAP = 1
    CREATE_EXPORT = 2
    OPEN_EXPORT = 3
    RELEASE = 4  # has no answer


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

    def release(self, handle: bytes) -> None:
        """Undoes one `create_export` or `open_export`."""
        self._line.send(REQUEST.pack(Operation.RELEASE, 0, handle))

    def _ask(self, operation: Operation, size: int, handle: bytes) -> tuple[bytes, File, int]:
        self._line.send(REQUEST.pack(operation, size, handle))
        answer, descriptors, _, _ = socket.recv_fds(self._line, 1024, 1)
        if not descriptors:
            raise wire.decode_error(pb.Error.FromString(answer))
        handle, size = GRANT.unpack(answer)
        return handle, File(descriptors[0]), size
