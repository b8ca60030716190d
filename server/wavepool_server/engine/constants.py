"""Finds the registers in which a loop is given constants.

Compilers load those before the loop, so a region that starts there would not see them. It guards what is found here,
which therefore need only be likely.
"""

from collections.abc import Iterator
from functools import lru_cache

from ..ir.graph import Node
from ..ir.ops import LANEWISE, Op
from ..ir.region import FIRST_VECTOR
from ..ir.values import U32
from ..isa import registry
from ..isa.block import Block, Mode
from ..isa.instruction import Instruction
from ..isa.targets import Target
from ..translator.analysis.register_use import Usage
from ..translator.jobs import RegionJob
from ..translator.rewrite.folding import fold
from .flow import Flow

_MOST_INSTRUCTIONS = 2000  # that are looked back through
_MOVE_NODES = 40  # no move has more


def on_entry(flow: Flow, entry: int, job: RegionJob) -> tuple[tuple[int, int], ...]:
    """Each register that the region only reads and that every way there sets to one value, with that value."""
    wanted = written = 0
    for usage in (usage for block in job.blocks for usage in block.usages):
        wanted |= usage.reads.scalars | usage.reads.active << FIRST_VECTOR
        written |= _written(usage)
    wanted &= ~(written | flow.live_in(entry).inactive << FIRST_VECTOR)
    values: dict[int, set[int | None]] = {}
    pending, asked, budget = [(entry, wanted)], dict[int, int](), _MOST_INSTRUCTIONS
    while pending:
        leader, registers = pending.pop()
        if budget < 0 or not flow.predecessors(leader):
            wanted &= ~registers
            continue
        for source in flow.predecessors(leader):
            open_ = registers & wanted & ~asked.get(source, 0)
            asked[source] = asked.get(source, 0) | open_
            for offset in reversed(flow.offsets(source)) if open_ else ():
                budget, found = budget - 1, open_ & _written(flow.step(offset).usage)
                for register in _numbers(found):
                    values.setdefault(register, set()).add(_moved(flow, offset).get(register))
                open_ &= ~found
            pending += [(source, open_)] if open_ else []
    alike = ((register, each.pop()) for register, each in sorted(values.items()) if len(each) == 1)
    return tuple((register, value) for register, value in alike if value is not None and wanted >> register & 1)


def _written(usage: Usage) -> int:
    return usage.scalar_writes | usage.vector_writes << FIRST_VECTOR


def _numbers(bits: int) -> Iterator[int]:
    while bits:
        yield (bits & -bits).bit_length() - 1
        bits &= bits - 1


def _moved(flow: Flow, offset: int) -> dict[int, int]:
    program = flow.program
    is_small = flow.step(offset).nodes <= _MOVE_NODES
    return _constants(program.target, program.wave_size, program.instruction(offset)) if is_small else {}


@lru_cache(1024)
def _constants(target: Target, wave_size: int, instruction: Instruction) -> dict[int, int]:
    """Those that it writes, by register."""
    block = Block(target, wave_size, Mode())
    registry.execute(block, instruction.shape, [U32(n) for n in instruction.numbers])
    block.retire()
    writes = [(0, *each) for each in block.scalars.items()]
    writes += [(FIRST_VECTOR, index, written.value) for index, written in block.vectors.items()]
    folded = ((first, index, _folded(value)) for first, index, value in writes if index.op is Op.CONST)
    return {first + index.attr: value.attr for first, index, value in folded if value.op is Op.CONST}


def _folded(n: Node) -> Node:
    return fold(n, tuple(map(_folded, n.args))) if n.op.kind in LANEWISE else n
