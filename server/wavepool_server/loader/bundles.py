"""Finds the code objects in what compilers wrap them in.

The wrappers are clang's offload bundle (HIP), plain or compressed; LLVM's offload binary (OpenMP); and a host
executable, library or object that has either in a section.
"""

import re
import struct
import sys
import zlib
from collections.abc import Iterator

from wavepool.errors import InvalidCodeObject
from wavepool_server.loader import code_object
from wavepool_server.loader.code_object import CodeObject
from wavepool_server.loader.elf import EM_AMDGPU, MAGIC, Elf, cut, record, text

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_UNPACKED_BYTES = 256 << 20
MAX_ENTRIES = 4096
MAX_NESTING = 4

_BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__"
_COMPRESSED = b"CCOB"
_OFFLOAD_BINARY = b"\x10\xff\x10\xad"
_BITCODE = b"BC\xc0\xde"
_HOST_SECTIONS = (".hip_fatbin", ".llvm.offloading")
_NOT_PADDING = re.compile(rb"[^\0]")

_COUNT = struct.Struct("<24xQ")
_BUNDLE_ENTRY = struct.Struct("<QQQ")
_COMPRESSED_START = struct.Struct("<4xHH")
# By version; the field is the unpacked size. Total size and hash are skipped, as the stream marks its own end.
_COMPRESSED_HEADERS = {1: struct.Struct("<8xI8x"), 2: struct.Struct("<12xI8x"), 3: struct.Struct("<16xQ8x")}
_OFFLOAD_HEADER = struct.Struct("<4xIQQQ")
_OFFLOAD_ENTRY = struct.Struct("<24xQQ")
_CHUNK = 1 << 16


def select(data: bytes | memoryview, target: str, limit: int = MAX_UNPACKED_BYTES) -> list[CodeObject]:
    """The parsed code objects in `data` that run on `target`: at least one, and one for each translation unit.

    `limit` bounds the bytes that compressed bundles may unpack to.
    """
    found = images(data, limit)
    chosen = [image for name, image in found if name == target]
    chosen = chosen or [image for name, image in found if code_object.runs_on(name, target)]
    if not chosen:
        names = ", ".join(sorted({name for name, _ in found}))
        raise InvalidCodeObject(f"the code is built for {names}, but the agent is {target}")
    return [code_object.parse(image) for image in chosen]


def images(data: bytes | memoryview, limit: int = MAX_UNPACKED_BYTES) -> list[tuple[str, memoryview]]:
    """The target and bytes of each code object in `data`, which may itself be one. Never empty."""
    search = _Search(limit)
    found = list(search.within(memoryview(data), 0))
    if not found and search.saw_bitcode:
        raise InvalidCodeObject("the device code is LLVM bitcode, not a code object: link it first")
    if not found:
        raise InvalidCodeObject("the bundle holds no AMDGPU code object")
    return found


