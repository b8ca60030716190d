"""How the tests state what a vector instruction computes in one lane, after the pseudocode in the ISA manuals.

A function takes the mode and its operands' values. It returns an integer of any size, which is wrapped or clamped
afterwards, or a number that is still to be rounded.
"""

from collections.abc import Callable
from typing import NamedTuple

from isa.formats import (
    Int,
)


class Operation(NamedTuple):
    name: str
    result: object  # None for a comparison
    sources: tuple
    function: Callable
    flag: bool = False  # the function gives (result, this lane's bit of a mask)
    accumulates: bool = False  # the last source is the destination
    literal: int | None = None  # which source is always a literal
    saturates: bool = False  # an integer result that takes clamp
    modes: Callable | None = None  # the mode that it works in, given the wave's

    def __hash__(self):
        return id(self)


OPERATIONS = {}  # by mnemonic; integers.py and floats.py fill it
BIT = Int(1, edges=[0, 1])  # this lane's bit of a mask


def define(names, result, sources, function, **traits):
    for name in names.split():
        OPERATIONS[name] = Operation(name, result, tuple(sources), function, **traits)


def plain(names, result, sources, function, **traits):
    """An operation that no mode bears on, beyond the reading of operands and rounding of the result."""
    define(names, result, sources, lambda mode, *values: function(*values), **traits)
