"""Remembers where a program allocated and freed each block, for messages that name one."""

import functools
import itertools
import os
import re
import shutil
import subprocess
from collections import OrderedDict
from collections.abc import Iterator
from typing import NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection
from multi_demangle import demangle_symbol

from wavepool._reports import sources
from wavepool._runtimes.process import MAX_CALLERS, CodeMapping, Process, Thread

_FREED_BLOCKS = 1024  # that are remembered
_SHOWN_BLOCKS, _SHOWN_FRAMES = 2, 4
_BLOCK_IN_MESSAGE = re.compile(r"bytes at (0x[0-9a-f]+)")
_RUNTIME_LIBRARY = re.compile(r"lib(amdhip64|hsa-runtime64|omptarget|c\.so)")
_RUNTIME_FUNCTION = re.compile(r"(hipError_t )?hip[A-Z]|_start$")  # HIP's headers have wrappers
_SYMBOLIZER_SECONDS = 20

Stack = tuple[int, ...]
"""Return addresses, innermost first."""


class _Frame(NamedTuple):
    function: str
    file: str = ""
    line: int = 0

    def __str__(self) -> str:
        return f"{self.function} ({os.path.basename(self.file)}:{self.line})" if self.line else self.function


class Origins:
    """Only addresses are kept. They are looked up in the program's files when a message needs them."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self._mappings: list[CodeMapping] = []  # kept, since a leak is told of after the process has ended
        self._mapped: set[int] = set()
        self._latest = 0
        self._following: dict[int, Stack] = {}  # for each live block, the stack of the one allocated next
        self._live: dict[int, Stack] = {}
        self._freed: OrderedDict[int, tuple[Stack, Stack]] = OrderedDict()

    def allocated(self, address: int, thread: Thread) -> None:
        stack = self._live[address] = self._stack(thread)
        if self._latest in self._live:
            self._following[self._latest] = stack
        self._latest = address

    def freed(self, address: int, thread: Thread | None = None) -> None:
        self._following.pop(address, None)
        self._freed[address] = self._live.pop(address, ()), self._stack(thread) if thread else ()
        if len(self._freed) > _FREED_BLOCKS:
            self._freed.popitem(last=False)

    def is_hips_own(self, address: int) -> bool:
        """Whether AMD's HIP runtime allocated a block for itself, as far as its symbols tell. It does so in calls of
        other kinds, and in a hipMalloc before the block that was asked for."""
        stack, following = self._live.get(address, ()), self._following.get(address, ())
        for depth, entry in reversed(list(enumerate(stack))):
            if (mapping := self._mapping(entry)) and "libamdhip64" in mapping.path:
                callers = stack[depth + 1 :]
                if following != stack and following[len(following) - len(callers) :] == callers:
                    return True
                return "Malloc" not in _look_up(mapping.path, entry - 1 - mapping.start + mapping.offset)[-1].function
        return False

    def explain(self, message: str) -> str:
        """Lines to append to a message, about the blocks that it names."""
        text = ""
        for name in list(dict.fromkeys(_BLOCK_IN_MESSAGE.findall(message)))[:_SHOWN_BLOCKS]:
            address = int(name, 16)
            stacks = (self._live[address], ()) if address in self._live else self._freed.get(address, ((), ()))
            for verb, stack in zip(("allocated", "freed"), stacks, strict=True):
                if frames := list(itertools.islice(self._frames(stack), _SHOWN_FRAMES)):
                    text += f"\n  the block at {name} was {verb} by " + "\n    called from ".join(map(str, frames))
                    text += sources.quote([(frames[0].file, frames[0].line)])
        return text

    def _stack(self, thread: Thread) -> Stack:
        addresses = self._process.unpack(f"{MAX_CALLERS}Q", thread.run(self._process.helpers.callers))
        stack = tuple(itertools.takewhile(bool, addresses))
        if not self._mapped.issuperset(stack):
            self._mapped.update(stack)
            self._mappings = self._process.code_mappings()
        return stack

    def _mapping(self, address: int) -> CodeMapping | None:
        return next((each for each in self._mappings if each.start <= address < each.end), None)

    def _frames(self, stack: Stack) -> Iterator[_Frame]:
        """The program's own."""
        for address in stack:
            mapping = self._mapping(address)
            if mapping and not _RUNTIME_LIBRARY.match(os.path.basename(mapping.path)):
                frames = _look_up(mapping.path, address - 1 - mapping.start + mapping.offset)
                yield from (frame for frame in frames if not _RUNTIME_FUNCTION.match(frame.function))


@functools.lru_cache(1024)
def _look_up(path: str, offset: int) -> list[_Frame]:
    """The function at an offset in a file, after those that were inlined there."""
    try:
        with open(path, "rb") as file:
            elf = ELFFile(file)
            segments = [each for each in elf.iter_segments("PT_LOAD") if each["p_offset"] <= offset]
            address = offset - segments[-1]["p_offset"] + segments[-1]["p_vaddr"]
            has_lines = elf.get_section_by_name(".debug_line")
            return (has_lines and _with_lines(path, address)) or [_Frame(_function(elf, path, address))]
    except (OSError, ELFError, subprocess.TimeoutExpired):
        return [_Frame(f"{os.path.basename(path)}+{offset:#x}")]


def _with_lines(path: str, address: int) -> list[_Frame]:
    """As for the sanitizers, lines need a symbolizer. Reading a large program's DWARF in Python would take minutes."""
    tool = shutil.which("llvm-addr2line") or shutil.which("addr2line")
    if tool is None:
        return []
    command = [tool, "--functions", "--inlines", "--demangle", "-e", path, hex(address)]
    lines = subprocess.run(
        command, capture_output=True, text=True, errors="replace", timeout=_SYMBOLIZER_SECONDS
    ).stdout
    found = re.findall(r"^(.+)\n(.+):(\d+)", lines, re.MULTILINE)
    return [_Frame(function, file, int(line)) for function, file, line in found if int(line)]


def _function(elf: ELFFile, path: str, address: int) -> str:
    tables = (section for section in elf.iter_sections() if isinstance(section, SymbolTableSection))
    for symbol in (symbol for table in tables for symbol in table.iter_symbols()):
        if 0 <= address - symbol["st_value"] < symbol["st_size"] and symbol["st_info"]["type"] == "STT_FUNC":
            return demangle_symbol(symbol.name)
    return f"{os.path.basename(path)}+{address:#x}"
