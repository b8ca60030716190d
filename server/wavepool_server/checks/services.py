"""What the engine half of every checker can use."""

import ctypes
from typing import TypeVar

from wavepool.errors import Hazard

from ..abi.bounds import WINDOW_BITS
from ..abi.layout import Group, Wave
from ..engine import Fault
from ..hsa import faults
from ..hsa.loader import Loader
from ..hsa.queue import Dispatch
from ..isa.decoding import text
from ..memory import AddressSpace, Allocation, placement
from .checker import Checker, Finding
from .findings import Findings
from .layout import Layout
from .memo import Memo
from .records import Event, Launched, Session, Step
from .sites import Site, Sites

State = TypeVar("State", bound=ctypes.Structure)


class Services:
    loader: Loader
    checkers: list[Checker]
    dispatch: Dispatch
    """The one whose waves are running."""

    def __init__(self, memory: AddressSpace, layout: Layout, findings: Findings, *, reports_waits: bool) -> None:
        """With `reports_waits`, the client tells of each packet that it has waited for."""
        self.reports_waits = reports_waits
        self.memory, self.layout, self.findings = memory, layout, findings
        self.sites = Sites(self.charge)
        self.memos: list[Memo] = []
        self.launched: dict[Dispatch, Launched] = {}
        self.programs_own: set[Allocation] = set()
        self.host_visible: set[Allocation] = set()
        self.session = Session.from_buffer(bytearray(layout.session.size))
        self._wanted = self._charged = 0

    # Memory. Charging can reclaim code, so it has to wait until no wave is running.

    def charge(self, size: int) -> None:
        """Count more against the session's limit, or less."""
        self._wanted += size

    def settle(self, *, refund_only: bool = False) -> None:
        change = self._wanted - self._charged
        if change < 0:
            self._charged += change
            self.memory.refund(-change)
        elif change and not refund_only:
            self.memory.charge(change)
            self._charged += change

    def new_memo(self, checker: type[Checker]) -> Memo:
        index = self.layout.checkers.index(checker)
        self.memos.append(Memo(lambda table: self.session.memos.__setitem__(index, table), self.charge))
        return self.memos[-1]

    def session_state(self, checker: Checker, record: type[State]) -> State:
        return record.from_address(ctypes.addressof(self.session) + self.layout.session.offsets[type(checker)])

    def dispatch_state(self, checker: Checker, record: type[State], dispatch: Dispatch) -> State:
        return record.from_address(
            ctypes.addressof(self.launched[dispatch]) + self.layout.dispatch.offsets[type(checker)]
        )

    def is_programs(self, allocation: Allocation | None) -> bool:
        """Whether it is the program's own memory, rather than signals, arguments or the buffers of host calls."""
        return bool(allocation and (allocation in self.programs_own or self.loader.image_at(allocation.address)))

    def is_library_variable(self, address: int) -> bool:
        """Whether it is in a variable whose name is reserved for the implementation, such as the one behind errno."""
        image = self.loader.image_at(address)
        return image is not None and any(
            name.startswith("__") and 0 <= address - image.base - symbol.address < symbol.size
            for name, symbol in image.code.symbols.items()
        )

    def sole_owner(self, window: int) -> Allocation | None:
        """The allocation that has a window to itself."""
        return self.memory.find(window << WINDOW_BITS) if placement.has_own_windows(window << WINDOW_BITS) else None

    @staticmethod
    def is_placed(allocation: Allocation) -> bool:
        """Whether the server chose its address."""
        return allocation.address >> WINDOW_BITS in placement.WINDOWS

    # Events.

    def site(self, event: Event) -> Site:
        return self.sites.by_number[Step.from_address(event.step).number]

    @staticmethod
    def address_of(event: Event, lane: int) -> int:
        """In an access to device memory."""
        low, high = (ctypes.c_uint32.from_address(row + 4 * lane).value for row in (event.low, event.high))
        return low | high << 32

    def disassemble(self, pc: int) -> str:
        code = self.sites.code_at(pc)
        return text.disassemble(code.instruction(pc)) if code else "an instruction"

    def function_at(self, pc: int) -> range:
        image = self.loader.image_at(pc)
        extent = image.debug.extent(pc - image.base) if image else range(0)
        return range(image.base + extent.start, image.base + extent.stop) if image and extent else range(pc, pc)

    # Findings.

    def hazard(self, kind: str, finding: Finding, event: Event) -> Hazard:
        group = Group.from_address(Wave.from_address(event.wave).group)
        lane = max((event.exec & -event.exec).bit_length() - 1, 0) if finding.lane is None else finding.lane
        instruction, ids = self.disassemble(finding.pc), (group.x, group.y, group.z)
        wave = event.number if finding.wave is None else finding.wave
        fault = Fault(kind, finding.message, finding.pc, instruction, ids, wave, lane, finding.address)
        fault = fault._replace(other_pc=finding.other_pc, other=finding.other)
        hazard = faults.explain(self.dispatch, fault, None, self.memory, self.loader)
        assert isinstance(hazard, Hazard)
        return hazard

    def stops(self, hazard: Hazard, *pcs: int | None, may_stop: bool = True) -> bool:
        """Hand over a finding about these instructions, and say whether to raise it."""
        lines = [(line.file, line.line) for pc in pcs if pc is not None for line in self.loader.frames(pc)]
        return self.findings.stops(hazard, lines, may_stop=may_stop)
