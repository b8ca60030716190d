"""Copies and fills. The addresses say which way a copy goes; the kind that the program states is only checked."""

from collections.abc import Callable

from wavepool._runtimes.hip import abi
from wavepool._runtimes.hip.allocations import Region
from wavepool._runtimes.hip.caller import CALLS, Caller, call
from wavepool._runtimes.hip.properties import INT_MAX
from wavepool._runtimes.hip.status import Refusal, Status, require
from wavepool._runtimes.hip.work import Copy, Fill

_WITHIN_DEVICE = (abi.hipMemcpyDeviceToDevice, abi.hipMemcpyDeviceToDeviceNoCU, abi.hipMemcpyDefault)
_NO_ARRAYS = "the device has no support for arrays"

# Describing them


def _check_kind(kind: int) -> None:
    known = kind <= abi.hipMemcpyDefault or kind == abi.hipMemcpyDeviceToDeviceNoCU
    require(known, Status.hipErrorInvalidMemcpyDirection)


def _copy(c: Caller, to: Region, origin: Region, kind: int, stated: abi.hipMemcpy3DParms | None = None) -> Copy:
    if to.size:
        allocations = c.runtime.allocations
        ends = [allocations.check(end) or allocations.transfers.on_device(end.address) for end in (to, origin)]
        _check_kind(kind)
        require(
            any(ends) or kind in (abi.hipMemcpyHostToHost, abi.hipMemcpyDefault), reason="neither end is a device's"
        )
    return Copy(to, origin, kind, stated)


def linear_copy(c: Caller, to: int, origin: int, size: int, kind: int) -> Copy:
    return _copy(c, Region(to, size), Region(origin, size), kind)


def _symbol(c: Caller, symbol: int, size: int, offset: int) -> int:
    variable = c.runtime.registry.variable(c.thread, c.device, symbol)
    require(offset + size <= variable.size, reason=f"the variable has only {variable.size:,} bytes")
    return variable.address + offset


def copy_to_symbol(c: Caller, symbol: int, origin: int, size: int, offset: int, kind: int) -> Copy:
    require(kind in (abi.hipMemcpyHostToDevice, *_WITHIN_DEVICE), Status.hipErrorInvalidMemcpyDirection)
    return linear_copy(c, _symbol(c, symbol, size, offset), origin, size, kind)


def copy_from_symbol(c: Caller, to: int, symbol: int, size: int, offset: int, kind: int) -> Copy:
    require(kind in (abi.hipMemcpyDeviceToHost, *_WITHIN_DEVICE), Status.hipErrorInvalidMemcpyDirection)
    return linear_copy(c, to, _symbol(c, symbol, size, offset), size, kind)


def _box(pitched: abi.hipPitchedPtr, at: abi.hipPos, extent: abi.hipExtent) -> Region:
    pitch = pitched.pitch or extent.width
    slice_pitch = pitch * (pitched.ysize or extent.height)
    require(
        pitched.ptr and at.x + extent.width <= pitch < INT_MAX, reason="a pointer is null, or a row passes its pitch"
    )
    require(extent.depth < 2 or slice_pitch >= pitch * extent.height)
    address = pitched.ptr + at.z * slice_pitch + at.y * pitch + at.x
    return Region(address, extent.width, extent.height, extent.depth, pitch, slice_pitch)


def _box_copy(c: Caller, stated: abi.hipMemcpy3DParms) -> Copy:
    require(not stated.srcArray and not stated.dstArray, reason=_NO_ARRAYS)
    to, origin = _box(stated.dstPtr, stated.dstPos, stated.extent), _box(stated.srcPtr, stated.srcPos, stated.extent)
    for end, pitched in ((to, stated.dstPtr), (origin, stated.srcPtr)):
        if end.size and c.runtime.allocations.find(pitched.ptr):  # Its corner may lie in the next allocation.
            c.runtime.allocations.check(Region(pitched.ptr, end.address - pitched.ptr + end.span))
    return _copy(c, to, origin, stated.kind, stated)


def copy_3d(c: Caller, stated: abi.hipMemcpy3DParms) -> Copy:
    for pitched in (stated.srcPtr, stated.dstPtr):
        require(pitched.ptr)
        require(pitched.pitch >= pitched.xsize, Status.hipErrorInvalidPitchValue)
    _check_kind(stated.kind)
    return _box_copy(c, stated)


def _copy_2d(c: Caller, to: int, to_pitch: int, origin: int, pitch: int, width: int, height: int, kind: int) -> Copy:
    _check_kind(kind)
    if not (width and height):
        return linear_copy(c, to, origin, 0, kind)
    require(width <= min(to_pitch, pitch), Status.hipErrorInvalidPitchValue)
    ends = {
        "dstPtr": abi.hipPitchedPtr(to, to_pitch, width, height),
        "srcPtr": abi.hipPitchedPtr(origin, pitch, width, height),
    }
    return _box_copy(c, abi.hipMemcpy3DParms(**ends, extent=abi.hipExtent(width, height, 1), kind=kind))


def driver_copy(c: Caller, copy: abi.HIP_MEMCPY3D | abi.hip_Memcpy2D) -> Copy:
    """The members of a flat copy are among those of a solid one."""
    extent = abi.hipExtent(copy.WidthInBytes, copy.Height, getattr(copy, "Depth", 1))
    stated = abi.hipMemcpy3DParms(extent=extent, kind=abi.hipMemcpyDefault)
    if not (extent.width and extent.height and extent.depth):
        return linear_copy(c, 0, 0, 0, stated.kind)
    for side in ("src", "dst"):
        member = {name: getattr(copy, side + name, 0) for name in ("XInBytes", "Y", "Z", "Pitch", "Height")}
        on_host = getattr(copy, f"{side}MemoryType") == abi.hipMemoryTypeHost - (c.program.major < 6)
        require(getattr(copy, f"{side}MemoryType") != abi.hipMemoryTypeArray, reason=_NO_ARRAYS)
        address = getattr(copy, side + ("Host" if on_host else "Device"))
        setattr(stated, f"{side}Ptr", abi.hipPitchedPtr(address, member["Pitch"], extent.width, member["Height"]))
        setattr(stated, f"{side}Pos", abi.hipPos(member["XInBytes"], member["Y"], member["Z"]))
    return _box_copy(c, stated)


