"""An array's values as text, for notebooks. Of a large one, only the corners that numpy would print are fetched."""

import contextlib
import itertools
import math

import numpy as np

from wavepool._api.context import Context
from wavepool._wire import transfer
from wavepool._wire.waiting import block
from wavepool.errors import Deadlock, Error, Timeout

_EDGE = 3
_WHOLE = 1000  # elements that are shown in full
_MOST_READS = 4096
_PATIENCE_SECONDS = 2.0


def preview(context: Context, address: int, shape: tuple[int, ...], dtype: np.dtype) -> str:
    """Never raises and never waits long. A fault is left for the program to meet."""
    try:
        for ring in context.default_rings:
            with contextlib.suppress(Timeout, Deadlock):
                block(ring.drain(_PATIENCE_SECONDS))
            if ring.unfinished:
                return "(kernels are still running)"
            if ring.error and not ring.reported:
                return f"(a launch has failed: {ring.error})"
        return _text(context, address, shape, dtype)
    except Error as error:
        return f"({error})"


def _text(context: Context, address: int, shape: tuple[int, ...], dtype: np.dtype) -> str:
    if math.prod(shape) <= _WHOLE:
        values = np.empty(shape, dtype)
        block(transfer.download(context.connection, address, transfer.as_bytes(values)))
        return np.array2string(values, threshold=_WHOLE)
    # One element between the edges stands for all that are left out.
    kept = [[*range(min(size, _EDGE + 1)), *range(max(_EDGE + 1, size - _EDGE), size)] for size in shape]
    if math.prod(map(len, kept[:-1])) > _MOST_READS:
        return "(too many dimensions to show)"
    values = np.empty([len(indices) for indices in kept], dtype)
    head, replies = min(shape[-1], _EDGE + 1), []
    for row, outer in zip(values.reshape(-1, len(kept[-1])), itertools.product(*kept[:-1]), strict=True):
        start = address + int(np.ravel_multi_index((*outer, 0), shape)) * dtype.itemsize
        replies.append(context.connection.read(start, transfer.as_bytes(row[:head])))
        if len(row) > head:
            tail = start + kept[-1][head] * dtype.itemsize
            replies.append(context.connection.read(tail, transfer.as_bytes(row[head:])))
    for reply in replies:
        block(reply.get())
    return np.array2string(values, threshold=0, edgeitems=_EDGE)
