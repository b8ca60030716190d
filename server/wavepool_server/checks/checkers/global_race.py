"""`global-race`: conflicting accesses to device memory that nothing orders, under the HSA memory model.

One timeline covers the session. Packets and signals order whole dispatches, and barriers order a workgroup. Beyond
that, waves order their accesses by atomics and fences, which is followed with one time for each wave rather than a
vector clock, since a grid has too many. A wave that reads an atomic has *seen* the time of its write, and *knows* that
time once it has passed an acquire fence. A wave's stores are *published* by a release fence and a later write. A store
is ordered before another workgroup's load if it is published, and no later than what the loader knows. So two locks can
be taken for one, which can only hide a race.
"""

import ctypes
import enum
import itertools
from collections.abc import Sequence

import numpy as np

from ...abi.layout import Group, Wave
from ...hsa.queue import Dispatch
from ...ir.values import U64, Operand, Value, maximum, minimum, pack, select
from ...isa import scopes
from ...isa.block import Space
from ...memory import Allocation, signals
from ...translator.runtime.routines import Record
from ...translator.tracing import Kind
from .. import deferring, sweeps
from ..checker import Finding, Range, callback
from ..conflicts import LAST_TIME, MARKED, TIME_SHIFT, Bounds, Clash, Past, Plane, RaceChecker, Timeline, verb
from ..native import Native, prefetch
from ..packet_order import PacketOrder, Relation
from ..records import MAX_LANES, Event, How, words
from ..services import Services
from ..shadow import HEADER_BYTES, PageCache, PageHeader, ShadowedChecker
from ..sites import Described, Site
from ..taint import LabellingChecker, Taint

_RING_ENTRIES, _STRANDS = deferring.ENTRIES, 1 << 20
_OVERTAKEN = 4  # loads that a wave remembers
_LEAST_LOT, _LARGEST_LOT = 1 << 12, 1 << 17  # the ring is charged for in lots, as it comes into use
_ACQUIRE, _RELEASE, _WAVE_SYNC, _READS_LDS, _WRITES_LDS = 1, 2, 3, 4, 5  # notes


class Reason(enum.IntEnum):
    UNORDERED = 0
    RELEASE = 1
    ACQUIRE = 2
    SCOPE = 3


_FENCE_ADVICE = (
    "an atomic links the two, but the {} fence is missing or its scope is too narrow: it must be of agent scope, as "
    "__threadfence() is"
)
_ADVICE = {
    Reason.RELEASE: _FENCE_ADVICE.format("writer's release"),
    Reason.ACQUIRE: _FENCE_ADVICE.format("reader's acquire"),
    Reason.SCOPE: "both are atomics, but the scope of one is too narrow: it covers only its own workgroup",
}


class Strand(ctypes.Structure):
    """Of a wave; or of a workgroup, which comes before its waves. `signalled` is the time of the last write."""

    _fields_ = words("published signalled by_any_wave")


class Overtaken(ctypes.Structure):
    """A wave's load, and a lane of another wave's write that has raced with it. The first two are times."""

    _fields_ = words("load write lane place")


def _has(how: Value, flags: How, *, among: How | None = None) -> Value:
    """Any of the flags; or exactly those, `among` some more."""
    return how & int(flags) != 0 if among is None else how & int(flags | among) == int(flags)


