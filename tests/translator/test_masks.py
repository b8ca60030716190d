"""Reasoning about lane masks, against evaluating the masks."""

import operator
import random

from wavepool_server.ir.graph import Node, node
from wavepool_server.ir.ops import Op
from wavepool_server.translator.analysis import masks
from wavepool_server.translator.analysis.lane_sets import LaneSets

LOGIC = {Op.AND: operator.and_, Op.OR: operator.or_, Op.XOR: operator.xor}
ATOMS = [Node(Op.PHI, "i32", (), None, False) for _ in range(5)]
# The 32 lanes have every combination of the atoms' bits.
VALUES = {atom: sum((lane >> n & 1) << lane for lane in range(32)) for n, atom in enumerate(ATOMS)}


def draw(r, atoms, depth=3):
    if not depth or r.random() < 0.2:
        return r.choice(atoms)
    return node(r.choice(list(LOGIC)), "i32", draw(r, atoms, depth - 1), draw(r, atoms, depth - 1))


def evaluate(n, values=VALUES):
    return LOGIC[n.op](*(evaluate(arg, values) for arg in n.args)) if n.args else values[n]


def test_implication():
    r = random.Random(1)
    for _ in range(300):
        a, b = draw(r, ATOMS), draw(r, ATOMS)
        assert masks.implies(a, b) == (not evaluate(a) & ~evaluate(b))


def members(sets, lanes):
    """As the bits of a mask."""
    if not lanes.rank:
        return (2**32 - 1) * bool(lanes)
    where = VALUES[sets.atoms[lanes.rank - 1]]
    return where & members(sets, lanes.if_set) | ~where & members(sets, lanes.if_clear)


def test_substitution():
    r = random.Random(2)
    for _ in range(300):
        mask, values, sets = draw(r, ATOMS), {atom: draw(r, ATOMS) for atom in r.sample(ATOMS, 2)}, LaneSets()
        expected = evaluate(mask, VALUES | {atom: evaluate(value) for atom, value in values.items()})
        assert members(sets, sets.substitute(sets(mask), values)) == expected


def test_a_long_chain_of_exits():
    left, gone, sets = (Node(Op.PHI, "i32", (), None, False), node(Op.CONST, "i32", attr=0), LaneSets())
    entered = left
    for _ in range(60):
        leaving = node(Op.AND, "i32", left, Node(Op.PHI, "i32", (), None, False))
        left, gone = node(Op.XOR, "i32", left, leaving), node(Op.OR, "i32", gone, leaving)
    assert sets(left) | sets(gone) is sets(entered)
    assert sets(left) and not sets(left) & sets(gone)
