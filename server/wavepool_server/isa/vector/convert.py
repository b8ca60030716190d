"""Conversions. Floats saturate on the way to integers, and NaN gives zero."""

from ...ir.values import (
    F16,
    F32,
    F64,
    I16,
    I32,
    U8,
    U16,
    U32,
    Type,
    Value,
    ceil,
    floor,
    is_nan,
    maximum,
    round_even,
    seldom,
    select,
    trunc,
)
from . import ieee
from .frame import (
    HALF,
    PLAIN_F32,
    PLAIN_F64,
    Alu,
    half_of,
    insert,
    instruction,
    irregular,
    join_halves,
)
from .integer import saturate

_WHOLE = {ieee.NEAREST: round_even, ieee.UP: ceil, ieee.DOWN: floor, ieee.TOWARDS_ZERO: trunc}


def _to_integer(x: Value, type: Type) -> Value:
    if type.bits < 32:
        low = -(1 << (type.bits - 1)) if type.signed else 0
        return ieee.clip(select(is_nan(x), 0, x), low, low + (1 << type.bits) - 1).to(I32).to(type)
    if type is U32:
        return select(x >= 2.0**32, 0xFFFFFFFF, maximum(x, 0).to(U32))
    fits = abs(x) < 2.0**31
    limit = select(x > 0, I32(0x7FFFFFFF), select(x < 0, I32(0x80000000), 0))
    return seldom(~fits, select(fits, x.to(I32), limit), x.to(I32))


@instruction("v_cvt_i32_f32 s_cvt_i32_f32", PLAIN_F32, result=I32)
@instruction("v_cvt_u32_f32 s_cvt_u32_f32", PLAIN_F32, result=U32)
@instruction("v_cvt_i32_f64", PLAIN_F64, result=I32)
@instruction("v_cvt_u32_f64", PLAIN_F64, result=U32)
@instruction("v_cvt_i16_f16", HALF, result=I16)
@instruction("v_cvt_u16_f16", HALF, result=U16)
def truncate(alu: Alu, x: Value) -> Value:
    return _to_integer(x, alu.result)


@instruction("v_cvt_flr_i32_f32 v_cvt_floor_i32_f32", F32, result=I32)
def round_down(alu: Alu, x: Value) -> Value:
    return _to_integer(floor(x), I32)


@instruction("v_cvt_rpi_i32_f32 v_cvt_nearest_i32_f32", F32, result=I32)
def round_half_up(alu: Alu, x: Value) -> Value:
    below = floor(x)
    return _to_integer(select(x - below >= 0.5, below + 1, below), I32)


@instruction("v_cvt_f32_i32 s_cvt_f32_i32", I32, result=F32)
@instruction("v_cvt_f32_u32 s_cvt_f32_u32", U32, result=F32)
def integer_to_single(alu: Alu, n: Value) -> Value:
    return n.to(F32 if alu.rounding == ieee.NEAREST else F64)


@instruction("v_cvt_f64_i32", I32, result=F64)
@instruction("v_cvt_f64_u32", U32, result=F64)
@instruction("v_cvt_f64_f32", F32, result=F64)
def to_double(alu: Alu, x: Value) -> Value:
    return x.to(F64)


@instruction("v_cvt_f16_i16", I16, result=F16)
@instruction("v_cvt_f16_u16", U16, result=F16)
def integer_to_half(alu: Alu, n: Value) -> Value:
    return n.to(I32).to(F32)


@instruction("v_cvt_f32_f64", F64, result=F32)
@instruction("v_cvt_f16_f32 s_cvt_f16_f32", F32, result=F16)
@instruction("v_cvt_f32_f16 s_cvt_f32_f16", HALF, result=F32)
def change_width(alu: Alu, x: Value) -> Value:
    return x  # the frame widens sources and rounds results


@instruction("s_cvt_hi_f32_f16", U32, result=F32)
def widen_high_half(alu: Alu, word: Value) -> Value:
    return alu.typed(half_of(word, 1), HALF)


@instruction("v_cvt_f32_bf16", U16, result=PLAIN_F32)
def widen_bfloat(alu: Alu, bits: Value) -> Value:
    return ieee.from_bfloat(bits)


@irregular("v_cvt_pk_f16_f32", F16)
def pack_nearest_halves(alu: Alu) -> None:
    alu.rounding = ieee.NEAREST
    alu.write(join_halves(*(alu.finish(alu.source(index, F32), F16) for index in (0, 1))))


@instruction("v_cvt_pk_bf16_f32", PLAIN_F32, PLAIN_F32, result=U32)
def pack_nearest_bfloats(alu: Alu, a: Value, b: Value) -> Value:
    return join_halves(ieee.to_bfloat(alu.clamped(a)), ieee.to_bfloat(alu.clamped(b)))


