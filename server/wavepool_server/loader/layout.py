"""What an ELF file puts in memory: its segments, symbols and relocations.

Addresses are relative to the load base. All that is returned lies inside the image, so the loader need not check.
"""

import struct
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from wavepool.errors import InvalidCodeObject
from wavepool_server.loader.elf import Elf, Strings, cut, records
from wavepool_server.loader.names import demangle

MAX_IMAGE_BYTES = (1 << 32) - (1 << 16)  # A module occupies one 4 GiB window of the address space.
MAX_SEGMENTS = 16
MAX_SYMBOLS = 1 << 19
MAX_RELOCATIONS = 1 << 20

SHT_SYMTAB, _SHT_DYNSYM = 2, 11
SHN_UNDEFINED, SHN_ABSOLUTE = 0, 0xFFF1
STB_LOCAL, STB_WEAK = 0, 2
_STT_OBJECT, _STT_FUNCTION, _STT_KERNEL_HEADER = 1, 2, 10
_PT_LOAD, _PT_DYNAMIC, _PT_NOTE = 1, 2, 4
_DT_RELA, _DT_RELASZ = 7, 8
_OTHER_RELOCATION_TABLES = {17: "DT_REL", 23: "DT_JMPREL", 36: "DT_RELR"}
_RELATIVE64 = 13
ABSOLUTE_FORMS = {1: (4, 0), 2: (4, 32), 3: (8, 0), 6: (4, 0)}
"""By relocation type, the bytes written and the right shift: ABS32_LO, ABS32_HI, ABS64 and ABS32."""
_RELOCATION_FORMS = ABSOLUTE_FORMS | {_RELATIVE64: (8, 0)}

RELA = struct.Struct("<QIIq")
_SYMBOL = struct.Struct("<IBxHQQ")
_DYNAMIC = struct.Struct("<QQ")


class Segment(NamedTuple):
    address: int
    size: int  # What `data` does not cover is zero.
    data: memoryview
    writable: bool
    executable: bool


class Symbol(NamedTuple):
    name: str
    address: int
    size: int
    is_function: bool
    exported: bool
    has_header: bool = False  # a kernel of code object version 2, which starts with its amd_kernel_code_t


class Relocation(NamedTuple):
    """`size` bytes at `address` become `addend`, plus the load base or the external symbol, shifted right."""

    address: int
    size: int
    shift: int
    addend: int
    relative: bool
    external: str | None
    weak: bool

    def encode(self, base: int, externals: Mapping[str, int]) -> bytes:
        value = self.addend + (base if self.relative else 0)
        if self.external is not None:
            if self.external not in externals and not self.weak:
                raise InvalidCodeObject(f"undefined symbol {demangle(self.external)!r}")
            value += externals.get(self.external, 0)
        return (value >> self.shift & (1 << 8 * self.size) - 1).to_bytes(self.size, "little")


class Layout(NamedTuple):
    elf: Elf  # whose debug information has these addresses
    segments: tuple[Segment, ...]
    symbols: dict[str, Symbol]
    relocations: tuple[Relocation, ...]
    notes: tuple[memoryview, ...]


def of_shared_object(elf: Elf) -> Layout:
    segments = _segments(elf)
    size = segments[-1].address + segments[-1].size
    exported = symbol_table(elf, _SHT_DYNSYM)
    symbols = defined(symbol_table(elf, SHT_SYMTAB), size, False) | defined(exported, size, True)
    headers = (header for header in elf.program_headers if header.type == _PT_NOTE)
    notes = tuple(cut(elf.data, header.offset, header.file_size, "the note segment") for header in headers)
    return Layout(elf, segments, symbols, tuple(_relocations(elf, segments, exported)), notes)


def _segments(elf: Elf) -> tuple[Segment, ...]:
    headers = [header for header in elf.program_headers if header.type == _PT_LOAD and header.memory_size]
    if not 1 <= len(headers) <= MAX_SEGMENTS:
        raise InvalidCodeObject(f"{len(headers)} loadable segments; there must be 1 to {MAX_SEGMENTS}")
    segments: list[Segment] = []
    for header in headers:
        what = f"the segment at {header.address:#x}"
        data = cut(elf.data, header.offset, header.file_size, what)
        segment = Segment(header.address, header.memory_size, data, bool(header.flags & 2), bool(header.flags & 1))
        if len(data) > segment.size:
            raise InvalidCodeObject(f"{what} is larger in the file than in memory")
        if segment.address + segment.size > MAX_IMAGE_BYTES:
            raise InvalidCodeObject(f"{what} ends past the limit of {MAX_IMAGE_BYTES} bytes for a loaded image")
        if segments and segment.address < segments[-1].address + segments[-1].size:
            raise InvalidCodeObject(f"{what} overlaps or precedes the one before it")
        if segment.executable and (segment.writable or any(earlier.writable for earlier in segments)):
            raise InvalidCodeObject(f"{what} holds code, so it must be read-only and precede all writable data")
        if segment.executable and len(data) < segment.size:
            raise InvalidCodeObject(f"{what} holds code that is not in the file")
        segments.append(segment)
    return tuple(segments)


