"""Finds conflicting LDS accesses from different waves that nothing orders.

A workgroup runs on one thread, so it has one time, which advances at each write. An access leaves a *stamp*: the time,
flags and its wave. A stamp below `floor` is from before the last barrier, and one below `known[a][b]` is an access of
wave b that wave a has synchronised with. Any other stamp of another wave is concurrent.

Each dword has a *cell*: its last writer, and two readers from different waves. Atomics, and stores of the same value,
may be concurrent with each other; the cell is then CROWDED, and also has the writer before and the set of their waves.
A dword that is accessed in parts is SPLIT, and has a cell for each byte. Whatever a cell forgets can only hide a race.
"""

from collections.abc import Callable
from typing import Any

from ...abi.layout import Wave
from ...ir.values import I32, U8, U32, U64, Operand, Value, maximum, select
from ...isa.block import WAVE_IN_GROUP
from ..host import CHUNK
from ..runtime.routines import Routine, ramp
from .records import MAX_WAVES, How, Plane, Shadow
from .verdicts import excuses

WAVE, ATOMIC, CROWDED, TICK = MAX_WAVES - 1, 32, 64, 256
SPLIT = (1 << 31) - 1  # stamps stay below it, since hosts compare signed rows faster
_END_OF_TIME = SPLIT - 2 * TICK


def _number(f: Routine, wave: Any) -> Value:
    return f.load(wave.at("scalars") + 4 * WAVE_IN_GROUP, U32).to(U64)


def _known(shadow: Any, number: Value) -> Value:
    return U64(shadow.at("known") + 4 * MAX_WAVES * number)


def forget(f: Routine, shadow_at: Value) -> None:
    shadow = f.record(Shadow, shadow_at)
    for start, size in ((shadow.cells, shadow.plane * Plane.COUNT), (shadow.at("known"), Shadow.known.size)):
        with f.each(size, 4 * CHUNK) as n:
            f.store_row(start + n, U32(0))
    shadow.now = shadow.floor = TICK


def tick(f: Routine, shadow: Any) -> None:
    shadow.now = now = shadow.now + TICK
    with f.when(now >= _END_OF_TIME, rarely=True):
        f.call(forget, shadow.address)


def order_all(f: Routine, shadow: Any) -> None:
    """At a barrier, and at the start of a workgroup."""
    tick(f, shadow)
    shadow.floor = shadow.now


def acquire_all(f: Routine, wave: Any) -> None:
    """Global memory has no cells, so a wave that synchronises through it may have learnt of anything so far."""
    shadow = f.record(Shadow, wave.shadow)
    tick(f, shadow)
    for n in range(0, MAX_WAVES, CHUNK):
        f.store_row(_known(shadow, _number(f, wave)) + 4 * n, shadow.now.low)


def acquire(f: Routine, shadow_at: Value, me: Value, others: Value, until: Value) -> None:
    """Learn what a set of waves did before a time, and what they know."""
    shadow = f.record(Shadow, shadow_at)
    mine = _known(shadow, me)
    with f.each_bit(others & ~(U64(1) << me)) as other:
        for n in range(0, 4 * MAX_WAVES, 4 * CHUNK):
            f.store_row(mine + n, maximum(f.load_row(mine + n), f.load_row(_known(shadow, other) + n)))
        f.store(mine + 4 * other, maximum(f.load(mine + 4 * other, U32), until.low), U32)


def span(f: Routine, wave: Any, site: Value, offset: Value, size: Value, *, writes: bool) -> None:
    """Record a plain access to whole dwords, a row at a time. The routine returns 1 unless all is plainly in order."""
    shadow, me = f.record(Shadow, wave.shadow), _number(f, wave).low
    floor, stamp, plane, first = shadow.floor.low.view(I32), shadow.now.low | me, shadow.plane, shadow.cells + offset
    with f.each(size, 4 * CHUNK) as n:
        outside = ramp(lambda lane: 4 * lane + 1).view(I32) > (size - n).low.view(I32)

        def row(which: int, at: Value = first + n) -> Value:
            return f.load_row(at + plane * which)

        def settled(stamps: Value, outside: Value = outside) -> Value:
            return outside | (stamps.view(I32) < floor) | (stamps & TICK - 1 == me)

        def put(which: int, keep: Value, at: Value = first + n) -> None:
            for index, value in ((which, stamp), (which + 1, site.low)):
                f.store_row(at + plane * index, select(keep, row(index, at), value))

        reader, calm = row(Plane.READER), settled(row(Plane.WRITER))
        if writes:
            calm &= settled(reader) & settled(row(Plane.OTHER_READER))
        f.finish(1, f.bits(calm) != (1 << CHUNK) - 1)
        if writes:
            put(Plane.WRITER, outside)
        else:
            put(Plane.READER, outside | ~settled(reader))
            put(Plane.OTHER_READER, settled(reader))
    if writes:
        tick(f, shadow)


