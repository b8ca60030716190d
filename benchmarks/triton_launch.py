"""What a Triton launch on CPU tensors costs beyond its kernel, on the embedded server."""

import importlib.util
import statistics
from collections.abc import Callable, Iterator

import numpy as np
from measuring import Row, best_time, milliseconds

import wavepool


def median_times(*actions: Callable[[], object]) -> list[float]:
    """They take turns, so that each meets the same noise."""
    rounds = [[milliseconds(action) for action in actions] for _ in range(1500)]
    return [statistics.median(times[500:]) for times in zip(*rounds, strict=True)]


def measure() -> Iterator[Row]:
    if not all(map(importlib.util.find_spec, ("triton", "torch"))):
        print("  skipped: it needs Triton and PyTorch")
        return
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def add(x, y, out, step, BLOCK: tl.constexpr):
        at = tl.program_id(0) * step + tl.arange(0, BLOCK)
        tl.store(out + at, tl.load(out + at) + tl.load(x + at) + tl.load(y + at))

    with wavepool.triton.activate() as activation:
        gpu, small = activation.agent, [torch.ones(256) for _ in range(3)]
        kernel = gpu.load(add[(1,)](*small, 256, BLOCK=256).kernel).kernel("add")
        arguments = [*map(gpu.array, small), 256, None, None]
        ours, api = median_times(
            lambda: add[(1,)](*small, 256, BLOCK=256), lambda: kernel.launch(256, 256, arguments).wait()
        )
        yield Row("a small launch, against the Python API's", ours, api, most=2)

        # The kernel does next to nothing, but its output changes, and so is copied back.
        large = [torch.ones(size << 18) for size in (24, 24, 16)]
        source, target = np.ones(64 << 20, np.uint8), np.ones(64 << 20, np.uint8)
        copy = best_time(lambda: np.copyto(target, source))
        ours = best_time(lambda: add[(4,)](*large, 1 << 20, BLOCK=256))
        yield Row("a launch with 64 MiB of tensors, against memcpy", ours, copy, most=3)
