"""The debugger's prompt, with gdb's commands. Each `do_` method's docstring is its help."""

import contextlib
import os
import queue
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from wavepool._debug.examining import Examining, number, say
from wavepool._debug.inferior import Ask, Attached, Event, Exited, Inferior, Printed
from wavepool._debug.show import in_lane
from wavepool.errors import Error, InvalidArgument
from wavepool.v1 import debug_pb2 as pb

_PROMPT = "(wavepool) "
_HISTORY_LINES = 1000
_ALIASES = {
    **{"b": "break", "bt": "backtrace", "c": "continue", "d": "delete", "f": "frame", "i": "info", "l": "list"},
    **{"n": "next", "p": "print", "q": "quit", "r": "run", "s": "step", "si": "stepi", "t": "thread", "u": "up"},
    **{"where": "backtrace", "ptype": "whatis", "wave": "thread", "exit": "quit", "fin": "finish"},
    **{"rs": "back", "rn": "back", "reverse-step": "back", "reverse-next": "back"},
}
_INFO_ALIASES = {"args": "locals", "waves": "threads", "watchpoints": "breakpoints"}
_REPEATED = ("step", "next", "stepi", "finish", "continue", "back", "up", "down", "list")
_BREAK = re.compile(
    r"(.*?)(?:(?:^|\s+)workgroup\s+\(?(\d{1,9}(?:\s*,\s*\d{1,9}){0,2})\)?)?(?:(?:^|\s+)wave\s+(\d{1,9}))?"
)


class _Quit(Exception):
    pass


class Prompt(Examining):
    """For a wave that has stopped already. It reads commands, and has those that look."""

    def __init__(self) -> None:
        super().__init__()
        self.failed = False
        self._again = ""

    def loop(self) -> None:
        with _line_editing(self._completions), contextlib.suppress(_Quit, EOFError):
            while True:
                try:
                    line = input(_PROMPT)
                    if not sys.stdin.isatty():  # so that a script's output reads like a terminal's
                        say(line)
                    self.execute(line)
                except KeyboardInterrupt:
                    say("Quit")

    def execute_all(self, lines: Iterable[str]) -> bool:
        """Returns whether to go on."""
        with contextlib.suppress(_Quit):
            for line in lines:
                self.execute(line)
            return True
        return False

    def execute(self, line: str) -> None:
        line = line.strip().removeprefix("\ufeff") or self._again
        if not line or line.startswith("#"):
            return
        word, rest = re.fullmatch(r"([\w-]*)\s*(.*)", line, re.DOTALL).groups()  # type: ignore[union-attr]
        try:
            name = self._choose("do_", word, _ALIASES)
            self._again = name if name in _REPEATED else ""
            getattr(self, f"do_{name}")(rest)
        except Error as error:
            self.failed = True
            say(str(error))

    def do_info(self, text: str) -> None:
        """info locals | args | registers [NAME...] | threads | breakpoints"""
        word, _, rest = text.partition(" ")
        getattr(self, f"info_{self._choose('info_', word, _INFO_ALIASES)}")(rest.strip())

    def do_help(self, text: str) -> None:
        """help [COMMAND]: this. A command may be shortened, and an empty line repeats a step."""
        names = [self._choose("do_", text, _ALIASES)] if text else self._names("do_")
        say(*(getattr(self, f"do_{name}").__doc__ for name in names))

    def do_quit(self, _: str) -> None:
        """quit: leave, and end the program if the debugger started it."""
        raise _Quit

    def _names(self, prefix: str) -> list[str]:
        return [name.removeprefix(prefix) for name in dir(self) if name.startswith(prefix)]

    def _choose(self, prefix: str, word: str, aliases: dict[str, str]) -> str:
        names, word = self._names(prefix), aliases.get(word, word)
        found = [word] if word in names else [name for name in names if name.startswith(word)]
        if len(found) != 1:
            raise InvalidArgument(
                f"{word!r} is {'ambiguous' if found else 'unknown'} here: try {', '.join(found or names)}"
            )
        return found[0]

    def _completions(self, before: str, word: str) -> Iterable[str]:
        """What could be typed where `word` is begun."""
        if not before.strip():
            return [*self._names("do_"), "reverse-step", "reverse-next"]
        with contextlib.suppress(Error):
            command = self._choose("do_", re.split(r"[\s/]", before.strip())[0], _ALIASES)
            if command in ("info", "help"):
                return [*self._names("info_"), *_INFO_ALIASES] if command == "info" else self._names("do_")
            if command in ("break", "tbreak", "list"):
                frames = self.current.frames if self.current else []
                return {
                    *map(str, Path().glob("*.*")),
                    *(name for f in frames for name in (f.function, Path(f.file).name)),
                }
            if "." in word:
                parent = word.rpartition(".")[0]
                return [f"{parent}.{member.name}" for member in self.evaluate(parent).members]
            return [*(value.name for value in self.locals()), "threadIdx", "blockIdx", "blockDim", "gridDim"]
        return ()


