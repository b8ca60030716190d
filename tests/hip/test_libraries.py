"""Libraries and an application that were built for ROCm, on AMD's runtime and with no target given."""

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


@TRANSPORTS
@OPTIONS
@pytest.mark.parametrize("name", ["rocrand", "rocsparse"])
def test_prebuilt_library(run_script, name):
    if not ctypes.util.find_library(name) or (name == "rocsparse" and not importlib.util.find_spec("scipy")):
        pytest.skip(f"needs Debian's lib{name}" + " and scipy" * (name == "rocsparse"))
    run_script(f"{name}.py")


@TRANSPORTS
@OPTIONS
@pytest.mark.timeout(900)
def test_openmm(run_script, tmp_path):
    if not (ROCM and importlib.util.find_spec("openmm")):
        pytest.skip("needs WAVEPOOL_TEST_ROCM, openmm and openmm-hip-6")
    run_script("molecules.py", LD_LIBRARY_PATH=f"{ROCM}/lib", OPENMM_CACHE_DIR=str(tmp_path))


@OPTIONS
@pytest.mark.parametrize("platform", [Platform("rocm5", "debian", "gfx90a", "tcp")], ids=str)
def test_rocprim(run, options):
    if not Path("/usr/include/rocprim").exists():
        pytest.skip("needs Debian's librocprim-dev")
    done = run("rocprim", options=options)
    assert (done.stdout, done.stderr, done.returncode) == ("ok sort\nok scan\n", "", 0)
