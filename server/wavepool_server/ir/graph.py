"""The expression graph beneath `values`: nodes, sharing of equal ones, and integer folding."""

from __future__ import annotations

import operator
from collections.abc import Callable, Container, Iterable, Iterator
from typing import Any, TypeAlias

from .ops import Op, Operation

WIDTH = {"i1": 1, "i8": 8, "i16": 16, "i32": 32, "i64": 64, "half": 16, "float": 32, "double": 64}
_ONES = {type: (1 << width) - 1 for type, width in WIDTH.items()}
Attribute: TypeAlias = Any  # the table of operations says what each one's is


class Node:
    """One operation. A varying node has a value per lane; others have one."""

    __slots__ = ("args", "attr", "op", "type", "varying")

    def __init__(self, op: Operation, type: str, args: tuple[Node, ...], attr: Attribute, varying: bool) -> None:
        self.op, self.type, self.args, self.attr, self.varying = op, type, args, attr, varying

    def __repr__(self) -> str:
        return f"<{self.op} {self.type} {'' if self.attr is None else self.attr}>"


_shared: dict[tuple[object, ...], Node] = {}
wholes: dict[tuple[Node, Node], Node] = {}
"""The 64-bit values that pairs of dwords have been found to be."""
_varies = operator.attrgetter("varying")


def forget() -> None:
    """Drop the table of shared nodes. Existing nodes stay valid."""
    _shared.clear()
    wholes.clear()


def node(op: Operation, type: str, *args: Node, attr: Attribute = None, varying: bool | None = None) -> Node:
    """The one node for this pure operation, as written."""
    key = (op, type, args, attr)
    found = _shared.get(key)
    if found is None:
        found = _shared[key] = Node(op, type, args, attr, any(map(_varies, args)) if varying is None else varying)
    return found


def walk(roots: Iterable[Node], known: Container[Node] = ()) -> list[Node]:
    """Each node that the roots need, once and after its arguments. It stops at `known` ones."""
    found: list[Node] = []
    seen: set[Node] = set()
    path: list[tuple[Node, Iterator[Node]]] = []  # each with the siblings that follow it
    rest = iter(roots)
    while True:
        for n in rest:
            if n not in seen and n not in known:
                seen.add(n)
                if not n.args:
                    found.append(n)
                    continue
                path.append((n, rest))
                rest = iter(n.args)
                break
        else:
            if not path:
                return found
            n, rest = path.pop()
            found.append(n)


def ones(type: str) -> int:
    return _ONES[type]


def constant(type: str, bits: int) -> Node:
    bits &= _ONES[type]
    return _shared.get((Op.CONST, type, (), bits)) or node(Op.CONST, type, attr=bits)


def signed(n: Node) -> int:
    """A constant's two's-complement value."""
    bits: int = n.attr
    return bits - (bits >> (WIDTH[n.type] - 1) << WIDTH[n.type])


def constant_term(n: Node) -> tuple[Node, int]:
    """An integer as a value plus a signed constant."""
    return (n.args[0], signed(n.args[1])) if n.op is Op.ADD and n.args[1].op is Op.CONST else (n, 0)


_ARITHMETIC: dict[Operation, Callable[[int, int], int]] = {
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.MUL: operator.mul,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.XOR: operator.xor,
    Op.SHL: operator.lshift,
    Op.LSHR: operator.rshift,
    Op.ASHR: operator.rshift,
}
_MIRROR = str.maketrans("lg", "gl")
_ASSOCIATIVE = frozenset((Op.ADD, Op.MUL, Op.AND, Op.OR, Op.XOR))


def binary(op: Operation, a: Node, b: Node) -> Node:
    """An integer operation. A constant ends up as the second argument."""
    type = a.type
    if a.op is Op.CONST:
        if b.op is Op.CONST:
            return constant(type, _ARITHMETIC[op](signed(a) if op is Op.ASHR else a.attr, b.attr))
        if op in _ASSOCIATIVE:
            a, b = b, a
    if b.op is Op.CONST:
        if _two_constants(a):
            return choose(a.args[0], binary(op, a.args[1], b), binary(op, a.args[2], b))
        if op is Op.SUB:
            return binary(Op.ADD, a, constant(type, -b.attr))
        if b.attr == 0:
            return b if op in (Op.AND, Op.MUL) else a
        if b.attr == ones(type) and op in (Op.AND, Op.OR):
            return a if op is Op.AND else b
        if op is Op.MUL and b.attr.bit_count() == 1:
            return binary(Op.SHL, a, constant(type, b.attr.bit_length() - 1))
        if op in _ASSOCIATIVE and a.op == op and a.args[1].op is Op.CONST:
            return binary(op, a.args[0], binary(op, a.args[1], b))
        if op is Op.LSHR and type == "i64" and b.attr == 32:
            return cast(Op.ZEXT, high(a), "i64")
    elif a is b and op in (Op.AND, Op.OR):
        return a
    return node(op, type, a, b)


