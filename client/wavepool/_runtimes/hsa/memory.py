"""A process's allocations, and keeping the host-visible ones in step with the server.

Invariant: the host's writes go out (`flush`) before anything that could let a packet start, which is a doorbell or a
signal operation. The device's come back (`collect`) before the host is shown anything that the device did.
"""

import bisect
import ctypes
import threading
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from wavepool._runtimes.hsa.status import Refusal, Status
from wavepool._runtimes.hsa.topology import Pool
from wavepool._runtimes.process import Shared, Thread
from wavepool._wire import waiting
from wavepool._wire.connection import Reply
from wavepool._wire.twin import MAX_PATCH, Change, Twin, selected
from wavepool.v1 import session_pb2 as pb

if TYPE_CHECKING:
    from wavepool._runtimes.hsa.runtime import Runtime

DEVICE_ADDRESSES = range(0x0100 << 32, 0x5000 << 32)
_UNANSWERED_BYTES = 8 << 20
_RETIRED_LOCKS = 1024


@dataclass(eq=False)
class Block:
    address: int
    size: int
    pool: Pool
    shared: Shared | None = None
    """Its pages in the program, at the same address, if it is host-visible."""
    locked: int = 0
    """The program's own memory that it stands for, if it was made by locking."""
    twin: Twin | None = None
    users: int = 1
    disclosed: bool = False
    user_data: int = 0
    on_free: list[tuple[int, int]] = field(default_factory=list)

    def holds(self, address: int, size: int) -> bool:
        return self.address <= address <= address + size <= self.address + self.size


