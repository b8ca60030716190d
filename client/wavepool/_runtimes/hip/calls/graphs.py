"""Graphs: their structure, their instantiation and launch, and the objects that they keep alive."""

import json
from collections.abc import Collection, Iterator

from wavepool._runtimes.hip import abi
from wavepool._runtimes.hip.caller import Caller, call
from wavepool._runtimes.hip.calls.modules import program_path
from wavepool._runtimes.hip.graphs import Child, Executable, Graph, Node, UserObject
from wavepool._runtimes.hip.properties import INT_MAX
from wavepool._runtimes.hip.status import Refusal, Status, require
from wavepool._runtimes.hip.work import Copy, Fill, NodeType, Work

_MEMORY_NODES = (NodeType.hipGraphNodeTypeMemAlloc, NodeType.hipGraphNodeTypeMemFree)
_SWITCHABLE = (NodeType.hipGraphNodeTypeKernel, NodeType.hipGraphNodeTypeMemcpy, NodeType.hipGraphNodeTypeMemset)
_INSTANTIATE_FLAGS = abi.hipGraphInstantiateFlagAutoFreeOnLaunch | abi.hipGraphInstantiateFlagUseNodePriority
_UPLOAD_FLAGS = abi.hipGraphInstantiateFlagUpload | abi.hipGraphInstantiateFlagDeviceLaunch


def members(c: Caller, graph: Graph, address: int, count: int) -> list[Node]:
    nodes = [c.get(Node, handle) for handle in c.words(address, count)]
    require(all(node.graph is graph for node in nodes), reason="a node is of another graph")
    return nodes


def _counterpart(graph: Graph, node: Node) -> Node:
    """The node's copy in a clone of its graph."""
    for each in graph.with_children():
        if node.identity in each.nodes:
            return each.nodes[node.identity]
    raise Refusal(reason="the node is not of the graph that this was made from")


def instantiated(c: Caller, executable: int, node: int) -> Node:
    chosen, original = c.get(Executable, executable), c.get(Node, node)
    require(original.graph in chosen.source.with_children(), reason="the node is of another graph")
    return _counterpart(chosen.graph, original)


def discard(c: Caller, node: Node) -> None:
    c.program.drop(node)
    c.program.take_back(c.thread, node.lent)
    work, node.work, node.lent = node.work, Work(), 0
    if isinstance(work, Child):
        destroy(c, work.graph)


def destroy(c: Caller, graph: Graph) -> None:
    c.program.drop(graph)
    for node in graph.nodes.values():
        discard(c, node)
    while graph.user_objects:
        _release(c, *graph.user_objects.popitem())


@call
def hipGraphCreate(c: Caller, graph: int, flags: int) -> None:
    require(not flags)
    c.give(graph, Graph(c.device))


@call
def hipGraphClone(c: Caller, clone: int, graph: int) -> None:
    require(clone)
    c.give(clone, c.get(Graph, graph).clone())


@call
def hipGraphDestroy(c: Caller, graph: int) -> None:
    destroy(c, c.get(Graph, graph, Status.hipErrorIllegalState if graph else Status.hipErrorInvalidValue))


@call
def hipGraphDestroyNode(c: Caller, node: int) -> None:
    chosen = c.get(Node, node)
    chosen.graph.remove(chosen)
    discard(c, chosen)


@call
def hipGraphDebugDotPrint(c: Caller, graph: int, path: int) -> None:
    text = "\n".join(["digraph dot {", *_dot(c.get(Graph, graph), "node"), "}\n"])
    try:
        program_path(c, path).write_text(text)
    except OSError as error:
        raise Refusal(Status.hipErrorOperatingSystem, str(error)) from None


def _dot(graph: Graph, prefix: str) -> Iterator[str]:
    for identity, node in graph.nodes.items():
        kind = node.work.node_type.name.removeprefix("hipGraphNodeType").upper()
        yield f"{prefix}_{identity} [label={json.dumps(f'{kind}: {node.work}'.removesuffix(': '))}];"
        if isinstance(node.work, Child):
            inner = f"{prefix}_{identity}"
            yield from (f"subgraph cluster_{inner} {{", *_dot(node.work.graph, inner), "}")
    yield from (f"{prefix}_{before.identity} -> {prefix}_{after.identity};" for before, after in graph.edges())


# Structure


def _pairs(c: Caller, graph: int, befores: int, afters: int, count: int) -> list[tuple[Node, Node]]:
    chosen = c.get(Graph, graph)
    return list(zip(members(c, chosen, befores, count), members(c, chosen, afters, count), strict=True))


