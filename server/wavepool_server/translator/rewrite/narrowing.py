"""Rewrites of the expression graph that suit it to host SIMD: 64-bit integers as halves, addresses in linear form."""

from typing import NamedTuple

from ...ir.graph import Node, binary, cast, choose, constant, high, low, node, pack, signed
from ...isa.block import Space

# Nodes that stand for a result, rather than compute one from their arguments.
OPAQUE = frozenset(("load", "atomic", "clock", "old"))
ZERO = constant("i32", 0)


def _i32(number: int) -> Node:
    return constant("i32", number)


def rebuild(n: Node, args: tuple[Node, ...]) -> Node:
    """The same operation on other arguments, folded afresh."""
    if n.op in ("add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr"):
        return binary(n.op, *args)
    if n.op in ("zext", "sext", "trunc", "bitcast"):
        return cast(n.op, args[0], n.type)
    fixed = n.op in ("ballot", "share", "lane_bit", "vgpr")
    return node(n.op, n.type, *args, attr=n.attr, varying=n.varying if fixed else None)


def sealed(n: Node) -> Node:
    """The same value, hidden from folding: once passes are arranged, its arguments may no longer be at hand."""
    return node("same", n.type, n) if n.varying else n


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
        if n.varying and n.op in ("low", "high"):
            return self._split(n.args[0])[n.op == "high"]
        if n.varying and n.op in ("zext", "sext") and n.type == "i64" and n.args[0].type != "i32":
            return node(n.op, "i64", node(n.op, "i32", self(n.args[0])))
        args = tuple(self(arg) for arg in n.args)
        return n if args == n.args else rebuild(n, args)

    def _split(self, n: Node) -> tuple[Node, Node]:
        if n not in self._halves:
            self._halves[n] = self._halves_of(n)
        return self._halves[n]

    def _halves_of(self, n: Node) -> tuple[Node, Node]:
        op = n.op if n.varying else "uniform"
        if op == "pack":
            return self(n.args[0]), self(n.args[1])
        if op in ("zext", "sext"):
            lo = cast(op, self(n.args[0]), "i32")
            return lo, ZERO if op == "zext" else binary("ashr", lo, _i32(31))
        if op == "select":
            condition, (al, ah), (bl, bh) = self(n.args[0]), self._split(n.args[1]), self._split(n.args[2])
            return choose(condition, al, bl), choose(condition, ah, bh)
        if op in ("shl", "lshr", "ashr") and n.args[1].op == "const":
            return _shifted(op, *self._split(n.args[0]), n.args[1].attr)
        if op in ("add", "sub", "mul", "and", "or", "xor"):
            (al, ah), (bl, bh) = self._split(n.args[0]), self._split(n.args[1])
            lo = binary(op, al, bl)
            if op == "mul":
                return lo, high(self(n))
            hi = binary(op, ah, bh)
            if op == "add" and lo is not al and lo is not bl:
                hi = binary("add", hi, cast("zext", node("carry", "i1", al, bl), "i32"))
            elif op == "sub":
                hi = binary("add", hi, cast("sext", node("icmp", "i1", al, bl, attr="ult"), "i32"))
            return lo, hi
        return low(self(n)), high(self(n))


def _shifted(op: str, lo: Node, hi: Node, count: int) -> tuple[Node, Node]:
    if count >= 32:
        if op == "shl":
            return ZERO, binary(op, lo, _i32(count - 32))
        return binary(op, hi, _i32(count - 32)), ZERO if op == "lshr" else binary(op, hi, _i32(31))
    by, rest = _i32(count), _i32(32 - count)
    if op == "shl":
        return binary(op, lo, by), binary("or", binary(op, hi, by), binary("lshr", lo, rest))
    return binary("or", binary("lshr", lo, by), binary("shl", hi, rest)), binary(op, hi, by)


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
        return binary("add", binary("shl", core, _i32(self.scale)), self.bias)

    def whole(self) -> Node:
        """The i64 address."""
        index = self.scaled(self.core)
        wide = pack(index, self.upper) if self.upper else cast("sext" if self.signed else "zext", index, "i64")
        start = binary("add", self.base, constant("i64", self.offset))
        return binary("add", binary("shl", wide, constant("i64", self.shift)), start)


def linear(address: Node, space: Space, narrow: Narrower) -> Address:
    base, offset, shift, upper, extension, pointer = constant("i64", 0), 0, 0, None, False, False
    if space <= Space.FLAT:
        rest, shift, base, offset = _peel(address, 4)
        extension = rest.op == "sext"
        index = narrow(low(rest))
        if rest.varying and rest.op not in ("zext", "sext"):
            upper = narrow(high(rest))
            # Pointers are never scaled, and never have a small upper half.
            masked = upper.op == "and" and upper.args[1].op == "const" and upper.args[1].attr < 256
            pointer = not (shift or masked)
    else:
        index = narrow(address)
    core, scale, bias, small = _peel(index, 10)
    if space <= Space.FLAT:
        bias = binary("add", bias, _i32(small))
    else:
        offset = small
    return Address(narrow(base), offset, shift, sealed(core), scale, bias, upper and sealed(upper), extension, pointer)


def _peel(n: Node, most: int) -> tuple[Node, int, Node, int]:
    """`n` as (rest << shift) + uniform + a small constant."""
    type, shift, small = n.type, 0, 0
    uniform = constant(type, 0)
    while True:
        n = _joined(n)
        if n.op == "and" and (aligned := _aligned_first(n)):
            n = aligned
        if n.op == "add" and not (n.args[0].varying and n.args[1].varying):
            n, addend = n.args[::-1] if n.args[1].varying else n.args
        elif n.op == "shl" and n.varying and n.args[1].op == "const" and shift + n.args[1].attr <= most:
            n, shift = n.args[0], shift + n.args[1].attr
            continue
        elif n.varying or (n.op == "const" and n.attr == 0):
            return n, shift, uniform, small
        else:
            n, addend = constant(type, 0), n
        addend = binary("shl", addend, constant(type, shift))
        if addend.op == "const" and abs(small + signed(addend)) < 1 << 20:
            small += signed(addend)
        else:
            uniform = binary("add", uniform, addend)


def _aligned_first(n: Node) -> Node | None:
    """(x + c) & ~3 as (x & ~3) + c, so that scalar loads from one base share a look-up."""
    total, mask = n.args
    if mask.op == "const" and signed(mask) == -4 and total.op == "add":
        x, step = total.args
        if step.op == "const" and step.attr % 4 == 0:
            return binary("add", binary("and", x, mask), step)
    return None


def _joined(n: Node) -> Node:
    """An add and an add-with-carry as the one 64-bit sum that they are."""
    if n.op != "pack" or not n.varying:
        return n
    lo, hi = n.args
    terms = _terms(hi)
    for term in terms:
        if term.op == "zext" and term.args[0].op == "carry" and binary("add", *term.args[0].args) is lo:
            terms.remove(term)
            uniform, varying = ZERO, ZERO
            for other in terms:
                if other.varying:
                    varying = binary("add", varying, other)
                else:
                    uniform = binary("add", uniform, other)
            a, b = sorted(term.args[0].args, key=lambda arg: arg.varying)
            return binary("add", pack(b, varying), pack(a, uniform))
    return n


def _terms(n: Node, depth: int = 2) -> list[Node]:
    if depth and n.op == "add" and n.varying:
        return _terms(n.args[0], depth - 1) + _terms(n.args[1], depth - 1)
    return [n]
