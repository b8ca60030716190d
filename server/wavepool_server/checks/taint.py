"""Follows suspect values through registers, so that a checker can report only those that are used.

A checker *labels* a lane of an instruction's result. The label goes wherever the value does, and with whatever is
computed from it, until a select or a mask discards it, or until it is *used*: stored outside the stack, or made to
decide an address or a branch. Only a wave that holds a label is followed. When in doubt a label is dropped, which can
only hide a finding.
"""

import ctypes
import enum
import re
from collections.abc import Iterator, Sequence
from ctypes import c_uint32, c_uint64

from ..ir import graph
from ..ir.graph import Node
from ..ir.ops import Op
from ..ir.values import I32, U32, U64, Operand, Value, select
from ..isa import registry
from ..isa.block import EXEC, SCC, VCC, Block, Mode, Space
from ..isa.instruction import Instruction
from ..translator import tracing
from ..translator.rewrite.narrowing import Narrower
from ..translator.runtime.routines import Record
from ..translator.tracing import Kind
from .checker import Checker, Finding, Geometry, callback
from .native import Cells, Native
from .records import MAX_CHECKERS, MAX_LANES, STEP_NUMBER_BITS, Access, Event, How, words
from .sites import SCALAR_BASE, Site, may_be_in, registers

# After the machine's registers come the dwords that an instruction has brought in, and its results before they are
# written. A label on the first of the former goes to all the results of an instruction that is not a load.
INCOMING, _RESULTS, _TEMPORARIES = SCALAR_BASE + SCC + 1, SCALAR_BASE + SCC + 17, 16
_REGISTERS = _RESULTS + _TEMPORARIES
_ROW_BYTES = 4 * MAX_LANES

# A label: the lane, the step, the checker, and two flags that last as long as the value is only copied. PADDING may be
# stored. So may a COMPONENT of a vector, together with others that have no label, which is how compilers set those.
_STEP_SHIFT = 6
_CHECKER_SHIFT = _STEP_SHIFT + STEP_NUMBER_BITS
PADDING, COMPONENT = 1 << 31, 1 << 30
DETAILS, _ORIGINS = 6, 8
_ACCUMULATES = re.compile(r"mac_|dot\d(ac)?c_|addk_|mulk_|swap")


class Origin(ctypes.Structure):
    """What a checker said of the lanes that it last labelled at one step."""

    _fields_ = [*words("step"), ("details", c_uint32 * DETAILS * MAX_LANES)]


class Registers(ctypes.Structure):
    """One for each wave. The labels of what it has put on its stack follow."""

    _fields_ = [
        ("lanes", c_uint64 * (_REGISTERS + 7 & ~7)),  # that have a label
        ("labels", c_uint32 * MAX_LANES * _REGISTERS),
        ("origins", Origin * _ORIGINS),
    ]


class Action(enum.IntEnum):
    JOIN = 0  # a source's labels go to a result
    MOVE = 1  # from the lanes that the trace names
    USE = 2
    CONSUME = 3  # as USE, for an instruction that labels cannot be followed through
    WRITE = 4  # a result goes to a register, in the active lanes
    REPLACE = 5  # in all lanes


class Filter(enum.IntFlag):
    """Which lanes of a source count. The offset in the trace of what decides that comes with it."""

    NONE = 0
    WHERE = 1  # a row of sign masks
    SCALAR = 2  # or else a scalar
    INVERTED = 4
    ACTIVE = 8
    COPY = 16  # the value is unchanged, so padding stays padding


class Operation(ctypes.Structure):
    _fields_ = [(name, c_uint32) for name in ("action", "target", "source", "filter", "offset")]


class Flow(ctypes.Structure):
    """Of a step: the operations before its accesses end at `middle`. `stored` has the sources of what it stores."""

    _fields_ = [*words("start middle end"), ("stored", c_uint32 * _TEMPORARIES)]


class LabellingChecker(Checker):
    """One that labels values."""

    @classmethod
    def on_lost(cls, n: Native, label: Value, lane: Value) -> None:
        """A value has gone where it cannot be followed: into a matrix product, or to lanes that are not traced."""
        cls.on_use(n, label, lane)

    @classmethod
    def on_use(cls, n: Native, label: Value, lane: Value) -> None:
        n.report(cls.used, label >> _STEP_SHIFT & (1 << STEP_NUMBER_BITS) - 1, 0, label, Taint.origin(n, label))

    @callback
    def used(self, event: Event, number: int, _: int, label: int, origin_at: int) -> Finding | None:
        lane, origin = label % MAX_LANES, Origin.from_address(origin_at)
        details = list(origin.details[lane]) if origin.step == number else None
        finding = self.explain(self.services.sites.by_number[number], details, event)
        if finding and finding.other_pc is None and event.pc != finding.pc:
            finding = finding._replace(other_pc=event.pc, other="the value is used")
        return finding and finding._replace(lane=lane)

    def explain(self, site: Site, details: Sequence[int] | None, event: Event) -> Finding | None:
        """`details` are those given to `Taint.label`, unless later labels have pushed them out."""
        raise NotImplementedError


