"""The allocations of one process."""

import bisect
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic

from wavepool._api.session import Session
from wavepool._runtimes.helper import Helper
from wavepool._runtimes.memory.pages import HostPages, Pages
from wavepool._runtimes.memory.registered import Details, Registrations
from wavepool._runtimes.memory.staging import Staging
from wavepool._runtimes.process import Process
from wavepool.errors import Error, InvalidArgument
from wavepool.v1 import session_pb2 as pb

DEVICE_ADDRESSES = range(0x0100 << 32, 0x5000 << 32)
"""Where the server puts allocations."""


@dataclass(eq=False)
class Block(Generic[Details]):
    address: int
    size: int
    details: Details
    """The library's own."""
    pages: Pages | None = None
    """If it is host-visible. The program has them at the same address."""
    handle: bytes = b""
    """If it has been exported or imported."""
    imported: bool = False

    def holds(self, address: int, size: int) -> bool:
        return self.address <= address <= address + size <= self.address + self.size


class Memory(Generic[Details]):
    """Safe to share between threads. What kernels write is in the program's memory by the time that anything tells of
    their progress; for the other direction, call `before_launch` and `flush`."""

    def __init__(self, session: Session, process: Process, helper: Helper, busy: Callable[[], bool]) -> None:
        """`busy` says, without blocking, whether any packet is unfinished."""
        self.host = HostPages(session, process, helper, busy)
        self.registered: Registrations[Details] = Registrations(self.host)
        self.staging = Staging(self.host)
        self.flush = self.host.mirrors.flush
        """Call it before anything but a launch that lets the device go on, such as a change to a signal."""
        self.used_bytes = 0
        self._commands, self._helper = self.host.commands, helper
        self._blocks: list[Block[Details]] = []
        self._lock = threading.Lock()

    @property
    def local(self) -> bool:
        """Whether the program and kernels use the very same pages, so that their atomics are atomic together."""
        return self.host.heap is not None

    def before_launch(self) -> None:
        if self.registered.deferred:
            self.registered.expose_deferred()
        self.flush()

    def find(self, address: int) -> Block[Details] | None:
        with self._lock:
            index = bisect.bisect_right(self._blocks, address, key=_address)
            return self._blocks[index - 1] if index and self._blocks[index - 1].holds(address, 1) else None

    def allocate(
        self,
        size: int,
        label: str,
        details: Details,
        *,
        visible: bool = False,
        unwritten: bool = False,
        origin: str = "",
    ) -> Block[Details]:
        """Zeroed memory. If it is `visible`, the program has it at the same address. The rest is for the checkers: a
        read of `unwritten` memory is a finding, and so is never freeing a block that has an `origin`."""
        request = pb.Allocate(size=size, label=label, unwritten=unwritten, origin=origin)
        address = self._commands.ask(pb.Command(allocate=request)).address
        block = self._add(Block(address, size, details))
        if visible:
            try:
                self.make_visible(block, keep=False)
            except Error:
                self.free(block)
                raise
        return block

    def make_visible(self, block: Block[Details], *, keep: bool = True) -> None:
        if block.pages is None and block.size:
            pages = self.host.share(block.address, block.size, block.address, keep=keep)
            try:
                self._helper.map_pages(block.address, block.size, pages.file, pages.offset)
            except Error:
                if pages.mirror:
                    self.host.mirrors.remove(pages.mirror)
                raise
            block.pages = pages

    def free(self, block: Block[Details]) -> None:
        with self._lock:
            index = bisect.bisect_left(self._blocks, block.address, key=_address)
            if self._blocks[index : index + 1] != [block]:
                raise InvalidArgument(f"{block.address:#x} is not the start of a live allocation")
            del self._blocks[index]
            self.used_bytes -= block.size
        if pages := block.pages:
            if pages.mirror:
                self.host.mirrors.remove(pages.mirror)
            self._helper.unmap_pages(block.address, block.size)
            block.pages = None
        command = pb.Command(free=pb.Free(address=block.address))
        if block.handle:  # so that its handle is dead before the program can tell another process so
            self._commands.ask(command)
        else:
            self._commands.post(command)

    def export(self, block: Block[Details]) -> bytes:
        """A handle by which any session of the same token and server can import device memory."""
        block.handle = self._commands.ask(pb.Command(export=pb.Export(address=block.address))).data
        return block.handle

    def import_(self, handle: bytes, label: str, details: Details) -> Block[Details]:
        """`free` lets go of it."""
        imported = self._commands.ask(pb.Command(attach=pb.Attach(handle=handle, label=label))).attached
        return self._add(Block(imported.address, imported.size, details, handle=handle, imported=True))

    def unmap_all(self) -> None:
        """Before the session is closed under a program that goes on."""
        for registration in self.registered:
            self.registered.remove(registration)
        for block in [block for block in self._blocks if block.pages]:
            self.free(block)
        self.staging.unmap()
        self.host.process.on_fork = self.host.process.on_access = None
        if self.host.heap:
            self._helper.close_file(self.host.heap.file)

    def _add(self, block: Block[Details]) -> Block[Details]:
        with self._lock:
            bisect.insort(self._blocks, block, key=_address)
            self.used_bytes += block.size
        return block


def _address(block: Block[Details]) -> int:
    return block.address
