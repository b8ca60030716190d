"""The bounds table, through which generated code turns every device address into a host pointer.

An address's upper half is its *window*, and picks a row. A window that holds several allocations is *divided*: its own
row is that of the part at its very start, if any. For the others the fast check fails, and the general path searches.
"""

import ctypes
from ctypes import c_uint64

WINDOW_BITS = 32
WINDOW_BYTES = 1 << WINDOW_BITS
ROWS = 0x8001  # for addresses below 2^47; the last is always empty, and stands for all higher windows


class Row(ctypes.Structure):
    """`host` is where the window's byte 0 would be. The others are offsets from there."""

    _fields_ = [("host", c_uint64), ("read_end", c_uint64), ("write_end", c_uint64), ("write_start", c_uint64)]


class Part(ctypes.Structure):
    """An allocation in a divided window, from offset `start` on."""

    _fields_ = [("start", c_uint64), ("row", Row)]


class Division(ctypes.Structure):
    """`parts` is the address of `count` Parts, in order."""

    _fields_ = [("parts", c_uint64), ("count", c_uint64)]


class Bounds(ctypes.Structure):
    _fields_ = [("rows", Row * ROWS), ("divisions", Division * ROWS)]


ROW_BYTES = ctypes.sizeof(Row)
