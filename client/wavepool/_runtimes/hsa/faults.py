"""Tells the program of a device error as ROCm would, after our own explanation."""

import struct
from typing import TYPE_CHECKING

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

if TYPE_CHECKING:
    from wavepool._runtimes.hsa.queues import Ring
    from wavepool._runtimes.hsa.runtime import Runtime

_MEMORY_FAULT_EVENT = struct.Struct("<I4xQQI4x")
_PAGE_NOT_PRESENT, _READ_ONLY = 1, 2
_LEGAL_ADDRESSES = 1 << 48
_GRACE_SECONDS = 2.0


def report(runtime: "Runtime", thread: Thread, ring: "Ring", error: Error) -> None:
    """An error that the program has no handler for aborts it."""
    runtime.helper.say(f"{type(error).__name__}: {error}{runtime.origins.explain(str(error))}")
    if isinstance(error, DeviceExit):
        runtime.helper.leave(error.status)
        return
    status, handled = _status(error), False
    if status == Status.MEMORY_FAULT and runtime.event_handlers:
        address = getattr(error, "address", None) or 0
        reason = _READ_ONLY if "read-only" in str(error) else _PAGE_NOT_PRESENT
        event = runtime.process.share(thread, _MEMORY_FAULT_EVENT.size)
        event.put(0, _MEMORY_FAULT_EVENT.pack(0, runtime.handles.of(ring.node), address, reason))
        for function, data in runtime.event_handlers:
            handled |= thread.run(function, event.address, data) & 0xFFFFFFFF == Status.SUCCESS
        runtime.process.unshare(thread, event)
    if ring.callback:
        thread.run(ring.callback, status, ring.address, ring.callback_data)
    elif not handled:
        runtime.helper.say(f"aborting with HSA_STATUS_ERROR_{status.name}, which the program does not handle")
        runtime.helper.abort()


def report_loss(runtime: "Runtime", error: Error) -> None:
    """A signal wait has no way to fail, so a program that does not end soon after its callbacks is aborted."""

    def call_back(thread: Thread) -> None:
        for ring in runtime.queues:
            if ring.callback and not ring.stopped:
                thread.run(ring.callback, Status.FATAL, ring.address, ring.callback_data)

    runtime.helper.say(f"{type(error).__name__}: {error}")
    with runtime.lock:
        runtime.call_back(call_back)
        runtime.changed.wait_for(lambda: runtime.closed, _GRACE_SECONDS)
    if not runtime.closed:
        runtime.helper.abort()


def _status(error: Error) -> Status:
    if isinstance(error, KernelFault) and error.kind == "memory":
        legal = (error.address or 0) < _LEGAL_ADDRESSES
        return Status.MEMORY_FAULT if legal else Status.MEMORY_APERTURE_VIOLATION
    if isinstance(error, UnsupportedInstruction):
        return Status.ILLEGAL_INSTRUCTION
    if isinstance(error, InvalidPacket):
        return Status.INVALID_PACKET_FORMAT
    return Status.OUT_OF_RESOURCES if isinstance(error, OutOfMemory | QuotaExceeded) else Status.EXCEPTION
