import collections
import math
import os
import random

# Tests use a server of their own, whose workers are confined as a shared server's are.
for name in ("WAVEPOOL_URL", "WAVEPOOL_TOKEN"):
    os.environ.pop(name, None)
os.environ.setdefault("WAVEPOOL_CONFINE", "1")
os.environ.setdefault("WAVEPOOL_STRICT_TRANSLATION", "1")  # or a lower tier would hide a failed translation


def pytest_collection_modifyitems(config, items):
    """Of a test marked `share`, keeps that share of its cases, chosen with a fixed seed."""
    if os.environ.get("WAVEPOOL_TEST_EVERYTHING"):
        return
    cases, left_out = collections.defaultdict(list), []
    for item in items:
        if marker := item.get_closest_marker("share"):
            cases[item.originalname, marker.args[0]].append(item)
    for (name, share), each in cases.items():
        left_out += random.Random(name).sample(each, len(each) - math.ceil(share * len(each)))
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]
