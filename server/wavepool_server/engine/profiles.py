"""Turns the counts in a table's slots into what a translation may assume."""

from functools import cache

from ..abi.layout import HOT_COUNT, IRREGULAR, MOST_VOTES, WINDOWED, Extremes, Slot
from ..translator.backend.frame import Occupancy
from ..translator.host import CHUNK
from ..translator.jobs import Activity, Seen
from .code import Table
from .flow import Flow
from .selection import Profile

_UNOPPOSED = 0.98 * MOST_VOTES  # a stride with fewer has lately been broken
_FULL_SHARE = 0.7  # of lanes active on average, for waves to be full often
# Shares of executions. What is rare is left to a slower path.
_VERY_RARE, _RARE, _EDGE, _USUAL = 1 / 64, 1 / 16, 1 / 3, 3 / 4


class Profiles:
    def __init__(self, table: Table, flow: Flow) -> None:
        self._table, self._flow = table, flow
        self._earlier: dict[int, Seen] = {}  # what plans that were withdrawn had assumed

    def for_region(self, *, hopeful: bool, strict: bool) -> Profile:
        """A `strict` one leaves out only what is very rare."""
        return cache(lambda offset: self._in_region(offset, _VERY_RARE if strict else _RARE, hopeful))

    def without_edges(self, entry: int) -> Profile:
        """For a kernel's start. A grid often begins with an edge, so what most waves do at first is likely what nearly
        all will. Those that lack some lanes outside the kernel's loops lack them within, too."""
        slot, started = self._table.slot, self._table.slot(entry).count
        shares = (each.partial / each.count for each in map(slot, self._flow.reach(entry)) if 0 < each.count <= started)
        in_loops = max(_VERY_RARE, 1.25 * max((share for share in shares if share <= _EDGE), default=0.0))
        return cache(lambda offset: self._in_region(offset, _EDGE if slot(offset).count <= started else in_loops, True))

    def of_accesses(self) -> Profile:
        """For a region that is to assume nothing of EXEC, of selects or of patterns."""

        def profile(offset: int) -> Seen | None:
            seen = self._in_region(offset, _VERY_RARE, False)
            return seen and Seen(seen.stride, window=seen.window, several=seen.several, extremes=seen.extremes)

        return cache(profile)

    def _in_region(self, offset: int, rare: float, hopeful: bool) -> Seen | None:
        slot, seen = self._table.slot(offset), self._seen(offset, rare)
        if seen is None:
            return None
        if slot.has_several_strides:  # in LDS, every workgroup will meet them all
            seen = seen._replace(stride=IRREGULAR, bit_strides=())
        before = [self._table.slot(each).count for each in self._flow.predecessors(offset)]
        seen = seen._replace(occupancy=0, is_usual=bool(before) and slot.count >= _USUAL * max(before))
        return _without_rare(seen) if hopeful else seen._replace(bit_strides=(), choice=None)

    def for_block(self, offset: int, *, hopeful: bool, is_held: bool) -> Seen:
        """`is_held` is whether a region has the block too."""
        program, slot, seen = self._table.program, self._table.slot(offset), self._seen(offset, _RARE) or Seen()
        # A block leaves an access through an aperture to the runtime, which a watched store must reach too.
        if seen.window or (program.watched and program.instruction(offset).shape.operand("data")):
            return Seen(WINDOWED, occupancy=seen.occupancy)
        # The waves that a region leaves to this block are the odd ones, as at the edges of an image.
        if is_held and seen.stride not in (None, WINDOWED) and slot.votes < _UNOPPOSED:
            return Seen(IRREGULAR, occupancy=seen.occupancy)
        occupancy = seen.occupancy | Occupancy.ASSURED * (hopeful and not slot.partial)
        return Seen(seen.stride, occupancy=occupancy, bit_strides=seen.bit_strides, extremes=seen.extremes)

    def is_steady(self, offset: int) -> bool:
        """Whether it has been seen, and nothing that a block's fast body would not provide for."""
        slot = self._table.slot(offset)
        is_opposed = slot.seen_stride not in (None, IRREGULAR) and slot.votes < _UNOPPOSED
        return bool(slot.count) and not is_opposed and not 0 < slot.ragged <= slot.count * _RARE

    def _seen(self, offset: int, rare: float) -> Seen | None:
        slot, earlier = self._table.slot(offset), self._earlier.get(offset)
        if not slot.count:
            return earlier
        seen = _summary(slot, self._table.program.wave_size, int(slot.count * rare))
        return _covering(earlier, seen) if earlier else seen

    def cool(self, offset: int) -> None:
        """Scale the counts down, so that the slot can become hot again."""
        slot = self._table.slot(offset)
        factor = 4 * slot.count // HOT_COUNT + 1
        slot.count, slot.lanes, slot.ragged, slot.partial, slot.idle = (
            -(-each // factor) for each in (slot.count, slot.lanes, slot.ragged, slot.partial, slot.idle)
        )

    def begin_again(self, offset: int) -> None:
        """Later profiles will cover what has been seen so far, too."""
        if seen := self._seen(offset, _RARE):
            self._earlier[offset] = seen
        slot = self._table.slot(offset)
        slot.count = slot.lanes = slot.ragged = slot.partial = slot.idle = 0
        slot.reach = slot.ways = slot.leader = slot.votes = 0


def _summary(slot: Slot, wave_size: int, tolerance: int) -> Seen:
    ragged, full = slot.ragged > slot.count * _RARE, slot.lanes > slot.count * wave_size * _FULL_SHARE
    activity = Activity.FULL if slot.partial <= tolerance else Activity.MIXED
    activity = Activity.IDLE if slot.count - slot.idle <= tolerance else activity
    occupancy = int(Occupancy.RAGGED * ragged | Occupancy.FULL * full)
    # A power of two, so that profiles of one kernel agree and share their code in the cache.
    reach = max(1 << (slot.reach - 1).bit_length(), CHUNK)
    seen = Seen(slot.seen_stride, activity, occupancy, reach, slot.seen_bit_strides, slot.seen_choice)
    return seen._replace(window=slot.seen_window, several=slot.seen_several, extremes=slot.seen_extremes)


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
