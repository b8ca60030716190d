"""Which registers an instruction uses, read off its meaning, and so what is live before it."""

from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from ...abi.layout import Slot
from ...ir import graph
from ...ir.graph import Node, node
from ...ir.ops import Op, Operation
from ...ir.values import U32, Value
from ...isa import registry
from ...isa.block import EXEC, SCALARS, VECTORS, Block, Exit, Mode, Space, Stop
from ...isa.instruction import MAX_NUMBERS, Instruction, Shape
from ...isa.targets import Target
from ..rewrite.folding import join
from ..rewrite.narrowing import rebuild
from . import masks
from .liveness import ALL_SCALARS, ALL_VECTORS, ALWAYS_LIVE, EVERYTHING, Live

_NUMBERS_AT = Slot.numbers.offset


def numbers() -> list[Value]:
    """An instruction's numbers, as a handler reads them from its slot."""
    return [Value(node(Op.NUMBER, "i32", attr=_NUMBERS_AT + 4 * n), U32) for n in range(MAX_NUMBERS)]


class Traits(NamedTuple):
    """Of a Shape. Register indices are expressions of its numbers."""

    reads: dict[Operation, list[Node]]  # by SGPR, VGPR and WHOLE
    scalar_writes: list[Node]
    vector_writes: list[Node]
    masks: dict[Node, Node]  # what it writes that could be a mask, by its first register
    exit: Exit | None
    size: int  # nodes
    usual_size: int  # without those that are seldom needed
    liftable: bool  # a region can hold it, provided that the indices of its scalar registers are known
    accesses: bool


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
    pending = [*block.roots, *block.scalars, *block.vectors]
    pending += [block.exit.value, block.exit.condition] if block.exit else []
    roots, seen = list(pending), set()
    while pending:
        n = pending.pop()
        if n not in seen:
            seen.add(n)
            pending += n.args
            if n.op in reads:
                reads[n.op].append((n.args[0] if n.op is Op.WHOLE else n).args[0])
    return Traits(
        reads,
        list(block.scalars),
        list(block.vectors),
        _written_masks(block),
        block.exit,
        len(seen),
        _usual_size(roots),
        _is_liftable(block, seen),
        bool(block.effects),
    )


def _written_masks(block: Block) -> dict[Node, Node]:
    if block.wave_size == 32:
        return dict(block.scalars)
    uppers = {index: graph.binary(Op.ADD, index, graph.constant("i32", 1)) for index in block.scalars}
    return {n: join(block.scalars[n], block.scalars[upper]) for n, upper in uppers.items() if upper in block.scalars}


def _usual_size(pending: list[Node]) -> int:
    seen = set()
    while pending:
        if (n := pending.pop()) not in seen:
            seen.add(n)
            pending += n.args[::2] if n.op is Op.SELDOM else n.args
    return len(seen)


def _is_liftable(block: Block, nodes: set[Node]) -> bool:
    """A region makes an instruction's stores last, and after all its guards."""
    accesses = [n for n in block.effects if n.op is not Op.FENCE]
    kinds = [n.op for n in accesses]
    if Op.CLOCK in kinds or any(n.op is not Op.LOAD and not n.varying for n in accesses):
        return False
    if Op.ATOMIC in kinds:
        simple = len(accesses) == 1 and accesses[0].attr.space != Space.SCRATCH
        return simple and not any(n.op is Op.SELDOM for n in nodes)
    if Op.STORE in kinds and (len(accesses) < len(block.effects) or Op.LOAD in kinds[kinds.index(Op.STORE) :]):
        return False
    return not (block.exit and (block.effects or block.exit.kind == "mode"))


