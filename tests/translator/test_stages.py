"""Each kernel in golden/ against its text after each stage. WAVEPOOL_UPDATE_GOLDEN=1 writes the texts anew."""

import functools
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from click.testing import CliRunner

import wavepool
from engine import test_sequences as sequences
from engine.programs import HEADER, draw
from wavepool._cli import inspect
from wavepool_server.engine.inspection import STAGES

GOLDEN = Path(__file__).with_name("golden")
KERNELS = sorted(path.stem for path in GOLDEN.glob("*.s"))
FRAME = """.text
.globl {0}
.p2align 8
.type {0}, @function
{0}:
{1}
.rodata
.p2align 6
.amdhsa_kernel {0}
.amdhsa_next_free_vgpr 16
.amdhsa_next_free_sgpr 16
.amdhsa_accum_offset 16
.amdhsa_float_denorm_mode_32 3
.end_amdhsa_kernel
"""


@functools.cache
def assembled():
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "golden.s")
        source.write_text("".join(FRAME.format(name, (GOLDEN / f"{name}.s").read_text()) for name in KERNELS))
        return wavepool.compile(source, target="gfx942")


@pytest.fixture
def file(tmp_path):
    (tmp_path / "golden.hsaco").write_bytes(assembled())
    return str(tmp_path / "golden.hsaco")


def printed(*arguments):
    return CliRunner().invoke(inspect.command, arguments, catch_exceptions=False).output


def printed_for_avx2(*arguments):
    command = [sys.executable, "-m", "wavepool", "inspect", *arguments]
    environment = os.environ | {"WAVEPOOL_HOST_CPU": "x86-64-v3", "WAVEPOOL_HOST_LANES": "8"}
    return subprocess.run(command, capture_output=True, text=True, check=True, env=environment).stdout


def compare(text, name):
    if os.environ.get("WAVEPOOL_UPDATE_GOLDEN"):
        (GOLDEN / name).write_text(text)
    assert text == (GOLDEN / name).read_text()


@pytest.mark.parametrize("kernel", KERNELS)
def test_each_stage_of_the_graph(file, kernel):
    """A stage that changes nothing has only its heading."""
    sections, before = [], None
    for stage in STAGES[:-1]:
        show = printed_for_avx2 if stage == "passes" else printed  # no earlier one depends on the host
        heading, _, text = show(file, "--kernel", kernel, "--stage", stage).partition("\n")
        sections.append(f"{heading}\n{text * (text != before)}")
        before = text
    compare("\n".join(sections), f"{kernel}.txt")


def test_the_last_stage_is_llvm(file):
    """For one host, and only in outline: the lines that branch, compare bounds or touch memory."""
    text = printed_for_avx2(file, "--stage", "llvm")
    outline = re.findall(r"(?m)^(?:;.*|define|ret|br i1|store \S+|%\w+ = (?:phi|musttail|fdiv|load <\d+))", text)
    steps = [re.sub(r"%\w+ = ", "", line) for line in outline]
    runs = re.sub(r"(?m)^(.*\n)\1+", lambda run: f"{run[0].count(chr(10))} x {run[1]}", "\n".join(steps) + "\n")
    compare(runs, "llvm.txt")


@pytest.mark.parametrize(("target", "seed"), [("gfx942", 112), ("gfx1100", 121)])
def test_random_programs_are_valid_after_every_stage(tmp_path, target, seed):
    (tmp_path / "k.hip").write_text(HEADER + draw(seed).source)
    (tmp_path / "k.hsaco").write_bytes(wavepool.compile(tmp_path / "k.hip", target=target))
    assert "exit [end]" in printed(str(tmp_path / "k.hsaco"), "--stage", STAGES[-2])  # inspecting runs the verifier


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--kernel", "nothing", "--stage", "llvm"], "no kernel 'nothing'; the file has barrier, "),
        (["--stage", "parse"], "in order, they are blocks, lift, "),
        (["--stage", "llvm", "--json"], "do not go together"),
    ],
)
def test_wrong_choices_are_explained(file, arguments, message):
    with pytest.raises(wavepool.InvalidArgument, match=message):
        printed(file, *arguments)


@pytest.mark.parametrize("target", ["gfx942", "gfx1100"])
def test_sequences_are_replaced_however_their_operands_are_written(tmp_path, target):
    (path := tmp_path / "sequences.hsaco").write_bytes(sequences.code(target))
    for kernel in (f"{name}{bits}" for name in sequences.EXACT for bits in (32, 64)):
        before, after = (printed(str(path), "--kernel", kernel, "--stage", stage) for stage in ("pairs", "idioms"))
        assert "= fma " in before and "= fma " not in after, kernel
