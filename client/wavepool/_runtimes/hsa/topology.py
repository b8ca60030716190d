"""The machine that a program sees: a CPU agent, the GPU agents, their pools, and the handles that name such things."""

import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Protocol, TypeVar

from wavepool._api.session import Agent
from wavepool._runtimes.hsa.status import Refusal, Status

KERNARG, FINE_GRAINED, COARSE_GRAINED = 1, 2, 4
GLOBAL_SEGMENT, GROUP_SEGMENT = 0, 3
_NON_COHERENT = 1


class Named(Protocol):
    unknown: ClassVar[Status]
    """The answer to a handle that names none of these."""


_T = TypeVar("_T", bound=Named)


class Handles:
    """A handle is never reused, so a stale one is an error and not another object."""

    def __init__(self) -> None:
        self._objects: dict[int, object] = {}
        self._handles: dict[int, int] = {}
        self._numbers = itertools.count(0x7E57_0000_0000_0040, 0x40)

    def of(self, thing: object) -> int:
        if id(thing) not in self._handles:
            self._objects[number := next(self._numbers)] = thing
            self._handles.setdefault(id(thing), number)
        return self._handles[id(thing)]

    def get(self, kind: type[_T], handle: int, otherwise: Status | None = None) -> _T:
        thing = self._objects.get(handle)
        if not isinstance(thing, kind):
            raise Refusal(otherwise or kind.unknown)
        return thing

    def drop(self, thing: object) -> None:
        self._objects.pop(self._handles.pop(id(thing), 0), None)


@dataclass(eq=False)
class Cache:
    unknown: ClassVar = Status.INVALID_CACHE
    name: str
    level: int
    size: int


@dataclass(eq=False)
class Node:
    """An HSA agent. `gpu` is None for the CPU."""

    unknown: ClassVar = Status.INVALID_AGENT
    number: int
    gpu: Agent | None = None
    caches: list[Cache] = field(default_factory=list)
    pools: list["Pool"] = field(default_factory=list)
    coherency: int = _NON_COHERENT
    scratch_threshold: int = 0


@dataclass(eq=False)
class Pool:
    """A memory pool, which is also a region."""

    unknown: ClassVar = Status.INVALID_MEMORY_POOL
    owner: Node
    segment: int
    flags: int
    size: int

    @property
    def host_visible(self) -> bool:
        return self.owner.gpu is None or bool(self.flags & FINE_GRAINED)


def nodes(gpus: Sequence[Agent], memory_bytes: int) -> list[Node]:
    """The CPU, then the GPUs, which are all of one target."""
    cpu = Node(0, caches=[Cache("CPU L1", 1, 32 << 10)])
    host_bytes = min(memory_bytes, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    kinds = (FINE_GRAINED, FINE_GRAINED | KERNARG, COARSE_GRAINED)
    cpu.pools = [Pool(cpu, GLOBAL_SEGMENT, flags, host_bytes) for flags in kinds]
    found = [cpu]
    for gpu in gpus:
        sizes = enumerate((gpu.chip.l1_bytes, gpu.chip.l2_bytes, gpu.chip.l3_bytes), 1)
        node = Node(len(found), gpu, [Cache(f"{gpu.target} L{level}", level, size) for level, size in sizes if size])
        node.pools = [Pool(node, GLOBAL_SEGMENT, flags, memory_bytes) for flags in (COARSE_GRAINED, FINE_GRAINED)]
        node.pools.append(Pool(node, GROUP_SEGMENT, 0, gpu.lds_bytes))
        found.append(node)
    return found