def compare(predicate: str, a: Node, b: Node) -> Node:
    """An integer comparison: eq, ne, or u or s before lt, le, gt, ge."""
    if a.op is b.op is Op.CONST:
        x, y = (signed(a), signed(b)) if predicate[0] == "s" else (a.attr, b.attr)
        return constant("i1", getattr(operator, predicate[-2:])(x, y))
    if b.op is Op.CONST and _two_constants(a):
        return choose(a.args[0], compare(predicate, a.args[1], b), compare(predicate, a.args[2], b))
    if predicate == "ne" and b.op is Op.CONST and b.attr == 0 and a.op is Op.ZEXT and a.args[0].type == "i1":
        return a.args[0]
    return node(Op.ICMP, "i1", a, b, attr=predicate)


def varying_first(comparison: Node) -> tuple[str, Node, Node]:
    """The predicate and operands of an integer comparison, turned round unless the first varies."""
    a, b = comparison.args
    return (comparison.attr, a, b) if a.varying else (comparison.attr.translate(_MIRROR), b, a)


def choose(condition: Node, a: Node, b: Node) -> Node:
    if condition.op is Op.CONST:
        return a if condition.attr else b
    if a is b or (a.op is b.op is Op.CONST and a.attr == b.attr):
        return a
    if a.op is b.op is Op.CONST and a.type == "i1":
        return condition if a.attr else binary(Op.XOR, condition, constant("i1", 1))
    return node(Op.SELECT, a.type, condition, a, b)


def _two_constants(n: Node) -> bool:
    """Arithmetic on a choice between constants is done on each, which costs nothing."""
    return n.op is Op.SELECT and n.args[1].op is n.args[2].op is Op.CONST


def cast(op: Operation, a: Node, type: str) -> Node:
    """A conversion. Those between integers, and bitcasts, are folded."""
    if a.type == type:
        return a
    if a.op is Op.CONST and op in (Op.ZEXT, Op.SEXT, Op.TRUNC, Op.BITCAST):
        return constant(type, signed(a) if op is Op.SEXT else a.attr)
    if op == a.op and op in (Op.BITCAST, Op.ZEXT, Op.SEXT):
        return cast(op, a.args[0], type)
    if op is Op.TRUNC:
        if a.op in (Op.ZEXT, Op.SEXT):
            inner = a.args[0]
            return cast(a.op if WIDTH[inner.type] < WIDTH[type] else op, inner, type)
        if a.type == "i64":
            return cast(op, low(a), type)
    return node(op, type, a)


def low(a: Node) -> Node:
    if a.op is Op.CONST:
        return constant("i32", a.attr)
    if a.op in (Op.ZEXT, Op.SEXT):
        return cast(a.op, a.args[0], "i32")
    return a.args[0] if a.op is Op.PACK else node(Op.LOW, "i32", a)


def high(a: Node) -> Node:
    if a.op is Op.CONST:
        return constant("i32", a.attr >> 32)
    if a.op is Op.ZEXT:
        return constant("i32", 0)
    return a.args[1] if a.op is Op.PACK else node(Op.HIGH, "i32", a)


def pack(lo: Node, hi: Node) -> Node:
    """Two dwords as one i64."""
    if hi.op is Op.CONST and hi.attr == 0:
        return cast(Op.ZEXT, lo, "i64")
    if lo.op is hi.op is Op.CONST:
        return constant("i64", hi.attr << 32 | lo.attr)
    if lo.op is Op.LOW and hi.op is Op.HIGH and lo.args[0] is hi.args[0]:
        return lo.args[0]
    if hi.op is Op.ASHR and hi.args[0] is lo and hi.args[1].op is Op.CONST and hi.args[1].attr == 31:
        return cast(Op.SEXT, lo, "i64")
    return node(Op.PACK, "i64", lo, hi)
