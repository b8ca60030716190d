"""Files of shared memory: a session's heap, which its client maps too, and exports, which its token's sessions may.

Invariant: every such file is made here, cannot grow, and is named by a random handle. A heap cannot shrink either, so
its client cannot pull pages from under the worker. An export is emptied once no session holds it, so a worker that
keeps it mapped keeps nothing. No descriptor ever travels from a client to a worker.
"""

import asyncio
import contextlib
import fcntl
import os
import socket
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from wavepool._wire.pages import File
from wavepool.errors import Error, InvalidArgument, MemoryQuotaExceeded, OutOfMemory, QuotaExceeded
from wavepool.v1 import wire
from wavepool_server import logs
from wavepool_server.files import GRANT, REQUEST, STAGING_BYTES, Operation
from wavepool_server.gateway.frames import Frames
from wavepool_server.outbox import OUTBOX_BYTES, Outbox

MAX_EXPORTS = 256
"""That one session holds. Each costs the gateway a descriptor."""
_SLACK_BYTES = 1 << 20
_PATIENCE_SECONDS = 5.0
_MAX_CALLERS = 64


@dataclass
class _Export:
    file: File
    size: int
    token: str
    holders: int = 0


class SharedFiles:
    def __init__(self) -> None:
        self.exports: dict[bytes, _Export] = {}
        self.heaps: dict[bytes, File] = {}
        """Those that their clients have yet to fetch."""
        self.local = False
        """Clients can fetch them."""

    @contextlib.contextmanager
    def serving(self, address: str) -> Iterator[None]:
        """If the server's address is a Unix socket, listens beside it for clients that come for their heaps."""
        path = wire.heap_socket(address)
        with contextlib.ExitStack() as stack:
            if path:
                listener = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
                try:
                    _remove_socket(path)
                    listener.bind(path)
                except OSError as error:
                    logs.warning("clients cannot share memory", reason=str(error))
                else:
                    stack.callback(_remove_socket, path)
                    listener.listen(socket.SOMAXCONN)
                    listener.setblocking(False)
                    stack.callback(asyncio.create_task(self._accept(listener)).cancel)
                    self.local = True
            yield

    async def _accept(self, listener: socket.socket) -> None:
        callers: set[asyncio.Task[None]] = set()
        while True:
            while len(callers) >= _MAX_CALLERS:
                _, callers = await asyncio.wait(callers, return_when=asyncio.FIRST_COMPLETED)
            try:
                caller, _ = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:  # out of descriptors
                await asyncio.sleep(0.1)
            else:
                callers.add(asyncio.create_task(self._hand_over(caller)))

    async def _hand_over(self, caller: socket.socket) -> None:
        with caller, contextlib.suppress(OSError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                handle = await asyncio.get_running_loop().sock_recv(caller, wire.HANDLE_BYTES)
            if heap := self.heaps.pop(handle, None):
                socket.send_fds(caller, [handle], [heap.descriptor])


class Holder:
    """What one session holds, and the gateway's end of its worker's FileLine."""

    def __init__(self, files: SharedFiles, token: str, memory_limit: int, frames: Frames) -> None:
        self._files, self._token, self._frames = files, token, frames
        self._room = 2 * memory_limit + STAGING_BYTES + _SLACK_BYTES  # leaves the heap room for gaps
        self._heap: bytes | None = None
        self._held: Counter[bytes] = Counter()
        self._held_bytes = 0
        self._export_limit = memory_limit + _SLACK_BYTES
        self._line, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self.their_line = theirs.detach()
        self._line.setblocking(False)
        asyncio.get_running_loop().add_reader(self._line, self._answer)

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._line)
        self._line.close()
        self._files.heaps.pop(self._heap or b"", None)
        for handle in list(self._held.elements()):
            self._release(handle)

    def _answer(self) -> None:
        try:
            request = self._line.recv(REQUEST.size)
            if len(request) != REQUEST.size:
                raise ConnectionError
            try:
                if granted := self._carry_out(*REQUEST.unpack(request)):
                    handle, descriptors = granted[0], [file.descriptor for file in granted[1]]
                    socket.send_fds(self._line, [GRANT.pack(handle, os.fstat(descriptors[0]).st_size)], descriptors)
            except Error as error:
                self._line.send(wire.encode_error(error).SerializeToString())
        except OSError:  # the worker has gone, or does not keep to the protocol
            self._line.shutdown(socket.SHUT_RDWR)
            asyncio.get_running_loop().remove_reader(self._line)

    def _carry_out(self, operation: int, size: int, handle: bytes) -> tuple[bytes, list[File]] | None:
        files = self._files
        if operation == Operation.RELEASE:
            self._release(handle)
            return None
        if operation == Operation.CREATE_OUTBOX and self._frames.outbox is None:
            ends = [_create("wavepool-outbox", OUTBOX_BYTES), File(os.eventfd(0, os.EFD_CLOEXEC | os.EFD_NONBLOCK))]
            self._frames.outbox = Outbox(*ends)
            return b"", ends
        if operation == Operation.CREATE_HEAP:
            if self._heap or not files.local:
                raise InvalidArgument("the session cannot be given a heap")
            file = _create("wavepool-heap", self._room)
            self._heap = os.urandom(wire.HANDLE_BYTES)
            files.heaps[self._heap] = file
            return self._heap, [file]
        if operation == Operation.CREATE_EXPORT:
            self._check_room(size)
            handle = os.urandom(wire.HANDLE_BYTES)
            files.exports[handle] = _Export(_create("wavepool-export", size, shrinkable=True), size, self._token)
        export = files.exports.get(handle)
        if export is None or export.token != self._token:  # one answer for both, so that it confirms no guess
            raise InvalidArgument("the handle names no memory that a session of this token has exported and holds")
        self._check_room(export.size)
        export.holders += 1
        self._held[handle] += 1
        self._held_bytes += export.size
        return handle, [export.file]

    def _check_room(self, size: int) -> None:
        if self._held.total() >= MAX_EXPORTS:
            raise QuotaExceeded(f"the session has reached the limit of {MAX_EXPORTS} exported or imported allocations")
        if self._held_bytes + size > self._export_limit:
            raise MemoryQuotaExceeded(f"{size:,} more bytes of exported memory would pass the session's limit")

    def _release(self, handle: bytes) -> None:
        if handle in self._held:
            export = self._files.exports[handle]
            self._held -= Counter([handle])
            self._held_bytes -= export.size
            export.holders -= 1
            if not export.holders:
                del self._files.exports[handle]
                asyncio.get_running_loop().run_in_executor(None, lambda: os.ftruncate(export.file.descriptor, 0))


def _create(name: str, size: int, *, shrinkable: bool = False) -> File:
    seals = fcntl.F_SEAL_GROW | fcntl.F_SEAL_SEAL | (0 if shrinkable else fcntl.F_SEAL_SHRINK)
    try:
        file = File(os.memfd_create(name, os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING))
        os.ftruncate(file.descriptor, min(size, 1 << 44))
        fcntl.fcntl(file.descriptor, fcntl.F_ADD_SEALS, seals)
    except OSError as error:
        raise OutOfMemory(f"the server cannot make a file of shared memory: {error}") from None
    return file


def _remove_socket(path: str) -> None:
    if not path.startswith("\0") and Path(path).is_socket():
        os.unlink(path)
