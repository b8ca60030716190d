"""The session's shared heap: one file, which a server on this machine maps too."""

import socket
import threading

from wavepool._wire.pages import File, map_file
from wavepool.errors import OutOfMemory
from wavepool.v1 import session_pb2 as pb
from wavepool.v1 import wire

_PATIENCE_SECONDS = 30.0


class Heap:
    def __init__(self, file: File, offer: pb.Heap) -> None:
        self.file = file
        self.bytes = map_file(file, 0, offer.size)
        self.staging = self.bytes[: offer.staging_bytes].data
        self.staging_lock = threading.Lock()
        """Held while a transfer uses it, or the server may yet do so for one."""


def fetch(target: str, offer: pb.Heap) -> Heap | None:
    """None if the server is out of reach after all, as behind a proxy, or this process has no room to map it."""
    path = wire.heap_socket(target)
    if path is None:
        return None
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as line:
            line.settimeout(_PATIENCE_SECONDS)
            line.connect(path)
            line.send(offer.handle)
            _, descriptors, _, _ = socket.recv_fds(line, wire.HANDLE_BYTES, 1, socket.MSG_CMSG_CLOEXEC)
        return Heap(File(descriptors[0]), offer) if descriptors else None
    except (OSError, OutOfMemory):
        return None
