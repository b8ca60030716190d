"""Loaded modules and their kernels."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wavepool._api.agent_info import AgentInfo
from wavepool._api.array import Array, ElementType, Holding, device_dtype
from wavepool._api.handle import Handle, Mode, operation
from wavepool._api.kernel_info import KernelInfo, Sizes
from wavepool._api.names import Index, ambiguous, has_internal_linkage
from wavepool._api.queue import DefaultQueue, Dispatch, Queue
from wavepool._toolchain import bounds, instances
from wavepool._wire.connection import Lease
from wavepool._wire.transfer import CHUNK_BYTES
from wavepool._wire.waiting import Steps
from wavepool.errors import InvalidArgument, InvalidCodeObject, QuotaExceeded
from wavepool.v1 import session_pb2 as pb


class Variable(NamedTuple):
    name: str
    demangled: str
    address: int
    size: int
    exported: bool
    unit: int = 0


class Kernel(KernelInfo[Mode]):
    """A kernel of a loaded module. `object` is the address that a raw dispatch packet names."""

    def __init__(self, module: "Module[Mode]", message: pb.Kernel, holding: Holding, queue: DefaultQueue[Mode]) -> None:
        super().__init__(module.agent, message, holding)
        self.module = module
        self.unit: int = message.unit
        """Which of the module's translation units it is from."""
        self._queue = queue

    def launch(
        self,
        grid: Sizes,
        workgroup: Sizes,
        args: Sequence[object] = (),
        *,
        dynamic_lds: int = 0,
        stack: int | None = None,
    ) -> Dispatch[Mode]:
        """Queues a dispatch on the agent's default queue and returns at once. `grid` counts work-items.

        `stack` is the scratch, per work-item, for recursion and indirect calls: 16 KiB for a kernel that has them.
        """
        return self._queue.get().dispatch(self, grid, workgroup, args, dynamic_lds=dynamic_lds, stack=stack)


