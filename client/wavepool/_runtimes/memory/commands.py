"""Sends commands for the parts of this package."""

import threading
from collections import deque

from wavepool._wire.connection import Connection, Reply
from wavepool._wire.waiting import block
from wavepool.v1 import session_pb2 as pb

_UNANSWERED_BYTES = 8 << 20
_RECEIPT_BYTES = 1 << 20


class Commands:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._receipts: deque[tuple[Reply, int]] = deque()
        self._unreceipted = 0
        self._lock = threading.Lock()

    def ask(self, command: pb.Command) -> pb.Reply:
        return block(self.connection.call(command).get())

    def post(self, command: pb.Command, size: int = 0) -> None:
        """For a command that cannot fail. `size` is what it counts for in `pace`."""
        with self._lock:
            self._unreceipted += size
            if self._unreceipted < _RECEIPT_BYTES:
                self.connection.check()
                self.connection.send(command)
            else:
                self._receipts.append((self.connection.call(command), self._unreceipted))
                self._unreceipted = 0

    def pace(self) -> None:
        """Wait while too much is on its way."""
        while self._receipts:
            with self._lock:
                behind = sum(size for _, size in self._receipts) > _UNANSWERED_BYTES
                if not (behind or (self._receipts and self._receipts[0][0].done)):
                    return
                oldest, _ = self._receipts.popleft()
            block(oldest.get())
