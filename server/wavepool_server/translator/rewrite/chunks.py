"""Splits a region's values, which are for a whole wave, into one for each chunk of lanes."""

from collections.abc import Callable

from ...ir import graph
from ...ir.graph import Node, binary, constant, node
from ...ir.ops import Op
from ..host import CHUNK
from . import ballots
from .folding import fold

_LEAVES = frozenset((Op.SGPR, Op.VGPR, Op.PC, Op.PHI, Op.DWORD, Op.RESULT, Op.CELL, Op.IDS))
_ID_BITS = 10


class Chunks:
    def __init__(self, wave_size: int, leaf: Callable[[Node, int], Node]) -> None:
        """`leaf` gives a chunk's node for a register, a phi, the result of an access or the like."""
        self.numbers, self._leaf = range(wave_size // CHUNK), leaf
        self._values: list[dict[Node, Node]] = [{} for _ in self.numbers]

    def __call__(self, n: Node, chunk: int = 0) -> Node:
        values = self._values[chunk if n.varying else 0]
        if n not in values:
            values[n] = self._value(n, chunk if n.varying else 0)
        return values[n]

    def all(self, n: Node) -> list[Node]:
        return [self(n, chunk) for chunk in self.numbers]

    def without_lanes(self, ballot: Node) -> Node | None:
        """A ballot's value, if it compares the work-item's id with a uniform bound."""
        test = ballot.args[0]
        if test.op is not Op.ICMP:
            return None
        predicate, ids, bound = graph.varying_first(test)
        is_id = ids.op is Op.IDS or (ids.op in (Op.AND, Op.LSHR) and _axis(ids) is not None)
        first = ballots.first_of(self.all(ids)) if is_id and not bound.varying else None
        return first and ballots.compared(predicate, first, self(bound), ballot.type)

    def _value(self, n: Node, chunk: int) -> Node:
        op = n.op
        if op in _LEAVES:
            return self._leaf(n, chunk)
        if op is Op.TABLE:
            return table(n.attr[chunk * CHUNK : (chunk + 1) * CHUNK])
        if op is Op.SELDOM:
            return self(n.args[2], chunk)
        if op is Op.LANE_BIT:
            return lane_bits(self(n.args[0]), chunk)
        if op is Op.BALLOT:
            if scalar := self.without_lanes(n):
                return scalar
            mask = constant(n.type, 0)
            for each, lanes in enumerate(self.all(n.args[0])):
                part = graph.cast(Op.ZEXT, bits_of(lanes), n.type)
                mask = binary(Op.OR, mask, binary(Op.SHL, part, constant(n.type, each * CHUNK)))
            return mask
        if op is Op.AT:
            return _at(self.all(n.args[0].args[0]), self(n.args[1], chunk))
        if op in (Op.AND, Op.LSHR) and (axis := _axis(n)) is not None:
            return self(node(Op.IDS, "i32", attr=axis, varying=True), chunk)
        return fold(n, tuple([self(arg, chunk) for arg in n.args]))


def _axis(n: Node) -> int | None:
    """Which of the work-item's ids this takes out of the register that they are packed in."""
    source, number, shift = n.args[0], n.args[1].attr, 0
    if n.args[1].op is not Op.CONST:
        return None
    if n.op is Op.LSHR:
        return 2 if source.op is Op.IDS and source.attr is None and number == 2 * _ID_BITS else None
    if source.op is Op.LSHR and source.args[1].op is Op.CONST:
        source, shift = source.args[0], source.args[1].attr
    packed = source.op is Op.IDS and source.attr is None
    return shift // _ID_BITS if packed and number == (1 << _ID_BITS) - 1 and shift in (0, 10, 20) else None


def _at(parts: list[Node], index: Node) -> Node:
    type = parts[0].type
    if index.op is Op.CONST:
        part = parts[index.attr // CHUNK]
        lane = constant("i32", index.attr % CHUNK)
        return node(Op.ELEMENT, type, part, lane, varying=False) if part.varying else part
    sources = sorted({lane // CHUNK for lane in index.attr}) if index.op is Op.TABLE else []
    if 0 < len(sources) <= 2 and graph.WIDTH[type] == 32:
        picks = tuple(sources.index(lane // CHUNK) * CHUNK + lane % CHUNK for lane in index.attr)
        return node(Op.SHUFFLE, type, parts[sources[0]], parts[sources[-1]], attr=picks, varying=True)
    return node(Op.AT, type, node(Op.SHARE, type, *parts, varying=False), index)


def table(dwords: tuple[int, ...]) -> Node:
    if len(set(dwords)) == 1:
        return constant("i32", dwords[0])
    return node(Op.TABLE, "i32", attr=tuple(dword % 2**32 for dword in dwords), varying=True)


def lane_bits(mask: Node, chunk: int) -> Node:
    """One chunk's BOOL from a wave's mask."""
    own = graph.cast(Op.TRUNC, binary(Op.LSHR, mask, constant(mask.type, chunk * CHUNK)), f"i{CHUNK}")
    if own.op is Op.CONST and own.attr in (0, graph.ones(own.type)):
        return constant("i1", own.attr)
    return node(Op.LANE_BIT, "i1", own, varying=True)


def bits_of(lanes: Node) -> Node:
    """A chunk's BOOL as an integer with a bit for each lane."""
    type = f"i{CHUNK}"
    if lanes.op is Op.LANE_BIT:
        return lanes.args[0]
    if not lanes.varying:
        return graph.choose(lanes, constant(type, -1), constant(type, 0))
    return node(Op.BITS, type, lanes, varying=False)
