"""Applies one instruction's meaning to the registers of a region."""

from collections.abc import Sequence

from ...abi.layout import IRREGULAR
from ...ir import graph
from ...ir.graph import Node, binary, constant, node
from ...ir.ops import Op
from ...ir.region import FIRST_VECTOR, Assumption, Commit, Expectation, Fence, Guard, Statement, Transfer
from ...ir.values import NUMBER, U32, Value
from ...isa.block import EXEC, M0, Access, Block, Mode, Space
from ...isa.instruction import Instruction
from ...isa.targets import Target
from ...isa.vector.ieee import LAYOUT
from ..analysis import masks
from ..analysis.liveness import Live
from ..analysis.passes import is_spare
from ..jobs import Seen
from ..rewrite import denormals
from ..rewrite.folding import ballot, fold, is_constant, negate
from ..tracing import Trace
from . import arrays, windows
from .registers import Registers


class Meaning(Block):
    """One instruction. It is told which registers hold constants, so that it can take its short cuts."""

    def __init__(
        self, target: Target, mode: Mode, registers: Registers, instruction: Instruction, probes: Sequence[str] = ()
    ) -> None:
        super().__init__(target, registers.wave_size, mode)
        self._registers, self.size = registers, instruction.size
        self.begin(0, U32(instruction.size))
        self.trace = Trace(self, probes, 0)
        self.trace.execute(instruction.shape, [U32(n) for n in instruction.numbers])

    def _known(self, value: Value, first: int) -> Value:
        leaf = value.node
        if leaf.op not in (Op.SGPR, Op.VGPR) or leaf.args[0].op is not Op.CONST:
            return value
        register = first + leaf.args[0].attr
        if register == M0 and self._registers.indexable:  # an index must stay one, so that it is guarded
            return value
        held = self._registers[register]
        return Value(held, U32) if held.op is Op.CONST else value

    def sgpr(self, index: Value | int) -> Value:
        return self._known(super().sgpr(index), 0)

    def vgpr(self, index: Value | int, *, inactive: bool = False) -> Value:
        return self._known(super().vgpr(index, inactive=inactive), FIRST_VECTOR)


