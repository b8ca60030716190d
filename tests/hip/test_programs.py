"""Plain HIP programs, each of which checks its own results."""

import re

import pytest

from hip.platforms import PROGRAMS, platforms

OPTIONS = {
    "launches": [],
    "copies": [],
    "streams": [],
    "graphs": [],
    "hiprtc": [],
    "device_library": [],
    "cooperative": [],
    "devices": ["--devices", "2"],
    "statuses": [],
}
PRINTED = {"device_library": ["item 69 of greet has 1.50 and 0x10000000000"]}
# The calls whose refusal our runtime explains on stderr, where AMD's only returns an error.
EXPLAINED = {
    ("ours", "launches"): ["hipLaunchKernel", "hipCreateTextureObject"],
    ("ours", "cooperative"): ["hipLaunchCooperativeKernel"],
}
# What a runtime lacks, on some targets or on all. Any other case that skips is a failure.
LACKING = {"rocm5": {"allocation_inside_a_graph", "waiting_for_a_value"}}


@pytest.mark.share(0.5)
@pytest.mark.parametrize(
    ("name", "platform"),
    [(name, each) for turn, name in enumerate(OPTIONS) for each in platforms(turn, fewer=True)],
    ids=str,
)
def test_program(run, name, platform):
    if (name, platform.runtime) == ("statuses", "rocm5"):
        pytest.skip("the error codes and the calls are ROCm 6's")
    done = run(name, options=OPTIONS[name])
    said = re.findall(r"^(?:wavepool: (?=hip))?(.+?)(?::.*)?$", done.stderr, re.MULTILINE)
    assert (done.returncode, said) == (0, EXPLAINED.get((platform.runtime, name), [])), done.stdout + done.stderr
    cases = re.findall(r"^CASE\((\w+)\)", (PROGRAMS / f"{name}.hip").read_text(), re.MULTILINE)
    skipped = set(re.findall(r"^skip (\w+)", done.stdout, re.MULTILINE))
    assert skipped <= LACKING.get(platform.runtime, set())
    passes = [f"ok {case}" for case in cases if case not in skipped]
    assert [line for line in done.stdout.splitlines() if not line.startswith("skip ")] == PRINTED.get(name, []) + passes
