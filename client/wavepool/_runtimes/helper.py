"""What the launcher does inside a process on its own account: standard streams, its pages, and ending it."""

import contextlib
import io
import os
import threading
from collections.abc import Callable, Iterator
from queue import SimpleQueue
from typing import TextIO, TypedDict
from weakref import WeakKeyDictionary

from typing_extensions import Buffer

from wavepool._runtimes import freezing
from wavepool._runtimes.process import Gone, Process, Shared, Thread
from wavepool._terminal import escape_controls
from wavepool._wire.pages import File
from wavepool._wire.patches import Change
from wavepool.errors import OutOfMemory

_BUFFER_BYTES = 1 << 19
_PIECE = _BUFFER_BYTES // 2
_CONSTANTS_BYTES = 1 << 14


class Streams(TypedDict):
    stdin: TextIO
    stdout: TextIO
    stderr: TextIO


class _LentThread:
    """A thread of the process that does nothing but our errands, with a buffer for them."""

    def __init__(self, process: Process, via: Thread, ended: threading.Event) -> None:
        arrivals: SimpleQueue[Thread] = SimpleQueue()

        def stay(thread: Thread) -> None:
            arrivals.put(thread)
            ended.wait()

        self._buffer = process.share(via, _BUFFER_BYTES)
        process.borrow_thread(via, stay)
        self._arrivals = arrivals
        self._thread: Thread | None = None
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def use(self) -> Iterator[tuple[Thread, Shared]]:
        with self._lock:
            self._thread = self._thread or self._arrivals.get()
            yield self._thread, self._buffer


