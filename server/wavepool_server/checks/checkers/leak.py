"""`leak`: blocks from device `malloc` or `hipMalloc` that have not been freed when the session ends.

Device code asks for a block by a host call, from within the library. So the native half notes each wave's last call
from the program's own code, and tells of that as the wave fills in the host call's packet.
"""

import ctypes
import re
from collections import defaultdict
from typing import NamedTuple

from wavepool.errors import Hazard

from ...ir.values import Value, trailing_zeros
from ...isa.block import Space
from ...loader.debug_info import is_library
from ...translator import tracing
from ..checker import Checker, Finding, callback
from ..native import Native
from ..records import Access, Event, How, words
from ..services import Services
from ..sites import Site

_LIBRARY_FUNCTION = re.compile(r"_?_|(m|c|re|aligned_)alloc$|strn?dup$")
_BLOCK_BYTES = 256


class Block(NamedTuple):
    size: int
    origin: str | Hazard  # who asked for it; or for device code, a report of where it did


class Leak(Checker):
    name = "leak"
    always_a_bug = False  # a program may leave its memory to the end of the process
    probes = (tracing.ACCESSES,)

    class WaveState(ctypes.Structure):
        _fields_ = words("last_call")

    @classmethod
    def on_step(cls, n: Native, note: Value) -> None:
        n.wave_state.last_call = n.event.pc

    @classmethod
    def on_access(cls, n: Native) -> None:
        f, event = n.f, n.event
        f.finish(0, (event.space != Space.GLOBAL) | ~n.is_a(How.WRITES) | (event.size < 4) | (n.launched.rpc == 0))
        lane = trailing_zeros(event.lanes)
        with f.when(n.ask(cls.is_programs, n.address_of(lane) >> 24) == 0):
            n.tell(cls.filled, n.address_of(lane), n.wave_state.last_call, lane)

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._blocks: dict[int, Block] = {}
        self._askers: dict[int, Hazard] = {}  # by the address of a packet
        self._places: dict[tuple[str, int], Hazard] = {}

    def wants(self, site: Site, access: Access) -> bool:
        return bool(access.how & How.WRITES)

    def note(self, site: Site) -> int:
        if not site.shape.mnemonic.startswith(("s_swappc", "s_call")):
            return 0
        loader = self.services.loader
        if line := loader.line(site.pc):
            return not is_library(line.file)
        name = loader.where(site.pc).partition("+")[0]
        return name == "_start" or not _LIBRARY_FUNCTION.match(name)

    def code_dropped(self) -> None:
        self._places.clear()
        self._askers.clear()

    @callback
    def filled(self, event: Event, address: int, call: int, lane: int) -> None:
        place = (self.services.dispatch.plan.kernel.name, call or event.pc)
        if place not in self._places:
            self._places[place] = self.services.hazard(self.name, Finding("", place[1], lane), event)
        self._askers[address] = self._places[place]

    def allocated(self, address: int, size: int, *, unwritten: bool = False, origin: str | int = "") -> None:
        if origin:
            asker = origin if isinstance(origin, str) else self._askers.get(origin, "device malloc")
            self._blocks[address] = Block(size, asker)
            self.services.charge(_BLOCK_BYTES)

    def released(self, address: int) -> None:
        if self._blocks.pop(address, None):
            self.services.charge(-_BLOCK_BYTES)

    def finish(self) -> None:
        """One finding for each place in device code, and one for each block of the host's."""
        groups: defaultdict[Hazard | int, list[int]] = defaultdict(list)
        for address, block in self._blocks.items():
            groups[block.origin if isinstance(block.origin, Hazard) else address].append(address)
        for first, *rest in groups.values():
            size, origin = self._blocks[first]
            what = f"a block ({size:,} bytes at {first:#x}) from {origin if isinstance(origin, str) else 'malloc'}"
            if rest:
                total = size + sum(self._blocks[each].size for each in rest)
                what += f" and {len(rest):,} more from the same place, {total:,} bytes in all,"
            what += f" {'were' if rest else 'was'} never freed"
            hazard = Hazard(what)
            if isinstance(origin, Hazard):
                vars(hazard).update(vars(origin))
                hazard.args = (f"{origin.kernel}: {what}\n  allocated " + str(origin).partition("\n")[2].lstrip(),)
            hazard.kind, hazard.address = self.name, first
            self.services.findings.stops(hazard, hazard.calls, may_stop=False)
        self._blocks.clear()
