"""Lets one gather serve later ones that read the bytes just after it, as in a search that has been unrolled.

Compilers cannot widen such loads, since lanes may drop out between them. A region can: if the wider load is out of
bounds its guard fails, and a lower tier makes the loads one by one.
"""

from collections import defaultdict
from typing import NamedTuple

from ...ir import graph
from ...ir.graph import Node, binary, constant, node
from ...ir.ops import Op
from ...ir.region import BasicBlock, Fence, Region, Transfer
from ...isa.block import Space
from ..analysis import masks
from ..host import APART
from .folding import substitute

_WIDEST = 16  # bytes of a load


class _Follower(NamedTuple):
    block: BasicBlock
    load: Transfer
    offset: int  # from the leader's address


def widen(region: Region) -> None:
    replacements: dict[Node, Node] = {}
    for leader, followers in _groups(region).items() if region.hopeful else ():
        end = max(each.offset + each.load.size for each in followers)
        for load, offset in [(leader, 0), *((each.load, each.offset) for each in followers)]:
            dword = node(Op.DWORD, "i32", leader.result, attr=offset // 4)
            shifted = binary(Op.LSHR, dword, constant("i32", 8 * (offset % 4)))
            own = binary(Op.AND, shifted, constant("i32", (1 << 8 * load.size) - 1))
            replacements[node(Op.DWORD, "i32", load.result, attr=0)] = own
        for block, load, _ in followers:
            block.body.remove(load)
        leader.size = (end + 3) & ~3
    substitute(region, replacements)


def _groups(region: Region) -> dict[Transfer, list[_Follower]]:
    """Loads follow a leader along paths that do not join, and on which nothing is written."""
    found, leaders_after = defaultdict(list), dict[BasicBlock, list[Transfer]]()
    sources = defaultdict(list)
    for block in region.blocks:
        for jump in block.jumps:
            sources[jump.target].append(block)
    for block in region.blocks:
        leaders = list(leaders_after.get(sources[block][0], ())) if len(sources[block]) == 1 else []
        for each in block.body:
            if isinstance(each, Fence) or (isinstance(each, Transfer) and each.op is not Op.LOAD):
                leaders = []
            elif isinstance(each, Transfer) and _is_small_gather(each):
                for leader in leaders:
                    if (offset := _offset(leader, each)) is not None:
                        found[leader].append(_Follower(block, each, offset))
                        break
                else:
                    leaders = [each, *leaders[:7]]  # a few, so that the search stays short
        leaders_after[block] = leaders
    return found


def _is_small_gather(load: Transfer) -> bool:
    apart = load.stride is not None and not load.bit_strides and not 0 <= load.stride <= APART
    return load.space == Space.GLOBAL and load.size <= 4 and load.result.varying and apart


def _offset(leader: Transfer, load: Transfer) -> int | None:
    """Where the load lies in the leader's, if that can be widened to hold it for all of its lanes."""
    (base, first), (other, second) = graph.constant_term(leader.args[0]), graph.constant_term(load.args[0])
    offset = second - first
    fits = base is other and 0 <= offset <= _WIDEST - load.size and offset % 4 + load.size <= 4
    return offset if fits and masks.implies(load.args[1], leader.args[1]) else None
