"""Buffer loads and stores that convert between an element's format and the registers' floats or integers.

The format is a uniform value, so all formats share one expression, which folds when the instruction names its own.
"""

from functools import partial
from itertools import accumulate

from ...ir.values import F16, F32, I32, U16, U32, Value, is_nan, maximum, minimum, round_even, select
from ..block import Space
from ..families.traits import ElementFormats
from ..registry import Step, Unsupported, register
from .buffer import Buffer
from .caches import coherence
from .element_formats import ELEMENT_FORMATS, FLOAT, SINT, SNORM, SSCALED, UINT, UNORM
from .transfers import Transfer, combinations, d16_background, deliver

ONE, FIRST_COMPONENT = 1, 4  # what a descriptor's destination selectors hold, besides 0 for zero


def _pick(index: Value, choices: list[Value]) -> Value:
    """The choice at that index, or zero."""
    result = U32(0)
    for n, choice in enumerate(choices):
        result = select(index == n, choice, result)
    return result


def _clamp(value: Value, low: Value | float, high: Value | float) -> Value:
    return minimum(maximum(value, low), high)


def _widened(half: Value) -> Value:
    return half.to(U16).view(F16).to(F32).raw


def _nearest_half(bits: Value) -> Value:
    return bits.view(F32).to(F16).raw.to(U32)


def _truncated_half(bits: Value) -> Value:
    nearest = _nearest_half(bits)
    return nearest - (abs(_widened(nearest).view(F32)) > abs(bits.view(F32))).to(U32)


class Element:
    """An element of a typed buffer: where its components lie, and what they mean."""

    def __init__(self, step: Step) -> None:
        self.block, self.buffer = step.block, Buffer(step, typed=True)
        formats = ELEMENT_FORMATS[step.architecture.element_formats]
        if step.shape.encoding == "mtbuf":
            if step.modifier("format") not in formats:
                raise Unsupported(f"there is no buffer format {step.modifier('format')}")
            code = U32(step.modifier("format"))
            self.selectors = [U32(FIRST_COMPONENT + n) for n in range(4)]
        else:
            code = self.buffer.format
            if step.architecture.element_formats is ElementFormats.TWO_FIELDS:
                code = code >> 3 | (code & 7) << 4
            self.selectors = [self.buffer.flags.field(3 * n, 3) for n in range(4)]
        described = U32(0)  # six bits for each width, then the numeric format; an invalid format has no components
        for number, element in formats.items():
            widths = sum(width << 6 * n for n, width in enumerate(element.widths))
            described = select(code == number, widths | element.numeric << 24, described)
        self.widths = [described.field(6 * n, 6) for n in range(4)]
        *self.starts, bits = accumulate(self.widths, initial=U32(0))
        self.size, self.numeric = bits >> 3, described >> 24
        self.integer = (self.numeric == UINT) | (self.numeric == SINT)
        self.signed = (self.numeric == SNORM) | (self.numeric == SSCALED) | (self.numeric == SINT)
        self.normalised = (self.numeric == UNORM) | (self.numeric == SNORM)

    def _pieces(self) -> list[tuple[Value, int, Value]]:
        """Accesses of a byte, of two, and of each dword, with the condition on which each is made."""
        inside = self.buffer.holds(self.size)
        short = [(self.buffer.address(), size, inside & (self.size == size)) for size in (1, 2)]
        return short + [(self.buffer.address(skip), 4, inside & (self.size >= skip + 4)) for skip in range(0, 16, 4)]

    def _largest(self, width: Value) -> Value:
        return U32(0xFFFFFFFF) >> 32 - width + self.signed.to(U32)

    def _decode(self, word: Value, start: Value, width: Value) -> Value:
        top = word << 32 - start - width
        number = select(self.signed, (top.view(I32) >> 32 - width).raw, top >> 32 - width)
        scaled = number.view(I32).to(F32)
        fraction = maximum(scaled / self._largest(width).to(F32), -1.0)
        # Floats of 10 and 11 bits are halves without a sign and with a shorter fraction.
        floating = select(width == 32, number, _widened(select(width == 16, number, number << 15 - width)))
        converted = select(self.numeric == FLOAT, floating, select(self.normalised, fraction, scaled).raw)
        return select(width == 0, 0, select(self.integer, number, converted))

    def _encode(self, value: Value, width: Value) -> Value:
        largest, real = self._largest(width), value.view(F32)
        smallest = select(self.signed, ~largest, 0).view(I32)
        integer = select(self.signed, _clamp(value.view(I32), smallest, largest.view(I32)).raw, minimum(value, largest))
        number = select(is_nan(real), 0.0, real)
        fraction = round_even(_clamp(number, -1.0, 1.0) * largest.to(F32))
        fixed = _clamp(select(self.normalised, fraction, number), smallest.to(F32), largest.to(F32)).to(I32).raw
        half = _truncated_half(value)
        small = select(half.bit(15) & ~is_nan(real), 0, (half & 0x7FFF) >> 15 - width)
        floating = select(width == 32, value, select(width == 16, half, small))
        bits = select(self.integer, integer, select(self.numeric == FLOAT, floating, fixed))
        return select(width == 0, 0, bits & U32(0xFFFFFFFF) >> 32 - width)

    def load(self, count: int) -> list[Value]:
        byte, short, *words = (
            U32(0) if where.known == 0 else self.block.load(Space.GLOBAL, address, size, where=where)[0]
            for address, size, where in self._pieces()
        )
        words[0] |= byte | short
        components = [
            self._decode(_pick(start >> 5, words), start, width)
            for start, width in zip(self.starts, self.widths, strict=True)
        ]
        one = select(self.integer, 1, F32(1.0).raw)
        return [
            select(selector == ONE, one, _pick(selector - FIRST_COMPONENT, components))
            for selector in self.selectors[:count]
        ]

    def store(self, values: list[Value]) -> None:
        words = [U32(0)] * 4
        for component, (start, width) in enumerate(zip(self.starts, self.widths, strict=True)):
            value = U32(0)
            for selector, given in reversed(list(zip(self.selectors, values, strict=False))):
                value = select(selector == FIRST_COMPONENT + component, given, value)
            bits = self._encode(value, width) << start
            words = [word | select(start >> 5 == n, bits, 0) for n, word in enumerate(words)]
        for (address, size, where), word in zip(self._pieces(), [words[0], words[0], *words], strict=True):
            if where.known != 0:
                self.block.store(Space.GLOBAL, address, size, [word], where=where)

    def narrow(self, value: Value) -> Value:
        rounded = select(self.numeric == FLOAT, _truncated_half(value), _nearest_half(value))
        return select(self.integer, value & 0xFFFF, rounded)

    def widen(self, half: Value) -> Value:
        integer = select(self.signed, half.view(I32).field(0, 16).raw, half & 0xFFFF)
        return select(self.integer, integer, _widened(half))


