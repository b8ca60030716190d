"""Buffer instructions: addresses come from a descriptor, and what is out of its range reads zero or is dropped."""

from typing import NamedTuple

from ...ir.values import BOOL, U32, U64, Value, pack, saturating_sub, seldom, select
from ..block import Space
from ..families.traits import ElementFormats, RangeCheck, Swizzle
from ..registry import Step, Unsupported, meaning
from .atomics import Atomic, register_atomics
from .caches import coherence
from .transfers import LOADS, STORES, Transfer, deliver, outgoing, own_lds_dword, register_transfers

_STRUCTURED, _INDEX_ONLY, _UNCHECKED, _RAW = range(4)  # OOB_SELECT


class Piece(NamedTuple):
    skip: int  # bytes into the access; shifting by this many bytes wraps to the place in its register
    size: int
    where: Value


class Buffer:
    """One instruction's view of its descriptor. The descriptor is uniform, so most of the work here is too."""

    def __init__(self, step: Step, *, typed: bool = False) -> None:
        if step.shape.is_set("tfe"):
            raise Unsupported("tfe is for partially resident textures, and only compute is emulated")
        architecture = step.architecture
        self._check, self._indexed = architecture.range_check, bool(step.modifier("idxen"))
        low, high, self._records, self.flags = step.read("resource")
        self._soffset = step.get("soffset")
        self._base = pack(low, high & 0xFFFF) + self._soffset.to(U64)
        self._by_lane = self.flags.bit(23)
        self.format = self.flags.field(12, 6 if architecture.element_formats is ElementFormats.SIX_BITS else 7)
        layout = self.format >> 3 if architecture.element_formats is ElementFormats.TWO_FIELDS else self.format
        self._bound = (layout != 0) | self._by_lane if step.shape.encoding == "mubuf" else BOOL(1)

        self._stride = high.field(16, 14)
        if architecture.format_extends_stride and not typed:
            self._stride |= select(self._by_lane, layout << 14, 0)
        if architecture.stride_scale:  # 1, 4, 8 or 32
            self._stride <<= U32(0x5320) >> 4 * self.flags.field(18, 2) & 7
        self._swizzled, self._element_shift = {
            Swizzle.ELEMENT_SIZE: (high.bit(31), self.flags.field(19, 2) + 1),
            Swizzle.DWORD: (high.bit(31), U32(2)),
            Swizzle.IN_ENABLE: (high >> 30 != 0, select(high.bit(31), 4, 2)),
        }[architecture.swizzle]

        registers = step.read("addr") if step.operand("addr") else []
        self._index = (registers[0] if self._indexed else U32(0)) + (step.block.lane & 0 - self._by_lane.to(U32))
        self._offset = (registers[-1] if step.modifier("offen") else U32(0)) + step.number("offset")
        self._addr64 = step.shape.is_set("addr64")
        if self._addr64:
            self._base += pack(*registers)

    def address(self, skip: int = 0) -> Value:
        """Of the byte `skip` bytes into the access. A linear buffer is a swizzled one with groups of one record."""
        group_shift = select(self._swizzled, self.flags.field(21, 2) + 3, 0)
        in_group = self._index & (U32(1) << group_shift) - 1
        offset = self._offset + skip
        in_element = offset & (U32(1) << self._element_shift) - 1
        # The record's part is apart from the offset's, since a run of accesses to scratch shares it.
        record = ((self._index >> group_shift) * self._stride << group_shift) + (in_group << self._element_shift)
        return self._base + (record + ((offset - in_element << group_shift) + in_element)).to(U64)

    def holds(self, size: Value | int, skip: int = 0) -> Value:
        """Whether that many bytes are in range. An access that starts near the top does not wrap round to 0."""
        if self._addr64:
            return self._bound

        def ends_by(limit: Value) -> Value:
            return self._offset < saturating_sub(limit, U32(size) + (skip - 1))

        records, has_records = self._records, self._stride != 0
        index_fits, bytes_left = self._index < records, saturating_sub(records, self._soffset)
        if self._check is RangeCheck.SELECTED:
            check = self.flags.field(28, 2)
            structured = (check == _STRUCTURED) | ((check == _RAW) & self._swizzled & has_records)
            offset_fits = (check == _INDEX_ONLY) | (check == _UNCHECKED)
            offset_fits |= ends_by(select(structured, self._stride, bytes_left))
            return self._bound & (records != 0) & offset_fits & (~(structured | (check == _INDEX_ONLY)) | index_fits)
        if not self._indexed:
            return self._bound & (self._by_lane | ends_by(bytes_left))
        if self._check is RangeCheck.WHEN_INDEXED:
            return self._bound & select(has_records, index_fits, ends_by(bytes_left))
        in_bytes = ends_by(saturating_sub(bytes_left, self._index * self._stride))
        return self._bound & select(has_records & self._swizzled, index_fits, in_bytes)

    def pieces(self, size: int) -> list[Piece]:
        """The accesses that move `size` bytes. Dwords are checked and swizzled one by one."""
        if size not in (2, 4):
            return [Piece(skip, min(size, 4), self.holds(min(size, 4), skip)) for skip in range(0, size, 4)]
        # Compilers access scratch at any alignment. What crosses into the lane's next element goes byte by byte.
        inside, crosses = self.holds(size), self._swizzled & (self._offset & 3 > 4 - size)
        rarely = seldom(crosses, inside & crosses, BOOL(0))
        pieces = [Piece(0, size, inside & ~crosses), *(Piece(skip, 1, rarely) for skip in range(size))]
        return [piece for piece in pieces if piece.where.known != 0]


def load(transfer: Transfer, step: Step) -> None:
    buffer, words = Buffer(step), [U32(0)] * ((transfer.size + 3) // 4)
    with coherence(step):
        for skip, size, where in buffer.pieces(transfer.size):
            words[skip // 4] |= step.block.load(Space.GLOBAL, buffer.address(skip), size, where=where)[0] << 8 * skip
    deliver(step, transfer, words)


def _store(step: Step, total: int, words: list[Value]) -> None:
    buffer = Buffer(step)
    for skip, size, where in buffer.pieces(total):
        step.block.store(Space.GLOBAL, buffer.address(skip), size, [words[skip // 4] >> 8 * skip], where=where)


def store(transfer: Transfer, step: Step) -> None:
    _store(step, transfer.size, outgoing(step, transfer))


@meaning("buffer_store_lds_dword")
def store_from_lds(step: Step) -> None:
    _store(step, 4, step.block.load(Space.LDS, own_lds_dword(step), 4))


def update(atomic: Atomic, step: Step) -> None:
    buffer = Buffer(step)
    atomic.run(step, Space.GLOBAL, buffer.address(), buffer.holds(atomic.type.bits // 8))


register_transfers("buffer_load", LOADS, load)
register_transfers("buffer_store", STORES, store)
register_atomics("buffer_atomic", update)
