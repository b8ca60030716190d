"""The parameters of a graph's nodes. Each way to state them gives three calls: one adds a node, one changes a node of a
graph, and one changes its copy in an instantiated graph."""

import ctypes
import dataclasses
import struct
from collections.abc import Callable
from typing import TypeVar

from wavepool._runtimes.hip import abi
from wavepool._runtimes.hip.allocations import Kind, Region
from wavepool._runtimes.hip.caller import CALLS, Caller, call
from wavepool._runtimes.hip.calls import graphs, launches, transfers
from wavepool._runtimes.hip.calls.streams import GREATEST_PRIORITY, LEAST_PRIORITY
from wavepool._runtimes.hip.graphs import Allocate, Child, Free, Graph, GraphMemory, Node
from wavepool._runtimes.hip.status import Refusal, Status, require, unsupported
from wavepool._runtimes.hip.streams import Event
from wavepool._runtimes.hip.work import Copy, Fill, HostCall, Launch, NodeType, RecordEvent, WaitEvent, Work

_W = TypeVar("_W", bound=Work)

# From parameters to work


def _kernel(c: Caller, address: int) -> Launch:
    p = c.read(abi.hipKernelNodeParams, address)
    require(p.func)
    grid, block = launches.sizes(p.gridDim), launches.sizes(p.blockDim)
    return launches.in_blocks(c, c.device, p.func, grid, block, p.sharedMemBytes, p.kernelParams, p.extra)


def _copy(c: Caller, address: int) -> Copy:
    return transfers.copy_3d(c, c.read(abi.hipMemcpy3DParms, address))


def _driver_copy(c: Caller, address: int, context: int) -> Copy:
    require(context or "Add" not in c.call)
    return transfers.driver_copy(c, c.read(abi.HIP_MEMCPY3D, address))


def _true_to_kind(c: Caller, copy: Copy) -> Copy:
    """Unlike a stream, a graph refuses to take pageable memory for the device's."""
    kind, find = copy.kind, c.runtime.allocations.find
    on_host = (abi.hipMemcpyHostToHost, abi.hipMemcpyDefault)
    require(find(copy.origin.address) or kind in (*on_host, abi.hipMemcpyHostToDevice))
    require(find(copy.to.address) or kind in (*on_host, abi.hipMemcpyDeviceToHost))
    return copy


def _linear_copy(c: Caller, to: int, origin: int, size: int, kind: int) -> Copy:
    require(size and to != origin)
    return _true_to_kind(c, transfers.linear_copy(c, to, origin, size, kind))


def _symbol_copy(describe: Callable[..., Copy], symbol_first: bool) -> Callable[..., Copy]:
    def checked(c: Caller, to: int, origin: int, size: int, offset: int, kind: int) -> Copy:
        require(to if symbol_first else origin, Status.hipErrorInvalidSymbol)
        require(to and origin and size and to != origin)
        require(kind != (abi.hipMemcpyDeviceToHost if symbol_first else abi.hipMemcpyHostToDevice))
        return _true_to_kind(c, describe(c, to, origin, size, offset, kind))

    return checked


def _fill_from(c: Caller, p: ctypes.Structure) -> Fill:
    require(p.width and p.height and p.elementSize in (1, 2, 4))
    stated = abi.hipMemsetParams(p.dst, p.elementSize, p.height, p.pitch, p.value, p.width)
    return transfers.fill(
        c, Region(p.dst, p.width * p.elementSize, p.height, 1, p.pitch), p.value, p.elementSize, stated
    )


def _fill(c: Caller, address: int) -> Fill:
    return _fill_from(c, c.read(abi.hipMemsetParams, address))


def _driver_fill(c: Caller, address: int) -> Fill:
    """ROCm 7 takes the runtime's structure here."""
    return _fill_from(c, c.read(abi.hipMemsetParams if c.program.major > 6 else abi.HIP_MEMSET_NODE_PARAMS, address))


def _host_call(c: Caller, address: int) -> HostCall:
    function, data = c.words(address, 2)
    require(function)
    return HostCall(function, (data,))


def _child(c: Caller, graph: int) -> Child:
    return Child(c.get(Graph, graph).clone())


