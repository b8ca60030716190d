"""Truth tables of lane masks, against evaluating the masks."""

import operator
import random

from wavepool_server.ir.graph import Node, node
from wavepool_server.ir.ops import Op
from wavepool_server.translator.analysis import masks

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


def test_substitution():
    r = random.Random(2)
    for _ in range(300):
        atom, *others = r.sample(ATOMS, len(ATOMS))
        mask, value, tables = draw(r, ATOMS), draw(r, others), masks.Tables(len(ATOMS))
        columns = {each: tables(each) for each in ATOMS}
        table = tables.substitute(tables(mask), atom, value)
        assert table == evaluate(mask, columns | {atom: evaluate(value, columns)})
