"""`race`: conflicting LDS accesses by different waves that nothing orders.

A workgroup runs on one thread, so it has a timeline of its own. A barrier orders all that came before it. Otherwise a
wave that has seen another's write, by an atomic or by polling, *knows* that time; and an access is ordered before it if
it is no later than that, and its own wave has written something since. Fences of workgroup scope leave no instruction
on most families, so none is asked for.

While a workgroup has only loaded since its last barrier, or only made atomics that return nothing, none of that can
conflict. It is only logged then, and a barrier empties the log.
"""

import ctypes
from ctypes import c_uint32, c_uint64

from ...engine.pages import round_up
from ...ir.values import U64, Operand, Value, maximum, select, trailing_zeros
from ...isa.block import Space
from ...translator.runtime.routines import Record
from .. import sweeps
from ..checker import Finding, Geometry, callback
from ..conflicts import LAST_TIME, MARKED, TIME_SHIFT, Clash, Past, Plane, RaceChecker, Timeline, verb
from ..native import Native
from ..records import MAX_LANES, Access, Event, How, Stretch, words
from ..sites import Described, Site, may_be_in
from ..taint import LabellingChecker, Taint

_LOG_ENTRIES, _RING_ENTRIES, _FLAG_BITS = 512, 8192, 4
_LOADS, _UPDATES, _MIXED = 1, 2, 3


class Logged(ctypes.Structure):
    """Its offsets, one for each lane of a wave, lie apart, where they fill whole cache lines."""

    _fields_ = [*words("pc lanes"), *((name, c_uint32) for name in ("number", "size", "how", "unused"))]


class Area(ctypes.Structure):
    """The cells follow."""

    _fields_ = [
        ("timeline", Timeline),
        ("padding", ctypes.c_uint8 * (-ctypes.sizeof(Timeline) % 64)),
        ("log", Logged * _LOG_ENTRIES),
        ("offsets", c_uint32 * MAX_LANES * _LOG_ENTRIES),
        ("ring", Past * _RING_ENTRIES),
    ]


_CELLS_AT = round_up(ctypes.sizeof(Area), 64)


def _logged(n: Native, index: Value) -> tuple[Record, Value]:
    """With the address of its offsets."""
    area = n.area
    entry = n.f.record(Logged, area + Area.log.offset + index * ctypes.sizeof(Logged))
    return entry, area + Area.offsets.offset + index * (4 * n.event.width)


def _log(n: Native, index: Value, pc: Value, how: Operand, size: Value, lanes: Value, offsets_at: Value) -> None:
    entry, copy_at = _logged(n, index)
    entry.pc, entry.number, entry.lanes, entry.size, entry.how = pc, n.event.number, lanes, size, how
    for half in n.each_half(lanes):
        n.f.copy(copy_at + 4 * half.start, offsets_at + 4 * half.start, 4 * 32)


