"""Hot code for a host whose vector registers hold half a chunk, against numpy."""

import platform

import numpy as np
import pytest

import wavepool
from service.harness import Server

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="translates for an x86-64 host")

ITEMS = 4096
SOURCE = """#include <hip/hip_runtime.h>
extern "C" __global__ void look_up(const unsigned *selectors, unsigned *out, unsigned table) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned found = __builtin_amdgcn_perm(0, table, selectors[i]);
  asm("v_perm_b32 %0, %1, %2, 0x00010203" : "=v"(out[i]) : "v"(i), "v"(found));  // takes no byte of `i`
}
extern "C" __global__ void butterflies(const double2 *in, const double2 *twiddles, double2 *out) {
  __shared__ double2 s[512];
  unsigned t = threadIdx.x, first = 512 * blockIdx.x;
  s[t] = in[first + t], s[t + 256] = in[first + t + 256];
#pragma nounroll
  for (unsigned h = 256; h; h >>= 1) {
    __syncthreads();
    unsigned j = (t & ~(h - 1)) * 2 + (t & (h - 1));
    double2 p = s[j], q = s[j + h], w = twiddles[(t & (h - 1)) * (256 / h)];
    double x = p.x - q.x, y = p.y - q.y;
    s[j] = double2{p.x + q.x, p.y + q.y}, s[j + h] = double2{x * w.x - y * w.y, x * w.y + y * w.x};
  }
  __syncthreads();
  out[first + t] = s[t], out[first + t + 256] = s[t + 256];
}"""


@pytest.fixture(scope="module")
def gpu():
    host = {"WAVEPOOL_HOST_CPU": "x86-64-v3", "WAVEPOOL_HOST_LANES": "16"}
    with Server("--tier", "eager", **host) as server, server.connect() as session:
        yield session.agent("gfx1030")


@pytest.fixture(scope="module")
def module(gpu, tmp_path_factory):
    (source := tmp_path_factory.mktemp("hosts") / "kernels.hip").write_text(SOURCE)
    return gpu.load(wavepool.compile(source, target="gfx1030"))


def run_hot(kernel, arguments):
    for _ in range(3):
        (dispatch := kernel.launch(ITEMS, 256, arguments)).wait()
    assert dispatch.stats.regions


def test_bytes_are_looked_up_without_a_shuffle(gpu, module):
    selectors, table = np.random.default_rng(1).integers(0, 4, 4 * ITEMS, np.uint8), np.uint8([7, 200, 31, 128])
    out = gpu.zeros(ITEMS, np.uint32)
    run_hot(module.kernel("look_up"), [gpu.array(selectors.view(np.uint32)), out, table.view(np.uint32)[0]])
    assert np.array_equal(out.numpy().view(np.uint8), table[selectors].reshape(-1, 4)[:, ::-1].ravel())


def test_a_scatter_has_more_operands_than_registers_pass(gpu, module):
    given = np.random.default_rng(2).normal(size=(ITEMS // 256, 1024))
    twiddles, out = np.exp(-2j * np.pi * np.arange(256) / 512), gpu.zeros(given.shape, np.float64)
    run_hot(module.kernel("butterflies"), [gpu.array(given), gpu.array(twiddles.view(np.float64)), out])
    bit_reversed = [int(f"{n:09b}"[::-1], 2) for n in range(512)]
    assert np.allclose(out.numpy().view(complex)[:, bit_reversed], np.fft.fft(given.view(complex)))
