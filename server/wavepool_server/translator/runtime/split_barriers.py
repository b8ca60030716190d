"""The scheduler's part in a barrier that is signalled by one instruction and waited at by another.

A signal only marks the wave. Nearly always every wave goes on to the wait, which is then an ordinary barrier.
"""

from ...abi.layout import DONE, Dispatch, Group
from ...ir.values import U32, U64, Value
from ...isa.block import BARRIER_SIGNAL, SCC, Signalled
from .routines import Routine
from .starting import wave_of


def signal_of(f: Routine, scalars: Value) -> Value:
    return f.load(scalars + 4 * BARRIER_SIGNAL, U32)


def set_signal(f: Routine, scalars: Value, state: Signalled) -> None:
    f.store(scalars + 4 * BARRIER_SIGNAL, int(state), U32)


def arrivals(f: Routine, dispatch_at: Value, group_at: Value) -> Value:
    """The live waves that have signalled, whether or not they are waiting yet."""
    dispatch, group = f.record(Dispatch, dispatch_at), f.record(Group, group_at)
    count = f.variable(group.waiting)
    with f.each(group.waves) as number:
        wave = wave_of(f, dispatch, group, number)
        count.value += ((wave.until != DONE) & (signal_of(f, wave.at("scalars")) == Signalled.YES)).to(U64)
    return count.value


def complete(f: Routine, dispatch_at: Value, group_at: Value) -> None:
    """If all have signalled, count them all as waiting, and let those not yet at their wait go through it."""
    dispatch, group = f.record(Dispatch, dispatch_at), f.record(Group, group_at)
    with f.when(f.call(arrivals, dispatch_at, group_at) == group.live):
        group.waiting = group.live
        with f.each(group.waves) as number:
            scalars = wave_of(f, dispatch, group, number).at("scalars")
            with f.when(signal_of(f, scalars) == Signalled.YES):
                set_signal(f, scalars, Signalled.PASSED)


def answer(f: Routine, dispatch_at: Value, group_at: Value, scalars: Value) -> None:
    """Tell a wave that has just signalled whether it was the first."""
    f.store(scalars + 4 * SCC, (f.call(arrivals, dispatch_at, group_at) == 0).to(U32), U32)
    set_signal(f, scalars, Signalled.YES)
