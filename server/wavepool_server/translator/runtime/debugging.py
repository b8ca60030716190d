"""The runtime's part in debugging: traps, the record of calls, and accesses that are watched or journalled."""

from ctypes import sizeof

from ...abi.debugging import (
    ANY,
    JOURNAL_ENTRIES,
    MAX_CALLS,
    STACK_POINTER,
    STACK_REGISTERS,
    Attention,
    Call,
    Control,
    JournalEntry,
    Trap,
    WaveDebug,
)
from ...abi.layout import SLOT_SCALE, Group, Lanes, Range, Shared, Status, Wave
from ...ir.values import U8, U32, U64, Value, pack, select
from ...isa.block import WAVE_IN_GROUP, Space
from . import memory
from .profiling import exec_mask
from .routines import Body, Record, Routine, divide


def _control(f: Routine, wave: Record) -> Record:
    return f.record(Control, f.record(Shared, wave.shared).control)


def _pc(wave: Record, slot: Value) -> Value:
    return wave.code + divide(slot - wave.slots, SLOT_SCALE)[0]


def trap(f: Routine, wave_at: Value, slot: Value) -> None:
    """Whether the wave must stop before an instruction."""
    wave = f.record(Wave, wave_at)
    own, control, group = f.record(WaveDebug, wave.debug), _control(f, wave), f.record(Group, wave.group)
    attention = own.attention
    with f.when(attention & int(Attention.PASS) != 0):
        own.attention = attention ^ int(Attention.PASS)
        f.finish(0)
    f.finish(1, attention != 0)
    f.finish(
        select((wave.group == control.group) & (group.barriers != control.barriers), U64(1), 0), control.passing != 0
    )
    f.finish(0, exec_mask(f, wave) == 0)
    pc, number = _pc(wave, slot), f.load(wave.at("scalars") + 4 * WAVE_IN_GROUP, U32).to(U64)
    with f.each(control.trap_count) as index:
        wanted = f.record(Trap, control.traps + index * sizeof(Trap))
        with f.when(wanted.pc == pc):
            in_group = (wanted.x == ANY) | (wanted.x == group.x) & (wanted.y == group.y) & (wanted.z == group.z)
            f.finish(1, in_group & ((wanted.wave == ANY) | (wanted.wave == number)))


def pause(f: Routine, wave_at: Value, slot: Value) -> Value:
    """Takes the trampoline's place while a wave is stepped, so that its next instruction is not run."""
    f.record(Wave, wave_at).slot = slot
    return U64(int(Status.BREAK))


def step(f: Routine, handler: Value, wave_at: Value) -> Value:
    return f.enter(handler, wave_at, f.record(Wave, wave_at).slot)


def transfer(f: Routine, wave_at: Value, slot: Value, returns_to: Value, target: Value) -> None:
    """Records a call, or with no address to return to, a jump that may be a return."""
    wave = f.record(Wave, wave_at)
    own = f.record(WaveDebug, wave.debug)
    depth = own.depth
    with f.when(returns_to != 0):
        with f.when(depth < MAX_CALLS):
            call = f.record(Call, own.at("calls") + depth * sizeof(Call))
            call.site, call.returns_to = _pc(wave, slot), _pc(wave, returns_to)
            f.copy(call.at("stack_registers"), wave.at("scalars") + 4 * STACK_POINTER, 4 * STACK_REGISTERS)
        own.depth = depth + 1
        f.finish()
    f.finish(0, depth == 0)
    with f.when(depth <= MAX_CALLS):
        f.finish(0, f.record(Call, own.at("calls") + (depth - 1) * sizeof(Call)).returns_to != target)
    own.depth = depth - 1


def note(
    f: Routine, wave_at: Value, slot: Value, space: Value, address: Value, size: Value, lane: Value, write: Value
) -> None:
    """Before one lane accesses up to four bytes."""
    wave, host = f.record(Wave, wave_at), f.call(memory.find, wave_at, space, address, size, lane, write)
    control = _control(f, wave)
    f.finish(0, host == 0)
    with f.when(control.journalling != 0):
        count, old = control.journal_count, f.variable()
        control.journal_count = count + 1
        with f.when(count < JOURNAL_ENTRIES):
            with f.each(size) as n:
                old.value |= f.load(host + n, U8).to(U64) << 8 * n
            entry = f.record(JournalEntry, control.at("journal") + count * sizeof(JournalEntry))
            entry.space, entry.address, entry.lane, entry.host = space, address, lane, host
            entry.size, entry.write, entry.old = size, write, old.value
    f.finish(0, (write == 0) | (space > Space.FLAT) | (control.passing != 0))
    with f.each(control.watch_count) as index:
        watched, own = f.record(Range, control.watches + index * sizeof(Range)), f.record(WaveDebug, wave.debug)
        overlaps = (address < watched.end) & (address + size > watched.start)
        with f.when(overlaps & (own.attention & int(Attention.WATCHED) == 0)):
            own.attention |= int(Attention.WATCHED)
            own.watch_slot, own.watch_lane, own.watch_address = slot, lane, address


def _with_rows(f: Routine, wave_at: Value) -> Record:
    """Gives a wave back the bounds table, which the stepper may have hidden from its inline checks."""
    wave = f.record(Wave, wave_at)
    wave.rows = f.record(Shared, wave.shared).rows
    return wave


# These three stand in for the routines of memory.py.


def access(
    f: Routine,
    wave_at: Value,
    slot: Value,
    space: Value,
    write: Value,
    size: Value,
    mask: Value,
    first: Value,
    at: Value,
) -> Value:
    control, lanes = _control(f, _with_rows(f, wave_at)), f.record(Lanes, at)
    with f.when(control.journalling | write * control.watch_count != 0), f.each_bit(mask) as lane:
        high = select(space <= Space.FLAT, f.load(lanes.at("high") + 4 * lane, U32), 0)
        address = pack(f.load(lanes.at("low") + 4 * lane, U32), high)
        unit = select((address | size) & 3 == 0, U64(4), 1)
        with f.each(size, unit) as n:
            f.call(note, wave_at, slot, space, address + n, unit, first + lane, write)
    return f.call(memory.access, wave_at, slot, space, write, size, mask, first, at)


def resolve(f: Routine, wave_at: Value, slot: Value, space: Value, size: Value, address: Value, lane: Value) -> Value:
    _with_rows(f, wave_at)
    with f.each(size, 4) as n:
        f.call(note, wave_at, slot, space, address + n, select(size < 4, size, 4), lane, 1)
    return f.call(memory.resolve, wave_at, slot, space, size, address, lane)


def load_scalar(f: Routine, wave_at: Value, slot: Value, address: Value, size: Value, copy: Value) -> Value:
    _with_rows(f, wave_at)
    with f.when(size != 0):
        f.call(note, wave_at, slot, Space.GLOBAL, address, select(size < 4, size, 4), 0, 0)
    return f.call(memory.load_scalar, wave_at, slot, address, size, copy)


EXPORTED: tuple[Body, ...] = (trap, pause, step, transfer, access, resolve, load_scalar)