class Memory:
    def __init__(self, runtime: "Runtime") -> None:
        self._runtime, self._process = runtime, runtime.process
        self._blocks: dict[int, Block] = {}
        self._starts: list[int] = []
        self._visible: dict[int, Block] = {}
        self._locks: dict[int, list[Block]] = {}
        self._retired: deque[Block] = deque(maxlen=_RETIRED_LOCKS)
        self._unanswered: deque[tuple[Reply, int]] = deque()
        self._unanswered_bytes = 0
        self._collecting = threading.Lock()  # Taken before the runtime's lock.
        self.used_bytes = 0

    def find(self, address: int) -> Block | None:
        with self._runtime.lock:
            index = bisect.bisect_right(self._starts, address)
            block = self._blocks[self._starts[index - 1]] if index else None
            return block if block and block.holds(address, 1) else None

    def find_locked(self, host: int) -> Block | None:
        with self._runtime.lock:
            blocks = (block for blocks in self._locks.values() for block in blocks)
            return next((block for block in blocks if 0 <= host - block.locked < block.size), None)

    def host_address(self, address: int, size: int) -> int | None:
        """Where the program's own memory is, if that is what `address` means. None for the runtime's allocations."""
        if address not in DEVICE_ADDRESSES:
            return address
        with self._runtime.lock:
            # On hardware a lock's two addresses are equal, so libomptarget goes on copying through one that it
            # learned from hsa_amd_pointer_info after another thread has unlocked it.
            block = self.find(address) or next((old for old in self._retired if old.holds(address, 1)), None)
        if block and not block.holds(address, size):
            past = address + size - block.address - block.size
            where = f"the allocation of {block.size:,} bytes at {block.address:#x}"
            raise Refusal(Status.INVALID_ARGUMENT, f"{size:,} bytes at {address:#x} end {past:,} bytes past {where}")
        return block.locked + address - block.address if block and block.locked else None

    def allocate(self, thread: Thread, pool: Pool, size: int) -> Block:
        block = self._add(pool, size, "a host-visible allocation" if pool.host_visible else "a device allocation")
        if pool.host_visible:
            try:
                self.make_visible(thread, block)
            except BaseException:
                self.free(thread, block)
                raise
        return block

    def make_visible(self, thread: Thread, block: Block) -> None:
        with self._collecting, self._runtime.lock:
            if block.shared is None:
                block.shared = self._process.share(thread, block.size, block.address)
                self._mirror(block)
                self._visible[block.address] = block

    def free(self, thread: Thread, block: Block) -> None:
        with self._runtime.lock:
            if self._blocks.pop(block.address, None) is None:
                raise Refusal(Status.INVALID_ALLOCATION)
            del self._starts[bisect.bisect_left(self._starts, block.address)]
            self._visible.pop(block.address, None)
            self.used_bytes -= block.size
            if block.shared:
                self._process.unshare(thread, block.shared)
            block.shared = block.twin = None
            self._runtime.post(pb.Command(free=pb.Free(address=block.address)))

    def lock(self, pool: Pool, host: int, size: int) -> Block:
        """Most locks serve only a copy, so a lock is mirrored only once a kernel could use it."""
        with self._runtime.lock:
            block = next((block for block in self._locks.get(host, ()) if block.size == size), None)
            if block:
                block.users += 1
            else:
                block = self._add(pool, size, f"the locked memory at {host:#x}")
                block.locked = host
                self._visible[block.address] = block
            self._locks.setdefault(host, []).append(block)
            return block

    def unlock(self, thread: Thread, host: int) -> None:
        with self._runtime.lock:
            if host not in self._locks:
                raise Refusal(Status.INVALID_ARGUMENT, f"{host:#x} is not the start of locked memory")
            block = self._locks[host].pop()
            if not self._locks[host]:
                del self._locks[host]
            block.users -= 1
            if not block.users:
                if block.disclosed:
                    self._retired.append(block)
                self.free(thread, block)

    def unmap_all(self, thread: Thread) -> None:
        for block in self._visible.values():
            if block.shared:
                self._process.unshare(thread, block.shared)

    def flush(self, only: Block | None = None) -> None:
        """Send what the host has changed."""
        with self._runtime.lock:
            for block in [only] if only else self._visible.values():
                for offset, data, mask in self._host_changes(block):
                    patch = pb.Patch(address=block.address + offset, data=data, mask=mask)
                    self.pace(self._runtime.post(pb.Command(patch=patch)), len(data))

    def pace(self, reply: Reply, size: int) -> None:
        """Go on without waiting for `reply`, unless too much is on its way already."""
        with self._runtime.lock:
            self._unanswered.append((reply, size))
            self._unanswered_bytes += size
            while self._unanswered and (self._unanswered[0][0].done or self._unanswered_bytes > _UNANSWERED_BYTES):
                oldest, size = self._unanswered.popleft()
                self._unanswered_bytes -= size
                if not oldest.done:
                    waiting.block(oldest.get())

    def collect(self, started: Callable[[], object] | None = None, final: bool = False) -> None:
        """Bring back what the device has changed. Every event before `started` is called is covered."""
        with self._collecting:
            start = 0
            while True:
                collected = self._runtime.ask(
                    pb.Command(collect=pb.Collect(start=start, final=final and not start)), started
                ).collected
                with self._runtime.lock:
                    for patch in collected.patches:
                        if (block := self.find(patch.address)) and block.twin:
                            self._accept(
                                block, block.twin, Change(patch.address - block.address, patch.data, patch.mask)
                            )
                start, started = collected.next, None
                if not start:
                    return

    def _add(self, pool: Pool, size: int, label: str) -> Block:
        address = self._runtime.ask(pb.Command(allocate=pb.Allocate(size=size, label=label))).address
        block = Block(address, size, pool)
        with self._runtime.lock:
            self._blocks[address] = block
            bisect.insort(self._starts, address)
            self.used_bytes += size
        return block

    def _mirror(self, block: Block) -> Twin:
        if block.twin is None:
            self._runtime.ask(pb.Command(mirror=pb.Mirror(address=block.address)))
            block.twin = Twin(block.size)
        return block.twin

    def _host_changes(self, block: Block) -> Iterator[Change]:
        if block.shared and block.twin:
            for offset, size in self._process.touched(block.shared):
                yield from block.twin.take_changes(block.shared.local + offset, offset, size)
        elif block.locked:
            twin, piece = self._mirror(block), ctypes.create_string_buffer(min(MAX_PATCH, block.size))
            for offset in range(0, block.size, MAX_PATCH):
                size = min(MAX_PATCH, block.size - offset)
                self._process.read_into(block.locked + offset, memoryview(piece)[:size])
                yield from twin.take_changes(ctypes.addressof(piece), offset, size)

    def _accept(self, block: Block, twin: Twin, change: Change) -> None:
        span = slice(change.offset, change.offset + len(change.data))
        if block.shared:
            host = block.shared.bytes[span]
        else:
            host = np.frombuffer(self._process.read(block.locked + change.offset, len(change.data)), np.uint8)
        untouched = host == twin.bytes[span]
        change.store(twin.bytes[span])
        if not untouched.all():  # What the host wrote meanwhile stays, and goes out with the next flush.
            change = change._replace(mask=np.packbits(selected(change) & untouched, bitorder="little").tobytes())
        if block.shared:
            change.store(host)
        else:
            self._runtime.helper.merge(block.locked + change.offset, change)
