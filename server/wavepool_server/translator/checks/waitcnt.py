"""Finds registers that are used before the wait that covers their load.

Each counter has two lines of tickets: for the instructions that complete in order, and for the rest. A load leaves its
tickets with its registers, and a wait moves `done` up the lines. A handler or block first has `track` go through a list
of what its instructions do, so the cost is per wave and not per lane.
"""

import ctypes
import enum
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ...abi.layout import SLOT_SCALE, Status, Wave
from ...ir.values import U32, U64, Value, maximum, minimum, saturating_sub, select
from ...isa import counters
from ...isa import instruction as kinds
from ...isa.block import SCALARS, VCC, VECTORS
from ...isa.instruction import Operand, Shape
from ..runtime.routines import Routine
from .records import NATIVE, Awaited, Pending, site_of

COUNTERS = (counters.VM, counters.LGKM)
_ON_VCC = ("s_cbranch_vccz", "s_cbranch_vccnz")


class Kind(enum.IntEnum):
    USE = 0  # of a register; `detail` says that only a half of it is meant
    ISSUE = 1  # on a line; `detail` is the counter's capacity
    WAIT = 2  # on a counter's first line; `detail` is the count
    FILL = 3  # a register will be written; `detail` has a bit for each line, and _HALF


_HALF = 16


class Event(NamedTuple):
    """Four dwords. Scalar registers are numbered after the vector ones."""

    kind: Value
    subject: Value
    detail: Value
    offset: Value  # of the instruction


def events(instructions: Sequence[tuple[int, Shape, Sequence[Value]]], wave_size: int) -> list[Event]:
    """For instructions that run one after another, each with its offset and numbers."""
    found, clear = [], set()  # a register that has been checked needs no second look until it is loaded again
    for offset, shape, numbers in instructions:
        for kind, subject, detail in _events(shape, numbers, wave_size):
            if kind == Kind.FILL:
                clear.discard(subject.node)
            elif kind == Kind.USE and subject.node in clear:
                continue
            elif kind == Kind.USE and not detail:
                clear.add(subject.node)
            found.append(Event(U32(kind), subject, U32(detail), U32(offset)))
    return found


def _registers(operand: Operand, numbers: Sequence[Value]) -> list[Value]:
    first = {kinds.VECTOR: 0, kinds.SCALAR: VECTORS}.get(operand.kind)
    return [] if first is None else [numbers[operand.slot] + (first + n) for n in range(operand.width)]


def _events(shape: Shape, numbers: Sequence[Value], wave_size: int) -> Iterator[tuple[Kind, Value, int]]:
    results, in_halves = counters.results(shape), "_d16" in shape.mnemonic
    for operand in shape.operands:
        if operand not in results:
            half = operand.half or (
                operand.role == "data" and "sdwa" not in shape.architecture.extension_words and _is_narrow(shape)
            )
            yield from ((Kind.USE, register, half) for register in _registers(operand, numbers))
    if shape.mnemonic in _ON_VCC or any(operand.kind == kinds.VCCZ for operand in shape.operands):
        yield from ((Kind.USE, U32(VECTORS + VCC + n), 0) for n in range(wave_size // 32))
    for counter, count in counters.waits(shape).items():
        if counter in COUNTERS:
            yield Kind.WAIT, U32(2 * COUNTERS.index(counter)), count
    lines = 0
    for counter, stream in counters.issues(shape):
        if counter in COUNTERS:
            line = 2 * COUNTERS.index(counter) + (stream is None)
            lines |= 1 << line
            yield Kind.ISSUE, U32(line), counters.capacity(shape.family, counter)
    for operand in results:
        yield from ((Kind.FILL, register, lines | _HALF * in_halves) for register in _registers(operand, numbers))


def _is_narrow(shape: Shape) -> bool:
    """A store that takes its data from one half of a register."""
    return bool({"b8", "b16"} & set(shape.mnemonic.split("_")))


def begin(f: Routine, pending: Any) -> None:
    """A new wave has nothing outstanding."""
    f.copy(pending.at("done"), pending.at("issued"), Pending.done.size)


def track(f: Routine, wave_at: Value, slot: Value, table: Value, count: Value) -> None:
    """Returns a status."""
    wave = f.record(Wave, wave_at)
    pending = f.record(Pending, wave.pending)
    issued, done = pending.at("issued"), pending.at("done")

    def advance(line: Value, outstanding: Value) -> None:
        f.store(
            done + 8 * line, maximum(f.load(done + 8 * line), saturating_sub(f.load(issued + 8 * line), outstanding))
        )

    with f.each(16 * count, 16) as at, f.block() as next_event:
        kind, subject, detail, offset = (f.load(table + at + 4 * n, U32).to(U64) for n in range(4))
        place = pending.at("registers") + ctypes.sizeof(Awaited) * minimum(subject, VECTORS + SCALARS - 1)
        register, here = f.record(Awaited, place), slot + offset * SLOT_SCALE
        with f.when(kind == Kind.USE):
            # A ticket is twice its number, plus one on a counter's second line.
            tickets = enumerate((register.vm, register.lgkm))
            vm, lgkm = (ticket >> 1 > f.load(done + 16 * n + 8 * (ticket & 1)) for n, ticket in tickets)
            next_event(~(vm | lgkm))
            next_event(register.half & detail != 0)
            wave.slot, wave.detail, wave.fault_other = here, NATIVE.index("waitcnt"), register.site
            wave.fault_address = subject
            f.finish(Status.HAZARD)
        with f.when(kind == Kind.FILL):
            register.site, register.half = site_of(here), detail >> 4
            for n, name in enumerate(("vm", "lgkm")):
                lines = detail >> 2 * n & 3
                ticket = 2 * f.load(issued + 16 * n + 8 * (lines >> 1)) + (lines >> 1)
                setattr(register, name, select(lines != 0, ticket, 0))
            next_event()
        with f.when(kind == Kind.ISSUE):
            f.store(issued + 8 * subject, f.load(issued + 8 * subject) + 1)
            next_event(subject & 1 != 0)
        advance(subject, detail)
        with f.when(detail == 0):
            advance(subject + 1, detail)
