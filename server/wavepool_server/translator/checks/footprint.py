"""Records the global memory that a slice reads and writes, for the fence checker.

Each thread has a hash table of its own, which the engine empties after the slice. An extent runs from the lowest to the
highest byte that one instruction has read, or written, in one allocation. The table cannot fill: past ROOMY extents
there is one for each allocation and direction.
"""

from ...abi.bounds import ROWS
from ...abi.layout import Wave
from ...ir.values import U32, U64, Value, maximum, minimum, select
from ..runtime.routines import Routine
from .records import EXTENT_BITS, ROOMY, Extent, Footprint, site_of

WROTE = 1  # in a key


def cover(f: Routine, wave_at: Value, slot: Value, wrote: Value, address: Value, size: Value) -> None:
    footprint = f.record(Footprint, f.record(Wave, wave_at).footprint)
    count, site = footprint.count, site_of(slot)
    key = select(count < ROOMY, site << 32, U64(0)) | minimum(address >> 32, ROWS - 1) << 2 | 2 | wrote
    index = f.variable(key * 0x9E3779B97F4A7C15 >> 64 - EXTENT_BITS)
    with f.block(repeat=True):
        at = index.value
        extent = f.record(Extent, footprint.at("extents") + 32 * at)
        held = extent.key
        with f.when(held == key):
            extent.start, extent.end = minimum(extent.start, address), maximum(extent.end, address + size)
            f.finish()
        with f.when(held == 0):
            extent.key, extent.start, extent.end, extent.site = key, address, address + size, site
            f.store(footprint.at("used") + 4 * count, at, U32)
            footprint.count = count + 1
            f.finish()
        index.value = at + 1 & (1 << EXTENT_BITS) - 1
