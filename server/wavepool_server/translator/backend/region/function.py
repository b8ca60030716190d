"""Emits a region's blocks in order, and a side exit for each checkpoint that a guard returns to."""

import enum
from collections.abc import Iterator, Sequence
from functools import cached_property, partial

from ....ir import graph
from ....ir.graph import Node, constant
from ....ir.ops import Op
from ....ir.region import (
    FUEL,
    Assumption,
    BasicBlock,
    Branch,
    Checkpoint,
    Commit,
    Ending,
    Exit,
    Expectation,
    Fence,
    Guard,
    Jump,
    Loop,
    Observation,
    Pass,
    Region,
    Statement,
    Transfer,
)
from ....ir.values import I32
from ....isa.block import Space
from ...analysis.affine import Forms
from ...analysis.uses import outgoing
from ...jobs import RegionJob
from ...rewrite.chunks import Chunks, bits_of
from ...rewrite.folding import all_of, negate
from ...tracing import PRECISE
from ..exits import note_failure
from ..expressions import type_of
from ..frame import Frame
from ..llvm import Code, Module
from .entries import Entry, InSlot
from .guards import Guards
from .leaving import Leaver
from .memory import Memory
from .observer import Observer
from .passes import Passes
from .placement import Level
from .prefetching import Prefetcher
from .workgroups import AtStart, InPhase


class _Varying:
    def __contains__(self, n: object) -> bool:
        return isinstance(n, Node) and n.varying


class _Progress(enum.IntEnum):
    """What a wave may have done since the start of its kernel, by the line that is being emitted."""

    NONE = 0  # in its lanes
    UNSEEN = 1  # nothing that others could see, and every wave comes this way
    ANY = 2


_VARYING = _Varying()
_EARLY = 4  # waves that leave before any work count as one whose work is wasted


def emit(module: Module, name: str, regions: Sequence[tuple[RegionJob, Region]]) -> None:
    """A job's own region, and then its phases."""
    # One wave that fails takes its whole workgroup out of the phases.
    waste = sum(job.instructions for job, _ in regions) * min(len(regions), 2)
    for job, region in regions:
        module.parts.append(_Function(module, _entry(name, job), job, region, waste).text())


def _entry(name: str, job: RegionJob) -> Entry:
    if job.start is None:
        return InSlot(name, debugged=PRECISE in job.variant.probes)
    return InPhase(name, job) if job.offset else AtStart(name, job)


