"""Finds the code objects in what compilers wrap them in.

The wrappers are clang's offload bundle (HIP), plain or compressed; LLVM's offload binary (OpenMP); and a host
executable, library or object that has either in a section.
"""

import re
import struct
import sys
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from wavepool.errors import InvalidCodeObject
from wavepool_server.isa.targets import Target
from wavepool_server.loader import code_object
from wavepool_server.loader.code_object import CodeObject
from wavepool_server.loader.elf import EM_AMDGPU, MAGIC, Elf, cut, record, text
from wavepool_server.loader.target_id import TargetId

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_UNPACKED_BYTES = 256 << 20
MAX_ENTRIES = 1 << 16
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


class Image(NamedTuple):
    """One code object, not yet parsed."""

    target: TargetId
    data: memoryview
    unit: int  # the same for all that were built from one translation unit, of which an agent takes one


class Selection(NamedTuple):
    objects: list[CodeObject]
    left_out: int  # translation units with no code for the agent


def select(
    data: bytes | memoryview, target: Target, limit: int = MAX_UNPACKED_BYTES, *, strict: bool = False
) -> Selection:
    """The code that runs on `target`: the best fit from each translation unit that has one. Never empty.

    `limit` bounds the bytes that compressed bundles may unpack to. Unless `strict`, an object that comes alone may have
    any xnack setting: that only decides whether code survives a page fault, and there are none.
    """
    found = images(data, limit)
    alone = not strict and len(found[0].data) == len(data)
    units: dict[int, list[tuple[int, Image]]] = {}
    for image in found:
        fit = (image.target.without("xnack") if alone else image.target).fit(target)
        units.setdefault(image.unit, []).append((fit, image))
    best = (max(candidates, key=lambda candidate: candidate[0]) for candidates in units.values())
    chosen = [image for fit, image in best if fit]
    if not chosen:
        names = sorted({str(image.target) for image in found})
        same_chip = any(image.target.processor in (target.name, target.generic) for image in found)
        agent = TargetId.of_agent(target) if same_chip else target.name
        raise InvalidCodeObject(f"the code is built for {', '.join(names)}, but the agent is {agent}")
    return Selection([code_object.parse(image.data) for image in chosen], len(units) - len(chosen))


def images(data: bytes | memoryview, limit: int = MAX_UNPACKED_BYTES) -> list[Image]:
    """Each code object in `data`, which may itself be one. Never empty."""
    search = _Search(limit)
    found = list(search.within(memoryview(data), 0))
    if not found and search.saw_bitcode:
        raise InvalidCodeObject("the device code is LLVM bitcode, not a code object: link it first")
    if not found:
        raise InvalidCodeObject("the bundle holds no AMDGPU code object")
    return found


class _Entry(NamedTuple):
    data: memoryview
    name: str = ""


class _Search:
    """Entries may overlap, so their number and total size are bounded over the whole search."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._unpacked = 0
        self._entries = 0
        self._unit = 0
        self._in_unit: set[str] = set()
        self.saw_bitcode = False

    def within(self, data: memoryview, depth: int, name: str = "") -> Iterator[Image]:
        if depth > MAX_NESTING:
            raise InvalidCodeObject(f"bundles are nested more than {MAX_NESTING} deep")
        if data[:4] == MAGIC:
            elf = Elf(data)
            if elf.machine == EM_AMDGPU:
                yield self._image(elf, name)
            elif depth == 0:
                yield from self._host_binary(elf)
        elif data[:4] == _BITCODE:
            self.saw_bitcode = True
        elif data[:24] == _BUNDLE or data[:4] in (_COMPRESSED, _OFFLOAD_BINARY):
            for entry in self._run_of_wrappers(data):
                yield from self.within(entry.data, depth + 1, entry.name)
        elif depth == 0:
            start = f"it starts with {bytes(data[:8])!r}" if data else "it is empty"
            raise InvalidCodeObject(f"not an ELF code object, an offload bundle or a host binary: {start}")

    def _image(self, elf: Elf, name: str) -> Image:
        """The entry's name may specify features that the object leaves open."""
        own = TargetId.of_object(elf)
        target = own._replace(features=TargetId.parse(name).features | own.features)
        if str(target) in self._in_unit:  # offload binaries have nothing else to mark where a unit ends
            self._next_unit()
        self._in_unit.add(str(target))
        return Image(target, elf.data, self._unit)

    def _next_unit(self) -> None:
        self._unit += 1
        self._in_unit.clear()

    def _host_binary(self, elf: Elf) -> Iterator[Image]:
        # An object that is not linked yet may have each entry of its bundle in a section, named after the entry.
        sections = [
            (name, section)
            for name, _, section in elf.sections_with_names()
            if name in _HOST_SECTIONS or name.startswith(_BUNDLE.decode())
        ]
        if not sections:
            raise InvalidCodeObject(f"a host object for {code_object.describe_machine(elf)} with no AMDGPU code in it")
        self._count(len(sections))
        if sum(section.size for _, section in sections) > len(elf.data):
            raise InvalidCodeObject("the sections that hold device code overlap")
        for name, section in sections:
            yield from self.within(elf.contents(section), 1, name)

    def _run_of_wrappers(self, data: memoryview) -> Iterator[_Entry]:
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
            if sum(len(entry.data) for entry in entries) > size and data[:4] != _COMPRESSED:
                raise InvalidCodeObject("the entries of a bundle overlap")
            yield from entries
            data = data[size:]

    def _count(self, entries: int) -> None:
        self._entries += entries
        if self._entries > MAX_ENTRIES:
            raise InvalidCodeObject(f"more than {MAX_ENTRIES} bundle entries")

    def _bundle(self, data: memoryview) -> tuple[list[_Entry], int]:
        (count,) = record(_COUNT, data, 0, "the bundle's header")
        self._count(count)
        self._next_unit()
        entries, at, end = [], _COUNT.size, 0
        for _ in range(count):
            offset, size, name_size = record(_BUNDLE_ENTRY, data, at, "the bundle's table of entries")
            name = text(cut(data, at + _BUNDLE_ENTRY.size, name_size, "a bundle entry's name")[:100])
            at += _BUNDLE_ENTRY.size + name_size
            if size:
                entries.append(_Entry(cut(data, offset, size, f"bundle entry {name!r}"), name))
                end = max(end, offset + size)
        return entries, max(at, end)

    def _compressed(self, data: memoryview) -> tuple[list[_Entry], int]:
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
        return [_Entry(memoryview(unpacked).toreadonly())], at - len(stream.unused_data)

    def _offload_binary(self, data: memoryview) -> tuple[list[_Entry], int]:
        version, size, entry_at, _ = record(_OFFLOAD_HEADER, data, 0, "the offload binary's header")
        if version != 1:
            raise InvalidCodeObject(f"offload binary version {version} is not supported")
        binary = cut(data, 0, size, "the offload binary")
        image_at, image_size = record(_OFFLOAD_ENTRY, binary, entry_at, "the offload binary's entry")
        return [_Entry(cut(binary, image_at, image_size, "the offload binary's image"))], size
