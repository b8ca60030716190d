"""The usual kernels, against PyTorch."""

import numpy as np
import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

import wavepool
from triton_backend import library


@pytest.fixture(scope="module", autouse=True, params=["gfx942", "gfx1100"])
def target(request):
    with wavepool.triton.activate(request.param):
        torch.manual_seed(0)
        yield


def test_vector_add():
    x, y = torch.randn(2, 5000, device="cuda")
    assert torch.equal(library.add(x, y), x + y)


def test_fused_softmax():
    x = torch.randn(70, 400).cuda()[:, 7:340]
    assert_close(library.softmax(x), x.softmax(1))


def test_matmul():
    a, b = torch.randn(70, 100, device="cuda").half(), torch.randn(50, 100, device="cuda").half().T
    assert_close(library.matmul(a, b), (a.double() @ b.double()).half())


def test_layer_norm_and_its_backward_pass():
    inputs = [torch.randn(shape, device="cuda", requires_grad=True) for shape in ((20, 150), 150, 150)]
    ours, theirs = library.LayerNorm.apply(*inputs), functional.layer_norm(inputs[0], [150], *inputs[1:])
    assert_close(ours, theirs)
    incoming = torch.randn_like(ours)
    assert_close(torch.autograd.grad(ours, inputs, incoming), torch.autograd.grad(theirs, inputs, incoming))


def philox(seed, counters):
    """The first word of Philox-4x32-10, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3"."""
    words, keys, low = [counters.astype(np.uint64), 0, 0, 0], [seed, 0], 0xFFFFFFFF
    for _ in range(10):
        first, second = 0xD2511F53 * words[0], 0xCD9E8D57 * words[2]
        words = [second >> 32 ^ words[1] ^ keys[0], second & low, first >> 32 ^ words[3] ^ keys[1], first & low]
        keys = [keys[0] + 0x9E3779B9 & low, keys[1] + 0xBB67AE85 & low]
    return words[0].astype(np.uint32)


def test_dropout():
    x, bits = torch.randn(3000, device="cuda"), philox(123, np.arange(3000)).view(np.int32)
    kept = torch.tensor(np.where(bits < 0, ~bits, bits) / 2**31 > 0.25, device="cuda")
    assert_close(library.dropout(x, 0.25, 123), torch.where(kept, x / 0.75, 0))


def test_fused_attention():
    q, k, v = torch.randn(3, 2, 80, 32, device="cuda").half()
    expected = functional.scaled_dot_product_attention(q.float(), k.float(), v.float(), is_causal=True)
    assert_close(library.causal_attention(q, k, v).float(), expected, atol=2e-3, rtol=2e-3)
