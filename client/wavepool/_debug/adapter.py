"""The Debug Adapter Protocol, on a pair of byte streams. Waves are its threads."""

import contextlib
import itertools
import json
import os
import queue
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from typing import BinaryIO, NamedTuple, TypeVar

from wavepool._debug import show
from wavepool._debug.inferior import Attached, Event, Exited, Inferior, Printed, Stopped
from wavepool.errors import Error, InvalidArgument
from wavepool.v1 import debug_pb2 as pb

MAX_MESSAGE_BYTES = 16 << 20

Json = dict[str, object]
_T = TypeVar("_T")

_CAPABILITIES = (
    *("ConfigurationDoneRequest", "FunctionBreakpoints", "ConditionalBreakpoints", "EvaluateForHovers"),
    *("StepBack", "SteppingGranularity", "TerminateRequest"),
)
_REASONS = {"watch": "data breakpoint", "fault": "exception", "hazard": "exception", "interrupt": "pause"}
_CONDITION = re.compile(r"\s*(?:workgroup\s+\(?(\d{1,9}(?:\s*,\s*\d{1,9}){0,2})\)?)?\s*(?:wave\s+(\d{1,9}))?\s*")
_MOST_ELEMENTS = 256


class _Fields:
    """A JSON object from the editor."""

    def __init__(self, value: object) -> None:
        if not isinstance(value, dict):
            raise InvalidArgument(f"expected a JSON object, not {value!r:.50}")
        self._value = value

    def get(self, key: str, kind: type[_T], default: _T | None = None) -> _T:
        value = default if self._value.get(key) is None else self._value[key]
        if not isinstance(value, kind):
            raise InvalidArgument(f'"{key}" is missing, or is not a {kind.__name__}')
        return value

    def fields(self, key: str) -> "_Fields":
        return _Fields(self.get(key, dict, {}))

    def each(self, key: str) -> list["_Fields"]:
        return list(map(_Fields, self.get(key, list, [])))


class _Frame(NamedTuple):
    thread: int
    level: int


class _Moved(NamedTuple):
    result: Future[pb.DebugResult]


