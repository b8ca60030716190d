"""Tensors "on the GPU": CPU tensors whose storage is marked.

The mark spreads to what is computed from them. It decides what `device` and `is_cuda` say, and whether `cuda()` and
`cpu()` make a copy, as they would between two real devices.
"""

import contextlib
import functools
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils import _device as default_device

from wavepool._triton import poison
from wavepool._triton.cuda.patching import knows_the_truth, replace

Function = Callable[..., object]
Keywords = dict[str, object]

GPU = torch.device("cuda", 0)
_CPU = torch.device("cpu")
_ANSWERS = {
    Tensor.device.__get__: GPU,
    Tensor.is_cuda.__get__: True,
    Tensor.is_cpu.__get__: False,
    Tensor.get_device: 0,
}
# Much used, or with a device that is no tensor's.
_UNTOUCHED = {
    *(Tensor.dtype.__get__, Tensor.shape.__get__, Tensor.data_ptr, Tensor.untyped_storage, Tensor.stride, Tensor.size),
    *(Tensor.numel, Tensor.element_size, torch._C._nn._parse_to),  # noqa: SLF001
}
_EMPTY = {torch.empty, torch.empty_like, torch.empty_strided, Tensor.new_empty, Tensor.new_empty_strided}
_CONSTRUCTORS = default_device._device_constructors()  # noqa: SLF001

_on_gpu: "weakref.WeakSet[torch.UntypedStorage]" = weakref.WeakSet()


class _Backward(threading.local):
    on_gpu = False
    """Autograd makes gradients out of our sight, so during a GPU's backward pass every tensor counts as marked."""


_backward = _Backward()


def names_the_gpu(device: object) -> bool:
    if isinstance(device, torch.device):
        return bool(device.type == "cuda")
    return isinstance(device, int) or (isinstance(device, str) and device.partition(":")[0] == "cuda")


def is_on_gpu(tensor: Tensor) -> bool:
    return _backward.on_gpu or _storage(tensor) in _on_gpu


class Redirect(TorchFunctionMode):
    def __torch_function__(
        self, func: Function, types: object, args: tuple[object, ...] = (), kwargs: Keywords | None = None
    ) -> object:
        __tracebackhide__ = True
        kwargs = kwargs or {}
        if func in _UNTOUCHED:
            return func(*args, **kwargs)
        if func in _ANSWERS:
            return _ANSWERS[func] if is_on_gpu(args[0]) and not knows_the_truth(sys._getframe(1)) else func(*args)  # noqa: SLF001
        if special := _SPECIAL.get(func):
            return special(*args, **kwargs)
        device = kwargs.get("device")
        if device is None and func in _CONSTRUCTORS:
            device = default_device.CURRENT_DEVICE
        if kwargs.get("pin_memory"):
            kwargs = kwargs | {"pin_memory": False}
        if names_the_gpu(device):
            result = func(*args, **kwargs | {"device": _CPU})
            if func in (torch.as_tensor, torch.asarray) and not any(map(is_on_gpu, tensors_in(args))):
                result = result.clone()  # type: ignore[attr-defined]
            return _marked(_fresh(func, result), args)
        result = func(*args, **kwargs)
        if _on_gpu and device is None and any(map(is_on_gpu, tensors_in((*args, *kwargs.values())))):
            return _marked(_fresh(func, result), (*args, *kwargs.values()))
        return result


def _fresh(func: Function, result: object) -> object:
    if func in _EMPTY and isinstance(result, Tensor) and result.is_cpu and (storage := _storage(result)) is not None:
        poison.apply(storage)
    return result


def _move(tensor: Tensor, to_gpu: bool, *args: object, **kwargs: object) -> Tensor:
    """The rest of the arguments are those of `to`, after the device."""
    result = tensor.to(_CPU, *args, **kwargs)
    if result is tensor and to_gpu != is_on_gpu(tensor):
        result = tensor.clone()
    return _marked(result, (tensor,)) if to_gpu else result


def _to(tensor: Tensor, *args: object, **kwargs: object) -> Tensor:
    other = args[0] if args else kwargs.get("other")
    if isinstance(other, Tensor):
        kwargs.pop("other", None)
        return _to(tensor, GPU if is_on_gpu(other) else other.device, other.dtype, *args[1:], **kwargs)
    if args and not isinstance(args[0], torch.dtype):
        device, args = args[0], args[1:]
    else:
        device = kwargs.pop("device", None)
    if names_the_gpu(device) or (device is None and is_on_gpu(tensor) and tensor.is_cpu):
        return _move(tensor, True, *args, **kwargs)
    if device is not None and torch.device(device).type == "cpu":
        return _move(tensor, False, *args, **kwargs)
    return tensor.to(*args, **kwargs) if device is None else tensor.to(device, *args, **kwargs)


def _device(*args: object, **kwargs: object) -> torch.device:
    return torch.device("cuda", *args) if args and isinstance(args[0], int) else torch.device(*args, **kwargs)


_SPECIAL: dict[Function, Function] = {
    Tensor.to: _to,
    Tensor.type_as: _to,
    Tensor.cuda: lambda tensor, device=None, non_blocking=False, **options: _move(tensor, True, **options),
    Tensor.cpu: lambda tensor, **options: _move(tensor, False, **options),
    Tensor.pin_memory: lambda tensor, device=None: tensor.clone(),
    Tensor.record_stream: lambda tensor, stream: None,
    torch.device: _device,
}


def tensors_in(values: Iterable[object]) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, (tuple, list)):
            yield from (each for each in value if isinstance(each, Tensor))


def _storage(tensor: Tensor) -> "torch.UntypedStorage | None":
    try:
        return tensor.untyped_storage()
    except (RuntimeError, NotImplementedError):  # sparse, or within vmap
        return None


def _marked(result: object, inputs: Iterable[object]) -> object:
    """What shares an input's memory stays where that is, as after `host.copy_(device)`."""
    for tensor in tensors_in((result,)):
        storage = _storage(tensor)
        if storage is not None and not any(storage is _storage(each) for each in tensors_in(inputs)):
            _on_gpu.add(storage)
    return result


def redirect(undo: contextlib.ExitStack) -> None:
    """A mode holds only on its own thread, and not within the calls that it passes on, of which `backward` is one."""
    run_backward, start_thread = torch.autograd._engine_run_backward, threading.Thread.start  # noqa: SLF001

    def backward(outputs: tuple[object, ...], *args: object, **kwargs: object) -> object:
        before, _backward.on_gpu = _backward.on_gpu, any(map(is_on_gpu, tensors_in(outputs)))
        try:
            with Redirect():
                return run_backward(outputs, *args, **kwargs)
        finally:
            _backward.on_gpu = before

    def start(thread: threading.Thread) -> None:
        def run(body: Callable[[], None] = thread.run) -> None:
            del thread.run  # which would be a cycle
            with Redirect():
                body()

        thread.run = run  # type: ignore[method-assign]
        start_thread(thread)

    replace(undo, torch.autograd, "_engine_run_backward", backward)
    replace(undo, threading.Thread, "start", functools.wraps(start_thread)(start))
    undo.enter_context(Redirect())
    undo.callback(_on_gpu.clear)
