"""Counts what sampled turns execute, and how their accesses are laid out."""

from ...abi.layout import (
    BIT_STRIDE_WIDTH,
    HOT_COUNT,
    HOT_LIST,
    IN_ALLOCATION,
    IN_WINDOW,
    IRREGULAR,
    MAX_BIT_STRIDE,
    MAX_STRIDE,
    MOST_VOTES,
    PATTERN_AT,
    Shared,
    Slot,
    Status,
    Wave,
)
from ...ir.values import BOOL, I64, U32, U64, Value, leading_zeros, maximum, minimum, popcount, select, trailing_zeros
from ...isa.block import EXEC
from ..host import CHUNK
from .routines import Record, Routine, Variable, divide, ramp


def exec_mask(f: Routine, wave: Record) -> Value:
    return f.load(wave.at("scalars") + 4 * EXEC) & (U64(-1) >> (64 - wave.width))


def trampoline(f: Routine, wave_at: Value, slot_at: Value) -> Value:
    """Runs in place of a slot that has no code yet, and before every slot in a sampled turn."""
    wave, slot = f.record(Wave, wave_at), f.record(Slot, slot_at)
    code = slot.code
    with f.when(code == 0):
        wave.slot = slot_at
        f.finish(Status.MISS)
    shared, count = f.record(Shared, wave.shared), slot.count
    with f.when(count < shared.enough):
        weight, active = shared.weight, exec_mask(f, wave)
        slot.count = count + weight
        slot.lanes += popcount(active) * weight
        slot.reach = maximum(slot.reach, 64 - leading_zeros(active))
        within_chunks = sum(((1 << CHUNK - 1) - 1) << start for start in range(0, 64, CHUNK))
        slot.ragged += select((active ^ active >> 1) & within_chunks != 0, weight, 0)
        slot.partial += select(popcount(active) != wave.width, weight, 0)
        slot.idle += select(active == 0, weight, 0)
        with f.when((count < HOT_COUNT) & (count + weight >= HOT_COUNT)):
            place = f.atomic("add", shared.at("hot_count"), 1)
            with f.when(place < HOT_LIST):
                f.store(shared.at("hot") + 8 * place, slot_at)
            with f.when(place >= HOT_LIST):
                slot.count = count
    return f.enter(wave.trampoline + code, wave_at, slot_at, tail=True)


def note_window(f: Routine, slot_at: Value, address: Value) -> Value:
    """Of an access with 64-bit addresses. Returns whether this one names LDS or scratch, and others have not."""
    slot, way = f.record(Slot, slot_at), U64(IN_ALLOCATION)
    for window, bit in IN_WINDOW.items():
        way = select(address >> 32 == window, bit, way)
    ways = slot.ways | way
    slot.ways = ways
    return (way != IN_ALLOCATION) & (ways != way)


def _try_pattern(f: Routine, addresses: Value, vote: Variable) -> None:
    """It has to hold for inactive lanes too, which mostly have the addresses that they would access."""
    first = f.load(addresses, U32)
    strides = [f.load(addresses + (4 << bit), U32) - first for bit in range(CHUNK.bit_length() - 1)]
    expected, fields, small, doubling = first, U64(0), BOOL(1), BOOL(1)
    for bit, stride in enumerate(strides):
        expected += (ramp(lambda lane: lane) >> bit & 1) * stride
        fields |= (stride + MAX_BIT_STRIDE + 1).to(U64) << PATTERN_AT + bit * BIT_STRIDE_WIDTH
        small &= stride + MAX_BIT_STRIDE <= 2 * MAX_BIT_STRIDE
        doubling &= (stride == strides[0] << bit) & (stride <= MAX_BIT_STRIDE)
    with f.when(small & (f.bits(f.load_row(addresses) != expected) == 0)):
        vote.value = select(doubling, strides[0].to(U64), fields)


def note_stride(f: Routine, shared_at: Value, slot_at: Value, mask: Value, addresses: Value, known: Value) -> Value:
    """Cast a vote for the stride or the pattern of a row of addresses, or for `known` unless that is zero.

    Returns whether it is against an earlier one.
    """
    shared, slot, stride = f.record(Shared, shared_at), f.record(Slot, slot_at), f.variable(known)
    shared.slow, shared.slow_slot = shared.slow + 1, slot_at
    with f.when(known == 0):
        others = mask & (mask - 1)
        f.finish(condition=others == 0)
        first, second = trailing_zeros(mask), trailing_zeros(others)
        start = f.load(addresses + 4 * first, U32)
        step, _ = divide((f.load(addresses + 4 * second, U32) - start).to(U64), second - first)
        fits = f.bits(f.load_row(addresses) == start + (ramp(lambda lane: lane) - first.low) * step.low) & mask == mask
        stride.value = select(fits & (step <= MAX_STRIDE), step, IRREGULAR)
        with f.when((stride.value == IRREGULAR) | (popcount(mask) == 2)):  # any two lanes have some stride
            _try_pattern(f, addresses, stride)
    # A miss costs speculation more than a hit gains, so votes against a stride count for more: enough that one chunk
    # of each wave outvotes the rest, as in a rotation. A pattern gains less still.
    leader, gain = slot.leader, select(stride.value == IRREGULAR, U64(8), 1)
    against_others = select(stride.value > MAX_STRIDE, U64(3), 1)
    loss = select(leader.view(I64) > MAX_STRIDE, U64(16), select(leader <= MAX_STRIDE, gain, against_others))
    votes = select(leader == stride.value, minimum(slot.votes + gain, MOST_VOTES), slot.votes - loss)
    stays, opposes = votes.view(I64) > 0, (slot.votes != 0) & (leader != stride.value)
    slot.leader, slot.votes = select(stays, leader, stride.value), select(stays, votes, gain)
    return opposes.to(U64)
