"""From an address in a code object to its function and source line. Nothing is read until it is asked for."""

import bisect
import contextlib
import io
import posixpath
import struct
import sys
import time
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from elftools.dwarf.ranges import BaseAddressEntry
from elftools.elf.elffile import ELFFile

from .code_object import CodeObject, Symbol, demangle
from .elf import record

MAX_DEBUG_BYTES = 64 << 20
MAX_SECONDS = 5.0  # Spent on one object's DWARF, over all look-ups.

_SHF_COMPRESSED = 0x800
_COMPRESSION_HEADER = struct.Struct("<8xQ8x")
_SCOPES = ("DW_TAG_subprogram", "DW_TAG_inlined_subroutine", "DW_TAG_lexical_block")
_CONTAINERS = ("DW_TAG_namespace", "DW_TAG_class_type", "DW_TAG_structure_type")
_LIBRARY_FOLDERS = ("/wavepool/_toolchain/", "/include/hip/", "/lib/clang/", "/ziglang/lib/")


class Line(NamedTuple):
    file: str  # As the compiler saw it, so a path on the client.
    line: int

    def __str__(self) -> str:
        return f"{posixpath.basename(self.file)}:{self.line}"


class _Row(NamedTuple):
    start: int
    end: int
    file: int
    line: int
    unit: Any


class _OutOfTime(BaseException):
    """Not an Exception, so that the DWARF reader cannot swallow it."""


class DebugInfo:
    """Addresses are relative to the load base. Missing or broken DWARF gives no line, never an error."""

    def __init__(self, code: CodeObject) -> None:
        self._code = code
        self._seconds_left = MAX_SECONDS
        self._frames: dict[int, list[Line]] = {}

    def where(self, address: int) -> str:
        """Such as `scale(float*)+0x10 (scale.hip:7)`."""
        function, line = self.function(address), self.line(address)
        place = f"{demangle(function.name)}+{address - function.address:#x}" if function else f"{address:#x}"
        return f"{place} ({line})" if line else place

    def function(self, address: int) -> Symbol | None:
        index = bisect.bisect_right(self._functions, address, key=lambda symbol: symbol.address)
        if not index:
            return None
        symbol = self._functions[index - 1]
        return symbol if not symbol.size or address < symbol.address + symbol.size else None

    def line(self, address: int) -> Line | None:
        """The innermost line that is the user's own: a fault in an inlined `atomicAdd` belongs to its caller."""
        frames = self.frames(address)
        own = (frame for frame in frames if not any(folder in frame.file for folder in _LIBRARY_FOLDERS))
        return next(own, frames[0] if frames else None)

    def frames(self, address: int) -> list[Line]:
        """The line of `address`, then those of the calls that it was inlined through."""
        if address not in self._frames:
            frames = self._frames[address] = []
            with self._guarded():
                for frame in self._find_frames(address):
                    if frame.line:
                        frames.append(frame)
        return self._frames[address]

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        """The reader trusts its input, so a crafted count could keep it busy for ever; each call checks the clock."""
        deadline = time.monotonic() + self._seconds_left

        def check(*_: object) -> None:
            if time.monotonic() > deadline:
                raise _OutOfTime

        previous = sys.gettrace()
        try:
            sys.settrace(check)
            yield
        except (Exception, _OutOfTime):
            self.__dict__.setdefault("_rows", [])
        finally:
            sys.settrace(previous)
            self._seconds_left = deadline - time.monotonic()

    @cached_property
    def _functions(self) -> list[Symbol]:
        return sorted((s for s in self._code.symbols.values() if s.is_function), key=lambda symbol: symbol.address)

    @cached_property
    def _rows(self) -> list[_Row]:
        elf = self._code.elf
        names = elf.named_sections()
        unpacked = sum(
            record(_COMPRESSION_HEADER, elf.contents(section), 0, "a compressed section")[0] or MAX_DEBUG_BYTES
            if section.flags & _SHF_COMPRESSED
            else section.size
            for name, section in names.items()
            if name.startswith((".debug", ".eh_frame", ".gnu_debug"))
        )
        if ".debug_line" not in names or unpacked >= MAX_DEBUG_BYTES or any(n.startswith(".zdebug") for n in names):
            return []
        dwarf = ELFFile(io.BytesIO(elf.data)).get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)
        rows = []
        for unit in dwarf.iter_CUs():
            program = dwarf.line_program_for_CU(unit)
            last = None
            for entry in program.get_entries() if program else ():
                if state := entry.state:
                    if last and last.address < state.address:
                        rows.append(_Row(last.address, state.address, last.file, last.line, unit))
                    last = None if state.end_sequence else state
        return sorted(rows, key=lambda row: row.start)

    def _find_frames(self, address: int) -> Iterator[Line]:
        index = bisect.bisect_right(self._rows, address, key=lambda row: row.start)
        if not index or address >= (row := self._rows[index - 1]).end:
            return
        yield Line(_file_name(row.unit, row.file), row.line)
        for scope in reversed(_scopes(row.unit.get_top_DIE(), address)):
            if "DW_AT_call_line" in scope.attributes:
                file, line = (scope.attributes[key].value for key in ("DW_AT_call_file", "DW_AT_call_line"))
                yield Line(_file_name(row.unit, file), int(line))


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
