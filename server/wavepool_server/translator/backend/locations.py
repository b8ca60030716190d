"""Finds where a chunk's accesses lie in host memory, and what has to hold for that to be right and within bounds."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import partial, reduce
from typing import NamedTuple

from ...abi.bounds import ROW_BYTES, ROWS, WINDOW_BYTES, Row
from ...abi.layout import IRREGULAR
from ...ir.graph import Node, binary
from ...ir.ops import Op
from ...ir.values import I32, I64, U32, U64, Value, minimum, pack, saturating_sub, select
from ...isa.block import Space
from ..analysis.passes import Effect
from ..host import CHUNK
from ..rewrite.chunks import table
from ..rewrite.narrowing import Address
from .expressions import peek, wave_field
from .transfers import Location

_NEAR = 64 * CHUNK  # bytes: within this, the inactive lanes of a chunk that reaches LDS are in memory that can be read


class Extent(NamedTuple):
    """Host memory of `limit` bytes, in which an address's uniform part lies at `start`."""

    host: Value
    limit: Value
    start: Value


def global_extent(base: Value, writes: bool) -> Extent:
    """The only place where translated code looks an address up. Any row that holds the address will do."""
    pointer = Value(_pointer_in(base.node), U64)
    row = wave_field("rows") + minimum(pointer.high, ROWS - 1).to(U64) * ROW_BYTES  # the last row is always empty
    start = base.low.to(U64) if pointer.node is base.node else base - (pointer & -WINDOW_BYTES)
    host = peek(row + Row.host.offset)
    if not writes:
        return Extent(host, peek(row + Row.read_end.offset), start)
    first = peek(row + Row.write_start.offset)
    return Extent(host + first, saturating_sub(peek(row + Row.write_end.offset), first), start - first)


def _pointer_in(address: Node) -> Node:
    """A sum without the terms that are plainly indices. It changes less often, and so does its row."""
    terms, pending, is_indexed = list[Node](), [address], False
    while pending and len(terms) + len(pending) < 16:
        n = pending.pop()
        if n.op is Op.ADD:
            pending += n.args
        elif _is_index(n):
            is_indexed = True
        else:
            terms.append(n)
    return reduce(partial(binary, Op.ADD), terms) if terms and is_indexed and not pending else address


def _is_pointer(base: Value) -> bool:
    """Whether its own upper half picks the row, so that it lies at or after the start of its window."""
    return _pointer_in(base.node) is base.node


def _is_index(n: Node) -> bool:
    return n.op in (Op.CONST, Op.SHL, Op.MUL, Op.ZEXT, Op.SEXT) or (
        n.op is Op.PHI and bool(n.attr and n.attr.is_offset)
    )


def expected_stride(effect: Effect, seen: int | None) -> int:
    """The bytes between neighbouring lanes to speculate on, or IRREGULAR."""
    address = effect.address
    unit = 1 << address.shift + address.scale
    if not address.core.varying:
        return 0
    if effect.access.space == Space.SCRATCH:
        return 0 if not seen else IRREGULAR
    if effect.node.op is Op.ATOMIC:
        return IRREGULAR
    stride = max(effect.access.size, unit) if seen is None else seen
    return IRREGULAR if stride % unit else stride


def expected_pattern(effect: Effect, bit_strides: Sequence[int]) -> tuple[int, ...]:
    """Each lane's bytes from the lowest, if profiling has seen `bit_strides` that are worth speculating on."""
    address = effect.address
    plain = address.core.varying and effect.access.space != Space.SCRATCH and effect.node.op is not Op.ATOMIC
    if not (bit_strides and plain) or any(each % (1 << address.shift + address.scale) for each in bit_strides):
        return ()
    distances = [sum(each for bit, each in enumerate(bit_strides) if lane >> bit & 1) for lane in range(CHUNK)]
    return tuple(distance - min(distances) for distance in distances)


def _table(numbers: Iterable[int]) -> Value:
    return Value(table(tuple(numbers)), U32)


