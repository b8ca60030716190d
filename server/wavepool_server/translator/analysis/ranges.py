"""Finds the dwords that can only be small, whatever the data, as an index that has been masked or clamped."""

from collections.abc import Mapping
from typing import NamedTuple

from ...ir import graph
from ...ir.graph import Node
from ...ir.ops import Op

_LEAST, _MOST = -(1 << 31), (1 << 31) - 1
_DEPTH = 8  # operations that are looked through


class Range(NamedTuple):
    """Of a dword, taken as signed."""

    least: int = _LEAST
    most: int = _MOST
    zeros: int = 0  # how many of its lowest bits are clear


def range_of(n: Node, lanes: Node, known: Mapping[Node, Range], depth: int = _DEPTH) -> Range:
    """In the lanes where a BOOL holds."""
    if n.op is Op.CONST and n.type == "i32":
        return Range(graph.signed(n), graph.signed(n), (n.attr & -n.attr or 1 << 32).bit_length() - 1)
    if n in known or not depth or n.type != "i32":
        return known.get(n, Range())
    if n.op is Op.ZEXT:
        return Range(0, graph.ones(n.args[0].type))
    if n.op is Op.SAME or (n.op is Op.SELECT and n.args[0] is lanes):
        return range_of(n.args[n.op is Op.SELECT], lanes, known, depth)
    if n.op not in _FOLLOWED:
        return Range()
    found = _of_operation(n, *(range_of(arg, lanes, known, depth - 1) for arg in n.args[-2:]))
    return found if found.least >= _LEAST and found.most <= _MOST else Range(zeros=found.zeros)


_FOLLOWED = (Op.SELECT, Op.ADD, Op.MUL, Op.SHL, Op.LSHR, Op.AND, Op.OR, Op.XOR, Op.SMIN, Op.SMAX, Op.UMIN)


def _of_operation(n: Node, a: Range, b: Range) -> Range:
    """As if nothing wrapped."""
    op, zeros = n.op, min(a.zeros, b.zeros)
    count = b.most if 0 < b.least == b.most < 32 else None
    tops = [each.most for each in (a, b) if each.least >= 0]
    if op is Op.SELECT:
        return Range(min(a.least, b.least), max(a.most, b.most), zeros)
    if op is Op.ADD:
        return Range(a.least + b.least, a.most + b.most, zeros)
    if op in (Op.SMIN, Op.SMAX):
        pick = min if op is Op.SMIN else max
        return Range(pick(a.least, b.least), pick(a.most, b.most), zeros)
    if op is Op.MUL and len(tops) == 2:
        return Range(0, a.most * b.most, min(a.zeros + b.zeros, 32))
    if op is Op.SHL and count:
        return Range(a.least << count, a.most << count, min(a.zeros + count, 32))
    if op is Op.LSHR and count:
        return Range(0, (a.most if a.least >= 0 else graph.ones("i32")) >> count, max(a.zeros - count, 0))
    if op in (Op.AND, Op.UMIN) and tops:
        return Range(0, min(tops), max(a.zeros, b.zeros) if op is Op.AND else zeros)
    if op in (Op.OR, Op.XOR) and len(tops) == 2:
        return Range(0, (1 << max(tops).bit_length()) - 1, zeros)
    return Range()
