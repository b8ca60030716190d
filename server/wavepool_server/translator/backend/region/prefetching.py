"""Asks for the cache lines that a region's accesses will want next, where the host would not foresee them."""

import zlib
from collections.abc import Sequence

from ....abi.layout import REMEMBERED_LOADS, Wave
from ....ir.graph import Node
from ....ir.ops import Op
from ....ir.values import U64, Value
from ....isa.block import Space
from ...host import CHUNK, LINE
from ...jobs import RegionJob
from .. import transfers
from ..expressions import named
from . import walks
from .parts import Located, Part
from .placement import Level


class Prefetcher:
    def __init__(self, wave: Value, job: RegionJob) -> None:
        """`wave` is the host address of the wave's state."""
        self._wave, self._remembered = wave, zlib.crc32(job.blocks[0].code)  # so that regions keep to different cells
        # A workgroup of one row can look further ahead, before what it has asked for overflows the first cache.
        is_one_row = job.start is not None and job.start.workgroup[0] == job.start.items
        self._ahead = transfers.ROW_AHEAD * (2 if is_one_row else 1)
        self._lines: set[tuple[object, int]] = set()  # keys, and cache lines from their locations
        self._rows: set[tuple[Node, int]] = set()  # the bases of affine addresses, and cache lines from those
        self._streams: set[tuple[Level, Node]] = set()  # loops, and the bases of addresses in them

    def forget(self) -> None:
        """Keys are about to stand for new locations."""
        self._lines = set()

    def at_guard(self, scope: Level, transfer: Sequence[Located]) -> None:
        part, location = transfer[0]
        if part.in_loop:
            self._along_rows(scope, part, location)
        elif part.form is None:
            self._as_before(scope, transfer)
        elif not part.is_wide:
            for each in transfer:
                self._for_later_waves(scope, *each)

    def at_move(self, scope: Level, part: Part, location: transfers.Location) -> None:
        if part.is_wide and not part.in_loop:
            self._for_later_waves(scope, part, location)

    def _for_later_waves(self, scope: Level, part: Part, location: transfers.Location) -> None:
        """They usually go on along the same row. Each of its cache lines is asked for once."""
        if not (part.form and 0 < part.stride <= 2 * LINE) or location.private:
            return
        distance = max(self._ahead, part.stride * scope.wave_size)
        for line in sorted({(part.offset + lane * part.stride) // LINE for lane in range(CHUNK)}):
            if (part.form.base, line) not in self._rows:
                self._rows.add((part.form.base, line))
                transfers.fetch_ahead(scope, location.lowest(scope), distance + line * LINE - part.offset)

    def _along_rows(self, scope: Level, part: Part, location: transfers.Location) -> None:
        """Where each lane walks along a short row, the host sees too many streams to follow."""
        if part.stride < LINE or location.private:
            return
        address = part.effect.address
        base = part.form.base if part.form else address.base
        step = walks.slope(scope, base) if part.form else walks.step(scope, address)
        key = scope.preheaders[-1], base
        if step and 0 < step <= LINE and key not in self._streams:
            self._streams.add(key)
            stream = walks.Stream(scope)
            stream.begin(scope, location)
            stream.advance(scope, step, part.stride * scope.wave_size)

    def _as_before(self, scope: Level, transfer: Sequence[Located]) -> None:
        """A loop with a barrier goes round several regions, none of which knows its step. So this supposes that a load
        will move as far as it did since the wave last made it."""
        (part, location), code = transfer[0], scope.code
        stride, size = part.stride, part.transfer.size
        is_dense = 0 < stride <= LINE or part.pattern or (part.is_gather and size >= LINE // 4)
        if not (is_dense and part.transfer.op is Op.LOAD and part.transfer.space == Space.GLOBAL):
            return
        if (part.key, location.further // LINE) in self._lines:
            return
        self._lines.add((part.key, location.further // LINE))
        self._remembered += 1
        cell = scope.pointer(self._wave + (Wave.latest.offset + 8 * (self._remembered % REMEMBERED_LOADS)))
        first = named(scope.frame.word(scope, location.pointer(scope)), U64)
        step = scope((first - named(code.let(f"load i64, ptr {cell}"), U64)).node)
        code.do(f"store i64 {scope(first.node)}, ptr {cell}")
        for _, each in transfer:
            for pointer in each.pointers(scope, range(0, CHUNK, LINE // max(stride, size))):
                transfers.fetch_ahead(scope, code.offset(pointer, step), 0)
