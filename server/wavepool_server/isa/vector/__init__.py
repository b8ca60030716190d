"""The vector ALU. Importing this package registers its instructions."""

from . import bits, compare, convert, division, dot, floating, integer, matrix, moves, transcendental

__all__ = ["bits", "compare", "convert", "division", "dot", "floating", "integer", "matrix", "moves", "transcendental"]
