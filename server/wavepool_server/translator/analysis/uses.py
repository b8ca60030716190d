"""Finds the values that one block of a region computes for others."""

from collections import defaultdict

from ...ir.graph import Node, walk
from ...ir.ops import Op
from ...ir.region import BasicBlock, Region, State


def outgoing(region: Region) -> dict[BasicBlock, list[Node]]:
    """What each block must compute for those that it dominates, which would otherwise each do so."""
    homes: dict[Node, BasicBlock] = {}
    crossing: dict[Node, None] = {}

    def use(n: Node, block: BasicBlock) -> None:
        before = homes.get(n, block)
        homes[n] = before.common_dominator(block)
        if before is not block:
            crossing[n] = None

    for block in region.blocks:
        for statement in (*block.body, *block.jumps):
            for n in () if isinstance(statement, State) else statement.args:
                use(n, block)
    for n in reversed(walk(homes)):
        for arg in n.args:
            use(arg, homes[n])
    found = defaultdict(list)
    for n in crossing:
        if n.args and n.op not in (Op.SHARE, Op.DWORD):
            found[homes[n]].append(n)
    return found
