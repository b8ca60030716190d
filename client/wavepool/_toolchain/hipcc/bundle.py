"""Clang's offload bundles, in which a HIP program carries its code for each target."""

import mmap
import platform
import struct
from collections.abc import Iterator, Mapping

MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
ALIGNMENT = 4096
# The kinds of entry: finished code objects, and bitcode that awaits a device link.
LINKED = "hipv4-amdgcn-amd-amdhsa--"
RELOCATABLE = "hip-amdgcn-amd-amdhsa--"

_COUNT = struct.Struct("<Q")
_ENTRY = struct.Struct("<QQQ")  # offset, size, length of the name


def pack(kind: str, images: Mapping[str, bytes]) -> bytes:
    """Bundle one image for each target, after the empty entry for the host that every bundle has."""
    return join({f"host-{platform.machine()}-unknown-linux--": b""} | {kind + key: images[key] for key in images})


def join(entries: Mapping[str, bytes]) -> bytes:
    header = bytearray(MAGIC + _COUNT.pack(len(entries)))
    start = len(header) + sum(_ENTRY.size + len(name) for name in entries)
    body = bytearray()
    for name, image in entries.items():
        body += bytes(-(start + len(body)) % ALIGNMENT)
        header += _ENTRY.pack(start + len(body), len(image), len(name)) + name.encode()
        body += image
    return bytes(header + body)


def relocatable_images(data: mmap.mmap) -> Iterator[tuple[str, bytes]]:
    """The target and bitcode of each relocatable entry, in all the bundles that an object or archive holds."""
    start = -1
    while (start := data.find(MAGIC, start + 1)) >= 0:
        at = start + len(MAGIC) + _COUNT.size
        for _ in range(int.from_bytes(data[at - _COUNT.size : at], "little")):
            if at + _ENTRY.size > len(data):
                break
            offset, size, length = _ENTRY.unpack_from(data, at)
            at += _ENTRY.size + length
            if max(at, start + offset + size) > len(data):  # The magic was only a string in someone's code.
                break
            if (name := data[at - length : at]).startswith(RELOCATABLE.encode()):
                yield name.decode().removeprefix(RELOCATABLE), data[start + offset : start + offset + size]
