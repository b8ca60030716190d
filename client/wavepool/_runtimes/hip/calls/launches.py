"""Launching kernels."""

import ctypes
import math
from collections.abc import Iterable

from wavepool._api.module import Kernel
from wavepool._runtimes.hip import abi, repeats
from wavepool._runtimes.hip.allocations import Kind
from wavepool._runtimes.hip.caller import Caller, also, call
from wavepool._runtimes.hip.calls.modules import named_function, resident_blocks
from wavepool._runtimes.hip.markers import Marker
from wavepool._runtimes.hip.modules import Function
from wavepool._runtimes.hip.status import Refusal, Status, require
from wavepool._runtimes.hip.streams import Device, Event, Stream
from wavepool._runtimes.hip.work import GRID_SYNC, Launch, RecordEvent, Triple

_MAX_THREADS = (1 << 32) - 1


def describe(
    c: Caller, device: Device, named: int, threads: Triple, block: Triple, shared: int, arguments: int, extra: int = 0
) -> Launch:
    """A refusal is loud, since `<<<>>>` returns nothing and a program that does not ask would never learn of it."""
    function = named_function(c, named)
    kernel = function.on(device)
    agent, size = device.agent, block[0] * block[1] * block[2]

    def refuse(status: int, why: str) -> Refusal:
        return Refusal(status, f"{kernel.demangled} was not launched: {why}", loud=True)

    if not (size and min(threads)) or max(threads) > _MAX_THREADS:
        why = f"the grid has {threads} threads, where each dimension must have from 1 to {_MAX_THREADS:,}"
        raise refuse(Status.hipErrorInvalidConfiguration, why)
    if size > agent.max_workgroup_size:
        why = f"a block of {size:,} threads is past the device's limit of {agent.max_workgroup_size:,}"
        raise refuse(Status.hipErrorInvalidConfiguration, why)
    if size > kernel.max_workgroup_size:
        why = f"a block of {size:,} threads is past its launch bounds of {kernel.max_workgroup_size:,}"
        raise refuse(Status.hipErrorLaunchFailure, why)
    if kernel.lds_bytes + shared > agent.lds_bytes:
        why = f"{kernel.lds_bytes + shared:,} bytes of shared memory are past the device's limit of {agent.lds_bytes:,}"
        raise refuse(Status.hipErrorInvalidValue, why)
    return Launch(function, threads, block, shared, _pack(c, kernel, arguments, extra), named)


def _pack(c: Caller, kernel: Kernel, arguments: int, extra: int) -> bytes:
    require(not (arguments and extra), reason="the arguments are given both as a list and as a buffer")
    if not kernel.arguments:
        return b""
    size = kernel.arguments[-1].offset + kernel.arguments[-1].size
    if extra:
        first, buffer, second, _, last = c.words(extra, 5)
        keys = abi.HIP_LAUNCH_PARAM_BUFFER_POINTER, abi.HIP_LAUNCH_PARAM_BUFFER_SIZE, abi.HIP_LAUNCH_PARAM_END
        require((first, second, last) == keys)
        return c.process.read(buffer, size)
    packed = memoryview(bytearray(size))
    for argument, address in zip(kernel.arguments, c.words(arguments, len(kernel.arguments)), strict=True):
        c.process.read_into(address, packed[argument.offset : argument.offset + argument.size])
    return packed.tobytes()


def sizes(size: abi.dim3) -> Triple:
    return size.x, size.y, size.z


def in_blocks(
    c: Caller, device: Device, named: int, grid: Triple, block: Triple, shared: int, arguments: int, extra: int = 0
) -> Launch:
    threads = grid[0] * block[0], grid[1] * block[1], grid[2] * block[2]
    return describe(c, device, named, threads, block, shared, arguments, extra)


