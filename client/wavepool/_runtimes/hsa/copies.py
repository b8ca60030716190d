"""Copies and fills between the program's memory and the session's, at once or when signals allow."""

import contextlib
import threading
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from wavepool._runtimes.hsa.memory import Block
from wavepool._runtimes.hsa.signals import Signal, Update
from wavepool._runtimes.hsa.status import Refusal
from wavepool._runtimes.process import Gone
from wavepool.errors import Error
from wavepool.v1 import session_pb2 as pb

if TYPE_CHECKING:
    from wavepool._runtimes.hsa.runtime import Runtime

_PIECE = 16 << 20
_SMALL = 1 << 20

Span = tuple[int, int, int]
"""Destination, source and size."""


@dataclass(eq=False)
class _Job:
    spans: list[Span]
    after: list[Signal]
    completion: Signal | None


class Copies:
    def __init__(self, runtime: "Runtime") -> None:
        self._runtime, self._memory, self._process = runtime, runtime.memory, runtime.process
        self._jobs: list[_Job] = []
        self._engine: threading.Thread | None = None
        self.active = False

    def copy(self, destination: int, source: int, size: int) -> None:
        to, origin = self._memory.host_address(destination, size), self._memory.host_address(source, size)
        if to is None and origin is None and not (self._visible(destination) and self._visible(source)):
            self._on_device(destination, source, size)
            return
        if to is None and self._visible(destination):
            to = destination
        if origin is None and self._visible(source):
            origin = source
        buffer = memoryview(bytearray(min(size, _PIECE)))
        offsets = range(0, size, _PIECE)
        for offset in reversed(offsets) if to and origin and to > origin else offsets:  # The ranges may overlap.
            piece = buffer[: size - offset]
            if origin is None:
                self._runtime.session.read_into(source + offset, piece)
            else:
                self._process.read_into(origin + offset, piece)
            if to is None:
                self._runtime.session.write(destination + offset, piece)
            else:
                self._process.write(to + offset, piece)

    def fill(self, address: int, size: int, pattern: bytes) -> None:
        host = address if self._visible(address) else None
        if (host := self._memory.host_address(address, size) or host) is None:
            self._runtime.session.fill(address, size, pattern)
            return
        piece = memoryview(pattern * (min(size, _PIECE) // len(pattern)))
        for offset in range(0, size, _PIECE):
            self._process.write(host + offset, piece[: size - offset])

    def _visible(self, address: int) -> Block | None:
        block = self._memory.find(address)
        return block if block and block.shared else None

    def _on_device(self, destination: int, source: int, size: int) -> None:
        """Copying a host-visible end's mirror moves only what differs, and leaves nothing for a flush to send again."""
        returning = self._visible(destination)
        if block := returning or self._visible(source):
            self._memory.flush(block)
        runtime = self._runtime
        if size <= _SMALL and self._memory.find(destination) and self._memory.find(source) and not runtime.observed:
            # Both ranges have been checked, and whatever follows reaches the server later, so there is no need to wait.
            copy = pb.Copy(destination=destination, source=source, size=size)
            self._memory.pace(runtime.post(pb.Command(copy=copy)), max(size, 1024))
        else:
            runtime.session.copy(destination, source, size)
        if returning:
            self._memory.collect()

    def start(self, spans: list[Span], after: list[Signal], completion: Signal | None) -> None:
        for destination, source, size in spans:
            self._memory.host_address(destination, size)
            self._memory.host_address(source, size)
        job = _Job(spans, after, completion)
        with self._runtime.lock:
            # A small copy is done sooner than another thread could be woken for it.
            if self._jobs or self.active or not self._ready(job) or sum(span[2] for span in spans) > _SMALL:
                self._jobs.append(job)
                if self._engine is None:
                    self._engine = threading.Thread(target=self._serve, name="wavepool-copies", daemon=True)
                    self._engine.start()
                self._runtime.changed.notify_all()
                return
        self._run(job)

    @staticmethod
    def _ready(job: _Job) -> bool:
        job.after = [signal for signal in job.after if signal.alive and signal.value != 0]
        return not job.after

    def _serve(self) -> None:
        runtime = self._runtime
        with contextlib.suppress(Gone):
            while True:
                try:
                    with runtime.lock:
                        self.active = False
                        job = runtime.wait_until(lambda: next(filter(self._ready, self._jobs), None))
                        self._jobs.remove(job)
                        self.active = True
                    self._run(job)
                except (Error, Refusal) as error:
                    runtime.give_up(f"an asynchronous copy failed: {error}")
                    return

    def _run(self, job: _Job) -> None:
        started = time.monotonic_ns()
        for span in job.spans:
            self.copy(*span)
        with self._runtime.lock:
            if job.completion and job.completion.alive:
                job.completion.times = started, time.monotonic_ns()
                self._runtime.signals.update(job.completion, Update(pb.UpdateSignal.OPERATION_SUBTRACT, 1))
