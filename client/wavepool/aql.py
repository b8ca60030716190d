"""Layouts of AQL packets, for `Queue.submit`. Every packet has 64 bytes, and begins with a 16-bit header."""

import struct
import warnings
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Protocol, TypeVar

from wavepool.errors import InvalidArgument

PACKET_BYTES = 64

# Each ends with the completion signal.
KERNEL_DISPATCH = struct.Struct("<HH3HH3IIIQQQQ")
"""header, setup, workgroup, reserved0, grid, private and group segment sizes, kernel object, kernargs, reserved2"""
BARRIER = struct.Struct("<HHI5QQQ")
"""header, reserved0, reserved1, five signals, reserved2"""
BARRIER_VALUE = struct.Struct("<HBBIQqqIIQQQ")
"""header, format, reserved, reserved0, signal, value, mask, condition, reserved1 to reserved3"""

# Bit positions in the header.
HEADER_TYPE = 0
HEADER_BARRIER = 8
HEADER_SCACQUIRE_FENCE_SCOPE = 9
HEADER_SCRELEASE_FENCE_SCOPE = 11
SCACQUIRE_FENCE_SCOPE = SCACQUIRE = HEADER_SCACQUIRE_FENCE_SCOPE
SCRELEASE_FENCE_SCOPE = SCRELEASE = HEADER_SCRELEASE_FENCE_SCOPE

AMD_FORMAT_BARRIER_VALUE = 2
BARRIER_SIGNALS = 5


class PacketType(IntEnum):
    VENDOR_SPECIFIC = 0
    INVALID = 1
    KERNEL_DISPATCH = 2
    BARRIER_AND = 3
    AGENT_DISPATCH = 4
    BARRIER_OR = 5


class Scope(IntEnum):
    NONE = 0
    AGENT = 1
    SYSTEM = 2


class Condition(IntEnum):
    EQ = 0
    NE = 1
    LT = 2
    GE = 3


class HasHandle(Protocol):
    @property
    def handle(self) -> int: ...


SignalLike = HasHandle | int | None
"""A signal, its handle, or None for the null handle."""

_E = TypeVar("_E", bound=IntEnum)


def header(
    type: int, *, barrier: bool = True, acquire: Scope | str = Scope.SYSTEM, release: Scope | str = Scope.SYSTEM
) -> int:
    return (
        type << HEADER_TYPE
        | bool(barrier) << HEADER_BARRIER
        | _member(Scope, acquire, "acquire") << HEADER_SCACQUIRE_FENCE_SCOPE
        | _member(Scope, release, "release") << HEADER_SCRELEASE_FENCE_SCOPE
    )


def scopes(header: int) -> tuple[int, int]:
    """The acquire and release scopes in a header."""
    return header >> HEADER_SCACQUIRE_FENCE_SCOPE & 3, header >> HEADER_SCRELEASE_FENCE_SCOPE & 3


def kernel_dispatch(
    kernel_object: int,
    grid: int | Sequence[int],
    workgroup: int | Sequence[int],
    *,
    kernarg_address: int = 0,
    lds_bytes: int = 0,
    scratch_bytes: int = 0,
    completion: SignalLike = None,
    barrier: bool = True,
    acquire: Scope | str = Scope.SYSTEM,
    release: Scope | str = Scope.SYSTEM,
) -> bytes:
    """`grid` counts work-items. `lds_bytes` includes the kernel's static LDS; `scratch_bytes` is per work-item."""
    grid, workgroup = (tuple(size) if isinstance(size, Iterable) else (size,) for size in (grid, workgroup))
    first = header(PacketType.KERNEL_DISPATCH, barrier=barrier, acquire=acquire, release=release)
    sizes = (*(*workgroup, 1, 1)[:3], 0, *(*grid, 1, 1)[:3], scratch_bytes, lds_bytes)
    dimensions = max(len(grid), len(workgroup))
    return _pack(KERNEL_DISPATCH, first, dimensions, *sizes, kernel_object, kernarg_address, 0, handle(completion))