@call
def hipGraphAddDependencies(c: Caller, graph: int, befores: int, afters: int, count: int) -> None:
    for before, after in _pairs(c, graph, befores, afters, count):
        require(before is not after and before not in after.dependencies)
        after.follow(before)


@call
def hipGraphRemoveDependencies(c: Caller, graph: int, befores: int, afters: int, count: int) -> None:
    for before, after in _pairs(c, graph, befores, afters, count):
        require(before in after.dependencies)
        after.unfollow(before)


def _list(c: Caller, count: int, *columns: tuple[int, Collection[Node]]) -> None:
    """`count` holds the room in each array, and gets the number of entries. With no arrays it gets the whole number."""
    (room,) = c.words(count, 1)
    for address, nodes in columns:
        if address and room:
            c.put(f"{room}Q", address, *(c.handles(nodes) + [0] * room)[:room])
    c.put("Q", count, min(room, len(nodes)) if address else len(nodes))


@call
def hipGraphGetEdges(c: Caller, graph: int, befores: int, afters: int, count: int) -> None:
    edges = c.get(Graph, graph).edges()
    require(bool(befores) == bool(afters))
    _list(c, count, (befores, [edge[0] for edge in edges]), (afters, [edge[1] for edge in edges]))


@call
def hipGraphGetNodes(c: Caller, graph: int, nodes: int, count: int) -> None:
    _list(c, count, (nodes, c.get(Graph, graph).order()))


@call
def hipGraphGetRootNodes(c: Caller, graph: int, nodes: int, count: int) -> None:
    _list(c, count, (nodes, c.get(Graph, graph).roots()))


@call
def hipGraphNodeGetDependencies(c: Caller, node: int, nodes: int, count: int) -> None:
    _list(c, count, (nodes, c.get(Node, node).dependencies))


@call
def hipGraphNodeGetDependentNodes(c: Caller, node: int, nodes: int, count: int) -> None:
    _list(c, count, (nodes, c.get(Node, node).dependents))


@call
def hipGraphNodeGetType(c: Caller, node: int, kind: int) -> None:
    c.put("I", kind, c.get(Node, node).work.node_type)


@call
def hipGraphNodeFindInClone(c: Caller, found: int, node: int, clone: int) -> None:
    require(c.get(Graph, clone).cloned)
    c.give(found, _counterpart(c.get(Graph, clone), c.get(Node, node)))


# Instantiating and launching


def _instantiate(c: Caller, result: int, graph: int, flags: int) -> None:
    chosen = c.get(Graph, graph)
    require(result)
    if chosen.executables and any(node.work.node_type in _MEMORY_NODES for node in chosen.nodes.values()):
        raise Refusal(Status.hipErrorNotSupported, "a graph that allocates or frees has one instantiation at a time")
    c.give(result, Executable(chosen, flags))


@call
def hipGraphInstantiate(c: Caller, executable: int, graph: int) -> None:
    _instantiate(c, executable, graph, 0)


@call
def hipGraphInstantiateWithFlags(c: Caller, executable: int, graph: int, flags: int) -> None:
    require(not flags & ~_INSTANTIATE_FLAGS)
    _instantiate(c, executable, graph, flags)


@call
def hipGraphInstantiateWithParams(c: Caller, executable: int, graph: int, parameters: int) -> None:
    stated = c.read(abi.hipGraphInstantiateParams, parameters)
    stated.errNode_out, stated.result_out = 0, abi.hipGraphInstantiateError
    try:
        require(not stated.flags & ~(_INSTANTIATE_FLAGS | _UPLOAD_FLAGS))
        _instantiate(c, executable, graph, stated.flags)
        stated.result_out = abi.hipGraphInstantiateSuccess
    finally:
        c.write(parameters, stated)


@call
def hipGraphExecGetFlags(c: Caller, executable: int, flags: int) -> None:
    c.put("Q", flags, c.get(Executable, executable).flags)


@call
def hipGraphUpload(c: Caller, executable: int, stream: int) -> None:
    """A graph stays on the host, so there is nothing to send."""
    require(c.get(Executable, executable) and c.stream(stream))


@call
def hipGraphLaunch(c: Caller, executable: int, stream: int) -> None:
    chosen, ordered = c.get(Executable, executable), c.stream(stream)
    if c.runtime.capture_of(ordered):
        c.submit(ordered, Child(chosen.graph.clone()))
    else:
        chosen.launch(ordered)


@call
def hipGraphExecDestroy(c: Caller, executable: int) -> None:
    chosen = c.get(Executable, executable)
    c.program.drop(chosen)
    chosen.source.executables -= 1
    if any(graph.user_objects for graph in chosen.graph.with_children()):
        c.runtime.wait(chosen.last_launch)
    destroy(c, chosen.graph)


