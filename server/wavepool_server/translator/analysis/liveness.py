"""Which registers an instruction uses, read off its meaning, and which ones later code may still need."""

from functools import lru_cache
from typing import NamedTuple

from ...abi.layout import Slot
from ...ir import graph
from ...ir.graph import Node, node
from ...ir.ops import Op, Operation
from ...ir.values import U32, Value
from ...isa import registry
from ...isa.block import EXEC, SCALARS, SCC, VECTORS, Block, Exit, Mode, Stop
from ...isa.instruction import MAX_NUMBERS, Instruction, Shape
from ...isa.targets import Target
from ..rewrite.narrowing import rebuild

ALL_SCALARS, ALL_VECTORS = (1 << SCALARS) - 1, (1 << VECTORS) - 1
_EXEC = 3 << EXEC
_ALWAYS = _EXEC | ALL_SCALARS >> SCC + 1 << SCC + 1


class Live(NamedTuple):
    """Sets of registers, as bits. A write kills only the active lanes, so the others are tracked apart."""

    scalars: int = 0
    active: int = 0
    inactive: int = 0

    def union(self, other: "Live") -> "Live":
        return Live(self.scalars | other.scalars, self.active | other.active, self.inactive | other.inactive)


EVERYTHING = Live(ALL_SCALARS, ALL_VECTORS, ALL_VECTORS)


def numbers() -> list[Value]:
    """An instruction's numbers, as a handler reads them from its slot."""
    return [Value(node(Op.NUMBER, "i32", attr=Slot.numbers.offset + 4 * n), U32) for n in range(MAX_NUMBERS)]


class Traits(NamedTuple):
    """Of a Shape. Register indices are expressions of its numbers."""

    reads: dict[Operation, list[Node]]  # by SGPR, VGPR and WHOLE
    scalar_writes: list[Node]
    vector_writes: list[Node]
    exit: Exit | None
    size: int  # nodes


@lru_cache(4096)
def traits(target: Target, wave_size: int, shape: Shape) -> Traits | None:
    """None if the instruction is not supported."""
    graph.forget()
    block = Block(target, wave_size, Mode())
    try:
        registry.execute(block, shape, numbers())
    except registry.Unsupported:
        return None
    block.retire()
    reads: dict[Operation, list[Node]] = {Op.SGPR: [], Op.VGPR: [], Op.WHOLE: []}
    pending = [*block.effects, *block.scalars, *block.scalars.values(), *block.vectors]
    pending += [written.value for written in block.vectors.values()]
    pending += [block.exit.value, block.exit.condition] if block.exit else []
    seen = set()
    while pending:
        n = pending.pop()
        if n not in seen:
            seen.add(n)
            pending += n.args
            if n.op in reads:
                reads[n.op].append((n.args[0] if n.op is Op.WHOLE else n).args[0])
    return Traits(reads, list(block.scalars), list(block.vectors), block.exit, len(seen))


def evaluate(n: Node, instruction: Instruction) -> int | None:
    """The value of an expression of an instruction's numbers, or None if it depends on more."""

    def fold(n: Node) -> Node:
        if n.op is Op.NUMBER:
            return graph.constant("i32", instruction.numbers[(n.attr - Slot.numbers.offset) // 4])
        return rebuild(n, tuple(map(fold, n.args))) if n.args else n

    folded = fold(n)
    return folded.attr if folded.op is Op.CONST else None


class Usage(NamedTuple):
    """Of one instruction, as bits."""

    reads: Live
    scalar_writes: int
    vector_writes: int
    moves_lanes: bool  # it may write EXEC
    ends: bool

    def during(self, after: Live) -> Live:
        """What is live afterwards, by the lanes that are active beforehand."""
        if self.ends:
            return Live()
        either = after.active | after.inactive
        return Live(after.scalars, either, either) if self.moves_lanes else after

    def before(self, after: Live) -> Live:
        scalars, active, inactive = self.during(after)
        return self.reads.union(Live(scalars & ~self.scalar_writes, active & ~self.vector_writes, inactive))


def usage(of: Traits, instruction: Instruction) -> Usage:
    def bits(indices: list[Node], count: int, unknown: int) -> int:
        found = 0
        for index in indices:
            value = evaluate(index, instruction)
            found |= unknown if value is None or value >= count else 1 << value
        return found

    whole = bits(of.reads[Op.WHOLE], VECTORS, ALL_VECTORS)
    scalars = bits(of.reads[Op.SGPR], SCALARS, ALL_SCALARS) | _ALWAYS
    reads = Live(scalars, bits(of.reads[Op.VGPR], VECTORS, ALL_VECTORS), whole)
    exit = of.exit
    if exit and exit.kind == "mode":  # GPR indexing would change what the following instructions name
        reads = EVERYTHING
    ends = exit is not None and exit.stop is Stop.END and exit.condition.op is Op.CONST
    moves_lanes = bool(bits(of.scalar_writes, SCALARS, _EXEC) & _EXEC)
    return Usage(reads, bits(of.scalar_writes, SCALARS, 0), bits(of.vector_writes, VECTORS, 0), moves_lanes, ends)


def needed_scalar(live: Live, index: Node) -> bool:
    return index.op is not Op.CONST or bool((live.scalars | _ALWAYS) >> min(index.attr, SCALARS - 1) & 1)


def needed_vector(live: Live, index: Node, all_lanes: bool) -> bool:
    return index.op is not Op.CONST or bool(
        (live.active | (live.inactive if all_lanes else 0)) >> index.attr % VECTORS & 1
    )
