"""Mirrors, which clients of version 0.1 use. Each has a whole second copy, and is compared with it on request."""

from collections.abc import Iterator

import numpy as np

from wavepool._wire.patches import Baseline, Change
from wavepool.errors import InvalidArgument, OutOfMemory
from wavepool.v1 import session_pb2 as pb
from wavepool_server.memory.space import AddressSpace, Allocation

_REPLY_BYTES = 1 << 20
_PATCH_OVERHEAD = 32


class Mirrors:
    def __init__(self, memory: AddressSpace) -> None:
        self._memory = memory
        self._mirrored: dict[int, tuple[Allocation, Baseline]] = {}

    def __iter__(self) -> Iterator[Allocation]:
        return (allocation for allocation, _ in self._mirrored.values())

    def add(self, allocation: Allocation) -> None:
        if allocation.address in self._mirrored or not allocation.size:
            return
        self._memory.charge(allocation.size)
        try:
            self._mirrored[allocation.address] = allocation, Baseline(allocation.size)
        except OSError as error:
            self._memory.refund(allocation.size)
            raise OutOfMemory(f"the server cannot mirror {allocation.size:,} bytes: {error}") from None

    def discard(self, address: int) -> None:
        if mirrored := self._mirrored.pop(address, None):
            self._memory.refund(mirrored[0].size)

    def apply(self, patch: pb.Patch) -> None:
        allocation = self._memory.find(patch.address)
        if allocation is None or allocation.address not in self._mirrored:
            raise InvalidArgument(f"address {patch.address:#x} is not in mirrored memory")
        change = read_patch(self._memory, allocation, patch)
        change.blend(np.frombuffer(allocation.view[change.span], np.uint8))
        change.blend(self._mirrored[allocation.address][1].bytes[change.span])

    def collect(self, start: int) -> pb.Collected:
        collected, room = pb.Collected(), _REPLY_BYTES
        for address in sorted(self._mirrored):
            allocation, baseline = self._mirrored[address]
            skip = max(0, start - address)
            for offset, data, mask in baseline.take_changes(allocation.host + skip, skip, allocation.size - skip):
                collected.patches.add(address=address + offset, data=data, mask=mask)
                room -= len(data) + len(mask) + _PATCH_OVERHEAD
                if room <= 0:
                    collected.next = address + offset + len(data)
                    return collected
        return collected


def read_patch(memory: AddressSpace, allocation: Allocation, patch: pb.Patch) -> Change:
    data, mask = patch.data, patch.mask
    memory.view(patch.address, len(data))
    if mask and len(mask) != (len(data) + 7) // 8:
        raise InvalidArgument(f"a mask of {len(mask)} bytes does not fit a patch of {len(data)}")
    return Change(patch.address - allocation.address, data, mask)
