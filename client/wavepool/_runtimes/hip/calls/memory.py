"""Allocating device, pinned and registered memory, and asking about pointers."""

import contextlib

from wavepool._runtimes.hip import abi
from wavepool._runtimes.hip.allocations import Allocation, Kind
from wavepool._runtimes.hip.caller import Caller, also, call
from wavepool._runtimes.hip.markers import Marker
from wavepool._runtimes.hip.properties import PITCH_ALIGNMENT
from wavepool._runtimes.hip.status import Refusal, Status, require, unsupported
from wavepool._runtimes.process import BadAddress

_SIZE_LIMIT = 1 << 64
_REGISTER_FLAGS = 15


def allocate(c: Caller, pointer: int, size: int, kind: Kind, flags: int = 0) -> None:
    c.forbid_if_unsafe()
    c.put("Q", pointer, 0)
    require(size <= c.runtime.session.context.opened.memory_bytes, Status.hipErrorOutOfMemory)
    if size:
        allocation = c.runtime.allocations.allocate(size, kind, c.device.number, c.call, flags)
        c.put("Q", pointer, c.note_allocation(allocation.address))


@call
def hipMalloc(c: Caller, pointer: int, size: int) -> None:
    allocate(c, pointer, size, Kind.DEVICE)


@call
def hipExtMallocWithFlags(c: Caller, pointer: int, size: int, flags: int) -> None:
    signal = flags == abi.hipMallocSignalMemory
    require(flags <= abi.hipDeviceMallocContiguous and (size == 8 or not signal))
    allocate(c, pointer, size, Kind.PINNED if signal else Kind.DEVICE, flags)


@call
def hipMallocPitch(c: Caller, pointer: int, pitch: int, width: int, height: int) -> None:
    require(pointer and pitch and width < _SIZE_LIMIT - PITCH_ALIGNMENT)
    row = width + -width % PITCH_ALIGNMENT
    allocate(c, pointer, row * height, Kind.DEVICE)
    c.put("Q", pitch, row if height else 0)


@call
def hipMemAllocPitch(c: Caller, pointer: int, pitch: int, width: int, height: int, element: int) -> None:
    require(width and height and element in (4, 8, 16))
    hipMallocPitch(c, pointer, pitch, width, height)


@call
def hipMalloc3D(c: Caller, pitched: int, width: int, height: int, depth: int) -> None:
    require(pitched)
    hipMallocPitch(c, pitched, pitched + abi.hipPitchedPtr.pitch.offset, width, height * depth)
    c.put("2Q", pitched + abi.hipPitchedPtr.xsize.offset, width, height)


@also("hipHostAlloc")
def hipHostMalloc(c: Caller, pointer: int, size: int, flags: int) -> None:
    c.put("Q", pointer, 0)
    require(not (flags & abi.hipHostMallocCoherent and flags & abi.hipHostMallocNonCoherent))
    allocate(c, pointer, size, Kind.PINNED, flags)


@also("hipMemAllocHost")
def hipMallocHost(c: Caller, pointer: int, size: int) -> None:
    allocate(c, pointer, size, Kind.PINNED)


def to_be_freed(c: Caller, pointer: int) -> Allocation:
    allocation = c.runtime.allocations.get(pointer)
    ours = allocation.kind in (Kind.DEVICE, Kind.PINNED, Kind.MANAGED) and not allocation.permanent
    require(ours and allocation.live and allocation.address == pointer, reason=f"{pointer:#x} was not allocated")
    return allocation


@also("hipHostFree", "hipFreeHost")
def hipFree(c: Caller, pointer: int) -> None:
    c.forbid_if_unsafe()
    if not pointer:
        return
    device = c.device_at(to_be_freed(c, pointer).device)
    c.runtime.wait(device.outstanding())
    allocation = to_be_freed(c, pointer)
    c.runtime.origins.freed(pointer, c.thread)
    if allocation.owner:
        allocation.owner.release(allocation, Marker(()), None)
    else:
        c.runtime.allocations.free(allocation)


@call
def hipMemGetInfo(c: Caller, available: int, total: int) -> None:
    allocations, size = c.runtime.allocations, c.runtime.session.context.opened.memory_bytes
    allocations.collect()
    c.offer("Q", available, max(0, size - allocations.memory.used_bytes))
    c.offer("Q", total, size)


@call
def hipHostRegister(c: Caller, host: int, size: int, flags: int) -> None:
    c.forbid_if_unsafe()
    allocations = c.runtime.allocations
    require(host and size and flags <= _REGISTER_FLAGS)
    known = allocations.find(host)
    require(not known or known.kind is Kind.REGISTERED, reason=f"{host:#x} is in memory that HIP has allocated")
    if known and known.address == host:  # ROCm 6 allows it, and programs free memory without unregistering it.
        require(c.program.major < 7, Status.hipErrorHostMemoryAlreadyRegistered)
        c.runtime.wait(c.device_at(known.device).outstanding())
        allocations.free(known)
    try:
        registration = allocations.memory.registered.add(host, size, None, defer=True)
    except BadAddress as error:
        raise Refusal(reason=str(error)) from None
    allocations.adopt(Allocation(host, size, Kind.REGISTERED, c.device.number, flags, registration))


