"""Puts each long run of arithmetic and gathers into a `Pass`.

Everything else in a region has code for each chunk. A pass has it once, in a loop, which is several times quicker to
translate and stays in the host's cache of decoded instructions.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

from ...abi.layout import IRREGULAR
from ...ir.graph import Node, binary, walk
from ...ir.ops import LANEWISE, Op
from ...ir.region import (
    Assumption,
    BasicBlock,
    Commit,
    Expectation,
    Guard,
    Observation,
    Pass,
    Region,
    State,
    Statement,
    Transfer,
)
from ...isa.block import Space
from ..analysis.latency import best_interleaving
from ..analysis.uses import outgoing
from ..host import CHUNK, INTERLEAVED
from .folding import FREE, all_of, is_constant, negate, rewritten

# Operations: in a pass at least; for each value that enters or leaves it, through memory; and in a gather.
_LONG, _FOR_EACH_CELL, _GATHER = 96, 4, 16
_ADDRESSING = frozenset((Op.ADD, Op.SHL, Op.MUL, Op.CARRY, Op.ZEXT, Op.SEXT, *FREE)) - {Op.DWORD}
_ADDRESSING_DEPTH = 6


def roll(region: Region) -> None:
    statements = list(region.statements())
    if region.wave_size <= INTERLEAVED * CHUNK or any(isinstance(each, Observation) for each in statements):
        return
    gathers = sum(_is_gather(block, each) for block in region.blocks for each in block.body)
    if _cost(region.nodes()) + _GATHER * gathers < _LONG:
        return
    before = [(each, each.args) for each in statements], [(block, block.body) for block in region.blocks]
    _as_values(region)
    roller, replaced = _Roller(region), dict[BasicBlock | None, dict[Node, Node]]({None: {}})
    for block in region.blocks:
        replaced[block] = roller.roll(block, replaced[block.dominator])
    if not any(isinstance(each, Pass) for each in region.statements()):
        for statement, args in before[0]:
            statement.args = args
        for block, body in before[1]:
            block.body = body


def _cost(nodes: Sequence[Node]) -> int:
    return sum(_GATHER if n.op is Op.LOAD else n.varying and n.op not in FREE for n in nodes)


def _is_gather(block: BasicBlock, each: Statement) -> bool:
    """One that is the same code for every chunk. A loop may do better to read global memory ahead."""
    if not (isinstance(each, Transfer) and each.op is Op.LOAD and each.stride == IRREGULAR and not each.bit_strides):
        return False
    return is_constant(each.args[1], 1) and (each.space == Space.LDS or (each.space == Space.GLOBAL and not block.loop))


def _as_values(region: Region) -> None:
    """Make each gather a LOAD node that the next commit needs, and each assumption an expectation."""
    done: dict[Node, Node] = {}

    def plain(roots: list[Node]) -> list[Node]:
        for n in walk(roots, done):
            done[n] = done[n.args[2]] if n.op is Op.SELDOM else rewritten([n], done)[0]
        return [done[n] for n in roots]

    for block in region.blocks:
        body, block.body, gathers = block.body, [], list[Node]()
        for each in body:
            if isinstance(each, Assumption):
                each = Expectation([negate(binary(Op.AND, each.args[0].args[0], each.args[1]))])
            each.args = plain(each.args)
            if isinstance(each, Transfer) and _is_gather(block, each):
                gathers.append(Node(Op.LOAD, each.result.type, tuple(each.args), each, True))
                done[each.result] = gathers[-1]
                continue
            if isinstance(each, Commit):
                each.args, gathers = gathers, []
            block.body.append(each)
        for jump in block.jumps:
            jump.args = plain(jump.args)


def _is_lanewise(n: Node) -> bool:
    return n.varying and (n.op is Op.LOAD or n.op.kind in LANEWISE) and not _is_loaded(n)


def _is_loaded(n: Node) -> bool:
    return n.op is Op.DWORD and n.args[0].op is Op.RESULT


def _addressing(region: Region, nodes: Sequence[Node]) -> set[Node]:
    """What the back end must see for itself: how addresses are put together, and all that may be affine."""
    from_ids = set[Node]()
    for n in nodes:
        computed = _is_lanewise(n) and n.op is not Op.LOAD and from_ids.issuperset(n.args)
        if computed or not n.varying or n.op in (Op.IDS, Op.TABLE):
            from_ids.add(n)
    found = set[Node]()
    level = [each.args[0] for each in region.statements() if isinstance(each, Transfer)]
    for _ in range(_ADDRESSING_DEPTH):
        found.update(level := [n for n in level if n.op in _ADDRESSING and n not in found])
        level = [arg for n in level for arg in n.args]
    guarded = [each.args[0] for each in region.statements() if isinstance(each, Guard | Transfer)]
    return found | from_ids.intersection(walk(guarded))


def _make_gathers(roots: Sequence[Node], done: dict[Node, Node]) -> Iterator[Transfer]:
    """Turn the LOAD nodes that some values need back into statements."""
    for n in walk(roots, done):
        if n.op is Op.LOAD:
            n.attr.args, done[n] = rewritten(n.args, done), n.attr.result
            yield n.attr


def _gathered(done: dict[Node, Node]) -> dict[Node, Node]:
    return {n: result for n, result in done.items() if n.op is Op.LOAD}


def _inputs(nodes: list[Node]) -> list[Node]:
    inside = set(nodes)
    return [*dict.fromkeys(arg for n in nodes for arg in n.args if arg not in inside and arg.op is not Op.CONST)]


class _Roller:
    def __init__(self, region: Region) -> None:
        nodes = region.nodes()
        self._outgoing, self._addressing = outgoing(region), _addressing(region, nodes)
        self._chunks = region.wave_size // CHUNK
        self._users = defaultdict[Node, set[Node | Statement]](set)
        for user in chain[Node | Statement](nodes, region.statements()):
            self._note(user)
        self._ready = {phi: block.number for block in region.blocks for phi in block.phis}  # from which block on
        for block in region.blocks:
            self._ready |= {each.result: block.number for each in block.body if isinstance(each, Transfer)}
            self._ready |= {n: block.number for each in block.body if isinstance(each, Commit) for n in each.args}
        self._computed: set[Node] = set()

    def _note(self, user: Node | Statement) -> None:
        for n in () if isinstance(user, Commit) else user.args:
            self._users[n].add(user)

    def roll(self, block: BasicBlock, inherited: dict[Node, Node]) -> dict[Node, Node]:
        """Takes and returns what stands for the results of passes and gathers."""
        replaced, done = dict(inherited), dict(inherited)
        may_roll = not any(isinstance(each, Transfer) and each.op is Op.ATOMIC for each in block.body)
        last = next((each for each in reversed(block.body) if isinstance(each, Commit)), None)
        statements, block.body = block.body, []
        waiting: list[Statement] = []  # for the next commit

        def add(statement: Statement) -> None:
            block.body += _make_gathers(statement.args, done)
            statement.args = [] if isinstance(statement, Commit) else rewritten(statement.args, done)
            block.body.append(statement)

        for statement in statements:
            is_store = isinstance(statement, Transfer) and statement.op is Op.STORE
            if may_roll and (is_store or isinstance(statement, Expectation)):
                waiting.append(statement)
                continue
            roots = [] if isinstance(statement, State) else list(statement.args)
            if isinstance(statement, Commit):
                roots += [n for each in waiting for n in each.args]
            if statement is last:
                roots += self._outgoing.get(block, ())
                roots += [n for each in (statements[-1], *block.jumps) for n in each.args]
            for nodes in self._groups(block, roots, waiting) if may_roll and roots else ():
                made, results = self._pass(nodes)
                add(made)
                replaced |= _gathered(done) | results
                done = dict(replaced)
            if isinstance(statement, Commit):
                block.body += _make_gathers(statement.args, done)
                while waiting:
                    add(waiting.pop(0))
            add(statement)
        for jump in block.jumps:
            jump.args = rewritten(jump.args, done)
        return replaced | _gathered(done)

    def _groups(self, block: BasicBlock, roots: list[Node], waiting: list[Statement]) -> Iterator[list[Node]]:
        """The nodes of each pass that it pays to make for some values. The waiting expectations then become one."""
        needed = walk(roots, self._computed)
        expectations = [each for each in waiting if isinstance(each, Expectation)]
        if _cost(needed) >= _LONG and len(expectations) > 1:
            conditions = dict.fromkeys(each.args[0] for each in expectations)
            all_hold = Expectation([all_of(conditions)])
            waiting[:] = [all_hold, *(each for each in waiting if not isinstance(each, Expectation))]
            needed = walk([*all_hold.args, *roots], self._computed)
            for user in chain[Node | Statement]([all_hold], needed):
                self._note(user)
            for each in expectations:
                self._users[each.args[0]].discard(each)
        layers = self._layers(block, needed)
        self._computed.update(needed)
        for nodes in map(self._trimmed, layers):
            cells = sum(n.varying for n in _inputs(nodes)) + len(self._outputs(nodes))
            if _cost(nodes) >= max(_LONG, _FOR_EACH_CELL * cells) and self._together(nodes) < self._chunks:
                yield nodes

    def _layers(self, block: BasicBlock, needed: list[Node]) -> list[list[Node]]:
        """Whatever cannot be in a pass, such as a ballot, comes between the one that it uses and the next."""
        outside = block.loop.preheader.number if block.loop else -1  # what is ready by then will be hoisted
        layer_of, layers, inside = dict[Node, int](), defaultdict[int, list[Node]](list), set[Node]()
        for n in needed:
            ready = self._ready.setdefault(n, max((self._ready[arg] for arg in n.args), default=0))
            joins = _is_lanewise(n) and n not in self._addressing and ready > outside
            layer_of[n] = max((layer_of.get(arg, 0) + (arg in inside and not joins) for arg in n.args), default=0)
            if joins:
                inside.add(n)
                layers[layer_of[n]].append(n)
        return [layers[number] for number in sorted(layers) if _cost(layers[number]) >= _LONG]

    def _trimmed(self, nodes: list[Node]) -> list[Node]:
        """Without the packing and unpacking at either end, which loads and stores of 64 bits undo. A gather's dwords
        go with it."""
        inside = set(nodes)
        for n in nodes:
            if n.op in (Op.PACK, Op.BITCAST, Op.DWORD) and inside.isdisjoint(n.args):
                inside.remove(n)
        for n in reversed(nodes):
            halves = {each.op for each in self._users[n.args[0]] if isinstance(each, Node)}
            unpacks = n.op is Op.BITCAST or (n.op in (Op.LOW, Op.HIGH) and halves >= {Op.LOW, Op.HIGH})
            if unpacks and inside.isdisjoint(self._users[n]):
                inside.discard(n)
        late = [each for n in nodes if n.op is Op.LOAD for each in self._users[n] - inside if isinstance(each, Node)]
        return [*(n for n in nodes if n in inside), *sorted(late, key=lambda n: (nodes.index(n.args[0]), n.attr))]

    def _outputs(self, nodes: list[Node]) -> list[Node]:
        inside = set(nodes)
        return [n for n in nodes if not self._users[n] <= inside]

    def _together(self, nodes: list[Node]) -> int:
        """Chunks in each iteration of their pass."""
        return best_interleaving(nodes, set(self._outputs(nodes)), in_pass=True)

    def _pass(self, nodes: list[Node]) -> tuple[Pass, dict[Node, Node]]:
        """With what stands for its nodes afterwards."""
        inputs, outputs = _inputs(nodes), self._outputs(nodes)
        parameters, results = ([Node(Op.CELL, n.type, (), None, n.varying) for n in each] for each in (inputs, outputs))
        done = dict(zip(inputs, parameters, strict=True))
        gathers = [*_make_gathers(nodes, done)]
        made = Pass(inputs, parameters, gathers, rewritten(outputs, done), results, self._together(nodes))
        return made, {n: done[n] for n in nodes if n.op is Op.LOAD} | dict(zip(outputs, results, strict=True))
