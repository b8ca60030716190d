"""Tells the program of a device error as ROCm would, after our own explanation."""

import struct

from wavepool._runtimes.hsa.context import Context
from wavepool._runtimes.hsa.queues import Queues, Ring
from wavepool._runtimes.hsa.status import Status
from wavepool._runtimes.process import Thread
from wavepool.errors import (
    DeviceExit,
    Error,
    InvalidPacket,
    KernelFault,
    OutOfMemory,
    QuotaExceeded,
    UnsupportedInstruction,
)

_MEMORY_FAULT_EVENT = struct.Struct("<I4xQQI4x")
_PAGE_NOT_PRESENT, _READ_ONLY = 1, 2
_LEGAL_ADDRESSES = 1 << 48
_GRACE_SECONDS = 2.0


def report(context: Context, ring: Ring, error: Error, thread: Thread) -> None:
    """An error that the program has no handler for aborts it."""
    context.helper.say(f"{type(error).__name__}: {error}{context.origins.explain(str(error))}")
    if isinstance(error, DeviceExit):
        context.helper.leave(error.status)
        return
    status, handled = _status(error), False
    if status == Status.MEMORY_FAULT and context.event_handlers:
        address = getattr(error, "address", None) or 0
        reason = _READ_ONLY if "read-only" in str(error) else _PAGE_NOT_PRESENT
        event = context.process.share(thread, _MEMORY_FAULT_EVENT.size)
        event.put(0, _MEMORY_FAULT_EVENT.pack(0, context.handles.of(ring.node), address, reason))
        for function, data in context.event_handlers:
            handled |= thread.run(function, event.address, data) & 0xFFFFFFFF == Status.SUCCESS
        context.process.unshare(thread, event)
    if ring.callback:
        thread.run(ring.callback, status, ring.address, ring.callback_data)
    elif not handled:
        context.helper.say(f"aborting with HSA_STATUS_ERROR_{status.name}, which the program does not handle")
        context.helper.abort()


def report_loss(context: Context, queues: Queues, error: Error) -> None:
    """A signal wait has no way to fail, so a program that does not end soon after its callbacks is aborted."""

    def call_back(thread: Thread) -> None:
        for ring in queues:
            if ring.callback and not ring.stopped:
                thread.run(ring.callback, Status.FATAL, ring.address, ring.callback_data)

    context.helper.say(f"{type(error).__name__}: {error}")
    with context.lock:
        context.call_back(call_back)
        context.changed.wait_for(lambda: context.closed, _GRACE_SECONDS)
    if not context.closed:
        context.helper.abort()


def _status(error: Error) -> Status:
    if isinstance(error, KernelFault) and error.kind == "memory":
        legal = (error.address or 0) < _LEGAL_ADDRESSES
        return Status.MEMORY_FAULT if legal else Status.MEMORY_APERTURE_VIOLATION
    if isinstance(error, UnsupportedInstruction):
        return Status.ILLEGAL_INSTRUCTION
    if isinstance(error, InvalidPacket):
        return Status.INVALID_PACKET_FORMAT
    return Status.OUT_OF_RESOURCES if isinstance(error, OutOfMemory | QuotaExceeded) else Status.EXCEPTION
