"""Signals: amd_signal_t structures in device memory.

Invariant: the value at offset 8 is the only copy, so kernels, packets and the client all see one history. Which
handles are live is recorded here and not in device memory, where kernels could forge it.
"""

import struct
from collections import deque

from wavepool.errors import InvalidArgument
from wavepool_server.memory.space import AddressSpace, Quota

SIGNAL_BYTES = 64
USER, DOORBELL = 1, -1
VALUE, START, END, QUEUE = 1, 4, 5, 6  # positions among a signal's eight words

_CHUNK_BYTES = 1024 * SIGNAL_BYTES
_FRESH = struct.Struct("<qq48x")


def wrap(value: int) -> int:
    """The low 64 bits, as a signed number."""
    return (value + (1 << 63)) % (1 << 64) - (1 << 63)


class Signals:
    def __init__(self, memory: AddressSpace, quota: Quota | None = None) -> None:
        self.live: dict[int, memoryview] = {}
        """The eight signed words of each signal, by handle."""
        self._memory = memory
        self._quota = quota
        self._fresh = iter(range(0))
        self._destroyed: deque[int] = deque()

    def create(self, value: int) -> int:
        if self._quota:
            self._quota.take("signals", 1)
        try:
            handle = self._unused_handle()
        except BaseException:
            if self._quota:
                self._quota.give("signals", 1)
            raise
        view = self._memory.view(handle, SIGNAL_BYTES)
        _FRESH.pack_into(view, 0, USER, value)
        self.live[handle] = view.cast("q")
        return handle

    def destroy(self, handle: int) -> None:
        self.words(handle)[0] = 0  # no kind
        del self.live[handle]
        self._destroyed.append(handle)
        if self._quota:
            self._quota.give("signals", 1)

    def words(self, handle: int) -> memoryview:
        try:
            return self.live[handle]
        except KeyError:
            raise InvalidArgument(f"{handle:#x} is not the handle of a signal, or the signal has been closed") from None

    def _unused_handle(self) -> int:
        """Handles are reused late and oldest first, so that a stale one is likely to be refused."""
        if handle := next(self._fresh, 0):
            return handle
        if len(self._destroyed) >= _CHUNK_BYTES // SIGNAL_BYTES // 2:
            return self._destroyed.popleft()
        chunk = self._memory.allocate(_CHUNK_BYTES, "the block of signals")
        self._fresh = iter(range(chunk.address, chunk.address + chunk.size, SIGNAL_BYTES))
        return next(self._fresh)
