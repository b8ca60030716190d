"""Replaces the compiler's fixed sequences, for division and square root, by host operations that give the same bits.

Each idiom guesses its operands from one telling node. It then builds its whole sequence on them, from the instructions'
own meanings, and only a value that is that very computation is replaced.
"""

import itertools
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import cast

from ...ir import graph
from ...ir.graph import Node, node
from ...ir.ops import Op
from ...ir.region import Region
from ...ir.values import BOOL, F32, F64, I32, U32, Value, fma, select, sqrt
from ...isa.vector import compare, division, ieee, transcendental
from ...isa.vector.frame import Alu
from ..analysis.numbering import Numbering
from .extremes import is_unassumed
from .folding import fold

_TYPES = {"float": F32, "double": F64}
_ALU = cast(Alu, SimpleNamespace(rounding=ieee.NEAREST))
_ZERO_OR_INFINITY = 0x260  # classes

Found = Iterator[tuple[Value, Value]]
"""Sequences, each with its replacement."""


def _value(n: Node) -> Value:
    return Value(n, _TYPES[n.type])


def _usual(n: Node, op: object) -> Node | None:
    """The usual value of a SELDOM, if that has this operation."""
    return n.args[2] if n.op is Op.SELDOM and n.args[2].op is op else None


def _exact_division(seed: Node) -> Found:
    """Newton-Raphson steps from the reciprocal, between scaling and its undoing. They round correctly."""
    scaled = _usual(seed.args[1], Op.SELECT)
    if scaled is None or scaled.args[0].op is not Op.FCMP or scaled.args[0].args[0].type != seed.type:
        return
    n, d = _value(scaled.args[0].args[0]), _value(scaled.args[2])
    (below, _), (above, flag) = division.scale(_ALU, d, d, n), division.scale(_ALU, n, d, n)
    inverse = transcendental.reciprocal_single(_ALU, below) if d.type is F32 else 1 / below
    for _step in range(1 if d.type is F32 else 2):
        inverse = fma(inverse, fma(-below, inverse, 1), inverse)
    quotient = above * inverse
    if d.type is F32:
        quotient = fma(fma(-below, quotient, above), inverse, quotient)
    quotient = division.fma_and_scale_back(_ALU, fma(-below, quotient, above), inverse, quotient, flag)
    yield division.fix_up(_ALU, quotient, d, n), n / d


def _approximate_division(seed: Node) -> Found:
    """One mantissa times the other's reciprocal, scaled by the difference of the exponents. The compiler has worked
    out both for a constant. Taking the exponents out changes nothing while all stays normal."""
    product, power = seed.args[0], seed.args[1].args[0] if seed.args[1].op is Op.BITCAST else seed
    if seed.type != F32.ir or power.op is not Op.SHL:
        return
    factors = product.args if product.op is Op.FMUL else (product, F32(1).node)
    difference, biased = graph.constant_term(power.args[0])
    known = biased - ieee.LAYOUT[F32].bias
    if difference.op is Op.SUB and difference.args[0].op is Op.CONST:
        known += graph.signed(difference.args[0])
    for first, second in (factors, factors[::-1]):
        inverse = _usual(second, Op.FDIV)
        n, d = _of_mantissa(first), _of_mantissa(inverse.args[1]) if inverse and not is_unassumed(second) else None
        if n is not None and d is not None:
            for above, below in itertools.product(_exponents(n), _exponents(d)):
                yield from _quotient(ieee.frexp(n)[0] * _inverse_mantissa(d), above - below, n, 1 / d)
        elif d is not None and (numerator := _scaled_constant(first, known)) is not None:
            mantissa = _inverse_mantissa(d) * _value(first) if product.op is Op.FMUL else _inverse_mantissa(d)
            for below in _exponents(d):
                yield from _quotient(mantissa, known - below, numerator, 1 / d)
        elif n is not None and (reciprocal := _scaled_constant(second, known)) is not None:
            for above in _exponents(n):
                yield from _quotient(ieee.frexp(n)[0] * _value(second), above + known, n, reciprocal)


def _of_mantissa(n: Node) -> Value | None:
    """What it may be the mantissa of, if that has always been ordinary."""
    usual = _usual(n, Op.SELECT)
    return _value(usual.args[1]) if usual and not is_unassumed(n) else None


def _inverse_mantissa(x: Value) -> Value:
    return transcendental.reciprocal_single(_ALU, ieee.frexp(x)[0])


def _exponents(x: Value) -> Iterator[Value]:
    """The compiler may take it from the number as it was before a change of sign."""
    yield ieee.frexp(x)[1]
    if x.node.op in (Op.FNEG, Op.FABS):
        yield from _exponents(_value(x.node.args[0]))


def _scaled_constant(n: Node, exponent: int) -> Value | None:
    """Times a power of two, if that is normal."""
    if n.op is not Op.CONST or not 0 < (field := n.attr >> 23 & 0xFF) < 0xFF or not 0 < field + exponent < 0xFF:
        return None
    return F32.from_bits(n.attr + (exponent << 23))


