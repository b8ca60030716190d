"""PyTorch's "cuda" device, while wavepool stands in for it."""

import copy
import io
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
import torch
import triton
from torch.utils.checkpoint import checkpoint

import wavepool

GPU = torch.device("cuda:0")


@pytest.fixture(autouse=True)
def activation():
    with wavepool.triton.activate("gfx1100") as activation:
        yield activation


def test_tensors_are_where_the_program_put_them():
    host, device = torch.arange(4.0) * 2, torch.ones(4, device="cuda")
    on_gpu = [
        *(host.cuda(), host.to("cuda"), host.to(0), host.to(device), host.to(device=GPU, dtype=torch.int8)),
        *(host.type_as(device), torch.as_tensor(np.ones(2), device="cuda"), torch.tensor([1], device=0)),
        *(device + 1, device[1:], device.half(), device.to(torch.int8), device.new_zeros(2), device.sort()[1]),
        *(torch.cat([device, device]), torch.zeros_like(host, device=device.device), copy.deepcopy(device)),
        torch.randn(2, device="cuda", generator=torch.Generator(device="cuda").manual_seed(0)),
    ]
    assert [(each.device, each.is_cuda, each.get_device()) for each in on_gpu] == [(GPU, True, 0)] * len(on_gpu)
    on_host = [
        *(device.cpu(), device.to("cpu"), device.to(host), device.cpu() + 1, host.clone().copy_(device)),
        *(torch.zeros_like(device, device="cpu"), torch.empty(2, pin_memory=True), host.pin_memory(), host),
    ]
    assert [each.device.type for each in on_host] == ["cpu"] * len(on_host)
    assert triton.runtime.driver.active.get_active_torch_device() == GPU == torch.device(0)


def test_moving_copies_and_staying_does_not():
    values = np.zeros(2)
    device = torch.from_numpy(values).cuda()
    device += 1
    device.cpu().add_(1)
    torch.as_tensor(values, device="cuda").add_(1)
    assert (values.tolist(), device.tolist()) == ([0, 0], [1, 1])
    assert device.cuda() is device.to("cuda") is device.to(device.dtype) is device


def test_modules_train_and_are_saved():
    def on_gpu(x):
        assert x.is_cuda and torch.ones(1, device="cuda").is_cuda
        return x.sin()

    model = torch.nn.Linear(3, 2).to("cuda")
    optimiser, before = torch.optim.Adam(model.parameters()), model.weight.clone()
    with torch.autocast("cuda", dtype=torch.bfloat16):
        out = model(torch.ones(4, 3, device="cuda"))
    assert out.dtype == torch.bfloat16
    checkpoint(on_gpu, out, use_reentrant=False).sum().backward()
    optimiser.step()
    assert model.weight.is_cuda and model.weight.grad.is_cuda and not torch.equal(before, model.weight)
    torch.save(model.state_dict(), file := io.BytesIO())
    file.seek(0)
    assert torch.equal(torch.load(file, map_location="cuda")["weight"], model.cpu().weight)
    assert not model.weight.is_cuda


def test_custom_operators_take_their_gpu_kernel():
    @torch.library.custom_op("wavepool_test::where", mutates_args=(), device_types="cuda")
    def where(x: torch.Tensor) -> torch.Tensor:
        assert x.is_cuda
        return torch.ones(1, device="cuda")

    x = torch.zeros(1)
    assert where(x.cuda()).is_cuda
    where.register_kernel("cpu")(lambda x: x + 2)
    assert (where(x.cuda()).item(), where(x).item()) == (1, 2)


def test_autocast_is_seen_where_libraries_look():
    class Single(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type="cuda", cast_inputs=torch.float32)
        def forward(context, x):
            return x @ x

    x = torch.ones(2, 2, device="cuda")
    with torch.autocast("cuda"):
        assert torch.is_autocast_enabled() and torch.get_autocast_dtype("cuda") == (x @ x).dtype == torch.float16
        assert Single.apply(x.half()).dtype == torch.float32
    assert not torch.is_autocast_enabled()


def test_default_devices_and_threads():
    with torch.device("cuda"):
        assert torch.ones(1).is_cuda and torch.nn.Linear(1, 1).weight.is_cuda
    torch.set_default_device("cuda")
    try:
        assert torch.arange(2).is_cuda and not torch.ones(1, device="cpu").is_cuda
    finally:
        torch.set_default_device(None)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: torch.ones(1).cuda().is_cuda).result()


def test_the_module_describes_the_agent():
    assert torch.cuda.is_available() and torch.version.hip and torch.cuda.device_count() == 1
    properties = torch.cuda.get_device_properties(torch.cuda.current_device())
    assert (properties.gcnArchName, properties.warp_size, torch.cuda.get_device_capability()) == (
        "gfx1100",
        32,
        (11, 0),
    )
    start, stream = torch.cuda.Event(enable_timing=True), torch.cuda.Stream()
    start.record()
    with torch.cuda.device(GPU), torch.cuda.stream(stream):
        stream.wait_stream(torch.cuda.current_stream())
    torch.cuda.synchronize()
    assert start.elapsed_time(stream.record_event()) > 0
    with mock.patch("torch.cuda.is_available", return_value=False):
        assert not torch.cuda.is_available()
    assert torch.cuda.is_available() and isinstance(torch.default_generator, torch.Generator)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a real GPU")
def test_afterwards_and_on_request_pytorch_is_as_it_was(activation):
    x = torch.ones(1, device="cuda")
    activation.close()
    with wavepool.triton.activate(cuda=False):
        assert not x.is_cuda and not torch.cuda.is_available() and not torch.version.hip
        assert triton.runtime.driver.active.get_active_torch_device().type == "cpu"
    with pytest.raises(RuntimeError, match="0 active drivers"):
        triton.runtime.driver.active.get_current_target()
