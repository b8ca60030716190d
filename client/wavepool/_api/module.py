"""Loaded modules and their kernels."""

import math
import operator
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from wavepool import aql
from wavepool._api.arguments import Argument
from wavepool._api.array import Array, Holding, device_dtype
from wavepool._api.queue import Dispatch, Queue, Sizes
from wavepool._wire.connection import Lease
from wavepool._wire.transfer import CHUNK_BYTES
from wavepool._wire.waiting import Steps, operation
from wavepool.errors import InvalidArgument, InvalidCodeObject, QuotaExceeded
from wavepool.v1 import session_pb2 as pb

if TYPE_CHECKING:
    from wavepool._api.session import Agent

DEFAULT_STACK_BYTES = 16 << 10
_LISTED_NAMES = 50


class Variable(NamedTuple):
    name: str
    demangled: str
    address: int
    size: int
    exported: bool


class Kernel:
    """A kernel of a loaded module. `object` is the address that a raw dispatch packet names."""

    def __init__(self, module: "Module", message: pb.Kernel) -> None:
        self.module = module
        self.agent = module.agent
        self.name: str = message.name
        self.demangled: str = message.demangled
        self.kind: str = message.kind
        self.object: int = message.object
        self.arguments = tuple(
            Argument(each.name, each.offset, each.size, each.kind, each.type_name, each.pointee_alignment)
            for each in message.arguments
        )
        self.kernarg_bytes: int = message.kernarg_bytes
        self.kernarg_alignment: int = message.kernarg_alignment
        self.lds_bytes: int = message.lds_bytes
        self.scratch_bytes: int = message.scratch_bytes
        self.dynamic_stack: bool = message.dynamic_stack
        self.wave_size: int = message.wave_size
        self.max_workgroup_size: int = message.max_workgroup_size
        self.required_workgroup: tuple[int, ...] | None = tuple(message.required_workgroup) or None
        self._undescribed = message.undescribed_arguments
        self._session = module.agent.session
        self._packets: dict[tuple[Any, ...], bytes] = {}

    def __repr__(self) -> str:
        return f"<Kernel {self.demangled} on {self.agent.name}>"

    def launch(
        self, grid: Sizes, workgroup: Sizes, args: Sequence[Any] = (), *, dynamic_lds: int = 0, stack: int | None = None
    ) -> Dispatch:
        """Queues a dispatch on the agent's default queue and returns at once. `grid` counts work-items.

        `stack` is the scratch, per work-item, for recursion and indirect calls: 16 KiB for a kernel that has them.
        """
        queue = self.agent._default_queue()
        return queue._dispatch(self, (grid, workgroup, dynamic_lds, stack, True, "system", "system"), args, None)

    def _packet(self, shape: tuple[Any, ...]) -> bytes:
        """The packet for a checked launch shape, without a completion signal."""
        try:
            packet, hashable = self._packets.get(shape), True
        except TypeError:  # sizes given as lists
            packet, hashable = None, False
        if packet is None:
            packet = self._build(*shape)
            if len(self._packets) >= 256:
                self._packets.clear()
            if hashable:
                self._packets[shape] = packet
        return packet

    def _build(
        self,
        grid: Sizes,
        workgroup: Sizes,
        dynamic_lds: int,
        stack: int | None,
        barrier: bool,
        acquire: str,
        release: str,
    ) -> bytes:
        agent = self.agent
        grid, workgroup = _sizes("grid", grid), _sizes("workgroup", workgroup)
        items = math.prod(workgroup)
        if items > min(agent.max_workgroup_size, self.max_workgroup_size):
            limit = f"{agent.target}'s limit of {agent.max_workgroup_size}"
            if items <= agent.max_workgroup_size:
                limit = f"the limit of {self.max_workgroup_size} that {self.demangled} was compiled for"
            raise InvalidArgument(f"a workgroup of {items} work-items is past {limit}")
        if self.required_workgroup not in (None, (*workgroup, 1, 1)[:3]):
            raise InvalidArgument(f"{self.demangled} needs a workgroup of {self.required_workgroup}, not {workgroup}")
        lds = self.lds_bytes + _count("dynamic_lds", dynamic_lds)
        if lds > agent.lds_bytes:
            raise InvalidArgument(
                f"{lds} bytes of LDS ({self.lds_bytes} static, and dynamic_lds={dynamic_lds}) are past "
                f"{agent.target}'s limit of {agent.lds_bytes}"
            )
        if stack is None:
            stack = max(0, min(DEFAULT_STACK_BYTES * self.dynamic_stack, agent.max_scratch_bytes - self.scratch_bytes))
        scratch = self.scratch_bytes + _count("stack", stack)
        if scratch > agent.max_scratch_bytes:
            raise InvalidArgument(
                f"{scratch} bytes of scratch for each work-item of {self.demangled} are past the limit of "
                f"{agent.max_scratch_bytes}"
            )
        fences = {"barrier": barrier, "acquire": acquire, "release": release}
        return aql.kernel_dispatch(self.object, grid, workgroup, lds_bytes=lds, scratch_bytes=scratch, **fences)  # type: ignore[arg-type]


