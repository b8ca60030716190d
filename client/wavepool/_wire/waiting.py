"""How one implementation serves both the blocking and the asyncio API.

Whatever may wait is a generator of steps. It yields (pending, seconds), meaning "resume me when this is done, or
after that long", and a driver does the waiting.

Invariant: a waiter adds its waker and then looks at `done`; a finisher sets `done` and then calls the wakers. So
no wake-up is lost, though one may be needless.
"""

import copy
import os
import threading
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, TypeVar

from wavepool.errors import Error

if TYPE_CHECKING:
    import asyncio

_T = TypeVar("_T")
_wakers_lock = threading.Lock()


class Pending:
    """Something that the reader thread will finish, once."""

    __slots__ = ("_wakers", "done", "error")

    def __init__(self) -> None:
        self.done = False
        self.error: Error | None = None
        self._wakers: list[Callable[[], object]] | None = None

    def finish(self, error: Error | None = None) -> None:
        self.error = error
        self.done = True
        if self._wakers:
            for wake in self._wakers.copy():
                wake()

    def watch(self, wake: Callable[[], object]) -> list[Callable[[], object]]:
        """Returns the list from which to remove the waker afterwards."""
        with _wakers_lock:
            if self._wakers is None:
                self._wakers = []
            self._wakers.append(wake)
            return self._wakers

    def raise_error(self) -> None:
        if self.error:
            raise fresh(self.error)


def fresh(error: Error) -> Error:
    """A copy to raise. The original would gather tracebacks, whose frames would keep arrays alive."""
    duplicate = copy.copy(error)
    if error.__cause__:
        duplicate.__cause__ = error.__cause__
    return duplicate


Steps = Generator[tuple[Pending, float | None], None, _T]


def block(steps: Steps[_T]) -> _T:
    """Runs steps on the calling thread."""
    try:
        while True:
            pending, seconds = next(steps)
            gate = threading.Lock()
            gate.acquire()
            wakers = pending.watch(gate.release)
            try:
                if not pending.done:
                    gate.acquire(timeout=-1 if seconds is None else min(seconds, threading.TIMEOUT_MAX))
            finally:
                wakers.remove(gate.release)
    except StopIteration as stop:
        return stop.value
    finally:
        steps.close()


class Driver:
    """What a call of the blocking API returns. `wavepool.aio` has the other driver."""

    blocking = True
    loop: "asyncio.AbstractEventLoop | None" = None

    def call(self, steps: Steps[object]) -> object:
        """The result of the steps, or a coroutine for it."""
        return block(steps)

    def nothing(self) -> object:
        """The result of a call that had no need to wait."""


def _renew_lock() -> None:
    """Another thread may have held it at the fork."""
    global _wakers_lock
    _wakers_lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)
