"""From an address in a code object to its function and source line. Nothing is read until it is asked for."""

import bisect
import contextlib
import posixpath
import sys
import time
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from wavepool.errors import InvalidCodeObject
from wavepool_server.loader.argument_types import Parameter
from wavepool_server.loader.code_object import CodeObject
from wavepool_server.loader.layout import Symbol
from wavepool_server.loader.names import demangle

if TYPE_CHECKING:
    from wavepool_server.loader.dwarf import Lines

MAX_SECONDS = 5.0  # Spent on one object's DWARF, over all look-ups.
MAX_TYPE_BYTES = 256 << 10  # Of .debug_info that is read for the types of arguments, which takes up to a second or two.

_LIBRARY_FOLDERS = ("/wavepool/_toolchain/", "/include/hip/", "/lib/clang/", "/ziglang/lib/", "/triton/language/")


class Line(NamedTuple):
    file: str  # As the compiler saw it, so a path on the client.
    line: int

    def __str__(self) -> str:
        return f"{posixpath.basename(self.file)}:{self.line}"


class OutOfTime(BaseException):
    """Not an Exception, so that the DWARF reader cannot swallow it."""


def is_library(file: str) -> bool:
    """Whether a source file is the toolchain's, rather than the user's own."""
    return any(folder in file for folder in _LIBRARY_FOLDERS)


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """The DWARF reader trusts its input, so a crafted count could keep it busy for ever; each call checks the clock."""
    deadline = time.monotonic() + seconds

    def check(*_: object) -> None:
        if time.monotonic() > deadline:
            raise OutOfTime

    previous = sys.gettrace()
    try:
        sys.settrace(check)
        yield
    finally:
        sys.settrace(previous)


class DebugInfo:
    """Addresses are relative to the load base. Missing or broken DWARF gives no line, never an error."""

    def __init__(self, code: CodeObject) -> None:
        self._code = code
        self._seconds_left = MAX_SECONDS
        self._lines: Lines | None = None
        self._unread = True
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
        own = (frame for frame in frames if not is_library(frame.file))
        return next(own, frames[0] if frames else None)

    def frames(self, address: int) -> list[Line]:
        """The line of `address`, then those of the calls that it was inlined through."""
        if address not in self._frames:
            frames = self._frames[address] = []
            with self._guarded():
                if (lines := self.lines()) and (row := lines.row(address, self.extent(address))):
                    found = lines.frames(row, address)
                    frames.extend(Line(frame.file, frame.line) for frame in found if 0 < frame.line < 1 << 32)
        return self._frames[address]

    def spans(self) -> list[tuple[range, Line]]:
        """The line table: each run of addresses that belongs to a line."""
        found = []
        with self._guarded():
            if lines := self.lines():
                rows = (row for row in lines.rows if 0 < row.line < 1 << 32)
                found = [(range(row.start, row.end), Line(lines.file(row.unit, row.file), row.line)) for row in rows]
        return found

    def is_merged(self, address: int) -> bool:
        """Whether the line table says that an instruction belongs to no one line."""
        with self._guarded():
            if (lines := self.lines()) and (row := lines.row(address)):
                return not row.line
        return False

    def lines(self) -> "Lines | None":
        """To be called under a `time_limit`. If reading fails, it is not tried again."""
        if self._unread and self._has_lines:
            from wavepool_server.loader import dwarf

            self._unread = False
            self._lines = dwarf.Lines(self._code.elf)
        return self._lines

    def extent(self, address: int) -> range:
        """Of the function that an address is in."""
        function = self.function(address)
        return range(function.address, function.address + function.size) if function else range(0)

    def parameters(self, address: int) -> list[Parameter]:
        """Of the function that starts at `address`. Empty unless it was built with full debug information."""
        return self._parameters.get(address, [])

    @cached_property
    def _parameters(self) -> dict[int, list[Parameter]]:
        found: dict[int, list[Parameter]] = {}
        with contextlib.suppress(InvalidCodeObject):
            section = self._code.elf.named_sections().get(".debug_info")
            if section and section.size <= MAX_TYPE_BYTES:
                from wavepool_server.loader import dwarf, dwarf_parameters

                seconds_for_lines, entries = self._seconds_left, {each.entry for each in self._code.kernels.values()}
                with self._guarded():
                    info = dwarf.read(self._code.elf)
                    for address, function in dwarf_parameters.functions(info).items() if info else ():
                        if address in entries:
                            with contextlib.suppress(Exception):  # One odd kernel need not cost the others theirs.
                                found[address] = list(dwarf_parameters.parameters(function))
                self._seconds_left = seconds_for_lines
        return found

    @cached_property
    def _has_lines(self) -> bool:
        with contextlib.suppress(InvalidCodeObject):
            return ".debug_line" in self._code.elf.named_sections()
        return False

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        began = time.monotonic()
        with contextlib.suppress(Exception, OutOfTime), time_limit(self._seconds_left):
            yield
        self._seconds_left -= time.monotonic() - began

    @cached_property
    def _functions(self) -> list[Symbol]:
        return sorted((s for s in self._code.symbols.values() if s.is_function), key=lambda symbol: symbol.address)
