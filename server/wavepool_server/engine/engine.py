"""Takes turns between a session's dispatches, a slice of time each.

Waves run only inside `step`. The epoch advances whenever memory may have changed; a dispatch whose waves were all
parked in the current epoch gets no slice.
"""

import ctypes
import time
from collections import deque
from collections.abc import Callable
from functools import cached_property

from wavepool.errors import Error, InvalidPacket

from ..abi.layout import HOT_COUNT, HOT_LIST, MAX_THREADS, SLOT_SCALE, Shared, Status, Wave
from ..isa import registry
from ..isa.instruction import IllegalInstruction
from ..isa.targets import Target
from ..memory import AddressSpace
from ..translator import jobs, runtime
from ..translator.link import Translators
from . import reports, spins, stalls
from .code import MAX_MODES, Interpreter, Program, Table
from .launch import Descriptor, Launch, Residence
from .linker import Linker
from .observer import Observer
from .pages import CLOCK_GETTIME, LANE_MASKS
from .reports import Fault
from .run import Run
from .stepper import Stepper
from .threads import Threads
from .tiering import Tiering

SLICE_NS = 8_000_000
_FIRST_SLICE_NS = 200_000  # run on one thread: waking others would cost a small dispatch more than it gains
_LONG_NS = 5 * _FIRST_SLICE_NS  # after such a dispatch, the next of its kernel starts on all threads
_LONG_SLICE_NS = 24_000_000  # Python starts with cold caches after each slice, which takes a thirtieth of a usual one
_BRIEF_SLICE_NS = 2_000_000  # only between slices is code found hot, or installed
_SAMPLING = 16
# One turn in how many is profiled, what each counts for, and the count at which a slot is known well enough.
_PROFILING = {
    "auto": (_SAMPLING, _SAMPLING, 8 * HOT_COUNT),
    "eager": (1, HOT_COUNT // 16, 64 * HOT_COUNT),
    "interpreter": (1 << 24, 0, 0),
    "blocks": (1 << 24, 0, 0),
}
_SLOW_ACCESS_NS = 30  # about what the runtime takes for a chunk
_ENOUGH_WASTE, _TOLERABLE_WASTE = 200_000, 10  # instructions, and one in how many
_SPARE_RESIDENCES, _SPARE_BYTES = 8, 8 << 20
_KEPT_BYTES = 256 << 10
_MOST_WORKGROUPS = 1 << 62  # more than could ever finish
_NATIVE = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_uint64)

registry.preload()  # a confined worker cannot read files


