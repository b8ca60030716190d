"""Graphs. A launch enqueues the nodes on its stream, one after another, in an order that their edges allow."""

import itertools
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar

from wavepool._runtimes.hip import abi
from wavepool._runtimes.hip.allocations import Allocation, Allocations
from wavepool._runtimes.hip.markers import Marker
from wavepool._runtimes.hip.pools import Usage
from wavepool._runtimes.hip.program import Handled
from wavepool._runtimes.hip.status import require
from wavepool._runtimes.hip.streams import Device, Stream
from wavepool._runtimes.hip.work import NodeType, Work
from wavepool._wire.waiting import Pending

_identities = itertools.count()


class UserObject(Handled):
    def __init__(self, destroy: int, data: int, references: int) -> None:
        self.destroy, self.data, self.references = destroy, data, references


class Node(Handled):
    def __init__(self, graph: "Graph", work: Work, identity: int) -> None:
        self.graph, self.work = graph, work
        self.identity = identity
        """The same in every clone."""
        self.dependencies: dict[Node, None] = {}
        self.dependents: dict[Node, None] = {}
        self.enabled = True
        self.attributes: dict[int, bytes] = {}
        self.lent = 0
        """Memory in the program that holds a kernel's arguments, since it asked for them."""
        self.lent_for: Work | None = None

    def follow(self, dependency: "Node") -> None:
        self.dependencies[dependency] = dependency.dependents[self] = None

    def unfollow(self, dependency: "Node") -> None:
        del self.dependencies[dependency], dependency.dependents[self]


class Graph(Handled):
    def __init__(self, device: Device) -> None:
        self.device = device
        self.nodes: dict[int, Node] = {}
        """By identity."""
        self.user_objects: Counter[UserObject] = Counter()
        self.cloned = False
        self.executables = 0

    def add(self, work: Work, dependencies: Iterable[Node]) -> Node:
        node = Node(self, work, next(_identities))
        self.nodes[node.identity] = node
        for dependency in dependencies:
            node.follow(dependency)
        return node

    def remove(self, node: Node) -> None:
        for dependency in list(node.dependencies):
            node.unfollow(dependency)
        for dependent in list(node.dependents):
            dependent.unfollow(node)
        del self.nodes[node.identity]

    def clone(self) -> "Graph":
        clone = Graph(self.device)
        clone.cloned = True
        for identity, node in self.nodes.items():
            work = Child(node.work.graph.clone()) if isinstance(node.work, Child) else node.work
            clone.nodes[identity] = Node(clone, work, identity)
            clone.nodes[identity].attributes = dict(node.attributes)
        for before, after in self.edges():
            clone.nodes[after.identity].follow(clone.nodes[before.identity])
        clone.user_objects = Counter(self.user_objects)
        for user_object, count in clone.user_objects.items():
            user_object.references += count
        return clone

    def edges(self) -> list[tuple[Node, Node]]:
        return [(node, dependent) for node in self.nodes.values() for dependent in node.dependents]

    def roots(self) -> list[Node]:
        return [node for node in self.nodes.values() if not node.dependencies]

    def order(self) -> list[Node]:
        awaited = {node: len(node.dependencies) for node in self.nodes.values()}
        ready, order = deque(self.roots()), []
        while ready:
            order.append(ready.popleft())
            for dependent in order[-1].dependents:
                awaited[dependent] -= 1
                if not awaited[dependent]:
                    ready.append(dependent)
        require(len(order) == len(self.nodes), reason="the graph has a cycle")
        return order

    def with_children(self) -> Iterator["Graph"]:
        yield self
        for node in self.nodes.values():
            if isinstance(node.work, Child):
                yield from node.work.graph.with_children()


class Executable(Handled):
    """An instantiated graph."""

    def __init__(self, graph: Graph, flags: int) -> None:
        for each in graph.with_children():
            each.order()
        self.source, self.graph, self.flags = graph, graph.clone(), flags
        graph.executables += 1
        self.nodes = self.graph.order()
        self.stream: Stream | None = None
        self.last_launch: list[Pending] = []

    def launch(self, stream: Stream) -> None:
        if stream is not self.stream:  # Launches of one graph never overlap.
            stream.wait_for(self.last_launch)
        _enqueue(stream, self.nodes)
        self.stream, self.last_launch = stream, stream.tail


def _enqueue(stream: Stream, nodes: list[Node]) -> None:
    for node in nodes:
        if node.enabled:
            node.work.enqueue(stream)


@dataclass
class Child(Work):
    node_type: ClassVar = NodeType.hipGraphNodeTypeGraph
    graph: Graph

    def enqueue(self, stream: Stream) -> None:
        _enqueue(stream, self.graph.order())


class GraphMemory:
    """The block of an allocation node. Its address is fixed when the node is made, so it is allocated then, and kept
    while it is live or some graph has the node."""

    def __init__(self, allocations: Allocations, allocation: Allocation, usage: Usage) -> None:
        self.allocation, self._usage = allocation, usage
        allocation.live = False
        allocation.in_graph = True
        allocations.free_with(allocation, self)

    def acquire(self) -> None:
        usage, size = self._usage, self.allocation.size
        if not self.allocation.live:
            self.allocation.live, self.allocation.owner = True, self
            usage.add(size, max(0, usage.used + size - usage.reserved))

    def release(self, allocation: Allocation, last_use: Marker, stream: object) -> None:
        allocation.live, allocation.owner, allocation.last_use = False, None, last_use
        self._usage.add(-allocation.size, 0)


@dataclass
class Allocate(Work):
    node_type: ClassVar = NodeType.hipGraphNodeTypeMemAlloc
    memory: GraphMemory
    stated: abi.hipMemAllocNodeParams

    def enqueue(self, stream: Stream) -> None:
        self.memory.acquire()


@dataclass
class Free(Work):
    node_type: ClassVar = NodeType.hipGraphNodeTypeMemFree
    allocation: Allocation

    def enqueue(self, stream: Stream) -> None:
        allocation = self.allocation
        if allocation.live and allocation.owner:
            allocation.owner.release(allocation, stream.mark(), stream)
        elif allocation.live:
            stream.device.backend.allocations.free_after(allocation, stream.mark())
