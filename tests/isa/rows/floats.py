"""The floating-point operations of the vector ALU, with conversions, dot products and comparisons."""

import math
import operator
from fractions import Fraction
from functools import reduce

from isa.formats import (
    BF8,
    BF16,
    DEFAULT,
    F16,
    F32,
    F64,
    FLUSH,
    FP8,
    I16,
    I32,
    TOWARD_ZERO,
    TYPES,
    U16,
    U32,
    About,
    Either,
    Int,
    Packed,
    Tame,
    add,
    field,
    fma,
    insert,
    join,
    multiply,
    one_of,
    ones,
    scale,
    signed,
    split,
)
from isa.rows.operations import BIT, define, plain

POWER = Int(32, True, [0, 1, -1, 24, -24, 127, -149, 280, -280, 1023, -1074, 2200, -2200, I32.low, I32.high])


def pick(choose):
    def function(mode, a, b):
        if mode.ieee and (getattr(a, "signalling", False) or getattr(b, "signalling", False)):
            return math.nan
        if a != a or b != b:
            return b if a != a else a
        return choose(a, b, key=lambda each: (each, math.copysign(1, each)))

    return function


least, most = pick(min), pick(max)


def chain(first, second):
    return lambda mode, a, b, c: second(mode, first(mode, a, b), c)


def of_numbers(function):
    """Any NaN loses, and two give a quiet one."""
    return lambda mode, *values: function(mode._replace(ieee=0), *values)


def unless_nan(function):
    return lambda mode, *values: math.nan if any(each != each for each in values) else function(mode, *values)


def bounded(function, limit):
    """An infinite result becomes `limit`, with its sign."""

    def apply(a):
        result = function(a)
        return math.copysign(limit, result.value) if math.isinf(result.value) else result

    return apply


def middle(mode, a, b, c):
    if a != a or b != b or c != c:
        return chain(least, least)(mode, a, b, c)
    top = max(a, b, c)
    return most(mode, *((b, c) if top == a else (a, c) if top == b else (a, b)))


def whole(function):
    return lambda a: math.copysign(function(a), a) if math.isfinite(a) else a


def fraction(t):
    below_one = t.decode(t.encode(1.0) - 1)
    return lambda a: min(Fraction(a) % 1, below_one) or 0.0 if math.isfinite(a) else math.nan


def reciprocal(a):
    return About(1 / a if a else math.copysign(math.inf, a))


def root(a):
    return About(math.nan if a < 0 else math.sqrt(a))


def reciprocal_root(a):
    return reciprocal(root(a).value)


def logarithm(a):
    return About(math.nan if a < 0 else math.log2(a) if a else -math.inf)


def power(a):
    return About(math.inf if a > 1000 else 2.0**a)


def sine(quarters):
    """sin(2 pi (a + quarters / 4)), reduced exactly first."""

    def function(a):
        if not math.isfinite(a):
            return math.nan
        turns = (Fraction(a) + Fraction(quarters + 1, 4)) % 1 - Fraction(1, 4)
        turns = min(turns, Fraction(1, 2) - turns)
        if turns == 0:
            return Either(0.0, -0.0) if a else a
        return About(math.sin(2 * math.pi * turns))

    return function


def to_integer(t, function=math.trunc):
    return lambda a: 0 if a != a else t.saturate(function(a) if math.isfinite(a) else a)


def to_normalised(t):
    return lambda a: 0 if a != a else round(Fraction(min(max(a, -t.is_signed), 1)) * t.high)


def legacy_product(a, b):
    return multiply(a, b) if a and b else 0.0


def unfused(t, product=multiply):
    return lambda mode, a, b, c: add(t.rounded(product(a, b), mode), c)


def without_f32_denormals(mode):
    return mode._replace(denormal_32=FLUSH)


def cube(x, y, z):
    """Face number, S, T and twice the major axis."""
    if abs(z) >= abs(x) and abs(z) >= abs(y):
        return 4.0 + (z < 0), -x if z < 0 else x, -y, multiply(z, 2.0)
    if abs(y) >= abs(x):
        return 2.0 + (y < 0), x, -z if y < 0 else z, multiply(y, 2.0)
    return 0.0 + (x < 0), z if x < 0 else -z, -y, multiply(x, 2.0)


