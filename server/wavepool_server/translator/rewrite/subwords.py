"""Simplifies work on bytes and halves of registers.

A write to half a register keeps the other half, whose old value would have to be computed even if nothing reads it. And
16-bit integer arithmetic is cheaper in whole dwords than with lanes packed and unpacked around each operation.
"""

from ...ir.graph import Node, binary, cast, compare, constant, node, ones
from ...ir.ops import Op
from ...ir.region import Region, Transfer
from .folding import fold

_ALL, _HALF = ones("i32"), ones("i16")
_CARRY_UPWARDS = frozenset((Op.ADD, Op.SUB, Op.MUL, Op.AND, Op.OR, Op.XOR))  # so their upper bits may be anything
_DEPTH = 6


def simplify(region: Region) -> None:
    region.rewrite(_rule)
    for statement in region.statements():
        if isinstance(statement, Transfer) and statement.op is Op.STORE and statement.size < 4:
            statement.args[2] = _only(statement.args[2], (1 << 8 * statement.size) - 1)
    region.prune()


def _rule(n: Node, args: tuple[Node, ...]) -> Node:
    if n.op is Op.SELDOM or not n.varying:
        return n if args == n.args else fold(n, args)
    if n.op is Op.TRUNC and args[0].type == "i32":
        return cast(Op.TRUNC, _only(args[0], ones(n.type)), n.type)
    if n.op is Op.ZEXT and (args[0].type, n.type) == ("i16", "i32") and (dword := _in_dword(args[0])):
        return _masked(dword, _HALF)
    if n.op is Op.ICMP and args[0].type == "i16" and (a := _in_dword(args[0])) and (b := _in_dword(args[1])):
        return compare(n.attr, *(binary(Op.SHL, _only(each, _HALF), constant("i32", 16)) for each in (a, b)))
    if n.op is Op.AND and n.type == "i32" and args[1].op is Op.CONST and args[1].attr in (_HALF, _ALL - _HALF):
        return _masked(args[0], args[1].attr)
    return n if args == n.args else fold(n, args)


def _masked(n: Node, bits: int) -> Node:
    n = _only(n, bits)
    return binary(Op.AND, n, constant("i32", bits)) if _possible(n) & ~bits else n


def _in_dword(n: Node, depth: int = _DEPTH) -> Node | None:
    """An i32 whose lower half is this i16, if that is computed from dwords."""
    if n.op is Op.TRUNC and n.args[0].type == "i32":
        return n.args[0]
    if not n.varying:
        return cast(Op.ZEXT, n, "i32")
    if depth and n.op in (Op.UMIN, Op.UMAX):
        a, b = (_in_dword(arg, depth - 1) for arg in n.args)
        return a and b and node(n.op, "i32", _masked(a, _HALF), _masked(b, _HALF))
    if not depth or not (n.op in _CARRY_UPWARDS or (n.op in (Op.SHL, Op.LSHR) and n.args[1].op is Op.CONST)):
        return None
    a, b = (_in_dword(arg, depth - 1) for arg in n.args)
    return a and b and binary(n.op, _masked(a, _HALF) if n.op is Op.LSHR else a, b)


def _possible(n: Node, depth: int = _DEPTH) -> int:
    """The bits of an i32 that may be set."""
    if n.op is Op.CONST:
        return int(n.attr)
    if n.op is Op.ZEXT:
        return ones(n.args[0].type)
    if depth and n.op in (Op.AND, Op.OR, Op.UMIN, Op.UMAX):
        a, b = (_possible(arg, depth - 1) for arg in n.args)
        return a & b if n.op is Op.AND else a | b
    if depth and n.op in (Op.SHL, Op.LSHR) and n.args[1].op is Op.CONST:
        bits, count = _possible(n.args[0], depth - 1), int(n.args[1].attr)
        return bits << count & _ALL if n.op is Op.SHL else bits >> count
    return _ALL


def _only(n: Node, bits: int, depth: int = _DEPTH) -> Node:
    """An i32 that agrees with this one in some bits, and is no harder to compute."""
    if not _possible(n) & bits:
        return constant("i32", 0)
    if not depth or n.op not in (Op.OR, Op.AND, Op.LSHR):
        return n
    a, b = n.args
    if n.op is Op.OR:
        needed = [arg for arg in n.args if _possible(arg) & bits]
        return _only(needed[0], bits, depth - 1) if len(needed) == 1 else n
    if b.op is not Op.CONST:
        return n
    if n.op is Op.AND:
        a = _only(a, bits & b.attr, depth - 1)
        return binary(Op.AND, a, b) if _possible(a) & bits & ~b.attr else a
    a = _only(a, bits << b.attr & _ALL, depth - 1)
    undoes = a.op is Op.SHL and a.args[1] is b and bits << b.attr <= _ALL
    return _only(a.args[0], bits, depth - 1) if undoes else binary(Op.LSHR, a, b)
