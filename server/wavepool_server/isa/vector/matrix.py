"""What the matrix instructions share. Each computes D = A B + C, and ignores EXEC and the rounding mode.

Each lane widens its own elements of A and B once, and then builds its elements of D with one fused multiply-add per
product.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

from ...ir.values import F16, F32, F64, I32, Value, fma, pack, select
from ..block import Shared
from . import minifloats
from .dot import integer_fields
from .frame import Alu, half_of

Factors = Iterable[tuple[Value, Value]]
LaneMap = Callable[[int], int]  # from the reader's lane to the one that it reads


def integers(words: Sequence[Value], width: int = 8, signed: int = 1) -> list[Value]:
    # A run of these products is small enough to sum exactly in F32, where hosts have a fused multiply-add.
    return [field.to(F32) for word in words for field in integer_fields(word, width, signed)]


_UNPACK: dict[str, Callable[[Sequence[Value]], list[Value]]] = {
    "f64": lambda words: [pack(*words[n : n + 2]).view(F64) for n in range(0, len(words), 2)],
    "f32": lambda words: [word.view(F32) for word in words],
    "xf32": lambda words: [select(x != x, x, (x.raw & 0xFFFFE000).view(F32)) for x in _UNPACK["f32"](words)],
    "f16": lambda words: [half_of(word, high).view(F16).to(F32) for word in words for high in (0, 1)],
    "bf16": lambda words: [half.view(F32) for word in words for half in (word << 16, word & 0xFFFF0000)],
    "i32": lambda words: [word.view(I32) for word in words],
    "i8": integers,
}


def unpack(alu: Alu, words: Sequence[Value], format: str) -> list[Value]:
    """From an operand's registers to its elements, in the type that they are summed in."""
    return _UNPACK[format](words) if format in _UNPACK else minifloats.named(alu.architecture, format).unpack(words)


def elements(alu: Alu, role: str, format: str) -> list[Value]:
    return unpack(alu, alu.words(role, inactive=True), format)


def lanes(function: LaneMap) -> LaneMap:
    """For a map that many reads use."""
    return cache(function)


def sum_of_products(factors: Factors, total: Value) -> Value:
    for a, b in factors:
        total = fma(a, b, total)
    return total


def integer_sum(factors: Factors) -> Value:
    return sum_of_products(factors, F32(0)).to(I32)


def sparse_partner(indices: Value, n: int, four: Sequence[Shared], lane: LaneMap) -> Value:
    """Two of every four elements of a sparse A are given. Two bits for the nth say which of B's four it meets."""
    odd, upper, y = indices.bit(2 * n), indices.bit(2 * n + 1), [each.at(lane) for each in four]
    return select(upper, select(odd, y[3], y[2]), select(odd, y[1], y[0]))


def write(alu: Alu, d: Sequence[Value]) -> None:
    alu.write_words([word for x in d for word in ((x.low, x.high) if x.type is F64 else (x.raw,))], all_lanes=True)
