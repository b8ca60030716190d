"""Expressions of HIP's device language, each with its value as Python computes it from the definition."""

import math
import operator
from fractions import Fraction
from typing import NamedTuple

ROUNDINGS = {"rn": round, "rz": math.trunc, "ru": math.ceil, "rd": math.floor}
INTEGERS = {"short": (16, 1), "ushort": (16, 0), "int": (32, 1), "uint": (32, 0), "ll": (64, 1), "ull": (64, 0)}
ARITHMETIC = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv}
ORDERS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


class Format(NamedTuple):
    precision: int
    least_exponent: int
    largest: float
    beyond: float = math.inf

    def round(self, value, mode="rn"):
        if isinstance(value, float) and not (value and math.isfinite(value)):
            return value
        value = Fraction(value)
        exponent = value.numerator.bit_length() - value.denominator.bit_length()
        exponent -= abs(value) < Fraction(2) ** exponent
        unit = Fraction(2) ** (max(exponent, self.least_exponent) - self.precision + 1)
        size, sign = abs(ROUNDINGS[mode](value / unit) * unit), -1.0 if value < 0 else 1.0
        if size > self.largest:
            size = self.beyond if mode in ("rn", "rd" if value < 0 else "ru") else self.largest
        return sign * float(size)

    def apply(self, function, mode, *operands):
        """None where the result is a special case, which the nearest mode's instruction decides."""
        try:
            return self.round(function(*map(Fraction, operands)) or None, mode)
        except (ArithmeticError, ValueError, TypeError):
            return None


DOUBLE, FLOAT = Format(53, -1022, 1.7976931348623157e308), Format(24, -126, 3.4028234663852886e38)
HALF, BFLOAT16 = Format(11, -14, 65504.0), Format(8, -126, 3.3895313892515355e38)
FP8 = {"e4m3": Format(4, -6, 448.0), "e5m2": Format(3, -14, 57344.0)}
FP8 |= {"e4m3_fnuz": Format(4, -7, 240.0), "e5m2_fnuz": Format(3, -15, 57344.0)}


def wrap(value, bits=32, signed=0):
    return (value + (signed << bits - 1)) % (1 << bits) - (signed << bits - 1)


def to_integer(value, mode, bits, signed):
    low = -(signed << bits - 1)
    return 0 if math.isnan(value) else ROUNDINGS[mode](max(low, min(value, low + (1 << bits) - 1)))


def root(value):
    """So close to the square root that it rounds the same way."""
    scaled = int(value * 4**1200)
    return Fraction(2 * math.isqrt(scaled) + (math.isqrt(scaled) ** 2 != scaled), 2**1201)


def to_fp8(value, name):
    if not math.isfinite(value):
        return value if name == "e5m2" else math.nan
    result = FP8[name]._replace(beyond=FP8[name].largest).round(value)
    return result + 0.0 if name.endswith("fnuz") else result


def from_fp8(byte, name):
    exponent, fraction = divmod(byte & 127, one := 1 << FP8[name].precision - 1)
    size = (fraction / one + bool(exponent)) * 2.0 ** (max(exponent, 1) - 1 + FP8[name].least_exponent)
    if size > FP8[name].largest or (byte == 128 and name.endswith("fnuz")):
        size = math.inf if (name, fraction) == ("e5m2", 0) else math.nan
    return -size if byte & 128 else size


def dot(a, b, bits, signed):
    return sum(wrap(a >> at, bits, signed) * wrap(b >> at, bits, signed) for at in range(0, 32, bits))


def nth_set_bit(mask, base, offset):
    found = [at for at in (range(base, 64) if offset > 0 else range(base, -1, -1)) if mask >> at & 1]
    return found[abs(offset) - 1] if abs(offset) <= len(found) else -1


def roundings():
    for mode in ROUNDINGS:
        for kind, letter, fused, (x, y, z) in ("FLOAT", "f", "fmaf", "xyz"), ("DOUBLE", "d", "fma", "XYZ"):
            for name in ARITHMETIC:
                yield f"__{letter}{name}_{mode}({x}, {y})", f"{kind}.apply(ARITHMETIC[{name!r}], {mode!r}, {x}, {y})"
            yield f"__{letter}rcp_{mode}({x})", f"{kind}.apply(operator.truediv, {mode!r}, 1, {x})"
            yield f"__{letter}sqrt_{mode}({x})", f"{kind}.apply(root, {mode!r}, {x})"
            yield (
                f"__{fused}_{mode}({x}, {y}, {z})",
                f"{kind}.apply(lambda p, q, r: p * q + r, {mode!r}, {x}, {y}, {z})",
            )
            yield (
                f"__{letter}sub_{mode}({x}, {x})",
                f"{-0.0 if mode == 'rd' else 0.0} if math.isfinite({x}) else math.nan",
            )
        yield f"__double2float_{mode}(X)", f"FLOAT.round(X, {mode!r})"
        for word, name in {"half": "h", "bfloat16": "b", "float": "x", "double": "X"}.items():
            if name in "hb":
                yield f"__float2{word}_{mode}(x)", f"{word.upper()}.round(x, {mode!r})"
            for integer, shape in INTEGERS.items():
                if name in "hb" or shape[0] > 16:
                    yield f"__{word}2{integer}_{mode}({name})", f"to_integer({name}, {mode!r}, *{shape})"
                    yield f"__{integer}2{word}_{mode}(u)", f"{word.upper()}.round(wrap(u, *{shape}), {mode!r})"


