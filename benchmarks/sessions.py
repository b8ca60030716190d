"""What a shared server costs per session, and what endless neighbours cost a small job."""

import contextlib
import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from measuring import Row, milliseconds

from service.harness import Server, small_job, start_endless

SESSIONS = 200
NEIGHBOURS = 4


def job_time(server: Server) -> float:
    """The median time to connect, load, launch, read back and close."""

    def job() -> None:
        with server.connect() as session:
            small_job(session)

    return statistics.median(milliseconds(job) for _ in range(21))


def measure() -> Iterator[Row]:
    with Server() as server:
        alone = job_time(server)
        with contextlib.ExitStack() as stack:
            for _ in range(NEIGHBOURS):
                start_endless(stack.enter_context(server.connect()), 4096)
            yield Row(f"a small job beside {NEIGHBOURS} endless kernels, against alone", job_time(server), alone)

        with contextlib.ExitStack() as stack, ThreadPoolExecutor(16) as pool:
            sessions = [stack.enter_context(each) for each in pool.map(lambda _: server.connect(), range(SESSIONS))]
            list(pool.map(small_job, sessions, range(SESSIONS)))
            name = f"PSS with {server.metric('wavepool_sessions'):.0f} sessions open, each result checked"
            yield Row(name, server.footprint()[0] / 2**20, most=4096, unit="MiB")
