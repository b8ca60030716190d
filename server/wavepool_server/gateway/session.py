"""One stream: its wait for a place, its worker, and the relay between the two.

Invariant: whatever ends the session does so through `end`, and the first reason stands. Each direction buffers
little, so a slow reader slows its writer and costs the gateway no more memory. The place is given back only
when the worker has exited.
"""

import asyncio
import contextlib
import dataclasses
import os
import socket
import time

import grpc

from wavepool.errors import ConnectionLost, Error, QuotaExceeded
from wavepool_server import logs
from wavepool_server.gateway.admission import Admission
from wavepool_server.gateway.frames import Frames
from wavepool_server.gateway.processes import Child
from wavepool_server.gateway.sharing import Holder, SharedFiles
from wavepool_server.gateway.tokens import Token
from wavepool_server.gateway.translators import Account, TranslatorPool
from wavepool_server.ledger import Ledger
from wavepool_server.settings import LIMITS, Settings, available_cores

_HEARTBEAT_SECONDS = 5.0
# Until a session is open its client does not know how often to send heartbeats, and does so every 2 s.
_OPENING_PATIENCE_SECONDS = 10.0


@dataclasses.dataclass(frozen=True)
class Ending:
    reason: str
    """One word, for logs and metrics."""
    error: Error | None = None


