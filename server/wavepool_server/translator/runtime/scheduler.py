"""Runs a dispatch's workgroups for one slice of time, on each of the engine's threads.

A dispatch has a fixed number of contexts for resident workgroups. Threads go round them, and only the one that has set
a context's `busy` touches it, its waves or its LDS. A thread stays at a context for as long as workgroups finish there,
so that its memory stays in cache, and moves on when one blocks or time is up. Workgroups start in order: they are
claimed in batches, and the lowest batch that a thread had to leave is taken up before any new one.
"""

from ctypes import sizeof

from ...abi.layout import (
    DONE,
    FUEL_PER_TURN,
    GROUP_HEADER,
    PARKED,
    TIERS,
    Dispatch,
    Group,
    Range,
    Shared,
    Slot,
    Status,
    Thread,
    Wave,
)
from ...ir.values import U32, U64, Value, maximum, minimum, select
from ...isa.block import WAVE_IN_GROUP, Signalled, Stop
from .. import host
from . import split_barriers
from .routines import Record, Routine, Variable, divide, mix
from .spinning import watch
from .starting import shuffled, start, wave_of

SHORT_FUEL = 512
_MONOTONIC = 1
_WAVES_PER_CLOCK = 128  # waves finished between looks at the clock
_INTERPRETED_BITS = 6  # so many interpreted instructions, as a power of two, count as another wave


def _now(f: Routine, shared: Record) -> tuple[Value, Value]:
    time = f.stack(2)
    f.call(shared.gettime, _MONOTONIC, time)
    return f.load(time), f.load(time + 8)


def check_time(f: Routine, shared_at: Value) -> None:
    shared = f.record(Shared, shared_at)
    seconds, nanoseconds = _now(f, shared)
    with f.when(seconds * 10**9 + nanoseconds >= shared.deadline):
        shared.stop = 1


def clock(f: Routine, wave_at: Value, _: Value, steady: Value) -> Value:
    wave = f.record(Wave, wave_at)
    dispatch, (seconds, nanoseconds) = f.record(Dispatch, wave.dispatch), _now(f, f.record(Shared, wave.shared))
    rate = select(steady != 0, dispatch.timestamp_hz, dispatch.clock_mhz * 10**6)
    ticks = seconds * rate + divide(nanoseconds * rate, 10**9)[0]
    wave.synchronised = 1
    f.finish(ticks, steady != 0)
    wave.cycles = cycles = maximum(ticks, wave.cycles + 1)
    return cycles


def work(f: Routine, thread_at: Value) -> None:
    """Returns when time is up, a wave needs the engine, or a whole round has found nothing to do."""
    thread = f.record(Thread, thread_at)
    shared = f.record(Shared, thread.shared)
    dispatch, idle = f.record(Dispatch, shared.dispatch), f.variable()
    with f.block(repeat=True) as leave:
        leave((shared.stop != 0) | (idle.value >= dispatch.capacity) | (dispatch.finished == dispatch.total))
        _, context = divide(f.atomic("add", dispatch.at("cursor"), 1), dispatch.capacity)
        group = f.record(Group, dispatch.groups + context * dispatch.group_bytes)
        idle.value += 1
        with f.when(f.atomic("xchg", group.at("busy"), 1) == 0):
            with f.when(f.call(visit, thread_at, group.address) != 0):
                idle.value = 0
            f.release(group.at("busy"))
            with f.when(thread.event != 0):
                dispatch.cursor = context  # so that an event leaves no trace in a seeded order
    if host.X86 and "+avx" in host.FEATURES.split(","):
        f.code.intrinsic("llvm.x86.avx.vzeroupper", "void")


def _lock(f: Routine, dispatch: Record) -> None:
    with f.block(repeat=True) as leave:
        leave(f.atomic("xchg", dispatch.at("lock"), 1) == 0)