class GlobalRace(RaceChecker, LabellingChecker, ShadowedChecker):
    name = "global-race"
    needs = (Taint,)
    planes, ring_entries = len(Plane), _RING_ENTRIES

    class SessionState(ctypes.Structure):
        _fields_ = [
            ("pages", PageCache),
            ("timeline", Timeline),
            ("deferred", deferring.Ring),
            *words("strands next_strand host_wrote charged_until"),
        ]

    class DispatchState(ctypes.Structure):
        """All before `floor` is ordered. Its waves start by knowing `inherited`. Later packets know `known`, the
        latest time that any has seen, since they begin with an acquire of their own."""

        _fields_ = words("floor inherited known writes_back")

    class GroupState(ctypes.Structure):
        """The latest times of any of its waves, and what those were at the last barrier."""

        _fields_ = words("strand barrier any_seen any_known any_flushed seen known flushed")

    class WaveState(ctypes.Structure):
        """`flushed` is the time of its last release fence, and `unflushed` that of its first store since.
        `overtaken` has a bit for each of `loads`, and `lost` is the label of a racing load's value."""

        _fields_ = [
            *words("seen known flushed unflushed fenced observed used_lds wrote_lds overtaken lost"),
            ("loads", Overtaken * _OVERTAKEN),
        ]

    @classmethod
    def timeline(cls, n: Native) -> Record:
        return n.f.record(Timeline, n.session_state.at("timeline"))

    @staticmethod
    def _strand(n: Native, number: Value) -> Record:
        return n.f.record(Strand, n.session_state.strands + (number & _STRANDS - 1) * ctypes.sizeof(Strand))

    @classmethod
    def on_group(cls, n: Native) -> None:
        session, group = n.session_state, n.group_state
        group.strand = first = session.next_strand
        session.next_strand = first + 1 + n.waves
        group.known = group.seen = n.dispatch_state.inherited

    @classmethod
    def on_barrier(cls, n: Native) -> None:
        group = n.group_state
        group.barrier, group.flushed = cls.timeline(n).now, group.any_flushed
        group.seen, group.known = maximum(group.seen, group.any_seen), maximum(group.known, group.any_known)

    @classmethod
    def on_step(cls, n: Native, note: Value) -> None:
        own, group = n.wave_state, n.group_state
        with n.f.when((note >= _READS_LDS) & (n.event.exec != 0)):
            cls._in_lds(n, note == _WRITES_LDS)
        with n.f.when(note == _RELEASE):
            own.flushed = group.any_flushed = cls.timeline(n).now
            own.unflushed = 0
        with n.f.when(note == _ACQUIRE):
            own.fenced = 1
            cls._acquire(n)
        with n.f.when(note == _WAVE_SYNC):  # as an atomic that every wave uses
            cls._publish(n)
            cls._see(n, cls.timeline(n).now)

    @classmethod
    def _in_lds(cls, n: Native, writes: Value) -> None:
        n.wave_state.used_lds = now = cls.timeline(n).now
        with n.f.when(writes):
            n.wave_state.wrote_lds = now
            cls._has_effect(n)

    @classmethod
    def _has_effect(cls, n: Native) -> None:
        """A racing load that cannot be followed is reported once its wave writes anything."""
        with n.f.when(n.wave_state.overtaken | n.wave_state.lost != 0, rarely=True):
            n.call(cls._report_loads)

    @classmethod
    def on_lost(cls, n: Native, label: Value, lane: Value) -> None:
        n.wave_state.lost = select(n.wave_state.lost != 0, n.wave_state.lost, label)

    @classmethod
    def _report_loads(cls, n: Native) -> None:
        f, own = n.f, n.wave_state
        with f.each_bit(own.overtaken) as index:
            entry = f.record(Overtaken, own.at("loads") + index * ctypes.sizeof(Overtaken))
            with f.when(cls.timeline(n).now - entry.load < _RING_ENTRIES):
                load, write = cls.past(n, entry.load), cls.past(n, entry.write)
                n.report(cls.raced_earlier, write.pc, load.pc, load.address, write.address, entry.address)
        with f.when(own.lost != 0):
            cls.on_use(n, own.lost, own.lost & MAX_LANES - 1)
        own.overtaken = own.lost = 0

    @staticmethod
    def _acquire(n: Native) -> None:
        own, group = n.wave_state, n.group_state
        own.known = known = maximum(own.seen, group.seen)
        group.any_known = maximum(group.any_known, known)

    @classmethod
    def _begin(cls, n: Native, continues: Operand = 0) -> Bounds:
        with n.f.when(U64(continues) == 0):
            with n.f.when(cls.timeline(n).now >= n.session_state.charged_until, rarely=True):
                n.tell(cls.grown)
            past = cls.tick(n, n.group_state.strand + 1 + n.event.number)
            past.dispatch, past.group = n.launched.number, n.f.record(Group, n.wave.group).id
        return cls.bounds(n, n.dispatch_state.floor)

    @classmethod
    def on_range(cls, n: Native, part: Range) -> Value:
        f, done = n.f, n.f.variable()
        with f.when(part.address - n.launched.rpc >= n.launched.rpc_bytes):
            with f.when(~n.is_a(MARKED | How.WRITES)):
                done.value = n.call(cls._load_range, part.address, part.length, part.continues)
            with f.when(_has(n.event.how, How.WRITES, among=How.ATOMIC)):
                done.value = n.call(cls._store_range, *part)
        return U64(done.value) != 0

    @classmethod
    def _load_range(cls, n: Native, address: Value, length: Value, continues: Value) -> int:
        page = sweeps.Page.if_known(n, address, length)
        n.wave_state.fenced = 0
        sweeps.load_range(n, page, length, cls._begin(n, continues), lambda doubt: n.f.finish(0, doubt))
        return 1

    @classmethod
    def _store_range(cls, n: Native, address: Value, length: Value, data: Value, continues: Value) -> int:
        page = sweeps.Page.if_known(n, address, length)
        n.f.finish(0, ~sweeps.store_range(n, page, length, data, cls._begin(n, continues)))
        with n.f.when(continues == 0):
            cls._publish(n)
        return 1

    @classmethod
    def on_access(cls, n: Native) -> None:
        f, event, own, timeline = n.f, n.event, n.wave_state, cls.timeline(n)
        with f.when(event.space == Space.LDS):
            cls._in_lds(n, n.is_a(How.WRITES))
        f.finish(0, event.space != Space.GLOBAL)
        n.skip_host_calls()
        bounds, own.observed = cls._begin(n), 0
        left = f.variable(event.lanes)
        with f.when(~n.is_a(MARKED | How.WRITES)):
            own.fenced = 0
            left.value = sweeps.load(n, bounds)
            f.finish(0, left.value == 0)
        with f.when(_has(event.how, How.WRITES, among=How.ATOMIC) & (event.size == 4)):
            left.value = sweeps.store(n, bounds)
        with f.when(left.value != 0):
            n.call(cls._touch_lanes, left.value, *bounds)
        with f.when(n.is_a(How.WRITES)):
            cls._publish(n)
        with f.when(n.is_a(How.RETURNS) | (n.is_a(MARKED) & ~n.is_a(How.WRITES))):
            cls._see(n, maximum(timeline.base + (own.observed >> TIME_SHIFT), n.session_state.host_wrote))

    @classmethod
    def _touch_lanes(cls, n: Native, lanes: Value, floor: Value, own: Value, now: Value) -> None:
        every, n.event.lanes = n.event.lanes, lanes
        for row, cells in cls.cells(n):
            state = deferring.page_state(n.f, page := cells.base - HEADER_BYTES)
            with n.f.when(n.is_a(How.WRITES)):
                deferring.catch_up(n, page, floor)
                state.write = now
            with n.f.when(~_has(n.event.how, How.WRITES, among=How.ATOMIC)):
                state.first_read = state.last_read = now
            cls.touch(n, row, cells, (floor.low, own.low, now.low), n.wave_state)
        n.event.lanes = every

    @classmethod
    def _publish(cls, n: Native) -> None:
        """Any write may be the flag that tells of earlier ones. Where a release is only a wait, compilers leave it
        out if no store is outstanding."""
        own, group, writes_back = n.wave_state, n.group_state, n.dispatch_state.writes_back != 0
        now = cls.timeline(n).now
        mine, ours = cls._strand(n, group.strand + 1 + n.event.number), cls._strand(n, group.strand)
        prefetch(n.f, mine.address)
        cls._has_effect(n)
        waited = select(own.unflushed != 0, own.unflushed, now) - 1
        released = select(writes_back, maximum(own.flushed, group.flushed), waited)
        mine.published, mine.signalled = released, now
        ours.published = maximum(ours.published, select(writes_back, minimum(released, group.barrier), group.barrier))
        ours.signalled, ours.by_any_wave = group.barrier, maximum(ours.by_any_wave, released)
        own.unflushed = select((own.unflushed == 0) & ~n.is_a(How.ATOMIC), now, own.unflushed)

    @classmethod
    def _see(cls, n: Native, time: Value) -> None:
        """CUDA's idiom for the last block has one fence, before the atomic. It works as nothing is loaded between."""
        own, group = n.wave_state, n.group_state
        own.seen, group.any_seen = maximum(own.seen, time), maximum(group.any_seen, time)
        n.dispatch_state.known = maximum(n.dispatch_state.known, time)
        with n.f.when(own.fenced != 0):
            cls._acquire(n)

    @classmethod
    def settle(cls, n: Native, past: Record, time: Value, quiet: Value, clash: Clash) -> None:
        f, own, group, how, theirs = n.f, n.wave_state, n.group_state, n.event.how, past.how
        its_group = past.strand - 1 - past.wave & 0xFFFFFFFF
        together, relation = its_group == group.strand & 0xFFFFFFFF, f.variable(Relation.RUNNING)
        with f.block() as harmless:
            harmless(together & (time <= group.barrier))
            with f.when(past.dispatch != n.launched.number & 0xFFFFFFFF):
                relation.value = n.ask(cls.relation, n.launched.number, past.dispatch)
            harmless(relation.value == Relation.ORDERED)

            wave, waves, ended = (
                cls._strand(n, past.strand),
                cls._strand(n, its_group),
                relation.value == Relation.ENDED,
            )
            signalled = ended | (time <= maximum(wave.signalled, waves.signalled))
            linked = signalled & (time <= maximum(own.seen, group.seen))
            # Only a plain load can find a stale value in a cache, and only a plain store can be kept back in one.
            cached = ~_has(how, MARKED | How.WRITES) & _has(theirs, How.WRITES)
            kept_back = _has(theirs, How.WRITES, among=How.ATOMIC | How.AGENT_SCOPE)
            kept_back &= cached | ~_has(theirs, How.MAY_BE_ATOMIC)
            released = ~kept_back | ended | (time <= maximum(wave.published, waves.published))
            acquired = ~cached | (time <= maximum(own.known, group.known))
            harmless(linked & (together | (released & acquired)))

            atomics = _has(how, MARKED) & _has(theirs, MARKED)
            harmless(atomics & (together | ~_has(how | theirs, How.GROUP_SCOPE)))
            for store, load in ((how, theirs), (theirs, how)):
                harmless(_has(store, How.MAY_BE_ATOMIC) & _has(load, How.AGENT_SCOPE, among=How.WRITES))
            for is_own, pc, kind in ((True, n.event.pc, how), (False, past.pc, theirs)):
                with f.when(~atomics & (together | _has(kind, How.ATOMIC))), f.when(n.ask(cls.synchronises, pc) != 0):
                    with f.when(~n.is_a(How.WRITES) & int(is_own)):
                        cls._see(n, time)
                    harmless()
            harmless(quiet)

            # Waves may have passed on what they know through LDS.
            through_lds = (own.used_lds >= time) & (together | (time <= group.any_known))
            with f.when(through_lds | ((time <= maximum(own.known, group.known)) & (time <= waves.by_any_wave))):
                harmless(n.ask(cls.synchronises_in_lds, n.launched.number, n.event.pc) != 0)

            def address(lane: Value) -> Value:
                return pack(clash.offset(n, lane).low, n.lane_of(n.event.high, lane))

            # Compilers have spare waves load what another updates in place, so such a load counts once it is used.
            with f.when(together & ~n.is_a(MARKED | How.WRITES)):
                word, scalar = n.access.word + (minimum(clash.skip, n.event.size - 1) >> 2), n.is_a(How.SCALAR)
                with f.each_bit(select(scalar, n.event.exec, clash.lanes << clash.first)) as lane:
                    place = address(select(scalar, 0, lane))
                    Taint.label(n, word, lane, (place, place >> 32, time & _RING_ENTRIES - 1))
                harmless()
            # One that came first is past following.
            with f.when(together & ~_has(theirs, MARKED | How.WRITES) & (wave.signalled < time)):
                with f.when((loader := n.state_of_wave(past.wave)).wrote_lds < time):
                    index = (n.event.pc + 3 * past.pc) >> 2 & _OVERTAKEN - 1
                    with f.when(loader.overtaken >> index & 1 == 0):
                        entry = f.record(Overtaken, loader.at("loads") + index * ctypes.sizeof(Overtaken))
                        entry.load, entry.write = time, cls.timeline(n).now
                        entry.lane, entry.place = clash.lane, address(clash.lane)
                        loader.overtaken |= U64(1) << index
                    harmless()
            narrow = select(linked, select(released, U64(Reason.ACQUIRE), Reason.RELEASE), Reason.UNORDERED)
            detail = clash.lane | select(atomics, Reason.SCOPE, narrow) << 8
            n.report(cls.raced, n.event.pc, past.pc, past.address, detail, address(clash.lane))

    @classmethod
    def lanes_collide(cls, n: Native, lane: Value, offset: Value) -> None:
        n.report(cls.collided, n.event.pc, 0, lane, pack(offset.low, n.lane_of(n.event.high, lane)))

    # The engine half.

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._state = services.session_state(self, self.SessionState)
        self._ring = np.zeros(_RING_ENTRIES * ctypes.sizeof(Past), np.uint8)  # backed as they are touched
        self._strands = np.zeros(_STRANDS * ctypes.sizeof(Strand), np.uint8)
        self._state.timeline.ring, self._state.strands = self._ring.ctypes.data, self._strands.ctypes.data
        self._deferred = np.zeros(deferring.ENTRIES * ctypes.sizeof(deferring.Range), np.uint8)
        self._state.deferred.entries = self._deferred.ctypes.data
        self._arenas: set[Allocation] = set()
        self._repeats: set[Site] = set()  # of the stretch that is being described
        self._state.next_strand, self._tables_charged = 1, 0
        self._order = PacketOrder(lambda: self._state.timeline.now, reports_waits=services.reports_waits)
        self.watchers.append(self._order)

    def watches(self, allocation: Allocation) -> bool:
        """Kernels may pass a message through a signal, as those behind hipStreamWaitValue64 do."""
        return self.services.is_programs(allocation) or allocation.label == signals.LABEL

    def described(self, stretch: Described) -> None:
        """Loads from LDS take no time on the timeline, so of several in a row the first says all."""
        accessing = [site for site in stretch.sites if site.accesses]
        pairs = itertools.pairwise(accessing)
        self._repeats = {later for earlier, later in pairs if earlier.only_loads_lds and later.only_loads_lds}

    def note(self, site: Site) -> int:
        if scopes.synchronises_waves(site.shape):
            return _WAVE_SYNC
        if site in self._repeats:
            return 0
        if in_lds := [access for access in site.accesses if access.space == Space.LDS]:
            return _WRITES_LDS if any(access.how & How.WRITES for access in in_lds) else _READS_LDS
        return _ACQUIRE if scopes.acquires(site.shape) else _RELEASE if scopes.releases(site.shape) else 0

    @callback
    def grown(self, event: Event) -> None:
        timeline = self._state.timeline
        until = self._state.charged_until = timeline.now + min(max(timeline.now // 4, _LEAST_LOT), _LARGEST_LOT)
        size = min(until, _RING_ENTRIES) * ctypes.sizeof(Past)
        size += min(self._state.next_strand, _STRANDS) * ctypes.sizeof(Strand)
        size += min(self._state.deferred.count, deferring.ENTRIES) * ctypes.sizeof(deferring.Range)
        self.services.charge(size - self._tables_charged)
        self._tables_charged = size
        if until - timeline.base >= LAST_TIME:
            timeline.base = timeline.now
            self.clear_all()

    def allocated(self, address: int, size: int, *, unwritten: bool = False, origin: str | int = "") -> None:
        """A block from malloc may be where another was."""
        allocation = self.services.memory.find(address)
        if allocation and allocation.size != size:
            self._arenas.add(allocation)
            for _, planes in self.shadow(allocation, address, size, make=False):
                planes[:] = 0

    def unmapped(self, allocation: Allocation) -> None:
        super().unmapped(allocation)
        self._arenas.discard(allocation)

    def page_cleared(self, allocation: Allocation, address: int) -> None:
        """Where a part of a page can change hands, its cells are cleared, which a deferred load would outlive."""
        state = deferring.PageState.from_address(address + ctypes.sizeof(PageHeader))
        state.eager = allocation in self._arenas or not self.services.is_placed(allocation)

    def host_wrote(self, address: int, size: int) -> None:
        """The host may be passing a message from one running kernel to another."""
        if self._order.running:
            self._state.host_wrote = self._state.timeline.now

    def host_reads(self, address: int, size: int) -> None:
        self._order.host_saw_results()

    def started(self, dispatch: Dispatch) -> None:
        launch = self._order.start(dispatch, self.services.launched[dispatch].number)
        state = self.services.dispatch_state(self, self.DispatchState, dispatch)
        state.floor, state.inherited = launch.floor, launch.known.time
        state.writes_back = dispatch.queue.agent.target.architecture.releases_by_writeback

    def ended(self, dispatch: Dispatch, *, completed: bool) -> None:
        known = self.services.dispatch_state(self, self.DispatchState, dispatch).known
        number = self.services.launched[dispatch].number
        self._order.end(dispatch, number, known, completed=completed)
        if self._order.running or number % 256 == 0:  # relations have changed, or have piled up
            self.memo.clear()

    @callback
    def relation(self, event: Event, own: int, other: int) -> int:
        return self._order.relation(own, other)

    @callback
    def synchronises_in_lds(self, event: Event) -> bool:
        function = self.services.function_at(event.pc)
        return any(
            entry.kind != Kind.LOAD or self.synchronises(event, site.pc)
            for site in self.services.sites.by_number.values()
            if site.pc in function and site.shape.operand("vdst")
            for entry in site.entries
            if entry.space == Space.LDS
        )

    @callback
    def raced(self, event: Event, pc: int, other_pc: int, past_at: int, detail: int, address: int) -> Finding | None:
        return self._finding(event, Past.from_address(past_at), Reason(detail >> 8), detail & 0xFF, address)

    @callback
    def raced_earlier(self, event: Event, pc: int, _: int, load_at: int, write_at: int, at: int) -> Finding | None:
        write, entry, then = Past.from_address(write_at), Overtaken.from_address(at), Event.from_buffer_copy(event)
        then.pc, then.how, then.number = pc, write.how, write.wave
        finding = self._finding(then, Past.from_address(load_at), Reason.UNORDERED, entry.lane, entry.place)
        return finding and finding._replace(wave=write.wave)

    def explain(self, site: Site, details: Sequence[int] | None, event: Event) -> Finding | None:
        if details is None:
            return Finding(f"race on device memory: wave {event.number} reads what another wave wrote", site.pc)
        load = Event.from_buffer_copy(event)
        load.pc, load.how = site.pc, 0
        past = Past.from_buffer(self._ring.data, details[2] * ctypes.sizeof(Past))
        return self._finding(load, past, Reason.UNORDERED, 0, details[0] | details[1] << 32)

    def _finding(self, event: Event, past: Past, reason: Reason, lane: int, address: int) -> Finding | None:
        services = self.services
        if self.is_first_guess(event, past) or services.is_library_variable(address):
            return None
        launch = self._order.launches[past.dispatch]
        (z, rest), width = divmod(past.group, launch.groups[0] * launch.groups[1]), launch.groups[0]
        who, advice = f"wave {past.wave} of workgroup {(rest % width, rest // width, z)}", "nothing orders the two"
        if past.dispatch != services.launched[services.dispatch].number:
            who += f" in {launch.title}"
            advice = "no barrier bit, signal or wait by the host orders the two dispatches"
        elif past.group == Group.from_address(Wave.from_address(event.wave).group).id:
            advice = "no barrier or atomic orders the two"
        message = (
            f"race on device memory: wave {event.number} {verb(event.how, past=False)} what {who} "
            f"{verb(past.how, past=True)} with {services.disassemble(past.pc)}"
        )
        message += f"; {_ADVICE[reason]}" if reason else f", and {advice}"
        return Finding(message, event.pc, lane, address, past.pc)

    @callback
    def collided(self, event: Event, pc: int, _: int, lane: int, address: int) -> Finding | None:
        message = "race on device memory: lanes of one instruction store different values to one place"
        return None if self.services.is_library_variable(address) else Finding(message, pc, lane, address)
