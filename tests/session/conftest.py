import functools
from pathlib import Path

import pytest

import wavepool

SOURCE = Path(__file__).with_name("kernels.hip")


@functools.cache
def build(target="gfx942", *flags):
    return wavepool.compile(SOURCE, target=target, flags=["-g", *flags])


class Kernels:
    """A module's kernels as attributes."""

    def __init__(self, gpu, *flags):
        self.module = gpu.load(build(gpu.target, *flags))

    def __getattr__(self, name):
        return self.module.kernel(name)


@pytest.fixture(scope="session")
def code():
    return build()


@pytest.fixture(scope="session")
def load():
    return Kernels


@pytest.fixture(scope="session")
def line_of():
    """The number of the line of kernels.hip that ends with a comment."""
    lines = SOURCE.read_text().splitlines()
    return lambda comment: next(number for number, line in enumerate(lines, 1) if line.endswith(f"// {comment}"))


@pytest.fixture
def session():
    with wavepool.connect() as session:
        yield session


@pytest.fixture
def impatient():
    """A session whose waits raise Deadlock as soon as nothing can advance."""
    with wavepool.connect(deadlock_after=0) as session:
        yield session


@pytest.fixture
def gpu(session):
    return session.agent("gfx942")


@pytest.fixture
def k(gpu):
    return Kernels(gpu)
