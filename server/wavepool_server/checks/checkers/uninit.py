"""`uninit`: a read of LDS that nothing in the workgroup has written, or of scratch that the work-item has not."""

import ctypes
from collections.abc import Sequence

from ...engine.pages import round_up
from ...ir.values import U32, U64, Value, maximum, minimum, select
from ...isa.block import Space
from ..checker import Finding, Geometry
from ..native import EACH_BYTE, Native
from ..records import Access, Event, words
from ..sites import Site, may_be_in
from ..written import UninitChecker


class Uninit(UninitChecker):
    name = "uninit"

    class GroupState(ctypes.Structure):
        """All LDS below `written` was so at the last barrier, and needs no second look."""

        _fields_ = words("written")

    class WaveState(ctypes.Structure):
        """The marks of its scratch are cleared as it goes, since most of a stack is never used."""

        _fields_ = words("cleared")

    @classmethod
    def area_bytes(cls, geometry: Geometry) -> int:
        return round_up(geometry.lds_bytes, 64) + geometry.waves * (geometry.width * geometry.scratch_bytes + 128)

    @classmethod
    def on_group(cls, n: Native) -> None:
        n.zero(n.area, n.wave.lds_bytes)

    @classmethod
    def on_barrier(cls, n: Native) -> None:
        f, end, at = n.f, n.wave.lds_bytes, n.f.variable(n.group_state.written)
        with f.block(repeat=True) as leave:
            leave(at.value >= end)
            leave(f.load(n.area + at.value, U32) != EACH_BYTE)
            at.value += 4
        n.group_state.written = at.value

    @classmethod
    def on_lds_loads(cls, n: Native) -> Value:
        return U64(n.group_state.written) >= n.wave.lds_bytes

    @classmethod
    def on_access(cls, n: Native) -> None:
        f, event, own, lds_bytes = n.f, n.event, n.wave_state, n.wave.lds_bytes
        in_lds, written = event.space == Space.LDS, n.group_state.written
        f.finish(0, (event.space == Space.GLOBAL) | (in_lds & (written >= lds_bytes)))
        _, most = n.extremes()
        f.finish(0, in_lds & (most + event.size <= written))
        scratch_bytes = event.width * n.wave.scratch_bytes
        start = n.area + select(in_lds, 0, (lds_bytes + 63 & ~63) + event.number * (scratch_bytes + 128))
        size = select(in_lds, lds_bytes, scratch_bytes)
        with f.when(~in_lds):
            reach = maximum(own.cleared, minimum(most + ((event.size >> 2) + 1) * event.stride + 63 & ~63, size))
            n.zero(start + own.cleared, reach - own.cleared)
            own.cleared = reach
        for row, cells in n.cells(start, 0, size):
            cls.touch(n, row, cells, select(in_lds, size, own.cleared))

    def wants(self, site: Site, access: Access) -> bool:
        return may_be_in(site, access, Space.LDS) or may_be_in(site, access, Space.SCRATCH)

    def explain(self, site: Site, details: Sequence[int] | None, event: Event) -> Finding:
        if (details[2] == Space.LDS) if details else site.shape.encoding == "ds":
            place = f"LDS offset {details[0]:#x}" if details else "LDS"
            advice = "LDS starts undefined; if another wave is to write it first, a barrier is missing"
            return Finding(f"read of {place}, which nothing in this workgroup has written ({advice})", site.pc)
        place = f"scratch offset {details[0] // (4 * event.width) * 4 + details[0] % 4:#x}" if details else "scratch"
        advice = "an uninitialised local variable"
        return Finding(f"read of {place}, which this work-item has not written ({advice})", site.pc)
