"""Typed values, in which instructions' meanings are written.

A value is uniform or has one element per lane; mixing the two needs no care. Operators follow the type: `>>` and `<`
on I32 are signed. Both sides have one type, except that a Python number takes the other side's and a shift count may
be any integer. Integers wrap and shift counts are taken modulo the width. Floats are IEEE, round to nearest even and
keep denormals; `!=` is true for NaN and the other comparisons false. A value has no truth in Python: use `select`.
"""

from __future__ import annotations

import struct
from typing import NamedTuple, TypeAlias

from . import graph
from .graph import Node, node
from .ops import Op, Operation


class Type(NamedTuple):
    name: str
    ir: str
    bits: int
    signed: bool = False
    floating: bool = False

    def __call__(self, number: Operand) -> Value:
        """A constant of this type; a value of this type passes through."""
        if isinstance(number, Value):
            if number.type is not self:
                raise TypeError(f"expected {self.name}, got {number.type.name}")
            return number
        if self.floating:
            number = int.from_bytes(struct.pack("<" + {16: "e", 32: "f", 64: "d"}[self.bits], number), "little")
        elif isinstance(number, float):
            raise TypeError(f"{number} is no {self.name}")
        return self.from_bits(number)

    def from_bits(self, bits: int) -> Value:
        return Value(graph.constant(self.ir, bits), self)


BOOL = Type("BOOL", "i1", 1)
U8, U16, U32, U64 = (Type(f"U{n}", f"i{n}", n) for n in (8, 16, 32, 64))
I8, I16, I32, I64 = (Type(f"I{n}", f"i{n}", n, signed=True) for n in (8, 16, 32, 64))
F16, F32, F64 = (Type(f"F{n}", ir, n, True, True) for n, ir in ((16, "half"), (32, "float"), (64, "double")))
UNSIGNED = {8: U8, 16: U16, 32: U32, 64: U64}
SIGNED = {8: I8, 16: I16, 32: I32, 64: I64}
_FLOATING = {Op.ADD: Op.FADD, Op.SUB: Op.FSUB, Op.MUL: Op.FMUL}