class Module:
    """A code object loaded on one agent."""

    def __init__(self, agent: "Agent", message: pb.Module) -> None:
        self.agent = agent
        self.address: int = message.address
        self.size: int = message.size
        self._connection = agent._connection
        unload = pb.Command(unload_module=pb.UnloadModule(address=message.address))
        self._holding = Holding(Lease(self._connection, unload))
        self._all_kernels = [Kernel(self, kernel) for kernel in message.kernels]
        self._kernels = {kernel.name: kernel for kernel in reversed(self._all_kernels)}
        self._finalisers: list[Kernel] = []
        self.kernels = list(dict.fromkeys(kernel.name for kernel in self._all_kernels if kernel.kind == "normal"))
        """Their symbols, without those that run constructors and destructors."""
        self.variables = {
            each.name: Variable(each.name, each.demangled, each.address, each.size, each.exported)
            for each in message.variables
        }

    def __repr__(self) -> str:
        return f"<Module at {self.address:#x} on {self.agent.name}>"

    def kernel(self, name: str) -> Kernel:
        """By symbol, by plain C++ name such as `ns::scale<float>`, or by whole signature."""
        return _find("kernel", self._kernels, name.removesuffix(".kd") if isinstance(name, str) else name)

    def variable(self, name: str, dtype: DTypeLike = np.uint8) -> Array:
        """A variable of the module, as a flat array."""
        variable, dtype = _find("variable", self.variables, name), device_dtype(dtype)
        if variable.size % dtype.itemsize:
            raise InvalidArgument(f"variable {name!r} has {variable.size} bytes, which is no whole number of {dtype}")
        return Array(self.agent.session, self._holding, variable.address, (variable.size // dtype.itemsize,), dtype)

    @operation
    def close(self) -> Steps[None]:
        """Runs its destructors, if any, after the launches so far. It is unloaded once no queued dispatch needs it."""
        try:
            if self._finalisers and not self._connection.error:
                yield from self.agent.session._synchronize()
                yield from self._finalise(None)
        finally:
            self._holding.lease = None
            self.agent.session._modules.pop(self.address, None)

    def _finalise(self, timeout: float | None) -> Steps[None]:
        kernels, self._finalisers = self._finalisers, []
        return self._run(kernels[::-1], timeout)

    def _run(self, kernels: list[Kernel], timeout: float | None) -> Steps[None]:
        """On a queue of their own, which nothing else can hold up."""
        if kernels:
            queue = Queue(self.agent, 1)
            try:
                for kernel in kernels:
                    yield from queue.dispatch(kernel, 1, 1)._wait(timeout)
            finally:
                queue._destroy()


def load(
    agent: "Agent", source: str | os.PathLike[str] | bytes, init: bool, definitions: Mapping[str, int]
) -> Steps[Module]:
    session, connection = agent.session, agent._connection
    name, data = _read(source, session._max_object_bytes)
    with session._lock:  # the parts must not mingle with those of another thread's object
        last = max(0, len(data) - 1) // CHUNK_BYTES * CHUNK_BYTES
        for offset in range(0, last, CHUNK_BYTES):
            connection.call(pb.Command(load_module=pb.LoadModule(data=data[offset : offset + CHUNK_BYTES], more=True)))
        request = pb.LoadModule(agent=agent._position, data=data[last:], name=name, definitions=definitions)
        reply = connection.call(pb.Command(load_module=request))
    module = Module(agent, (yield from reply.get()).module)
    if init:
        try:
            yield from module._run([kernel for kernel in module._all_kernels if kernel.kind == "init"], None)
        except BaseException:
            module._holding.lease = None
            raise
        module._finalisers = [kernel for kernel in module._all_kernels if kernel.kind == "fini"]
    session._modules[module.address] = module
    return module


def _read(source: Any, limit: int) -> tuple[str, bytes]:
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


_Named = TypeVar("_Named", Kernel, Variable)


def _find(what: str, table: Mapping[str, _Named], name: str) -> _Named:
    if not isinstance(name, str):
        raise InvalidArgument(f"the name of a {what} is a str, not a {type(name).__name__}")
    if name in table:
        return table[name]
    spellings = [(_spellings(entry.demangled), entry) for entry in table.values()]
    wanted = name.replace(" ", "")
    for precision in range(4):
        found = [entry for names, entry in spellings if names[precision] == wanted]
        if len(found) == 1:
            return found[0]
        if found:
            raise InvalidArgument(f"{name!r} could be any of these {what}s: {_listing(found)}")
    raise InvalidArgument(f"no {what} named {name!r}; the module has {_listing(table.values()) or 'none'}")


def _listing(entries: Iterable[Kernel | Variable]) -> str:
    names = sorted(each.name if each.name == each.demangled else f"{each.demangled} [{each.name}]" for each in entries)
    rest = f" and {len(names) - _LISTED_NAMES} more" if len(names) > _LISTED_NAMES else ""
    return ", ".join(names[:_LISTED_NAMES]) + rest


def _spellings(demangled: str) -> tuple[str, str, str, str]:
    """Ever looser: `ns::f<int>(int*)`, `ns::f<int>`, `ns::f` and `f`."""
    signature = demangled.removeprefix("void ").replace("(anonymous namespace)::", "").replace(" ", "")
    plain = _without_last(signature, "(", ")")
    template = _without_last(plain, "<", ">")
    return signature, plain, template, re.sub(r".*::", "", template)


def _without_last(text: str, opening: str, closing: str) -> str:
    """Cut off the bracketed part that the text ends with, if it does."""
    depth = 0
    if text.endswith(closing):
        for at in reversed(range(len(text))):
            depth += (text[at] == closing) - (text[at] == opening)
            if not depth:
                return text[:at]
    return text


def _sizes(what: str, value: Sizes) -> tuple[int, ...]:
    try:
        sizes = tuple(map(operator.index, value if isinstance(value, Iterable) else (value,)))
        if 1 <= len(sizes) <= 3 and all(0 < size < 1 << 32 for size in sizes):
            return sizes
    except TypeError:
        pass
    raise InvalidArgument(f"{what} must be one to three integers from 1 to {(1 << 32) - 1}, not {value!r}")


def _count(what: str, value: int) -> int:
    if not hasattr(value, "__index__") or value < 0:
        raise InvalidArgument(f"{what} must be a number of bytes, not {value!r}")
    return int(value)
