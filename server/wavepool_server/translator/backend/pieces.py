"""Emits a handler or a block: one function that runs pieces of straight code, then tail-calls what comes next."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from ...abi.layout import SLOT_SCALE, Status, Wave
from ...ir.graph import Node
from ...ir.ops import Kind, Op
from ...ir.values import I32, U32, U64, Value
from ...isa.block import MODE_KEYS, Block, Exit, Stop
from ..analysis import masks
from ..analysis.liveness import Live, needed_scalar, needed_vector
from ..analysis.passes import Schedule, WriteBack
from ..rewrite import products
from ..rewrite.folding import is_constant
from ..tracing import Trace
from . import noting, precise
from .accesses import load_scalar
from .atomics import scalar_write
from .exits import continue_at, count, leave, note_failure, paired, set_field, slot_function, wait
from .expressions import Scope, exec_mask, named, peek, this_slot, wave_field
from .frame import Frame, Occupancy
from .llvm import UNLIKELY, Code
from .loops import Loop
from .matmul.kernel import emit as emit_matmul

JUMP_COST = 256  # fuel
_PURE = {Op.PEEK, Op.SELECT, Op.ICMP, Op.PACK, Op.LOW, Op.HIGH, Op.ZEXT, Op.SEXT, Op.TRUNC, Op.BITCAST}


class Piece(NamedTuple):
    block: Block
    last: int  # the offset of its last instruction
    end: Value  # and of the next
    live: Live  # afterwards, with lanes active as they are during the piece
    occupancy: Occupancy = Occupancy.UNKNOWN
    trace: Trace | None = None
    precision: precise.Precision | None = None  # for a debugger


def function(frame: Frame, name: str, pieces: list[Piece]) -> None:
    code, before = Code(frame.module, "start"), Scope(Code(frame.module, "before"), pieces[0].block.wave_size)
    invariant = _invariants(pieces)
    if sizes := [piece.trace.size for piece in pieces if piece.trace and piece.trace.is_observed]:
        frame.reserve_trace(max(sizes))
    count(Scope(code, pieces[0].block.wave_size), "blocks" if frame.speculate else "interpreter", U64(len(frame.sites)))
    for previous, piece in zip([None, *pieces], pieces, strict=False):
        scope = Scope(code, piece.block.wave_size, before if invariant else None)
        _prepare_to_stop(frame, scope, previous, piece)
        scope.invariant, scope.first = invariant, piece is pieces[0]
        _piece(frame, scope, piece, f"redo{piece.trace.start}" if frame.hopeful and piece.trace else None)
    if (exit := pieces[-1].block.exit) and is_constant(exit.condition, 1):
        code.do("unreachable")
    else:
        continue_at(Scope(code, scope.wave_size), _slot(pieces[-1].end))
    if frame.hopeful:
        _redo(frame, Scope(code, scope.wave_size), [piece.trace.start for piece in pieces if piece.trace])
    lines = ["entry:", *frame.allocas, "br label %before", *before.code.lines, "br label %start", *code.lines]
    frame.module.parts.append("\n".join([slot_function(name), *lines, "}"]))


def _redo(frame: Frame, scope: Scope, starts: list[int]) -> None:
    """The way out of a hopeful block: the interpreter begins again at one of its pieces."""
    code = scope.code
    for start in starts:
        code.place(f"redo{start}")
        code.goto("redo")
    code.place("redo")
    undone = [sum(site.offset >= start for site in frame.sites) for start in starts]
    offset, instructions = (
        named(code.let("phi i32 " + ", ".join(f"[{n}, %redo{at}]" for n, at in zip(each, starts, strict=True))), U32)
        for each in (starts, undone)
    )
    count(scope, "blocks", -instructions.to(U64))
    note_failure(scope, len(frame.sites))
    continue_at(scope, _slot(offset), again=offset == 0)


def _prepare_to_stop(frame: Frame, scope: Scope, previous: Piece | None, piece: Piece) -> None:
    if not (piece.precision and piece.trace):
        return
    slot = _slot(U32(piece.trace.start))
    if piece.precision.trap or not previous or (previous.precision and previous.precision.can_fail):
        precise.check_trap(scope, slot, always=piece.precision.trap)  # the last piece may have stored to a watch
    if piece.precision.can_fail:
        registers = ([*map(frame.narrow, written)] for written in (piece.block.scalars, piece.block.vectors))
        precise.save_registers(scope, slot, *registers)


def _invariants(pieces: list[Piece]) -> Callable[[Node], bool] | None:
    """If the block branches to its own start: whether a value is the same each time round."""
    exit, written = pieces[-1].block.exit, {index for piece in pieces for index in piece.block.scalars}
    if not exit or exit.kind != "branch" or (pieces[-1].end + Value(exit.value, U32)).known != 0:
        return None
    if any(index.op is not Op.CONST for index in written):
        return None

    @cache
    def invariant(n: Node) -> bool:
        if n.op is Op.SGPR:
            return n.args[0].op is Op.CONST and n.args[0] not in written
        if n.op is Op.FIELD:
            return bool(n.attr != Wave.fuel.offset)
        if not n.args:
            return n.op in (Op.CONST, Op.INITIAL)
        return (
            not n.varying
            and (n.op in _PURE or n.op.kind in (Kind.INTEGER, Kind.INTRINSIC))
            and all(map(invariant, n.args))
        )

    return invariant


def _piece(frame: Frame, scope: Scope, piece: Piece, redo: str | None) -> None:
    block, narrow, code = piece.block, frame.narrow, scope.code
    scalars = {narrow(i): narrow(value) for i, value in block.scalars.items() if needed_scalar(piece.live, i)}
    write_backs = [
        WriteBack(narrow(index), narrow(value), all_lanes)
        for index, (value, all_lanes) in block.vectors.items()
        if needed_vector(piece.live, index, all_lanes)
    ]
    exit = block.exit and block.exit._replace(value=narrow(block.exit.value), condition=narrow(block.exit.condition))
    decisions = [exit.value, exit.condition] if exit else []
    indices = [*scalars, *(w.register for w in write_backs)]
    trace = piece.trace if piece.trace and piece.trace.is_observed else None
    rows = [(offset, narrow(value)) for offset, value in (trace.rows if trace else ())]
    words = [(offset, narrow(value)) for offset, value in (trace.scalars if trace else ())]
    results = [*scalars.values(), *indices, *decisions, *(value for _, value in words)]
    if not frame.speculate and (selects := masks.selects(block)):
        noting.note_choice(scope, narrow(selects[0].args[0].args[0]))
    extreme = None if frame.speculate else noting.extreme_lanes(block)
    if extreme:
        results.append(narrow(extreme))
    if len(frame.sites) == 1:
        values, product = products.gather([w.value for w in write_backs], block.wave_size)
        if product:
            write_backs = [w._replace(value=value) for w, value in zip(write_backs, values, strict=True)]
            write_backs = emit_matmul(frame, scope, product, write_backs, in_place=not trace)
    schedule = Schedule(block, write_backs, results, narrow, rows)
    for share, index in schedule.shared_in_place().items():
        scope.arrays[share] = lambda inner, index=index: inner.vector_register(index)  # type: ignore[misc]

    is_assured = Occupancy.ASSURED in piece.occupancy
    if redo and is_assured and schedule.passes:
        code.require(scope((exec_mask(block.wave_size) == (1 << block.wave_size) - 1).node), redo)
    for time in sorted({*schedule.passes, *schedule.between}):
        if time % 2:
            work = schedule.passes[time]
            # An idle chunk is no surprise, and where all lanes take part it needs the general body.
            may_redo = redo and (is_assured or not work.all_lanes) and schedule.is_repeatable(time)
            Loop(frame, scope, work, piece.occupancy, redo if may_redo else None).emit()
        for n in schedule.between.get(time, ()):
            _uniform_effect(frame, scope, schedule, n)

    if extreme:
        noting.note_extremes(scope, narrow(extreme))
    stores = [(scope.scalar_register(index), value.type, scope(value)) for index, value in paired(scalars)]
    for n in decisions:
        scope(n)
    stores += [(code.offset(frame.trace, offset), n.type, scope(n)) for offset, n in words]
    lanes = scope(exec_mask(block.wave_size).node) if trace else ""
    for pointer, type, value in stores:
        code.do(f"store {type} {value}, ptr {pointer}, align 4")
    if trace:
        status = frame.observe(scope, frame.word(scope, "%wave"), trace.start, trace.table(), lanes)
        frame.stop_unless_zero(scope, status)
    if exit:
        _exit(frame, scope, exit, piece)


def _uniform_effect(frame: Frame, scope: Scope, schedule: Schedule, n: Node) -> None:
    if n.op is Op.FENCE:
        scope.code.do(f"fence {n.attr}")
    elif n.op is Op.CLOCK:
        scope.values[n] = frame.call(scope, "clock", None, int(n.attr))
    elif n.op is Op.LOAD:
        load_scalar(frame, scope, schedule.effects[n])
    else:
        scalar_write(frame, scope, schedule.effects[n])


def _slot(offset: Value) -> Value:
    return this_slot() + offset.view(I32).to(U64) * SLOT_SCALE


def _spend(scope: Scope, change: Value, slot: Value) -> None:
    fuel = wave_field("fuel") + change
    set_field(scope, "fuel", fuel)
    with scope.code.leaving_if(scope.code.let(f"icmp slt i64 {scope(fuel.node)}, 0"), UNLIKELY):
        leave(scope, Status.FUEL, slot)


def _exit(frame: Frame, outer: Scope, exit: Exit, piece: Piece) -> None:
    code, here, following = outer.code, _slot(U32(piece.last)), _slot(piece.end)
    value = Value(exit.value, U64 if exit.kind == "jump" else U32)
    with code.leaving_if(outer(exit.condition)):
        scope = Scope(code, outer.wave_size, outer)
        if piece.precision:
            is_call = exit.kind in ("branch", "jump") and piece.precision.links
            if is_call or exit.kind == "jump":
                precise.record_transfer(scope, here, following if is_call else None, value.to(U64))
            elif exit.stop is Stop.END:
                precise.record_end(scope)
        if exit.stop is Stop.BARRIER and frame.speculate:  # a handler must return, since it may be stepped
            wait(scope, following)
        elif exit.kind == "stop":
            assert exit.stop is not None
            resumes = exit.stop in (Stop.BARRIER, Stop.SLEEP)
            leave(scope, exit.stop, following if resumes else here, None if resumes else value)
        elif exit.kind == "branch":
            distance, target = value.view(I32), _slot(piece.end + value)
            if (distance < 0).known != 0:
                _spend(scope, (distance & distance >> 31).to(U64), target)
            if (piece.end + value).known == 0:
                code.goto("start")
            else:
                continue_at(scope, target)
        elif exit.kind == "jump":
            offset = value - wave_field("code")
            with code.leaving_if(scope(((offset >= wave_field("code_bytes")) | (offset & 3 != 0)).node), UNLIKELY):
                leave(scope, Status.JUMP, here, value)
            target = wave_field("slots") + offset * SLOT_SCALE
            _spend(scope, U64(-JUMP_COST), target)
            continue_at(scope, target)
        else:
            slots = peek(wave_field("modes") + (value & MODE_KEYS - 1).to(U64) * 8)
            with code.leaving_if(scope((slots == 0).node), UNLIKELY):
                leave(scope, Status.MODE, following, value & MODE_KEYS - 1)
            target = following - wave_field("slots") + slots
            scope(target.node)
            set_field(scope, "slots", slots)
            continue_at(scope, target)
