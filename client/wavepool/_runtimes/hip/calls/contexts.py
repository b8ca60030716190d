"""The driver API's contexts. As on ROCm each device has exactly one, so a context is only a name for its device."""

from wavepool._runtimes.hip.caller import Caller, also, call
from wavepool._runtimes.hip.status import Refusal, Status, require
from wavepool._runtimes.hip.streams import Device


@call
def hipCtxCreate(c: Caller, context: int, flags: int, device: int) -> None:
    chosen = c.device_at(device, Status.hipErrorInvalidValue)
    c.give(context, chosen)
    chosen.flags = flags
    hipCtxPushCurrent(c, chosen.handle)


@call
def hipCtxDestroy(c: Caller, context: int) -> None:
    if c.contexts[-1:] == [c.get(Device, context)]:
        c.contexts.pop()


@call
def hipCtxPushCurrent(c: Caller, context: int) -> None:
    c.contexts.append(c.get(Device, context, Status.hipErrorInvalidContext))
    c.choose(c.contexts[-1])


@call
def hipCtxPopCurrent(c: Caller, context: int) -> None:
    require(c.contexts, Status.hipErrorInvalidContext)
    c.offer("Q", context, c.contexts.pop().handle)
    if c.contexts:
        c.choose(c.contexts[-1])


@call
def hipCtxSetCurrent(c: Caller, context: int) -> None:
    del c.contexts[-1:]
    if context:
        hipCtxPushCurrent(c, context)


@call
def hipCtxGetCurrent(c: Caller, context: int) -> None:
    c.give(context, c.device)


@call
def hipDevicePrimaryCtxRetain(c: Caller, context: int, device: int) -> None:
    c.give(context, c.device_at(device))


@also("hipDevicePrimaryCtxReset")
def hipDevicePrimaryCtxRelease(c: Caller, device: int) -> None:
    """The context lasts as long as the process."""
    c.device_at(device)


@call
def hipDevicePrimaryCtxGetState(c: Caller, device: int, flags: int, active: int) -> None:
    chosen = c.device_at(device)
    c.offer("I", flags, 0)
    c.offer("i", active, bool(chosen.queues) or any(each.device == device for each in c.runtime.allocations))


@call
def hipDevicePrimaryCtxSetFlags(c: Caller, device: int, flags: int) -> None:
    c.device_at(device)
    raise Refusal(Status.hipErrorContextAlreadyInUse)
