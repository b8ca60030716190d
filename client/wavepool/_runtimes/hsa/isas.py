"""The instruction set architectures that a program can name: each of the server's targets, with any settings."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from wavepool._api.session import Agent
from wavepool._runtimes.hsa.status import Refusal, Status

_TRIPLE = "amdgcn-amd-amdhsa--"
_NAME = re.compile(rf"{_TRIPLE}([\w-]+)((?::sramecc[+-])?(?::xnack[+-])?)")
# These predate generic targets, which ROCR lists since ROCm 6.4. HIP and OpenCL refused an agent with two ISAs, and
# since then use only the first; OpenMP took the last one for the chip.
_ONE_ISA_ONLY = re.compile(r"libamdhip64|libamdocl|libomptarget(\.rtl\.amdgpu)?\.so\.1\d")


@dataclass(eq=False)
class Wavefront:
    unknown: ClassVar = Status.INVALID_WAVEFRONT
    size: int


@dataclass(eq=False)
class Isa:
    unknown: ClassVar = Status.INVALID_ISA
    processor: str
    settings: tuple[str, ...]
    """Such as "xnack-". Code that leaves one out runs either way."""
    gpu: Agent
    """A chip that has it."""
    wavefront: Wavefront

    @property
    def name(self) -> str:
        return _TRIPLE + ":".join((self.processor, *self.settings))

    def runs(self, code: "Isa") -> bool:
        fits = code.processor in (self.processor, self.gpu.chip.generic_target)
        return fits and set(code.settings) <= set(self.settings)


class Isas:
    def __init__(self, agents: Sequence[Agent], loaded_files: Sequence[str]) -> None:
        self._chips = {agent.chip.generic_target: agent for agent in reversed(agents)}
        self._chips |= {agent.target: agent for agent in agents}
        self._named: dict[str, Isa] = {}
        self._lists_generic = not any(_ONE_ISA_ONLY.match(os.path.basename(path)) for path in loaded_files)

    def of(self, gpu: Agent) -> list[Isa]:
        """Its own, then its family's generic one."""
        own = self.named(_TRIPLE + (gpu.chip.target_id or gpu.target))
        if not (gpu.chip.generic_target and self._lists_generic):
            return [own]
        features = _features(self._chips[gpu.chip.generic_target])
        settings = [setting for setting in own.settings if setting[:-1] in features]
        return [own, self.named(_TRIPLE + ":".join((gpu.chip.generic_target, *settings)))]

    def named(self, name: str) -> Isa:
        match = _NAME.fullmatch(name)
        if not match or not (gpu := self._chips.get(match[1])):
            raise Refusal(Status.INVALID_ISA_NAME)
        settings = tuple(match[2].split(":")[1:])
        if not {setting[:-1] for setting in settings} <= _features(gpu):
            raise Refusal(Status.INVALID_ISA_NAME)
        return self._named.setdefault(name, Isa(match[1], settings, gpu, Wavefront(gpu.wave_size)))


def _features(gpu: Agent) -> set[str]:
    return {setting[:-1] for setting in gpu.chip.target_id.split(":")[1:]}
