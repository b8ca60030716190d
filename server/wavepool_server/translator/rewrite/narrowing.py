"""Rewrites of the expression graph that suit it to host SIMD: 64-bit integers as halves, addresses in linear form."""

from typing import NamedTuple

from ...ir.graph import Node, binary, cast, choose, constant, high, low, node, pack, signed
from ...ir.ops import Kind, Op, Operation
from ...isa.block import Space

# Nodes that stand for a result, rather than compute one from their arguments.
OPAQUE = frozenset((Op.LOAD, Op.ATOMIC, Op.CLOCK, Op.OLD))
ZERO = constant("i32", 0)


def _i32(number: int) -> Node:
    return constant("i32", number)


def rebuild(n: Node, args: tuple[Node, ...]) -> Node:
    """The same operation on other arguments, folded afresh."""
    if n.op.kind is Kind.INTEGER:
        return binary(n.op, *args)
    if n.op in (Op.ZEXT, Op.SEXT, Op.TRUNC, Op.BITCAST):
        return cast(n.op, args[0], n.type)
    fixed = n.op is Op.VGPR or (n.op.kind is Kind.ACROSS and n.op is not Op.AT)
    return node(n.op, n.type, *args, attr=n.attr, varying=n.varying if fixed else None)


def sealed(n: Node) -> Node:
    """The same value, hidden from folding: once passes are arranged, its arguments may no longer be at hand."""
    return node(Op.SAME, n.type, n) if n.varying else n


class Narrower:
    """Where only a half of a 64-bit integer is wanted, computes it from halves, which needs no shuffles."""

    def __init__(self) -> None:
        self._done: dict[Node, Node] = {}
        self._halves: dict[Node, tuple[Node, Node]] = {}

    def __call__(self, n: Node) -> Node:
        done = self._done.get(n)
        if done is None:
            done = self._done[n] = self._rewrite(n)
        return done

    @staticmethod
    def halves(n: Node, given: list[Node]) -> tuple[Node, Node]:
        """Of a 64-bit value that is built from nodes which are to be left as they are."""
        narrow = Narrower()
        narrow._done.update((part, part) for part in given)
        return narrow._split(n)

    def _rewrite(self, n: Node) -> Node:
        if not n.args or n.op in OPAQUE:
            return n
        if n.varying and n.op in (Op.LOW, Op.HIGH):
            return self._split(n.args[0])[n.op is Op.HIGH]
        if n.varying and n.op in (Op.ZEXT, Op.SEXT) and n.type == "i64" and n.args[0].type != "i32":
            return node(n.op, "i64", node(n.op, "i32", self(n.args[0])))
        args = tuple(self(arg) for arg in n.args)
        return n if args == n.args else rebuild(n, args)

    def _split(self, n: Node) -> tuple[Node, Node]:
        if n not in self._halves:
            self._halves[n] = self._halves_of(n)
        return self._halves[n]

    def _halves_of(self, n: Node) -> tuple[Node, Node]:
        op = n.op if n.varying else None
        if op is Op.PACK:
            return self(n.args[0]), self(n.args[1])
        if op in (Op.ZEXT, Op.SEXT):
            lo = cast(op, self(n.args[0]), "i32")
            return lo, ZERO if op is Op.ZEXT else binary(Op.ASHR, lo, _i32(31))
        if op is Op.SELECT:
            condition, (al, ah), (bl, bh) = self(n.args[0]), self._split(n.args[1]), self._split(n.args[2])
            return choose(condition, al, bl), choose(condition, ah, bh)
        if op in (Op.SHL, Op.LSHR, Op.ASHR) and n.args[1].op is Op.CONST:
            return _shifted(op, *self._split(n.args[0]), n.args[1].attr)
        if op in (Op.ADD, Op.SUB, Op.MUL, Op.AND, Op.OR, Op.XOR):
            (al, ah), (bl, bh) = self._split(n.args[0]), self._split(n.args[1])
            lo = binary(op, al, bl)
            if op is Op.MUL:
                return lo, high(self(n))
            hi = binary(op, ah, bh)
            if op is Op.ADD and lo is not al and lo is not bl:
                hi = binary(Op.ADD, hi, cast(Op.ZEXT, node(Op.CARRY, "i1", al, bl), "i32"))
            elif op is Op.SUB:
                hi = binary(Op.ADD, hi, cast(Op.SEXT, node(Op.ICMP, "i1", al, bl, attr="ult"), "i32"))
            return lo, hi
        return low(self(n)), high(self(n))


def _shifted(op: Operation, lo: Node, hi: Node, count: int) -> tuple[Node, Node]:
    if count >= 32:
        if op is Op.SHL:
            return ZERO, binary(op, lo, _i32(count - 32))
        return binary(op, hi, _i32(count - 32)), ZERO if op is Op.LSHR else binary(op, hi, _i32(31))
    by, rest = _i32(count), _i32(32 - count)
    if op is Op.SHL:
        return binary(op, lo, by), binary(Op.OR, binary(op, hi, by), binary(Op.LSHR, lo, rest))
    return binary(Op.OR, binary(Op.LSHR, lo, by), binary(Op.SHL, hi, rest)), binary(op, hi, by)


