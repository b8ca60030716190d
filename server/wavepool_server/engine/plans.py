"""Decides what to translate of a table's hot code, from its profile, and again if that proves wrong.

A hot block becomes the entry of a region, if it can. The region's other blocks are left on the interpreter, until side
exits make them hot again.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial

from ..abi.layout import HOT_COUNT, IRREGULAR, MOST_VOTES, WINDOWED, Extremes, Slot
from ..isa.block import Mode
from ..translator import jobs
from ..translator.backend.frame import Occupancy
from ..translator.host import CHUNK
from ..translator.jobs import Activity, Seen, Start
from . import selection
from .code import Table
from .flow import Flow

_MAX_ATTEMPTS = 3
_UNOPPOSED = 0.98 * MOST_VOTES  # a stride with fewer has lately been broken
_FULL_SHARE = 0.7  # of lanes active on average, for waves to be full often
_RARE, _EDGE, _USUAL = 1 / 16, 1 / 3, 3 / 4  # shares of executions; what is rare is left to a slower path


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
        self._earlier: dict[int, Seen] = {}  # what plans that were withdrawn had assumed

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
            is_held = plan and plan.is_region and leader in plan.leaders
            is_held = plan and is_held and (leader in plan.phases or leader in self.flow.branches(source))
            if 2 * self.table.slot(source).count >= HOT_COUNT and not is_held:
                return True
        return False

    def _region(self, entry: int, start: Start | None, *, only_loop: bool = False) -> Plan | None:
        attempt = self._attempts.get((entry, start), 0)
        program = self.table.program
        if not self._regions or program.watched or attempt >= _MAX_ATTEMPTS:
            return None

        is_last = attempt == _MAX_ATTEMPTS - 1
        traps = program.common_traps if start else program.traps
        select = partial(selection.select, self.flow, self.table.variant, entry, trusting=not is_last, traps=traps)
        job = None
        if start and not is_last and self._may_have_phases(entry):
            profile = self._profile(attempt, _RARE / 4)
            job = select(profile, start)
            job = job and selection.with_phases(self.flow, job, entry, profile)
        if job is None:
            # Within a kernel's loops, what is rare among iterations may still happen to every wave.
            rare = _RARE / 4 if attempt or start else _RARE
            # A grid often begins with an edge, so what most waves do at first is likely what nearly all will.
            if start and not attempt and start.items % program.wave_size == 0:
                job = select(
                    self._profile(attempt, max(rare, self._at_edge(entry)), self.table.slot(entry).count), start
                )
            else:
                job = select(self._profile(attempt, rare), start)
        if job is None or (only_loop and not any(0 in block.successors for block in job.blocks)):
            return None
        phases = tuple(phase._replace(hopeful=not attempt) for phase in job.phases)
        job = job._replace(hopeful=not attempt, wary=is_last, phases=phases)
        leaders = dict.fromkeys(entry + part.offset + block.offset for part in (job, *phases) for block in part.blocks)
        entries = frozenset(entry + phase.offset for phase in phases)
        plan = Plan(entry, start, jobs.encode(job), list(leaders), True, phases=entries)
        self._holders.update(dict.fromkeys(plan.leaders, plan))
        return plan

    def _may_have_phases(self, entry: int) -> bool:
        return not self.table.variant.probes and any(self.flow.step(each).is_barrier for each in self.flow.reach(entry))

    def _profile(self, attempt: int, rare: float, started: int = 0) -> selection.Profile:
        """It leaves out what is `rare`, and more in code that has not run more often than `started`."""

        @cache
        def profile(offset: int) -> Seen | None:
            count = self.table.slot(offset).count
            seen = self._seen(offset, _EDGE if count <= started else rare)
            if seen and self.table.slot(offset).has_several_strides:  # in LDS, every workgroup will meet them all
                seen = seen._replace(stride=IRREGULAR, bit_strides=())
            if seen and attempt == _MAX_ATTEMPTS - 1:
                return Seen(seen.stride, window=seen.window, several=seen.several, extremes=seen.extremes)
            before = [self.table.slot(each).count for each in self.flow.predecessors(offset)]
            is_usual = bool(before) and count >= _USUAL * max(before)
            seen = seen and seen._replace(occupancy=0, is_usual=is_usual)
            return seen and (seen._replace(bit_strides=(), choice=None) if attempt else _without_rare(seen))

        return profile

    def _at_edge(self, entry: int) -> float:
        """The share of waves that lack some lanes outside the kernel's loops, and so within them too; with a margin."""
        slots, started = map(self.table.slot, self.flow.reach(entry)), self.table.slot(entry).count
        shares = (slot.partial / slot.count for slot in slots if 0 < slot.count <= started)
        return 1.25 * max((share for share in shares if share <= _EDGE), default=0.0)

    def _block(self, entry: int, holder: Plan | None) -> Plan:
        program, offsets = self.table.program, self.flow.offsets(entry)
        is_first = not (holder or self._attempts.get((entry, None)) or self.table.variant.probes)
        # The interpreter would not know that a block has turned indexing on.
        indexes = any(self.flow.step(offset).usage.sets_mode for offset in offsets)
        hopeful = is_first and not indexes and all(map(_is_steady, map(self.table.slot, offsets)))

        def profile(offset: int) -> Seen:
            seen = self._seen(offset) or Seen()
            # A block leaves an access through an aperture to the runtime, which a watched store must reach too.
            if seen.window or (program.watched and program.instruction(offset).shape.operand("data")):
                return Seen(WINDOWED, occupancy=seen.occupancy)
            # The waves that a region leaves to this block are the odd ones, as at the edges of an image.
            if holder and seen.stride not in (None, WINDOWED) and self.table.slot(offset).votes < _UNOPPOSED:
                return Seen(IRREGULAR, occupancy=seen.occupancy)
            occupancy = seen.occupancy | Occupancy.ASSURED * (hopeful and not self.table.slot(offset).partial)
            return Seen(seen.stride, occupancy=occupancy, bit_strides=seen.bit_strides, extremes=seen.extremes)

        job = selection.block(self.flow, self.table.variant, entry, profile)
        traps = tuple(offset - entry for offset in offsets if offset in program.traps)
        job = job._replace(traps=traps, hopeful=hopeful)
        return Plan(entry, None, jobs.encode(job), [entry], is_region=False, assumes=hopeful)

    def _seen(self, offset: int, rare: float = _RARE) -> Seen | None:
        slot, earlier = self.table.slot(offset), self._earlier.get(offset)
        if not slot.count:
            return earlier
        seen = _summary(slot, self.table.program.wave_size, int(slot.count * rare))
        return _covering(earlier, seen) if earlier else seen

    def install(self, plan: Plan, address: int, trampoline: int) -> None:
        slot = self.table.slot(plan.entry)
        plan.replaced = slot.code
        if plan.start:
            self.table.start_regions[plan.entry, plan.start] = address
        else:
            slot.fallback, slot.code = slot.code, address - trampoline
            self.table.installed.add(plan.entry)
        for leader in plan.leaders if plan.is_region else ():
            _cool(self.table.slot(leader))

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
                    if seen := self._seen(offset):
                        self._earlier[offset] = seen
                    slot = self.table.slot(offset)
                    slot.count = slot.lanes = slot.ragged = slot.partial = slot.idle = 0
                    slot.reach = slot.ways = slot.leader = slot.votes = 0