def load(count: int, step: Step) -> None:
    with coherence(step):
        deliver(step, Transfer(4 * count), Element(step).load(count))


def store(count: int, step: Step) -> None:
    Element(step).store(step.read("data"))


def _used_halves(registers: int, count: int, first: int) -> slice:
    return slice(first, None, 2) if registers == count else slice(count)


def load_halves(count: int, first: int, step: Step) -> None:
    """Load into `count` register halves from the `first`, or into as many whole registers if it has those."""
    if step.operand("vdst") is None:
        raise Unsupported(f"{step.shape.mnemonic} cannot load to LDS")
    element = Element(step)
    with coherence(step):
        loaded = [element.narrow(value) for value in element.load(count)]
    halves = [word.field(shift, 16) for word in d16_background(step) for shift in (0, 16)]
    halves[_used_halves(step["vdst"].width, count, first)] = loaded
    step.write("vdst", [low | high << 16 for low, high in zip(halves[::2], halves[1::2], strict=True)])


def store_halves(count: int, first: int, step: Step) -> None:
    element = Element(step)
    halves = [word >> shift for word in step.read("data") for shift in (0, 16)]
    element.store([element.widen(half) for half in halves[_used_halves(step["data"].width, count, first)]])


for _verb, _whole, _halves in (("load", load, load_halves), ("store", store, store_halves)):
    _starts = f"buffer_{_verb} tbuffer_{_verb}"
    for _count in (1, 2, 3, 4):
        _end = "xyzw"[:_count]
        register(" ".join(combinations(_starts, f"format_{_end}")), partial(_whole, _count))
        register(" ".join(combinations(_starts, f"format_d16_{_end} d16_format_{_end}")), partial(_halves, _count, 0))
    register(" ".join(combinations(_starts, "format_d16_hi_x d16_hi_format_x")), partial(_halves, 1, 1))
