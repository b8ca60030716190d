"""A Triton kernel written for a GPU, and a bug in it that a GPU would hide. Needs `wavepool[triton]` and PyTorch."""

import torch
import triton
import triton.language as tl

import wavepool


@triton.jit
def softmax(x, out, columns, BLOCK: tl.constexpr, MASKED: tl.constexpr):
    column = tl.arange(0, BLOCK)
    at = tl.program_id(0) * columns + column
    inside = column < columns
    row = tl.load(x + at, mask=inside if MASKED else None)
    row = tl.where(inside, row, -float("inf"))
    row = tl.exp(row - tl.max(row))
    tl.store(out + at, row / tl.sum(row), mask=inside)


for target in "gfx942", "gfx1100":
    with wavepool.triton.activate(target):
        x = torch.randn(8, 100, device="cuda")
        out = torch.empty_like(x)
        softmax[(8,)](x, out, 100, BLOCK=128, MASKED=True)
        torch.testing.assert_close(out, x.softmax(1))
        print(f"{target}: matches PyTorch")

with wavepool.triton.activate():
    try:  # The result would be right, but the last row reads past the end of x.
        softmax[(8,)](x, out, 100, BLOCK=128, MASKED=False)
    except wavepool.KernelFault as fault:
        print(fault)
