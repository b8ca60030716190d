"""Global wave sync between workgroups, on each tier."""

import itertools

import numpy as np
import pytest

import wavepool

SOURCE = r"""
#define KERNEL extern "C" __global__ void
#define FENCE() __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent")

KERNEL set(unsigned value, unsigned resource) { __builtin_amdgcn_ds_gws_init(value, resource); }

// Each round moves every value along by one workgroup.
KERNEL rotate(volatile int *x, int rounds, unsigned resource) {
  for (int step = 0, value; step < 2 * rounds; step++) {
    if (step % 2) x[blockIdx.x] = value;
    else value = x[(blockIdx.x + 1) % gridDim.x];
    FENCE();
    __builtin_amdgcn_ds_gws_barrier(gridDim.x - 1, resource);
    FENCE();
  }
}

// The last workgroup lets the others go: one, and then the rest.
KERNEL admit(int *passed, int *seen) {
  if (blockIdx.x + 1 < gridDim.x) {
    __builtin_amdgcn_ds_gws_sema_p(0);
    atomicAdd(passed, 1);
    return;
  }
  __builtin_amdgcn_ds_gws_sema_v(0);
  while (!atomicAdd(passed, 0)) {}
  for (int i = 0; i < 100; i++) __builtin_amdgcn_s_sleep(1);
  *seen = atomicAdd(passed, 0);
  __builtin_amdgcn_ds_gws_sema_br(gridDim.x - 2, 0);
}

KERNEL hold() { __builtin_amdgcn_ds_gws_sema_p(1); }
"""


@pytest.fixture(params=["gfx90a", "gfx1030"])
def modules(request, tiers, tmp_path):
    source = tmp_path / "kernels.hip"
    source.write_text("#include <hip/hip_runtime.h>\n" + SOURCE)
    code = wavepool.compile(source, target=request.param)
    return [(gpu := session.agent(request.param), gpu.load(code)) for session in tiers.values()]


def test_a_barrier_holds_every_workgroup(modules):
    for (gpu, module), (groups, resource) in itertools.product(modules, [(1, 0), (7, 0), (40, 63)]):
        x = gpu.array(np.arange(groups, dtype=np.int32))
        module.kernel("set").launch(1, 1, [groups - 1, resource])
        module.kernel("rotate").launch(groups, 1, [x, 5, resource])
        assert x.numpy().tolist() == np.roll(np.arange(groups), -5).tolist()


def test_a_semaphore_admits_as_many_as_it_is_given(modules):
    for gpu, module in modules:
        passed, seen = gpu.zeros(1, np.int32), gpu.zeros(1, np.int32)
        module.kernel("set").launch(1, 1, [0, 0])
        module.kernel("admit").launch(6, 1, [passed, seen])
        assert (seen.numpy()[0], passed.numpy()[0]) == (1, 5)


@pytest.mark.share(0.5)
def test_an_endless_wait_is_a_deadlock(modules):
    for gpu, module in modules:
        with gpu.queue() as queue, pytest.raises(wavepool.Deadlock, match="hold"):
            queue.dispatch(module.kernel("hold"), 1, 1).wait()
