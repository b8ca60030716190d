"""Loads translated objects into this process."""

from collections.abc import Iterable

import llvmlite.binding as llvm

from ..memory import AddressSpace
from ..translator import build
from ..translator.link import Translators

_OVERHEAD = 8192  # an object's code and its constants are rounded up to pages


class Linker:
    """Objects stay for the whole session, and are charged to it."""

    def __init__(self, memory: AddressSpace, translators: Translators) -> None:
        self._memory, self.translators = memory, translators
        # This memory manager keeps an object's sections together, as its relative addresses need.
        self._jit = llvm.create_mcjit_compiler(llvm.parse_assembly(""), build.new_target_machine(0), use_lmm=True)
        self._loaded: set[bytes] = set()

    def __contains__(self, job: bytes) -> bool:
        return job in self._loaded

    def fetch(self, jobs: Iterable[bytes]) -> None:
        """Load the jobs' objects, waiting for any that have to be translated."""
        if missing := [job for job in dict.fromkeys(jobs) if job not in self._loaded]:
            self.add(zip(missing, self.translators.fetch(missing), strict=True))

    def add(self, objects: Iterable[tuple[bytes, bytes]]) -> None:
        for job, data in objects:
            if job not in self._loaded:
                self._memory.charge(len(data) + _OVERHEAD)
                self._jit.add_object_file(llvm.ObjectFileRef.from_data(data))
                self._loaded.add(job)

    def address(self, job: bytes, suffix: str = "") -> int:
        """Looking a symbol up also finishes linking whatever has been added."""
        return int(self._jit.get_function_address(build.symbol(job) + suffix))
