"""Moving bytes to, from and within device memory, a window of chunks at a time, so that memory stays bounded."""

import itertools
import time
from collections import deque
from collections.abc import Iterable, Iterator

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

    def requests() -> Iterator[tuple[Reply, int]]:
        at = acknowledged = address
        for chunk in data:
            start, at = at, at + len(chunk)
            acknowledge = not held or at == address + size or at - acknowledged >= 4 * CHUNK_BYTES
            if reply := connection.write(start, chunk, acknowledge):
                yield reply, at - acknowledged
                acknowledged = at

    return _pipeline(connection, "upload", address, size, requests(), window=3 if held else 8)


def download(connection: Connection, address: int, into: memoryview) -> Steps[None]:
    def requests() -> Iterator[tuple[Reply, int]]:
        for offset in range(0, len(into), CHUNK_BYTES):
            part = into[offset : offset + CHUNK_BYTES]
            yield connection.read(address + offset, part), len(part)

    return _pipeline(connection, "download", address, len(into), requests(), window=32)


def copy(connection: Connection, destination: int, source: int, size: int) -> Steps[None]:
    def requests() -> Iterator[tuple[Reply, int]]:
        offsets = range(0, size, _DEVICE_CHUNK_BYTES)
        for offset in reversed(offsets) if destination > source else offsets:  # the ranges may overlap
            part = min(_DEVICE_CHUNK_BYTES, size - offset)
            command = pb.Command(copy=pb.Copy(destination=destination + offset, source=source + offset, size=part))
            yield connection.call(command), part

    _check_range(source, size)
    return _pipeline(connection, "copy", destination, size, requests())


def fill(connection: Connection, address: int, size: int, pattern: bytes) -> Steps[None]:
    def requests() -> Iterator[tuple[Reply, int]]:
        step = _DEVICE_CHUNK_BYTES - _DEVICE_CHUNK_BYTES % len(pattern)
        for offset in range(0, size, step):
            part = min(step, size - offset)
            command = pb.Command(fill=pb.Fill(address=address + offset, size=part, pattern=pattern))
            yield connection.call(command), part

    if not 0 < len(pattern) <= CHUNK_BYTES or size % len(pattern):
        raise InvalidArgument(f"cannot fill {size:,} bytes with a pattern of {len(pattern):,}")
    return _pipeline(connection, "fill", address, size, requests())


def _check_range(address: int, size: int) -> None:
    if not 0 <= address <= address + size < 1 << 64:
        raise InvalidArgument(f"{size:,} bytes at {address:#x} are not a range of device memory")


def _pipeline(
    connection: Connection, what: str, address: int, size: int, requests: Iterator[tuple[Reply, int]], window: int = 4
) -> Steps[None]:
    """Keep up to `window` requests unanswered. Half of them are renewed at a time, so small ones share a message."""
    _check_range(address, size)
    connection.check()
    progress, trace = connection.progress, connection.trace
    started, traced_from = time.monotonic(), trace.now() if trace else 0
    unanswered: deque[tuple[Reply, int]] = deque()
    done = 0
    try:
        while True:
            if len(unanswered) <= (window + 1) // 2:
                unanswered += itertools.islice(requests, window - len(unanswered))
            if not unanswered:
                break
            reply, part = unanswered.popleft()
            yield from reply.get()
            done += part
            progress.transfer(what, done, size, time.monotonic() - started)
    finally:
        progress.clear()
    if trace:
        trace.span(HOST, "transfers", "transfer", what, traced_from, trace.now(), bytes=size, address=hex(address))
