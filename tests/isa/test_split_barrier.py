"""gfx12's barrier in two halves, between waves."""

import numpy as np
import pytest

import wavepool

SOURCE = """
#include <hip/hip_runtime.h>

// Wave 0 signals, and then will not wait until wave 1 has passed the barrier, which it can on the signal alone.
extern "C" __global__ void early(int *flags, int *out) {
    for (int round = 1; round <= 3; round++) {
        __builtin_amdgcn_s_barrier_signal(-1);
        if (threadIdx.x < 32)
            while (__hip_atomic_load(flags, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT) < round) {}
        __builtin_amdgcn_s_barrier_wait(-1);
        if (threadIdx.x == 32) atomicAdd(flags, 1);
    }
    out[threadIdx.x] = 1;
}

extern "C" __global__ void first(int *flags, int *out) {
    for (int round = 0; round < 3; round++) {
        bool is_first = __builtin_amdgcn_s_barrier_signal_isfirst(-1);
        if (is_first && threadIdx.x % 32 == 0) atomicAdd(out + round, 1);
        __builtin_amdgcn_s_barrier_wait(-1);
    }
}
"""


@pytest.fixture(scope="module")
def code(tmp_path_factory):
    source = tmp_path_factory.mktemp("split") / "split.hip"
    source.write_text(SOURCE)
    return wavepool.compile(source, target="gfx1201")


def run(session, code, name, size):
    gpu = session.agent("gfx1201")
    flags, out = gpu.zeros(1, np.int32), gpu.zeros(size, np.int32)
    gpu.load(code).kernel(name).launch(size, size, [flags, out]).wait(60)
    return int(flags.numpy()[0]), out.numpy().tolist()


def test_a_wave_that_has_signalled_holds_nobody_up(tiers, code):
    for session in tiers.values():
        assert run(session, code, "early", 64) == (3, [1] * 64)


def test_one_wave_is_the_first_to_signal(tiers, code):
    for session in tiers.values():
        assert run(session, code, "first", 128)[1][:4] == [1, 1, 1, 0]
