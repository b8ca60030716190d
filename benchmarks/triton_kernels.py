"""Triton's softmax and fused attention, beside PyTorch's own in float32 on the CPU."""

import importlib.util
from collections.abc import Iterator

from measuring import TARGETS, Row, best_time

import wavepool

ROWS, WIDTH = 4096, 1024
HEADS, LENGTH, DEPTH = 4, 1024, 64


def measure() -> Iterator[Row]:
    if not all(map(importlib.util.find_spec, ("triton", "torch"))):
        print("  skipped: it needs Triton and PyTorch")
        return
    for target in TARGETS:
        yield from compare(target)


def compare(target: str) -> list[Row]:
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def softmax(x, out, WIDTH: tl.constexpr):
        at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
        row = tl.load(x + at)
        powers = tl.exp(row - tl.max(row, 0))
        tl.store(out + at, powers / tl.sum(powers, 0))

    @triton.jit
    def attention(q, k, v, out, LENGTH: tl.constexpr, DEPTH: tl.constexpr, TILE: tl.constexpr):
        tile = tl.program_id(1) * LENGTH * DEPTH + tl.arange(0, TILE)[:, None] * DEPTH + tl.arange(0, DEPTH)[None, :]
        own = tile + tl.program_id(0) * TILE * DEPTH
        queries, total = tl.load(q + own), tl.zeros((TILE, DEPTH), tl.float32)
        top, norm = tl.full((TILE,), -1e30, tl.float32), tl.zeros((TILE,), tl.float32)
        for at in range(0, LENGTH * DEPTH, TILE * DEPTH):
            scores = tl.dot(queries, tl.trans(tl.load(k + tile + at))) * DEPTH**-0.5
            new_top = tl.maximum(top, tl.max(scores, 1))
            powers, shrink = tl.exp(scores - new_top[:, None]), tl.exp(top - new_top)
            total = tl.dot(powers.to(tl.float16), tl.load(v + tile + at), total * shrink[:, None])
            top, norm = new_top, norm * shrink + tl.sum(powers, 1)
        tl.store(out + own, total / norm[:, None])

    torch.set_num_threads(1)
    torch.manual_seed(1)
    x, qkv = torch.randn(ROWS, WIDTH), torch.randn(3, 1, HEADS, LENGTH, DEPTH).half()
    wide, rows = qkv.float(), []
    cases = [
        (f"softmax of {ROWS} x {WIDTH}", softmax[(ROWS,)], [x], (WIDTH,), lambda: torch.softmax(x, 1)),
        (
            f"attention, {HEADS} heads of {LENGTH} x {DEPTH}",
            attention[LENGTH // 64, HEADS],
            list(qkv),
            (LENGTH, DEPTH, 64),
            lambda: torch.nn.functional.scaled_dot_product_attention(*wide),
        ),
    ]
    with wavepool.triton.activate(target, cuda=False) as activation:
        for name, kernel, inputs, constants, native in cases:
            expected = native()
            arrays = [*map(activation.agent.array, inputs), activation.agent.array(torch.zeros_like(expected))]
            ours = min(best_time(lambda: kernel(*arrays, *constants)) for _ in range(3))  # noqa: B023
            torch.testing.assert_close(arrays[-1].torch(), expected, rtol=1e-2, atol=1e-3)
            rows.append(Row(f"{target} {name}", ours, best_time(native)))
    return rows
