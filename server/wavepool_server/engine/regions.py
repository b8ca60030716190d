"""The second tier: has hot blocks translated, and puts them in their slots.

A block keeps all of a wave's live state where the interpreter does, so a wave can change tier at any block's start, and
installing a block between two slices is one store.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from wavepool.errors import OutOfMemory, QuotaExceeded

from ..abi.layout import HOT_COUNT, IRREGULAR, Slot
from ..isa.block import Mode
from ..translator import jobs
from ..translator.backend.frame import Occupancy
from ..translator.link import TranslationFailed, Translators
from . import express
from .code import Plan, Program, Table
from .flow import Flow
from .launch import Residence

_MAX_ATTEMPTS = 3
_PATIENCE_SECONDS, _LENT_SHARE = 0.05, 2
_EDGE_GROUPS = 2048  # a grid often begins with an edge, all of whose workgroups leave the express path
_FULL_SHARE = 0.7  # of lanes active on average, for waves to be full often
_RAGGED_SHARE = 16  # a block is translated for partly active chunks if one execution in this many has them
_RETRY_SECONDS = 0.25


class _Request(NamedTuple):
    program: Program
    job: bytes
    install: Callable[[int], None]  # takes the code's address


class Regions:
    def __init__(self, translators: Translators, detour: int, *, wait: bool, cores: int | None) -> None:
        """With `wait`, nothing is left to the background. `cores` is how many waves and translators compete for."""
        self._translators, self._detour, self._wait, self._cores = translators, detour, wait, cores
        self._behind = 0.0  # seconds that waves have run since nothing was awaited
        self._unanswered = 0.0  # and since a job was last answered
        self._flows: dict[Program, Flow] = {}
        self._awaited: dict[bytes, list[_Request]] = {}  # by job
        self._deferred: list[_Request] = []  # whose code there was no room for
        self._retry_at = 0.0
        self.failure: TranslationFailed | None = None  # the latest

    def request(self, hot: list[tuple[Table, int]]) -> None:
        """Start on the blocks that begin at any of these places."""
        for table, offset in hot:
            self._when_ready(table.program, self._job(table, offset), partial(self._install, table, offset))

    def consider(self, residence: Residence) -> None:
        """Give a dispatch its kernel's express path, once that is known, and for as long as it seldom fails."""
        table, dispatch, key = residence.table, residence.dispatch, (residence.entry, residence.start)
        if key not in table.express and table.slot(residence.entry).count >= HOT_COUNT:
            table.express[key] = 0
            self._when_ready(table.program, express.job(table, *key), partial(table.express.__setitem__, key))
        failing = dispatch.missed > _EDGE_GROUPS + dispatch.finished // 4
        dispatch.express = 0 if failing else table.express.get(key, 0)

    def reconsider(self, table: Table, offset: int) -> None:
        """An access keeps breaking the pattern that its block bet on: interpret and profile the block again."""
        for start, plan in table.planned.items():
            leader = table.slot(start)
            if offset in plan.offsets and leader.code != plan.handler and plan.attempt < _MAX_ATTEMPTS:
                leader.code, table.planned[start] = plan.handler, plan._replace(withdrawn=True)
                for slot in map(table.slot, plan.offsets):
                    slot.count = slot.lanes = slot.ragged = slot.stride = slot.votes = 0

    def _when_ready(self, program: Program, job: bytes | None, install: Callable[[int], None]) -> None:
        if job is None:
            return
        request = _Request(program, job, install)
        if job in program.linker:
            install(program.linker.address(job))
        elif self._wait:
            try:
                self._load(request, *self._translators.fetch([job]))
            except TranslationFailed as error:
                self._load(request, error)
        else:
            if job not in self._awaited:
                self._translators.submit([job])
            self._awaited.setdefault(job, []).append(request)

    def collect(self, ran: float) -> None:
        """After waves have run for `ran` seconds. Once the work has proved long, translators get most of the cores."""
        translators = self._translators
        if self._deferred and time.monotonic() >= self._retry_at:
            deferred, self._deferred = self._deferred, []
            for request in deferred:
                self._when_ready(*request)
        self._behind, self._unanswered = self._behind + ran, self._unanswered + ran
        crowded = self._cores is not None and translators.pending >= self._cores
        lend = crowded and self._behind > _PATIENCE_SECONDS > self._unanswered  # they may be busy with a neighbour
        done = translators.collect(_LENT_SHARE * ran * lend)
        if done or not translators.pending:
            self._unanswered = 0.0
        if not translators.pending:
            self._behind = 0.0
        for job, result in done:
            for request in self._awaited.pop(job):
                self._load(request, result)

    def _load(self, request: _Request, result: bytes | TranslationFailed) -> None:
        if isinstance(result, TranslationFailed):  # the gateway has logged and counted it
            self.failure = result
            return
        try:
            request.program.linker.add(request.job, result, optional=True)
        except (OutOfMemory, QuotaExceeded):
            self._deferred.append(request)
            self._retry_at = time.monotonic() + _RETRY_SECONDS
        else:
            request.install(request.program.linker.address(request.job))

    def translate_now(self, table: Table, offset: int) -> bool:
        """Whether a block starts here."""
        job = self._job(table, offset)
        if job is not None:
            table.program.linker.fetch([job])
            self._install(table, offset, table.program.linker.address(job))
        return job is not None

    def forget(self, program: Program) -> None:
        self._flows.pop(program, None)
        for requests in (self._deferred, *self._awaited.values()):
            requests[:] = [request for request in requests if request.program is not program]

    def _job(self, table: Table, offset: int) -> bytes | None:
        program = table.program
        before = table.planned.get(offset)
        if (before and not before.withdrawn) or Mode.from_key(table.variant.mode).redirects_operands:
            return None
        if program not in self._flows:
            self._flows[program] = Flow(program)
        flow = self._flows[program]
        found = flow.block(offset)
        if found is None or flow.is_heavy(offset):
            return None
        offsets, live = found
        profile = [_seen(table.slot(each), program.wave_size) for each in offsets]
        if before and before.offsets == offsets:
            profile = [_covering(old, new) for old, new in zip(before.profile, profile, strict=True)]
        table.planned[offset] = Plan(offsets, profile, table.slot(offset).code, before.attempt + 1 if before else 1)
        end = offsets[-1] + program.instruction(offsets[-1]).size
        return jobs.block(table.variant, bytes(program.code[offset:end]), profile, live)

    def _install(self, table: Table, offset: int, address: int) -> None:
        table.slot(offset).code = address - self._detour


def _covering(old: tuple[int | None, int], new: tuple[int | None, int]) -> tuple[int | None, int]:
    """A bet that holds for both profiles."""
    strides = {old[0], new[0]} - {None}
    return IRREGULAR if len(strides) > 1 else next(iter(strides), None), old[1] | new[1]


def _seen(slot: Slot, wave_size: int) -> tuple[int | None, int]:
    ragged, full = slot.ragged * _RAGGED_SHARE > slot.count, slot.lanes > slot.count * wave_size * _FULL_SHARE
    return slot.seen_stride, int(Occupancy.RAGGED * ragged | Occupancy.FULL * full)