class Address(NamedTuple):
    """`base + offset + (wide << shift)`, where `wide` extends the 32 bits of `(core << scale) + bias`.

    Only `core` and `upper` vary between lanes. `upper`, if there is one, is the upper half of `wide`. In LDS and
    scratch the address is just those 32 bits plus `offset`.
    """

    base: Node
    offset: int
    shift: int
    core: Node
    scale: int
    bias: Node
    upper: Node | None
    signed: bool  # how the 32 bits are extended, if there is no upper half
    pointer: bool  # the allocation is picked by `upper`, rather than by `base` alone

    @property
    def parts(self) -> list[Node]:
        return [self.base, self.core, self.bias] + ([self.upper] if self.upper else [])

    def scaled(self, core: Node) -> Node:
        return binary(Op.ADD, binary(Op.SHL, core, _i32(self.scale)), self.bias)

    def whole(self) -> Node:
        """The i64 address."""
        index = self.scaled(self.core)
        wide = pack(index, self.upper) if self.upper else cast(Op.SEXT if self.signed else Op.ZEXT, index, "i64")
        start = binary(Op.ADD, self.base, constant("i64", self.offset))
        return binary(Op.ADD, binary(Op.SHL, wide, constant("i64", self.shift)), start)


def linear(address: Node, space: Space, narrow: Narrower) -> Address:
    base, offset, shift, upper, extension, pointer = constant("i64", 0), 0, 0, None, False, False
    if space <= Space.FLAT:
        rest, shift, base, offset = _peel(address, 4)
        extension = rest.op is Op.SEXT
        index = narrow(low(rest))
        if rest.varying and rest.op not in (Op.ZEXT, Op.SEXT):
            upper = narrow(high(rest))
            # Pointers are never scaled, and never have a small upper half.
            masked = upper.op is Op.AND and upper.args[1].op is Op.CONST and upper.args[1].attr < 256
            pointer = not (shift or masked)
    else:
        index = narrow(address)
    core, scale, bias, small = _peel(index, 10)
    if space <= Space.FLAT:
        bias = binary(Op.ADD, bias, _i32(small))
    else:
        offset = small
    return Address(narrow(base), offset, shift, sealed(core), scale, bias, upper and sealed(upper), extension, pointer)


def _peel(n: Node, most: int) -> tuple[Node, int, Node, int]:
    """`n` as (rest << shift) + uniform + a small constant."""
    type, shift, small = n.type, 0, 0
    uniform = constant(type, 0)
    while True:
        n = _joined(n)
        if n.op is Op.AND and (aligned := _aligned_first(n)):
            n = aligned
        if n.op is Op.ADD and not (n.args[0].varying and n.args[1].varying):
            n, addend = n.args[::-1] if n.args[1].varying else n.args
        elif n.op is Op.SHL and n.varying and n.args[1].op is Op.CONST and shift + n.args[1].attr <= most:
            n, shift = n.args[0], shift + n.args[1].attr
            continue
        elif n.varying or (n.op is Op.CONST and n.attr == 0):
            return n, shift, uniform, small
        else:
            n, addend = constant(type, 0), n
        addend = binary(Op.SHL, addend, constant(type, shift))
        if addend.op is Op.CONST and abs(small + signed(addend)) < 1 << 20:
            small += signed(addend)
        else:
            uniform = binary(Op.ADD, uniform, addend)


def _aligned_first(n: Node) -> Node | None:
    """(x + c) & ~3 as (x & ~3) + c, so that scalar loads from one base share a look-up."""
    total, mask = n.args
    if mask.op is Op.CONST and signed(mask) == -4 and total.op is Op.ADD:
        x, step = total.args
        if step.op is Op.CONST and step.attr % 4 == 0:
            return binary(Op.ADD, binary(Op.AND, x, mask), step)
    return None


def _joined(n: Node) -> Node:
    """An add and an add-with-carry as the one 64-bit sum that they are."""
    if n.op is not Op.PACK or not n.varying:
        return n
    lo, hi = n.args
    terms = _terms(hi)
    for term in terms:
        if term.op is Op.ZEXT and term.args[0].op is Op.CARRY and binary(Op.ADD, *term.args[0].args) is lo:
            terms.remove(term)
            uniform, varying = ZERO, ZERO
            for other in terms:
                if other.varying:
                    varying = binary(Op.ADD, varying, other)
                else:
                    uniform = binary(Op.ADD, uniform, other)
            a, b = sorted(term.args[0].args, key=lambda arg: arg.varying)
            return binary(Op.ADD, pack(b, varying), pack(a, uniform))
    return n


def _terms(n: Node, depth: int = 2) -> list[Node]:
    if depth and n.op is Op.ADD and n.varying:
        return _terms(n.args[0], depth - 1) + _terms(n.args[1], depth - 1)
    return [n]