@call
def hipGraphNodeGetEnabled(c: Caller, executable: int, node: int, enabled: int) -> None:
    c.put("I", enabled, _switchable(c, executable, node).enabled)


@call
def hipGraphNodeSetEnabled(c: Caller, executable: int, node: int, enabled: int) -> None:
    _switchable(c, executable, node).enabled = bool(enabled)


def _switchable(c: Caller, executable: int, node: int) -> Node:
    found = instantiated(c, executable, node)
    require(found.work.node_type in _SWITCHABLE)
    return found


def may_replace(old: Work, new: Work) -> bool:
    """In an instantiated graph, a copy keeps its kind and a fill of several rows its shape."""
    if isinstance(old, Copy) and isinstance(new, Copy):
        return old.kind == new.kind
    if isinstance(old, Fill) and isinstance(new, Fill):
        return new.to.height == 1 or (old.to.width, old.to.height) == (new.to.width, new.to.height)
    return True


def difference(old: Graph, new: Graph) -> tuple[int, Node | None]:
    """Why one graph cannot take the other's parameters, if it cannot, and the new node at fault."""
    if len(old.nodes) != len(new.nodes):
        return abi.hipGraphExecUpdateErrorTopologyChanged, None
    pairs = dict(zip(old.order(), new.order(), strict=True))
    for was, node in pairs.items():
        if was.work.node_type != node.work.node_type:
            return abi.hipGraphExecUpdateErrorNodeTypeChanged, node
        if {pairs[each] for each in was.dependencies} != set(node.dependencies):
            return abi.hipGraphExecUpdateErrorTopologyChanged, node
        if old.device is not new.device and node.work.node_type in _SWITCHABLE:
            return abi.hipGraphExecUpdateErrorUnsupportedFunctionChange, node
        if not may_replace(was.work, node.work):
            return abi.hipGraphExecUpdateErrorParametersChanged, node
        if isinstance(was.work, Child) and isinstance(node.work, Child):
            result, culprit = difference(was.work.graph, node.work.graph)
            if result:
                return result, culprit
    return abi.hipGraphExecUpdateSuccess, None


def take_parameters(old: Graph, new: Graph) -> None:
    for was, node in zip(old.order(), new.order(), strict=True):
        if isinstance(was.work, Child) and isinstance(node.work, Child):
            take_parameters(was.work.graph, node.work.graph)
        else:
            was.work = node.work


@call
def hipGraphExecUpdate(c: Caller, executable: int, graph: int, culprit: int, result: int) -> None:
    old, new = c.get(Executable, executable).graph, c.get(Graph, graph)
    require(culprit and result)
    outcome, node = difference(old, new)
    c.put("I", result, outcome)
    c.put("Q", culprit, c.program.handle(node) if node else 0)
    require(outcome == abi.hipGraphExecUpdateSuccess, Status.hipErrorGraphExecUpdateFailure)
    take_parameters(old, new)


# User objects. As on ROCm, a call on one that has been destroyed succeeds, and so does releasing too many references.


def _user_object(c: Caller, handle: int, count: int) -> UserObject | None:
    require(handle and 0 < count <= INT_MAX)
    return c.program.find(UserObject, handle)


def _release(c: Caller, user_object: UserObject, count: int) -> None:
    if 0 < count <= user_object.references:
        user_object.references -= count
        if not user_object.references:
            c.program.drop(user_object)
            with c.program.unlocked():
                c.thread.run(user_object.destroy, user_object.data)


@call
def hipUserObjectCreate(c: Caller, result: int, data: int, destroy: int, references: int, flags: int) -> None:
    require(destroy and 0 < references <= INT_MAX and flags == abi.hipUserObjectNoDestructorSync)
    c.give(result, UserObject(destroy, data, references))


@call
def hipUserObjectRetain(c: Caller, handle: int, count: int) -> None:
    if user_object := _user_object(c, handle, count):
        user_object.references += count


@call
def hipUserObjectRelease(c: Caller, handle: int, count: int) -> None:
    if user_object := _user_object(c, handle, count):
        _release(c, user_object, count)


@call
def hipGraphRetainUserObject(c: Caller, graph: int, handle: int, count: int, flags: int) -> None:
    chosen = c.get(Graph, graph)
    require(flags <= abi.hipGraphUserObjectMove)
    if user_object := _user_object(c, handle, count):
        chosen.user_objects[user_object] += count
        user_object.references += 0 if flags else count


@call
def hipGraphReleaseUserObject(c: Caller, graph: int, handle: int, count: int) -> None:
    held = c.get(Graph, graph).user_objects
    if (user_object := _user_object(c, handle, count)) and count <= held[user_object]:
        held[user_object] -= count
        _release(c, user_object, count)
