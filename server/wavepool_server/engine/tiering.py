"""Has hot code translated, and installs it.

Blocks and regions leave a wave's live state where the interpreter keeps it, so a wave can change tier at any exit, and
installing code between two slices is one store.
"""

import time
from typing import NamedTuple

from wavepool.errors import OutOfMemory, QuotaExceeded

from ..abi.layout import HOT_COUNT
from ..translator.link import TranslationFailed, Translators
from .code import Program, Table
from .flow import Flow
from .launch import Residence
from .plans import Plan, Planner

_PATIENCE_SECONDS = 0.05
_LENT_SHARE, _MOST_LENT_SHARE = 4, 16  # times as long as waves have run, for each job that is awaited and in all
_MOST_LENT_SECONDS = 4.0  # at a stretch; code that takes longer to translate would be interpreted sooner
_RETRY_SECONDS = 0.25
_LONGEST_JOB_SECONDS = 1.0  # after which translators are taken to be busy with a neighbour
_INTERPRETED_SECONDS, _WARM_SHARE, _MEMORY_SECONDS = 25e-9, 0.2, 0.02  # the first is about an instruction's time
_MANY_WAVES, _PROFILED_WAVES = 1024, HOT_COUNT // 16
_HASTE, _HELD_HASTE = 4, 16  # times as many turns are profiled; the latter while hot code waits for the profile
_FORESEEN_LAUNCHES = 4  # that a second one stands for
_EARLY_SECONDS = 0.02  # within which most code of a large grid gets hot


class _Request(NamedTuple):
    planner: Planner
    plan: Plan


