import functools
from pathlib import Path

import pytest

import wavepool


@pytest.fixture(scope="session")
def build():
    @functools.cache
    def build(target="gfx942", *flags):
        return wavepool.compile(Path(__file__).with_name("sample.hip"), target=target, flags=flags)

    return build
