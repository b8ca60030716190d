"""Minima, maxima and medians of floats. The instructions differ in what they make of a NaN."""

from collections.abc import Callable
from functools import partial, reduce

from ...ir.values import Value, is_nan, maximum, minimum, seldom, select, unordered
from . import ieee
from .frame import CHOSEN_F16, CHOSEN_F32, CHOSEN_F64, Alu, each, packed

# Given both sources, and the answer for when neither is a NaN, the answer for any.
NanRule = Callable[[Alu, Value, Value, Value], Value]


def _extreme_of_numbers(a: Value, b: Value, *, greatest: bool) -> Value:
    """The lesser or greater of two values that are not NaN, with -0 below +0."""
    pick = maximum if greatest else minimum
    if a.node is b.node:
        return a
    for x, constant in ((a, b), (b, a)):
        if constant.known not in (None, a.type(-0.0 if greatest else 0.0).known):  # it is right to win a tie
            return pick(x, constant)
    # The two orders differ only for zeros of opposite signs.
    one, other = pick(a, b).raw, pick(b, a).raw
    return (one & other if greatest else one | other).view(a.type)


def _signalling_wins(a: Value, b: Value, result: Value) -> Value:
    for source in (b, a):
        signals = is_nan(source) & ((source.raw & ieee.LAYOUT[a.type].quiet) == 0)
        result = select(signals, ieee.quieten(source), result)
    return result


def _by_mode(alu: Alu, a: Value, b: Value, usual: Value) -> Value:
    """A NaN loses to a number, unless it signals in IEEE mode."""
    x, y = (b, a) if alu.architecture.min_max_keeps_first_nan else (a, b)
    result = select(is_nan(x), y, select(is_nan(y), x, usual))
    return _signalling_wins(a, b, result) if alu.mode.ieee else result


def _number_wins(alu: Alu, a: Value, b: Value, usual: Value) -> Value:
    return select(is_nan(a), select(is_nan(b), ieee.quieten(a), b), select(is_nan(b), a, usual))


def _nan_wins(alu: Alu, a: Value, b: Value, usual: Value) -> Value:
    return _signalling_wins(a, b, select(is_nan(a), a, select(is_nan(b), b, usual)))


def _extreme(rule: NanRule, greatest: bool, alu: Alu, *sources: Value) -> Value:
    def of_two(a: Value, b: Value) -> Value:
        usual = _extreme_of_numbers(a, b, greatest=greatest)
        return seldom(unordered(a, b), rule(alu, a, b, usual), usual, is_number=True)

    return reduce(of_two, sources)


def _one_then_other(rule: NanRule, greatest_first: bool, alu: Alu, a: Value, b: Value, c: Value) -> Value:
    return _extreme(rule, not greatest_first, alu, _extreme(rule, greatest_first, alu, a, b), c)


def _median(rule: NanRule, alu: Alu, a: Value, b: Value, c: Value) -> Value:
    # The greater of the two that remain when the first greatest is set aside.
    a_goes, b_goes = (a >= b) & (a >= c), b >= c
    usual = _extreme_of_numbers(select(a_goes, b, a), select(a_goes | b_goes, c, b), greatest=True)
    any_nan = unordered(a, b) | is_nan(c)
    return seldom(any_nan, select(any_nan, _extreme(rule, False, alu, a, b, c), usual), usual)


def _register(rule: NanRule, least: str, most: str, end: str = "") -> None:
    for name, other, greatest in ((least, most, False), (most, least, True)):
        extreme = partial(_extreme, rule, greatest)
        each(f"v_{name}{end} v_dual_{name}{end} s_{name}{end}", CHOSEN_F16, CHOSEN_F32, CHOSEN_F64, arity=2)(extreme)
        each(f"v_{name}3{end}", CHOSEN_F16, CHOSEN_F32, arity=3)(extreme)
        each(f"v_{name}{other}{end}", CHOSEN_F16, CHOSEN_F32, arity=3)(partial(_one_then_other, rule, greatest))
        packed(f"v_pk_{name}{end}_f16", *[CHOSEN_F16] * 2, result=CHOSEN_F16)(extreme)
        packed(f"v_pk_{name}3{end}_f16", *[CHOSEN_F16] * 3, result=CHOSEN_F16)(extreme)


_register(_by_mode, "min", "max")
_register(_number_wins, "min", "max", "_num")
_register(_nan_wins, "minimum", "maximum")
each("v_med3", CHOSEN_F16, CHOSEN_F32, arity=3)(partial(_median, _by_mode))
each("v_med3_num", CHOSEN_F16, CHOSEN_F32, arity=3)(partial(_median, _number_wins))

# Under DirectX 9's rules, the second source wins unless the first compares better.
each("v_min_legacy", CHOSEN_F32, arity=2)(lambda alu, a, b: select(a < b, a, b))
each("v_max_legacy", CHOSEN_F32, arity=2)(lambda alu, a, b: select(a >= b, a, b))
