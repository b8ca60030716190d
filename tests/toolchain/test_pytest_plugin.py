"""The plugin, in a project of its own."""

import subprocess
import sys

import pytest

TESTS = """
import pathlib, pytest, wavepool

def test_prints_then_fails(gpu):
    code = wavepool.compile(pathlib.Path(__file__).with_name("k.hip"), target=gpu.target)
    gpu.load(code).kernel("k").launch(1, 1).wait()
    assert gpu.wave_size == 64

@pytest.mark.wavepool(targets=["gfx942"], devices=2)
def test_marked(gpu, wavepool_session):
    assert wavepool_session.agent(gpu.target, 1) is not gpu
"""


def run_pytest(folder, *options):
    command = [sys.executable, "-m", "pytest", "-p", "no:hypothesispytest", "-rA", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


def test_targets_marks_and_captured_output_under_xdist(tmp_path):
    pytest.importorskip("xdist")
    (tmp_path / "test_kernels.py").write_text(TESTS)
    (tmp_path / "k.hip").write_text(
        '#include <hip/hip_runtime.h>\n__global__ void k() { printf("lanes %d\\n", warpSize); }'
    )
    report = run_pytest(tmp_path, "-n2", "--wavepool-target=gfx942,gfx1100", "--wavepool-check=race")
    assert "1 failed, 2 passed, 1 skipped" in report
    failures, passes = report.split("= PASSES =")
    assert "test_prints_then_fails[gfx1100]" in failures and "lanes 32" in failures and "lanes 64" not in failures
    assert "lanes 64" in passes


def test_it_loads_nothing_heavy_until_used_and_passes_checks_on(tmp_path):
    (tmp_path / "test_plain.py").write_text(
        "import sys\n"
        "def test_light(): assert not {'grpc', 'numpy', 'wavepool_server'} & set(sys.modules)\n"
        "def test_gpu(gpu): pass\n"
    )
    report = run_pytest(tmp_path, "--wavepool-check=nonsense")
    assert "1 passed, 1 error" in report and "InvalidArgument" in report
