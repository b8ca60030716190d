"""Finds the values that are affine in the lane, as addresses and the bounds of a grid mostly are."""

from __future__ import annotations

from typing import NamedTuple

from ...ir import graph
from ...ir.graph import WIDTH, Node, binary, constant, node
from ...ir.ops import Kind, Op
from ..host import CHUNK
from ..rewrite.folding import is_constant
from ..rewrite.narrowing import rebuild

_SMALL = 1 << 24
_SELDOM = 256  # one chunk in so many may cross a boundary


class NoWrap(NamedTuple):
    """An assumption: adding anything from `least` to `most` leaves the bits of `base` from `bits` up as they are."""

    base: Node
    bits: int
    least: int
    most: int


class Form(NamedTuple):
    """Lane n holds `base + offset + n * step`, provided that the assumptions hold. `base` is uniform."""

    base: Node
    offset: int = 0
    step: int = 0
    assumes: tuple[NoWrap, ...] = ()  # no set, whose order would differ from run to run, and the code with it

    @property
    def first(self) -> Node:
        return binary(Op.ADD, self.base, constant(self.base.type, self.offset)) if self.offset else self.base

    @property
    def extent(self) -> tuple[int, int]:
        ends = self.offset, self.offset + self.step * (CHUNK - 1)
        return min(ends), max(ends)

    def within(self, bits: int) -> Form:
        """With the assumption that no lane carries out of the lowest bits of the base."""
        if not self.step:  # a single value needs none
            return Form(self.first, assumes=self.assumes)
        return self._replace(assumes=(*self.assumes, NoWrap(self.base, bits, *self.extent)))


def _uniform(n: Node) -> Form:
    """A small constant term becomes the offset, so that neighbouring addresses have one base."""
    if n.op is Op.CONST and n.type in ("i32", "i64") and abs(graph.signed(n)) < _SMALL:
        return Form(constant(n.type, 0), graph.signed(n))
    base, offset = graph.constant_term(n)
    return Form(base, offset) if abs(offset) < _SMALL else Form(n)


class Forms:
    def __init__(self, *, may_assume: bool) -> None:
        self._may_assume = may_assume
        self._forms: dict[Node, Form | None] = {}

    def __call__(self, n: Node) -> Form | None:
        """Of one chunk's node."""
        if n not in self._forms:
            self._forms[n] = self._form(n)
        return self._forms[n]

    def _form(self, n: Node) -> Form | None:
        if not n.varying:
            return _uniform(n)
        if n.op is Op.TABLE:
            first, second = (graph.signed(constant("i32", dword)) for dword in n.attr[:2])
            linear = all((first + lane * (second - first) - dword) % 2**32 == 0 for lane, dword in enumerate(n.attr))
            return Form(constant("i32", 0), first, second - first) if linear else None
        if n.op is Op.DWORD or n.op.kind in (Kind.ACROSS, Kind.STATE, Kind.EFFECT):
            return None
        if n.op is Op.LOW and n.args[0].op in (Op.ADD, Op.SUB, Op.MUL):  # whatever the upper halves hold
            return self(binary(n.args[0].op, *map(graph.low, n.args[0].args)))
        forms = []
        for arg in n.args:
            form = self(arg)
            if form is None:
                return None
            forms.append(form)
        found = _linear(n, forms)
        if found is None and not any(form.step for form in forms):
            found = Form(rebuild(n, tuple(form.first for form in forms)))
        if found is None or max(map(abs, found.extent)) >= 1 << 30 or (found.assumes and not self._may_assume):
            return None
        return found._replace(assumes=tuple(dict.fromkeys(each for form in (found, *forms) for each in form.assumes)))


