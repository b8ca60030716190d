"""The integer and bit operations of the vector ALU."""

import operator

from isa.formats import (
    I16,
    I32,
    I64,
    TYPES,
    U16,
    U32,
    U64,
    Int,
    Packed,
    field,
    join,
    ones,
    signed,
    split,
)
from isa.rows.operations import BIT, plain
from isa.rows.scalar import extract, first_set, leading_signs, leading_zeros, reverse

BYTES = Packed(Int(8), 4)


def median(*values):
    return sorted(values)[1]


def differences(a, b, width=8, masked=False):
    pairs = zip(split(a, width, 32 // width), split(b, width, 32 // width), strict=True)
    return sum(abs(x - y) for x, y in pairs if y or not masked)


def permute(a, b, selectors):
    data = split(a << 32 | b, 8, 8)
    choices = [*data, *(0xFF * (data[at] >> 7) for at in (1, 3, 5, 7)), 0, 0xFF]
    return join(8, (choices[min(selector, 13)] for selector in selectors))


def carrying(total):
    return total, not 0 <= total <= U32.high


def integers():
    for kind in ("u16", "i16", "u32", "i32"):
        t = TYPES[kind]
        plain(f"v_add_{kind} v_add_nc_{kind}", t, [t] * 2, operator.add, saturates=True)
        plain(f"v_sub_{kind} v_sub_nc_{kind}", t, [t] * 2, operator.sub, saturates=True)
        plain(f"v_subrev_{kind} v_subrev_nc_{kind}", t, [t] * 2, lambda a, b: b - a, saturates=True)
        plain(f"v_mad_{kind} v_mad_legacy_{kind}", t, [t] * 3, lambda a, b, c: a * b + c, saturates=True)
        plain(f"v_mul_lo_{kind}", t, [t] * 2, operator.mul)
        plain(f"v_mul_hi_{kind}", t, [t] * 2, lambda a, b: a * b >> 32)
        for name, function, count in [("min", min, 2), ("max", max, 2), ("min3", min, 3), ("max3", max, 3)]:
            plain(f"v_{name}_{kind}", t, [t] * count, function)
        plain(f"v_med3_{kind}", t, [t] * 3, median)
        plain(f"v_maxmin_{kind}", t, [t] * 3, lambda a, b, c: min(max(a, b), c))
        plain(f"v_minmax_{kind}", t, [t] * 3, lambda a, b, c: max(min(a, b), c))
    for s, t, half, cut in [("u", U32, U16, lambda a: a & ones(24)), ("i", I32, I16, lambda a: signed(a, 24))]:
        plain(f"v_mul_{s}32_{s}24", t, [t] * 2, lambda a, b, cut=cut: cut(a) * cut(b), saturates=True)
        plain(f"v_mul_hi_{s}32_{s}24", t, [t] * 2, lambda a, b, cut=cut: cut(a) * cut(b) >> 32)
        plain(f"v_mad_{s}32_{s}24", t, [t] * 3, lambda a, b, c, cut=cut: cut(a) * cut(b) + c, saturates=True)
        plain(f"v_mad_{s}32_{s}16", t, [half, half, t], lambda a, b, c: a * b + c, saturates=True)
        plain(f"v_cvt_{s}32_{s}16", t, [half], int)
        plain(f"v_cvt_pk_{s}16_{s}32", U32, [t] * 2, lambda *both, half=half: join(16, map(half.saturate, both)))
        plain(f"v_bfe_{s}32", t, [t, U32, U32], lambda a, b, c, s=s: extract(a, b % 32, c % 32, s == "i"))
    for name, long, t in [("v_mad_u64_u32 v_mad_co_u64_u32", U64, U32), ("v_mad_i64_i32 v_mad_co_i64_i32", I64, I32)]:
        plain(name, long, [t, t, long], lambda a, b, c: (a * b + c, field(a * b + c, 64, 1)), flag=True, saturates=True)
    for n, bits, number in [(16, U16, I16), (32, U32, I32), (64, U64, I64)]:
        count = U16 if n == 16 else U32
        plain(f"v_lshlrev_b{n}", bits, [count, bits], lambda a, b, n=n: b << a % n)
        plain(f"v_lshrrev_b{n}", bits, [count, bits], lambda a, b, n=n: b >> a % n)
        plain(f"v_ashrrev_i{n}", number, [count, number], lambda a, b, n=n: b >> a % n)
        plain(f"v_lshl_b{n}", bits, [bits, count], lambda a, b, n=n: a << b % n)
        plain(f"v_lshr_b{n}", bits, [bits, count], lambda a, b, n=n: a >> b % n)
        plain(f"v_ashr_i{n}", number, [number, count], lambda a, b, n=n: a >> b % n)
        plain(f"v_mov_b{n}", bits, [bits], int)
        plain(f"v_not_b{n}", bits, [bits], operator.invert)
        plain(f"v_cndmask_b{n}", bits, [bits, bits, BIT], lambda a, b, c: b if c else a)
        for name in ("and", "or", "xor"):
            plain(f"v_{name}_b{n}", bits, [bits] * 2, getattr(operator, f"__{name}__"))
    two, three, carried = [U32] * 2, [U32] * 3, [U32, U32, BIT]
    traits = {"flag": True, "saturates": True}
    plain("v_add_co_u32", U32, two, lambda a, b: carrying(a + b), **traits)
    plain("v_sub_co_u32", U32, two, lambda a, b: carrying(a - b), **traits)
    plain("v_subrev_co_u32", U32, two, lambda a, b: carrying(b - a), **traits)
    plain("v_addc_u32 v_addc_co_u32 v_add_co_ci_u32", U32, carried, lambda a, b, c: carrying(a + b + c), **traits)
    plain("v_subb_u32 v_subb_co_u32 v_sub_co_ci_u32", U32, carried, lambda a, b, c: carrying(a - b - c), **traits)
    plain(
        "v_subbrev_u32 v_subbrev_co_u32 v_subrev_co_ci_u32", U32, carried, lambda a, b, c: carrying(b - a - c), **traits
    )
    plain("v_prng_b32", U32, [U32], lambda a: a << 1 ^ 197 * (a >> 31))
    for name, t in [("i8", Int(8, True)), ("u8", Int(8))]:
        plain(
            f"v_ashr_pk_{name}_i32",
            U16,
            [I32, I32, U32],
            lambda a, b, c, t=t: join(8, (t.saturate(x >> c % 32) for x in (a, b))),
        )
    plain("v_xnor_b32", U32, two, lambda a, b: ~(a ^ b))
    plain("v_bfrev_b32", U32, [U32], lambda a: reverse(a, 32))
    plain("v_ffbh_u32 v_clz_i32_u32", I32, [U32], lambda a: leading_zeros(a, 32))
    plain("v_ffbl_b32 v_ctz_i32_b32", I32, [U32], lambda a: first_set(a, 32))
    plain("v_ffbh_i32 v_cls_i32", I32, [I32], lambda a: leading_signs(a, 32))
    plain("v_bcnt_u32_b32", U32, two, lambda a, b: a.bit_count() + b)
    plain("v_bfm_b32", U32, two, lambda a, b: ones(a % 32) << b % 32)
    plain("v_bfi_b32", U32, three, lambda a, b, c: a & b | ~a & c)
    plain("v_alignbit_b32", U32, three, lambda a, b, c: (a << 32 | b) >> c % 32)
    plain("v_alignbyte_b32", U32, three, lambda a, b, c: (a << 32 | b) >> c % 4 * 8)
    plain("v_perm_b32", U32, [U32, U32, Packed(Selector(8, edges=range(16)), 4)], permute)
    plain("v_xad_u32", U32, three, lambda a, b, c: (a ^ b) + c)
    plain("v_xor3_b32", U32, three, lambda a, b, c: a ^ b ^ c)
    plain("v_or3_b32", U32, three, lambda a, b, c: a | b | c)
    plain("v_add3_u32", U32, three, lambda a, b, c: a + b + c)
    plain("v_and_or_b32", U32, three, lambda a, b, c: a & b | c)
    plain("v_lshl_or_b32", U32, three, lambda a, b, c: a << b % 32 | c)
    plain("v_lshl_add_u32", U32, three, lambda a, b, c: (a << b % 32) + c)
    plain("v_add_lshl_u32", U32, three, lambda a, b, c: a + b << c % 32)
    plain("v_lshl_add_u64", U64, [U64, Shift(32, edges=range(5)), U64], lambda a, b, c: (a << b % 8) + c)
    plain("v_lerp_u8", BYTES, [BYTES] * 3, lambda *each: [a + b + c % 2 >> 1 for a, b, c in zip(*each, strict=True)])
    plain("v_sat_pk_u8_i16", U16, [Packed(I16, 2)], lambda pair: join(8, map(Int(8).saturate, pair)))
    plain("v_sad_u8", U32, three, lambda a, b, c: differences(a, b) + c, saturates=True)
    plain("v_sad_hi_u8", U32, three, lambda a, b, c: (differences(a, b) << 16) + c, saturates=True)
    plain("v_sad_u16", U32, three, lambda a, b, c: differences(a, b, 16) + c, saturates=True)
    plain("v_sad_u32", U32, three, lambda a, b, c: abs(a - b) + c, saturates=True)
    plain("v_msad_u8", U32, three, lambda a, b, c: differences(a, b, masked=True) + c, saturates=True)
    for name, t, masked in [("qsad_pk_u16", U16, False), ("mqsad_pk_u16", U16, True), ("mqsad_u32", U32, True)]:

        def sliding(a, b, sums, masked=masked):
            return [differences(a >> 8 * at, b, masked=masked) + each for at, each in enumerate(sums)]

        plain(f"v_{name}_u8", Packed(t, 4), [U64, U32, Packed(t, 4)], sliding, saturates=True)


class Selector(Int):
    def random(self, rng):
        return rng.choice((rng.randrange(14), rng.randrange(14), rng.getrandbits(8)))


class Shift(Int):
    """v_lshl_add_u64 is defined for shifts of up to four."""

    def random(self, rng):
        return rng.randrange(5)


integers()
