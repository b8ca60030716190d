"""Just enough of 64-bit little-endian ELF to load untrusted files quickly.

Every offset and count is checked against the file before it is used, so work is linear in the file's size.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from wavepool.errors import InvalidCodeObject

MAGIC = b"\x7fELF"
EM_AMDGPU = 224
SHT_NOBITS = 8
MAX_NAME_BYTES = 1 << 16

_HEADER = struct.Struct("<4xBBxBB7xHH4x8xQQI2xHHHHH")
_PROGRAM_HEADER = struct.Struct("<IIQQ8xQQ8x")
_SECTION = struct.Struct("<IIQQQQIIQ8x")


class ProgramHeader(NamedTuple):
    type: int
    flags: int
    offset: int
    address: int
    file_size: int
    memory_size: int


class Section(NamedTuple):
    name_offset: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int


def cut(data: memoryview, offset: int, size: int, what: str) -> memoryview:
    """The `size` bytes at `offset`, all of which must be there."""
    if offset + size > len(data):
        raise InvalidCodeObject(f"truncated: {what} would end at byte {offset + size}, but there are only {len(data)}")
    return data[offset : offset + size]


def record(layout: struct.Struct, data: memoryview, offset: int, what: str) -> tuple[int, ...]:
    return layout.unpack(cut(data, offset, layout.size, what))


def records(layout: struct.Struct, data: memoryview, what: str) -> Iterator[tuple[int, ...]]:
    if len(data) % layout.size:
        raise InvalidCodeObject(f"{what} has {len(data)} bytes, which is not a multiple of {layout.size}")
    return layout.iter_unpack(data)


def text(raw: bytes | memoryview) -> str:
    return str(raw, "utf-8", "replace")


class Strings:
    """A string table. Names may overlap, so the bytes handed out are capped as a whole."""

    def __init__(self, table: memoryview) -> None:
        self._table = bytes(table)
        self._budget = 16 * len(table) + (1 << 20)

    def at(self, offset: int) -> str:
        end = self._table.find(0, offset, offset + MAX_NAME_BYTES)
        if end < 0:
            raise InvalidCodeObject(f"the name at byte {offset} of a string table is missing or too long")
        self._budget -= end - offset
        if self._budget < 0:
            raise InvalidCodeObject("names add up to far more than their string table holds")
        return text(self._table[offset:end])


class Elf:
    def __init__(self, data: memoryview) -> None:
        if data[:4] != MAGIC:
            raise InvalidCodeObject(f"not an ELF file: it starts with {bytes(data[:8])!r}" if data else "empty file")
        self.data = data
        fields = record(_HEADER, data, 0, "the ELF header")
        if fields[:2] != (2, 1):
            raise InvalidCodeObject("not a 64-bit little-endian ELF file")
        self.os_abi, self.abi_version, self.type, self.machine, programs_at, sections_at, self.flags = fields[2:9]
        program_size, programs, section_size, sections, self._names_index = fields[9:]
        table = self._table(_PROGRAM_HEADER, programs_at, program_size, programs, "the program header table")
        self.program_headers = [ProgramHeader(*row) for row in table]
        table = self._table(_SECTION, sections_at, section_size, sections, "the section header table")
        self.sections = [Section(*row) for row in table]

    def _table(self, layout: struct.Struct, offset: int, size: int, count: int, what: str) -> Iterator[tuple[int, ...]]:
        if count and size != layout.size:
            raise InvalidCodeObject(f"{what} has entries of {size} bytes, not {layout.size}")
        return records(layout, cut(self.data, offset, size * count, what), what)

    def section(self, index: int) -> Section:
        if index >= len(self.sections):
            raise InvalidCodeObject(f"section {index} is referred to, but there are only {len(self.sections)}")
        return self.sections[index]

    def contents(self, section: Section) -> memoryview:
        return cut(self.data, section.offset, 0 if section.type == SHT_NOBITS else section.size, "a section")

    def sections_with_names(self) -> Iterator[tuple[str, int, Section]]:
        if self.sections:
            names = Strings(self.contents(self.section(self._names_index)))
            yield from ((names.at(section.name_offset), index, section) for index, section in enumerate(self.sections))

    def named_sections(self) -> dict[str, Section]:
        return {name: section for name, _, section in self.sections_with_names()}
