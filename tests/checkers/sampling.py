"""Each chip and each set of checkers has its own translations, which take most of these tests' time."""

import os
import random

EVERYTHING = bool(os.environ.get("WAVEPOOL_TEST_EVERYTHING"))
EVERY_FAMILY = bool(os.environ.get("WAVEPOOL_TEST_EVERY_FAMILY"))


def sample(*cases, keep=1):
    """The first few, or with WAVEPOOL_TEST_EVERYTHING=1 all."""
    return list(cases if EVERYTHING else cases[:keep])


def share(cases, count):
    """As many, chosen with a fixed seed; or with either variable all."""
    return cases if EVERYTHING or EVERY_FAMILY else random.Random(0).sample(cases, count)
