"""Comparisons. Each has a v_cmp form, which writes a scalar mask, and a v_cmpx form, which writes EXEC.

v_cmps and v_cmpsx differ from them only in the exceptions that they raise, which are not recorded.
"""

import operator
from collections.abc import Callable
from functools import partial
from itertools import groupby

from ...ir.values import (
    BOOL,
    F16,
    F32,
    F64,
    I16,
    I32,
    I64,
    SIGNED,
    U16,
    U32,
    U64,
    UNSIGNED,
    Type,
    Value,
    select,
    unordered,
)
from ..registry import Step, register
from .frame import HALF, Alu, Kind
from .ieee import LAYOUT, sign_bit

Test = Callable[[Value, Value], Value]

_COMMON: dict[str, Test] = {
    "f": lambda a, b: BOOL(0),
    "lt": operator.lt,
    "eq": operator.eq,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
    "t": lambda a, b: BOOL(1),
}
_INTEGER = _COMMON | {"ne": operator.ne}
_FLOAT: dict[str, Test] = _COMMON | {
    "lg": lambda a, b: (a < b) | (a > b),
    "o": lambda a, b: ~unordered(a, b),
    "u": unordered,
    "nge": lambda a, b: ~(a >= b),
    "nlg": lambda a, b: ~((a < b) | (a > b)),
    "ngt": lambda a, b: ~(a > b),
    "nle": lambda a, b: ~(a <= b),
    "neq": operator.ne,
    "nlt": lambda a, b: ~(a < b),
    "tru": _COMMON["t"],
}


def in_classes(type: Type) -> Test:
    """Bits 0 and 1 of the mask are signalling and quiet NaNs; 2 to 9 go from -inf through both zeros to +inf."""
    layout, signed = LAYOUT[type], SIGNED[type.bits]
    # By magnitude: the lowest and the highest, and the bits for a negative and a positive number.
    classes = (
        (0, 0, 5, 6),
        (1, (1 << layout.fraction) - 1, 4, 7),
        (1 << layout.fraction, layout.infinity - 1, 3, 8),
        (layout.infinity, layout.infinity, 2, 9),
        (layout.infinity + 1, layout.infinity + layout.quiet - 1, 0, 0),
        (layout.infinity + layout.quiet, layout.sign - 1, 1, 1),
    )

    def test(bits: Value, mask: Value) -> Value:
        magnitude, found = bits & (layout.sign - 1), BOOL(0)
        if mask.known is None:
            of_magnitude = U32(0)
            for lowest, _, negative, positive in classes:
                of_magnitude = select(magnitude.view(signed) >= lowest, 1 << negative | 1 << positive, of_magnitude)
            return (of_magnitude & select(sign_bit(bits), 0x03F, 0x3C3) & mask.to(U32)) != 0
        # Neighbouring classes that a known mask treats alike make one range, as all finite numbers do.
        known = mask.known
        for (negative, positive), alike in groupby(classes, lambda each: (known >> each[2] & 1, known >> each[3] & 1)):
            run = list(alike)
            lowest, highest = run[0][0], run[-1][1]
            found |= select(sign_bit(bits), BOOL(negative), BOOL(positive)) & (magnitude - lowest <= highest - lowest)
        return found

    return test


def _comparison(name: str, left: Kind, right: Kind, test: Test) -> None:
    def apply(step: Step, to_exec: bool) -> None:
        alu = Alu(step)
        alu.write_mask(test(alu.source(0, left), alu.source(1, right)), to_exec=to_exec)

    register(f"v_cmp_{name} v_cmps_{name}", lambda step: apply(step, False))
    register(f"v_cmpx_{name} v_cmpsx_{name}", lambda step: apply(step, True))


def _scalar_comparison(kind: Kind, test: Test, step: Step) -> None:
    alu = Alu(step)
    step.block.set_scc(test(alu.source(0, kind), alu.source(1, kind)))


def _register() -> None:
    for type in (I16, U16, I32, U32, I64, U64, F16, F32, F64):
        suffix, kind = type.name.lower(), HALF if type is F16 else type
        for relation, test in (_FLOAT if type.floating else _INTEGER).items():
            _comparison(f"{relation}_{suffix}", kind, kind, test)
            if type in (F16, F32):
                register(f"s_cmp_{relation}_{suffix}", partial(_scalar_comparison, kind, test))
        if type.floating:
            _comparison(f"class_{suffix}", UNSIGNED[type.bits], U16 if type is F16 else U32, in_classes(type))


_register()
