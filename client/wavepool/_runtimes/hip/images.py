"""Finds where a code object or a bundle ends. HIP's calls are given only its start."""

import mmap

from wavepool._runtimes.hip.status import Refusal, Status
from wavepool._runtimes.process import BadAddress, Process

_BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__"
_MAX_ENTRIES = 4096
_NO_BITS = 8


def read(process: Process, address: int, limit: int) -> bytes:
    size = _size(process, address)
    if size > limit:
        reason = f"an image of {size:,} bytes is past the server's limit on object size, {limit:,}"
        raise Refusal(Status.hipErrorOutOfMemory, reason, loud=True)
    return process.read(address, size)


def _size(process: Process, address: int) -> int:
    magic = process.read(address, 4)
    if magic == b"\x7fELF":
        table, stride, count = process.unpack("40xQ10xHH", address)
        sections = (process.unpack("4xI16xQQ", address + table + index * stride) for index in range(count))
        return int(max([table + stride * count, *(at + size for kind, at, size in sections if kind != _NO_BITS)]))
    if magic == b"CCOB":
        (version,) = process.unpack("4xH", address)
        (size,) = process.unpack("8xQ" if version > 2 else "8xI", address)
        # The first version states only the size when unpacked.
        return int(size) if version > 1 else _readable(process, address, size + mmap.PAGESIZE)
    if magic == _BUNDLE[:4]:
        (count,) = process.unpack("Q", address + len(_BUNDLE))
        at = end = len(_BUNDLE) + 8
        for _ in range(min(count, _MAX_ENTRIES)):
            offset, size, name_size = process.unpack("3Q", address + at)
            at += 24 + name_size
            end = max(end, at, offset + size)
        return end
    raise Refusal(Status.hipErrorInvalidImage, "the image is neither a code object nor an offload bundle", loud=True)


def _readable(process: Process, address: int, most: int) -> int:
    try:
        process.read(address, most)
    except BadAddress as error:
        return error.address - address
    return most
