"""Each checker that watches a kernel's code finds its bug in a Triton kernel, and passes the mended twin.

Triton's compiler leaves no room for some of these bugs, so they are put in as assembly.
"""

import os

import pytest
import torch
import triton
import triton.language as tl

import wavepool

EVERY_FAMILY = os.environ.get("WAVEPOOL_TEST_EVERY_FAMILY")
TARGETS = ["gfx942", "gfx906", "gfx908", "gfx90a", "gfx950", "gfx1100", "gfx1151", "gfx1201"]


@triton.jit
def add_to(total, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(total + at, tl.load(total + at, at < n) + 1, at < n)


def test_an_empty_tensor_is_unwritten_until_pytorch_or_a_kernel_writes_it():
    @triton.jit
    def clear(total):
        tl.store(total + tl.arange(0, 64), 0)

    with wavepool.triton.activate(check=["global-uninit"]):
        total = torch.empty(100, device="cuda")
        clear[(1,)](total)
        total[64:99] = 0
        add_to[(1,)](total, 99, BLOCK=128)
        with pytest.raises(wavepool.Hazard, match=r"(?s)neither the host nor a kernel.*at total\[99\]"):
            add_to[(1,)](total, 100, BLOCK=128)
        with pytest.raises(wavepool.Hazard, match=r"at total\[0\]"):
            add_to[(1,)](torch.empty_like(total), 100, BLOCK=128)
        total[99] = 5
        add_to[(1,)](total, 100, BLOCK=128)
        assert total.tolist() == [2] * 99 + [6]


@triton.jit
def with_assembly(x, CODE: tl.constexpr):
    """The sum gives it LDS. $1 is a multiple of 4 for each work-item, and $2 an address."""
    at = tl.arange(0, 256)
    result = tl.inline_asm_elementwise(CODE, "=&v,v,v", [4 * at, (x + at).to(tl.int64)], tl.int32, False, 1)
    tl.debug_barrier()
    tl.store(x + 256 + at, result + tl.sum(tl.load(x + at)))


@triton.jit
def ratio(x, bias):
    at = tl.arange(0, 256)
    value = tl.load(x + at).to(tl.float32)
    tl.store(x + at, (value / (value + bias)).to(tl.int32, bitcast=True))


@triton.jit
def shift(x, by):
    at = 256 * tl.program_id(0) + tl.arange(0, 256)
    tl.store(x + at, tl.load(x + at + by) + 1)


def launches(target, warps):
    """For each checker, what launches the bug or else its twin."""
    newer, newest = target.startswith("gfx1"), target.startswith("gfx12")
    load, store = ("ds_load_b32", "ds_store_b32") if newer else ("ds_read_b32", "ds_write_b32")
    fetch = f"global_load_{'b32' if newer else 'dword'} $0, $2, off"
    wait, zero = "s_wait_loadcnt_dscnt 0" if newest else "s_waitcnt 0", "v_mov_b32 $0, 0"
    barrier = "s_barrier_signal -1\ns_barrier_wait -1" if newest else "s_barrier"

    def assembly(wrong, right):
        return lambda x, mended: with_assembly[(1,)](x, "\n".join(right if mended else wrong), num_warps=warps)

    twice = ["s_mov_b32 exec_lo, 1", barrier, "s_mov_b32 exec_lo, -1"]
    spread = ["v_mov_b32_dpp $0, $0 row_shr:1"]
    return {
        "race": assembly([zero, f"{store} $0, $1", wait], [zero, f"{store} $0, $0", wait]),
        "uninit": assembly([zero, f"{load} $0, $0", wait], [zero, f"{store} $0, $0", f"{load} $0, $0", wait]),
        "waitcnt": assembly([fetch, "v_not_b32 $0, $0"], [fetch, wait, "v_not_b32 $0, $0"]),
        "divergence": assembly([zero, *twice], [zero, barrier]),
        **({} if newer else {"wait-states": assembly([zero, *spread], [zero, "s_nop 4", *spread])}),
        "nan": lambda x, mended: ratio[(1,)](x, float(mended)),
        "bounds": lambda x, mended: shift[(1,)](x[: 512 if mended else 256], 256),
        "global-race": lambda x, mended: shift[(2,)](x, 512 if mended else 256),
        "global-uninit": lambda x, mended: add_to[(1,)](x if mended else torch.empty_like(x), 100, BLOCK=128),
    }


@pytest.mark.share(0)
@pytest.mark.parametrize("target", TARGETS if EVERY_FAMILY else TARGETS[:1])
def test_the_bug_is_told_from_its_twin(target):
    with wavepool.triton.activate(target, check=["all", "nan", "leak"]) as activation:
        cases, verdicts = launches(target, 256 // activation.agent.wave_size), {}
        for checker, launch in cases.items():
            launch(torch.zeros(1024, dtype=torch.int32, device="cuda"), mended=True)
            try:
                launch(torch.zeros(1024, dtype=torch.int32, device="cuda"), mended=False)
            except wavepool.Hazard as hazard:
                verdicts[checker] = hazard.kind, hazard.file
    assert verdicts == {checker: (checker, __file__) for checker in cases}


@pytest.mark.share(0)
@pytest.mark.parametrize("target", TARGETS if EVERY_FAMILY else TARGETS[:1])
def test_a_packet_that_releases_too_narrowly_is_found(target):
    """Triton's own launches always release to the system, so this one is dispatched by hand."""
    with wavepool.triton.activate(target, check=["fence"]) as activation:
        compiled, gpu = shift.warmup(torch.int32, 256, grid=(1,), num_warps=1), activation.agent
        kernel, x = gpu.load(compiled.asm["hsaco"]).kernel("shift"), gpu.zeros(512, "int32")
        launch = kernel, gpu.wave_size, gpu.wave_size, [x, 256, 0, 0]
        gpu.queue().dispatch(*launch, release="system").wait()
        assert x.numpy().sum() == 256
        gpu.queue().dispatch(*launch, release="agent").wait()
        with pytest.raises(wavepool.Hazard, match=r'(?s)released at scope "agent".*test_checkers.py'):
            x.numpy()
