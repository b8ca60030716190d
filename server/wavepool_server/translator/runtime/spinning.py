"""Finds waves that spin.

A wave that comes back to an earlier state without having written memory, read a clock or passed a barrier will go round
that cycle until someone else changes memory. States are compared at yields, by hash, with Brent's method: the one kept
is replaced after 1, 2, 4... yields. The engine's epoch advances whenever memory may have changed, so a wave is parked
only if a whole cycle fell within one epoch, and looks again in the next.
"""

from ...abi.layout import PARKED, VGPRS, Dispatch, Shared, Wave
from ...ir.values import U64, Value, funnel_right, minimum, select
from ...isa.block import SCALARS
from .routines import Routine

LONGEST_CYCLE = 1024
_SUSPICION = 8  # yields for which a wave that has repeated itself gets short turns


def digest(f: Routine, start: Value, size: Value, seed: Value) -> Value:
    """Of a multiple of 32 bytes."""
    sums = [f.variable(seed + n) for n in range(4)]
    with f.each(size, 32) as at:
        for n, total in enumerate(sums):
            mixed = (total.value ^ f.load(start + at + 8 * n)) * 0x9E3779B97F4A7C15
            total.value = funnel_right(mixed, mixed, 29)
    return U64(sum(total.value * (0x2545F4914F6CDD1D + 2 * n) for n, total in enumerate(sums)))


def watch(f: Routine, wave_at: Value) -> Value:
    """Called at each yield. Returns whether the wave seems to be getting somewhere."""
    wave = f.record(Wave, wave_at)
    with f.when((wave.wrote | wave.synchronised) != 0):
        wave.wrote = wave.synchronised = wave.span = wave.suspect = 0
        f.finish(1)
    dispatch, epoch = f.record(Dispatch, wave.dispatch), f.record(Shared, wave.shared).epoch
    scalars, register = f.call(digest, wave_at, 4 * SCALARS, wave.slot), 4 * wave.width

    def vectors() -> Value:
        accumulators = f.call(digest, wave_at + VGPRS + 256 * register, dispatch.agprs * register, 0)
        return f.call(digest, wave_at + VGPRS, dispatch.vgprs * register, accumulators)

    with f.block() as differs:
        differs((wave.span == 0) | (scalars != wave.hash))
        differs(vectors() != wave.vector_hash)
        with f.when(wave.wrote_scratch != 0):
            # Scratch can be large, so it is hashed only once the registers have repeated.
            before, scratch = wave.scratch_hash, f.call(digest, wave.scratch, wave.scratch_bytes * wave.width, 0)
            wave.scratch_hash = scratch
            differs(scratch != before)
        with f.when(wave.epoch == epoch):
            wave.until = PARKED
        wave.epoch, wave.steps, wave.suspect = epoch, 0, _SUSPICION
        f.finish(0)
    steps = wave.steps + 1
    wave.steps, wave.suspect = steps, select(wave.suspect == 0, 0, wave.suspect - 1)
    with f.when(steps >= wave.span):
        wave.hash, wave.vector_hash, wave.scratch_hash, wave.epoch = scalars, vectors(), 0, epoch
        wave.span, wave.steps, wave.wrote_scratch = minimum(2 * wave.span + 1, LONGEST_CYCLE), 0, 0
    return U64(1)
