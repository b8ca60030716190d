"""Records plain loads and stores that meet no other wave's access, as nearly all do.

The cells end as `RaceChecker.touch` would leave them, in a fraction of the work: neighbouring lanes are taken as one
range of bytes, and a plane is not read in a page that has had no stamp put there lately. At the first doubt, the lanes
that remain are handed back. Some of a load's may have been recorded, but to do that twice changes nothing.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..ir.values import I32, U32, U64, Value, leading_zeros, maximum, minimum, select, trailing_zeros
from ..translator.backend.expressions import named
from ..translator.backend.transfers import WALK_AHEAD
from ..translator.host import CHUNK
from ..translator.runtime.routines import Routine, ramp
from .conflicts import ALL_BYTES, ATOMIC, Bounds, Plane
from .deferring import ROW_BYTES, catch_up, defer, page_state, planes_of
from .native import ALL_LANES, PAGE_BYTES, Native, prefetch
from .records import How
from .shadow import cached_page, page_at


class _Times(NamedTuple):
    """As `RaceChecker.bounds` has them. They compare as signed numbers, which is quicker in a row."""

    floor: Value
    own: Value
    now: Value

    @classmethod
    def of(cls, *times: Value) -> "_Times":
        return cls(*(time.view(I32) for time in times))

    def as_rows(self, f: Routine) -> "_Times":
        """Made once, before a loop. `now` becomes the stamp for a whole dword."""
        rows = (f.scope.vector(time.node) for time in (self.floor, self.own, self.now | ALL_BYTES))
        return _Times(*(named(row, I32, varying=True) for row in rows))

    def is_foreign(self, stamp: Value) -> Value:
        return ~(stamp < self.floor) & (stamp < self.own)

    def troubles_load(self, write: Value, first_read: Value) -> Value:
        return self.is_foreign(write) | (first_read & ATOMIC != 0)


class Page:
    """Of an address."""

    def __init__(self, f: Routine, address: Value, low: Value) -> None:
        self.offset, self.address, self.state = (low & PAGE_BYTES - 1).to(U64), address, page_state(f, address)

    @classmethod
    def of_lane(cls, n: Native, lane: Value) -> "Page":
        low = n.lane_of(n.event.low, lane)
        return cls(n.f, page_at(n, low, n.lane_of(n.event.high, lane)), low)

    @classmethod
    def if_known(cls, n: Native, address: Value, length: Value) -> "Page":
        """The routine returns zero unless the page is in the cache, is watched, and `holds` the range."""
        found, at = cached_page(n, address.low, address.high)
        page = cls(n.f, n.f.load(at), address.low)
        for condition in (found, page.address != 0, page.holds(length)):
            n.f.finish(0, ~condition)
        return page

    def holds(self, length: Value) -> Value:
        """Whether that many bytes from the address on are whole dwords within the page, and at least a row."""
        return (length >= ROW_BYTES) & ((self.offset | length) & 3 == 0) & (self.offset + length <= PAGE_BYTES)


def _neighbours(n: Native, lanes: Value, size: Value) -> Value:
    """How many lanes from the first on access one range of bytes in order."""
    lane = trailing_zeros(lanes)
    origin = n.lane_of(n.event.low, lane) - (lane * size).low

    def in_place(lows: Value, first: int) -> Value:
        return lows - ramp(lambda lane: first + lane) * size.low == origin

    return trailing_zeros(~(n.lanes_placed(lanes, n.event.low, in_place) >> lane))


def _stamps(f: Routine, at: Value) -> Value:
    prefetch(f, at)
    return f.load_row(at).view(I32)


def load(n: Native, bounds: Bounds) -> Value:
    """Returns the lanes that it has not dealt with."""
    f, size, left = n.f, n.event.size, n.f.variable(n.event.lanes)
    with f.block(repeat=True) as leave:
        leave((lanes := left.value) == 0)
        page, count = Page.of_lane(n, lane := trailing_zeros(lanes)), f.variable()
        leave(page.address == 0)
        for known, condition in ((U64(4), size == 4), (size, size != 4)):
            with f.when(condition):
                count.value = _neighbours(n, lanes, known)
        with f.block() as recorded:
            with f.when(page.holds(length := count.value * size)):
                load_range(n, page, length, bounds, leave)
                left.value = lanes & U64(-2) << lane + count.value - 1
                recorded()
            leave((done := n.call(_load_lanes, lanes, *bounds)) == 0)
            left.value = lanes & ~done
    return U64(left.value)


def load_range(n: Native, page: Page, length: Value, bounds: Bounds, give_up: Callable[[Value], None]) -> None:
    f, times = n.f, _Times.of(*bounds)
    written = page.state.write.low.view(I32) >= times.floor
    with f.block() as done:
        with f.when(~written):
            done(defer(n, page.address, page.offset, length, times.now))
        (write_at, last_at, first_at, _), rows = planes_of(f, page.address), times.as_rows(f)
        at, final, page.state.first_read = f.variable(page.offset), page.offset + length - ROW_BYTES, times.now
        with f.block(repeat=True):
            first = _stamps(f, first_at + (here := at.value))
            with f.when(written):
                give_up(f.bits(rows.troubles_load(_stamps(f, write_at + here), first)) != 0)
            stale = first < rows.floor
            with f.when(f.bits(stale) != 0):  # a needless store would stall the next load that overlaps it
                f.store_row(first_at + here, select(stale, rows.now, first))
            with f.when(f.bits(stale) != ALL_LANES):
                again = ~stale & ((first < rows.own) | (first & ALL_BYTES != ALL_BYTES))
                with f.when(f.bits(again) != 0):
                    page.state.last_read = times.now
                    f.store_row(last_at + here, select(again, rows.now, _stamps(f, last_at + here)))
            done(here == final)
            at.value = minimum(here + ROW_BYTES, final)  # the last row may overlap the one before


def _load_lanes(n: Native, lanes: Value, floor: Value, own: Value, now: Value) -> Value:
    """Those in the first one's page, one at a time. Returns them, or none."""
    f, size, lows_at, times = n.f, n.event.size, n.event.low, _Times.of(floor.low, own.low, now.low)
    page, start = Page.of_lane(n, trailing_zeros(lanes)), n.lane_of(lows_at, trailing_zeros(lanes))
    part, (write_at, last_at, first_at, _) = minimum(size, 4).low, planes_of(f, page.address)
    here = n.lanes_where(lanes, lows_at, lambda lows: (lows ^ start) & (part - 1 | -PAGE_BYTES) == 0)
    f.finish(0, start & part - 1 != 0)
    with f.when(size > 4):
        f.finish(0, n.lanes_where(here, lows_at, lambda lows: lows & PAGE_BYTES - 1 > PAGE_BYTES - size.low) != 0)
    page.state.first_read = page.state.last_read = now

    def record(offset: Value, first: Value, bytes: Value) -> None:
        f.store(select(first < times.floor, first_at, last_at) + offset, times.now | bytes, I32)

    common = (size == 4) & (page.state.write < floor)
    with f.when(common), f.each_bit(here) as lane:
        offset = (n.lane_of(lows_at, lane) & PAGE_BYTES - 1).to(U64)
        prefetch(f, first_at + offset + WALK_AHEAD)
        record(offset, f.load(first_at + offset, I32), I32(ALL_BYTES))
    with f.when(~common), f.each(size, 4) as skip, f.each_bit(here) as lane:
        low = n.lane_of(lows_at, lane)
        offset, bytes = (low & PAGE_BYTES - 4).to(U64) + skip, ((U32(1) << part) - 1 << (low & 3)).view(I32)
        first = f.load(first_at + offset, I32)
        f.finish(0, times.troubles_load(f.load(write_at + offset, I32), first))
        with f.when((first < times.own) | (bytes & ~first != 0)):
            record(offset, first, bytes)
    return here


