"""Follows a route through a kernel, and collects its accesses and what it assumes."""

from collections.abc import Sequence
from typing import NamedTuple

from ...ir import graph
from ...ir.graph import Node
from ...ir.ops import Op
from ...ir.values import BOOL, U32, Value
from ...isa import registry
from ...isa.block import EXEC, Block, Space, Stop
from ...isa.decoding.decoder import decode


class Detour(Exception):
    """The kernel does something that the express path cannot."""


class Stage(NamedTuple):
    """One instruction of the route, and what profiling saw there."""

    offset: int  # from the entry
    code: bytes
    stride: int | None
    active: bool  # all lanes are, or else none


class Route(NamedTuple):
    accesses: list[Node]  # loads, and then stores
    assumed: list[Node]  # BOOLs that hold in every lane


def follow(block: Block, stages: Sequence[Stage]) -> Route:
    assumed = []
    for number, stage in enumerate(stages):
        mask = block.mask_type(-stage.active)
        if number:
            lanes = block.lane_bit(block.mask(EXEC))
            assumed.append((lanes if stage.active else ~lanes).node)
        block.set_mask(EXEC, mask)
        block.retire()

        instruction = decode(block.target, block.wave_size, stage.code, 0)
        vectors, scalars, effects = dict(block.vectors), dict(block.scalars), len(block.effects)
        block.exit = None
        block.begin(number, U32(stage.offset + instruction.size))
        registry.execute(block, instruction.shape, [U32(n) for n in instruction.numbers])
        block.retire()
        if any(index.op is not Op.CONST for index in (*block.scalars, *block.vectors)):
            raise Detour
        if not stage.active:
            if instruction.shape.encoding.startswith("vop") and scalars != block.scalars:
                raise Detour
            if any(written.all_lanes for written in block.vectors.values()):
                raise Detour
            block.vectors = vectors
            block.effects[effects:] = [n for n in block.effects[effects:] if not n.varying]
        if block.exit and block.exit.kind == "branch" and block.exit.value.op is Op.CONST:
            taken = stages[number + 1].offset != stage.offset + instruction.size
            if block.exit.value.attr:
                assumed.append((Value(block.exit.condition, BOOL) ^ (not taken)).node)
        elif block.exit and (block.exit.stop is not Stop.END or block.exit.condition.op is not Op.CONST):
            raise Detour
    return Route(_accesses(block.effects), [n for n in assumed if n is not graph.constant("i1", 1)])


def _accesses(effects: list[Node]) -> list[Node]:
    """A fence after the last store orders nothing more than the end of the dispatch does."""
    accesses = list(effects)
    while accesses and accesses[-1].op is Op.FENCE:
        accesses.pop()
    stored = False
    for n in accesses:
        if n.op not in (Op.LOAD, Op.STORE) or n.attr.space > Space.FLAT:
            raise Detour
        if (stored and n.op is Op.LOAD) or (n.op is Op.STORE and not n.varying):
            raise Detour
        stored |= n.op is Op.STORE
    return accesses
