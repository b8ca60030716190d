"""Accepts the program's processes and threads, and routes their calls.

Invariant: each connection has a thread of its own here. A process's first connection carries no calls: it stays open
until the process ends or executes another program, and then its runtime is closed.
"""

import contextlib
import dataclasses
import itertools
import socket
import sys
import threading
import traceback
from pathlib import Path

from wavepool._runtimes.hsa.calls import CALLS, Caller
from wavepool._runtimes.hsa.helper import Helper
from wavepool._runtimes.hsa.process import CALL, Gone, Process, Thread
from wavepool._runtimes.hsa.runtime import Options, Runtime
from wavepool._runtimes.hsa.status import Refusal, Status
from wavepool.errors import ConnectionLost, Error, InvalidArgument, OutOfMemory, QuotaExceeded

_CLOSE_SECONDS = 10.0


class _Client:
    def __init__(self, service: "Service", process: Process) -> None:
        self._service, self.process = service, process
        self.helper: Helper
        self._runtime: Runtime | None = None
        self._references = 0
        self._lock = threading.Lock()

    def answer(self, thread: Thread, name: str, arguments: list[int]) -> int:
        try:
            return self._route(thread, name, arguments) or 0
        except Refusal as refusal:
            status, reason = refusal.status, refusal.reason
        except Error as error:
            status, reason = _status(error), f"{type(error).__name__}: {error}"
            if self._runtime and self._runtime.connection.error:
                return status  # The runtime reports a lost session, once.
        except Gone:
            return Status.NOT_INITIALIZED
        except Exception:
            status, reason = Status.FATAL, f"internal error\n{traceback.format_exc()}"
        if reason:
            self.helper.say(f"{name}: {reason}")
        if name.startswith("signal_") and self._runtime:  # These have no status to return.
            self.helper.abort()
        return status

    def _route(self, thread: Thread, name: str, arguments: list[int]) -> int | None:
        if function := CALLS.get(name):
            if self._runtime is None:
                return Status.NOT_INITIALIZED
            caller = Caller(thread, self.process, self._runtime)
            return function(caller, *arguments[: function.__code__.co_argcount - 1])
        if name == "lend_thread":
            self.process.play(thread, arguments[0])
        elif name == "hsa_init":
            self._initialise(thread)
        elif name == "hsa_shut_down":
            self._shut_down(thread)
        elif name == "hsa_status_string":
            self._describe(*arguments[:2])
        else:
            raise Refusal(Status.ERROR, "this call is not implemented")
        return None

    def _initialise(self, thread: Thread) -> None:
        with self._lock:
            if not self._references:
                self._runtime = Runtime(self.process, self.helper, thread, self._service.next_options())
            self._references += 1

    def _shut_down(self, thread: Thread) -> None:
        with self._lock:
            if not self._references:
                raise Refusal(Status.NOT_INITIALIZED)
            self._references -= 1
            if not self._references:
                self._close_runtime(thread)

    def _describe(self, number: int, result: int) -> None:
        try:
            status = Status(number)
        except ValueError:
            raise Refusal(Status.INVALID_ARGUMENT) from None
        self.process.pack("Q", result, self.helper.constant(f"{status.c_name}: {status.text}"))

    def _close_runtime(self, thread: Thread | None) -> None:
        runtime, self._runtime = self._runtime, None
        if runtime:
            runtime.close(thread)

    def close(self) -> None:
        if not self._lock.acquire(timeout=_CLOSE_SECONDS):  # An hsa_init may be waiting for a place on a full server.
            return
        try:
            self._close_runtime(None)
        except Error as error:
            print(f"wavepool: {type(error).__name__}: {error}", file=sys.stderr)
        finally:
            self._lock.release()


def _status(error: Error) -> Status:
    if isinstance(error, OutOfMemory | QuotaExceeded):
        return Status.OUT_OF_RESOURCES
    if isinstance(error, ConnectionLost):
        return Status.FATAL
    return Status.INVALID_ARGUMENT if isinstance(error, InvalidArgument) else Status.ERROR


class Service:
    def __init__(self, listener: socket.socket, options: Options) -> None:
        self._listener, self._options = listener, options
        self._clients: dict[int, _Client] = {}
        self._numbers = itertools.count(1)
        self._sessions = itertools.count(1)
        threading.Thread(target=self._accept, name="wavepool-accept", daemon=True).start()

    def close(self) -> None:
        """End every session, so that traces and profiles are complete."""
        for client in list(self._clients.values()):
            client.close()

    def next_options(self) -> Options:
        """The first session writes the trace that was asked for, and later ones `name.2.json` and so on."""
        number, trace = next(self._sessions), self._options.session.get("trace")
        if number == 1 or trace is None:
            return self._options
        numbered = Path(trace).with_suffix(f".{number}{Path(trace).suffix}")
        return dataclasses.replace(self._options, session=self._options.session | {"trace": numbered})

    def _accept(self) -> None:
        while True:
            try:
                link, _ = self._listener.accept()
            except OSError as error:
                if self._listener.fileno() >= 0:
                    print(f"wavepool: cannot accept another of the program's threads: {error}", file=sys.stderr)
                    self._listener.close()
                return
            threading.Thread(target=self._serve, args=(link,), name="wavepool-caller", daemon=True).start()

    def _serve(self, link: socket.socket) -> None:
        with link, contextlib.suppress(Gone, ConnectionError):
            frame, files, _, _ = socket.recv_fds(link, CALL.size, 2, socket.MSG_CMSG_CLOEXEC)
            if len(frame) != CALL.size:
                return
            number, helpers, pid, *_ = CALL.unpack(frame)
            if files:
                self._attach(link, _Client(self, Process(pid, helpers, *files)))
            elif client := self._clients.get(number):
                Thread(link, client.answer).serve(frame)

    def _attach(self, link: socket.socket, client: _Client) -> None:
        number, thread = next(self._numbers), Thread(link, client.answer)
        self._clients[number] = client
        try:
            thread.finish(number)  # From now on the process knows its number, which new threads need.
            client.helper = Helper(client.process, thread)
            with contextlib.closing(client.helper):
                thread.finish(0)
                link.recv(1)
        finally:
            client.close()
            del self._clients[number]
