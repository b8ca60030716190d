"""The program being debugged: its process, the sessions that it opens, and the breakpoints that they all get."""

import contextlib
import itertools
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, Listener
from typing import IO, NamedTuple

from wavepool._wire.debugging import FRONT_END
from wavepool.errors import ConnectionLost, Error
from wavepool.v1 import debug_pb2 as pb
from wavepool.v1 import session_pb2, wire

Ask = Callable[[pb.Debug], pb.DebugResult]


class Attached:
    """One session of the program."""

    def __init__(self, socket: Connection, on_stop: Callable[["Attached", pb.Stop], object]) -> None:
        self.open = True
        self._socket, self._on_stop = socket, on_stop
        self._ids = itertools.count(1)
        self._replies: dict[int, Future[pb.DebugResult]] = {}
        self._lock = threading.Lock()
        threading.Thread(target=self._read, daemon=True).start()

    def request(self, command: pb.Debug) -> Future[pb.DebugResult]:
        future = Future[pb.DebugResult]()
        with self._lock:
            if self.open:
                self._replies[id := next(self._ids)] = future
                self._send(session_pb2.Command(id=id, debug=command))
            else:
                future.set_exception(ConnectionLost("the program has closed its session"))
        return future

    def ask(self, command: pb.Debug) -> pb.DebugResult:
        return self.request(command).result()

    def release(self) -> None:
        """Lets the program's `connect` return."""
        with self._lock:
            self._send(session_pb2.Command())

    def _send(self, command: session_pb2.Command) -> None:
        with contextlib.suppress(OSError):  # the reader will find the socket closed
            self._socket.send_bytes(command.SerializeToString())

    def _read(self) -> None:
        with contextlib.suppress(EOFError, OSError):
            while not (event := session_pb2.Event.FromString(self._socket.recv_bytes())).HasField("closed"):
                if event.HasField("debug_stop"):
                    self._on_stop(self, event.debug_stop)
                elif event.reply.HasField("error"):
                    self._replies.pop(event.reply.id).set_exception(wire.decode_error(event.reply.error))
                else:
                    self._replies.pop(event.reply.id).set_result(event.reply.debug)
        with self._lock:
            self.open = False
            self._socket.close()
        for future in self._replies.values():
            future.set_exception(ConnectionLost("the program has closed its session"))


class Stopped(NamedTuple):
    session: Attached
    stop: pb.Stop


class Printed(NamedTuple):
    stream: str  # stdout, stderr, or console for what the debugger itself has to say
    text: str


class Exited(NamedTuple):
    status: int  # minus the signal's number, if one ended it


Event = Stopped | Printed | Exited


@dataclass
class Point:
    """A breakpoint, or with `session`, a watchpoint."""

    id: int
    command: pb.Debug
    description: str
    session: Attached | None = None
    temporary: bool = False
    hits: int = 0
    resolved: pb.Resolved = field(default_factory=pb.Resolved)


class Inferior:
    def __init__(self, arguments: Sequence[str], post: Callable[[Event], object], *, capture: bool = False) -> None:
        """`arguments` are those of the `wavepool` command. Other threads `post` events; `capture` adds the output."""
        self.arguments = list(arguments)
        self.points: dict[int, Point] = {}
        self._post, self._capture = post, capture
        self._ids = itertools.count(1)
        self._sessions: list[Attached] = []
        self._process: subprocess.Popen[bytes] | None = None
        self._waiter: threading.Thread | None = None
        self._stop_at_entry = False
        self._lock = threading.RLock()
        self._folder = tempfile.TemporaryDirectory(prefix="wavepool-debug-")  # which only this user can enter
        self._listener = Listener(os.path.join(self._folder.name, "socket"), "AF_UNIX")
        threading.Thread(target=self._accept, daemon=True).start()

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self, *, at_entry: bool = False, cwd: str | None = None, env: Mapping[str, str] | None = None) -> None:
        """The program gets a process group of its own, so that Ctrl-C reaches the debugger alone."""
        self._stop_at_entry = at_entry
        output = subprocess.PIPE if self._capture else None
        process = self._process = subprocess.Popen(
            [sys.executable, "-m", "wavepool", *self.arguments],
            cwd=cwd,
            env={
                "TRITON_DEFAULT_BACKEND": "wavepool",
                **os.environ,
                **(env or {}),
                FRONT_END: str(self._listener.address),
            },
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        self._waiter = threading.Thread(target=self._await_exit, args=(process,), daemon=True)
        self._waiter.start()

    def kill(self) -> None:
        """Returns once Exited has been posted."""
        if self._process and self._waiter and self.running:
            for number in (signal.SIGTERM, signal.SIGKILL):
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(self._process.pid, number)
                self._waiter.join(3)
                if not self._waiter.is_alive():
                    break

    def close(self) -> None:
        self.kill()
        self._listener.close()
        self._folder.cleanup()

    def interrupt(self) -> None:
        with self._lock:
            self._stop_at_entry = not self._open_sessions()
            for session in self._open_sessions():
                session.request(pb.Debug(interrupt=pb.Interrupt()))

    def break_at(self, request: pb.SetBreakpoint, description: str, *, temporary: bool = False) -> Point:
        with self._lock:
            request.id = next(self._ids)
            point = Point(request.id, pb.Debug(set_breakpoint=request), description, temporary=temporary)
            for session in self._open_sessions():
                resolved = session.ask(point.command).resolved
                point.resolved = resolved if resolved.addresses else point.resolved
            self.points[point.id] = point
            return point

    def watch(self, session: Attached, request: pb.SetWatchpoint, description: str) -> Point:
        with self._lock:
            request.id = next(self._ids)
            point = Point(request.id, pb.Debug(set_watchpoint=request), description, session)
            session.ask(point.command)
            self.points[point.id] = point
            return point

    def remove(self, id: int) -> None:
        with self._lock:
            del self.points[id]
            for session in self._open_sessions():
                session.request(pb.Debug(remove=id))

    def _open_sessions(self) -> list[Attached]:
        self._sessions = [session for session in self._sessions if session.open]
        return self._sessions

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                session = Attached(self._listener.accept(), lambda *stopped: self._post(Stopped(*stopped)))
                with self._lock:
                    self._sessions.append(session)
                    self._prepare(session)

    def _prepare(self, session: Attached) -> None:
        for point in self.points.values():
            try:
                if not point.session:
                    session.ask(point.command)
            except Error as error:
                self._post(Printed("console", f"Breakpoint {point.id} cannot be set: {error}\n"))
        if self._stop_at_entry:
            self._stop_at_entry = False
            session.request(pb.Debug(interrupt=pb.Interrupt()))
        session.release()

    def _await_exit(self, process: "subprocess.Popen[bytes]") -> None:
        streams = {"stdout": process.stdout, "stderr": process.stderr}
        readers = [threading.Thread(target=self._relay, args=each, daemon=True) for each in streams.items() if each[1]]
        for reader in readers:
            reader.start()
        status = process.wait()
        for reader in readers:
            reader.join(1)  # a child of the program's may still hold the pipe
        self._post(Exited(status))

    def _relay(self, name: str, stream: IO[bytes]) -> None:
        for line in stream:
            self._post(Printed(name, line.decode(errors="replace")))
