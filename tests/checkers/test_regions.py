"""Checkers see in a region what they see on the interpreter."""

from pathlib import Path

import numpy as np
import pytest

import wavepool
from service.harness import Server

ITEMS = 64 * 256
CHECKERS = ["race", "global-race", "uninit", "global-uninit", "bounds", "divergence"]
KERNELS = {name.replace("-", "_"): name for name in CHECKERS}
KERNELS |= {"nan_made": "nan", "race_after_barrier": "race", "missed_barrier": "divergence"}


def outcomes(tier, target, code):
    """For each kernel, its finding, and how much of the last launch before that ran in regions."""
    found = {}
    with Server("--tier", tier, "--threads", "1") as server, server.connect(check=["all", "nan"]) as session:
        gpu = session.agent(target)
        module, source = gpu.load(code), gpu.array(np.ones(ITEMS + 256, np.float32))
        for name in KERNELS:
            arrays = [source[:ITEMS], gpu.zeros(ITEMS, np.float32), gpu.empty(ITEMS + 256, np.float32)]
            arrays[2][:ITEMS].fill(1)
            for _ in range(3):
                (dispatch := module.kernel(name).launch(ITEMS, 256, [*arrays, 0])).wait()
            with pytest.raises(wavepool.Hazard) as caught:
                module.kernel(name).launch(ITEMS, 256, [*arrays, 1]).wait()
            hazard, stats = caught.value, dispatch.stats
            place = hazard.kind, hazard.line, hazard.instruction, hazard.workgroup, hazard.work_item
            found[name] = place, stats.regions / (stats.regions + stats.blocks + stats.interpreter)
    return found


@pytest.mark.share(0.3)
@pytest.mark.parametrize("target", ["gfx942", "gfx1100", "gfx906"])
def test_a_late_bug_is_found_in_hot_code(target):
    code = wavepool.compile(Path(__file__).with_name("late.hip"), target=target, flags=["-g"])
    hot, cold = outcomes("eager", target, code), outcomes("interpreter", target, code)
    for name, (place, in_regions) in hot.items():
        assert (place[0], place[3]) == (KERNELS[name], (63, 0, 0))
        assert place == cold[name][0]
        assert in_regions > 0.5, name
