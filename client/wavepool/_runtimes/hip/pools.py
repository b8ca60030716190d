"""Stream-ordered allocation. A freed block is kept for a request of the same size, so that bounds stay exact."""

from dataclasses import dataclass
from typing import NamedTuple

from wavepool._runtimes.hip import abi
from wavepool._runtimes.hip.allocations import Allocation, Kind
from wavepool._runtimes.hip.markers import Marker
from wavepool._runtimes.hip.program import Handled
from wavepool._runtimes.hip.status import Status, require
from wavepool._runtimes.hip.streams import Device, Stream
from wavepool.errors import OutOfMemory


@dataclass
class Usage:
    """In bytes. Reserved memory includes what is in use."""

    used: int = 0
    most_used: int = 0
    reserved: int = 0
    most_reserved: int = 0

    def add(self, used: int, reserved: int) -> None:
        self.used += used
        self.reserved += reserved
        self.most_used, self.most_reserved = max(self.most_used, self.used), max(self.most_reserved, self.reserved)


class _Spare(NamedTuple):
    allocation: Allocation
    stream: object
    freed: Marker


class Pool(Handled):
    def __init__(self, device: Device, limit: int = 0) -> None:
        self.device, self.limit = device, limit
        self.usage = Usage()
        self.threshold = 0
        """How much it keeps when the host synchronises."""
        self.reuse = {
            abi.hipMemPoolReuseFollowEventDependencies: 1,
            abi.hipMemPoolReuseAllowOpportunistic: 1,
            abi.hipMemPoolReuseAllowInternalDependencies: 1,
        }
        self.access: dict[int, int] = {device.number: abi.hipMemAccessFlagsProtReadWrite}
        self._spares: list[_Spare] = []

    def allocate(self, size: int, stream: Stream, call: str) -> Allocation:
        opportunistic = self.reuse[abi.hipMemPoolReuseAllowOpportunistic]
        for spare in self._spares:
            if spare.allocation.size == size and (spare.stream is stream or (opportunistic and spare.freed.done)):
                self._spares.remove(spare)
                self.usage.add(size, 0)
                spare.allocation.live = True
                return spare.allocation
        require(not self.limit or self.usage.used + size <= self.limit, Status.hipErrorOutOfMemory)
        allocations = self.device.backend.allocations
        try:
            allocation = allocations.allocate(size, Kind.DEVICE, self.device.number, call)
        except OutOfMemory:
            self.device.backend.wait([spare.freed for spare in self._spares])
            self.trim(0)
            allocation = allocations.allocate(size, Kind.DEVICE, self.device.number, call)
        allocation.owner = self
        self.usage.add(size, size)
        return allocation

    def release(self, allocation: Allocation, last_use: Marker, stream: object) -> None:
        allocation.live = False
        self.usage.add(-allocation.size, 0)
        self._spares.append(_Spare(allocation, stream, last_use))

    def trim(self, keep: int) -> None:
        for spare in [spare for spare in self._spares if spare.freed.done]:
            if self.usage.reserved > keep:
                self._spares.remove(spare)
                self.usage.add(0, -spare.allocation.size)
                self.device.backend.allocations.free(spare.allocation)


class DevicePools:
    def __init__(self, device: Device) -> None:
        self.current = self.default = Pool(device)
        self.all = {self.default}
        self.graph_usage = Usage()
