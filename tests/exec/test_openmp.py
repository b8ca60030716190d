"""Stock OpenMP binaries on Debian's libomptarget.

WAVEPOOL_TEST_OPENMP=gfx942,gfx1100 runs every program on those targets. Without it, a few run on one.
"""

import os
import subprocess

import pytest

from exec.tools import HERE, ROOT, build_openmp, command

CHOSEN = os.environ.get("WAVEPOOL_TEST_OPENMP")
TARGETS = CHOSEN.split(",") if CHOSEN else ["gfx942"]
PROGRAMS = [*sorted((HERE / "openmp").glob("*.c*")), *sorted((ROOT.parent / "shared" / "openmp").glob("*.c"))]
QUICK = ("data_pipeline", "device_allocation", "shared_input")


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("source", [p for p in PROGRAMS if CHOSEN or p.stem in QUICK], ids=lambda path: path.stem)
def test_program_passes(run, server, tmp_path, source, target):
    program = build_openmp(source, tmp_path / source.stem, target)
    devices = 2 if "--devices 2" in source.read_text() else 1
    for url in [server.url, None] if CHOSEN else [server.url]:
        done = run("--target", target, "--devices", devices, "--", program, url=url)
        assert (done.stdout, done.stderr, done.returncode) == ("PASS\n", "", 0)


@pytest.mark.parametrize("target", TARGETS)
def test_target_region_prints(run, tmp_path, target):
    library = subprocess.check_output(command("--printf-source"), text=True).strip()
    program = build_openmp(ROOT / "examples" / "openmp" / "hello.c", tmp_path / "hello", target, library)
    done = run("--", program)
    *lines, last = done.stdout.splitlines()
    assert sorted(lines) == [f"iteration {i} on the device: half is {i / 2}" for i in range(4)]
    assert (last, done.stderr, done.returncode) == ("sum 6", "", 0)
