"""The frame around every vector ALU instruction: operands, modifiers, MODE and write-back.

An instruction is a function of an `Alu` and its typed sources. A source passes through relative indexing, DPP,
the choice of a byte or half, flushing, abs and neg. A float result may be returned wider than its format; it passes
through omod, clamp, rounding and flushing. Integer clamping is the function's own business. The scalar ALU's
floating-point instructions use the frame too, with no modifiers.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from ...ir.values import BOOL, F16, F32, F64, I32, U16, U32, UNSIGNED, Type, Value, is_nan, pack, select
from ..block import EXEC, M0, VCC, VGPR_COUNT
from ..decoding.formats import VECTOR_ALU
from ..families.traits import HighHalf
from ..instruction import SCALAR, VECTOR
from ..registry import Step, lookup, register
from . import ieee
from .dpp import Permutation


class Format(NamedTuple):
    """A float operand that needs more said than its Type, which alone follows MODE."""

    type: Type
    widened: bool = False  # the function sees an F32
    denormals: int | None = None  # in place of MODE's field: 0 always flushes, 3 never
    chosen: bool = False  # the result is one of the sources, which some families never flush


HALF = Format(F16, widened=True)
FLUSHED_HALF, FLUSHED_F32 = Format(F16, widened=True, denormals=0), Format(F32, denormals=0)
# Never flushed: also for where flushing would change nothing, or the function does it itself.
PLAIN_HALF, PLAIN_F32, PLAIN_F64 = (Format(type, widened=type is F16, denormals=3) for type in (F16, F32, F64))
FLOATS = (HALF, F32, F64)
CHOSEN_F16, CHOSEN_F32, CHOSEN_F64 = (Format(type, chosen=True) for type in (F16, F32, F64))
MASK = BOOL  # as a source: the lane's bit of a scalar mask, which is VCC if the instruction names none

Kind = Type | Format
Function = TypeVar("Function", bound=Callable[..., Value | tuple[Value, Value]])

_OUTPUT_FACTORS = {1: 2.0, 2: 4.0, 3: 0.5}
_INDEX_ENABLES = {"src0": 1, "src1": 2, "src2": 4, "vdst": 8}
_DWORD, _SIGN_EXTEND, _PRESERVE = 6, 1, 2

# Those that keep the high half of a register, where the older instructions clear it.
_KEEP_HIGH_HALF = frozenset(
    [f"v_{name}_{type}" for name in ("mad", "min3", "max3", "med3") for type in ("f16", "i16", "u16")]
    + [f"v_{name}_f16" for name in ("mac", "madak", "madmk", "fma", "div_fixup", "fma_mixlo", "mad_mixlo")]
    + ["v_add_i16", "v_sub_i16", "v_cvt_pk_fp8_f32", "v_cvt_pk_bf8_f32"]
    + ["v_bitop3_b16", "v_ashr_pk_i8_i32", "v_ashr_pk_u8_i32"]
)


def _format(kind: Kind) -> Format:
    return kind if isinstance(kind, Format) else Format(kind)


def _sdwa_field(selector: int) -> tuple[int, int]:
    """The start and width of a byte or half."""
    return (8 * selector, 8) if selector < 4 else (16 * (selector - 4), 16)


def half_of(word: Value, high: int) -> Value:
    return (word >> 16 if high else word).to(U16)


def join_halves(low: Value, high: Value) -> Value:
    return low.raw.to(U32) | high.raw.to(U32) << 16


def insert(word: Value, part: Value, start: Value | int, width: int) -> Value:
    """`word` with `width` bits from `start` replaced by a U32 that has no others."""
    return word & ~(U32((1 << width) - 1) << start) | part << start


class Alu:
    """One instruction, while it is applied to a block."""

    def __init__(self, step: Step, result: Kind = U32) -> None:
        self.step, self.block, self.mode, self.architecture = step, step.block, step.block.mode, step.architecture
        if not self.architecture.ieee_mode_bits:
            self.mode = self.mode._replace(dx10_clamp=True, ieee=True)
        vector = step.shape.encoding in VECTOR_ALU
        self.modifier = step.modifier if vector else lambda name: 0
        self._destination = "vdst" if vector else "sdst"
        self.result = _format(result).type
        self.rounding = self.mode.round32 if self.result is F32 else self.mode.round64
        self.clamp = bool(self.modifier("clamp"))
        self.offsets: dict[str, Value] = {}  # by role: what relative indexing adds to a register number
        if self.mode.gpr_index:
            offset = self.block.sgpr(M0) & 0xFF
            self.offsets = {role: offset for role, bit in _INDEX_ENABLES.items() if self.mode.gpr_index & bit}
        self._sdwa = step.shape.extension == "sdwa"
        self._dpp = Permutation(step) if step.shape.extension in ("dpp", "dpp8") else None

    def flag(self, modifier: str, index: int) -> int:
        """One bit of a modifier that has a bit for each operand."""
        return self.modifier(modifier) >> index & 1

    def register(self, role: str) -> Value:
        """The register that an operand names. Relative indexing past the wave's allocation gives v0."""
        number = self.step.number(role)
        return select(self._in_range(role), number + self.offsets[role], 0) if role in self.offsets else number

    def _in_range(self, role: str) -> Value:
        if role not in self.offsets or not self.architecture.checks_relative_indices:
            return BOOL(1)
        return self.step.number(role) + self.offsets[role] < self.block.sgpr(VGPR_COUNT)

    # Reading.

    def words(self, role: str, *, inactive: bool = False) -> list[Value]:
        """An operand's registers, after indexing, DPP and SDWA."""
        words = self._fetch(role, inactive)
        if self._sdwa and role in ("src0", "src1") and (selector := self.modifier(f"{role}_sel")) != _DWORD:
            return [words[0].view(I32 if self.flag("sext", role == "src1") else U32).field(*_sdwa_field(selector)).raw]
        return words

    def _fetch(self, role: str, inactive: bool) -> list[Value]:
        operand = self.step[role]
        if operand.kind != VECTOR:
            return self.step.read(role)
        dpp = self._dpp if role == "src0" else None
        inactive |= dpp is not None and dpp.fetches_inactive
        words = [self.block.vgpr(self.register(role) + n, inactive=inactive) for n in range(operand.width)]
        return [dpp.apply(word) for word in words] if dpp else words

    def denormals(self, kind: Kind) -> int:
        """Bit 0 if denormal inputs of this kind are kept, and bit 1 if results are."""
        type, _, fixed, chosen = _format(kind)
        if not type.floating or (chosen and not self.architecture.min_max_follow_denormal_mode):
            return 3
        return fixed if fixed is not None else self.mode.denorm32 if type is F32 else self.mode.denorm64

    def typed(self, bits: Value, kind: Kind, absolute: int = 0, negate: int = 0) -> Value:
        type, widened, *_ = _format(kind)
        if not type.floating:  # only the sign bit changes, so that v_cndmask can work on floats
            sign = 1 << (type.bits - 1)
            return (bits & ~(sign * absolute) ^ sign * negate if absolute or negate else bits).view(type)
        value = bits.view(type)
        if not self.denormals(kind) & 1:
            value = ieee.flush(value)
        if widened:
            value = value.to(F32)
        if absolute:
            value = abs(value)
        return -value if negate else value

    def source(self, index: int, kind: Kind) -> Value:
        role, type = f"src{index}", _format(kind).type
        if type is MASK and not self.step.operand(role):
            return self.block.lane_bit(self.block.mask(VCC))
        words = self.words(role)
        bits = pack(words[0], words[1]) if len(words) > 1 else words[0]
        if type is MASK:
            return self.block.lane_bit(bits.to(self.block.mask_type))
        if self.flag("op_sel", index) and (type.bits == 16 or self.step[role].half):
            bits >>= 16
        return self.typed(bits.to(UNSIGNED[type.bits]), kind, self.flag("abs", index), self.flag("neg", index))

    def parts(self, role: str) -> list[Value]:
        """The two elements of a packed operand."""
        words = self.words(role)
        return words if len(words) == 2 else [half_of(words[0], high) for high in (0, 1)]

    def pair(self, index: int, kind: Kind) -> list[Value]:
        """A packed source: what its low and high element are made from."""
        parts = self.parts(f"src{index}")
        if self.step.shape.encoding != "vop3p":
            return [self.typed(part, kind, self.flag("abs", index), self.flag("neg", index)) for part in parts]
        low, high = parts[self.flag("op_sel", index)], parts[self.flag("op_sel_hi", index)]
        return [
            self.typed(low, kind, 0, self.flag("neg", index)),
            self.typed(high, kind, 0, self.flag("neg_hi", index)),
        ]

    def accumulator(self, kind: Kind) -> Value:
        """The destination's old value."""
        words, width = self.words(self._destination), _format(kind).type.bits
        if width == 16:
            return self.typed(half_of(words[0], self.flag("op_sel", 3)), kind)
        return self.typed(pack(*words) if width == 64 else words[0], kind)

    # Writing.

    def finish(self, value: Value, kind: Kind) -> Value:
        """The bits of a result."""
        type = _format(kind).type
        if not type.floating:
            return value.view(type).raw
        flushes = not self.denormals(kind) & 2
        scales = (flushes and not self.mode.ieee) or not self.architecture.ieee_mode_bits
        factor = _OUTPUT_FACTORS.get(self.modifier("omod")) if scales else None
        if factor:
            value = ieee.flush(self.round(value)).to(F32 if type is F16 else type)
            value = ieee.multiply(value, value.type(factor), self.rounding)
        value = self.round(self.clamped(value))
        if flushes or factor:
            value = ieee.flush(value)
        return select(value == 0, 0, value.raw) if factor else value.raw

    def clamped(self, value: Value) -> Value:
        """A float in [0, 1], if the instruction asks for that."""
        if not self.clamp:
            return value
        value = value.to(F32) if value.type is F16 else value
        clamped = ieee.clip(value, 0, 1)
        return clamped if self.mode.dx10_clamp else select(is_nan(value), value, clamped)

    def round(self, value: Value) -> Value:
        """A float as the result's type."""
        if value.type is self.result:
            return value
        rounded = ieee.narrow(value, self.result, self.rounding)
        if self.result is F16 and self.mode.fp16_overflow:
            overflowed = ieee.is_finite(value) & ((rounded.raw & 0x7FFF) == 0x7C00)
            return (rounded.raw - overflowed.to(U16)).view(F16)
        return rounded

    def write(self, bits: Value, *, high: int = 0) -> None:
        """Write a result of 16, 32 or 64 bits to vdst."""
        if bits.type.bits == 64:
            return self.write_words([bits.low, bits.high])
        word = bits.to(U32)
        if bits.type.bits == 16 and not self._sdwa and self.step[self._destination].kind == VECTOR:
            high |= self.flag("op_sel", 3)
            rule = self.architecture.high_half
            newer = rule is HighHalf.KEPT_WITH_OP_SEL and self.step.shape.mnemonic in _KEEP_HIGH_HALF
            if high or newer or rule is HighHalf.KEPT:
                word = insert(self.words("vdst")[0], word, 16 * high, 16)
        return self.write_words([word])

    def _into_field(self, word: Value) -> Value:
        selector, unused = self.modifier("dst_sel"), self.modifier("dst_unused")
        if selector == _DWORD:
            return word
        start, width = _sdwa_field(selector)
        if unused == _PRESERVE:
            return insert(self.words("vdst")[0], word.field(0, width), start, width)
        return word.view(I32 if unused == _SIGN_EXTEND else U32).field(0, width).raw << start

    def write_words(self, words: Sequence[Value], *, all_lanes: bool = False) -> None:
        if self.step[self._destination].kind != VECTOR:
            return self.step.write(self._destination, words)
        if self._sdwa and len(words) == 1:
            words = [self._into_field(words[0])]
        if self._dpp:
            words = self._only_where(self._dpp.writes, words, "vdst")
        self.set_registers("vdst", words, all_lanes=all_lanes)

    def set_registers(self, role: str, words: Sequence[Value], *, all_lanes: bool = False) -> None:
        for n, word in enumerate(self._only_where(self._in_range(role), words, role)):
            self.block.set_vgpr(self.register(role) + n, word, all_lanes=all_lanes)

    def _only_where(self, condition: Value, words: Sequence[Value], role: str) -> Sequence[Value]:
        if condition.known:
            return words
        return [select(condition, new, old) for new, old in zip(words, self.words(role), strict=True)]

    def write_mask(self, condition: Value, *, to_exec: bool = False) -> None:
        """Write a comparison or carry. Lanes that are inactive, or that DPP leaves out, get 0."""
        mask = self.block.ballot(condition & self._dpp.writes if self._dpp else condition)
        destination = self.step.operand("sdst")
        if destination and destination.kind == SCALAR:
            self.block.set_mask(self.step.number("sdst"), mask)
        if to_exec:
            self.block.set_mask(EXEC, mask)


