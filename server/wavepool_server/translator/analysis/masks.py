"""Reasons about lane masks. They are Boolean functions of a few others, so truth tables settle every question."""

from ...ir import graph
from ...ir.graph import Node, binary, choose, constant, node
from ...ir.ops import Op
from ..rewrite.folding import is_constant

_LOGIC = {Op.AND: int.__and__, Op.OR: int.__or__, Op.XOR: int.__xor__}
_MOST_ATOMS, _MOST_NODES = 10, 40
EVERY_LANE = (1 << (1 << _MOST_ATOMS)) - 1
_COLUMNS = [EVERY_LANE // ((1 << (1 << n)) + 1) for n in range(_MOST_ATOMS)]


def _tables(*masks: Node) -> dict[Node, int] | None:
    """The truth table of each mask and of its parts, unless they are too many. Parts come first."""
    tables: dict[Node, int] = {}
    columns, budget = list(_COLUMNS), _MOST_NODES

    def visit(n: Node) -> int:
        nonlocal budget
        if n not in tables:
            budget -= 1
            if n.op in _LOGIC and budget > 0:
                tables[n] = _LOGIC[n.op](visit(n.args[0]), visit(n.args[1]))
            elif is_constant(n, 0) or is_constant(n, -1):
                tables[n] = EVERY_LANE * bool(n.attr)
            else:
                tables[n] = columns.pop()
        return tables[n]

    try:
        for mask in masks:
            visit(mask)
    except IndexError:
        return None
    return tables


class TooComplex(Exception):
    pass


class Tables:
    """Truth tables with the same columns, for masks and BOOLs alike. A mask's is that of any one lane's bit."""

    def __init__(self) -> None:
        self._tables: dict[Node, int] = {}
        self._columns = list(_COLUMNS)

    def __call__(self, n: Node) -> int:
        if n not in self._tables:
            self._tables[n] = self._table(n)
        return self._tables[n]

    def _table(self, n: Node) -> int:
        if n.op in _LOGIC:
            return _LOGIC[n.op](self(n.args[0]), self(n.args[1]))
        if is_constant(n, 0) or is_constant(n, -1):
            return EVERY_LANE * bool(n.attr)
        if n.op in (Op.BALLOT, Op.LANE_BIT):
            return self(n.args[0])
        if not self._columns:
            raise TooComplex
        return self._columns.pop()


def implies(a: Node, b: Node) -> bool:
    """Whether each lane of `a` is sure to be in `b`."""
    if a is b or is_constant(b, -1):
        return True
    tables = _tables(a, b)
    return tables is not None and not tables[a] & ~tables[b]


def simplify(mask: Node) -> Node:
    """A constant or a part of the mask that equals it, if there is one, as when EXEC is restored."""
    tables = _tables(constant(mask.type, 0), constant(mask.type, -1), mask) if mask.op in _LOGIC else None
    return next(n for n, table in tables.items() if table == tables[mask]) if tables else mask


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
    if depth and mask.op is Op.SELECT and all(arg.op is Op.CONST for arg in mask.args[1:]):
        return choose(mask.args[0], *(lanes(arg, among, 0) for arg in mask.args[1:]))
    if depth and mask.op in _LOGIC:
        a, b = (lanes(arg, among, depth - 1) for arg in mask.args)
        # A comparison's result is best kept in the lanes. Otherwise logic is cheaper on the scalar mask.
        if a.op is not Op.LANE_BIT or b.op is not Op.LANE_BIT:
            return binary(mask.op, a, b)
    return node(Op.LANE_BIT, "i1", mask, varying=True)
