"""Who is waiting on which signal.

Invariant: an observer is told of every value that the client or a packet gives its signal, however briefly it
stands. What kernels store is found by `scan` after each of the engine's steps.
"""

import operator
from collections.abc import Callable

from wavepool.errors import Error
from wavepool_server.memory.signals import VALUE, Signals, wrap

CONDITIONS: tuple[tuple[str, Callable[[int, int], bool]], ...] = (
    ("==", operator.eq),
    ("!=", operator.ne),
    ("<", operator.lt),
    (">=", operator.ge),
)
"""In the order of aql.Condition."""


class Observer:
    def changed(self, handle: int, value: int) -> None:
        pass

    def failed(self, handle: int, error: Error) -> None:
        """A packet that would have completed the signal never will."""

    def destroyed(self, handle: int) -> None:
        pass


class _Observed:
    __slots__ = ("last", "observers", "words")

    def __init__(self, words: memoryview) -> None:
        self.words = words
        self.last: int = words[VALUE]
        self.observers: dict[Observer, None] = {}


class SignalBoard:
    def __init__(self, signals: Signals) -> None:
        self.signals = signals
        self.failures: dict[int, Error] = {}
        """By handle, until the client next changes the signal and so puts it to a new use."""
        self._observed: dict[int, _Observed] = {}

    def observe(self, handle: int, observer: Observer) -> None:
        if handle in self._observed:
            self._notice(handle)
        if handle not in self._observed:
            self._observed[handle] = _Observed(self.signals.words(handle))
        self._observed[handle].observers[observer] = None

    def forget(self, handle: int, observer: Observer) -> None:
        if entry := self._observed.get(handle):
            entry.observers.pop(observer, None)
            if not entry.observers:
                del self._observed[handle]

    def store(self, handle: int, value: int) -> None:
        self.failures.pop(handle, None)
        self.signals.live[handle][VALUE] = value
        self._notice(handle)

    def decrement(self, handle: int) -> None:
        self._notice(handle)
        words = self.signals.live[handle]
        words[VALUE] = wrap(words[VALUE] - 1)
        self._notice(handle)

    def fail(self, handle: int, error: Error) -> None:
        if handle in self.signals.live and handle not in self.failures:
            self._notice(handle)
            self.failures[handle] = error
            for observer in self._observers(handle):
                observer.failed(handle, error)

    def destroy(self, handle: int) -> None:
        self.signals.destroy(handle)
        self.failures.pop(handle, None)
        for observer in self._observers(handle):
            observer.destroyed(handle)
        self._observed.pop(handle, None)

    def scan(self) -> None:
        if self._observed:
            for handle in [handle for handle, entry in self._observed.items() if entry.words[VALUE] != entry.last]:
                self._notice(handle)

    def _notice(self, handle: int) -> None:
        entry = self._observed.get(handle)
        if entry and (value := entry.words[VALUE]) != entry.last:
            entry.last = value
            for observer in list(entry.observers):
                observer.changed(handle, value)

    def _observers(self, handle: int) -> list[Observer]:
        return list(self._observed[handle].observers) if handle in self._observed else []
