"""Memory and events that processes share. They must use one server, with one token."""

import struct

from wavepool._runtimes.hip import abi
from wavepool._runtimes.hip.allocations import Allocation, Kind
from wavepool._runtimes.hip.caller import Caller, call
from wavepool._runtimes.hip.calls.virtual import Physical
from wavepool._runtimes.hip.status import Refusal, Status, require
from wavepool._runtimes.hip.streams import Event
from wavepool._runtimes.hip.work import RECORD_COUNTS
from wavepool._runtimes.memory import Block
from wavepool.errors import InvalidArgument
from wavepool.v1.wire import HANDLE_BYTES

_HANDLE = struct.Struct(f"<{HANDLE_BYTES}sQQ{abi.HIP_IPC_HANDLE_SIZE - HANDLE_BYTES - 16}x")
"""The server's handle, an offset in the block, and the process that made it."""


def _export(c: Caller, handle: int, pointer: int) -> None:
    allocation = c.runtime.allocations.get(pointer)
    if not (handle and allocation.kind is Kind.DEVICE and isinstance(allocation.backing, Block)):
        raise Refusal(reason="only device memory can be shared")
    exported = c.runtime.allocations.memory.export(allocation.backing)
    c.process.write(handle, _HANDLE.pack(exported, pointer - allocation.address, c.process.pid))


def _import(c: Caller, handle: int) -> int:
    exported, offset, maker = _HANDLE.unpack(c.process.read(handle, _HANDLE.size))
    require(maker)
    require(maker != c.process.pid, Status.hipErrorInvalidContext, "the handle is this process's own")
    allocations = c.runtime.allocations
    try:
        block = allocations.memory.import_(exported, f"memory from {c.call}", None)
    except InvalidArgument as error:
        raise Refusal(Status.hipErrorInvalidDevicePointer, str(error)) from None
    allocations.adopt(Allocation(block.address, block.size, Kind.IMPORTED, c.device.number, backing=block))
    return block.address + int(offset)


@call
def hipIpcGetMemHandle(c: Caller, handle: int, pointer: int) -> None:
    _export(c, handle, pointer)


@call
def hipIpcOpenMemHandle(c: Caller, pointer: int, handle: int, flags: int) -> None:
    require(pointer and flags == abi.hipIpcMemLazyEnablePeerAccess)
    c.put("Q", pointer, _import(c, handle))


@call
def hipIpcCloseMemHandle(c: Caller, pointer: int) -> None:
    allocation = c.runtime.allocations.get(pointer)
    require(allocation.kind is Kind.IMPORTED)
    c.runtime.wait(c.device_at(allocation.device).outstanding())
    c.runtime.allocations.free(allocation)


@call
def hipIpcGetEventHandle(c: Caller, handle: int, event: int) -> None:
    shared = c.get(Event, event)
    require(
        handle and shared.flags & abi.hipEventInterprocess, reason="the event was not made with hipEventInterprocess"
    )
    if not shared.counts:
        allocations = c.runtime.allocations
        c.runtime.wait([shared.marker] if shared.marker else [])  # An earlier record is not counted.
        counts = allocations.allocate(RECORD_COUNTS.size, Kind.DEVICE, shared.device.number, c.call)
        shared.counts = counts.address
    _export(c, handle, shared.counts)


@call
def hipIpcOpenEventHandle(c: Caller, event: int, handle: int) -> None:
    require(event)
    shared = Event(c.device, abi.hipEventInterprocess | abi.hipEventDisableTiming)
    shared.counts = _import(c, handle)
    c.give(event, shared)


# Descriptors, which a program passes to another process over a socket


def _descriptor(c: Caller, shareable: int) -> int:
    """Some releases take the descriptor's address, and others the descriptor itself."""
    return c.words(shareable, 1, "i")[0] if shareable >= 1 << 20 else shareable


@call
def hipMemExportToShareableHandle(c: Caller, shareable: int, handle: int, kind: int, flags: int) -> None:
    physical = c.get(Physical, handle)
    require(shareable and kind and kind == physical.properties.requestedHandleType and not flags)
    c.put("i", shareable, c.runtime.allocations.virtual.export_file(physical.block))


@call
def hipMemImportFromShareableHandle(c: Caller, handle: int, shareable: int, kind: int) -> None:
    require(handle and shareable)
    require(kind == abi.hipMemHandleTypePosixFileDescriptor, Status.hipErrorNotSupported)
    location = abi.hipMemLocation(abi.hipMemLocationTypeDevice, c.device.number)
    properties = abi.hipMemAllocationProp(abi.hipMemAllocationTypePinned, kind, location)
    c.give(handle, Physical(c.runtime.allocations.virtual.import_file(_descriptor(c, shareable), None), properties))
