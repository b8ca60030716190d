"""IEEE arithmetic in every rounding mode, built from the host's, which only rounds to nearest."""

from typing import NamedTuple

from ...ir.ops import Op
from ...ir.values import (
    F16,
    F32,
    F64,
    I32,
    SIGNED,
    U32,
    UNSIGNED,
    Type,
    Value,
    fma,
    maximum,
    minimum,
    pack,
    seldom,
    select,
)

NEAREST, UP, DOWN, TOWARDS_ZERO = range(4)
INFINITY = float("inf")
DENORMAL, NOT_FINITE = 0x090, 0x207  # masks of classes, as `v_cmp_class` numbers them


class Layout(NamedTuple):
    """Where a float keeps its fields."""

    fraction: int  # how many bits
    bias: int

    @property
    def infinity(self) -> int:
        return (2 * self.bias + 1) << self.fraction

    @property
    def sign(self) -> int:
        return (2 * self.bias + 2) << self.fraction

    @property
    def quiet(self) -> int:
        return 1 << (self.fraction - 1)


LAYOUT = {F16: Layout(10, 15), F32: Layout(23, 127), F64: Layout(52, 1023)}


def clip(x: Value, low: int | float, high: int | float) -> Value:
    """A NaN gives `low`."""
    return minimum(maximum(x, low), high)


def outside(n: Value, low: int, high: int) -> Value:
    """Whether a 32-bit integer is not from `low` to `high`, by the one signed comparison that AVX2 has."""
    return (n.raw + (2**31 - low)).view(I32) > high - low - 2**31


def sign_bit(x: Value) -> Value:
    return x.view(SIGNED[x.type.bits]) < 0


def is_finite(x: Value) -> Value:
    return abs(x) < INFINITY


def quieten(x: Value) -> Value:
    return (x.raw | LAYOUT[x.type].quiet).view(x.type)


def default_nan(type: Type) -> Value:
    layout = LAYOUT[type]
    return type.from_bits(layout.sign | layout.infinity | layout.quiet)


def top_word(x: Value) -> Value:
    """The U32 that holds the sign and exponent."""
    return x.high if x.type is F64 else x.raw.to(U32)


def exponent_field(x: Value) -> Value:
    """The exponent as encoded, as I32."""
    layout = LAYOUT[x.type]
    return (top_word(x) >> layout.fraction % 32 & 2 * layout.bias + 1).view(I32)


def power_of_two(type: Type, n: Value) -> Value:
    """2**n for an I32 that is the exponent of a normal F32 or F64."""
    layout = LAYOUT[type]
    word = (n.raw + layout.bias) << layout.fraction % 32
    return (pack(0, word) if type is F64 else word).view(type)


def flush(x: Value) -> Value:
    """A denormal becomes the zero of its sign."""
    layout = LAYOUT[x.type]

    def flushed(bits: Value) -> Value:
        return select((bits & layout.infinity) == 0, bits & layout.sign, bits)

    # One instruction's flushed result is often the next one's input.
    bits = x.raw
    if bits.node.op is Op.SELECT and flushed(Value(bits.node.args[2], bits.type)).node is bits.node:
        return x
    return flushed(bits).view(x.type)


def from_bfloat(bits: Value) -> Value:
    return (bits.to(U32) << 16).view(F32)


def to_bfloat(x: Value) -> Value:
    """An F32 as the U16 bits of the nearest bf16."""
    rounded = x.raw + 0x7FFF + x.raw.field(16, 1)
    return (select(x != x, quieten(x).raw, rounded) >> 16).to(UNSIGNED[16])


def _direct(nearest: Value, too_low: Value, too_high: Value, rounding: int) -> Value:
    """Move a result that was rounded to nearest by one place, if it went against the given direction."""
    bits, negative = nearest.raw, sign_bit(nearest)
    if rounding == UP:
        bits = select(too_low, select(negative, bits - 1, bits + 1), bits)
    elif rounding == DOWN:
        bits = select(too_high, select(negative, bits + 1, bits - 1), bits)
    else:
        bits = select(select(negative, too_low, too_high), bits - 1, bits)
    return bits.view(nearest.type)


def narrow(x: Value, type: Type, rounding: int) -> Value:
    """F64 to F32, or F32 to F16."""
    nearest = x.to(type)
    if rounding == NEAREST:
        return nearest
    back = nearest.to(x.type)
    return _direct(nearest, back < x, back > x, rounding)


def _two_sum(a: Value, b: Value) -> tuple[Value, Value]:
    """The sum, and exactly what rounding took from it."""
    total = a + b
    share = total - a
    return total, (a - (total - share)) + (b - share)


def sum_to_odd(a: Value, b: Value) -> Value:
    """The sum with its last bit set if it is inexact, so that narrowing it is as good as rounding once."""
    total, error = _two_sum(a, b)
    truncated = total.raw - ((total.raw ^ error.raw) >> (a.type.bits - 1))
    return select(abs(error) > 0, (truncated | 1).view(a.type), total)


