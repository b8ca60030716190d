"""The engine of a session that is being debugged. It can stop a wave before any instruction, and step it.

Invariant: from the event that stops a wave until `resume`, the session is *held*, and `step` runs nothing. A wave that
has faulted is left as it was before the instruction, and its dispatch fails only on `resume`.
"""

import contextlib
import ctypes
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wavepool.errors import Error, Hazard

from ..abi.debugging import ANY, Attention, Trap
from ..abi.layout import DONE, PARKED, SLOT_SCALE, Group, Range, Status, Wave
from ..isa.block import Stop
from ..isa.instruction import IllegalInstruction
from ..isa.targets import Target
from ..translator.analysis import register_use
from ..translator.tracing import PRECISE
from . import reports
from .code import Program
from .engine import Engine
from .launch import Descriptor
from .listing import Listing
from .reports import Fault
from .run import Run
from .stepper import Touch, undo
from .waves import WaveView

_ALONE_INSTRUCTIONS = 500_000  # run on one thread after each stop, so that small dispatches stop in order
_SET_ASIDE = PARKED - 1  # a value of `Wave.until`


class Breakpoint(NamedTuple):
    id: int
    pc: int
    workgroup: tuple[int, ...]  # empty for all
    wave: int | None


class Halt(NamedTuple):
    wave: WaveView
    reason: str
    point: int = 0  # the breakpoint's id
    fault: Fault | Hazard | None = None
    lane: int | None = None
    site: int | None = None  # the store that was watched, and
    address: int | None = None  # where it went