class Taint(Checker):
    name = "taint"
    probes = (tracing.ACCESSES, tracing.CHOICES)

    class WaveState(ctypes.Structure):
        _fields_ = words("ready spilled origins_taken")

    @classmethod
    def area_bytes(cls, geometry: Geometry) -> int:
        return geometry.waves * (ctypes.sizeof(Registers) + geometry.width * geometry.scratch_bytes + 64)

    @classmethod
    def label(cls, n: Native, word: Operand, lane: Value, details: Sequence[Value] = (), flags: Operand = 0) -> None:
        """For the checker that `n` is of: label one lane of a dword that the current instruction brings in."""
        f, own, number = n.f, n.of(cls), n.step.number
        label = lane | number << _STEP_SHIFT | n.index << _CHECKER_SHIFT
        own.call(cls._set_label, INCOMING + (U64(word) & _TEMPORARIES - 1), lane, label | flags)
        origin = f.record(Origin, own.call(cls._claim_origin, number))
        for index, detail in enumerate(details):
            f.store(origin.at("details") + 4 * (DETAILS * lane + index), detail, U32)

    @classmethod
    def origin(cls, n: Native, label: Value) -> Value:
        """Another step's, if later labels have pushed its own out."""
        return n.of(cls).call(cls._find_origin, label >> _STEP_SHIFT & (1 << STEP_NUMBER_BITS) - 1)

    @staticmethod
    def _find_origin(n: Native, step: Value) -> Value:
        with n.f.each(_ORIGINS) as index:
            n.f.finish(_origin(n, index).address, _origin(n, index).step == step)
        return _origin(n, n.wave_state.origins_taken & _ORIGINS - 1).address

    @classmethod
    def _claim_origin(cls, n: Native, step: Value) -> Value:
        origin = n.f.record(Origin, n.call(cls._find_origin, step))
        with n.f.when(origin.step != step):
            origin.step = step
            n.wave_state.origins_taken += 1
        return origin.address

    @classmethod
    def _set_label(cls, n: Native, register: Value, lane: Value, label: Value) -> None:
        with n.f.when(n.wave_state.ready == 0):
            n.wave_state.ready = 1
            n.zero(_start(n), Registers.lanes.size)
            with n.f.each(_ORIGINS) as index:
                _origin(n, index).step = 0
        n.f.store(_labels(n, register) + 4 * lane, label, U32)
        _set_lanes(n, register, _lanes(n, register) | U64(1) << lane)

    @classmethod
    def before_step(cls, n: Native) -> None:
        flow = n.f.record(Flow, cls._flow(n))
        n.call(cls._run, flow.start, flow.middle)

    @classmethod
    def after_step(cls, n: Native) -> None:
        flow = n.f.record(Flow, cls._flow(n))
        n.call(cls._run, flow.middle, flow.end)
        with n.f.when(n.step.noted | n.step.access_count != 0), n.f.each(_TEMPORARIES) as index:
            _set_lanes(n, INCOMING + index, U64(0))

    @classmethod
    def _flow(cls, n: Native) -> Value:
        with n.f.when(n.step.flow == 0, rarely=True):
            n.tell(cls.describe)
        n.f.finish(0, n.step.flow == 0)
        return U64(n.step.flow)

    @classmethod
    def _run(cls, n: Native, start: Value, end: Value) -> None:
        f, event = n.f, n.event
        with f.each(end - start, ctypes.sizeof(Operation)) as at, f.block() as done:
            operation = f.record(Operation, start + at)
            action, target, source = operation.action, operation.target, operation.source
            labelled = _lanes(n, source)
            with f.when(action >= Action.WRITE):
                kept = _lanes(n, target) & select(action == Action.WRITE, ~event.exec, 0)
                done(labelled | _lanes(n, target) == 0)
                _copy_labels(n, target, source, labelled, U32(-1))
                _set_lanes(n, target, kept | labelled)
                _set_lanes(n, source, U64(0))
                done()
            done(labelled == 0)
            with f.when(action == Action.JOIN):
                lanes = labelled & cls._filter(n, operation.filter, event.trace + operation.offset)
                _copy_labels(
                    n,
                    target,
                    source,
                    lanes,
                    select(operation.filter & int(Filter.COPY) != 0, -1, ~(PADDING | COMPONENT)),
                )
                _set_lanes(n, target, _lanes(n, target) | lanes)
                done()
            with f.when(action == Action.MOVE), f.each_bit(event.exec) as lane:
                other = n.lane_of(event.trace + operation.offset, lane).to(U64) & MAX_LANES - 1
                with f.when((labelled & event.exec) >> other & 1 != 0):
                    n.call(cls._set_label, target, lane, n.lane_of(_labels(n, source), other))
            with f.when(action != Action.MOVE):
                n.call(cls._use, source, labelled & event.exec, action == Action.CONSUME, PADDING)

    @staticmethod
    def _filter(n: Native, filter: Value, at: Value) -> Value:
        f, lanes = n.f, n.f.variable(-1)
        with f.when(filter & int(Filter.WHERE) != 0):
            lanes.value = n.lanes_where(n.event.exec, at, lambda row: row.view(I32) < 0)
        with f.when(filter & int(Filter.SCALAR) != 0):
            lanes.value = f.load(at)
        chosen = select(filter & int(Filter.INVERTED) != 0, ~lanes.value, lanes.value)
        return chosen & select(filter & int(Filter.ACTIVE) != 0, n.event.exec, -1)

    @classmethod
    def _use(cls, n: Native, register: Value, lanes: Value, consumed: Value, exempt: Value) -> None:
        f = n.f
        with f.each_bit(lanes) as lane:
            label = n.lane_of(_labels(n, register), lane).to(U64)
            whose = select(label & exempt != 0, MAX_CHECKERS, label >> _CHECKER_SHIFT & MAX_CHECKERS - 1)
            for index, checker in enumerate(n.layout.checkers):
                if issubclass(checker, LabellingChecker):
                    for hook, condition in ((checker.on_use, consumed == 0), (checker.on_lost, consumed != 0)):
                        with f.when((whose == index) & condition):
                            hook(n.of(checker), label, lane)

    @classmethod
    def on_access(cls, n: Native) -> None:
        f, event = n.f, n.event
        stepping, stores = n.wave.stepping != 0, n.is_a(How.WRITES) & ~n.is_a(How.ATOMIC)
        f.finish(0, ~stepping & (n.wave_state.spilled == 0))
        on_stack = event.space == Space.SCRATCH

        def source_of(skip: Value) -> Value:
            word = n.access.word + (skip >> 2) & _TEMPORARIES - 1
            return f.load(f.record(Flow, n.step.flow).at("stored") + 4 * word, U32).to(U64)

        with f.when(stepping & stores & (n.step.flow != 0)):
            some, every = f.variable(), f.variable(-1)
            with f.each(event.size, 4) as skip:
                some.value |= _lanes(n, source_of(skip))
                every.value &= _lanes(n, source_of(skip))
            with f.when(~on_stack), f.each(event.size, 4) as skip:
                lanes = _lanes(n, source := source_of(skip)) & event.lanes
                n.call(cls._use, source, lanes & every.value, 0, PADDING)
                n.call(cls._use, source, lanes & ~every.value, 0, PADDING | COMPONENT)
            with f.when(on_stack & (some.value & event.lanes != 0) & (n.wave_state.spilled == 0)):
                n.wave_state.spilled = 1
                n.zero(_stack(n), event.width * n.wave.scratch_bytes)
        f.finish(0, ~on_stack | (n.wave_state.spilled == 0))
        for row in n.rows():
            word, cells = (
                n.access.word + (row.skip >> 2) & _TEMPORARIES - 1,
                Cells(f, _stack(n), 0, row.offsets, row.lanes),
            )
            with f.when(n.is_a(How.WRITES)):
                cells.store(0, U32(0))
                with f.when(stepping & stores & (n.step.flow != 0)):
                    source = source_of(row.skip)
                    # A narrow store's label goes to the whole dword, so padding must not pass its own on.
                    labels = f.load_row(_labels(n, source) + 4 * row.first)
                    kept = (row.bytes == 15) | (labels & (PADDING | COMPONENT) == 0)
                    cells.store(0, labels, f.lanes(_lanes(n, source) >> row.first) & kept)
            with f.when(~n.is_a(How.WRITES)):
                labels = cells.load()
                labels_at = n.on_stack(labels)
                with f.each_bit(f.bits(labels != 0)) as lane:
                    n.call(cls._set_label, INCOMING + word, row.first + lane, n.lane_of(labels_at, lane))

    def wants(self, site: Site, access: Access) -> bool:
        return may_be_in(site, access, Space.SCRATCH)

    @callback
    def describe(self, event: Event) -> None:
        site = self.services.site(event)
        before, after = (list(each) for each in (_uses(site), _results(site)))
        operations = (Operation * (len(before) + len(after)))(*before, *after)
        start, size = ctypes.addressof(operations), ctypes.sizeof(Operation)
        flow = Flow(start, start + len(before) * size, start + len(operations) * size)
        stored = [*site.registers("data"), *site.registers("data1")][:_TEMPORARIES]
        flow.stored[:] = [*stored, *range(INCOMING + len(stored), _RESULTS)]
        site.kept += [operations, flow]
        site.step.flow = ctypes.addressof(flow)


