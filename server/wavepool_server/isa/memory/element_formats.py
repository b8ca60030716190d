"""The formats that a typed buffer's elements can have, by each family's numbering."""

from typing import NamedTuple

from ..families.traits import ElementFormats

UNORM, SNORM, USCALED, SSCALED, UINT, SINT, FLOAT = 0, 1, 2, 3, 4, 5, 7
NUMERIC_NAMES = {0: "UNORM", 1: "SNORM", 2: "USCALED", 3: "SSCALED", 4: "UINT", 5: "SINT", 7: "FLOAT"}

_FIXED = (UNORM, SNORM, USCALED, SSCALED, UINT, SINT)
_ANY = (*_FIXED, FLOAT)
_WHOLE = (UINT, SINT, FLOAT)
# Layouts in the order of their numbers, from 1, with what each may hold. A name lists the last component first.
LAYOUTS = {
    "8": _FIXED,
    "16": _ANY,
    "8_8": _FIXED,
    "32": _WHOLE,
    "16_16": _ANY,
    "10_11_11": _ANY,
    "11_11_10": _ANY,
    "10_10_10_2": _FIXED,
    "2_10_10_10": _FIXED,
    "8_8_8_8": _FIXED,
    "32_32": _WHOLE,
    "16_16_16_16": _ANY,
    "32_32_32": _WHOLE,
    "32_32_32_32": _WHOLE,
}
_FEWER_LAYOUTS = LAYOUTS | {"10_11_11": (FLOAT,), "11_11_10": (FLOAT,), "10_10_10_2": (UNORM, SNORM, UINT, SINT)}


class ElementFormat(NamedTuple):
    layout: str
    numeric: int

    @property
    def widths(self) -> list[int]:
        """In bits, from x on."""
        return [int(width) for width in reversed(self.layout.split("_"))]


def _in_order(layouts: dict[str, tuple[int, ...]]) -> dict[int, ElementFormat]:
    return dict(enumerate((ElementFormat(name, numeric) for name in layouts for numeric in layouts[name]), 1))


# As in typed instructions; descriptors have the two parts the other way round.
_IN_TWO_FIELDS = {
    numeric << 4 | number: ElementFormat(name, numeric)
    for number, name in enumerate(LAYOUTS, 1)
    for numeric in LAYOUTS[name]
}
ELEMENT_FORMATS = {
    ElementFormats.TWO_FIELDS: _IN_TWO_FIELDS,
    ElementFormats.SEVEN_BITS: _in_order(LAYOUTS),
    ElementFormats.SIX_BITS: _in_order(_FEWER_LAYOUTS),
}
