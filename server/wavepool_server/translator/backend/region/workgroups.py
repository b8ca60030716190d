"""The ways into regions that go round a workgroup's waves: the one at a kernel's start, and its phases.

Each returns how each wave has left it: see HAS_ENDED. If all wait at the same barrier, the phase after it runs instead,
and what that returns stands. A wave's state is whole wherever it leaves, so when waves part ways, the scheduler can
simply take over.
"""

from ....abi.debugging import DEBUG_BYTES
from ....abi.layout import (
    GROUP_HEADER,
    HAS_ENDED,
    HAS_STATE,
    IS_WAITING,
    SLOT_SCALE,
    Dispatch,
    Group,
    Shared,
    Wave,
    wave_bytes,
)
from ....ir import graph
from ....ir.graph import Node, constant, node
from ....ir.ops import Op
from ....ir.region import Ending
from ....ir.values import I32, U32, U64, Value, select
from ...frontend.starts import GROUP_IDS, WAVE_NUMBER, first_id
from ...host import CHUNK
from ...jobs import RegionJob
from ...rewrite.chunks import table
from ...tracing import PRECISE
from .. import exits
from ..expressions import Scope, named, peek, this_slot, wave_field
from ..llvm import ALIGNED_STACK, ATTRIBUTES, CONVENTION, Code
from .entries import Entry, in_state
from .placement import Level

_ELSEWHERE = 1  # of `%ways`, whose other bits stand for barriers


class _EachWave(Entry):
    def __init__(self, name: str, job: RegionJob) -> None:
        assert job.start is not None
        self._name, self.offset, self._start, self._wave_size = name, job.offset, job.start, job.variant.wave_size
        self._waves = job.start.waves(self._wave_size)
        self._wave_bytes = wave_bytes(self._wave_size) + DEBUG_BYTES * (PRECISE in job.variant.probes)
        self._is_observed = bool(set(job.variant.probes) - {PRECISE})
        self._all = (1 << self._waves) - 1
        self._ways: dict[int, int] = {}  # the bit of each phase that may follow, by its offset
        self._arrivals: list[list[str]] = []  # from each way out: what it passes to the phis of the next wave

    def leaf(self, n: Node, chunk: int) -> Node:
        if n.op is Op.PC:
            return (peek(wave_field("dispatch") + Dispatch.entry_pc.offset) + self.offset).node
        return self._ids(n, slice(chunk * CHUNK, (chunk + 1) * CHUNK)) if n.op is Op.IDS else n

    def whole(self, n: Node) -> Node:
        return self._ids(n, slice(None)) if n.op is Op.IDS else n

    def _ids(self, n: Node, lanes: slice) -> Node:
        first, steps = first_id(self._start, self._wave_size, n.attr, self.wave)
        return graph.binary(Op.ADD, first.node, table(steps[lanes]))

    def leave(self, scope: Level, offset: int, ending: Ending, fuel: Value, executed: Value, *, failed: bool) -> None:
        if ending is Ending.END:
            return self._next_wave(scope, HAS_ENDED, U64(_ELSEWHERE), executed)
        offset += self.offset
        self._set(scope, "slot", this_slot() + offset * SLOT_SCALE)
        way = U64(_ELSEWHERE)
        if ending is Ending.PHASE:
            way = U64(self._ways.setdefault(offset, _ELSEWHERE << len(self._ways) + 1))
            if fuel.node is not wave_field("fuel").low.node:
                self._set(scope, "fuel", fuel.view(I32).to(U64))
                way = select(fuel.view(I32) < 0, _ELSEWHERE, way)
        self._next_wave(scope, HAS_STATE if ending is Ending.CONTINUE else IS_WAITING, way, executed)

    def _set(self, scope: Level, field: str, value: Value) -> None:
        scope.code.do(f"store i64 {scope(value.node)}, ptr {scope.pointer(self.wave + getattr(Wave, field).offset)}")

    def _next_wave(self, scope: Level, outcome: int, way: Value, executed: Value) -> None:
        self._arrivals.append([f"[{scope(each.node)}, %{scope.code.label}]" for each in (U64(outcome), way, executed)])
        scope.code.goto("next_wave")

    @staticmethod
    def _loop_head(top: Level, *first_from: str) -> Code:
        code, firsts = Code(top.code.module, "wave_loop"), ", ".join(f"[0, %{label}]" for label in first_from)
        for name in ("number", "outcome", "ways", "executed"):
            code.do(f"%{name} = phi i64 {firsts}, [%next_{name}, %next_wave]")
        return code

    def _loop_end(self, top: Level) -> Code:
        code = Code(top.code.module, "next_wave")
        outcome, way, executed = (code.let(f"phi i64 {', '.join(each)}") for each in zip(*self._arrivals, strict=True))
        code.do(f"%next_executed = add i64 %executed, {executed}")
        code.do(f"%next_outcome = or i64 %outcome, {code.let(f'shl i64 {outcome}, %number')}")
        code.do(f"%next_ways = or i64 %ways, {way}")
        code.do("%next_number = add i64 %number, 1")
        code.require(code.let(f"icmp eq i64 %next_number, {self._waves}"), "wave_loop", "")
        exits.count(Scope(code, self._wave_size), "regions", named("%next_executed", U64))
        return code

    def _phase(self, offset: int) -> str:
        return f"{CONVENTION} i64 @{self._name}.{offset}"

    def _abandon(self, scope: Level, status: str) -> None:
        scope.code.do(f"store i64 1, ptr {scope.pointer(wave_field('shared') + Shared.stop.offset)}")
        scope.code.do(f"ret i64 {self._all}")


