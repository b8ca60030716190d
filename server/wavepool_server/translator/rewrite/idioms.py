"""Replaces the compiler's fixed sequences, for division and square root, by host operations that give the same bits.

Each idiom guesses its operands from one telling node. It then builds its whole sequence on them, from the instructions'
own meanings, and only a value that is that very computation is replaced.
"""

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
    """One mantissa times the other's reciprocal. Taking the exponents out changes nothing while all stays normal."""
    for first, second in (seed.args, seed.args[::-1]):
        inverse, above = _usual(second, Op.FDIV), _usual(first, Op.SELECT)
        below = inverse and _usual(inverse.args[1], Op.SELECT)
        if seed.type != F32.ir or inverse is None or above is None or below is None:
            continue
        if any(map(is_unassumed, (first, second, inverse.args[1]))):  # then not all stays normal
            continue
        n, d = _value(above.args[1]), _value(below.args[1])
        (n_mantissa, n_exponent), (d_mantissa, d_exponent) = ieee.frexp(n), ieee.frexp(d)
        product = n_mantissa * transcendental.reciprocal_single(_ALU, d_mantissa)
        sequence, quotient = ieee.ldexp(product, n_exponent - d_exponent, ieee.NEAREST), n * (1 / d)
        normal = (abs(d) <= 2.0**126) & ieee.is_finite(quotient) & ((abs(quotient) >= 2.0**-125) | (n == 0))
        if sequence.node.op is Op.SELDOM:  # so that there is an assumption to take the new condition
            yield sequence, Value(node(Op.SELDOM, F32.ir, (~normal).node, quotient.node, quotient.node), F32)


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
    if not any(n.op in (Op.FDIV, Op.SQRT) for n in region.nodes()):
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