def store(n: Native, bounds: Bounds) -> Value:
    """Of a dword for each lane. Returns as `load` does."""
    f, left = n.f, n.f.variable(n.event.lanes)
    with f.block(repeat=True) as leave:
        leave((lanes := left.value) == 0)
        page, length = Page.of_lane(n, lane := trailing_zeros(lanes)), 4 * _neighbours(n, lanes, U64(4))
        leave((page.address == 0) | ~page.holds(length))
        leave(~store_range(n, page, length, n.event.data + 4 * lane, bounds))
        left.value = lanes & U64(-2) << lane + (length >> 2) - 1
    return U64(left.value)


def store_range(n: Native, page: Page, length: Value, data_at: Value, bounds: Bounds) -> Value:
    """Returns whether it is the first store to each dword that may be concurrent. If not, it changes nothing."""
    catch_up(n, page.address, bounds[0].to(U64))
    f, times, done = n.f, _Times.of(*bounds), n.f.variable()
    write_at, last_at, first_at, value_at = (plane + page.offset for plane in planes_of(f, page.address))
    rows, final, read = times.as_rows(f), length - ROW_BYTES, page.state.first_read.low.view(I32) >= times.floor

    def each_row() -> Iterator[Value]:
        step = f.variable()
        with f.block(repeat=True) as leave:
            yield (at := step.value)
            leave(at == final)
            step.value = minimum(at + ROW_BYTES, final)

    with f.block() as give_up:
        for at in each_row():
            give_up(f.bits(_stamps(f, write_at + at) < rows.floor) != ALL_LANES)
        with f.when(page.state.last_read.low.view(I32) >= times.floor):
            for at in each_row():
                give_up(f.bits(_stamps(f, last_at + at) < rows.floor) != ALL_LANES)
        with f.when(read):
            for at in each_row():
                give_up(f.bits(rows.is_foreign(_stamps(f, first_at + at))) != 0)
            for at in each_row():
                first = f.load_row(first_at + at).view(I32)
                f.store_row(first_at + at, select(first < rows.floor, first, 0))
        for at in each_row():
            prefetch(f, value_at + at)
            f.store_row(write_at + at, rows.now)
            f.store_row(value_at + at, f.load_row(data_at + at))
        page.state.write, done.value = times.now, 1
    return U64(done.value) != 0


