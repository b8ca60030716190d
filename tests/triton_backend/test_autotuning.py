import os
import warnings
from pathlib import Path

import pytest
import torch
import triton
import triton.language as tl

import wavepool


def tuned(*blocks, **options):
    """Sums 64 numbers into `out`, but forgets the tail that is no whole block."""

    @triton.autotune([triton.Config({"BLOCK": block}) for block in blocks], key=["n"], **options)
    @triton.jit
    def total(x, out, n, BLOCK: tl.constexpr):
        tl.static_assert(BLOCK <= 64)
        result = 0.0
        for start in range(n // BLOCK):
            result += tl.sum(tl.load(x + start * BLOCK + tl.arange(0, BLOCK)))
        tl.atomic_add(out, result)

    return total


def test_the_first_that_fits_is_taken_and_runs_once(active):
    kernel, out = tuned(128, 16, 32, cache_results=True), torch.zeros(1)
    kernel[(1,)](torch.ones(64), out, 64)
    assert (kernel.best_config.kwargs, out.item()) == ({"BLOCK": 16}, 64)
    assert not list(Path(triton.knobs.cache.dir).glob("*/total.autotune.json"))


def test_one_that_needs_too_much_lds_does_not_fit(active):
    @triton.autotune([triton.Config({"N": n}, num_warps=16) for n in (32768, 2048)], key=[])
    @triton.jit
    def count(x, out, N: tl.constexpr):
        at = tl.arange(0, N)
        tl.store(out + at, tl.gather(tl.load(x + at), N - 1 - at, 0))

    x, out = torch.arange(32768.0), torch.zeros(32768)
    count[(1,)](x, out)
    assert count.best_config.kwargs == {"N": 2048} and torch.equal(out[:2048], x[:2048].flip(0))


@pytest.mark.share(0.5)
@pytest.mark.parametrize("arrays", [False, True])
def test_comparing_reports_those_that_differ_beyond_rounding(arrays):
    kernel, x = tuned(16, 128, 32), torch.rand(64, generator=torch.Generator().manual_seed(1))
    with wavepool.triton.activate(autotune="compare") as activation:
        for n, differs in (64, False), (48, True):
            out = activation.agent.zeros(1, torch.float32) if arrays else torch.zeros(1)
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                kernel[(1,)](x, out, n)
            reports = [each for each in caught if each.category is wavepool.triton.ConfigurationsDiffer]
            assert len(reports) == differs
            torch.testing.assert_close(torch.from_dlpack(out)[0], x[:n].sum())
        assert os.path.samefile(reports[0].filename, __file__)
        assert all(text in str(reports[0].message) for text in ("with BLOCK: 32", "than with BLOCK: 16", "out[0] is"))
        with pytest.raises(wavepool.KernelFault) as fault:
            kernel[(1,)](x, out, 96)
        assert "BLOCK: 16" in fault.value.__notes__[0]


def test_benchmarks_run_but_say_whose_times_they_are(active):
    kernel = tuned(16)
    with pytest.warns(UserWarning, match="emulator's"):
        assert triton.testing.do_bench(lambda: kernel[(1,)](torch.ones(64), torch.zeros(1), 64), warmup=1, rep=1) > 0
