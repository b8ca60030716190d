"""Copies that are made when signals allow."""

import contextlib
import threading
import time
from dataclasses import dataclass

from wavepool._runtimes.hsa.context import Context
from wavepool._runtimes.hsa.signals import Signal, Signals, Update
from wavepool._runtimes.hsa.status import Refusal
from wavepool._runtimes.process import Gone
from wavepool.errors import Error
from wavepool.v1 import session_pb2 as pb

_SMALL = 1 << 20

Span = tuple[int, int, int]
"""Destination, source and size."""


@dataclass(eq=False)
class _Job:
    spans: list[Span]
    after: list[Signal]
    completion: Signal | None


class Copies:
    def __init__(self, context: Context, signals: Signals) -> None:
        self._context, self._signals, self._transfers = context, signals, context.transfers
        self._jobs: list[_Job] = []
        self._engine: threading.Thread | None = None
        self.active = False

    def start(self, spans: list[Span], after: list[Signal], completion: Signal | None) -> None:
        for destination, source, size in spans:
            self._transfers.check(destination, size)
            self._transfers.check(source, size)
        job = _Job(spans, after, completion)
        with self._context.lock:
            # A small copy is done sooner than another thread could be woken for it.
            if self._jobs or self.active or not self._ready(job) or sum(span[2] for span in spans) > _SMALL:
                self._jobs.append(job)
                if self._engine is None:
                    self._engine = threading.Thread(target=self._serve, name="wavepool-copies", daemon=True)
                    self._engine.start()
                self._context.changed.notify_all()
                return
        self._run(job)

    @staticmethod
    def _ready(job: _Job) -> bool:
        job.after = [signal for signal in job.after if signal.alive and signal.value != 0]
        return not job.after

    def _serve(self) -> None:
        context = self._context
        with contextlib.suppress(Gone):
            while True:
                try:
                    with context.lock:
                        self.active = False
                        job = context.wait_until(lambda: next(filter(self._ready, self._jobs), None))
                        assert job
                        self._jobs.remove(job)
                        self.active = True
                    self._run(job)
                except (Error, Refusal) as error:
                    context.give_up(f"an asynchronous copy failed: {error}")
                    return

    def _run(self, job: _Job) -> None:
        started = time.monotonic_ns()
        for span in job.spans:
            self._transfers.copy(*span)
        with self._context.lock:
            if job.completion and job.completion.alive:
                job.completion.times = started, time.monotonic_ns()
                self._signals.update(job.completion, Update(pb.UpdateSignal.OPERATION_SUBTRACT, 1))
