"""`wavepool run`, `cc` and `info`, and the examples, as a user runs them."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
WAVEPOOL = [sys.executable, "-m", "wavepool"]


def wavepool(*words, stdin="", cwd=None):
    return subprocess.run([*WAVEPOOL, *map(str, words)], input=stdin, cwd=cwd, capture_output=True, text=True)


def outcome(done):
    return done.returncode, done.stdout, done.stderr


def test_cc_then_run_with_arguments_and_status(tmp_path):
    done = wavepool(
        "cc", "-fno-inline", EXAMPLES / "hello.c", "-O0", "--target", "gfx1100", "-o", "a b.co", cwd=tmp_path
    )
    assert outcome(done) == (0, "", "")
    done = wavepool("run", "a b.co", "--", "a b", "--help", "", cwd=tmp_path)
    assert outcome(done) == (0, "Hello, A B!\nHello, --HELP!\nHello, !\n", "")
    assert outcome(wavepool("run", "a b.co", cwd=tmp_path)) == (2, "", "usage: a b.co NAME...\n")


def test_the_c_library():
    done = wavepool("run", Path(__file__).with_name("library.c"), "--", " -0x1F,2.5e3;x", stdin=" -.25 one\ntwo\n")
    lines = ["-31 2500 ;x 14 e3;x", "<-0x1F><2.5e3><x>", "1 2 3", "22.5e3;x! 1 144", f"{2**63 - 1} 1"]
    lines += ["5: -16 150 ab c] 50 23", "1: -0.25, then -1"]
    assert outcome(done) == (7, "\n".join([*lines, "read one", "read two", "farewell", ""]), "")


def test_cxx_constructors_destructors_and_binary_output(tmp_path):
    (tmp_path / "a.cpp").write_text(
        "#include <cstdio>\n"
        "struct Noisy { Noisy() { std::putchar(0xff); } ~Noisy() { std::putchar(0); } } noisy;\n"
        "int main() { int *status = new int(3); std::putchar(27); return *status; }"
    )
    done = subprocess.run([*WAVEPOOL, "run", tmp_path / "a.cpp"], capture_output=True)
    assert outcome(done) == (3, b"\xff\x1b\0", b"")


def test_a_kernel_on_files_and_scalars(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(70, dtype=np.float32))
    np.save(tmp_path / "y.npy", np.ones(70, np.float32))
    launch = ["run", EXAMPLES / "saxpy.hip", "--grid", 70, "--arg", "float32:2", "--arg", "x.npy", "--arg"]
    done = wavepool(*launch, "y.npy", "--arg", 70, cwd=tmp_path)
    assert (done.returncode, len(done.stdout.splitlines()), done.stderr) == (0, 2, "wavepool: wrote y.npy\n")
    assert np.load(tmp_path / "y.npy").tolist() == list(range(1, 140, 2))

    done = wavepool(*launch, "out:float32:69:z.npy", "--arg", 70, cwd=tmp_path)
    assert done.returncode == 1 and not (tmp_path / "z.npy").exists()
    assert (
        all(part in done.stderr for part in ("KernelFault", "z.npy", "saxpy.hip:8")) and "Traceback" not in done.stderr
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "pick one with --kernel: first(int), second()"),
        (["--kernel", "first", "--arg", "seven"], "--arg seven"),
        (["--target", "gfx9999"], "gfx1100"),
        (["--grid", "0"], "--grid"),
    ],
)
def test_mistakes_get_one_clear_message(tmp_path, words, cause):
    (tmp_path / "two.hip").write_text(
        "__attribute__((global)) void first(int) {} __attribute__((global)) void second() {}"
    )
    done = wavepool("run", tmp_path / "two.hip", *words)
    assert done.returncode and not done.stdout and cause in done.stderr and "Traceback" not in done.stderr


def test_ctrl_c_stops_an_endless_kernel(tmp_path):
    (tmp_path / "a.c").write_text('#include <stdio.h>\nint main() { puts("ready"); for (volatile int i = 0;; i++); }')
    with subprocess.Popen([*WAVEPOOL, "run", tmp_path / "a.c"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        assert run.stdout.readline() == b"ready\n"
        run.send_signal(signal.SIGINT)
        assert (run.communicate(timeout=30)[1], run.returncode) == (b"wavepool: interrupted\n", 130)


def test_info():
    agents = {agent["target"]: agent for agent in json.loads(wavepool("info", "--json").stdout)}
    assert (agents["gfx942"]["wave_size"], agents["gfx1100"]["wave_size"]) == (64, 32)
    families = [line.split("  ")[0] for line in wavepool("info").stdout.splitlines()[1:]]
    assert (families == sorted(families), len(set(families)), agents["gfx950"]["family"]) == (True, 12, "CDNA 4")


def test_the_file_example(tmp_path):
    (tmp_path / "Some Text.txt").write_bytes(b"one two\r\n  three\n")
    done = wavepool("run", EXAMPLES / "word_count.c", "--files", tmp_path, "--", "Some Text.txt")
    assert outcome(done) == (0, "2 lines, 3 words, 17 bytes\n", "")


@pytest.mark.parametrize(
    ("example", "line"),
    [
        ("demo.py", f"workgroup 2, wave 0: 44 lanes wrote a total of {sum(range(2 * 256 + 1, 600, 2))}"),
        ("host_service.py", "U+03B4 is GREEK SMALL LETTER DELTA"),
    ],
)
def test_python_examples(example, line):
    done = subprocess.run([sys.executable, EXAMPLES / example], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "") and line in done.stdout.splitlines()
