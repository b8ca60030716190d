"""The gateway's end of the fork server: starting, watching and killing workers and translators.

Invariant: every Child's `exited` resolves, even if it never starts or the fork server dies first. In that case its
children become the gateway's own and carry on, and the next request starts a new fork server.
"""

import asyncio
import contextlib
import ctypes
import os
import signal
import socket
import time
from collections import deque
from typing import NamedTuple

import msgpack

from wavepool_server import logs
from wavepool_server.gateway.launch import Launched, launch

_PR_SET_CHILD_SUBREAPER = 36
_MAX_OUTPUT_BYTES = 1 << 16


class Exit(NamedTuple):
    clean: bool
    how: str
    """Completes "the process ..."."""


class Child:
    def __init__(self) -> None:
        self.pid: int | None = None
        self.exited: asyncio.Future[Exit] = asyncio.get_running_loop().create_future()
        self._killed = False
        self._cpu_seconds = 0.0

    def kill(self) -> None:
        self._killed = True
        if self.pid is not None and not self.exited.done():
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)

    async def wait(self) -> Exit:
        return await asyncio.shield(self.exited)

    def cpu_seconds(self) -> float:
        if self.pid is not None and not self.exited.done():
            with contextlib.suppress(OSError):
                self._cpu_seconds = time.clock_gettime((~self.pid << 3) | 2)  # as clock_getcpuclockid makes it
        return self._cpu_seconds

    def started(self, pid: int) -> None:
        self.pid = pid
        if self._killed:
            self.kill()

    def ended(self, status: int, cpu_seconds: float) -> None:
        self._cpu_seconds = max(self._cpu_seconds, cpu_seconds)
        how = f"exited with status {status}"
        if status == -signal.SIGKILL:
            how = "was killed by SIGKILL, from an operator or from the kernel for want of memory"
        elif status < 0:
            how = f"was killed by signal {-status} ({signal.strsignal(-status)})"
        self.exited.set_result(Exit(status == 0, how))


class _Request(NamedTuple):
    child: Child
    message: bytes
    descriptors: list[int]


class Processes:
    def __init__(self, launched: Launched, confined: bool) -> None:
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self._loop = asyncio.get_running_loop()
        self._confined = confined
        self._requests: deque[_Request] = deque()
        self._starting: Child | None = None
        self._children: dict[int, Child] = {}
        self._server: Launched | None = None
        self._ready = False
        self.fingerprint: asyncio.Future[bytes | None] = self._loop.create_future()
        """None if the fork server could not start."""
        self._adopt(launched)

    def spawn(self, role: str, arguments: dict[str, object], descriptors: list[int], **log_fields: object) -> Child:
        """Starts a process, and takes over the descriptors that it is to have."""
        child = Child()
        output, theirs = os.pipe()
        self._loop.add_reader(output, _Output(output, {"role": role, **log_fields}).read)
        message = msgpack.packb((role, arguments | {"confined": self._confined}))
        self._requests.append(_Request(child, message, [theirs, *descriptors]))
        self._send_next()
        return child

    def close(self) -> None:
        """Ends the fork server, which kills what is left."""
        if self._server:
            process, line = self._server
            self._loop.remove_reader(line)
            line.close()
            if not self._ready:
                process.kill()
            process.wait()

    def _adopt(self, launched: Launched) -> None:
        self._server = launched
        self._loop.add_reader(launched.line, self._receive, launched)

    def _send_next(self) -> None:
        """One request is out at a time, so the line never fills."""
        if not self._requests or self._starting:
            return
        if self._server is None:
            try:
                self._adopt(launch(self._confined))
            except OSError as error:
                self._fail_requests(str(error))
        elif self._ready:
            request = self._requests[0]
            try:
                socket.send_fds(self._server.line, [request.message], request.descriptors)
            except ConnectionError:
                return  # it has died, and the next one gets this request
            self._starting = self._take_request()

    def _take_request(self) -> Child:
        request = self._requests.popleft()
        for descriptor in request.descriptors:
            os.close(descriptor)
        return request.child

    def _fail_requests(self, reason: str) -> None:
        while self._requests:
            _fail(self._take_request(), reason)

    def _receive(self, server: Launched) -> None:
        try:
            message = server.line.recv(1 << 16)
        except BlockingIOError:
            return
        except ConnectionError:
            message = b""
        match msgpack.unpackb(message) if message else None:
            case ["ready", fingerprint]:
                self._ready = True
                if not self.fingerprint.done():
                    self.fingerprint.set_result(fingerprint)
            case ["started", pid] if self._starting:
                self._children[pid] = self._starting
                self._starting.started(pid)
                self._starting = None
            case ["failed", reason] if self._starting:
                _fail(self._starting, reason)
                self._starting = None
            case ["exited", pid, status, cpu_seconds]:
                self._children.pop(pid).ended(status, cpu_seconds)
            case _:
                self._lose(server)
        self._send_next()

    def _lose(self, server: Launched) -> None:
        self._loop.remove_reader(server.line)
        server.line.close()
        status = server.process.wait()
        if self.fingerprint.done():
            logs.error("the fork server died", status=status)
        else:
            self.fingerprint.set_result(None)
        if self._starting:
            _fail(self._starting, "the fork server died")
        if not self._ready:
            self._fail_requests("the fork server does not start")
        self._server, self._starting, self._ready = None, None, False
        while self._children:
            self._watch_orphan(*self._children.popitem())

    def _watch_orphan(self, pid: int, child: Child) -> None:
        try:
            reaped, status, usage = os.wait4(pid, os.WNOHANG)
        except ChildProcessError:
            child.exited.set_result(Exit(False, "ended along with the fork server"))
            return
        if reaped:
            child.ended(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime)
        else:
            self._loop.call_later(0.1, self._watch_orphan, pid, child)


def _fail(child: Child, reason: str) -> None:
    child.exited.set_result(Exit(False, f"could not be started: {reason}"))


class _Output:
    """Logs what a child prints, such as a traceback, up to a limit."""

    def __init__(self, descriptor: int, fields: dict[str, object]) -> None:
        self._descriptor = descriptor
        self._fields = fields
        self._room = _MAX_OUTPUT_BYTES

    def read(self) -> None:
        data = os.read(self._descriptor, _MAX_OUTPUT_BYTES)
        if not data:
            asyncio.get_running_loop().remove_reader(self._descriptor)
            os.close(self._descriptor)
        elif self._room > 0:
            logs.error("process output", **self._fields, text=data[: self._room].decode(errors="replace"))
            self._room -= max(len(data), 256)