@call
def hipHostUnregister(c: Caller, host: int) -> None:
    c.forbid_if_unsafe()
    require(host)
    allocation = c.runtime.allocations.find(host)
    if not (allocation and allocation.kind is Kind.REGISTERED and allocation.address == host):
        raise Refusal(Status.hipErrorHostMemoryNotRegistered)
    c.runtime.wait(c.device_at(allocation.device).outstanding())
    c.runtime.allocations.free(allocation)


@call
def hipHostGetDevicePointer(c: Caller, pointer: int, host: int, flags: int) -> None:
    require(not flags and c.runtime.allocations.get(host))
    c.put("Q", pointer, host)


@call
def hipHostGetFlags(c: Caller, flags: int, host: int) -> None:
    allocation = c.runtime.allocations.get(host)
    require(allocation.kind in (Kind.PINNED, Kind.MANAGED))
    c.put("I", flags, allocation.flags)


# What a pointer points to


@call
def hipMemGetAddressRange(c: Caller, base: int, size: int, pointer: int) -> None:
    require(c.runtime.allocations.find(pointer), Status.hipErrorNotFound)
    allocation = c.runtime.allocations.get(pointer)
    c.offer("Q", base, allocation.address)
    c.offer("Q", size, allocation.size)


@call
def hipMemPtrGetInfo(c: Caller, pointer: int, size: int) -> None:
    c.put("Q", size, c.runtime.allocations.get(pointer).size)


def _memory_type(c: Caller, allocation: Allocation) -> int:
    """ROCm 5 counts from 0, having no type for unregistered memory."""
    return (abi.hipMemoryTypeHost if allocation.on_host else abi.hipMemoryTypeDevice) - (c.program.major < 6)


@call
def hipPointerGetAttributes(c: Caller, result: int, pointer: int) -> None:
    require(result and pointer)
    attributes = abi.hipPointerAttribute_t(device=abi.hipInvalidDeviceId)
    if allocation := c.runtime.allocations.find(pointer):
        managed = allocation.kind is Kind.MANAGED
        attributes = abi.hipPointerAttribute_t(
            type=abi.hipMemoryTypeManaged if managed and c.program.major > 5 else _memory_type(c, allocation),
            device=allocation.device,
            devicePointer=pointer,
            hostPointer=pointer if allocation.on_host else 0,
            isManaged=managed,
            allocationFlags=allocation.flags,
        )
    c.write(result, attributes)
    require(allocation or c.program.major > 5)


@call
def hipPointerGetAttribute(c: Caller, value: int, attribute: int, pointer: int) -> None:
    require(value and pointer and attribute >= abi.HIP_POINTER_ATTRIBUTE_CONTEXT)
    require(attribute <= abi.HIP_POINTER_ATTRIBUTE_MEMPOOL_HANDLE)
    found = c.runtime.allocations.find(pointer)
    known = found or Allocation(0, 0, Kind.DEVICE, abi.hipInvalidDeviceId, number=0)
    answers = {
        abi.HIP_POINTER_ATTRIBUTE_MEMORY_TYPE: ("I", _memory_type(c, found) if found else 0),
        abi.HIP_POINTER_ATTRIBUTE_DEVICE_POINTER: ("Q", pointer if found else 0),
        abi.HIP_POINTER_ATTRIBUTE_HOST_POINTER: ("Q", pointer if known.on_host else 0),
        abi.HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS: ("?", known.synchronous),
        abi.HIP_POINTER_ATTRIBUTE_BUFFER_ID: ("I", known.number),
        abi.HIP_POINTER_ATTRIBUTE_IS_MANAGED: ("?", known.kind is Kind.MANAGED),
        abi.HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL: ("i", known.device),
        abi.HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR: ("Q", known.address),
        abi.HIP_POINTER_ATTRIBUTE_RANGE_SIZE: ("I", known.size & 0xFFFFFFFF),
        abi.HIP_POINTER_ATTRIBUTE_MAPPED: ("?", bool(found)),
        abi.HIP_POINTER_ATTRIBUTE_ACCESS_FLAGS: ("I", known.flags),
    }
    require(attribute in answers, Status.hipErrorNotSupported)  # nor on ROCm
    layout, answer = answers[attribute]
    c.put(layout, value, answer)
    require(found and (known.on_host or attribute != abi.HIP_POINTER_ATTRIBUTE_HOST_POINTER))


@call
def hipDrvPointerGetAttributes(c: Caller, count: int, attributes: int, values: int, pointer: int) -> None:
    require(count and pointer)
    for attribute, value in zip(c.words(attributes, count, "I"), c.words(values, count), strict=True):
        with contextlib.suppress(Refusal):  # This call leaves a default instead.
            hipPointerGetAttribute(c, value, attribute, pointer)


@call
def hipPointerSetAttribute(c: Caller, value: int, attribute: int, pointer: int) -> None:
    (wanted,) = c.words(value, 1, "I")
    require(pointer and attribute == abi.HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS and wanted < 2)
    require(c.runtime.allocations.find(pointer), Status.hipErrorInvalidDevicePointer)
    c.runtime.allocations.get(pointer).synchronous = bool(wanted)


@also("hipMallocArray", "hipMalloc3DArray", "hipArrayCreate", "hipArray3DCreate", "hipMallocMipmappedArray")
def hipCreateTextureObject(c: Caller) -> None:
    raise unsupported("the device has no support for arrays, textures or surfaces")
