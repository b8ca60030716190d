"""Stream-ordered allocation."""

from wavepool._runtimes.hip import abi
from wavepool._runtimes.hip.caller import Caller, call
from wavepool._runtimes.hip.calls.memory import to_be_freed
from wavepool._runtimes.hip.calls.nodes import allocation_work
from wavepool._runtimes.hip.graphs import Free
from wavepool._runtimes.hip.pools import Pool, Usage
from wavepool._runtimes.hip.status import Status, require
from wavepool._runtimes.hip.streams import Device

_POOL_USAGE = {
    abi.hipMemPoolAttrUsedMemCurrent: "used",
    abi.hipMemPoolAttrUsedMemHigh: "most_used",
    abi.hipMemPoolAttrReservedMemCurrent: "reserved",
    abi.hipMemPoolAttrReservedMemHigh: "most_reserved",
}
_GRAPH_USAGE = {
    abi.hipGraphMemAttrUsedMemCurrent: "used",
    abi.hipGraphMemAttrUsedMemHigh: "most_used",
    abi.hipGraphMemAttrReservedMemCurrent: "reserved",
    abi.hipGraphMemAttrReservedMemHigh: "most_reserved",
}


def located(c: Caller, location: abi.hipMemLocation, otherwise: int = Status.hipErrorInvalidValue) -> Device:
    require(location.type == abi.hipMemLocationTypeDevice)
    return c.device_at(location.id, otherwise)


@call
def hipMallocAsync(c: Caller, pointer: int, size: int, stream: int) -> None:
    pool = c.runtime.pools[c.stream(stream, Status.hipErrorInvalidHandle).device].current
    hipMallocFromPoolAsync(c, pointer, size, c.program.handle(pool), stream)


@call
def hipMallocFromPoolAsync(c: Caller, pointer: int, size: int, pool: int, stream: int) -> None:
    source, ordered = c.get(Pool, pool), c.stream(stream, Status.hipErrorInvalidHandle)
    c.put("Q", pointer, 0)
    require(size <= c.runtime.session.context.opened.memory_bytes, Status.hipErrorOutOfMemory)
    if size and c.runtime.capture_of(ordered):
        location = abi.hipMemLocation(abi.hipMemLocationTypeDevice, source.device.number)
        properties = abi.hipMemPoolProps(abi.hipMemAllocationTypePinned, location=location)
        work = allocation_work(c, abi.hipMemAllocNodeParams(properties, bytesize=size))
        c.submit(ordered, work)
        c.put("Q", pointer, work.stated.dptr)
    elif size:
        c.put("Q", pointer, c.note_allocation(source.allocate(size, ordered, c.call).address))


@call
def hipFreeAsync(c: Caller, pointer: int, stream: int) -> None:
    require(pointer)
    ordered = c.stream(stream, Status.hipErrorInvalidHandle)
    if c.runtime.capture_of(ordered):
        c.submit(ordered, Free(c.runtime.allocations.get(pointer)))
    else:
        Free(to_be_freed(c, pointer)).enqueue(ordered)
        c.runtime.origins.freed(pointer, c.thread)


@call
def hipDeviceGetDefaultMemPool(c: Caller, pool: int, device: int) -> None:
    require(pool)
    c.give(pool, c.runtime.pools[c.device_at(device)].default)


@call
def hipDeviceGetMemPool(c: Caller, pool: int, device: int) -> None:
    c.give(pool, c.runtime.pools[c.device_at(device, Status.hipErrorInvalidValue)].current)


@call
def hipDeviceSetMemPool(c: Caller, device: int, pool: int) -> None:
    chosen = c.get(Pool, pool)
    require(chosen.device is c.device_at(device, Status.hipErrorInvalidValue), Status.hipErrorInvalidDevice)
    c.runtime.pools[chosen.device].current = chosen