class Helper:
    def __init__(self, process: Process, via: Thread) -> None:
        self._process = process
        self._ended = threading.Event()
        self._errands = _LentThread(process, via, self._ended)
        self._pager = _LentThread(process, via, self._ended)  # Printing may block too.
        self._pager_id = 0
        self._frozen: bool | None = None
        self._can_freeze = False
        self._file_numbers: WeakKeyDictionary[File, int] = WeakKeyDictionary({process.file: process.file_number})
        self._reader: _LentThread | None = None  # Reading may block, so it gets a thread of its own.
        self._constants = process.share(via, _CONSTANTS_BYTES)
        self._constant_offsets: dict[str, int] = {}
        self._constants_end = 0
        self._lock = threading.Lock()

    def close(self) -> None:
        self._ended.set()

    def constant(self, text: str) -> int:
        """The address of a C string that lasts as long as the process. For the runtime's few fixed texts."""
        with self._lock:
            if text not in self._constant_offsets:
                self._constant_offsets[text] = self._constants_end
                self._constants.put(self._constants_end, text.encode())
                self._constants_end += len(text.encode()) + 1
            return self._constants.address + self._constant_offsets[text]

    def borrow_thread(self, role: Callable[[Thread], None]) -> None:
        """As `Process.borrow_thread`, where none of the program's threads is inside a call."""
        with self._pager.use() as (thread, _):
            self._process.borrow_thread(thread, role)

    def say(self, text: str) -> None:
        """Put a message of ours on the program's stderr."""
        self.print(2, escape_controls(f"wavepool: {text}\n").encode(errors="replace"))

    def print(self, stream: int, data: bytes) -> None:
        with contextlib.suppress(Gone), self._errands.use() as (thread, buffer):
            for at in range(0, len(data), _BUFFER_BYTES):
                buffer.put(0, piece := data[at : at + _BUFFER_BYTES])
                thread.run(self._process.helpers.print, stream, buffer.address, len(piece))

    def read_line(self, capacity: int) -> bytes:
        try:
            if self._reader is None:
                with self._errands.use() as (thread, _):
                    self._reader = _LentThread(self._process, thread, self._ended)
            with self._reader.use() as (thread, buffer):
                size = thread.run(self._process.helpers.read_line, buffer.address, min(capacity, _BUFFER_BYTES))
                return buffer.bytes[:size].tobytes()
        except Gone:
            return b""

    def merge(self, address: int, change: Change) -> None:
        """Store the bytes of a change, and no others, in the program's own memory."""
        if not change.mask:
            self._process.write(address, change.data)
            return
        with self._process.memory_lock, self._pager.use() as (thread, buffer):
            for at in range(0, len(change.data), _PIECE):
                buffer.put(0, piece := change.data[at : at + _PIECE])
                buffer.put(_PIECE, change.mask[at // 8 : (at + _PIECE) // 8])
                thread.run(
                    self._process.helpers.merge, address + at, buffer.address, buffer.address + _PIECE, len(piece)
                )

    def copy(self, destination: int, source: int, size: int) -> None:
        """Within the process, which a bad address would crash."""
        self._page(self._process.helpers.memcpy, destination, source, size)

    @contextlib.contextmanager
    def frozen(self) -> Iterator[bool]:
        """Stops the process, but for the thread that changes its pages. Gives False if that is not allowed."""
        process = self._process
        with process.memory_lock:
            if self._frozen is not None:
                yield self._frozen
                return
            self._pager_id = self._pager_id or self._page(process.helpers.thread_id)
            try:
                with freezing.frozen(process.pid, self._pager_id) as self._frozen:
                    yield self._frozen
            finally:
                self._frozen = None

    def can_freeze(self) -> bool:
        if not self._can_freeze:
            with self.frozen() as self._can_freeze:
                pass
        return self._can_freeze

    # link/pages.h describes these.

    def map_pages(self, address: int, size: int, file: File, offset: int) -> int:
        return self._change_pages(self._process.helpers.map_pages, address, size, file, offset)

    def replace_pages(self, address: int, size: int, file: File | None, offset: int) -> None:
        self._change_pages(self._process.helpers.replace_pages, address, size, file, offset)

    def overlay_pages(self, address: int, size: int, file: File, offset: int) -> None:
        self._change_pages(self._process.helpers.overlay_pages, address, size, file, offset)

    def unmap_pages(self, address: int, size: int) -> None:
        self._page(self._process.helpers.unmap_pages, address, size)

    def drop_pages(self, address: int, size: int) -> bool:
        return self._page(self._process.helpers.drop_pages, address, size) == 0

    def reserve_addresses(self, size: int, alignment: int, wish: int) -> int:
        if address := self._page(self._process.helpers.reserve_addresses, size, alignment, wish):
            return address
        raise OutOfMemory(f"the program has no room for {size:,} bytes of addresses")

    def give_file(self, file: File) -> int:
        """Returns a new descriptor of the process's."""
        with self._process.memory_lock, self._pager.use() as (thread, _):
            return thread.give_file(self._process.helpers.receive_file, file)

    def read_file(self, descriptor: int, size: int) -> bytes:
        """The first bytes of a file that the process has open, or none if they cannot be read."""
        with self._errands.use() as (thread, buffer):
            count = thread.run(self._process.helpers.pread, descriptor, buffer.address, size, 0)
            return buffer.bytes[: count if count <= size else 0].tobytes()

    def close_file(self, file: File) -> None:
        """Closes the descriptor that the process was given for mapping it."""
        with self._process.memory_lock:
            if file in self._file_numbers:
                self._page(self._process.helpers.close, self._file_numbers.pop(file))

    def _change_pages(self, function: int, address: int, size: int, file: File | None, offset: int) -> int:
        with self._process.memory_lock:
            if file and file not in self._file_numbers:
                self._file_numbers[file] = self.give_file(file)
            if mapped := self._page(function, address, size, self._file_numbers[file] if file else -1, offset):
                return mapped
        raise OutOfMemory(f"the program has no room for {size:,} bytes at {address:#x}")

    def _page(self, function: int, *arguments: int) -> int:
        with self._process.memory_lock, self._pager.use() as (thread, _):
            return thread.run(function, *arguments)

    def leave(self, status: int) -> None:
        with contextlib.suppress(Gone), self._errands.use() as (thread, _):
            thread.run(self._process.helpers.leave, status)

    def abort(self) -> None:
        with contextlib.suppress(Gone), self._errands.use() as (thread, _):
            thread.run(self._process.helpers.abort)

    def streams(self) -> Streams:
        """The program's standard streams, as `connect` takes them."""
        stdin, stdout, stderr = (_Stream(self, self._process.pid, number) for number in range(3))
        return {
            "stdin": io.TextIOWrapper(io.BufferedReader(stdin), "utf-8", "surrogateescape", newline=""),
            "stdout": io.TextIOWrapper(io.BufferedWriter(stdout), "utf-8", "surrogateescape", newline=""),
            "stderr": io.TextIOWrapper(io.BufferedWriter(stderr), "utf-8", "surrogateescape", newline=""),
        }


class _Stream(io.RawIOBase):
    def __init__(self, helper: Helper, pid: int, number: int) -> None:
        self._helper, self._link, self._number = helper, f"/proc/{pid}/fd/{number}", number

    def readable(self) -> bool:
        return self._number == 0

    def writable(self) -> bool:
        return self._number != 0

    def isatty(self) -> bool:
        try:
            return os.readlink(self._link).startswith(("/dev/pts/", "/dev/tty", "/dev/console"))
        except OSError:
            return False

    def readinto(self, buffer: Buffer) -> int:
        view = memoryview(buffer)
        line = self._helper.read_line(len(view))
        view[: len(line)] = line
        return len(line)

    def write(self, data: Buffer) -> int:
        self._helper.print(self._number, bytes(data))
        return memoryview(data).nbytes
