"""Points in the order of a device's work."""

import threading
import time
from collections.abc import Iterable, Sequence

from wavepool._wire.waiting import Pending


def unfinished(operations: Iterable[Pending]) -> list[Pending]:
    return [operation for operation in operations if not operation.done]


class Marker(Pending):
    """Finishes when some operations all have, and notes the time."""

    def __init__(self, operations: Sequence[Pending] | None = None) -> None:
        super().__init__()
        self.nanoseconds = 0
        self._once = threading.Lock()
        if operations is not None:
            self.follow(operations)

    def follow(self, operations: Sequence[Pending]) -> None:
        self._operations = operations
        for operation in operations:
            operation.watch(self._look)
        self._look()

    def _look(self) -> None:
        if not unfinished(self._operations) and self._once.acquire(blocking=False):
            self.nanoseconds, self._operations = time.monotonic_ns(), ()
            self.finish()
