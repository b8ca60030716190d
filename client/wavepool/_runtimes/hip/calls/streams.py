"""Streams and events."""

from wavepool._runtimes.hip import abi
from wavepool._runtimes.hip.allocations import Region
from wavepool._runtimes.hip.caller import Caller, call, signed
from wavepool._runtimes.hip.calls.transfers import fill
from wavepool._runtimes.hip.markers import Marker, unfinished
from wavepool._runtimes.hip.status import Refusal, Status, require
from wavepool._runtimes.hip.streams import Event, Stream
from wavepool._runtimes.hip.work import HostCall, RecordEvent, WaitEvent, WaitValue, record_counts
from wavepool._wire.waiting import Pending

LEAST_PRIORITY, GREATEST_PRIORITY = 1, -1
_RELEASE_FLAGS = abi.hipEventReleaseToDevice | abi.hipEventReleaseToSystem | abi.hipEventDisableSystemFence
_EVENT_FLAGS = _RELEASE_FLAGS | abi.hipEventBlockingSync | abi.hipEventDisableTiming | abi.hipEventInterprocess


def _create(c: Caller, result: int, flags: int, priority: int = 0, units: int = 0) -> None:
    require(flags <= abi.hipStreamNonBlocking)
    stream = Stream(c.device, flags, priority, units)
    c.give(result, stream)
    c.device.streams.add(stream)


@call
def hipStreamCreate(c: Caller, stream: int) -> None:
    _create(c, stream, abi.hipStreamDefault)


@call
def hipStreamCreateWithFlags(c: Caller, stream: int, flags: int) -> None:
    _create(c, stream, flags)


@call
def hipStreamCreateWithPriority(c: Caller, stream: int, flags: int, priority: int) -> None:
    _create(c, stream, flags, max(GREATEST_PRIORITY, min(signed(priority), LEAST_PRIORITY)))


@call
def hipExtStreamCreateWithCUMask(c: Caller, stream: int, words: int, mask: int) -> None:
    require(stream, Status.hipErrorInvalidHandle)
    require(words)
    units = sum(word << 32 * index for index, word in enumerate(c.words(mask, words, "I")))
    _create(c, stream, abi.hipStreamDefault, units=units)


