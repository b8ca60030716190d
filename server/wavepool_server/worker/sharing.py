"""The commands for memory that something besides the session's kernels reaches: its client, or another session."""

import time
from collections.abc import Iterator

import numpy as np

from wavepool._wire.pages import File
from wavepool.errors import Error, InvalidArgument
from wavepool.v1 import session_pb2 as pb
from wavepool.v1 import wire
from wavepool_server.files import FileLine
from wavepool_server.memory import AddressSpace, Allocation
from wavepool_server.memory.host import SPARE_BYTES, HostMemory
from wavepool_server.memory.mirror import read_patch
from wavepool_server.memory.shared import ExportedMemory, HeapMemory, SharedHeap, footprint
from wavepool_server.memory.tracking import TRACKER, TrackedMemory
from wavepool_server.worker.stream import Stream

MAX_TRACKED_WRITE = 32 << 20
"""By one command, whose changes all wait in memory until they are sent."""

_CHANGES_SECONDS = 0.002
_COPY_BYTES = 1 << 20

_Key = tuple[int, int, int]  # a mapping's address, offset and size


class Sharing:
    def __init__(self, memory: AddressSpace, files: FileLine, stream: Stream) -> None:
        self._memory, self._files, self._stream = memory, files, stream
        self._heap: SharedHeap | None = None
        self._host_visible: dict[int, Allocation] = {}
        self._mappings: dict[int, dict[_Key, Allocation]] = {}  # by the address of what they show
        self._changes_due = 0.0
        self._mid_batch = False
        self.shared_count = 0
        """Allocations that can change without a command."""

    @property
    def holds_device(self) -> bool:
        """Kernels wait while half of a batch of patches has come, and while their changes cannot be sent."""
        return self._mid_batch or (bool(TRACKER.memories) and not self._stream.room)

    def host_visible(self) -> Iterator[Allocation]:
        for address, allocation in self._host_visible.items():
            yield allocation
            yield from self._mappings.get(address, {}).values()

    def open_heap(self) -> pb.Heap | None:
        """None unless the client may be on this machine."""
        try:
            handle, file, size = self._files.create_heap()
            self._heap = SharedHeap(file, size)
        except Error:
            return None
        return pb.Heap(handle=handle, size=size, staging_bytes=len(self._heap.staging))

    def staged(self, offset: int, size: int) -> memoryview:
        if self._heap is None or offset + size > len(self._heap.staging):
            raise InvalidArgument(f"{size:,} bytes from offset {offset:,} are not in the session's staging area")
        return self._heap.staging[offset : offset + size]

    def share(self, allocation: Allocation, tracked: bool, keep_contents: bool) -> int:
        """Returns its offset in the heap."""
        if allocation.address in self._host_visible or isinstance(allocation.backing, ExportedMemory):
            raise InvalidArgument(f"{allocation} is shared already")
        if not tracked and self._heap is None:
            raise InvalidArgument("the session has no heap, so only tracked memory can be host-visible")
        rounding = footprint(allocation.size) - allocation.cost
        self._memory.charge(rounding)
        allocation.cost += rounding
        backing = self._heap.take(allocation.size) if self._heap and not tracked else TrackedMemory(allocation)
        self._move(allocation, backing, keep_contents)
        self._host_visible[allocation.address] = allocation
        if isinstance(backing, TrackedMemory):
            TRACKER.add(backing)
            return 0
        self.shared_count += 1
        return backing.offset

    def forget(self, allocation: Allocation) -> None:
        """It is about to be freed."""
        for mapping in self._mappings.pop(allocation.address, {}).values():
            self._memory.free(mapping.address)
        self._host_visible.pop(allocation.address, None)
        self.shared_count -= isinstance(allocation.backing, HeapMemory | ExportedMemory)
        if isinstance(allocation.backing, TrackedMemory):
            TRACKER.remove(allocation.backing)
        self._release(allocation.backing)

    def map(self, source: Allocation, wanted: list[pb.Mapping]) -> None:
        """An error leaves those mappings that were made before it."""
        keys = {(each.address, each.offset, each.size): each for each in wanted}
        for _, offset, size in keys:
            if offset + size > source.size:
                raise InvalidArgument(f"{size:,} bytes from offset {offset:,} end past the end of {source}")
        mappings = self._mappings.setdefault(source.address, {})
        for key in mappings.keys() - keys.keys():
            self._memory.free(mappings.pop(key).address)
        for key, each in keys.items():
            if key not in mappings:
                label = each.label[: wire.MAX_LABEL] or source.label
                mappings[key] = self._memory.attach(each.address, _part(source, each.offset, each.size), label)
            self._memory.protect(mappings[key], 0, 0 if each.read_only else each.size)

    def export(self, allocation: Allocation) -> bytes:
        """Moves it to a file of its own, so that whoever imports it reaches nothing else."""
        if isinstance(allocation.backing, ExportedMemory):
            return allocation.backing.handle
        if allocation.address in self._host_visible:
            raise InvalidArgument(f"cannot export {allocation}, which is host-visible")
        backing = self._map_export(*self._files.create_export(allocation.size + SPARE_BYTES))
        self._move(allocation, backing, keep_contents=True)
        self.shared_count += 1
        return backing.handle

    def attach(self, handle: bytes, label: str) -> Allocation:
        if len(handle) != wire.HANDLE_BYTES:
            raise InvalidArgument(f"a handle has {wire.HANDLE_BYTES} bytes, not {len(handle)}")
        backing = self._map_export(*self._files.open_export(handle))
        size = backing.view.nbytes
        try:
            allocation = self._memory.allocate(size, label, backing=backing)
        except Error:
            self._release(backing)
            raise
        try:
            self._memory.charge(size)  # since it may outlive the session that made it
        except Error:
            self._memory.free(allocation.address)
            self._release(backing)
            raise
        allocation.cost += size
        self.shared_count += 1
        return allocation

    def patch(self, patch: pb.Patch) -> bool:
        """Returns False if the patch is not for tracked memory."""
        self._mid_batch = False
        allocation = self._memory.find(patch.address)
        if allocation is None or not isinstance(allocation.backing, TrackedMemory):
            return False
        self.send_changes()
        TRACKER.apply(allocation.backing, read_patch(self._memory, allocation, patch))
        self._mid_batch = patch.more
        return True

    def check_write(self, address: int, size: int) -> None:
        if size > MAX_TRACKED_WRITE and TRACKER.memories:
            target = self._memory.find(address)
            if target and TRACKER.find(target.host):
                raise InvalidArgument(f"a command writes {MAX_TRACKED_WRITE:,} bytes of tracked memory at most")

    def send_changes(self) -> None:
        """Before any event from which the client could tell that a write has happened."""
        if not TRACKER.dirty:
            return
        last = None
        for address, data, mask in TRACKER.take_changes():
            if last is not None:
                self._stream.event(len(last.data) + len(last.mask) + 32).changed.CopyFrom(last)
            last = pb.Patch(address=address, data=data, mask=mask, more=True)
        if last is not None:
            last.more = False
            self._stream.event(len(last.data) + len(last.mask) + 32).changed.CopyFrom(last)
        self._changes_due = time.monotonic() + _CHANGES_SECONDS

    def send_changes_if_due(self) -> None:
        if TRACKER.dirty and time.monotonic() >= self._changes_due:
            self.send_changes()

    def _move(self, allocation: Allocation, backing: HostMemory, keep_contents: bool) -> None:
        old, new = np.frombuffer(allocation.view, np.uint8), np.frombuffer(backing.view, np.uint8)
        for start in range(0, allocation.size if keep_contents else 0, _COPY_BYTES):
            if (piece := old[start : start + _COPY_BYTES]).any():  # what was never written stays without pages
                new[start : start + _COPY_BYTES] = piece
        self._memory.move(allocation, backing)
        for (_, offset, size), mapping in self._mappings.get(allocation.address, {}).items():
            self._memory.move(mapping, _part(allocation, offset, size))

    def _map_export(self, handle: bytes, file: File, size: int) -> ExportedMemory:
        try:
            return ExportedMemory(handle, file, size)
        except Error:
            self._files.release(handle)
            raise

    def _release(self, backing: HostMemory) -> None:
        if isinstance(backing, HeapMemory) and self._heap:
            self._heap.give(backing)
        elif isinstance(backing, ExportedMemory):
            self._files.release(backing.handle)


def _part(source: Allocation, offset: int, size: int) -> HostMemory:
    return HostMemory(source.view[offset : offset + size], source.host + offset)
