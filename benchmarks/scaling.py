"""Ten times the grid, or the code, should cost ten times the time; and the grid should cost no memory."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np
from measuring import TARGETS, Row, best_time, milliseconds

import wavepool
from service.harness import Server

SOURCE = r"""
#include <hip/hip_runtime.h>
extern "C" __global__ void wide(unsigned *out) {
  __shared__ unsigned tile[256];
  tile[threadIdx.x] = blockIdx.x * threadIdx.x;
  __syncthreads();
  if (tile[255 - threadIdx.x] == 1) *out = blockIdx.x;
}
extern "C" __global__ void lengthy(unsigned *out) {
  unsigned x = *out;
  asm volatile(".set n, 0\n.rept " LENGTH "\nv_xor_b32 %0, n + 100, %0\n.set n, n + 1\n.endr" : "+v"(x));
  *out = x;
}
"""
GRID, LENGTH = 1 << 24, 20_000


def build(target: str, length: int) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "scaling.hip").write_text(SOURCE)
        return wavepool.compile(Path(folder, "scaling.hip"), target=target, flags=[f'-DLENGTH="{length}"'])


def over_grid(server: Server, target: str, code: bytes, grid: int) -> tuple[float, float]:
    """The time, and the worker's peak memory in MiB."""
    with server.connect() as session:
        gpu, before = session.agent(target), server.pids("wp-worker")
        kernel, out = gpu.load(code).kernel("wide"), gpu.zeros(1, np.uint32)
        time = best_time(lambda: kernel.launch(grid, 256, [out]).wait())
        status = Path(f"/proc/{max(before)}/status").read_text()
        return time, int(status.split("VmHWM:")[1].split()[0]) / 1024


def over_code(server: Server, target: str, code: bytes) -> float:
    with server.connect() as session:
        gpu = session.agent(target)
        out = gpu.zeros(1, np.uint32)
        return milliseconds(lambda: gpu.load(code).kernel("lengthy").launch(1, 1, [out]).wait())


def measure() -> Iterator[Row]:
    with Server() as server:
        for target in TARGETS:
            short, long = build(target, LENGTH), build(target, 10 * LENGTH)
            small, large = (over_grid(server, target, short, grid) for grid in (GRID, 10 * GRID))
            yield Row(f"{target} ten times a grid of {GRID:,}", large[0], small[0], 12)
            yield Row(f"{target} the worker's peak memory for that", large[1], small[1], 1.1, "MiB")
            # Ten short runs last as long as a long one, and so meet as much of the host's noise.
            run = partial(over_code, server, target)
            rounds = [(mean(run(short) for _ in range(10)), run(long)) for _ in range(3)]
            few, many = map(min, zip(*rounds, strict=True))
            yield Row(f"{target} load and run ten times {LENGTH:,} instructions", many, few, 11)
