"""Sessions that open, fault and vanish, and whether the server's memory and descriptors stay flat.

PYTHONPATH=tests python -m service.soak --seconds 600
"""

import argparse
import collections
import contextlib
import io
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import wavepool
from service.harness import Server, Stream, eventually, kernel, kernels, small_job, start_endless
from wavepool.v1 import session_pb2 as pb

_CLIENTS = 3
_SLACK_BYTES = 16 << 20


def works(server, rng):
    with server.connect(stdout=io.StringIO()) as session:
        small_job(session, rng.randrange(1000))
        kernel(session, "chatter").launch(3, 3, [2]).wait(timeout=120)


def faults(server, rng):
    with server.connect() as session:
        try:
            kernel(session, "copy_word").launch(1, 1, [None, None]).wait(timeout=120)
        except wavepool.KernelFault:
            return small_job(session)
    raise AssertionError("a null pointer did not fault")


def leaves_a_kernel_running(server, rng):
    with server.connect() as session:
        start_endless(session)


def vanishes(server, rng):
    with Stream(server.url) as stream:
        address = stream.open() and stream.ask(allocate=pb.Allocate(size=8 << 20)).address
        stream.send(*(pb.Command(id=2, read=pb.Read(address=address, size=1 << 20)) for _ in range(rng.randrange(20))))
        time.sleep(rng.random() / 20)
        stream.call.cancel()


def vanishes_while_opening(server, rng):
    with Stream(server.url) as stream:
        stream.send(pb.Command(id=1, open=pb.Open(protocol_version=1)))
        time.sleep(rng.random() / 100)
        stream.call.cancel()


def talks_nonsense(server, rng):
    with Stream(server.url) as stream, contextlib.suppress(StopIteration):
        stream.send_bytes(b"\xff" + rng.randbytes(100))
        next(stream.events())


BEHAVIOURS = (works, faults, leaves_a_kernel_running, vanishes, vanishes_while_opening, talks_nonsense)


def churn(server, seed, more):
    """Runs clients for as long as `more(sessions so far)`, and counts them by behaviour."""

    def client(number):
        rng, counts = random.Random(f"{seed} {number}"), collections.Counter()
        while more(counts.total()):
            behaviour = BEHAVIOURS[(counts.total() + number) % len(BEHAVIOURS)]
            behaviour(server, rng)
            counts[behaviour.__name__] += 1
        return counts

    kernels()
    with ThreadPoolExecutor(_CLIENTS) as pool:
        return sum(pool.map(client, range(_CLIENTS)), collections.Counter())


def at_rest(server):
    """The footprint once every session has gone."""
    eventually(lambda: server.metric("wavepool_sessions") == 0)
    time.sleep(0.5)
    return server.footprint()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    samples, counts = [], collections.Counter()
    with Server() as server:
        for part in range(10):
            deadline = time.monotonic() + options.seconds / 10
            counts += churn(server, (options.seed, part), lambda _, deadline=deadline: time.monotonic() < deadline)
            samples.append(at_rest(server))
            print(
                f"{counts.total():7} sessions {samples[-1][0] / 2**20:7.1f} MiB {samples[-1][1]:4} descriptors",
                flush=True,
            )
        errors = server.events(level="error")
    # The first two parts warm the caches up and start the translators.
    (memory, descriptors), (last_memory, last_descriptors) = samples[1], samples[-1]
    flat = last_memory <= memory + _SLACK_BYTES and last_descriptors <= descriptors
    print(dict(counts), "flat" if flat else "GROWING", *errors, sep="\n")
    return not flat or bool(errors)


if __name__ == "__main__":
    sys.exit(main())