class Race(RaceChecker, LabellingChecker):
    name = "race"
    needs = (Taint,)
    ring_entries = _RING_ENTRIES

    class GroupState(ctypes.Structure):
        """`flags` has the times of its last writes to device memory, by a hash of the address. `kinds` are those
        of its accesses since the last barrier."""

        _fields_ = [*words("floor kinds logged"), ("flags", c_uint64 * (1 << _FLAG_BITS))]

    class WaveState(ctypes.Structure):
        """`offered` is what it will know if it uses what an atomic has returned."""

        _fields_ = words("known offered last_write observed")

    @classmethod
    def area_bytes(cls, geometry: Geometry) -> int:
        return _CELLS_AT + len(Plane) * ((geometry.lds_bytes | 127) + 65) if geometry.lds_bytes else 64

    @classmethod
    def timeline(cls, n: Native) -> Record:
        return n.f.record(Timeline, n.area)

    @classmethod
    def on_group(cls, n: Native) -> None:
        cls.timeline(n).ring = n.area + Area.ring.offset
        cls.on_barrier(n)

    @classmethod
    def on_barrier(cls, n: Native) -> None:
        group = n.group_state
        group.floor, group.kinds, group.logged = cls.timeline(n).now + 1, 0, 0

    @classmethod
    def on_lds_loads(cls, n: Native) -> Value:
        f, group, lanes, trace, done = n.f, n.group_state, n.event.exec, n.event.trace, n.f.variable()
        with f.block() as refused:
            refused((group.kinds | _LOADS != _LOADS) | (n.wave.lds_bytes == 0) | (lanes == 0))
            count = f.variable(group.logged)
            for step, access in n.accesses():
                refused(count.value == _LOG_ENTRIES)
                _log(n, count.value, step.pc, int(How.LOAD), access.size, lanes, trace + access.low)
                count.value += 1
            group.kinds, group.logged, done.value = _LOADS, count.value, U64(1)
        return U64(done.value) != 0

    @classmethod
    def on_access(cls, n: Native) -> None:
        f, event, group = n.f, n.event, n.group_state
        f.finish(0, (event.space == Space.SCRATCH) | (n.wave.lds_bytes == 0))
        with f.when(event.space == Space.GLOBAL):
            with f.when(n.is_a(How.WRITES | MARKED)):
                n.call(cls._in_device_memory)
            f.finish()
        writes = select(n.is_a(How.ATOMIC) & ~n.is_a(How.RETURNS), U64(_UPDATES), _MIXED)
        foreseen = f.record(Stretch, event.stretch).stores_lds * _MIXED  # a log would only be replayed at once
        group.kinds = kinds = group.kinds | select(n.is_a(How.WRITES), writes, _LOADS) | foreseen
        with f.when((kinds != _MIXED) & (group.logged < _LOG_ENTRIES)):
            _log(n, group.logged, event.pc, event.how, event.size, event.lanes, event.low)
            group.logged += 1
            f.finish()
        with f.when(group.logged != 0):
            n.call(cls._replay)
        n.call(cls._in_lds)

    @classmethod
    def _replay(cls, n: Native) -> None:
        f, then = n.f, n.about(n.f.stack(ctypes.sizeof(Event) // 8))
        f.copy(then.event.address, n.event.address, Event.swizzled.offset)
        with f.each(n.group_state.logged) as index:
            (entry, offsets_at), event = _logged(n, index), then.event
            event.pc, event.number, event.lanes, event.size = entry.pc, entry.number, entry.lanes, entry.size
            event.how, event.low, event.space, event.stride = entry.how, offsets_at, Space.LDS, 4
            event.own = n.shadow_of_wave(entry.number)
            then.call(cls._in_lds)
        n.group_state.logged = 0

    @classmethod
    def _in_lds(cls, n: Native) -> None:
        f, timeline, own, lds_bytes = n.f, cls.timeline(n), n.wave_state, n.wave.lds_bytes
        cells_at, pitch = n.area + _CELLS_AT, (lds_bytes | 127) + 65
        with f.when(timeline.now - timeline.base >= LAST_TIME, rarely=True):
            timeline.base = timeline.now
            n.zero(cells_at, pitch * len(Plane))
        cls.tick(n, n.event.number + 1)
        bounds, own.observed = cls.bounds(n, n.group_state.floor), 0
        with f.when(~sweeps.in_lds(n, cells_at, pitch, bounds)):
            for row, cells in n.cells(cells_at, pitch, lds_bytes):
                cls.touch(n, row, cells, bounds, own)
        with f.when(n.is_a(How.WRITES)):
            own.last_write = timeline.now
        with f.when(n.is_a(How.RETURNS)):
            cls._learn(n, timeline.base + (own.observed >> TIME_SHIFT))

    @classmethod
    def _in_device_memory(cls, n: Native) -> None:
        """Waves can synchronise there too. But printf's locks would hide the race that it was put in to find."""
        f, own, flags, lanes, marked = n.f, n.wave_state, n.group_state.at("flags"), n.event.lanes, n.is_a(MARKED)
        n.skip_host_calls()
        f.finish(0, n.ask(cls.is_programs, n.address_of(trailing_zeros(lanes)) >> 24) == 0)
        with f.when(n.is_a(How.WRITES)):
            # The logged accesses must have their times before a flag does. A store by many lanes is taken for data.
            with f.when((n.group_state.logged != 0) & (marked | (lanes & lanes - 1 == 0))):
                n.call(cls._replay)
            cls.timeline(n).now = own.last_write = cls.timeline(n).now + 1
        latest = f.variable()
        with f.each_bit(select(marked, lanes, lanes & 0 - lanes)) as lane:
            flag = flags + 8 * ((n.address_of(lane) >> 3) * 0x9E3779B97F4A7C15 >> 64 - _FLAG_BITS)
            latest.value = maximum(latest.value, f.load(flag))
            with f.when(n.is_a(How.WRITES)):
                f.store(flag, own.last_write)
        with f.when(n.is_a(How.RETURNS) | (marked & ~n.is_a(How.WRITES))):
            cls._learn(n, latest.value)

    @classmethod
    def _learn(cls, n: Native, time: Value) -> None:
        """Unoptimised code, which goes through flat addresses, has every atomic return, whether that is used or not."""
        f, own = n.f, n.wave_state
        deferred = n.is_a(How.ATOMIC) & n.is_a(How.FLAT)
        with f.when(~deferred):
            own.known = maximum(own.known, time)
        with f.when(deferred & (time > own.known)), f.each_bit(n.event.lanes) as lane:
            own.offered = maximum(own.offered, time)
            Taint.label(n, 0, lane)

    @classmethod
    def on_use(cls, n: Native, label: Value, lane: Value) -> None:
        n.wave_state.known = maximum(n.wave_state.known, n.wave_state.offered)

    @classmethod
    def settle(cls, n: Native, past: Record, time: Value, quiet: Value, clash: Clash) -> None:
        f, own, pc = n.f, n.wave_state, n.event.pc
        with f.block() as harmless:
            harmless((time <= own.known) & (time <= n.state_of_wave(past.wave).last_write))
            with f.when(n.ask(cls.synchronises, pc) != 0):
                with f.when(~n.is_a(How.WRITES)):
                    own.known = maximum(own.known, time)
                harmless()
            harmless(quiet | (n.ask(cls.synchronises, past.pc) != 0))
            n.report(cls.raced, pc, past.pc, past.address, clash.lane, clash.offset(n, clash.lane))

    @classmethod
    def lanes_collide(cls, n: Native, lane: Value, offset: Value) -> None:
        n.report(cls.collided, n.event.pc, 0, lane, offset)

    def described(self, stretch: Described) -> None:
        accesses = (access for site in stretch.sites for access in site.accesses)
        stretch.record.stores_lds = any(each.space == Space.LDS and each.how == How.WRITES for each in accesses)

    def wants(self, site: Site, access: Access) -> bool:
        return may_be_in(site, access, Space.LDS) or bool(access.how & (How.WRITES | MARKED))

    @callback
    def raced(self, event: Event, pc: int, other_pc: int, past_at: int, lane: int, offset: int) -> Finding | None:
        past = Past.from_address(past_at)
        if self.is_first_guess(event, past):
            return None
        message = (
            f"race on LDS offset {offset:#x}: wave {event.number} {verb(event.how, past=False)} what wave {past.wave} "
            f"{verb(past.how, past=True)} with {self.services.disassemble(other_pc)}, and no barrier or atomic orders "
            "the two"
        )
        return Finding(message, pc, lane, other_pc=other_pc)

    @callback
    def collided(self, event: Event, pc: int, _: int, lane: int, offset: int) -> Finding:
        message = f"race on LDS offset {offset:#x}: lanes of one instruction store different values there"
        return Finding(message, pc, lane)
