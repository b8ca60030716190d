"""Reasons about lane masks, and turns them into BOOLs."""

from contextlib import suppress
from functools import lru_cache

from ...ir import graph
from ...ir.graph import Node, binary, choose, constant, node
from ...ir.ops import Op
from ...isa.block import Block
from ..rewrite.folding import ballot, is_constant
from .lane_sets import LOGIC, LaneSets, TooComplex

_FEW_NODES = 40


@lru_cache(256)
def implies(a: Node, b: Node) -> bool:
    """Whether each lane of `a` is sure to be in `b`."""
    if a is b or is_constant(b, -1):
        return True
    with suppress(TooComplex):
        sets = LaneSets(_FEW_NODES)
        return sets(a) & sets(b) is sets(a)
    return False


def simplify(mask: Node) -> Node:
    """A constant or a part of the mask that equals it, if there is one, as when EXEC is restored."""
    if mask.op in LOGIC:
        with suppress(TooComplex):
            sets = LaneSets(_FEW_NODES)
            *_, wanted = map(sets, (constant(mask.type, 0), constant(mask.type, -1), mask))
            return next(n for n, lanes in sets.found.items() if lanes is wanted and n.type == mask.type)
    return mask


def selects(block: Block) -> list[Node]:
    """Those of an instruction's results that the lane's bit of one mask selects. Dual issue can give two."""
    values = (each.value for each in block.vectors.values())
    found = [n for n in values if n.op is Op.SELECT and n.args[0].op is Op.LANE_BIT]
    return [n for n in found if n.args[0] is found[0].args[0]]


def of_lanes(condition: Node, type: str) -> Node:
    """The mask of a BOOL, from those that `lanes` has made it of."""
    if condition.op in LOGIC:
        return binary(condition.op, *(of_lanes(arg, type) for arg in condition.args))
    return ballot(condition, type)


def lanes(mask: Node, among: Node | None = None, depth: int = 4) -> Node:
    """Each lane's bit as a BOOL, which need only be right in the lanes of `among`."""
    if is_constant(mask, 0) or is_constant(mask, -1):
        return constant("i1", mask.attr)
    if among is not None and implies(among, mask):
        return constant("i1", 1)
    if mask.op is Op.BALLOT:
        return mask.args[0]
    if mask.op is Op.CONST:
        bits = tuple(mask.attr >> lane & 1 for lane in range(graph.WIDTH[mask.type]))
        return graph.compare("ne", node(Op.TABLE, "i32", attr=bits, varying=True), constant("i32", 0))
    if depth and mask.op is Op.SELECT and all(arg.op is Op.CONST or arg is among for arg in mask.args[1:]):
        return choose(mask.args[0], *(lanes(arg, among, 0) for arg in mask.args[1:]))
    if depth and mask.op in LOGIC:
        a, b = (lanes(arg, among, depth - 1) for arg in mask.args)
        # A comparison's result is best kept in the lanes. Otherwise logic is cheaper on the scalar mask.
        if a.op is not Op.LANE_BIT or b.op is not Op.LANE_BIT:
            return binary(mask.op, a, b)
    return node(Op.LANE_BIT, "i1", mask, varying=True)