def moved(t, value):
    """A value that the pseudocode copies: a signalling NaN need not be quieted."""
    return t.any_nan if value != value else value


def lighting(a, b, c):
    lowest = F32.decode(0xFF7F_FFFF)
    return lowest if not (b > lowest and c > 0) else Either(legacy_product(a, b), multiply(a, b))


def fix_up(t):
    def function(quotient, below, above):
        sign = math.copysign(1, below) * math.copysign(1, above)
        if below != below or above != above:
            return math.nan
        if below == above == 0 or abs(below) == abs(above) == math.inf:
            return one_of(t.sign | t.infinity | t.quiet)
        if below == 0 or math.isinf(above):
            return sign * math.inf
        if math.isinf(below) or above == 0:
            return sign * 0.0
        if t is not F16 and t.exponent(above) - t.exponent(below) < -t.bias - t.fraction_bits:
            return sign * 0.0
        if quotient != quotient:
            # The steps before overflowed. The manuals test the wrong operand here; division needs infinity.
            return Either(sign * math.inf, t.any_nan) if t is F16 else sign * math.inf
        return sign * abs(quotient)

    return function


def scaled_fma(step):
    """The manuals give one factor. Division works only if a large quotient is scaled up and a small one down."""
    return lambda a, b, c, flag: scale(fma(a, b, c), flag * (step if abs(c) >= 2 else -step))


