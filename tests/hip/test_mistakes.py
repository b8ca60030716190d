"""What a HIP program's user is told when a kernel is wrong, and that a right one is left in peace."""

import json
import re
import signal

import pytest

from hip.platforms import PROGRAMS, each_platform, platforms

SOURCE = (PROGRAMS / "mistakes.hip").read_text().splitlines()
ALLOCATES, FREES = (
    next(n for n, line in enumerate(SOURCE, 1) if line.endswith(word)) for word in ("allocates", "frees")
)
MISTAKES = {
    "past_the_end": [
        r"0 bytes past the end .* a hipMalloc block \(240 bytes",
        rf"allocated by make_table\(unsigned long\) \(mistakes.hip:{ALLOCATES}\)\n    called from past_the_end_case",
        r"x\[global_id\(\)\] = ",
    ],
    "after_free": ["which has been freed", "allocated by make_table", rf"freed by after_free_case.*hip:{FREES}\)"],
    "past_the_end_of_managed_memory": ["0 bytes past the end", "allocated by past_the_end_of_managed_memory_case"],
    "ordinary_host_memory": ["in no allocation"],
    "false_assertion": ["count > 5"],
    "race": ["Hazard: reverse_without_barrier"],
}


@pytest.mark.share(0.5)
@pytest.mark.parametrize(
    ("name", "platform"),
    [(name, each) for turn, name in enumerate(MISTAKES) for each in platforms(turn, fewer=True)],
    ids=str,
)
def test_a_mistake_is_explained_and_aborts_the_program(run, name, platform):
    done = run("mistakes", name, flags=["-g"], options=["--check", "race"] * (name == "race"))
    assert done.returncode == -signal.SIGABRT and "ok" not in done.stdout.split()
    for pattern in MISTAKES[name]:
        assert re.search(pattern, done.stdout + done.stderr), done.stderr


@each_platform(0)
def test_a_program_with_no_code_for_the_gpu_is_told_so(run, platform):
    done = run("mistakes", "past_the_end", flags=["-g"], options=["--target", "gfx908"])
    assert re.search(f"the agent is gfx908.*, but mistakes-.* has code for {platform.target}", done.stderr)


CLEAN = ["copies", "device_library", "cooperative", "launches", "streams", "graphs", "hiprtc", "devices"]


@pytest.mark.share(0.1)
@pytest.mark.parametrize(
    ("name", "platform"),
    [(name, each) for turn, name in enumerate(CLEAN, 1) for each in platforms(turn, fewer=True)],
    ids=str,
)
def test_checkers_raise_no_false_alarm(run, name, platform):
    done = run(name, options=["--check", "all", "--seed", "7", "--devices", "2"])
    findings = [line for line in done.stderr.splitlines() if not line.startswith("wavepool: hip")]  # not refusals
    assert (done.returncode, findings) == (0, []), done.stderr


@each_platform(1)
def test_profile_and_trace(run, tmp_path):
    options = ["--profile", "--trace", tmp_path / "trace.json"]
    done = run("copies", "asynchronous_through_pinned_memory", "fills_of_each_width", options=options)
    assert done.returncode == 0 and "affine" in done.stderr and "__amd_rocclr" not in done.stderr
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert any("affine" in event["name"] for event in events)
