"""Loaded code, and its tables of slots. A slot is filled when a wave first comes near it."""

from __future__ import annotations

import ctypes
import struct

from ..abi.layout import SLOT_HEAD, SLOT_SCALE, Slot
from ..isa.block import MODE_KEYS
from ..isa.decoding.decoder import decode
from ..isa.instruction import MAX_BYTES, MAX_NUMBERS, IllegalInstruction, Instruction, Shape
from ..isa.targets import Target
from ..memory import AddressSpace
from ..translator import jobs
from .linker import Linker
from .pages import Pages

BRANCH_REACH = (1 << 17) + 32  # so a branch out of the code finds an empty slot
MAX_MODES = 1024
_LOOK_AHEAD = 256  # instructions decoded at a miss
_KNOWN_ENCODINGS = 8192
_LAST = ("s_endpgm", "s_setpc_b64")
_PADDING = (0,) * MAX_NUMBERS


class Code:
    """One executable segment, read at one wave size."""

    def __init__(self, code: memoryview, target: Target, wave_size: int) -> None:
        self.code, self.size, self.target, self.wave_size = code, len(code) & ~3, target, wave_size
        self.entries: dict[int, None] = {}  # offsets at which kernels start
        self._instructions: dict[int, Instruction] = {}
        self._encodings: dict[bytes, Instruction] = {}

    def instruction(self, offset: int) -> Instruction:
        found = self._instructions.get(offset)
        if found is None:
            found = self._instructions[offset] = self.decode(offset)
        return found

    def decode(self, offset: int) -> Instruction:
        """`instruction`, without keeping it. Most are needed just once, and would only slow the garbage collector."""
        if not 0 <= offset < self.size:
            raise IllegalInstruction("an address outside the code")
        # Large programs repeat themselves, and no encoding is the start of another.
        window, known = bytes(self.code[offset : offset + MAX_BYTES]), self._encodings
        found = known.get(window[:4]) or known.get(window[:8]) or known.get(window[:12]) or known.get(window)
        if found is None:
            found = decode(self.target, self.wave_size, self.code, offset)
            if len(known) >= _KNOWN_ENCODINGS:
                known.clear()
            known[bytes(self.code[offset : offset + found.size])] = found
        return found


class Program(Code):
    """Code that has been loaded, with what it takes to run it."""

    def __init__(
        self, memory: AddressSpace, address: int, size: int, target: Target, wave_size: int, linker: Linker
    ) -> None:
        super().__init__(memory.view(address, size), target, wave_size)
        self.address = address
        self.tables: dict[int, Table] = {}
        self.modes = Pages(8 * MODE_KEYS)  # the tables' addresses
        self.linker = linker  # holds its blocks and regions
        self.traps: frozenset[int] = frozenset()  # the offsets of breakpoints
        self.common_traps: frozenset[int] = frozenset()  # and of those that are for every workgroup
        self.watched = False  # whether the session has watchpoints
        self.charged = 0

    def table(self, mode: int, probes: tuple[str, ...]) -> Table:
        if mode not in self.tables:
            self.tables[mode] = Table(self, jobs.Variant(self.target.name, self.wave_size, mode, probes))
            struct.pack_into("<Q", self.modes.view, 8 * mode, self.tables[mode].address)
        return self.tables[mode]


class Table:
    """A program's slots for one mode."""

    def __init__(self, program: Program, variant: jobs.Variant) -> None:
        self.program, self.variant = program, variant
        self._pages = Pages(program.size * SLOT_SCALE, BRANCH_REACH * SLOT_SCALE)
        self.address = self._pages.address
        self.filled: set[int] = set()
        self.installed: set[int] = set()  # where translated code has been put
        self.start_regions: dict[tuple[int, jobs.Start], int] = {}  # their addresses, by entry and shape

    def __contains__(self, slot: int) -> bool:
        return 0 <= slot - self.address < self._pages.size

    def slot(self, offset: int) -> Slot:
        return Slot.from_buffer(self._pages.view, offset * SLOT_SCALE)

    def fill(self, offset: int, instruction: Instruction, code: int) -> None:
        numbers = (*instruction.numbers, *_PADDING)[:MAX_NUMBERS]
        SLOT_HEAD.pack_into(self._pages.view, offset * SLOT_SCALE, code, *numbers, instruction.size)
        self.filled.add(offset)

    def clear(self) -> None:
        """Waves fill the slots again as they come to them."""
        for offset in self.filled | self.installed:
            ctypes.memset(self.address + offset * SLOT_SCALE, 0, ctypes.sizeof(Slot))
        self.filled, self.installed, self.start_regions = set(), set(), {}


class Interpreter:
    """Fills slots with handlers. `trampoline` is the address that slots' code is relative to."""

    def __init__(self, memory: AddressSpace, linker: Linker, trampoline: int) -> None:
        self._memory, self._linker, self._trampoline = memory, linker, trampoline
        self._handlers: dict[jobs.Variant, dict[Shape, int]] = {}

    def fill(self, table: Table, offset: int, most: int = _LOOK_AHEAD) -> None:
        """Make the instruction at `offset` runnable, and some that follow. Raises IllegalInstruction."""
        program, found = table.program, {}
        instruction = program.decode(offset)
        while True:
            found[offset] = instruction
            offset += instruction.size
            if len(found) >= most or instruction.shape.mnemonic in _LAST or offset in table.filled:
                break
            try:
                instruction = program.decode(offset)
            except IllegalInstruction:
                break  # an error only if a wave gets there
        self.charge(program, len(found))
        handlers = self._fetch(table.variant, {instruction.shape for instruction in found.values()})
        for offset, instruction in found.items():
            table.fill(offset, instruction, handlers[instruction.shape])

    def handler(self, variant: jobs.Variant, shape: Shape) -> int:
        """Its address."""
        return self._fetch(variant, {shape})[shape] + self._trampoline

    def _fetch(self, variant: jobs.Variant, shapes: set[Shape]) -> dict[Shape, int]:
        handlers = self._handlers.setdefault(variant, {})
        if missing := {
            shape: jobs.encode(jobs.HandlerJob(variant, shape)) for shape in shapes if shape not in handlers
        }:
            self._linker.fetch(missing.values())
            handlers.update((shape, self._linker.address(job) - self._trampoline) for shape, job in missing.items())
        return handlers

    def unload(self) -> None:
        """Once no program is left."""
        self._linker.unload()
        self._handlers.clear()

    def charge(self, program: Program, instructions: int) -> None:
        size = instructions * 4 * ctypes.sizeof(Slot)  # its slots, and what Python holds of it
        self._memory.charge(size)
        program.charged += size
