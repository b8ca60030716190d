"""Computes the mask of a comparison such as `threadIdx.x < n` with scalars, where the ids count up across the wave."""

from collections.abc import Sequence

from ...ir import graph
from ...ir.graph import Node, constant
from ...ir.ops import Op
from ...ir.values import I32, I64, U32, U64, Value, maximum, minimum, select


def first_of(ids: Sequence[Node]) -> Node | None:
    """The first lane's, given each chunk's, if every lane has one more than the last."""
    firsts, steps = set[Node](), list[int]()
    for n in ids:
        first, table = n.args if n.op is Op.ADD else (constant("i32", 0), n)
        if table.op is not Op.TABLE:
            return None
        firsts.add(first)
        steps += table.attr
    return firsts.pop() if len(firsts) == 1 and steps == list(range(len(steps))) else None


def compared(predicate: str, first: Node, bound: Node, type: str) -> Node:
    """The lanes whose id stands so to a uniform bound. Ids are far too small to wrap."""
    width = graph.WIDTH[type]
    lane = (Value(bound, I32 if predicate[0] == "s" else U32).to(I64) - Value(first, U32).to(I64)).view(I64)
    if predicate in ("eq", "ne"):
        mask = select(lane.raw < width, U64(1) << lane.raw, 0)
    else:
        count = minimum(maximum(lane + int(predicate[1:] in ("le", "gt")), 0), width).raw
        mask = select(count == 64, U64(-1), (U64(1) << count) - 1) if width == 64 else (U64(1) << count) - 1
    return graph.cast(Op.TRUNC, (~mask if predicate == "ne" or predicate[1] == "g" else mask).node, type)
