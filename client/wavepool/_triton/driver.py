"""What Triton asks of a GPU's driver."""

import contextlib
import functools
import types
import warnings
from collections.abc import Callable

import triton
from triton.backends.amd.driver import ty_to_cpp
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase
from triton.compiler import CompiledKernel

from wavepool._api.session import Session
from wavepool._triton import autotuning, cuda, poison
from wavepool._triton.device import Device, DeviceIndex
from wavepool._triton.launcher import Launcher
from wavepool._triton.program import Program
from wavepool._triton.settings import Settings
from wavepool._triton.timing import Event


class Driver(DriverBase):
    launcher_cls = Launcher

    def __init__(self, settings: Settings, open_session: Callable[[], Session]) -> None:
        self.device = Device(settings, open_session)
        self.utils = self
        self._undo = contextlib.ExitStack()

    def take_over(self) -> None:
        _adapt_triton()
        config = triton.runtime.driver
        self._undo.callback(self.device.close)
        # Its `active` would make the default driver, which fails where there is no GPU.
        self._undo.callback(config.set_active, vars(config).get("_active"))
        config.set_active(self)
        if self.device.settings.cuda:
            self._undo.enter_context(cuda.redirected())
            self._undo.enter_context(poison.when(lambda: self.device.agent.context.reporting.wants("global-uninit")))

    def stand_down(self) -> None:
        self._undo.close()

    @classmethod
    def is_active(cls) -> bool:
        return True

    def get_current_target(self) -> GPUTarget:
        agent = self.device.agent
        return GPUTarget("hip", agent.target, agent.wave_size)

    def get_current_device(self) -> DeviceIndex:
        return self.device.index

    def set_current_device(self, device: object) -> None:
        """There is one."""

    def get_current_stream(self, device: object = None) -> int:
        """A launch has finished when it returns, so all streams are one."""
        return 0

    def get_active_torch_device(self) -> object:
        import torch

        return torch.device("cuda", 0) if self.device.settings.cuda else torch.device("cpu")

    def map_python_to_cpp_type(self, ty: str) -> str:
        return ty_to_cpp(ty)

    def get_benchmarker(self) -> object:
        return triton.testing.do_bench

    def get_device_interface(self) -> object:
        return types.SimpleNamespace(Event=Event, synchronize=lambda device=None: None, empty_cache=lambda: None)

    def get_empty_cache_for_benchmark(self) -> None:
        warnings.warn("these times are an emulator's, and say nothing of a GPU's", stacklevel=3)

    def clear_cache(self, cache: None) -> None:
        """There is none."""

    # The rest is what Triton calls `utils`.

    def get_device_properties(self, device: object = None) -> dict[str, object]:
        return self.device.properties()

    def load_binary(
        self, name: str, code: bytes, shared: int, device: object
    ) -> tuple[Program, Program, int, int, int]:
        """The module, the function, and its registers, spills and most work-items."""
        program = Program(name, code)
        kernel = program.on(self.device.agent)
        return program, program, program.registers, kernel.scratch_bytes // 4, kernel.max_workgroup_size


@functools.cache
def _adapt_triton() -> None:
    """Once and for good. Neither change has any effect on another driver."""
    autotuning.install()
    if unload := getattr(CompiledKernel, "__del__", None):
        # It would hand our module to whichever driver is active by then. A Program unloads itself.
        def finalise(kernel: CompiledKernel, ours: type = Program) -> None:
            if not isinstance(getattr(kernel, "module", None), ours):
                unload(kernel)

        CompiledKernel.__del__ = finalise
