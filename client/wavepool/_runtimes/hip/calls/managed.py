"""Managed memory. Its pages never move, so advice is only remembered, for the calls that ask about it."""

import mmap

from wavepool._runtimes.hip import abi
from wavepool._runtimes.hip.allocations import Allocation, Kind, Region
from wavepool._runtimes.hip.caller import Caller, call, signed
from wavepool._runtimes.hip.calls.memory import allocate
from wavepool._runtimes.hip.status import Refusal, Status, require

_ANY_DEVICE = 0
# Each that sets an attribute is followed by the one that unsets it.
_ADVICE = {
    abi.hipMemAdviseSetReadMostly: abi.hipMemRangeAttributeReadMostly,
    abi.hipMemAdviseSetPreferredLocation: abi.hipMemRangeAttributePreferredLocation,
    abi.hipMemAdviseSetAccessedBy: abi.hipMemRangeAttributeAccessedBy,
    abi.hipMemAdviseSetCoarseGrain: abi.hipMemRangeAttributeCoherencyMode,
}


@call
def hipMallocManaged(c: Caller, pointer: int, size: int, flags: int) -> None:
    require(size and flags in (abi.hipMemAttachGlobal, abi.hipMemAttachHost))
    allocate(c, pointer, size, Kind.MANAGED)


def _pages(
    c: Caller, pointer: int, size: int, otherwise: int = Status.hipErrorInvalidValue
) -> tuple[Allocation, range]:
    require(size)
    allocation = c.runtime.allocations.check(Region(pointer, size))
    if allocation is None:
        raise Refusal(otherwise, "kernels cannot use the program's ordinary memory")
    return allocation, range(pointer // mmap.PAGESIZE, (pointer + size - 1) // mmap.PAGESIZE + 1)


def _location(c: Caller, device: int) -> int:
    return abi.hipCpuDeviceId if signed(device) == abi.hipCpuDeviceId else c.device_at(device).number


@call
def hipMemPrefetchAsync(c: Caller, pointer: int, size: int, device: int, stream: int) -> None:
    require(pointer and size)
    c.stream(stream)
    allocation, pages = _pages(c, pointer, size, Status.hipErrorNotSupported)
    values = allocation.advice.setdefault((abi.hipMemRangeAttributeLastPrefetchLocation, _ANY_DEVICE), {})
    values.update(dict.fromkeys(pages, _location(c, device)))


@call
def hipMemAdvise(c: Caller, pointer: int, size: int, advice: int, device: int) -> None:
    attribute = _ADVICE.get(advice, _ADVICE.get(advice - 1))
    if attribute is None:
        raise Refusal(reason=f"there is no advice {advice}")
    location = 0 if attribute == abi.hipMemRangeAttributeReadMostly else _location(c, device)
    allocation, pages = _pages(c, pointer, size)
    key = attribute, location if attribute == abi.hipMemRangeAttributeAccessedBy else _ANY_DEVICE
    values = allocation.advice.setdefault(key, {})
    for page in pages:
        if advice in _ADVICE:
            values[page] = location if attribute == abi.hipMemRangeAttributePreferredLocation else 1
        else:
            values.pop(page, None)


def _device(kind: int, number: int) -> int:
    """From a hipMemLocation. Each type after the device's is of the host."""
    require(kind)
    return number if kind == abi.hipMemLocationTypeDevice else abi.hipCpuDeviceId % (1 << 64)


@call
def hipMemPrefetchAsync_v2(c: Caller, pointer: int, size: int, kind: int, number: int, flags: int, stream: int) -> None:
    require(not flags)
    hipMemPrefetchAsync(c, pointer, size, _device(kind, number), stream)


@call
def hipMemAdvise_v2(c: Caller, pointer: int, size: int, advice: int, kind: int, number: int) -> None:
    hipMemAdvise(c, pointer, size, advice, _device(kind, number))


@call
def hipMemRangeGetAttribute(c: Caller, value: int, capacity: int, attribute: int, pointer: int, size: int) -> None:
    allocation, pages = _pages(c, pointer, size)

    def common(unset: int, mixed: int, device: int = _ANY_DEVICE) -> int:
        values = allocation.advice.get((attribute, device), {})
        found = {values.get(page, unset) for page in pages}
        return found.pop() if len(found) == 1 else mixed

    nowhere = abi.hipInvalidDeviceId
    require(allocation.kind is Kind.MANAGED or attribute == abi.hipMemRangeAttributeCoherencyMode)
    require(capacity == 4 or (capacity and not capacity % 4 and attribute == abi.hipMemRangeAttributeAccessedBy))
    if attribute == abi.hipMemRangeAttributeReadMostly:
        answer = [common(0, 0)]
    elif attribute == abi.hipMemRangeAttributeCoherencyMode:
        coarse = not allocation.on_host or bool(allocation.flags & abi.hipHostMallocNonCoherent)
        answer = [common(coarse, abi.hipMemRangeCoherencyModeIndeterminate)]
    elif attribute in (abi.hipMemRangeAttributePreferredLocation, abi.hipMemRangeAttributeLastPrefetchLocation):
        answer = [common(nowhere, nowhere)]
    else:
        require(attribute == abi.hipMemRangeAttributeAccessedBy and capacity < 1 << 20)
        users = [device for device in (*range(len(c.runtime.devices)), abi.hipCpuDeviceId) if common(0, 0, device)]
        answer = (users + [nowhere] * capacity)[: capacity // 4]
    c.put(f"{len(answer)}i", value, *answer)


@call
def hipMemRangeGetAttributes(
    c: Caller, values: int, capacities: int, attributes: int, count: int, pointer: int, size: int
) -> None:
    require(count)
    for each in zip(c.words(values, count), c.words(capacities, count), c.words(attributes, count, "I"), strict=True):
        hipMemRangeGetAttribute(c, *each, pointer, size)


@call
def hipStreamAttachMemAsync(c: Caller, stream: int, pointer: int, size: int, flags: int) -> None:
    """Every stream and the host may use managed memory at any time, so there is nothing to change."""
    require(pointer)
    c.stream(stream)
    require(flags in (abi.hipMemAttachGlobal, abi.hipMemAttachHost) or (stream and flags == abi.hipMemAttachSingle))
    allocation = c.runtime.allocations.get(pointer)
    require(size in (0, allocation.size))
