"""An AMD GPU on the network. Start with `connect`, and `compile` to build device code."""

import importlib
from typing import TYPE_CHECKING, Any

from wavepool._connect import connect
from wavepool.errors import (
    AuthError,
    Cancelled,
    CompileError,
    ConnectionLost,
    Deadlock,
    DeviceError,
    DeviceExit,
    Error,
    Hazard,
    InvalidArgument,
    InvalidCodeObject,
    InvalidPacket,
    KernelFault,
    MemoryQuotaExceeded,
    OutOfMemory,
    QuotaExceeded,
    Timeout,
    UnsupportedInstruction,
)

if TYPE_CHECKING:
    from wavepool import aio, aql
    from wavepool._array import Array
    from wavepool._module import Kernel, Module
    from wavepool._profile import KernelProfile
    from wavepool._queue import Dispatch, Queue
    from wavepool._session import Agent, Session
    from wavepool._signal import Signal
    from wavepool._toolchain import compile

__all__ = [
    "Agent",
    "Array",
    "AuthError",
    "Cancelled",
    "CompileError",
    "ConnectionLost",
    "Deadlock",
    "DeviceError",
    "DeviceExit",
    "Dispatch",
    "Error",
    "Hazard",
    "InvalidArgument",
    "InvalidCodeObject",
    "InvalidPacket",
    "Kernel",
    "KernelFault",
    "KernelProfile",
    "MemoryQuotaExceeded",
    "Module",
    "OutOfMemory",
    "Queue",
    "QuotaExceeded",
    "Session",
    "Signal",
    "Timeout",
    "UnsupportedInstruction",
    "aio",
    "aql",
    "compile",
    "connect",
]

# Imported on first use, so that commands which need neither numpy nor protobuf start quickly.
_HOMES = {
    "Agent": "_session",
    "Array": "_array",
    "Dispatch": "_queue",
    "Kernel": "_module",
    "KernelProfile": "_profile",
    "Module": "_module",
    "Queue": "_queue",
    "Session": "_session",
    "Signal": "_signal",
    "compile": "_toolchain",
}


def __getattr__(name: str) -> Any:
    if name in ("aio", "aql"):
        return importlib.import_module(f"wavepool.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"wavepool.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'wavepool' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
