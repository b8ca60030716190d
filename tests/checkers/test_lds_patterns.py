"""`race` against a model, on random patterns of access to LDS."""

import collections
from random import Random

import numpy as np
import pytest

import wavepool
from service.harness import Server

SOURCE = """#include <hip/hip_runtime.h>
struct Plan { unsigned first, count, start, step; };  // which work-items access which dwords
#define AT(n) tile[plans[n].start + plans[n].step * (t - plans[n].first)]
#define IF(n) if (t - plans[n].first < plans[n].count)
extern "C" __global__ void patterned(const Plan *plans, unsigned *out) {
  __shared__ unsigned tile[2048];
  unsigned t = threadIdx.x, sum = 0;
  IF(0) sum += AT(0);
  IF(1) AT(1) = t + 1000;
  __syncthreads();
  IF(2) AT(2) = t + 2000;
  IF(3) sum += AT(3);
  __syncthreads();
  IF(4) sum += AT(4);
  IF(5) sum += AT(5);
  IF(6) AT(6) = t + 3000;
  IF(7) AT(7) = t + 4000;
  out[blockIdx.x * 256 + t] = sum;
}"""
BETWEEN_BARRIERS, STORES, DWORDS = [(0, 1), (2, 3), (4, 5, 6, 7)], {1, 2, 6, 7}, 2048


def random_plan(random, origin):
    """Most keep each work-item near the dword `origin + t`, so that waves only just meet or miss."""
    first, end = random.choice([(0, 256), sorted(random.sample(range(257), 2))])
    step, shift = random.choice([(1, 0)] * 12 + [(1, 1), (1, -3), (1, 40), (1, 256), (2, 300)])
    return first, end - first, (origin + first + shift) % (DWORDS - step * (end - first) + 1), step


def races(plans, wave_size):
    for numbers in BETWEEN_BARRIERS:
        waves, written = collections.defaultdict(set), set()
        for number in numbers:
            first, count, start, step = plans[number]
            for n in range(count):
                waves[start + step * n].add((first + n) // wave_size)
                written |= {start + step * n} if number in STORES else set()
        if any(len(waves[dword]) > 1 for dword in written):
            return True
    return False


@pytest.mark.parametrize(("target", "tier"), [("gfx942", "eager"), ("gfx1100", "interpreter")])
def test_a_race_is_a_dword_that_two_waves_share_between_barriers(target, tier):
    random, verdicts = Random(1), collections.Counter()
    with Server("--tier", tier) as server, server.connect(check=["race"]) as session:
        gpu = session.agent(target)
        kernel = gpu.load(wavepool.compile(source=SOURCE, target=target)).kernel("patterned")
        out = gpu.zeros(4 * 256, np.uint32)
        for _ in range(150):
            origin = random.choice([0, 5, 1000, DWORDS - 256])
            plans = [random_plan(random, origin) for _ in range(8)]
            try:
                kernel.launch(len(out), 256, [gpu.array(np.array(plans, np.uint32)), out]).wait()
                found = False
            except wavepool.Hazard:
                found = True
            assert found == races(plans, 64 if target == "gfx942" else 32), plans
            verdicts[found] += 1
    assert min(verdicts[True], verdicts[False]) > 30