def _start(n: Native) -> Value:
    return n.area + n.event.number * (n.event.width * n.wave.scratch_bytes + (ctypes.sizeof(Registers) + 64))


def _origin(n: Native, index: Value) -> Record:
    return n.f.record(Origin, _start(n) + Registers.origins.offset + index * ctypes.sizeof(Origin))


def _stack(n: Native) -> Value:
    return _start(n) + ctypes.sizeof(Registers)


def _lanes(n: Native, register: Value) -> Value:
    return n.f.load(_start(n) + 8 * register)


def _labels(n: Native, register: Value) -> Value:
    return _start(n) + Registers.labels.offset + _ROW_BYTES * register


def _set_lanes(n: Native, register: Value, lanes: Value) -> None:
    """A wave steps while any register has a label."""
    n.wave.stepping += (lanes != 0).to(U64) - (_lanes(n, register) != 0).to(U64)
    n.f.store(_start(n) + 8 * register, lanes)


def _copy_labels(n: Native, target: Value, source: Value, lanes: Value, keep: Value) -> None:
    f, to, start = n.f, _labels(n, target), _labels(n, source)
    with n.chunks(lanes) as (first, bits):
        f.store_row(
            to + 4 * first, select(f.lanes(bits), f.load_row(start + 4 * first) & keep, f.load_row(to + 4 * first))
        )