class Session:
    def __init__(
        self,
        context: grpc.aio.ServicerContext,
        token: Token,
        settings: Settings,
        admission: Admission,
        translators: TranslatorPool,
        files: SharedFiles,
    ) -> None:
        self.id = os.urandom(8).hex()
        self.token = token
        self.peer: str = context.peer()
        self.tenant = admission.tenant(token.name)
        self.settings = dataclasses.replace(settings, **token.limits)
        self.worker: Child | None = None
        self.ledger = Ledger()
        self.cpu_seconds = 0.0
        self.load = 0.0
        self.clogged = False
        """It ended with a message that the client had not taken."""
        self.born = time.monotonic()
        self._context = context
        self._admission = admission
        self._translators = translators
        self._files = files
        self._account = Account(translators, self.id)
        self._ending: asyncio.Future[Ending] = asyncio.get_running_loop().create_future()
        self._heartbeat_seconds = min(_HEARTBEAT_SECONDS, settings.heartbeat_timeout / 4)
        self._write_lock = asyncio.Lock()
        self._counted = {"dispatches": 0, "faults": 0}
        self._opened = self._listening = self._spoke = False
        # Seconds, counted by `check` rather than read off a clock, so that a stall of the gateway's blames nobody.
        self._silent = self._deaf = self.idle = 0.0

    def end(self, reason: str, error: Error | None = None) -> None:
        if not self._ending.done():
            self._ending.set_result(Ending(reason, error))

    async def run(self) -> Ending:
        ours, theirs = socket.socketpair()
        with contextlib.ExitStack() as stack:
            stack.enter_context(theirs)
            _, frames = await asyncio.get_running_loop().create_unix_connection(Frames, sock=ours)
            stack.callback(frames.abort)
            for part in (self._serve(frames, theirs), self._relay_requests(frames), self._send_heartbeats()):
                task = asyncio.create_task(part)
                task.add_done_callback(self._notice_failure)
                stack.callback(task.cancel)
            try:
                await asyncio.shield(self._ending)
            finally:
                self.end("disconnected")
                self.clogged = self._write_lock.locked()
                if self.worker:
                    self.worker.kill()
        if self.worker:
            await self.worker.wait()  # so that a client which is told of the end finds its quota free
        return self.ending

    @property
    def ending(self) -> Ending:
        return self._ending.result() if self._ending.done() else Ending("disconnected")

    def check(self, seconds: float) -> None:
        """Applies the limits on time, `seconds` after the last check."""
        settings = self.settings
        self._silent += seconds * self._listening
        self._deaf += seconds * self._write_lock.locked()
        patience = settings.heartbeat_timeout
        if self._silent > (patience if self._opened else max(patience, _OPENING_PATIENCE_SECONDS)):
            self.end("silent", ConnectionLost(f"the client sent nothing for {patience:g} s (--heartbeat-timeout)"))
        if self._deaf > patience:
            self.end("deaf", ConnectionLost(f"the client read nothing for {patience:g} s (--heartbeat-timeout)"))
        if self.worker is None or self.worker.exited.done():
            return
        before = self.cpu_seconds
        refusal = self._settle(self.worker)
        self.load = (self.cpu_seconds - before) / seconds
        busy = self.load > 1e-6  # an idle worker sleeps, and on a crowded server a busy one may get very little
        self.idle = 0.0 if busy else self.idle + seconds
        if self.cpu_seconds > settings.session_cpu:
            refusal = QuotaExceeded(f"the session has used its {settings.session_cpu:g} s of CPU time (--session-cpu)")
            self.end("cpu", refusal)
        elif refusal and busy:
            self.end("cpu", refusal)
        elif self.idle > settings.idle_timeout + seconds:
            self.end("idle", QuotaExceeded(f"the session was idle for {settings.idle_timeout:g} s (--idle-timeout)"))

    def _settle(self, worker: Child) -> QuotaExceeded | None:
        """Adds what has been used since the last call to the token's totals."""
        for kind, before in self._counted.items():
            self._counted[kind] = max(before, self.ledger.read(kind))
            self.tenant.totals[kind] += self._counted[kind] - before
        used = worker.cpu_seconds() + self._account.cpu_seconds - self.cpu_seconds
        self.cpu_seconds += used
        return self.tenant.spend(used, self.settings)

    def _notice_failure(self, task: asyncio.Task[None]) -> None:
        try:
            task.result()
        except QuotaExceeded as error:
            self.end("refused", error)
        except (asyncio.CancelledError, grpc.aio.BaseError):
            self.end("disconnected")
        except Exception as error:
            logs.exception("session failed", session=self.id)
            self.end("failed", ConnectionLost(f"the server failed: {error}"))

    async def _serve(self, frames: Frames, theirs: socket.socket) -> None:
        place = await self._admission.admit(self.tenant, self.settings)
        try:
            worker, line = self._start_worker(place, frames, theirs)
        except BaseException:
            self._admission.release(self.tenant, place)
            raise
        with contextlib.ExitStack() as stack:
            stack.callback(worker.kill)
            transport, _ = await asyncio.get_running_loop().create_unix_connection(lambda: self._account, sock=line)
            stack.callback(transport.abort)
            while (message := await frames.receive()) is not None:
                self._opened, self.idle = True, 0.0
                await self._write(message)
            clean, how = await worker.wait()
        if clean:
            self.end("closed")
        else:
            self.end("crashed", ConnectionLost(f"the worker process of session {self.id} {how}"))

    def _start_worker(self, place: int, frames: Frames, theirs: socket.socket) -> tuple[Child, socket.socket]:
        settings = self.settings
        self.ledger = Ledger(settings, self.tenant.page, place)
        cores = available_cores()
        arguments = {
            "row": place,
            "limits": {name: getattr(settings, name) for name in LIMITS},
            "session": {
                "session_id": self.id,
                "threads": settings.threads,
                "contested_cores": cores if cores <= min(settings.threads, settings.translators) else None,
                "tier": settings.tier,
                "strict_translation": settings.strict_translation,
                "compute_units": settings.compute_units,
                "max_object_bytes": settings.object_size,
                "heartbeat_seconds": self._heartbeat_seconds,
            },
        }
        line, their_line = socket.socketpair()
        page = os.dup(self.tenant.page_descriptor)
        holder = Holder(self._files, self.token.name, self.ledger.memory_limit, frames)
        descriptors = [theirs.detach(), their_line.detach(), page, holder.their_line]
        worker = self.worker = self._translators.processes.spawn("worker", arguments, descriptors, session=self.id)

        def leave(_: object) -> None:
            holder.close()
            self._settle(worker)
            self.ledger.clear()
            self.ledger = Ledger()
            self._admission.release(self.tenant, place)

        worker.exited.add_done_callback(leave)
        self.tenant.totals["sessions"] += 1
        waited = round(time.monotonic() - self.born, 3)
        logs.info("session opened", session=self.id, token=self.token.name, peer=self.peer, waited_seconds=waited)
        return worker, line

    async def _relay_requests(self, frames: Frames) -> None:
        while True:
            self._listening = True
            message = await self._context.read()
            self._silent = 0.0
            if message is grpc.aio.EOF:
                return frames.finish_sending()
            if message:
                self._listening, self.idle = False, 0.0
                await frames.send(message)

    async def _send_heartbeats(self) -> None:
        while True:
            self._spoke = False
            await asyncio.sleep(self._heartbeat_seconds / 2)
            if not self._spoke:
                await self._write(b"")

    async def _write(self, message: bytes) -> None:
        async with self._write_lock:
            await self._context.write(message)
        self._spoke, self._deaf = True, 0.0
