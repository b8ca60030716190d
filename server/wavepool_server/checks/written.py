"""Finds reads of memory that nothing wrote, for the two checkers that do. Each byte has a mark once it is written.

Such a read is reported when its value is used, since compilers load more than they need. A dword counts as written if
any of the bytes read is. One that lies among written bytes of the same object may be padding, and so may be copied.
"""

from ..ir.values import U32, U64, Operand, Value, minimum, select
from ..translator import tracing
from .checker import Finding, callback
from .native import EACH_BYTE, Cells, Native, Row
from .records import Event, How
from .taint import COMPONENT, PADDING, LabellingChecker, Taint


class UninitChecker(LabellingChecker):
    """Labels have three details: the halves of the address, and the space."""

    probes = (tracing.ACCESSES,)
    needs = (Taint,)

    @classmethod
    def touch(cls, n: Native, row: Row, cells: Cells, size: Operand) -> None:
        """`size` is that of the plane of marks."""
        f, marks = n.f, row.marks
        with f.when(~n.is_a(How.WRITES) | (n.is_a(How.ATOMIC) & ~n.is_a(How.BLIND))):
            with f.when((missing := f.bits(cells.load() & marks == 0) & row.lanes) != 0, rarely=True):
                offsets = n.on_stack(cells.offsets), n.on_stack(row.offsets + row.skew)
                n.call(cls._unwritten, cells.base, size, *offsets, missing, row.first, row.skip)
        with f.when(n.is_a(How.WRITES)):
            whole = f.bits(row.bytes != 15) & row.lanes == 0
            with f.when(whole):
                cells.store(0, U32(EACH_BYTE))
            with f.when(~whole):  # lanes may share a dword
                offsets_at, marks_at = n.on_stack(cells.offsets), n.on_stack(marks)
                with f.each_bit(row.lanes) as lane:
                    at = cells.base + n.lane_of(offsets_at, lane).to(U64)
                    f.store(at, f.load(at, U32) | n.lane_of(marks_at, lane), U32)

    @classmethod
    def _unwritten(
        cls,
        n: Native,
        base: Value,
        size: Value,
        cells_at: Value,
        lows_at: Value,
        lanes: Value,
        first: Value,
        skip: Value,
    ) -> None:
        f, event, access = n.f, n.event, n.access
        dwords_before, dwords = access.before + skip >> 2, access.before + access.after + 3 >> 2
        with f.each_bit(lanes) as lane, f.block() as next_lane:
            details = n.lane_of(lows_at, lane).to(U64), n.lane_of(event.high, first + lane).to(U64), event.space
            with f.when(n.is_a(How.ATOMIC)):
                n.report(cls.updated, event.pc, 0, first + lane, details[0] | details[1] << 32, event.space)
                next_lane()
            start, near = n.lane_of(cells_at, lane).to(U64) - dwords_before * event.stride, f.variable()
            with f.each(dwords) as index, f.when((offset := start + index * event.stride) < size):
                near.value |= f.load(base + offset, U32).to(U64)
            word = access.word + (minimum(skip, event.size - 1) >> 2)
            flags = select(near.value != 0, U64(PADDING), select(event.size > 4, U64(COMPONENT), 0))
            with f.when(n.is_a(How.SCALAR)), f.each_bit(event.exec) as each:
                Taint.label(n, word, each, details, flags)
            with f.when(~n.is_a(How.SCALAR)):
                Taint.label(n, word, first + lane, details, flags)

    @callback
    def updated(self, event: Event, pc: int, _: int, lane: int, address: int, space: int) -> Finding | None:
        finding = self.explain(self.services.site(event), (address & 0xFFFFFFFF, address >> 32, space), event)
        return finding and finding._replace(lane=lane)
