"""Reads DWARF line tables and scopes. On broken input it may raise anything, or not finish."""

from __future__ import annotations

import bisect
import io
import posixpath
import struct
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from elftools.dwarf.compileunit import CompileUnit
from elftools.dwarf.die import DIE
from elftools.dwarf.dwarfinfo import DWARFInfo
from elftools.dwarf.ranges import BaseAddressEntry
from elftools.elf.elffile import ELFFile

from wavepool_server.loader.elf import Elf, record

MAX_DEBUG_BYTES = 64 << 20

_NEARBY = 256  # rows
_SHF_COMPRESSED = 0x800
_COMPRESSION_HEADER = struct.Struct("<8xQ8x")
_FUNCTIONS = ("DW_TAG_subprogram", "DW_TAG_inlined_subroutine")
CONTAINERS = ("DW_TAG_namespace", "DW_TAG_class_type", "DW_TAG_structure_type")


class Scope:
    """A compilation unit, a function, a call that was inlined, or a block."""

    def __init__(self, entry: DIE) -> None:
        self.entry = entry
        self.is_function = entry.tag in _FUNCTIONS

    @cached_property
    def ranges(self) -> list[range]:
        attributes = self.entry.attributes
        if "DW_AT_high_pc" in attributes:
            low, high = attributes["DW_AT_low_pc"].value, attributes["DW_AT_high_pc"]
            return [range(low, high.value + (0 if high.form.startswith("DW_FORM_addr") else low))]
        lists, unit, found = self.entry.dwarfinfo.range_lists(), self.entry.cu, []
        if "DW_AT_ranges" in attributes and lists and isinstance(unit, CompileUnit):
            base = number_of(unit.get_top_DIE(), "DW_AT_low_pc")
            for item in lists.get_range_list_at_offset(attributes["DW_AT_ranges"].value, unit):
                if isinstance(item, BaseAddressEntry):
                    base = item.base_address
                else:
                    start = 0 if item.is_absolute else base
                    found.append(range(start + item.begin_offset, start + item.end_offset))
        return found

    @cached_property
    def children(self) -> list[Scope]:
        return [scope for scope in map(Scope, _scopes_under(self.entry)) if scope.ranges]

    def inside(self, address: int) -> list[Scope]:
        """Those within it whose code holds an address, outermost first."""
        index = bisect.bisect_right(self._by_address, address, key=lambda each: each[0].start)
        if index and address in (found := self._by_address[index - 1])[0]:
            return [found[1], *found[1].inside(address)]
        return []

    @cached_property
    def _by_address(self) -> list[tuple[range, Scope]]:
        spans = ((span, child) for child in self.children for span in child.ranges if span)
        return sorted(spans, key=lambda each: each[0].start)


class Row(NamedTuple):
    start: int
    end: int
    file: int
    line: int  # 0 for code that the optimiser has hoisted or merged
    is_statement: bool
    ends_prologue: bool
    unit: Scope


class Frame(NamedTuple):
    """One of the functions, inlined into each other, that an instruction belongs to."""

    file: str
    line: int
    scopes: tuple[Scope, ...]  # the function and its blocks, outermost first; none if only the line is known


def read(elf: Elf) -> DWARFInfo | None:
    """None if the debug sections are too large."""
    if _unpacked_bytes(elf) >= MAX_DEBUG_BYTES:
        return None
    return ELFFile(io.BytesIO(elf.data)).get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)