def evaluate(n: Node, instruction: Instruction) -> int | None:
    """The value of an expression of an instruction's numbers, or None if it depends on more."""

    def number(n: Node) -> int:
        return int(instruction.numbers[(n.attr - _NUMBERS_AT) // 4])

    if n.op is Op.NUMBER:  # as most are
        return number(n)

    def fold(n: Node) -> Node:
        if n.op is Op.NUMBER:
            return graph.constant("i32", number(n))
        if n.op is Op.ICMP:
            return graph.compare(n.attr, *map(fold, n.args))
        return rebuild(n, tuple(map(fold, n.args))) if n.args else n

    folded = fold(n)
    return folded.attr if folded.op is Op.CONST else None


class Usage(NamedTuple):
    """Of one instruction, as bits."""

    reads: Live
    scalar_writes: int
    vector_writes: int
    disables: bool  # it may clear bits of EXEC
    changed_masks: int  # the first registers of all that it may write a part of
    sources: tuple[tuple[int, tuple[int, ...]], ...]  # of those for which `_sources` knows them
    ends: bool
    liftable: bool
    accesses: bool  # memory
    sets_mode: bool
    is_relative: bool  # it names a vector register relative to M0
    taken_if_idle: bool | None  # of a branch on EXEC: whether it is taken with no lane active

    def during(self, after: Live) -> Live:
        """What is live afterwards, by the lanes that are active beforehand."""
        if self.ends:
            return Live()
        if self.sets_mode:  # with GPR indexing or VSKIP, what follows does not use the registers that it names
            return EVERYTHING
        changed = self.changed_masks
        if not (changed and any(changed >> mask & 1 for mask, _ in ((EXEC, 0), *after.in_masks))):
            return after
        sources, needs = dict(self.sources), list[tuple[int | None, int]]()
        for mask, registers in chain(after.needs(), [(EXEC, after.active)] * (changed >> EXEC & 1)):
            earlier = sources.get(mask, [None]) if mask is not None and changed >> mask & 1 else [mask]
            needs += [(each, registers) for each in earlier]
        return Live.of(after.scalars, after.active | after.inactive * self.disables, needs)

    def before(self, after: Live) -> Live:
        scalars, active, inactive, in_masks = self.during(after)
        return Live(scalars & ~self.scalar_writes, active & ~self.vector_writes, inactive, in_masks).union(self.reads)


@lru_cache(16384)
def usage(target: Target, wave_size: int, instruction: Instruction) -> Usage | None:
    """None if the instruction is not supported."""
    of = traits(target, wave_size, instruction.shape)
    if of is None:
        return None
    liftable, is_relative = of.liftable, False

    def bits(indices: list[Node], count: int, unknown: int) -> int:
        nonlocal liftable, is_relative
        found = 0
        for index in indices:
            value = evaluate(index, instruction)
            is_relative |= value is None and count == VECTORS
            liftable &= count == VECTORS if value is None else value < count
            found |= unknown if value is None or value >= count else 1 << value
        return found

    whole = bits(of.reads[Op.WHOLE], VECTORS, ALL_VECTORS)
    scalars = bits(of.reads[Op.SGPR], SCALARS, ALL_SCALARS) | ALWAYS_LIVE
    reads = Live(scalars, bits(of.reads[Op.VGPR], VECTORS, ALL_VECTORS), whole)
    writes = bits(of.scalar_writes, SCALARS, 0), bits(of.vector_writes, VECTORS, 0)
    exit = of.exit
    sets_mode = exit is not None and exit.kind == "mode"
    ends = exit is not None and exit.stop is Stop.END and exit.condition.op is Op.CONST
    changed = bits(of.scalar_writes, SCALARS, ALL_SCALARS)
    changed |= changed >> 1 if wave_size == 64 else 0
    disables = bool(changed >> EXEC & 1) and not (liftable and _only_enables(target, wave_size, instruction))
    is_plain = liftable and writes[0].bit_count() == len(of.scalar_writes)  # and so none is written twice
    found = ((evaluate(index, instruction), _sources(n, instruction)) for index, n in of.masks.items() if is_plain)
    sources = tuple((mask, tuple(sorted(each))) for mask, each in found if mask is not None and each is not None)
    taken_if_idle = _if_idle(exit.condition) if exit and exit.kind == "branch" else None
    kinds = ends, liftable, of.accesses, sets_mode, is_relative
    return Usage(reads, *writes, disables, changed, sources, *kinds, taken_if_idle)


def _if_idle(condition: Node) -> bool | None:
    registers = [n.args[0].attr for n in graph.walk([condition]) if n.op is Op.SGPR]
    return condition.attr == "eq" if EXEC in registers and condition.op is Op.ICMP else None


def _sources(mask: Node, instruction: Instruction) -> set[int] | None:
    """The first registers of masks, in one of which an inactive lane must have been to be in this one."""
    if mask.op is Op.BALLOT:
        return set()
    if mask.op in (Op.AND, Op.OR, Op.XOR, Op.SELECT):
        known = [each for n in mask.args[-2:] if (each := _sources(n, instruction)) is not None]
        if mask.op is Op.AND:
            return min(known, key=len, default=None)
        return known[0] | known[1] if len(known) == 2 else None
    halves = mask.args if mask.op is Op.PACK else (mask,)
    if all(each.op is Op.SGPR for each in halves):
        first, *upper = (evaluate(each.args[0], instruction) for each in halves)
        return {first} - {EXEC} if first is not None and upper in ([], [first + 1]) else None
    return set() if all(not each.args and evaluate(each, instruction) == 0 for each in halves) else None


def _only_enables(target: Target, wave_size: int, instruction: Instruction) -> bool:
    block = Block(target, wave_size, Mode())
    before = block.mask(EXEC).node
    registry.execute(block, instruction.shape, [U32(n) for n in instruction.numbers])
    block.retire()
    return masks.implies(before, block.mask(EXEC).node)
