"""An AMD GPU on the network. Start with `connect`, and `compile` to build device code."""

import importlib
from typing import TYPE_CHECKING

from wavepool._api.connect import connect
from wavepool.errors import (
    AuthError,
    Cancelled,
    CompileError,
    CompileWarning,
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
    Unavailable,
    UnsupportedInstruction,
)

if TYPE_CHECKING:
    from wavepool import aio, aql
    from wavepool import triton as triton  # not in __all__, where `import *` would have it hide Triton itself
    from wavepool._api.arguments import Local
    from wavepool._api.array import Array
    from wavepool._api.debugger import Debugger, Stop
    from wavepool._api.module import Kernel, Module
    from wavepool._api.queue import Dispatch, DispatchStats, Queue
    from wavepool._api.session import Agent, Session
    from wavepool._api.signal import Signal
    from wavepool._reports.profile import KernelProfile
    from wavepool._toolchain import compile

__all__ = [
    "Agent",
    "Array",
    "AuthError",
    "Cancelled",
    "CompileError",
    "CompileWarning",
    "ConnectionLost",
    "Deadlock",
    "Debugger",
    "DeviceError",
    "DeviceExit",
    "Dispatch",
    "DispatchStats",
    "Error",
    "Hazard",
    "InvalidArgument",
    "InvalidCodeObject",
    "InvalidPacket",
    "Kernel",
    "KernelFault",
    "KernelProfile",
    "Local",
    "MemoryQuotaExceeded",
    "Module",
    "OutOfMemory",
    "Queue",
    "QuotaExceeded",
    "Session",
    "Signal",
    "Stop",
    "Timeout",
    "Unavailable",
    "UnsupportedInstruction",
    "aio",
    "aql",
    "compile",
    "connect",
]

# Imported on first use, so that commands which need neither numpy nor protobuf start quickly.
_HOMES = {
    "Agent": "_api.session",
    "Array": "_api.array",
    "Debugger": "_api.debugger",
    "Dispatch": "_api.queue",
    "DispatchStats": "_api.queue",
    "Kernel": "_api.module",
    "KernelProfile": "_reports.profile",
    "Local": "_api.arguments",
    "Module": "_api.module",
    "Queue": "_api.queue",
    "Session": "_api.session",
    "Signal": "_api.signal",
    "Stop": "_api.debugger",
    "compile": "_toolchain",
}


def _import_on_use(name: str) -> object:
    if name in ("aio", "aql", "triton"):
        return importlib.import_module(f"wavepool.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"wavepool.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'wavepool' has no attribute {name!r}")


if not TYPE_CHECKING:  # a type checker that saw it would accept any misspelt name
    __getattr__ = _import_on_use


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
