"""Loads that transpose a tile between the lanes on its way in. Every lane must be active."""

from collections.abc import Callable
from functools import partial

from ...ir.values import U32, Value, funnel_right, select
from ..block import Space
from ..packing import join_fields
from ..registry import Step, register
from . import flat, lds
from .caches import coherence


def _transpose(step: Step, loaded: list[Value], width: int, source_lane: Callable[[int, int], int]) -> None:
    """Element n of a lane comes from `source_lane(lane, n)`. Neighbouring lanes take one each of the elements there."""
    block, shared = step.block, [step.block.share(word) for word in loaded]
    start = block.per_lane(lambda lane: lane % (32 * len(loaded) // width) * width)

    def element(n: int) -> Value:
        words = [word.at(lambda lane: source_lane(lane, n)) for word in shared]
        low, high = words[-1], U32(0)
        for index in reversed(range(len(words) - 1)):
            here = start >> 5 == index
            low, high = select(here, words[index], low), select(here, words[index + 1], high)
        return (funnel_right(high, low, start) if 32 % width else low >> start).field(0, width)

    step.write("vdst", join_fields([element(n) for n in range(32 * step["vdst"].width // width)], width))


def from_lds(width: int, step: Step) -> None:
    """Each 16 lanes read the rows of a tile that is 16 elements wide, and each gets a column."""
    size = 4 * step["vdst"].width
    count = 8 * size // width
    loaded = step.block.load(*lds.locate(step), size)
    _transpose(step, loaded, width, lambda lane, n: (lane & ~15) + n * 16 // count + lane % 16 // count)


def from_memory(width: int, step: Step) -> None:
    """Each 8 of 32 lanes read the rows of an 8 by 8 tile. In wave64 the upper lanes get the columns' second halves."""
    block, (_, address) = step.block, flat.locate(step)
    with coherence(step):
        loaded = block.load(Space.GLOBAL, address, width, where=block.per_lane(lambda lane: lane < 32) != 0)
    _transpose(step, loaded, width, lambda lane, n: (lane & 24) + lane // 32 * 4 + n)


for _name, _width in (("b64_tr_b4", 4), ("b96_tr_b6", 6), ("b64_tr_b8", 8), ("b64_tr_b16", 16)):
    register(f"ds_read_{_name}", partial(from_lds, _width))
register("global_load_tr_b64", partial(from_memory, 8))
register("global_load_tr_b128", partial(from_memory, 16))
