"""From Python values to a kernel's argument bytes."""

import ctypes
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wavepool._api import numbers
from wavepool._api.array import Array
from wavepool._api.context import Context
from wavepool._api.signal import Signal
from wavepool.errors import InvalidArgument
from wavepool.v1 import session_pb2 as pb

_LOCAL_POINTER = "dynamic_shared_pointer"
_C_BYTES = (ctypes.Structure, ctypes.Union, ctypes.Array, ctypes.c_void_p)
_C_NUMBERS = (
    *(ctypes.c_int8, ctypes.c_int16, ctypes.c_int32, ctypes.c_int64, ctypes.c_float, ctypes.c_double),
    *(ctypes.c_uint8, ctypes.c_uint16, ctypes.c_uint32, ctypes.c_uint64, ctypes.c_bool),
)


class Argument(NamedTuple):
    """One of a kernel's explicit arguments. Names and types are empty unless the compiler recorded them."""

    name: str
    offset: int
    size: int
    kind: str
    type_name: str
    pointee_alignment: int


@dataclass(frozen=True)
class Local:
    """An argument for an OpenCL `local` pointer: that many bytes of LDS, which are its own."""

    nbytes: int

    def __post_init__(self) -> None:
        if not hasattr(self.nbytes, "__index__") or self.nbytes <= 0:
            raise InvalidArgument(f"Local takes a positive number of bytes, not {self.nbytes!r}")


Members = tuple[tuple[int, str], ...]
"""The offset and type of each number in an argument. Empty if its type is not known."""