def fill(c: Caller, to: Region, value: int, element: int = 1, stated: abi.hipMemsetParams | None = None) -> Fill:
    if to.size:
        require(to.size == to.width or to.width <= to.pitch, reason="a row is longer than its pitch")
        if not c.runtime.allocations.check(to):
            raise Refusal(reason=f"{to.address:#x} is not in memory that HIP has allocated or registered")
    return Fill(to, (value % (1 << 8 * element)).to_bytes(element, "little"), stated)


# Carrying them out. Each description below gives a call that waits, and one named ...Async that takes a stream too.


def _on_device(c: Caller, region: Region) -> bool:
    allocation = c.runtime.allocations.find(region.address)
    return bool(allocation and not allocation.on_host and not allocation.synchronous)


def _run(c: Caller, work: Copy | Fill, stream: int, wait: bool) -> None:
    """As on ROCm, the host does not wait its turn for what stays within devices. On an idle stream it does wait, since
    programs come to rely on a GPU's being quick."""
    ordered = c.stream(stream)
    if not work.to.size:
        return
    if c.runtime.capture_of(ordered):
        return c.submit(ordered, work)
    if wait:
        wait = not (ordered.predecessors() and all(_on_device(c, end) for end in work.ends))
    work.enqueue(ordered, wait)


def _define(name: str, count: int, describe: Callable[..., Copy | Fill]) -> None:
    """`describe` takes a Caller and `count` arguments."""

    def waiting(c: Caller, *arguments: int) -> None:
        c.forbid_during_capture(Status.hipErrorStreamCaptureImplicit)
        _run(c, describe(c, *arguments[:count]), 0, wait=True)

    def asynchronous(c: Caller, *arguments: int) -> None:
        _run(c, describe(c, *arguments[:count]), arguments[count], wait=False)

    CALLS[name], CALLS[f"{name}Async"] = waiting, asynchronous


def _directed(kind: int) -> Callable[[Caller, int, int, int], Copy]:
    return lambda c, to, origin, size: linear_copy(c, to, origin, size, kind)


def _peer_copy(c: Caller, to: int, to_device: int, origin: int, device: int, size: int) -> Copy:
    require(c.device_at(to_device) and c.device_at(device))
    return linear_copy(c, to, origin, size, abi.hipMemcpyDeviceToDevice)


def _elements(size: int) -> Callable[[Caller, int, int, int], Fill]:
    return lambda c, to, value, count: fill(c, Region(to, count * size), value, size)


def _rows(size: int) -> Callable[[Caller, int, int, int, int, int], Fill]:
    return lambda c, to, pitch, value, width, height: fill(c, Region(to, width * size, height, 1, pitch), value, size)


def _fill_3d(c: Caller, to: int, pitch: int, _: int, rows: int, byte: int, width: int, height: int, depth: int) -> Fill:
    require(height <= rows or depth < 2 or not width)
    return fill(c, Region(to, width, height, depth, pitch, pitch * rows), byte)


_define("hipMemcpy", 4, linear_copy)
_define("hipMemcpyHtoD", 3, _directed(abi.hipMemcpyHostToDevice))
_define("hipMemcpyDtoH", 3, _directed(abi.hipMemcpyDeviceToHost))
_define("hipMemcpyDtoD", 3, _directed(abi.hipMemcpyDeviceToDevice))
_define("hipMemcpyPeer", 5, _peer_copy)
_define("hipMemcpyToSymbol", 5, copy_to_symbol)
_define("hipMemcpyFromSymbol", 5, copy_from_symbol)
_define("hipMemcpy2D", 7, _copy_2d)
_define("hipMemcpy3D", 1, lambda c, copy: copy_3d(c, c.read(abi.hipMemcpy3DParms, copy)))
_define("hipMemcpyParam2D", 1, lambda c, copy: driver_copy(c, c.read(abi.hip_Memcpy2D, copy)))
_define("hipDrvMemcpy3D", 1, lambda c, copy: driver_copy(c, c.read(abi.HIP_MEMCPY3D, copy)))
_define("hipMemset", 3, _elements(1))
_define("hipMemset2D", 5, _rows(1))
for _size in (1, 2, 4):
    _define(f"hipMemsetD{8 * _size}", 3, _elements(_size))
    _define(f"hipMemsetD2D{8 * _size}", 5, _rows(_size))
_define("hipMemset3D", 8, _fill_3d)
CALLS["hipDrvMemcpy2DUnaligned"] = CALLS["hipMemcpyParam2D"]


@call
def hipMemcpyWithStream(c: Caller, to: int, origin: int, size: int, kind: int, stream: int) -> None:
    _run(c, linear_copy(c, to, origin, size, kind), stream, wait=True)


@call
def hipGetSymbolAddress(c: Caller, pointer: int, symbol: int) -> None:
    require(pointer)
    c.put("Q", pointer, _symbol(c, symbol, 0, 0))


@call
def hipGetSymbolSize(c: Caller, size: int, symbol: int) -> None:
    require(size)
    c.put("Q", size, c.runtime.registry.variable(c.thread, c.device, symbol).size)
