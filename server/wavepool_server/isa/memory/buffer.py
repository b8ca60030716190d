"""Buffer instructions: addresses come from a descriptor, and what is out of its range reads zero or is dropped."""

from typing import NamedTuple

from ...ir.values import BOOL, U32, U64, Value, pack, saturating_sub, seldom, select
from ..block import Space
from ..registry import Step, Unsupported, meaning
from .atomics import Atomic, register_atomics
from .caches import coherence
from .transfers import LOADS, STORES, Transfer, deliver, outgoing, own_lds_dword, register_transfers

# The width of the descriptor's format, which starts at bit 12 of its last word.
FORMAT_BITS = {"gfx90a": 7, "gfx942": 7, "gfx1030": 7, "gfx1100": 6}


class Piece(NamedTuple):
    skip: int  # bytes into the access; shifting by this many bytes wraps to the place in its register
    size: int
    where: Value


class Buffer:
    """One instruction's view of its descriptor. The descriptor is uniform, so most of the work here is too."""

    def __init__(self, step: Step, *, typed: bool = False) -> None:
        if step.modifier("tfe"):
            raise Unsupported("tfe is for partially resident textures, and only compute is emulated")
        self._rdna, self._indexed = step.block.target.rdna, bool(step.modifier("idxen"))
        low, high, self._records, self.flags = step.read("resource")
        self._soffset = step.get("soffset")
        self._base = pack(low, high & 0xFFFF) + self._soffset.to(U64)
        self._by_lane = self.flags.bit(23)
        self.format = self.flags.field(12, FORMAT_BITS[step.shape.family])
        layout = self.format if self._rdna else self.format >> 3
        self._bound = (layout != 0) | self._by_lane if step.shape.encoding == "mubuf" else BOOL(1)

        self._stride = high.field(16, 14)
        if not (self._rdna or typed):  # with lanes added to the index, the format's bits extend the stride
            self._stride |= select(self._by_lane, layout << 14, 0)
        if step.shape.family == "gfx1100":
            self._swizzled, self._element_shift = high >> 30 != 0, select(high.bit(31), 4, 2)
        else:
            self._swizzled, self._element_shift = high.bit(31), U32(2)

        registers = step.read("addr") if step.operand("addr") else []
        self._index = (registers[0] if self._indexed else U32(0)) + (step.block.lane & 0 - self._by_lane.to(U32))
        self._offset = (registers[-1] if step.modifier("offen") else U32(0)) + step.number("offset")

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
        """Whether that many bytes are in range."""
        offset, index, records = self._offset + skip, self._index, self._records
        if not self._rdna:
            if self._indexed:
                return self._bound & select(self._stride != 0, index < records, offset < records)
            return self._bound & (self._by_lane | (offset < records))
        check = self.flags.field(28, 2)
        structured = (check == 0) | ((check == 3) & self._swizzled & (self._stride != 0))
        limit = select(structured, self._stride, saturating_sub(records, self._soffset))
        offset_fits = (check == 1) | (check == 2) | (offset < saturating_sub(limit, U32(size) - 1))
        index_fits = ~(structured | (check == 1)) | (index < records)
        return self._bound & (records != 0) & offset_fits & index_fits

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