@instruction("v_cvt_i32_i16", I16, result=I32)
@instruction("v_cvt_u32_u16", U16, result=U32)
def extend(alu: Alu, n: Value) -> Value:
    return n.to(alu.result)


def _byte_to_float(byte: int) -> None:
    instruction(f"v_cvt_f32_ubyte{byte}", U32, result=F32)(lambda alu, n: n.field(8 * byte, 8).view(I32).to(F32))


for _byte in range(4):
    _byte_to_float(_byte)


@instruction("v_cvt_off_f32_i4", I32, result=F32)
def sixteenths(alu: Alu, n: Value) -> Value:
    return n.field(0, 4).to(F32) * 0.0625


@instruction("v_cvt_pkrtz_f16_f32 v_cvt_pk_rtz_f16_f32 s_cvt_pk_rtz_f16_f32", F32, F32, result=U32)
def pack_halves_towards_zero(alu: Alu, a: Value, b: Value) -> Value:
    halves = [ieee.narrow(alu.clamped(x), F16, ieee.TOWARDS_ZERO) for x in (a, b)]
    return join_halves(*(half if alu.denormals(F16) & 2 else ieee.flush(half) for half in halves))


@instruction("v_pack_b32_f16", F16, F16, result=U32)
def pack_halves(alu: Alu, a: Value, b: Value) -> Value:
    return join_halves(alu.clamped(a).to(F16), alu.clamped(b).to(F16))


@instruction("v_cvt_pk_i16_i32", I32, I32, result=U32)
@instruction("v_cvt_pk_u16_u32", U32, U32, result=U32)
def pack_saturated(alu: Alu, a: Value, b: Value) -> Value:
    return join_halves(*(saturate(n, I16 if n.type.signed else U16) for n in (a, b)))


@instruction("v_cvt_pk_i16_f32", F32, F32, result=U32)
def pack_truncated_signed(alu: Alu, a: Value, b: Value) -> Value:
    return join_halves(_to_integer(a, I16), _to_integer(b, I16))


@instruction("v_cvt_pk_u16_f32", F32, F32, result=U32)
def pack_truncated(alu: Alu, a: Value, b: Value) -> Value:
    return join_halves(_to_integer(a, U16), _to_integer(b, U16))


@irregular("v_sat_pk_u8_i16")
def pack_saturated_bytes(alu: Alu) -> None:
    low, high = (ieee.clip(alu.source(0, I32).field(start, 16), 0, 255) for start in (0, 16))
    alu.write((low | high << 8).to(U16 if alu.step["vdst"].half else U32))


def _shifted_bytes(letter: str, lowest: int) -> None:
    @instruction(f"v_ashr_pk_{letter}8_i32", I32, I32, U32, result=U16)
    def shift_and_pack(alu: Alu, a: Value, b: Value, count: Value) -> Value:
        low, high = (ieee.clip(n >> count, lowest, lowest + 255) & 0xFF for n in (a, b))
        return (low | high << 8).to(U16)


_shifted_bytes("i", -128)
_shifted_bytes("u", 0)


@instruction("v_cvt_pk_u8_f32", F32, U32, U32, result=U32)
@instruction("v_cvt_pkaccum_u8_f32", F32, U32, result=U32, accumulate=True)
def replace_byte(alu: Alu, x: Value, byte: Value, word: Value) -> Value:
    return insert(word, _to_integer(_WHOLE[alu.mode.round32](x), U8).to(U32), byte << 3, 8)


@instruction("v_cvt_norm_i16_f16", HALF, result=I16)
def normalise_signed(alu: Alu, x: Value) -> Value:
    return _to_integer(round_even(maximum(-1, x).to(F64) * 32767), I16)


@instruction("v_cvt_norm_u16_f16", HALF, result=U16)
def normalise(alu: Alu, x: Value) -> Value:
    return _to_integer(round_even(x.to(F64) * 65535), U16)


@instruction("v_cvt_pknorm_i16_f32 v_cvt_pk_norm_i16_f32", F32, F32, result=U32)
@instruction("v_cvt_pknorm_i16_f16 v_cvt_pk_norm_i16_f16", HALF, HALF, result=U32)
def pack_normalised_signed(alu: Alu, a: Value, b: Value) -> Value:
    return join_halves(normalise_signed(alu, a), normalise_signed(alu, b))


@instruction("v_cvt_pknorm_u16_f32 v_cvt_pk_norm_u16_f32", F32, F32, result=U32)
@instruction("v_cvt_pknorm_u16_f16 v_cvt_pk_norm_u16_f16", HALF, HALF, result=U32)
def pack_normalised(alu: Alu, a: Value, b: Value) -> Value:
    return join_halves(normalise(alu, a), normalise(alu, b))
