"""The shared translators: two lanes of processes, so that a small urgent job never waits behind an optimiser.

Invariant: a process has one job at a time, and a lane runs a job once however many sessions ask for it. A free
process goes to the waiting session that has had the least of the lane's time. Only translators' results are cached.
"""

import asyncio
import functools
import socket
from collections import deque
from collections.abc import Callable
from typing import NamedTuple, cast

import msgpack

from wavepool_server import logs
from wavepool_server.gateway.processes import Processes
from wavepool_server.translator import link
from wavepool_server.translator.cache import CodeCache

# LLVM leaks a little with each compile.
JOBS_PER_PROCESS = 2000
JOB_SECONDS = 120.0
_MAX_BACKLOG_BYTES = 256 << 20
_JOB_OVERHEAD_BYTES = 1024

Deliver = Callable[[bytes | str], None]  # takes object code, or the reason why there is none


class _Job(NamedTuple):
    key: str
    data: bytes
    deliver: Deliver


class _Process:
    def __init__(self, processes: Processes) -> None:
        self._line, theirs = socket.socketpair()
        self._line.setblocking(False)
        self._incoming = link.unpacker()
        self.child = processes.spawn("translator", {}, [theirs.detach()])
        self.jobs = 0

    async def run(self, job: bytes) -> link.Answer:
        loop = asyncio.get_running_loop()
        self.jobs += 1
        await loop.sock_sendall(self._line, msgpack.packb(job))
        while (answer := next(self._incoming, None)) is None:
            data = await loop.sock_recv(self._line, 1 << 16)
            if not data:
                raise ConnectionResetError
            self._incoming.feed(data)
        return link.Answer(*answer)

    def close(self) -> None:
        self._line.close()
        self.child.kill()


class _Lane:
    def __init__(self, pool: "TranslatorPool", width: int) -> None:
        self._pool = pool
        self._width = width
        self._idle: list[_Process] = []
        self._queues: dict[Account, deque[_Job]] = {}
        self._running: dict[str, list[Deliver]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        # Each session's time on this lane. One that arrives or returns starts level with the last one served.
        self._spent: dict[Account, float] = {}
        self._level = 0.0

    def add(self, account: "Account", job: _Job) -> None:
        if account not in self._queues:
            self._queues[account] = deque()
            self._spent[account] = max(self._spent.get(account, 0.0), self._level)
        self._queues[account].append(job)
        self._advance()

    def forget(self, account: "Account") -> None:
        self._queues.pop(account, None)
        self._spent.pop(account, None)

    def _advance(self) -> None:
        while self._queues and len(self._running) < self._width:
            account = min(self._queues, key=self._spent.__getitem__)
            self._level = self._spent[account]
            job = self._queues[account].popleft()
            if not self._queues[account]:
                del self._queues[account]
            if job.key in self._running:
                self._running[job.key].append(job.deliver)
            elif (code := self._pool.cache.get(job.key)) is not None:
                job.deliver(code)
            else:
                self._running[job.key] = [job.deliver]
                task = asyncio.create_task(self._run(account, job))
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)

    async def _run(self, account: "Account", job: _Job) -> None:
        try:
            result, seconds = await self._translate(job.data)
        except OSError as error:
            result, seconds = f"no translator could be started: {error}", 0.0
        account.cpu_seconds += seconds
        if account in self._spent:
            self._spent[account] += seconds
        self._pool.seconds += seconds
        self._pool.outcomes["failed" if isinstance(result, str) else "translated"] += 1
        if isinstance(result, str):
            logs.error("translation failed", session=account.session, reason=result)
        else:
            self._pool.cache.remember(job.key, result)
        for deliver in self._running.pop(job.key):
            deliver(result)
        self._advance()
        if isinstance(result, bytes):  # once the next job is on its way
            asyncio.get_running_loop().call_soon(self._pool.cache.put, job.key, result)

    async def _translate(self, job: bytes) -> link.Answer:
        """A job whose process dies gets one more, since the death may be none of its doing."""
        seconds = 0.0
        for retry in (False, True):
            process = self._idle.pop() if self._idle and not retry else _Process(self._pool.processes)
            before = process.child.cpu_seconds()
            try:
                async with asyncio.timeout(JOB_SECONDS):
                    answer = await process.run(job)
            except TimeoutError:
                process.close()
                return link.Answer(f"it took more than {JOB_SECONDS:g} s", process.child.cpu_seconds() - before)
            except (ConnectionError, ValueError, msgpack.UnpackException):
                process.close()
                failure = f"the translator process {(await process.child.wait()).how}"
                seconds += process.child.cpu_seconds() - before
                self._pool.deaths += 1
                logs.warning("translator died", reason=failure)
                continue
            if process.jobs < JOBS_PER_PROCESS and len(self._idle) < self._width:
                self._idle.append(process)
            else:
                process.close()
            return answer
        return link.Answer(failure, seconds)


class TranslatorPool:
    def __init__(self, processes: Processes, cache: CodeCache, width: int) -> None:
        self.processes = processes
        self.cache = cache
        self.lanes = {link.URGENT: _Lane(self, width), link.BACKGROUND: _Lane(self, width)}
        self.outcomes = {"cached": 0, "translated": 0, "failed": 0}
        self.seconds = 0.0
        self.deaths = 0


class Account(asyncio.Protocol):
    """The gateway's end of one worker's line. A worker that breaks the line's rules loses the line."""

    _transport: asyncio.Transport

    def __init__(self, pool: TranslatorPool, session: str) -> None:
        self._pool = pool
        self._incoming = link.unpacker()
        self._backlog_bytes = 0
        self.session = session
        self.cpu_seconds = 0.0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        for lane in self._pool.lanes.values():
            lane.forget(self)

    def data_received(self, data: bytes) -> None:
        try:
            self._incoming.feed(data)
            for lane, jobs in self._incoming:
                if lane == link.URGENT:
                    self._fetch(jobs)
                else:
                    for job in jobs:
                        self._request(lane, job, functools.partial(self._send, lane, job))
        except (ValueError, TypeError, KeyError, msgpack.UnpackException) as error:
            logs.error("a worker misused its line to the translators", session=self.session, reason=repr(error))
            self._transport.abort()

    def _fetch(self, jobs: list[bytes]) -> None:
        results: dict[int, bytes | str] = {}

        def deliver(index: int, result: bytes | str) -> None:
            results[index] = result
            if len(results) == len(jobs):
                self._send(link.URGENT, None, [results[i] for i in range(len(jobs))])

        if not jobs:
            self._send(link.URGENT, None, [])
        for index, job in enumerate(jobs):
            self._request(link.URGENT, job, functools.partial(deliver, index))

    def _request(self, lane: int, job: bytes, deliver: Deliver) -> None:
        key = self._pool.cache.key(job)
        if (code := self._pool.cache.get(key)) is not None:
            self._pool.outcomes["cached"] += 1
            deliver(code)
            return
        weight = len(job) + _JOB_OVERHEAD_BYTES
        if self._backlog_bytes + weight > _MAX_BACKLOG_BYTES:
            deliver("the session has too many translations waiting")
            return

        def settle(result: bytes | str) -> None:
            self._backlog_bytes -= weight
            deliver(result)

        self._backlog_bytes += weight
        self._pool.lanes[lane].add(self, _Job(key, job, settle))

    def _send(self, *message: object) -> None:
        if self._transport.is_closing():
            return
        self._transport.write(msgpack.packb(message))
        if self._transport.get_write_buffer_size() > _MAX_BACKLOG_BYTES:
            self._transport.abort()
