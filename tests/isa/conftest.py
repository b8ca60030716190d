"""A server for each tier, shared by the tests of this folder."""

import contextlib
import subprocess
import sys
from pathlib import Path

import pytest

import wavepool

TIERS = ("interpreter", "blocks", "eager")


@contextlib.contextmanager
def serving(tier):
    command = [Path(sys.executable).with_name("wavepool"), "serve", "--listen", "127.0.0.1:0", "--tier", tier]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().removeprefix("listening on ").strip()
        finally:
            server.terminate()


@pytest.fixture(scope="session")
def tier_urls():
    with contextlib.ExitStack() as stack:
        yield {tier: stack.enter_context(serving(tier)) for tier in TIERS}


@pytest.fixture
def tiers(tier_urls):
    """A new session on each tier, by the tier's name."""
    with contextlib.ExitStack() as stack:
        yield {tier: stack.enter_context(wavepool.connect(url, deadlock_after=0.5)) for tier, url in tier_urls.items()}
