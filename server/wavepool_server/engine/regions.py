"""The second tier: has hot blocks translated, and puts them in their slots.

A block keeps all of a wave's live state where the interpreter does, so a wave can change tier at any block's start, and
installing a block between two slices is one store.
"""

from ..isa.block import Mode
from ..translator import jobs
from ..translator.layout import Slot
from .code import Program, Table
from .flow import Flow
from .linker import Linker

_RAGGED_SHARE = 16  # a block is translated for partly active chunks if one execution in this many has them


class Regions:
    def __init__(self, linker: Linker, detour: int) -> None:
        self._linker, self._detour = linker, detour
        self._flows: dict[Program, Flow] = {}
        self._awaited: dict[bytes, list[tuple[Table, int]]] = {}

    def request(self, hot: list[tuple[Table, int]]) -> None:
        """Start on the blocks that begin at any of these places."""
        fresh = []
        for table, offset in hot:
            job = self._job(table, offset)
            if job is None:
                continue
            if job in self._linker:
                self._install(job, table, offset)
                continue
            if job not in self._awaited:
                fresh.append(job)
            self._awaited.setdefault(job, []).append((table, offset))
        if fresh:
            self._linker.translators.submit(fresh)

    def collect(self) -> None:
        done = self._linker.translators.collect()
        self._linker.add(done)
        for job, _ in done:
            for table, offset in self._awaited.pop(job):
                self._install(job, table, offset)

    def translate_now(self, table: Table, offset: int) -> bool:
        """Whether a block starts here."""
        job = self._job(table, offset)
        if job is not None:
            self._linker.fetch([job])
            self._install(job, table, offset)
        return job is not None

    def forget(self, program: Program) -> None:
        self._flows.pop(program, None)

    def _job(self, table: Table, offset: int) -> bytes | None:
        program = table.program
        if offset in table.planned or Mode.from_key(table.variant.mode).gpr_index:
            return None
        if program not in self._flows:
            self._flows[program] = Flow(program)
        flow = self._flows[program]
        found = flow.block(offset)
        if found is None or flow.is_heavy(offset):
            return None
        offsets, live = found
        table.planned.add(offset)
        end = offsets[-1] + program.instruction(offsets[-1]).size
        return jobs.block(table.variant, bytes(program.code[offset:end]), [_seen(table.slot(o)) for o in offsets], live)

    def _install(self, job: bytes, table: Table, offset: int) -> None:
        table.slot(offset).code = self._linker.address(job) - self._detour


def _seen(slot: Slot) -> tuple[int | None, bool]:
    return slot.stride if slot.votes or slot.stride else None, slot.ragged * _RAGGED_SHARE > slot.count
