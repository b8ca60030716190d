"""Emits a pass: the loop over a wave's chunks, with a general body, a fast one, or both."""

from collections.abc import Iterator
from functools import partial, reduce

from ...abi.layout import IRREGULAR
from ...ir import graph
from ...ir.graph import Node, node
from ...ir.ops import Op
from ...ir.values import BOOL, Value
from ...isa.block import Space
from ..analysis.passes import Effect, Pass, is_spare
from ..host import CHUNK
from ..rewrite.narrowing import sealed
from .accesses import FastAccesses, access_slowly, can_be_fast, store_fast, store_together
from .atomics import atomic
from .expressions import BITS, DWORDS, Scope, exec_mask, type_of, vector_of
from .frame import Frame, Occupancy
from .llvm import LIKELY, Code
from .transfers import Location

_UNROLLED_COST = 200
_LONG_CHAIN, _CHAINS = 4, 8


def _cost(frame: Frame, effect: Effect) -> int:
    """Roughly, in host instructions."""
    if not can_be_fast(frame, effect) or frame.stride(effect) == IRREGULAR:  # unrolling would gain next to nothing
        return _UNROLLED_COST
    return 24 if effect.node.op is Op.ATOMIC else 4


class Loop:
    def __init__(self, frame: Frame, outer: Scope, work: Pass, occupancy: Occupancy, redo: str | None) -> None:
        """A fast body that may give up to the label `redo` needs no general one."""
        ragged = Occupancy.RAGGED in occupancy
        self._frame, self._outer, self._work = frame, outer, work
        self._ballots = [n for n in work.collected if n.op is Op.BALLOT]
        self._stored = {n: n for n in work.kept} | {n: n.args[0] for n in work.collected if n.op is Op.SHARE}
        length = outer.wave_size + 2 * CHUNK  # a shuffle may read past the end
        self._arrays = {n: frame.array("i32" if n.type == "i1" else n.type, length) for n in self._stored}
        speculates = work.speculates or any(can_be_fast(frame, effect) for effect in work.accesses)
        # In a long body, blending the results costs too little to be worth a second version.
        self._fast = frame.speculate and (speculates or (not ragged and work.size < 12 * (1 + len(work.write_backs))))
        self._masked, self._redo = ragged, redo if speculates else None
        self._only_full = Occupancy.ASSURED in occupancy and bool(self._redo or not speculates)  # one body serves
        cost = work.size + len(work.write_backs) + len(work.traced) + sum(_cost(frame, each) for each in work.accesses)
        # Copies of an access's checks are slow to translate, and pay only where they let cache misses overlap.
        pays = not work.accesses or any(each.access.space <= Space.FLAT for each in work.accesses)
        self._unrolled = Occupancy.FULL in occupancy and pays and cost * outer.wave_size // CHUNK <= _UNROLLED_COST
        self._entries: list[tuple[str, list[str]]] = []  # to the loop: from where, with which lane, EXEC and ballots

    def emit(self) -> None:
        outer, module = self._outer, self._frame.module
        enter, top, after = (module.name("b") for _ in range(3))
        code, full = Code(module, enter), str(graph.signed(self._ones(0)))
        lanes = full if self._only_full else outer(exec_mask(outer.wave_size).node)
        self._entries = [(enter, ["0", lanes, *("0" for _ in self._ballots)])]
        exits = []
        if self._unrolled:
            if not self._only_full:
                code.require(code.let(f"icmp eq i64 {lanes}, {full}"), top, "")
            totals = self._straight(code, top)
            exits.append((code.label, totals))
        code.goto(after if self._unrolled else top)
        if not (self._unrolled and self._only_full):
            totals = self._loop(code, top, after)
            exits.append((code.label, totals))

        outer.code.goto(enter)
        outer.code.lines += code.lines
        outer.code.place(after)
        for ballot, total in zip(self._ballots, _phis(outer.code, "i64", exits), strict=True):
            outer.values[ballot] = total if ballot.type == "i64" else outer.code.let(f"trunc i64 {total} to i32")
        outer.arrays.update({n: partial(_same, array) for n, array in self._arrays.items()})

    def _ones(self, first_lane: int) -> Node:
        return graph.constant("i64", (1 << self._outer.wave_size - first_lane) - 1)

    def _scope(self, code: Code, lane: str, mask: str, *, hoist: bool = True) -> Scope:
        scope = Scope(code, self._outer.wave_size, self._outer, hoist=hoist)
        scope.lane, scope.mask = lane, mask
        return scope

    def _straight(self, code: Code, top: str) -> list[str]:
        """A short pass over a full wave, unrolled. A chunk that gives up leaves itself and the rest to the loop."""
        totals = ["0"] * len(self._ballots)
        for lane in range(0, self._outer.wave_size, CHUNK):
            scope = self._scope(code, str(lane), "")
            if self._only_full:  # then there is no loop
                totals = _accumulate(code, totals, self._body(scope, self._redo), str(lane))
                continue
            give_up, onward = code.fresh(), code.fresh()
            self._entries.append((give_up, [str(lane), str(graph.signed(self._ones(lane))), *totals]))
            totals = _accumulate(code, totals, self._body(scope, give_up), str(lane))
            code.goto(onward)
            code.place(give_up)
            code.goto(top)
            code.place(onward)
        return totals

    def _loop(self, code: Code, top: str, after: str) -> list[str]:
        carried, end = [code.module.name() for _ in range(2 + len(self._ballots))], code.fresh()
        code.place(top)
        lane, rest, *totals = _phis(code, "i64", [*self._entries, (end, carried)])
        arrivals = []
        for ballots in self._bodies(code, lane, rest):
            arrivals.append((code.label, ballots))
            code.goto(end)

        code.place(end)
        totals = _accumulate(code, totals, _phis(code, BITS, arrivals), lane)
        steps = [f"add nuw nsw i64 {lane}, {CHUNK}", f"lshr i64 {rest}, {CHUNK}", *(f"or i64 {t}, 0" for t in totals)]
        for name, step in zip(carried, steps, strict=True):
            code.do(f"{name} = {step}")
        is_counted = self._work.all_lanes or self._only_full
        more = f"{carried[0]}, {self._outer.wave_size}" if is_counted else f"{carried[1]}, 0"
        code.do(f"br i1 {code.let(f'icmp ne i64 {more}')}, label %{top}, label %{after}")
        return totals

    def _bodies(self, code: Code, lane: str, rest: str) -> Iterator[list[str]]:
        """Emit each way through a chunk, and give its ballots. `rest` is EXEC from this chunk on."""
        if self._only_full:
            yield self._body(self._scope(code, lane, ""), self._redo)
            return
        general, mask = self._redo or code.fresh(), code.let(f"trunc i64 {rest} to {BITS}")
        idle = general if self._work.all_lanes else code.fresh()
        if self._fast and not self._masked:
            other = code.fresh()
            code.require(code.let(f"icmp eq {BITS} {mask}, -1"), other, LIKELY)
            yield self._body(self._scope(code, lane, ""), general)
            code.place(other)
        code.require(code.let(f"icmp ne {BITS} {mask}, 0"), idle, "")
        if self._fast and self._masked:
            yield self._body(self._scope(code, lane, mask), general)
        else:
            code.goto(general)
        if not self._redo:
            code.place(general)
            yield self._body(self._scope(code, lane, mask, hoist=not self._fast), None)
        if not self._work.all_lanes:
            code.place(idle)
            yield ["0"] * len(self._ballots)

    def _body(self, scope: Scope, give_up: str | None) -> list[str]:
        """Returns the chunk's ballots. With `give_up` it is a fast body, which changes nothing until it is sure."""
        frame, work, code = self._frame, self._work, scope.code
        assumes = give_up and frame.assumes
        accesses = [effect for effect in work.accesses if not (assumes and is_spare(effect.where))]
        fast = FastAccesses(frame, scope, accesses, give_up) if give_up else None
        scope.assumed_false = [] if assumes else None
        locations: dict[Node, Location] = {}
        for effect in work.accesses:
            if fast and assumes and is_spare(effect.where):
                fast.leave_out(effect)
            elif fast and can_be_fast(frame, effect) and not is_spare(effect.where):
                locations[effect.node] = fast.prepare(effect, work.steps(effect))
            elif effect.node.op is Op.LOAD:
                if fast:
                    self._settle(scope, fast)  # or a wrong guess could become a fault
                access_slowly(frame, scope, effect)

        for offset, n in work.traced:  # harmless if the body gives up, as the general one writes them again
            row = scope.vector(graph.cast(Op.SEXT, n, "i32") if n.type == "i1" else n)
            code.do(f"store {DWORDS} {row}, ptr {scope.chunk_of(code.offset(frame.trace, offset), 'i32')}")
        # Everything is computed before any register is overwritten.
        writers = [effect for effect in accesses if effect.node.op is not Op.LOAD]
        for n in [*self._stored.values(), *(n for effect in writers for n in effect.lane_inputs)]:
            if n.varying and n not in (effect.node for effect in writers):
                scope(n)
        _interleave_sums(scope, [w.value for w in work.write_backs])
        ballots = [scope.bits(ballot.args[0]) for ballot in self._ballots]
        registers = [(w.register, scope.vector(self._merged(scope, *w))) for w in work.write_backs]
        if fast:
            self._settle(scope, fast)
        scope.assumed_false = None

        for effect in [] if store_together(scope, writers, locations) else writers:
            location = locations.get(effect.node)
            if effect.node.op is Op.ATOMIC:
                atomic(frame, scope, effect, location, effect.node in self._stored)
            elif location:
                store_fast(scope, effect, location)
            else:
                access_slowly(frame, scope, effect)
        for n, value in self._stored.items():
            type = type_of(n) if n.varying else vector_of(n.type)
            code.do(f"store {type} {scope.vector(value)}, ptr {scope.chunk_of(self._arrays[n], n.type)}, align 16")
        for index, dwords in registers:
            # Volatile, or a blend becomes a masked store, which is many times slower on some hosts.
            code.do(f"store volatile {DWORDS} {dwords}, ptr {scope.chunk_of(scope.vector_register(index), 'i32')}")
        return ballots

    @staticmethod
    def _merged(scope: Scope, index: Node, value: Node, all_lanes: bool) -> Node:
        if all_lanes or not scope.mask:
            return value
        return graph.choose(node(Op.ACTIVE, "i1", varying=True), value, node(Op.VGPR, "i32", index, varying=True))

    def _settle(self, scope: Scope, fast: FastAccesses) -> None:
        """Check the conditions that `seldom` values assumed false."""
        while scope.assumed_false:
            assumed_false, scope.assumed_false = scope.assumed_false, []
            any_holds = reduce(lambda a, b: graph.binary(Op.OR, a, b), assumed_false)
            fast.require(~Value(sealed(any_holds), BOOL), everywhere=self._work.all_lanes)
        fast.flush()


