"""The plugin, in a project of its own."""

import re
import subprocess
import sys

import pytest

from wavepool_server.isa.families import REPRESENTATIVES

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


FAULTS = """
import pytest, wavepool

builds = []

@pytest.fixture(scope="module")
def code(wavepool_target):
    builds.append(wavepool_target)
    return wavepool.compile("k.hip", target=wavepool_target)

@pytest.fixture
def overrun(gpu, code):
    return lambda: gpu.load(code).kernel("k").launch(8, 8, [gpu.zeros(8, "int32")])

def test_never_looks(overrun):
    overrun()

def test_expects_it(overrun):
    with pytest.raises(wavepool.KernelFault):
        overrun().wait()

def test_leaves_a_queue_waiting(gpu, code, wavepool_session):
    gpu.queue().barrier_and([wavepool_session.signal(1)])
    assert builds[-1] == gpu.target and len(builds) == len(set(builds))
"""


def test_an_unseen_fault_fails_its_test_and_a_module_compiles_once_for_each_target(tmp_path):
    (tmp_path / "test_faults.py").write_text(FAULTS)
    (tmp_path / "k.hip").write_text("#include <hip/hip_runtime.h>\n__global__ void k(int *x) { x[threadIdx.x + 1]++; }")
    report = run_pytest(tmp_path, "--wavepool-target=gfx942,gfx1100")
    assert "2 failed, 4 passed in" in report and "memory fault" in report
    assert report.count("FAILED test_faults.py::test_never_looks") == 2


def test_every_is_one_chip_of_each_family(tmp_path):
    (tmp_path / "test_each.py").write_text("def test_it(gpu): pass")
    report = run_pytest(tmp_path, "--wavepool-target=every", "--collect-only", "-q")
    assert sorted(re.findall(r"test_it\[(\w+)\]", report)) == sorted(chip.name for chip in REPRESENTATIVES.values())
