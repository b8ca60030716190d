"""The routine that generated code calls after each stretch. It turns the trace into events for the checkers."""

import ctypes
import itertools
from collections.abc import Callable, Iterator, Sequence

from ..abi.layout import SLOT_SCALE, Dispatch, Group, Status, Wave
from ..ir.values import BOOL, I32, U32, U64, Value, leading_zeros, pack, select, trailing_zeros
from ..isa.block import PRIVATE_APERTURE, SCRATCH_WINDOW, SHARED_APERTURE, WAVE_IN_GROUP, Space
from ..translator import tracing
from ..translator.backend.llvm import Module
from ..translator.runtime.routines import Library, Record, Routine, Variable, ramp
from ..translator.runtime.starting import wave_of
from .checker import Checker, Glance, Range
from .layout import Layout
from .native import Body, Native
from .records import (
    CACHED_STRETCHES,
    CACHED_WINDOWS,
    MAX_LANES,
    Access,
    Event,
    GroupShadow,
    How,
    Launched,
    Route,
    Session,
    Step,
    Stretch,
    interest,
)

DESCRIBE = 1 << 8  # the tag that asks for a Stretch
_SLOT_BITS = (4 * SLOT_SCALE).bit_length() - 1
_STEP = ctypes.sizeof(Step)


