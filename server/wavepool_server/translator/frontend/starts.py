"""The registers that a wave starts with. The scheduler stores them, and a region at a kernel's start computes them."""

from collections.abc import Sequence
from functools import cache

from ...abi.layout import FUEL_PER_TURN, IDS, Dispatch
from ...ir.graph import Node, constant, node
from ...ir.ops import Op
from ...ir.region import FIRST_VECTOR, FUEL
from ...ir.values import U32, U64, Value, select
from ...isa import block
from ..backend.expressions import peek, wave_field
from ..jobs import Start, SystemRegisters

WAVE_NUMBER = node(Op.HOISTED, "i64", attr="%number")  # within the workgroup
GROUP_IDS = tuple(node(Op.HOISTED, "i64", attr=f"%{axis}") for axis in "xyz")


def system_values(
    at: SystemRegisters[Value], ids: Sequence[Value], number: Value, waves: Value
) -> list[tuple[Value, Value]]:
    """Each register's index and value, as U64, given the workgroup's ids and the wave's number."""
    x, y, z = ids
    return [
        (at.id_x_at, x),
        (at.id_y_at, y),
        (at.id_z_at, z),
        (at.id_yz_at, y & 0xFFFF | (z & at.id_z_mask) << 16),
        *((at.id_copies_at + n, each) for n, each in enumerate(ids)),
        (at.info_at, select(number == 0, waves | 1 << 31, waves | number << at.info_wave_bit)),
        (at.wave_number_at, number << at.wave_number_bit),
        (U64(block.BARRIER_SIGNAL), U64(block.Signalled.NO)),
        (U64(block.WAVE_SYNC_TICKET), U64(0)),
        (U64(block.MODE), at.mode),
    ]


def registers(start: Start, wave_size: int) -> dict[int, Node]:
    user, count = wave_field("dispatch") + Dispatch.user.offset, start.waves(wave_size)
    found = {n: peek(user + 4 * n, U32).node for n in range(Dispatch.user.size // 4)}
    ids = [Value(each, U64) for each in GROUP_IDS]
    at, waves = SystemRegisters(*[U64(each) for each in start.system]), U64(count)
    found |= {
        index.node.attr: value.low.node for index, value in system_values(at, ids, Value(WAVE_NUMBER, U64), waves)
    }
    full, last = (U64((1 << lanes) - 1) for lanes in (wave_size, start.items - (count - 1) * wave_size))
    active = last if count == 1 else select(Value(WAVE_NUMBER, U64) == count - 1, last, full)
    found |= {block.EXEC: active.low.node, block.EXEC + 1: active.high.node if wave_size == 64 else U32(0).node}
    queue = peek(wave_field("dispatch") + Dispatch.queue.offset)
    found |= {block.QUEUE: queue.low.node, block.QUEUE + 1: queue.high.node}
    axes = [None] if start.packed_ids else range(start.id_dimensions + 1)
    found |= {FIRST_VECTOR + n: node(Op.IDS, "i32", attr=axis, varying=True) for n, axis in enumerate(axes)}
    return found | {FUEL: constant("i32", FUEL_PER_TURN)}


@cache
def _ids(start: Start, wave_size: int, axis: int | None) -> list[tuple[int, ...]]:
    """Each wave's work-item ids along an axis, or with None all three, packed."""
    width, height, _ = start.workgroup
    ids = [(n % width, n // width % height, n // (width * height)) for n in range(max(start.items, wave_size))]
    shifts = {axis: 0} if axis is not None else {0: 0, 1: 10, 2: 20}
    row = [sum(each[n] << shift for n, shift in shifts.items() if n <= start.id_dimensions) for each in ids]
    return [tuple(row[n : n + wave_size]) for n in range(0, len(row), wave_size)]


def is_regular(start: Start, wave_size: int) -> bool:
    """Whether the waves' ids differ only by a number for each wave."""
    axes = (_ids(start, wave_size, axis) for axis in range(3))
    return all(
        each == lanes[0] + step
        for waves in axes
        for lanes in waves
        for each, step in zip(lanes, waves[0], strict=False)
    )


def first_id(start: Start, wave_size: int, axis: int | None, wave: Value) -> tuple[Value, tuple[int, ...]]:
    """The id of a wave's first lane, and what each lane adds to it. `wave` is the address of its state."""
    waves = _ids(start, wave_size, axis)
    firsts = [lanes[0] for lanes in waves]
    step = firsts[-1] // max(len(firsts) - 1, 1)
    if all(first == number * step for number, first in enumerate(firsts)):
        return Value(WAVE_NUMBER, U64).low * step, waves[0]
    if start.packed_ids:
        packed = peek(wave + IDS, U32)
        return packed if axis is None else packed.field(10 * axis, 10), waves[0]
    return peek(wave + (IDS + 4 * (axis or 0) * wave_size), U32), waves[0]
