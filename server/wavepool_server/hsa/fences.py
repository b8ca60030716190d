"""The `fence` checker: finds reads of data that a packet's fences have not made visible.

The rule: what a dispatch writes reaches the host once a packet on its agent has ended with a system release. It
reaches another agent once a packet there has, after that, begun with a system acquire. Dispatches that overlap in
time are left alone, since they can only communicate through fences of their own.
"""

import itertools
from collections.abc import Container, Iterator
from typing import NamedTuple

from wavepool import aql
from wavepool.errors import Hazard
from wavepool_server.hsa import faults
from wavepool_server.hsa.agents import Agent
from wavepool_server.hsa.loader import Loader
from wavepool_server.hsa.queue import Dispatch
from wavepool_server.memory import AddressSpace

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


class FenceChecker:
    def __init__(self, memory: AddressSpace, loader: Loader, arrays: Container[int]) -> None:
        self._memory = memory
        self._loader = loader
        self._arrays = arrays
        self._clock = itertools.count(1)
        self._writes: dict[int, list[_Write]] = {}  # by allocation, without overlap
        self._acquired: dict[Agent, int] = {}
        self._unreleased: dict[Agent, _Release] = {}

    def started(self, dispatch: Dispatch) -> None:
        agent = dispatch.queue.agent
        self._acquire(agent, dispatch.packet)
        dispatch.fence = next(self._clock), self._acquired.get(agent, 0)

    def ended(self, dispatch: Dispatch) -> Hazard | None:
        agent, (started, acquired) = dispatch.queue.agent, dispatch.fence
        accesses = dispatch.run.accessed()
        for address, size, wrote, pc in accesses:
            for write in () if wrote else self._overlapping(address, size):
                released = write.release.at
                if write.agent is agent or write.at > started:
                    continue
                if released is None or released > started:
                    return self._hazard(max(address, write.start), write, dispatch, pc, _too_narrow_release(write))
                if released > acquired:
                    scope = _scopes(dispatch.packet)[0]
                    advice = f'the reader acquired at scope "{scope}", and needs acquire="system"'
                    return self._hazard(max(address, write.start), write, dispatch, pc, advice)
        release = self._unreleased.setdefault(agent, _Release())
        writer = (agent, dispatch.plan.kernel.name, f"{dispatch} on {agent.name}", _scopes(dispatch.packet)[1])
        for address, size, wrote, pc in accesses:
            if wrote and (base := self._base(address)):
                writes = self._overwrite(base, address, address + size)
                writes.append(_Write(address, address + size, *writer, pc, next(self._clock), release))
                del writes[:-_MAX_WRITES]
        self._release(agent, dispatch.packet)
        return None

    def barrier_passed(self, agent: Agent, packet: bytes) -> None:
        self._acquire(agent, packet)
        self._release(agent, packet)

    def host_reads(self, address: int, size: int) -> None:
        for write in self._overlapping(address, size):
            if write.release.at is None:
                raise self._hazard(max(address, write.start), write, None, None, _too_narrow_release(write))

    def host_wrote(self, address: int, size: int) -> None:
        if (base := self._base(address)) in self._writes:
            del self._overwrite(base, address, address + size)[:-_MAX_WRITES]

    def forget(self, base: int) -> None:
        self._writes.pop(base, None)

    def _acquire(self, agent: Agent, packet: bytes) -> None:
        if _scopes(packet)[0] == "system":
            self._acquired[agent] = next(self._clock)

    def _release(self, agent: Agent, packet: bytes) -> None:
        if _scopes(packet)[1] == "system" and agent in self._unreleased:
            self._unreleased.pop(agent).at = next(self._clock)

    def _base(self, address: int) -> int:
        """Of the user's own allocation, or 0: signals and host-call buffers are coherent without packets' fences."""
        allocation = self._memory.find(address)
        if allocation and (allocation.address in self._arrays or self._loader.image_at(address)):
            return allocation.address
        return 0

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

    def _hazard(self, address: int, write: _Write, reader: Dispatch | None, pc: int | None, advice: str) -> Hazard:
        who = f"{reader} on {reader.queue.agent.name}" if reader else "the host"
        names = faults.argument_names(reader) if reader else None
        lines = [
            f"{who} read data that no fence has made visible to it: {advice}",
            f"address {address:#x} is {self._memory.describe(address, names)}",
            *([] if pc is None else [f"read at {self._loader.where(pc)}"]),
            f"written at {self._loader.where(write.pc)} by {write.writer}",
        ]
        hazard = Hazard("\n  ".join(lines))
        hazard.kind, hazard.address = "fence", address
        hazard.kernel = reader.plan.kernel.name if reader else write.kernel
        hazard.pc = write.pc if pc is None else pc
        hazard.sources = faults.sources(self._loader, pc, write.pc)
        return hazard


def _too_narrow_release(write: _Write) -> str:
    return f'the writer released at scope "{write.scope}", and needs release="system"'


def _scopes(packet: bytes) -> list[str]:
    return [aql.Scope(scope).name.lower() for scope in aql.scopes(packet[1] << 8)]
