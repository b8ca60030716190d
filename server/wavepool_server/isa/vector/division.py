"""The helpers around a Newton-Raphson division.

The manuals' pseudocode for v_div_scale and v_div_fmas does not divide correctly. These follow the rules that AMD
measured on gfx1100, which compare encoded exponents and take the direction of the last scaling from the addend.
"""

from ...ir.values import BOOL, F16, F32, F64, I32, Type, Value, is_nan, seldom, select
from . import ieee
from .frame import MASK, PLAIN_F32, PLAIN_F64, Alu, each, instruction
from .ieee import LAYOUT, exponent_field, outside

# The power of two that operands are scaled by, the gap between exponents that calls for it, and the highest exponent
# of a numerator whose remainder could underflow.
_SCALING = {F16: (0, 32, 0), F32: (64, 96, 24), F64: (128, 768, 53)}


def _awkward(denominator: Value, numerator: Value) -> Value:
    """True at least where a division needs scaling or has a special operand, other than a zero numerator.

    The instructions of one division all ask, and so share the answer.
    """
    layout, (_, gap, tiny) = LAYOUT[denominator.type], _SCALING[denominator.type]
    unit = 1 << layout.fraction % 32
    infinity = (2 * layout.bias + 1) * unit
    below, above = (ieee.top_word(x) & infinity for x in (denominator, numerator))
    apart = outside(above - below, (1 - gap) * unit, (gap - 1) * unit)
    extreme_numerator = outside(above, (tiny + 1) * unit, infinity - unit)
    return outside(below, unit, infinity - 3 * unit) | ((apart | extreme_numerator) & ~(numerator == 0))


@each("v_div_scale", F32, F64, arity=3)
def scale(alu: Alu, value: Value, denominator: Value, numerator: Value) -> tuple[Value, Value]:
    """Scale one of the two operands into a safe range, and say whether the quotient must be scaled back."""
    type = value.type
    power, gap, tiny = _SCALING[type]
    up, down, one = type(2.0**power), type(2.0**-power), type(1)
    below, above = exponent_field(denominator), exponent_field(numerator)
    large, small = above - below >= gap, above - below <= -gap
    huge_denominator = below >= 2 * LAYOUT[type].bias - 1
    tiny_operand = (below == 0) | (above <= tiny)

    together = select(huge_denominator, down, select(tiny_operand, up, one))
    for_denominator = select(large, up, select(huge_denominator, down, one))
    for_numerator = select(small & ~huge_denominator, up, one)
    apart = select(value.raw == denominator.raw, for_denominator, for_numerator)
    scaled = ieee.multiply(value, select(large | small, apart, together), alu.rounding)

    awkward, nan = _awkward(denominator, numerator), ieee.default_nan(type)
    usual = select(numerator == 0, nan, value)
    result = select(awkward, select((denominator == 0) | (numerator == 0), nan, scaled), usual)
    return seldom(awkward, result, usual), seldom(awkward, large | small, (numerator == 0) & (below >= gap))


@instruction("v_div_fmas_f32", *[PLAIN_F32] * 3, MASK, result=F32)
@instruction("v_div_fmas_f64", *[PLAIN_F64] * 3, MASK, result=F64)
def fma_and_scale_back(alu: Alu, a: Value, b: Value, c: Value, flag: Value) -> Value:
    power = _SCALING[a.type][0]
    usual = ieee.fused(a, b, c, alu.rounding)
    # A zero numerator, which is common, sets the flag too, but has made everything NaN.
    scales = flag & ~is_nan(usual)
    exponent = select(exponent_field(c) > LAYOUT[a.type].bias, I32(power), -power)
    return seldom(scales, select(scales, ieee.scaled_fma(a, b, c, exponent, alu.rounding), usual), usual)


def _beyond_range(type: Type, negative: Value, rounding: int) -> tuple[Value, Value]:
    """The magnitudes' bits for an underflow and for an overflow."""
    away = {ieee.UP: ~negative, ieee.DOWN: negative}.get(rounding, BOOL(0))
    infinity = type(ieee.INFINITY).raw
    return away.to(infinity.type), infinity if rounding == ieee.NEAREST else select(away, infinity, infinity - 1)


@each("v_div_fixup", F16, F32, F64, arity=3)
@instruction("v_div_fixup_legacy_f16", F16, F16, F16, result=F16)
def fix_up(alu: Alu, quotient: Value, denominator: Value, numerator: Value) -> Value:
    """Give the quotient its sign, and replace it where an operand is special or it is out of range."""
    type, layout = quotient.type, LAYOUT[quotient.type]
    infinity = layout.infinity
    q, d, n = (x.raw & (layout.sign - 1) for x in (quotient, denominator, numerator))
    sign = (denominator.raw ^ numerator.raw) & layout.sign
    underflows = exponent_field(numerator) - exponent_field(denominator) < -(layout.bias + layout.fraction)
    underflows &= BOOL(type is not F16)
    underflow, overflow = _beyond_range(type, sign != 0, alu.rounding)

    magnitude = select(underflows, underflow, select(q >= infinity, overflow, q))
    magnitude = select((d == 0) | (n == infinity), infinity, select((n == 0) | (d == infinity), 0, magnitude))
    result = select((d == n) & ((d == 0) | (d == infinity)), ieee.default_nan(type), (magnitude | sign).view(type))
    result = select(n > infinity, ieee.quieten(numerator), select(d > infinity, ieee.quieten(denominator), result))

    special = _awkward(denominator, numerator) | ~(ieee.is_finite(quotient) | (numerator == 0))
    return seldom(special, result, (select(numerator == 0, 0, q) | sign).view(type))
