"""Regions reach LDS and scratch by 64-bit addresses too: through an aperture, or the buffer descriptor for scratch."""

from pathlib import Path

import numpy as np
import pytest

import wavepool

N = 2048


@pytest.mark.parametrize("target", ["gfx803", "gfx90a", "gfx1030", "gfx1100"])
def test_results_and_faults(session, target):
    gpu, i = session.agent(target), np.arange(N)
    module = gpu.load(wavepool.compile(Path(__file__).with_name("windows.hip"), target=target))
    for name in ("in_scratch", "in_generic_scratch", "in_generic_lds"):
        picks, sums = np.random.default_rng(1).integers(0, 32, (N, 4), np.uint32), gpu.zeros(N, np.uint32)
        for _ in range(3):
            dispatch = module.kernel(name).launch(N, 128, [gpu.array(picks), sums])
            dispatch.wait()
        assert np.array_equal(sums.numpy(), sum(n * (n + 1) for n in range(32)) + i * (picks + 1).sum(1)), name
        assert dispatch.stats.regions > 20 * (dispatch.stats.blocks + dispatch.stats.interpreter), name

        picks[1029, 3] = 1 << 14
        with pytest.raises(wavepool.KernelFault, match="LDS" if "lds" in name else "scratch") as caught:
            module.kernel(name).launch(N, 128, [gpu.array(picks), sums]).wait()
        assert (caught.value.workgroup[0], caught.value.lane) == (8, 5), name
