"""`global-uninit`: a read of device memory that neither the host nor the device has written."""

from collections.abc import Callable, Sequence

import numpy as np

from ...isa.block import Space
from ...memory import Allocation
from ..checker import Finding
from ..native import Native
from ..records import Event
from ..services import Services
from ..shadow import ShadowedChecker
from ..sites import Site
from ..written import UninitChecker


class GlobalUninit(UninitChecker, ShadowedChecker):
    name = "global-uninit"
    planes = 1

    @classmethod
    def on_access(cls, n: Native) -> None:
        n.f.finish(0, n.event.space != Space.GLOBAL)
        for row, cells in cls.cells(n):
            cls.touch(n, row, cells, cells.pitch)

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        # The allocations that may have unwritten bytes, each with how much of its start the host has written.
        self._watched: dict[Allocation, int] = {}
        self._poisons: dict[Allocation, int] = {}

    def watches(self, allocation: Allocation) -> bool:
        return allocation in self._watched

    def allocated(self, address: int, size: int, *, unwritten: bool = False, origin: str | int = "") -> None:
        allocation = self.services.memory.find(address)
        if allocation and unwritten:
            if allocation not in self._watched:
                self.memo.clear()
            self._watched[allocation] = 0
            for _, marks in self.shadow(allocation, address, size, make=False):  # where another block has been
                marks[:] = 0

    def poisoned(self, allocation: Allocation, dword: int) -> None:
        self.allocated(allocation.address, allocation.size, unwritten=True)
        self._poisons[allocation] = dword

    def unmapped(self, allocation: Allocation) -> None:
        self._poisons.pop(allocation, None)
        self._watched.pop(allocation, None)
        self.drop(allocation)

    def shared(self, allocation: Allocation) -> None:
        self.unmapped(allocation)

    def host_wrote(self, address: int, size: int) -> None:
        allocation = self.services.memory.find(address)
        if allocation is None or allocation not in self._watched or not size:
            return
        if allocation not in self._poisons and address - allocation.address <= self._watched[allocation]:
            self._watched[allocation] = max(self._watched[allocation], address + size - allocation.address)
        if self._watched[allocation] >= allocation.size:
            self.unmapped(allocation)
            return
        for start, (marks,) in self.shadow(allocation, address, size, make=True):
            marks[:] = 1
            if allocation in self._poisons and (count := (len(marks) - (skip := -start % 4)) // 4) > 0:
                dwords = np.frombuffer(allocation.view, np.uint32, count, start + skip - allocation.address)
                marks[skip : skip + 4 * count].view(np.uint32)[dwords == self._poisons[allocation]] = 0

    def host_copies(self, destination: int, source: int, size: int) -> Callable[[], None] | None:
        """What was unwritten stays so in its copy."""
        origin, target = (self.services.memory.find(address) for address in (source, destination))
        if origin is None or origin not in self._watched or target is None or not size:
            return None
        marks = np.concatenate([each[0] for _, each in self.shadow(origin, source, size, make=True)])
        if marks.all() or target in self.services.host_visible or target not in self.services.programs_own:
            return None

        def copy() -> None:
            if target not in self._watched:
                self.memo.clear()
                for _, each in self.shadow(target, target.address, target.size, make=True):
                    each[:] = 1
            self._watched[target] = 0
            for start, each in self.shadow(target, destination, size, make=True):
                each[0] = marks[start - destination :][: each.shape[1]]

        return copy

    def explain(self, site: Site, details: Sequence[int] | None, event: Event) -> Finding:
        message = "read of device memory that neither the host nor a kernel has written"
        return Finding(message, site.pc, address=details[0] | details[1] << 32 if details else None)