class DebugEngine(Engine):
    halt: Halt | None = None
    """The stop that has yet to be taken."""
    _held = _watching = False
    _executed = 0

    def warm_up(self) -> None:
        super().warm_up()
        self._probes = (*self._probes, PRECISE)
        self._breakpoints: dict[int, list[Breakpoint]] = {}  # by address
        self._traps, self._watches = (Trap * 0)(), (Range * 0)()
        self._shown: dict[int, tuple[WaveView, int]] = {}  # by the wave's address, with its pc at the time
        self._failed: dict[int, Halt] = {}  # likewise

    def _load_runtime(self) -> None:
        super()._load_runtime()
        for name in ("access", "resolve", "load_scalar", "trap", "transfer"):
            setattr(self._shared, name, self.stepper.routines[name])
        self._publish()

    # Code.

    def listing(self, target: Target, wave_size: int | None) -> Listing:
        def entry(kernel_object: int) -> int:
            return kernel_object + Descriptor.read(self._memory, kernel_object).entry(target)

        return Listing(lambda pc: self._program(pc, wave_size or target.wave_size), entry)

    def _program(self, address: int, wave_size: int) -> Program | None:
        program = super()._program(address, wave_size)
        if program and not program.tables:
            (program.traps, program.common_traps), program.watched = self._traps_in(program), self._watching
        return program

    def _traps_in(self, program: Program) -> tuple[frozenset[int], frozenset[int]]:
        own = {pc - program.address: each for pc, each in self._breakpoints.items()}
        traps = frozenset(offset for offset in own if 0 <= offset < program.size)
        return traps, frozenset(offset for offset in traps if not all(each.workgroup for each in own[offset]))

    def set_breakpoints(self, breakpoints: Sequence[Breakpoint]) -> None:
        """Blocks look for traps only where they were told to, so a program with a new one is translated afresh."""
        self._breakpoints = {}
        for each in breakpoints:
            self._breakpoints.setdefault(each.pc, []).append(each)
        traps = [Trap(pc, *group or (ANY,) * 3, ANY if wave is None else wave) for _, pc, group, wave in breakpoints]
        self._traps = (Trap * len(traps))(*traps)
        self._publish()
        for program in self._programs.values():
            before = program.traps, program.common_traps
            program.traps, program.common_traps = after = self._traps_in(program)
            if after != before and program.tables:
                self._forget_translations(program)

    def _forget_translations(self, program: Program) -> None:
        self._tiering.forget(program)
        for table in program.tables.values():
            table.clear()
        self._drop_spares()
        for run in self._runs:
            if run.residence and run.residence.table.program is program:
                run.residence.dispatch.start_region = 0
        self._memory.refund(program.charged)
        program.charged = 0

    def set_watches(self, ranges: Sequence[range]) -> None:
        """A block's stores reach the runtime, which knows the watches, only if it is built for that."""
        was_watching, self._watching = self._watching, bool(ranges)
        for program in self._programs.values() if self._watching != was_watching else ():
            program.watched = self._watching
            if program.tables:
                self._forget_translations(program)
        self._watches = (Range * len(ranges))(*(Range(each.start, each.stop) for each in ranges))
        self._publish()

    def _publish(self) -> None:
        if self._work:
            control = self.stepper.control
            control.traps, control.trap_count = ctypes.addressof(self._traps), len(self._traps)
            control.watches, control.watch_count = ctypes.addressof(self._watches), len(self._watches)

    # Running and stopping.

    @property
    def idle(self) -> bool:
        return self._held or super().idle

    def step(self) -> list[Run]:
        return [] if self._held else super().step()

    def _slice(self, run: Run) -> bool:
        if run.fault:
            return False
        threads, before = self._thread_count, sum(run.executed)
        self._thread_count = 1 if self._held or self._executed < _ALONE_INSTRUCTIONS else threads
        try:
            return super()._slice(run)
        finally:
            self._thread_count, self._executed = threads, self._executed + sum(run.executed) - before

    def _event(self, run: Run, wave: Wave, status: int) -> Fault | Error | None:
        if status == Status.BREAK:
            if not self.halt:  # any other wave will stop again when it goes on
                view = WaveView(run, wave)
                self._hold(self._watch(view) or self.breakpoint(view) or Halt(view, "interrupt"))
            return run.fault
        problem = super()._event(run, wave, status)
        if isinstance(problem, Fault) or (isinstance(problem, Hazard) and status == Status.HAZARD):
            if self.halt and self.halt.reason == "watch":
                self.halt.wave.debug.attention |= Attention.WATCHED
            halt = self._fail(WaveView(run, wave), problem)
            self._hold(self.halt if self.halt and self.halt.fault else halt)
            return None
        return problem

    def _hold(self, halt: Halt) -> None:
        self.halt, self._held = halt, True

    def _fail(self, view: WaveView, fault: Fault | Hazard) -> Halt:
        own = view.debug
        if isinstance(fault, Hazard):
            view.wave.slot = own.saved_slot
        for saved in own.saved[: own.saved_count] if own.saved_slot == view.wave.slot else ():
            ctypes.memmove(saved.address, saved.data, saved.size)
        own.attention = 0
        reason = "hazard" if isinstance(fault, Hazard) else "fault"
        halt = self._failed[view.address] = Halt(view, reason, fault=fault, lane=fault.lane)
        return halt

    def _watch(self, view: WaveView) -> Halt | None:
        own = view.debug
        if not own.attention & Attention.WATCHED:
            return None
        own.attention &= ~Attention.WATCHED
        site = view.wave.code + (own.watch_slot - view.wave.slots) // SLOT_SCALE
        lane = own.watch_lane if own.watch_lane < view.width else None
        return Halt(view, "watch", lane=lane, site=site, address=own.watch_address)

    def breakpoint(self, view: WaveView) -> Halt | None:
        """If the wave is at one that applies to it."""
        for id, _, workgroup, wave in self._breakpoints.get(view.pc, ()):
            if workgroup in ((), view.workgroup) and wave in (None, view.number) and view.active:
                return Halt(view, "breakpoint", id)
        return None

    def take_halt(self) -> Halt | None:
        halt, self.halt = self.halt, None
        return halt

    def interrupt(self) -> bool:
        """Stops a wave, if any has started."""
        waves = [] if self._held else sorted(self.waves(256), key=lambda each: each.wave.until > each.group.barriers)
        if waves:
            self._hold(Halt(waves[0], "interrupt"))
        return self._held

    def waves(self, most: int) -> Iterator[WaveView]:
        """That have started and not ended, oldest dispatch first."""
        found = (
            WaveView(run, wave)
            for run in sorted(self._runs, key=lambda run: (run.launch.queue_address, run.launch.dispatch_id))
            if (residence := run.residence)
            for group in sorted(residence.groups(), key=lambda group: group.id)
            for wave in residence.waves(group)
            if wave.until != DONE
        )
        return itertools.islice(found, most)

    def shown(self, view: WaveView) -> None:
        """The client has been told where it is, so a breakpoint there does not stop it again."""
        self._shown[view.address] = view, view.pc

    def is_as_shown(self, view: WaveView) -> bool:
        return self._shown.get(view.address, (view, None))[1] == view.pc

    def has_failed(self, view: WaveView) -> bool:
        return view.address in self._failed

    def forgive(self, view: WaveView) -> None:
        """It has been taken back to before its fault."""
        self._failed.pop(view.address, None)

    def resume(self, again: Halt | None = None) -> None:
        """With `again`, the session stops once more at once."""
        if again:
            return self._hold(again)
        for view, pc in self._shown.values():
            if view.run.residence and not view.ended and view.pc == pc:
                view.debug.attention |= Attention.PASS
        for halt in self._failed.values():
            halt.wave.run.fault = halt.wave.run.fault or halt.fault
        self._shown, self._failed, self.halt, self._held, self._executed = {}, {}, None, False, 0
        self.touch()

    def cancel(self, run: Run) -> None:
        if self.halt and self.halt.wave.run is run and not self._shown:  # before the client has heard of it
            self.resume()
        super().cancel(run)

    # Stepping one wave.

    def is_ending(self, view: WaveView) -> bool:
        return self._next_stop(view) is Stop.END

    def needs_scheduler(self, view: WaveView) -> bool:
        """Whether the wave waits at a barrier, or is about to."""
        return view.group.barriers < view.wave.until < PARKED or self._next_stop(view) is Stop.BARRIER

    def _next_stop(self, view: WaveView) -> Stop | None:
        program = view.program
        with contextlib.suppress(IllegalInstruction):
            shape = program.instruction(view.pc - program.address).shape
            traits = register_use.traits(program.target, program.wave_size, shape)
            stop = traits.exit.stop if traits and traits.exit else None
            # The half of a split barrier that asks whether it came first yields, for the scheduler to answer.
            return Stop.BARRIER if stop and shape.mnemonic.startswith("s_barrier") else stop
        return None

    def step_wave(self, view: WaveView, *, checked: bool) -> tuple[Halt | None, list[Touch]]:
        """Runs its next instruction, which neither ends it nor `needs_scheduler`."""
        run, wave = view.run, view.wave
        wave.until, wave.span, view.debug.attention = 0, 0, Attention.PASS
        self._shared.dispatch = view.residence.address
        if self._observer:
            self._observer.before_slice(run)
        problem: Fault | Error | None = None
        try:
            status, touches = self.stepper.step(view, checked=checked)
        except IllegalInstruction as error:
            problem = reports.fault_at(wave, view.program, "unsupported", str(error))
        finally:
            finding = self._observer.after_slice() if self._observer else None
        if problem is None and (finding or status not in (Status.BREAK, Status.FUEL, Stop.SLEEP)):
            problem = finding or self._attend(run, wave, status)
            if problem:
                undo(touches)
        if isinstance(problem, Fault | Hazard):
            return self._fail(view, problem), []
        if problem:
            raise problem
        if any(each.before != each.after for each in touches):
            self.touch()
        return self._watch(view), touches

    def pass_barrier(self, view: WaveView) -> Iterator[bool]:
        """Runs the others of its workgroup to the barrier, and if they cannot get there, all waves.

        Yields whether there is more to do. It ends early only if the consumer stops.
        """
        wave, group, control, slot = view.wave, view.group, self.stepper.control, view.wave.slot
        arrived = group.barriers < wave.until < PARKED
        view.debug.attention = Attention.STOP if arrived else Attention.STOP | Attention.PASS
        control.group = ctypes.addressof(group)
        try:
            while not ((arrived or wave.slot != slot) and wave.until <= group.barriers):
                control.barriers, view.run.parked_at = group.barriers, -1
                with _only(view):
                    self._slice_passing(view.run)
                if isinstance(view.run.fault, Error):
                    raise view.run.fault
                if not self._shared.stop and group.barriers < wave.until:
                    yield self.run_others(view)
                else:
                    yield True
        finally:
            control.group, view.debug.attention = 0, 0

    def run_others(self, view: WaveView) -> bool:
        """A slice for each dispatch, without this wave. Returns whether any other can go on."""
        wave, epoch = view.wave, self._shared.epoch
        until, waiting = wave.until, view.group.barriers < wave.until < PARKED
        wave.until = until if waiting else _SET_ASIDE
        runs = [run for run in self._runs if run.parked_at != epoch and not run.fault]
        for run in runs:
            self._slice_passing(run)
        wave.until = until
        return any(run.parked_at != self._shared.epoch and run.workgroups_done < run.total for run in runs)

    def _slice_passing(self, run: Run) -> None:
        """Only a fault stops a wave meanwhile."""
        self.stepper.control.passing = 1
        try:
            self._slice(run)
        finally:
            self.stepper.control.passing = 0
        if self.halt and not self.halt.fault:
            self.halt = None


@contextlib.contextmanager
def _only(view: WaveView) -> Iterator[None]:
    """Has the scheduler run no other workgroup, by marking their places as taken."""
    dispatch = view.residence.dispatch
    addresses = (dispatch.groups + n * dispatch.group_bytes for n in range(dispatch.capacity))
    others = [Group.from_address(address) for address in addresses if address != view.wave.group]
    for group in others:
        group.busy = 1
    try:
        yield
    finally:
        for group in others:
            group.busy = 0