def _linear(n: Node, forms: list[Form]) -> Form | None:
    op, a, b = n.op, forms[0], forms[-1]
    number = graph.signed(n.args[-1]) if n.args[-1].op is Op.CONST else None
    if n.args[0].type not in ("i32", "i64") or not (op in (Op.ADD, Op.SUB) or any(form.step for form in forms)):
        return None
    if op in (Op.ADD, Op.SUB):
        sign = 1 if op is Op.ADD else -1
        if op is Op.ADD and a.base.op in (Op.ZEXT, Op.SEXT, Op.SHL, Op.MUL):  # an index goes after its pointer
            a, b = b, a
        if op is Op.SUB and is_constant(a.base, 0) and b.base.op is not Op.CONST:  # or the base would be negative
            a = a._replace(base=a.first, offset=0)
        return Form(binary(op, a.base, b.base), a.offset + sign * b.offset, a.step + sign * b.step)
    if op in (Op.MUL, Op.SHL) and number is not None:
        factor = number if op is Op.MUL else 1 << number
        return Form(binary(op, a.base, n.args[1]), a.offset * factor, a.step * factor)
    if op in (Op.ZEXT, Op.SEXT) and n.type == "i64":
        a = a.within(32 if op is Op.ZEXT else 31)
        return a._replace(base=graph.cast(op, a.base, "i64"))
    if op is Op.LOW:
        return a._replace(base=graph.low(a.base))
    if op is Op.HIGH:
        return Form(graph.high(a.base), assumes=a._replace(base=graph.low(a.base)).within(32).assumes)
    if op is Op.PACK and not b.step:
        a = a.within(32)
        return a._replace(base=graph.pack(a.base, b.first))
    if op is Op.CARRY and a.step + b.step:
        a, b = a.within(32), b.within(32)
        total = Form(binary(Op.ADD, a.base, b.base), a.offset + b.offset, a.step + b.step)
        assumes = a.assumes + b.assumes + total.within(32).assumes
        return Form(node(Op.CARRY, "i1", a.base, b.base), assumes=assumes)
    if op in (Op.LSHR, Op.ASHR) and number and (fields := _fields(a, number)):
        whole = a.within(WIDTH[n.type] - (op is Op.ASHR or n.type == "i64")) if fields[0] else a
        return Form(binary(op, a.base, n.args[1]), fields[0], assumes=fields[1].assumes + whole.assumes)
    if op is Op.AND and number and number > 0 and number & number + 1 == 0:
        fields = _fields(a, number.bit_length())
        return fields and fields[1]._replace(base=binary(op, a.base, n.args[1]))
    if op is Op.OR:
        return _disjoint(a, n.args[1], b) or _disjoint(b, n.args[0], a)
    return None


def _fields(form: Form, bits: int) -> tuple[int, Form] | None:
    """The offset's part above some low bits, and the form that is left, if that can be expected to stay below."""
    upper = form.offset >> bits if form.offset > 0 else 0
    rest = form._replace(offset=form.offset - (upper << bits))
    least, most = rest.extent
    # Steps that are no power of two, as in a division by a constant, keep to no boundaries.
    room = 1 << bits if abs(form.step).bit_count() <= 1 else (1 << bits) // _SELDOM
    return (upper, rest.within(bits)) if max(most, -least) < room else None


def _disjoint(lower: Form, upper_node: Node, upper: Form) -> Form | None:
    """An `or` is a sum if one side has none of the bits that the other may have, and varies only below those."""
    type = upper_node.type
    if upper_node.op is Op.CONST:
        taken = upper_node
    elif upper_node.op is Op.SHL and upper_node.args[1].op is Op.CONST:
        taken = constant(type, -1 << upper_node.args[1].attr)
    else:
        return None
    bits = (taken.attr & -taken.attr).bit_length() - 1
    if bits < 0 or lower.extent[1] >= 1 << bits:
        return None
    total = Form(binary(Op.ADD, lower.base, upper.base), lower.offset + upper.offset, lower.step + upper.step)
    if not lower.step:
        return total if is_constant(lower.base, 0) and lower.offset >= 0 else None
    # The second assumption holds only if the base has none of those bits.
    clash = graph.cast(Op.ZEXT, graph.compare("ne", binary(Op.AND, lower.base, taken), constant(type, 0)), "i32")
    return total._replace(assumes=(*lower.within(bits).assumes, NoWrap(clash, 1, 0, 1)))