def touch(f: Routine, wave_at: Value, site: Value, how: Value, cell: Value, same: Value) -> None:
    """Record an access to one cell. Returns 1 for a race, with the other access in the wave."""
    wave = f.record(Wave, wave_at)
    shadow, me = f.record(Shadow, wave.shadow), _number(f, wave)
    floor, plane, known, now = shadow.floor, shadow.plane, _known(shadow, me), shadow.now
    writes, atomic = how & How.WRITES != 0, how & How.ATOMIC != 0

    def get(which: Operand) -> Value:
        return f.load(cell + plane * which, U32).to(U64)

    def put(which: Operand, *values: Value) -> None:
        for n, value in enumerate(values):
            f.store(cell + plane * (which + n), value, U32)

    def foreign(stamp: Value) -> Value:
        return (stamp >= floor) & (stamp & WAVE != me)

    def concurrent(stamp: Value) -> Value:
        return foreign(stamp) & (stamp.low >= f.load(known + 4 * (stamp & WAVE), U32))

    writer, crowd, before = get(Plane.WRITER), f.variable(), f.variable()
    current, rival = writer >= floor, f.variable(Plane.COUNT)
    repeats = writes & ~atomic & (same != 0) & current & (writer & ATOMIC == 0)

    def challenge(which: int, stamp: Value, condition: Value) -> None:
        with f.when(condition & foreign(stamp)):
            rival.value = select(concurrent(stamp), U64(which), rival.value)

    with f.when(writes & ~repeats):
        for which in (Plane.OTHER_READER, Plane.READER):
            challenge(which, get(which), writes)
    with f.when(current):
        crowd.value = U64(1) << (writer & WAVE)
        with f.when(writer & CROWDED != 0):
            crowd.value, before.value = get(Plane.CROWD), get(Plane.OTHER_WRITER)
        with f.block() as harmless:
            harmless(repeats)
            with f.when(~writes & (writer & (ATOMIC | CROWDED) == CROWDED)):  # all of the crowd stored this value
                harmless((crowd.value >> me & 1 != 0) | ~concurrent(writer) | ~concurrent(before.value))
            for which, stamp in ((Plane.OTHER_WRITER, before.value), (Plane.WRITER, writer)):
                challenge(which, stamp, ~atomic | (stamp & ATOMIC == 0))

    contested = rival.value != Plane.COUNT
    with f.when(contested, rarely=True), f.block() as excused:
        excused(f.call(excuses, wave.checks, site) != 0)
        for which in (Plane.WRITER, Plane.READER, Plane.OTHER_READER, Plane.OTHER_WRITER):
            with f.when((before.value if which == Plane.OTHER_WRITER else get(which)) >= floor):
                excused(f.call(excuses, wave.checks, get(which + 1)) != 0)
        wave.fault_size, wave.fault_other = get(rival.value), get(rival.value + 1)
        f.finish(1)
    with f.when(current & ((how & How.RETURNS != 0) | (contested & ~writes))):
        f.call(acquire, shadow.address, me, crowd.value, (writer | TICK - 1) + 1)

    with f.when(~writes):
        put(select(foreign(get(Plane.READER)), U64(Plane.OTHER_READER), Plane.READER), now | me, site)
        f.finish()
    stamp = now | me | select(atomic, U64(ATOMIC), 0)
    with f.when(current & (atomic | repeats)):
        with f.when(foreign(writer) | (writer & CROWDED == 0) | (atomic & (writer & ATOMIC == 0))):
            put(Plane.OTHER_WRITER, writer, get(Plane.WRITER + 1))
        put(Plane.CROWD, crowd.value | U64(1) << me)
        put(Plane.WRITER, stamp | CROWDED, site)
        f.finish()
    put(Plane.WRITER, stamp, site)


def split(f: Routine, shadow_at: Value, offset: Value) -> None:
    shadow = f.record(Shadow, shadow_at)
    cell, parts = shadow.cells + offset, shadow.byte_cells + 4 * offset
    with f.each(shadow.plane * Plane.COUNT, shadow.plane) as at:
        held = f.load(cell + at, U32)
        for n in range(4):
            f.store(parts + at + 4 * n, held, U32)
    f.store(cell, SPLIT, U32)


def join(f: Routine, shadow_at: Value, offset: Value) -> None:
    """Make a split dword whole again, if none of its bytes has been used since the last barrier."""
    shadow = f.record(Shadow, shadow_at)
    parts, bytes_ = shadow.byte_cells + 4 * offset, 15
    for which in (Plane.WRITER, Plane.READER, Plane.OTHER_READER):
        f.finish(0, f.bits(f.load_row(parts + shadow.plane * which) >= shadow.floor.low) & bytes_ != 0)
    for which in (Plane.WRITER, Plane.READER, Plane.OTHER_READER):
        f.store(shadow.cells + offset + shadow.plane * which, 0, U32)


def lane(
    f: Routine,
    wave: Any,
    site: Value,
    how: Value,
    offset: Value,
    size: Value,
    data: Callable[[Value], Value],
    race: Callable[[Value], None],
) -> None:
    """One lane's access. `data(n)` is where byte n of a store is, and `race(offset)` reports."""
    shadow, done = f.record(Shadow, wave.shadow), f.variable()
    with f.block(repeat=True) as leave:
        n = done.value
        leave(n >= size)
        at = offset + n
        dword, whole = at & ~3, ((at | n) & 3 == 0) & (size - n >= 4)
        cell, same = f.variable(shadow.cells + dword), f.variable()
        with f.when(whole & (f.load(cell.value, U32) == SPLIT), rarely=True):
            f.call(join, shadow.address, dword)
        is_split = f.load(cell.value, U32) == SPLIT
        done.value, same.value = n + 4, f.load(wave.lds + at, U32) == f.load(data(n), U32)
        with f.when(is_split | ~whole, rarely=True):
            with f.when(~is_split):
                f.call(split, shadow.address, dword)
            cell.value = shadow.byte_cells + 4 * at
            done.value, same.value = n + 1, f.load(wave.lds + at, U8) == f.load(data(n), U8)
        with f.when(f.call(touch, wave.address, site, how, cell.value, same.value) != 0, rarely=True):
            race(at)
