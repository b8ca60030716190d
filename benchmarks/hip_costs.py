"""What launches and copies cost a HIP program under `wavepool exec`, on a local server and over TCP.

Each figure is the best of several rounds, taken in turns with its baseline.
"""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from measuring import Row, milliseconds
from transport import ROUNDS, server

import wavepool

SOURCE = Path(__file__).with_suffix(".hip")
TARGET = "gfx90a"  # which Debian's hipcc knows too
WAVEPOOL = (sys.executable, "-m", "wavepool")


def programs(folder: Path) -> Iterator[tuple[str, Path]]:
    """Built for each runtime that there is."""
    compilers = {"our HIP": (*WAVEPOOL, "hipcc"), "AMD's HIP": (os.environ.get("HIPCC", "hipcc"),)}
    for number, (runtime, compiler) in enumerate(compilers.items()):
        if shutil.which(compiler[0]):
            build = [*compiler, "-O2", f"--offload-arch={TARGET}", str(SOURCE), "-o", str(folder / str(number))]
            subprocess.run(build, check=True, env=os.environ | {"HIP_PLATFORM": "amd"})
            yield runtime, folder / str(number)


@contextlib.contextmanager
def running(program: Path, url: str | None) -> Iterator[Callable[[str], float]]:
    command = [*WAVEPOOL, "exec", *(["--url", url] if url else []), "--", str(program)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def time(name: str) -> float:
            assert process.stdin and process.stdout
            print(name, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield time


def best(*timers: Callable[[], float]) -> list[float]:
    return [min(times) for times in zip(*([timer() for timer in timers] for _ in range(ROUNDS)), strict=True)]


def measure_one(name: str, program: Path, url: str | None) -> Iterator[Row]:
    with wavepool.connect(url, progress=False) as session, running(program, url) as time:
        empty = session.agent(TARGET).load(program).kernel("empty")

        def from_python() -> None:
            for _ in range(1000):
                empty.launch(1, 1).wait()

        python, waited, queued = best(
            partial(milliseconds, from_python), *(partial(time, x) for x in ("waited", "queued"))
        )
        yield Row(f"{name}: launch and wait, against Python's", waited / 1000, python / 1000, 2)
        yield Row(f"{name}: queued launch, against that", queued / 10_000, waited / 1000, 0.2)
        time("pin")
        yield Row(f"{name}: the wait beside 256 MiB pinned", best(partial(time, "waited"))[0] / 1000, waited / 1000, 2)
        if url is None:
            kinds = ("upload", "download", "pinned-upload", "pinned-download")
            memcpy, *copies = best(*(partial(time, kind) for kind in ("memcpy", *kinds)))
            for kind, ours in zip(kinds, copies, strict=True):
                yield Row(f"{name}: {kind} of 64 MiB, against memcpy", ours, memcpy, 3)


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, server(*WAVEPOOL[1:], "serve", "--listen=127.0.0.1:0") as url:
        for runtime, program in programs(Path(folder)):
            yield from measure_one(f"{runtime}, local", program, None)
            yield from measure_one(f"{runtime}, TCP", program, url)