def _cool(slot: Slot) -> None:
    """Scale the counts down, so that the slot can become hot again."""
    factor = 4 * slot.count // HOT_COUNT + 1
    slot.count, slot.lanes, slot.ragged, slot.partial, slot.idle = (
        -(-each // factor) for each in (slot.count, slot.lanes, slot.ragged, slot.partial, slot.idle)
    )


def _summary(slot: Slot, wave_size: int, tolerance: int) -> Seen:
    ragged, full = slot.ragged > slot.count * _RARE, slot.lanes > slot.count * wave_size * _FULL_SHARE
    activity = Activity.FULL if slot.partial <= tolerance else Activity.MIXED
    activity = Activity.IDLE if slot.count - slot.idle <= tolerance else activity
    occupancy = int(Occupancy.RAGGED * ragged | Occupancy.FULL * full)
    # A power of two, so that profiles of one kernel agree and share their code in the cache.
    reach = max(1 << (slot.reach - 1).bit_length(), CHUNK)
    seen = Seen(slot.seen_stride, activity, occupancy, reach, slot.seen_bit_strides, slot.seen_choice)
    return seen._replace(window=slot.seen_window, several=slot.seen_several, extremes=slot.seen_extremes)


def _is_steady(slot: Slot) -> bool:
    """Whether it has been seen, and nothing that a block's fast body would not provide for."""
    is_opposed = slot.seen_stride not in (None, IRREGULAR) and slot.votes < _UNOPPOSED
    return bool(slot.count) and not is_opposed and not 0 < slot.ragged <= slot.count * _RARE


def _without_rare(seen: Seen) -> Seen:
    """Side exits may well cost less than code that provides for it."""
    extremes = Extremes.OFTEN if seen.extremes is Extremes.OFTEN else Extremes.NEVER
    return seen._replace(several=seen.several and seen.stride == IRREGULAR, extremes=extremes)


def _covering(old: Seen, new: Seen) -> Seen:
    """What holds for both profiles."""
    strides = {old.stride, new.stride} - {None}
    activity = new.activity if new.activity == old.activity else Activity.MIXED
    stride = IRREGULAR if len(strides) > 1 else next(iter(strides), None)
    bit_strides = new.bit_strides if new.bit_strides == old.bit_strides else ()
    seen = Seen(stride, activity, old.occupancy | new.occupancy, max(old.reach, new.reach), bit_strides)
    seen = seen._replace(several=old.several or new.several, extremes=max(old.extremes, new.extremes))
    windows = {each.window for each in (old, new) if each.window or each.stride is not None}
    return seen._replace(stride=WINDOWED) if len(windows) > 1 else seen._replace(window=max(windows, default=0))
