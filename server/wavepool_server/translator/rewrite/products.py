"""Gathers the sums of products in a matrix instruction's meaning into one MATMUL.

Each sum keeps its fused multiply-adds and their order, so the bits are those of the meaning.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ...ir.graph import Node, node, walk
from ...ir.ops import Kind, Op
from ..host import CHUNK
from .narrowing import rebuild

_FEWEST_SUMS = 4


class Factor(NamedTuple):
    operand: int  # which argument of the MATMUL
    lanes: tuple[int, ...]  # from which each lane reads it


Sums = tuple[tuple[tuple[Factor, Factor], ...], ...]
"""The attribute of a MATMUL: the terms of each sum. Its last arguments are what the sums start from."""


def gather(values: Sequence[Node], wave_size: int) -> tuple[list[Node], Node | None]:
    """The same values, computed from the rows of a MATMUL if they allow it; and that MATMUL."""
    nodes = walk(values)
    steps = dict.fromkeys(n for n in nodes if n.op is Op.FMA and n.type == "float" and n.args[0].op is Op.AT)
    partial = {n.args[2] for n in steps}
    totals = [n for n in steps if n not in partial]
    operands: dict[Node, int] = {}

    def factor(n: Node) -> Factor:
        if n.op is Op.AT and n.args[1].op is Op.TABLE:
            return Factor(operands.setdefault(n.args[0].args[0], len(operands)), n.args[1].attr)
        return Factor(operands.setdefault(n, len(operands)), tuple(range(wave_size)))

    sums, starts = [], []
    for n in totals:
        terms: list[tuple[Factor, Factor]] = []
        while n in steps:
            terms.insert(0, (factor(n.args[0]), factor(n.args[1])))
            n = n.args[2]
        sums.append(tuple(terms))
        starts.append(n)
    lanewise = not any(n.op.kind is Kind.ACROSS or n.op is Op.ACTIVE for n in walk([*operands, *starts]))
    plain = all(map(_is_plain, {each.lanes for terms in sums for term in terms for each in term}))
    if len(sums) < _FEWEST_SUMS or len(set(map(len, sums))) > 1 or not (lanewise and plain):
        return list(values), None

    product = node(Op.MATMUL, "float", *operands, *starts, attr=tuple(sums), varying=False)
    done = {total: row(product, number) for number, total in enumerate(totals)}
    for n in walk(values, done):
        done[n] = rebuild(n, tuple(done[arg] for arg in n.args)) if n.args else n
    return [done[n] for n in values], product


def row(product: Node, number: int) -> Node:
    return node(Op.ROW, product.type, product, attr=number, varying=True)


def _is_plain(lanes: tuple[int, ...]) -> bool:
    """Whether each chunk reads one lane, or a run of them."""
    chunks = (lanes[first : first + CHUNK] for first in range(0, len(lanes), CHUNK))
    return all(len(set(each)) == 1 or each == tuple(range(each[0], each[0] + CHUNK)) for each in chunks)
