"""Reads functions' parameters from DWARF. On broken input it may raise anything, or not finish."""

from collections.abc import Iterator

from elftools.dwarf.die import DIE
from elftools.dwarf.dwarfinfo import DWARFInfo

from wavepool_server.loader.argument_types import Member, Parameter, members_of
from wavepool_server.loader.dwarf import name_of

_MAX_MEMBERS = 64
_ALIASES = ("DW_TAG_typedef", "DW_TAG_const_type", "DW_TAG_volatile_type", "DW_TAG_restrict_type")
_POINTERS = ("DW_TAG_pointer_type", "DW_TAG_reference_type", "DW_TAG_rvalue_reference_type")
_CLASSES = ("DW_TAG_structure_type", "DW_TAG_class_type")
_BOOLEAN, _COMPLEX, _FLOAT, _SIGNED, _SIGNED_CHARACTER = 2, 3, 4, 5, 6  # DW_ATE_*


class _NotFlat(Exception):
    """A type is no plain list of numbers: it has a union, a bit field, or too many members."""


def functions(dwarf: DWARFInfo) -> dict[int, DIE]:
    """By the address of their code."""
    return {
        entry.attributes["DW_AT_low_pc"].value: entry
        for unit in dwarf.iter_CUs()
        for entry in unit.iter_DIEs()
        if entry.tag == "DW_TAG_subprogram" and "DW_AT_low_pc" in entry.attributes
    }


def parameters(function: DIE) -> Iterator[Parameter]:
    if "DW_AT_abstract_origin" in function.attributes:
        function = function.get_DIE_from_attribute("DW_AT_abstract_origin")
    for child in function.iter_children():
        for entry in child.iter_children() if child.tag == "DW_TAG_GNU_formal_parameter_pack" else [child]:
            if entry.tag == "DW_TAG_formal_parameter":
                declared = _type_of(entry)
                members: list[Member] = []
                try:
                    _flatten(declared, 0, members)
                except _NotFlat:
                    members = [Member(0, "struct")]
                while not name_of(declared) and declared.tag in _ALIASES and "DW_AT_type" in declared.attributes:
                    declared = _type_of(declared)
                yield Parameter(name_of(entry)[:200], name_of(declared)[:200], tuple(members))


def _flatten(entry: DIE, offset: int, into: list[Member]) -> None:
    entry = _without_aliases(entry)
    if entry.tag == "DW_TAG_enumeration_type":
        into.append(Member(offset, f"int{8 * _bytes(entry)}"))
    elif entry.tag in _POINTERS:  # those into LDS and scratch have 32 bits
        into.append(Member(offset, "pointer" if _bytes(entry) == 8 else "uint32"))
    elif named := members_of(name_of(entry)):
        into += (Member(offset + member.offset, member.type) for member in named)
    elif entry.tag == "DW_TAG_base_type":
        into += _base_members(entry, offset)
    elif entry.tag == "DW_TAG_array_type":
        for index in range(_count(entry)):
            _flatten(_type_of(entry), offset + index * _bytes(_type_of(entry)), into)
    elif entry.tag in _CLASSES and "DW_AT_declaration" not in entry.attributes:
        for member in entry.iter_children():
            if member.tag in ("DW_TAG_member", "DW_TAG_inheritance") and "DW_AT_declaration" not in member.attributes:
                if "DW_AT_bit_size" in member.attributes:
                    raise _NotFlat
                _flatten(_type_of(member), offset + member.attributes["DW_AT_data_member_location"].value, into)
    else:
        raise _NotFlat
    if len(into) > _MAX_MEMBERS:
        raise _NotFlat


def _base_members(entry: DIE, offset: int) -> list[Member]:
    encoding, size = entry.attributes["DW_AT_encoding"].value, _bytes(entry)
    if encoding == _COMPLEX:
        return [Member(offset + part, f"float{4 * size}") for part in (0, size // 2)]
    if encoding == _BOOLEAN:
        return [Member(offset, "bool")]
    kind = "float" if encoding == _FLOAT else "int" if encoding in (_SIGNED, _SIGNED_CHARACTER) else "uint"
    return [Member(offset, f"{kind}{8 * size}")]


def _bytes(entry: DIE) -> int:
    entry = _without_aliases(entry)
    if "DW_AT_byte_size" in entry.attributes:
        return int(entry.attributes["DW_AT_byte_size"].value)
    if entry.tag in _POINTERS:
        return 8
    return _bytes(_type_of(entry)) * (_count(entry) if entry.tag == "DW_TAG_array_type" else 1)


def _count(array: DIE) -> int:
    count = 1
    for dimension in array.iter_children():
        count *= dimension.attributes["DW_AT_count"].value if "DW_AT_count" in dimension.attributes else 0
    if count > _MAX_MEMBERS:
        raise _NotFlat
    return count


def _without_aliases(entry: DIE) -> DIE:
    while entry.tag in _ALIASES:
        entry = _type_of(entry)
    return entry


def _type_of(entry: DIE) -> DIE:
    return entry.get_DIE_from_attribute("DW_AT_type")