class Adapter:
    def __init__(self, output: BinaryIO, arguments_of: Callable[[Sequence[str]], list[str]]) -> None:
        """`arguments_of` turns the arguments of `wavepool debug` into those of the command that runs the program."""
        self._output, self._arguments_of = output, arguments_of
        self._inbox: queue.SimpleQueue[_Fields | Event | _Moved | None] = queue.SimpleQueue()
        self._sequence = itertools.count(1)
        self._inferior = Inferior([], self._inbox.put, capture=True)
        self._start: Callable[[], None] | None = None
        self._configured = False
        self._first_line = 1
        self._after: list[Callable[[], object]] = []  # what must follow the response
        self._points: dict[str, list[int]] = {}  # by file, and under "" for functions
        self._threads: dict[bytes, int] = {}  # by WaveId
        self._session: Attached | None = None
        self._stop: pb.Stop | None = None
        self._queued: list[Stopped] = []  # of the program's other sessions
        # These last as long as the stop does. An id is a position, plus one.
        self._frames: list[_Frame] = []
        self._containers: list[Callable[[], Iterator[Json]]] = []

    def serve(self, requests: BinaryIO) -> None:
        threading.Thread(target=self._read, args=(requests,), daemon=True).start()
        with contextlib.closing(self._inferior):
            while (message := self._inbox.get()) is not None:
                if isinstance(message, _Fields):
                    self._answer(message)
                else:
                    self._notify(message)

    def _read(self, requests: BinaryIO) -> None:
        lines = iter(lambda: requests.readline(4096), b"")
        try:
            while headers := b"".join(itertools.takewhile(lambda line: bytes(line).strip(), lines)):
                length = re.search(rb"(?im)^Content-Length: *(\d{1,10})\s*$", headers)
                if not length or int(length[1]) > MAX_MESSAGE_BYTES:
                    raise ValueError(f"a message needs a Content-Length of at most {MAX_MESSAGE_BYTES:,}")
                self._inbox.put(_Fields(json.loads(requests.read(int(length[1])))))
        except (ValueError, RecursionError, Error) as error:
            self._inbox.put(Printed("console", f"wavepool dap cannot read a message: {error}\n"))
        self._inbox.put(None)

    def _send(self, kind: str, **message: object) -> None:
        body = json.dumps({"seq": next(self._sequence), "type": kind, **message}).encode()
        self._output.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._output.flush()

    def _event(self, name: str, **body: object) -> None:
        self._send("event", event=name, body=body)

    def _answer(self, request: _Fields) -> None:
        command, response = "", {"request_seq": 0, "success": True}
        try:
            response["request_seq"], command = request.get("seq", int), request.get("command", str)
            handler = getattr(self, "_on_" + re.sub("[A-Z]", lambda each: f"_{each[0].lower()}", command), None)
            if handler is None:
                raise InvalidArgument(f"wavepool does not support the request {command!r}")
            self._send("response", **response, command=command, body=handler(request.fields("arguments")) or {})
        except (Error, OSError, ValueError) as error:
            self._send("response", **{**response, "success": False}, command=command, message=str(error), body={})
        while self._after:
            self._after.pop(0)()

    def _notify(self, event: Event | _Moved) -> None:
        match event:
            case Printed(stream, text):
                self._event("output", category=stream, output=text)
            case Exited(status):
                self._stop = None
                self._event("exited", exitCode=status if status >= 0 else 128 - status)
                self._event("terminated")
            case Stopped(session, stop) if self._session and session is not self._session:
                self._queued.append(event)
            case Stopped(session, stop) if stop.id:
                self._session = session
                self._stopped(stop)
            case Stopped():
                self._running()
                self._event("continued", threadId=1, allThreadsContinued=True)
            case _Moved(result) if error := result.exception():
                self._event("output", category="console", output=f"{error}\n")
                if self._stop:
                    self._event(
                        "stopped", reason="step", threadId=self._thread(self._stop.wave), allThreadsStopped=True
                    )
            case _Moved(result):
                self._stopped(result.result().stop)

    def _stopped(self, stop: pb.Stop) -> None:
        self._stop, self._frames, self._containers = stop, [], []
        if stop.message:
            self._event("output", category="console", output=f"{stop.message}\n")
        details = {"text": stop.message} if stop.message else {}
        hit = {"hitBreakpointIds": [stop.point]} if stop.point else {}
        reason, thread = _REASONS.get(stop.reason, stop.reason), self._thread(stop.wave)
        self._event("stopped", reason=reason, threadId=thread, allThreadsStopped=True, **details, **hit)

    def _running(self) -> None:
        self._stop = self._session = None
        while self._queued:
            self._inbox.put(self._queued.pop(0))

    # Starting and ending.

    def _on_initialize(self, arguments: _Fields) -> Json:
        self._first_line = int(arguments.get("linesStartAt1", bool, True))
        self._after.append(lambda: self._event("initialized"))
        return {f"supports{name}": True for name in _CAPABILITIES}

    def _on_launch(self, arguments: _Fields) -> None:
        cwd = arguments.get("cwd", str, os.getcwd())
        words = [str(each) for each in arguments.get("args", list, [])]
        if command := [str(each) for each in arguments.get("command", list, [])]:
            words += ["--", *command]
        else:
            words.insert(0, os.path.join(cwd, arguments.get("program", str)))
        with contextlib.chdir(cwd):
            self._inferior.arguments = self._arguments_of(words)
        env = {str(name): str(value) for name, value in arguments.get("env", dict, {}).items()}
        at_entry = arguments.get("stopOnEntry", bool, False)
        self._start = lambda: self._inferior.start(at_entry=at_entry, cwd=cwd, env=env)
        self._start_if_ready()

    def _on_configuration_done(self, _: _Fields) -> None:
        self._configured = True
        self._start_if_ready()

    def _start_if_ready(self) -> None:
        if self._start and self._configured:
            start, self._start = self._start, None
            start()

    def _on_terminate(self, _: _Fields) -> None:
        self._inferior.kill()

    def _on_disconnect(self, _: _Fields) -> None:
        self._inferior.kill()
        self._inbox.put(None)

    # Breakpoints.

    def _on_set_breakpoints(self, arguments: _Fields) -> Json:
        path, wanted = arguments.fields("source").get("path", str), arguments.each("breakpoints")
        return self._replace(
            path, [(f"{path}:{each.get('line', int) + 1 - self._first_line}", each) for each in wanted]
        )

    def _on_set_function_breakpoints(self, arguments: _Fields) -> Json:
        return self._replace("", [(each.get("name", str), each) for each in arguments.each("breakpoints")])

    def _on_set_exception_breakpoints(self, _: _Fields) -> None:
        """Faults and findings always stop their wave."""

    def _replace(self, group: str, wanted: list[tuple[str, _Fields]]) -> Json:
        for id in self._points.pop(group, ()):
            self._inferior.remove(id)
        results: list[Json] = []
        for place, details in wanted:
            if not (condition := _CONDITION.fullmatch(details.get("condition", str, ""))):
                results.append({"verified": False, "message": "the only conditions are: workgroup X,Y,Z wave N"})
                continue
            ids = [*map(int, condition[1].split(",")), 0, 0][:3] if condition[1] else []
            request = pb.SetBreakpoint(place=place, workgroup=ids, wave=int(condition[2]) if condition[2] else None)
            point = self._inferior.break_at(request, place)
            self._points.setdefault(group, []).append(point.id)
            line = point.resolved.line - 1 + self._first_line if point.resolved.line else details.get("line", int, 0)
            results.append({"id": point.id, "verified": True, **({"line": line} if line else {})})
        return {"breakpoints": results}

    # Moving.

    def _on_continue(self, _: _Fields) -> Json:
        self._ask(pb.Debug(move=pb.Move(stop=self._current().id, kind=pb.Move.KIND_RESUME)))
        self._running()
        return {"allThreadsContinued": True}

    def _on_pause(self, _: _Fields) -> None:
        self._inferior.interrupt()

    def _on_next(self, arguments: _Fields) -> None:
        self._move(arguments, pb.Move.KIND_NEXT)

    def _on_step_in(self, arguments: _Fields) -> None:
        self._move(arguments, pb.Move.KIND_STEP)

    def _on_step_out(self, arguments: _Fields) -> None:
        self._move(arguments, pb.Move.KIND_FINISH)

    def _on_step_back(self, arguments: _Fields) -> None:
        self._move(arguments, pb.Move.KIND_BACK)

    def _on_reverse_continue(self, arguments: _Fields) -> None:
        """As far as the wave can go."""
        stop = self._turn_to(arguments.get("threadId", int))
        stop = self._ask(pb.Debug(move=pb.Move(stop=stop.id, kind=pb.Move.KIND_BACK))).stop
        with contextlib.suppress(InvalidArgument):
            while True:
                stop = self._ask(pb.Debug(move=pb.Move(stop=stop.id, kind=pb.Move.KIND_BACK))).stop
        self._after.append(lambda: self._stopped(stop))

    def _move(self, arguments: _Fields, kind: pb.Move.Kind) -> None:
        stop = self._turn_to(arguments.get("threadId", int))
        if stop.ending and kind != pb.Move.KIND_BACK:
            self._on_continue(arguments)
            return
        if arguments.get("granularity", str, "") == "instruction" and kind in (pb.Move.KIND_STEP, pb.Move.KIND_NEXT):
            kind = pb.Move.KIND_INSTRUCTION
        assert self._session
        moved = self._session.request(pb.Debug(move=pb.Move(stop=stop.id, kind=kind)))
        moved.add_done_callback(lambda result: self._inbox.put(_Moved(result)))

    # Looking.

    def _on_threads(self, _: _Fields) -> Json:
        if not self._stop:  # editors offer to pause only if there is a thread
            return {"threads": [{"id": 1, "name": "device"}]}
        waves = {self._thread(each.id): each for each in self._ask(pb.Debug(list_waves=pb.ListWaves())).waves}
        waves.setdefault(self._thread(self._stop.wave), pb.WaveSummary(id=self._stop.wave, kernel=self._stop.kernel))
        return {"threads": [{"id": id, "name": f"{show.wave(each.id)}: {each.kernel}"} for id, each in waves.items()]}

    def _on_stack_trace(self, arguments: _Fields) -> Json:
        thread, first = arguments.get("threadId", int), arguments.get("startFrame", int, 0)
        stop, frames = self._turn_to(thread), []
        for index, each in list(enumerate(stop.frames))[first:][: arguments.get("levels", int, 0) or None]:
            self._frames.append(_Frame(thread, index))
            source = {"source": {"name": os.path.basename(each.file), "path": each.file}} if each.line else {}
            line = each.line - 1 + self._first_line if each.line else 0
            place = {"line": line, "column": int(bool(each.line)), "instructionPointerReference": hex(each.pc)}
            frames.append({"id": len(self._frames), "name": each.function, **place, **source})
        return {"stackFrames": frames, "totalFrames": len(stop.frames)}

    def _on_scopes(self, arguments: _Fields) -> Json:
        frame = _numbered(self._frames, arguments.get("frameId", int), "frame")

        def listing(command: Callable[[int], pb.Debug]) -> int:
            def children() -> Iterator[Json]:
                values = self._ask(command(self._turn_to(frame.thread).id)).values
                return (self._variable(frame, value.name, value.name, value) for value in values)

            return self._container(children)

        locals = listing(lambda stop: pb.Debug(list_locals=pb.ListLocals(stop=stop, frame=frame.level)))
        registers = listing(lambda stop: pb.Debug(read_registers=pb.ReadRegisters(stop=stop)))
        return {
            "scopes": [
                {"name": "Locals", "presentationHint": "locals", "variablesReference": locals, "expensive": False},
                {
                    "name": "Registers",
                    "presentationHint": "registers",
                    "variablesReference": registers,
                    "expensive": True,
                },
            ]
        }

    def _on_variables(self, arguments: _Fields) -> Json:
        children = _numbered(self._containers, arguments.get("variablesReference", int), "variable")
        return {"variables": list(children())}

    def _on_evaluate(self, arguments: _Fields) -> Json:
        id, expression = arguments.get("frameId", int, 0), arguments.get("expression", str).strip()
        frame = _numbered(self._frames, id, "frame") if id else _Frame(self._thread(self._current().wave), 0)
        variable = self._variable(frame, expression, expression, self._evaluate(frame, expression))
        return {
            "result": variable["value"],
            "type": variable["type"],
            "variablesReference": variable["variablesReference"],
        }

    def _evaluate(self, frame: _Frame, expression: str) -> pb.Value:
        stop = self._turn_to(frame.thread).id
        if expression.startswith("$"):
            return self._ask(pb.Debug(read_registers=pb.ReadRegisters(stop=stop, names=[expression]))).values[0]
        return self._ask(pb.Debug(evaluate=pb.Evaluate(stop=stop, frame=frame.level, expression=expression))).values[0]

    def _variable(self, frame: _Frame, name: str, expression: str, value: pb.Value) -> Json:
        """It opens into its elements, its members, what it points to, or its lanes."""
        active, is_register = self._current().active, value.type == "register"
        parts: list[tuple[str, str]] = []
        if len(value.shape) > 1 and not is_register:
            parts = [(f"[{n}]", f"({expression})[{n}]") for n in range(min(value.shape[1], _MOST_ELEMENTS))]
        elif value.members:
            parts = [(each.name, f"({expression}).{each.name}") for each in value.members]
        elif value.is_pointer and not value.type.endswith("void *"):
            parts = [("*", f"*({expression})")]

        def children() -> Iterator[Json]:
            for label, part in parts:
                yield self._variable(frame, label, part, self._evaluate(frame, part))
            for lane in range(value.shape[0]) if len(parts) <= 1 else ():
                label = f"lane {lane}" + " (inactive)" * (not active >> lane & 1)
                yield {"name": label, "value": show.in_lane(value, lane), "variablesReference": 0}

        return {
            "name": name,
            "value": show.across_lanes(value, active),
            "type": value.type,
            "evaluateName": f"${value.name}" if is_register else expression,
            "variablesReference": self._container(children) if value.dtype or value.members else 0,
        }

    def _container(self, children: Callable[[], Iterator[Json]]) -> int:
        self._containers.append(children)
        return len(self._containers)

    def _thread(self, wave: pb.WaveId) -> int:
        return self._threads.setdefault(wave.SerializeToString(), len(self._threads) + 1)

    def _turn_to(self, thread: int) -> pb.Stop:
        if self._thread(self._current().wave) != thread:
            wanted = pb.WaveId.FromString(_numbered(list(self._threads), thread, "thread"))
            self._stop = self._ask(pb.Debug(select_wave=wanted)).stop
        return self._current()

    def _current(self) -> pb.Stop:
        if self._stop is None:
            raise InvalidArgument("no wave is stopped")
        return self._stop

    def _ask(self, command: pb.Debug) -> pb.DebugResult:
        assert self._session
        return self._session.ask(command)


def _numbered(items: Sequence[_T], id: int, what: str) -> _T:
    if not 0 < id <= len(items):
        raise InvalidArgument(f"there is no {what} {id} at this stop")
    return items[id - 1]
