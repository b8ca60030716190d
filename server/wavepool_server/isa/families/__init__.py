"""The families, one module each. Only these modules know a family or a chip by name; other code asks for a trait."""

from . import cdna1, cdna2, cdna3, cdna4, gcn2, gcn3, gcn5, rdna1, rdna2, rdna3, rdna4, rdna35
from .traits import Architecture, Target

_MODULES = (gcn2, gcn3, gcn5, cdna1, cdna2, cdna3, cdna4, rdna1, rdna2, rdna3, rdna35, rdna4)

# Clients have always been offered these, in this order. The first is what one gets if it names none.
_LEADING = (
    *("gfx942", "gfx90a", "gfx1030", "gfx1100", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"),
    *("gfx1101", "gfx1102", "gfx1103", "gfx9-4-generic", "gfx10-3-generic", "gfx11-generic"),
)

# LLVM has dropped these, so the compiler builds for their generic target.
RETIRED = frozenset({"gfx940", "gfx941"})

FAMILIES: dict[str, Architecture] = {module.ARCHITECTURE.name: module.ARCHITECTURE for module in _MODULES}
_ALL = {target.name: target for module in _MODULES for target in module.TARGETS}
TARGETS: dict[str, Target] = {name: _ALL[name] for name in _LEADING} | _ALL
# The chip that stands for each family in tests and tables.
REPRESENTATIVES: dict[str, Target] = {module.ARCHITECTURE.name: module.TARGETS[0] for module in _MODULES}
