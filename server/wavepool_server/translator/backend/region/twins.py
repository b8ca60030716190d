"""Lets the upper half of a wave take what the lower half has loaded, when both read the same places.

RDNA 3's matrix instructions want a copy of their operands in each half, so kernels load them twice from LDS.
"""

from collections.abc import Callable

from ....ir.graph import compare
from ....ir.ops import Op
from ....isa.block import Space
from ..expressions import DWORDS
from ..transfers import Location
from .guards import everywhere
from .parts import Part
from .placement import Level

_LEAST_BYTES = 16  # of a load for which the test costs little


def may_be_alike(part: Part, location: Location, twin: Location, wave_size: int) -> bool:
    transfer = part.transfer
    is_wide = transfer.op is Op.LOAD and transfer.space == Space.LDS and transfer.size >= _LEAST_BYTES
    gathers = location.offsets is not None and twin.offsets is not None
    return is_wide and wave_size == 32 and gathers and location.further == twin.further


def load(scope: Level, at: Location, twin: Location, given: list[str], own: Callable[[Level], list[str]]) -> list[str]:
    """`given` are the twin's dwords, and `own` loads the chunk's if they may differ."""
    assert at.offsets is not None and twin.offsets is not None
    code, same = scope.code, scope(everywhere(compare("eq", at.offsets.node, twin.offsets.node)))
    before, done = code.label, code.fresh()
    code.require(code.let(f"xor i1 {same}, true"), done, "")
    loaded, after = own(scope.inner()), code.label
    code.goto(done)
    code.place(done)
    return [code.let(f"phi {DWORDS} [{a}, %{before}], [{b}, %{after}]") for a, b in zip(given, loaded, strict=True)]
