"""One session that goes round every kind of resource, and whether its worker ends as it began.

PYTHONPATH=tests python -m service.wear --seconds 600
"""

import argparse
import contextlib
import gc
import io
import random
import re
import sys
import time
from pathlib import Path
from typing import NamedTuple

import grpc
import numpy as np

import wavepool
from service.harness import Server, eventually, kernels
from wavepool.v1 import status_pb2, status_pb2_grpc

_LIMIT = 256 << 20
_SLACK_BYTES, _SLACK_MAPS = 6 << 20, 8  # Python's and malloc's own pools


class Holdings(NamedTuple):
    quota_bytes: int
    allocations: int
    queues: int
    signals: int
    resident_bytes: int
    maps: int


def hot_modules(gpu, module, rng):
    for _ in range(2):
        constant = rng.getrandbits(30) | 1 << 29
        code = kernels().replace((0x5EED5EED).to_bytes(4, "little"), constant.to_bytes(4, "little"))
        hot, data = gpu.load(code).kernel("hot"), gpu.zeros(1024, np.uint32)

        def runs_translated(hot=hot, data=data):
            data.fill(0)
            dispatch = hot.launch(1024, 256, [data, 2000])
            dispatch.wait(120)
            return dispatch.stats.translated > 0.5

        eventually(runs_translated, 120)
        expected = 0
        for n in range(2000):
            expected = (expected ^ constant) + n & 0xFFFFFFFF
        assert (data.numpy() == expected).all()
        hot.module.close()


def arrays(gpu, module, rng):
    held = [gpu.zeros(rng.choice([1, 100, 5000, 100_000]), np.uint8) for _ in range(300)]
    held += [gpu.array(np.ones(size, np.uint8)) for size in (1 << 20, 9 << 20)]
    rng.shuffle(held)
    for each in held[::2]:
        each.free()


def device_malloc(gpu, module, rng):
    blocks = gpu.zeros(768, np.uint64)
    module.kernel("take_blocks").launch(768, 256, [blocks, rng.randrange(1, 3000)])
    assert blocks.numpy().all()
    module.kernel("give_blocks").launch(768, 256, [blocks]).wait(120)


def signals_and_queues(gpu, module, rng):
    signals, data = [gpu.session.signal() for _ in range(1100)], gpu.zeros(64, np.int32)
    for signal in signals[:6]:
        queue = gpu.queue(1 << rng.randrange(12))
        queue.dispatch(module.kernel("affine"), 64, 64, [data, 1, 1, 64], completion=signal).wait(120)
        queue.close()
    assert (data.numpy() == 6).all()
    for signal in signals[::2]:
        signal.close()


def launches(gpu, module, rng):
    data = gpu.zeros(4096, np.int32)
    for _ in range(100):
        size = 64 * rng.randint(1, 16)
        module.kernel("affine").launch(4 * size, size, [data, 1, 1, 1], stack=16 * rng.randrange(64))
    module.kernel("chatter").launch(3, 3, [2])
    assert data.numpy()[0] == 100


def faults(gpu, module, rng):
    for _ in range(5):
        with contextlib.suppress(wavepool.KernelFault):
            module.kernel("copy_word").launch(1, 1, [None, None]).wait(120)
            raise AssertionError("a null pointer did not fault")


def cancellations(gpu, module, rng):
    for name, arguments in (("endless", [gpu.zeros(256, np.uint32)]), ("chatter", [1 << 30])):
        running, queued = (module.kernel(name).launch(256, 64, arguments) for _ in range(2))
        time.sleep(rng.random() / 50)
        for dispatch in (queued, running):
            dispatch.cancel()
            with contextlib.suppress(wavepool.Cancelled):
                dispatch.wait(120)


KINDS = (hot_modules, arrays, device_malloc, signals_and_queues, launches, faults, cancellations)


class _Discard(io.TextIOBase):
    def write(self, text):
        return len(text)


def holdings(server, session):
    """Once the worker has been made to give up what it keeps only for speed."""
    gc.collect()
    with contextlib.suppress(wavepool.OutOfMemory):
        session.allocate(_LIMIT + 1)
    with grpc.insecure_channel(server.url) as channel:
        (own,) = status_pb2_grpc.StatusServiceStub(channel).Status(status_pb2.StatusRequest()).sessions
    (worker,) = server.pids("wp-worker")
    resident = 1024 * int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{worker}/status").read_text())[1])
    maps = len(Path(f"/proc/{worker}/maps").read_text().splitlines())
    return Holdings(own.memory_bytes, own.allocations, own.queues, own.signals, resident, maps)


def run(seed, more, report=lambda rounds, held: None):
    """Goes round for as long as `more(rounds so far)`, and says what has not come back."""
    rng, rounds, first = random.Random(seed), 0, None
    with Server(f"--session-memory={_LIMIT}") as server, server.connect(stdout=_Discard()) as session:
        gpu = session.agent("gfx942")
        while more(rounds):
            module = gpu.load(kernels())
            for kind in KINDS:
                kind(gpu, module, rng)
            module.close()
            last, rounds = holdings(server, session), rounds + 1
            first = first or last  # which has the runtime's code and the default queue
            report(rounds, last)
    slack = Holdings(0, 0, 0, 0, _SLACK_BYTES, _SLACK_MAPS)
    changes = zip(Holdings._fields, first, last, slack, strict=True)
    return [f"{name} went from {before:,} to {after:,}" for name, before, after, by in changes if after > before + by]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    deadline = time.monotonic() + options.seconds
    grown = run(options.seed, lambda _: time.monotonic() < deadline, lambda *row: print(*row, flush=True))
    print(*grown or ["flat"], sep="\n")
    return bool(grown)


if __name__ == "__main__":
    sys.exit(main())
