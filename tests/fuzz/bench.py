"""What the fuzzers share: the run of sessions, the verdicts, and ways to be awkward."""

import collections
import contextlib
import functools
import importlib
import io
import itertools
import random
import time
from pathlib import Path

import wavepool
from wavepool_server.isa.families import REPRESENTATIVES

FUZZERS = ("loader", "instructions", "packets", "ports", "protocol")
SERVER_OPTIONS = ("--session-memory=256MiB", "--object-size=4MiB")
TARGETS = tuple(target.name for target in REPRESENTATIVES.values())
CASES_PER_SESSION = 40
HANG_SECONDS = 120
_EDGES = [
    edge + step
    for bits in (0, 3, 6, 7, 8, 10, 15, 16, 20, 31, 32, 40, 47, 63, 64)
    for edge in [1 << bits]
    for step in (-1, 0, 1)
]


class Finding(Exception):
    """Something that no input should cause."""


@functools.cache
def built(source, target, *flags):
    return wavepool.compile(source, target=target, flags=flags)


def probes(target):
    return built(Path(__file__).with_name("probes.hip"), target)


class Bench:
    """One session's worth of fuzzing, all of it decided by `seed`."""

    def __init__(self, server, seed, targets):
        self.server = server
        self.rng = random.Random(seed)
        self.target = self.rng.choice(targets)

    def connect(self, **options):
        quiet = {"stdout": io.StringIO(), "stderr": io.StringIO(), "stdin": io.BytesIO(b"some\ninput\n")}
        return self.server.connect(deadlock_after=None, **quiet, **options)

    def number(self, bits, *near):
        """Small, on an edge, close to one of `near`, or anything."""
        rng = self.rng
        choices = [rng.randrange(16), rng.choice(_EDGES), rng.getrandbits(bits), rng.getrandbits(rng.randint(1, bits))]
        if near:
            choices += [rng.choice(near)] * 4 + [rng.choice(near) + rng.choice((-64, -8, -1, 1, 4, 8, 64, 4096))] * 2
        return rng.choice(choices) % (1 << bits)

    def mutate(self, data, spans=()):
        """A few changes, mostly within `spans` of (start, end)."""
        rng, data = self.rng, bytearray(data)
        for _ in range(rng.choice((1, 1, 1, 2, 3, 8))):
            start, end = rng.choice([*spans, (0, len(data))])
            at, width = rng.randrange(start, max(end, start + 1)), rng.choice((1, 1, 2, 4, 8))
            at -= at % width
            old = int.from_bytes(data[at : at + width], "little")
            new = rng.choice((self.number(8 * width), old ^ 1 << rng.randrange(8 * width), old + rng.randint(-9, 9)))
            data[at : at + width] = (new % (1 << 8 * width)).to_bytes(width, "little")
        return bytes(data)


def settle(dispatch, seconds=0.3):
    """Waits for work that may well be endless, and checks that the worker can still stop it."""
    try:
        dispatch.wait(timeout=seconds)
    except wavepool.Timeout:
        dispatch.cancel()
        try:
            dispatch.wait(timeout=HANG_SECONDS)
        except wavepool.Timeout:
            raise Finding("the worker does not answer") from None


def run_session(name, server, seed, targets=TARGETS, cases=CASES_PER_SESSION):
    """Counts the outcomes, by "result" or the error's name. Raises Finding."""
    outcomes = collections.Counter()
    generator = importlib.import_module(f"fuzz.{name}").cases(Bench(server, f"{name} {seed}", targets))
    logged = len(server.events(level="error"))
    problem = None
    with contextlib.closing(generator):
        for attempt in itertools.islice(generator, cases):
            started = time.monotonic()
            try:
                attempt()
                outcomes["result"] += 1
            except (wavepool.Error, Finding) as error:
                outcomes[type(error).__name__] += 1
                if type(error) in (wavepool.Error, wavepool.ConnectionLost, Finding):
                    problem = repr(error)
            if time.monotonic() - started > HANG_SECONDS:
                problem = problem or "it took too long"
            if problem:
                time.sleep(0.5)  # for the log
                break
    errors = [record.get("text") or record.get("reason") for record in server.events(level="error")[logged:]]
    if problem or errors:
        raise Finding(f"{name}, session {seed}, input {outcomes.total()}: {problem}\n" + "\n".join(map(str, errors)))
    return outcomes
