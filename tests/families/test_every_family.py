"""What users do on one chip works on a chip of each family.

An ordinary run takes the oldest and the newest family; WAVEPOOL_TEST_EVERY_FAMILY=1 takes all.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import wavepool
from wavepool_server.isa.families import REPRESENTATIVES

HERE = Path(__file__).parent
EVERY = [target.name for target in REPRESENTATIVES.values()]
TRIED = EVERY if os.environ.get("WAVEPOOL_TEST_EVERY_FAMILY") else [EVERY[0], EVERY[-1]]
ITEMS = 128


@pytest.fixture(scope="module", params=TRIED)
def target(request):
    return request.param


@pytest.fixture(scope="module")
def code(target):
    return wavepool.compile(HERE / "features.hip", target=target, flags=["-g"])


def launch(target, code, name, shape=ITEMS, **options):
    with wavepool.connect(**options) as session:
        gpu = session.agent(target)
        out = gpu.zeros(shape, np.int32)
        gpu.load(code).kernel(name).launch(ITEMS, ITEMS, [out]).wait(120)
        return gpu.wave_size, out.numpy().tolist()


def command(*words):
    done = subprocess.run([sys.executable, "-m", "wavepool", *map(str, words)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_headers_work_and_no_checker_objects(target, code, capfd):
    lanes, rows = launch(target, code, "headers", (ITEMS, 6), check=["all", "nan", "leak"])
    assert rows == [[n ^ lanes - 1, sum(range(ITEMS)), ITEMS // lanes, 0x100 + n, 1, 1] for n in range(ITEMS)]
    assert capfd.readouterr().out == "item 70 17.5\n"


@pytest.mark.parametrize("checker", ["race", "uninit", "waitcnt"])
def test_a_checker_finds_its_bug(target, code, checker):
    with pytest.raises(wavepool.Hazard, match=r"features\.hip:\d+") as caught:
        launch(target, code, checker, check=[checker])
    assert caught.value.kind == checker
    if checker == "waitcnt":
        assert ("s_wait_kmcnt 0" if target == "gfx1201" else "s_waitcnt lgkmcnt(0)") in str(caught.value)


def test_a_fault_and_a_deadlock_name_their_lines(target, code):
    lines = (HERE / "features.hip").read_text().splitlines()
    for name, error, words in (
        ("overrun", wavepool.KernelFault, "past the end"),
        ("stuck", wavepool.Deadlock, "while ("),
    ):
        number = next(n for n, line in enumerate(lines, 1) if words in line)
        with pytest.raises(error, match=rf"features\.hip:{number}\b"):
            launch(target, code, name)


def test_a_c_program_runs(target, tmp_path):
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\nint main(int n, char **words) { printf("%s\\n", words[n - 1]); }'
    )
    assert command("run", "--target", target, tmp_path / "main.c", "--", "hello") == "hello\n"


@pytest.mark.skipif(not shutil.which("g++"), reason="needs a host C++ library")
def test_a_hip_program_runs(target, tmp_path):
    command("hipcc", f"--offload-arch={target}", HERE / "program.hip", "-o", tmp_path / "program")
    name, lanes, total = command("exec", "--target", target, "--", tmp_path / "program").split()
    assert (name.split(":")[0], lanes, total) == (target, "32" if target.startswith("gfx1") else "64", "16256")
