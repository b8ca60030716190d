"""The launcher's hold on one of the program's processes: its memory and its threads. link/link.c is the other end."""

import bisect
import builtins
import contextlib
import ctypes
import mmap
import os
import platform
import select
import socket
import struct
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from typing_extensions import Buffer

from wavepool._wire.pages import Bytes, File, map_file, whole_pages
from wavepool.errors import InvalidArgument, OutOfMemory

CALL = struct.Struct("<Q14Q72s")
_ORDER = struct.Struct("<5Q")
MAX_CALLERS = 32
_WORD = (1 << 64) - 1
_SYS_FUTEX = {"x86_64": 202}.get(platform.machine(), 98)
_FUTEX_WAKE = 1
_MAX_POSTS = 1024
_POST = struct.Struct("<6Q")
_BULK_BYTES = 64 << 10
_Vector = ctypes.c_size_t * 2

_libc = ctypes.CDLL(None, use_errno=True)
_libc.syscall.argtypes = [ctypes.c_long] * 4
_libc.process_vm_readv.restype = _libc.process_vm_writev.restype = ctypes.c_ssize_t


class Gone(Exception):
    """The process, or this thread of it, has ended."""


class BadAddress(InvalidArgument):
    """The program has passed a pointer to memory that it does not have."""

    def __init__(self, address: int) -> None:
        super().__init__(f"the program has no memory at {address:#x}")
        self.address = address


class Helpers(NamedTuple):
    """Addresses of functions in the process."""

    map_pages: int
    unmap_pages: int
    replace_pages: int
    overlay_pages: int
    drop_pages: int
    reserve_addresses: int
    receive_file: int
    close: int
    thread_id: int
    merge: int
    spawn: int
    print: int
    read_line: int
    find_export: int
    pread: int
    leave: int
    abort: int
    callers: int
    memcpy: int


class CodeMapping(NamedTuple):
    start: int
    end: int
    offset: int
    path: str


class _Control(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_uint32) for name in ("epoch", "waits", "endless_waits", "publishing", "registered", "alarm")),
        ("posted", ctypes.c_uint64),
        ("carried_out", ctypes.c_uint64),
        ("posts", ctypes.c_char * _POST.size * _MAX_POSTS),
    )


class Mapping(NamedTuple):
    """A line of /proc/PID/maps."""

    start: int
    end: int
    access: str
    offset: int
    inode: int
    name: str

    @property
    def addresses(self) -> range:
        return range(self.start, self.end)


class Shared(NamedTuple):
    """Memory that is mapped at `address` in the process and at `local` here."""

    address: int
    local: int
    offset: int
    bytes: Bytes

    def put(self, offset: int, data: builtins.bytes) -> None:
        self.bytes.data[offset : offset + len(data)] = data


