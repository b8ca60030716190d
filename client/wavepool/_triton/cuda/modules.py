"""Stand-ins for `torch.cuda` and its kin: one AMD GPU, on which all work has finished by the time that it is queued."""

import contextlib
import types
from collections.abc import Callable

import torch

from wavepool._triton.cuda.operators import on_cpu
from wavepool._triton.cuda.patching import overlay, replace
from wavepool._triton.cuda.tensors import GPU, names_the_gpu
from wavepool._triton.device import REGISTERS_PER_WORKGROUP, Device
from wavepool._triton.timing import Event

_HIP_VERSION = "7.1.0"  # that of the headers in Triton's wheel
_NO_EFFECT = "synchronize empty_cache init ipc_collect set_device set_stream"
_RESETS = "reset_peak_memory_stats reset_max_memory_allocated reset_accumulated_memory_stats"
_COUNTERS = "memory_allocated max_memory_allocated memory_reserved max_memory_reserved"


class Stream(contextlib.nullcontext[object]):
    cuda_stream = stream_id = priority = 0
    device = GPU

    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__(self)

    def query(self) -> bool:
        return True

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record()
        return event

    def synchronize(self, *other: object) -> None:
        """Its work has finished already."""

    wait_event = wait_stream = synchronize


class _Scope(contextlib.nullcontext[None]):
    """Chooses a device or a stream, of which there is one."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__()


class _GeneratorType(type(torch.Generator)):  # type: ignore[misc]
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, torch.default_generator.__class__)

    def __call__(cls, device: object = "cpu") -> object:
        return torch.default_generator.__class__("cpu" if names_the_gpu(device) else device)


def _device() -> Device:
    import triton

    return triton.runtime.driver.active.device


def _properties(device: object = None) -> types.SimpleNamespace:
    agent = _device().agent
    major, minor = agent.isa_version[:2]
    return types.SimpleNamespace(
        name=f"{agent.chip.product} (wavepool)",
        gcnArchName=agent.chip.target_id,
        major=major,
        minor=minor,
        total_memory=agent.context.opened.memory_bytes,
        multi_processor_count=agent.compute_units,
        max_threads_per_multi_processor=agent.waves_per_compute_unit * agent.wave_size,
        max_threads_per_block=agent.max_workgroup_size,
        warp_size=agent.wave_size,
        shared_memory_per_block=agent.lds_bytes,
        shared_memory_per_block_optin=agent.lds_bytes,
        shared_memory_per_multiprocessor=agent.lds_bytes,
        regs_per_multiprocessor=REGISTERS_PER_WORKGROUP,
        L2_cache_size=agent.chip.l2_bytes,
        is_integrated=0,
        is_multi_gpu_board=0,
    )


def _returns(value: object) -> Callable[..., object]:
    return lambda *args, **kwargs: value


def _seed(seed: int) -> None:
    torch.default_generator.manual_seed(seed)


def redirect(undo: contextlib.ExitStack) -> None:
    stream = Stream()
    common = {
        **dict.fromkeys(f"{_NO_EFFECT} {_RESETS}".split(), _returns(None)),
        **dict.fromkeys(_COUNTERS.split(), _returns(0)),
        "is_available": _returns(True),
        "device_count": _returns(1),
        "current_stream": _returns(stream),
    }
    cuda = {
        **dict.fromkeys(("device", "device_of", "stream", "StreamContext"), _Scope),
        **dict.fromkeys(("is_initialized", "is_bf16_supported"), _returns(True)),
        "is_current_stream_capturing": _returns(False),
        "default_stream": _returns(stream),
        "current_device": lambda: _device().index,
        "get_device_properties": _properties,
        "get_device_name": lambda device=None: _properties().name,
        "get_device_capability": lambda device=None: (_properties().major, _properties().minor),
        "get_arch_list": lambda: [_device().agent.target],
        "mem_get_info": lambda device=None: (_properties().total_memory,) * 2,
        "manual_seed": _seed,
        "manual_seed_all": _seed,
        "get_rng_state": lambda device=None: torch.get_rng_state(),
        "set_rng_state": lambda state, device=None: torch.set_rng_state(state),
        "get_rng_state_all": lambda: [torch.get_rng_state()],
        "set_rng_state_all": lambda states: torch.set_rng_state(states[0]),
        "default_generators": (torch.default_generator,),
        "Event": Event,
        "Stream": Stream,
    }
    overlay(undo, torch.cuda, common | cuda)
    overlay(undo, torch.cuda.nvtx, {"range": _Scope, **dict.fromkeys(("range_push", "range_pop", "mark"), _returns(0))})
    overlay(undo, torch.version, {"hip": _HIP_VERSION, "cuda": None})
    if hasattr(torch, "accelerator"):
        accelerator = {"current_accelerator": _returns(torch.device("cuda")), "current_device_index": _returns(0)}
        overlay(undo, torch.accelerator, common | accelerator | {"set_device_index": _returns(None)})
    replace(undo, torch, "Generator", _GeneratorType("Generator", (torch.Generator,), {}))
    replace(undo, torch, "load", on_cpu(torch.load, "map_location", 1))
