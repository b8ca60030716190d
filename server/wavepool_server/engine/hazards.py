"""The engine's side of the checkers: their memory, their questions, and their findings in words."""

import ctypes
import threading
from collections.abc import Iterable, Mapping

from ..abi.layout import SLOT_SCALE, Dispatch, Shared, Thread, Wave
from ..isa import counters
from ..isa.block import VCC, VECTORS, WAVE_IN_GROUP, Space
from ..isa.decoding import text
from ..isa.instruction import AGPR_BASE, Instruction
from ..memory import AddressSpace
from ..translator import jobs
from ..translator.checks import footprint, races, waitcnt
from ..translator.checks.calls import is_fixed
from ..translator.checks.records import (
    EXPORTS,
    NATIVE,
    Awaited,
    Checks,
    Footprint,
    How,
    Pending,
    Plane,
    Shadow,
    site_distance,
)
from . import reports
from .code import Program
from .linker import Linker
from .pages import Pages, round_up
from .polling import Loops
from .reports import Fault
from .spills import Spills

_ASK = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_uint64)
_FOOTPRINT_CHARGE = 1 << 20  # for each thread; only the pages in use are backed

Extents = dict[tuple[int, int], tuple[int, int]]
"""The start and end of what was accessed, by the instruction's address and its extent's key."""


def add_shadows(d: Dispatch, checks: tuple[str, ...], waves: int) -> None:
    """Make each workgroup's place larger by what the checkers remember of it."""
    if not checks:
        return
    twinned = round_up(d.group_bytes - d.lds_at, 64)
    d.shadow_at = d.lds_at + 2 * twinned if "uninit" in checks else d.lds_at + twinned
    d.pending_at = d.shadow_at + round_up(ctypes.sizeof(Shadow), 64)
    d.cells_at = d.pending_at + round_up(waves * ctypes.sizeof(Pending) * ("waitcnt" in checks), 64)
    plane = round_up(5 * round_up(d.lds_bytes, 4), 128) + 64  # a cell for each dword and each byte, in staggered sets
    d.group_bytes = d.cells_at + Plane.COUNT * plane * ("race" in checks)


class Checkers:
    """`_excuses` runs on the waves' threads, one at a time, while the engine waits for them."""

    def __init__(self, checks: tuple[str, ...], programs: Mapping[tuple[int, int], Program], shared: Shared) -> None:
        self._names, self._programs = checks, programs
        self._lock, self._ask = threading.Lock(), _ASK(self._excuses)
        self._checks = Checks(ask=ctypes.cast(self._ask, ctypes.c_void_p).value)
        self._readers: dict[Program, tuple[Loops, Spills]] = {}
        self._footprints: list[Pages] = []
        shared.checks = ctypes.addressof(self._checks)

    def load(self, memory: AddressSpace, linker: Linker, threads: list[Thread]) -> None:
        job = jobs.runtime("checks", self._names)
        linker.fetch([job])
        for name in EXPORTS:
            setattr(self._checks, name, linker.address(job, f"_{name}"))
        for thread in threads[len(self._footprints) :] if "fence" in self._names else ():
            memory.charge(_FOOTPRINT_CHARGE)
            self._footprints.append(Pages(ctypes.sizeof(Footprint)))
            thread.footprint = self._footprints[-1].address

    def forget_code(self) -> None:
        self._readers.clear()
        ctypes.memset(self._checks.verdicts, 0, Checks.verdicts.size)

    def _excuses(self, site: int) -> bool:
        found = _locate(site, self._programs.values())
        if found is None:
            return False
        program, offset = found
        with self._lock:
            if program not in self._readers:
                self._readers[program] = Loops(program), Spills(program)
            loops, spills = self._readers[program]
            return (
                spills.is_reload(offset) if is_fixed(program.instruction(offset).shape) else loops.synchronises(offset)
            )

    def collect(self, extents: Extents, programs: Iterable[Program]) -> None:
        """Move what the last slice accessed to its dispatch's extents."""
        for pages in self._footprints:
            table = Footprint.from_address(pages.address)
            for index in table.used[: table.count]:
                extent = table.extents[index]
                found = _locate(extent.site, programs)
                key = (found[0].address + found[1] if found else 0, extent.key & 0xFFFFFFFF)
                start, end = extents.get(key, (extent.start, extent.end))
                extents[key], extent.key = (min(start, extent.start), max(end, extent.end)), 0
            table.count = 0


def accessed(extents: Extents) -> list[tuple[int, int, bool, int]]:
    return [(start, end - start, bool(key & footprint.WROTE), pc) for (pc, key), (start, end) in extents.items()]


def _locate(site: int, programs: Iterable[Program]) -> tuple[Program, int] | None:
    for program in programs:
        for table in program.tables.values():
            if (offset := site_distance(site, table.address) // SLOT_SCALE) < program.size:
                return program, offset
    return None


def explain(wave: Wave, programs: Mapping[int, Program]) -> Fault:
    """About a wave that a checker has stopped."""
    kind = NATIVE[wave.detail]
    fault = reports.fault_at(wave, programs[wave.code], kind, "")
    if kind == "uninit":
        return fault._replace(message=_unwritten(wave), lane=wave.fault_lane)
    found = _locate(wave.fault_other, programs.values())
    assert found is not None
    other = found[0].instruction(found[1])
    fault = fault._replace(other_pc=found[0].address + found[1])
    if kind == "race":
        return fault._replace(message=_race(wave, other), lane=wave.fault_lane)
    return fault._replace(message=_missing_wait(wave, other))


def _race(wave: Wave, other: Instruction) -> str:
    stamp, how = wave.fault_size, wave.fault_write
    own = "atomically updates" if how & How.ATOMIC else "writes" if how & How.WRITES else "reads"
    stores = other.shape.operand("data") or not other.shape.operand("vdst")
    theirs = "atomically updated" if stamp & races.ATOMIC else "wrote" if stores else "read"
    return (
        f"race on LDS offset {wave.fault_address:#x}: wave {wave.scalars[WAVE_IN_GROUP]} {own} what wave "
        f"{stamp & races.WAVE} {theirs} with {text.disassemble(other)}, and no barrier or atomic orders the two"
    )


def _unwritten(wave: Wave) -> str:
    space, offset = reports.local_place(wave)
    if space == Space.LDS:
        advice = "LDS starts undefined; if another wave is to write it first, a barrier is missing"
        return f"read of LDS offset {offset:#x}, which nothing in this workgroup has written ({advice})"
    return f"read of scratch offset {offset:#x}, which this work-item has not written (an uninitialised local variable)"


def _missing_wait(wave: Wave, load: Instruction) -> str:
    number, pending = wave.fault_address, Pending.from_address(wave.pending)
    register: Awaited = pending.registers[number]
    waits = []
    for n, (counter, ticket) in enumerate(zip(waitcnt.COUNTERS, (register.vm, register.lgkm), strict=True)):
        line = 2 * n + (ticket & 1)
        if ticket >> 1 > pending.done[line]:
            later = 0 if ticket & 1 else pending.issued[line] - (ticket >> 1)
            waits.append(f"{counter}({min(later, counters.capacity(load.shape.family, counter))})")
    return (
        f"{_register_name(number)} is used before the wait for its load, {text.disassemble(load)}: "
        f"it needs s_waitcnt {' '.join(waits)} first"
    )


def _register_name(number: int) -> str:
    if number < VECTORS:
        return f"v{number}" if number < AGPR_BASE else f"a{number - AGPR_BASE}"
    return {VCC: "vcc_lo", VCC + 1: "vcc_hi"}.get(number - VECTORS, f"s{number - VECTORS}")
