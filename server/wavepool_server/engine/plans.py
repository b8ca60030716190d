"""Decides what to translate of a table's hot code, from its profile, and again if that proves wrong.

A hot block becomes the entry of a region, if it can. The region's other blocks are left on the interpreter, until side
exits make them hot again.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from ..abi.layout import HOT_COUNT
from ..isa.block import Mode
from ..translator import jobs
from ..translator.jobs import RegionJob, Start
from . import constants, phases, selection
from .code import Table
from .flow import Flow
from .profiles import Profiles

_MAX_ATTEMPTS = 3


@dataclass(eq=False)
class Plan:
    entry: int
    start: Start | None
    job: bytes
    leaders: list[int]  # of its blocks
    is_region: bool
    assumes: bool = True  # and so may fail
    phases: frozenset[int] = frozenset()  # their entries
    replaced: int | None = None  # once it is installed: the slot's code before


class Planner:
    def __init__(self, table: Table, flow: Flow, *, regions: bool) -> None:
        self.table, self.flow, self._regions = table, flow, regions
        self._plans: dict[tuple[int, Start | None], Plan] = {}
        self._attempts: dict[tuple[int, Start | None], int] = {}
        self._holders: dict[int, Plan] = {}  # the latest region to hold each block
        self._profiles = Profiles(table, flow)

    def at_start(self, entry: int, start: Start) -> Plan | None:
        if (entry, start) in self._plans or Mode.from_key(self.table.variant.mode).redirects_operands:
            return None
        plan = self._region(entry, start)
        self._plans[entry, start] = plan or Plan(entry, start, b"", [], is_region=False, assumes=False)
        return plan

    def hot(self, offsets: list[int]) -> Iterator[Plan]:
        """For those of these instructions that start blocks."""
        if Mode.from_key(self.table.variant.mode).redirects_operands:
            return
        for offset in sorted(filter(self.flow.offsets, offsets), key=self.flow.rank):
            holder = self._holders.get(offset)
            if holder and holder.replaced is not None and offset in holder.phases:
                holder = None  # workgroups keep leaving their phases
            is_awaited = holder and holder.replaced is None and not self._is_side_entry(offset)
            if (offset, None) in self._plans or self.flow.is_heavy(offset) or is_awaited:
                continue
            plan = self._region(offset, None, only_loop=holder is not None) or self._block(offset, holder)
            yield self._plans.setdefault((offset, None), plan)

    def _is_side_entry(self, leader: int) -> bool:
        """Whether waves come to a region's block from code that will not hold it."""
        for source in self.flow.predecessors(leader):
            plan = self._plans.get((source, None)) or self._holders.get(source)
            onward = [*self.flow.branches(source), *plan.phases] if plan and plan.is_region else []
            is_held = plan and leader in onward and leader in plan.leaders
            if 2 * self.table.slot(source).count >= HOT_COUNT and not is_held:
                return True
        return False

    def _region(self, entry: int, start: Start | None, *, only_loop: bool = False) -> Plan | None:
        attempt = self._attempts.get((entry, start), 0)
        program = self.table.program
        if not self._regions or program.watched or attempt >= _MAX_ATTEMPTS:
            return None
        if only_loop and not self.flow.may_be_header(entry):
            return None
        job = self._select(entry, start, attempt)
        is_loop = job is not None and any(0 in block.successors for block in job.blocks)
        if job is None or (only_loop and not is_loop):
            return None
        if is_loop and not (start or attempt):
            job = job._replace(constants=constants.on_entry(self.flow, entry, job))
        later = tuple(phase._replace(hopeful=not attempt) for phase in job.phases)
        job = job._replace(hopeful=not attempt, wary=attempt == _MAX_ATTEMPTS - 1, phases=later)
        leaders = dict.fromkeys(entry + part.offset + block.offset for part in (job, *later) for block in part.blocks)
        entries = frozenset(entry + phase.offset for phase in later)
        plan = Plan(entry, start, jobs.encode(job), list(leaders), True, phases=entries)
        self._holders.update(dict.fromkeys(plan.leaders, plan))
        return plan

    def _select(self, entry: int, start: Start | None, attempt: int) -> RegionJob | None:
        program, is_last = self.table.program, attempt == _MAX_ATTEMPTS - 1
        traps = program.common_traps if start else program.traps
        select = partial(selection.select, self.flow, self.table.variant, entry, trusting=not is_last, traps=traps)
        if is_last:
            return select(self._profiles.of_accesses(), start)
        # Within a kernel's loops, what is rare among iterations may still happen to every wave.
        profile = self._profiles.for_region(hopeful=not attempt, strict=bool(attempt or start))
        if start and any(map(self.flow.is_barrier, self.flow.reach(entry))):
            first = select(profile, start)
            if whole := first and phases.add(self.flow, first, entry, profile, traps):
                return whole
        if start and not attempt and start.items % program.wave_size == 0:
            profile = self._profiles.without_edges(entry)
        return select(profile, start)

    def _block(self, entry: int, holder: Plan | None) -> Plan:
        program, offsets = self.table.program, self.flow.offsets(entry)
        is_first = not (holder or self._attempts.get((entry, None)) or self.table.variant.probes)
        # The interpreter would not know that a block has turned indexing on.
        indexes = any(self.flow.step(offset).usage.sets_mode for offset in offsets)
        hopeful = is_first and not indexes and all(map(self._profiles.is_steady, offsets))
        profile = partial(self._profiles.for_block, hopeful=hopeful, is_held=holder is not None)
        job = selection.block(self.flow, self.table.variant, entry, profile)
        traps = tuple(offset - entry for offset in offsets if offset in program.traps)
        job = job._replace(traps=traps, hopeful=hopeful)
        return Plan(entry, None, jobs.encode(job), [entry], is_region=False, assumes=hopeful)

    def install(self, plan: Plan, address: int, trampoline: int) -> None:
        slot = self.table.slot(plan.entry)
        plan.replaced = slot.code
        if plan.start:
            self.table.start_regions[plan.entry, plan.start] = address
        else:
            slot.fallback, slot.code = slot.code, address - trampoline
            self.table.installed.add(plan.entry)
        for leader in plan.leaders if plan.is_region else ():
            self._profiles.cool(leader)

    def give_up(self, plan: Plan) -> None:
        """It could not be translated. A region's blocks may yet be, each by itself."""
        if plan.is_region:
            plan.replaced = self.table.slot(plan.entry).code
            self._attempts[plan.entry, plan.start] = _MAX_ATTEMPTS
            self._withdraw(plan)

    def reconsider_access(self, offset: int) -> None:
        """An access keeps breaking the pattern that its block has assumed."""
        for plan in list(self._plans.values()):
            tried = self._attempts.get((plan.entry, None), 0) >= 2 * _MAX_ATTEMPTS
            if not (plan.is_region or tried) and any(offset in self.flow.offsets(each) for each in plan.leaders):
                self._withdraw(plan)

    def reconsider_guards(self, entry: int, start: Start) -> None:
        """Those of a region or a hopeful block keep failing."""
        plans = [self._plans.get(key) for key in ((entry, start), (entry, None))]
        for plan in [plan for plan in plans if plan and plan.assumes][:1]:
            self._withdraw(plan)

    def _withdraw(self, plan: Plan) -> None:
        """Interpret and profile its blocks again."""
        if plan.replaced is None:
            return
        self._attempts[plan.entry, plan.start] = self._attempts.get((plan.entry, plan.start), 0) + 1
        inner = [self._plans.get((leader, None)) for leader in plan.leaders]
        for each in dict.fromkeys(each for each in (plan, *inner) if each and each.replaced is not None):
            del self._plans[each.entry, each.start]
            if each.start:
                self.table.start_regions.pop((each.entry, each.start), None)
            else:
                self.table.slot(each.entry).code = each.replaced
            for leader in each.leaders:
                self._holders.pop(leader, None)
                for offset in self.flow.offsets(leader):
                    self._profiles.begin_again(offset)
