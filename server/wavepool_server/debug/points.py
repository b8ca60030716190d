"""A session's breakpoints and watchpoints."""

import re
from dataclasses import dataclass, field

from wavepool.errors import InvalidArgument
from wavepool.v1 import debug_pb2 as pb
from wavepool_server.debug.source import Resolution, Source
from wavepool_server.engine.debugging import Breakpoint, DebugEngine
from wavepool_server.loader.dwarf import Scope
from wavepool_server.memory import AddressSpace

MAX_POINTS = 256
MAX_ADDRESSES = 16384  # of all breakpoints
NEXT_KERNEL = (1 << 64) - 1  # the id of the breakpoint with which an idle session is interrupted

_LINE = re.compile(r"(.+):([0-9]{1,9})")
_ADDRESS = re.compile(r"\*?(0[xX][0-9a-fA-F]{1,16})")


@dataclass
class _Breakpoint:
    request: pb.SetBreakpoint
    found: dict[Source, Resolution] = field(default_factory=dict)

    def resolve(self, source: Source) -> None:
        place = self.request.place.strip()
        if not place:
            resolution = source.resolve_kernels()
        elif match := _ADDRESS.fullmatch(place):
            pc = int(match[1], 16)
            is_here = 0 <= pc - source.base < source.image.code.size and source.listing.holds_code(pc)
            resolution = Resolution({pc: None} if is_here else {})
        elif match := _LINE.fullmatch(place):
            resolution = source.resolve_line(match[1], int(match[2]))
        else:
            resolution = source.resolve_function(place)
        if resolution.addresses:
            self.found[source] = resolution


class Points:
    def __init__(self, engine: DebugEngine, memory: AddressSpace) -> None:
        self._engine, self._memory = engine, memory
        self._breakpoints: dict[int, _Breakpoint] = {}
        self._watchpoints: dict[int, range] = {}

    def set_breakpoint(self, request: pb.SetBreakpoint, sources: list[Source]) -> pb.Resolved:
        self._check_id(request.id)
        if not 0 < len(request.place.strip()) <= 4096 or request.place.rstrip().endswith((":", ":0")):
            raise InvalidArgument('a breakpoint\'s place is "file:line", the name of a function, or an address')
        if len(request.workgroup) not in (0, 3):
            raise InvalidArgument("a workgroup has three coordinates")
        point = _Breakpoint(pb.SetBreakpoint.FromString(request.SerializeToString()))
        for source in sources:
            point.resolve(source)
        self._breakpoints[request.id] = point
        if self._count() > MAX_ADDRESSES:
            del self._breakpoints[request.id]
            raise InvalidArgument(f"breakpoints may have {MAX_ADDRESSES:,} addresses in all")
        self._plant()
        first = next(iter(point.found.values()), Resolution({}))
        count = sum(len(each.addresses) for each in point.found.values())
        return pb.Resolved(addresses=count, file=first.file, line=first.line)

    def break_in_next_kernel(self, sources: list[Source]) -> None:
        point = self._breakpoints[NEXT_KERNEL] = _Breakpoint(pb.SetBreakpoint())
        for source in sources:
            point.resolve(source)
        self._plant()

    def set_watchpoint(self, request: pb.SetWatchpoint) -> None:
        self._check_id(request.id)
        self._memory.view(request.address, request.size)
        allocation = self._memory.find(request.address)
        assert allocation
        end = allocation.address + allocation.size if request.to_end else request.address + request.size
        self._watchpoints[request.id] = range(request.address, end)
        self._engine.set_watches(list(self._watchpoints.values()))

    def remove(self, id: int) -> None:
        if self._breakpoints.pop(id, None):
            self._plant()
        elif self._watchpoints.pop(id, None) is not None:
            self._engine.set_watches(list(self._watchpoints.values()))

    def loaded(self, source: Source) -> None:
        for point in self._breakpoints.values():
            point.resolve(source)
        if self._count() > MAX_ADDRESSES:
            raise InvalidArgument(f"with this code, breakpoints would have more than {MAX_ADDRESSES:,} addresses")
        self._plant()

    def unloaded(self, source: Source) -> None:
        for point in self._breakpoints.values():
            point.found.pop(source, None)
        self._plant()

    def scope(self, id: int, pc: int) -> Scope | None:
        """The function or inlined call in which a breakpoint was found at an address."""
        found = self._breakpoints[id].found.values()
        return next(each.addresses[pc] for each in found if pc in each.addresses)

    def watching(self, address: int) -> int:
        return next((id for id, span in self._watchpoints.items() if span.start - 4 < address < span.stop), 0)

    def _check_id(self, id: int) -> None:
        if id in (0, NEXT_KERNEL) or id in self._breakpoints or id in self._watchpoints:
            raise InvalidArgument(f"{id} is not a new id for a breakpoint or watchpoint")
        if len(self._breakpoints) + len(self._watchpoints) >= MAX_POINTS:
            raise InvalidArgument(f"a session has at most {MAX_POINTS} breakpoints and watchpoints")

    def _count(self) -> int:
        return sum(len(each.addresses) for point in self._breakpoints.values() for each in point.found.values())

    def _plant(self) -> None:
        self._engine.set_breakpoints(
            [
                Breakpoint(
                    id,
                    pc,
                    tuple(point.request.workgroup),
                    point.request.wave if point.request.HasField("wave") else None,
                )
                for id, point in self._breakpoints.items()
                for resolution in point.found.values()
                for pc in resolution.addresses
            ]
        )