class Engine:
    def __init__(
        self,
        memory: AddressSpace,
        translators: Translators,
        *,
        threads: int,
        tier: str,
        contested_cores: int | None = None,
        observer: Observer | None = None,
        seed: int | None = None,
        lds_zero: bool = False,
        strict: bool = False,
    ) -> None:
        """With `strict`, a failed translation fails the dispatch, which could otherwise go on in a lower tier."""
        self._memory, self._translators, self._observer = memory, translators, observer
        self._tier, self._probes = tier, observer.probes if observer else ()
        self._cores = contested_cores if seed is None else None
        alone = seed is not None or (observer and observer.single_threaded)  # a repeatable order needs one thread
        self._thread_count = 1 if alone else max(1, min(threads, MAX_THREADS))
        self._shared = Shared(rows=memory.table_address, masks=LANE_MASKS.address, gettime=CLOCK_GETTIME)
        self._shared.lds_zero, self._strict = lds_zero, strict
        if seed is not None:
            self._shared.seeded, self._shared.seed = 1, seed % (1 << 64)
        self._sampling, self._weight, self._shared.enough = _PROFILING[tier]
        self._segments: dict[int, tuple[int, Target]] = {}
        self._programs: dict[tuple[int, int], Program] = {}  # by segment and wave size
        self._runs: deque[Run] = deque()
        self._spare: dict[object, Residence] = {}
        self._work: Callable[[int], int] | None = None
        self._starting: Program | None = None  # whose dispatch is not among the runs yet
        self._loading_hot_code = False
        self._in_hot_code = 0  # instructions, since the waste was last weighed against them
        memory.reclaimers.append(self._reclaim)

    def warm_up(self) -> None:
        """Do all that a confined process may not."""
        self._linker = Linker(self._memory, self._translators)
        self._threads = Threads(self._thread_count, self._shared)

    def _load_runtime(self) -> None:
        parts = {part: jobs.encode(jobs.RuntimeJob(part)) for part in runtime.PARTS}
        self._linker.fetch(parts.values())
        found = {name: self._linker.address(parts[part], f"_{name}") for part in parts for name in runtime.PARTS[part]}
        for name in runtime.PARTS["services"]:
            setattr(self._shared, name, found[name])
        if self._observer:
            self._shared.observer = self._observer.load(self._linker)
        self._interpreter = Interpreter(self._memory, Linker(self._memory, self._translators), found["trampoline"])
        # A seeded order counts on fuel being spent alike in all tiers. A forced tier has no profile to speculate on.
        regions = not self._shared.seeded and self._tier != "blocks"
        self._tiering = Tiering(
            self._translators, found["trampoline"], wait=self._tier == "eager", cores=self._cores, regions=regions
        )
        self._work, self._awake = _NATIVE(found["work"]), _NATIVE(found["awake"])

    @cached_property
    def stepper(self) -> Stepper:
        return Stepper(self._shared, self._linker, self._interpreter)

    # Code.

    def add_code(self, address: int, size: int, target: Target) -> None:
        self._segments[address] = (size, target)

    def remove_code(self, address: int) -> None:
        del self._segments[address]
        for key in [key for key in self._programs if key[0] == address]:
            self._drop_program(key)
        self._drop_spares()

    def _drop_program(self, key: tuple[int, int]) -> None:
        program = self._programs.pop(key)
        self._memory.refund(program.charged)
        self._tiering.forget(program)
        program.linker.unload()
        program.tables.clear()  # they refer back to it, and would keep their pages until the next collection
        if self._observer:
            self._observer.forget(program)

    def _reclaim(self) -> None:
        """Give back what is kept only to make later launches faster. A small kernel that has just run keeps its
        share, so that it can run again in a session that has taken all the rest."""
        latest = self._spare.popitem() if self._spare else None
        self._drop_spares()
        used = {self._starting, *(program for run in self._runs for program in run.programs.values())}
        if latest:
            program = latest[1].table.program
            if latest[1].charged + program.charged + program.linker.charged <= _KEPT_BYTES:
                self._spare.update([latest])
                used.add(program)
            else:
                latest[1].release()
        if self._work is None or self._loading_hot_code:
            return
        for key in [key for key, program in self._programs.items() if program not in used]:
            self._drop_program(key)
        if not self._programs:
            self._interpreter.unload()

    def _program(self, address: int, wave_size: int) -> Program | None:
        for start, (size, target) in self._segments.items():
            if start <= address < start + (size & ~3) and (address - start) % 4 == 0:
                if (start, wave_size) not in self._programs:
                    linker = Linker(self._memory, self._translators)
                    self._programs[start, wave_size] = Program(self._memory, start, size, target, wave_size, linker)
                return self._programs[start, wave_size]
        return None

    # Dispatches.

    def start(self, launch: Launch) -> Run:
        (x, y, z), (width, height, depth) = launch.grid, launch.workgroup
        groups = (-(-x // width), -(-y // height), -(-z // depth))
        total = min(groups[0] * groups[1] * groups[2], _MOST_WORKGROUPS)
        key = (launch.kernel_object, launch.workgroup, launch.lds_bytes, launch.scratch_bytes, launch.target.name)
        residence = self._spare.pop(key, None)
        if residence and residence.fits < min(total, residence.room):
            residence.release()
            residence = None
        residence = residence or self._new_residence(launch, total)
        run = Run(launch, residence, key, total)
        run.steady = residence.was_steady and not self._runs
        try:
            residence.begin(launch, groups, total, self._thread_count)
        except Error:
            self._retire(run)
            raise
        self._runs.appendleft(run)
        return run

    def _new_residence(self, launch: Launch, total: int) -> Residence:
        if self._work is None:
            self._load_runtime()
        descriptor = Descriptor.read(self._memory, launch.kernel_object)
        entry = launch.kernel_object + descriptor.entry(launch.target)
        program = self._program(entry, descriptor.wave_size(launch.target))
        if program is None:
            raise InvalidPacket(f"the descriptor at kernel_object gives an entry point, {entry:#x}, outside all code")
        program.entries[entry - program.address] = None
        self._starting = program
        try:
            table = program.table(descriptor.mode_key, self._probes)
            return Residence(self._memory, launch, descriptor, table, total, self._observer)
        finally:
            self._starting = None

    def _drop_spares(self) -> None:
        while self._spare:
            self._spare.popitem()[1].release()

    def _retire(self, run: Run) -> None:
        residence, run.residence = run.residence, None
        assert residence is not None
        run.finished = residence.dispatch.finished
        if run.key in self._spare or residence.charged > _SPARE_BYTES or run.finished != run.total:
            residence.release()
            return
        self._spare[run.key] = residence
        if len(self._spare) > _SPARE_RESIDENCES:
            self._spare.pop(next(iter(self._spare))).release()

    def cancel(self, run: Run) -> None:
        if run.residence:
            self._runs.remove(run)
            self._retire(run)

    def explain(self, run: Run, where: Callable[[int], str]) -> list[str]:
        """Where a dispatch's waves are, and what they wait for. `where` puts an address in words."""
        return stalls.explain(run, lambda wave: spins.examine(wave, self.stepper), where)

    def touch(self) -> None:
        """Memory has been changed from outside."""
        self._shared.epoch += 1

    @property
    def epoch(self) -> int:
        return int(self._shared.epoch)

    @property
    def has_dispatches(self) -> bool:
        return bool(self._runs)

    @property
    def idle(self) -> bool:
        epoch = self._shared.epoch
        return all(run.parked_at == epoch for run in self._runs)

    @staticmethod
    def timestamp(hz: int) -> int:
        """The steady clock that kernels read."""
        return time.monotonic_ns() * hz // 10**9

    def step(self) -> list[Run]:
        """Give the next dispatch that can advance a slice. Returns those that have ended."""
        runs, shared = self._runs, self._shared
        for _ in range(len(runs)):
            run = runs[0]
            runs.rotate(-1)
            if run.parked_at != shared.epoch:
                break
        else:
            return []
        if self._slice(run):
            return []
        runs.pop()
        self._retire(run)
        return [run]

    def _slice(self, run: Run) -> bool:
        """Returns whether the dispatch goes on."""
        residence, shared = run.residence, self._shared
        assert residence is not None and self._work is not None
        is_long = run.busy or (residence.was_long and not any(run.executed))
        count = self._tiering.threads(min(self._thread_count, residence.fits)) if is_long else 1
        trial = not is_long and self._thread_count > 1 and residence.fits > 1
        shared.dispatch, shared.stop, shared.slow = residence.address, 0, 0
        oftener, heavier = self._tiering.haste(residence)
        shared.sampling, shared.weight = self._sampling // oftener, self._weight * heavier
        began = time.monotonic_ns()
        shared.deadline = began + (_FIRST_SLICE_NS if trial else self._slice_ns(run, residence))
        finished, executed = residence.dispatch.finished, run.executed
        if self._observer:
            ctypes.memset(self._shared.quiet, 0, ctypes.sizeof(self._shared.quiet))
            self._observer.before_slice(run)
        threads = self._threads.run(self._work, count)
        ran = time.monotonic_ns() - began
        if self._observer:
            run.fault = self._observer.after_slice()
        for thread in threads:
            interpreter, blocks, regions = run.executed
            run.executed = [interpreter + thread.interpreter, blocks + thread.blocks, regions + thread.regions]
            self._in_hot_code += thread.regions + thread.blocks
            thread.interpreter = thread.blocks = thread.regions = 0
            if thread.changed:
                thread.changed = 0
                shared.epoch += 1
            if thread.event:
                wave, thread.event = Wave.from_address(thread.event), 0
                run.fault = self._event(run, wave, thread.status)
        interpreted, in_all = run.executed[0] - executed[0], sum(run.executed) - sum(executed)
        if in_all:  # a slice that only finds slots empty would make the code look warm
            self._tiering.account(min(ran, _LONG_SLICE_NS) / 1e9, interpreted, in_all)
        if self._tier in ("auto", "eager") and (
            shared.stop or shared.hot_count or shared.wasted > _ENOUGH_WASTE or self._translators.pending
        ):
            self._tier_up(run, residence, ran)
        residence.was_long = ran > _LONG_NS or run.busy
        alone = len(self._runs) == 1 and not self._translators.pending
        is_hot = alone and self._tiering.is_warm and residence.dispatch.finished > finished
        residence.was_steady = run.steady = is_hot and (ran >= SLICE_NS or (run.steady and run.busy))
        if run.fault or residence.dispatch.finished == run.total:
            return False
        run.busy = bool(shared.stop)
        if not run.busy and not self._awake(ctypes.addressof(shared)):
            run.parked_at = shared.epoch
        return True

    def _slice_ns(self, run: Run, residence: Residence) -> int:
        if self._tier == "auto" and self._tiering.expects_news(residence, run.seconds):
            return _BRIEF_SLICE_NS
        return _LONG_SLICE_NS if run.steady else SLICE_NS

    def _event(self, run: Run, wave: Wave, status: int) -> Fault | Error | None:
        """A thread has left a wave to the engine. Returns the dispatch's fault, if it now has one."""
        return run.fault or self._attend(run, wave, status)

    def _attend(self, run: Run, wave: Wave, status: int) -> Fault | Error | None:
        """Give a wave what it has stopped for, or say why it cannot go on."""
        program = run.programs[wave.code]
        mode = next(mode for mode, table in program.tables.items() if table.address == wave.slots)
        pc = reports.pc_of(wave)
        try:
            if status == Status.MISS:
                return self._fill(wave, program.tables[mode], pc - program.address)
            if status == Status.MODE:
                if len(program.tables) >= MAX_MODES:
                    return reports.fault_at(wave, program, "unsupported", f"more than {MAX_MODES} floating-point modes")
                _move(wave, program.table(wave.detail, self._probes), pc)
            elif status == Status.JUMP:
                other = self._program(wave.detail, wave.width)
                if other is None or other.target.family != program.target.family:
                    fault = reports.fault_at(wave, program, "memory", "jump to an address that holds no code")
                    return fault._replace(address=wave.detail)
                run.programs[other.address] = other
                _move(wave, other.table(mode, self._probes), wave.detail)
            else:
                return reports.fault(wave, program, status)
        except Error as error:
            return error
        return None

    def _fill(self, wave: Wave, table: Table, offset: int) -> Fault | None:
        if not 0 <= offset < table.program.size:
            return reports.fault_at(wave, table.program, "memory", "the wave ran outside its code")
        if table.slot(offset).code:
            return None  # another thread's wave came first
        try:
            if self._tier != "blocks":
                self._interpreter.fill(table, offset)
            elif not self._tiering.translate_now(table, offset):
                self._interpreter.fill(table, offset, 1)
        except IllegalInstruction as error:
            return reports.fault_at(wave, table.program, "unsupported", str(error))
        return None

    def _tier_up(self, run: Run, residence: Residence, ran_ns: int) -> None:
        shared, ran = self._shared, min(ran_ns, SLICE_NS) / 1e9
        slots, shared.hot_count = shared.hot[: min(shared.hot_count, HOT_LIST)], 0
        self._loading_hot_code = True
        try:
            if shared.slow * self._weight * _SLOW_ACCESS_NS > max(ran_ns, SLICE_NS) // 3:
                for table, (offset,) in _locate(run, [shared.slow_slot]).items():
                    self._tiering.planner(table).reconsider_access(offset)
            if shared.wasted > _ENOUGH_WASTE:
                if shared.wasted * _TOLERABLE_WASTE > self._in_hot_code:
                    for table, (offset,) in _locate(run, [shared.wasted_slot]).items():
                        self._tiering.planner(table).reconsider_guards(offset, residence.start)
                shared.wasted = self._in_hot_code = 0
            run.seconds += ran
            done = residence.dispatch.finished
            left = run.seconds * (run.total - done) / done if done else 0.0
            foreseen = left / 2 if run.seconds > _BRIEF_SLICE_NS / 1e9 else 0.0  # the first waves are the slowest
            residence.longest = max(residence.longest, run.seconds + foreseen)
            self._tiering.request(_locate(run, slots) if slots else {}, residence, run.seconds)
            self._tiering.collect(ran, left, is_repeated=residence.dispatch.generation > 1)
            residence.dispatch.start_region = residence.table.start_regions.get((residence.entry, residence.start), 0)
        finally:
            self._loading_hot_code = False
        if self._strict and self._tiering.failure:
            run.fault, self._tiering.failure = run.fault or self._tiering.failure, None


def _locate(run: Run, slots: list[int]) -> dict[Table, list[int]]:
    """The offsets of the instructions that have these slots."""
    tables = [table for program in run.programs.values() for table in program.tables.values()]
    found = {table: [(slot - table.address) // SLOT_SCALE for slot in slots if slot in table] for table in tables}
    return {table: offsets for table, offsets in found.items() if offsets}


def _move(wave: Wave, table: Table, pc: int) -> None:
    program = table.program
    wave.slots, wave.modes, wave.code, wave.code_bytes = (
        table.address,
        program.modes.address,
        program.address,
        program.size,
    )
    wave.slot = table.address + (pc - program.address) * SLOT_SCALE