class Signature:
    """Packs the arguments of one kernel."""

    def __init__(self, context: Context, message: pb.Kernel) -> None:
        self.arguments = tuple(
            Argument(each.name, each.offset, each.size, each.kind, each.type_name, each.pointee_alignment)
            for each in message.arguments
        )
        self.has_local_pointers = any(argument.kind == _LOCAL_POINTER for argument in self.arguments)
        self._members = [tuple((member.offset, member.type) for member in each.members) for each in message.arguments]
        self._context = context
        self._name: str = message.demangled
        self._undescribed: bool = message.undescribed_arguments
        self._kernarg_bytes: int = message.kernarg_bytes
        self._lds_bytes: int = message.lds_bytes

    def place_local_pointers(self, values: Sequence[object], dynamic_lds: int) -> tuple[list[object], int]:
        """The values with addresses for `local` pointers, and the dynamic LDS that the dispatch then needs.

        None is the start of the `dynamic_lds` that was asked for. Each `Local` comes after that.
        """
        placed, end = list(values), self._lds_bytes + dynamic_lds
        pairs = enumerate(zip(self.arguments, values, strict=False))
        pointers = [(index, argument, value) for index, (argument, value) in pairs if argument.kind == _LOCAL_POINTER]
        if sum(value is None for _, _, value in pointers) > 1:
            raise InvalidArgument(
                f"{self._name} has several local pointers, which would share memory if each were None: "
                "pass wavepool.Local(nbytes) for them"
            )
        for index, argument, value in sorted(pointers, key=lambda pointer: pointer[2] is not None):
            if value is None or isinstance(value, Local):
                start, size = (self._lds_bytes, dynamic_lds) if value is None else (end, int(value.nbytes))
                start += -start % max(1, argument.pointee_alignment)
                placed[index], end = start, start + size
        return placed, end - self._lds_bytes

    def pack(self, values: Sequence[object], leases: list[object]) -> bytes:
        """Adds to `leases` whatever must live as long as the dispatch."""
        arguments, types = self._infer(values) if self._undescribed else (self.arguments, self._members)
        if len(values) != len(arguments):
            names = ", ".join(each.name or each.type_name or f"{each.size} bytes" for each in arguments)
            count = f"{len(arguments)} argument{'' if len(arguments) == 1 else 's'}" + (f" ({names})" if names else "")
            raise InvalidArgument(f"{self._name} takes {count}, but was given {len(values)}")
        packed = b""
        for argument, members, value in zip(arguments, types, values, strict=False):
            try:
                data = self._encode(argument, members, value, leases)
                if len(data) != argument.size:
                    raise InvalidArgument(f"it has {argument.size} bytes, but {_describe(value)} has {len(data)}")
            except InvalidArgument as error:
                name = f" ({argument.name})" if argument.name else ""
                raise InvalidArgument(f"argument {arguments.index(argument)}{name} of {self._name}: {error}") from None
            if len(packed) > argument.offset:  # hand-written metadata may list arguments in any order
                packed = packed[: argument.offset] + data + packed[argument.offset + len(data) :]
            else:
                packed = packed.ljust(argument.offset, b"\0") + data
        return packed

    def _encode(self, argument: Argument, members: Members, value: object, leases: list[object]) -> bytes:
        if isinstance(value, (tuple, list)):
            return self._encode_tuple(argument, members, list(_flatten(value)), leases)
        if len(members) == 1 and members[0][1] != "struct":
            return self._encode_one(members[0][1], argument.size, value, leases)
        if members and isinstance(value, complex) and not isinstance(value, np.generic):
            return self._encode_tuple(argument, members, [value.real, value.imag], leases)
        if members and type(value) in (int, float) and value != 0:
            wanted = "a ctypes.Structure or its bytes" if len(members) == 1 else f"a tuple of {len(members)} numbers"
            raise InvalidArgument(f"it is {argument.type_name or 'a struct'}, so it takes {wanted}, not {value}")
        return self._encode_one("" if argument.kind == "by_value" else "pointer", argument.size, value, leases)

    def _encode_tuple(self, argument: Argument, members: Members, values: list[object], leases: list[object]) -> bytes:
        if argument.kind != "by_value":
            raise InvalidArgument("it is a pointer, so it cannot take a tuple or a list: pass gpu.array(it)")
        if members and members[0][1] == "struct":
            raise InvalidArgument(f"{argument.type_name or 'it'} is no plain list of numbers: pass a ctypes.Structure")
        if not members:
            members = _guess_vector(argument.size, values)
        if len(values) != len(members):
            raise InvalidArgument(f"{argument.type_name or 'it'} has {len(members)} numbers, not {len(values)}")
        data = bytearray(argument.size)
        for (offset, type), value in zip(members, values, strict=True):
            size = numbers.size_of(type)
            if isinstance(value, np.generic) and value.nbytes != size:  # as from tuple(an ndarray)
                value = value.item()
            if len(element := self._encode_one(type, size, value, leases)) != size:
                raise InvalidArgument(f"its member at byte {offset} is {type}, so it cannot take {_describe(value)}")
            data[offset : offset + size] = element
        return bytes(data)

    def _encode_one(self, type: str, size: int, value: object, leases: list[object]) -> bytes:
        """`type` is empty if it is not known."""
        if isinstance(value, Array):
            if value.context is not self._context:
                raise InvalidArgument("the array belongs to another session")
            leases.append(value.lease())
            return numbers.encode_address(type, value.address)
        if isinstance(value, np.generic):  # before float, of which np.float64 is one
            return numbers.encode_numpy(type, size, value)
        if isinstance(value, (int, float)):
            return numbers.encode(type, size, value)
        if value is None:
            return bytes(8)
        if isinstance(value, Signal):
            return numbers.encode_address(type, value.lend(self._context, leases))
        if isinstance(value, (bytes, bytearray, memoryview, *_C_BYTES)):
            return bytes(value)
        if isinstance(value, _C_NUMBERS):
            return numbers.encode_numpy(type, size, np.ctypeslib.as_array(value)[()])
        if isinstance(value, np.ndarray):
            if value.ndim or value.dtype.hasobject:
                raise InvalidArgument("a numpy array is in host memory: pass gpu.array(it), or it.tobytes() by value")
            return numbers.encode_numpy(type, size, value[()])
        if isinstance(value, Local):
            raise InvalidArgument("it is no local pointer, so it cannot take a Local: use dynamic_lds")
        hint = ": pass gpu.array(it)" if hasattr(value, "__dlpack__") else ""
        raise InvalidArgument(f"a {value.__class__.__name__} cannot be passed to a kernel{hint}")

    def _infer(self, values: Sequence[object]) -> tuple[tuple[Argument, ...], list[Members]]:
        """For a kernel without metadata: each value keeps its own size, and is aligned as C would."""
        arguments, end = [], 0
        for index, value in enumerate(values):
            if value is None or isinstance(value, (Array, Signal)):
                size = alignment = 8
            elif isinstance(value, np.generic):
                size, alignment = value.nbytes, value.dtype.alignment
            elif isinstance(value, bytes):
                size, alignment = len(value), 1
            elif isinstance(value, _C_BYTES + _C_NUMBERS):
                size, alignment = ctypes.sizeof(value), ctypes.alignment(value)
            else:
                raise InvalidArgument(
                    f"argument {index} of {self._name}: the object has no metadata to give it a size, so pass a "
                    f"numpy scalar, not a {type(value).__name__}"
                )
            end += -end % alignment + size
            arguments.append(Argument("", end - size, size, "by_value", "", 1))
        if end > self._kernarg_bytes:
            raise InvalidArgument(f"{self._name} takes {self._kernarg_bytes} bytes of arguments, but was given {end}")
        return tuple(arguments), [()] * len(arguments)


def _flatten(values: Sequence[object], depth: int = 0) -> Iterator[object]:
    if depth > 16:
        raise InvalidArgument("its tuples are nested more than 16 deep")
    for value in values:
        yield from _flatten(value, depth + 1) if isinstance(value, (tuple, list)) else (value,)


def _guess_vector(size: int, values: list[object]) -> Members:
    """Where the type is not known, a tuple is a vector of what it holds. Three elements may take the room of four."""
    kinds = {value.dtype.name if isinstance(value, np.generic) else type(value).__name__ for value in values}
    step = size // (4 if len(values) == 3 and size % 3 else len(values) or 1)
    if len(kinds) != 1 or step not in (1, 2, 4, 8) or size not in (step * len(values), step * 4):
        raise InvalidArgument(
            f"its type is not known, so a tuple must be numbers of one type that fill its {size} bytes: "
            "build with -g, or pass a ctypes.Structure"
        )
    kind = "float" if "float" in (name := kinds.pop()) else "int"
    return tuple((index * step, name if name == "bfloat16" else f"{kind}{8 * step}") for index in range(len(values)))


def _describe(value: object) -> str:
    if value is None or isinstance(value, (Array, Signal)):
        return "a pointer"
    return f"the {type(value).__name__} given"
