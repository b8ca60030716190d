"""Drops the side of a select that no lane has been seen to take, such as a math function's for huge arguments.

The lifter leaves an `Expectation` at each such select. One stays only if it saves enough to be worth a side exit.
Under a partial EXEC, nothing is known of the condition in other lanes, so the select has to be lifted another way.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

from ...ir.graph import Node, constant, walk
from ...ir.ops import Op
from ...ir.region import Assumption, BasicBlock, Checkpoint, Expectation, Region
from .folding import FREE, negate, rewritten

_WORTHWHILE, _WORTH_LIFTING_AGAIN = 4, 24  # operations


def worth_assuming(region: Region, choices: dict[int, Node]) -> set[int]:
    """The offsets of some selects, given the BOOL that has held at each."""
    if not choices:
        return set()
    region.prune()
    worthwhile = _worthwhile(region, choices.values(), _WORTH_LIFTING_AGAIN)
    return {offset for offset, holds in choices.items() if holds in worthwhile}


def _worthwhile(region: Region, conditions: Iterable[Node], least: int) -> set[Node]:
    """The last come first, since the side that one drops may hold earlier selects."""
    uses = _Uses(region)
    return {holds for holds in reversed(dict.fromkeys(conditions)) if uses.drop_other_side(holds, least)}


def settle(region: Region) -> None:
    expected = [each.args[0] for each in region.statements() if isinstance(each, Expectation)]
    if not expected:
        return
    worthwhile = _worthwhile(region, expected, _WORTHWHILE)
    known: dict[BasicBlock | None, dict[Node, Node]] = {None: {}}
    for block in region.blocks:
        done = known[block] = dict(known[block.dominator])
        for statement in (*block.body, *block.jumps):
            given, statement.args = statement.args, rewritten(statement.args, done)
            if not isinstance(statement, Expectation):
                continue
            if statement.args[0].varying and given[0] in worthwhile:
                done |= {given[0]: constant("i1", 1), negate(given[0]): constant("i1", 0)}
            else:
                block.body.remove(statement)
    region.prune()


class _Uses:
    def __init__(self, region: Region) -> None:
        lazy = Assumption | Checkpoint | Expectation
        roots = [n for each in region.statements() if not isinstance(each, lazy) for n in each.args]
        self._uses, self._selects = Counter(roots), defaultdict[Node, list[Node]](list)
        for n in walk(roots):
            self._uses.update(n.args)
            if n.op is Op.SELECT:
                self._selects[n.args[0]].append(n)

    def drop_other_side(self, holds: Node, least: int) -> bool:
        """Forget what only lanes in which a BOOL fails have a use for, if that is at `least` so much."""
        sides = ((holds, 2), (negate(holds), 1))
        pending = [n.args[side] for condition, side in sides for n in self._selects[condition] if self._uses[n]]
        saved, dropped = len(pending), Counter[Node]()
        while pending:
            n = pending.pop()
            dropped[n] += 1
            if n.varying and n.args and dropped[n] == self._uses[n]:
                saved += n.op not in FREE
                pending += n.args
        if saved >= least:
            self._uses.subtract(dropped)
        return saved >= least
