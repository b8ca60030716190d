"""Emits a pass: the loop over a wave's chunks, with a general body and, where it pays, a fast one."""

from functools import reduce

from ..isa import graph
from ..isa.graph import Node, node
from ..isa.values import BOOL, Value
from .accesses import FastAccesses, access_slowly, can_be_fast, store_fast
from .atomics import atomic
from .checks.calls import observe
from .expressions import BITS, DWORDS, Scope, exec_mask, type_of, vector_of
from .frame import Frame
from .host import CHUNK
from .ir import LIKELY, Code
from .passes import Pass, is_spare
from .rewrite import sealed
from .transfers import Place


class Loop:
    def __init__(self, frame: Frame, outer: Scope, work: Pass, ragged: bool) -> None:
        """`ragged` says that chunks with only some lanes active are common."""
        self._frame, self._outer, self._work = frame, outer, work
        self._ballots = [n for n in work.collected if n.op == "ballot"]
        self._stored = {n: n for n in work.kept} | {n: n.args[0] for n in work.collected if n.op == "share"}
        length = outer.wave_size + 2 * CHUNK  # a shuffle may read past the end
        self._arrays = {n: frame.array("i32" if n.type == "i1" else n.type, length) for n in self._stored}
        bets = work.speculates or any(can_be_fast(frame, effect) for effect in work.accesses)
        # In a long body, blending the results costs too little to be worth a second version.
        self._fast = frame.speculate and (bets or (not ragged and work.size < 12 * (1 + len(work.write_backs))))
        self._masked = ragged
        self._arrivals: list[tuple[str, list[str]]] = []  # at the end of the loop: from where, with which ballots

    def emit(self) -> None:
        outer, module, all_lanes = self._outer, self._frame.module, self._work.all_lanes
        enter, top, general, self._next, after = (module.name("b") for _ in range(5))
        lane, next_lane, rest, next_rest = (module.name() for _ in range(4))
        totals = [(module.name(), module.name()) for _ in self._ballots]
        code = Code(module, top)
        code.do(f"{lane} = phi i64 [0, %{enter}], [{next_lane}, %{self._next}]")
        code.do(f"{rest} = phi i64 [{outer(exec_mask(outer.wave_size).node)}, %{enter}], [{next_rest}, %{self._next}]")
        for total, next_total in totals:
            code.do(f"{total} = phi i64 [0, %{enter}], [{next_total}, %{self._next}]")
        mask = code.let(f"trunc i64 {rest} to {BITS}")
        idle = general if all_lanes else code.fresh()

        def scope(masked: bool, hoist: bool) -> Scope:
            body = Scope(code, outer.wave_size, outer, hoist=hoist)
            body.lane, body.mask = lane, mask if masked else ""
            return body

        if self._fast and not self._masked:
            other = code.fresh()
            code.require(code.let(f"icmp eq {BITS} {mask}, -1"), other, LIKELY)
            self._body(scope(masked=False, hoist=True), general)
            code.place(other)
        code.require(code.let(f"icmp ne {BITS} {mask}, 0"), idle, "")
        if self._fast and self._masked:
            self._body(scope(masked=True, hoist=True), general)
        else:
            code.goto(general)
        code.place(general)
        self._body(scope(masked=True, hoist=not self._fast), None)
        if not all_lanes:
            code.place(idle)
            self._arrive(code, ["0"] * len(totals))

        code.place(self._next)
        found = [
            code.let(f"phi {BITS} " + ", ".join(f"[{bits[n]}, %{label}]" for label, bits in self._arrivals))
            for n in range(len(totals))
        ]
        for bits, (total, next_total) in zip(found, totals, strict=True):
            moved = code.let(f"shl i64 {code.let(f'zext {BITS} {bits} to i64')}, {lane}")
            code.do(f"{next_total} = or i64 {total}, {moved}")
        code.do(f"{next_lane} = add nuw nsw i64 {lane}, {CHUNK}")
        code.do(f"{next_rest} = lshr i64 {rest}, {CHUNK}")
        more = code.let(f"icmp ne i64 {next_lane}, {outer.wave_size}" if all_lanes else f"icmp ne i64 {next_rest}, 0")
        code.do(f"br i1 {more}, label %{top}, label %{after}")

        outer.code.goto(enter)
        outer.code.place(enter)
        outer.code.goto(top)
        outer.code.lines += code.lines
        outer.code.place(after)
        for ballot, (_, total) in zip(self._ballots, totals, strict=True):
            outer.values[ballot] = total if ballot.type == "i64" else outer.code.let(f"trunc i64 {total} to i32")
        outer.arrays.update({n: lambda _, array=array: array for n, array in self._arrays.items()})  # type: ignore[misc]

    def _arrive(self, code: Code, ballots: list[str]) -> None:
        self._arrivals.append((code.label, ballots))
        code.goto(self._next)

    def _body(self, scope: Scope, give_up: str | None) -> None:
        """With `give_up`, a fast body. It changes nothing until the last chance to go there has passed."""
        frame, work, code = self._frame, self._work, scope.code
        accesses = [effect for effect in work.accesses if not (give_up and is_spare(effect.where))]
        fast = FastAccesses(frame, scope, accesses, give_up) if give_up else None
        scope.doubts = [] if fast else None
        places: dict[Node, Place] = {}
        for effect in work.accesses:
            if fast and is_spare(effect.where):
                fast.leave_out(effect)
            elif fast and can_be_fast(frame, effect):
                places[effect.node] = fast.prepare(effect)
            elif effect.node.op == "load":
                if fast:
                    self._settle(scope, fast)  # or a wrong guess could become a fault
                access_slowly(frame, scope, effect)

        # Everything is computed before any register is overwritten.
        writers = [effect for effect in accesses if effect.node.op != "load"]
        for n in [*self._stored.values(), *(n for effect in writers for n in effect.lane_inputs)]:
            if n.varying and n not in (effect.node for effect in writers):
                scope(n)
        ballots = [scope.bits(ballot.args[0]) for ballot in self._ballots]
        registers = [(w.index, scope.vector(self._merged(scope, *w))) for w in work.write_backs]
        if fast:
            self._settle(scope, fast)
        scope.doubts = None

        for effect in accesses:
            if effect.node.op == "load":
                observe(frame, scope, effect, places.get(effect.node))
        for effect in writers:
            place = places.get(effect.node)
            observe(frame, scope, effect, place)
            if effect.node.op == "atomic":
                atomic(frame, scope, effect, place, effect.node in self._stored)
            elif place:
                store_fast(scope, effect, place)
            else:
                access_slowly(frame, scope, effect)
        for n, value in self._stored.items():
            type = type_of(n) if n.varying else vector_of(n.type)
            code.do(f"store {type} {scope.vector(value)}, ptr {scope.chunk_of(self._arrays[n], n.type)}, align 16")
        for index, dwords in registers:
            # Volatile, or a blend becomes a masked store, which is many times slower on some hosts.
            code.do(f"store volatile {DWORDS} {dwords}, ptr {scope.chunk_of(scope.vector_register(index), 'i32')}")
        self._arrive(code, ballots)

    @staticmethod
    def _merged(scope: Scope, index: Node, value: Node, all_lanes: bool) -> Node:
        if all_lanes or not scope.mask:
            return value
        return graph.choose(node("active", "i1", varying=True), value, node("vgpr", "i32", index, varying=True))

    def _settle(self, scope: Scope, fast: FastAccesses) -> None:
        """Check the conditions that `seldom` values assumed false."""
        while scope.doubts:
            doubts, scope.doubts = scope.doubts, []
            any_holds = reduce(lambda a, b: graph.binary("or", a, b), doubts)
            fast.require(~Value(sealed(any_holds), BOOL), everywhere=self._work.all_lanes)