class Locator(ABC):
    active: Value | None  # the BOOL of the lanes that take part, unless all do
    wave_size: int

    @abstractmethod
    def require(self, condition: Value) -> None:
        """That a BOOL holds in every active lane."""

    @abstractmethod
    def leader(self, value: Value) -> Value:
        """A value in the first active lane."""

    @abstractmethod
    def expected_upper(self, upper: Value) -> Value:
        """The window that all lanes' pointers should lie in."""

    @abstractmethod
    def scratch(self) -> Value:
        """The host address of the wave's."""

    @abstractmethod
    def first_lane(self) -> Value:
        """The chunk's, as U64."""

    def inside(self, condition: Value, start: Value) -> Value:
        """Require a uniform BOOL, without which `start` must not be touched."""
        self.require(condition)
        return start

    def below(self, offsets: Value, bound: Value, *, own_bound: bool = False) -> Value:
        """Require offsets to be below a uniform bound. Returns them, made harmless in inactive lanes.

        A chunk has its `own_bound` if that comes from its lanes' pointers. It may then be zero, where none is active.
        """
        self.require(offsets < bound)
        return self._harmless(offsets)

    def readable(self, condition: Value, start: Value) -> Value:
        """`start`, for inactive lanes to read. An active lane's own guard implies the uniform BOOL."""
        return start

    def locate(
        self, space: Space, writes: bool, address: Address, stride: int, span: int, pattern: tuple[int, ...] = ()
    ) -> Location:
        """Each lane accesses `span` bytes. A `pattern` takes the place of an irregular stride."""
        core, base, stride = Value(address.core, U32), Value(address.base, U64), 0 if pattern else stride
        distances = Location(base, stride, pattern=pattern).distances
        if stride != IRREGULAR:
            # With their distances taken off, all lanes have the value of the lowest, whether that is active or not.
            level = core - _table(each >> address.shift + address.scale for each in distances)
            core = self.leader(core if self.active is None and not distances[0] else level)
            self.require(level == core)
        if address.upper is not None:
            # An index should fit in 32 bits.
            upper = self.expected_upper(Value(address.upper, U32)) if address.pointer else U32(0)
            base += pack(0, upper)
            self.require(Value(address.upper, U32) == upper)
        index = Value(address.scaled(core.node), U32)
        if space == Space.SCRATCH:
            return self._in_scratch(index + address.offset, span)
        if space > Space.FLAT:
            return self.in_context(space, index + address.offset, stride, span, pattern)
        host, limit, start = global_extent(base, writes)
        start += address.offset
        if stride == IRREGULAR and not (writes or address.signed or address.offset < 0) and _is_pointer(base):
            return self._gathered(Extent(host, limit, start), address, index, span)
        if stride == IRREGULAR:
            return self._scattered(Extent(host, limit, start), address, index, span)
        # The cap keeps the last lane's index from wrapping around.
        limit = minimum(limit, start + (1 << 32 - address.signed + address.shift))
        at = ((index.view(I32) if address.signed else index).to(U64) << address.shift) + start
        start = self.inside(at < saturating_sub(limit, span + max(distances) - 1), host + at)
        return Location(start, stride, pattern=pattern)

    def in_context(self, space: Space, index: Value, stride: int, span: int, pattern: tuple[int, ...] = ()) -> Location:
        """In LDS, or in all the wave's scratch."""
        memory, size = wave_field("lds"), wave_field("lds_bytes")
        if space == Space.WAVE_SCRATCH:
            memory, size = self.scratch(), wave_field("scratch_bytes") * self.wave_size

        def end(span: int) -> Value:
            return saturating_sub(size, span - 1).low

        if stride == IRREGULAR:
            return Location(memory, offsets=self.below(index, end(span)), private=True)
        location = Location(memory, stride, private=True, pattern=pattern)
        reach = max(location.distances)
        if self.active is None or not 0 < reach <= _NEAR:
            start = self.inside(index < end(span + reach), memory + index.to(U64))
        else:  # lanes are often masked off just because they would be outside
            self.require(index + _table(location.distances) < end(span))
            near = index + reach < saturating_sub(size + reach, span - 1).low
            start = self.readable(near, memory + index.view(I32).to(U64))
        return location._replace(start=start)

    def _gathered(self, extent: Extent, address: Address, index: Value, span: int) -> Location:
        """Where `start` cannot be negative, an unsigned index needs only its own bound."""
        host, limit, start = extent
        count = (saturating_sub(limit, start + (span - 1)) + ((1 << address.shift) - 1)) >> address.shift
        count = minimum(count, 1 << 31).low
        offsets = self.below(index, count, own_bound=address.pointer)
        return Location(self.readable(count != 0, host + start), offsets=offsets, shift=address.shift)

    def _scattered(self, extent: Extent, address: Address, index: Value, span: int) -> Location:
        """Bounds are compared in 32 bits, in units of the index, with margins that rule out wrapping."""
        host, limit, start = extent
        unit, margin = 1 << address.shift, 1 << 24
        skipped, remainder = (start.view(I64) >> address.shift).raw, start & (unit - 1)
        count = (saturating_sub(limit, remainder + (span - 1)) + (unit - 1)) >> address.shift
        count = select(skipped + margin < 1 << 31, minimum(count, (1 << 31) - margin), 0).low
        moved = index + skipped.low
        checked = moved if address.signed or moved.node is index.node else moved | index & 1 << 31
        offsets = self.below(checked, count, own_bound=address.pointer)
        return Location(self.readable(count != 0, host + remainder), offsets=offsets, shift=address.shift)

    def _in_scratch(self, offset: Value, size: int) -> Location:
        width, start = self.wave_size, self.scratch() + 4 * self.first_lane()
        fits = (offset < saturating_sub(wave_field("scratch_bytes"), size - 1).low) & (offset & (min(size, 4) - 1) == 0)
        swizzled = offset * width if size >= 4 else (offset & ~3) * width + (offset & 3)
        if offset.uniform:
            return Location(self.inside(fits, start + swizzled.to(U64)), 4, private=True, dword_step=4 * width)
        self.require(fits)
        return Location(
            start,
            offsets=self._harmless(swizzled) + _table(range(0, 4 * CHUNK, 4)),
            private=True,
            dword_step=4 * width,
        )

    def _harmless(self, offsets: Value) -> Value:
        """Inactive lanes read the start of the memory, which saves a branch for each."""
        return offsets if self.active is None else select(self.active, offsets, 0)
