"""Runs one instruction of one wave, outside the scheduler, and says what memory it touched."""

import ctypes
from typing import NamedTuple

from ..abi.bounds import ROW_BYTES, ROWS
from ..abi.debugging import JOURNAL_ENTRIES, Control
from ..abi.layout import Shared
from ..isa.block import PRIVATE_APERTURE, SCRATCH_WINDOW, SHARED_APERTURE, Space
from ..translator import jobs, runtime
from ..translator.tracing import PRECISE
from .code import Interpreter
from .linker import Linker
from .pages import Pages
from .waves import WaveView

_STEP = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_uint64, ctypes.c_uint64)
_REPLACED = ("trampoline", "keep", "fuel", "access", "resolve", "load_scalar")
_PLENTY = 1 << 40  # of fuel


class Touch(NamedTuple):
    """Up to four bytes that one lane read or wrote."""

    space: Space  # GLOBAL, LDS or SCRATCH
    address: int  # or offset
    lane: int
    host: int
    write: bool
    before: bytes
    after: bytes


class Stepper:
    def __init__(self, shared: Shared, linker: Linker, interpreter: Interpreter) -> None:
        job = jobs.encode(jobs.RuntimeJob("debugging"))
        linker.fetch([job])
        self.routines = {name: linker.address(job, f"_{name}") for name in runtime.DEBUGGING}
        self.control = Control()
        shared.control = ctypes.addressof(self.control)
        self._no_rows = Pages(ROWS * ROW_BYTES)
        self._shared, self._interpreter, self._step = shared, interpreter, _STEP(self.routines["step"])
        self._replacements = {**self.routines, "trampoline": self.routines["pause"], "keep": 0, "fuel": _PLENTY}

    def step(self, view: WaveView, *, checked: bool) -> tuple[int, list[Touch]]:
        """Returns Status.BREAK if nothing unusual happened. Unless `checked`, the checkers see nothing of it.

        Raises IllegalInstruction.
        """
        wave, table, control = view.wave, view.table, self.control
        offset = view.pc - table.program.address
        instruction, slot = table.program.instruction(offset), table.slot(offset)
        if not slot.size:
            table.fill(offset, instruction, slot.code)
        probes = tuple(probe for probe in table.variant.probes if checked or probe == PRECISE)
        handler = self._interpreter.handler(table.variant._replace(probes=probes), instruction.shape)
        usual = [getattr(wave, name) for name in _REPLACED]
        for name in _REPLACED:
            setattr(wave, name, self._replacements[name])
        wave.rows = wave.rows if checked else self._no_rows.address  # so that scalar loads go to the runtime too
        control.journalling, control.journal_count = 1, 0
        status = self._step(handler, view.address)
        control.journalling, wave.rows = 0, self._shared.rows
        for name, value in zip(_REPLACED, usual, strict=True):
            setattr(wave, name, value)
        assert control.journal_count <= JOURNAL_ENTRIES  # no instruction moves so much
        touches = [
            Touch(
                *_place(each.space, each.address),
                each.lane,
                each.host,
                bool(each.write),
                each.old.to_bytes(8, "little")[: each.size],
                ctypes.string_at(each.host, each.size),
            )
            for each in control.journal[: control.journal_count]
        ]
        return status, touches


def undo(touches: list[Touch]) -> None:
    for touch in reversed(touches):
        if touch.write:
            ctypes.memmove(touch.host, touch.before, len(touch.before))


def _place(space: int, address: int) -> tuple[Space, int]:
    window, offset = divmod(address, 1 << 32)
    if space > Space.FLAT:
        return Space(space), offset
    if window in (SHARED_APERTURE, PRIVATE_APERTURE, SCRATCH_WINDOW):
        return Space.LDS if window == SHARED_APERTURE else Space.SCRATCH, offset
    return Space.GLOBAL, address
