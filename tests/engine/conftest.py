import pytest

import wavepool
from service.harness import Server


@pytest.fixture(scope="package")
def eager_server():
    """Translates whatever has run 16 times before it goes on, so that a second launch meets only hot code."""
    with Server("--tier", "eager", "--threads", "2") as server:
        yield server


@pytest.fixture(scope="package")
def interpreter():
    with Server("--tier", "interpreter") as server:
        yield server


@pytest.fixture
def session(eager_server):
    with wavepool.connect(eager_server.url) as session:
        yield session
