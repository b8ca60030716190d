"""Drops the blends that keep a value for lanes that will never use it.

A write under a narrowed EXEC keeps the other lanes' values, since liveness cannot tell which of them will run again.
In a loop that lanes leave one by one, as by `break`, that puts the masks on the path from one iteration to the next.
Here each value gets the lanes that *care* for it, as a truth table, and may change in the others.
"""

from collections import defaultdict
from collections.abc import Iterator

from ...ir import graph
from ...ir.graph import Node
from ...ir.ops import Kind, Op
from ...ir.region import Assumption, BasicBlock, Guard, Region, Statement, Transfer
from ...isa.block import EXEC
from ..analysis.masks import EVERY_LANE, Tables, TooComplex
from ..frontend.registers import Registers
from .folding import fold, join

_LANEWISE = (Kind.INTEGER, Kind.FLOAT, Kind.CAST, Kind.INTRINSIC, Kind.PURE)


def drop(region: Region) -> None:
    replacements: dict[Node, Node] = {}
    for header in region.blocks:
        if header.loop and header.dominator is header.loop.preheader and _is_exact(region, header):
            try:
                replacements |= _Loop(region, header).replacements()
            except TooComplex:
                continue  # its blends stay

    def rule(n: Node, args: tuple[Node, ...]) -> Node:
        if n in replacements:
            return args[n.args.index(replacements[n])] if args else replacements[n]
        return n if args == n.args else fold(n, args)

    if replacements:
        region.rewrite(rule)
        region.prune()


def _is_exact(region: Region, header: BasicBlock) -> bool:
    """Whether a loop is innermost, and assumes nothing about EXEC. Then a lower tier that takes over at its header will
    care for no more than the region does. Its one guard is that of fuel."""
    blocks = [block for block in region.blocks if block.loop and block.loop.within(header.loop)]
    guards = sum(isinstance(each, Guard) for block in blocks for each in block.body)
    return guards == 1 and all(block.loop is header.loop for block in blocks)


class _Loop:
    def __init__(self, region: Region, header: BasicBlock) -> None:
        self._region, self._header, self._tables = region, header, Tables()
        held = dict(zip(header.entry.registers, header.entry.args, strict=True))
        unchanged = Registers(region.wave_size, {})
        self._exec = [held.get(each, unchanged[each]) for each in range(EXEC, EXEC + region.wave_size // 32)]

    def replacements(self) -> dict[Node, Node]:
        """For some nodes, an argument that will do as well; and zero for the phis that no lane cares for."""
        # Suppose that none cares for the header's phis, and then that only active lanes do, until that is borne out.
        active, phis = self._active({}), [phi for phi in self._header.phis if phi.varying]
        supposed = dict.fromkeys(phis, 0)
        while True:
            cares, found = self._spread(supposed)
            wrong = [phi for phi in phis if cares[phi] & ~supposed[phi]]
            if not wrong:
                return found | {phi: graph.constant(phi.type, 0) for phi in phis if not supposed[phi]}
            supposed |= {phi: EVERY_LANE if cares[phi] & ~active else active for phi in wrong}

    def _active(self, passed: dict[Node, Node]) -> int:
        low, *high = (passed.get(half, half) for half in self._exec)
        return self._tables(join(low, high[0]) if high else low)

    def _spread(self, supposed: dict[Node, int]) -> tuple[dict[Node, int], dict[Node, Node]]:
        cares, found, inside = defaultdict[Node, int](int), dict[Node, Node](), self._computed_inside()
        for n, care in self._uses(supposed):
            cares[n] |= care
        for n in reversed(graph.walk(cares)):
            if not cares[n]:
                continue
            if n not in inside:
                cares.update(dict.fromkeys(n.args, EVERY_LANE))
            elif n.varying and (simpler := self._simpler(n, cares[n])):
                found[n] = simpler
                cares[simpler] |= cares[n]
            else:
                for arg, care in self._arguments(n, cares[n]):
                    cares[arg] |= care
        return cares, found

    def _computed_inside(self) -> set[Node]:
        blocks = [block for block in self._region.blocks if block.loop is self._header.loop]
        statements = [each for block in blocks for each in (*block.body, *block.jumps)]
        inside = {phi for block in blocks for phi in block.phis}
        inside |= {each.result for each in statements if isinstance(each, Transfer)}
        for n in graph.walk(n for each in statements for n in each.args):
            if not inside.isdisjoint(n.args):
                inside.add(n)
        return inside

    def _uses(self, supposed: dict[Node, int]) -> Iterator[tuple[Node, int]]:
        header = self._header
        for block in self._region.blocks:
            within = block.loop is header.loop
            for statement in block.body:
                if statement is not header.entry:
                    yield from self._statement(statement) if within else ((n, EVERY_LANE) for n in statement.args)
            for jump in block.jumps:
                passed = dict(zip(jump.target.phis, jump.args, strict=True))
                onward = self._active(passed) if within and jump.target is header else EVERY_LANE
                for phi, n in passed.items():
                    lanes = supposed.get(phi, EVERY_LANE)
                    yield n, lanes if lanes in (0, EVERY_LANE) else onward

    def _statement(self, statement: Statement) -> Iterator[tuple[Node, int]]:
        masked = isinstance(statement, Transfer | Assumption) and statement.args[1].varying
        lanes = self._tables(statement.args[1]) if masked else EVERY_LANE
        return ((n, EVERY_LANE if place == 1 else lanes) for place, n in enumerate(statement.args))

    def _simpler(self, n: Node, care: int) -> Node | None:
        table = self._tables
        if n.op is Op.SELECT and n.args[0].varying:
            chosen = care & table(n.args[0])
            return n.args[1] if chosen == care else None if chosen else n.args[2]
        if n.type == "i1" and n.op in (Op.AND, Op.OR, Op.XOR):
            return next((arg for arg in n.args if not care & (table(arg) ^ table(n))), None)
        return None

    def _arguments(self, n: Node, care: int) -> Iterator[tuple[Node, int]]:
        if n.op is Op.AND and n.args[0].op is Op.BALLOT:
            yield from ((n.args[0].args[0], self._tables(n.args[1])), (n.args[1], EVERY_LANE))
        elif not n.varying or n.op.kind not in _LANEWISE:
            yield from ((arg, EVERY_LANE) for arg in n.args)
        elif n.op is Op.SELECT and n.args[0].varying:
            chosen = self._tables(n.args[0])
            yield from zip(n.args, (care, care & chosen, care & ~chosen), strict=True)
        elif n.op is Op.AND and n.type == "i1":  # EXEC comes second
            yield from zip(n.args, (care & self._tables(n.args[1]), care), strict=True)
        else:
            yield from ((arg, care) for arg in n.args)
