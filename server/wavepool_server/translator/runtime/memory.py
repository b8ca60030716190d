"""The general case of every memory access: any space, any pattern, any alignment. Faults are raised here."""

from ctypes import sizeof

from ...abi.bounds import ROW_BYTES, ROWS, Bounds, Division, Part, Row
from ...abi.layout import BOTH_WAYS, IN_SEVERAL, IRREGULAR, LANES_ROW, WINDOWED, Lanes, Shared, Slot, Status, Wave
from ...ir.values import U8, U16, U32, U64, Operand, Value, minimum, pack, select, trailing_zeros
from ...isa.block import PRIVATE_APERTURE, SCRATCH_WINDOW, SHARED_APERTURE, Space
from ..host import CHUNK
from .profiling import note_stride, note_window
from .routines import Record, Routine, ramp

MISALIGNED = 2  # in `Wave.fault_write`, beside the bit for a write


def find(f: Routine, wave_at: Value, space: Value, address: Value, size: Value, lane: Value, write: Value) -> Value:
    """The host address of bytes that the wave may access and that lie together, or zero."""
    wave, slot, offset = f.record(Wave, wave_at), address >> 32, address & 0xFFFFFFFF
    end = offset + size
    with f.when(space <= Space.FLAT):
        with f.when(~is_windowed(address)):
            row = f.record(Row, f.call(_row, wave.rows, minimum(slot, ROWS - 1), offset))
            inside = select(write != 0, (end <= row.write_end) & (offset >= row.write_start), end <= row.read_end)
            f.finish(select(inside, row.host + offset, 0))
        with f.when(slot == SCRATCH_WINDOW):
            f.finish(select(end <= wave.scratch_bytes * wave.width, wave.scratch + offset, 0))
        f.finish(0, space == Space.GLOBAL)
    with f.when(in_lds(space, address)):
        f.finish(select(end <= wave.lds_bytes, wave.lds + offset, 0))
    inside = (end <= wave.scratch_bytes) & ((offset & 3) + size <= 4) & (lane < wave.width)
    return select(inside, wave.scratch + (offset & ~3) * wave.width + (offset & 3) + 4 * lane, 0)


def _row(f: Routine, table: Value, window: Value, offset: Value) -> Value:
    """The window's own row, or if it is divided, that of the last part to start at or before the offset."""
    row = f.variable(table + window * ROW_BYTES)
    with f.when(offset >= f.record(Row, row.value).read_end, rarely=True):
        division = f.record(Division, table + Bounds.divisions.offset + window * sizeof(Division))
        low, high = f.variable(), f.variable(division.count)
        with f.block(repeat=True) as leave:
            leave(low.value >= high.value)
            middle = (low.value + high.value) >> 1
            part = f.record(Part, division.parts + middle * sizeof(Part))
            before = part.start <= offset
            row.value = select(before, part.at("row"), row.value)
            low.value = select(before, middle + 1, low.value)
            high.value = select(before, high.value, middle)
    return row.value


def is_windowed(address: Value) -> Value:
    """Whether it names LDS or scratch, rather than an allocation."""
    slot = address >> 32
    return (slot == SHARED_APERTURE) | (slot == PRIVATE_APERTURE) | (slot == SCRATCH_WINDOW)


def in_lds(space: Value, address: Value) -> Value:
    return (space == Space.LDS) | ((space == Space.FLAT) & (address >> 32 == SHARED_APERTURE))


def in_scratch(space: Value, address: Value) -> Value:
    slot = address >> 32
    return (space == Space.SCRATCH) | ((space <= Space.FLAT) & ((slot == PRIVATE_APERTURE) | (slot == SCRATCH_WINDOW)))


def _is_ignored(f: Routine, wave_at: Value, space: Value, address: Value) -> Value:
    """Whether an access that `find` has refused reads zeros and writes nothing."""
    return in_lds(space, address) & (f.load(f.record(Wave, wave_at).shared + Shared.lds_zero.offset) != 0)


def _fault(f: Routine, wave: Record, slot: Value, *details: Operand) -> None:
    wave.slot = slot
    wave.fault_space, wave.fault_address, wave.fault_size, wave.fault_lane, wave.fault_write = details
    f.finish(Status.FAULT)


def resolve(f: Routine, wave_at: Value, slot: Value, space: Value, size: Value, address: Value, lane: Value) -> Value:
    """The host address for an atomic or a scalar store, or a status."""
    with f.when((f.record(Wave, wave_at).keep == 0) & ~in_scratch(space, address)):  # no region has those
        note_window(f, slot, address)
    host, misaligned = f.call(find, wave_at, space, address, size, lane, 1), address & (size - 1) != 0
    with f.when((host == 0) & ~misaligned & _is_ignored(f, wave_at, space, address), rarely=True):
        f.store(wave_at + Wave.bin.offset, 0)
        f.finish(wave_at + Wave.bin.offset)
    with f.when((host == 0) | misaligned):
        _fault(f, f.record(Wave, wave_at), slot, space, address, size, lane, select(host == 0, 1, 1 | MISALIGNED))
    return host


