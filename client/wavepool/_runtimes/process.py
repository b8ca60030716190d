"""The launcher's hold on one of the program's processes: its memory and its threads. link/link.c is the other end."""

import builtins
import ctypes
import mmap
import os
import platform
import socket
import struct
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from wavepool._wire.twin import Bytes
from wavepool.errors import InvalidArgument, OutOfMemory

CALL = struct.Struct("<Q10Q104s")
_ORDER = struct.Struct("<5Q")
_WORD = (1 << 64) - 1
_SYS_FUTEX = {"x86_64": 202}.get(platform.machine(), 98)
_FUTEX_WAKE = 1

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_long
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long]
_libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
_libc.madvise.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
_libc.syscall.argtypes = [ctypes.c_long] * 4


class Gone(Exception):
    """The process, or this thread of it, has ended."""


class BadAddress(InvalidArgument):
    """The program has passed a pointer to memory that it does not have."""

    def __init__(self, address: int) -> None:
        super().__init__(f"the program has no memory at {address:#x}")
        self.address = address


class Helpers(NamedTuple):
    """Addresses of functions in the process."""

    map: int
    unmap: int
    merge: int
    spawn: int
    print: int
    read_line: int
    find_export: int
    pread: int
    leave: int
    abort: int


class _Control(ctypes.Structure):
    _fields_ = (("epoch", ctypes.c_uint32), ("endless_waits", ctypes.c_uint32), ("publishing", ctypes.c_uint32))


class _File:
    """Stays open while anything refers to it, so that no thread can use a descriptor that has been reused."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def __del__(self) -> None:
        os.close(self.descriptor)


class _Pages:
    """Part of the shared file, mapped here while any array refers to it. (mmap.mmap would hold a descriptor each.)"""

    def __init__(self, file: _File, offset: int, size: int) -> None:
        self.size = size
        self.address = _libc.mmap(
            None, size, mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED, file.descriptor, offset
        )
        if self.address == -1:
            raise OutOfMemory(f"cannot map {size:,} bytes: {os.strerror(ctypes.get_errno())}")
        self.__array_interface__ = {"data": (self.address, False), "shape": (size,), "typestr": "u1", "version": 3}

    def __del__(self, release: Any = _libc) -> None:
        if self.address != -1:
            release.madvise(self.address, self.size, mmap.MADV_REMOVE)
            release.munmap(self.address, self.size)


class Shared(NamedTuple):
    """Memory that is mapped at `address` in the process and at `local` here."""

    address: int
    local: int
    offset: int
    bytes: Bytes

    def put(self, offset: int, data: builtins.bytes) -> None:
        self.bytes.data[offset : offset + len(data)] = data


class Process:
    def __init__(self, pid: int, helpers: int, memory: int, shared: int) -> None:
        self.pid = pid
        self._memory, self._shared = _File(memory), _File(shared)
        self.helpers = Helpers(*self.unpack(f"{len(Helpers._fields)}Q", helpers))
        self._control = _Pages(self._shared, 0, mmap.PAGESIZE)
        self.control = _Control.from_address(self._control.address)
        self._next_offset = mmap.PAGESIZE
        self._lock = threading.Lock()
        self._roles: dict[int, Callable[[Thread], None]] = {}
        self.lent_threads = 0

    def read_into(self, address: int, buffer: Any) -> None:
        self._move(os.preadv, address, memoryview(buffer).cast("B"))

    def write(self, address: int, data: Any) -> None:
        self._move(os.pwritev, address, memoryview(data).cast("B"))

    def _move(self, transfer: Callable[[int, list[Any], int], int], address: int, view: memoryview) -> None:
        if not address:
            raise BadAddress(0)
        while view:
            try:
                done = transfer(self._memory.descriptor, [view], address)
            except (OSError, OverflowError):
                raise BadAddress(address) from None
            if not done:
                raise Gone
            view, address = view[done:], address + done

    def read(self, address: int, size: int) -> bytes:
        buffer = bytearray(size)
        self.read_into(address, buffer)
        return bytes(buffer)

    def unpack(self, layout: str, address: int) -> tuple[Any, ...]:
        size = struct.calcsize("<" + layout)
        return struct.unpack("<" + layout, self.read(address, size)) if size else ()

    def pack(self, layout: str, address: int, *values: Any) -> None:
        self.write(address, struct.pack("<" + layout, *values))

    def string(self, address: int) -> str:
        text = b""
        while b"\0" not in text:
            at = address + len(text)
            text += self.read(at, mmap.PAGESIZE - at % mmap.PAGESIZE)
        return text.partition(b"\0")[0].decode(errors="replace")

    def share(self, thread: "Thread", size: int, address: int = 0) -> Shared:
        """Zeroed memory in both processes, at `address` in the program's if that is given."""
        with self._lock:
            offset = self._next_offset
            self._next_offset += size + -size % mmap.PAGESIZE
        pages = _Pages(self._shared, offset, size)
        mapped = thread.run(self.helpers.map, address, size, offset)
        if not mapped:
            raise OutOfMemory(f"the program has no room for {size:,} bytes at {address:#x}")
        return Shared(mapped, pages.address, offset, np.asarray(pages))

    def unshare(self, thread: "Thread", shared: Shared) -> None:
        thread.run(self.helpers.unmap, shared.address, len(shared.bytes))

    def touched(self, shared: Shared) -> Iterator[tuple[int, int]]:
        """Offset and size of each stretch that has pages. Reading the rest would give it pages too."""
        at, end = shared.offset, shared.offset + len(shared.bytes)
        if len(shared.bytes) <= 1 << 16:
            yield 0, len(shared.bytes)
            return
        while at < end:
            try:
                start = os.lseek(self._shared.descriptor, at, os.SEEK_DATA)
            except OSError:
                return
            if start >= end:
                return
            at = min(end, os.lseek(self._shared.descriptor, start, os.SEEK_HOLE))
            yield start - shared.offset, at - start

    def wake(self) -> None:
        """Make the threads that wait on the epoch look again."""
        self.control.epoch += 1
        _libc.syscall(_SYS_FUTEX, self._control.address, _FUTEX_WAKE, 0x7FFFFFFF)

    def only_waits(self) -> bool:
        """Whether each of the program's own threads is in a signal wait that has no timeout."""
        try:
            threads = len(os.listdir(f"/proc/{self.pid}/task"))
        except OSError:
            return False
        return threads - self.lent_threads == self.control.endless_waits > 0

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