class Process:
    def __init__(self, pid: int, helpers: int, file_number: int, memory: int, file: int, timer: int) -> None:
        self.pid = pid
        self._memory, self._timer = File(memory), File(timer)
        self.file, self.file_number = File(file), file_number
        """Memory for the two to share, and its descriptor in the process."""
        self.memory_lock = threading.RLock()
        """Held by whoever reads, writes or replaces the process's pages from here."""
        self.on_access: Callable[[int, int], None] | None = None
        """Told the address and size of each such read or write."""
        self.on_fork: Callable[[bool], None] | None = None
        """Called with True before a fork and False after it, once `control.registered` is set."""
        self.on_posts: Callable[[list[tuple[int, ...]]], None] = lambda _: None
        """Carries out what the shim has passed to `post`."""
        self.helpers = Helpers(*self.unpack(f"{len(Helpers._fields)}Q", helpers))
        self.control = _Control.from_buffer(map_file(self.file, 0, ctypes.sizeof(_Control)).data)
        self._posts = memoryview(self.control.posts).cast("B")
        self._posts_lock = threading.Lock()
        self._next_offset = whole_pages(ctypes.sizeof(_Control))
        self._lock = threading.Lock()
        self._roles: dict[int, Callable[[Thread], None]] = {}
        self.lent_threads = 0
        self._waiting_here = 0

    def read_into(self, address: int, buffer: Buffer) -> None:
        self._move(address, memoryview(buffer).cast("B"), write=False)

    def write(self, address: int, data: Buffer) -> None:
        self._move(address, memoryview(data).cast("B"), write=True)

    def _move(self, address: int, view: memoryview, *, write: bool) -> None:
        if not address:
            raise BadAddress(0)
        transfer, done = os.pwritev if write else os.preadv, 0
        with self.memory_lock:
            while done < len(view):
                bulk = len(view) >= _BULK_BYTES and not done
                try:
                    moved = transfer(self._memory.descriptor, [view[:1] if bulk else view[done:]], address + done)
                except (OSError, OverflowError):
                    raise BadAddress(address + done) from None
                if not moved:
                    raise Gone
                done += max(moved, self._move_directly(address, view, write)) if bulk else moved
            if self.on_access:
                self.on_access(address, done)

    def _move_directly(self, address: int, view: memoryview, write: bool) -> int:
        """Twice as fast as /proc/PID/mem, where it is allowed. That must be tried first: it knows if the process has
        ended or executed another program."""
        here, there = _Vector(np.frombuffer(view, np.uint8).ctypes.data, len(view)), _Vector(address, len(view))
        transfer, one = _libc.process_vm_writev if write else _libc.process_vm_readv, ctypes.c_ulong(1)
        return int(transfer(self.pid, here, one, there, one, ctypes.c_ulong(0)))

    def read(self, address: int, size: int) -> bytes:
        buffer = bytearray(size)
        self.read_into(address, buffer)
        return bytes(buffer)

    def unpack(self, layout: str, address: int) -> tuple[Any, ...]:
        size = struct.calcsize("<" + layout)
        return struct.unpack("<" + layout, self.read(address, size)) if size else ()

    def pack(self, layout: str, address: int, *values: object) -> None:
        self.write(address, struct.pack("<" + layout, *values))

    def string(self, address: int) -> str:
        text = b""
        while b"\0" not in text:
            at = address + len(text)
            text += self.read(at, mmap.PAGESIZE - at % mmap.PAGESIZE)
        return text.partition(b"\0")[0].decode(errors="replace")

    def mappings(self, within: range = range(1 << 64)) -> list[Mapping]:
        """Those that reach into some addresses."""
        try:
            lines = os.fsdecode(Path(f"/proc/{self.pid}/maps").read_bytes()).split("\n")[:-1]
        except (FileNotFoundError, ProcessLookupError):
            raise Gone from None
        first = bisect.bisect_right(lines, within.start, key=lambda line: int(line.split()[0].split("-")[1], 16))
        stop = bisect.bisect_left(lines, within.stop, key=lambda line: int(line.split("-")[0], 16))
        mappings = []
        for span, access, offset, _, inode, *name in (line.split(maxsplit=5) for line in lines[first:stop]):
            start, _, end = span.partition("-")
            mappings.append(Mapping(int(start, 16), int(end, 16), access, int(offset, 16), int(inode), "".join(name)))
        return mappings

    def allows(self, access: str, addresses: range) -> bool:
        """Whether all these addresses are mapped for "r" or "w"."""
        found = (each for each in self.mappings(addresses) if access in each.access)
        return sum(min(each.end, addresses.stop) - max(each.start, addresses.start) for each in found) == len(addresses)

    def take_pages(self, size: int) -> tuple[int, Bytes]:
        """Zeroed pages of `file`, which last while any view of them does, and their offset."""
        with self._lock:
            offset = self._next_offset
            self._next_offset += whole_pages(size)
        return offset, map_file(self.file, offset, size, discard=True)

    def share(self, thread: "Thread", size: int, address: int = 0) -> Shared:
        """Zeroed memory in both processes, at `address` in the program's if that is given."""
        offset, pages = self.take_pages(size)
        mapped = thread.run(self.helpers.map_pages, address, size, self.file_number, offset)
        if not mapped:
            raise OutOfMemory(f"the program has no room for {size:,} bytes at {address:#x}")
        return Shared(mapped, pages.ctypes.data, offset, pages)

    def unshare(self, thread: "Thread", shared: Shared) -> None:
        thread.run(self.helpers.unmap_pages, shared.address, len(shared.bytes))

    def stretches_with_pages(self, offsets: range) -> Iterator[range]:
        """Of `file`. Reading the rest would give it pages too."""
        at = offsets.start
        with contextlib.suppress(OSError):  # There are none further on.
            while at < offsets.stop and (start := os.lseek(self.file.descriptor, at, os.SEEK_DATA)) < offsets.stop:
                at = min(offsets.stop, os.lseek(self.file.descriptor, start, os.SEEK_HOLE))
                yield range(start, at)

    def carry_out_posts(self) -> None:
        control = self.control
        if control.posted == control.carried_out:
            return
        with self._posts_lock:
            numbers = range(control.carried_out, control.posted)
            if numbers:
                self.on_posts([_POST.unpack_from(self._posts, each % _MAX_POSTS * _POST.size) for each in numbers])
                control.carried_out = numbers.stop
                self.wake()

    def attend(self, lifeline: socket.socket) -> None:
        """Carries out posts as they fall due, until the process closes that connection."""
        os.set_blocking(self._timer.descriptor, False)  # The process may set it again at any time.
        poller = select.poll()
        for descriptor in (self._timer.descriptor, lifeline.fileno()):
            poller.register(descriptor, select.POLLIN)
        while all(descriptor == self._timer.descriptor for descriptor, _ in poller.poll()):
            with contextlib.suppress(BlockingIOError):
                os.read(self._timer.descriptor, 8)
            with self._lock:  # also a fence: a post that finds the alarm still set is seen below
                self.control.alarm = 0
            self.carry_out_posts()

    def wake(self) -> None:
        """Make the threads that wait on the epoch look again."""
        with self._lock:  # also a fence
            self.control.epoch += 1
        if self.control.waits:
            _libc.syscall(_SYS_FUTEX, ctypes.addressof(self.control), _FUTEX_WAKE, 0x7FFFFFFF)

    @contextlib.contextmanager
    def waiting(self) -> Iterator[None]:
        """Around a call's wait for the device. That thread cannot look at memory, so it need not be stopped."""
        with self._lock:
            self._waiting_here += 1
        try:
            yield
        finally:
            with self._lock:
                self._waiting_here -= 1

    def code_mappings(self) -> list[CodeMapping]:
        """The executable parts of files that it has mapped."""
        rows = (
            line.split(maxsplit=5) for line in os.fsdecode(Path(f"/proc/{self.pid}/maps").read_bytes()).splitlines()
        )
        return [
            CodeMapping(int(span.split("-")[0], 16), int(span.split("-")[1], 16), int(offset, 16), path[0])
            for span, access, offset, _, _, *path in rows
            if "x" in access and path and path[0].startswith("/")
        ]

    def loaded_files(self) -> list[str]:
        """The program, then its shared libraries."""
        return list(
            dict.fromkeys([os.readlink(f"/proc/{self.pid}/exe"), *(each.path for each in self.code_mappings())])
        )

    def only_waits(self, *, endlessly: bool = True) -> bool:
        """Whether each of the program's own threads waits for the device, by default in the shim, with no timeout."""
        try:
            threads = len(os.listdir(f"/proc/{self.pid}/task"))
        except OSError:
            return False
        waits = self.control.endless_waits if endlessly else self.control.waits + self._waiting_here
        return bool(threads - self.lent_threads == waits > 0)

    def borrow_thread(self, thread: "Thread", role: Callable[["Thread"], None]) -> None:
        """Start a thread in the process, and give it to `role`."""
        with self._lock:
            self._roles[id(role)] = role
        if error := thread.run(self.helpers.spawn, id(role)):
            raise OutOfMemory(f"the program cannot start a thread: {os.strerror(error)}")

    def play(self, thread: "Thread", number: int) -> None:
        with self._lock:
            role = self._roles.pop(number)
            self.lent_threads += 1
        try:
            role(thread)
        finally:
            with self._lock:
                self.lent_threads -= 1


