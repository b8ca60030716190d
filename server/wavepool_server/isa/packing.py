"""Narrow fields laid end to end through a run of registers, where some may lie across two."""

from collections.abc import Sequence

from ..ir.values import U32, Value


def split_fields(words: Sequence[Value], width: int) -> list[Value]:
    """Every field, as a U32."""

    def field(start: int) -> Value:
        index, shift = divmod(start, 32)
        bits = words[index] >> shift
        return (bits | words[index + 1] << 32 - shift if shift + width > 32 else bits).field(0, width)

    return [field(start) for start in range(0, 32 * len(words), width)]


def join_fields(fields: Sequence[Value], width: int) -> list[Value]:
    """The registers that hold these U32, which have no other bits."""
    words = [U32(0)] * -(-len(fields) * width // 32)
    for n, field in enumerate(fields):
        index, shift = divmod(n * width, 32)
        words[index] |= field << shift
        if shift + width > 32:
            words[index + 1] |= field >> 32 - shift
    return words