class ProgramPrompt(Prompt):
    """Adds the commands that run a program and move its waves."""

    def __init__(self, arguments: Sequence[str]) -> None:
        super().__init__()
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self.inferior = Inferior(arguments, self._events.put)
        self._session: Attached | None = None

    def do_run(self, _: str, *, at_entry: bool = False) -> None:
        """run: start the program afresh."""
        self.do_kill("")
        self.inferior.start(at_entry=at_entry)
        self._wait()

    def do_start(self, _: str) -> None:
        """start: run, and stop at the first line of the first wave."""
        self.do_run("", at_entry=True)

    def do_kill(self, _: str) -> None:
        """kill: end the program."""
        self.inferior.kill()
        self.current = None
        while not self._events.empty():
            self._events.get()
        for point in [each for each in self.inferior.points.values() if each.session]:
            self.inferior.remove(point.id)

    def do_continue(self, text: str) -> None:
        """continue [N]: let all waves go on, until the next stop or the Nth."""
        for _ in range(number(text, 1)):
            self.request(pb.Debug(move=pb.Move(stop=self.stop.id, kind=pb.Move.KIND_RESUME)))
            self.current = None
            self._wait()
            if not self.current:
                break

    def do_break(self, text: str, *, temporary: bool = False) -> None:
        """break [[FILE:]LINE | FUNCTION | *ADDRESS] [workgroup X[,Y[,Z]]] [wave N]: stop waves there."""
        place, workgroup, wave = _BREAK.fullmatch(text).groups()  # type: ignore[union-attr]
        if re.search(r"\s(if|workgroup|wave)\b", f" {place}"):
            raise InvalidArgument("a breakpoint's only conditions are: workgroup X[,Y[,Z]], and then wave N")
        if not place:
            place = hex(self.stop.pc)
        elif place.isdigit():
            place = f"{self._default_file()}:{place}"
        ids = [*map(int, workgroup.split(",")), 0, 0][:3] if workgroup else []
        request = pb.SetBreakpoint(place=place.strip("\"'"), workgroup=ids, wave=int(wave) if wave else None)
        conditions = f" workgroup {tuple(ids)}" * bool(ids) + f" wave {wave}" * bool(wave)
        point = self.inferior.break_at(request, place + conditions, temporary=temporary)
        found = point.resolved
        where = f"{os.path.basename(found.file)}:{found.line}" if found.line else place
        pending = ", pending: no code that is loaded has it" * (self.inferior.running and not found.addresses)
        say(f"{'Temporary b' if temporary else 'B'}reakpoint {point.id} at {where}{conditions}{pending}")

    def do_tbreak(self, text: str) -> None:
        """tbreak ...: as break, for one stop."""
        self.do_break(text, temporary=True)

    def do_watch(self, text: str) -> None:
        """watch EXPRESSION[@COUNT]: stop after a store to it. For a pointer, to any of its array from there on."""
        expression, _, count = (each.strip() for each in text.partition("@"))
        value, lane = self.evaluate(expression), self.stop.lane
        whole = value.is_pointer and len(value.shape) == 1 and not count
        edges = [expression] * 2 if whole else [f"&({expression}) + {n}" for n in (0, number(count, 1))]
        start, end = (in_lane(self.evaluate(edge), lane) for edge in edges)
        if not start.startswith("0x") or int(start, 16) >> 48:
            raise InvalidArgument(f"only device memory can be watched, and {expression} is not there in lane {lane}")
        assert self._session
        request = pb.SetWatchpoint(address=int(start, 16), size=int(end, 16) - int(start, 16), to_end=whole)
        say(f"Watchpoint {self.inferior.watch(self._session, request, text).id}: {text}")

    def do_delete(self, text: str) -> None:
        """delete [N...]: remove those breakpoints and watchpoints, or all."""
        for id in list(map(number, text.split()) if text else self.inferior.points):
            if id not in self.inferior.points:
                raise InvalidArgument(f"there is no breakpoint {id}")
            self.inferior.remove(id)

    def info_breakpoints(self, _: str) -> None:
        for each in self.inferior.points.values():
            kind = "watchpoint" if each.session else "breakpoint"
            say(f"{each.id:<3} {kind}  {each.description}  (hit {each.hits} times)")
        if not self.inferior.points:
            say("No breakpoints or watchpoints.")

    def do_step(self, text: str) -> None:
        """step [N]: run this wave to another line, into calls."""
        self._move(pb.Move.KIND_STEP, text)

    def do_next(self, text: str) -> None:
        """next [N]: run this wave to another line, over calls."""
        self._move(pb.Move.KIND_NEXT, text)

    def do_finish(self, _: str) -> None:
        """finish: run this wave until its function returns."""
        self._move(pb.Move.KIND_FINISH, "")

    def do_stepi(self, text: str) -> None:
        """stepi [N]: run one instruction of this wave."""
        self._move(pb.Move.KIND_INSTRUCTION, text)
        if self.current and self.current.frames[0].line:
            self._disassemble(0, 1)

    def do_back(self, text: str) -> None:
        """back [N]: take this wave to its previous line, and undo its writes. Also reverse-step and reverse-next."""
        self._move(pb.Move.KIND_BACK, text)

    def _move(self, kind: pb.Move.Kind, count: str) -> None:
        for _ in range(number(count, 1)):
            if self.stop.ending and kind != pb.Move.KIND_BACK:
                say("The wave ends, and the others go on.")
                return self.do_continue("")
            assert self._session
            moved = self._session.request(pb.Debug(move=pb.Move(stop=self.stop.id, kind=kind)))
            while not moved.done():
                try:
                    moved.exception()
                except KeyboardInterrupt:
                    self._session.request(pb.Debug(interrupt=pb.Interrupt()))
            self._stopped(moved.result().stop)
            if self.stop.reason != "step":
                break

    def _wait(self) -> None:
        """For a stop or the program's end. Ctrl-C stops a wave, and a second one ends the program."""
        interrupted = False
        while True:
            try:
                event = self._events.get()
            except KeyboardInterrupt:
                if interrupted:
                    return self.do_kill("")
                say(" Stopping the next wave to run. Press Ctrl-C again to end the program.")
                self.inferior.interrupt()
                interrupted = True
                continue
            if isinstance(event, Printed):
                say(event.text.rstrip())
            elif isinstance(event, Exited):
                ending = (
                    f"exited with status {event.status}"
                    if event.status >= 0
                    else f"was ended by signal {-event.status}"
                )
                return say(f"The program {ending}.")
            elif event.stop.id:
                self._session, self.ask = event.session, event.session.ask
                return self._stopped(event.stop)

    def _stopped(self, stop: pb.Stop) -> None:
        if point := self.inferior.points.get(stop.point):
            point.hits += 1
            if point.temporary:
                self.inferior.remove(point.id)
        self.arrive(stop)

    def _default_file(self) -> str:
        if self.current and (file := self.current.frames[self.frame].file):
            return file
        command, *words = self.inferior.arguments
        if command == "run" and (source := next((word for word in words if os.path.isfile(word)), None)):
            return os.path.basename(source)
        raise InvalidArgument("there is no current source file: break FILE:LINE")


