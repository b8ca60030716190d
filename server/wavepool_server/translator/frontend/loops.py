"""Simplifies a loop's header, once it is known what its back edges pass to it."""

from collections.abc import Mapping

from ...ir.graph import Node
from ...ir.region import BasicBlock, Guard
from ...isa.block import EXEC
from ..analysis.liveness import Live
from ..rewrite.folding import is_constant
from .registers import is_live


def settle_exec(
    header: BasicBlock, incoming: Mapping[Node, list[Node]], live: Live, guard: Guard | None, wave_size: int
) -> None:
    """If all pass the EXEC that the loop was entered with, the `guard` of that can go. If that is full, so can what
    only inactive lanes would use."""
    held = dict(zip(header.entry.registers, header.entry.args, strict=True))
    halves = range(EXEC, EXEC + wave_size // 32)
    values = {half: set(incoming.get(held[half], [held[half]])) for half in halves if half in held}
    if any(len(each) > 1 for each in values.values()):
        return
    held |= {half: each.pop() for half, each in values.items()}
    if guard:
        header.body.remove(guard)
    if all(half in held and is_constant(held[half], -1) for half in halves):
        live = live._replace(inactive=0)
    header.entry.registers = [each for each in held if is_live(each, live)]
    header.entry.args = [held[each] for each in header.entry.registers]
