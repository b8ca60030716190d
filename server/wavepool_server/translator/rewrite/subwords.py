"""Simplifies work on bytes and halves of registers.

A write to half a register keeps the other half, whose old value would have to be computed even if nothing reads it. And
16-bit integer arithmetic is cheaper in whole dwords than with lanes packed and unpacked around each operation.
"""

from ...ir.graph import Node, binary, cast, choose, compare, constant, node, ones
from ...ir.ops import Op, Operation
from ...ir.region import Region, Transfer
from .folding import fold

_ALL, _HALF = ones("i32"), ones("i16")
_CARRY_UPWARDS = frozenset((Op.ADD, Op.SUB, Op.MUL, Op.AND, Op.OR, Op.XOR))  # so their upper bits may be anything
_SIXTEEN = constant("i32", 16)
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
    if args and args[-1].type == "i16" and (wide := _widened(n, args)):
        return wide
    if n.op is Op.AND and n.type == "i32" and args[1].op is Op.CONST and args[1].attr in (_HALF, _ALL - _HALF):
        return _masked(args[0], args[1].attr)
    return n if args == n.args else fold(n, args)


def _widened(n: Node, args: tuple[Node, ...]) -> Node | None:
    """An operation on i16 values, made on the dwords that they have been cut from."""
    a, b = (_dword(each) for each in (args[-2:] * 2)[:2])
    if a is None or b is None:
        return None
    if n.op in (Op.ZEXT, Op.SEXT) and n.type == "i32":
        return _masked(a, _HALF) if n.op is Op.ZEXT else _signed(a)
    if n.op is Op.ICMP:
        return compare(n.attr, *(binary(Op.SHL, _only(each, _HALF), _SIXTEEN) for each in (a, b)))
    result = choose(args[0], a, b) if n.op is Op.SELECT else _in_dwords(n.op, a, b)
    return result and cast(Op.TRUNC, result, "i16")


def _masked(n: Node, bits: int) -> Node:
    n = _only(n, bits)
    return binary(Op.AND, n, constant("i32", bits)) if _possible(n) & ~bits else n


def _signed(n: Node) -> Node:
    """The lower half, extended."""
    return binary(Op.ASHR, binary(Op.SHL, _only(n, _HALF), _SIXTEEN), _SIXTEEN) if _possible(n) > _HALF >> 1 else n


def _dword(n: Node) -> Node | None:
    """An i32 whose lower half is this i16, if there is one at hand."""
    if n.op is Op.TRUNC and n.args[0].type == "i32":
        return n.args[0]
    return None if n.varying else cast(Op.ZEXT, n, "i32")


def _in_dwords(op: Operation, a: Node, b: Node) -> Node | None:
    """A 16-bit operation on lower halves, whose result is in the lower half."""
    if op in _CARRY_UPWARDS:
        return binary(op, a, b)
    if op in (Op.SHL, Op.LSHR, Op.ASHR):
        return binary(op, _signed(a) if op is Op.ASHR else _masked(a, _HALF) if op is Op.LSHR else a, _masked(b, _HALF))
    if op in (Op.UMIN, Op.UMAX):
        return node(op, "i32", _masked(a, _HALF), _masked(b, _HALF))
    if op in (Op.SMIN, Op.SMAX):
        return node(op, "i32", _signed(a), _signed(b))
    if op is Op.UADD_SAT:
        return node(Op.UMIN, "i32", binary(Op.ADD, _masked(a, _HALF), _masked(b, _HALF)), constant("i32", _HALF))
    if op is Op.USUB_SAT:
        return node(op, "i32", _masked(a, _HALF), _masked(b, _HALF))
    if op in (Op.SADD_SAT, Op.SSUB_SAT):
        exact = binary(Op.ADD if op is Op.SADD_SAT else Op.SUB, _signed(a), _signed(b))
        return node(Op.SMAX, "i32", node(Op.SMIN, "i32", exact, constant("i32", 0x7FFF)), constant("i32", -0x8000))
    return None


def _possible(n: Node, depth: int = _DEPTH) -> int:
    """The bits of an i32 that may be set."""
    if n.op is Op.CONST:
        return int(n.attr)
    if n.op is Op.ZEXT:
        return ones(n.args[0].type)
    if depth and n.op is Op.USUB_SAT:
        return (1 << _possible(n.args[0], depth - 1).bit_length()) - 1
    if depth and n.op is Op.ADD:
        return (1 << sum(_possible(arg, depth - 1) for arg in n.args).bit_length()) - 1 & _ALL
    if depth and n.op in (Op.AND, Op.OR, Op.XOR, Op.UMIN, Op.UMAX):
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
