"""Cuts a MATMUL's sums into tiles."""

from itertools import product as combinations
from typing import NamedTuple

from ...host import CHUNK, MASK_REGISTERS, REGISTERS
from ...rewrite.products import Factor, Sums


class Read(NamedTuple):
    operand: int
    lane: int  # counted from the lowest that its side of the tile reads
    broadcast: bool


class Total(NamedTuple):
    """One chunk of one sum."""

    offset: int  # bytes from the tile's first
    terms: tuple[tuple[Read, Read], ...]


class Tile(NamedTuple):
    totals: tuple[Total, ...]
    is_paired: bool  # whether its totals go in twos, which differ only in broadcasting neighbouring lanes


class Place(NamedTuple):
    left: int  # the lowest lane that the tile reads on this side
    right: int
    offset: int  # bytes to its first total


Tiles = dict[Tile, list[Place]]
"""Tiles that are alike share their code."""


def copy_lanes(sums: Sums, wave_size: int) -> int:
    """How many lanes hold all of the operands, if the wave is meant to have several copies of them, as on RDNA 3.

    Such groups of lanes each read only themselves, and yet not in the same way. Otherwise this is the whole wave.
    """
    maps = {each.lanes for terms in sums for term in terms for each in term}
    size = wave_size
    while size > CHUNK and all(2 * read // size == 2 * n // size for lanes in maps for n, read in enumerate(lanes)):
        size //= 2
    are_alike = all(read % size == lanes[n % size] for lanes in maps for n, read in enumerate(lanes))
    return wave_size if are_alike else size


def from_one_copy(sums: Sums, size: int) -> Sums:
    def folded(factor: Factor) -> Factor:
        return Factor(factor.operand, tuple(lane % size for lane in factor.lanes))

    return tuple(tuple((folded(left), folded(right)) for left, right in terms) for terms in sums)


def cut(sums: Sums, wave_size: int) -> Tiles:
    """Totals take half of the host's registers, or a quarter if that lets the right side stay in them throughout."""
    large, small = (_cut(sums, wave_size, REGISTERS // share) for share in (2, 4))
    return small if reads_right_once(small) and not reads_right_once(large) else large


def reads_right_once(tiles: Tiles) -> bool:
    """Whether there is just one tile, or all are alike and the registers can hold the right side that they share."""
    (tile, places), *others = tiles.items()
    vectors = len({right for total in tile.totals for _, right in total.terms})
    fits = vectors <= REGISTERS // 2 and vectors + len(tile.totals) < REGISTERS
    return not others and (len(places) == 1 or (fits and len({place.right for place in places}) == 1))


def _cut(sums: Sums, wave_size: int, size: int) -> Tiles:
    found: Tiles = {}
    height = min(len(sums), size // 2)
    width = min(size // height * CHUNK, wave_size)
    for lane, number in combinations(range(0, wave_size, width), range(0, len(sums), height)):
        cells = list(combinations(enumerate(sums[number:][:height]), range(lane, lane + width, CHUNK)))
        lowest = [min(term[side].lanes[at] for (_, terms), at in cells for term in terms) for side in range(2)]
        totals = []
        for (further, terms), at in cells:
            left, right = (
                [Read(operand, lanes[at] - least, lanes[at] == lanes[at + 1]) for operand, lanes in side]
                for side, least in zip(zip(*terms, strict=True), lowest, strict=True)
            )
            totals.append(Total(4 * (further * wave_size + at - lane), tuple(zip(left, right, strict=True))))
        paired = _paired(totals)
        tile = Tile(tuple(paired or totals), bool(paired))
        found.setdefault(tile, []).append(Place(lowest[0], lowest[1], 4 * (number * wave_size + lane)))
    return found


def _paired(totals: list[Total]) -> list[Total] | None:
    """The totals in twos, if each would otherwise need broadcasts of its own.

    Intel's cores can do two 512-bit multiply-adds in a cycle, but little more than one such load.
    """
    are_shared = len({total.terms[0][0] for total in totals}) < len(totals)
    if are_shared or not MASK_REGISTERS:
        return None
    ordered = sorted(totals, key=lambda total: total.terms[0][0].lane)
    following = [tuple((Read(a.operand, a.lane + 1, True), b) for a, b in total.terms) for total in ordered[::2]]
    is_plain = all(a.broadcast and not b.broadcast for total in totals for a, b in total.terms)
    return ordered if is_plain and following == [total.terms for total in ordered[1::2]] else None