def in_lds(n: Native, cells_at: Value, pitch: Value, bounds: Bounds) -> Value:
    """Returns whether the lanes access neighbouring dwords that are not written lately, nor read by another wave. If
    not, it changes nothing."""
    f, lanes, lows_at, done = n.f, n.event.lanes, n.event.low, n.f.variable()
    with f.block() as give_up:
        give_up(n.event.how & ~int(How.WRITES | How.FLAT) | n.event.size ^ 4 != 0)
        first, end = trailing_zeros(lanes), 64 - leading_zeros(lanes)
        start = n.lane_of(lows_at, first)
        give_up((start & 3 != 0) | (start.to(U64) + 4 * (end - first) > n.wave.lds_bytes))
        origin = start - 4 * first.low
        give_up(~n.all_lanes_have(lanes, lows_at, lambda at: origin + ramp(lambda lane: 4 * (at + lane))))
        times, cell_at = _Times.of(*bounds).as_rows(f), cells_at + start.to(U64)

        def each_row() -> Iterator[tuple[Value, Value, list[Value]]]:
            """From the first lane on: bytes from there, which lanes take part, and where each plane has them."""
            with f.each(4 * (end - first), 4 * CHUNK) as at:
                yield at, f.lanes(lanes >> first + (at >> 2)), [cell_at + at + pitch * plane for plane in Plane]

        with f.when(~n.is_a(How.WRITES)):
            for _, active, (write_at, _, first_at, _) in each_row():
                latest = maximum(f.load_row(write_at).view(I32), f.load_row(first_at).view(I32))
                give_up(f.bits(active & ~(latest < times.floor)) != 0)
            for _, active, (_, _, first_at, _) in each_row():
                f.store_row(first_at, select(active, times.now, f.load_row(first_at).view(I32)))
        with f.when(n.is_a(How.WRITES)):
            for _, active, planes in each_row():
                write, last_read, first_read = (f.load_row(at).view(I32) for at in planes[: Plane.VALUE])
                used = ~(maximum(write, last_read) < times.floor) | times.is_foreign(first_read)
                give_up(f.bits(active & used) != 0)
            data_at = n.event.data + 4 * first
            for at, active, (write_at, _, first_at, value_at) in each_row():
                f.store_row(write_at, select(active, times.now, f.load_row(write_at).view(I32)))
                f.store_row(value_at, select(active, f.load_row(data_at + at), f.load_row(value_at)))
                f.store_row(first_at, select(active, 0, f.load_row(first_at)))
        done.value = 1
    return U64(done.value) != 0