class Thread:
    """One thread of the program. `answer(thread, name, arguments)` carries out its calls."""

    def __init__(self, link: socket.socket, answer: Callable[["Thread", str, list[int]], int]) -> None:
        self._link, self._answer = link, answer

    def run(self, function: int, *arguments: int) -> int:
        """Have the thread, which is inside a call, run a function of up to four word-sized arguments."""
        self._order(function, *arguments)
        return self.serve()

    def give_file(self, receive_file: int, file: File) -> int:
        """Returns its descriptor in the process."""
        self._order(receive_file)
        try:
            socket.send_fds(self._link, [b"f"], [file.descriptor])
        except OSError:
            raise Gone from None
        if (number := self.serve()) == _WORD:
            raise OutOfMemory("the program has too many files open")
        return number

    def serve(self, frame: bytes = b"") -> int:
        """Answer calls until the thread sends a function's result."""
        while True:
            _, *arguments, name = CALL.unpack(frame or self._receive())
            if not name[0]:
                return int(arguments[0])
            frame = b""
            self.finish(self._answer(self, name.rstrip(b"\0").decode(), arguments))

    def finish(self, result: int) -> None:
        self._order(0, result)

    def _receive(self) -> bytes:
        try:
            frame = self._link.recv(CALL.size)
        except OSError:
            raise Gone from None
        if len(frame) != CALL.size:
            raise Gone
        return frame

    def _order(self, *words: int) -> None:
        try:
            self._link.send(_ORDER.pack(*(word & _WORD for word in words), *[0] * (5 - len(words))))
        except OSError:
            raise Gone from None