@call
def hipMemPoolCreate(c: Caller, pool: int, properties: int) -> None:
    stated = c.read(abi.hipMemPoolProps, properties)
    require(stated.allocType == abi.hipMemAllocationTypePinned)
    made = Pool(located(c, stated.location), stated.maxSize)
    c.give(pool, made)
    c.runtime.pools[made.device].all.add(made)


@call
def hipMemPoolDestroy(c: Caller, pool: int) -> None:
    """The device goes on trimming it, since its blocks may be freed later."""
    chosen = c.get(Pool, pool)
    pools = c.runtime.pools[chosen.device]
    require(chosen is not pools.default)
    c.program.drop(chosen)
    chosen.threshold = 0
    chosen.trim(0)
    if not chosen.usage.reserved:
        pools.all.remove(chosen)
    if pools.current is chosen:
        pools.current = pools.default


@call
def hipMemPoolTrimTo(c: Caller, pool: int, keep: int) -> None:
    c.get(Pool, pool).trim(keep)


@call
def hipMemPoolGetAttribute(c: Caller, pool: int, attribute: int, value: int) -> None:
    chosen = c.get(Pool, pool)
    if attribute in chosen.reuse:
        c.put("i", value, chosen.reuse[attribute])
    elif attribute == abi.hipMemPoolAttrReleaseThreshold:
        c.put("Q", value, chosen.threshold)
    else:
        _get_usage(c, chosen.usage, _POOL_USAGE.get(attribute, ""), value)


@call
def hipMemPoolSetAttribute(c: Caller, pool: int, attribute: int, value: int) -> None:
    chosen = c.get(Pool, pool)
    if attribute in chosen.reuse:
        (chosen.reuse[attribute],) = c.words(value, 1, "i")
    elif attribute == abi.hipMemPoolAttrReleaseThreshold:
        (chosen.threshold,) = c.words(value, 1)
    else:
        _reset_usage(c, chosen.usage, _POOL_USAGE.get(attribute, ""), value)


@call
def hipMemPoolGetAccess(c: Caller, flags: int, pool: int, location: int) -> None:
    device = located(c, c.read(abi.hipMemLocation, location))
    c.put("I", flags, c.get(Pool, pool).access.get(device.number, abi.hipMemAccessFlagsProtNone))


@call
def hipMemPoolSetAccess(c: Caller, pool: int, accesses: int, count: int) -> None:
    chosen = c.get(Pool, pool)
    require(accesses)
    require(count <= len(c.runtime.devices), Status.hipErrorInvalidDevice)
    for index in range(count):
        access = c.read(abi.hipMemAccessDesc, accesses, index)
        device = located(c, access.location, Status.hipErrorInvalidDevice)
        require(access.flags != abi.hipMemAccessFlagsProtNone, Status.hipErrorInvalidDevice)
        require(access.flags <= abi.hipMemAccessFlagsProtReadWrite)
        chosen.access[device.number] = access.flags


@call
def hipDeviceGetGraphMemAttribute(c: Caller, device: int, attribute: int, value: int) -> None:
    _get_usage(c, c.runtime.pools[c.device_at(device)].graph_usage, _GRAPH_USAGE.get(attribute, ""), value)


@call
def hipDeviceSetGraphMemAttribute(c: Caller, device: int, attribute: int, value: int) -> None:
    _reset_usage(c, c.runtime.pools[c.device_at(device)].graph_usage, _GRAPH_USAGE.get(attribute, ""), value)


@call
def hipDeviceGraphMemTrim(c: Caller, device: int) -> None:
    usage = c.runtime.pools[c.device_at(device)].graph_usage
    usage.reserved = usage.used
    c.runtime.allocations.collect()


def _get_usage(c: Caller, usage: Usage, figure: str, value: int) -> None:
    require(figure)
    c.put("Q", value, getattr(usage, figure))


def _reset_usage(c: Caller, usage: Usage, figure: str, value: int) -> None:
    require(figure.startswith("most_") and c.words(value, 1) == (0,))
    setattr(usage, figure, 0)
