"""Drops the blends that keep a value for lanes that will never use it.

A write under a narrowed EXEC keeps the other lanes' values, if liveness finds that any of them may need those.
In a loop that lanes leave one by one, as by `break`, that puts the masks on the path from one iteration to the next.
Here each value gets the lanes that *care* for it, and may change in the others.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

from ...ir import graph
from ...ir.graph import Node, node
from ...ir.ops import LANEWISE, Op
from ...ir.region import Assumption, BasicBlock, Guard, Region, Statement, Transfer
from ...isa.block import EXEC
from ..analysis.lane_sets import LOGIC, Lanes, LaneSets, TooComplex
from ..frontend.registers import Registers
from .folding import fold, join, negate

_Use = tuple[Node | None, Node]
"""An operation, or None for all of them, and one of its arguments."""


def drop(region: Region) -> None:
    headers = [each for each in region.blocks if each.loop and each.dominator is each.loop.preheader]
    if region.keeps_all or not headers:
        return
    nodes = region.nodes()
    voted = {leaf for n in nodes if n.op is Op.BALLOT for leaf in _leaves(n.args[0])}
    replacements: dict[_Use, Node] = {}
    for header in (each for each in headers if _is_exact(region, each)):
        with suppress(TooComplex):  # then its blends stay
            replacements |= _Loop(region, header, voted).replacements()

    done: dict[Node, Node] = {}

    def rule(n: Node, args: tuple[Node, ...]) -> Node:
        if simpler := replacements.get((None, n)):  # an argument, the negation of one, or a constant
            done[n] = done[simpler] if simpler in n.args else negate(done[simpler.args[0]]) if args else simpler
        else:
            args = tuple(done[replacements.get((n, arg), arg)] for arg in n.args)
            done[n] = n if args == n.args else fold(n, args)
        return done[n]

    if replacements:
        region.rewrite(rule)
        region.prune()


def _is_exact(region: Region, header: BasicBlock) -> bool:
    """Whether a loop is innermost, and assumes nothing about EXEC or selects. Then a lower tier that takes over at its
    header will care for no more than the region does. Its one guard is that of fuel."""
    blocks = [block for block in region.blocks if block.loop and block.loop.within(header.loop)]
    statements = [each for block in blocks for each in block.body]
    guards = sum(isinstance(each, Guard) or (isinstance(each, Assumption) and each.of_select) for each in statements)
    return guards == 1 and all(block.loop is header.loop for block in blocks)


def _leaves(condition: Node) -> set[Node]:
    """What a BOOL is made of by logic alone."""
    found, pending = set[Node](), [condition]
    while pending:
        if (n := pending.pop()) not in found:
            found.add(n)
            pending += n.args if n.op in LOGIC else ()
    return {n for n in found if n.op not in LOGIC and n.varying}


def _mask(halves: Sequence[Node], passed: dict[Node, Node]) -> Node:
    low, *high = (passed.get(half, half) for half in halves)
    return join(low, high[0]) if high else low


class _Loop:
    def __init__(self, region: Region, header: BasicBlock, voted: set[Node]) -> None:
        """`voted` are the conditions that the region's ballots are made of."""
        self._region, self._header, self._sets = region, header, LaneSets()
        self._none, self._all = self._sets.none, self._sets.all
        self._inside, self._voted, self._is_mask = self._computed_inside(), voted, cache(self._may_be_mask)
        held = dict(zip(header.entry.registers, header.entry.args, strict=True))
        unchanged = Registers(region.wave_size, {})
        self._exec = [held.get(each, unchanged[each]) for each in range(EXEC, EXEC + region.wave_size // 32)]

    def replacements(self) -> dict[_Use, Node]:
        """For some uses of nodes, what will do as well; and zero for the phis that no lane cares for."""
        # Suppose that no lane cares for any phi, and add those that do until that is borne out. At the header, whose
        # masks are those of another iteration, they are the active ones or all.
        active, header = self._active({}), self._header
        phis = [phi for block in self._region.blocks if block.loop is header.loop for phi in block.phis if phi.varying]
        supposed = dict.fromkeys(phis, self._none)
        while True:
            cares, found = self._spread(supposed)
            wrong = [phi for phi in phis if cares[phi] & ~supposed[phi]]
            if not wrong:
                return found | {(None, phi): graph.constant(phi.type, 0) for phi in phis if not supposed[phi]}
            for phi in wrong:
                rounded = self._all if cares[phi] & ~active else active
                supposed[phi] |= rounded if phi in header.phis else cares[phi]

    def _active(self, passed: dict[Node, Node]) -> Lanes:
        return self._sets(_mask(self._exec, passed))

    def _spread(self, supposed: dict[Node, Lanes]) -> tuple[dict[Node, Lanes], dict[_Use, Node]]:
        cares, found = defaultdict[Node, Lanes](lambda: self._none), dict[_Use, Node]()
        for n, care in self._uses(supposed):
            cares[n] |= care
        for n in reversed(graph.walk(cares)):
            if not cares[n]:
                continue
            if n not in self._inside:
                cares.update(dict.fromkeys(n.args, self._all))
            elif n.varying and (simpler := self._simpler(n, cares[n])):
                found[None, n] = simpler
                cares[simpler if simpler in n.args else simpler.args[0]] |= cares[n]
            else:
                for arg, care in self._arguments(n, cares[n]):
                    source = self._source(arg, care) if n.args.count(arg) == 1 else arg
                    if source is not arg:
                        found[n, arg] = source
                    cares[source] |= care
        return cares, found

    def _source(self, n: Node, care: Lanes) -> Node:
        """Past the blends that go one way in these lanes. So an `else` need not wait for the writes of its `if`."""
        while n.op is Op.SELECT and n in self._inside and (side := self._simpler(n, care)):
            n = side
        return n

    def _computed_inside(self) -> set[Node]:
        blocks = [block for block in self._region.blocks if block.loop is self._header.loop]
        statements = [each for block in blocks for each in (*block.body, *block.jumps)]
        inside = {phi for block in blocks for phi in block.phis}
        inside |= {each.result for each in statements if isinstance(each, Transfer)}
        for n in graph.walk(n for each in statements for n in each.args):
            if not inside.isdisjoint(n.args):
                inside.add(n)
        return inside

    def _uses(self, supposed: dict[Node, Lanes]) -> Iterator[tuple[Node, Lanes]]:
        header = self._header
        for block in self._region.blocks:
            within = block.loop is header.loop
            for statement in block.body:
                if statement is not header.entry:
                    yield from self._statement(statement) if within else ((n, self._all) for n in statement.args)
            for jump in block.jumps:
                passed = dict(zip(jump.target.phis, jump.args, strict=True))
                for phi, n in passed.items():
                    lanes = supposed.get(phi, self._all)
                    if lanes in (self._none, self._all):
                        yield n, lanes
                    elif jump.target is header:
                        yield n, self._active(passed) if within else self._all
                    else:
                        yield n, self._along(passed, lanes)

    def _along(self, passed: dict[Node, Node], lanes: Lanes) -> Lanes:
        """Some lanes of a block where paths join, in terms of the masks that one path passes to it."""
        halves = {atom: atom.args if atom.op is Op.PACK else (atom,) for atom in self._sets.atoms}
        values = {atom: _mask(own, passed) for atom, own in halves.items() if not passed.keys().isdisjoint(own)}
        return self._sets.substitute(lanes, values)

    def _statement(self, statement: Statement) -> Iterator[tuple[Node, Lanes]]:
        masked = isinstance(statement, Transfer | Assumption) and statement.args[1].varying
        lanes = self._sets(statement.args[1]) if masked else self._all
        return ((n, self._all if place == 1 else lanes) for place, n in enumerate(statement.args))

    def _may_be_mask(self, condition: Node) -> bool:
        """Whether it may have to do with EXEC. Other conditions would only make the sets more complex."""
        return condition.varying and any(n.op is Op.LANE_BIT or n in self._voted for n in _leaves(condition))

    def _simpler(self, n: Node, care: Lanes) -> Node | None:
        lanes = self._sets
        if n.op is Op.SELECT and self._is_mask(n.args[0]):
            chosen = care & lanes(n.args[0])
            return n.args[1] if chosen == care else None if chosen else n.args[2]
        if n.type == "i1" and n.op in LOGIC and self._is_mask(n):
            varying = [arg for arg in n.args if arg.varying and n.op is Op.XOR]
            negations = [node(Op.XOR, "i1", arg, graph.constant("i1", 1)) for arg in varying if len(varying) == 2]
            return next((arg for arg in (*n.args, *negations) if not care & (lanes(arg) ^ lanes(n))), None)
        return None

    def _arguments(self, n: Node, care: Lanes) -> Iterator[tuple[Node, Lanes]]:
        if n.op is Op.AND and n.args[0].op is Op.BALLOT:
            yield from ((n.args[0].args[0], self._sets(n.args[1])), (n.args[1], self._all))
        elif n.op is Op.LOW and n.varying and n.args[0].op is Op.ADD:  # compilers leave anything in the upper halves
            yield from ((term.args[0] if term.op is Op.PACK else term, care) for term in n.args[0].args)
        elif not n.varying or n.op.kind not in LANEWISE:
            yield from ((arg, self._all) for arg in n.args)
        elif n.op is Op.SELECT and self._is_mask(n.args[0]):
            chosen = self._sets(n.args[0])
            yield from zip(n.args, (care, care & chosen, care & ~chosen), strict=True)
        elif n.op is Op.AND and n.type == "i1" and self._is_mask(n.args[1]):  # EXEC comes second
            yield from zip(n.args, (care & self._sets(n.args[1]), care), strict=True)
        else:
            yield from ((arg, care) for arg in n.args)
