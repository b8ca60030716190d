"""Builds operations on known arguments, as simply as can be. It also finds the 64-bit values in pairs of dwords."""

from collections.abc import Sequence
from functools import partial, reduce

from ...ir import graph
from ...ir.graph import Node, binary, choose, constant, node
from ...ir.ops import Kind, Op
from ...ir.region import Region
from .narrowing import rebuild

ZERO = constant("i32", 0)
FREE = frozenset((Op.BITCAST, Op.PACK, Op.LOW, Op.HIGH, Op.DWORD, Op.SELDOM))  # they only view bits another way
_EXTREMES = {Op.UMIN: "ult", Op.UMAX: "ugt", Op.SMIN: "slt", Op.SMAX: "sgt"}
_SELECT_DEPTH = 6

all_of = partial(reduce, partial(binary, Op.AND))


def fold(n: Node, args: tuple[Node, ...]) -> Node:
    """The operation of `n` on other arguments."""
    op = n.op
    if not args:
        return n
    if op.kind is Kind.INTEGER:
        if op in (Op.XOR, Op.SUB) and args[0] is args[1]:
            return constant(n.type, 0)
        if op is Op.AND and args[0].op is Op.ADD and is_constant(args[1], -4):  # as scalar loads align addresses
            base, step = args[0].args
            each_time = step.attr.step if step.op is Op.PHI and step.attr and step.attr.is_offset else None
            if (step.op is Op.CONST and step.attr % 4 == 0) or (each_time and each_time % 4 == 0):
                return binary(Op.ADD, fold(n, (base, args[1])), step)
        if op is Op.ADD and args[1].op is Op.CONST and args[0].op is Op.ADD and n.type == "i32":
            vector, scalar = args[0].args
            if vector.varying and scalar.op is Op.PHI and not scalar.varying:  # a stepping vector, stepped on
                return binary(op, vector, binary(op, scalar, args[1]))
        return binary(op, *args)
    if op is Op.SELECT:
        return choose(*args)
    if op is Op.ICMP:
        return graph.compare(n.attr, *args)
    if op is Op.BALLOT:
        return ballot(args[0], n.type)
    if op is Op.PACK:
        return join(args[0], args[1])
    if op is Op.LOW:
        return graph.low(*args)
    if op is Op.HIGH:
        return graph.high(*args)
    if op is Op.CARRY:
        if args[0].op is args[1].op is Op.CONST:
            return constant("i1", args[0].attr + args[1].attr >> 32)
        if is_constant(args[0], 0) or is_constant(args[1], 0):
            return constant("i1", 0)
    if op in _EXTREMES and args[0].op is args[1].op is Op.CONST:
        return choose(graph.compare(_EXTREMES[op], *args), *args)
    if op is Op.BITREVERSE and args[0].op is Op.CONST:
        return constant(n.type, int(f"{args[0].attr:0{graph.WIDTH[n.type]}b}"[::-1], 2))
    if op is Op.USUB_SAT and args[0].op is args[1].op is Op.CONST:
        return constant(n.type, max(args[0].attr - args[1].attr, 0))
    return rebuild(n, args)


def substitute(region: Region, replacements: dict[Node, Node]) -> None:
    def rule(n: Node, args: tuple[Node, ...]) -> Node:
        return replacements.get(n) or (n if args == n.args else fold(n, args))

    if replacements:
        region.rewrite(rule)
        region.prune()


def rewritten(roots: Sequence[Node], done: dict[Node, Node]) -> list[Node]:
    """With the replacements in `done`, to which all other nodes that are met are added."""
    for n in graph.walk(roots, done):
        args = tuple([done[arg] for arg in n.args])
        done[n] = n if args == n.args else fold(n, args)
    return [done[n] for n in roots]


def is_constant(n: Node, bits: int) -> bool:
    return n.op is Op.CONST and n.attr == bits & graph.ones(n.type)


def negate(n: Node) -> Node:
    return binary(Op.XOR, n, constant(n.type, -1))


def is_wide(n: Node) -> bool:
    """Whether a 64-bit value is computed as one, rather than put together from halves."""
    return n.op not in (Op.PACK, Op.ZEXT, Op.SEXT, Op.CONST)


def join(low: Node, high: Node, depth: int = _SELECT_DEPTH) -> Node:
    """`graph.pack`, which also finds the 64-bit sum, product, select or logic that was done by halves.

    It looks only so deep, but remembers, so that each step of a long chain builds on the one before.
    """
    found = graph.wholes.get((low, high)) or _whole(low, high, depth)
    if depth == _SELECT_DEPTH and is_wide(found):
        graph.wholes[low, high] = found
    return found