def _record(c: Caller, event: int) -> RecordEvent:
    return RecordEvent(c.get(Event, event))


def _wait(c: Caller, event: int) -> WaitEvent:
    return WaitEvent(c.get(Event, event))


def allocation_work(c: Caller, stated: abi.hipMemAllocNodeParams) -> Allocate:
    properties = stated.poolProps
    require(stated.bytesize and properties.allocType == abi.hipMemAllocationTypePinned)
    require(properties.location.type == abi.hipMemLocationTypeDevice)
    device = c.device_at(properties.location.id, Status.hipErrorInvalidValue)
    allocation = c.runtime.allocations.allocate(stated.bytesize, Kind.DEVICE, device.number, c.call)
    stated.dptr = c.note_allocation(allocation.address)
    return Allocate(GraphMemory(c.runtime.allocations, allocation, c.runtime.pools[device].graph_usage), stated)


def _allocate(c: Caller, address: int) -> Allocate:
    stated = c.read(abi.hipMemAllocNodeParams, address)
    c.put("Q", address + abi.hipMemAllocNodeParams.dptr.offset, 0)
    work = allocation_work(c, stated)
    c.write(address, stated)
    return work


def _free(c: Caller, pointer: int) -> Free:
    return Free(c.runtime.allocations.get(pointer))


def _any(c: Caller, address: int) -> Work:
    (kind,) = c.words(address, 1, "I")
    member = address + abi.hipGraphNodeParams.kernel.offset
    (first,) = c.words(member, 1)
    ways: dict[int, tuple[Callable[[Caller, int], Work], int]] = {
        NodeType.hipGraphNodeTypeKernel: (_kernel, member),
        NodeType.hipGraphNodeTypeMemcpy: (_copy, member + abi.hipMemcpyNodeParams.copyParams.offset),
        NodeType.hipGraphNodeTypeMemset: (_fill, member),
        NodeType.hipGraphNodeTypeHost: (_host_call, member),
        NodeType.hipGraphNodeTypeGraph: (_child, first),
        NodeType.hipGraphNodeTypeEmpty: (lambda *_: Work(), 0),
        NodeType.hipGraphNodeTypeWaitEvent: (_wait, first),
        NodeType.hipGraphNodeTypeEventRecord: (_record, first),
        NodeType.hipGraphNodeTypeMemAlloc: (_allocate, member),
        NodeType.hipGraphNodeTypeMemFree: (_free, first),
    }
    if kind in (NodeType.hipGraphNodeTypeExtSemaphoreSignal, NodeType.hipGraphNodeTypeExtSemaphoreWait):
        raise unsupported("there are no external semaphores")
    require(kind in ways)
    describe, argument = ways[kind]
    return describe(c, argument)


def _devices(c: Caller, work: Work) -> set[int]:
    ends = (c.runtime.allocations.find(end.address) for end in work.ends)
    return {end.device for end in ends if end and not end.on_host}


def _define(count: int, describe: Callable[..., Work], adding: str, setting: str = "", updating: str = "") -> None:
    """`describe` takes a Caller and `count` arguments."""

    def add(c: Caller, result: int, graph: int, dependencies: int, number: int, *arguments: int) -> None:
        chosen = c.get(Graph, graph)
        before = graphs.members(c, chosen, dependencies, number)
        require(result and len(set(before)) == number)
        c.give(result, chosen.add(describe(c, *arguments[:count]), before))

    def change(c: Caller, node: int, *arguments: int) -> None:
        chosen, work = c.get(Node, node), describe(c, *arguments[:count])
        require(work.node_type == chosen.work.node_type)
        chosen.work = work

    def update(c: Caller, executable: int, node: int, *arguments: int) -> None:
        chosen = graphs.instantiated(c, executable, node)
        work = describe(c, *arguments[:count])
        require(work.node_type == chosen.work.node_type and graphs.may_replace(chosen.work, work))
        before, after = _devices(c, chosen.work), _devices(c, work)
        require(not before or after <= before, reason="the memory is of another device")
        if isinstance(chosen.work, Child) and isinstance(work, Child):
            require(not graphs.difference(chosen.work.graph, work.graph)[0], Status.hipErrorUnknown)
            graphs.take_parameters(chosen.work.graph, work.graph)
            graphs.destroy(c, work.graph)
        else:
            chosen.work = work

    CALLS.update({name: function for name, function in ((adding, add), (setting, change), (updating, update)) if name})


