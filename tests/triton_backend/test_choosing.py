"""The ways to choose wavepool, each in a process of its own."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
import triton

import wavepool
from service.harness import Server, environment
from triton_backend import library

HERE = Path(__file__).parent
SCRIPT = """
import multiprocessing, torch, triton, library

def add(n):
    x = torch.ones(n, device="cuda")
    torch.cuda.synchronize()
    return library.add(x, x).sum().item()

assert add(16) == 32
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.map(add, [32]) == [64]
print(triton.runtime.driver.active.get_current_target().arch)
"""
TRITON_TESTS = """
import pytest, torch
from library import add

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

def test_add():
    x = torch.ones(16).cuda()
    assert add(x, x).sum() == 32
    print("ran on", torch.cuda.get_device_properties(0).gcnArchName)

@pytest.fixture(scope="module")
def built(wavepool_target):
    import library
    return library.add_kernel.warmup(*[torch.float32] * 3, 16, BLOCK=1024, grid=(1,))

def test_arrays(gpu, built):
    import library
    assert built.metadata.target.arch == gpu.target
    x = gpu.array(torch.ones(16))
    compiled = library.add_kernel[(1,)](x, x, x, 16, BLOCK=1024)
    assert x.numpy().sum() == 32 and compiled.metadata.target.arch == gpu.target
"""


def python(*arguments, cwd=HERE, **variables):
    variables = environment(PYTHONPATH=str(HERE), **variables)
    return subprocess.run([sys.executable, *arguments], cwd=cwd, env=variables, capture_output=True, text=True)


def test_being_installed_changes_nothing():
    script = """
import sys, triton
ours = triton.backends.backends["wavepool"]
assert not ours.driver.is_active() and not ours.compiler.supports_target(triton.backends.compiler.GPUTarget("hip", "gfx942", 64))
assert not {"grpc", "torch", "wavepool._api.session", "wavepool._triton.driver"} & set(sys.modules)
"""  # noqa: E501
    result = python("-c", script)
    assert result.returncode == 0, result.stderr


def test_the_environment_chooses_it_with_a_shared_server_and_forks():
    with Server() as server:
        variables = {
            "TRITON_DEFAULT_BACKEND": "wavepool",
            "WAVEPOOL_TARGET": "gfx1100",
            "WAVEPOOL_CHECK": "race,uninit",
        }
        result = python("-c", SCRIPT, WAVEPOOL_URL=server.url, **variables)
        assert result.stdout == "gfx1100\n", result.stderr
        with wavepool.triton.activate(url=server.url):
            x = torch.randn(1 << 19, device="cuda")  # more than one message holds
            assert torch.equal(library.add(x, x), 2 * x)


def test_the_runner_chooses_it_before_the_first_line(tmp_path):
    (tmp_path / "a b.py").write_text("import sys, torch\nprint(torch.ones(1, device='cuda').device, sys.argv[1:])")
    result = python("-m", "wavepool.triton", tmp_path / "a b.py", "-x")
    assert result.stdout == "cuda:0 ['-x']\n", result.stderr


def test_pytest_runs_triton_tests_on_each_target_and_others_once(tmp_path):
    (tmp_path / "test_kernels.py").write_text(TRITON_TESTS)
    (tmp_path / "test_plain.py").write_text("def test_plain(): pass")
    result = python("-m", "pytest", "-rA", "--wavepool-target=gfx942,gfx1100,gfx803", cwd=tmp_path)
    assert " 5 passed, 2 skipped" in result.stdout, result.stdout + result.stderr
    assert all(text in result.stdout for text in ("ran on gfx942", "ran on gfx1100", "test_add[gfx1100]"))


def test_what_cannot_work_is_refused_at_once(monkeypatch):
    for options, words in ({"target": "gfx9000"}, "unknown target"), ({"autotune": "best"}, "'first' or 'compare'"):
        with pytest.raises(wavepool.InvalidArgument, match=words):
            wavepool.triton.activate(**options)
    assert not torch.version.hip or torch.cuda.is_available()
    monkeypatch.setattr(triton, "__version__", "3.2.0+git1234")
    with pytest.raises(wavepool.InvalidArgument, match=r"supports Triton 3\.7 to 3\.9, not 3\.2\.0"):
        wavepool.triton.activate()


@pytest.mark.share(0)
def test_the_example():
    result = python(HERE.parents[1] / "examples" / "triton_softmax.py")
    assert result.stdout.count("matches PyTorch") == 2 and "at x[800]" in result.stdout, result.stderr
