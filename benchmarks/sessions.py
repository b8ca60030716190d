"""What a shared server costs per session, and what endless neighbours cost a small job.

PYTHONPATH=tests python benchmarks/sessions.py
"""

import contextlib
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from service.harness import Server, small_job, start_endless

SESSIONS = 200
NEIGHBOURS = 4


def job_seconds(server: Server) -> float:
    """The median time to connect, load, launch, read back and close."""
    times = []
    for _ in range(21):
        started = time.perf_counter()
        with server.connect() as session:
            small_job(session)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


with Server() as server:
    alone = job_seconds(server)
    with contextlib.ExitStack() as stack:
        for _ in range(NEIGHBOURS):
            start_endless(stack.enter_context(server.connect()), 4096)
        crowded = job_seconds(server)
    print(f"small job: {alone * 1e3:.0f} ms alone, {crowded * 1e3:.0f} ms beside {NEIGHBOURS} endless kernels", end="")
    print(f" ({crowded / alone:.1f} times)")

    with contextlib.ExitStack() as stack, ThreadPoolExecutor(16) as pool:
        started = time.perf_counter()
        sessions = [stack.enter_context(each) for each in pool.map(lambda _: server.connect(), range(SESSIONS))]
        list(pool.map(small_job, sessions, range(SESSIONS)))
        seconds = time.perf_counter() - started
        print(
            f"{server.metric('wavepool_sessions'):.0f} sessions open, each result right, in {seconds:.1f} s: "
            f"{server.footprint()[0] / 2**20:.0f} MiB of PSS in all"
        )