def two_over_pi(bits=1201):
    def arctangent(n, unit=1 << bits + 64):
        return sum((-1) ** k * (unit // n ** (2 * k + 1)) // (2 * k + 1) for k in range(300))

    return (2 << 2 * bits + 64) // (16 * arctangent(5) - 4 * arctangent(239))


TWO_OVER_PI = two_over_pi()


def segment(a, select):
    exponent = F64.exponent(a)
    shift = select % 32 * 53 + max(exponent - 1077, 0)
    exact = scale(float(field(TWO_OVER_PI << shift, 1201 - 53, 53)), -53 - shift + 128 * (exponent >= 1968))
    return Either(exact, F64.rounded(exact, DEFAULT._replace(round_wide=TOWARD_ZERO)))


def floats():
    for kind in ("f16", "f32", "f64"):
        t = TYPES[kind]
        exponent = I16 if t is F16 else I32
        plain(f"v_add_{kind}", t, [t] * 2, add)
        plain(f"v_sub_{kind}", t, [t] * 2, lambda a, b: add(a, -b))
        plain(f"v_subrev_{kind}", t, [t] * 2, lambda a, b: add(b, -a))
        plain(f"v_mul_{kind}", t, [t] * 2, multiply)
        plain(f"v_fma_{kind}", t, [t] * 3, fma)
        plain(f"v_fmac_{kind}", t, [t] * 3, fma, accumulates=True)
        plain(f"v_fmamk_{kind}", t, [t] * 3, fma, literal=1)
        plain(f"v_fmaak_{kind}", t, [t] * 3, fma, literal=2)
        # Compilers use the f16 forms only with denormals off, and the manuals are silent on the other modes.
        modes = without_f32_denormals if t is F32 else None
        define(f"v_mad_{kind} v_mad_legacy_f16" if t is F16 else f"v_mad_{kind}", t, [t] * 3, unfused(t), modes=modes)
        define(f"v_mac_{kind}", t, [t] * 3, unfused(t), accumulates=True, modes=modes)
        define(f"v_madmk_{kind}", t, [t] * 3, unfused(t), literal=1, modes=modes)
        define(f"v_madak_{kind}", t, [t] * 3, unfused(t), literal=2, modes=modes)
        for low, high, end, rule in [
            ("min", "max", "", lambda f: f),
            ("min", "max", "_num", of_numbers),
            ("minimum", "maximum", "", unless_nan),
        ]:
            for one, other, first, second in [(low, high, least, most), (high, low, most, least)]:
                define(f"v_{one}{end}_{kind}", t, [t] * 2, rule(first))
                define(f"v_{one}3{end}_{kind}", t, [t] * 3, rule(chain(first, first)))
                define(f"v_{one}{other}{end}_{kind}", t, [t] * 3, rule(chain(first, second)))
        define(f"v_med3_{kind}", t, [t] * 3, middle)
        define(f"v_med3_num_{kind}", t, [t] * 3, of_numbers(middle))
        for name, function in [("rcp", reciprocal), ("rsq", reciprocal_root), ("log", logarithm)]:
            plain(f"v_{name}_clamp_{kind}", t, [t], bounded(function, t.decode(t.infinity - 1)), modes=modes)
            if name != "log":
                plain(f"v_{name}_legacy_{kind}", t, [t], bounded(function, 0.0), modes=modes)
        for name, function in [("trunc", math.trunc), ("ceil", math.ceil), ("floor", math.floor), ("rndne", round)]:
            plain(f"v_{name}_{kind}", t, [t], whole(function))
        plain(f"v_fract_{kind}", t, [t], fraction(t))
        plain(f"v_ldexp_{kind}", t, [t, Int(16, True) if t is F16 else POWER], scale)
        plain(f"v_frexp_mant_{kind}", t, [t], lambda a, t=t: moved(t, math.frexp(a)[0]))
        plain(f"v_frexp_exp_i{exponent.width}_{kind}", exponent, [t], lambda a: math.frexp(a)[1])
        plain(f"v_rcp_{kind} v_rcp_iflag_{kind}", t, [t], reciprocal, modes=modes)
        plain(f"v_sqrt_{kind}", t, [t], root, modes=modes)
        plain(f"v_rsq_{kind}", t, [t], reciprocal_root, modes=modes)
        plain(f"v_log_{kind} v_log_legacy_{kind}", t, [t], logarithm, modes=modes)
        plain(f"v_exp_{kind} v_exp_legacy_{kind}", t, [t], power, modes=modes)
        plain(f"v_sin_{kind}", t, [t], sine(0))
        plain(f"v_cos_{kind}", t, [t], sine(1))
        plain(f"v_div_fixup_{kind} v_div_fixup_legacy_{kind}", t, [t] * 3, fix_up(t))
    three = [F32] * 3
    plain("v_fma_legacy_f16", F16, [F16] * 3, fma)
    plain("v_mul_legacy_f32 v_mul_dx9_zero_f32", F32, [F32] * 2, legacy_product)
    define("v_mad_legacy_f32", F32, three, unfused(F32, legacy_product), modes=without_f32_denormals)
    define("v_mac_legacy_f32", F32, three, unfused(F32, legacy_product), modes=without_f32_denormals, accumulates=True)
    plain("v_min_legacy_f32", F32, [F32] * 2, lambda a, b: moved(F32, a if a < b else b))
    plain("v_max_legacy_f32", F32, [F32] * 2, lambda a, b: moved(F32, a if a >= b else b))

    def legacy_fma(a, b, c):
        return fma(a, b, c) if a and b else Either(moved(F32, c), add(0.0, c))

    plain("v_fma_legacy_f32 v_fma_dx9_zero_f32", F32, three, legacy_fma)
    plain("v_fmac_legacy_f32 v_fmac_dx9_zero_f32", F32, three, legacy_fma, accumulates=True)
    plain("v_mullit_f32", F32, three, lighting)
    for at, name in enumerate(("id", "sc", "tc", "ma")):
        plain(f"v_cube{name}_f32", F32, three, lambda *axes, at=at: moved(F32, cube(*axes)[at]))
    plain("v_div_fmas_f32", F32, [*three, BIT], scaled_fma(64), modes=lambda mode: mode._replace(denormal_32=3))
    plain("v_div_fmas_f64", F64, [F64, F64, F64, BIT], scaled_fma(128))
    plain("v_trig_preop_f64", F64, [F64, Int(32, edges=[0, 1, 2, 3, 19, 20, 22, 31, 33])], segment)


def stochastic(t):
    """Random bits are added below the last place that the result keeps, and the sum is cut there."""

    def function(mode, a, noise, old):
        if math.isfinite(a):
            kept = ~ones(23 - t.fraction_bits)
            bits = F32.encode(abs(a)) + (noise >> 9 + t.fraction_bits)
            size = F32.decode(bits & kept)
            if size < t.sizes[1 << t.fraction_bits]:  # denormal results: one of the two neighbours
                step = t.sizes[1]
                sides = (math.copysign(side(abs(a) / step) * step, a) for side in (math.floor, math.ceil))
                return insert(old, 0, 8, one_of(*map(t.encode, sides)))
            a = math.copysign(min(size, 1e30), a)
        return insert(old, 0, 8, t.encode(a, mode))

    return function


def conversions():
    for to, source in [("f16", "f32"), ("f32", "f16"), ("f32", "f64"), ("f64", "f32")]:
        plain(f"v_cvt_{to}_{source}", TYPES[to], [TYPES[source]], lambda a: a)
    for real, integer in [
        (real, sign + width) for real, width in [("f16", "16"), ("f32", "32"), ("f64", "32")] for sign in "iu"
    ]:
        plain(f"v_cvt_{real}_{integer}", TYPES[real], [TYPES[integer]], float)
        plain(f"v_cvt_{integer}_{real}", TYPES[integer], [TYPES[real]], to_integer(TYPES[integer]))
    for at in range(4):
        plain(f"v_cvt_f32_ubyte{at}", F32, [U32], lambda a, at=at: float(field(a, 8 * at, 8)))
    plain("v_cvt_off_f32_i4", F32, [U32], lambda a: signed(a, 4) / 16)
    floor = to_integer(I32, math.floor)
    plain("v_cvt_flr_i32_f32 v_cvt_floor_i32_f32", I32, [F32], floor)

    def half_up(a):  # the manuals do not say whether the sum is rounded
        return one_of(I32.encode(floor(a + 0.5)), I32.encode(floor(F32.rounded(a + 0.5))))

    plain("v_cvt_rpi_i32_f32 v_cvt_nearest_i32_f32", I32, [F32], half_up)
    for name, t in [("i16", I16), ("u16", U16)]:
        plain(f"v_cvt_norm_{name}_f16", t, [F16], to_normalised(t))
        plain(f"v_cvt_pk_{name}_f32", U32, [F32] * 2, lambda *both, t=t: join(16, map(to_integer(t), both)))
        for real in ("f16", "f32"):
            names = f"v_cvt_pknorm_{name}_{real} v_cvt_pk_norm_{name}_{real}"
            plain(names, U32, [TYPES[real]] * 2, lambda *both, t=t: join(16, map(to_normalised(t), both)))

    def to_byte(a, at, old):  # nor how this rounds
        return insert(old, at % 4 * 8, 8, one_of(to_integer(Int(8))(a), to_integer(Int(8), round)(a)))

    plain("v_cvt_pk_u8_f32", U32, [F32, U32, U32], to_byte)
    plain("v_cvt_pkaccum_u8_f32", U32, [F32, U32, U32], to_byte, accumulates=True)
    define(
        "v_cvt_pkrtz_f16_f32 v_cvt_pk_rtz_f16_f32",
        U32,
        [F32] * 2,
        lambda mode, *both: Packed(F16, 2).encode(both, mode._replace(round_wide=TOWARD_ZERO)),
    )
    plain("v_cvt_pk_f16_f32", Packed(F16, 2), [F32] * 2, lambda *both: both)
    plain("v_cvt_pk_bf16_f32", Packed(BF16, 2), [F32] * 2, lambda *both: both)
    plain("v_cvt_f32_bf16", F32, [BF16], lambda a: moved(F32, a))
    plain("v_pack_b32_f16", Packed(F16, 2), [F16] * 2, lambda *both: [moved(F16, each) for each in both])
    every_byte = Int(32, edges=range(0x1234_5600, 0x1234_5700))
    for name, t in [("fp8", FP8), ("bf8", BF8)]:
        plain(f"v_cvt_f32_{name}", F32, [every_byte], lambda a, t=t: moved(F32, t.decode(a & 0xFF)))

        def widen(a, t=t):
            return [moved(F32, t.decode(byte)) for byte in split(a, 8, 2)]

        def narrow(mode, a, b, old, t=t):
            return insert(old, 0, 16, join(8, (t.encode(a, mode), t.encode(b, mode))))

        plain(f"v_cvt_pk_f32_{name}", Packed(F32, 2), [U32], widen)
        define(f"v_cvt_pk_{name}_f32", U32, [F32, F32, U32], narrow, accumulates=True)
        define(f"v_cvt_sr_{name}_f32", U32, [F32, U32, U32], stochastic(t), accumulates=True)


def dot(a, b, c):
    total = sum(map(operator.mul, a, b), c)
    if total != total:
        return reduce(add, map(multiply, a, b), c)
    return Either(0.0, -0.0) if isinstance(total, float) and total == 0 else total


HALVES, BRAINS = Packed(Tame(5, 10), 2), Packed(Tame(8, 7), 2)


def dots():
    plain("v_dot2c_f32_f16 v_dot2acc_f32_f16", F32, [HALVES, HALVES, Tame(8, 23)], dot, accumulates=True)
    plain("v_dot2c_f32_bf16", F32, [BRAINS, BRAINS, Tame(8, 23)], dot, accumulates=True)
    plain("v_dot2_f16_f16", F16, [HALVES, HALVES, HALVES.element], dot)
    plain("v_dot2_bf16_bf16", BRAINS.element, [BRAINS, BRAINS, BRAINS.element], dot)
    pair = Packed(F16, 2)
    plain("v_pk_fmac_f16", pair, [pair] * 3, lambda *each: list(map(fma, *each)), accumulates=True)
    for count in (2, 4, 8):
        parts = Packed(Int(32 // count, True), count)
        plain(f"v_dot{count}c_i32_i{32 // count}", I32, [parts, parts, I32], dot, accumulates=True)


def category(t, bits):
    size, negative = bits & ~t.sign, bits >= t.sign
    if size > t.infinity:
        return int(size & t.quiet != 0)
    rank = (size > 0) + (size >= t.least_normal) + (size == t.infinity)
    return 5 - rank if negative else 6 + rank


class Raw:
    """A float operand that a function takes as its bits."""

    def __init__(self, t):
        self.width, self.sign, self.edges, self.core, self.random = t.width, t.sign, t.edges, t.core, t.random
        self.encode = t.encode

    def decode(self, bits, mode):
        return bits


def comparisons():
    """A relation is the set of outcomes for which it holds: less, equal, greater, unordered."""
    ordered = {"f": "", "lt": "<", "eq": "=", "le": "<=", "gt": ">", "ge": ">="}
    whole_numbers = {**ordered, "ne": "<>", "t": "<=>"}
    reals = {**ordered, "lg": "<>", "o": "<=>", "u": "?", "nge": "<?", "nlg": "=?", "ngt": "<=?", "nle": ">?"}
    reals |= {"neq": "<>?", "nlt": ">=?", "tru": "<=>?", "t": "<=>?"}
    for kind, t in TYPES.items():
        for name, outcomes in (reals if kind[0] == "f" else whole_numbers).items():

            def holds(mode, a, b, outcomes=outcomes):
                return None, ("<" if a < b else ">" if a > b else "=" if a == b else "?") in outcomes

            define(
                " ".join(f"v_cmp{form}_{name}_{kind}" for form in ("", "x", "s", "sx")), None, [t] * 2, holds, flag=True
            )
        if kind[0] == "f":
            classes = Int(16 if t is F16 else 32, edges=[*(1 << at for at in range(10)), 0xFC00])
            names = f"v_cmp_class_{kind} v_cmpx_class_{kind}"
            plain(names, None, [Raw(t), classes], lambda a, b, t=t: (None, field(b, category(t, a), 1)), flag=True)


floats()
conversions()
dots()
comparisons()