class Tiering:
    def __init__(
        self, translators: Translators, trampoline: int, *, wait: bool, cores: int | None, regions: bool
    ) -> None:
        """With `wait`, nothing is left to the background. `cores` is how many waves and translators compete for."""
        self._translators, self._trampoline, self._wait, self._cores = translators, trampoline, wait, cores
        self._regions = regions
        self._behind = 0.0  # seconds that waves have run since nothing was awaited
        self._unanswered = 0.0  # and since a job was last answered
        self._lent = 0.0  # seconds that they have given up since nothing was awaited
        self._ran = self._interpreting = 0.0  # seconds, of which the older fade
        self._flows: dict[Program, Flow] = {}
        self._planners: dict[Table, Planner] = {}
        self._awaited: dict[bytes, list[_Request]] = {}  # by job
        self._deferred: list[_Request] = []  # whose code there was no room for
        self._retry_at = 0.0
        self._held: dict[Table, list[int]] = {}  # hot offsets that wait for the profile of their kernel's start
        self.failure: TranslationFailed | None = None  # the latest

    def planner(self, table: Table) -> Planner:
        if table not in self._planners:
            flow = self._flows.setdefault(table.program, Flow(table.program))
            self._planners[table] = Planner(table, flow, regions=self._regions)
        return self._planners[table]

    def account(self, seconds: float, interpreted: int, executed: int) -> None:
        """Of a slice, and its instructions: on the interpreter, and in all."""
        fading = 0.5 ** (seconds / _MEMORY_SECONDS)
        self._ran = fading * self._ran + seconds
        at_least = max(interpreted * _INTERPRETED_SECONDS, seconds * interpreted / max(executed, 1))
        self._interpreting = fading * self._interpreting + at_least

    @property
    def is_warm(self) -> bool:
        """Whether the interpreter has lately taken little of the time."""
        return self._interpreting < _WARM_SHARE * self._ran

    def request(self, hot: dict[Table, list[int]], residence: Residence, seconds: float) -> None:
        """Start on the code at these offsets, and on the start of the dispatch's kernel if that is hot too.

        The dispatch has run for `seconds`.
        """
        held, self._held = self._held, {}
        hot = {table: held.get(table, []) + hot.get(table, []) for table in held | hot}
        # In a large grid it soon will be, and its region will hold the loops that have come first.
        dispatch, started = residence.dispatch, residence.table.slot(residence.entry).count
        soon = hot and dispatch.total * residence.wave_count >= _MANY_WAVES
        planner, requests = self.planner(residence.table), []
        if started >= (_PROFILED_WAVES if soon else HOT_COUNT):
            if plan := planner.at_start(residence.entry, residence.start):
                requests.append(self._submitted(_Request(planner, plan)))
        elif soon and not self._wait and self._may_hold(residence, seconds):
            near, own = planner.flow.reach(residence.entry), hot.get(residence.table, [])
            hot[residence.table] = [offset for offset in own if offset not in near]
            self._held = {residence.table: [offset for offset in own if offset in near]}
        for table, offsets in hot.items():
            own_planner = self.planner(table)
            requests += [self._submitted(_Request(own_planner, plan)) for plan in own_planner.hot(offsets)]
        for request in requests:
            self._when_ready(request)

    def haste(self, residence: Residence) -> tuple[int, int]:
        """How many times as often to profile, and how many times as much each sample counts.

        In a large grid that will run for long, even the code that each wave runs once is to become hot early in the
        first launch, rather than slow down several. A second launch stands for more to come, so that code which few
        waves run, as at the edges of an image, need not wait for those.
        """
        waves = residence.dispatch.total * residence.wave_count
        if waves < _MANY_WAVES or self._wait:
            return 1, 1
        if self._held:
            return _HELD_HASTE, 1
        launches = _FORESEEN_LAUNCHES if residence.dispatch.generation == 2 else 1
        if residence.longest < _PATIENCE_SECONDS:
            return 1, launches
        return 1 if self.is_warm else _HASTE, max(2 * HOT_COUNT // waves, launches)

    def expects_news(self, residence: Residence, seconds: float) -> bool:
        """Whether code may at any moment become hot or arrive, when a dispatch has run for `seconds`."""
        is_large = residence.dispatch.total * residence.wave_count >= _MANY_WAVES
        return bool(self._translators.pending) or (is_large and seconds < _EARLY_SECONDS and not self.is_warm)

    def _may_hold(self, residence: Residence, seconds: float) -> bool:
        """Whether, at this rate, enough waves will have finished in less time than a translation takes."""
        finished = residence.dispatch.finished * residence.wave_count
        soon = seconds * _PROFILED_WAVES <= _PATIENCE_SECONDS * finished * _HASTE
        return self._regions and soon and seconds < _PATIENCE_SECONDS and finished < _MANY_WAVES

    def threads(self, most: int) -> int:
        """How many to run waves on, so that a translator does not have to share its core."""
        if self._cores is None or self._unanswered > _LONGEST_JOB_SECONDS:
            return most
        return max(min(most, self._cores - self._translators.pending), 1)

    def _submitted(self, request: _Request) -> _Request:
        """So that translators can begin while the rest is being planned."""
        job = request.plan.job
        if not (self._wait or job in self._awaited or job in request.planner.table.program.linker):
            self._translators.submit([job])
            self._awaited[job] = []
        return request

    def _when_ready(self, request: _Request) -> None:
        job = request.plan.job
        if job in request.planner.table.program.linker:
            self._install(*request)
        elif self._wait:
            try:
                self._load(request, *self._translators.fetch([job]))
            except TranslationFailed as error:
                self._load(request, error)
        else:
            self._submitted(request)
            self._awaited[job].append(request)

    def collect(self, ran: float, left: float, *, is_repeated: bool) -> None:
        """After waves have run for `ran` seconds, with about `left` to go. Long work gives way to translators, and
        more so if its kernel has been launched before, since it then likely will be again."""
        translators = self._translators
        if self._deferred and time.monotonic() >= self._retry_at:
            deferred, self._deferred = self._deferred, []
            for request in deferred:
                self._when_ready(request)
        self._behind, self._unanswered = self._behind + ran, self._unanswered + ran
        crowded = self._cores is not None and translators.pending >= self._cores
        lent = 0.0
        if crowded and self._behind + left > _PATIENCE_SECONDS and self._lent < _MOST_LENT_SECONDS:
            if is_repeated:
                lent = _MOST_LENT_SHARE * ran
            elif not self.is_warm and self._unanswered < _PATIENCE_SECONDS:  # or they may be busy with a neighbour
                lent = min(_LENT_SHARE * translators.pending, _MOST_LENT_SHARE) * ran
        self._lent += lent
        done = translators.collect(lent)
        if done or not translators.pending:
            self._unanswered = 0.0
        if not translators.pending:
            self._behind = self._lent = 0.0
        for job, result in done:
            for request in self._awaited.pop(job):
                self._load(request, result)

    def _load(self, request: _Request, result: bytes | TranslationFailed) -> None:
        if isinstance(result, TranslationFailed):  # the gateway has logged and counted it
            self.failure = result
            request.planner.give_up(request.plan)
            return
        try:
            request.planner.table.program.linker.add(request.plan.job, result, optional=True)
        except (OutOfMemory, QuotaExceeded):
            self._deferred.append(request)
            self._retry_at = time.monotonic() + _RETRY_SECONDS
        else:
            self._install(*request)

    def _install(self, planner: Planner, plan: Plan) -> None:
        planner.install(plan, planner.table.program.linker.address(plan.job), self._trampoline)

    def translate_now(self, table: Table, offset: int) -> bool:
        """Whether a block starts here."""
        plans = list(self.planner(table).hot([offset]))
        for plan in plans:
            table.program.linker.fetch([plan.job])
            self._install(self.planner(table), plan)
        return bool(plans)

    def forget(self, program: Program) -> None:
        self._flows.pop(program, None)
        for table in program.tables.values():
            self._planners.pop(table, None)
            self._held.pop(table, None)
        for requests in (self._deferred, *self._awaited.values()):
            requests[:] = [request for request in requests if request.planner.table.program is not program]
