"""The routine that generated code calls after each stretch. It turns the trace into events for the checkers."""

import ctypes
from collections.abc import Iterator, Sequence

from ..abi.layout import Dispatch, Group, Status, Wave
from ..ir.values import I32, U32, U64, Value, select, trailing_zeros
from ..isa.block import PRIVATE_APERTURE, SCRATCH_WINDOW, SHARED_APERTURE, WAVE_IN_GROUP, Space
from ..translator.backend.llvm import Module
from ..translator.runtime.routines import Library, Routine, ramp
from .checker import Checker
from .layout import Layout
from .native import Body, Native
from .records import Access, Event, GroupShadow, How, Launched, Session, Step, Stretch, WaveShadow

DESCRIBE = 1 << 8  # the tag that asks for a Stretch
_STEP = ctypes.sizeof(Step)


def emit(module: Module, name: str, checkers: Sequence[type[Checker]]) -> None:
    layout, bodies = Layout(checkers), dict[object, Body]()

    def observe(f: Routine, wave_at: Value, slot: Value, table: Value, lanes: Value, trace: Value) -> Value:
        n = Native(f, layout, f.stack(ctypes.sizeof(Event) // 8), Checker, bodies)
        _enter(n, wave_at, lanes, trace)
        stretches = f.record(Session, n.event.session).stretches
        n.event.stretch = stretch = n.remembered(stretches, DESCRIBE, (slot, f.load(table)), slot, table)
        with f.when(stretch != 0):
            for each in _having(n, "on_stretch"):
                each.checker.on_stretch(each)
            _walk(n, stretch)
        return select(n.event.stop != 0, U64(Status.HAZARD), 0)

    Library(module).define(observe, name)


def _having(n: Native, hook: str) -> Iterator[Native]:
    for checker in n.layout.checkers:
        if getattr(checker, hook).__func__ is not getattr(Checker, hook).__func__:
            yield n.of(checker)


def _enter(n: Native, wave_at: Value, lanes: Value, trace: Value) -> None:
    """Fill in the event, and notice a new workgroup, a new wave or a barrier. So the scheduler needs no hooks."""
    f, event, layout, wave = n.f, n.event, n.layout, n.f.record(Wave, wave_at)
    dispatch, group = f.record(Dispatch, wave.dispatch), f.record(Group, wave.group)
    launched, number = f.record(Launched, dispatch.observed), f.load(wave.at("scalars") + 4 * WAVE_IN_GROUP, U32)
    shadow = f.record(GroupShadow, group.address + dispatch.shadow_at)
    own = f.record(WaveShadow, shadow.address + layout.group.size + number.to(U64) * layout.wave.size)
    event.wave, event.number, event.width, event.exec, event.trace = wave_at, number, wave.width, lanes, trace
    event.session, event.launched, event.group, event.own = (
        launched.session,
        launched.address,
        shadow.address,
        own.address,
    )
    event.stop = event.thorough = 0
    key = (launched.number << 40) + group.id
    with f.when(own.key != key):
        with f.when(shadow.key != key):
            n.zero(shadow.address, layout.group.size + group.waves * layout.wave.size)
            shadow.key = key
            for each in _having(n, "on_group"):
                each.call(each.checker.on_group)
        own.key = key
    with f.when(shadow.barriers != group.barriers):
        shadow.barriers = group.barriers
        for each in _having(n, "on_barrier"):
            each.checker.on_barrier(each)


def _walk(n: Native, stretch_at: Value) -> None:
    f, event, stretch = n.f, n.event, n.f.record(Stretch, stretch_at)
    own, following, end = f.record(WaveShadow, event.own), f.variable(stretch.steps), stretch.end
    with f.block(repeat=True) as leave:
        at = following.value
        step = f.record(Step, at + select(own.stepping | event.thorough != 0, 0, f.record(Step, at).skip))
        leave(step.address == end)
        following.value, event.step, event.pc = step.address + _STEP, step.address, step.pc
        for each in _having(n, "before_step"):
            with f.when(own.stepping != 0):
                each.call(each.checker.before_step)
        with f.when(step.noted != 0):
            for each in _having(n, "on_step"):
                with f.when((note := f.load(step.at("notes") + 4 * each.index, U32)) != 0):
                    each.checker.on_step(each, note.to(U64))
        if any(_having(n, "on_access")):
            with f.each(step.access_count) as index:
                _access(n, step.accesses + index * ctypes.sizeof(Access))
        for each in _having(n, "after_step"):
            with f.when(own.stepping != 0):
                each.call(each.checker.after_step)


def _access(n: Native, access_at: Value) -> None:
    """Sort the lanes by the space that their addresses are in."""
    f, event, access = n.f, n.event, n.f.record(Access, access_at)
    trace, how = event.trace, access.how
    lows, highs = trace + access.low, trace + access.high
    event.access, event.how, event.size, event.high, event.data = (
        access_at,
        how,
        access.size,
        highs,
        trace + access.data,
    )
    left = f.variable(select(how & int(How.SCALAR) != 0, 1, event.exec))
    with f.when(access.where != 0):
        left.value = n.lanes_where(left.value, trace + access.where, lambda row: row.view(I32) < 0)
    with f.block(repeat=True) as leave:
        leave(left.value == 0)
        space, lanes, swizzles = f.variable(access.space), f.variable(left.value), f.variable()
        swizzles.value = space.value == Space.SCRATCH
        with f.when(space.value <= Space.FLAT):
            window = n.lane_of(highs, trailing_zeros(left.value))
            lanes.value = n.lanes_where(left.value, highs, lambda row: row == window)
            swizzles.value = window == PRIVATE_APERTURE
            in_scratch = (window == PRIVATE_APERTURE) | (window == SCRATCH_WINDOW)
            space.value = select(in_scratch, Space.SCRATCH, select(window == SHARED_APERTURE, Space.LDS, Space.GLOBAL))
        left.value &= ~lanes.value
        event.space, event.lanes, event.low, event.stride = space.value, lanes.value, lows, 4
        with f.when(space.value == Space.SCRATCH):
            event.stride = 4 * event.width
        with f.when(swizzles.value != 0), n.chunks(lanes.value) as (first, _):
            offsets, own = f.load_row(lows + 4 * first), ramp(lambda lane: 4 * lane) + 4 * first.low
            f.store_row(event.at("swizzled") + 4 * first, (offsets & ~3) * event.width.low + (offsets & 3) + own)
            event.low = event.at("swizzled")
        for each in _having(n, "on_access"):
            each.call(each.checker.on_access)
