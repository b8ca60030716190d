"""Builds a region from blocks of GPU code, on the strength of their profile."""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import NamedTuple

from ...ir import graph
from ...ir.graph import Node, constant
from ...ir.ops import Op
from ...ir.region import (
    EXECUTED,
    FIRST_VECTOR,
    FUEL,
    BasicBlock,
    Branch,
    Checkpoint,
    Commit,
    Ending,
    Exit,
    Guard,
    Jump,
    Loop,
    Observation,
    Region,
)
from ...isa import targets
from ...isa.block import Stop
from ..analysis import liveness, masks
from ..analysis.liveness import Live
from ..analysis.passes import may_overlap
from ..jobs import Activity, RegionJob, Seen
from ..rewrite import choices
from ..rewrite.folding import is_constant, negate
from ..tracing import PRECISE, Trace
from . import arrays, control, indexing, loops, steps, windows
from .lifting import Lifter, Meaning
from .registers import Registers, is_live, written_by
from .skips import FEW, SOME, Skips

_MOST_UNTOLD = 8 << 10  # bytes of trace, whose values are held until the next commit


class _Arrival(NamedTuple):
    source: BasicBlock
    registers: Registers
    jump: Jump | None  # None if the source has not been ended, and so could simply go on


def build(job: RegionJob, registers: Mapping[int, Node], known: Mapping[int, Node]) -> Region:
    """`registers` are those that are not in the wave's state on entry, and `known` the values of some that are."""
    first = Registers(job.variant.wave_size, {EXECUTED: constant("i32", 0), **registers}, known=known)
    builder = _Builder(job)
    region = builder.build(first.copy())
    one_way = choices.worth_assuming(region, builder.masked_choices)
    return _Builder(job, one_way).build(first) if one_way else region


def _in_lanes(condition: Node, mask: Node) -> Node:
    return graph.binary(Op.AND, condition, masks.lanes(mask)) if condition.varying else condition


def _has_mask_bits(lanes: Node) -> bool:
    return lanes.op is Op.LANE_BIT or (lanes.op in (Op.AND, Op.OR, Op.XOR) and any(map(_has_mask_bits, lanes.args)))


def _observation(mask: Node, stretch: Trace) -> Observation:
    rows, scalars = stretch.rows, stretch.scalars
    places = [offset for offset, _ in rows], [offset for offset, _ in scalars]
    values = [mask, *(n for _, n in rows + scalars)]
    return Observation(values, stretch.start, *places, stretch.size, stretch.addresses, stretch.table)