def _whole(low: Node, high: Node, depth: int) -> Node:
    plain = graph.pack(low, high)
    if plain.op is not Op.PACK or not depth:
        return plain
    if low.op is high.op is Op.SELECT and low.args[0] is high.args[0]:
        a, b = (join(low.args[n], high.args[n], depth - 1) for n in (1, 2))
        return choose(low.args[0], a, b) if is_wide(a) or is_wide(b) else plain
    if low.op is high.op and low.op in (Op.AND, Op.OR, Op.XOR):
        for highs in (high.args, high.args[::-1]):
            a, b = (join(*pair, depth // 2) for pair in zip(low.args, highs, strict=True))
            if all(map(_is_whole, (a, b))) and (is_wide(a) or is_wide(b)):
                return binary(low.op, a, b)
    if product := _product(low, high, depth // 2):
        return product
    terms = _terms(high)
    for term in terms:
        carry = term.args[0] if term.op is Op.ZEXT else term
        if carry.op is Op.CARRY and binary(Op.ADD, *carry.args) is low:
            terms.remove(term)
            return _sum(carry.args, terms, depth - 1)
    return plain


def _is_whole(n: Node) -> bool:
    return n.op is not Op.PACK or n.args[0].op is n.args[1].op


def _product(low: Node, high: Node, depth: int) -> Node | None:
    """The 64-bit product of the lower halves, perhaps with an addend, and those of each with the other upper half."""
    if low.op is Op.MUL:
        whole = binary(Op.MUL, *(graph.cast(Op.ZEXT, arg, "i64") for arg in low.args))
    elif low.op is Op.LOW:
        whole = low.args[0]
    else:
        return None
    first, addend = whole.args if whole.op is Op.ADD else (whole, constant("i64", 0))
    if first.op is not Op.MUL or not all(is_constant(graph.high(arg), 0) for arg in first.args):
        return None
    terms = _low_terms(high, 4)
    if graph.high(whole) not in terms:
        return None
    terms.remove(graph.high(whole))
    lows, highs = [graph.low(arg) for arg in first.args], [ZERO, ZERO]
    for term in terms:
        side = next((n for n in (0, 1) if term.op is Op.MUL and lows[1 - n] in term.args and highs[n] is ZERO), None)
        if side is None:
            return None
        highs[side] = term.args[term.args[0] is lows[1 - side]]
    return binary(Op.ADD, binary(Op.MUL, *(join(*pair, depth) for pair in zip(lows, highs, strict=True))), addend)


def _low_terms(n: Node, depth: int) -> list[Node]:
    """A dword as a sum, even if it was computed as the lower half of something."""
    if n.op is Op.LOW and n.args[0].op in (Op.ADD, Op.MUL):
        n = binary(n.args[0].op, *map(graph.low, n.args[0].args))
    return [term for arg in n.args for term in _low_terms(arg, depth - 1)] if depth and n.op is Op.ADD else [n]


def _terms(n: Node, depth: int = 2) -> list[Node]:
    if depth and n.op is Op.ADD:
        left, right = n.args
        if right.op is Op.ZEXT and right.args[0].op is Op.CARRY and depth == 1:
            return [n]  # the upper half of an earlier sum
        return _terms(left, depth - 1) + _terms(right, depth - 1) if depth == 2 else list(n.args)
    return [n]


def _sum(lows: tuple[Node, ...], highs: list[Node], depth: int) -> Node:
    """Any pairing of the halves gives the same sum. The best is the one that the program had."""
    if len(highs) > 2:
        highs = [binary(Op.ADD, *highs[:2]), highs[2] if len(highs) == 3 else binary(Op.ADD, *highs[2:])]
    x, y = (*highs, ZERO, ZERO)[:2]
    pairings = [(x, y), (y, x), (binary(Op.ADD, x, y), ZERO), (ZERO, binary(Op.ADD, x, y))]

    def cost(pair: tuple[Node, Node]) -> int:
        return sum(4 * n.varying + (1 + (n.args[0].op is not n.args[1].op) if n.op is Op.PACK else 0) for n in pair)

    a, b = min(((join(lows[0], p, depth // 2), join(lows[1], q, depth // 2)) for p, q in pairings), key=cost)
    return binary(Op.ADD, *((b, a) if b.varying and not a.varying else (a, b)))


def ballot(condition: Node, type: str) -> Node:
    """Of all lanes, active or not."""
    if condition.op is Op.LANE_BIT:
        return condition.args[0]
    if condition.varying:
        return node(Op.BALLOT, type, condition, varying=False)
    return choose(condition, constant(type, -1), constant(type, 0))