def _cooperative(c: Caller, device: Device, launch: Launch) -> Launch:
    kernel = launch.function.on(device)
    most = device.agent.compute_units * resident_blocks(kernel, math.prod(launch.block), launch.shared)
    if (blocks := math.prod(launch.grid)) > most:
        why = f"{kernel.demangled} was not launched: only {most:,} of its {blocks:,} blocks can run at once"
        raise Refusal(Status.hipErrorCooperativeLaunchTooLarge, why, loud=True)
    launch.cooperative = True
    return launch


def _between_events(c: Caller, stream: Stream, launch: Launch, start: int, stop: int) -> None:
    before, after = (RecordEvent(c.get(Event, handle)) if handle else None for handle in (start, stop))
    for work in filter(None, (before, launch, after)):
        c.submit(stream, work)


def _module_stream(c: Caller, function: int, stream: int) -> Stream:
    ordered = c.stream(stream, Status.hipErrorInvalidValue)
    require(function, Status.hipErrorInvalidHandle)
    return ordered


# The shim passes a dim3 as three arguments, so these take their sizes as one run of six.


@call
def hipLaunchKernel(c: Caller, kernel: int, *rest: int) -> None:
    x, y, z, width, height, depth, arguments, shared, stream, plan = rest[:10]
    ordered = c.stream(stream)
    launch = in_blocks(c, ordered.device, kernel, (x, y, z), (width, height, depth), shared, arguments)
    c.submit(ordered, launch)
    if plan and not c.program.find(Function, kernel):
        repeats.give_plan(c.runtime, plan, launch.function.on(ordered.device), ordered, len(launch.arguments))


@call
def hipExtLaunchKernel(c: Caller, kernel: int, *rest: int) -> None:
    x, y, z, width, height, depth, arguments, shared, stream, start, stop = rest[:11]
    ordered = c.stream(stream, Status.hipErrorInvalidValue)
    launch = in_blocks(c, ordered.device, kernel, (x, y, z), (width, height, depth), shared, arguments)
    _between_events(c, ordered, launch, start, stop)


@call
def hipLaunchCooperativeKernel(c: Caller, kernel: int, *rest: int) -> None:
    x, y, z, width, height, depth, arguments, shared, stream = rest[:9]
    ordered = c.stream(stream, Status.hipErrorInvalidValue)
    launch = in_blocks(c, ordered.device, kernel, (x, y, z), (width, height, depth), shared, arguments)
    c.submit(ordered, _cooperative(c, ordered.device, launch))


@call
def hipModuleLaunchKernel(c: Caller, function: int, *rest: int) -> None:
    x, y, z, width, height, depth, shared, stream, arguments, extra = rest[:10]
    ordered = _module_stream(c, function, stream)
    launch = in_blocks(c, ordered.device, function, (x, y, z), (width, height, depth), shared, arguments, extra)
    c.submit(ordered, launch)


@call
def hipModuleLaunchCooperativeKernel(c: Caller, function: int, *rest: int) -> None:
    shared, stream, arguments = rest[6:9]
    _module_stream(c, function, stream)
    hipLaunchCooperativeKernel(c, function, *rest[:6], arguments, shared, stream)


@also("hipHccModuleLaunchKernel")
def hipExtModuleLaunchKernel(c: Caller, function: int, *rest: int) -> None:
    x, y, z, width, height, depth, shared, stream, arguments, extra, start, stop = rest[:12]
    ordered = _module_stream(c, function, stream)
    launch = describe(c, ordered.device, function, (x, y, z), (width, height, depth), shared, arguments, extra)
    launch.block = min(x, width), min(y, height), min(z, depth)
    if launch.function.on(ordered.device).whole_workgroups:
        whole = not any(threads % size for threads, size in zip(launch.threads, launch.block, strict=True))
        require(whole, reason="the kernel was compiled for grids of whole blocks")
    _between_events(c, ordered, launch, start, stop)


@call
def hipLaunchKernelExC(c: Caller, configuration: int, kernel: int, arguments: int) -> None:
    hipDrvLaunchKernelEx(c, configuration, kernel, arguments, 0)


