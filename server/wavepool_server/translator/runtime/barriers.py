"""Takes a workgroup through a barrier in hot code, without going back to the scheduler."""

from ...abi.layout import Group, Wave
from ...ir.values import Value
from ...isa.block import Signalled
from .routines import Routine
from .split_barriers import set_signal, signal_of


def hand_on(f: Routine, wave_at: Value, slot_at: Value) -> Value:
    """A wave has come to a barrier, and will go on at the slot. If the scheduler would only run the next wave, or let
    all pass and run the first, this returns that wave, and otherwise zero."""
    wave = f.record(Wave, wave_at)
    group, successor, scalars = f.record(Group, wave.group), f.record(Wave, wave.successor), wave.at("scalars")
    wave.slot = slot_at
    f.finish(0, signal_of(f, scalars) == Signalled.PASSED)
    barriers, waiting = group.barriers, group.waiting + 1
    with f.block() as done:
        with f.when(successor.address <= wave_at, rarely=True):
            f.finish(0, (successor.address == 0) | (waiting != group.waves))
            group.barriers, group.waiting = barriers + 1, 0
            done()
        f.finish(0, successor.until > barriers)
        group.waiting = waiting
    set_signal(f, scalars, Signalled.NO)
    wave.until, wave.synchronised, group.running = barriers + 1, 1, successor.address
    successor.keep = wave.keep
    return successor.address