def _interleave_sums(scope: Scope, values: list[Node]) -> None:
    """Emit long chains of multiply-adds, as in a matrix product, side by side: each step waits for the one before."""
    chains: dict[Node, list[Node]] = {}
    for n in values:
        while n.op in (Op.BITCAST, Op.LOW, Op.HIGH):
            n = n.args[0]
        chain = chains[n] = []
        while n.op is Op.FMA and n.varying and n not in scope.arrays:
            chain.insert(0, n)
            n = n.args[2]
    long = [chain for chain in chains.values() if len(chain) >= _LONG_CHAIN]
    for first in range(0, len(long), _CHAINS):
        for steps in zip(*long[first : first + _CHAINS], strict=False):
            for n in steps:
                scope(n)


def _same(array: str, _: Scope) -> str:
    return array


def _phis(code: Code, type: str, sources: list[tuple[str, list[str]]]) -> list[str]:
    """The values that each predecessor brings."""
    columns = zip(*([f"[{value}, %{label}]" for value in values] for label, values in sources), strict=True)
    return [code.let(f"phi {type} {', '.join(column)}") for column in columns]


def _accumulate(code: Code, totals: list[str], ballots: list[str], lane: str) -> list[str]:
    moved = [code.let(f"shl i64 {code.let(f'zext {BITS} {bits} to i64')}, {lane}") for bits in ballots]
    return [code.let(f"or i64 {total}, {bits}") for total, bits in zip(totals, moved, strict=True)]