def stored(segments: tuple[Segment, ...], address: int, size: int, what: str) -> memoryview:
    for segment in segments:
        start = address - segment.address
        if start >= 0 and start + size <= len(segment.data):
            return segment.data[start : start + size]
    raise InvalidCodeObject(f"{what}, at {address:#x}, is outside the loaded contents")


class SymbolRow(NamedTuple):
    name: str
    type: int
    binding: int
    section: int
    value: int
    size: int


def symbol_table(elf: Elf, section_type: int) -> list[SymbolRow]:
    section = next((section for section in elf.sections if section.type == section_type), None)
    if section is None:
        if section_type == _SHT_DYNSYM:
            raise InvalidCodeObject("no dynamic symbol table")
        return []
    table = elf.contents(section)
    if len(table) > MAX_SYMBOLS * _SYMBOL.size:
        raise InvalidCodeObject(f"more than {MAX_SYMBOLS} symbols")
    names = Strings(elf.contents(elf.section(section.link)))
    return [
        SymbolRow(names.at(name), info & 15, info >> 4, index, value, size)
        for name, info, index, value, size in records(_SYMBOL, table, "a symbol table")
    ]


def defined(rows: list[SymbolRow], image_size: int, dynamic: bool) -> dict[str, Symbol]:
    symbols = {}
    for row in rows:
        if row.section in (SHN_UNDEFINED, SHN_ABSOLUTE) or not row.name:
            continue
        # Hand-written assembly often exports data without giving it a type.
        if row.type in (_STT_OBJECT, _STT_FUNCTION, _STT_KERNEL_HEADER) or (dynamic and row.type == 0):
            if row.value + row.size > image_size:
                raise InvalidCodeObject(f"symbol {row.name[:200]!r} ends outside the loaded image")
            exported = dynamic and row.binding != STB_LOCAL
            has_header = row.type == _STT_KERNEL_HEADER
            is_function = row.type == _STT_FUNCTION or has_header
            symbols[row.name] = Symbol(row.name, row.value, row.size, is_function, exported, has_header)
    return symbols


def _relocations(elf: Elf, segments: tuple[Segment, ...], symbols: list[SymbolRow]) -> Iterator[Relocation]:
    tags = _dynamic_tags(elf)
    for tag, name in _OTHER_RELOCATION_TABLES.items():
        if tag in tags:
            raise InvalidCodeObject(f"{name} relocations are not supported, only DT_RELA")
    if _DT_RELA not in tags:
        return
    table = stored(segments, tags[_DT_RELA], tags.get(_DT_RELASZ, 0), "the relocation table")
    if len(table) > MAX_RELOCATIONS * RELA.size:
        raise InvalidCodeObject(f"more than {MAX_RELOCATIONS} relocations")
    for address, kind, index, addend in records(RELA, table, "the relocation table"):
        if kind == 0:
            continue
        if kind not in _RELOCATION_FORMS:
            raise InvalidCodeObject(f"relocation type {kind}, at {address:#x}, is not supported")
        size, shift = _RELOCATION_FORMS[kind]
        if address + size > segments[-1].address + segments[-1].size:
            raise InvalidCodeObject(f"the relocation at {address:#x} is outside the loaded image")
        if kind == _RELATIVE64 or index == 0:
            yield Relocation(address, size, shift, addend, kind == _RELATIVE64, None, False)
        elif index >= len(symbols):
            raise InvalidCodeObject(f"the relocation at {address:#x} names symbol {index} of {len(symbols)}")
        elif (symbol := symbols[index]).section == SHN_UNDEFINED:
            yield Relocation(address, size, shift, addend, False, symbol.name, symbol.binding == STB_WEAK)
        else:
            yield Relocation(address, size, shift, addend + symbol.value, symbol.section != SHN_ABSOLUTE, None, False)


def _dynamic_tags(elf: Elf) -> dict[int, int]:
    tags: dict[int, int] = {}
    if header := next((header for header in elf.program_headers if header.type == _PT_DYNAMIC), None):
        table = cut(elf.data, header.offset, header.file_size, "the dynamic segment")
        for tag, value in records(_DYNAMIC, table[: 1024 * _DYNAMIC.size], "the dynamic segment"):
            if tag == 0:
                break
            tags[tag] = value
    return tags
