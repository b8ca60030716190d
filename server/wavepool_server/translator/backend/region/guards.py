"""Tests a region's guards, as few of them as can be and as seldom."""

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import TypeVar

from ....ir import graph
from ....ir.graph import WIDTH, Node, binary, constant, node
from ....ir.ops import Op
from ....ir.values import I32, I64, U32, U64, Value
from ...analysis.affine import Forms, NoWrap
from ...host import INTERLEAVED
from ...rewrite.chunks import bits_of
from ...rewrite.folding import all_of, is_constant, negate
from .placement import Level

Key = TypeVar("Key")

_NEGATION = {"eq": "ne", "ult": "uge", "ule": "ugt", "slt": "sge", "sle": "sgt"}
_NEGATION |= {b: a for a, b in _NEGATION.items()}
# The bound that holds of a minimum or a maximum just if it holds of both operands.
_OF_BOTH = {Op.SMIN: "sg", Op.UMIN: "ug", Op.SMAX: "sl", Op.UMAX: "ul"}


class Guards:
    """Conditions are chunks' nodes. Memory's safety does not hang on `no_wraps`, which wait until `settle`."""

    def __init__(self, forms: Forms, failure: Callable[[Level, Node], tuple[Level, str]]) -> None:
        """`failure` says in which scope to test a uniform condition, and where to go if it does not hold."""
        self._forms, self._failure = forms, failure
        self.no_wraps: list[NoWrap] = []

    def now(self, scope: Level, conditions: Iterable[Node]) -> None:
        """Each must hold in all lanes."""
        narrow, known = scope.frame.narrow, scope.guarded
        fresh = [n for n in dict.fromkeys(map(narrow, conditions)) if not is_constant(n, 1) and n not in known]
        innermost = scope.preheaders[-1].depth if scope.preheaders else -1
        invariant = sorted((n for n in fresh if scope.depth_of(n) <= innermost), key=scope.depth_of)
        rest = [n for n in fresh if n not in invariant]
        tests = [all_of(map(everywhere, alike)) for _, alike in groupby(invariant, scope.depth_of)]
        tests += [n for n in rest if not n.varying]
        if varying := [n for n in rest if n.varying]:
            tests.append(everywhere(conjunction(scope, varying)))
        for test in tests:
            where, label = self._failure(scope, test)
            where.code.require(where(test), label)
        scope.guarded |= set(fresh)

    def settle(self, scope: Level) -> None:
        conditions = []
        for (base, bits), (least, most) in spans(((a.base, a.bits), (a.least, a.most)) for a in self.no_wraps).items():
            low = Value(graph.cast(Op.ZEXT, base, "i64"), U64) & (1 << bits) - 1
            conditions.append((low + least < max((1 << bits) - (most - least), 0)).node)
        self.no_wraps = []
        self.now(scope, conditions)

    def reduced(self, conditions: list[Node]) -> list[Node]:
        """A comparison of an affine value with a uniform one is made just once, at the end of its range."""
        found, ranges, seen = [], [], set()
        pending = [(n, True) for n in conditions]
        while pending:
            n, wanted = item = pending.pop()
            if item in seen:
                continue
            seen.add(item)
            if n.op is Op.XOR and is_constant(n.args[1], 1):
                pending.append((n.args[0], not wanted))
            elif n.op is (Op.AND if wanted else Op.OR):
                pending += [(arg, wanted) for arg in n.args]
            elif n.op is Op.ICMP and n.varying and n.args[0].type in ("i32", "i64"):
                predicate, a, b = graph.varying_first(n)
                predicate = predicate if wanted else _NEGATION[predicate]
                if _OF_BOTH.get(a.op) == predicate[:2]:
                    pending += [(graph.compare(predicate, arg, b), True) for arg in a.args]
                elif not b.varying and predicate != "eq" and (form := self._forms(a)):
                    self.no_wraps += form.assumes
                    ranges.append(((form.base, predicate, b), form.extent))
                else:
                    found.append(graph.compare(predicate, a, b))
            else:
                found.append(n if wanted else negate(n))
        return found + [self._at_end(*key, *extent) for key, extent in spans(ranges).items()]

    def _at_end(self, base: Node, predicate: str, other: Node, least: int, most: int) -> Node:
        signed, wide = predicate[0] == "s", base.type == "i64"
        type = (I64 if wide else I32) if signed else U64 if wide else U32
        first, limit = Value(base, type), Value(other, type)
        if predicate == "ne":
            return (limit - (first + least) > most - least).node
        if least != most:
            self.no_wraps.append(NoWrap(base, WIDTH[base.type] - (signed or wide), least, most))
        return graph.compare(predicate, (first + (most if predicate[1] == "l" else least)).node, other)


def conjunction(scope: Level, conditions: list[Node]) -> Node:
    """It is built up a few conditions at a time, so that what they are computed from can leave its registers."""
    largest: dict[Node, Node] = {}  # of the values that must be below each bound
    others = constant("i1", 1)
    for first in range(0, len(conditions), INTERLEAVED):
        some = conditions[first : first + INTERLEAVED]
        scope.interleave([n.args[0] if _is_bound(n) else n] for n in some)
        for n in some:
            if _is_bound(n):
                value, bound = n.args
                largest[bound] = node(Op.UMAX, "i32", largest[bound], value) if bound in largest else value
                scope(largest[bound])
            else:
                scope(others := binary(Op.AND, others, n))
    return all_of([graph.compare("ult", value, bound) for bound, value in largest.items()], others)


def _is_bound(n: Node) -> bool:
    return n.op is Op.ICMP and n.attr == "ult" and n.args[0].type == "i32" and not n.args[1].varying


def everywhere(condition: Node) -> Node:
    if not condition.varying:
        return condition
    # LLVM would take a mask register through a vector register to invert it.
    inverted = condition.op is Op.XOR and is_constant(condition.args[1], 1)
    bits = bits_of(condition.args[0] if inverted else condition)
    return graph.compare("eq", bits, constant(bits.type, 0 if inverted else -1))


def spans(items: Iterable[tuple[Key, tuple[int, int]]]) -> dict[Key, tuple[int, int]]:
    """For each key, the range that covers all of its ranges."""
    found: dict[Key, tuple[int, int]] = {}
    for key, (least, most) in items:
        before = found.get(key, (least, most))
        found[key] = min(before[0], least), max(before[1], most)
    return found
