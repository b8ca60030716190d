"""Ways to test a chunk's floats for the classes of an `Op.CLASS`."""

from ...ir.graph import Node
from ...ir.values import F32, Value
from ...isa.vector.ieee import DENORMAL, NOT_FINITE, outside

# The classes that each bit of AVX-512's mask stands for: quiet NaNs, zeros, infinities, denormals and signalling NaNs.
_OF_HOST = {0x01: 0x002, 0x02: 0x040, 0x04: 0x020, 0x08: 0x200, 0x10: 0x004, 0x20: DENORMAL, 0x80: 0x001}
_BINADE = 1 << 24  # how many doubled dwords have one exponent


def host_mask(classes: int) -> int | None:
    fitting = {bit: ours for bit, ours in _OF_HOST.items() if ours & classes == ours}
    return sum(fitting) if sum(fitting.values()) == classes else None


def by_arithmetic(test: Node) -> Node | None:
    """Where that takes fewer steps than LLVM's way. Doubling drops the sign, and puts the NaNs just below zero."""
    if test.args[0].type != F32.ir or test.attr not in (DENORMAL, DENORMAL | NOT_FINITE):
        return None
    doubled = Value(test.args[0], F32).raw << 1
    if test.attr == DENORMAL:
        return (~outside(doubled, 1, _BINADE - 1)).node
    return (~outside(doubled, -_BINADE, _BINADE - 1) & (doubled != 0)).node