class AtStart(_EachWave):
    """The scheduler calls it for a row of workgroups, whose waves have no state yet. It goes on to the next workgroup,
    up to `%last_x`, for as long as all waves end, and leaves the x that it has come to in the context."""

    def __init__(self, name: str, job: RegionJob) -> None:
        super().__init__(name, job)
        parameters = "ptr %wave, i64 %first_x, i64 %y, i64 %z, i64 %last_x"
        self.head = f"define i64 @{name}({parameters}) {ATTRIBUTES} {ALIGNED_STACK} {{"
        self.wave = wave_field("group") + GROUP_HEADER + Value(WAVE_NUMBER, U64) * self._wave_bytes

    def begin(self, top: Level) -> Level:
        self.hoisted, code = top, self._loop_head(top, "enter", "next_group")
        top.code.do(f"%slot = inttoptr i64 {top(peek(wave_field('dispatch') + Dispatch.entry.offset).node)} to ptr")
        code.do("%x = phi i64 [%first_x, %enter], [%x, %next_wave], [%next_x, %next_group]")
        scope = top.inner(code, [top])
        scope.define(WAVE_NUMBER, "%number")
        scope.define(GROUP_IDS[0], "%x")
        return scope

    def leaf(self, n: Node, chunk: int) -> Node:
        if n.op is Op.SGPR:  # the scheduler has set those that stay the same; others start undefined
            return peek(self.wave + (Wave.scalars.offset + 4 * n.args[0].attr), U32).node
        return constant("i32", 0) if n.op is Op.VGPR else super().leaf(n, chunk)

    def whole(self, n: Node) -> Node:
        return constant("i32", 0) if n.op is Op.VGPR else super().whole(n)

    def leave_unstarted(self, scope: Level) -> None:
        self._next_wave(scope, 0, U64(_ELSEWHERE), U64(0))

    def finish(self, top: Level) -> Code:
        top.code.goto("enter")
        top.code.place("enter")
        top.code.goto("wave_loop")
        code, outcomes = self._loop_end(top), []
        for offset, way in self._ways.items():
            with code.leaving_if(code.let(f"icmp eq i64 %next_ways, {way}")):
                outcomes.append(f"[{code.let(f'call {self._phase(offset)}(ptr %wave, ptr %slot)')}, %{code.label}]")
                code.goto("group_end")
        outcomes.append(f"[%next_outcome, %{code.label}]")
        code.goto("group_end")
        code.place("group_end")
        outcome = code.let(f"phi i64 {', '.join(outcomes)}")
        all_ended = code.let(f"icmp eq i64 {outcome}, {self._all}")
        goes_on = code.let(f"and i1 {all_ended}, {code.let('icmp ult i64 %x, %last_x')}")
        code.do(f"br i1 {goes_on}, label %next_group, label %done")
        code.place("next_group")
        code.do("%next_x = add i64 %x, 1")
        code.goto("wave_loop")
        code.place("done")
        code.do(f"store i64 %x, ptr {code.offset('%wave', Group.x.offset - GROUP_HEADER)}")
        code.do(f"ret i64 {outcome}")
        return code


class InPhase(_EachWave):
    """It is given the state of the workgroup's first wave, and the slot of the kernel's start."""

    def __init__(self, name: str, job: RegionJob) -> None:
        super().__init__(name, job)
        self.head = f"define internal {self._phase(job.offset)}(ptr %first, ptr %slot) {ATTRIBUTES} {ALIGNED_STACK} {{"
        self.wave = Value(node(Op.HOISTED, "i64", attr="%state"), U64)

    def begin(self, top: Level) -> Level:
        if self._is_observed:  # this is how the observer learns of a barrier
            barriers = named(top.code.let("ptrtoint ptr %first to i64"), U64) - GROUP_HEADER + Group.barriers.offset
            exits.add_to(top, barriers, U64(1))
        code = self._loop_head(top, "top")
        code.do("%wave = phi ptr [%first, %top], [%successor, %next_wave]")
        code.do(f"%successor = getelementptr i8, ptr %wave, i64 {self._wave_bytes}")
        code.do("%state = ptrtoint ptr %wave to i64")
        return top.inner(code)

    def leaf(self, n: Node, chunk: int) -> Node:
        return in_state(super().leaf(n, chunk), chunk)

    def finish(self, top: Level) -> Code:
        top.code.goto("wave_loop")
        code = self._loop_end(top)
        for offset, way in self._ways.items():
            with code.leaving_if(code.let(f"icmp eq i64 %next_ways, {way}")):
                code.do(f"ret i64 {code.let(f'musttail call {self._phase(offset)}(ptr %first, ptr %slot)')}")
        code.do("ret i64 %next_outcome")
        return code
