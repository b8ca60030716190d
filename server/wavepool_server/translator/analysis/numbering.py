"""Gives one number to computations that have the same bits, however the compiler has chosen to write them.

They may differ in the order of operands, in how bits are viewed, in whether a sign is changed by a modifier or by
logic, and in whether logic and selects are done on 64 bits or on each half.
"""

from functools import cache

from ...ir import graph
from ...ir.graph import WIDTH, Node, binary, constant
from ...ir.ops import Op

_COMMUTATIVE = frozenset((Op.ADD, Op.MUL, Op.AND, Op.OR, Op.XOR, Op.FADD, Op.FMUL, Op.FMA))
_MIRRORED = {"ogt": "olt", "oge": "ole"}
_BY_HALVES = (Op.AND, Op.OR, Op.XOR, Op.SELECT, Op.PACK, Op.CONST)


class Numbering:
    def __init__(self) -> None:
        self._keys: dict[object, int] = {}
        self._number, self._plain, self._halves = cache(self._find), cache(self._simplify), cache(self._split)

    def __call__(self, n: Node) -> int:
        return self._number(self._plain(n))

    def _find(self, n: Node) -> int:
        op, args, attribute = n.op, n.args[::2] if n.op is Op.SELDOM else n.args, n.attr
        if WIDTH[n.type] == 64 and op in _BY_HALVES:
            op, args, attribute = Op.PACK, self._halves(n), None
            if (args[0].op, args[1].op) == (Op.LOW, Op.HIGH) and args[0].args == args[1].args:
                return self(args[0].args[0])
        numbers = list(map(self, args))
        if op in _COMMUTATIVE:
            numbers[:2] = sorted(numbers[:2])
        elif op is Op.FCMP and attribute in _MIRRORED:
            numbers, attribute = numbers[::-1], _MIRRORED[attribute]
        key = (op, WIDTH[n.type], attribute, *numbers) if numbers or op is Op.CONST else n
        return self._keys.setdefault(key, len(self._keys))

    def _simplify(self, n: Node) -> Node:
        """The same bits, with no bitcast outermost, and with logic for a change of sign."""
        if n.op is Op.BITCAST:
            return self._plain(n.args[0])
        if n.op in (Op.LOW, Op.HIGH) and (whole := self._plain(n.args[0])).op in _BY_HALVES:
            return self._plain(self._halves(whole)[n.op is Op.HIGH])
        sign = 1 << WIDTH[n.type] - 1
        if n.op in (Op.FABS, Op.FNEG):
            op, mask = (Op.AND, sign - 1) if n.op is Op.FABS else (Op.XOR, sign)
        elif n.op in (Op.AND, Op.XOR) and n.args[1].op is Op.CONST:  # which may fold with a change of sign
            op, mask = n.op, n.args[1].attr
        else:
            return n
        bits = _bits(self._plain(n.args[0]))
        folded = binary(op, bits, constant(bits.type, mask))
        return folded if folded.op is op else self._plain(folded)

    def _split(self, n: Node) -> tuple[Node, ...]:
        """The lower and upper halves of any 64 bits."""
        n = self._plain(n)
        if n.op is Op.SELECT:
            return tuple(graph.choose(n.args[0], *each) for each in zip(*map(self._halves, n.args[1:]), strict=True))
        if n.op in (Op.AND, Op.OR, Op.XOR):
            return tuple(binary(n.op, *each) for each in zip(*map(self._halves, n.args), strict=True))
        return graph.low(_bits(n)), graph.high(_bits(n))


def _bits(n: Node) -> Node:
    return graph.cast(Op.BITCAST, n, f"i{WIDTH[n.type]}")