class _Function:
    def __init__(self, module: Module, entry: Entry, job: RegionJob, region: Region, waste: int) -> None:
        """`waste` is about how many instructions a failed guard costs."""
        self._module, self._entry, self._job, self._region, self._waste = module, entry, job, region, waste
        self._frame = Frame(module, [], speculate=True)
        self._top = Level(self._frame, Code(module, "top"), region.wave_size, None, [])
        self._chunks, self._forms = Chunks(region.wave_size, self._leaf), Forms(may_assume=not region.wary)
        self._guards = Guards(self._forms, self._failure)
        prefetcher = Prefetcher(entry.wave, job)
        new_memory = partial(
            Memory, self._top, entry.wave, self._forms, self._guards, prefetcher, hopeful=region.hopeful
        )
        self._memory, self._passes = new_memory(self._chunks), Passes(self._chunks, new_memory)
        self._observer = Observer(entry, self._chunks, self._forms, self._guards)
        self._leaver = Leaver(entry, self._chunks)
        self._outgoing = outgoing(region)
        self._writing = {None, *_loops_that_write(region)}  # where nothing may be read ahead
        self._codes = [self._top.code]
        self._phis = {phi: self._split(phi) for block in region.blocks for phi in block.phis}
        self._incoming: dict[Node, list[str]] = {each: [] for parts in self._phis.values() for each in parts}
        self._last: dict[BasicBlock, Level] = {}  # each block's scope at its end
        self._preheaders: dict[Loop, Level] = {}
        self._checkpoints: dict[Checkpoint, Level] = {}
        self._side_exits: dict[Checkpoint | None, str] = {}
        self._checkpoint: Checkpoint | None = None
        self._assumed: list[Node] = []
        if sizes := [each.size for each in region.statements() if isinstance(each, Observation)]:
            self._frame.reserve_trace(max(sizes))
        self._progress = _Progress.NONE if isinstance(entry, AtStart) else _Progress.ANY

    def _split(self, phi: Node) -> list[Node]:
        return [
            Node(Op.PHI, phi.type, (), phi.attr, phi.varying)
            for _ in self._chunks.numbers[: None if phi.varying else 1]
        ]

    def _leaf(self, n: Node, chunk: int) -> Node:
        if n.op is Op.PHI:
            return self._phis[n][chunk]
        if n.op is Op.CELL:
            return self._passes.cell(n, chunk)
        return self._memory.result(n, chunk) if n.op in (Op.DWORD, Op.RESULT) else self._entry.leaf(n, chunk)

    def _value(self, n: Node, chunk: int = 0) -> Node:
        return self._frame.narrow(self._chunks(n, chunk))

    def text(self) -> str:
        heads = [(block, self._block(block)) for block in self._region.blocks]
        for loop, preheader in self._preheaders.items():
            preheader.code.goto(f"block{loop.preheader.jumps[0].target.number}")
        for block, scope in heads:
            parts = [each for phi in block.phis for each in self._phis[phi]]
            lines = [f"{scope.values[n]} = phi {type_of(n)} {', '.join(self._incoming[n])}" for n in parts]
            scope.code.lines[1:1] = lines
        lines = [line for code in [*self._codes, self._entry.finish(self._top)] if code for line in code.lines]
        return "\n".join([self._entry.head, "entry:", *self._frame.allocas, "br label %top", *lines, "}"])

    def _new_code(self, label: str) -> Code:
        self._codes.append(Code(self._module, label))
        return self._codes[-1]

    # Blocks.

    def _block(self, block: BasicBlock) -> Level:
        if block.dominator is None:
            first = self._entry.begin(self._top)
            self._codes += [first.code] * (first is not self._top)
        else:
            self._progress = _Progress.ANY
            loop, preheaders = block.loop, list[Level]()
            while loop:
                preheaders, loop = [self._preheaders[loop], *preheaders], loop.outer
            preheaders[:0] = [self._entry.hoisted] if self._entry.hoisted else []
            first = self._last[block.dominator].inner(self._new_code(f"block{block.number}"), preheaders)
        for each in (each for phi in block.phis for each in self._phis[phi]):
            first.define(each, self._module.name())
        scope, self._checkpoint = first, block.checkpoint
        scope = self._body(block, scope)
        self._last[block] = scope
        if len(block.jumps) == 1:
            self._hand_on(block, scope)
            jump = block.jumps[0]
            self._pass(scope, jump)
            if jump.target.loop and jump.target.loop.preheader is block:
                self._preheaders[jump.target.loop] = scope  # left open for what is hoisted
            else:
                scope.code.goto(f"block{jump.target.number}")
        return first

    def _body(self, block: BasicBlock, scope: Level) -> Level:
        """A commit may be put off until the next. Guards then go back to the checkpoint before it."""
        runs: list[list[Statement]] = [[]]
        for statement in block.body:
            runs[-1].append(statement)
            if isinstance(statement, Commit):
                runs.append([])
        self._memory.plan(_transfers(runs[0]), in_loop=block.loop is not None)
        for run, following in zip(runs, [*runs[1:], []], strict=True):
            has_waited = self._memory.has_stores
            for statement in run:
                if isinstance(statement, Commit) and self._may_wait(following):
                    continue
                if not (has_waited and isinstance(statement, Checkpoint)):
                    scope = self._statement(block, scope, statement)
            self._memory.plan(_transfers(following), in_loop=block.loop is not None)
        return scope

    def _may_wait(self, following: list[Statement]) -> bool:
        plain = not any(isinstance(each, Fence | Observation | Branch | Exit) for each in following)
        return (
            self._region.hopeful
            and plain
            and not self._observer.untold
            and self._memory.may_pass_stores(_transfers(following))
        )

    def _statement(self, block: BasicBlock, scope: Level, statement: Statement) -> Level:
        match statement:
            case Checkpoint():
                self._checkpoint, self._checkpoints[statement] = statement, scope
                return scope.inner()
            case Guard(args=[condition]):
                self._guards.now(scope, self._guards.reduced(self._chunks.all(condition)))
            case Assumption(args=[seldom, lanes]):
                self._assumed.append(graph.binary(Op.AND, seldom.args[0], lanes))
            case Expectation(args=[holds]):
                self._assumed.append(negate(holds))
            case Pass():
                self._reach(_Progress.UNSEEN)
                self._passes.emit(scope, statement, partial(self._outermost, scope))
            case Transfer():
                if statement.result.varying:
                    self._reach(_Progress.UNSEEN)
                if block.loop in self._writing or not self._memory.read_ahead(scope, statement):
                    self._memory.prepare(scope, statement, partial(self._outermost, scope))
                if statement.op is not Op.LOAD:
                    self._reach(_Progress.ANY)
            case Observation():
                self._observer.prepare(statement)
            case Commit():
                self._commit(block, scope, statement)
            case Fence():
                scope.code.do(f"fence {statement.ordering}")
                self._reach(_Progress.ANY)
            case Exit():
                if statement.offset in self._job.unreached:
                    note_failure(scope, self._waste)
                self._leaver.leave(scope, statement, statement.ending, self._memory.leave_loads())
            case Branch(args=[condition]):
                self._branch(block, scope, self._value(condition))
        return scope

    def _reach(self, progress: _Progress) -> None:
        self._progress = max(self._progress, progress)

    def _compute(self, scope: Level, values: list[list[Node]]) -> None:
        """`values` has those of each chunk."""
        for n in scope.schedule(values):
            scope(n)

    def _commit(self, block: BasicBlock, scope: Level, commit: Commit) -> None:
        self._reach(_Progress.UNSEEN)
        ending = block.body[-1] if commit in block.body[-2:] else None
        # What the block hands on is computed beside the guards, while their common operands are still in registers.
        wanted = self._handed_on(block) if self._assumed and (ending is commit or isinstance(ending, Branch)) else []
        self._guards.settle(scope)
        numbers, assumed, self._assumed = self._chunks.numbers, list(dict.fromkeys(self._assumed)), []
        holds = [[all_of([negate(self._value(n, chunk)) for n in assumed], constant("i1", 1))] for chunk in numbers]
        self._compute(
            scope, [[*holds[chunk], *self._memory.data(chunk), *self._share(wanted, chunk)] for chunk in numbers]
        )
        self._guards.now(scope, (each for (each,) in holds))
        self._memory.settle(scope)
        # Or else loads go straight to the wave's registers.
        if self._memory.has_stores or self._observer.untold or not isinstance(ending, Exit):
            self._memory.commit(scope)
        if self._observer.untold:
            self._reach(_Progress.ANY)
        self._observer.tell(scope)

    def _handed_on(self, block: BasicBlock) -> list[Node]:
        """What later blocks need. An affine value may only be needed as an address, and so is left."""
        values = [n for n in self._outgoing.get(block, ()) if not (n.varying and self._forms(self._chunks(n)))]
        values += [n for jump in block.jumps if not _leaves_loop(block, jump) for n in jump.args]
        return values + (block.body[-1].args if block.body and isinstance(block.body[-1], Branch) else [])

    def _share(self, values: list[Node], chunk: int) -> list[Node]:
        """A chunk's share of the work on some values: its lanes of those that vary, and its bits of their ballots."""
        scalar = graph.walk((n for n in values if not n.varying), _VARYING)
        ballots = [n for n in scalar if n.op is Op.BALLOT and not self._chunks.without_lanes(n)]
        bits = [bits_of(self._value(n.args[0], chunk)) for n in ballots]
        return [*bits, *(self._value(n, chunk) for n in values if n.varying)]

    def _hand_on(self, block: BasicBlock, scope: Level) -> None:
        values = self._handed_on(block)
        # If the other way leaves the loop, going on with each chunk while it is in registers saves spilling them all.
        onward = [jump.target for jump in block.jumps if not _leads_out(block, jump)]
        if len(block.jumps) == 2 and len(onward) == 1 and _only_computes(block, onward[0]):
            values += [n for n in self._handed_on(onward[0]) if n.varying]
        self._compute(scope, [self._share(values, chunk) for chunk in self._chunks.numbers])
        scope.interleave([[self._value(n) for n in values if not n.varying]])

    def _branch(self, block: BasicBlock, scope: Level, condition: Node) -> None:
        self._hand_on(block, scope)
        labels = [self._module.name("b") for _ in block.jumps]
        scope.code.do(f"br i1 {scope(condition)}, label %{labels[0]}, label %{labels[1]}")
        for jump, label in zip(block.jumps, labels, strict=True):
            edge = scope.inner(self._new_code(label))
            self._pass(edge, jump)
            edge.code.goto(f"block{jump.target.number}")

    def _pass(self, scope: Level, jump: Jump) -> None:
        for phi, value in zip(jump.target.phis, jump.args, strict=True):
            for chunk, part in enumerate(self._phis[phi]):
                given = self._value(value, chunk)
                name = scope.vector(given) if phi.varying else scope(given)
                self._incoming[part].append(f"[{name}, %{scope.code.label}]")

    # Leaving.

    def _outermost(self, scope: Level, n: Node) -> Level | None:
        """Waves run in any order, so all may as well make a load or a test before any stores."""
        return self._entry.hoisted if self._progress < _Progress.ANY and scope.depth_of(n) == 0 else None

    def _failure(self, scope: Level, condition: Node) -> tuple[Level, str]:
        outermost = self._outermost(scope, condition)
        if self._progress is _Progress.NONE and not outermost:
            return scope, self._early_exit
        checkpoint = None if outermost else self._checkpoint
        if checkpoint not in self._side_exits:
            code = self._new_code(self._module.name("exit"))
            self._side_exits[checkpoint] = code.label
            if checkpoint is None:
                note_failure(self._top.inner(code), self._waste)
                code.do("ret i64 0")
            else:
                self._side_exit(self._checkpoints[checkpoint].inner(code, []), checkpoint)
        return outermost or scope, self._side_exits[checkpoint]

    @cached_property
    def _early_exit(self) -> str:
        """For a wave that has hardly begun, as at the edge of a grid. It wastes little, so more such are tolerated."""
        scope = self._top.inner(self._new_code(self._module.name("exit")), [])
        self._leave_unstarted(scope, self._waste // _EARLY)
        return scope.code.label

    def _leave_unstarted(self, scope: Level, wasted: int) -> None:
        assert isinstance(self._entry, AtStart)
        note_failure(scope, wasted)
        self._entry.leave_unstarted(scope)

    def _side_exit(self, scope: Level, checkpoint: Checkpoint) -> None:
        if isinstance(self._entry, AtStart) and checkpoint is self._region.blocks[0].body[0]:
            return self._leave_unstarted(scope, self._waste)
        onward = scope.code.fresh()
        scope.code.require(scope((self._leaver.scalar(scope, checkpoint, FUEL).view(I32) >= 0).node), onward, "")
        note_failure(scope.inner(), self._waste)
        scope.code.goto(onward)
        scope.code.place(onward)
        self._leaver.leave(scope, checkpoint, Ending.CONTINUE)


def _transfers(statements: list[Statement]) -> list[Transfer]:
    return [each for each in statements if isinstance(each, Transfer)]


def _loops_that_write(region: Region) -> Iterator[Loop]:
    """Or that have fences, and so may wait for others to write."""
    for block in region.blocks:
        stores = (each for each in block.body if isinstance(each, Transfer) and each.op is not Op.LOAD)
        if any(each.space <= Space.FLAT for each in stores) or any(isinstance(each, Fence) for each in block.body):
            loop = block.loop
            while loop:
                yield loop
                loop = loop.outer


def _leads_out(block: BasicBlock, jump: Jump) -> bool:
    target = jump.target
    return _leaves_loop(block, jump) or (len(target.jumps) == 1 and _leaves_loop(target, target.jumps[0]))


def _only_computes(block: BasicBlock, successor: BasicBlock) -> bool:
    """And from values that the block has."""
    plain = all(isinstance(each, Commit | Branch) for each in successor.body)
    return plain and successor.dominator is block and not successor.phis


def _leaves_loop(block: BasicBlock, jump: Jump) -> bool:
    return block.loop is not None and not (jump.target.loop and jump.target.loop.within(block.loop))
