"""`wavepool debug`, and `pytest --pdb`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pexpect
import pytest

from debugger.subject import SOURCE, line
from wavepool._debug import show
from wavepool.v1 import debug_pb2 as pb

WAVEPOOL = [sys.executable, "-m", "wavepool"]
STEPS = [str(SOURCE), "--kernel", "steps", "--grid", "40", "--arg", "out:int32:64:out.npy", "--arg", "3"]
ROOT = Path(__file__).parents[2]


def debug(arguments, script, folder):
    done = subprocess.run([*WAVEPOOL, "debug", *arguments], input=script, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def assert_in_order(text, *patterns):
    for pattern in patterns:
        found = re.search(pattern, text)
        assert found, f"no {pattern!r} in what is left:\n{text}"
        text = text[found.end() :]


def test_a_kernel_as_run_would_run_it(tmp_path):
    script = f"""b {line("accumulates")}
        run
        p i
        n

        p total
        back 2
        p total
        bt
        c
        info locals
        p/x $exec
        delete
        watch out[7]
        continue
        lds 0 4
        nonsense
        d 2
        c
    """
    assert_in_order(
        debug(STEPS, script.replace("\n", "\r\n"), tmp_path),
        rf"Breakpoint 1, steps at kernels.hip:{line('accumulates')}, workgroup \(0, 0, 0\) wave 0, lanes 0-39",
        r"total \+= k \+ i;",
        r"i = \[0-39\] 0..39  \[40-63 inactive\]",
        rf"\n{line('adds')}\t",
        r"total = \[0-39\] 0..39",
        r"total = \[0-39\] 0  ",
        r"#0  steps at",
        r"n = \[0-39\] 3 .*\nseen = <optimised out>\n(.*\n)*k = \[0-39\] 1 ",
        r"0xffffffffff",
        r"Lane 7 has stored: .* offset 28 of argument 0 \(out\)",
        r"0x0000: +1 +3 +5 +7",
        r"'nonsense' is unknown",
        r"The program exited with status 0",
    )
    assert np.load(tmp_path / "out.npy")[:40].tolist() == [6 * i + 4 for i in range(40)]


def test_a_hip_program_as_exec_would_run_it(tmp_path):
    (tmp_path / "My App.hip").write_text(
        """#include <hip/hip_runtime.h>
        __global__ void fill(int *data) {
          int i = threadIdx.x;
          data[i + 1] = i;
        }
        int main() {
          int *data;
          if (hipMalloc(&data, 64 * sizeof(int))) return 2;
          fill<<<1, 64>>>(data);
          return hipDeviceSynchronize() != hipSuccess;
        }"""
    )
    subprocess.run([*WAVEPOOL, "hipcc", "-g", "-O0", "My App.hip", "-o", "app"], cwd=tmp_path, check=True)
    assert_in_order(
        debug(["--devices", "1", "--", "./app"], "break fill\nrun\nnext\nnext\np &data[i + 1]\ncontinue\n", tmp_path),
        "Breakpoint 1, fill at My App.hip:3",
        r"memory fault: invalid store of 4 bytes(.*\n)+.*lane 63",
        r"&data\[i \+ 1\] = \[0-63\] 0x\w+004..0x\w+100 by 4",
        r"The program (was ended by signal|exited with status [1-9])",
    )


@pytest.mark.share(0)
def test_a_triton_program(tmp_path):
    pytest.importorskip("triton")
    pytest.importorskip("torch")
    (tmp_path / "double.py").write_text(
        "import torch, triton, triton.language as tl\n"
        "@triton.jit\n"
        "def double(x):\n"
        "    at = x + tl.arange(0, 256)\n"
        "    tl.store(at, tl.load(at) * 2)\n"
        "x = torch.ones(256)\n"
        "double[(1,)](x)\n"
        "print('sum', x.sum().item())\n"
    )
    output = debug(
        ["--batch", "-ex", "b double.py:5 wave 2", "-ex", "r", "-ex", "c", "--", sys.executable, "double.py"],
        "",
        tmp_path,
    )
    assert_in_order(output, r"double at double.py:5, workgroup \(0, 0, 0\) wave 2", r"tl.store\(at", "sum 512.0")


def test_a_terminal_has_completion_history_and_ctrl_c(tmp_path):
    def spawn(*arguments):
        variables = {**os.environ, "XDG_STATE_HOME": str(tmp_path), "TERM": "dumb"}
        child = pexpect.spawn(
            sys.executable, [*WAVEPOOL[1:], "debug", *arguments], cwd=tmp_path, env=variables, timeout=120
        )
        child.expect_exact("(wavepool) ")
        return child

    with spawn(str(SOURCE), "--kernel", "heavy", "--arg", "out:float32:1:x.npy", "--arg", "2000000000") as child:
        child.sendline("sta\t")
        child.expect_exact("int i = blockIdx.x")
        child.sendline("whatis rou\t")
        child.expect_exact("type = int")
        child.sendline("continue")
        child.expect_exact("continue\r\n")
        child.expect(pexpect.TIMEOUT, timeout=0.5)
        child.sendintr()
        child.expect(r"heavy at kernels.hip:\d+")
        child.sendline("quit")
        child.expect(pexpect.EOF)
    with spawn(*STEPS) as child:
        child.send("\x10" * 3)  # Ctrl-P
        child.expect_exact("whatis rounds")


def test_pdb_can_examine_the_wave_that_failed_a_test(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import wavepool\n"
        "def test_it(gpu):\n"
        f"    code = wavepool.compile({str(SOURCE)!r}, target=gpu.target, flags=['-g', '-O0'])\n"
        "    gpu.load(code).kernel('steps').launch(64, 64, [gpu.zeros(50, 'i4'), 1]).wait()\n"
    )
    script = "p stop.lane, stop.variable('total')[stop.lane].item()\nstop.prompt()\nprint total\nquit\nquit\n"
    command = [sys.executable, "-m", "pytest", "--pdb", "-p", "no:cacheprovider"]
    output = subprocess.run(command, input=script, cwd=tmp_path, capture_output=True, text=True).stdout
    assert_in_order(output, "KernelFault", "`stop`", r"\(50, 50\)", r"total = \[0-63\] 0..63")


def test_the_manuals_walk_through_is_what_happens(tmp_path):
    page = (ROOT / "docs/debugger.md").read_text()
    command, transcript = re.search(r"```console\n\$ wavepool debug (.*?)\n(.*?)```", page, re.DOTALL).groups()
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = "".join(f"{each}\n" for each in re.findall(r"^\(wavepool\) (.*)", transcript, re.MULTILINE))
    said = debug(command.split(), script, tmp_path)
    assert said.split() == transcript.split(), said


@pytest.mark.parametrize(
    ("values", "active", "expected"),
    [
        ([7] * 8, 0xFF, "7"),
        ([7] * 8, 0x0F, "[0-3] 7  [4-7 inactive] 7"),
        ([0, 2, 4, 6, 9, 1, 1, 1], 0xFF, "[0-3] 0..6 by 2  [4] 9  [5-7] 1"),
        ([3, 1, 4, 1, 5, 9, 2, 6], 0x7E, "[0 inactive] 3  [1-2] 1, 4  [3-5] 1..9 by 4  [6] 2  [7 inactive] 6"),
    ],
)
def test_lanes_are_run_together(values, active, expected):
    value = pb.Value(shape=[8], dtype="i4", data=np.array(values, "i4").tobytes())
    assert show.across_lanes(value, active) == expected
