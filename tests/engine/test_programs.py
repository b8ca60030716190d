"""Regions against the interpreter, bit for bit, whether or not what they have assumed goes on holding."""

import os

import numpy as np
import pytest

import wavepool
from engine.programs import HEADER, ITEMS, WORDS, draw, draw_phased, draw_straight

COUNT = int(os.environ.get("WAVEPOOL_TEST_PROGRAMS", 2))
TARGETS = ["gfx942", "gfx1100", "gfx900", "gfx1201"]
NOBODY = 2**32 - 1


def outcomes(session, target, code, program):
    """The results of each launch and then its fault, and the instructions that ran in regions."""
    gpu, random = session.agent(target), np.random.default_rng(1)
    kernel, found, in_regions = gpu.load(code).kernel(program.name), [], 0
    # Data that is alike at first makes for guards that later fail, and so does a change of k.
    for k, spread in ((3, 1), (3, 1), (3, 1), (3, 2**32), (13, 2**32), (6, 9), (13, 2**32)):
        source = gpu.array(random.integers(0, spread, 16 * ITEMS, np.uint32) + np.uint32(5))
        results = [gpu.zeros(size, np.uint32) for size in (WORDS * ITEMS, ITEMS, 17)]
        dispatch = kernel.launch(program.grid, program.workgroup, [source, *results, k, NOBODY])
        dispatch.wait()
        found.append(np.concatenate([result.numpy() for result in results]).tobytes())
        in_regions += dispatch.stats.regions
    with pytest.raises(wavepool.KernelFault) as caught:
        kernel.launch(program.grid, program.workgroup, [source, *results, 3, 1234]).wait()
    fault = caught.value
    offset = fault.address and fault.address - source.address  # one in LDS has none
    found.append((fault.instruction, fault.workgroup, fault.wave, fault.lane, offset))
    return found, in_regions


@pytest.mark.share(0.5)
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("kind", [draw, draw_phased, draw_straight])
def test_random_programs(session, interpreter, tmp_path, target, kind):
    programs = [kind(len(TARGETS) * n + TARGETS.index(target)) for n in range(COUNT)]
    (tmp_path / "programs.hip").write_text(HEADER + "".join(program.source for program in programs))
    code = wavepool.compile(tmp_path / "programs.hip", target=target)
    with interpreter.connect() as reference:
        for program in programs:
            (got, in_regions), (expected, _) = (outcomes(each, target, code, program) for each in (session, reference))
            assert [a == b for a, b in zip(got, expected, strict=True)] == [True] * len(got), program.source
            assert in_regions, program.source
