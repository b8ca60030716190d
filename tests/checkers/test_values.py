"""nan, divergence, and the arrays of bounds."""

import functools

import numpy as np
import pytest

import wavepool
from checkers.sampling import sample, share

INF = float("inf")
SOURCE = r"""
#include <hip/hip_runtime.h>
#define T threadIdx.x
#define MATH(name, type, expression) \
  extern "C" __global__ void name(type *v) { type a = v[0], b = v[1]; v[2] = expression; }
MATH(subtract, float, a - b)
MATH(divide, float, a / b)
MATH(root, float, sqrtf(a))
MATH(exponential, float, expf(a))
MATH(divide64, double, a / b)
MATH(root64, double, sqrt(a))
MATH(multiply16, _Float16, a * b)

#define KERNEL(name) extern "C" __global__ void name(int *out, int wrong)
KERNEL(returned) {
  if (T >= 70 && !wrong) return;
  if (T < 70) __syncthreads();
  out[T] = 1;
}
KERNEL(whole_waves) {
  __shared__ int cell;
  if (T < 64 || !wrong) cell = 1, __syncthreads();
  out[T] = cell;
}
KERNEL(two_barriers) {
  if (T < 64 || !wrong) __syncthreads(), out[T] = 1;
  else out[T + 1] = 2, __syncthreads();
}
KERNEL(rounds) {
  for (int i = T; i < 300; i += 128) __syncthreads(), out[i] = i;
  if (wrong) __syncthreads();
}
KERNEL(broadcast) {
  if (T < 10) out[T] = __shfl(out[T], wrong ? 20 : 5);
}
KERNEL(arg_max) {
  if (T >= 20) return;
  int best = out[T], other = __shfl_down(best, 8);
  if ((wrong || T + 8 < 20) && other >= best) out[T] = T;
}

KERNEL(from_leader) {
  int value;
  if (T % warpSize == 0) value = out[256];
  out[T] = __shfl(value, wrong);
}

__device__ int first[16], second[16];
__device__ int at(const int *values, int index) { return values[index]; }
KERNEL(in_module) { second[T % 16] = 1, out[T] = at(first, T % 16 + wrong); }
KERNEL(on_stack) {
  int a[40], b[40];
  for (int i = 0; i < 40; i++) a[i] = out[i], b[i] = out[i + 1];
  out[256 + T] = a[T % 40 + wrong] + b[T % 40];
}
"""
NANS = [
    ("subtract", np.float32, (INF, INF), "sub_f32 made a NaN from inf, inf"),
    ("subtract", np.float32, (np.nan, 1), None),
    ("divide", np.float32, (0, 0), "a division made a NaN from 0 / 0"),
    *(
        (name, type, pair, None)
        for name, type in (("divide", np.float32), ("divide64", float))
        for pair in ((1, 0), (0, 1), (1, INF), (INF, 2))
    ),
    ("divide64", float, (INF, -INF), "inf / -inf"),
    *((name, type, (x, 0), None) for name, type in (("root", np.float32), ("root64", float)) for x in (0, INF, 1e-40)),
    ("root", np.float32, (-4, 0), "made a NaN from -"),
    ("root64", float, (-4, 0), "made a NaN from -"),
    ("exponential", np.float32, (-INF, 0), None),
    ("multiply16", np.float16, (0, INF), "made a NaN from 0, inf"),
]


@functools.cache
def build(target, *flags):
    return wavepool.compile(source=SOURCE, target=target, flags=["-g", *flags])


def finding(launch):
    try:
        launch.wait()
    except wavepool.Hazard as hazard:
        return hazard


@pytest.mark.parametrize(
    ("tier", "target"), sample(("interpreter", "gfx942"), ("regions", "gfx1201")), indirect=["tier"]
)
def test_only_a_nan_that_is_kept_is_reported(tier, target):
    with wavepool.connect(check=["nan"]) as session:
        gpu = session.agent(target)
        module = gpu.load(build(target))
        for name, type, operands, words in share(NANS, 8):
            found = finding(module.kernel(name).launch(1, 1, [gpu.array(np.array([*operands, 0], type))]))
            assert words in str(found) if words else not found, (name, operands, found)


@pytest.mark.parametrize(
    ("tier", "target"),
    sample(("interpreter", "gfx942"), ("regions", "gfx942"), ("interpreter", "gfx1201")),
    indirect=["tier"],
)
@pytest.mark.parametrize(
    ("checker", "names"),
    sample(
        ("divergence", "returned whole_waves two_barriers rounds broadcast arg_max"), ("bounds", "in_module on_stack")
    ),
)
def test_the_bug_is_told_from_its_twin(tier, target, checker, names):
    with wavepool.connect(check=[checker]) as session:
        gpu = session.agent(target)
        module, verdicts = gpu.load(build(target)), {}
        for name in names.split():
            launches = (module.kernel(name).launch(128, 128, [gpu.zeros(512, np.int32), wrong]) for wrong in (0, 1))
            verdicts[name] = [found and found.kind for found in map(finding, launches)]
    assert verdicts == {name: [None, checker] for name in names.split()}


@pytest.mark.share(0)
@pytest.mark.parametrize("target", ["gfx942", "gfx1030"])
def test_unoptimised_code_may_copy_an_unwritten_variable_a_byte_at_a_time(target):
    with wavepool.connect(check=["uninit"]) as session:
        gpu = session.agent(target)
        kernel, out = gpu.load(build(target, "-O0")).kernel("from_leader"), gpu.zeros(512, np.int32)
        assert not finding(kernel.launch(64, 64, [out, 0]))
        assert "read of scratch" in str(finding(kernel.launch(64, 64, [out, 1])))
