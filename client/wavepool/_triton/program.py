"""A kernel that Triton has compiled. Triton keeps it for longer than any session, so it is loaded when needed."""

import weakref
from functools import cached_property

import msgpack

from wavepool._api.module import Kernel
from wavepool._api.session import Agent


class Program:
    def __init__(self, name: str, code: bytes) -> None:
        self.name = name
        self._code = code
        self._kernels: dict[Agent, Kernel] = {}
        weakref.finalize(self, _unload, self._kernels).atexit = False

    def on(self, agent: Agent) -> Kernel:
        if agent not in self._kernels:
            for ended in [each for each in self._kernels if each.context.connection.error]:
                del self._kernels[ended]
            self._kernels[agent] = agent.load(self._code, argument_types=False).kernel(self.name)
        return self._kernels[agent]

    @cached_property
    def registers(self) -> int:
        """Vector registers, as the object's metadata counts them."""
        reader = msgpack.Unpacker()
        reader.feed(self._code.partition(b"\xab.vgpr_count")[2][:8])
        return int(next(reader, 0))


def _unload(kernels: dict[Agent, Kernel]) -> None:
    for kernel in kernels.values():
        kernel.module.close()