def _define_all(count: int, describe: Callable[..., Work], kind: str, form: str = "", prefix: str = "hipGraph") -> None:
    setting = f"{kind}NodeSetParams{form}"
    _define(count, describe, f"{prefix}Add{kind}Node{form}", f"{prefix}{setting}", f"{prefix}Exec{setting}")


_define_all(1, _any, "")
_define_all(1, _kernel, "Kernel")
_define_all(1, _copy, "Memcpy")
_define_all(2, _driver_copy, "Memcpy", prefix="hipDrvGraph")
_define_all(4, _linear_copy, "Memcpy", "1D")
_define_all(5, _symbol_copy(transfers.copy_from_symbol, symbol_first=False), "Memcpy", "FromSymbol")
_define_all(5, _symbol_copy(transfers.copy_to_symbol, symbol_first=True), "Memcpy", "ToSymbol")
_define_all(1, _fill, "Memset")
_define_all(1, _host_call, "Host")
_define(1, _driver_fill, "hipDrvGraphAddMemsetNode", updating="hipDrvGraphExecMemsetNodeSetParams")
_define(1, _child, "hipGraphAddChildGraphNode", updating="hipGraphExecChildGraphNodeSetParams")
_define(
    1, _record, "hipGraphAddEventRecordNode", "hipGraphEventRecordNodeSetEvent", "hipGraphExecEventRecordNodeSetEvent"
)
_define(1, _wait, "hipGraphAddEventWaitNode", "hipGraphEventWaitNodeSetEvent", "hipGraphExecEventWaitNodeSetEvent")
_define(0, lambda _: Work(), "hipGraphAddEmptyNode")
_define(1, _allocate, "hipGraphAddMemAllocNode")
_define(1, _free, "hipGraphAddMemFreeNode")
_define(1, _free, "hipDrvGraphAddMemFreeNode")

# From work to parameters


def _work(c: Caller, kind: type[_W], node: int) -> _W:
    if isinstance(work := c.get(Node, node).work, kind):
        return work
    raise Refusal(reason="the node is of another type")


@call
def hipGraphKernelNodeGetParams(c: Caller, node: int, parameters: int) -> None:
    """The list of arguments is the node's own, and lasts until the next such call."""
    launch, chosen = _work(c, Launch, node), c.get(Node, node)
    require(parameters)
    offsets = [argument.offset for argument in launch.function.on(chosen.graph.device).arguments]
    values = launch.arguments + bytes(-len(launch.arguments) % 8)
    if chosen.lent_for is not launch:
        c.program.take_back(c.thread, chosen.lent)
        chosen.lent, chosen.lent_for = c.program.lend(c.thread, values + bytes(8 * len(offsets))), launch
        c.put(f"{len(offsets)}Q", chosen.lent + len(values), *(chosen.lent + offset for offset in offsets))
    stated = abi.hipKernelNodeParams(
        func=launch.named,
        gridDim=abi.dim3(*launch.grid),
        blockDim=abi.dim3(*launch.block),
        sharedMemBytes=launch.shared,
        kernelParams=chosen.lent + len(values) if offsets else 0,
    )
    c.write(parameters, stated)


def _copy_parameters(copy: Copy) -> abi.hipMemcpy3DParms:
    size = copy.to.size
    ends = {"srcPtr": copy.origin.address, "dstPtr": copy.to.address}
    pitched = {name: abi.hipPitchedPtr(address, size, size, 1) for name, address in ends.items()}
    return copy.stated or abi.hipMemcpy3DParms(**pitched, extent=abi.hipExtent(size, 1, 1), kind=copy.kind)


@call
def hipGraphMemcpyNodeGetParams(c: Caller, node: int, parameters: int) -> None:
    c.write(parameters, _copy_parameters(_work(c, Copy, node)))


