"""Answers a client's Debug commands, and tells it of waves that stop.

Invariant: the engine runs no wave from the moment that a Stop is made until the Move that resumes it, but for what a
motion asks of it.
"""

from collections import deque
from collections.abc import Generator, Iterable
from typing import NamedTuple, Protocol

from wavepool.errors import Cancelled, Error, InvalidArgument
from wavepool.v1 import debug_pb2 as pb
from wavepool_server.debug import expressions, stack, values
from wavepool_server.debug.motion import Landing, Mover
from wavepool_server.debug.points import NEXT_KERNEL, Points
from wavepool_server.debug.source import Source, reading_dwarf
from wavepool_server.debug.stack import Activation
from wavepool_server.debug.variables import Variables
from wavepool_server.engine.debugging import DebugEngine, Halt
from wavepool_server.engine.waves import WaveView
from wavepool_server.hostcall import HostCalls
from wavepool_server.hsa import faults
from wavepool_server.hsa.loader import Image, Loader
from wavepool_server.hsa.processor import PacketProcessor
from wavepool_server.loader.dwarf import Scope
from wavepool_server.memory import AddressSpace

_MAX_FRAMES, _MAX_WAVES, _MAX_INSTRUCTIONS, _MAX_NAME = 256, 2048, 1000, 1000


class Reporter(Protocol):
    def debug_stop(self, stop: pb.Stop) -> None: ...

    def debug_result(self, id: int, result: pb.DebugResult) -> None: ...

    def reply_with_error(self, id: int, error: Error) -> None: ...


class _Stop(NamedTuple):
    id: int
    halt: Halt
    activations: list[Activation]


class _Moving(NamedTuple):
    request: int
    steps: Generator[bool, None, Landing | None]


