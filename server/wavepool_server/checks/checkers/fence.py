"""`fence`: a read of data that a packet's fences have not made visible.

The rule: what a dispatch writes reaches the host once a packet on its agent has ended with a system release. It
reaches another agent once a packet there has, after that, begun with a system acquire. Dispatches that overlap in
time are left alone, since they can only communicate through fences of their own.
"""

import ctypes
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from wavepool import aql
from wavepool.errors import Hazard

from ...hsa import faults
from ...hsa.agents import Agent
from ...hsa.packets import BarrierPacket
from ...hsa.queue import Dispatch, Queue
from ...ir.values import BOOL, Value
from ...isa.block import Space
from ...memory import Allocation
from ...translator import tracing
from ..checker import Checker, callback
from ..native import Native
from ..records import Access, Event, How, words
from ..services import Services
from ..sites import Site, may_be_global

_REGION_BITS = 24  # allocations are aligned to this
_MAX_WRITES = 256  # remembered for each allocation; the oldest are forgotten, which can only hide a hazard


class _Release:
    """Shared by all that an agent wrote between two system releases."""

    at: int | None = None


class _Write(NamedTuple):
    start: int
    end: int
    agent: Agent
    kernel: str
    writer: str
    scope: str
    pc: int
    at: int
    release: _Release


class Extent(ctypes.Structure):
    """From the lowest to the highest byte that one instruction has read, or written, in one allocation."""

    _fields_ = words("start end")


