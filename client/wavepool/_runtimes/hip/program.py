"""What the runtime keeps for a process whether or not it has a session: its lock, its handles and its C library."""

import contextlib
import itertools
import threading
from collections.abc import Iterator
from typing import NamedTuple, TypeVar

from wavepool._runtimes.helper import Helper
from wavepool._runtimes.hip.status import Refusal, Status, require
from wavepool._runtimes.process import Process, Thread

# Handles look like pointers, but lie where neither the program nor the device has memory.
_FIRST_HANDLE = 0xA0 << 32


class Handled:
    """Something that the program names by a handle. None is used twice, so a stale one is an error."""

    handle = 0


_H = TypeVar("_H", bound=Handled)


class Addresses(NamedTuple):
    """Of functions and variables in the process. shim/attach.c lists them."""

    malloc: int
    free: int
    getenv: int
    find_own_export: int
    find_registration: int
    plans_generation: int


class Program:
    """Invariant: a call holds `lock` except while it waits, transfers or runs the program's code. So does a stream's
    thread. The connection's reader thread never takes it."""

    def __init__(self, process: Process, helper: Helper, addresses: int, major: int) -> None:
        self.process, self.helper, self.major = process, helper, major
        self.addresses = Addresses(*process.unpack(f"{len(Addresses._fields)}Q", addresses))
        self.lock = threading.Lock()
        self._handled: dict[int, Handled] = {}
        self._handles = itertools.count(_FIRST_HANDLE, 0x40)

    @contextlib.contextmanager
    def unlocked(self) -> Iterator[None]:
        self.lock.release()
        try:
            yield
        finally:
            self.lock.acquire()

    def handle(self, thing: Handled) -> int:
        if not thing.handle:
            thing.handle = next(self._handles)
            self._handled[thing.handle] = thing
        return thing.handle

    def find(self, kind: type[_H], handle: int) -> _H | None:
        thing = self._handled.get(handle)
        return thing if isinstance(thing, kind) else None

    def get(self, kind: type[_H], handle: int, otherwise: int = Status.hipErrorInvalidValue) -> _H:
        thing = self._handled.get(handle)
        if not isinstance(thing, kind):
            raise Refusal(otherwise, f"{handle:#x} is not the handle of a live {kind.__name__.lower()}")
        return thing

    def drop(self, thing: Handled) -> None:
        self._handled.pop(thing.handle, None)

    def withdraw_plans(self) -> None:
        """A launch that the shim has seen succeed may now fail, or go to another device."""
        self.process.pack("Q", self.addresses.plans_generation, next(self._handles))

    def getenv(self, thread: Thread, name: str) -> str | None:
        value = thread.run(self.addresses.getenv, self.helper.constant(name))
        return self.process.string(value) if value else None

    def lend(self, thread: Thread, data: bytes) -> int:
        """A copy on the program's heap, for a call that returns a pointer to something of ours."""
        address = thread.run(self.addresses.malloc, len(data) or 1)
        require(address, Status.hipErrorOutOfMemory)
        self.process.write(address, data)
        return address

    def take_back(self, thread: Thread, address: int) -> None:
        if address:
            thread.run(self.addresses.free, address)