class Debugger:
    def __init__(
        self,
        engine: DebugEngine,
        memory: AddressSpace,
        loader: Loader,
        processor: PacketProcessor,
        calls: HostCalls,
        reporter: Reporter,
    ) -> None:
        self._engine, self._memory, self._loader = engine, memory, loader
        self._processor, self._calls, self._reporter = processor, calls, reporter
        self._points = Points(engine, memory)
        self._sources: dict[Image, Source] = {}
        self._last_id = 0
        self._stop: _Stop | None = None  # the latest, which after a fault can still be read
        self._first_id = 0  # of the Stops since the session was last running, or 0 if it is
        self._mover: Mover | None = None  # of that Stop's wave
        self._visited: dict[int, tuple[Mover, Landing]] = {}  # by the wave's address, since the session last ran
        self._moving: _Moving | None = None
        loader.on_load, loader.on_unload = self._loaded, self._unloaded

    @property
    def stopped(self) -> bool:
        return bool(self._first_id)

    def execute(self, command: pb.Debug, id: int) -> pb.DebugResult | None:
        """None if the reply comes later."""
        match command.WhichOneof("kind"):
            case "set_breakpoint":
                sources = list(self._sources.values())
                return pb.DebugResult(resolved=self._points.set_breakpoint(command.set_breakpoint, sources))
            case "set_watchpoint":
                self._points.set_watchpoint(command.set_watchpoint)
            case "remove":
                self._points.remove(command.remove)
            case "move":
                return self._move(command.move, id)
            case "evaluate":
                return self._evaluate(command.evaluate)
            case "list_locals":
                return self._locals(command.list_locals)
            case "read_registers":
                wave = self._current(command.read_registers.stop).halt.wave
                names = command.read_registers.names[:1024] or values.register_names(wave)
                return pb.DebugResult(values=_within_limit(values.register(name, wave) for name in names))
            case "read_lds":
                return pb.DebugResult(lds=self._current(command.read_lds.stop).halt.wave.lds.tobytes())
            case "disassemble":
                return self._disassemble(command.disassemble)
            case "list_waves":
                return pb.DebugResult(waves=map(self._summary, self._engine.waves(_MAX_WAVES)))
            case "select_wave":
                return self._select(command.select_wave)
            case "interrupt":
                if self._moving and self._mover:
                    self._mover.interrupted = True
                elif not self._engine.interrupt():
                    self._points.break_in_next_kernel(list(self._sources.values()))
            case _:
                raise InvalidArgument("this server has no such command for the debugger")
        return pb.DebugResult()

    def run(self) -> bool:
        """After the device's turn. Returns whether more can happen without the client."""
        if self._stop and self.stopped and not self._stop.halt.wave.run.residence:  # it has been cancelled
            if self._moving:
                self._reporter.reply_with_error(self._moving.request, Cancelled("the wave's dispatch has ended"))
            self._resume()
            self._reporter.debug_stop(pb.Stop())
            return True
        if self._moving:
            return self._advance(self._moving)
        if not self.stopped and (halt := self._engine.take_halt()):
            cause = self._processor.dispatch(halt.wave.run).caller.cause
            if halt.fault and cause and cause.status is not None:  # exit() ends in a trap, which is no fault
                self._engine.resume()
                return True
            self._first_id = self._last_id + 1
            self._reporter.debug_stop(self._stopped((halt, None)))
        return False

    def _advance(self, moving: _Moving) -> bool:
        try:
            return next(moving.steps)
        except StopIteration as end:
            result = pb.DebugResult(stop=self._stopped(end.value)) if end.value else pb.DebugResult()
            self._reporter.debug_result(moving.request, result)
        except Error as error:  # the wave may have moved, so the client is told where it is
            assert self._mover
            self._reporter.debug_stop(self._stopped((Halt(self._mover.wave, "interrupt"), None)))
            self._reporter.reply_with_error(moving.request, error)
        self._moving = None
        return True

    # Stopping and moving.

    def _stopped(self, landing: Landing) -> pb.Stop:
        halt, scope = landing
        wave, point, message = halt.wave, halt.point, ""
        dispatch = self._processor.dispatch(wave.run)
        if halt.reason == "breakpoint":
            scope = self._points.scope(point, wave.pc)
            if point == NEXT_KERNEL:
                halt, point = halt._replace(reason="interrupt"), 0
        elif halt.fault:
            message = str(faults.explain(dispatch, halt.fault, dispatch.caller.cause, self._memory, self._loader))
        elif halt.address is not None:
            point = self._points.watching(halt.address)
            message = (
                f"address {halt.address:#x} is {self._memory.describe(halt.address, faults.argument_names(dispatch))}"
            )
        self._points.remove(NEXT_KERNEL)
        self._last_id += 1
        activations = self._unwind(halt, scope)
        self._stop = _Stop(self._last_id, halt, activations)
        visited = self._visited.get(wave.address)
        self._mover = visited[0] if visited else Mover(self._engine, wave, self._source_at, self._calls)
        self._visited[wave.address] = self._mover, (halt._replace(reason="select"), scope)
        self._engine.shown(wave)
        active = wave.active
        return pb.Stop(
            id=self._last_id,
            reason=halt.reason,
            wave=self._wave_id(wave),
            kernel=dispatch.plan.kernel.name[:_MAX_NAME],
            pc=wave.pc,
            wave_size=wave.width,
            active=active,
            lane=max((active & -active).bit_length() - 1, 0) if halt.lane is None else halt.lane,
            frames=map(_frame, activations),
            message=message[: 1 << 16],
            point=point,
            ending=self._engine.is_ending(wave),
        )

    def _unwind(self, halt: Halt, scope: Scope | None) -> list[Activation]:
        site = halt.wave.pc if halt.site is None else halt.site
        try:
            activations = stack.unwind(halt.wave, self._source_at, site)
        except InvalidArgument:  # broken debug information, which reading a variable will report
            activations = stack.unwind(halt.wave, lambda pc: None, site)
        shown = (n for n, each in enumerate(activations) if scope and each.frame.scope is scope and not each.call)
        if (first := next(shown, None)) is not None:
            return activations[first:][:_MAX_FRAMES]
        return stack.from_own_code(activations, leave_calls=halt.reason in ("step", "breakpoint"))[:_MAX_FRAMES]

    def _move(self, request: pb.Move, id: int) -> pb.DebugResult | None:
        stop, mover = self._stop, self._mover
        if not (stop and mover and 0 < self._first_id <= request.stop):
            raise InvalidArgument("this stop is over: the device has been resumed since")
        if self._moving:
            raise InvalidArgument("a wave is being stepped already")
        if request.kind == request.KIND_RESUME:
            self._moving = _Moving(id, self._resuming(mover))
        elif self._engine.has_failed(mover.wave) and request.kind != request.KIND_BACK:
            raise InvalidArgument("the wave cannot get past this instruction: resume, and its error is raised")
        elif request.kind == request.KIND_BACK:
            landing = mover.back()
            self._engine.forgive(mover.wave)
            return pb.DebugResult(stop=self._stopped(landing))
        elif request.kind in (request.KIND_STEP, request.KIND_NEXT, request.KIND_FINISH, request.KIND_INSTRUCTION):
            self._moving = _Moving(id, mover.move(request.kind, stop.activations[0]))
        else:
            raise InvalidArgument("this server has no such kind of Move")
        return None

    def _resuming(self, mover: Mover) -> Generator[bool, None, None]:
        again = yield from mover.catch_up()
        self._resume(again)

    def _resume(self, again: Halt | None = None) -> None:
        if self._stop and not self._stop.halt.fault:
            self._stop = None
        self._first_id, self._mover, self._moving = 0, None, None
        self._visited.clear()
        self._engine.resume(again)

    def _select(self, wanted: pb.WaveId) -> pb.DebugResult:
        if not self.stopped or self._moving:
            raise InvalidArgument("another wave can be chosen only while all are stopped")
        for wave in self._engine.waves(_MAX_WAVES):
            if self._wave_id(wave) == wanted:
                mover, landing = self._visited.get(wave.address, (None, None))
                if not (
                    mover and landing and mover.wave.workgroup == wave.workgroup and self._engine.is_as_shown(wave)
                ):
                    self._visited.pop(wave.address, None)
                    landing = Halt(wave, "select"), None
                return pb.DebugResult(stop=self._stopped(landing))
        raise InvalidArgument(
            f"wave {wanted.wave} of workgroup {tuple(wanted.workgroup)} has not started, or has ended"
        )

    # Looking.

    def _current(self, id: int) -> _Stop:
        if not self._stop or self._stop.id != id or self._moving:
            raise InvalidArgument("this stop is over: the wave has moved on since")
        return self._stop

    def _variables(self, id: int, frame: int) -> Variables:
        stop = self._current(id)
        if frame >= len(stop.activations):
            raise InvalidArgument(f"no frame {frame}: the stack has {len(stop.activations)}")
        return Variables(stop.halt.wave, stop.activations[frame])

    def _evaluate(self, request: pb.Evaluate) -> pb.DebugResult:
        variables = self._variables(request.stop, request.frame)
        with reading_dwarf():
            found = expressions.evaluate(request.expression, variables)
            return pb.DebugResult(values=_within_limit([values.read(request.expression, found, variables.lanes)]))

    def _locals(self, request: pb.ListLocals) -> pb.DebugResult:
        variables, result = self._variables(request.stop, request.frame), pb.DebugResult()
        room = values.MAX_BYTES
        with reading_dwarf():
            for name, variable in variables.locals().items():
                value = values.read(name, expressions.referent(variable, variables), variables.lanes, room // 4)
                result.values.extend(_within_limit([value]))
                room -= value.ByteSize()
        return result

    def _disassemble(self, request: pb.Disassemble) -> pb.DebugResult:
        pc = self._current(request.stop).halt.wave.pc
        source = self._source_at(pc)
        if source is None:
            raise InvalidArgument("the wave's module has been closed")
        # Instructions differ in length, so only the function's start shows where earlier ones begin.
        extent = source.image.debug.extent(pc - source.base)
        start, end = (source.base + extent.start, source.base + extent.stop) if extent else (pc, pc + 64)
        before = deque(source.listing.instructions(range(start, pc)), min(request.before, _MAX_INSTRUCTIONS))
        after = zip(
            source.listing.instructions(range(pc, end)), range(min(request.after, _MAX_INSTRUCTIONS)), strict=False
        )
        return pb.DebugResult(
            instructions=(
                pb.DisassembledInstruction(address=address, text=text, place=self._loader.where(address)[-200:])
                for address, text in (*before, *(each for each, _ in after))
            )
        )

    def _wave_id(self, wave: WaveView) -> pb.WaveId:
        dispatch = self._processor.dispatch(wave.run)
        return pb.WaveId(queue=dispatch.queue.id, packet=dispatch.index, workgroup=wave.workgroup, wave=wave.number)

    def _summary(self, wave: WaveView) -> pb.WaveSummary:
        kernel = self._processor.dispatch(wave.run).plan.kernel.name
        return pb.WaveSummary(id=self._wave_id(wave), kernel=kernel[:200], place=self._loader.where(wave.pc)[-200:])

    # Code.

    def _source_at(self, pc: int) -> Source | None:
        image = self._loader.image_at(pc)
        return self._sources.get(image) if image else None

    def _loaded(self, image: Image) -> None:
        wave_size = next((kernel.wave_size for kernel in image.code.kernels.values()), None)
        source = self._sources[image] = Source(image, self._engine.listing(image.target, wave_size))
        self._points.loaded(source)

    def _unloaded(self, image: Image) -> None:
        if source := self._sources.pop(image, None):
            self._points.unloaded(source)


def _frame(activation: Activation) -> pb.StackFrame:
    function, file, line, _, inlined = activation.frame
    return pb.StackFrame(
        function=function[:_MAX_NAME], file=file, line=line % (1 << 32), pc=activation.pc, inlined=inlined
    )


def _within_limit(found: Iterable[pb.Value]) -> list[pb.Value]:
    """Unions and long names can make a value's message far larger than its bytes."""
    listed, size = [], 0
    for value in found:
        if (size := size + value.ByteSize()) > 3 * values.MAX_BYTES:
            raise InvalidArgument("that is too much to show at once: ask for a part of it")
        listed.append(value)
    return listed
