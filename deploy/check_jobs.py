"""Runs checked jobs against $WAVEPOOL_URL for check.sh. Any failure is an exception.

With `--drain PID`, clients keep opening sessions while that replica drains, and then one client freezes.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import wavepool

SOURCE = """
#include <hip/hip_runtime.h>
__global__ void scale(int *data, int by) { data[blockIdx.x * blockDim.x + threadIdx.x] *= by; }
"""


def job(session: wavepool.Session, code: bytes, by: int) -> None:
    gpu, values = session.agent("gfx942"), np.arange(4096, dtype=np.int32)
    data = gpu.array(values)
    gpu.load(code).kernel("scale").launch(4096, 256, [data, by]).wait()
    np.testing.assert_array_equal(data.numpy(), values * by)


def keep_busy(code: bytes, stop: threading.Event) -> int:
    jobs = 0
    while not stop.wait(0.05):
        with wavepool.connect() as session:
            job(session, code, jobs)
        jobs += 1
    return jobs


def drain(code: bytes, replica: int) -> None:
    stop = threading.Event()
    held = [wavepool.connect() for _ in range(4)]  # spread over both replicas
    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(keep_busy, code, stop) for _ in range(4)]
        try:
            time.sleep(3)
            os.kill(replica, signal.SIGTERM)
            time.sleep(6)
            assert Path(f"/proc/{replica}/exe").exists(), "the replica did not wait for its sessions"
            for session in held:
                with session:
                    job(session, code, 7)
            time.sleep(3)
        finally:
            stop.set()
    print(f"{sum(client.result() for client in clients) + len(held)} jobs across a drain, none failed")


def freeze_a_client() -> None:
    """The proxy goes on answering pings for it, so only the session's own heartbeat can tell."""
    script = "import wavepool; session = wavepool.connect(); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        assert client.stdout and client.stdout.readline()
        client.send_signal(signal.SIGSTOP)
        time.sleep(7)
        client.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--drain", type=int, metavar="PID")
    replica = parser.parse_args().drain
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "scale.hip")
        source.write_text(SOURCE)
        code = wavepool.compile(source, target="gfx942")
    with wavepool.connect() as session:
        job(session, code, 3)
    print("a kernel ran, with the right result")
    if replica:
        drain(code, replica)
        freeze_a_client()


if __name__ == "__main__":
    main()