# What each instruction does with labels.


def _uses(site: Site) -> Iterator[Operation]:
    accesses = [entry.kind for entry in site.entries if entry.kind <= Kind.EXCHANGE]
    roles = ["addr", "saddr", "base", "soffset", "resource"] if accesses else []
    roles += ["data", "data1"] if max(accesses, default=0) >= Kind.ATOMIC else []
    return (Operation(Action.USE, 0, register) for role in roles for register in site.registers(role))


def _results(site: Site) -> Iterator[Operation]:
    if site.step.access_count:
        destination = site.registers("vdst")[:_TEMPORARIES]
        for word, register in enumerate(destination):
            yield Operation(Action.JOIN, _RESULTS, INCOMING + word, Filter.COPY)
            yield Operation(Action.WRITE if register < SCALAR_BASE else Action.REPLACE, register, _RESULTS)
        return
    choices = [entry.fields for entry in site.entries if entry.kind == Kind.CHOICE]
    writes: list[Operation] = []
    for part in site.shape.parts or (site.shape,):
        instruction = site.instruction._replace(shape=part)
        fields = choices.pop(0) if choices and re.search("cndmask|cselect|^s_(and|or)", part.mnemonic) else ()
        for target, joins in _Analysis(site, instruction, fields).results():
            if target is None:
                yield from joins
            elif len(writes) < _TEMPORARIES:
                for join in joins:
                    join.target = _RESULTS + len(writes)
                    yield join
                action = Action.WRITE if target < SCALAR_BASE else Action.REPLACE
                writes.append(Operation(action, target, _RESULTS + len(writes)))
            else:
                writes.append(Operation(Action.WRITE, register, _RESULTS))  # which by then has no labels
    yield from writes