def emit(module: Module, name: str, checkers: Sequence[type[Checker]]) -> None:
    layout, bodies = Layout(checkers), dict[object, Body]()

    def observe(f: Routine, wave_at: Value, slot: Value, table: Value, lanes: Value, trace: Value) -> Value:
        """Many calls have nothing to tell, and end here. So do those that only load the kernel's arguments."""
        wave, chain = f.record(Wave, wave_at), f.variable()
        launched = f.record(Launched, f.record(Dispatch, wave.dispatch).observed)
        stretch = f.record(Stretch, f.load(_cached_stretch(launched, slot)))
        with f.block() as unknown:
            unknown(stretch.address == 0)
            unknown((stretch.slot ^ slot) | (stretch.digest ^ f.load(table)) != 0)
            with f.when(stretch.scalar_loads != 0):
                window = f.load(trace + tracing.SCALAR_WINDOW, U32).to(U64)
                entry = f.load(_cached_window(launched, window))
                with f.when((entry >> 32 == window + 1) & (entry & stretch.scalar_loads == 0)):
                    chain.value = 8
            shadow, own, _ = _shadows(f, layout, wave)
            watchers = _glance(f, layout, wave, launched, stretch, shadow, own)
            with f.when(f.load(stretch.at("first_wanted") + chain.value) == stretch.end):
                with f.when(chain.value | stretch.watchers == 0):
                    at, word = tracing.quiet_entry(wave.shared, slot, f.load(table))
                    with f.when(f.load(at) != word):  # threads share it
                        f.store(at, word)
                f.finish(0, watchers | wave.stepping == 0)
            f.finish(f.call(tell, wave_at, lanes, trace, stretch.address, chain.value, watchers))
        return f.call(look_up, wave_at, slot, table, lanes, trace)

    def look_up(f: Routine, wave_at: Value, slot: Value, table: Value, lanes: Value, trace: Value) -> Value:
        n = Native(f, layout, f.stack(ctypes.sizeof(Event) // 8), Checker, bodies)
        dispatch, digest = f.record(Dispatch, f.record(Wave, wave_at).dispatch), f.load(table)
        launched = f.record(Launched, dispatch.observed)
        n.event.wave, n.event.session = wave_at, launched.session
        found = n.remembered(f.record(Session, launched.session).stretches, DESCRIBE, (slot, digest), slot, table)
        f.finish(U64(Status.HAZARD), found == 0)
        stretch = f.record(Stretch, found)
        stretch.slot, stretch.digest = slot, digest
        f.store(_cached_stretch(launched, slot), found)
        return f.call(tell, wave_at, lanes, trace, found, 0, stretch.watchers)

    def tell(
        f: Routine, wave_at: Value, lanes: Value, trace: Value, stretch: Value, chain: Value, watchers: Value
    ) -> Value:
        n = Native(f, layout, f.stack(ctypes.sizeof(Event) // 8), Checker, bodies)
        _enter(n, wave_at, lanes, trace)
        n.event.stretch = stretch
        for each in _having(n, "on_stretch"):
            with f.when(watchers & 1 << each.index != 0):
                each.checker.on_stretch(each)
        with f.block() as done:
            if any(_having(n, "on_lds_loads")):
                done(_take_lds_loads(n, f.record(Stretch, stretch), chain))
            _walk(n, stretch, chain)
        return select(n.event.stop != 0, U64(Status.HAZARD), 0)

    Library(module).define(observe, name)


def _having(n: Native, hook: str) -> Iterator[Native]:
    return (n.of(checker) for checker in n.layout.checkers if checker.overrides(hook))


def _cached_stretch(launched: Record, slot: Value) -> Value:
    return launched.at("stretches") + 8 * (slot >> _SLOT_BITS & CACHED_STRETCHES - 1)


def _cached_window(launched: Record, window: Value) -> Value:
    return launched.at("windows") + 8 * (window & CACHED_WINDOWS - 1)


def _shadows(f: Routine, layout: Layout, wave: Record) -> tuple[Record, Value, Value]:
    """Those of its workgroup and its own, and its number there."""
    number = f.load(wave.at("scalars") + 4 * WAVE_IN_GROUP, U32).to(U64)
    shadow = f.record(GroupShadow, wave.group + f.record(Dispatch, wave.dispatch).shadow_at)
    return shadow, shadow.address + layout.group.size + number * layout.wave.size, number


def _key(launched: Record, group: Record) -> Value:
    return U64(launched.number << 40) + group.id


def _glance(
    f: Routine, layout: Layout, wave: Record, launched: Record, stretch: Record, shadow: Record, own: Value
) -> Value:
    """Returns a bit for each checker whose `on_stretch` must still be called."""
    watchers = f.variable(stretch.watchers)
    if quick := [each for each in enumerate(layout.checkers) if each[1].overrides("at_a_glance")]:
        with f.when(shadow.key == _key(launched, f.record(Group, wave.group))):
            for index, checker in quick:
                states = layout.group.state(f, checker, shadow.address), layout.wave.state(f, checker, own)
                with f.when(checker.at_a_glance(Glance(f, index, stretch, *states))):
                    watchers.value &= ~(1 << index)
    return U64(watchers.value)


def _enter(n: Native, wave_at: Value, lanes: Value, trace: Value) -> None:
    """Fill in the event, and notice a new workgroup or a barrier. So the scheduler needs no hooks."""
    f, event, layout, wave = n.f, n.event, n.layout, n.f.record(Wave, wave_at)
    launched, group = f.record(Launched, f.record(Dispatch, wave.dispatch).observed), f.record(Group, wave.group)
    shadow, own, number = _shadows(f, layout, wave)
    event.wave, event.number, event.width, event.exec, event.trace = wave_at, number, wave.width, lanes, trace
    event.session, event.launched, event.group, event.own = launched.session, launched.address, shadow.address, own
    event.stop = event.thorough = 0
    key = _key(launched, group)
    with f.when(shadow.key != key):
        n.zero(shadow.address, layout.group.size + group.waves * layout.wave.size)
        shadow.key = key
        if any(_having(n, "after_step")):
            with f.each(group.waves) as index:
                wave_of(f, f.record(Dispatch, wave.dispatch), group, index).stepping = 0
        for each in _having(n, "on_group"):
            each.call(each.checker.on_group)
    with f.when(shadow.barriers != group.barriers):
        shadow.barriers = group.barriers
        for each in _having(n, "on_barrier"):
            each.checker.on_barrier(each)


def _take_lds_loads(n: Native, stretch: Record, chain: Value) -> Value:
    """Returns whether that has been all there is to do."""
    f, takers, done = n.f, list(_having(n, "on_lds_loads")), n.f.variable()
    with f.block() as refused:
        refused((wanted := stretch.lds_loads) == 0)
        others = wanted & ~sum(map(_interests, takers)) | select(chain == 0, stretch.scalar_loads, 0)
        refused(others | n.wave.stepping | n.event.thorough != 0)
        for each in takers:
            with f.when(wanted & _interests(each) != 0):
                refused(~each.checker.on_lds_loads(each))
        done.value = U64(1)
    return U64(done.value) != 0


def _walk(n: Native, stretch_at: Value, chain: Value) -> None:
    """`chain` is the offset of the link to follow in `next_wanted`."""
    f, event, stretch = n.f, n.event, n.f.record(Stretch, stretch_at)
    wave, end = n.wave, stretch.end
    can_step = any(_having(n, "after_step"))

    def stepping() -> Value:
        return wave.stepping != 0 if can_step else BOOL(0)

    thorough = event.thorough != 0
    following = f.variable(select(stepping() | thorough, stretch.steps, f.load(stretch.at("first_wanted") + chain)))
    with f.block(repeat=True) as leave:
        step = f.record(Step, following.value)
        leave(step.address == end)
        event.step, event.pc = step.address, step.pc
        for each in _having(n, "before_step"):
            with f.when(stepping(), rarely=True):
                each.call(each.checker.before_step)
        with f.when(step.noted != 0):
            for each in _having(n, "on_step"):
                with f.when((note := f.load(step.at("notes") + 4 * each.index, U32)) != 0):
                    each.checker.on_step(each, note.to(U64))
        if any(_having(n, "on_access")):
            access = f.variable(step.accesses)
            with f.block(repeat=True) as no_more:
                no_more((current := access.value) == 0)
                _access(n, f.record(Access, current), stepping)
                access.value = f.record(Access, current).next
        for each in _having(n, "after_step"):
            with f.when(stepping(), rarely=True):
                each.call(each.checker.after_step)
        following.value = f.load(step.at("next_wanted") + chain)
        with f.when(stepping() | thorough, rarely=True):
            following.value = step.address + _STEP


def _access(n: Native, access: Record, stepping: Callable[[], Value]) -> None:
    """Nearly all are to LDS, or have one window of device memory for all active lanes."""
    f, event, trace, lanes = n.f, n.event, n.event.trace, n.event.exec
    with f.block() as done:
        done(lanes | access.how & int(How.SCALAR) == 0)
        wanted, route = f.variable(access.wanted), access.route
        with f.when(route == Route.EVEN):
            _take_evenly(n, access, wanted)
            done((wanted.value == 0) & ~stepping())
            n.call(_spell_out, access.address)
        with f.block() as unusual:
            with f.when(route != Route.LDS):
                unusual(route == Route.ANY)
                window = n.lane_of(highs := trace + access.high, trailing_zeros(lanes))
                entry = f.load(_cached_window(n.launched, window.to(U64)))
                unusual(entry >> 32 != window.to(U64) + 1)
                unusual(~n.all_lanes_have(lanes, highs, lambda _: window))
                wanted.value &= entry
                if any(_having(n, "on_range")):
                    with f.when(wanted.value != 0), f.when((access.size == 4) & (route != Route.EVEN)):
                        _find_ranges(n, access, window, wanted)
            done((wanted.value == 0) & ~stepping())
            _describe(n, access, select(route == Route.LDS, U64(Space.LDS), Space.GLOBAL), lanes)
            _deliver(n, wanted.value, stepping)
            done()
        event.access = access.address
        n.call(_sort_lanes, stepping())


def _take_evenly(n: Native, access: Record, wanted: Variable) -> None:
    """Deal with those checkers that need no rows."""
    f, lanes, at = n.f, n.event.exec, n.event.trace + access.low
    lower, upper, reach = f.load(at), f.load(at + 8), MAX_LANES * access.step
    with f.block() as unusual:
        unusual((lower ^ upper | lower ^ lower + reach | upper ^ upper + reach) >> 32 != 0)
        entry = f.load(_cached_window(n.launched, window := lower >> 32))
        unusual(entry >> 32 != window + 1)
        wanted.value &= entry
        if any(_having(n, "on_range")):
            unusual((wanted.value == 0) | ((access.size ^ 4) | (access.step ^ 4) != 0))
            unusual((lanes | lanes - 1) + 1 & lanes != 0)
            first, last = trailing_zeros(lanes), 63 - leading_zeros(lanes)
            origins = select(first < 32, lower, upper).low, select(last < 32, lower, upper).low
            _offer_ranges(n, access, window.low, origins, (first, last), wanted)


def _spell_out(n: Native, access_at: Value) -> None:
    f, access, trace = n.f, n.f.record(Access, access_at), n.event.trace
    lows_at, highs_at, step = trace + access.low, trace + access.high, access.step.low
    origins = f.load(lows_at), f.load(lows_at + 8)
    for half, origin in zip(n.each_half(n.event.exec), origins, strict=True):
        for first in half:
            lows = origin.low + ramp(lambda lane: first + lane) * step  # noqa: B023
            f.store_row(lows_at + 4 * first, lows)
            f.store_row(highs_at + 4 * first, origin.high + (lows < origin.low).to(U32))


def _find_ranges(n: Native, access: Record, window: Value, wanted: Variable) -> None:
    f, lanes, trace = n.f, n.event.exec, n.event.trace
    first, last, lows_at = trailing_zeros(lanes), 63 - leading_zeros(lanes), trace + access.low
    start, end = n.lane_of(lows_at, first), n.lane_of(lows_at, last)
    lower, upper = start - 4 * first.low, end - 4 * last.low  # where lane 0 would be, to judge by each
    with f.block() as scattered:
        scattered((lanes | lanes - 1) + 1 & lanes != 0)
        with f.when(lower != upper):
            scattered((first >= 32) | (last < 32))
            scattered(n.lane_of(lows_at, U64(31)) != lower + 4 * 31)

        def expected(at: int) -> Value:
            return (lower if at < 32 else upper) + ramp(lambda lane: 4 * (at + lane))

        scattered(~n.all_lanes_have(lanes, lows_at, expected))
        _offer_ranges(n, access, window, (lower, upper), (first, last), wanted)


def _offer_ranges(
    n: Native, access: Record, window: Value, origins: tuple[Value, Value], lanes: tuple[Value, Value], wanted: Variable
) -> None:
    """One for the wave; or else one for each half of it, as in a workgroup that is 32 wide."""
    f, (lower, upper), (first, last) = n.f, origins, lanes
    with f.when(upper - lower + 256 >= 256):  # or they would overlap
        n.event.how, data_at, start = access.how, n.event.trace + access.data, lower + 4 * first.low
        for each in _having(n, "on_range"):
            with f.block() as refused:
                refused(wanted.value & _interests(each) == 0)
                count = select(lower == upper, last + 1, 32) - first
                refused(~each.checker.on_range(each, Range(pack(start, window), 4 * count, data_at + 4 * first, 0)))
                with f.when(lower != upper):
                    rest = Range(pack(upper + 4 * 32, window), 4 * (last - 31), data_at + 4 * 32, 1)
                    refused(~each.checker.on_range(each, rest))
                wanted.value &= ~_interests(each)


def _sort_lanes(n: Native, stepping: Value) -> None:
    """By the window that their addresses are in."""
    f, event, trace, access = n.f, n.event, n.event.trace, n.access
    scalar = access.how & int(How.SCALAR) != 0
    left = f.variable(select(scalar, 1, event.exec))
    with f.when(access.where != 0):
        left.value = n.lanes_where(left.value, trace + access.where, lambda row: row.view(I32) < 0)
    with f.block(repeat=True) as leave:
        leave(left.value == 0)
        space, lanes, wanted = f.variable(access.space), f.variable(left.value), f.variable(access.wanted)
        swizzles, highs = f.variable(space.value == Space.SCRATCH), trace + access.high
        with f.when(space.value <= Space.FLAT):
            window = n.lane_of(highs, trailing_zeros(left.value)).to(U64)
            with f.when(~scalar):
                lanes.value = n.lanes_where(left.value, highs, lambda row: row == window.low)
            wanted.value &= _caring(n, window)
            space.value, swizzles.value = _space_of(window), window == PRIVATE_APERTURE
        left.value &= ~lanes.value
        _describe(n, access, space.value, lanes.value)
        with f.when(space.value == Space.SCRATCH):
            event.stride = 4 * event.width
            with f.when(swizzles.value != 0):
                _swizzle(n)
        _deliver(n, wanted.value, lambda: stepping != 0)


def _describe(n: Native, access: Record, space: Value, lanes: Value) -> None:
    event, trace = n.event, n.event.trace
    event.access, event.how, event.size = access.address, access.how, access.size
    event.low, event.high, event.data = trace + access.low, trace + access.high, trace + access.data
    event.space, event.lanes, event.stride = space, lanes, 4


def _deliver(n: Native, wanted: Value, stepping: Callable[[], Value]) -> None:
    for each in _having(n, "on_access"):
        follows_steps = each.checker.overrides("after_step")
        with n.f.when((wanted & _interests(each) != 0) | (stepping() & int(follows_steps))):
            each.call(each.checker.on_access)


def _space_of(window: Value) -> Value:
    in_scratch = (window == PRIVATE_APERTURE) | (window == SCRATCH_WINDOW)
    return select(in_scratch, U64(Space.SCRATCH), select(window == SHARED_APERTURE, U64(Space.LDS), Space.GLOBAL))


def _interests(n: Native) -> int:
    return interest(n.index, writes=False) | interest(n.index, writes=True)


def _caring(n: Native, window: Value) -> Value:
    """The `interest` of each checker that cares for a window. Only those of device memory are cached."""
    f, at = n.f, _cached_window(n.launched, window)
    entry = f.variable(f.load(at))
    with f.when(entry.value >> 32 != window + 1):
        entry.value = window + 1 << 32 | 0xFFFFFFFF
        with f.when(_space_of(window) == Space.GLOBAL):
            for each, writes in itertools.product(_having(n, "cares_for"), (False, True)):
                with f.when(~each.checker.cares_for(each, window, writes=writes)):
                    entry.value &= ~interest(each.index, writes=writes)
            f.store(at, entry.value)
    return U64(entry.value)


def _swizzle(n: Native) -> None:
    f, event = n.f, n.event
    with n.chunks(event.lanes) as (first, _):
        offsets, own = f.load_row(event.low + 4 * first), ramp(lambda lane: 4 * lane) + 4 * first.low
        f.store_row(event.at("swizzled") + 4 * first, (offsets & ~3) * event.width.low + (offsets & 3) + own)
    event.low = event.at("swizzled")
