"""A session's checkers as one observer: of waves for the engine, of packets, and of memory."""

import ctypes
import itertools
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from wavepool.errors import Error

from ..abi import layout as abi
from ..engine import Run
from ..engine.code import Program
from ..engine.linker import Linker
from ..hsa.loader import Image
from ..hsa.packets import BarrierPacket
from ..hsa.queue import Dispatch, Queue
from ..hsa.watcher import PacketWatcher
from ..memory import AddressSpace, Allocation
from ..memory.watcher import Watcher
from ..translator import jobs
from .checker import Checker, Finding, Geometry, tag_of
from .findings import Findings
from .layout import Layout
from .memo import Memo
from .native import ASK, REPORT
from .observing import DESCRIBE
from .records import MAX_CHECKERS, Event, How, Launched, interest
from .services import Services
from .sites import Described

_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_uint64, *[ctypes.c_uint64] * 7)
_PURPOSE = ASK | REPORT
Kind = TypeVar("Kind", bound=Checker)


class Checks(Watcher, PacketWatcher):
    def __init__(
        self, classes: Sequence[type[Checker]], memory: AddressSpace, findings: Findings, *, reports_waits: bool
    ) -> None:
        self.probes = tuple(sorted({probe for each in classes for probe in each.probes}))
        self.single_threaded = any(each.single_threaded for each in classes)
        self.services = services = Services(memory, Layout(classes), findings, reports_waits=reports_waits)
        self._checkers = services.checkers = [each(services) for each in classes]
        self._watchers = [watcher for checker in self._checkers for watcher in checker.watchers]
        self._methods: dict[int, Callable[..., object]] = {
            tag_of(method) | index: getattr(checker, name)
            for index, checker in enumerate(self._checkers)
            for name in dir(type(checker))
            if getattr(method := getattr(type(checker), name), "is_callback", False)
        }
        common = [index for index, each in enumerate(classes) if not each.steps_are_rare]
        self._common = sum(interest(index, writes=writes) for index in common for writes in (False, True))
        self._stretches = Memo(partial(setattr, services.session, "stretches"), services.charge)
        self._reported = Memo(partial(setattr, services.session, "reported"), services.charge)
        services.memos += [self._stretches, self._reported]
        self._lock, self._callback = threading.Lock(), _CALLBACK(self._called)
        services.session.ask = ctypes.cast(self._callback, ctypes.c_void_p).value
        self._dispatches: dict[Run, Dispatch] = {}
        self._numbers = itertools.count(1)
        self._failure: BaseException | None = None

    def find(self, kind: type[Kind]) -> Kind | None:
        return next((each for each in self._checkers if isinstance(each, kind)), None)

    def unloading(self, image: Image) -> None:
        for checker in self._checkers:
            checker.unloading(image)

    def finish(self) -> None:
        for checker in self._checkers:
            checker.finish()

    # For the engine.

    def load(self, linker: Linker) -> int:
        job = jobs.encode(jobs.ObserverJob(tuple(each.name for each in self._checkers)))
        linker.fetch([job])
        return linker.address(job)

    def group_bytes(self, dispatch: abi.Dispatch, waves: int) -> int:
        return self._areas(dispatch, waves)[-1]

    def before_slice(self, run: Run) -> None:
        self.services.dispatch = dispatch = self._dispatches[run]
        for cache in (self.services.launched[dispatch].windows, self.services.launched[dispatch].stretches):
            ctypes.memset(cache, 0, ctypes.sizeof(cache))  # memory and code come and go between slices

    def after_slice(self) -> Error | None:
        failure, self._failure = self._failure, None
        for checker in self._checkers:
            checker.slice_ended()
        del self.services.dispatch
        for memo in self.services.memos:
            memo.settle()
        if failure is not None and not isinstance(failure, Error):
            raise failure
        try:
            self.services.settle()
        except Error as error:
            return failure or type(error)(f"there is no room for the checkers' shadow memory: {error}")
        return failure

    def forget(self, program: Program) -> None:
        if self.services.sites.forget(program):
            self._stretches.clear()
            self._reported.clear()
            for checker in self._checkers:
                checker.code_dropped()
            self.services.settle(refund_only=True)

    def _areas(self, dispatch: abi.Dispatch, waves: int) -> list[int]:
        return self.services.layout.areas(Geometry(waves, dispatch.width, dispatch.lds_bytes, dispatch.scratch_bytes))

    # For the native half, on the waves' threads.

    def _called(self, event_at: int, tag: int, *arguments: int) -> int:
        event = Event.from_address(event_at)
        with self._lock:
            try:
                return self._answer(event, tag, arguments)
            except BaseException as failure:  # it cannot pass through generated code
                event.stop, self._failure = 1, self._failure or failure
                return 0

    def _answer(self, event: Event, tag: int, arguments: Sequence[int]) -> int:
        a, b = arguments[:2]
        if tag == DESCRIBE:
            return self._describe(event, a, b)
        checker, method = self._checkers[tag % MAX_CHECKERS], self._methods[tag & ~_PURPOSE]
        if tag & REPORT and self._failure:
            event.stop = 1
            return 0
        if tag & ASK and (known := checker.memo.get(tag, a, b)) is not None:
            return known  # another thread has just asked
        answer = method(event, *arguments[: method.__code__.co_argcount - 2])
        if isinstance(answer, Finding):
            hazard = self.services.hazard(checker.name, answer, event)
            if self.services.stops(hazard, answer.pc, answer.other_pc):
                raise hazard
        value = answer if isinstance(answer, int) else 0
        if tag & ASK:
            checker.memo.put(tag, a, b, value)
        elif tag & REPORT:
            self._reported.put(tag, a, b ^ Launched.from_address(event.launched).kernel << 16, 0)
        return value

    def _describe(self, event: Event, slot: int, table: int) -> int:
        wave = abi.Wave.from_address(event.wave)
        program, pc = self.services.dispatch.run.programs[wave.code], wave.code + (slot - wave.slots) // abi.SLOT_SCALE
        address = self.services.sites.describe(program, pc, table, self._annotate, self._common)
        self._stretches.put(DESCRIBE, slot, ctypes.c_uint64.from_address(table).value, address)
        return address

    def _annotate(self, stretch: Described) -> None:
        for index, checker in enumerate(self._checkers):
            checker.described(stretch)
            for site in stretch.sites:
                if note := checker.note(site):
                    site.step.notes[index], site.step.noted = note, 1
                    site.wanted |= not checker.steps_are_rare
                for access in site.accesses:
                    if checker.wants(site, access):
                        access.wanted |= interest(index, writes=bool(access.how & How.WRITES))
            stretch.record.watchers |= checker.wants_stretch(stretch) << index

    # Packets.

    def submitted(self, queue: Queue, count: int) -> None:
        for watcher in self._watchers:
            watcher.submitted(queue, count)

    def started(self, dispatch: Dispatch) -> None:
        services, kernel, residence = self.services, dispatch.plan.kernel, dispatch.run.residence
        assert residence is not None
        launched = services.launched[dispatch] = Launched.from_buffer(bytearray(services.layout.dispatch.size))
        launched.session, launched.number = ctypes.addressof(services.session), next(self._numbers)
        launched.kernel = kernel.object
        launched.rpc, launched.rpc_bytes = kernel.image.symbol("__llvm_rpc_client") or (0, 0)
        starts = self._areas(residence.dispatch, residence.wave_count)[:-1]
        launched.areas[: len(starts)] = starts
        residence.dispatch.observed, self._dispatches[dispatch.run] = ctypes.addressof(launched), dispatch
        for checker in self._checkers:
            checker.started(dispatch)

    def ended(self, dispatch: Dispatch, *, completed: bool) -> None:
        failure = None
        for checker in self._checkers:
            try:
                checker.ended(dispatch, completed=completed and not failure)
            except Error as error:
                failure = error
        del self._dispatches[dispatch.run], self.services.launched[dispatch]
        self.services.settle(refund_only=True)
        if failure:
            raise failure

    def barrier_passed(self, queue: Queue, packet: bytes, barrier: BarrierPacket) -> None:
        for watcher in self._watchers:
            watcher.barrier_passed(queue, packet, barrier)

    def queue_closed(self, queue: Queue) -> None:
        for watcher in self._watchers:
            watcher.queue_closed(queue)

    def host_waited(self, queue: Queue, index: int) -> None:
        for watcher in self._watchers:
            watcher.host_waited(queue, index)

    def host_saw_signal(self, handle: int) -> None:
        for watcher in self._watchers:
            watcher.host_saw_signal(handle)

    # Memory.

    def allocated(self, address: int, size: int, *, unwritten: bool = False, origin: str | int = "") -> None:
        if allocation := self.services.memory.find(address):
            self.services.programs_own.add(allocation)
        for checker in self._checkers:
            checker.allocated(address, size, unwritten=unwritten, origin=origin)

    def poisoned(self, allocation: Allocation, dword: int) -> None:
        for checker in self._checkers:
            checker.poisoned(allocation, dword)

    def released(self, address: int) -> None:
        for checker in self._checkers:
            checker.released(address)

    def unmapped(self, allocation: Allocation) -> None:
        for checker in self._checkers:
            checker.unmapped(allocation)
            checker.memo.forget(tag_of(Checker.is_programs))
        self.services.programs_own.discard(allocation)
        self.services.host_visible.discard(allocation)
        self.services.settle(refund_only=True)

    def shared(self, allocation: Allocation) -> None:
        self.services.host_visible.add(allocation)
        for checker in self._checkers:
            checker.shared(allocation)

    def host_reads(self, address: int, size: int) -> None:
        for checker in self._checkers:
            checker.host_reads(address, size)

    def host_wrote(self, address: int, size: int) -> None:
        for checker in self._checkers:
            checker.host_wrote(address, size)
        self.services.settle()

    def host_copies(self, destination: int, source: int, size: int) -> Callable[[], None] | None:
        afterwards = [checker.host_copies(destination, source, size) for checker in self._checkers]

        def finish() -> None:
            for each in filter(None, afterwards):
                each()
            self.services.settle()

        return finish
