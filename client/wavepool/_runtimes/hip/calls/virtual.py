"""Virtual memory management."""

from dataclasses import dataclass

from wavepool._runtimes.hip import abi
from wavepool._runtimes.hip.allocations import Allocation, Kind
from wavepool._runtimes.hip.caller import Caller, call
from wavepool._runtimes.hip.calls.pools import located
from wavepool._runtimes.hip.program import Handled
from wavepool._runtimes.hip.status import Refusal, Status, require
from wavepool._runtimes.memory import Access, Block
from wavepool._runtimes.memory.virtual import GRANULE


@dataclass(eq=False)
class Physical(Handled):
    block: Block[None]
    properties: abi.hipMemAllocationProp


@dataclass(eq=False)
class _Mapping(Allocation):
    physical: Physical | None = None


def _check(c: Caller, properties: int) -> abi.hipMemAllocationProp:
    stated = c.read(abi.hipMemAllocationProp, properties)
    require(stated.type == abi.hipMemAllocationTypePinned and located(c, stated.location))
    return stated


def _mapping(c: Caller, pointer: int) -> _Mapping:
    if isinstance(found := c.runtime.allocations.find(pointer), _Mapping):
        return found
    raise Refusal(reason=f"nothing is mapped at {pointer:#x}")


@call
def hipMemGetAllocationGranularity(c: Caller, granularity: int, properties: int, which: int) -> None:
    require(_check(c, properties) and which <= abi.hipMemAllocationGranularityRecommended)
    c.put("Q", granularity, GRANULE)


@call
def hipMemAddressReserve(c: Caller, pointer: int, size: int, alignment: int, hint: int, flags: int) -> None:
    require(pointer and not flags)
    require(size and not size % GRANULE and alignment.bit_count() < 2, Status.hipErrorOutOfMemory)
    c.put("Q", pointer, c.runtime.allocations.virtual.reserve(size, alignment, hint - hint % GRANULE))


@call
def hipMemAddressFree(c: Caller, pointer: int, size: int) -> None:
    c.runtime.allocations.virtual.unreserve(pointer, size)


@call
def hipMemCreate(c: Caller, handle: int, size: int, properties: int, flags: int) -> None:
    stated = _check(c, properties)
    require(handle and not flags)
    require(stated.requestedHandleType <= abi.hipMemHandleTypePosixFileDescriptor, Status.hipErrorNotSupported)
    c.give(handle, Physical(c.runtime.allocations.virtual.create(size, None), stated))


@call
def hipMemRelease(c: Caller, handle: int) -> None:
    c.runtime.allocations.virtual.release(c.get(Physical, handle).block)


@call
def hipMemRetainAllocationHandle(c: Caller, handle: int, pointer: int) -> None:
    physical = _mapping(c, pointer).physical
    assert physical
    c.give(handle, physical)
    c.runtime.allocations.virtual.retain(physical.block)


@call
def hipMemGetAllocationPropertiesFromHandle(c: Caller, properties: int, handle: int) -> None:
    c.write(properties, c.get(Physical, handle).properties)


@call
def hipMemMap(c: Caller, pointer: int, size: int, offset: int, handle: int, flags: int) -> None:
    physical, allocations = c.get(Physical, handle), c.runtime.allocations
    require(not offset and not flags)
    allocations.virtual.map(pointer, size, allocations.virtual.physical(physical.block.address))
    allocations.adopt(_Mapping(pointer, size, Kind.MAPPED, physical.properties.location.id, physical=physical))


@call
def hipMemUnmap(c: Caller, pointer: int, size: int) -> None:
    c.runtime.wait(c.device_at(_mapping(c, pointer).device).null_stream.predecessors())
    c.runtime.allocations.virtual.unmap(pointer, size)
    for allocation in c.runtime.allocations:
        if pointer <= allocation.address < pointer + size:
            c.runtime.allocations.free(allocation)


@call
def hipMemSetAccess(c: Caller, pointer: int, size: int, accesses: int, count: int) -> None:
    require(count)
    stated = [c.read(abi.hipMemAccessDesc, accesses, index) for index in range(count)]
    wanted = {located(c, access.location).number: access.flags for access in stated}
    require(set(wanted.values()) <= set(Access))
    c.runtime.allocations.virtual.set_access(pointer, size, {device: Access(flags) for device, flags in wanted.items()})


@call
def hipMemGetAccess(c: Caller, flags: int, location: int, pointer: int) -> None:
    device = located(c, c.read(abi.hipMemLocation, location))
    if not (mapped := c.runtime.allocations.virtual.find(pointer)):
        raise Refusal(reason=f"nothing is mapped at {pointer:#x}")
    c.put("Q", flags, mapped.access.get(device.number, Access.NONE))
