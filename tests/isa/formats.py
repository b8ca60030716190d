"""Number formats as the ISA manuals define them, in exact arithmetic, with the edge values of each.

An expected value is an int (the very bits) or a `Loose`, where the manual allows more than one answer.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

NEAREST, UP, DOWN, TOWARD_ZERO = range(4)
FLUSH, FLUSH_RESULTS, FLUSH_INPUTS, KEEP = range(4)


class Mode(NamedTuple):
    """The floating-point fields of the MODE register. The `_wide` ones govern both f16 and f64."""

    round_32: int = NEAREST
    round_wide: int = NEAREST
    denormal_32: int = KEEP
    denormal_wide: int = KEEP
    dx10_clamp: int = 1
    ieee: int = 1
    f16_overflow: int = 0

    @property
    def register(self):
        return sum(field << shift for field, shift in zip(self, (0, 2, 4, 6, 8, 9, 23), strict=True))


DEFAULT = Mode()
FLUSHING = Mode(denormal_32=FLUSH, denormal_wide=FLUSH)


class Loose(NamedTuple):
    description: str
    accepts: Callable[[int], bool]
    unsettled: int = 0  # the bits in which even the tiers may differ


ANY = Loose("anything", lambda bits: True)


def matches(expected, bits):
    return expected.accepts(bits) if isinstance(expected, Loose) else expected == bits


def show(expected):
    return expected.description if isinstance(expected, Loose) else hex(expected)


def unsettled_bits(expected):
    return expected.unsettled if isinstance(expected, Loose) else 0


def one_of(*choices):
    description, unsettled = " or ".join(map(show, choices)), max(map(unsettled_bits, choices))
    return Loose(description, lambda bits: any(matches(each, bits) for each in choices), unsettled)


def ones(width):
    return (1 << width) - 1


def field(bits, start, width):
    return bits >> start & ones(width)


def signed(bits, width):
    bits &= ones(width)
    return bits - (bits >> width - 1 << width)


def split(bits, width, count):
    return [field(bits, width * index, width) for index in range(count)]


def join(width, parts):
    """The expectation whose `width`-bit fields are `parts`, lowest first."""
    parts = list(parts)
    if not any(isinstance(part, Loose) for part in parts):
        return sum((part & ones(width)) << width * index for index, part in enumerate(parts))
    description = "{" + ", ".join(map(show, reversed(parts))) + "}"
    unsettled = join(width, map(unsettled_bits, parts))
    return Loose(description, lambda bits: all(map(matches, parts, split(bits, width, len(parts)))), unsettled)


def insert(old, start, width, part):
    """The 32-bit register `old` with one aligned field replaced."""
    parts = split(old, width, 32 // width)
    parts[start // width] = part
    return join(width, parts)


class Int:
    def __init__(self, width, is_signed=False, edges=None):
        self.width, self.is_signed = width, is_signed
        top = 1 << width - 1
        self.low, self.high = (-top, top - 1) if is_signed else (0, ones(width))
        usual = [0, 1, -1, top - 1, top, top + 1, 2, width - 1, width, 0xFF, 1 << width // 2, top >> width // 4]
        self.edges = self.core = [edge & ones(width) for edge in edges or usual]

    def random(self, rng):
        return (rng.getrandbits(self.width) >> rng.choice((0, 0, rng.randrange(self.width)))) ^ rng.choice(
            (0, ones(self.width))
        )

    def decode(self, bits, mode=DEFAULT):
        return signed(bits, self.width) if self.is_signed else bits & ones(self.width)

    def saturate(self, value):
        return min(max(value, self.low), self.high)

    def encode(self, value, mode=DEFAULT, clamp=False):
        if isinstance(value, Loose):
            return value
        return (self.saturate(value) if clamp else value) & ones(self.width)


class NaN(float):
    """A NaN read from a register, which remembers whether it signals."""

    def __new__(cls, signalling, negative):
        self = super().__new__(cls, -math.nan if negative else math.nan)
        self.signalling = signalling
        return self


TWO_NANS = NaN(False, False)  # what arithmetic makes of two NaNs: which one survives is up to the host's compiler


class About(NamedTuple):
    """The result of an approximate instruction: within `ulps` of `value`."""

    value: float
    ulps: int = 1


class Either(NamedTuple):
    first: object
    second: object


class Float:
    """A binary format. Values are Python floats, or Fractions where they still have to be rounded."""

    def __init__(self, exponent_bits, fraction_bits):
        self.width = 1 + exponent_bits + fraction_bits
        self.fraction_bits, self.bias = fraction_bits, ones(exponent_bits - 1)
        self.sign, self.infinity = 1 << self.width - 1, ones(exponent_bits) << fraction_bits
        self.quiet, self.least_normal = 1 << fraction_bits - 1, 1 << fraction_bits
        self.nan = Loose("a quiet NaN", lambda bits: ~bits & (self.infinity | self.quiet) == 0)
        self.any_nan = Loose("a NaN", lambda bits: bits & ~self.sign > self.infinity)
        one, sign = self.bias << fraction_bits, self.sign
        self.core = [0, sign, one, sign | one, one + 1, one - 1, self.infinity, sign | self.infinity]
        self.core += [self.infinity | self.quiet, self.infinity | 1, 1, sign | self.least_normal - 1]
        self.core += [self.least_normal, self.infinity - 1, self.encode(0.5), self.encode(-3.0)]
        corners = [0.25, 0.75, 1.5, 2.5, 3.5, 127.5, 255.5, 256, 32767, 32768, 65504, 65520, 65536, 2**-14, 2**-25]
        corners += [2**23 + 1, 2**31 - 128, 2**31, 2**32 - 256, 2**32, 2**52 + 1, 2**63, 2**-127, 2**-150, 2**128]
        self.edges = self.core + [self.encode(float(each)) | minus for each in corners for minus in (0, sign)]
        self.edges += [self.encode(0.5) - 1, self.encode(-0.5), sign | 1, sign | self.infinity - 1, ones(self.width)]

    def random(self, rng):
        if rng.random() < 0.2:
            return rng.getrandbits(self.width)
        exponent = self.bias + rng.randint(-6, 6)
        return rng.choice((0, self.sign)) | exponent << self.fraction_bits | rng.getrandbits(self.fraction_bits)

    def settings(self, mode):
        return (mode.round_32, mode.denormal_32) if self.width == 32 else (mode.round_wide, mode.denormal_wide)

    def decode(self, bits, mode=DEFAULT):
        size = bits & ones(self.width - 1)
        if size > self.infinity:
            return NaN(not size & self.quiet, bits & self.sign)
        if size == self.infinity:
            value = math.inf
        elif size >= self.least_normal:
            exponent, fraction = divmod(size, self.least_normal)
            value = math.ldexp(self.least_normal + fraction, exponent - self.bias - self.fraction_bits)
        elif self.settings(mode)[1] in (FLUSH, FLUSH_INPUTS):
            value = 0.0
        else:
            value = math.ldexp(size, 1 - self.bias - self.fraction_bits)
        return -value if bits & self.sign else value

    def encode(self, value, mode=DEFAULT, clamp=False):
        """Rounds `value`. A Fraction of zero is an exact cancellation, whose sign depends on the rounding mode."""
        if isinstance(value, Loose):
            return value
        if isinstance(value, Either):
            return one_of(*(self.encode(each, mode, clamp) for each in value))
        if isinstance(value, About):
            return self._around(value, mode, clamp)
        rounding, denormals = self.settings(mode)
        if value != value:
            if clamp and mode.dx10_clamp:
                return 0
            # Outside IEEE mode, a signalling NaN may pass through as it is.
            nan = self.nan if mode.ieee else self.any_nan
            return nan._replace(unsettled=self.sign | self.least_normal - 1) if value is TWO_NANS else nan
        if clamp:
            value = 0.0 if value <= 0 else min(value, 1.0)
        if value == 0:
            negative = rounding == DOWN if isinstance(value, Fraction) else math.copysign(1, value) < 0
            return self.sign * negative
        if value in (math.inf, -math.inf):
            return self.sign * (value < 0) | self.infinity
        away = rounding == (DOWN if value < 0 else UP)
        size = self._round(abs(value), rounding == NEAREST, away)
        if size >= self.infinity:
            saturates = self.width == 16 and mode.f16_overflow
            size = self.infinity - (saturates or not (away or rounding == NEAREST))
        if size < self.least_normal and denormals in (FLUSH, FLUSH_RESULTS):
            size = 0
        return self.sign * (value < 0) | size

    def _round(self, size, nearest, away):
        top, bottom = size.as_integer_ratio()
        exponent = top.bit_length() - bottom.bit_length()
        exponent -= top << max(-exponent, 0) < bottom << max(exponent, 0)
        exponent = max(exponent, 1 - self.bias)
        shift = self.fraction_bits - exponent
        bottom <<= max(-shift, 0)
        units, rest = divmod(top << max(shift, 0), bottom)
        units += 2 * rest + units % 2 > bottom if nearest else away and rest > 0
        return (exponent + self.bias - 1 << self.fraction_bits) + units

    def _around(self, about, mode, clamp):
        middle = self.encode(about.value, mode, clamp)
        if about.value != about.value or about.value in (0, math.inf, -math.inf):
            return middle
        return Loose(f"{middle:#x} within {about.ulps} ulp", lambda bits: abs(bits - middle) <= about.ulps)

    def rounded(self, value, mode=DEFAULT):
        return value if value != value else self.decode(self.encode(value, mode))

    def exponent(self, value):
        """The biased exponent field."""
        return field(self.infinity if value != value else self.encode(value), self.fraction_bits, self.width) & (
            self.infinity >> self.fraction_bits
        )


class Float8:
    """gfx942's 8-bit floats: no infinity and no negative zero; 0x80 is the one NaN."""

    width = 8

    def __init__(self, fraction_bits, bias):
        self.fraction_bits = fraction_bits
        unit = 1 << fraction_bits
        self.sizes = [
            math.ldexp(code % unit + unit * (code >= unit), max(code // unit, 1) - bias - fraction_bits)
            for code in range(129)  # the last is the first step past the largest finite value
        ]

    def decode(self, bits, mode=DEFAULT):
        return math.nan if bits == 0x80 else self.sizes[bits & 0x7F] * (-1 if bits & 0x80 else 1)

    def encode(self, value, mode=DEFAULT):
        if value != value:
            return 0x80
        size = min(abs(value), self.sizes[128])
        code = min(range(129), key=lambda code: (abs(self.sizes[code] - size), code % 2))
        if code == 128:
            if not mode.f16_overflow:
                return 0x80
            code = 127
        return code and code | 0x80 * (value < 0)


class Small:
    """OCP's small floats, from a table of their sizes. The codes from `limit` on are not numbers."""

    def __init__(self, width, fraction_bits, bias, limit, infinite=False):
        self.width, self.sign, self.limit, self.infinite = width, 1 << width - 1, limit, infinite
        self.sizes = Float8(fraction_bits, bias).sizes[: limit + 1]
        self.nan = Loose("a NaN", lambda bits: self.decode(bits) != self.decode(bits))

    def decode(self, bits, mode=DEFAULT):
        code = bits % self.sign
        size = self.sizes[code] if code < self.limit else math.inf if self.infinite and code == self.limit else math.nan
        return -size if bits & self.sign else size

    def _signed(self, code, value, mode):
        """A format with nothing but numbers always saturates."""
        saturates = mode.f16_overflow or self.limit == self.sign
        return min(code, self.limit - saturates) | self.sign * (math.copysign(1, value) < 0)

    def encode(self, value, mode=DEFAULT):
        if value != value:
            return ANY if self.limit == self.sign else self.nan
        size = min(abs(value), self.sizes[-1])
        return self._signed(min(range(len(self.sizes)), key=lambda n: (abs(self.sizes[n] - size), n % 2)), value, mode)

    def encode_stochastically(self, value, noise):
        """It rounds up if the noise, as a fraction of the last place, carries."""
        if value != value or abs(value) >= self.sizes[-1]:
            return self.encode(value)
        below = max(n for n, size in enumerate(self.sizes) if size <= abs(value))
        rest = (abs(value) - self.sizes[below]) / (self.sizes[below + 1] - self.sizes[below]) + noise / 2**32
        choices = (below, below + 1) if abs(rest - 1) < 2**-18 else (below + (rest >= 1),)
        return one_of(*(self._signed(code, value, DEFAULT) for code in choices))


class Packed:
    """Several values of one format in a register, lowest first."""

    def __init__(self, element, count):
        self.element, self.count, self.width = element, count, element.width * count
        core = element.core
        self.edges = self.core = [
            join(element.width, (core[(at + step * index) % len(core)] for index in range(count)))
            for at, step in zip(range(len(core)), (0, 5, 0, 0, 0, 1, 3, 7) * 4, strict=False)
        ]

    def random(self, rng):
        return join(self.element.width, (self.element.random(rng) for _ in range(self.count)))

    def decode(self, bits, mode=DEFAULT):
        return [self.element.decode(part, mode) for part in split(bits, self.element.width, self.count)]

    def encode(self, values, mode=DEFAULT, clamp=False):
        return join(self.element.width, (self.element.encode(value, mode, clamp) for value in values))


class Tame(Float):
    """Values whose sums of products are exact, for instructions whose order of adding the manuals leave open."""

    def __init__(self, exponent_bits, fraction_bits):
        super().__init__(exponent_bits, fraction_bits)
        self.edges = self.core = [self.encode(each) for each in (0.0, 1.0, -1.0, 2.5, math.inf, -math.inf, -4.0)]
        self.core.append(self.infinity | self.quiet)

    def random(self, rng):
        return self.encode(rng.randint(-8, 8) / 2)


def fma(a, b, c):
    product = multiply(a, b) if not (math.isfinite(a) and math.isfinite(b)) else 0
    if product is TWO_NANS or c is TWO_NANS or (product != product and c != c):
        return TWO_NANS
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    if (a == 0 or b == 0) and c == 0 and math.copysign(1, a * b) == math.copysign(1, c):
        return c
    return Fraction(a) * Fraction(b) + Fraction(c)


def add(a, b):
    return fma(a, 1.0, b)


def multiply(a, b):
    if a is TWO_NANS or (a != a and b != b):
        return TWO_NANS
    return Fraction(a) * Fraction(b) if a and b and math.isfinite(a) and math.isfinite(b) else a * b


def scale(value, power):
    if value == 0 or (isinstance(value, float) and not math.isfinite(value)):
        return value
    return Fraction(value) * Fraction(2) ** min(max(power, -4000), 4000)


F16, BF16, F32, F64 = Float(5, 10), Float(8, 7), Float(8, 23), Float(11, 52)
FP8, BF8 = Float8(3, 8), Float8(2, 16)
SMALL = {"fp8": Small(8, 3, 7, 0x7F), "bf8": Small(8, 2, 15, 0x7C, infinite=True)}
SMALL |= {"fp6": Small(6, 3, 1, 32), "bf6": Small(6, 2, 3, 32), "fp4": Small(4, 1, 1, 8)}
U16, U32, U64 = Int(16), Int(32), Int(64)
I16, I32, I64 = Int(16, True), Int(32, True), Int(64, True)
TYPES = {"f16": F16, "f32": F32, "f64": F64, "u16": U16, "u32": U32, "u64": U64, "i16": I16, "i32": I32, "i64": I64}
