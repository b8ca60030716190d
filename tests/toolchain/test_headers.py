"""HIP's device functions and wavepool's additions."""

import functools
import operator
from pathlib import Path

import numpy as np
import pytest

from hostcall.rig import WAVE64, Rig

SOURCE = Path(__file__).with_name("headers.hip")


@pytest.fixture(scope="module", params=[("gfx90a", ()), ("gfx1100", ()), ("gfx1030", WAVE64)], ids=str)
def rig(request):
    with Rig(SOURCE, *request.param) as rig:
        rig.lanes = rig.module.kernel("shuffles").wave_size
        yield rig


@pytest.mark.parametrize(("delta", "width"), [(3, 8), (9, 8), (17, None), (33, None)])
def test_shuffles_and_votes_in_whole_and_partial_waves(rig, delta, width):
    count, lanes = 110, rig.lanes
    width, out = width or lanes, rig.gpu.zeros((count, 6), np.int32)
    rig.run("shuffles", out, delta, width, grid=count)
    for id, found in enumerate(out.numpy().tolist()):
        group, wave = id - id % width, range(id - id % lanes, min(id - id % lanes + lanes, count))
        crossed = id - id % lanes + (id % lanes ^ delta)
        sources = [
            group + delta % width,
            id - delta if id - delta >= group else id,
            id + delta if id + delta < group + width else id,
            crossed if crossed < group + width else id,
            id ^ (lanes - 1),
        ]
        votes = sum(each % 3 == 0 for each in wave) + (100 if 1 in wave else 1000)
        assert found == [*(source if source < count else 0 for source in sources), votes], id


def test_reductions_with_gaps_partial_waves_and_a_partial_workgroup(rig):
    draw, count, workgroup = np.random.default_rng(0), 370, 200
    values, active = draw.integers(-(10**6), -1, count), draw.random(count) < np.linspace(0, 1, count)
    out = rig.gpu.zeros((count, 6), np.int64)
    rig.run("reductions", rig.gpu.array(values), rig.gpu.array(active), out, grid=count, workgroup=workgroup)
    ids = np.arange(count)
    for id, found in enumerate(out.numpy().tolist()):
        block = ids // workgroup == id // workgroup
        wave = values[block & active & (ids % workgroup // rig.lanes == id % workgroup // rig.lanes)]
        expected = [wave.sum(), wave.min(), wave.max()] if active[id] else [0, 0, 0]
        assert found == [*expected, values[block].sum(), values[block].max(), active[block].sum()], id


def test_the_wave_lock_admits_one_wave_at_a_time(rig):
    lock, count = rig.gpu.zeros(1, np.uint32), rig.gpu.zeros(1, np.uint32)
    rig.run("locked_count", lock, count, grid=2048)
    assert (lock.numpy()[0], count.numpy()[0]) == (0, 2048 // rig.lanes)


def test_atomics(rig):
    cells = [rig.gpu.array(np.full(7, 100, dtype)) for dtype in (np.int32, np.uint64, np.float32, np.float64)]
    bits, halves = rig.gpu.array(np.uint32([0, 0xFF, 0, 0, 0])), rig.gpu.zeros(2, np.float16)
    rig.run("atomics", *cells, bits, halves, grid=99, workgroup=40)
    for each in cells:
        assert each.numpy().tolist() == [298, 1, 5, 100, 1, 298, 199]
    assert bits.numpy().tolist() == [0xFF, 0xF0, functools.reduce(operator.xor, range(99)), 99 % 7, -99 % 7]
    assert halves.numpy().tolist() == [50, 49]


def test_coordinates(rig):
    out = rig.gpu.zeros((3, 3), np.uint32)
    rig.module.kernel("coordinates").launch((13, 6, 4), (4, 3, 4), [out]).wait()
    assert out.numpy().tolist() == [[4, 3, 4], [4, 2, 1], [rig.lanes, 45 % rig.lanes, 1]]


def test_vectors_intrinsics_and_narrow_floats(rig):
    failed_line = rig.gpu.zeros(1, np.int32)
    rig.run("small_functions", 1, failed_line)
    assert failed_line.numpy()[0] == 0
