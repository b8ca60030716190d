"""Loads translated objects into this process."""

from collections.abc import Iterable

import llvmlite.binding as llvm

from wavepool.errors import OutOfMemory

from ..memory import AddressSpace
from ..translator import build
from ..translator.link import Translators

_OVERHEAD = 8192  # an object's code and its constants are rounded up to pages
_MOST_OBJECTS = 8000  # each takes three of the 65,530 memory maps that Linux gives a process
_spare_jits: list[llvm.ExecutionEngine] = []


def preload() -> None:
    """For a process that forks workers. Each needs two linkers, and setting LLVM up for them takes milliseconds."""
    _spare_jits.extend(_new_jit() for _ in range(2))


def _new_jit() -> llvm.ExecutionEngine:
    # This memory manager keeps an object's sections together, as its relative addresses need.
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), build.new_target_machine(0), use_lmm=True)


class Linker:
    """A set of objects, which are charged to the session until they are unloaded together."""

    _objects_in_process = 0

    def __init__(self, memory: AddressSpace, translators: Translators) -> None:
        self._memory, self.translators = memory, translators
        self._jit: llvm.ExecutionEngine | None = None
        self._loaded: set[bytes] = set()
        self.charged = 0

    def __contains__(self, job: bytes) -> bool:
        return job in self._loaded

    def fetch(self, jobs: Iterable[bytes]) -> None:
        """Load the jobs' objects, waiting for any that have to be translated."""
        if missing := [job for job in dict.fromkeys(jobs) if job not in self._loaded]:
            for job, data in zip(missing, self.translators.fetch(missing), strict=True):
                self.add(job, data)

    def add(self, job: bytes, data: bytes, *, optional: bool = False) -> None:
        """Code that is `optional` only saves time, and leaves half of the room for objects to that which is not."""
        if job in self._loaded:
            return
        if Linker._objects_in_process >= _MOST_OBJECTS * (1 if optional else 2):
            raise OutOfMemory("the session holds too much translated code; close some modules")
        self._memory.charge(len(data) + _OVERHEAD)
        self.charged += len(data) + _OVERHEAD
        if self._jit is None:
            self._jit = _spare_jits.pop() if _spare_jits else _new_jit()
        self._jit.add_object_file(llvm.ObjectFileRef.from_data(data))
        self._loaded.add(job)
        Linker._objects_in_process += 1

    def address(self, job: bytes, suffix: str = "") -> int:
        """Looking a symbol up also finishes linking whatever has been added."""
        assert self._jit is not None
        return int(self._jit.get_function_address(build.symbol(job) + suffix))

    def unload(self) -> None:
        """No slot may still name any of the code."""
        if self._jit is not None:
            self._jit.close()
        self._memory.refund(self.charged)
        Linker._objects_in_process -= len(self._loaded)
        self._jit, self._loaded, self.charged = None, set(), 0
