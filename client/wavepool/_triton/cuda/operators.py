"""Custom operators and autocast, both of which PyTorch keeps apart by device."""

import contextlib
import functools
import weakref
from collections.abc import Callable, Sequence

import torch
from torch.library import CustomOpDef

from wavepool._triton.cuda.patching import replace
from wavepool._triton.cuda.tensors import Function, Redirect, is_on_gpu, names_the_gpu, tensors_in

_kernels: "weakref.WeakKeyDictionary[CustomOpDef, dict[str | None, Function]]" = weakref.WeakKeyDictionary()


def on_cpu(function: Function, keyword: str, position: int) -> Function:
    """`function`, with the CPU for the GPU in one of its parameters."""

    @functools.wraps(function)
    def call(*args: object, **kwargs: object) -> object:
        if names_the_gpu(kwargs.get(keyword)):
            kwargs[keyword] = "cpu"
        elif len(args) > position and names_the_gpu(args[position]):
            args = (*args[:position], "cpu", *args[position + 1 :])
        return function(*args, **kwargs)

    return call


def redirect(undo: contextlib.ExitStack) -> None:
    _redirect_autocast(undo)
    register = CustomOpDef.register_kernel

    def register_kernel(
        operator: CustomOpDef, device_types: str | Sequence[str] | None, fn: Function | None = None, /
    ) -> Function | Callable[[Function], object]:
        if fn is None:
            return functools.partial(register_kernel, operator, device_types)
        register(operator, device_types, fn)
        kernels = _kernels.setdefault(operator, {})
        kernels |= dict.fromkeys([device_types] if isinstance(device_types, str | None) else device_types, fn)
        if "cuda" in kernels or None in kernels:
            register(operator, "cpu" if kernels.keys() & {"cpu", "cuda"} else None, functools.partial(_run, kernels))
        return fn

    replace(undo, CustomOpDef, "register_kernel", register_kernel)


def _run(kernels: dict[str | None, Function], /, *args: object, **kwargs: object) -> object:
    """PyTorch sees CPU tensors, so this chooses the kernel in its place."""
    with torch._C.DisableTorchFunction():  # noqa: SLF001
        on_gpu = any(map(is_on_gpu, tensors_in((*args, *kwargs.values()))))
    order = ("cuda", None, "cpu") if on_gpu else ("cpu", None, "cuda")
    with Redirect():
        return next(kernels[device] for device in order if device in kernels)(*args, **kwargs)


def _redirect_autocast(undo: contextlib.ExitStack) -> None:
    initialise, is_enabled = torch.autocast.__init__, on_cpu(torch.is_autocast_enabled, "device_type", 0)

    def autocast(scope: object, device_type: str, dtype: object = None, *args: object, **kwargs: object) -> None:
        if device_type == "cuda":
            inherited = torch.get_autocast_dtype("cpu") if is_enabled("cpu") else torch.float16
            device_type, dtype = "cpu", dtype or inherited
        initialise(scope, device_type, dtype, *args, **kwargs)

    replace(undo, torch.autocast, "__init__", autocast)
    replace(undo, torch, "is_autocast_enabled", lambda device_type="cuda": is_enabled(device_type))
    replace(undo, torch, "get_autocast_dtype", on_cpu(torch.get_autocast_dtype, "device_type", 0))
    replace(undo, torch, "get_autocast_gpu_dtype", lambda: torch.get_autocast_dtype("cpu"))
    for name in "custom_fwd", "custom_bwd":
        replace(undo, torch.amp, name, on_cpu(getattr(torch.amp, name), "device_type", 1))