def _claim(f: Routine, dispatch: Record, first: Variable, end: Variable) -> None:
    def spare(number: Value) -> Record:
        return f.record(Range, dispatch.at("spare") + sizeof(Range) * number)

    _lock(f, dispatch)
    with f.block() as done:
        spares, best = dispatch.spares, f.variable()
        with f.when(spares == 0):
            first.value = dispatch.next
            end.value = dispatch.next = minimum(first.value + dispatch.batch, dispatch.total)
            done()
        with f.each(spares) as number:
            best.value = select(spare(number).start < spare(best.value).start, number, best.value)
        chosen = spare(best.value)
        first.value, end.value = chosen.start, chosen.end
        f.copy(chosen.address, spare(spares - 1).address, sizeof(Range))
        dispatch.spares = spares - 1
    f.release(dispatch.at("lock"))


def visit(f: Routine, thread_at: Value, group_at: Value) -> Value:
    """Returns whether any work was done."""
    thread, group = f.record(Thread, thread_at), f.record(Group, group_at)
    shared = f.record(Shared, thread.shared)
    dispatch = f.record(Dispatch, shared.dispatch)
    first, end, finished, worked, ticks = (f.variable() for _ in range(5))
    due = f.variable(_WAVES_PER_CLOCK)
    with f.when(group.generation != dispatch.generation):
        group.generation, group.live = dispatch.generation, 0
    with f.block(repeat=True) as leave:
        with f.when(group.live == 0):
            with f.when(first.value == end.value):
                _claim(f, dispatch, first, end)
            leave(first.value == end.value)
            passed = start(f, shared, dispatch, group, first.value, end.value - first.value - 1)
            first.value += passed + 1
            finished.value += passed
            ticks.value += passed * group.waves
            worked.value = U64(1)
        with f.when(group.live != 0):
            for body, seeded in ((turn, 0), (seeded_turn, 1)):
                with f.when(shared.seeded == seeded):
                    worked.value |= f.call(body, thread_at, group_at)
        leave(group.live != 0)
        finished.value += 1
        ticks.value += group.waves
        with f.when(ticks.value + (group.interpreter >> _INTERPRETED_BITS) >= due.value):
            due.value = ticks.value + (group.interpreter >> _INTERPRETED_BITS) + _WAVES_PER_CLOCK
            f.call(check_time, shared.address)
        leave((shared.stop | shared.seeded) != 0)
    f.atomic("add", dispatch.at("finished"), finished.value)
    for tier in TIERS:
        f.store(thread.at(tier), f.load(thread.at(tier)) + f.load(group.at(tier)))
        f.store(group.at(tier), 0)
    thread.changed |= worked.value & select(dispatch.start_region != 0, U64(1), 0)
    with f.when(first.value != end.value):
        _lock(f, dispatch)
        left = f.record(Range, dispatch.at("spare") + sizeof(Range) * dispatch.spares)
        left.start, left.end = first.value, end.value
        dispatch.spares += 1
        f.release(dispatch.at("lock"))
    with f.when(worked.value != 0):
        f.call(check_time, shared.address)
    return worked.value


