"""An index that counts down from a constant keeps its region, though the lane's own term is negative."""

import numpy as np
import pytest

import wavepool

GROUPS, ITEMS = 2048, 256
SOURCE = """#include <hip/hip_runtime.h>
#define KERNEL(name) extern "C" __global__ void name(unsigned *out, const unsigned *in, unsigned least)
#define OUT out[blockIdx.x * 256 + threadIdx.x]
KERNEL(in_address) { OUT = in[255 - threadIdx.x]; }
KERNEL(in_row) { OUT = (in + blockIdx.x * 256)[255 - threadIdx.x]; }
KERNEL(in_grid) { OUT = in[2048 * 256 - 1 - (blockIdx.x * 256 + threadIdx.x)]; }
KERNEL(in_test) { if (255 - threadIdx.x < least) OUT = in[threadIdx.x]; }
"""
VALUES = np.arange(GROUPS * ITEMS, dtype=np.uint32).reshape(GROUPS, ITEMS) * 7
EXPECTED = {
    "in_address": VALUES[0, ::-1],
    "in_row": VALUES[:, ::-1],
    "in_grid": VALUES[::-1, ::-1],
    "in_test": VALUES[0],
}


@pytest.mark.parametrize("target", ["gfx942", "gfx1100"])
@pytest.mark.parametrize("name", EXPECTED)
def test_no_wave_leaves_the_region(session, target, name):
    gpu = session.agent(target)
    kernel = gpu.load(wavepool.compile(source=SOURCE, target=target)).kernel(name)
    out, values = gpu.zeros(VALUES.shape, np.uint32), gpu.array(VALUES)
    for launch in range(6):
        (dispatch := kernel.launch(VALUES.size, ITEMS, [out, values, ITEMS])).wait()
        assert not launch or dispatch.stats.interpreter + dispatch.stats.blocks == 0
    assert (out.numpy() == EXPECTED[name]).all()
