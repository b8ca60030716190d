"""What it costs to reach a breakpoint in the last workgroup of a large grid, against the plain run."""

from collections.abc import Iterator

import numpy as np
from measuring import TARGETS, Row, best_time

import wavepool

GROUPS, SIZE = 8192, 256
SOURCE = """#include <hip/hip_runtime.h>
extern "C" __global__ void loop(float *x, int rounds) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float value = x[i];
  for (int k = 0; k < rounds; k++) value = value * 0.5f + k;
  x[i] = value;
}
extern "C" __global__ void gather(float *x, int rounds) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float value = 0;
  for (int k = 0; k < rounds; k++) value += x[(i + 64 * k) % (1 << 20)];
  x[(1 << 21) + i] = value;
}
extern "C" __global__ void scale(float *x, int factor) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] *= factor;
}
extern "C" __global__ void reduce(float *x, int rounds) {
  __shared__ float tile[256];
  tile[threadIdx.x] = x[blockIdx.x * blockDim.x + threadIdx.x];
  for (int half = 128; half; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) tile[threadIdx.x] += tile[threadIdx.x + half];
  }
  if (threadIdx.x == 0) x[(1 << 21) + blockIdx.x] = tile[0];
}
"""
# The line of each one's last store, and its second argument.
KERNELS = {"loop": (6, 200), "gather": (12, 20), "scale": (16, 1), "reduce": (25, 0)}


def time_to_end(code: bytes, target: str, name: str, *, debug: bool) -> float:
    line, rounds = KERNELS[name]
    with wavepool.connect(debug=debug) as session:
        gpu = session.agent(target)
        kernel, x = gpu.load(code).kernel(name), gpu.array(np.ones(1 << 22, np.float32))

        def run() -> None:
            dispatch = kernel.launch(GROUPS * SIZE, SIZE, [x, rounds])
            if debug:
                stop = session.debugger.wait(600)
                assert stop.workgroup == (GROUPS - 1, 0, 0)
                stop.resume()
            dispatch.wait()

        if debug:
            session.debugger.break_at(f"source.hip:{line}", workgroup=GROUPS - 1, wave=0)
        return best_time(run)


def measure() -> Iterator[Row]:
    for target in TARGETS:
        code = wavepool.compile(source=SOURCE, target=target, flags=["-g"])
        for name in KERNELS:
            stopped, plain = (time_to_end(code, target, name, debug=debug) for debug in (True, False))
            yield Row(f"{name} on {target}, to a breakpoint", stopped, plain, most=3)
