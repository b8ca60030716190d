"""The types of a program's variables, from DWARF."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from elftools.dwarf.die import DIE

from wavepool_server.isa.block import PRIVATE_APERTURE, SHARED_APERTURE
from wavepool_server.loader.dwarf import inherited, name_of, number_of

_QUALIFIERS = {"DW_TAG_const_type": "const ", "DW_TAG_volatile_type": "volatile ", "DW_TAG_restrict_type": ""}
_ALIASES = ("DW_TAG_typedef", "DW_TAG_atomic_type", *_QUALIFIERS)
_REFERENCES = ("DW_TAG_reference_type", "DW_TAG_rvalue_reference_type")
_RECORDS = ("DW_TAG_structure_type", "DW_TAG_class_type", "DW_TAG_union_type")
_ENCODINGS = {1: "u", 2: "b", 3: "c", 4: "f", 5: "i", 6: "i", 7: "u", 8: "u", 16: "u"}  # DW_ATE_*, as numpy's kinds
_NUMBERS = {"b1", "c8", "c16", "f2", "f4", "f8", *(kind + size for kind in "iu" for size in "1248")}
_ADDRESS_SPACE = ("DW_AT_address_class", "DW_AT_LLVM_address_space", 0x3E15)
# Pointers into LDS and scratch have 32 bits. Older compilers number LDS 2.
_APERTURES = {2: SHARED_APERTURE, 3: SHARED_APERTURE, 5: PRIVATE_APERTURE}


class Kind(enum.Enum):
    NUMBER = enum.auto()
    BFLOAT = enum.auto()
    POINTER = enum.auto()
    REFERENCE = enum.auto()
    ARRAY = enum.auto()
    RECORD = enum.auto()
    OPAQUE = enum.auto()  # void, a function, or declared only


class Member(NamedTuple):
    name: str
    offset: int
    type: Type
    bits: range | None = None  # of a bit field, counted from `offset`


@dataclass(eq=False)
class Type:
    kind: Kind
    name: str
    size: int = 0
    dtype: str = ""  # numpy's code for a number or pointer
    count: int = 0  # of an array
    aperture: int = 0  # the upper half of the flat address that a 32-bit pointer stands for
    members: list[Member] = field(default_factory=list)
    enumerators: dict[int, str] = field(default_factory=dict)
    find_target: Callable[[], Type] = lambda: VOID  # late, since types refer to themselves

    @cached_property
    def target(self) -> Type:
        """What it points to, or an array's element."""
        return self.find_target()

    def pointer(self) -> Type:
        return Type(Kind.POINTER, f"{self.name} *", 8, "u8", find_target=lambda: self)

    def array(self, count: int) -> Type:
        base, bracket, rest = self.name.partition("[")
        name = f"{base}[{count}]{bracket}{rest}"
        return Type(Kind.ARRAY, name, count * self.size, count=count, find_target=lambda: self)


VOID: Type = Type(Kind.OPAQUE, "void")
LONG = Type(Kind.NUMBER, "long", 8, "i8")
_UNSIGNED = Type(Kind.NUMBER, "unsigned int", 4, "u4")
DIM3 = Type(Kind.RECORD, "dim3", 12, members=[Member(axis, 4 * n, _UNSIGNED) for n, axis in enumerate("xyz")])


def type_of(entry: DIE) -> Type:
    """Of a variable, member or derived type."""
    holder = inherited(entry, "DW_AT_type")
    return _read(holder.get_DIE_from_attribute("DW_AT_type")) if holder else VOID


