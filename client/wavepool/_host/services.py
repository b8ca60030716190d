"""Answers the server's requests.

Invariant: each service, standard input and the files have one thread each, which takes its requests in order. So a
handler never runs twice at once, and one that is slow holds up only its own callers.
"""

import asyncio
import inspect
import os
import queue
import threading
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import IO, TextIO

from wavepool._host.files import STDIN, Files
from wavepool._host.output import DeviceOutput
from wavepool.errors import Error, InvalidArgument
from wavepool.v1.session_pb2 import HostCall, HostReply, HostRequest, HostResult, Output

MAX_REPLY_BYTES = 1 << 20
_MOST_CAUSES = 64
_IDLE_SECONDS = 5.0

Handler = Callable[[bytes], bytes | bytearray | memoryview | Awaitable[bytes | bytearray | memoryview]]
"""A host service: from a request to its reply."""

in_handler = ContextVar("in_handler", default=False)
"""True inside a service's handler, which must not wait for the launches so far: its caller is one of them."""


class _Answer:
    """A reply being put together, perhaps by several threads, since the lanes of a wave may call different services."""

    def __init__(self, request: HostRequest, parts: int) -> None:
        self.request = request
        self.results = [HostResult()] * len(request.calls)
        self.parts = parts
        self.failed = False


class HostServices:
    def __init__(
        self,
        send: Callable[[HostReply], None],
        stdin: IO[str] | IO[bytes] | None = None,
        stdout: TextIO | None = None,
        stderr: TextIO | None = None,
        files: str | os.PathLike[str] | None = None,
    ) -> None:
        self._send = send
        self._outputs = {1: DeviceOutput(stdout, "stdout"), 2: DeviceOutput(stderr, "stderr")}
        self._files = Files(files, stdin)
        self._handlers: dict[int, tuple[Handler, asyncio.AbstractEventLoop | None]] = {}
        self._lock = threading.Lock()
        self._lines: dict[int | str, queue.SimpleQueue[tuple[_Answer, list[int]] | None]] = {}
        self._causes: dict[int, BaseException] = {}
        self._closed = False

    def register(self, opcode: int, handler: Handler, loop: asyncio.AbstractEventLoop | None = None) -> None:
        if not hasattr(opcode, "__index__") or not 0 <= opcode <= 0xFFFF:
            raise InvalidArgument(f"a host service's opcode must be an integer from 0 to 65535, not {opcode!r}")
        if not callable(handler):
            raise InvalidArgument(f"the handler of host service {opcode} must be callable, not {handler!r}")
        self._handlers[int(opcode)] = (handler, loop)

    def output(self, message: Output) -> None:
        self._outputs[2 if message.stream == 2 else 1].write(message.data)

    def request(self, request: HostRequest) -> None:
        parts: dict[int | str, list[int]] = {}
        for index, call in enumerate(request.calls):
            name = call.handle if call.operation == HostCall.SERVICE else "stdin" if call.handle == STDIN else "files"
            parts.setdefault(name, []).append(index)
        answer = _Answer(request, len(parts))
        with self._lock:
            for name, indices in parts.items():
                if name not in self._lines:
                    self._lines[name] = queue.SimpleQueue()
                    threading.Thread(target=self._work, args=(name,), name=f"wavepool-host-{name}", daemon=True).start()
                self._lines[name].put((answer, indices))

    def cause(self, request_id: int) -> BaseException | None:
        return self._causes.get(request_id)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for line in self._lines.values():
                line.put(None)
        for output in self._outputs.values():
            output.write(b"", final=True)
        self._files.close()

    def _work(self, name: int | str) -> None:
        in_handler.set(True)  # an async handler's task inherits this
        line = self._lines[name]
        while True:
            try:
                item = line.get(timeout=_IDLE_SECONDS)
            except queue.Empty:
                with self._lock:
                    if line.empty():
                        del self._lines[name]
                        return
                continue
            if item is None or self._closed:
                return
            if reply := self._answer(*item):
                try:
                    self._send(reply)
                except Error:
                    return  # the session has ended

    def _answer(self, answer: _Answer, indices: list[int]) -> HostReply | None:
        request = answer.request
        for index in indices:
            call = request.calls[index]
            try:
                answer.results[index] = (
                    self._serve(call) if call.operation == HostCall.SERVICE else self._files.do(call)
                )
            except BaseException as error:  # even SystemExit, or the wave would wait for ever
                return self._fail(answer, call, error)
        with self._lock:
            answer.parts -= 1
            return None if answer.parts else HostReply(id=request.id, results=answer.results)

    def _fail(self, answer: _Answer, call: HostCall, error: BaseException) -> HostReply | None:
        with self._lock:
            if answer.failed:
                return None
            answer.failed = True
            self._causes[answer.request.id] = error
            if len(self._causes) > _MOST_CAUSES:
                del self._causes[next(iter(self._causes))]
        what = f"host service {call.handle}" if call.operation == HostCall.SERVICE else "a file operation"
        message = f"{what} failed: {type(error).__name__}: {error}"[:4096]
        return HostReply(id=answer.request.id, error=message.encode(errors="replace").decode())

    def _serve(self, call: HostCall) -> HostResult:
        if call.handle not in self._handlers:
            raise LookupError(f"no handler is registered for opcode {call.handle}; see session.host_service")
        handler, loop = self._handlers[call.handle]
        reply: object = handler(call.data)
        if inspect.isawaitable(reply):
            reply = _wait_for(reply, loop)
        if not isinstance(reply, bytes | bytearray | memoryview):
            raise TypeError(f"the handler must return bytes, not {type(reply).__name__}")
        data = bytes(reply)
        if len(data) > MAX_REPLY_BYTES:
            raise ValueError(f"the reply has {len(data):,} bytes, and the limit is {MAX_REPLY_BYTES:,}")
        return HostResult(value=len(data), data=data[: call.number])


def _wait_for(awaitable: Awaitable[object], loop: asyncio.AbstractEventLoop | None) -> object:
    async def wait() -> object:
        return await awaitable

    return asyncio.run_coroutine_threadsafe(wait(), loop).result() if loop else asyncio.run(wait())