class Value:
    __slots__ = ("node", "type")

    def __init__(self, node: Node, type: Type) -> None:
        self.node, self.type = node, type

    def __bool__(self) -> bool:
        raise TypeError("a device value has no truth at translation time; use select()")

    @property
    def known(self) -> int | None:
        """The bits, if they are known at translation time. A meaning may use them only to take a short cut."""
        return self.node.attr if self.node.op is Op.CONST else None

    @property
    def uniform(self) -> bool:
        return not self.node.varying

    def view(self, type: Type) -> Value:
        """The same bits as another type of the same width."""
        if type is self.type:
            return self
        if type.bits != self.type.bits:
            raise TypeError(f"cannot view {self.type.name} as {type.name}")
        return Value(graph.cast(Op.BITCAST, self.node, type.ir), type)

    @property
    def raw(self) -> Value:
        """The bits, as an unsigned integer."""
        return self.view(UNSIGNED[self.type.bits])

    def to(self, type: Type) -> Value:
        """Convert as C does. Float to integer truncates, and gives anything at all when out of range: clamp first."""
        source = self.type
        if source is type:
            return self
        if source is F64 and type is F16:
            raise TypeError("hosts have no F64 to F16 conversion; round to odd through F32")
        if source.floating and type.floating:
            op = Op.FPEXT if type.bits > source.bits else Op.FPTRUNC
        elif source.floating:
            op = Op.FPTOSI if type.signed else Op.FPTOUI
        elif type.floating:
            op = Op.SITOFP if source.signed else Op.UITOFP
        else:
            op = Op.TRUNC if type.bits < source.bits else Op.SEXT if source.signed else Op.ZEXT
        return Value(graph.cast(op, self.node, type.ir), type)

    @property
    def low(self) -> Value:
        """The lower dword of any 64-bit value, as U32."""
        return Value(graph.low(U64(self.raw).node), U32)

    @property
    def high(self) -> Value:
        return Value(graph.high(U64(self.raw).node), U32)

    def field(self, start: int, width: int) -> Value:
        """`width` bits from `start`, in the same type: sign-extended if that is signed."""
        if self.type.signed:
            return self << (self.type.bits - start - width) >> (self.type.bits - width)
        return self >> start & ((1 << width) - 1)

    def bit(self, index: int) -> Value:
        return (self & (1 << index)) != 0

    def _binary(self, op: Operation, other: Operand) -> Value:
        a, b = self.node, self.type(other).node
        if not self.type.floating:
            return Value(graph.binary(op, a, b), self.type)
        if op not in _FLOATING:
            raise TypeError(f"{op} on {self.type.name}")
        return Value(node(_FLOATING[op], a.type, a, b), self.type)

    def _shift(self, op: Operation, count: Value | int) -> Value:
        count = count & (self.type.bits - 1)
        return self._binary(op, count.to(self.type) if isinstance(count, Value) else count)

    def _compare(self, relation: str, other: Operand) -> Value:
        a, b = self.node, self.type(other).node
        if self.type.floating:
            return Value(node(Op.FCMP, "i1", a, b, attr="une" if relation == "ne" else "o" + relation), BOOL)
        sign = "" if relation in ("eq", "ne") else "s" if self.type.signed else "u"
        return Value(graph.compare(sign + relation, a, b), BOOL)

    def __add__(self, other: Operand) -> Value:
        if isinstance(other, int) and not other and not self.type.floating:  # as for each operand's first register
            return self
        return self._binary(Op.ADD, other)

    def __sub__(self, other: Operand) -> Value:
        return self._binary(Op.SUB, other)

    def __rsub__(self, other: Operand) -> Value:
        return self.type(other) - self

    def __mul__(self, other: Operand) -> Value:
        return self._binary(Op.MUL, other)

    def __truediv__(self, other: Operand) -> Value:
        if not self.type.floating:
            raise TypeError("only floats divide")
        return Value(node(Op.FDIV, self.type.ir, self.node, self.type(other).node), self.type)

    def __rtruediv__(self, other: Operand) -> Value:
        return self.type(other) / self

    def __and__(self, other: Operand) -> Value:
        return self._binary(Op.AND, other)

    def __or__(self, other: Operand) -> Value:
        return self._binary(Op.OR, other)

    def __xor__(self, other: Operand) -> Value:
        return self._binary(Op.XOR, other)

    __radd__, __rmul__, __rand__, __ror__, __rxor__ = __add__, __mul__, __and__, __or__, __xor__

    def __lshift__(self, count: Value | int) -> Value:
        return self._shift(Op.SHL, count)

    def __rshift__(self, count: Value | int) -> Value:
        return self._shift(Op.ASHR if self.type.signed else Op.LSHR, count)

    def __invert__(self) -> Value:
        return self ^ -1

    def __neg__(self) -> Value:
        if not self.type.floating:
            return 0 - self
        if self.known is not None:
            return self.type.from_bits(self.known ^ 1 << (self.type.bits - 1))
        return Value(node(Op.FNEG, self.type.ir, self.node), self.type)

    def __abs__(self) -> Value:
        return _call(Op.FABS, self) if self.type.floating else maximum(self, -self)

    def __eq__(self, other: Operand) -> Value:  # type: ignore[override]
        return self._compare("eq", other)

    def __ne__(self, other: Operand) -> Value:  # type: ignore[override]
        return self._compare("ne", other)

    def __lt__(self, other: Operand) -> Value:
        return self._compare("lt", other)

    def __le__(self, other: Operand) -> Value:
        return self._compare("le", other)

    def __gt__(self, other: Operand) -> Value:
        return self._compare("gt", other)

    def __ge__(self, other: Operand) -> Value:
        return self._compare("ge", other)


Operand: TypeAlias = Value | int | float


def _alike(*operands: Operand) -> list[Value]:
    type = next((x.type for x in operands if isinstance(x, Value)), U32)
    return [type(x) for x in operands]


def _call(op: Operation, *operands: Operand) -> Value:
    values = _alike(*operands)
    type = values[0].type
    return Value(node(op, type.ir, *(v.node for v in values)), type)


def select(condition: Value, a: Operand, b: Operand) -> Value:
    """`a` where the BOOL holds, else `b`. Two Python numbers give U32."""
    x, y = _alike(a, b)
    return Value(graph.choose(BOOL(condition).node, x.node, y.node), x.type)


def pack(low: Value | int, high: Value | int) -> Value:
    """Two U32 as a U64."""
    return Value(graph.pack(U32(low).node, U32(high).node), U64)