def turn(f: Routine, thread_at: Value, group_at: Value, *, seeded: bool = False) -> Value:
    """Pass over a group's waves until it has finished or blocks, or the slice ends. Returns whether it did any work."""
    thread, group, worked = f.record(Thread, thread_at), f.record(Group, group_at), f.variable()
    at_barrier = f.variable()  # whether the last pass has ended in one, with all waves
    with f.block(repeat=True) as end_turn:
        shared = f.record(Shared, thread.shared)
        dispatch = f.record(Dispatch, shared.dispatch)
        with f.when(at_barrier.value == 0):  # so that a workgroup is profiled in all its phases, or in none
            thread.random = thread.random * 6364136223846793005 + 1442695040888963407
        keep = select(thread.random >> 40 & (shared.sampling - 1) == 0, 0, U64(-1))
        luck = mix(mix(shared.seed + group.id) + group.passes) if seeded else U64(0)
        waves, stride, position = group.waves, dispatch.wave_bytes, f.variable(group.position)
        with f.block(repeat=True) as end_pass:
            current = position.value
            end_pass(current >= waves)
            position.value = current + 1
            number = f.call(shuffled, current, waves, luck) if seeded else current
            wave = f.record(Wave, group_at + GROUP_HEADER + number * stride)
            with f.block() as next_wave:
                # When a wave is found to spin depends on slices and tiers, so in a seeded order it keeps its turns.
                parked, barriers = f.variable(), group.barriers
                with f.when(wave.until > barriers, rarely=True):
                    parked.value = wave.epoch == shared.epoch
                    next_wave((wave.until != PARKED) | (parked.value != 0) & int(not seeded))
                    wave.until, wave.epoch = 0, shared.epoch
                wave.keep, slot, group.running = keep, wave.slot, 0
                status = f.enter(wave.trampoline + (f.record(Slot, slot).code & keep), wave.address, slot)
                if not seeded:  # another wave may have returned, after any number of barriers: see `hand_on`
                    running = group.running
                    wave = f.record(Wave, select(running != 0, running, wave.address))
                    position.value = f.load(wave.at("scalars") + 4 * WAVE_IN_GROUP, U32).to(U64) + 1
                    worked.value |= (group.barriers != barriers).to(U64)
                    thread.changed |= (running != 0).to(U64)  # those before it may have written
                thread.changed |= wave.wrote
                signal = split_barriers.signal_of(f, wave.at("scalars"))
                with f.when(status == Stop.BARRIER):
                    split_barriers.set_signal(f, wave.at("scalars"), Signalled.NO)
                    with f.when(signal == Signalled.PASSED, rarely=True):
                        wave.synchronised = worked.value = group.progress = 1
                        next_wave()
                    wave.until, wave.synchronised = group.barriers + 1, 1
                    group.waiting += 1
                    next_wave()
                with f.when(status == Stop.END):
                    wave.until, worked.value = DONE, 1
                    group.live -= 1
                    next_wave()
                with f.when(signal == Signalled.ASKING, rarely=True):
                    f.call(split_barriers.answer, dispatch.address, group_at, wave.at("scalars"))
                    wave.synchronised = worked.value = group.progress = 1
                with f.when((status != Status.FUEL) & (status != Stop.SLEEP), rarely=True):
                    thread.event, thread.status, shared.stop = wave.address, status, 1
                    group.position = position.value - 1
                    end_turn()
                if seeded:
                    wave.fuel = 64 + (luck >> (8 + current) & 0xFFF)
                    with f.when((parked.value != 0) & (wave.wrote | wave.synchronised == 0)):
                        wave.until = PARKED
                        next_wave()
                with f.when((f.call(watch, wave.address) != 0) & (status == Status.FUEL)):
                    worked.value = group.progress = 1
                if not seeded:
                    wave.fuel = select((wave.suspect != 0) & (wave.span != 0), U64(SHORT_FUEL), FUEL_PER_TURN)
                f.call(check_time, shared.address)
                if not seeded:  # a seeded order must not depend on where slices end
                    group.position = position.value
                    end_turn(shared.stop != 0)
        with f.when((group.waiting != 0) & (group.waiting != group.live), rarely=True):
            f.call(split_barriers.complete, shared.dispatch, group_at)
        live, progress, waiting = group.live, group.progress, group.waiting
        group.position = group.progress = 0
        group.passes += 1
        end_turn(live == 0)
        at_barrier.value = ((waiting == live) & (progress == 0)).to(U64)
        with f.when(waiting == live):
            group.barriers, group.waiting, worked.value = group.barriers + 1, 0, 1
        end_turn((waiting != live) | (luck & 1 != 0) if seeded else (waiting != live) & (progress == 0))
    return worked.value


def seeded_turn(f: Routine, thread_at: Value, group_at: Value) -> Value:
    return turn(f, thread_at, group_at, seeded=True)


def awake(f: Routine, shared_at: Value) -> None:
    """Whether the current dispatch could go on without a change to memory."""
    shared = f.record(Shared, shared_at)
    dispatch = f.record(Dispatch, shared.dispatch)
    with f.each(dispatch.capacity) as context, f.block() as next_context:
        group = f.record(Group, dispatch.groups + context * dispatch.group_bytes)
        with f.when((group.generation != dispatch.generation) | (group.live == 0)):
            f.finish(1, (dispatch.next < dispatch.total) | (dispatch.spares != 0))
            next_context()
        f.finish(1, group.position != 0)
        with f.each(group.waves) as number:
            wave = wave_of(f, dispatch, group, number)
            f.finish(1, (wave.until <= group.barriers) | ((wave.until == PARKED) & (wave.epoch != shared.epoch)))
