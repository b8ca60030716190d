"""The untyped expression graph beneath `values`: nodes, sharing of equal ones, and integer folding."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

WIDTH = {"i1": 1, "i8": 8, "i16": 16, "i32": 32, "i64": 64, "half": 16, "float": 32, "double": 64}


class Node:
    """One operation, named as in LLVM where LLVM has it. A varying node has a value per lane; others have one."""

    __slots__ = ("args", "attr", "op", "type", "varying")

    def __init__(self, op: str, type: str, args: tuple[Node, ...], attr: Any, varying: bool) -> None:
        self.op, self.type, self.args, self.attr, self.varying = op, type, args, attr, varying

    def __repr__(self) -> str:
        return f"<{self.op} {self.type} {'' if self.attr is None else self.attr}>"


_shared: dict[tuple[Any, ...], Node] = {}


def forget() -> None:
    """Drop the table of shared nodes. Existing nodes stay valid."""
    _shared.clear()


def node(op: str, type: str, *args: Node, attr: Any = None, varying: bool | None = None) -> Node:
    """The one node for this pure operation, as written."""
    key = (op, type, args, attr)
    found = _shared.get(key)
    if found is None:
        found = _shared[key] = Node(op, type, args, attr, any(a.varying for a in args) if varying is None else varying)
    return found


def ones(type: str) -> int:
    return (1 << WIDTH[type]) - 1


def constant(type: str, bits: int) -> Node:
    return node("const", type, attr=bits & ones(type))


def signed(n: Node) -> int:
    """A constant's two's-complement value."""
    bits: int = n.attr
    return bits - (bits >> (WIDTH[n.type] - 1) << WIDTH[n.type])


_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": operator.lshift,
    "lshr": operator.rshift,
    "ashr": operator.rshift,
}
_ASSOCIATIVE = frozenset(("add", "mul", "and", "or", "xor"))


def binary(op: str, a: Node, b: Node) -> Node:
    """An integer operation. A constant ends up as the second argument."""
    type = a.type
    if a.op == "const":
        if b.op == "const":
            return constant(type, _ARITHMETIC[op](signed(a) if op == "ashr" else a.attr, b.attr))
        if op in _ASSOCIATIVE:
            a, b = b, a
    if b.op == "const":
        if _two_constants(a):
            return choose(a.args[0], binary(op, a.args[1], b), binary(op, a.args[2], b))
        if op == "sub":
            return binary("add", a, constant(type, -b.attr))
        if b.attr == 0:
            return b if op in ("and", "mul") else a
        if b.attr == ones(type) and op in ("and", "or"):
            return a if op == "and" else b
        if op == "mul" and b.attr.bit_count() == 1:
            return binary("shl", a, constant(type, b.attr.bit_length() - 1))
        if op in _ASSOCIATIVE and a.op == op and a.args[1].op == "const":
            return binary(op, a.args[0], binary(op, a.args[1], b))
        if op == "lshr" and type == "i64" and b.attr == 32:
            return cast("zext", high(a), "i64")
    elif a is b and op in ("and", "or"):
        return a
    return node(op, type, a, b)


def compare(predicate: str, a: Node, b: Node) -> Node:
    """An integer comparison: eq, ne, or u or s before lt, le, gt, ge."""
    if a.op == b.op == "const":
        x, y = (signed(a), signed(b)) if predicate[0] == "s" else (a.attr, b.attr)
        return constant("i1", getattr(operator, predicate[-2:])(x, y))
    if b.op == "const" and _two_constants(a):
        return choose(a.args[0], compare(predicate, a.args[1], b), compare(predicate, a.args[2], b))
    if predicate == "ne" and b.op == "const" and b.attr == 0 and a.op == "zext" and a.args[0].type == "i1":
        return a.args[0]
    return node("icmp", "i1", a, b, attr=predicate)


def choose(condition: Node, a: Node, b: Node) -> Node:
    if condition.op == "const":
        return a if condition.attr else b
    if a is b or (a.op == b.op == "const" and a.attr == b.attr):
        return a
    if a.op == b.op == "const" and a.type == "i1":
        return condition if a.attr else binary("xor", condition, constant("i1", 1))
    return node("select", a.type, condition, a, b)


def _two_constants(n: Node) -> bool:
    """Arithmetic on a choice between constants is done on each, which costs nothing."""
    return n.op == "select" and n.args[1].op == n.args[2].op == "const"


def cast(op: str, a: Node, type: str) -> Node:
    """A conversion. Those between integers, and bitcasts, are folded."""
    if a.type == type:
        return a
    if a.op == "const" and op in ("zext", "sext", "trunc", "bitcast"):
        return constant(type, signed(a) if op == "sext" else a.attr)
    if op == a.op and op in ("bitcast", "zext", "sext"):
        return cast(op, a.args[0], type)
    if op == "trunc":
        if a.op in ("zext", "sext"):
            inner = a.args[0]
            return cast(a.op if WIDTH[inner.type] < WIDTH[type] else op, inner, type)
        if a.type == "i64":
            return cast(op, low(a), type)
    return node(op, type, a)


def low(a: Node) -> Node:
    if a.op == "const":
        return constant("i32", a.attr)
    if a.op in ("zext", "sext"):
        return cast(a.op, a.args[0], "i32")
    return a.args[0] if a.op == "pack" else node("low", "i32", a)


def high(a: Node) -> Node:
    if a.op == "const":
        return constant("i32", a.attr >> 32)
    if a.op == "zext":
        return constant("i32", 0)
    return a.args[1] if a.op == "pack" else node("high", "i32", a)


def pack(lo: Node, hi: Node) -> Node:
    """Two dwords as one i64."""
    if hi.op == "const" and hi.attr == 0:
        return cast("zext", lo, "i64")
    if lo.op == hi.op == "const":
        return constant("i64", hi.attr << 32 | lo.attr)
    if lo.op == "low" and hi.op == "high" and lo.args[0] is hi.args[0]:
        return lo.args[0]
    if hi.op == "ashr" and hi.args[0] is lo and hi.args[1].op == "const" and hi.args[1].attr == 31:
        return cast("sext", lo, "i64")
    return node("pack", "i64", lo, hi)
