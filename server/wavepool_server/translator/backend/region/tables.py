"""Looks a small table up by permuting its rows in registers, which is quicker than a gather.

A *table* is all that a load could read, when its index can only be small. So one uniform guard serves all lanes.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ....ir.graph import Node, node, signed
from ....ir.ops import Op
from ....ir.values import U32, U64, Value, select
from ....isa.block import Space
from ...analysis.passes import Effect
from ...analysis.ranges import Range, range_of
from ...host import CHUNK

_ROW_BYTES = 4 * CHUNK
_MOST_ROWS = 17  # 1 KiB and an entry more, as an index that has been rounded needs. A gather is as quick from there on.


class Table(NamedTuple):
    base: Node  # its address
    start: Node  # stands for its host address, from where the load is made
    span: int  # bytes
    entry: Node  # which one each lane reads
    pitch: int  # bytes from one to the next: a power of two

    def dwords(self, size: int) -> list[Node]:
        """Of each lane's entry."""
        entry = Value(self.entry, U32)
        if self.pitch < 4:
            dword = _look_up(self._column(0), entry >> 2 // self.pitch) >> ((entry << 2 + self.pitch) & 24)
            return [(dword & (1 << 8 * size) - 1).node]
        fields = [_look_up(self._column(first), entry) for first in range(0, size, 4)]
        return [(each & (1 << 8 * min(size, 4)) - 1).node for each in fields]

    def _column(self, first: int) -> list[Node]:
        """Rows of the dword that lies so many bytes into each entry. The last may read on, for less than a row."""
        starts = range(first - first % self.pitch, self.span, _ROW_BYTES)
        rows = [node(Op.ENTRIES, "i32", self.start, attr=at, varying=True) for at in starts]
        for bit in range(2, self.pitch.bit_length() - 1):  # each round keeps every other dword
            picks = tuple(range(first >> bit & 1, 2 * CHUNK, 2))
            pairs = [rows[n : n + 2] for n in range(0, len(rows), 2)]
            rows = [node(Op.SHUFFLE, "i32", pair[0], pair[-1], attr=picks, varying=True) for pair in pairs]
        return rows


def find(load: Effect, start: Node, known: Mapping[Node, Range]) -> Table | None:
    address, size = load.address, load.access.size
    if address.upper is not None or address.bias.op is not Op.CONST or not 0 <= signed(address.bias) < 1 << 20:
        return None
    core, shift = range_of(address.core, load.where, known), address.shift + address.scale
    pitch = 1 << core.zeros + shift
    span = (core.most >> core.zeros) * pitch + size
    if core.least < 0 or not core.most or span > _MOST_ROWS * _ROW_BYTES or not min(size, 4) <= pitch <= span:
        return None
    offset = address.offset + (address.bias.attr << address.shift)
    is_global = load.access.space == Space.GLOBAL
    base = Value(address.base, U64) + offset if is_global else U32(offset)
    return Table(base.node, start, span, (Value(address.core, U32) >> core.zeros).node, pitch)


def _look_up(rows: Sequence[Node], index: Value) -> Value:
    if len(rows) <= 2:
        return Value(node(Op.PERMUTE, "i32", rows[0], rows[-1], index.node), U32)
    half = 1 << (len(rows) - 1).bit_length() - 1
    return select(index & half * CHUNK != 0, _look_up(rows[half:], index), _look_up(rows[:half], index))
