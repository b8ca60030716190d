"""Libraries and an application that were built for ROCm, on AMD's runtime and on ours, with no target given."""

import ctypes.util
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

from exec.tools import command
from hip.platforms import EVERYTHING, ROCM, Platform

SCRIPTS = Path(__file__).parent / "libraries"
TRANSPORTS = pytest.mark.parametrize("transport", ["embedded", "tcp"][: 1 + EVERYTHING])
RUNTIMES = pytest.mark.parametrize("runtime", ["amd", "wavepool"])
OPTIONS = pytest.mark.parametrize("options", [[], ["--check", "all", "--seed", "7"]][: 1 + EVERYTHING], ids=" ".join)


@pytest.fixture
def run_script(request, transport, options):
    def run_script(name, **variables):
        url = request.getfixturevalue("server").url if transport == "tcp" else ""
        environment = os.environ | {"WAVEPOOL_URL": url} | variables
        words = command(*options, "--", sys.executable, SCRIPTS / name)
        done = subprocess.run(words, capture_output=True, text=True, env=environment)
        assert (done.stdout, done.stderr, done.returncode) == ("ok\n", "", 0), done.stderr

    return run_script


@pytest.mark.share(0)
@TRANSPORTS
@OPTIONS
@RUNTIMES
@pytest.mark.parametrize("name", ["rocrand", "rocsparse"])
def test_prebuilt_library(run_script, name, runtime):
    if not ctypes.util.find_library(name) or (name == "rocsparse" and not importlib.util.find_spec("scipy")):
        pytest.skip(f"needs Debian's lib{name}" + " and scipy" * (name == "rocsparse"))
    run_script(f"{name}.py", WAVEPOOL_HIP_RUNTIME=runtime)


def test_a_library_that_comes_too_late_to_choose_the_gpu_is_pointed_out(tmp_path):
    platform = Platform("rocm6", "wavepool", "gfx90a", "embedded")
    platform.require()
    (tmp_path / "late.hip").write_text("#include <hip/hip_runtime.h>\n__global__ void kernel() {}")
    platform.build(tmp_path / "late.hip", tmp_path / "late.so", "-shared", "-fPIC")
    script = f"from ctypes import CDLL; CDLL('libamdhip64.so.6').hipInit(0); CDLL('{tmp_path}/late.so')"
    environment = os.environ | platform.variables
    done = subprocess.run(command(sys.executable, "-c", script), capture_output=True, text=True, env=environment)
    assert "the agent is gfx942:sramecc+:xnack-, but late.so has code for gfx90a" in done.stderr


@pytest.mark.share(0)
@TRANSPORTS
@OPTIONS
@RUNTIMES
@pytest.mark.timeout(900)
def test_openmm(run_script, tmp_path, runtime):
    if not (importlib.util.find_spec("openmm") and (ROCM or runtime != "amd")):
        pytest.skip("needs openmm and openmm-hip-6" + ", and WAVEPOOL_TEST_ROCM" * (runtime == "amd"))
    found = {"LD_LIBRARY_PATH": f"{ROCM}/lib"} if runtime == "amd" else {}
    run_script("molecules.py", WAVEPOOL_HIP_RUNTIME=runtime, OPENMM_CACHE_DIR=str(tmp_path), **found)


@pytest.mark.share(0)
@OPTIONS
@pytest.mark.parametrize(
    "platform",
    [Platform("rocm5", "debian", "gfx90a", "tcp"), Platform("ours", "wavepool", "gfx942", "embedded")],
    ids=str,
)
def test_rocprim(run, options):
    if not Path("/usr/include/rocprim").exists():
        pytest.skip("needs Debian's librocprim-dev")
    done = run("rocprim", options=options)
    assert (done.stdout, done.stderr, done.returncode) == ("ok sort\nok scan\nok reduce\n", "", 0)