class _Analysis:
    """Reads off an instruction's meaning which registers each of its results depends on."""

    def __init__(self, site: Site, instruction: Instruction, choice: Sequence[int]) -> None:
        self._site, self._instruction, self._shape, self._choice = site, instruction, instruction.shape, choice
        shape, program = self._shape, site.code.program
        graph.forget()
        self._block = Block(program.target, program.wave_size, Mode())
        registry.execute(self._block, shape, [U32(number) for number in instruction.numbers])
        self._block.retire()
        self._narrow = Narrower()
        self._active = Filter.NONE if shape.encoding.startswith("so") else Filter.ACTIVE
        # What a partial write keeps of its destination is mostly stale, so it does not count.
        roles = [
            each for each in shape.operands if each.role not in ("vdst", "sdst") or _ACCUMULATES.search(shape.mnemonic)
        ]
        self._sources = {register for operand in roles for register in registers(instruction, operand)}
        self._sources |= {SCALAR_BASE + register for register in (VCC, VCC + 1, SCC)}

    def results(self) -> Iterator[tuple[int | None, list[Operation]]]:
        """Each register that is written, with the operations that give it its labels; and with None, the uses."""
        block, mnemonic = self._block, self._shape.mnemonic
        if block.exit:
            yield (
                None,
                [Operation(Action.USE, 0, each) for each in self._leaves(block.exit.condition, block.exit.value)[0]],
            )
        written = [(index, each.value, 0) for index, each in block.vectors.items()]
        written += [(index, value, SCALAR_BASE) for index, value in block.scalars.items()]
        if len(written) > 4:  # a matrix product
            yield None, [Operation(Action.CONSUME, 0, each) for each in (*sorted(self._sources), INCOMING)]
        for index, value, base in written:
            if index.op is not Op.CONST or base + index.attr >= INCOMING:
                continue
            register = base + index.attr
            if len(written) > 4 or "writelane" in mnemonic:
                yield register, []
                continue
            own, shared = self._leaves(value)
            source_lane = self._site.entry(Kind.SOURCE_LANE)
            if not source_lane:
                yield None, [Operation(Action.CONSUME, 0, each) for each in shared]
            joins = [self._join(each, value) for each in own if not self._is_ignored(each)]
            joins += [Operation(Action.MOVE, 0, each, 0, source_lane.fields[0]) for each in shared if source_lane]
            if self._site.step.noted:
                joins.append(Operation(Action.JOIN, 0, INCOMING, self._active))
            if register - SCALAR_BASE in (EXEC, EXEC + 1):
                for join in joins:
                    join.target = INCOMING + 1
                yield (
                    None,
                    [
                        *joins,
                        Operation(Action.USE, 0, INCOMING + 1),
                        Operation(Action.REPLACE, INCOMING + 1, INCOMING + 2),
                    ],
                )
            else:
                yield register, joins

    def _operand(self, role: str) -> range:
        return registers(self._instruction, self._shape.operand(role))

    def _is_ignored(self, register: int) -> bool:
        """A division's last instruction replaces the quotient if that is a NaN."""
        return "div_fixup" in self._shape.mnemonic and register not in (*self._operand("src1"), *self._operand("src2"))

    def _join(self, source: int, value: Node) -> Operation:
        filter, offset = self._active, 0
        first, second = source in self._operand("src0"), source in self._operand("src1")
        if value.op in (Op.VGPR, Op.SGPR):
            filter |= Filter.COPY
        elif len(self._choice) == 1 and first != second:
            inverted = first if "cndmask" in self._shape.mnemonic else second
            filter, offset = filter | Filter.WHERE | Filter.COPY | Filter.INVERTED * inverted, self._choice[0]
        elif len(self._choice) == 2 and first != second:
            # One operand's lanes count where the other's do not settle the result alone.
            logic = tracing.MASK_LOGIC.fullmatch(self._shape.mnemonic)
            assert logic
            inverted = (logic["op"] == "or") != bool(logic["negated"] and first)
            filter, offset = filter | Filter.SCALAR | Filter.INVERTED * inverted, self._choice[first]
        return Operation(Action.JOIN, 0, source, filter, offset)

    def _leaves(self, *values: Node) -> tuple[list[int], list[int]]:
        """The registers that values come from: in the same lane, and in others."""
        found: tuple[set[int], set[int]] = (set(), set())
        pending, seen = [(self._narrow(value), False) for value in values], set()
        while pending:
            n, shared = item = pending.pop()
            if item in seen:
                continue
            seen.add(item)
            if n.op in (Op.VGPR, Op.SGPR) and n.args[0].op is Op.CONST:
                found[shared].add(n.args[0].attr + SCALAR_BASE * (n.op is Op.SGPR))
            else:
                pending += [(argument, shared or n.op is Op.SHARE) for argument in n.args]
        return sorted(found[0] & self._sources), sorted(found[1] & self._sources)
