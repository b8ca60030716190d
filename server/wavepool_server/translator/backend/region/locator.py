"""Locates a chunk's accesses for a region, and collects the conditions that have to be guarded."""

from ....abi.layout import VGPRS, Wave
from ....ir import graph
from ....ir.graph import Node, binary, constant
from ....ir.ops import Op
from ....ir.values import BOOL, U32, U64, Value, leading_zeros, pack, saturating_sub, select, trailing_zeros
from ....isa.block import VECTORS, Space
from ...host import CHUNK
from ...rewrite.chunks import bits_of, lane_bits
from ...rewrite.folding import is_constant, negate
from ...rewrite.narrowing import Address, Narrower
from ..expressions import element, exec_mask, peek, wave_field
from ..locations import Locator, global_extent
from ..transfers import Location


class ChunkLocator(Locator):
    def __init__(self, wave: Value, wave_size: int, chunk: int, lanes: Node) -> None:
        self.wave_size, self._wave, self._chunk = wave_size, wave, chunk
        self.active = None if is_constant(lanes, 1) else Value(lanes, BOOL)
        self.conditions: list[Node] = []

    def require(self, condition: Value) -> None:
        if self.active is not None and condition.uniform:
            bits = bits_of(self.active.node)
            condition |= Value(graph.compare("eq", bits, constant(bits.type, 0)), BOOL)
        elif self.active is not None:
            condition = Value(negate(binary(Op.AND, negate(condition.node), self.active.node)), BOOL)
        self.conditions.append(condition.node)

    def leader(self, value: Value) -> Value:
        return _in_first_lane(value, None if self.active is None else self.active.node)

    def expected_upper(self, upper: Value) -> Value:
        held = upper.node.args[0] if upper.node.op is Op.SAME else upper.node
        if held.op is Op.VGPR and self.active is not None:  # so that a loop looks its window up just once
            return _in_first_lane(upper, lane_bits(exec_mask(self.wave_size).node, self._chunk))
        return self.leader(upper)

    def scratch(self) -> Value:
        return peek(self._wave + Wave.scratch.offset)

    def first_lane(self) -> Value:
        return U64(CHUNK * self._chunk)

    def inside(self, condition: Value, start: Value) -> Value:
        self.require(condition)
        return self.readable(condition, start)

    def below(self, offsets: Value, bound: Value, *, own_bound: bool = False) -> Value:
        """Harmless offsets are tested in all lanes, which lets chunks share one comparison."""
        if own_bound:
            return super().below(offsets, bound)
        offsets = self._harmless(offsets)
        self.conditions.append((offsets < bound).node)
        return offsets

    def readable(self, condition: Value, start: Value) -> Value:
        return start if self.active is None else select(condition, start, self._wave + VGPRS)

    def in_row(self, index: Value, stride: int, span: int, lanes: Value) -> Location:
        """In LDS, for the whole wave, whose first lane is at `index`. Only the outermost active lanes are tested. The
        others lie within the margins of LDS, or with none active in the wave's registers."""
        first, last = trailing_zeros(lanes), 63 - leading_zeros(lanes)
        start = (index + first.low * stride).to(U64) - first * stride
        self.conditions.append(((start + last * stride + span <= wave_field("lds_bytes")) | (lanes == 0)).node)
        return Location(select(lanes != 0, wave_field("lds") + start, self._wave + VGPRS), stride, private=True)

    def in_registers(self, index: Value) -> Location:
        row = (index & VECTORS - 1).to(U64) * self.wave_size
        return Location(self._wave + VGPRS + 4 * (row + self.first_lane()), 4, private=True)

    def at(self, space: Space, writes: bool, address: Node, span: int) -> Location:
        """The bytes from a uniform address."""
        if space > Space.FLAT:
            return self.in_context(space, Value(address, U32), 0, span)
        host, limit, start = global_extent(Value(address, U64), writes)  # its base may lie before its allocation
        return Location(self.inside(start < saturating_sub(limit, span - 1), host + start))

    def lane_by_lane(self, writes: bool, address: Address, span: int) -> Location:
        """For lanes that may each name another allocation."""
        both, starts = Narrower.halves(address.whole(), address.parts), []
        active = U32(-1) if self.active is None else _mask(self.active.node)
        for lane in range(CHUNK):
            host, limit, start = global_extent(pack(*(Value(element(half, lane), U32) for half in both)), writes)
            inside = start < saturating_sub(limit, span - 1)
            self.conditions.append((inside | ~active.bit(lane)).node)
            starts.append(self.readable(inside, host + start))
        return Location(starts[0], starts=tuple(starts))


def _mask(lanes: Node) -> Value:
    """A chunk's BOOL, as a bit for each lane."""
    return Value(graph.cast(Op.ZEXT, bits_of(lanes), "i32"), U32)


def _in_first_lane(value: Value, lanes: Node | None) -> Value:
    if lanes is None:
        return Value(element(value.node, 0), value.type)
    return Value(element(value.node, trailing_zeros(_mask(lanes) | 1 << CHUNK - 1).node), value.type)
