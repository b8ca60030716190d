"""Gives instructions that have met extreme operands their rare values, which serve all operands."""

from ...ir.graph import Node
from ...ir.ops import Op
from ...ir.region import Region
from .folding import fold


def provide(region: Region) -> None:
    if any(map(is_unassumed, region.nodes())):
        region.rewrite(lambda n, args: args[1] if is_unassumed(n) else n if args == n.args else fold(n, args))


def is_unassumed(n: Node) -> bool:
    """Whether it is a SELDOM that still has its rare value, and so no assumption."""
    return n.op is Op.SELDOM and n.args[1] is not n.args[2]
