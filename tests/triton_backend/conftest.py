import importlib.util

import pytest

import wavepool

if not all(map(importlib.util.find_spec, ("triton", "torch"))):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(scope="module")
def active():
    """Triton on gfx942, for a module's tests."""
    with wavepool.triton.activate("gfx942") as activation:
        yield activation
