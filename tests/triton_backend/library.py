"""Kernels of the kinds that Triton is used for, written as for a GPU."""

import torch
import triton
import triton.language as tl


@triton.jit
def add_kernel(x, y, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, at < n) + tl.load(y + at, at < n), at < n)


def add(x, y):
    assert x.is_cuda and x.device == y.device
    out = torch.empty_like(x)
    add_kernel[lambda meta: (triton.cdiv(x.numel(), meta["BLOCK"]),)](x, y, out, x.numel(), BLOCK=1024)
    return out


@triton.jit
def softmax_kernel(x, out, row_stride, rows, columns, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    for row in tl.range(tl.program_id(0), rows, tl.num_programs(0), num_stages=2):
        values = tl.load(x + row * row_stride + column, column < columns, other=-float("inf"))
        values = tl.exp(values - tl.max(values))
        tl.store(out + row * columns + column, values / tl.sum(values), column < columns)


def softmax(x):
    rows, columns = x.shape
    out = x.new_empty(rows, columns)
    programs = min(rows, torch.cuda.get_device_properties(x.device).multi_processor_count)
    softmax_kernel[(programs,)](x, out, x.stride(0), rows, columns, BLOCK=triton.next_power_of_2(columns))
    return out


@triton.jit
def matmul_kernel(a, b, c, M, N, K, a_strides, b_strides, TILE: tl.constexpr, DEPTH: tl.constexpr):
    m = (tl.program_id(0) * TILE + tl.arange(0, TILE))[:, None]
    n = (tl.program_id(1) * TILE + tl.arange(0, TILE))[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, K, DEPTH):
        k = start + tl.arange(0, DEPTH)
        left = tl.load(a + m * a_strides[0] + k[None, :] * a_strides[1], (m < M) & (k[None, :] < K), other=0.0)
        right = tl.load(b + k[:, None] * b_strides[0] + n * b_strides[1], (k[:, None] < K) & (n < N), other=0.0)
        total = tl.dot(left, right, total)
    tl.store(c + m * N + n, total.to(c.dtype.element_ty), (m < M) & (n < N))


def matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    c = torch.empty(m, n, dtype=a.dtype, device="cuda")
    matmul_kernel[triton.cdiv(m, 32), triton.cdiv(n, 32)](a, b, c, m, n, k, a.stride(), b.stride(), TILE=32, DEPTH=32)
    return c


@triton.jit
def _normalised(x, row, column, columns):
    values = tl.load(x + row * columns + column, column < columns, other=0.0)
    centred = tl.where(column < columns, values - tl.sum(values) / columns, 0.0)
    scale = tl.rsqrt(tl.sum(centred * centred) / columns + 1e-5)
    return centred * scale, scale


@triton.jit
def norm_forward(x, weight, bias, out, columns, BLOCK: tl.constexpr):
    row, column = tl.program_id(0), tl.arange(0, BLOCK)
    inside = column < columns
    unit, _ = _normalised(x, row, column, columns)
    result = unit * tl.load(weight + column, inside) + tl.load(bias + column, inside)
    tl.store(out + row * columns + column, result, inside)


@triton.jit
def norm_backward(x, weight, dout, dx, dweight, dbias, lock, columns, BLOCK: tl.constexpr):
    row, column = tl.program_id(0), tl.arange(0, BLOCK)
    inside = column < columns
    unit, scale = _normalised(x, row, column, columns)
    incoming = tl.load(dout + row * columns + column, inside, other=0.0)
    weighted = incoming * tl.load(weight + column, inside, other=0.0)
    correction = (unit * tl.sum(unit * weighted) + tl.sum(weighted)) / columns
    tl.store(dx + row * columns + column, (weighted - correction) * scale, inside)
    tl.atomic_add(dbias + column, incoming, inside)
    while tl.atomic_cas(lock, 0, 1):
        pass
    tl.store(dweight + column, tl.load(dweight + column, inside) + incoming * unit, inside)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


class LayerNorm(torch.autograd.Function):
    @staticmethod
    def forward(context, x, weight, bias):
        out = torch.empty_like(x)
        norm_forward[(len(x),)](x, weight, bias, out, x.shape[1], BLOCK=triton.next_power_of_2(x.shape[1]))
        context.save_for_backward(x, weight)
        return out

    @staticmethod
    def backward(context, dout):
        x, weight = context.saved_tensors
        assert dout.is_cuda
        gradients = torch.empty_like(x), torch.zeros_like(weight), torch.zeros_like(weight)
        lock, columns = torch.zeros(1, dtype=torch.int32, device="cuda"), x.shape[1]
        block = triton.next_power_of_2(columns)
        norm_backward[(len(x),)](x, weight, dout.contiguous(), *gradients, lock, columns, BLOCK=block)
        return gradients


@triton.jit
def dropout_kernel(x, out, n, p, seed, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.where(tl.rand(seed, at) > p, tl.load(x + at, at < n) / (1 - p), 0.0), at < n)


def dropout(x, p, seed):
    out = torch.empty_like(x)
    dropout_kernel[(triton.cdiv(x.numel(), 256),)](x, out, x.numel(), p, seed, BLOCK=256)
    return out


@triton.jit
def attention_kernel(q, k, v, out, length, scale, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    head = tl.program_id(1) * length * WIDTH + tl.arange(0, WIDTH)[None, :]
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    queries = tl.load(q + head + rows[:, None] * WIDTH, rows[:, None] < length, other=0.0)
    highest, total = tl.full((BLOCK,), -float("inf"), tl.float32), tl.zeros((BLOCK,), tl.float32)
    result = tl.zeros((BLOCK, WIDTH), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * BLOCK, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        keys = tl.load(k + head + columns[:, None] * WIDTH, columns[:, None] < length, other=0.0)
        values = tl.load(v + head + columns[:, None] * WIDTH, columns[:, None] < length, other=0.0)
        scores = tl.where(rows[:, None] >= columns[None, :], tl.dot(queries, keys.T) * scale, -float("inf"))
        new_highest = tl.maximum(highest, tl.max(scores, 1))
        weights, fading = tl.exp(scores - new_highest[:, None]), tl.exp(highest - new_highest)
        result = tl.dot(weights.to(tl.float16), values, result * fading[:, None])
        highest, total = new_highest, total * fading + tl.sum(weights, 1)
    tl.store(out + head + rows[:, None] * WIDTH, (result / total[:, None]).to(tl.float16), rows[:, None] < length)


def causal_attention(q, k, v):
    heads, length, width = q.shape
    out = torch.empty_like(q)
    attention_kernel[triton.cdiv(length, 32), heads](q, k, v, out, length, width**-0.5, WIDTH=width, BLOCK=32)
    return out
