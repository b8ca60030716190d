"""The debugger of a session that was opened with `debug=True`."""

import itertools
import operator
import posixpath
import time
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from wavepool._api import lanes
from wavepool._api.array import Array
from wavepool._api.context import Context
from wavepool._api.handle import Handle, Mode, operation, sends
from wavepool._terminal import escape_controls
from wavepool._wire.connection import deadline_after
from wavepool._wire.debugging import Stops
from wavepool._wire.waiting import Steps, block
from wavepool.errors import InvalidArgument, Timeout, Unavailable
from wavepool.v1 import debug_pb2 as pb


class Frame(NamedTuple):
    function: str
    file: str | None
    line: int | None
    pc: int
    inlined: bool  # into the next frame

    def __str__(self) -> str:
        place = f" at {posixpath.basename(self.file)}:{self.line}" if self.file else ""
        return escape_controls(self.function + place)


class WaveInfo(NamedTuple):
    kernel: str
    queue: int
    packet: int
    workgroup: tuple[int, ...]
    wave: int
    place: str


class Breakpoint(Handle[Mode]):
    """Or a watchpoint. `file` and `line` say where it was put, if its code had been loaded."""

    def __init__(self, context: Context, stops: Stops, id: int, resolved: pb.Resolved, held: object = None) -> None:
        self.context, self.id = context, id
        self.file, self.line = resolved.file or None, resolved.line or None
        self._stops, self._held = stops, held

    @sends
    def remove(self) -> None:
        self._stops.send(pb.Debug(remove=self.id))
        self._held = None


class Stop(Handle[Mode]):
    """A wave that has stopped before an instruction. All other waves of the session have stopped with it."""

    def __init__(self, context: Context, stops: Stops, message: pb.Stop) -> None:
        self.context, self._stops, self._message = context, stops, message
        self._frames = [
            Frame(each.function, each.file or None, each.line or None, each.pc, each.inlined) for each in message.frames
        ]
        self.reason: str = message.reason
        self.message: str = escape_controls(message.message)
        """What the fault or finding is, or where the watched store went."""
        self.kernel: str = message.kernel
        self.pc: int = message.pc
        self.function, self.file, self.line = self._frames[0][:3]
        self.workgroup: tuple[int, ...] = tuple(message.wave.workgroup)
        self.wave: int = message.wave.wave
        self.lane: int = message.lane
        self.active = np.array([message.active >> lane & 1 for lane in range(message.wave_size)], bool)
        self.ending: bool = message.ending
        """Whether its next instruction ends it, so that it can be stepped no further."""

    def __repr__(self) -> str:
        return f"<Stop: {self.reason} in {self._frames[0]}, workgroup {self.workgroup}, wave {self.wave}>"

    @operation
    def variable(self, expression: str, *, frame: int = 0) -> Steps[np.ndarray]:
        """Its value in each lane, inactive ones too. What is not known is masked; if nothing is, raises Unavailable."""
        request = pb.Evaluate(stop=self._message.id, frame=_count("frame", frame), expression=str(expression))
        (value,) = (yield from self._stops.ask(pb.Debug(evaluate=request))).values
        if lanes.is_all_unknown(value):
            raise Unavailable(f"{expression}: {value.problem}")
        return lanes.to_array(value)

    @operation
    def locals(self, *, frame: int = 0) -> Steps[dict[str, np.ndarray]]:
        """The parameters and variables in scope. One that is optimised out is all masked."""
        request = pb.ListLocals(stop=self._message.id, frame=_count("frame", frame))
        values = (yield from self._stops.ask(pb.Debug(list_locals=request))).values
        return {value.name: lanes.to_array(value) for value in values}

    @operation
    def register(self, name: str) -> Steps[np.ndarray]:
        """Such as "v3", "s[4:5]" or "exec", in each lane."""
        request = pb.ReadRegisters(stop=self._message.id, names=[str(name)])
        return lanes.to_array((yield from self._stops.ask(pb.Debug(read_registers=request))).values[0])

    @operation
    def lds(self) -> Steps[np.ndarray]:
        """The bytes of its workgroup's LDS."""
        result = yield from self._stops.ask(pb.Debug(read_lds=pb.ReadLds(stop=self._message.id)))
        return np.frombuffer(result.lds, np.uint8).copy()

    def backtrace(self) -> list[Frame]:
        """Innermost first."""
        return list(self._frames)

    @operation
    def step(self) -> "Steps[Stop[Mode]]":
        """To another line, in a function that this one calls if it does."""
        return self._move(pb.Move.KIND_STEP)

    @operation
    def next(self) -> "Steps[Stop[Mode]]":
        """To another line of this function, or of its caller."""
        return self._move(pb.Move.KIND_NEXT)

    @operation
    def finish(self) -> "Steps[Stop[Mode]]":
        """Until this function has returned."""
        return self._move(pb.Move.KIND_FINISH)

    @operation
    def step_instruction(self) -> "Steps[Stop[Mode]]":
        return self._move(pb.Move.KIND_INSTRUCTION)

    @operation
    def back(self) -> "Steps[Stop[Mode]]":
        """To the line that it was on before, undoing what it has written since."""
        return self._move(pb.Move.KIND_BACK)

    @operation
    def resume(self) -> Steps[None]:
        """Lets the device go on. After a fault or finding, the dispatch then fails as it would have."""
        return self._stops.resume(self._message.id)

    def prompt(self) -> None:
        """Examines the wave at the prompt of `wavepool debug`."""
        from wavepool._debug.prompt import examine

        examine(lambda command: block(self._stops.ask(command)), self._message)

    def _move(self, kind: pb.Move.Kind) -> "Steps[Stop[Mode]]":
        return Stop(self.context, self._stops, (yield from self._stops.move(self._message.id, kind)))


