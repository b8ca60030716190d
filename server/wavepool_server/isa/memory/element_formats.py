"""The formats that a typed buffer's elements can have, by each family's numbering."""

from typing import NamedTuple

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
_GFX1100_LAYOUTS = LAYOUTS | {"10_11_11": (FLOAT,), "11_11_10": (FLOAT,), "10_10_10_2": (UNORM, SNORM, UINT, SINT)}


class ElementFormat(NamedTuple):
    layout: str
    numeric: int

    @property
    def widths(self) -> list[int]:
        """In bits, from x on."""
        return [int(width) for width in reversed(self.layout.split("_"))]


def _in_order(layouts: dict[str, tuple[int, ...]]) -> dict[int, ElementFormat]:
    return dict(enumerate((ElementFormat(name, numeric) for name in layouts for numeric in layouts[name]), 1))


# As in CDNA's typed instructions; its descriptors have the two parts the other way round.
_CDNA = {
    numeric << 4 | number: ElementFormat(name, numeric)
    for number, name in enumerate(LAYOUTS, 1)
    for numeric in LAYOUTS[name]
}
ELEMENT_FORMATS = {
    "gfx90a": _CDNA,
    "gfx942": _CDNA,
    "gfx1030": _in_order(LAYOUTS),
    "gfx1100": _in_order(_GFX1100_LAYOUTS),
}
