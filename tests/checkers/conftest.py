import functools
from pathlib import Path

import pytest

import wavepool

SOURCE = Path(__file__).with_name("kernels.hip")


@pytest.fixture(scope="session")
def build():
    return functools.cache(lambda target, *flags: wavepool.compile(SOURCE, target=target, flags=["-g", *flags]))


@pytest.fixture(scope="session")
def line_of():
    """The number of the line of kernels.hip whose comment has a name."""
    lines = SOURCE.read_text().splitlines()
    return lambda name: next(n for n, line in enumerate(lines, 1) if name in line.partition(";  //")[2].split())


@pytest.fixture(scope="module")
def tier(request):
    """Makes the embedded server use the tier that is this fixture's parameter."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WAVEPOOL_TIER", request.param)
        yield request.param