class Debugger(Handle[Mode]):
    def __init__(self, context: Context, stops: Stops) -> None:
        self.context, self._stops = context, stops
        self._ids = itertools.count(1)

    @property
    def stop(self) -> Stop[Mode] | None:
        """The latest. One for a fault or finding can be read even after the dispatch has failed."""
        return Stop(self.context, self._stops, self._stops.latest) if self._stops.latest else None

    @operation
    def break_at(
        self, place: str | int, *, workgroup: int | Iterable[int] | None = None, wave: int | None = None
    ) -> Steps[Breakpoint[Mode]]:
        """`place` is "file:line", a function's name or an address. It may name code that is loaded later."""
        request = pb.SetBreakpoint(
            id=next(self._ids),
            place=place if isinstance(place, str) else hex(_count("an address", place, 64)),
            workgroup=() if workgroup is None else _coordinates(workgroup),
            wave=None if wave is None else _count("wave", wave),
        )
        result = yield from self._stops.ask(pb.Debug(set_breakpoint=request))
        return Breakpoint(self.context, self._stops, request.id, result.resolved)

    @operation
    def watch(self, array: Array[Mode]) -> Steps[Breakpoint[Mode]]:
        """Stops a wave after it stores into the array, or slice."""
        if not isinstance(array, Array) or array.context is not self.context:
            raise InvalidArgument("watch takes an array of this session")
        request = pb.SetWatchpoint(id=next(self._ids), address=array.address, size=array.nbytes)
        yield from self._stops.ask(pb.Debug(set_watchpoint=request))
        return Breakpoint(self.context, self._stops, request.id, pb.Resolved(), array)

    @operation
    def wait(self, timeout: float | None = None) -> Steps[Stop[Mode]]:
        """The next Stop."""
        if not self.context.options.get("debug"):
            raise InvalidArgument("the session was not opened with debug=True")
        deadline, stops = deadline_after(timeout), self._stops
        while not (message := stops.take()):
            self.context.connection.check()
            if time.monotonic() >= deadline:
                raise Timeout("timed out waiting for a wave to stop")
            yield stops.arrival, None if timeout is None else max(0.0, deadline - time.monotonic())
        return Stop(self.context, stops, message)

    @sends
    def interrupt(self) -> None:
        """Stops a wave wherever it is: the one being stepped, or any that is running or is the next to run."""
        self._stops.send(pb.Debug(interrupt=pb.Interrupt()))

    @operation
    def waves(self) -> Steps[list[WaveInfo]]:
        """Those that have started and not ended."""
        waves = (yield from self._stops.ask(pb.Debug(list_waves=pb.ListWaves()))).waves
        return [WaveInfo(w.kernel, w.id.queue, w.id.packet, tuple(w.id.workgroup), w.id.wave, w.place) for w in waves]

    @operation
    def select(self, wave: WaveInfo) -> Steps[Stop[Mode]]:
        """While the session is stopped, turns to another of its waves."""
        wanted = pb.WaveId(queue=wave.queue, packet=wave.packet, workgroup=wave.workgroup, wave=wave.wave)
        return Stop(self.context, self._stops, (yield from self._stops.ask(pb.Debug(select_wave=wanted))).stop)


def _count(what: str, value: int, bits: int = 32) -> int:
    if not hasattr(value, "__index__") or not 0 <= value < 1 << bits:
        raise InvalidArgument(f"{what} must be an integer from 0 to 2^{bits} - 1, not {value!r}")
    return operator.index(value)


def _coordinates(workgroup: int | Iterable[int]) -> list[int]:
    given = [
        _count("a workgroup's id", each) for each in (workgroup if isinstance(workgroup, Iterable) else [workgroup])
    ]
    if not 1 <= len(given) <= 3:
        raise InvalidArgument(f"a workgroup has one to three coordinates, not {len(given)}")
    return [*given, 0, 0][:3]
