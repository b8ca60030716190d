"""Recording the work of streams into a graph."""

import itertools
from collections.abc import Iterable

from wavepool._runtimes.hip import abi
from wavepool._runtimes.hip.graphs import Graph, Node
from wavepool._runtimes.hip.status import Status, require
from wavepool._runtimes.hip.streams import Event, Stream
from wavepool._runtimes.hip.work import Work

_numbers = itertools.count(1)


class Capture:
    def __init__(self, origin: Stream, graph: Graph, mode: int, owner: object) -> None:
        """`owner` stands for the thread that began it."""
        self.origin, self.graph, self.mode, self.owner = origin, graph, mode, owner
        self.number = next(_numbers)
        self.status: int = abi.hipStreamCaptureStatusActive
        self.tails: dict[Stream, list[Node]] = {}
        """For each stream that takes part, what its next node depends on."""
        self.events: dict[Event, list[Node]] = {}
        """The tail at which each was last recorded."""
        self.lent = 0
        """Memory in the program that lists a tail, since it asked for one."""
        self._recorded: set[Node] = set()
        self.join(origin, ())

    def join(self, stream: Stream, nodes: Iterable[Node]) -> None:
        self.tails[stream] = [*dict.fromkeys([*self.tails.get(stream, ()), *nodes])]

    def restart(self, stream: Stream) -> None:
        """The program takes charge of what the stream had recorded."""
        self._recorded -= set(self.tails[stream])
        self.tails[stream] = []

    def record(self, stream: Stream, work: Work) -> None:
        self.require_valid()
        node = self.graph.add(work, (node for node in self.tails[stream] if node.identity in self.graph.nodes))
        self._recorded.add(node)
        self.tails[stream] = [node]

    def require_valid(self) -> None:
        require(self.status == abi.hipStreamCaptureStatusActive, Status.hipErrorStreamCaptureInvalidated)

    def invalidate(self) -> None:
        self.status = abi.hipStreamCaptureStatusInvalidated

    @property
    def joined(self) -> bool:
        """Whether all that other streams recorded leads back to the first."""
        return all(node.dependents or node in self.tails[self.origin] for node in self._recorded)
