"""What every call is given, and the table of calls."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, TypeVar

from wavepool._api.session import Agent
from wavepool._runtimes.hsa.runtime import Runtime
from wavepool._runtimes.hsa.status import Refusal, Status, require
from wavepool._runtimes.hsa.topology import Named, Node
from wavepool._runtimes.process import Process, Thread

_T = TypeVar("_T", bound=Named)
_Call = TypeVar("_Call", bound=Callable[..., int | None])

Attribute = tuple[str, *tuple[int | bytes, ...]]
"""A struct layout and its values."""
Attributes = Mapping[int, Attribute]

CALLS: dict[str, Callable[..., int | None]] = {}


def call(function: _Call) -> _Call:
    """Registers a call. It returns None for success, or its result, or raises Refusal."""
    CALLS[function.__name__] = function
    return function


class Caller(NamedTuple):
    thread: Thread
    process: Process
    runtime: Runtime

    def get(self, kind: type[_T], handle: int, otherwise: Status | None = None) -> _T:
        return self.runtime.handles.get(kind, handle, otherwise)

    def gpu(self, agent: int) -> Agent:
        if gpu := self.get(Node, agent).gpu:
            return gpu
        raise Refusal(Status.INVALID_AGENT)

    def handle(self, thing: object) -> int:
        return self.runtime.handles.of(thing)

    def give(self, address: int, thing: object) -> None:
        self.process.pack("Q", address, self.handle(thing))

    def agents(self, address: int, count: int) -> list[Node]:
        return [self.get(Node, handle) for handle in self.process.unpack(f"{count}Q", address)]

    def answer(self, attributes: Attributes, attribute: int, address: int) -> None:
        require(address)
        if attribute not in attributes:
            raise Refusal(Status.INVALID_ARGUMENT)
        layout, *values = attributes[attribute]
        self.process.pack(layout, address, *values)

    def visit(self, things: Iterable[object], callback: int, data: int, *leading: int) -> int:
        """Call `callback(*leading, handle, data)` for each thing, until it returns another status than success."""
        require(callback)
        for thing in list(things):
            if status := self.thread.run(callback, *leading, self.handle(thing), data) & 0xFFFFFFFF:
                return status
        return Status.SUCCESS
