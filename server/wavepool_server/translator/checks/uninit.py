"""Finds reads of LDS and scratch that nothing wrote.

Each byte has a twin `Shadow.written` bytes further on, which holds the workgroup's `mark` once the byte is written. A
dword counts as written if any of its bytes is, since compilers copy padding along with its neighbours.
"""

from collections.abc import Callable
from typing import Any

from ...ir.values import U8, U32, Value, select
from ..host import CHUNK
from ..runtime.routines import Routine, ramp
from .records import Shadow

_EACH_BYTE = 0x01010101


def begin(f: Routine, shadow: Any, start: Value, size: Value) -> None:
    """Make all of a new workgroup's memory unwritten."""
    with f.when(shadow.mark == 255, rarely=True):
        shadow.mark = 0
        with f.each(size, 4 * CHUNK) as n:
            f.store_row(start + shadow.written + n, U32(0))
    shadow.mark += 1


def span(f: Routine, wave: Any, host: Value, size: Value, *, writes: bool) -> None:
    """Whole dwords, a row at a time. The routine returns 1 unless each byte that is read has been written."""
    shadow = f.record(Shadow, wave.shadow)
    marks, twin = shadow.mark.low * _EACH_BYTE, host + shadow.written
    with f.each(size, 4 * CHUNK) as n:
        inside, held = ramp(lambda lane: 4 * lane) < (size - n).low, f.load_row(twin + n)
        if writes:
            f.store_row(twin + n, select(inside, marks, held))
        else:
            f.finish(1, f.bits(inside & (held != marks)) != 0)


def piece(
    f: Routine, wave: Any, host: Value, whole: Value, reads: Value, writes: Value, unwritten: Callable[[], None]
) -> None:
    """A dword if `whole`, or else a byte."""
    shadow = f.record(Shadow, wave.shadow)
    marks, twin = shadow.mark.low * _EACH_BYTE, host + shadow.written
    differences = (f.load(twin, U32) ^ marks) | select(whole, 0, 0xFFFFFF00)
    with f.when(reads & ((differences - _EACH_BYTE) & ~differences & 0x80808080 == 0), rarely=True):
        unwritten()
    with f.when(writes):
        f.store(twin, marks, U8)
        with f.when(whole):
            f.store(twin, marks, U32)
