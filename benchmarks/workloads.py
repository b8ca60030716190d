"""The OpenCL kernels that are timed, and their launches."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy import float64 as f64
from numpy import int32 as i32
from numpy import uint8 as u8
from numpy import uint32 as u32
from numpy import uint64 as u64
from numpy.random import Generator

Sizes = tuple[int, ...]


class Workload(NamedTuple):
    file: str
    kernel: str
    grid: Sizes
    workgroup: Sizes
    make: Callable[[Generator], list[Any]]

    def arguments(self) -> list[Any]:
        return self.make(np.random.default_rng(1))


def noise(r: Generator, dtype: Any, count: int) -> np.ndarray:
    return np.frombuffer(r.bytes(count * np.dtype(dtype).itemsize), dtype).copy()


def coarse(r: Generator, count: int) -> np.ndarray:
    """Multiples of 1/128, whose short sums are exact whether they are fused or not."""
    return noise(r, np.int8, count) * f32(1 / 128)


def sparse(r: Generator, rows: int) -> list[Any]:
    lengths = r.integers(0, 32, rows)
    column = (np.repeat(np.arange(rows, dtype=i32), lengths) + noise(r, np.int16, lengths.sum()) // 8) % rows
    start = np.append(0, lengths.cumsum()).astype(u32)
    return [start, column.astype(u32), coarse(r, column.size), coarse(r, rows), np.zeros(rows, f32), u32(rows)]


def _own(kernel: str, *launch: Any) -> Workload:
    return Workload(kernel, kernel, *launch)


M, Z = 1 << 20, np.zeros

# fmt: off
CORE = [
    _own("saxpy", (48 * M,), (256,), lambda r: [f32(1.625), coarse(r, 48 * M), coarse(r, 48 * M), u32(48 * M)]),
    _own("sgemm", (512, 512), (16, 16),
         lambda r: [coarse(r, M // 4), coarse(r, M // 4), Z(M // 4, f32), u32(512), u32(512)]),
    _own("stencil", (6144, 4096), (32, 8), lambda r: [coarse(r, 24 * M), Z(24 * M, f32), u32(6144), u32(4096)]),
    _own("reduction", (16 * M,), (256,), lambda r: [coarse(r, 16 * M), Z(M // 16, f32), u32(16 * M)]),
    _own("histogram", (3 * M // 2,), (256,),
         lambda r: [noise(r, u8, 24 * M) & (noise(r, u8, 24 * M) | 0x5B), Z(256, u32), u32(24 * M)]),
    _own("mandelbrot", (1024, 768), (16, 16),
         lambda r: [Z(768 * 1024, u32), u32(1024), u32(768), f32(2.5 / 768), u32(256)]),
    _own("nbody", (5120,), (64,),
         lambda r: [r.uniform(0.1, 1, 20480).astype(f32), Z(20480, f32), f32(0.01), u32(5120)]),
    _own("spmv", (M,), (128,), lambda r: sparse(r, M)),
]
WIDER = [
    Workload("hashing", "sha256", (M // 2,), (256,), lambda r: [noise(r, u32, 8 * M), Z(M // 2, u32)]),
    Workload("hashing", "mix64", (M,), (256,), lambda r: [noise(r, u64, M), Z(M, u64), u32(32)]),
    Workload("hashing", "crc", (M // 2,), (256,), lambda r: [noise(r, u8, 32 * M), noise(r, u32, 256), Z(M // 2, u32)]),
    Workload("sorting", "bitonic", (M // 2,), (256,), lambda r: [noise(r, u32, M), Z(M, u32)]),
    Workload("sorting", "insertion", (M // 8,), (64,), lambda r: [noise(r, u32, 2 * M), Z(2 * M, u32), u32(16)]),
    Workload("sorting", "search", (M,), (256,),
             lambda r: [np.sort(noise(r, u32, 50_000)), noise(r, u32, M), Z(M, u32), u32(50_000)]),
    Workload("sorting", "scan", (4 * M,), (256,), lambda r: [noise(r, u32, 4 * M), Z(4 * M, u32)]),
    Workload("images", "blur", (2048, 2048), (16, 16),
             lambda r: [noise(r, u8, 4 * M), Z(4 * M, u8), i32(2048), i32(2048)]),
    Workload("images", "sobel", (4096, 4096), (32, 8),
             lambda r: [noise(r, u8, 16 * M), Z(16 * M, u8), i32(4096), i32(4096)]),
    Workload("images", "grey", (32 * M,), (256,), lambda r: [noise(r, u8, 96 * M), Z(32 * M, u8)]),
    Workload("images", "transpose", (4000, 4000), (16, 16), lambda r: [coarse(r, 4000**2), Z(4000**2, f32), u32(4000)]),
    Workload("doubles", "dgemm", (400, 400), (16, 16),
             lambda r: [r.random(160_000), r.random(160_000), Z(160_000), u32(400)]),
    Workload("doubles", "orbit", (M // 8,), (256,), lambda r: [r.random(M // 8), Z(M // 8, f64), u32(64)]),
    Workload("doubles", "logistic", (M // 2,), (256,), lambda r: [r.random(M // 2), Z(M // 2, f64), u32(100)]),
    Workload("doubles", "prices", (8 * M,), (256,), lambda r: [r.random(8 * M, f32), Z(8 * M, f32)]),
]
OTHER = [
    Workload("records", "particles", (M // 2,), (256,), lambda r: [r.random(3 * M), f64(0.1)]),
    Workload("records", "mat3", (M // 4,), (256,), lambda r: [*r.random((2, 9 * M // 4)), Z(9 * M // 4)]),
    Workload("records", "normalize3", (2 * M,), (256,), lambda r: [coarse(r, 6 * M), Z(6 * M, f32)]),
    Workload("records", "kmeans", (M // 2,), (256,),
             lambda r: [coarse(r, 5 * M // 2), coarse(r, 160), Z(M // 2, i32), i32(32)]),
    Workload("records", "recolour", (32 * M,), (256,), lambda r: [noise(r, u8, 96 * M), Z(96 * M, u8)]),
    Workload("iterating", "lengths", (M // 2,), (256,), lambda r: [noise(r, u8, 32 * M), Z(M // 2, u32)]),
    Workload("iterating", "collatz", (M // 8,), (256,), lambda r: [Z(M // 8, u32)]),
    Workload("iterating", "gcd", (M // 2,), (256,), lambda r: [*noise(r, u32, M).reshape(2, -1), Z(M // 2, u32)]),
    Workload("iterating", "newton", (M,), (256,), lambda r: [r.random(M), Z(M)]),
]
# fmt: on