class Module(Handle[Mode]):
    """A code object loaded on one agent."""

    def __init__(self, message: pb.Module, lease: Lease, queue: DefaultQueue[Mode], instances: dict[str, str]) -> None:
        self._instances = instances
        self.agent: AgentInfo[Mode] = queue.agent
        self.context = queue.agent.context
        self.address: int = message.address
        self.size: int = message.size
        self._holding = Holding(lease)
        self._destructors: list[Kernel[Mode]] = []
        self.all_kernels = [Kernel(self, kernel, self._holding, queue) for kernel in message.kernels]
        """With those that run constructors and destructors."""
        self.kernels = list(dict.fromkeys(kernel.name for kernel in self.all_kernels if kernel.kind == "normal"))
        """Their symbols, without those that run constructors and destructors."""
        variables = [
            Variable(each.name, each.demangled, each.address, each.size, each.exported, each.unit)
            for each in message.variables
        ]
        self.variables = {each.name: each for each in reversed(variables)}
        """Of those that several translation units have, the first's."""
        left_out = message.units_left_out
        note = f" ({left_out} of its translation units had no code for {self.agent.target})" if left_out else ""
        self._kernel_index = Index("kernel", self.all_kernels, note)
        self._variable_index = Index("variable", variables, note)

    def __repr__(self) -> str:
        return f"<Module at {self.address:#x} on {self.agent.name}>"

    def kernel(self, name: str, *, unit: int | None = None) -> Kernel[Mode]:
        """By symbol, by plain C++ name such as `ns::scale<float>`, by whole signature, or as it was instantiated."""
        if isinstance(name, str):
            name = self._instances.get(name.replace(" ", ""), name.removesuffix(".kd"))
        first, *others = self._kernel_index.find(name, unit)
        # Copies of a template or an inline kernel are one kernel, but static ones only share their name.
        if others and has_internal_linkage(first.name):
            raise ambiguous("kernel", name, [first, *others])
        return first

    def variable(self, name: str, dtype: ElementType = np.uint8, *, unit: int | None = None) -> Array[Mode]:
        """A variable of the module, as a flat array. `unit=kernel.unit` picks the copy that a kernel uses."""
        (variable, *others), element = self._variable_index.find(name, unit), device_dtype(dtype)
        if others:
            raise ambiguous("variable", name, [variable, *others])
        if variable.size % element.itemsize:
            raise InvalidArgument(f"variable {name!r} has {variable.size} bytes, which is no whole number of {element}")
        return Array(self.context, self._holding, variable.address, (variable.size // element.itemsize,), element)

    @operation
    def close(self) -> Steps[None]:
        """Runs its destructors, if any, after the launches so far. It is unloaded once no queued dispatch needs it."""
        try:
            if self._destructors and not self.context.connection.error:
                yield from self.context.synchronize()
                yield from self.run_destructors(None)
        finally:
            if self._holding.lease:  # once it has been unloaded, another module may have its address
                self.context.modules.pop(self.address, None)
            self._holding.lease = None

    # The rest is for the session.

    @property
    def has_destructors(self) -> bool:
        return bool(self._destructors)

    def name_at(self, address: int) -> str | None:
        return self._names_by_address.get(address)

    def run_constructors(self) -> Steps[None]:
        try:
            yield from self._run([kernel for kernel in self.all_kernels if kernel.kind == "init"], None)
        except BaseException:
            self._holding.lease = None
            raise
        self._destructors = [kernel for kernel in self.all_kernels if kernel.kind == "fini"]

    def run_destructors(self, timeout: float | None) -> Steps[None]:
        kernels, self._destructors = self._destructors, []
        return self._run(kernels[::-1], timeout)

    @cached_property
    def _names_by_address(self) -> dict[int, str]:
        return {kernel.object: kernel.demangled for kernel in self.all_kernels}

    def _run(self, kernels: list[Kernel[Mode]], timeout: float | None) -> Steps[None]:
        """On a queue of their own, which nothing else can hold up."""
        if kernels:
            queue = Queue(self.agent, 1)
            try:
                for kernel in kernels:
                    yield from queue.ring.wait_for(queue.dispatch(kernel, 1, 1), timeout)
            finally:
                queue.ring.destroy()


def load(
    queue: DefaultQueue[Mode],
    source: str | os.PathLike[str] | bytes,
    init: bool,
    request: pb.LoadModule,
) -> Steps[Module[Mode]]:
    context = queue.agent.context
    connection = context.connection
    name, data = _read(source, context.opened.max_object_bytes)
    if context.reporting.wants("bounds"):
        data = bounds.with_tests(data)
    last = max(0, len(data) - 1) // CHUNK_BYTES * CHUNK_BYTES
    request.MergeFrom(pb.LoadModule(agent=queue.agent.position, data=data[last:], name=name))

    def hold(reply: pb.Reply) -> tuple[pb.Module, Lease]:
        return reply.module, Lease(connection, pb.Command(unload_module=pb.UnloadModule(address=reply.module.address)))

    with context.lock:  # the parts must not mingle with those of another thread's object
        for offset in range(0, last, CHUNK_BYTES):
            connection.call(pb.Command(load_module=pb.LoadModule(data=data[offset : offset + CHUNK_BYTES], more=True)))
        loading = connection.acquire(pb.Command(load_module=request), hold)
    module = Module(*(yield from loading), queue, instances.recorded(data))
    if init:
        yield from module.run_constructors()
    context.modules[module.address] = module
    return module


def _read(source: object, limit: int) -> tuple[str, bytes]:
    if isinstance(source, (bytes, bytearray, memoryview)):
        name, data = "", bytes(source)
    elif isinstance(source, (str, os.PathLike)):
        name = os.fsencode(os.path.basename(source)).decode(errors="replace")
        try:
            with open(source, "rb") as file:
                too_large = os.fstat(file.fileno()).st_size > limit
                data = b"" if too_large else file.read(limit + 1)
        except (OSError, ValueError) as error:
            raise InvalidCodeObject(f"cannot read the code object: {error}") from None
        if too_large:
            raise QuotaExceeded(f"{name} is past the server's limit on object size, {limit:,} bytes")
    else:
        raise InvalidArgument(f"load takes a path or bytes, not a {type(source).__name__}")
    if len(data) > limit:
        raise QuotaExceeded(f"{name or 'the object'} is past the server's limit on object size, {limit:,} bytes")
    return name, data
