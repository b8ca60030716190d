"""Keeps denormals out of a product in the lanes that discard it.

Math libraries scale a result that may underflow by a factor such as `1 << n`, taken as a float. They do so in all
lanes and choose afterwards. Intel's cores take over a hundred cycles for a product in which any lane has a denormal.
"""

from ...ir import graph
from ...ir.graph import Node
from ...ir.ops import Op
from .folding import fold


def confined(condition: Node, *sides: Node) -> tuple[Node, ...]:
    """The arguments of a select, whose value stays the same."""
    return condition, *(_only_where(condition, side, holds=not number) for number, side in enumerate(sides))


def _only_where(condition: Node, n: Node, *, holds: bool) -> Node:
    if n.op is not Op.BITCAST or (product := n.args[0]).op is not Op.FMUL or not condition.varying:
        return n

    def harmless(factor: Node) -> Node:
        sides = factor, graph.constant(factor.type, 0)
        return graph.choose(condition, *(sides if holds else sides[::-1])) if _is_shifted_bit(factor) else factor

    return fold(n, (fold(product, tuple(map(harmless, product.args))),))


def _is_shifted_bit(n: Node) -> bool:
    return n.op is Op.BITCAST and n.args[0].op is Op.SHL and n.args[0].args[0].op is Op.CONST
