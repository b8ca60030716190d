"""Reads DWARF line tables and inlining records. On broken input it may raise anything, or not finish."""

import bisect
import io
import posixpath
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from elftools.dwarf.dwarfinfo import DWARFInfo
from elftools.dwarf.ranges import BaseAddressEntry
from elftools.elf.elffile import ELFFile

from wavepool_server.loader.elf import Elf, record

MAX_DEBUG_BYTES = 64 << 20

_NEARBY = 256  # rows
_SHF_COMPRESSED = 0x800
_COMPRESSION_HEADER = struct.Struct("<8xQ8x")
_SCOPES = ("DW_TAG_subprogram", "DW_TAG_inlined_subroutine", "DW_TAG_lexical_block")
_CONTAINERS = ("DW_TAG_namespace", "DW_TAG_class_type", "DW_TAG_structure_type")


class Row(NamedTuple):
    start: int
    end: int
    file: int
    line: int
    unit: Any


def read(elf: Elf) -> DWARFInfo | None:
    """None if the debug sections are too large."""
    if _unpacked_bytes(elf) >= MAX_DEBUG_BYTES:
        return None
    return ELFFile(io.BytesIO(elf.data)).get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)


def rows(elf: Elf) -> list[Row]:
    """The line table in order of address. Empty if the debug sections are too large."""
    if not (dwarf := read(elf)):
        return []
    found = []
    for unit in dwarf.iter_CUs():
        program, last = dwarf.line_program_for_CU(unit), None
        for entry in program.get_entries() if program else ():
            if state := entry.state:
                if last and last.address < state.address:
                    found.append(Row(last.address, state.address, last.file, last.line, unit))
                last = None if state.end_sequence else state
    return sorted(found, key=lambda row: row.start)


def frames(table: list[Row], address: int, function: range) -> Iterator[tuple[str, int]]:
    """The file and line of `address`, then those of the calls that it was inlined through."""
    index = bisect.bisect_right(table, address, key=lambda row: row.start)
    if not index or address >= (row := table[index - 1]).end:
        return
    if not row.line and (near := _nearest_with_line(table, index - 1, function)):
        row, address = near, near.start
    yield _file_name(row.unit, row.file), row.line
    for scope in reversed(_scopes(row.unit.get_top_DIE(), address)):
        if "DW_AT_call_line" in scope.attributes:
            file, line = (scope.attributes[key].value for key in ("DW_AT_call_file", "DW_AT_call_line"))
            yield _file_name(row.unit, file), int(line)


def _nearest_with_line(table: list[Row], index: int, function: range) -> Row | None:
    """Line 0 marks code that the optimiser has hoisted or merged. The nearest line in its function stands in."""
    nearby = (row for row in table[max(0, index - _NEARBY) : index + _NEARBY] if row.line and row.start in function)
    own = table[index]
    return min(nearby, key=lambda row: max(own.start - row.end, row.start - own.end), default=None)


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


def _file_name(unit: Any, index: int) -> str:
    header = unit.dwarfinfo.line_program_for_CU(unit).header
    built_in = unit.get_top_DIE().attributes.get("DW_AT_comp_dir")
    folders = [built_in.value if built_in else b"", *header["include_directory"]]
    # DWARF 5 counts files and folders from 0, earlier versions from 1.
    shift = int(header["version"] >= 5)
    entry = header["file_entry"][index + shift - 1]
    path = posixpath.join(folders[0], folders[entry.dir_index + shift], entry.name)
    return posixpath.normpath(path[:4096].decode(errors="replace"))


def _scopes(parent: Any, address: int) -> list[Any]:
    """The entries under `parent` whose code holds `address`, outermost first."""
    for child in parent.iter_children():
        if child.tag in _SCOPES and _covers(child, address):
            return [child, *_scopes(child, address)]
        if child.tag in _CONTAINERS and (inner := _scopes(child, address)):
            return inner
    return []


def _covers(entry: Any, address: int) -> bool:
    attributes = entry.attributes
    if "DW_AT_high_pc" in attributes:
        low, high = attributes["DW_AT_low_pc"].value, attributes["DW_AT_high_pc"]
        return bool(low <= address < high.value + (0 if high.form.startswith("DW_FORM_addr") else low))
    if "DW_AT_ranges" not in attributes:
        return False
    unit_start = entry.cu.get_top_DIE().attributes.get("DW_AT_low_pc")
    base = unit_start.value if unit_start else 0
    for item in entry.dwarfinfo.range_lists().get_range_list_at_offset(attributes["DW_AT_ranges"].value, entry.cu):
        if isinstance(item, BaseAddressEntry):
            base = item.base_address
        elif item.begin_offset <= address - (0 if item.is_absolute else base) < item.end_offset:
            return True
    return False
