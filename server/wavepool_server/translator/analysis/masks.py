"""Reasons about lane masks. They are Boolean functions of a few others, so truth tables settle every question."""

import math
from functools import cache

from ...ir import graph
from ...ir.graph import Node, binary, choose, constant, node
from ...ir.ops import Op
from ...isa.block import Block
from ..rewrite.folding import is_constant

LOGIC = {Op.AND: int.__and__, Op.OR: int.__or__, Op.XOR: int.__xor__}
_FEW_ATOMS, _FEW_NODES = 10, 40


class TooComplex(Exception):
    pass


@cache
def _columns(count: int) -> list[int]:
    """The table of each atom. That of the nth has runs of 2**n ones and zeros."""
    columns = []
    for n in range(count):
        column = (1 << (1 << n)) - 1
        for doubled in range(n + 1, count):
            column |= column << (1 << doubled)
        columns.append(column)
    return columns


class Tables:
    """Truth tables with the same columns, for masks and BOOLs alike. A mask's is that of any one lane's bit.

    An *atom* is what is not taken apart: whatever is not logic, or comes after the first `nodes`.
    """

    def __init__(self, atoms: int, nodes: float = math.inf) -> None:
        self.every_lane = (1 << (1 << atoms)) - 1
        self.found: dict[Node, int] = {}  # each after its parts
        self.atoms: list[Node] = []
        self._columns, self._budget = _columns(atoms), nodes

    def __call__(self, n: Node) -> int:
        if n not in self.found:
            self._budget -= 1
            self.found[n] = self._table(n)
        return self.found[n]

    def _table(self, n: Node) -> int:
        if n.op in LOGIC and self._budget > 0:
            return LOGIC[n.op](self(n.args[0]), self(n.args[1]))
        if is_constant(n, 0) or is_constant(n, -1):
            return self.every_lane * bool(n.attr)
        if n.op in (Op.BALLOT, Op.LANE_BIT) and self._budget == math.inf:
            return self(n.args[0])
        if len(self.atoms) == len(self._columns):
            raise TooComplex
        self.atoms.append(n)
        return self._columns[len(self.atoms) - 1]

    def substitute(self, table: int, atom: Node, value: Node) -> int:
        """The table with a value in place of an atom. The value takes up atoms only if it matters."""
        column, run = self.found[atom], 1 << self.atoms.index(atom)
        if_set, if_clear = table & column, table >> run & column
        if if_set == if_clear:
            return table
        given = self(value)
        return (if_set | if_set << run) & given | (if_clear | if_clear << run) & ~given


def implies(a: Node, b: Node) -> bool:
    """Whether each lane of `a` is sure to be in `b`."""
    if a is b or is_constant(b, -1):
        return True
    tables = Tables(_FEW_ATOMS, _FEW_NODES)
    try:
        return not tables(a) & ~tables(b)
    except TooComplex:
        return False


def simplify(mask: Node) -> Node:
    """A constant or a part of the mask that equals it, if there is one, as when EXEC is restored."""
    if mask.op not in LOGIC:
        return mask
    tables = Tables(_FEW_ATOMS, _FEW_NODES)
    try:
        *_, wanted = map(tables, (constant(mask.type, 0), constant(mask.type, -1), mask))
    except TooComplex:
        return mask
    return next(n for n, table in tables.found.items() if table == wanted)


def selects(block: Block) -> list[Node]:
    """Those of an instruction's results that the lane's bit of one mask selects. Dual issue can give two."""
    values = (each.value for each in block.vectors.values())
    found = [n for n in values if n.op is Op.SELECT and n.args[0].op is Op.LANE_BIT]
    return [n for n in found if n.args[0] is found[0].args[0]]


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
    if depth and mask.op in LOGIC:
        a, b = (lanes(arg, among, depth - 1) for arg in mask.args)
        # A comparison's result is best kept in the lanes. Otherwise logic is cheaper on the scalar mask.
        if a.op is not Op.LANE_BIT or b.op is not Op.LANE_BIT:
            return binary(mask.op, a, b)
    return node(Op.LANE_BIT, "i1", mask, varying=True)
