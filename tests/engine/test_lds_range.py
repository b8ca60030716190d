"""Accesses beyond LDS fault, unless the session asks for what hardware does."""

import numpy as np
import pytest

import wavepool

SOURCE = """#include <hip/hip_runtime.h>
extern "C" __global__ void reach(unsigned *out, unsigned step) {
  extern __shared__ unsigned near[];
  unsigned t = threadIdx.x, *own = out + 4 * t;
  near[t] = 100 + t;
  __syncthreads();
  unsigned long pair;
  asm volatile("ds_read_b64 %0, %1\\ns_waitcnt lgkmcnt(0)" : "=v"(pair) : "v"(4 * step * t) : "memory");
  own[0] = pair, own[1] = pair >> 32;
  __syncthreads();
  near[step * t] = 7;
  __syncthreads();
  own[2] = atomicAdd(&near[step * t], 1);
  __syncthreads();
  own[3] = near[step * t];
}
"""


@pytest.mark.parametrize("target", ["gfx942", "gfx1100"])
def test_beyond_lds(eager_server, tmp_path, target):
    (tmp_path / "reach.hip").write_text(SOURCE)
    code, t = wavepool.compile(tmp_path / "reach.hip", target=target), np.arange(64)
    with eager_server.connect(lds_out_of_range="zero") as session:
        gpu = session.agent(target)
        kernel, out = gpu.load(code).kernel("reach"), gpu.zeros((64, 4), np.uint32)
        for step in (3, 3, 1 << 20, 1):  # the first launch has it translated
            kernel.launch(64 * 64, 64, [out, step], dynamic_lds=256).wait()
            at = step * t
            columns = [(100 + at) * (at < 64), (101 + at) * (at < 63), 7 * (at < 64), 8 * (at < 64)]
            assert np.array_equal(out.numpy(), np.transpose(columns))
    with eager_server.connect() as session, pytest.raises(wavepool.KernelFault, match='lds_out_of_range="zero"'):
        gpu = session.agent(target)
        gpu.load(code).kernel("reach").launch(64, 64, [gpu.zeros(256, np.uint32), 3], dynamic_lds=256).wait()


def test_an_unknown_choice_is_refused(eager_server):
    with pytest.raises(wavepool.InvalidArgument, match='"fault" or "zero"'):
        eager_server.connect(lds_out_of_range="wrap")