def instruction(names: str, *sources: Kind, result: Kind, accumulate: bool = False) -> Callable[[Function], Function]:
    """Register a function that returns its result, or that and a BOOL for sdst.

    With `accumulate`, it gets the old destination after its sources.
    """

    def decorate(function: Function) -> Function:
        def apply(step: Step) -> None:
            alu = Alu(step, result)
            arguments = [alu.source(index, kind) for index, kind in enumerate(sources)]
            if accumulate:
                arguments.append(alu.accumulator(result))
            value = function(alu, *arguments)
            if not isinstance(value, Value):
                value, condition = value
                alu.write_mask(condition)
            alu.write(alu.finish(value, result))

        register(names, apply)
        return function

    return decorate


def packed(names: str, *sources: Kind, result: Kind, accumulate: bool = False) -> Callable[[Function], Function]:
    """Register a function to be applied to both elements of packed operands."""

    def decorate(function: Function) -> Function:
        def apply(step: Step) -> None:
            alu = Alu(step, result)
            pairs = [alu.pair(index, kind) for index, kind in enumerate(sources)]
            if accumulate:
                pairs.append([alu.typed(part, result) for part in alu.parts("vdst")])
            values = [function(alu, *arguments) for arguments in zip(*pairs, strict=True)]
            low, high = (alu.finish(value, result) for value in values if isinstance(value, Value))
            alu.write_words([join_halves(low, high)] if low.type is U16 else [low, high])

        register(names, apply)
        return function

    return decorate


def each(stems: str, *kinds: Kind, arity: int) -> Callable[[Function], Function]:
    """Register `stem_f32`, `stem_u16` and so on for each stem, whose sources and result are all of that one kind."""

    def decorate(function: Function) -> Function:
        for kind in kinds:
            names = " ".join(f"{stem}_{_format(kind).type.name.lower()}" for stem in stems.split())
            instruction(names, *[kind] * arity, result=kind)(function)
        return function

    return decorate


def irregular(names: str, result: Kind = U32) -> Callable[[Callable[[Alu], None]], Callable[[Alu], None]]:
    """Register a function that reads and writes its own operands."""

    def decorate(function: Callable[[Alu], None]) -> Callable[[Alu], None]:
        register(names, lambda step: function(Alu(step, result)))
        return function

    return decorate


@irregular("v_dual")
def dual_issue(alu: Alu) -> None:
    # Both halves read before either writes, as for any one instruction.
    for part in alu.step.shape.parts:
        lookup(part)(Step(alu.block, part, alu.step.numbers))