def load_scalar(f: Routine, wave_at: Value, slot: Value, address: Value, size: Value, copy: Value) -> None:
    """Only the first byte has to exist; those past the end read as zero."""
    with f.each(size) as n:
        host, byte = f.call(find, wave_at, Space.GLOBAL, address + n, 1, 0, 0), f.variable()
        with f.when(host != 0):
            byte.value = f.load(host, U8)
        with f.when((host == 0) & (n == 0)):
            _fault(f, f.record(Wave, wave_at), slot, Space.GLOBAL, address, size, -1, 0)
        f.store(copy + n, byte.value, U8)


def access(
    f: Routine,
    wave_at: Value,
    slot: Value,
    space: Value,
    write: Value,
    size: Value,
    mask: Value,
    first_lane: Value,
    lanes_at: Value,
) -> None:
    """Load or store for the lanes of one chunk. Returns a status."""
    wave, lanes = f.record(Wave, wave_at), f.record(Lanes, lanes_at)
    f.finish(0, mask == 0)
    data, is_global, active = lanes.at("data"), space <= Space.FLAT, f.lanes(mask)

    def address_of(lane: Value) -> Value:
        high = f.load(lanes.at("high") + 4 * lane, U32)
        return pack(f.load(lanes.at("low") + 4 * lane, U32), select(is_global, high, 0))

    leader, lows = address_of(trailing_zeros(mask)), f.load_row(lanes.at("low"))
    together = ~is_global | (f.bits(f.load_row(lanes.at("high")) != leader.high) & mask == 0)
    with f.when(wave.keep == 0):
        f.record(Slot, slot).ways |= select(together, U64(0), IN_SEVERAL)
        mixed = note_window(f, slot, select(is_global, leader, 0))
        known = select(mixed, U64(WINDOWED), select(together, U64(0), IRREGULAR))
        opposes = f.call(note_stride, wave.shared, slot, mask, lanes.at("low"), known) != 0
        f.record(Slot, slot).ways |= select(opposes & (space == Space.LDS), U64(BOTH_WAYS), 0)

    def mark_written(address: Value) -> None:
        with f.when(write != 0):
            f.store(select(in_scratch(space, address), wave.at("wrote_scratch"), wave.at("wrote")), 1)

    with f.when(together):
        # All lanes name one allocation, so one check covers them.
        least, most = f.reduce("umin", select(active, lows, 0xFFFFFFFF)), f.reduce("umax", select(active, lows, 0))
        start = leader & ~0xFFFFFFFF | least
        mark_written(start)
        swizzled = in_scratch(space, start) & (start >> 32 != SCRATCH_WINDOW)
        with f.when(swizzled & (least == most) & ((least | size) & 3 == 0) & (least + size <= wave.scratch_bytes)):
            with f.each(size, 4) as n:
                row = wave.scratch + (least + n) * wave.width + 4 * first_lane
                held, own = f.load_row(row), data + n * (LANES_ROW // 4)
                f.store_row(select(write != 0, row, own), select(active & (write != 0), f.load_row(own), held))
            f.finish()
        with f.when(~swizzled):
            host = f.call(find, wave_at, space, start, most - least + size, 0, write)
            with f.when(host != 0):
                in_order = f.bits(lows == least.low + ramp(lambda lane: 4 * lane)) & mask == (1 << CHUNK) - 1
                with f.when(in_order & (size == 4)):
                    f.store_row(select(write != 0, host, data), f.load_row(select(write != 0, data, host)))
                    f.finish()
                _move(f, host - least, lanes, mask, size, write)
                f.finish()

    with f.each_bit(mask) as lane:
        address = address_of(lane)
        mark_written(address)
        step = select((address | size) & 3 == 0, U64(4), 1)
        with f.when((write == 0) & (size < 4)):
            f.store(data + 4 * lane, 0, U32)
        with f.each(size, step) as n:
            # An LDS address has 32 bits, and wraps.
            piece = select(space == Space.LDS, (address + n) & 0xFFFFFFFF, address + n)
            found = f.call(find, wave_at, space, piece, step, first_lane + lane, write)
            with f.when(found == 0):
                with f.when(~_is_ignored(f, wave_at, space, address)):
                    _fault(f, wave, slot, space, address, size, first_lane + lane, write)
                f.store(wave.at("bin"), 0)
            host = select(found == 0, wave.at("bin"), found)
            own = data + 4 * lane + (n >> 2) * LANES_ROW + (n & 3)
            to, source = select(write != 0, host, own), select(write != 0, own, host)
            for width, type in ((4, U32), (1, U8)):
                with f.when(step == width):
                    f.store(to, f.load(source, type), type)


def _move(f: Routine, host: Value, lanes: Record, mask: Value, size: Value, write: Value) -> None:
    """Each active lane's bytes at `host` plus its address's lower half."""
    with f.each_bit(mask) as lane:
        place, own = host + f.load(lanes.at("low") + 4 * lane, U32).to(U64), lanes.at("data") + 4 * lane
        for width, type in ((1, U8), (2, U16)):
            with f.when(size == width, rarely=True):
                with f.when(write != 0):
                    f.store(place, f.load(own, U32), type)
                with f.when(write == 0):
                    f.store(own, f.load(place, type), U32)
        with f.each(size & ~3, 4) as n:
            there, here = place + n, own + n * (LANES_ROW // 4)
            f.store(select(write != 0, there, here), f.load(select(write != 0, here, there), U32), U32)
