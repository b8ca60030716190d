"""Maps files that several processes share. Unlike mmap.mmap, a mapping made here holds no descriptor."""

import ctypes
import mmap
import os
import weakref

import numpy as np
from numpy.typing import NDArray

from wavepool.errors import OutOfMemory

Bytes = NDArray[np.uint8]

libc = ctypes.CDLL(None, use_errno=True)
libc.mmap.restype = ctypes.c_long
libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long]
libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
libc.madvise.argtypes = libc.mprotect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]


class File:
    """Stays open while anything refers to it, so that no thread can use a descriptor that has been reused."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        weakref.finalize(self, os.close, descriptor).atexit = False


class _Mapping:
    def __init__(self, address: int, size: int, discard: bool) -> None:
        self.__array_interface__ = {"data": (address, False), "shape": (size,), "typestr": "u1", "version": 3}
        weakref.finalize(self, _unmap, address, size, discard).atexit = False


def map_file(file: File, offset: int, size: int, *, discard: bool = False) -> Bytes:
    """Mapped while any view refers to it. With `discard`, the file then loses those pages."""
    address = libc.mmap(None, size, mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED, file.descriptor, offset)
    if address == -1:
        raise OutOfMemory(f"cannot map {size:,} bytes: {os.strerror(ctypes.get_errno())}")
    return np.asarray(_Mapping(address, size, discard))


def whole_pages(size: int) -> int:
    return size + -size % mmap.PAGESIZE


def _unmap(address: int, size: int, discard: bool) -> None:
    if discard:
        libc.madvise(address, size, mmap.MADV_REMOVE)
    libc.munmap(address, size)
