"""Copies a launch's tensors to the device and back.

Whole storages are copied, and those that overlap are copied as one, so views and aliases relate as they do on the host.
"""

import bisect
import ctypes

import numpy as np

from wavepool._api.array import Array
from wavepool._triton import poison
from wavepool._triton.buffers import Buffer, Pool
from wavepool._triton.operands import Operand, host_bytes

_ALIGNMENT = 16  # Triton compiles a kernel for whether its pointers are multiples of this
_COMPARED_BYTES = 16 << 20

_memcmp = ctypes.CDLL(None).memcmp
_memcmp.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t]


class Staging:
    def __init__(self, pool: Pool, operands: list[Operand], at_host_addresses: bool, unit: int) -> None:
        """Kernels reach memory at the host's addresses more slowly. Each copy ends at a multiple of `unit` bytes."""
        self._pool = pool
        self._unit = unit
        self._at_host_addresses = at_host_addresses
        self._starts: list[int] = []
        self._ends: list[int] = []
        for start, end in sorted((each.start, each.end) for each in operands if not isinstance(each.value, Array)):
            if self._ends and start < self._ends[-1]:
                self._ends[-1] = max(end, self._ends[-1])
            else:
                self._starts.append(start)
                self._ends.append(end)
        self._buffers: list[Buffer] = []
        for start, end in zip(self._starts, self._ends, strict=True):
            take = pool.take_poisoned if poison.remains_in(start, end) else pool.take
            self._buffers.append(buffer := take(start % _ALIGNMENT + end - start + -end % unit))
            buffer.send(start % _ALIGNMENT, host_bytes(start, end))

    def show(self) -> None:
        if self._at_host_addresses:
            for start, buffer in zip(self._starts, self._buffers, strict=True):
                buffer.show_at(start, start % _ALIGNMENT)

    def address(self, operand: Operand) -> int:
        """Of its first element, for the kernel."""
        if self._at_host_addresses or isinstance(operand.value, Array):
            return operand.pointer
        index = bisect.bisect(self._starts, operand.start) - 1
        start = self._starts[index]
        return self._buffers[index].array.address + start % _ALIGNMENT + operand.pointer - start

    def view(self, operand: Operand) -> Array | int:
        """The same pointer as a slice, to whose extent the "bounds" checker holds a kernel."""
        if isinstance(operand.value, Array):
            return operand.value
        if self._at_host_addresses or not operand.nbytes:
            return self.address(operand)
        array = self._buffers[bisect.bisect(self._starts, operand.start) - 1].array
        start = self.address(operand) - array.address
        end = start + operand.nbytes
        return self.address(operand) if start % self._unit else array[start : end + -end % self._unit]

    def write_back(self) -> None:
        """Only what has changed, since an input may be in read-only memory."""
        for start, result in zip(self._starts, self._results(), strict=True):
            source = result.__array_interface__["data"][0]
            for offset in range(0, len(result), _COMPARED_BYTES):
                size = min(_COMPARED_BYTES, len(result) - offset)
                if _memcmp(start + offset, source + offset, size):
                    ctypes.memmove(start + offset, source + offset, size)

    def peek(self, operands: list[Operand]) -> dict[str, np.ndarray]:
        """What each tensor would hold after `write_back`."""
        results, values = [result.copy() for result in self._results()], {}
        for each in operands:
            if not isinstance(each.value, Array):
                index, dtype = bisect.bisect(self._starts, each.start) - 1, each.dtype
                offset, strides = each.pointer - self._starts[index], [step * dtype.itemsize for step in each.strides]
                values[each.name] = np.ndarray(tuple(each.value.shape), dtype, results[index].data, offset, strides)
        return values

    def release(self, reuse: bool) -> None:
        """Buffers that a kernel may still be writing are not for `reuse`."""
        while self._buffers:
            buffer = self._buffers.pop()
            if self._at_host_addresses:
                buffer.hide()
            if reuse and not buffer.poisoned:
                self._pool.give(buffer)

    def _results(self) -> list[np.ndarray]:
        contents = self._pool.fetch(self._buffers)
        ranges = zip(self._starts, self._ends, contents, strict=True)
        return [data[start % _ALIGNMENT :][: end - start] for start, end, data in ranges]
