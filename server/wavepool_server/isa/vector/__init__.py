"""The vector ALU. Importing this package registers its instructions."""

from . import (
    bits,
    compare,
    convert,
    division,
    dot,
    extremes,
    floating,
    integer,
    mfma,
    moves,
    narrowing,
    transcendental,
    wmma,
)

__all__ = ["bits", "compare", "convert", "division", "dot", "floating", "integer", "mfma", "moves", "narrowing"]
__all__ += ["extremes", "transcendental", "wmma"]
