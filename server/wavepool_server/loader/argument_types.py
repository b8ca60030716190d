"""The types of a kernel's arguments, so that a client can turn its numbers into them.

The metadata has types only for OpenCL. A C++ kernel's mangled name has them too, but says nothing of what is inside a
class or behind a dependent name. DWARF has everything, and costs the most to read, so it is asked last.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from wavepool_server.loader.code_object import Argument, Kernel


class Member(NamedTuple):
    """One number in an argument. The protocol's `Member` lists the types."""

    offset: int
    type: str


class Parameter(NamedTuple):
    name: str
    type_name: str
    members: tuple[Member, ...]  # Empty if the type is not known.


_SPELLINGS = {
    "bool": "bool|_Bool",
    "int8": "char|signed char",
    "uint8": "uchar|unsigned char|char8_t|std::byte",
    "int16": "short",
    "uint16": "ushort|unsigned short|char16_t",
    "int32": "int|wchar_t",
    "uint32": "uint|unsigned int|char32_t",
    "int64": "long|long long",
    "uint64": "ulong|unsigned long|unsigned long long",
    "int128": "__int128",
    "uint128": "unsigned __int128",
    "float16": "half|__half|__half_raw|_Float16|__fp16|c10::Half",
    "bfloat16": "__bf16|std::bfloat16_t|__hip_bfloat16|hip_bfloat16|c10::BFloat16",
    "float32": "float",
    "float64": "double|long double",
    "float8_e4m3fn": "__hip_fp8_e4m3|c10::Float8_e4m3fn",
    "float8_e5m2": "__hip_fp8_e5m2|c10::Float8_e5m2",
    "float8_e4m3fnuz": "__hip_fp8_e4m3_fnuz|c10::Float8_e4m3fnuz",
    "float8_e5m2fnuz": "__hip_fp8_e5m2_fnuz|c10::Float8_e5m2fnuz",
}
_SCALARS = {spelling: type for type, spellings in _SPELLINGS.items() for spelling in spellings.split("|")}
_FIXED_VECTORS = {"dim3": ("uint", 3), "__half2": ("half", 2), "__hip_bfloat162": ("__bf16", 2)}
_VECTOR = re.compile(
    r"HIP_vector_type<(?P<hip>[^,]+), (?:\(unsigned int\))?(\d)U?>"
    r"|(?P<clang>.+) __vector\((\d{1,2})\)"
    r"|(?P<opencl>[a-z]+)(\d{1,2})"
)
_COMPLEX = re.compile(r"(?:std|c10)::(?:__1::)?complex<(\w+)>|(\w+) (?:_Complex|complex)")


def parameters(kernel: Kernel, from_dwarf: Callable[[int], Sequence[Parameter]]) -> list[Parameter]:
    """One for each explicit argument. `from_dwarf` gives the parameters of the function at an address."""
    arguments = [argument for argument in kernel.arguments if not argument.hidden]
    mangled = _parameter_types(kernel.demangled)
    found = [
        _spelt(argument, argument.type_name or (mangled[index] if len(mangled) == len(arguments) else ""))
        for index, argument in enumerate(arguments)
    ]
    if all(each.members or argument.kind != "by_value" for each, argument in zip(found, arguments, strict=True)):
        return found
    described = from_dwarf(kernel.entry)
    if len(described) != len(arguments):
        return found
    return [
        Parameter(
            known.name or more.name,
            known.type_name or more.type_name,
            known.members or _fitting(more.members, argument),
        )
        for known, more, argument in zip(found, described, arguments, strict=True)
    ]


def members_of(type_name: str) -> tuple[Member, ...]:
    """For a scalar or vector type that is known by its name."""
    element, count = _FIXED_VECTORS.get(type_name, (type_name, 1))
    if vector := _COMPLEX.fullmatch(type_name):
        element, count = vector[1] or vector[2], 2
    elif element not in _SCALARS and (vector := _VECTOR.fullmatch(type_name)):
        element, digits = filter(None, vector.groups())
        count = int(digits)
    type = _SCALARS.get(element)
    return tuple(Member(index * _size(type), type) for index in range(count)) if type else ()


def _spelt(argument: Argument, type_name: str) -> Parameter:
    return Parameter(argument.name, type_name, _fitting(members_of(type_name[:200]), argument))


def _fitting(members: tuple[Member, ...], argument: Argument) -> tuple[Member, ...]:
    """Hand-written metadata may contradict itself, and then its sizes are what counts."""
    end = max((member.offset + _size(member.type) for member in members), default=0)
    fits = end == argument.size if len(members) == 1 and members[0].type != "struct" else end <= argument.size
    return members if fits and argument.kind == "by_value" else ()


def _size(type: str) -> int:
    bits = re.search(r"\d+", type)
    return int(bits[0]) // 8 if bits else {"bool": 1, "pointer": 8, "struct": 0}[type]


def _parameter_types(signature: str) -> list[str]:
    """The comma-separated parts of the parentheses that a demangled name ends with."""
    types: list[str] = []
    depth, end = 0, len(signature) - 1
    for at in reversed(range(len(signature) if signature.endswith(")") else 0)):
        depth += (signature[at] in ")>]}") - (signature[at] in "(<[{")
        if not depth or (depth == 1 and signature[at] == ","):
            types.append(signature[at + 1 : end].strip())
            end = at
        if not depth:
            return types[::-1]
    return []
