"""From Python values to a kernel's argument bytes."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wavepool._api.array import Array
from wavepool._api.context import Context
from wavepool._api.signal import Signal
from wavepool.errors import InvalidArgument

_FLOATS = {2: struct.Struct("<e"), 4: struct.Struct("<f"), 8: struct.Struct("<d")}
_FLOAT_TYPES = frozenset({"half", "float", "double"})
_INTEGER_TYPES = frozenset(sign + name for sign in ("", "u") for name in ("char", "short", "int", "long"))


class Argument(NamedTuple):
    """One of a kernel's explicit arguments. Names and types are empty unless the compiler recorded them."""

    name: str
    offset: int
    size: int
    kind: str
    type_name: str
    pointee_alignment: int


class Signature(NamedTuple):
    """What packing needs to know of a kernel."""

    context: Context
    demangled: str
    arguments: tuple[Argument, ...]
    undescribed: bool
    kernarg_bytes: int
    lds_bytes: int


def pack(kernel: Signature, values: Sequence[object], leases: list[object]) -> bytes:
    """Adds to `leases` whatever must live as long as the dispatch."""
    arguments = _infer(kernel, values) if kernel.undescribed else kernel.arguments
    if len(values) != len(arguments):
        names = ", ".join(argument.name or f"{argument.size} bytes" for argument in arguments)
        count = f"{len(arguments)} argument{'' if len(arguments) == 1 else 's'}" + (f" ({names})" if names else "")
        raise InvalidArgument(f"{kernel.demangled} takes {count}, but was given {len(values)}")
    packed = b""
    for argument, value in zip(arguments, values, strict=False):
        try:
            data = _encode(kernel, argument, value, leases)
            if len(data) != argument.size:
                raise InvalidArgument(f"it has {argument.size} bytes, but {_describe(value)} has {len(data)}")
        except InvalidArgument as error:
            name = f" ({argument.name})" if argument.name else ""
            which = f"argument {arguments.index(argument)}{name} of {kernel.demangled}"
            raise InvalidArgument(f"{which}: {error}") from None
        if len(packed) > argument.offset:  # hand-written metadata may list arguments in any order
            packed = packed[: argument.offset] + data + packed[argument.offset + len(data) :]
        else:
            packed = packed.ljust(argument.offset, b"\0") + data
    return packed


def _encode(kernel: Signature, argument: Argument, value: object, leases: list[object]) -> bytes:
    if isinstance(value, Array):
        if value.context is not kernel.context:
            raise InvalidArgument("the array belongs to another session")
        leases.append(value.lease())
        return value.address.to_bytes(8, "little")
    if isinstance(value, np.generic):  # before float, of which np.float64 is one
        return value.tobytes()
    if isinstance(value, int) and argument.type_name not in _FLOAT_TYPES:
        try:
            return value.to_bytes(argument.size, "little", signed=value < 0)
        except OverflowError:
            raise InvalidArgument(f"{value} is out of range for {argument.size} bytes") from None
    if isinstance(value, (float, int)):
        if argument.kind != "by_value" or argument.type_name in _INTEGER_TYPES or argument.size not in _FLOATS:
            declared = argument.type_name or (f"{argument.size} bytes" if argument.kind == "by_value" else "a pointer")
            raise InvalidArgument(f"it is {declared}, so it cannot take the float {value}")
        try:
            return _FLOATS[argument.size].pack(float(value))
        except OverflowError:
            raise InvalidArgument(f"{value} is out of range for a float of {argument.size} bytes") from None
    if value is None:
        if argument.kind == "dynamic_shared_pointer":
            start = kernel.lds_bytes + -kernel.lds_bytes % max(1, argument.pointee_alignment)
            return start.to_bytes(8, "little")[: argument.size]
        return bytes(8)
    if isinstance(value, Signal):
        return value.lend(kernel.context, leases).to_bytes(8, "little")
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value)
    if isinstance(value, np.ndarray):
        if value.ndim or value.dtype.hasobject:
            raise InvalidArgument("a numpy array is in host memory: pass gpu.array(it), or it.tobytes() by value")
        return value.tobytes()
    raise InvalidArgument(f"a {type(value).__name__} cannot be passed to a kernel")


def _describe(value: object) -> str:
    if value is None or isinstance(value, (Array, Signal)):
        return "a pointer"
    return f"the {type(value).__name__} given"


def _infer(kernel: Signature, values: Sequence[object]) -> tuple[Argument, ...]:
    """For a kernel without metadata: each value keeps its own size, and is aligned as C would."""
    arguments, end = [], 0
    for index, value in enumerate(values):
        if value is None or isinstance(value, (Array, Signal)):
            size = alignment = 8
        elif isinstance(value, np.generic):
            size, alignment = value.nbytes, value.dtype.alignment
        elif isinstance(value, bytes):
            size, alignment = len(value), 1
        else:
            raise InvalidArgument(
                f"argument {index} of {kernel.demangled}: the object has no metadata to give it a size, so pass a "
                f"numpy scalar, not a {type(value).__name__}"
            )
        end += -end % alignment + size
        arguments.append(Argument("", end - size, size, "by_value", "", 1))
    if end > kernel.kernarg_bytes:
        raise InvalidArgument(
            f"{kernel.demangled} takes {kernel.kernarg_bytes} bytes of arguments, but was given {end}",
        )
    return tuple(arguments)