def examine(ask: Ask, stop: pb.Stop) -> None:
    prompt = Prompt()
    prompt.ask = ask
    prompt.arrive(stop)
    prompt.loop()


@contextlib.contextmanager
def _line_editing(completions: Callable[[str, str], Iterable[str]]) -> Iterator[None]:
    """History and completion, on a terminal."""
    if not sys.stdin.isatty():
        yield
        return
    import readline

    history = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "wavepool", "debug-history")
    matches: list[str] = []

    def complete(word: str, index: int) -> str | None:
        if not index:
            before = readline.get_line_buffer()[: readline.get_begidx()]
            matches[:] = sorted(
                each for each in completions(before, word) if each.startswith(word) and each.isprintable()
            )
        return matches[index] if index < len(matches) else None

    completer, delimiters = readline.get_completer(), readline.get_completer_delims()
    readline.set_completer(complete)
    readline.set_completer_delims(" \t*&[]()+/%>@")
    readline.parse_and_bind("tab: complete")
    readline.set_history_length(_HISTORY_LINES)
    with contextlib.suppress(OSError):  # there is none yet
        readline.read_history_file(history)
    try:
        yield
    finally:
        readline.set_completer(completer)
        readline.set_completer_delims(delimiters)
        with contextlib.suppress(OSError):  # a read-only home costs only the history
            history.parent.mkdir(parents=True, exist_ok=True)
            readline.write_history_file(history)