def add_with_carry(a: Value, b: Value, carry: Value | None = None) -> tuple[Value, Value]:
    """The U32 sum and its BOOL carry. Chains of these are recognised as 64-bit address arithmetic."""
    total, out = U32(a) + U32(b), Value(node(Op.CARRY, "i1", a.node, b.node), BOOL)
    if carry is None:
        return total, out
    return total + carry.to(U32), out | (carry & (total == 0xFFFFFFFF))


def _extreme(signed: Operation, unsigned: Operation, a: Operand, b: Operand) -> Value:
    x, y = _alike(a, b)
    if x.type.floating or (x.known is not None and y.known is not None):
        return select(x < y if signed is Op.SMIN else x > y, x, y)
    return _call(signed if x.type.signed else unsigned, x, y)


def minimum(a: Operand, b: Operand) -> Value:
    """For floats this is `a if a < b else b`, one host instruction: NaNs and equal zeros give `b`."""
    return _extreme(Op.SMIN, Op.UMIN, a, b)


def maximum(a: Operand, b: Operand) -> Value:
    return _extreme(Op.SMAX, Op.UMAX, a, b)


def saturating_add(a: Value, b: Operand) -> Value:
    return _call(Op.SADD_SAT if a.type.signed else Op.UADD_SAT, a, b)


def saturating_sub(a: Value, b: Operand) -> Value:
    return _call(Op.SSUB_SAT if a.type.signed else Op.USUB_SAT, a, b)


def multiply_high(a: Value, b: Value) -> Value:
    """The upper half of a 32-bit product."""
    wide = I64 if a.type.signed else U64
    return (a.to(wide) * b.to(wide)).high.view(a.type)


def funnel_right(high: Value, low: Value, count: Value | int) -> Value:
    """The lower half of {high, low} >> count, the count taken modulo the width."""
    return _call(Op.FSHR, high, low, count)


def popcount(a: Value) -> Value:
    return _call(Op.CTPOP, a)


def leading_zeros(a: Value) -> Value:
    """In the type of `a`; its width for zero."""
    return _call(Op.CTLZ, a)


def trailing_zeros(a: Value) -> Value:
    return _call(Op.CTTZ, a)


def reverse_bits(a: Value) -> Value:
    return _call(Op.BITREVERSE, a)


def pick_bytes(a: Value, selectors: Value) -> Value:
    """Of U32. Each byte of `selectors` is the number of a byte of `a`, from 0 to 3; adding 0x80 gives zero instead."""
    return _call(Op.BYTES, a, selectors)


def fma(a: Operand, b: Operand, c: Operand) -> Value:
    result = _call(Op.FMA, a, b, c)
    if result.type is F16:
        raise TypeError("hosts have no F16 fma; widen it")
    return result


def sqrt(a: Value) -> Value:
    return _call(Op.SQRT, a)


def floor(a: Value) -> Value:
    return _call(Op.FLOOR, a)


def ceil(a: Value) -> Value:
    return _call(Op.CEIL, a)


def trunc(a: Value) -> Value:
    return _call(Op.FTRUNC, a)


def round_even(a: Value) -> Value:
    return _call(Op.ROUNDEVEN, a)


def copysign(magnitude: Operand, sign: Value) -> Value:
    return _call(Op.COPYSIGN, magnitude, sign)


def is_nan(a: Value) -> Value:
    return unordered(a, a)


def unordered(a: Value, b: Value) -> Value:
    """Whether either is NaN, in one host instruction."""
    return Value(node(Op.FCMP, "i1", a.node, a.type(b).node, attr="uno"), BOOL)


NUMBER = "number"  # as the attribute of a SELDOM


def seldom(condition: Value, rare: Value, usual: Value, *, is_number: bool = False) -> Value:
    """`select` for a condition that hardly ever holds, such as a NaN or denormal input.

    `rare` must be the right answer everywhere, and `usual` the same bits wherever the condition is false. Hot code
    then computes only `usual`, and takes a slower path when some lane meets the condition. `is_number` says that
    where it is false, the value is no NaN.
    """
    if condition.known is not None:
        return select(condition, rare, usual)
    if condition.uniform and rare.uniform:  # a scalar result must be right even with no lane active to notice
        return rare
    args = BOOL(condition).node, usual.type(rare).node, usual.node
    return Value(node(Op.SELDOM, usual.type.ir, *args, attr=NUMBER if is_number else None), usual.type)
