"""Builds a kernel's start and its phases, each knowing what those before it leave in the registers."""

from collections.abc import Iterable, Mapping

from ...ir import graph
from ...ir.graph import Node, constant
from ...ir.ops import Op
from ...ir.region import EXECUTED, FIRST_VECTOR, FUEL, Ending, Exit, Region
from ...isa.block import BARRIER_SIGNAL, Signalled
from ..jobs import RegionJob
from . import control, regions, starts
from .registers import written_by

_AFFINE = (Op.CONST, Op.IDS, Op.TABLE, Op.ADD, Op.SUB, Op.MUL, Op.SHL, Op.LSHR, Op.AND, Op.OR)
_FEW_STEPS = 10  # operations

Known = Mapping[int, Node]
"""Values that registers are sure to hold in the wave's state."""


def build(job: RegionJob) -> list[tuple[RegionJob, Region]]:
    """The job's own region comes first."""
    if job.start is None:
        return [(job, regions.build(job, {}, {}))]
    parts = {part.offset: part for part in (job, *job.phases)}
    flow = control.analyse({offset: sorted(_ends(part).intersection(parts)) for offset, part in parts.items()})
    known: dict[int, Known] = {0: {}}
    built: dict[int, Region] = {}
    for offset in (each for each in flow.order if each in known):
        changing = written_by(
            usage for each in flow.loops.get(offset, ()) for block in parts[each].blocks for usage in block.usages
        )
        own = known[offset] = {register: n for register, n in known[offset].items() if register not in changing}
        first = (
            {BARRIER_SIGNAL: constant("i32", Signalled.NO)}
            if offset
            else starts.registers(job.start, job.variant.wave_size)
        )
        built[offset] = regions.build(parts[offset], first, own)
        for exit in _exits(built[offset]):
            if (onward := offset + exit.offset) not in parts:
                continue
            left = _left_by(exit, {n: value for n, value in own.items() if n not in built[offset].indexable})
            if onward not in built:
                known[onward] = dict(known.get(onward, left).items() & left.items())
            if known[onward].items() <= left.items():
                exit.ending = Ending.PHASE
    return [(parts[offset], region) for offset, region in built.items()]


def _ends(part: RegionJob) -> set[int]:
    """Where those of its blocks end that no branch leads on from."""
    return {part.offset + block.offset + len(block.code) for block in part.blocks if not block.successors}


def _exits(region: Region) -> Iterable[Exit]:
    return (each for each in region.statements() if isinstance(each, Exit) and each.ending is Ending.BARRIER)


def _left_by(exit: Exit, known: Known) -> Known:
    held = {**known, **dict(zip(exit.registers, exit.args, strict=True))}
    return {register: n for register, n in held.items() if register not in (FUEL, EXECUTED) and _is_plain(register, n)}


def _is_plain(register: int, n: Node) -> bool:
    """A constant, or such a function of the work-item's ids as an address in LDS is."""
    if register < FIRST_VECTOR:
        return n.op is Op.CONST
    if n.op not in _AFFINE:
        return False
    nodes = graph.walk([n])
    return all(each.op in _AFFINE for each in nodes) and sum(bool(each.args) for each in nodes) <= _FEW_STEPS
