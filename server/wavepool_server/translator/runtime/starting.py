"""Puts a workgroup in a context, with the registers that the hardware would start its waves with."""

from ctypes import sizeof

from ...abi.debugging import Control, Trap
from ...abi.layout import (
    CODE_FIELDS_BYTES,
    DONE,
    FUEL_PER_TURN,
    GROUP_HEADER,
    HAS_ENDED,
    HAS_STATE,
    IDS,
    IS_WAITING,
    VGPRS,
    Dispatch,
    Group,
    Shared,
    Wave,
)
from ...ir.values import U32, U64, Operand, Value, leading_zeros, minimum, popcount, select
from ...isa import block
from ..frontend.starts import system_values
from ..jobs import SystemRegisters
from .routines import Record, Routine, divide, mix

_ROW_WAVES = 64  # roughly how many more a region may go through, before the scheduler looks at the time


def wave_of(f: Routine, dispatch: Record, group: Record, number: Value) -> Record:
    return f.record(Wave, group.address + GROUP_HEADER + number * dispatch.wave_bytes)


def _set(f: Routine, wave: Record, register: Operand, value: Operand) -> None:
    f.store(wave.at("scalars") + 4 * register, value, U32)


def lay_out(f: Routine, shared_at: Value, group_at: Value, size_x: Value, size_y: Value, size_z: Value) -> None:
    """Set what stays the same from one workgroup of this size to the next."""
    shared, group = f.record(Shared, shared_at), f.record(Group, group_at)
    dispatch = f.record(Dispatch, shared.dispatch)
    items, width, dimensions = size_x * size_y * size_z, dispatch.width, dispatch.id_dimensions
    group.waves = waves = divide(items + width - 1, width)[0]

    def place(item: Value) -> tuple[Value, Value, Value]:
        rest, x = divide(item, size_x)
        z, y = divide(rest, size_y)
        return x, y, z

    with f.each(waves) as number:
        wave = wave_of(f, dispatch, group, number)
        for field in ("trampoline", "rows", "masks", "access", "resolve", "load_scalar", "clock", "hand_on"):
            setattr(wave, field, getattr(shared, field))
        wave.shared, wave.dispatch, wave.group, wave.width = shared_at, dispatch.address, group_at, width
        wave.lds, wave.lds_bytes = group_at + dispatch.lds_at, dispatch.lds_bytes
        wave.scratch = group_at + dispatch.scratch_at + number * width * dispatch.scratch_bytes
        wave.scratch_bytes = dispatch.scratch_bytes
        wave.debug = select(dispatch.debug_at != 0, wave.address + dispatch.debug_at, 0)
        successor = wave_of(f, dispatch, group, select(number + 1 == waves, 0, number + 1))
        wave.successor = select(shared.seeded | dispatch.debug_at != 0, 0, successor.address)
        wave.first_exec = U64(-1) >> (64 - minimum(items - number * width, width))
        constants: dict[int, Operand] = {
            block.WAVE_IN_GROUP: number,
            block.WAVES_IN_GROUP: waves,
            block.RESIDENT_INDEX: divide(group_at - dispatch.groups, dispatch.group_bytes)[0],
            block.LDS_BYTES: dispatch.lds_bytes,
            block.VGPR_COUNT: dispatch.vgprs,
            block.COMPUTE_UNITS: dispatch.compute_units,
            block.FLAT_SCRATCH + 1: block.SCRATCH_WINDOW,
        }
        for register, value in constants.items():
            _set(f, wave, register, value)
        with f.each(width) as lane:
            # A lane that has no work-item goes on as in the first wave, which is what a region takes it to do.
            spare = select(number * width + lane < items, 0, lane)
            x, y, z = map(Value.__add__, place(number * width + lane - spare), place(spare))
            y, z = select(dimensions > 0, y, 0), select(dimensions > 1, z, 0)
            for row, value in enumerate((select(dispatch.packed_ids != 0, x | y << 10 | z << 20, x), y, z)):
                f.store(wave.address + IDS + 4 * (row * width + lane), value, U32)


def shuffled(f: Routine, index: Value, count: Value, key: Value) -> Value:
    """A permutation of the numbers below `count`: one of the next power of two, repeated until it lands in range."""
    bits, current = 64 - leading_zeros(count), f.variable(index)
    mask = (U64(1) << bits) - 1
    with f.block(repeat=True):
        x = current.value
        for step in range(3):
            salt = mix(key + step)
            x = (x * (salt | 1) + (salt >> 32)) & mask
            x ^= x >> ((bits + 1) >> 1)
        current.value = x
        f.finish(x, x < count)
    return index


