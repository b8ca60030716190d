import collections
import math
import os
import random
import signal

import pytest

# Tests use a server of their own, whose workers are confined as a shared server's are.
for name in ("WAVEPOOL_URL", "WAVEPOOL_TOKEN"):
    os.environ.pop(name, None)
os.environ.setdefault("WAVEPOOL_CONFINE", "1")
os.environ.setdefault("WAVEPOOL_STRICT_TRANSLATION", "1")  # or a lower tier would hide a failed translation
# A shell's background jobs ignore Ctrl-C, and so would the commands that tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def triton_cache(tmp_path_factory):
    """Triton's key leaves out the source's path, so an earlier run's kernel would name files that have gone."""
    os.environ["TRITON_CACHE_DIR"] = str(tmp_path_factory.mktemp("triton"))


def pytest_addoption(parser):
    parser.addoption("--left-out", action="store_true", help="run only the cases that `share` leaves out otherwise")


def pytest_collection_modifyitems(config, items):
    """Of a test marked `share`, keeps that share of its cases, chosen with a fixed seed."""
    if os.environ.get("WAVEPOOL_TEST_EVERYTHING"):
        return
    cases, left_out = collections.defaultdict(list), []
    for item in items:
        if marker := item.get_closest_marker("share"):
            cases[item.path, item.originalname, marker.args[0]].append(item)
    for (_, name, share), each in cases.items():
        left_out += random.Random(name).sample(each, len(each) - math.ceil(share * len(each)))
    if config.getoption("--left-out"):
        left_out = [item for item in items if item not in left_out]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]
