"""The facts about a kernel, and from them its dispatch packets."""

import inspect
import math
import operator
import warnings
from collections.abc import Iterable, Sequence

from wavepool import aql
from wavepool._api.agent_info import AgentInfo
from wavepool._api.arguments import Signature
from wavepool._api.array import Holding
from wavepool._api.handle import Handle, Mode
from wavepool._terminal import escape_controls
from wavepool.errors import InvalidArgument
from wavepool.v1 import session_pb2 as pb

DEFAULT_STACK_BYTES = 16 << 10

Sizes = int | Sequence[int]
Shape = tuple[Sizes, Sizes, int, int | None, bool, str, str]
"""A dispatch's grid, workgroup, dynamic LDS, stack, barrier bit, and acquire and release scopes."""


class KernelInfo(Handle[Mode]):
    """A `Kernel`, as queues and dispatches know it."""

    def __init__(self, agent: AgentInfo[Mode], message: pb.Kernel, holding: Holding) -> None:
        self.agent = agent
        self.context = agent.context
        self.name: str = message.name
        self.demangled: str = message.demangled
        self.kind: str = message.kind
        self.object: int = message.object
        self._signature = Signature(self.context, message)
        self.arguments = self._signature.arguments
        self.kernarg_bytes: int = message.kernarg_bytes
        self.kernarg_alignment: int = message.kernarg_alignment
        self.lds_bytes: int = message.lds_bytes
        self.scratch_bytes: int = message.scratch_bytes
        self.dynamic_stack: bool = message.dynamic_stack
        self.wave_size: int = message.wave_size
        self.max_workgroup_size: int = message.max_workgroup_size
        self.required_workgroup: tuple[int, ...] | None = tuple(message.required_workgroup) or None
        self.vgprs: int = message.vgprs
        self.grid_sync_offset = message.grid_sync_offset if message.HasField("grid_sync_offset") else None
        self._holding = holding
        self.whole_workgroups: bool = message.whole_workgroups
        self._packets: dict[Shape, bytes] = {}

    def __repr__(self) -> str:
        return f"<Kernel {escape_controls(self.demangled)} on {self.agent.name}>"

    def encode(self, shape: Shape, args: Sequence[object]) -> tuple[bytes, bytes, list[object]]:
        """A dispatch's packet, without a completion signal; its kernargs; and what must live as long as it does."""
        if (lease := self._holding.lease) is None:
            raise InvalidArgument(f"the module of {self.demangled} has been closed")
        if not isinstance(args, (list, tuple)):
            raise InvalidArgument(f"args must be a list or a tuple, not a {type(args).__name__}")
        if self._signature.has_local_pointers:
            args, dynamic_lds = self._signature.place_local_pointers(args, _count("dynamic_lds", shape[2]))
            shape = (*shape[:2], dynamic_lds, *shape[3:])
        leases: list[object] = [lease]
        return self._packet(shape), self._signature.pack(args, leases) if args or self.arguments else b"", leases

    def _packet(self, shape: Shape) -> bytes:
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
        if self.whole_workgroups and any(size % part for size, part in zip((*grid, 1, 1), workgroup, strict=False)):
            _warn(
                f"{self.demangled} was compiled for whole workgroups, but a grid of {grid} work-items is no multiple "
                f"of {workgroup}. HIP refuses such a launch, and the kernel may get gridDim or blockDim wrong"
            )
        return aql.kernel_dispatch(
            self.object,
            grid,
            workgroup,
            lds_bytes=lds,
            scratch_bytes=scratch,
            barrier=barrier,
            acquire=acquire,
            release=release,
        )


def _warn(message: str) -> None:
    """At the line of the user's that launches."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("wavepool._api"):
        frame, level = frame.f_back, level + 1
    warnings.warn(escape_controls(message), RuntimeWarning, stacklevel=level)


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