def narrow_floats():
    for word, kind, p, q in ("half", "HALF", "h", "g"), ("bfloat16", "BFLOAT16", "b", "c"):
        yield f"__double2{word}(X)", f"{kind}.round(X)"
        for (name, _), sign in zip(ARITHMETIC.items(), "+-*/", strict=True):
            value = f"{kind}.apply(ARITHMETIC[{name!r}], 'rn', {p}, {q})"
            yield from (
                (form, value) for form in (f"__h{name}({p}, {q})", f"{p} {sign} {q}", f"({q}{p} {sign} {p}{q}).y")
            )
        for name, sign in ORDERS.items():
            unordered = f"(math.isnan({p}) or math.isnan({q}))"
            yield f"{p} {sign} {q}", f"{p} {sign} {q}"
            yield f"__h{name}({p}, {q})", f"{p} {sign} {q} and not {unordered}"
            yield f"__h{name}u2({p}{q}, {q}{p}).x", f"float({p} {sign} {q} or {unordered})"
        for name in "floor", "ceil", "trunc":
            yield f"h2{name}({p}{q}).x", f"{kind}.apply(math.{name}, 'rn', {p})"
        yield f"hsqrt({p})", f"{kind}.apply(root, 'rn', {p})"
        yield f"hsin({p})", f"{kind}.apply(math.sin, 'rn', {p})"
        yield f"__hfma({p}, {q}, {p})", f"{kind}.apply(lambda p, q: p * q + p, 'rn', {p}, {q})"
        yield f"__habs(-{p})", f"abs({p})"
        yield f"__hmax_nan({p}, {q})", f"math.nan if {p} != {p} or {q} != {q} else max({p}, {q}) or None"
        yield (
            f"__hadd_sat({p}, {q})",
            f"min(max({kind}.round({p} + {q}), 0.0), 1.0) or None if {p} + {q} == {p} + {q} else 0.0",
        )
        yield f"__hisinf({p}) + 2 * __hisnan({p})", f"math.isinf({p}) + 2 * math.isnan({p})"
        yield f"__high2float(__lows2{word}2({p}{q}, {q}{p}))", q
    yield "hip_bfloat16(x)", "BFLOAT16.round(x)"
    yield "hip_bfloat16(x, hip_bfloat16::truncate)", "BFLOAT16.round(x, 'rz')"
    yield "hip_bfloat16(b) * hip_bfloat16(c)", "BFLOAT16.apply(operator.mul, 'rn', b, c)"
    for name in FP8:
        yield f"__hip_fp8_{name}(x)", f"to_fp8(x, {name!r})"
        yield f"half(__hip_fp8_{name}(h))", f"to_fp8(h, {name!r})"
        yield f"float4(__hip_fp8x4_{name}(make_double4(0, 0, X, 0))).z", f"to_fp8(X, {name!r})"
        yield f"as<__hip_fp8_{name}>(char(2 * id + k))", f"from_fp8((2 * id + k) % 256, {name!r})"
        yield f"(signed char)__hip_fp8_{name}(x)", f"to_integer(to_fp8(x, {name!r}), 'rz', 8, 1)"


