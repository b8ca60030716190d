"""Hot code speculates on what profiling saw. Its results must not depend on whether its guards hold."""

import os

import numpy as np
import pytest

import wavepool
from engine.patterns import ELEMENTS, HEADER, ITEMS, TYPES, draw

COUNT = int(os.environ.get("WAVEPOOL_TEST_PATTERNS", 8))
TARGETS = ["gfx942", "gfx1100", "gfx90a", "gfx1030"]


@pytest.mark.parametrize("target", TARGETS)
def test_random_patterns(session, tmp_path, target):
    patterns = [draw(len(TARGETS) * n + TARGETS.index(target)) for n in range(COUNT)]
    (tmp_path / "patterns.hip").write_text(HEADER + "".join(pattern.source() for pattern in patterns))
    gpu, random = session.agent(target), np.random.default_rng(1)
    module = gpu.load(wavepool.compile(tmp_path / "patterns.hip", target=target))
    for pattern in patterns:
        dtype, width = TYPES[pattern.type]
        a, b, out = random.integers(0, np.iinfo(dtype).max, (3, ELEMENTS, width), dtype)
        # Noise that is constant at first makes for guards that later fail, and so does a change of k.
        for k, spread in ((8, 1), (8, 1), (8, 1), (3, 1 << 20), (33, 1 << 20)):
            noise = random.integers(1, spread + 1, ITEMS, np.uint32)
            args = [gpu.array(each) for each in (a, b, out, noise)]
            module.kernel(pattern.name).launch(pattern.grid, pattern.workgroup, [*args, k])
            assert np.array_equal(args[2].numpy(), pattern.expected(a, b, out, noise, k)), (pattern, k)