def barrier_and(
    signals: Iterable[SignalLike],
    completion: SignalLike = None,
    *,
    barrier: bool = True,
    acquire: Scope | str = Scope.SYSTEM,
    release: Scope | str = Scope.SYSTEM,
) -> bytes:
    """Holds up its queue until each of up to five signals has been seen at 0."""
    first = header(PacketType.BARRIER_AND, barrier=barrier, acquire=acquire, release=release)
    return _barrier(first, signals, completion)


def barrier_or(
    signals: Iterable[SignalLike],
    completion: SignalLike = None,
    *,
    barrier: bool = True,
    acquire: Scope | str = Scope.SYSTEM,
    release: Scope | str = Scope.SYSTEM,
) -> bytes:
    """Holds up its queue until one of up to five signals has been seen at 0."""
    first = header(PacketType.BARRIER_OR, barrier=barrier, acquire=acquire, release=release)
    return _barrier(first, signals, completion)


def barrier_value(
    signal: SignalLike,
    condition: Condition | str,
    value: int,
    completion: SignalLike = None,
    *,
    mask: int = -1,
    barrier: bool = True,
    acquire: Scope | str = Scope.SYSTEM,
    release: Scope | str = Scope.SYSTEM,
) -> bytes:
    """AMD's packet that holds up its queue until `(signal & mask) condition value`."""
    first = header(PacketType.VENDOR_SPECIFIC, barrier=barrier, acquire=acquire, release=release)
    test = (handle(signal), signed(value), signed(mask), _member(Condition, condition, "condition"))
    return _pack(BARRIER_VALUE, first, AMD_FORMAT_BARRIER_VALUE, 0, 0, *test, 0, 0, 0, handle(completion))


def handle(signal: SignalLike) -> int:
    value = 0 if signal is None else getattr(signal, "handle", signal)
    if not isinstance(value, int) or not 0 <= value < 1 << 64:
        raise InvalidArgument(f"{signal!r} is not a signal")
    return value


def signed(value: int) -> int:
    """A signal value, which may be given as its unsigned bits."""
    if not hasattr(value, "__index__") or not -(1 << 63) <= (value := int(value)) < 1 << 64:
        raise InvalidArgument(f"a signal's value is a 64-bit integer, which {value!r} is not")
    return value - (1 << 64) if value >= 1 << 63 else value


def _barrier(first: int, signals: Iterable[SignalLike], completion: SignalLike) -> bytes:
    handles = [handle(signal) for signal in signals]
    if len(handles) > BARRIER_SIGNALS:
        raise InvalidArgument(f"a barrier packet takes {BARRIER_SIGNALS} signals at most, not {len(handles)}")
    return _pack(BARRIER, first, 0, 0, *handles, *[0] * (BARRIER_SIGNALS - len(handles)), 0, handle(completion))


def _pack(layout: struct.Struct, *fields: int) -> bytes:
    try:
        return layout.pack(*fields)
    except struct.error as error:
        raise InvalidArgument(f"a field does not fit its packet: {error}") from None


def _member(kind: type[_E], value: _E | str, what: str) -> _E:
    try:
        return kind[value.upper()] if isinstance(value, str) else kind(value)
    except (KeyError, ValueError):
        names = ", ".join(repr(member.name.lower()) for member in kind)
        raise InvalidArgument(f"{what} must be one of {names}, not {value!r}") from None


def __getattr__(name: str) -> int:
    """HSA 1.0's names, without "SC", are deprecated."""
    current = name.replace("ACQUIRE", "SCACQUIRE").replace("RELEASE", "SCRELEASE")
    if current == name or current not in globals():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    warnings.warn(f"{__name__}.{name} is deprecated: use {current}", DeprecationWarning, stacklevel=2)
    return int(globals()[current])
