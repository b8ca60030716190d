"""From an address in a code object to its function and source line. Nothing is read until it is asked for."""

import bisect
import contextlib
import posixpath
import sys
import time
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from wavepool.errors import InvalidCodeObject
from wavepool_server.loader.argument_types import Parameter
from wavepool_server.loader.code_object import CodeObject
from wavepool_server.loader.layout import Symbol
from wavepool_server.loader.names import demangle

MAX_SECONDS = 5.0  # Spent on one object's DWARF, over all look-ups.
MAX_TYPE_BYTES = 256 << 10  # Of .debug_info that is read for the types of arguments, which takes up to a second or two.

_LIBRARY_FOLDERS = ("/wavepool/_toolchain/", "/include/hip/", "/lib/clang/", "/ziglang/lib/")


class Line(NamedTuple):
    file: str  # As the compiler saw it, so a path on the client.
    line: int

    def __str__(self) -> str:
        return f"{posixpath.basename(self.file)}:{self.line}"


class _OutOfTime(BaseException):
    """Not an Exception, so that the DWARF reader cannot swallow it."""


class DebugInfo:
    """Addresses are relative to the load base. Missing or broken DWARF gives no line, never an error."""

    def __init__(self, code: CodeObject) -> None:
        self._code = code
        self._seconds_left = MAX_SECONDS
        self._rows: list[Any] | None = None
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
            if self._has_lines:
                from wavepool_server.loader import dwarf

                with self._guarded():
                    if self._rows is None:
                        self._rows = []  # If reading fails, it is not tried again.
                        self._rows = dwarf.rows(self._code.elf)
                    function = self.function(address)
                    extent = range(function.address, function.address + function.size) if function else range(0)
                    found = dwarf.frames(self._rows, address, extent)
                    frames.extend(Line(*frame) for frame in found if 0 < frame[1] < 1 << 32)
        return self._frames[address]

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
            pass
        finally:
            sys.settrace(previous)
            self._seconds_left = deadline - time.monotonic()

    @cached_property
    def _functions(self) -> list[Symbol]:
        return sorted((s for s in self._code.symbols.values() if s.is_function), key=lambda symbol: symbol.address)
