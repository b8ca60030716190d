"""Finds accesses that conflict, for the two race checkers, which say what orders them.

A *timeline* counts accesses, and keeps a record of the latest ones in a ring. Each dword has a *cell* of three *stamps*
and the value last stored. A stamp is an access's time, its kind, and the bytes that it touched. The stamps are those of
the last write, of the first read since, and of the last read after that. An atomic that takes the place of another
wave's write moves that to one of the latter two. Whatever a cell or the ring forgets can only hide a race.
"""

import ctypes
import enum
from ctypes import c_uint16, c_uint32
from typing import NamedTuple

from ..engine.polling import exchanges
from ..ir.values import U32, U64, Value, maximum, saturating_sub, select, trailing_zeros
from ..translator import tracing
from ..translator.runtime.routines import Record
from .checker import Checker, callback
from .native import Cells, Native, Row, prefetch, spread
from .records import Event, How, words

# Beside a stamp's four bits for bytes. SHARED marks a store whose value another wave has stored too.
ALL_BYTES, ATOMIC, SHARED, TIME_SHIFT = 15, 16, 32, 6
LAST_TIME = (1 << 31 - TIME_SHIFT) - 2  # after the base; then the cells are cleared. So stamps have no sign.

Bounds = tuple[Value, Value, Value]
MARKED = How.ATOMIC | How.AGENT_SCOPE | How.GROUP_SCOPE


class Plane(enum.IntEnum):
    WRITE = 0
    LAST_READ = 1
    FIRST_READ = 2
    VALUE = 3


class Timeline(ctypes.Structure):
    """Stamps count from `base`. Since the time `since`, all accesses have been the wave `owner`'s."""

    _fields_ = words("now base owner since ring")


class Past(ctypes.Structure):
    """An access in the ring. `strand` tells its wave from every other on the timeline."""

    _fields_ = [
        *words("pc"),
        *((name, c_uint32) for name in ("strand", "dispatch", "group")),
        *((name, c_uint16) for name in ("wave", "how")),
    ]


class Clash(NamedTuple):
    """The lanes of a row that meet one past access. `lanes` are bits from the lane `first` on."""

    first: Value
    lanes: Value
    skip: Value  # as in Row
    offsets_at: Value

    @property
    def lane(self) -> Value:
        return self.first + trailing_zeros(self.lanes)

    def offset(self, n: Native, lane: Value) -> Value:
        return n.lane_of(self.offsets_at, lane - self.first).to(U64)


def verb(how: int, *, past: bool) -> str:
    if how & How.ATOMIC:
        return "atomically updated" if past else "atomically updates"
    return ("wrote" if past else "writes") if how & How.WRITES else ("read" if past else "reads")


