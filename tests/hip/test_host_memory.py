"""Pinned, managed, registered and mapped memory. A local server and a remote one share it in different ways."""

import pytest

from hip.platforms import EVERYTHING, RUNTIMES, Platform
from service.harness import Server

EVERYWHERE = [
    *("attributes", "same_address", "system_calls_write", "copies", "stack_and_statics", "neighbours"),
    *("shared_mapping", "forked_child", "polling", "advice"),
]
BOTH_WAYS = [
    Platform(runtime, compiler, target, transport)
    for runtime, (compiler, targets) in RUNTIMES.items()
    for target in (targets if EVERYTHING else targets[:1])
    for transport in ("embedded", "tcp")
]
pytestmark = pytest.mark.parametrize("platform", BOTH_WAYS, ids=str)


def passed(done):
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return {line.removeprefix("ok ") for line in done.stdout.splitlines()}


def test_cases(run, platform):
    cases = [*EVERYWHERE, "ipc"]
    cases += ["atomics"] * (platform.transport == "embedded")
    cases += ["virtual_memory", "signal_memory"] * (platform.runtime != "rocm5")
    assert passed(run("host_memory", *cases)) == {*cases, "ipc_importer"}


def test_it_counts_once_and_is_given_back(run, platform, tmp_path):
    platform.require()
    listen = [f"--listen=unix:{tmp_path}/s"] * (platform.transport == "embedded")
    with Server("--session-memory=96MiB", *listen) as small:
        assert passed(run("host_memory", "quota", options=["--url", small.url])) == {"quota"}


def test_bounds_are_exact(run, platform):
    mistakes = {"past_registered": "0 bytes past the end (offset 400)", "freed_managed": "has been freed"}
    if platform.runtime != "rocm5":
        mistakes |= {"past_mapped": "0 bytes past the end", "read_only": "which is read-only"}
    for turn, (case, explanation) in enumerate(mistakes.items()):
        if EVERYTHING or turn % 2 == (platform.transport == "tcp"):
            done = run("host_memory", case)
            assert done.returncode != 0
            assert explanation in done.stderr