def _quotient(mantissa: Value, exponent: Value, n: Value, inverse: Value) -> Found:
    """One that underflows to zero or rounds up to a normal number does so either way."""
    sequence = ieee.ldexp(mantissa, exponent, ieee.NEAREST)
    quotient = inverse if n.node is F32(1).node else n * inverse
    unusual = _has_class(quotient, ieee.DENORMAL | ieee.NOT_FINITE)
    if quotient is not inverse and inverse.node.op is not Op.CONST:
        unusual |= _has_class(inverse, ieee.DENORMAL)
    if sequence.node.op is Op.SELDOM:  # so that there is an assumption to take the new condition
        yield sequence, Value(node(Op.SELDOM, F32.ir, unusual.node, quotient.node, quotient.node), F32)


def _has_class(x: Value, classes: int) -> Value:
    return Value(node(Op.CLASS, "i1", x.node, attr=classes), BOOL)


def _single_root(seed: Node) -> Found:
    """Corrects the root by a place either way, which the host's never needs."""
    for factor, other in (seed.args, seed.args[::-1]):
        if seed.type == F32.ir and factor is F32(2.0**32).node:
            x = _value(other)
            tiny = x < 2.0**-96
            scaled = select(tiny, (x * 2.0**32).raw, x.raw).view(F32)
            root = sqrt(ieee.flush(scaled))
            lower, higher = (root.raw - 1).view(F32), (root.raw + 1).view(F32)
            best = select(fma(-higher, root, scaled) > 0, higher, select(fma(-lower, root, scaled) <= 0, lower, root))
            special = compare.in_classes(F32)(scaled.raw, U32(_ZERO_OR_INFINITY))
            yield select(special, scaled, select(tiny, best * 2.0**-16, best)), sqrt(x)


def _scaled_roots(seed: Node) -> Found:
    """A denormal is scaled up for an instruction that would flush it, and the root or its reciprocal scaled back."""
    factor = seed.args[1].args[0] if seed.args[1].op is Op.BITCAST else seed
    if seed.type != F32.ir or factor.op is not Op.SELECT or factor.args[0].op is not Op.FCMP:
        return
    x, tiny = _value(seed.args[0]), Value(factor.args[0], BOOL)
    denormal = x < 2.0**-126

    def scale(value: Value, where: Value, power: int) -> Value:
        return ieee.ldexp(value, select(where, I32(power), 0), ieee.NEAREST)

    yield scale(sqrt(ieee.flush(scale(x, denormal, 32))), denormal, -16), sqrt(x)
    # A reciprocal root already assumes an ordinary operand. A loop may hold the threshold in a register.
    if x.node in tiny.node.args:
        scaled, plain = (transcendental.reciprocal_root_single(_ALU, each) for each in (scale(x, tiny, 24), x))
        if plain.node.op is Op.SELDOM:
            unusual, _, usual = plain.node.args
            below = (tiny.node.attr, tiny.node.args[0] is x.node) in (("olt", True), ("ogt", False))
            threshold = _value(tiny.node.args[tiny.node.args[0] is x.node])
            also = threshold > 2.0**-126 if below else tiny
            assumed = Value(node(Op.SELDOM, F32.ir, (Value(unusual, BOOL) | also).node, usual, usual), F32)
            yield scaled, assumed
            yield scale(assumed, tiny, 12), assumed


def _double_root(seed: Node) -> Found:
    """Goldschmidt's iteration from the reciprocal root. It rounds correctly."""
    if seed.type != F64.ir or seed.args[0].op is not Op.FMUL:
        return
    x = _value(seed.args[0].args[0])
    tiny = x < 2.0**-767
    scaled = ieee.ldexp(x, select(tiny, I32(256), 0), ieee.NEAREST)
    inverse = 1 / sqrt(scaled)
    root, half = scaled * inverse, inverse * 0.5
    error = fma(-half, root, 0.5)
    root, half = fma(root, error, root), fma(half, error, half)
    for _ in range(2):
        root = fma(fma(-root, root, scaled), half, root)
    root = ieee.ldexp(root, select(tiny, I32(-128), 0), ieee.NEAREST)
    special, exact = compare.in_classes(F64)(scaled.raw, U32(_ZERO_OR_INFINITY)), sqrt(x)
    yield select(special, scaled, root), exact
    yield select(special, scaled.low, root.low), exact.low
    yield select(special, scaled.high, root.high), exact.high


_IDIOMS: dict[object, tuple[Callable[[Node], Found], ...]] = {
    Op.FDIV: (_exact_division,),
    Op.FMUL: (_approximate_division, _single_root, _scaled_roots),
    Op.SQRT: (_double_root,),
}


def replace(region: Region) -> None:
    if not any(n.op in (Op.FDIV, Op.SQRT, Op.SELDOM) for n in region.nodes()):
        return
    number, replacements = Numbering(), dict[int, Node]()

    def rule(n: Node, args: tuple[Node, ...]) -> Node:
        n = n if args == n.args else fold(n, args)
        for idiom in _IDIOMS.get(n.op, ()) if n.type in _TYPES else ():
            replacements.update((number(sequence.node), simpler.node) for sequence, simpler in idiom(n))
        found = replacements.get(number(n)) if n.op in (Op.SELDOM, Op.SELECT, Op.FMUL) else None
        lacks_assumption = found and found.op is Op.SELDOM and (n.op is not Op.SELDOM or is_unassumed(n))
        return graph.cast(Op.BITCAST, found, n.type) if found and not lacks_assumption else n

    region.rewrite(rule)
    region.prune()