class Lifter:
    def __init__(self, meaning: Meaning, offset: int, registers: Registers, body: list[Statement]) -> None:
        """Statements are added to `body`."""
        self._meaning, self._offset, self._registers, self._body = meaning, offset, registers, body
        self._exec, self._arrays = registers.exec, arrays.Arrays(registers, body)
        self._active = masks.lanes(self._exec)
        self._done: dict[Node, Node] = {}
        # Where lanes read each other, an inactive lane's value may be used.
        self._all_lanes = False
        self._has_extremes = False
        self.masked_choice: Node | None = None  # of a select under a partial EXEC: the BOOL that has always held

    def apply(self, seen: Seen, live: Live, stretch: Trace | None, *, one_way: bool = False) -> list[Node]:
        """Returns a branch's distance and condition.

        `live` is what is needed afterwards, and `stretch` takes in the instruction's trace. A select that is `one_way`
        is assumed to go as it has been seen to.
        """
        meaning, registers = self._meaning, self._registers
        self._all_lanes = any(each.all_lanes for each in meaning.vectors.values())
        self._all_lanes |= any(n.op is Op.SHARE for n in graph.walk(meaning.roots))
        self._has_extremes = bool(seen.extremes)
        for index in arrays.indices(meaning) if registers.indexable else ():
            if index.op is Op.SELECT:  # past the wave's allocation, it would be v0
                self._guard(self(index.args[0]))
                self._done[index.args[0]] = constant("i1", 1)
        for effect in meaning.effects:
            if effect.op is Op.FENCE:
                self._body += [Commit([]), Fence([], effect.attr)]
                if registers.uncommitted:
                    registers.checkpoint, registers.uncommitted = None, frozenset()
            else:
                self._access(effect, seen)
        if seen.choice is not None:
            for select in masks.selects(meaning):
                self._choose(select, seen.choice, one_way)
        if stretch:
            stretch.extend(meaning.trace, self)
        scalars = {index.attr: self(value) for index, value in meaning.scalars.items()}
        vectors = [
            (index, self(index), self(value), all_lanes) for index, (value, all_lanes) in meaning.vectors.items()
        ]
        decision = [self(meaning.exit.value), self(meaning.exit.condition)] if meaning.exit else []
        registers.values.update(scalars)
        if scalars.keys() & {EXEC, EXEC + 1}:
            registers.exec = masks.simplify(registers.exec)
        for index, number, value, all_lanes in vectors:
            if index.op is not Op.CONST:
                self._arrays.write(number, arrays.reach(index), value, constant("i1", 1) if all_lanes else self._active)
                continue
            blend = not all_lanes and live.inactive >> index.attr & 1 and not is_constant(self._exec, -1)
            self._arrays.name(FIRST_VECTOR + index.attr, reads=bool(blend))
            registers.write(FIRST_VECTOR + index.attr, value, self._exec if blend else None)
        return decision

    def _choose(self, select: Node, seen: bool, one_way: bool) -> None:
        condition, *sides = select.args
        holds = self(condition) if seen else negate(self(condition))
        if one_way:
            self._done[select] = self._usually(negate(holds), sides[seen], sides[not seen], of_select=True)
        elif is_constant(self._exec, -1):
            self._body.append(Expectation([holds]))
        else:
            self.masked_choice = holds

    def _access(self, effect: Node, seen: Seen) -> None:
        access: Access = effect.attr
        address, where, *data = effect.args
        lanes = self._active if effect.varying else constant("i1", 1)
        if is_spare(where):
            self._guard(negate(binary(Op.AND, self(where.args[0]), lanes)))
            self._done[effect] = constant("i32", 0)
            return
        result = self._done[effect] = Node(Op.RESULT, effect.type, (), None, effect.varying)
        predicate, space, at = self(where), access.space, self(address)
        if seen.window and space <= Space.FLAT and effect.varying:
            inside = binary(Op.AND, predicate, graph.compare("eq", graph.high(at), constant("i32", seen.window)))
            self._guard(negate(binary(Op.AND, negate(inside), lanes)))
            space, at, self._done[where] = windows.SPACES[seen.window], graph.low(at), constant("i1", 1)
        elif effect.varying:
            lanes = binary(Op.AND, lanes, predicate)
        else:
            self._guard(predicate)
        if is_constant(lanes, 0):
            self._done[effect] = constant(effect.type, 0)
            return
        args = [at, lanes, *map(self, data)]
        several = seen.several and space <= Space.FLAT and effect.op is not Op.ATOMIC
        profile, returns = (IRREGULAR, ()) if several else (seen.stride, seen.bit_strides), bool(self._meaning.vectors)
        self._body.append(Transfer(args, effect.op, space, access.size, *profile, result, access.old, returns, several))
        if effect.op is not Op.LOAD:
            self._registers.uncommitted |= {access.space}

    def _guard(self, condition: Node) -> None:
        if not is_constant(condition, 1):
            self._body.append(Guard([condition]))

    def __call__(self, n: Node) -> Node:
        if n not in self._done:
            self._done[n] = self._value(n)
        return self._done[n]

    def _value(self, n: Node) -> Node:
        op, registers = n.op, self._registers
        if op is Op.SGPR:
            return registers[n.args[0].attr]
        if op in (Op.VGPR, Op.WHOLE):
            return self._vector((n.args[0] if op is Op.WHOLE else n).args[0], whole=op is Op.WHOLE)
        if op is Op.ACTIVE:
            return self._active
        if op is Op.PC:
            return binary(Op.ADD, n, constant("i64", self._offset))
        if op is Op.SELDOM:
            return self._usually(self(n.args[0]), n.args[1], n.args[2], n.attr)
        if not n.args:
            return n
        args = tuple([self(arg) for arg in n.args])
        if op is Op.FCMP and n.attr == "uno":  # so that a sorting network tests only its inputs
            unknown = [arg for arg in args if not _is_number(arg)]
            return fold(n, (unknown[0], unknown[-1])) if unknown else constant("i1", 0)
        if op is Op.BALLOT:
            return binary(Op.AND, ballot(args[0], n.type), self._exec)
        if op is Op.LANE_BIT:
            return masks.lanes(args[0], self._exec)
        if op in (Op.SHARE, Op.AT, Op.DWORD) and not args[0].varying and args[0].op not in (Op.SHARE, Op.RESULT):
            return args[0]
        return fold(n, denormals.confined(*args) if op is Op.SELECT else args)

    def _vector(self, index: Node, *, whole: bool) -> Node:
        if index.op is not Op.CONST:
            return self._arrays.read(self(index), arrays.reach(index))
        self._arrays.name(register := FIRST_VECTOR + index.attr, reads=True)
        return self._registers[register] if whole else self._registers.in_lanes(register, self._exec)

    def _usually(
        self, condition: Node, rare: Node, usual: Node, attribute: str | None = None, *, of_select: bool = False
    ) -> Node:
        """The SELDOM node stays, though without its rare value, to show whether the assumption is needed.

        Where operands have been extreme, there is no assumption. The node then stays whole, in case an idiom wants it.
        """
        if condition.op is Op.CONST and (condition.attr or not attribute):
            return self(rare if condition.attr else usual)
        if self._has_extremes and condition.op is not Op.CONST:
            return node(Op.SELDOM, usual.type, condition, self(rare), self(usual))
        value = node(Op.SELDOM, usual.type, condition, self(usual), self(usual), attr=attribute)
        if condition.op is not Op.CONST:
            self._body.append(Assumption([value, constant("i1", 1) if self._all_lanes else self._active], of_select))
        return value


def _is_number(n: Node) -> bool:
    """Whether a float is sure to be no NaN, in the lanes that use it."""
    if n.op is Op.CONST:
        layout = next(layout for type, layout in LAYOUT.items() if type.ir == n.type)
        return bool(n.attr % layout.sign <= layout.infinity)
    return n.op is Op.SELDOM and n.attr == NUMBER