class RaceChecker(Checker):
    probes = (tracing.ACCESSES, tracing.DATA)
    ring_entries: int

    @classmethod
    def timeline(cls, n: Native) -> Record:
        raise NotImplementedError

    @classmethod
    def settle(cls, n: Native, past: Record, time: Value, quiet: Value, clash: Clash) -> None:
        """Report an access by another wave, unless it is ordered before this one, compatible with it, or `quiet`."""
        raise NotImplementedError

    @classmethod
    def lanes_collide(cls, n: Native, lane: Value, offset: Value) -> None:
        """Report that a store's lanes have put different values in one place."""
        raise NotImplementedError

    @classmethod
    def tick(cls, n: Native, strand: Value) -> Record:
        """Give the access its time, and its record."""
        timeline, event = cls.timeline(n), n.event
        timeline.now = now = timeline.now + 1
        with n.f.when(timeline.owner != strand):
            timeline.owner, timeline.since = strand, now
        past = cls.past(n, now)
        prefetch(n.f, past.address)
        past.pc, past.strand, past.wave, past.how = event.pc, strand, event.number, event.how
        return past

    @classmethod
    def past(cls, n: Native, time: Value) -> Record:
        return n.f.record(Past, cls.timeline(n).ring + (time & cls.ring_entries - 1) * ctypes.sizeof(Past))

    @classmethod
    def bounds(cls, n: Native, floor: Value) -> Bounds:
        """As stamps: the first time that may be concurrent, the first that is known to be this wave's, and now."""
        timeline = cls.timeline(n)
        now, base = timeline.now, timeline.base
        floor = maximum(maximum(floor, saturating_sub(now, cls.ring_entries - 1)), base + 1)
        first, own, latest = (
            ((time - base) << TIME_SHIFT).low for time in (floor, maximum(timeline.since, floor), now)
        )
        for each in (first, own, latest):
            n.f.scope(each.node)  # here, and not in the loops that follow
        return first, own, latest

    @classmethod
    def touch(cls, n: Native, row: Row, cells: Cells, bounds: Bounds, seen: Record) -> None:
        """Check and record one row. `seen.observed` is raised to the latest stamp of a write that a load reads."""
        f, (floor, own, now), how = n.f, bounds, n.event.how
        stamp = now | row.bytes

        def foreign(held: Value) -> Value:
            return (held - floor < own - floor) & (held & row.bytes != 0)

        def challenge(held: Value, where: Value) -> None:
            with f.when((lanes := f.bits(where) & row.lanes) != 0, rarely=True):
                n.call(cls._challenge, n.on_stack(held), n.on_stack(row.offsets), lanes, row.first, row.skip)

        write = cells.load(Plane.WRITE)
        with f.when(how & int(How.RETURNS | How.AGENT_SCOPE | How.GROUP_SCOPE) != 0):
            seen.observed = maximum(seen.observed, f.reduce("umax", write))
        first_read = cells.load(Plane.FIRST_READ)
        with f.when(how & int(How.WRITES) == 0):
            challenge(write, foreign(write))
            challenge(first_read, foreign(first_read) & (first_read & ATOMIC != 0))
            cells.store(
                Plane.LAST_READ, stamp, (first_read >= floor) & ((first_read < own) | (row.bytes & ~first_read != 0))
            )
            cells.store(Plane.FIRST_READ, stamp, first_read < floor)
        with f.when(how & int(How.ATOMIC) != 0):
            last_read, plain = cells.load(Plane.LAST_READ), write & ATOMIC == 0
            challenge(write & ~SHARED, foreign(write) & plain)
            challenge(last_read, foreign(last_read))
            challenge(first_read, foreign(first_read) & (first_read & ATOMIC == 0))
            cells.store(Plane.LAST_READ, write & ~SHARED, plain & (write >= floor))
            cells.store(Plane.FIRST_READ, write, ~plain & foreign(write))
            cells.store(Plane.WRITE, stamp | ATOMIC)
        with f.when(how & int(How.WRITES | How.ATOMIC) == int(How.WRITES)):
            data, current = n.stored(row), write >= floor

            def differs(held: Value, value: Value) -> Value:
                return (value ^ data) & spread(held & row.bytes) * 255 != 0

            before = cells.load(Plane.VALUE)
            changed = differs(write, before)
            same = current & (write & ATOMIC == 0) & (write & row.bytes != 0) & ~changed
            challenge(write & ~SHARED, foreign(write) & ~same)
            with f.when(f.bits((first_read >= floor) | (write & ATOMIC != 0)) != 0):  # or there is no last read
                last_read = cells.load(Plane.LAST_READ)
                challenge(last_read, foreign(last_read) & ~same)
                cells.store(Plane.LAST_READ, U32(0), ~same & (last_read >= floor) & (last_read & row.bytes != 0))
            challenge(first_read, foreign(first_read) & ~same)
            collided = f.variable(f.bits((write >= now) & changed))
            cells.store(Plane.WRITE, select(same & foreign(write), write | SHARED, select(same, write, stamp)))
            cells.store(Plane.VALUE, select(same, before, data))
            cells.store(Plane.FIRST_READ, U32(0), ~same & (first_read >= floor) & (first_read & row.bytes != 0))
            if row.start is None:
                won = cells.load(Plane.WRITE)
                collided.value |= f.bits((won >= now) & differs(won, cells.load(Plane.VALUE)))
            with f.when(((lanes := collided.value & row.lanes) != 0) & ~n.is_a(How.AGENT_SCOPE), rarely=True):
                lane = trailing_zeros(lanes)
                cls.lanes_collide(n, row.first + lane, n.lane_of(n.on_stack(row.offsets), lane).to(U64))

    @classmethod
    def _challenge(
        cls, n: Native, stamps_at: Value, offsets_at: Value, lanes: Value, first: Value, skip: Value
    ) -> None:
        """Settle each distinct access among a row of stamps."""
        f, left, timeline = n.f, n.f.variable(lanes), cls.timeline(n)
        with f.block(repeat=True) as leave:
            leave(left.value == 0)
            stamp = n.lane_of(stamps_at, trailing_zeros(left.value))
            alike = left.value & f.bits((f.load_row(stamps_at) ^ stamp) < SHARED)
            left.value &= ~alike
            time = timeline.base + (stamp >> TIME_SHIFT).to(U64)
            past = cls.past(n, time)
            with f.when(past.strand != timeline.owner & 0xFFFFFFFF):
                cls.settle(n, past, time, stamp & SHARED != 0, Clash(first, alike, skip, offsets_at))

    @callback
    def synchronises(self, event: Event, pc: int) -> bool:
        """Whether waves use an access to order their others. Atomic loads from LDS compile to plain ones, as do
        atomic stores on most families, so only the code around an access can tell."""
        code = self.services.sites.code_at(pc)
        return bool(code and code.loops.synchronises(pc - code.program.address))

    def is_first_guess(self, event: Event, past: Past) -> bool:
        """Whether one is an atomic, and the other starts a compare-and-swap loop, as compilers make of many atomics."""
        pairs = ((event.how, past.pc), (past.how, event.pc))
        return any(how & How.ATOMIC and self._feeds_exchange(pc) for how, pc in pairs)

    def _feeds_exchange(self, pc: int) -> bool:
        code = self.services.sites.code_at(pc)
        if code is None or not (address := code.instruction(pc).shape.operand("addr")):
            return False
        register = code.instruction(pc).numbers[address.position]
        following = (each for _, each in code.following(pc, pc + 256) if exchanges(each))
        return any(
            (used := each.shape.operand("addr")) and each.numbers[used.position] == register for each in following
        )

    def code_dropped(self) -> None:
        self.memo.clear()