def _read(entry: DIE) -> Type:
    name, size = name_of(entry), number_of(entry, "DW_AT_byte_size")
    if entry.tag in _ALIASES:
        named = type_of(entry)
        named = named if named is not VOID else Type(Kind.OPAQUE, "void")
        named.name = name or _QUALIFIERS.get(str(entry.tag), "") + named.name
        return named
    if entry.tag == "DW_TAG_base_type":
        dtype = f"{_ENCODINGS.get(number_of(entry, 'DW_AT_encoding'), '')}{size}"
        if name == "__bf16":
            return Type(Kind.BFLOAT, name, size)
        return Type(Kind.NUMBER, name, size, dtype) if dtype in _NUMBERS else Type(Kind.OPAQUE, name, size)
    if entry.tag == "DW_TAG_enumeration_type":
        dtype = type_of(entry).dtype or f"u{size}"
        names = {number_of(each, "DW_AT_const_value"): name_of(each) for each in entry.iter_children()}
        return Type(Kind.NUMBER if dtype in _NUMBERS else Kind.OPAQUE, name or "enum", size, dtype, enumerators=names)
    if entry.tag == "DW_TAG_pointer_type" or entry.tag in _REFERENCES:
        return _pointer(entry, size)
    if entry.tag == "DW_TAG_array_type":
        array = type_of(entry)
        for dimension in reversed(list(entry.iter_children())):
            array = array.array(
                number_of(dimension, "DW_AT_count") or number_of(dimension, "DW_AT_upper_bound", -1) + 1
            )
        array.size = max(array.size, size)  # a vector of three has room for four
        return array
    if entry.tag in _RECORDS and "DW_AT_declaration" not in entry.attributes:
        return Type(Kind.RECORD, name or "struct", size, members=list(_members(entry)))
    return Type(Kind.OPAQUE, name or "function", size)


def _pointer(entry: DIE, size: int) -> Type:
    space = max(number_of(entry, key) for key in _ADDRESS_SPACE)
    aperture = PRIVATE_APERTURE if (space, size) == (1, 4) else _APERTURES.get(space, 0)
    size, is_reference = 4 if aperture else 8, entry.tag in _REFERENCES
    return Type(
        Kind.REFERENCE if is_reference else Kind.POINTER,
        _spelling(entry),
        size,
        f"u{size}",
        aperture=aperture,
        find_target=lambda: type_of(entry),
    )


def _spelling(entry: DIE) -> str:
    """A type's name, found without reading any members."""
    if name := name_of(entry):
        return name
    inner = _spelling(entry.get_DIE_from_attribute("DW_AT_type")) if "DW_AT_type" in entry.attributes else "void"
    if entry.tag == "DW_TAG_pointer_type" or entry.tag in _REFERENCES:
        return f"{inner} {'&' if entry.tag in _REFERENCES else '*'}"
    suffixes = {"DW_TAG_array_type": "[]", "DW_TAG_subroutine_type": "()"}
    return (
        "struct"
        if entry.tag in _RECORDS
        else _QUALIFIERS.get(str(entry.tag), "") + inner + suffixes.get(str(entry.tag), "")
    )


def _members(record: DIE) -> Iterator[Member]:
    """Those of base classes and anonymous members stand among its own."""
    for entry in record.iter_children():
        if entry.tag not in ("DW_TAG_member", "DW_TAG_inheritance") or "DW_AT_declaration" in entry.attributes:
            continue
        if "DW_AT_virtuality" in entry.attributes:  # where a virtual base lies is known only at run time
            continue
        name, type, offset = name_of(entry), type_of(entry), number_of(entry, "DW_AT_data_member_location")
        if width := number_of(entry, "DW_AT_bit_size"):
            first = number_of(entry, "DW_AT_data_bit_offset")
            if "DW_AT_bit_offset" in entry.attributes:  # counted from the top of its storage unit
                unit = 8 * number_of(entry, "DW_AT_byte_size", type.size)
                first = 8 * offset + unit - number_of(entry, "DW_AT_bit_offset") - width
            if name:
                yield Member(name, first // 8, type, range(first % 8, first % 8 + width))
        elif name:
            yield Member(name, offset, type)
        else:
            yield from (member._replace(offset=offset + member.offset) for member in type.members)
