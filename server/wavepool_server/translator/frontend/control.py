"""Orders a region's blocks, and finds its loops."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Control(NamedTuple):
    """Blocks are named by their offsets, and the entry is at 0."""

    order: list[int]  # each after all that lead to it, but for back edges
    loops: dict[int, set[int]]  # each header's blocks
    irreducible: set[tuple[int, int]]  # edges into the middle of a cycle, which have to leave the region


def analyse(successors: Mapping[int, Sequence[int]]) -> Control:
    order: list[int] = []
    seen = set()

    def visit(block: int) -> None:
        seen.add(block)
        for other in sorted(successors[block], reverse=True):
            if other in successors and other not in seen:
                visit(other)
        order.insert(0, block)

    visit(0)
    sources = {block: [other for other in order if block in successors[other]] for block in order}
    loops: dict[int, set[int]] = {}
    irreducible = set()
    for number, header in enumerate(order):
        for latch in (each for each in sources[header] if each in order[number:]):
            body, pending = {header}, [latch]
            while pending:
                if (block := pending.pop()) not in body:
                    body.add(block)
                    pending += sources[block]
            if header and 0 in body:  # the latch can be reached without passing the header
                irreducible.add((latch, header))
            else:
                loops.setdefault(header, set()).update(body)
    return Control(order, loops, irreducible)
