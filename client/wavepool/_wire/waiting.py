"""How one implementation serves both the blocking and the asyncio API.

Whatever may wait is a generator of steps. It yields (pending, seconds), meaning "resume me when this is done, or
after that long", and a driver does the waiting.

Invariant: a waiter adds its waker and then looks at `done`; a finisher sets `done` and then calls the wakers. So
no wake-up is lost, though one may be needless.
"""

import copy
import functools
import threading
from collections.abc import Callable, Generator
from typing import Any, ParamSpec, TypeVar

from wavepool.errors import Error

_T = TypeVar("_T")
_P = ParamSpec("_P")
_WAKERS_LOCK = threading.Lock()


class Pending:
    """Something that the reader thread will finish, once."""

    __slots__ = ("_error", "_wakers", "done")

    def __init__(self) -> None:
        self.done = False
        self._error: Error | None = None
        self._wakers: list[Callable[[], object]] | None = None

    def _finish(self, error: Error | None = None) -> None:
        self._error = error
        self.done = True
        if self._wakers:
            for wake in self._wakers.copy():
                wake()

    def _watch(self, wake: Callable[[], object]) -> list[Callable[[], object]]:
        """Returns the list from which to remove the waker afterwards."""
        with _WAKERS_LOCK:
            if self._wakers is None:
                self._wakers = []
            self._wakers.append(wake)
            return self._wakers

    def _check(self) -> None:
        if self._error:
            raise fresh(self._error)


def fresh(error: Error) -> Error:
    """A copy to raise. The original would gather tracebacks, whose frames would keep arrays alive."""
    twin = copy.copy(error)
    if error.__cause__:
        twin.__cause__ = error.__cause__
    return twin


Steps = Generator[tuple[Pending, float | None], None, _T]


class Driver:
    """Runs steps on the calling thread. `wavepool.aio` has the other driver."""

    blocking = True
    loop: Any = None

    def run(self, steps: Steps[_T]) -> _T:
        try:
            while True:
                pending, seconds = next(steps)
                gate = threading.Lock()
                gate.acquire()
                wakers = pending._watch(gate.release)
                try:
                    if not pending.done:
                        gate.acquire(timeout=-1 if seconds is None else min(seconds, threading.TIMEOUT_MAX))
                finally:
                    wakers.remove(gate.release)
        except StopIteration as stop:
            return stop.value
        finally:
            steps.close()

    def nothing(self) -> Any:
        """The result of a call that had no need to wait."""


def operation(steps: Callable[_P, Steps[_T]]) -> Callable[_P, _T]:
    """Makes a method of a generator. It blocks or is a coroutine, as the object's session was opened."""

    @functools.wraps(steps)
    def method(*args: Any, **kwargs: Any) -> Any:
        return args[0]._connection.driver.run(steps(*args, **kwargs))

    return method