class _Builder:
    def __init__(self, job: RegionJob, one_way: Container[int] = ()) -> None:
        """The selects at the offsets of `one_way` are assumed to go as they have been seen to."""
        self._one_way = one_way
        self.masked_choices: dict[int, Node] = {}  # by offset, as in `Lifter`
        self._job, self._target = job, targets.target(job.variant.target)
        keeps_all = PRECISE in job.variant.probes
        self._region = Region(job.variant.wave_size, hopeful=job.hopeful, wary=job.wary, keeps_all=keeps_all)
        self._probes = () if keeps_all else job.variant.probes
        self._live = {offset: liveness.EVERYTHING if keeps_all else live for offset, live in job.live}
        self._steps = {block.offset: steps.of_block(job.variant, block, all_live=keeps_all) for block in job.blocks}
        self._stops = {each.offset: self._steps[each.offset][-1].offset for each in job.blocks if not each.successors}
        self._successors = {block.offset: block.successors for block in job.blocks}
        self._control = control.analyse(self._successors)
        self._any_lanes = self._unforeseeable()  # the blocks in which nothing is expected of EXEC
        self._arrivals: dict[int, list[_Arrival]] = {}
        self._loops: dict[int, Loop] = {}  # by header
        self._headers: dict[int, tuple[BasicBlock, list[int]]] = {}  # with the register of each phi
        self._exec_guards: dict[int, Guard] = {}  # by header: that EXEC is as it was on entry
        self._traced_until = 0
        plain = self._steps.keys() - self._stops.keys() - self._control.loops.keys()
        self._skips = Skips(self._target, {offset: self._steps[offset] for offset in plain}, self._successors)
        self._region.indexable = self._find_indexable()

    def build(self, registers: Registers) -> Region:
        entry = self._new_block(None, None)
        registers.indexable = self._region.indexable
        constants = [each for each in self._job.constants if each[0] not in registers.indexable]
        self._checkpoint(entry, registers, 0, self._live[0])
        for register, value in constants:
            differs = graph.compare("ne", registers[register], constant("i32", value))
            entry.body.append(Guard([negate(_in_lanes(differs, registers.exec))]))
        known = {n: value for n, value in registers.known.items() if n not in registers.indexable}
        registers.known = known | {n: constant("i32", value) for n, value in constants}
        self._arrivals[0] = [_Arrival(entry, registers, None)]
        for offset in self._control.order:
            if arrivals := self._arrivals.pop(offset, None):
                for some in [[each] for each in arrivals] if self._is_worth_copying(offset, arrivals) else [arrivals]:
                    self._run(offset, *self._enter(offset, some))
        incoming = self._region.incoming() if self._headers else {}
        for offset, (header, _) in self._headers.items():
            loops.settle_exec(
                header, incoming, self._live[offset], self._exec_guards.get(offset), self._region.wave_size
            )
        return self._region

    def _find_indexable(self) -> frozenset[int]:
        unknown = Registers(self._region.wave_size, {})
        relative = (step for own in self._steps.values() for step in own if step.indexes)
        meanings = (Meaning(self._target, step.mode, unknown, step.instruction) for step in relative)
        return frozenset(n for each in meanings for index in arrays.indices(each) for n in arrays.reach(index))

    def _unforeseeable(self) -> set[int]:
        """Masks cost little in a loop that leaves memory alone, and early waves say little of how later ones diverge.
        The same goes for the short blocks after it, which sort the lanes by where they left."""
        plain = {block for block, own in self._steps.items() if not any(step.usage.accesses for step in own)}
        found = {block for loop in self._control.loops.values() if loop <= plain for block in loop}
        short = {block for block in plain if len(self._steps[block]) <= SOME}
        for block in self._control.order:
            if block in found:
                found.update(short.intersection(self._successors[block]))
        return found

    def _is_worth_copying(self, offset: int, arrivals: list[_Arrival]) -> bool:
        """Compilers send a `break` through the block that decides whether to go round again. In a copy for each path,
        that is plain from the masks."""
        decides = any(offset in self._control.loops.get(each, ()) for each in self._successors[offset])
        own = self._steps[offset]
        is_short = len(own) <= FEW and not any(step.usage.accesses for step in own)
        return decides and is_short and len(arrivals) == 2 and offset not in self._control.loops

    def _new_block(self, dominator: BasicBlock | None, loop: Loop | None) -> BasicBlock:
        self._region.blocks.append(BasicBlock(len(self._region.blocks), dominator, loop))
        return self._region.blocks[-1]

    @staticmethod
    def _checkpoint(block: BasicBlock, registers: Registers, offset: int, live: Live) -> None:
        written = list(registers.written(live))
        registers.checkpoint = Checkpoint([registers.needed(each, live) for each in written], offset, written)
        block.body.append(registers.checkpoint)

    def _commit(self, block: BasicBlock, registers: Registers) -> None:
        for mask, stretch in registers.untold if self._job.hopeful else ():
            if (made := stretch.without_nans()) is not None:
                block.body.append(Guard([negate(graph.binary(Op.AND, made.node, masks.lanes(mask)))]))
        arrays.Arrays(registers, block.body).store_written()
        told = [_observation(*each) for each in registers.untold if each[1].is_observed]
        block.body += [*told, Commit([])]
        if registers.uncommitted or told:
            registers.checkpoint = None
        registers.uncommitted, registers.untold = frozenset(), ()

    # Joining paths.

    def _loop_around(self, offset: int) -> Loop | None:
        """The innermost that has been entered."""
        around = [header for header in self._loops if offset in self._control.loops[header]]
        return self._loops[around[-1]] if around else None

    def _enter(self, offset: int, arrivals: list[_Arrival]) -> tuple[BasicBlock, Registers]:
        (block, registers, jump), loop = arrivals[0], self._loop_around(offset)
        if len(arrivals) > 1 or jump or block.loop is not loop:
            block, registers = self._merge(arrivals, loop, self._live[offset])
        if offset not in self._control.loops:
            return block, registers
        self._expect_full(offset, block, registers)
        preheader, registers = self._merge([_Arrival(block, registers, None)], loop, self._live[offset])
        self._loops[offset] = Loop(preheader, loop)
        header, live = self._new_block(preheader, self._loops[offset]), self._live[offset]
        written = written_by(step.usage for each in self._control.loops[offset] for step in self._steps[each])
        changing = [each for each in written if is_live(each, live) and each not in registers.indexable]
        self._headers[offset] = header, changing
        preheader.jumps.append(Jump([registers.needed(each, live) for each in changing], header))
        on_entry = registers.exec
        for register in changing:
            header.phis.append(Node(Op.PHI, "i32", (), None, register >= FIRST_VECTOR))
            registers.write(register, header.phis[-1], None)
        self._checkpoint(header, registers, offset, live)
        header.body.append(Guard([graph.compare("sge", registers[FUEL], constant("i32", 0))]))
        if registers.exec is not on_entry and not self._job.wary and self._is_uniform(self._control.loops[offset]):
            self._exec_guards[offset] = Guard([graph.compare("eq", registers.exec, on_entry)])
            header.body.append(self._exec_guards[offset])
            registers.exec = on_entry
        return header, registers

    def _is_uniform(self, loop: set[int]) -> bool:
        """Whether it does not end by running out of lanes. Compilers then restore EXEC within each iteration."""
        taken = {block: self._steps[block][-1].usage.taken_if_idle for block in loop}
        return all(self._successors[block][not way] in loop for block, way in taken.items() if way is not None)

    def _expect_full(self, header: int, block: BasicBlock, registers: Registers) -> None:
        """Before a loop, if it is expected within. The loop may then turn out to keep it so."""
        first = self._steps[header][0]
        if first.seen.activity == Activity.FULL and header not in self._any_lanes and registers.checkpoint:
            self._expect(block, registers, first.seen)

    def _merge(self, arrivals: list[_Arrival], loop: Loop | None, live: Live) -> tuple[BasicBlock, Registers]:
        dominator, states = arrivals[0].source, [arrival.registers for arrival in arrivals]
        for arrival in arrivals:
            dominator = dominator.common_dominator(arrival.source)
        block, jumps = self._new_block(dominator, loop), []
        for source, registers, jump in arrivals:
            if jump is None:
                self._commit(source, registers)
                source.jumps.append(jump := Jump([], block))
            jump.target = block
            jumps.append(jump)
        merged = Registers(self._region.wave_size, {}, known=states[0].known, indexable=self._region.indexable)
        for register in sorted({each for state in states for each in state.written(live)}):
            values = [state.needed(register, live) for state in states]
            if len(set(values)) == 1:
                merged.values[register] = values[0]
                partials = {state.partial.get(register) for state in states}
                if len(partials) == 1 and (partial := partials.pop()):
                    merged.partial[register] = partial
                continue
            block.phis.append(Node(Op.PHI, "i32", (), None, any(value.varying for value in values)))
            merged.values[register] = block.phis[-1]
            for jump, value in zip(jumps, values, strict=True):
                jump.args.append(value)
        # A guard after a loop must not send the wave back into it, or it would come here again and again.
        if all(each.source.loop is loop and each.registers.checkpoint is states[0].checkpoint for each in arrivals):
            block.checkpoint = merged.checkpoint = states[0].checkpoint
        return block, merged

    # Instructions.

    def _run(self, start: int, block: BasicBlock, registers: Registers) -> None:
        for offset, instruction, usage, seen, before, after, mode in self._steps[start]:
            # A side exit could not go on with GPR indexing on, so there is no commit or checkpoint until it is off.
            indexes = (usage.is_relative or indexing.turns_on(instruction)) and not mode.gpr_index
            if indexes and not registers.indexable.isdisjoint(registers.values):
                self._commit(block, registers)
            if seen.window and instruction.shape.operand("resource"):
                if registers.checkpoint is None:
                    self._checkpoint(block, registers, offset, before)
                block.body += windows.expect_descriptor(instruction, registers)
            meaning = Meaning(self._target, mode, registers, instruction, self._probes)
            if usage.sets_mode:  # only that of indexing, and just for now
                meaning.exit = None
            exit, accesses = meaning.exit, [n for n in meaning.effects if n.op is not Op.FENCE]
            if offset == self._stops.get(start):
                why = exit.stop if exit and is_constant(exit.condition, 1) and not meaning.scalars else None
                return self._stop(block, registers, meaning, offset, why, before)
            assert exit is None or exit.kind == "branch", "only the last instruction of a block may leave it"
            loads = {n.attr.space for n in accesses if n.op is Op.LOAD}
            fenced = len(accesses) < len(meaning.effects)
            untold = registers.untold and (fenced or sum(each.size for _, each in registers.untold) > _MOST_UNTOLD)
            if untold or any(fenced or any(may_overlap(a, b) for a in loads) for b in registers.uncommitted):
                self._commit(block, registers)
            if registers.checkpoint is None:
                self._checkpoint(block, registers, offset, before)
            # Where paths join, EXEC is restored before anything uses it, and what it was until then is no matter.
            if start not in self._any_lanes and (exit or usage.reads.active or usage.vector_writes or accesses):
                self._expect(block, registers, seen)
            stretch = self._stretch(registers, meaning, offset)
            lifter = Lifter(meaning, offset, registers, block.body)
            decision = lifter.apply(seen, after, stretch, one_way=offset in self._one_way)
            if lifter.masked_choice:
                self.masked_choices[offset] = lifter.masked_choice
            registers.add(EXECUTED, 1)
            if any(n.op is Op.ATOMIC for n in accesses) and meaning.vectors:
                self._commit(block, registers)  # for its result
            if registers.indexed_stores and (indexing.turns_off(instruction) or not mode.gpr_index):
                self._commit(block, registers)
        following = offset + instruction.size
        if decision:
            self._branch(start, block, registers, following, graph.signed(decision[0]), decision[1])
        else:
            self._go(start, block, registers, following, None)

    def _stretch(self, registers: Registers, meaning: Meaning, offset: int) -> Trace | None:
        """The one that an instruction joins, if the code is observed. It goes on past a branch that is not taken."""
        if not self._probes:
            return None
        mask, last = registers.untold[-1] if registers.untold else (None, None)
        if mask is not registers.exec or offset != self._traced_until or last is None:
            last = Trace(meaning, self._probes, offset)
            registers.untold += ((registers.exec, last),)
        self._traced_until = offset + meaning.size
        return last

    @staticmethod
    def _expect(block: BasicBlock, registers: Registers, seen: Seen) -> None:
        """Guard that EXEC, or its upper part, is as it has nearly always been here, and take that for a constant."""
        mask, activity = registers.exec, seen.activity
        if mask.op is Op.CONST:
            return
        if activity == Activity.MIXED:
            lower = constant(mask.type, (1 << seen.reach) - 1)
            if not masks.implies(mask, lower):
                block.body.append(Guard([graph.compare("ule", mask, lower)]))
                registers.exec = graph.binary(Op.AND, mask, lower)
            return
        registers.exec = wanted = constant(mask.type, -(activity == Activity.FULL))
        lanes = masks.lanes(mask, depth=16)
        if _has_mask_bits(lanes):
            block.body.append(Guard([graph.compare("eq", mask, wanted)]))
        else:
            block.body.append(Guard([lanes if wanted.attr else negate(lanes)]))

    def _stop(
        self, block: BasicBlock, registers: Registers, meaning: Meaning, offset: int, why: Stop | None, live: Live
    ) -> None:
        """Any instruction that leaves, other than these two, is left to its handler."""
        ending = Ending.CONTINUE
        if why in (Stop.END, Stop.BARRIER):
            if stretch := self._stretch(registers, meaning, offset):
                stretch.extend(meaning.trace, Lifter(meaning, offset, registers, block.body))
            ending, offset = Ending.END if why is Stop.END else Ending.BARRIER, offset + meaning.size
            registers.add(EXECUTED, 1)
        self._leave(block, registers, offset, live, ending)

    def _leave(self, block: BasicBlock, registers: Registers, offset: int, live: Live, ending: Ending) -> None:
        self._commit(block, registers)
        written = [EXECUTED] if ending is Ending.END else list(registers.written(live))
        block.body.append(Exit([registers.needed(each, live) for each in written], offset, written, ending))

    # Edges.

    def _branch(
        self, start: int, block: BasicBlock, registers: Registers, following: int, distance: int, taken: Node
    ) -> None:
        mask, end = registers.exec, following + distance
        skips = taken is graph.compare("eq", mask, constant(mask.type, 0)) and taken.op is not Op.CONST
        if skips and not self._probes and (blocks := self._skips.needless(registers, following, end, self._live[end])):
            taken = constant("i1", 0)
            self._any_lanes.update(blocks)  # their profile lacks the waves that skipped them
        paths = [(end, taken), (following, negate(taken))] if distance else [(following, taken)]
        if taken.op is Op.CONST and distance:
            paths = [path for path in paths if not is_constant(path[1], 0)]
        usual = [path for path in paths if path[0] not in self._job.unreached]
        if len(paths) == 2 and len(usual) == 1 and block.loop is None:
            block.body.append(Guard([usual[0][1]]))
            paths = usual
        if len(paths) == 2:
            self._commit(block, registers)
            block.body.append(Branch([taken]))
        for target, _ in paths:
            state, jump = registers.copy(), Jump([], block) if len(paths) == 2 else None
            if target < following:
                state.add(FUEL, distance)
            if jump:
                block.jumps.append(jump)
            self._go(start, block, state, target, jump)

    def _go(self, start: int, block: BasicBlock, registers: Registers, target: int, jump: Jump | None) -> None:
        live, arrival = self._live[target], _Arrival(block, registers, jump)
        if target not in self._steps or (start, target) in self._control.irreducible:
            if jump:
                block, registers = self._merge([arrival], None, live)
            self._leave(block, registers, target, live, Ending.CONTINUE)
        elif target in self._headers:
            header, changing = self._headers[target]
            if jump is None:
                self._commit(block, registers)
                block.jumps.append(jump := Jump([], header))
            jump.target, jump.args = header, [registers.needed(each, live) for each in changing]
        else:
            self._arrivals.setdefault(target, []).append(arrival)