class _Search:
    """Entries may overlap, so their number and total size are bounded over the whole search."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._unpacked = 0
        self._entries = 0
        self.saw_bitcode = False

    def within(self, data: memoryview, depth: int) -> Iterator[tuple[str, memoryview]]:
        if depth > MAX_NESTING:
            raise InvalidCodeObject(f"bundles are nested more than {MAX_NESTING} deep")
        if data[:4] == MAGIC:
            elf = Elf(data)
            if elf.machine == EM_AMDGPU:
                yield code_object.processor(elf), data
            elif depth == 0:
                yield from self._host_binary(elf)
        elif data[:4] == _BITCODE:
            self.saw_bitcode = True
        elif data[:24] == _BUNDLE or data[:4] in (_COMPRESSED, _OFFLOAD_BINARY):
            for entry in self._run_of_wrappers(data):
                yield from self.within(entry, depth + 1)
        elif depth == 0:
            start = f"it starts with {bytes(data[:8])!r}" if data else "it is empty"
            raise InvalidCodeObject(f"not an ELF code object, an offload bundle or a host binary: {start}")

    def _host_binary(self, elf: Elf) -> Iterator[tuple[str, memoryview]]:
        named = elf.named_sections()
        sections = [named[name] for name in _HOST_SECTIONS if name in named]
        if not sections:
            raise InvalidCodeObject(f"a host object for {code_object.describe_machine(elf)} with no AMDGPU code in it")
        for section in sections:
            yield from self.within(elf.contents(section), 1)

    def _run_of_wrappers(self, data: memoryview) -> Iterator[memoryview]:
        """A linker joins the wrappers of several translation units, with zeros between them."""
        while start := _NOT_PADDING.search(data):
            data = data[start.start() :]
            self._count(1)
            if data[:24] == _BUNDLE:
                entries, size = self._bundle(data)
            elif data[:4] == _COMPRESSED:
                entries, size = self._compressed(data)
            elif data[:4] == _OFFLOAD_BINARY:
                entries, size = self._offload_binary(data)
            else:
                raise InvalidCodeObject(f"a bundle is followed by stray bytes: {bytes(data[:8])!r}")
            if sum(map(len, entries)) > size and data[:4] != _COMPRESSED:
                raise InvalidCodeObject("the entries of a bundle overlap")
            yield from entries
            data = data[size:]

    def _count(self, entries: int) -> None:
        self._entries += entries
        if self._entries > MAX_ENTRIES:
            raise InvalidCodeObject(f"more than {MAX_ENTRIES} bundle entries")

    def _bundle(self, data: memoryview) -> tuple[list[memoryview], int]:
        (count,) = record(_COUNT, data, 0, "the bundle's header")
        self._count(count)
        entries, at, end = [], _COUNT.size, 0
        for _ in range(count):
            offset, size, name_size = record(_BUNDLE_ENTRY, data, at, "the bundle's table of entries")
            name = text(cut(data, at + _BUNDLE_ENTRY.size, name_size, "a bundle entry's name")[:100])
            at += _BUNDLE_ENTRY.size + name_size
            if size:
                entries.append(cut(data, offset, size, f"bundle entry {name!r}"))
                end = max(end, offset + size)
        return entries, max(at, end)

    def _compressed(self, data: memoryview) -> tuple[list[memoryview], int]:
        version, method = record(_COMPRESSED_START, data, 0, "the compressed bundle's header")
        if version not in _COMPRESSED_HEADERS or method > 1:
            raise InvalidCodeObject(f"compressed bundle version {version} with method {method} is not supported")
        header = _COMPRESSED_HEADERS[version]
        (size,) = record(header, data, 0, "the compressed bundle's header")
        self._unpacked += size
        if self._unpacked > self._limit:
            raise InvalidCodeObject(f"the bundle unpacks to {self._unpacked} bytes; the limit is {self._limit}")
        stream = zstd.ZstdDecompressor() if method else zlib.decompressobj()
        unpacked, at = bytearray(), header.size
        try:
            while not stream.eof and at < len(data) and len(unpacked) <= size:
                chunk = data[at : at + _CHUNK]
                unpacked += stream.decompress(chunk, size + 1 - len(unpacked))
                at += len(chunk)
        except (zlib.error, zstd.ZstdError) as error:
            raise InvalidCodeObject(f"the compressed bundle is corrupt: {error}") from None
        if not stream.eof or len(unpacked) != size:
            raise InvalidCodeObject(f"the compressed bundle is truncated or does not unpack to its {size} bytes")
        return [memoryview(unpacked).toreadonly()], at - len(stream.unused_data)

    def _offload_binary(self, data: memoryview) -> tuple[list[memoryview], int]:
        version, size, entry_at, _ = record(_OFFLOAD_HEADER, data, 0, "the offload binary's header")
        if version != 1:
            raise InvalidCodeObject(f"offload binary version {version} is not supported")
        binary = cut(data, 0, size, "the offload binary")
        image_at, image_size = record(_OFFLOAD_ENTRY, binary, entry_at, "the offload binary's entry")
        return [cut(binary, image_at, image_size, "the offload binary's image")], size
