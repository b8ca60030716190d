"""Memory of which a remote client keeps a copy, and finding what has been written to it here.

Invariant: a page is writable only while `_before` holds what it contained when it was last reported. The first store
to any other page faults, whoever makes it, and the handler takes that copy. So the cost follows what is written, and
there is no second copy of the rest.
"""

import bisect
import ctypes
import mmap
import signal
import threading
from collections.abc import Iterator

import numpy as np

from wavepool._wire.pages import libc
from wavepool._wire.patches import Change, differences
from wavepool.errors import OutOfMemory
from wavepool_server.memory.host import SPARE_BYTES, HostMemory, address_of
from wavepool_server.memory.space import Allocation

_PAGE = max(64 << 10, mmap.PAGESIZE)  # larger than the host's, since a fault costs more than copying this much
_WRITABLE = mmap.PROT_READ | mmap.PROT_WRITE
_SA_SIGINFO = 4
_FAULT_ADDRESS = 16  # its offset in siginfo_t
_Handler = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_size_t, ctypes.c_size_t)


class _Action(ctypes.Structure):
    """struct sigaction."""

    _fields_ = (
        ("handler", _Handler),
        ("mask", ctypes.c_uint64 * 16),
        ("flags", ctypes.c_int),
        ("restorer", ctypes.c_void_p),
    )


class TrackedMemory(HostMemory):
    __slots__ = ("device_address", "pages")

    def __init__(self, allocation: Allocation) -> None:
        size = allocation.size
        try:
            self.pages = mmap.mmap(-1, size + SPARE_BYTES, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
        except (OSError, OverflowError) as error:
            raise OutOfMemory(f"the server cannot provide {size:,} bytes of device memory: {error}") from None
        super().__init__(memoryview(self.pages)[:size], address_of(self.pages))
        self.device_address = allocation.address

    def protect(self, start: int, end: int, access: int) -> None:
        start -= start % mmap.PAGESIZE
        if libc.mprotect(self.address + start, min(end, len(self.pages)) - start, access):
            raise OutOfMemory("the session's worker has run out of memory")


class Tracker:
    """There is one for the process, since it takes SIGSEGV."""

    def __init__(self) -> None:
        self.memories: list[TrackedMemory] = []  # by host address
        self._before: dict[tuple[TrackedMemory, int], bytes] = {}
        self._lock = threading.Lock()  # several wave threads may fault at once
        self._action = _Action(handler=_Handler(self._on_fault), flags=_SA_SIGINFO)
        self._previous: _Action | None = None

    @property
    def dirty(self) -> bool:
        return bool(self._before)

    def add(self, memory: TrackedMemory) -> None:
        if self._previous is None:
            self._previous = _Action()
            libc.sigaction(signal.SIGSEGV, ctypes.byref(self._action), ctypes.byref(self._previous))
        memory.protect(0, len(memory.pages), mmap.PROT_READ)
        bisect.insort(self.memories, memory, key=_host_address)

    def find(self, host_address: int) -> TrackedMemory | None:
        index = bisect.bisect_right(self.memories, host_address, key=_host_address)
        memory = self.memories[index - 1] if index else None
        return memory if memory and host_address - memory.address < len(memory.pages) else None

    def remove(self, memory: TrackedMemory) -> None:
        del self.memories[bisect.bisect_left(self.memories, memory.address, key=_host_address)]
        self._before = {key: before for key, before in self._before.items() if key[0] is not memory}

    def apply(self, memory: TrackedMemory, change: Change) -> None:
        """Stores what the client has written, so that it is not reported back. Nothing may be dirty."""
        span = change.span
        memory.protect(span.start, span.stop, _WRITABLE)
        change.blend(np.frombuffer(memory.view[span], np.uint8))
        memory.protect(span.start, span.stop, mmap.PROT_READ)

    def take_changes(self) -> Iterator[Change]:
        """What has been written since the last call, with device addresses as offsets."""
        while self._before:
            (memory, start), before = self._before.popitem()
            memory.protect(start, start + _PAGE, mmap.PROT_READ)
            now = memory.view[start : start + _PAGE].tobytes()
            if now != before:
                yield from differences(now, np.frombuffer(before, np.uint8), memory.device_address + start)

    def _on_fault(self, number: int, info: int, context: int) -> None:
        """Python can run here, because the fault comes from generated code or a plain copy, which hold no lock."""
        handled = False
        try:
            address = ctypes.c_size_t.from_address(info + _FAULT_ADDRESS).value
            if memory := self.find(address):
                start = (address - memory.address) & -_PAGE
                with self._lock:
                    if (memory, start) not in self._before:
                        self._before[memory, start] = memory.view[start : start + _PAGE].tobytes()
                        memory.protect(start, start + _PAGE, _WRITABLE)
                handled = True
        finally:
            if not handled and self._previous:  # The access is tried again, and ends the worker as usual.
                libc.sigaction(signal.SIGSEGV, ctypes.byref(self._previous), None)


def _host_address(memory: TrackedMemory) -> int:
    return memory.address


TRACKER = Tracker()  # made before confinement, under which ctypes may be unable to make a callback