@call
def hipDrvGraphMemcpyNodeGetParams(c: Caller, node: int, parameters: int) -> None:
    stated = _copy_parameters(_work(c, Copy, node))
    copy = abi.HIP_MEMCPY3D(WidthInBytes=stated.extent.width, Height=stated.extent.height, Depth=stated.extent.depth)
    for side, pitched, at in (("src", stated.srcPtr, stated.srcPos), ("dst", stated.dstPtr, stated.dstPos)):
        allocation = c.runtime.allocations.find(pitched.ptr)
        on_device = allocation and not allocation.on_host
        members = {"XInBytes": at.x, "Y": at.y, "Z": at.z, "Pitch": pitched.pitch, "Height": pitched.ysize}
        members["Device" if on_device else "Host"] = pitched.ptr
        members["MemoryType"] = abi.hipMemoryTypeDevice if on_device else abi.hipMemoryTypeHost
        for name, value in members.items():
            setattr(copy, side + name, value)
    c.write(parameters, copy)


@call
def hipGraphMemsetNodeGetParams(c: Caller, node: int, parameters: int) -> None:
    fill = _work(c, Fill, node)
    to, size, value = fill.to, len(fill.pattern), int.from_bytes(fill.pattern, "little")
    c.write(
        parameters, fill.stated or abi.hipMemsetParams(to.address, size, to.height, to.pitch, value, to.width // size)
    )


@call
def hipGraphHostNodeGetParams(c: Caller, node: int, parameters: int) -> None:
    host_call = _work(c, HostCall, node)
    c.put("2Q", parameters, host_call.function, host_call.arguments[-1])


@call
def hipGraphChildGraphNodeGetGraph(c: Caller, node: int, child: int) -> None:
    c.give(child, _work(c, Child, node).graph)


@call
def hipGraphEventRecordNodeGetEvent(c: Caller, node: int, event: int) -> None:
    c.give(event, _work(c, RecordEvent, node).event)


@call
def hipGraphEventWaitNodeGetEvent(c: Caller, node: int, event: int) -> None:
    c.give(event, _work(c, WaitEvent, node).event)


@call
def hipGraphMemAllocNodeGetParams(c: Caller, node: int, parameters: int) -> None:
    c.write(parameters, _work(c, Allocate, node).stated)


@call
def hipGraphMemFreeNodeGetParams(c: Caller, node: int, pointer: int) -> None:
    c.put("Q", pointer, _work(c, Free, node).allocation.address)


# A kernel node's attributes


def _attribute_size(attribute: int) -> int:
    if attribute == abi.hipLaunchAttributeAccessPolicyWindow:
        return ctypes.sizeof(abi.hipAccessPolicyWindow)
    require(attribute in (abi.hipLaunchAttributeCooperative, abi.hipLaunchAttributePriority))
    return struct.calcsize("i")


@call
def hipGraphKernelNodeGetAttribute(c: Caller, node: int, attribute: int, value: int) -> None:
    _work(c, Launch, node)
    c.process.write(value, c.get(Node, node).attributes.get(attribute, bytes(_attribute_size(attribute))))


@call
def hipGraphKernelNodeSetAttribute(c: Caller, node: int, attribute: int, value: int) -> None:
    launch, chosen = _work(c, Launch, node), c.get(Node, node)
    stated = c.process.read(value, _attribute_size(attribute))
    (number,) = struct.unpack_from("i", stated)
    if attribute == abi.hipLaunchAttributeAccessPolicyWindow:  # The device's largest window is empty.
        window = abi.hipAccessPolicyWindow.from_buffer_copy(stated)
        require(
            0 <= window.hitRatio <= 1 and window.missProp != abi.hipAccessPropertyPersisting and not window.num_bytes
        )
    elif attribute == abi.hipLaunchAttributePriority:
        require(GREATEST_PRIORITY <= number <= LEAST_PRIORITY)
    else:
        chosen.work = dataclasses.replace(launch, cooperative=bool(number))
    chosen.attributes[attribute] = stated


@call
def hipGraphKernelNodeCopyAttributes(c: Caller, origin: int, to: int) -> None:
    launch = dataclasses.replace(_work(c, Launch, to), cooperative=_work(c, Launch, origin).cooperative)
    c.get(Node, to).work, c.get(Node, to).attributes = launch, dict(c.get(Node, origin).attributes)
