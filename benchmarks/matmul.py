"""Triton's matrix product, which uses the matrix instructions, beside numpy's in float32."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measuring import TARGETS, Row, best_time

import wavepool

SIZE, TILE, LDS_BYTES = 1024, 64, 8192
THREADS = {"gfx942": 256, "gfx1100": 128}


def compare(target: str) -> Row:
    a, b = np.random.default_rng(1).normal(size=(2, SIZE, SIZE)).astype(np.float16)
    left, right, threads = a.astype(np.float32), b.astype(np.float32), THREADS[target]
    with wavepool.connect() as session:
        gpu = session.agent(target)
        kernel = gpu.load(Path(__file__).parent / "triton" / f"matmul.{target}.hsaco").kernel("matmul")
        product = gpu.zeros((SIZE, SIZE), np.float16)
        args = [gpu.array(a), gpu.array(b), product, SIZE, SIZE, SIZE, None, None]
        grid = (SIZE // TILE * threads, SIZE // TILE)
        ours = best_time(lambda: kernel.launch(grid, threads, args, dynamic_lds=LDS_BYTES).wait())
        np.testing.assert_allclose(product.numpy(), left @ right, rtol=1e-3, atol=1e-3)
    return Row(f"{target} Triton's product of size {SIZE}, against numpy's", ours, best_time(lambda: left @ right), 2.5)


def measure() -> Iterator[Row]:
    return map(compare, TARGETS)