class Lines:
    """Empty if the debug sections are too large."""

    def __init__(self, elf: Elf) -> None:
        self.units: list[Scope] = []
        self.rows: list[Row] = []
        self._files: dict[tuple[Scope, int], str] = {}
        dwarf = read(elf)
        for unit in dwarf.iter_CUs() if dwarf else ():
            program, last = unit.dwarfinfo.line_program_for_CU(unit), None
            self.units.append(scope := Scope(unit.get_top_DIE()))
            for entry in program.get_entries() if program else ():
                if state := entry.state:
                    if last and last.address < state.address:
                        flags = bool(last.is_stmt), bool(last.prologue_end)
                        self.rows.append(Row(last.address, state.address, last.file, last.line, *flags, scope))
                    last = None if state.end_sequence else state
        self.rows.sort(key=lambda row: row.start)

    def within(self, span: range) -> list[Row]:
        """The rows that start there."""
        first, end = (bisect.bisect_left(self.rows, at, key=lambda row: row.start) for at in (span.start, span.stop))
        return self.rows[first:end]

    def row(self, address: int, function: range = range(0)) -> Row | None:
        """If it has no line, the nearest that has one in `function` stands in."""
        index = bisect.bisect_right(self.rows, address, key=lambda row: row.start)
        if not index or address >= (own := self.rows[index - 1]).end:
            return None
        nearby = self.rows[max(0, index - _NEARBY) : index + _NEARBY] if function and not own.line else []
        candidates = (row for row in nearby if row.line and row.start in function)
        return min(candidates, key=lambda row: max(own.start - row.end, row.start - own.end), default=own)

    def frames(self, row: Row, address: int) -> list[Frame]:
        """Innermost first. The address is taken to be in the row."""
        file, line, frames = row.file, row.line, []
        scopes = row.unit.inside(address if row.start <= address < row.end else row.start)
        end = len(scopes)
        for index, scope in reversed(list(enumerate(scopes))):
            if scope.is_function:
                frames.append(Frame(self.file(row.unit, file), line, tuple(scopes[index:end])))
                file, line = number_of(scope.entry, "DW_AT_call_file"), number_of(scope.entry, "DW_AT_call_line")
                end = index
        return frames or [Frame(self.file(row.unit, file), line, ())]

    def file(self, unit: Scope, index: int) -> str:
        if (unit, index) not in self._files:
            self._files[unit, index] = _file_name(unit.entry, index)
        return self._files[unit, index]


def inherited(entry: DIE, attribute: str | int) -> DIE | None:
    """Whichever has an attribute: the entry, or the declaration or abstract entry that it is an instance of."""
    if attribute in entry.attributes:
        return entry
    for link in ("DW_AT_abstract_origin", "DW_AT_specification"):
        if link in entry.attributes:
            return inherited(entry.get_DIE_from_attribute(link), attribute)
    return None


def name_of(entry: DIE, attribute: str = "DW_AT_name") -> str:
    holder = inherited(entry, attribute)
    return holder.attributes[attribute].value[:4096].decode(errors="replace") if holder else ""


def number_of(entry: DIE, attribute: str | int, default: int = 0) -> int:
    found = entry.attributes.get(attribute)  # type: ignore[arg-type]  # pyelftools leaves unknown ones as numbers
    return found.value if found and isinstance(found.value, int) else default


def _scopes_under(parent: DIE) -> Iterator[DIE]:
    for child in parent.iter_children():
        if child.tag in _FUNCTIONS or child.tag == "DW_TAG_lexical_block":
            yield child
        elif child.tag in CONTAINERS:
            yield from _scopes_under(child)


def _unpacked_bytes(elf: Elf) -> int:
    """Sections whose size cannot be known in advance count as too large."""
    total = 0
    for name, section in elf.named_sections().items():
        if name.startswith(".zdebug"):
            return MAX_DEBUG_BYTES
        if section.flags & _SHF_COMPRESSED:
            total += record(_COMPRESSION_HEADER, elf.contents(section), 0, "a section")[0] or MAX_DEBUG_BYTES
        elif name.startswith((".debug", ".eh_frame", ".gnu_debug")):
            total += section.size
    return total


def _file_name(top: DIE, index: int) -> str:
    program = top.dwarfinfo.line_program_for_CU(top.cu)  # type: ignore[arg-type]
    assert program is not None
    header, built_in = program.header, top.attributes.get("DW_AT_comp_dir")
    folders = [built_in.value if built_in else b"", *header["include_directory"]]
    # DWARF 5 counts files and folders from 0, earlier versions from 1.
    shift = int(header["version"] >= 5)
    entry = header["file_entry"][index + shift - 1]
    path = posixpath.join(folders[0], folders[entry.dir_index + shift], entry.name)
    return posixpath.normpath(path[:4096].decode(errors="replace"))
