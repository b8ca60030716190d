"""Dot products of packed operands."""

from ...ir.values import F16, F32, I16, I32, I64, U16, U32, Value, fma, saturating_add
from . import ieee, minifloats
from .frame import FLUSHED_F32, FLUSHED_HALF, PLAIN_F32, PLAIN_HALF, Alu, Kind, irregular
from .integer import saturate


def _pairs(alu: Alu, kind: Kind) -> list[list[Value]]:
    return [alu.pair(index, kind) for index in (0, 1)]


def _addend(alu: Alu, kind: Kind) -> Value:
    """src2, or the destination in the forms that have none."""
    return alu.source(2, kind) if alu.step.operand("src2") else alu.accumulator(kind)


def _float_dot(alu: Alu, pairs: list[list[Value]], total: Value) -> Value:
    alu.rounding = ieee.NEAREST
    alu.clamp &= alu.architecture.float_dots_clamp
    for a, b in zip(*pairs, strict=True):
        total = fma(a, b, total)
    return total


def _bfloat_pairs(alu: Alu) -> list[list[Value]]:
    return [[ieee.from_bfloat(bits) for bits in pair] for pair in _pairs(alu, U16)]


@irregular("v_dot2_f32_f16 v_dot2c_f32_f16 v_dot2acc_f32_f16 v_dual_dot2acc_f32_f16", F32)
def halves_into_single(alu: Alu) -> None:
    half, single = (FLUSHED_HALF, FLUSHED_F32) if alu.architecture.float_dots_flush else (PLAIN_HALF, F32)
    alu.write(alu.finish(_float_dot(alu, _pairs(alu, half), _addend(alu, single)), single))


@irregular("v_dot2_f32_bf16 v_dot2c_f32_bf16 v_dual_dot2acc_f32_bf16", F32)
def bfloats_into_single(alu: Alu) -> None:
    alu.write(alu.finish(_float_dot(alu, _bfloat_pairs(alu), _addend(alu, F32)), F32))


@irregular("v_dot2_f16_f16", F16)
def halves_into_half(alu: Alu) -> None:
    alu.write(alu.round(_float_dot(alu, _pairs(alu, PLAIN_HALF), alu.source(2, PLAIN_HALF))).raw)


@irregular("v_dot2_bf16_bf16")
def bfloats_into_bfloat(alu: Alu) -> None:
    pairs = [[ieee.flush(x) for x in pair] for pair in _bfloat_pairs(alu)]
    total = _float_dot(alu, pairs, ieee.flush(ieee.from_bfloat(alu.source(2, U16))))
    alu.write(ieee.to_bfloat(ieee.flush(total)))


def _eight_bit_floats(first: str, second: str) -> None:
    @irregular(f"v_dot4_f32_{first}_{second}", F32)
    def dot(alu: Alu) -> None:
        formats = (minifloats.named(alu.architecture, name) for name in (first, second))
        sources = [format.unpack(alu.words(f"src{n}")) for n, format in enumerate(formats)]
        addend = alu.typed(alu.words("src2")[0], PLAIN_F32, alu.flag("neg_hi", 2), alu.flag("neg", 2))
        alu.write(_float_dot(alu, sources, addend).raw)


for _first, _second in minifloats.EIGHT_BIT_PAIRS:
    _eight_bit_floats(_first, _second)


def integer_fields(word: Value, width: int, signed: int) -> list[Value]:
    """The elements of a U32, each extended to I32."""
    return [word.view(I32 if signed else U32).field(start, width).view(I32) for start in range(0, 32, width)]


def _small_integers(names: str, width: int, *, signed: bool | None) -> None:
    """With `signed` None, neg says which sources are signed."""

    @irregular(names)
    def dot(alu: Alu) -> None:
        left, right = (
            integer_fields(alu.words(f"src{n}")[0], width, alu.flag("neg", n) if signed is None else signed)
            for n in (0, 1)
        )
        [addend] = alu.words("src2" if alu.step.operand("src2") else "vdst")
        type = U32 if signed is False else I32
        total = sum((a * b for a, b in zip(left, right, strict=True)), I32(0)).view(type)
        alu.write((saturating_add(total, addend.view(type)) if alu.clamp else total + addend.view(type)).raw)


_small_integers("v_dot4_i32_i8 v_dot4c_i32_i8", 8, signed=True)
_small_integers("v_dot4_u32_u8", 8, signed=False)
_small_integers("v_dot4_i32_iu8", 8, signed=None)
_small_integers("v_dot8_i32_i4 v_dot8c_i32_i4", 4, signed=True)
_small_integers("v_dot8_u32_u4", 4, signed=False)
_small_integers("v_dot8_i32_iu4", 4, signed=None)


def _short_dot(alu: Alu, element: Kind) -> None:
    wide = I64 if alu.clamp else alu.result
    total = _addend(alu, alu.result).to(wide)
    for a, b in zip(*_pairs(alu, element), strict=True):
        total += a.to(wide) * b.to(wide)
    alu.write((saturate(total, alu.result) if alu.clamp else total).raw)


@irregular("v_dot2_i32_i16 v_dot2c_i32_i16", I32)
def signed_shorts(alu: Alu) -> None:
    _short_dot(alu, I16)


@irregular("v_dot2_u32_u16", U32)
def unsigned_shorts(alu: Alu) -> None:
    _short_dot(alu, U16)