@call
def hipExtStreamGetCUMask(c: Caller, stream: int, words: int, mask: int) -> None:
    chosen = c.stream(stream)
    count = chosen.device.agent.compute_units
    needed, every = -(-count // 32), (1 << count) - 1
    require(words >= needed)
    c.process.write(mask, (chosen.units & every or every).to_bytes(4 * needed, "little"))


@call
def hipStreamDestroy(c: Caller, stream: int) -> None:
    """Its work goes on."""
    require(stream > abi.hipStreamPerThread, Status.hipErrorInvalidHandle)
    chosen = c.stream(stream)
    c.runtime.captures = [capture for capture in c.runtime.captures if capture.origin is not chosen]
    chosen.device.streams.remove(chosen)
    c.program.withdraw_plans()
    c.program.drop(chosen)


@call
def hipDeviceGetStreamPriorityRange(c: Caller, least: int, greatest: int) -> None:
    c.offer("i", least, LEAST_PRIORITY)
    c.offer("i", greatest, GREATEST_PRIORITY)


@call
def hipStreamGetFlags(c: Caller, stream: int, flags: int) -> None:
    require(flags and (stream or c.per_thread))
    c.put("I", flags, c.stream(stream).flags)


@call
def hipStreamGetPriority(c: Caller, stream: int, priority: int) -> None:
    require(priority)
    c.put("i", priority, c.stream(stream).priority)


@call
def hipStreamGetDevice(c: Caller, stream: int, device: int) -> None:
    require(device)
    c.put("i", device, c.stream(stream).device.number)


@call
def hipStreamGetId(c: Caller, stream: int, number: int) -> None:
    c.give(number, c.stream(stream, Status.hipErrorInvalidHandle))


@call
def hipGetStreamDeviceId(c: Caller, stream: int) -> int:
    valid = stream <= abi.hipStreamPerThread or c.program.find(Stream, stream)
    return c.stream(stream).device.number if valid else -1


def _observed(c: Caller, handle: int) -> Stream:
    """A stream that the host is to look at, which makes no sense while it is captured."""
    stream = c.stream(handle)
    if capture := c.runtime.capture_of(stream):
        capture.invalidate()
        raise Refusal(Status.hipErrorStreamCaptureUnsupported, "the stream is being captured")
    if stream is not stream.device.null_stream:
        c.forbid_if_unsafe()
    return stream


def _awaited(stream: Stream) -> list[Pending]:
    return stream.predecessors() if stream is stream.device.null_stream else unfinished(stream.tail)


@call
def hipStreamQuery(c: Caller, stream: int) -> int:
    busy = _awaited(_observed(c, stream))
    c.runtime.check()
    return Status.hipErrorNotReady if busy else Status.hipSuccess


@call
def hipStreamSynchronize(c: Caller, stream: int) -> None:
    c.runtime.synchronize(_awaited(_observed(c, stream)))


@call
def hipStreamWaitEvent(c: Caller, stream: int, event: int, flags: int) -> None:
    waiting, awaited = c.stream(stream, Status.hipErrorInvalidHandle), _event(c, event)
    if capture := c.runtime.capture_of(awaited):
        require(waiting is not waiting.device.null_stream, Status.hipErrorInvalidHandle)
        require(c.runtime.capture_of(waiting) in (None, capture), Status.hipErrorStreamCaptureMerge)
        return capture.join(waiting, capture.events[awaited])
    require(not flags)
    WaitEvent(awaited).enqueue(waiting)


@call
def hipStreamAddCallback(c: Caller, stream: int, callback: int, data: int, flags: int) -> None:
    require(callback and not flags)
    c.submit(c.stream(stream), HostCall(callback, (stream, Status.hipSuccess, data)))


@call
def hipLaunchHostFunc(c: Caller, stream: int, function: int, data: int) -> None:
    require(function)
    c.submit(c.stream(stream), HostCall(function, (data,)))


def _wait_value(c: Caller, stream: int, pointer: int, size: int, value: int, condition: int, mask: int) -> None:
    require(pointer)
    waiting = c.stream(stream)
    require(c.runtime.allocations.check(Region(pointer, size)) and condition <= abi.hipStreamWaitValueNor)
    c.submit(waiting, WaitValue(pointer, size, condition, value, mask))


@call
def hipStreamWaitValue32(c: Caller, stream: int, pointer: int, value: int, flags: int, mask: int) -> None:
    _wait_value(c, stream, pointer, 4, value, flags, mask)


@call
def hipStreamWaitValue64(c: Caller, stream: int, pointer: int, value: int, flags: int, mask: int) -> None:
    _wait_value(c, stream, pointer, 8, value, flags, mask)


@call
def hipStreamWriteValue32(c: Caller, stream: int, pointer: int, value: int) -> None:
    c.submit(c.stream(stream), fill(c, Region(pointer, 4), value, 4))


@call
def hipStreamWriteValue64(c: Caller, stream: int, pointer: int, value: int) -> None:
    c.submit(c.stream(stream), fill(c, Region(pointer, 8), value, 8))


# Events


def _event(c: Caller, handle: int) -> Event:
    return c.get(Event, handle, Status.hipErrorInvalidHandle)


@call
def hipEventCreate(c: Caller, event: int) -> None:
    hipEventCreateWithFlags(c, event, 0)


@call
def hipEventCreateWithFlags(c: Caller, event: int, flags: int) -> None:
    require(not flags & ~_EVENT_FLAGS and (flags & _RELEASE_FLAGS).bit_count() < 2)
    require(flags & abi.hipEventDisableTiming or not flags & abi.hipEventInterprocess)
    c.give(event, Event(c.device, flags))


@call
def hipEventDestroy(c: Caller, event: int) -> None:
    chosen = c.get(Event, event, Status.hipErrorContextIsDestroyed if event else Status.hipErrorInvalidHandle)
    c.program.drop(chosen)
    if counts := c.runtime.allocations.find(chosen.counts):
        c.runtime.allocations.free_after(counts, Marker(chosen.device.outstanding()))


@call
def hipEventRecord(c: Caller, event: int, stream: int) -> None:
    recorded, ordered = _event(c, event), c.stream(stream)
    for each in c.runtime.captures:
        each.events.pop(recorded, None)
    if capture := c.runtime.capture_of(ordered):
        capture.events[recorded] = list(capture.tails[ordered])
        return
    require(recorded.device is ordered.device, Status.hipErrorInvalidHandle, "the event is of another device")
    RecordEvent(recorded).enqueue(ordered)


@call
def hipEventRecordWithFlags(c: Caller, event: int, stream: int, external: int) -> None:
    """An external record becomes a node of a captured graph, rather than an edge."""
    require(external < 2)
    if external and c.runtime.capture_of(c.stream(stream)):
        c.submit(c.stream(stream), RecordEvent(_event(c, event)))
    else:
        hipEventRecord(c, event, stream)


def _latest(c: Caller, handle: int) -> Marker | None:
    event = _event(c, handle)
    if capture := c.runtime.capture_of(event):
        capture.invalidate()
        raise Refusal(Status.hipErrorCapturedEvent)
    if event.counts:  # Another process may have recorded it, so only its counts can tell.
        begun, reached = record_counts(event)
        if reached >= begun:
            return None
        if not event.marker or event.marker.done:
            WaitEvent(event).enqueue(watcher := Stream(event.device, abi.hipStreamNonBlocking))
            event.marker = watcher.mark()
    return event.marker


@call
def hipEventQuery(c: Caller, event: int) -> int:
    marker = _latest(c, event)
    busy = marker and not marker.done
    c.runtime.check()
    return Status.hipErrorNotReady if busy else Status.hipSuccess


@call
def hipEventSynchronize(c: Caller, event: int) -> None:
    if marker := _latest(c, event):
        c.runtime.synchronize([marker])


@call
def hipEventElapsedTime(c: Caller, milliseconds: int, start: int, stop: int) -> None:
    require(milliseconds)
    first, last = _event(c, start), _event(c, stop)
    untimed = (first.flags | last.flags) & abi.hipEventDisableTiming
    if untimed or first.device is not last.device or not (first.marker and last.marker):
        raise Refusal(Status.hipErrorInvalidHandle, "both events must be timed, recorded and of one device")
    require(first.marker.done and last.marker.done, Status.hipErrorNotReady)
    c.put("f", milliseconds, (last.marker.nanoseconds - first.marker.nanoseconds) / 1e6)
