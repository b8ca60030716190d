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
extern "C" __global__ void row(unsigned *out, unsigned first, unsigned last, int shift) {
  extern __shared__ unsigned near[];
  unsigned t = threadIdx.x;
  near[t] = 0;
  __syncthreads();
  if (t >= first && t <= last) near[t + shift] = t;
  __syncthreads();
  out[t] = near[t];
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


@pytest.mark.parametrize("target", ["gfx942", "gfx1100"])
@pytest.mark.parametrize(("shift", "lane"), [(-6, 5), (8, 24)])
def test_only_the_active_lanes_of_a_row_have_to_be_inside(session, tmp_path, target, shift, lane):
    (tmp_path / "row.hip").write_text(SOURCE)
    gpu = session.agent(target)
    kernel, out = gpu.load(wavepool.compile(tmp_path / "row.hip", target=target)).kernel("row"), gpu.zeros(128, "u4")
    for inside in (0, -5, 7):
        kernel.launch(64 * 128, 128, [out, 5, 120, inside], dynamic_lds=512).wait()
        assert out.numpy().tolist() == [0] * (5 + inside) + [*range(5, 121)] + [0] * (7 - inside)
    with pytest.raises(wavepool.KernelFault, match="LDS") as caught:
        kernel.launch(64 * 128, 128, [out, 5, 120, shift], dynamic_lds=512).wait()
    assert caught.value.lane % 32 == lane


def test_an_unknown_choice_is_refused(eager_server):
    with pytest.raises(wavepool.InvalidArgument, match='"fault" or "zero"'):
        eager_server.connect(lds_out_of_range="wrap")