@call
def hipDrvLaunchKernelEx(c: Caller, configuration: int, function: int, arguments: int, extra: int) -> None:
    """Its configuration has the layout of the runtime's, but for the width of the size of shared memory."""
    p = c.read(abi.hipLaunchConfig_t, configuration)
    ordered, shared = c.stream(p.stream, Status.hipErrorInvalidValue), p.dynamicSmemBytes & 0xFFFFFFFF
    launch = in_blocks(c, ordered.device, function, sizes(p.gridDim), sizes(p.blockDim), shared, arguments, extra)
    attributes = [c.read(abi.hipLaunchAttribute, p.attrs, index) for index in range(p.numAttrs)]
    if any(each.id == abi.hipLaunchAttributeCooperative and each.value.cooperative for each in attributes):
        _cooperative(c, ordered.device, launch)
    c.submit(ordered, launch)


# One grid on each of several devices


@also("hipExtLaunchMultiKernelMultiDevice")
def hipLaunchCooperativeKernelMultiDevice(c: Caller, launches: int, count: int, flags: int) -> None:
    stated = _records(c, abi.hipLaunchParams, launches, count)
    grids = [(p.stream, p.func, sizes(p.gridDim), sizes(p.blockDim), p.sharedMem, p.args) for p in stated]
    _launch_together(c, grids, flags)


@call
def hipModuleLaunchCooperativeKernelMultiDevice(c: Caller, launches: int, count: int, flags: int) -> None:
    grids = []
    for p in _records(c, abi.hipFunctionLaunchParams, launches, count):
        grid, block = (p.gridDimX, p.gridDimY, p.gridDimZ), (p.blockDimX, p.blockDimY, p.blockDimZ)
        _module_stream(c, p.function, p.hStream)
        grids.append((p.hStream, p.function, grid, block, p.sharedMemBytes, p.kernelParams))
    _launch_together(c, grids, flags)


def _records(c: Caller, kind: type[ctypes.Structure], address: int, count: int) -> list[ctypes.Structure]:
    require(0 < count <= len(c.runtime.devices))
    return [c.read(kind, address, index) for index in range(count)]


def _launch_together(c: Caller, grids: Iterable[tuple[int, int, Triple, Triple, int, int]], flags: int) -> None:
    require(flags <= abi.hipCooperativeLaunchMultiDeviceNoPreSync | abi.hipCooperativeLaunchMultiDeviceNoPostSync)
    launches: dict[Stream, Launch] = {}
    for handle, *description in grids:
        require(handle, Status.hipErrorInvalidHandle)
        stream = c.stream(handle, Status.hipErrorInvalidValue)
        require(all(other.device is not stream.device for other in launches), Status.hipErrorInvalidDevice)
        launches[stream] = in_blocks(c, stream.device, *description)  # type: ignore[arg-type]
        if "Cooperative" in c.call:
            _cooperative(c, stream.device, launches[stream])
    allocations = c.runtime.allocations
    records = allocations.allocate(GRID_SYNC.size * len(launches), Kind.DEVICE, 0, "grid synchronisation")
    threads = [math.prod(launch.threads) for launch in launches.values()]
    counter = records.address + GRID_SYNC.size - 8
    for number, launch in enumerate(launches.values()):
        launch.grid_sync = records.address + number * GRID_SYNC.size
        record = counter, number, len(launches), sum(threads[:number]), sum(threads), math.prod(launch.grid)
        c.runtime.session.write(launch.grid_sync, GRID_SYNC.pack(*record))
    if not flags & abi.hipCooperativeLaunchMultiDeviceNoPreSync:
        c.runtime.wait([stream.mark() for stream in launches])
    for stream, launch in launches.items():
        c.submit(stream, launch)
    finished = Marker([stream.mark() for stream in launches])
    allocations.free_after(records, finished)
    if not flags & abi.hipCooperativeLaunchMultiDeviceNoPostSync:
        c.runtime.wait([finished])
