"""Pinned, managed, registered and mapped memory. A local server and a remote one share it in different ways."""

import os
import shutil
import subprocess

import pytest

from exec.tools import command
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
both_ways = pytest.mark.parametrize("platform", BOTH_WAYS, ids=str)


def passed(done):
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return {line.removeprefix("ok ") for line in done.stdout.splitlines()}


@pytest.mark.share(0.5)
@both_ways
def test_cases(run, platform):
    cases = [*EVERYWHERE, "ipc"]
    cases += ["atomics"] * (platform.transport == "embedded")
    cases += ["virtual_memory", "signal_memory"] * (platform.runtime != "rocm5")
    assert passed(run("host_memory", *cases)) == {*cases, "ipc_importer"}


@pytest.mark.share(0.3)
@both_ways
def test_it_counts_once_and_is_given_back(run, platform, tmp_path):
    platform.require()
    listen = [f"--listen=unix:{tmp_path}/s"] * (platform.transport == "embedded")
    with Server("--session-memory=96MiB", *listen) as small:
        assert passed(run("host_memory", "quota", options=["--url", small.url])) == {"quota"}


@pytest.mark.parametrize("platform", BOTH_WAYS[-2:-1], ids=str)
def test_under_a_debugger_registered_memory_is_copied(platform, built):
    """Only one tracer can have a thread, so the launcher cannot stop this program."""
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    cases = {"stack_and_statics", "neighbours", "polling"}
    words = command("--", "strace", "-f", "-o", os.devnull, "-e", "trace=none", built(platform, "host_memory"), *cases)
    done = subprocess.run(words, capture_output=True, text=True, timeout=300, env=os.environ | platform.variables)
    assert passed(done) == cases


@pytest.mark.share(0.5)
@both_ways
def test_bounds_are_exact(run, platform):
    mistakes = {"past_registered": "0 bytes past the end (offset 400)", "freed_managed": "has been freed"}
    if platform.runtime != "rocm5":
        mistakes |= {"past_mapped": "0 bytes past the end", "read_only": "which is read-only"}
    turns = (1, 2) if platform.transport == "tcp" else (0,)
    for turn, (case, explanation) in enumerate(mistakes.items()):
        if EVERYTHING or turn % 4 in turns:
            done = run("host_memory", case)
            assert done.returncode != 0
            assert explanation in done.stderr
