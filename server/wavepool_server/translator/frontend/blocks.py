"""Cuts a handler's instruction, or a block's, into pieces that each run under one EXEC."""

from collections.abc import Sequence

from ...abi.layout import Slot
from ...ir import graph
from ...ir.graph import node
from ...ir.ops import Op
from ...ir.values import U32, Value
from ...isa import registry, targets
from ...isa.block import Access, Block, Mode, Split, Stop
from ...isa.decoding.decoder import decode
from ...isa.instruction import Instruction
from ..analysis import liveness, register_use
from ..analysis.register_use import Usage
from ..backend.frame import Occupancy, Site
from ..backend.pieces import Piece
from ..backend.precise import Precision
from ..jobs import BlockJob, HandlerJob, Variant
from ..tracing import PRECISE, Trace
from . import indexing


def _new_block(variant: Variant, gpr_index: int | None = None) -> Block:
    mode = Mode.from_key(variant.mode)
    mode = mode if gpr_index is None else mode._replace(gpr_index=gpr_index)
    return Block(targets.target(variant.target), variant.wave_size, mode)


def handler(job: HandlerJob) -> tuple[list[Site], list[Piece]]:
    variant = job.variant
    block, size = _new_block(variant), Value(node(Op.NUMBER, "i32", attr=Slot.size.offset), U32)
    block.begin(0, size)
    trace = Trace(block, variant.probes, 0)
    try:
        trace.execute(job.shape, register_use.numbers())
    except registry.Unsupported:
        block.abandon()
        block.stop(Stop.UNSUPPORTED)
        block.retire()
    precision = _precision(trace, trap=True) if PRECISE in variant.probes else None
    piece = Piece(block, 0, size, liveness.EVERYTHING, trace=trace, precision=precision)
    return [Site(0)], [piece]


def block(job: BlockJob) -> tuple[list[Site], list[Piece]]:
    variant = job.variant
    target = targets.target(variant.target)
    sites: list[Site] = []
    instructions: list[Instruction] = []
    offset = 0
    for seen in job.profile:
        sites.append(Site(offset, seen.stride, Occupancy(seen.occupancy), seen.bit_strides, bool(seen.extremes)))
        instructions.append(decode(target, variant.wave_size, job.code, offset))
        offset += instructions[-1].size

    live, lives, usages = job.live_after, list[liveness.Live](), list[Usage]()
    for instruction in reversed(instructions):
        usage = register_use.usage(target, variant.wave_size, instruction)
        assert usage is not None
        usages.insert(0, usage)
        lives.insert(0, usage.during(live))
        live = usage.before(live)

    # Only the instruction that turns indexing on changes the mode before the block's end.
    on = next((number for number, each in enumerate(instructions) if indexing.turns_on(each)), len(sites))
    modes = None if variant.probes else indexing.modes(instructions, usages)
    if modes is None:
        del sites[on + 1 :], instructions[on + 1 :]
    lives[on:] = [liveness.EVERYTHING] * len(lives[on:])  # from there, none uses the registers that it names

    graph.forget()
    if PRECISE in variant.probes:
        return sites, _precise_pieces(variant, sites, instructions, job.traps)
    pieces: list[Piece] = []
    trace = Trace(_new_block(variant), variant.probes, 0)
    for number, (site, instruction) in enumerate(zip(sites, instructions, strict=True)):
        end, occupancy = U32(site.offset + instruction.size), site.occupancy
        if pieces and _join(trace, number, end, instruction):
            occupancy = pieces.pop().occupancy
        else:
            trace = Trace(
                _new_block(variant, modes[number] if modes and number > on else None), variant.probes, site.offset
            )
            _join(trace, number, end, instruction)
        if modes and number >= on:
            trace.block.exit = None  # the wave ends up in the mode that it had
        pieces.append(Piece(trace.block, site.offset, end, lives[number], occupancy, trace))
    return sites, pieces


def _precise_pieces(
    variant: Variant, sites: Sequence[Site], instructions: Sequence[Instruction], traps: Sequence[int]
) -> list[Piece]:
    """A piece begins at each breakpoint, and an instruction that can fail is one by itself."""
    pieces: list[Piece] = []
    for number, (site, instruction) in enumerate(zip(sites, instructions, strict=True)):
        end, alone = U32(site.offset + instruction.size), Trace(_new_block(variant), variant.probes, site.offset)
        _join(alone, number, end, instruction)
        precision, last = _precision(alone, trap=site.offset in traps), pieces[-1] if pieces else None
        apart = precision.can_fail or precision.trap or (last and last.precision and last.precision.can_fail)
        if last and last.trace and last.precision and not apart and _join(last.trace, number, end, instruction):
            pieces[-1] = last._replace(
                last=site.offset, end=end, precision=last.precision._replace(links=precision.links)
            )
        else:
            pieces.append(Piece(alone.block, site.offset, end, liveness.EVERYTHING, site.occupancy, alone, precision))
    return pieces


def _precision(alone: Trace, *, trap: bool) -> Precision:
    """Of a piece that has one instruction so far."""
    accesses = any(isinstance(effect.attr, Access) for effect in alone.block.effects)
    return Precision(trap, can_fail=accesses or alone.is_observed, links=bool(alone.block.scalars))


def _join(trace: Trace, number: int, end: Value, instruction: Instruction) -> bool:
    block = trace.block
    if block.closed:
        return False
    block.begin(number, end)
    try:
        trace.execute(instruction.shape, [U32(n) for n in instruction.numbers])
    except Split:
        block.abandon()
        return False
    return True
