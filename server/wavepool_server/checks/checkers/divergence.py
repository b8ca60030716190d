"""`divergence`: a barrier that only part of a workgroup reaches, and a shuffle from an inactive lane.

Work-items that have returned do not count, and machine code does not say which have: they are merely masked off. So
missing a barrier is a finding only once it is plain that they had not: they reach another barrier, or they join the
others again at a store.
"""

import ctypes
import re
from collections.abc import Sequence

from ...ir.values import U64, Value, select, trailing_zeros
from ...isa.block import Space
from ...translator import tracing
from ...translator.tracing import Kind
from ..checker import Finding, callback
from ..native import Native
from ..records import Access, Event, How, words
from ..services import Services
from ..sites import Site
from ..taint import LabellingChecker, Taint

_BARRIER = 1  # any other note is the offset in the trace of a shuffle's source lanes
_ARRIVES = re.compile(r"s_barrier(_signal.*)?")
_WHOLE_WAVE = 1 << 16


class Divergence(LabellingChecker):
    name = "divergence"
    probes = (tracing.ACCESSES, tracing.CHOICES)
    needs = (Taint,)

    class GroupState(ctypes.Structure):
        """`first` is where the first wave waits. `stray` is the last store by work-items that have missed the barrier
        `missed`, and `joined` the last by any that have not. `who` is the wave and lane of a stray."""

        _fields_ = words("first first_wave passed stray missed who joined")

    class WaveState(ctypes.Structure):
        """`absent` has the lanes that were masked off at the barrier `missed`."""

        _fields_ = words("absent missed last_store arrived")

    @classmethod
    def on_step(cls, n: Native, note: Value) -> None:
        f, lanes = n.f, n.event.exec
        with f.when(note == _BARRIER):
            n.call(cls._arrive)
        with f.when((note != _BARRIER) & (lanes != U64(-1) >> 64 - n.event.width)), f.each_bit(lanes) as lane:
            source = n.lane_of(n.event.trace + note, lane)
            with f.when(lanes >> source & 1 == 0):
                Taint.label(n, 0, lane, [source])

    @classmethod
    def on_lost(cls, n: Native, label: Value, lane: Value) -> None:
        """The next step of a reduction may well discard it."""

    @classmethod
    def _arrive(cls, n: Native) -> None:
        f, event, own, group = n.f, n.event, n.wave_state, n.group_state
        own.arrived, back = 1, own.absent & event.exec
        with f.when(back != 0):
            n.report(cls.missed, own.missed, event.pc, event.number << 8 | trailing_zeros(back))
        with f.when((absent := n.wave.first_exec & ~event.exec & ~own.absent) != 0):
            own.absent, own.missed = own.absent | absent, event.pc
        with f.when(event.exec != 0):
            with f.when(group.first == 0):
                group.first, group.first_wave = event.pc, event.number
            with f.when(group.first != event.pc):
                n.report(cls.scattered, event.pc, group.first, group.first_wave)

    @classmethod
    def on_barrier(cls, n: Native) -> None:
        """The waves that did not arrive have ended."""
        f, group = n.f, n.group_state
        with f.each(n.waves) as number:
            wave = n.state_of_wave(number)
            with f.when((wave.arrived == 0) & (wave.last_store != 0) & (group.first != 0)):
                group.stray, group.missed, group.who = wave.last_store, group.first, _WHOLE_WAVE | number << 8
            wave.arrived = wave.last_store = 0
        group.first, group.joined, group.passed = 0, 0, 1

    @classmethod
    def on_access(cls, n: Native) -> None:
        f, event, own, group = n.f, n.event, n.wave_state, n.group_state
        f.finish(0, ~n.is_a(How.WRITES) | (event.space == Space.SCRATCH))
        own.last_store, strays = event.pc, event.exec & own.absent
        with f.when(strays != 0):
            group.stray, group.missed, group.who = event.pc, own.missed, event.number << 8 | trailing_zeros(strays)
        group.joined = joined = select((event.exec != strays) & (group.passed != 0), event.pc, group.joined)
        with f.when((group.stray == event.pc) & (joined == event.pc)):
            n.report(cls.rejoined, group.missed, event.pc, group.who)

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._handles_lanes: dict[range, bool] = {}

    def code_dropped(self) -> None:
        self._handles_lanes.clear()

    def wants(self, site: Site, access: Access) -> bool:
        return bool(access.how & How.WRITES)

    def note(self, site: Site) -> int:
        mnemonic, entry = site.shape.mnemonic, site.entry(Kind.SOURCE_LANE)
        if entry and (mnemonic.startswith("ds_") or (mnemonic.startswith("v_readlane") and self._is_shuffle(site))):
            return entry.fields[0]
        return _BARRIER if _ARRIVES.fullmatch(mnemonic) else 0

    def _is_shuffle(self, site: Site) -> bool:
        """A shuffle from one lane compiles to v_readlane. So does reloading a spilled scalar, and the end of a
        reduction in whole-wave mode, whose functions can be told by their other instructions."""
        function = self.services.function_at(site.pc)
        if function not in self._handles_lanes:
            mnemonics = (each.shape for _, each in site.code.following(function.start, function.stop))
            self._handles_lanes[function] = not function or any(
                shape.mnemonic.startswith("v_writelane") or shape.extension.startswith("dpp") for shape in mnemonics
            )
        return not self._handles_lanes[function]

    def explain(self, site: Site, details: Sequence[int] | None, event: Event) -> Finding:
        source = f"lane {details[0]}" if details else "a lane"
        return Finding(f"a shuffle read {source}, which is inactive, and its result is used", site.pc)

    @callback
    def scattered(self, event: Event, pc: int, other_pc: int, other_wave: int) -> Finding:
        message = f"waves {other_wave} and {event.number} of one workgroup wait at different barriers"
        return Finding(message, pc, other_pc=other_pc, other=f"wave {other_wave} waits")

    @callback
    def missed(self, event: Event, barrier: int, pc: int, who: int) -> Finding:
        message = "only part of the workgroup reached this barrier, and the rest had not returned"
        return Finding(message, barrier, who & 0xFF, other_pc=pc, other="they went on", wave=who >> 8 & 0xFF)

    @callback
    def rejoined(self, event: Event, barrier: int, store: int, who: int) -> Finding | None:
        services, code = self.services, self.services.site(event).code
        image, base = services.loader.image_at(store), code.program.address
        # A function may be called on both ways, and a compiler may merge the last stores of both, leaving no line.
        if services.function_at(store) != services.function_at(barrier) or not image:
            return None
        if image.debug.is_merged(store - image.base):
            return None
        if who & _WHOLE_WAVE and code.loops.leads_to(store - base, barrier - base):
            return None  # its last store was in an earlier round of a loop that it has left
        return self.missed(event, barrier, store, who)
