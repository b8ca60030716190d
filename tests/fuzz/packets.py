"""AQL packets of every type, with fields that are wrong or that point at the wrong thing."""

import struct

import numpy as np

from fuzz.bench import settle
from service.harness import kernel
from wavepool import aql


def cases(bench):
    rng = bench.rng
    with bench.connect(check=rng.choice(((), ("fence",)))) as session:
        gpu = session.agent(bench.target)
        affine = kernel(session, "affine", bench.target)
        data, kernargs = gpu.zeros(256, np.int32), gpu.zeros(512, np.uint8)
        signals = [session.signal(value) for value in (0, 0, 1)]

        def packet(addresses):
            completion, some = rng.choice((None, signals[2])), rng.sample(signals, rng.randint(0, 2))
            dispatch = aql.kernel_dispatch(
                affine.object, 256, 64, kernarg_address=kernargs.address, completion=completion
            )
            barriers = aql.barrier_and(some), aql.barrier_or(some), aql.barrier_value(signals[0], "eq", 0, completion)
            raw, style = bytearray(rng.choice((dispatch, dispatch, dispatch, *barriers))), rng.random()
            if style < 0.25:  # sizes, which need not be refused
                grid, group = [max(1, bench.number(32)) for _ in "xyz"], [rng.choice((1, 1, 3, 8, 64)) for _ in "xyz"]
                lds, scratch = bench.number(16), bench.number(17)
                return aql.kernel_dispatch(
                    affine.object, grid, group, kernarg_address=kernargs.address, lds_bytes=lds, scratch_bytes=scratch
                )
            if style < 0.5:
                struct.pack_into("<Q", raw, 8 * rng.randint(1, 7), bench.number(64, *addresses))
            elif style < 0.9:
                return bench.mutate(raw, [(0, 32)])
            return rng.randbytes(64) if style > 0.97 else bytes(raw)

        def attempt():
            session.write(kernargs.address, struct.pack("<Q3i", data.address, 1, 1, 256))
            with gpu.queue(rng.choice((4, 64))) as queue:
                handles = [signal.handle for signal in signals]
                addresses = [0, affine.object, data.address, kernargs.address, queue.address, *handles]
                for dispatch in queue.submit([packet(addresses) for _ in range(rng.choice((1, 1, 1, 3)))]):
                    settle(dispatch, 0.05)

        while True:
            yield attempt