def frexp(x: Value) -> tuple[Value, Value]:
    """The mantissa in [0.5, 1) and the I32 exponent. Zeros, infinities and NaNs give themselves and 0."""
    layout = LAYOUT[x.type]

    def split(normal: Value) -> tuple[Value, Value]:
        mantissa = (normal.raw & ~layout.infinity | x.type(0.5).raw).view(x.type)
        return mantissa, exponent_field(normal) - (layout.bias - 1)

    tiny = exponent_field(x) == 0
    mantissa, exponent = split(select(tiny, x * 2.0**layout.fraction, x))
    ordinary = is_finite(x) & (x != 0)
    exact = select(ordinary, mantissa, x), select(ordinary, select(tiny, exponent - layout.fraction, exponent), 0)
    zero, (mantissa, exponent) = x == 0, split(x)
    special = outside(exponent_field(x), 1, 2 * layout.bias) & ~zero
    return seldom(special, exact[0], select(zero, x, mantissa)), seldom(special, exact[1], select(zero, 0, exponent))


def _scale(x: Value, n: Value) -> Value:
    # Three factors reach from any number to any other. The largest comes last: if an earlier product is inexact, the
    # result is zero anyway.
    bias = LAYOUT[x.type].bias
    last = clip(n, 1 - bias, bias)
    middle = clip(n - last, 1 - bias, bias)
    first = clip(n - last - middle, 1 - bias, bias)
    return x * power_of_two(x.type, first) * power_of_two(x.type, middle) * power_of_two(x.type, last)


def ldexp(x: Value, n: Value, rounding: int) -> Value:
    """x * 2**n, for F32 or F64 and any I32."""
    bias = LAYOUT[x.type].bias
    if rounding == NEAREST:
        return seldom(outside(n, 1 - bias, bias), _scale(x, n), x * power_of_two(x.type, n))
    nearest = _scale(x, n)
    back = _scale(nearest, -maximum(n, -4 * bias))
    return _direct(nearest, back < x, back > x, rounding)


def scaled_fma(a: Value, b: Value, c: Value, scale: Value, rounding: int) -> Value:
    """(a * b + c) * 2**scale, rounded once. The I32 scale is at most 128 either way."""
    if rounding == DOWN:  # which also gets the sign of an exact zero right
        return -scaled_fma(-a, b, -c, scale, UP)
    if a.type is F32:
        return narrow(sum_to_odd(a.to(F64) * b.to(F64), c.to(F64)) * power_of_two(F64, scale), F32, rounding)

    # Bring the larger term near 1, where nothing overflows or underflows. A far smaller one counts only by its sign.
    (x, x_exponent), (y, y_exponent), (z, z_exponent) = frexp(a), frexp(b), frexp(c)
    product_exponent = select((a == 0) | (b == 0), -4096, x_exponent + y_exponent)
    z_exponent = select(c == 0, -4096, z_exponent)
    exponent = maximum(product_exponent, z_exponent)
    x *= power_of_two(F64, maximum(product_exponent - exponent, -200))
    z *= power_of_two(F64, maximum(z_exponent - exponent, -200))
    exponent += scale

    # The error of an fma, after Boldo and Muller.
    total, product = fma(x, y, z), x * y
    small, smallest = _two_sum(z, fma(x, y, -product))
    large, rest = _two_sum(product, small)
    error = ((large - total) + rest) + smallest

    result = _scale(total, exponent)
    lost = total - _scale(result, -exponent)
    if rounding != NEAREST:
        return _direct(result, lost + error > 0, lost + error < 0, rounding)
    # A denormal result has been rounded twice, which is wrong only if the first rounding made a tie.
    past_tie = (abs(lost) == power_of_two(F64, clip(-1075 - exponent, -1000, 1000))) & (error != 0)
    past_tie &= sign_bit(lost) == sign_bit(error)
    moved = select(sign_bit(lost) == sign_bit(total), result.raw + 1, result.raw - 1)
    return select(past_tie, moved.view(F64), result)


def fused(a: Value, b: Value, c: Value, rounding: int) -> Value:
    return fma(a, b, c) if rounding == NEAREST else scaled_fma(a, b, c, I32(0), rounding)


def add(a: Value, b: Value, rounding: int) -> Value:
    return a + b if rounding == NEAREST else fused(a, a.type(1), b, rounding)


def subtract(a: Value, b: Value, rounding: int) -> Value:
    return a - b if rounding == NEAREST else add(a, -b, rounding)


def multiply(a: Value, b: Value, rounding: int) -> Value:
    # The addend is the zero that leaves the sign of a zero product alone.
    return a * b if rounding == NEAREST else fused(a, b, a.type(0.0 if rounding == DOWN else -0.0), rounding)
