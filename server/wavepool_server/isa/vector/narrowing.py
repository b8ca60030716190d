"""Conversions to and from floats of 8 bits and fewer, plain and scaled, and those that round stochastically."""

from functools import partial

from ...ir.values import F16, F32, U16, U32, U64, Value, pack
from ..packing import join_fields, split_fields
from ..registry import Step, register
from . import ieee, minifloats
from .bits import next_random
from .frame import PLAIN_F32, PLAIN_HALF, Alu, insert, instruction, irregular
from .minifloats import FORMATS


def _plain_conversions(name: str) -> None:
    @instruction(f"v_cvt_f32_{name}", U32, result=F32)
    def widen(alu: Alu, word: Value) -> Value:
        byte = 2 * alu.flag("op_sel", 0) + alu.flag("op_sel", 1)  # where there is no SDWA to choose it
        return minifloats.named(alu.architecture, name).decode(word.field(8 * byte, 8))

    @instruction(f"v_cvt_pk_f32_{name}", U16, result=U64)
    def widen_two(alu: Alu, half: Value) -> Value:
        low, high, *_ = minifloats.named(alu.architecture, name).unpack([half.to(U32)])
        return pack(low.raw, high.raw)

    @instruction(f"v_cvt_pk_{name}_f32", F32, F32, result=U16)
    def narrow_two(alu: Alu, a: Value, b: Value) -> Value:
        low, high = (
            minifloats.named(alu.architecture, name).encode(x, saturate=alu.mode.fp16_overflow) for x in (a, b)
        )
        return (low | high << 8).to(U16)

    @instruction(f"v_cvt_sr_{name}_f32", F32, U32, result=U32, accumulate=True)
    def narrow_stochastically(alu: Alu, x: Value, random: Value, word: Value) -> Value:
        code = minifloats.named(alu.architecture, name).encode(x, saturate=alu.mode.fp16_overflow, random=random)
        return insert(word, code, 8 * (alu.modifier("op_sel") >> 2), 8)


def _stochastic_half(name: str) -> None:
    @irregular(f"v_cvt_sr_{name}_f32")
    def narrow(alu: Alu) -> None:
        code = FORMATS[name].encode(
            alu.source(0, PLAIN_F32), saturate=alu.mode.fp16_overflow, random=alu.source(1, U32)
        )
        _write_part(alu, code, 16)


def _write_part(alu: Alu, bits: Value, width: int) -> None:
    """Into the byte or half of vdst that the top bits of op_sel choose."""
    part = alu.modifier("op_sel") >> (2 if width == 8 else 3)
    alu.write(insert(alu.words("vdst")[0], bits, part * width, width))


def _scale(alu: Alu) -> Value:
    """The last source, of which only the exponent counts."""
    return minifloats.scale_factor(alu.words(alu.step.shape.operands[-1].role)[0].field(23, 8))


def _wide_elements(alu: Alu, index: int, name: str, count: int) -> list[Value]:
    """The F32 for each of `count` elements of a source. op_sel chooses the half of a lone 16-bit one."""
    words, signs = alu.words(f"src{index}"), (alu.flag("abs", index), alu.flag("neg", index))
    if name != "f32":
        halves = split_fields(words, 16)
        words = [halves[alu.flag("op_sel", index)]] if count == 1 else halves
    if name == "f16":
        return [alu.typed(half.to(U16), PLAIN_HALF, *signs) for half in words]
    return [alu.typed(word << 16 * (name == "bf16"), PLAIN_F32, *signs) for word in words]


def _scale_down(narrow: str, wide: str, count: int, stochastic: bool, step: Step) -> None:
    alu, format = Alu(step), FORMATS[narrow]
    elements = _wide_elements(alu, 0, wide, count)
    if len(elements) < count:  # two sources take turns
        elements = [x for pair in zip(elements, _wide_elements(alu, 1, wide, count), strict=True) for x in pair]
    random, codes = alu.words("src1")[0] if stochastic else None, []
    for x in elements:
        codes.append(format.encode(x / _scale(alu), saturate=alu.mode.fp16_overflow, random=random))
        random = None if random is None else next_random(alu, random)
    words = join_fields(codes, format.width)
    if count * format.width < 32:
        _write_part(alu, words[0], count * format.width)
    else:
        alu.write_words(words)


def _scale_up(wide: str, narrow: str, count: int, step: Step) -> None:
    alu, format = Alu(step, F16), FORMATS[narrow]
    alu.rounding, words = ieee.NEAREST, alu.words("src0")
    if (bits := count * format.width) < 32:  # the low bits of op_sel choose a byte or a half
        words = [words[0] >> alu.modifier("op_sel") * bits % 32]
    values = [x * _scale(alu) for x in format.unpack(words)[:count]]
    if wide == "f32":
        return alu.write_words([x.raw for x in values])
    halves = [(alu.round(x).raw if wide == "f16" else ieee.to_bfloat(x)).to(U32) for x in values]
    return _write_part(alu, halves[0], 16) if count == 1 else alu.write_words(join_fields(halves, 16))


for _name in ("fp8", "bf8"):
    _plain_conversions(_name)
for _name in ("f16", "bf16"):
    _stochastic_half(_name)
for _narrow in ("fp8", "bf8", "fp6", "bf6", "fp4"):
    for _wide in ("f32", "f16", "bf16"):
        for _pack, _count in (("", 1), ("pk_", 2), ("pk32_", 32), ("2xpk16_", 32)):
            _down = partial(_scale_down, _narrow, _wide, _count)
            register(f"v_cvt_scalef32_{_pack}{_narrow}_{_wide}", partial(_down, False))
            register(f"v_cvt_scalef32_sr_{_pack}{_narrow}_{_wide}", partial(_down, True))
            register(f"v_cvt_scalef32_{_pack}{_wide}_{_narrow}", partial(_scale_up, _wide, _narrow, _count))
