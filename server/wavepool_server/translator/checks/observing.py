"""Shows accesses to the checkers that are on: a run of LDS at once where that settles it, or else lane by lane."""

from collections.abc import Sequence
from typing import Any

from ...abi.layout import Lanes, Status, Wave
from ...ir.values import U32, U64, Value, pack, popcount, select, trailing_zeros
from ...isa.block import Space
from ..backend.llvm import Module
from ..runtime.memory import find, in_lds, in_scratch, is_windowed
from ..runtime.routines import Library, Routine, ramp
from . import footprint, races, uninit, waitcnt
from .records import EXPORTS, NATIVE, How, Shadow, site_of
from .verdicts import excuses

_DATA_ROW = Lanes.high.offset


def _span(f: Routine, wave_at: Value, slot: Value, offset: Value, size: Value, *, writes: bool) -> None:
    wave = f.record(Wave, wave_at)
    f.finish(1, offset & 3 != 0)
    if "uninit" in f.checks:
        uninit.span(f, wave, wave.lds + offset, size, writes=writes)
    if "race" in f.checks:
        races.span(f, wave, site_of(slot), offset, size, writes=writes)


def load_span(f: Routine, wave_at: Value, slot: Value, offset: Value, size: Value) -> None:
    """Of whole dwords inside LDS. Returns 1 if the lanes need a closer look."""
    _span(f, wave_at, slot, offset, size, writes=False)


def store_span(f: Routine, wave_at: Value, slot: Value, offset: Value, size: Value) -> None:
    _span(f, wave_at, slot, offset, size, writes=True)


def observe(
    f: Routine,
    wave_at: Value,
    slot: Value,
    space: Value,
    how: Value,
    size: Value,
    mask: Value,
    first_lane: Value,
    lanes_at: Value,
) -> None:
    """One chunk's access, before it changes memory. Returns a status. A bad address is left for the access to find."""
    wave, lanes = f.record(Wave, wave_at), f.record(Lanes, lanes_at)
    f.finish(0, mask == 0)
    wide, writes, active = space <= Space.FLAT, how & How.WRITES != 0, f.lanes(mask)

    def address_of(lane: Value) -> Value:
        high = f.load(lanes.at("high") + 4 * lane, U32)
        return pack(f.load(lanes.at("low") + 4 * lane, U32), select(wide, high, 0))

    first = trailing_zeros(mask)
    leader, lows = address_of(first), f.load_row(lanes.at("low"))
    with f.when(~wide | (f.bits(f.load_row(lanes.at("high")) != leader.high) & mask == 0)):
        with f.when(wide & ~is_windowed(leader)):
            least, most = f.reduce("umin", select(active, lows, 0xFFFFFFFF)), f.reduce("umax", select(active, lows, 0))
            _in_global(f, wave, slot, how, leader & ~0xFFFFFFFF | least, most - least + size)
            f.finish()
        if "uninit" not in f.checks:
            f.finish(0, ~in_lds(space, leader))
        with f.when(in_lds(space, leader) & (how & How.ATOMIC == 0) & (size & 3 == 0)):
            run, offset = mask >> first, leader & 0xFFFFFFFF
            in_order = f.bits(lows == leader.low + (ramp(lambda lane: lane) - first.low) * size.low) & mask == mask
            alike = f.bits(lows == leader.low) & mask == mask
            length = select(alike, size, size * popcount(mask))
            with f.when((alike | (in_order & (run & run + 1 == 0))) & (offset + length <= wave.lds_bytes)):
                for routine, condition in ((store_span, writes), (load_span, ~writes)):
                    with f.when(condition):
                        f.finish(0, f.call(routine, wave_at, slot, offset, length) == 0)

    with f.each_bit(mask) as lane, f.block() as next_lane:
        address = address_of(lane)
        with f.when(~in_lds(space, address) & ~in_scratch(space, address)):
            _in_global(f, wave, slot, how, address, size)
            next_lane()
        _in_group(f, wave, slot, space, how, address, size, first_lane + lane, lanes.at("data") + 4 * lane)
    if "race" in f.checks:
        with f.when(writes):
            races.tick(f, f.record(Shadow, wave.shadow))


def _in_global(f: Routine, wave: Any, slot: Value, how: Value, address: Value, size: Value) -> None:
    if "fence" in f.checks:
        with f.when(how & (How.ATOMIC | How.COHERENT) == 0):
            f.call(footprint.cover, wave.address, slot, how & How.WRITES, address, size)
    if "race" in f.checks:
        with f.when((how & How.RETURNS != 0) | (how == How.COHERENT)):
            races.acquire_all(f, wave)


def _in_group(
    f: Routine, wave: Any, slot: Value, space: Value, how: Value, address: Value, size: Value, lane: Value, data: Value
) -> None:
    """One lane's access to LDS or scratch."""

    def stop(checker: str, at: Value) -> None:
        wave.slot, wave.detail = slot, NATIVE.index(checker)
        wave.fault_space, wave.fault_address, wave.fault_write, wave.fault_lane = space, at, how, lane
        f.finish(Status.HAZARD)

    offset = address & 0xFFFFFFFF
    if "race" in f.checks:
        with f.when(in_lds(space, address) & (offset + size <= wave.lds_bytes)):

            def byte(n: Value) -> Value:
                return data + (n >> 2) * _DATA_ROW + (n & 3)

            races.lane(f, wave, site_of(slot), how, offset, size, byte, lambda at: stop("race", at))
    if "uninit" in f.checks:
        whole = (address | size) & 3 == 0
        reads = (how & How.WRITES == 0) | (how & (How.ATOMIC | How.BLIND) == How.ATOMIC)
        step = select(whole, U64(4), 1)

        def unwritten(at: Value) -> None:
            with f.block() as harmless:
                with f.when(how == How.FIXED):
                    harmless(f.call(excuses, wave.checks, site_of(slot)) != 0)
                stop("uninit", at)

        with f.each(size, step) as n:
            host = f.call(find, wave.address, space, address + n, step, lane, 0)
            with f.when(host != 0):
                uninit.piece(f, wave, host, whole, reads, how & How.WRITES != 0, lambda: unwritten(address + n))


def emit(module: Module, prefix: str, checks: Sequence[str]) -> None:
    by_name = {r.__name__: r for r in (observe, load_span, store_span, footprint.cover, waitcnt.track)}
    library = Library(module, checks)
    for name in reversed(EXPORTS):  # callees first, so that they are not defined as internal
        library.define(by_name[name], f"{prefix}_{name}")