def next_trapped(f: Routine, control_at: Value, x: Value, y: Value, z: Value) -> Value:
    """The x of the first workgroup in a row, from this one on, that a breakpoint names. The region at a kernel's start
    would run through it."""
    control, first = f.record(Control, control_at), f.variable(U64(-1))
    with f.each(control.trap_count) as index:
        trap = f.record(Trap, control.traps + index * sizeof(Trap))
        first.value = select((trap.x >= x) & (trap.y == y) & (trap.z == z), minimum(trap.x, first.value), first.value)
    return first.value


def start(f: Routine, shared: Record, dispatch: Record, group: Record, claimed: Value, following: Value) -> Value:
    """The region at a kernel's start may finish this workgroup and go on to some of the `following`. Returns how many
    it has so left behind."""
    number = f.variable(claimed)
    with f.when(shared.seeded != 0, rarely=True):
        number.value = f.call(shuffled, claimed, dispatch.total, shared.seed)
    group.id = number.value
    rest, x = divide(number.value, dispatch.groups_x)
    z, y = divide(rest, dispatch.groups_y)
    sizes = [
        minimum(size, grid - index * size)
        for index, size, grid in zip(
            (x, y, z),
            (dispatch.size_x, dispatch.size_y, dispatch.size_z),
            (dispatch.grid_x, dispatch.grid_y, dispatch.grid_z),
            strict=True,
        )
    ]
    shape = sizes[0] | sizes[1] << 16 | sizes[2] << 32
    with f.when(shape != group.shape, rarely=True):
        group.shape = shape
        f.call(lay_out, shared.address, group.address, *sizes)
    waves, done = group.waves, f.variable()
    full = dispatch.size_x | dispatch.size_y << 16 | dispatch.size_z << 32
    group.x, group.y, group.z, group.barriers = x, y, z, 0
    with f.when((dispatch.start_region != 0) & (shape == full)), f.block() as skip:
        end = f.variable(dispatch.groups_x - (dispatch.groups_x * dispatch.size_x != dispatch.grid_x).to(U64))
        with f.when(dispatch.debug_at != 0, rarely=True):
            end.value = minimum(end.value, f.call(next_trapped, shared.control, x, y, z))
            skip(end.value == x)
        # The observer must know whose waves it hears of.
        with f.when(dispatch.observed != 0, rarely=True), f.each(waves) as index:
            f.copy(wave_of(f, dispatch, group, index).at("slots"), dispatch.at("slots"), CODE_FIELDS_BYTES)
        following = minimum(following, U64(_ROW_WAVES) >> 63 - leading_zeros(waves))
        last = select(dispatch.observed | shared.seeded != 0, x, minimum(x + following, end.value - 1))
        done.value = f.call(dispatch.start_region, group.address + GROUP_HEADER, x, y, z, last)
    passed = group.x - x
    group.id += passed
    group.live = live = waves - popcount(done.value.low & ~done.value.high).to(U64)
    with f.when(live != 0):
        _start_waves(f, shared, dispatch, group, (x + passed, y, z), done.value)
    return passed


def _start_waves(
    f: Routine, shared: Record, dispatch: Record, group: Record, ids: tuple[Value, ...], done: Value
) -> None:
    waves = group.waves
    group.position = group.progress = group.passes = 0
    group.waiting = popcount(done.low & done.high).to(U64)
    id_bytes = 4 * dispatch.width * select(dispatch.packed_ids != 0, 1, dispatch.id_dimensions + 1)
    with f.each(waves) as index:
        wave = wave_of(f, dispatch, group, index)
        f.copy(wave.at("slots"), dispatch.at("slots"), CODE_FIELDS_BYTES)
        outcome = done >> index & (HAS_ENDED | HAS_STATE)
        wave.fuel, wave.until = FUEL_PER_TURN, select(outcome == HAS_ENDED, U64(DONE), 0)
        wave.wrote = wave.wrote_scratch = wave.synchronised = wave.span = 0
        with f.when(outcome == IS_WAITING):
            wave.until, wave.synchronised = group.barriers + 1, 1
            _set(f, wave, block.BARRIER_SIGNAL, int(block.Signalled.NO))
        with f.when(outcome == 0):
            f.copy(wave.at("scalars"), dispatch.at("user"), Dispatch.user.size)
            system = SystemRegisters(*(getattr(dispatch, field) for field in SystemRegisters._fields))
            for register, value in system_values(system, ids, index, waves):
                _set(f, wave, register, value)
            f.store(wave.at("scalars") + 4 * block.EXEC, wave.first_exec)
            f.store(wave.at("scalars") + 4 * block.QUEUE, dispatch.queue)
            wave.slot = dispatch.entry
            with f.each(id_bytes, 128) as at:
                f.copy(wave.address + VGPRS + at, wave.address + IDS + at, 128)