class Fence(Checker):
    name = "fence"
    probes = (tracing.ACCESSES,)

    class DispatchState(ctypes.Structure):
        _fields_ = words("follows_others")  # whether another agent had written anything when it started

    @classmethod
    def cares_for(cls, n: Native, window: Value, *, writes: bool) -> Value:
        return BOOL(1) if writes else n.dispatch_state.follows_others != 0

    @classmethod
    def on_access(cls, n: Native) -> None:
        """Atomics are coherent by themselves."""
        f, event = n.f, n.event
        f.finish(0, (event.space != Space.GLOBAL) | n.is_a(How.ATOMIC | How.AGENT_SCOPE | How.GROUP_SCOPE))
        window, (least, most) = n.window(), n.extremes()

        def cover(start: Value, end: Value) -> None:
            key = start >> _REGION_BITS | n.launched.number << 40
            with f.when((extent_at := n.ask(cls.extent, event.pc << 1 | event.how & 1, key)) != 0):
                extent = f.record(Extent, extent_at)
                with f.when(start < extent.start):
                    f.atomic("umin", extent.at("start"), start)
                with f.when(end > extent.end):
                    f.atomic("umax", extent.at("end"), end)

        together = (least ^ most) >> _REGION_BITS == 0
        with f.when(together):
            cover(window | least, (window | most) + event.size)
        with f.when(~together), f.each_bit(event.lanes) as lane:
            cover(n.address_of(lane), n.address_of(lane) + event.size)

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._clock = itertools.count(1)
        self._writes: dict[int, list[_Write]] = {}  # by allocation, without overlap
        self._writers: set[Agent] = set()
        self._acquired: dict[Agent, int] = {}
        self._unreleased: dict[Agent, _Release] = {}
        self._began: dict[Dispatch, tuple[int, int]] = {}
        self._extents: dict[Dispatch, dict[tuple[int, int], Extent]] = {}

    def wants(self, site: Site, access: Access) -> bool:
        return may_be_global(access)

    @callback
    def extent(self, event: Event, access: int, region: int) -> int:
        extents = self._extents[self.services.dispatch]
        return ctypes.addressof(extents.setdefault((access, region), Extent(start=-1)))

    def started(self, dispatch: Dispatch) -> None:
        agent = dispatch.queue.agent
        self._acquire(agent, dispatch.packet)
        self._began[dispatch], self._extents[dispatch] = (next(self._clock), self._acquired.get(agent, 0)), {}
        state = self.services.dispatch_state(self, self.DispatchState, dispatch)
        state.follows_others = bool(self._writers - {agent})

    def ended(self, dispatch: Dispatch, *, completed: bool) -> None:
        agent, (started, acquired) = dispatch.queue.agent, self._began.pop(dispatch)
        extents = self._extents.pop(dispatch).items()
        accesses = [(each.start, each.end - each.start, key & 1, key >> 1) for (key, _), each in extents if completed]
        self.memo.clear()
        for address, size, wrote, pc in accesses:
            for write in () if wrote else self._overlapping(address, size):
                released = write.release.at
                if write.agent is agent or write.at > started:
                    continue
                if released is None or released > started:
                    self._report(max(address, write.start), write, dispatch, pc, _too_narrow_release(write))
                elif released > acquired:
                    scope = _scopes(dispatch.packet)[0]
                    advice = f'the reader acquired at scope "{scope}", and needs acquire="system"'
                    self._report(max(address, write.start), write, dispatch, pc, advice)
        release = self._unreleased.setdefault(agent, _Release())
        writer = (agent, dispatch.plan.kernel.name, f"{dispatch} on {agent.name}", _scopes(dispatch.packet)[1])
        for address, size, wrote, pc in accesses:
            if wrote and (base := self._base(address)):
                writes = self._overwrite(base, address, address + size)
                writes.append(_Write(address, address + size, *writer, pc, next(self._clock), release))
                del writes[:-_MAX_WRITES]
                self._writers.add(agent)
        if completed:
            self._release(agent, dispatch.packet)

    def barrier_passed(self, queue: Queue, packet: bytes, barrier: BarrierPacket) -> None:
        self._acquire(queue.agent, packet)
        self._release(queue.agent, packet)

    def host_reads(self, address: int, size: int) -> None:
        for write in self._overlapping(address, size):
            if write.release.at is None:
                self._report(max(address, write.start), write, None, None, _too_narrow_release(write))

    def host_wrote(self, address: int, size: int) -> None:
        if (base := self._base(address)) in self._writes:
            del self._overwrite(base, address, address + size)[:-_MAX_WRITES]

    def unmapped(self, allocation: Allocation) -> None:
        self._writes.pop(allocation.address, None)

    def _acquire(self, agent: Agent, packet: bytes) -> None:
        if _scopes(packet)[0] == "system":
            self._acquired[agent] = next(self._clock)

    def _release(self, agent: Agent, packet: bytes) -> None:
        if _scopes(packet)[1] == "system" and agent in self._unreleased:
            self._unreleased.pop(agent).at = next(self._clock)

    def _base(self, address: int) -> int:
        """Of the user's own allocation, or 0: signals and host-call buffers are coherent without packets' fences."""
        allocation = self.services.memory.find(address)
        return allocation.address if allocation and self.services.is_programs(allocation) else 0

    def _overlapping(self, address: int, size: int) -> Iterator[_Write]:
        writes = self._writes.get(self._base(address), ())
        return (write for write in writes if write.start < address + size and address < write.end)

    def _overwrite(self, base: int, start: int, end: int) -> list[_Write]:
        kept = []
        for write in self._writes.get(base, ()):
            if write.start < start:
                kept.append(write._replace(end=min(write.end, start)))
            if write.end > end:
                kept.append(write._replace(start=max(write.start, end)))
        self._writes[base] = kept
        return kept

    def _report(self, address: int, write: _Write, reader: Dispatch | None, pc: int | None, advice: str) -> None:
        loader = self.services.loader
        who = f"{reader} on {reader.queue.agent.name}" if reader else "the host"
        names = faults.argument_names(reader) if reader else None
        lines = [
            f"{who} read data that no fence has made visible to it: {advice}",
            f"address {address:#x} is {self.services.memory.describe(address, names)}",
            *([] if pc is None else [f"read at {loader.where(pc)}"]),
            f"written at {loader.where(write.pc)} by {write.writer}",
        ]
        hazard = Hazard("\n  ".join(lines))
        hazard.kind, hazard.address = "fence", address
        hazard.kernel = reader.plan.kernel.name if reader else write.kernel
        hazard.pc = write.pc if pc is None else pc
        hazard.sources = faults.sources(loader, pc, write.pc)
        if self.services.stops(hazard, pc, write.pc):
            raise hazard


def _too_narrow_release(write: _Write) -> str:
    return f'the writer released at scope "{write.scope}", and needs release="system"'


def _scopes(packet: bytes) -> list[str]:
    return [aql.Scope(scope).name.lower() for scope in aql.scopes(packet[1] << 8)]
