"""Lets the "global-uninit" checker follow tensors from `torch.empty`.

PyTorch writes to them out of our sight. So they start full of a dword that no arithmetic gives, and wherever a launch
still finds that, nothing has written.
"""

import contextlib
import ctypes
import weakref
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from wavepool._triton.operands import host_bytes

if TYPE_CHECKING:
    from torch import UntypedStorage

DWORD = 0x7FFB7FD3  # a NaN as float16, bfloat16, float32 and float64
_CHANCE_FROM = 1 << 16  # among this many dwords or more, one alone may be an accident of random bits

_askers: list[Callable[[], bool]] = []
_storages: "weakref.WeakValueDictionary[int, UntypedStorage]" = weakref.WeakValueDictionary()


@contextlib.contextmanager
def when(wanted: Callable[[], bool]) -> Iterator[None]:
    _askers.append(wanted)
    try:
        yield
    finally:
        _askers.remove(wanted)


def apply(storage: "UntypedStorage") -> None:
    if storage.nbytes() >= 4 and _askers and _askers[-1]():
        start, dwords = storage.data_ptr(), np.full(storage.nbytes() // 4, DWORD, np.uint32)
        ctypes.memmove(start, dwords.ctypes.data, dwords.nbytes)
        _storages[start] = storage


def remains_in(start: int, end: int) -> bool:
    """Of a storage's bounds."""
    if start not in _storages:
        return False
    dwords = host_bytes(start, end - (end - start) % 4).view(np.uint32)
    if np.count_nonzero(dwords == DWORD) > (len(dwords) >= _CHANCE_FROM):
        return True
    del _storages[start]
    return False
