"""Puts off recording loads of device memory until something writes to their page, which for most never happens.

Such a load can conflict only with a later write. Until one comes, it is a range in a ring, linked to the page's others.
The ring reuses an entry only when the timeline has forgotten its access too.
"""

import ctypes
from ctypes import c_uint16, c_uint32

from ..ir.values import I32, U64, Value, maximum, minimum, select
from ..translator.host import CHUNK
from ..translator.runtime.routines import Record, Routine
from .conflicts import ALL_BYTES, TIME_SHIFT, Plane, Timeline
from .native import Native, prefetch
from .records import words
from .shadow import HEADER_BYTES, PageHeader

ENTRIES = 1 << 21  # as in the timeline's ring
ROW_BYTES = 4 * CHUNK


class Ring(ctypes.Structure):
    """Entries are numbered from 1."""

    _fields_ = words("entries count")


class Range(ctypes.Structure):
    """Dwords of a page, at least a row of them. The page's previous range is `back` entries earlier."""

    _fields_ = [*words("time"), ("back", c_uint32), ("first", c_uint16), ("dwords", c_uint16)]


class PageState(ctypes.Structure):
    """Follows a page's header.

    The first three are stamps of the last accesses that may have put one in those planes. `deferred` is that of the
    last load to be put off, which is the ring's entry `newest`. None is in an `eager` page.
    """

    _fields_ = words("write first_read last_read deferred newest eager")


def page_state(f: Routine, page: Value) -> Record:
    return f.record(PageState, page + ctypes.sizeof(PageHeader))


def planes_of(f: Routine, page: Value) -> list[Value]:
    pitch = f.record(PageHeader, page).pitch
    return [page + HEADER_BYTES + pitch * int(plane) for plane in Plane]


def _timeline(n: Native) -> Record:
    return n.f.record(Timeline, n.session_state.at("timeline"))


def _ring(n: Native) -> Record:
    return n.f.record(Ring, n.session_state.at("deferred"))


def _entry(n: Native, number: Value) -> Record:
    return n.f.record(Range, _ring(n).entries + (number & ENTRIES - 1) * ctypes.sizeof(Range))


def defer(n: Native, page: Value, offset: Value, length: Value, stamp: Value) -> Value:
    """The current load, of a page with no write that may be concurrent. Returns whether there was room."""
    f, ring, state, now = n.f, _ring(n), page_state(n.f, page), _timeline(n).now
    entry, done = _entry(n, number := ring.count + 1), f.variable()
    prefetch(f, entry.address)
    with f.when((state.eager == 0) & ((number <= ENTRIES) | (now - entry.time >= ENTRIES))):
        entry.time, entry.back = now, minimum(number - state.newest, ENTRIES)
        entry.first, entry.dwords = offset >> 2, length >> 2
        ring.count = state.newest = number
        state.deferred, done.value = stamp, 1
    return U64(done.value) != 0


def catch_up(n: Native, page: Value, floor: Value) -> None:
    """Before a write: record the page's loads from the stamp `floor` on."""
    with n.f.when(page_state(n.f, page).deferred.low >= floor.low, rarely=True):
        n.call(_replay, page, floor)


def _replay(n: Native, page: Value, floor: Value) -> None:
    """The latest come first, so a cell keeps the least stamp and the greatest."""
    f, state, base = n.f, page_state(n.f, page), (timeline := _timeline(n)).base
    _, last_at, first_at, _ = planes_of(f, page)
    state.first_read = now = timeline.now - base << TIME_SHIFT
    with f.block(repeat=True) as leave:
        number, state.deferred = state.newest, 0
        leave((number == 0) | (_ring(n).count - number >= ENTRIES))
        entry = _entry(n, number)
        leave(entry.time <= base)
        state.deferred = stamp = entry.time - base << TIME_SHIFT
        leave(stamp < floor)
        state.newest, mark = number - entry.back, (stamp | ALL_BYTES).low.view(I32)
        with f.each(length := 4 * entry.dwords, ROW_BYTES) as done:
            at = 4 * entry.first + minimum(done, length - ROW_BYTES)
            first = f.load_row(first_at + at).view(I32)
            stale = first < floor.low.view(I32)
            f.store_row(first_at + at, select(stale, mark, minimum(first, mark)))
            with f.when(f.bits(again := ~stale & (first != mark)) != 0):
                state.last_read = now
                last = f.load_row(last_at + at).view(I32)
                f.store_row(last_at + at, select(again, maximum(maximum(first, last), mark), last))
