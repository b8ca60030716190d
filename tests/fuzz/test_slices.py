import pytest

from fuzz import bench
from service.harness import Server


@pytest.fixture(scope="module")
def capped():
    with Server(*bench.SERVER_OPTIONS) as server:
        yield server


@pytest.mark.parametrize("name", bench.FUZZERS)
def test_a_seeded_slice_ends_in_results_and_named_errors(capped, name):
    outcomes = bench.run_session(name, capped, seed=0, targets=("gfx942",))
    assert outcomes.total() == bench.CASES_PER_SESSION
    assert len(outcomes) > 1, "the inputs all met the same end, so they are not getting far"
