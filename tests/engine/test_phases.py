"""A kernel with barriers runs whole in the region at its start and that region's phases."""

import numpy as np
import pytest

import wavepool

SOURCE = """
#include <hip/hip_runtime.h>
extern "C" __global__ void scan(const unsigned *in, unsigned *out) {
  __shared__ unsigned sums[256];
  unsigned t = threadIdx.x, i = blockIdx.x * 256 + t;
  sums[t] = in[i];
  _Pragma("nounroll") for (unsigned far = 1; far < blockDim.x; far *= 2) {
    __syncthreads();
    unsigned before = t >= far ? sums[t - far] : 0;
    __syncthreads();
    sums[t] += before;
  }
  out[i] = sums[t];
}
"""
GROUPS = 64


def launches(session, target, code, values):
    gpu = session.agent(target)
    kernel, source, sums = gpu.load(code).kernel("scan"), gpu.array(values), gpu.zeros(values.shape, np.uint32)
    for _ in range(3):
        dispatch = kernel.launch(values.size, 256, [source, sums])
        dispatch.wait()
    return sums.numpy(), dispatch.stats


@pytest.mark.parametrize(
    ("target", "options"),
    [
        *((target, {}) for target in ("gfx942", "gfx1100", "gfx1201")),
        ("gfx942", {"debug": True}),
        ("gfx1100", {"check": ["race", "uninit", "divergence", "waitcnt"]}),
    ],
)
def test_no_instruction_is_left_to_a_lower_tier_or_uncounted(eager_server, interpreter, tmp_path, target, options):
    (tmp_path / "scan.hip").write_text(SOURCE)
    code = wavepool.compile(tmp_path / "scan.hip", target=target)
    values = np.random.default_rng(1).integers(0, 2**32, (GROUPS, 256), np.uint32)
    with eager_server.connect(**options) as session:
        sums, stats = launches(session, target, code, values)
    with interpreter.connect() as reference:
        _, interpreted = launches(reference, target, code, values)
    assert (sums == values.cumsum(1, np.uint32)).all()
    assert (stats.interpreter, stats.blocks, stats.regions) == (0, 0, interpreted.interpreter)