# Each line is an expression, then its value.
OTHERS = """
__popc(i) + 64 * __popcll(u)                | wrap(i).bit_count() + 64 * u.bit_count()
__clz(i) + 64 * __clzll(u)                  | 32 - wrap(i).bit_length() + 64 * (64 - u.bit_length())
__ffs(i) + 64 * __ffsll(u)                  | (i & -i).bit_length() + 64 * (u & -u).bit_length()
__brevll(u)                                 | int(f"{u:064b}"[::-1], 2)
__mul24(i, j)                               | wrap(wrap(i, 24, 1) * wrap(j, 24, 1), 32, 1)
__mulhi(i, j)                               | i * j >> 32
__umul64hi(u, u)                            | u * u >> 64
__rhadd(i, j)                               | i + j + 1 >> 1
__sad(i, j, k)                              | wrap(abs(i - j) + k)
__funnelshift_rc(i, j, k & 63)              | wrap((wrap(j) << 32) + wrap(i) >> min(k & 63, 32))
__funnelshift_lc(i, j, k & 63)              | wrap((wrap(j) << 32) + wrap(i) << min(k & 63, 32) >> 32)
__byte_perm(i, j, 0x0752) | (i >> 16 & 255) + (j & 0xff00) + (j >> 24 & 255) * 2**16 + (i & 255) * 2**24
__bitextract_u32(i, 5, 9)                   | i >> 5 & 511
__bitinsert_u64(u, i, 40, 8)                | (u & ~(255 << 40)) + ((i & 255) << 40)
__fns64(u, 20, 3) + 100 * __fns64(u, 20, -2) | nth_set_bit(u, 20, 3) + 100 * nth_set_bit(u, 20, -2)
amd_mixed_dot(i, j, k, false)               | wrap(dot(i, j, 4, 1) + k, 32, 1)
amd_mixed_dot(as<ushort2>(i), as<ushort2>(j), k, true) | min(dot(i, j, 16, 0) + wrap(k), 2**32 - 1)
amd_mixed_dot(as<char4>(i), as<char4>(j), 0, false) | dot(i, j, 8, 1)
half2(id).y + half2(_Float16_2(half2(1, 2))).y | id + 2.0
amd_mixed_dot(half2(id, 2), half2(3), 1, false) | 3.0 * id + 7
__float2bfloat162_rn(id + 1).y | -1.0 - id
(make_uint3(i, j, k) * 3 - uint3(1)).y      | wrap(3 * j - 1)
(++(uint2 &)(const uint2 &)make_uint2(i, j)).data[1] | wrap(j + 1)
hipCmul(make_hipDoubleComplex(id, 2), hipConj(make_hipDoubleComplex(3, 4))).y | 6.0 - 4 * id
hipCabsf(hipCdivf(make_hipComplex(6 * id, 8 * id), make_hipComplex(0, 2))) | 5.0 * id
__ocml_ldexp_f32(x, -3)                     | FLOAT.round(x / 8)
__ocml_cvtrtz_f16_f32(x)                    | HALF.round(x, "rz")
__ocml_isfinite_f64(X) + ilogb(id + 1.)     | math.isfinite(X) + (id + 1).bit_length() - 1
HIP_PI_F + HIP_LN2                          | FLOAT.round(math.pi) + math.log(2)
HIP_VERSION_MAJOR + __AMDGCN_WAVEFRONT_SIZE + warpSize | 6 + 2 * lanes
__ockl_get_global_id(0) + __ockl_get_num_groups(0) | id + 2
__ockl_wfred_add_i32(lane)                  | sum(range(lanes))
__ockl_wgred_max_u32(id)                    | id // 64 * 64 + 63
__match_any(lane / 5 * 1e10)                | mask(each // 5 == lane // 5 for each in range(lanes))
__match_all(lane / 40, &flag)               | mask([lanes < 40] * lanes)
__match_all_sync(mine, lane % 3, &flag) + flag | (lane % 3 == 0) * (mask(each % 3 == 0 for each in range(lanes)) + 1)
__ballot_sync(mine, lane % 2)               | mask(each in mine and each % 2 for each in range(lanes))
__all_sync(mine, lane % 3) + 2 * __any_sync(mine, lane == 3) | 1 if lane % 3 else 2
__shfl_down_sync(~0ull, lane * .5, 3, 16)   | (lane + 3 * (lane % 16 < 13)) / 2
__shfl_sync(mine, half(lane), lane % 3 ? 4 : 6) | 4.0 if lane % 3 else 6.0
__reduce_add_sync(mine, lane)               | sum(mine)
__reduce_max_sync(mine, -(int)lane)         | -min(mine)
block.thread_rank() + block.size() + block.group_index().x | id % 64 + 64 + id // 64
tile.thread_rank() + 8 * tile.meta_group_rank() + tile.meta_group_size() | id % 64 + 8
tile.shfl(id, 11) + tile.shfl_up(id, 2)     | id // 8 * 8 + 3 + id - 2 * (id % 8 > 1)
tile.ballot(id % 3 == 0)                    | mask((id // 8 * 8 + each) % 3 == 0 for each in range(8))
cg::tiled_partition<2>(tile).meta_group_rank() | id % 8 // 2
cg::tiled_partition(block, 4).thread_rank() | id % 4
cg::tiled_partition(cg::tiled_partition(block, 2), 4).size() | 2
cg::reduce(tile, id, cg::plus<unsigned>())  | id // 8 * 64 + 28
lane % 3 ? cg::coalesced_threads().shfl_down(lane, 1) : 0 | lane % 3 and mine[min(mine.index(lane) + 1, len(mine) - 1)]
lane % 3 ? tiled_partition(cg::coalesced_threads(), 4).shfl(lane, 0) : 0 | lane % 3 and mine[mine.index(lane) // 4 * 4]
cg::binary_partition(tile, id % 4 == 0).size() | 6 if id % 4 else 2
cg::labeled_partition(tile, id % 4).meta_group_rank() | id % 4
(cg::this_grid().sync(), cg::this_grid().thread_rank() + cg::this_grid().size()) | id + 128
"""


def mask(bits):
    return sum(bool(bit) << at for at, bit in enumerate(bits))


TABLES = {
    "roundings": list(roundings()),
    "narrow floats": list(narrow_floats()),
    "others": [tuple(line.split(" | ")) for line in OTHERS.strip().splitlines()],
}
