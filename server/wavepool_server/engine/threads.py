"""The host threads that waves run on.

Between calls of `run` no thread is in generated code, so the engine may then change anything.
"""

import ctypes
import queue
import threading
from collections.abc import Callable

from ..abi.layout import Shared, Thread


class Threads:
    def __init__(self, count: int, shared: Shared) -> None:
        self.states = [Thread(shared=ctypes.addressof(shared), random=n) for n in range(count)]
        self._own = ctypes.addressof(self.states[0])
        self._wanted: queue.SimpleQueue[tuple[Callable[[int], int], int]] = queue.SimpleQueue()
        self._done: queue.SimpleQueue[None] = queue.SimpleQueue()
        for _ in self.states[1:]:
            threading.Thread(target=self._help, name="waves", daemon=True).start()

    def run(self, work: Callable[[int], int], count: int) -> list[Thread]:
        """Call the native `work` on this thread and `count - 1` others. Returns their states."""
        states = self.states[:count]
        for state in states[1:]:
            self._wanted.put((work, ctypes.addressof(state)))
        work(self._own)
        for _ in range(count - 1):
            self._done.get()
        return states

    def _help(self) -> None:
        while True:
            work, state = self._wanted.get()
            work(state)
            self._done.put(None)
