"""What a checker's native half writes its code with."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from operator import or_
from typing import NamedTuple

from ..abi.layout import Group, Wave
from ..ir.values import BOOL, I32, U32, U64, Operand, Value, maximum, minimum, pack, select, trailing_zeros
from ..translator.backend.expressions import DWORDS, FLAGS, named
from ..translator.backend.transfers import fetch_ahead
from ..translator.host import CHUNK
from ..translator.runtime.routines import Record, Routine, ramp
from . import memo
from .checker import Checker, tag_of
from .layout import Layout, Level
from .records import Access, Event, How, Launched, Session, Step, Stretch

ALL_LANES = (1 << CHUNK) - 1
EACH_BYTE = 0x01010101
PAGE_BITS = 18  # of shadow memory
PAGE_BYTES = 1 << PAGE_BITS
_PREFETCH_BYTES = 1024  # the host's own prefetcher stops at the end of each small page
_POINTERS, _UNMASKED = f"<{CHUNK} x ptr>", (FLAGS, "splat (i1 true)")

# What a call of the engine half is for, in a tag beside the method and the checker's index.
TELL, ASK, REPORT = 0 << 4, 1 << 4, 2 << 4

Body = Callable[..., Operand | None]


class Row(NamedTuple):
    """One dword of an access, for one chunk of lanes."""

    first: Value  # lane
    lanes: Value  # bits, from that lane on
    skip: Value  # bytes from the first dword that a lane touches
    offsets: Value  # the lower halves of the dwords' addresses
    bytes: Value  # four bits for those of each dword that are accessed
    skew: Value  # the lower two bits of the access's own address
    start: Value | None = None  # the first offset, if they are neighbours

    @property
    def marks(self) -> Value:
        """A 1 in each byte that is accessed."""
        return spread(self.bytes)


def spread(bits: Value) -> Value:
    """Four bits as the lowest of each byte."""
    return bits * 0x00204081 & EACH_BYTE


def prefetch(f: Routine, at: Value) -> None:
    """The shadow that later waves are likely to want."""
    fetch_ahead(f.scope, f.scope.pointer(at), _PREFETCH_BYTES)


class Native:
    """One routine of the observer, as one checker sees it."""

    def __init__(
        self, f: Routine, layout: Layout, event_at: Value, checker: type[Checker], bodies: dict[object, Body]
    ) -> None:
        self.f, self.layout, self.checker, self._bodies = f, layout, checker, bodies
        self.event = f.record(Event, event_at)

    def of(self, checker: type[Checker]) -> "Native":
        return Native(self.f, self.layout, self.event.address, checker, self._bodies)

    def about(self, event_at: Value) -> "Native":
        return Native(self.f, self.layout, event_at, self.checker, self._bodies)

    @property
    def index(self) -> int:
        return self.layout.checkers.index(self.checker)

    # State.

    @property
    def wave(self) -> Record:
        return self.f.record(Wave, self.event.wave)

    @property
    def waves(self) -> Value:
        return U64(self.f.record(Group, self.wave.group).waves)

    @property
    def step(self) -> Record:
        return self.f.record(Step, self.event.step)

    @property
    def access(self) -> Record:
        return self.f.record(Access, self.event.access)

    @property
    def launched(self) -> Record:
        return self.f.record(Launched, self.event.launched)

    @property
    def session_state(self) -> Record:
        return self._state(self.layout.session, self.event.session)

    @property
    def dispatch_state(self) -> Record:
        return self._state(self.layout.dispatch, self.event.launched)

    @property
    def group_state(self) -> Record:
        return self._state(self.layout.group, self.event.group)

    @property
    def wave_state(self) -> Record:
        return self._state(self.layout.wave, self.event.own)

    def state_of_wave(self, number: Value) -> Record:
        """Of another wave of the workgroup. It is an earlier workgroup's until that wave has run."""
        return self._state(self.layout.wave, self.shadow_of_wave(number))

    def shadow_of_wave(self, number: Value) -> Value:
        return U64(self.event.group + self.layout.group.size) + number * self.layout.wave.size

    @property
    def area(self) -> Value:
        return U64(self.event.group + self.f.load(self.launched.at("areas") + 8 * self.index))

    def _state(self, level: Level, start: Value) -> Record:
        return level.state(self.f, self.checker, start)

    def is_a(self, how: How) -> Value:
        """Whether the access has any of these flags."""
        return U64(self.event.how) & int(how) != 0

    def accesses(self) -> Iterator[tuple[Record, Record]]:
        """A loop over those of the stretch's wanted steps, other than scalar loads, each with its step."""
        f, stretch = self.f, self.f.record(Stretch, self.event.stretch)
        step_at, end = f.variable(f.load(stretch.at("first_wanted") + 8)), stretch.end
        with f.block(repeat=True) as leave:
            leave((step := f.record(Step, step_at.value)).address == end)
            step_at.value, access_at = f.load(step.at("next_wanted") + 8), f.variable(step.accesses)
            with f.block(repeat=True) as no_more:
                no_more((access := f.record(Access, access_at.value)).address == 0)
                access_at.value = access.next
                yield step, access

    # Calls.

    def call(self, body: Body, *arguments: Operand) -> Value:
        """Call a routine of its own, whose body takes a Native and the arguments."""
        key = (body, self.checker)
        if key not in self._bodies:

            def routine(f: Routine, event_at: Value, *rest: Value) -> Operand | None:
                return body(Native(f, self.layout, event_at, self.checker, self._bodies), *rest)

            names = ("f", "event", *(f"a{n}" for n in range(len(arguments))))
            parameters = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names]
            routine.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
            routine.__name__ = f"{self.checker.__name__}.{body.__name__}.{len(self._bodies)}"
            self._bodies[key] = routine
        return self.f.call(self._bodies[key], self.event.address, *arguments)

    def tell(self, method: Callable[..., object], *arguments: Operand) -> Value:
        """Call the engine half. That takes microseconds."""
        return self.call_engine(tag_of(method) | TELL | self.index, *arguments)

    def ask(self, method: Callable[..., object], a: Operand, b: Operand = 0) -> Value:
        """Likewise, but the answer is remembered."""
        table = self.f.load(self.f.record(Session, self.event.session).at("memos") + 8 * self.index)
        return self.remembered(table, tag_of(method) | ASK | self.index, (U64(a), U64(b)), a, b)

    def report(self, method: Callable[..., object], place: Value, other: Operand, *details: Operand) -> None:
        """Have a method make a Finding of these arguments, or None. If the dispatch goes on, it is not called again
        for this kernel with the first two."""
        table, key = self.f.record(Session, self.event.session).reported, (place, other ^ self.launched.kernel << 16)
        self.remembered(table, tag_of(method) | REPORT | self.index, key, place, other, *details)

    def remembered(self, table: Value, tag: int, key: tuple[Value, Value], *arguments: Operand) -> Value:
        found, value = memo.find(self.f, table, tag, *key)
        answer = self.f.variable(value)
        with self.f.when(~found, rarely=True):
            answer.value = self.call_engine(tag, *arguments)
        return U64(answer.value)

    def call_engine(self, tag: int, *arguments: Operand) -> Value:
        padded = (*arguments, 0, 0, 0, 0, 0)[:5]
        return self.f.call(self.f.record(Session, self.event.session).ask, self.event.address, tag, *padded)

    # Lanes.

    @contextmanager
    def chunks(self, lanes: Value) -> Iterator[tuple[Value, Value]]:
        """Each chunk that has any of these lanes: its first lane, and its bits."""
        f = self.f
        with f.each(self.event.width, CHUNK) as first, f.when((bits := lanes >> first & ALL_LANES) != 0):
            yield first, bits

    def each_half(self, lanes: Value) -> Iterator[range]:
        """The first lanes of the chunks of a wave's lower 32, and of its upper 32 if any of these lanes are there.
        A loop over this is unrolled, which saves its tests and their mispredictions."""
        yield range(0, 32, CHUNK)
        with self.f.when(lanes >> 32 != 0):
            yield range(32, 64, CHUNK)

    def lanes_where(self, lanes: Value, row_at: Value, condition: Callable[[Value], Value]) -> Value:
        """Those of the lanes whose dword of a row meets a condition."""
        return self.lanes_placed(lanes, row_at, lambda row, _: condition(row))

    def lanes_placed(self, lanes: Value, row_at: Value, condition: Callable[[Value, int], Value]) -> Value:
        """Likewise, where the condition is also given the number of its chunk's first lane."""
        f, found = self.f, self.f.variable()
        for half in self.each_half(lanes):
            found.value |= reduce(or_, (f.bits(condition(f.load_row(row_at + 4 * at), at)) << at for at in half))
        return lanes & found.value

    def all_lanes_have(self, lanes: Value, row_at: Value, expected: Callable[[int], Value]) -> Value:
        """Whether their dwords are as expected, given a chunk's first lane. Those of the other lanes mostly are too,
        which is quicker to tell."""
        f, others = self.f, self.f.variable()
        for half in self.each_half(lanes):
            others.value |= f.bits(reduce(or_, (f.load_row(row_at + 4 * at) ^ expected(at) for at in half)) != 0)
        with f.when(others.value != 0):
            others.value = self.lanes_placed(lanes, row_at, lambda row, at: row != expected(at))
        return U64(others.value) == 0

    def lane_of(self, row_at: Value, lane: Value) -> Value:
        return self.f.load(row_at + 4 * lane, U32)

    def address_of(self, lane: Value) -> Value:
        """Of an access to device memory."""
        return pack(self.lane_of(self.event.low, lane), self.lane_of(self.event.high, lane))

    def window(self) -> Value:
        """The upper half that the addresses of an access to device memory share, in its place."""
        return self.address_of(trailing_zeros(self.event.lanes)) & ~0xFFFFFFFF

    def skip_host_calls(self) -> None:
        """Return from an access to device memory if it is to the locks that a module takes for printf and its kin."""
        with self.f.when((size := self.launched.rpc_bytes) != 0):
            self.f.finish(0, self.address_of(trailing_zeros(self.event.lanes)) - self.launched.rpc < size)

    def extremes(self) -> tuple[Value, Value]:
        """The least and the greatest lower half of the access's addresses."""
        f, lanes, lows_at = self.f, self.event.lanes, self.event.low
        any_low = self.lane_of(lows_at, trailing_zeros(lanes))
        least, most = f.variable(any_low), f.variable(any_low)
        with f.when(lanes & lanes - 1 != 0):
            for half in self.each_half(lanes):
                rows = [select(f.lanes(lanes >> first), f.load_row(lows_at + 4 * first), any_low) for first in half]
                least.value = minimum(least.value, f.reduce("umin", reduce(minimum, rows)))
                most.value = maximum(most.value, f.reduce("umax", reduce(maximum, rows)))
        return least.value, most.value

    def rows(self, plane_bytes: Value | None = None) -> Iterator[Row]:
        """The access, cut into aligned dwords. A loop over this has its body emitted twice: for a chunk of
        neighbouring dwords, and for any other row. The former has all lanes and lies within a page, unless
        `plane_bytes` is given for it to lie within."""
        f, event = self.f, self.event
        size, lows_at, stride = event.size.low, event.low, event.stride.low
        with self.chunks(event.lanes) as (first, bits):
            lows = f.load_row(lows_at + 4 * first)
            if plane_bytes is None:
                start, needed = self.lane_of(lows_at, first), U64(ALL_LANES)
                fits = start & PAGE_BYTES - 1 <= PAGE_BYTES - 4 * CHUNK
            else:
                start, needed = self.lane_of(lows_at, first + trailing_zeros(bits)) - 4 * trailing_zeros(bits).low, bits
                fits = start.to(U64) + 4 * CHUNK <= plane_bytes
            in_order = bits & f.bits(lows == start + ramp(lambda lane: 4 * lane)) == needed
            with f.when(simple := in_order & (size == 4) & (start & 3 == 0) & fits):
                yield Row(first, needed, U64(0), lows, U32(15), U32(0), start)
            done = f.variable()
            with f.when(~simple), f.block(repeat=True) as leave:
                skip, skew = done.value, lows & 3
                end = (skew + (size - skip.low)).view(I32)
                lanes = bits & f.bits(end > 0)
                leave(lanes == 0)
                done.value = skip + 4
                begin = maximum((skew - skip.low).view(I32), 0)
                touched = (U32(1) << minimum(end, 4).raw) - (U32(1) << begin.raw)
                yield Row(first, lanes, skip, (lows & ~3) + (skip.low >> 2) * stride, touched, skew)

    def cells(self, base: Value, pitch: Operand, size: Value) -> Iterator[tuple[Row, "Cells"]]:
        """Likewise, with the cells of LDS or scratch. A session may let accesses go past the end of LDS."""
        f = self.f
        for row in self.rows(size):
            if row.start is None:
                inside = row._replace(lanes=row.lanes & f.bits(row.offsets < size.low))
                yield inside, Cells(f, base, pitch, row.offsets, inside.lanes)
            else:
                yield row, NeighbouringCells(f, base, pitch, row.offsets, row.start, row.lanes)

    def stored(self, row: Row) -> Value:
        """What a store puts in the row's dwords."""
        f, pitch = self.f, self.access.pitch
        at = self.event.data + (row.skip >> 2) * pitch + 4 * row.first
        own, before = f.load_row(at), f.load_row(at - pitch)
        return select(row.skew == 0, own, own << 8 * row.skew | before >> 32 - 8 * row.skew)

    def zero(self, start: Value, size: Operand) -> None:
        """A multiple of 64 bytes, or enough to make one."""
        with self.f.each(size, 4 * CHUNK) as at:
            self.f.store_row(start + at, U32(0))

    def on_stack(self, row: Value) -> Value:
        at = self.f.stack(CHUNK // 2)
        self.f.store_row(at, row)
        return at


class Cells:
    """The shadow dwords of a row, in planes that lie `pitch` bytes apart."""

    def __init__(self, f: Routine, base: Value, pitch: Operand, offsets: Value, lanes: Value) -> None:
        self.f, self.base, self.pitch, self.offsets, self.lanes = f, base, U64(pitch), offsets, lanes

    def _pointers(self, plane: int, offsets: Value) -> str:
        f = self.f
        start, steps = f.scope.pointer(self.base + self.pitch * plane), f.scope.vector(offsets.node)
        return f.code.let(f"getelementptr i8, ptr {start}, {DWORDS} {steps}")

    def load(self, plane: int = 0) -> Value:
        """Zero in the lanes that take no part. Those read the plane's start, as a mask costs a branch for each."""
        active = self.f.lanes(self.lanes)
        pointers = (_POINTERS, self._pointers(plane, select(active, self.offsets, 0)))
        arguments = (pointers, ("i32", "4"), _UNMASKED, (DWORDS, "zeroinitializer"))
        name = self.f.code.intrinsic(f"llvm.masked.gather.v{CHUNK}i32.v{CHUNK}p0", DWORDS, *arguments)
        return select(active, named(name, U32, varying=True), 0)

    def store(self, plane: int, row: Value, where: Value | None = None) -> None:
        """Where lanes share a dword, the highest wins."""
        with self.f.when(self.lanes & (ALL_LANES if where is None else self.f.bits(where)) != 0):
            self._write(plane, row, where)

    def _write(self, plane: int, row: Value, where: Value | None) -> None:
        """The other lanes write to the stack, for the same reason."""
        f, active = self.f, self.f.lanes(self.lanes)
        flags = f.scope.flags((active if where is None else active & where).node)
        spare = f.code.let(f"getelementptr i8, ptr {f.scope.pointer(f.stack(1))}, {DWORDS} zeroinitializer")
        own = self._pointers(plane, self.offsets)
        pointers = f.code.let(f"select {FLAGS} {flags}, {_POINTERS} {own}, {_POINTERS} {spare}")
        arguments = ((DWORDS, f.scope.vector(row.node)), (_POINTERS, pointers), ("i32", "4"), _UNMASKED)
        f.code.intrinsic(f"llvm.masked.scatter.v{CHUNK}i32.v{CHUNK}p0", "void", *arguments)


class NeighbouringCells(Cells):
    def __init__(
        self, f: Routine, base: Value, pitch: Operand, offsets: Value, start: Value, lanes: Value | None = None
    ) -> None:
        """With `lanes`, the others' cells are written back as they were, which no other thread may be using."""
        super().__init__(f, base, pitch, offsets, U64(ALL_LANES) if lanes is None else lanes)
        self._first, self._active = base + start.to(U64), BOOL(1) if lanes is None else f.lanes(lanes)

    def load(self, plane: int = 0) -> Value:
        at = self._first + self.pitch * plane
        prefetch(self.f, at)
        return select(self._active, self.f.load_row(at), 0)

    def _write(self, plane: int, row: Value, where: Value | None) -> None:
        prefetch(self.f, at := self._first + self.pitch * plane)
        self.f.store_row(at, select(self._active if where is None else self._active & where, row, self.f.load_row(at)))
