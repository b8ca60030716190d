"""Moving bytes to, from and within device memory, a window of chunks at a time, so that memory stays bounded."""

import itertools
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wavepool._reports.trace import HOST
from wavepool._wire.connection import Connection, Reply
from wavepool._wire.waiting import Steps
from wavepool.errors import InvalidArgument
from wavepool.v1 import session_pb2 as pb
from wavepool.v1 import wire

CHUNK_BYTES = wire.MAX_READ_BYTES
_DEVICE_CHUNK_BYTES = 32 << 20  # of a copy or fill, between which the session's kernels get a turn
_LEAST_STAGED_BYTES = 256 << 10
_STAGES = 4

Mover = Callable[[int, memoryview], None]


class _Request(NamedTuple):
    reply: Reply
    size: int
    then: Callable[[], None] | None = None


def as_bytes(values: np.ndarray) -> memoryview:
    """The memory of a C-contiguous array. Not every dtype supports the buffer protocol itself."""
    return values.reshape(-1).view(np.uint8).data if values.nbytes else memoryview(bytearray())


def chunks(values: np.ndarray, dtype: np.dtype) -> Iterator[memoryview]:
    """The bytes of any array in C order and as `dtype`, without copying all of it."""
    pieces: Iterable[ArrayLike] = [values]
    if values.size and not (values.flags.c_contiguous and values.dtype == dtype):
        count = max(1, CHUNK_BYTES // max(1, dtype.itemsize))
        pieces = np.nditer(values, ["external_loop", "buffered"], op_dtypes=[dtype], order="C", buffersize=count)
    for piece in pieces:
        data = as_bytes(np.ascontiguousarray(piece))
        for offset in range(0, len(data), CHUNK_BYTES):
            yield data[offset : offset + CHUNK_BYTES]


def upload(connection: Connection, address: int, size: int, data: Iterable[memoryview], *, held: bool) -> Steps[None]:
    """`held` says that the range is an array's, so that no Write can fail and only a few need a reply."""
    pieces, rest = iter(data), memoryview(b"")

    def read(_: int, into: memoryview) -> None:
        nonlocal rest
        while into:
            rest = rest or next(pieces)
            count = min(len(rest), len(into))
            into[:count] = rest[:count]
            into, rest = into[count:], rest[count:]

    if not (yield from _through_heap(connection, address, size, read=read)):
        yield from _stream_up(connection, address, size, pieces, held)


def upload_from(connection: Connection, address: int, size: int, read: Mover) -> Steps[None]:
    """For bytes that are not in this process: `read` fills a buffer with those from an offset."""

    def pieces() -> Iterator[memoryview]:
        buffer = np.empty(min(size, CHUNK_BYTES), np.uint8).data
        for offset in range(0, size, CHUNK_BYTES):
            read(offset, piece := buffer[: size - offset])
            yield piece

    if not (yield from _through_heap(connection, address, size, read=read)):
        yield from _stream_up(connection, address, size, pieces(), False)


def download(connection: Connection, address: int, into: memoryview) -> Steps[None]:
    def write(offset: int, data: memoryview) -> None:  # numpy lets the reader thread run meanwhile
        np.frombuffer(into, np.uint8, len(data), offset)[:] = np.frombuffer(data, np.uint8)

    return download_to(connection, address, len(into), write)


def download_to(connection: Connection, address: int, size: int, write: Mover) -> Steps[None]:
    """`write` takes the bytes from an offset, in order."""
    arrived: deque[memoryview] = deque()

    def store(offset: int) -> None:
        write(offset, arrived.popleft())

    def requests() -> Iterator[_Request]:
        for offset in range(0, size, CHUNK_BYTES):
            count = min(CHUNK_BYTES, size - offset)
            yield _Request(connection.fetch(address + offset, count, arrived.append), count, partial(store, offset))

    if not (yield from _through_heap(connection, address, size, write=write)):
        yield from _pipeline(connection, "download", address, size, requests(), window=16)


def _stream_up(connection: Connection, address: int, size: int, data: Iterable[memoryview], held: bool) -> Steps[None]:
    def requests() -> Iterator[_Request]:
        at = acknowledged = address
        for chunk in data:
            start, at = at, at + len(chunk)
            acknowledge = not held or at == address + size or at - acknowledged >= 4 * CHUNK_BYTES
            if reply := connection.write(start, chunk, acknowledge):
                yield _Request(reply, at - acknowledged)
                acknowledged = at

    return _pipeline(connection, "upload", address, size, requests(), window=3 if held else 8)


def _through_heap(
    connection: Connection, address: int, size: int, *, read: Mover | None = None, write: Mover | None = None
) -> Steps[bool]:
    """Two plain copies, one here and one in the worker, side by side. False if the stream must serve instead."""
    heap = connection.heap if size >= _LEAST_STAGED_BYTES else None
    if heap is None or not heap.staging_lock.acquire(blocking=False):
        return False
    step = len(heap.staging) // _STAGES
    last: Reply | None = None

    def requests() -> Iterator[_Request]:
        nonlocal last
        for offset in range(0, size, step):
            at, count = offset % (_STAGES * step), min(step, size - offset)
            part = heap.staging[at : at + count]
            if read:
                read(offset, part)
            stage = pb.Stage(address=address + offset, size=count, offset=at, write=bool(read))
            last = connection.call(pb.Command(stage=stage))
            yield _Request(last, count, partial(write, offset, part) if write else None)

    try:
        yield from _pipeline(connection, "upload" if read else "download", address, size, requests(), _STAGES)
    finally:
        if last is None or last.done or connection.error:
            heap.staging_lock.release()
        else:  # after an error or an interruption, once the server is past what it has been sent
            connection.call(pb.Command(stage=pb.Stage()), lambda _: heap.staging_lock.release())
    return True


def copy(connection: Connection, destination: int, source: int, size: int) -> Steps[None]:
    def requests() -> Iterator[_Request]:
        offsets = range(0, size, _DEVICE_CHUNK_BYTES)
        for offset in reversed(offsets) if destination > source else offsets:  # the ranges may overlap
            part = min(_DEVICE_CHUNK_BYTES, size - offset)
            command = pb.Command(copy=pb.Copy(destination=destination + offset, source=source + offset, size=part))
            yield _Request(connection.call(command), part)

    _check_range(source, size)
    return _pipeline(connection, "copy", destination, size, requests())


def fill(connection: Connection, address: int, size: int, pattern: bytes) -> Steps[None]:
    def requests() -> Iterator[_Request]:
        step = _DEVICE_CHUNK_BYTES - _DEVICE_CHUNK_BYTES % len(pattern)
        for offset in range(0, size, step):
            part = min(step, size - offset)
            command = pb.Command(fill=pb.Fill(address=address + offset, size=part, pattern=pattern))
            yield _Request(connection.call(command), part)

    if not 0 < len(pattern) <= CHUNK_BYTES or size % len(pattern):
        raise InvalidArgument(f"cannot fill {size:,} bytes with a pattern of {len(pattern):,}")
    return _pipeline(connection, "fill", address, size, requests())


def _check_range(address: int, size: int) -> None:
    if not 0 <= address <= address + size < 1 << 64:
        raise InvalidArgument(f"{size:,} bytes at {address:#x} are not a range of device memory")


def _pipeline(
    connection: Connection, what: str, address: int, size: int, requests: Iterator[_Request], window: int = 4
) -> Steps[None]:
    """Keep up to `window` requests unanswered. Half of them are renewed at a time, so small ones share a message."""
    _check_range(address, size)
    connection.check()
    progress, trace = connection.progress, connection.trace
    started, traced_from = time.monotonic(), trace.now() if trace else 0
    unanswered: deque[_Request] = deque()
    done = 0
    try:
        while True:
            if len(unanswered) <= (window + 1) // 2:
                unanswered += itertools.islice(requests, window - len(unanswered))
            if not unanswered:
                break
            reply, part, then = unanswered.popleft()
            yield from reply.get()
            if then:
                then()
            done += part
            progress.transfer(what, done, size, time.monotonic() - started)
    finally:
        progress.clear()
    if trace:
        trace.span(HOST, "transfers", "transfer", what, traced_from, trace.now(), bytes=size, address=hex(address))
