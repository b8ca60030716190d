"""Signals: amd_signal_t structures in device memory.

Invariant: the value at offset 8 is the only copy, so kernels, packets and the client all see one history. Which
handles are live is recorded here and not in device memory, where kernels could forge it.
"""

import struct
from collections import deque

from wavepool.errors import InvalidArgument
from wavepool_server.memory.arena import Arena, Block
from wavepool_server.memory.space import AddressSpace, Quota

SIGNAL_BYTES = 64
USER, DOORBELL = 1, -1
VALUE, START, END, QUEUE = 1, 4, 5, 6  # positions among a signal's eight words

LABEL = "the block of signals"
_CHUNK_BYTES = 1024 * SIGNAL_BYTES
_QUARANTINED = 512
_FRESH = struct.Struct("<qq48x")


def wrap(value: int) -> int:
    """The low 64 bits, as a signed number."""
    return (value + (1 << 63)) % (1 << 64) - (1 << 63)


class Signals:
    def __init__(self, memory: AddressSpace, quota: Quota | None = None) -> None:
        self.live: dict[int, memoryview] = {}
        """The eight signed words of each signal, by handle."""
        self._quota = quota
        self._destroyed: deque[Block] = deque()  # handles are reused late, so that a stale one is likely to be refused
        memory.reclaimers.append(self._end_quarantine)
        self._arena = Arena(memory, LABEL, chunk_bytes=_CHUNK_BYTES)

    def create(self, value: int) -> int:
        if self._quota:
            self._quota.take("signals", 1)
        try:
            handle, view = self._arena.take(SIGNAL_BYTES)
        except BaseException:
            if self._quota:
                self._quota.give("signals", 1)
            raise
        _FRESH.pack_into(view, 0, USER, value)
        self.live[handle] = view.cast("q")
        return handle

    def destroy(self, handle: int) -> None:
        self.words(handle)[0] = 0  # no kind
        self._destroyed.append(Block(handle, self.live.pop(handle).cast("B")))
        self._end_quarantine(keep=_QUARANTINED)
        if self._quota:
            self._quota.give("signals", 1)

    def words(self, handle: int) -> memoryview:
        try:
            return self.live[handle]
        except KeyError:
            raise InvalidArgument(f"{handle:#x} is not the handle of a signal, or the signal has been closed") from None

    def _end_quarantine(self, keep: int = 0) -> None:
        while len(self._destroyed) > keep:
            self._arena.give(self._destroyed.popleft())
