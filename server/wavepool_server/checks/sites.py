"""The engine half's view of code that has run: its instructions, and the records that describe them natively."""

import ctypes
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_

from ..engine.code import Program
from ..engine.polling import Loops
from ..isa import scopes
from ..isa.block import Space
from ..isa.decoding import text
from ..isa.instruction import AGPR_BASE, SCALAR, VCC, VECTOR, IllegalInstruction, Instruction, Operand, Shape
from ..translator import tracing
from ..translator.tracing import Entry, Kind
from .records import STEP_NUMBER_BITS, Access, How, Route, Step, Stretch

SCALAR_BASE = 512  # scalar registers are numbered after the vector ones
_SITE_BYTES = 1024  # about what is kept for each, in both halves
_WIDE_COPY_BYTES, _LARGEST_PADDED_BYTES = 16, 256


def register_name(number: int) -> str:
    if number < SCALAR_BASE:
        return f"v{number}" if number < AGPR_BASE else f"a{number - AGPR_BASE}"
    names = {VCC: "vcc_lo", VCC + 1: "vcc_hi", 124: "m0", 126: "exec_lo", 127: "exec_hi"}
    return names.get(number - SCALAR_BASE, f"s{number - SCALAR_BASE}")


def registers(instruction: Instruction, operand: Operand | None) -> range:
    if operand is None or operand.kind not in (VECTOR, SCALAR):
        return range(0)
    first = instruction.numbers[operand.position] + SCALAR_BASE * (operand.kind == SCALAR)
    return range(first, first + operand.width)


@dataclass(eq=False, slots=True)
class Site:
    """An instruction within a stretch."""

    code: "Code"
    pc: int
    instruction: Instruction
    entries: list[Entry]
    step: Step
    wanted: bool = False  # for a note
    accesses: Sequence[Access] = ()
    kept: list[object] = field(default_factory=list)  # native records that live as long as it does

    @property
    def shape(self) -> Shape:
        return self.instruction.shape

    def registers(self, role: str) -> range:
        return registers(self.instruction, self.shape.operand(role))

    def entry(self, kind: Kind) -> Entry | None:
        return next((entry for entry in self.entries if entry.kind == kind), None)

    @property
    def only_loads_lds(self) -> bool:
        return all(access.route == Route.LDS and access.how == How.LOAD for access in self.accesses)

    def __str__(self) -> str:
        return text.disassemble(self.instruction)


@dataclass(eq=False, slots=True)
class Described:
    """A stretch."""

    record: Stretch
    steps: ctypes.Array[Step]
    sites: list[Site]


class Code:
    """One program."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.loops = Loops(program)
        self.stretches: dict[tuple[int, bytes], Described] = {}  # by address and table
        self.cost = 0

    def instruction(self, pc: int) -> Instruction:
        return self.program.instruction(pc - self.program.address)

    def following(self, pc: int, end: int) -> Iterator[tuple[int, Instruction]]:
        """The instructions that lie from one address up to another."""
        while pc < min(end, self.program.address + self.program.size):
            try:
                instruction = self.instruction(pc)
            except IllegalInstruction:
                pc += 4
                continue
            yield pc, instruction
            pc += instruction.size


class Sites:
    def __init__(self, charge: Callable[[int], None]) -> None:
        self.by_number: dict[int, Site] = {}
        self.stretches: dict[int, Described] = {}  # by number
        self._codes: dict[Program, Code] = {}
        self._charge = charge
        self._numbers = itertools.count(1)

    def code_at(self, pc: int) -> Code | None:
        return next((code for program, code in self._codes.items() if 0 <= pc - program.address < program.size), None)

    def describe(
        self, program: Program, pc: int, table: int, annotate: Callable[[Described], None], common: int
    ) -> int:
        """The address of the Stretch for a table that generated code has passed.

        `annotate` adds the notes. `common` has the interests that matter even when a walk is not thorough.
        """
        length = tracing.read_table(ctypes.string_at(table, tracing.HEAD_BYTES))
        body = ctypes.string_at(table + tracing.HEAD_BYTES, length)
        code = self._codes.get(program) or self._codes.setdefault(program, Code(program))
        if (pc, body) not in code.stretches:
            described = code.stretches[pc, body] = self._describe(code, pc, *tracing.read_entries(body))
            annotate(described)
            _link(described, common)
        return ctypes.addressof(code.stretches[pc, body].record)

    def forget(self, program: Program) -> bool:
        code = self._codes.pop(program, None)
        for described in code.stretches.values() if code else ():
            del self.stretches[described.record.number]
            for site in described.sites:
                self.by_number.pop(site.step.number, None)
        if code:
            code.stretches.clear()  # they refer back to it
            self._charge(-code.cost)
        return code is not None

    def _describe(self, code: Code, pc: int, count: int, entries: list[Entry]) -> Described:
        steps = (Step * count)()
        start = ctypes.addressof(steps)
        record = Stretch(number=next(self._numbers), steps=start, end=start + ctypes.sizeof(steps))
        described = self.stretches[record.number] = Described(record, steps, [])
        by_instruction = {key: list(group) for key, group in itertools.groupby(entries, lambda each: each.instruction)}
        for index in range(count):
            site = Site(code, pc, code.instruction(pc), by_instruction.get(index, []), steps[index])
            site.step.pc, site.step.number = pc, next(self._numbers) % ((1 << STEP_NUMBER_BITS) - 1) + 1
            self.by_number[site.step.number] = site
            if accesses := [entry for entry in site.entries if entry.kind <= Kind.EXCHANGE]:
                site.kept.append(records := (Access * len(accesses))(*_accesses(site, accesses)))
                site.accesses = records[:]
                for access, following in itertools.pairwise(site.accesses):
                    access.next = ctypes.addressof(following)
                site.step.accesses, site.step.access_count = ctypes.addressof(records), len(accesses)
            described.sites.append(site)
            pc += site.instruction.size
        code.cost += count * _SITE_BYTES
        self._charge(count * _SITE_BYTES)
        return described


def _link(stretch: Described, common: int) -> None:
    """Chain the steps that checkers want."""
    record = stretch.record
    following, chained = [record.end] * 2, list[Site]()
    for site in reversed(stretch.sites):
        site.step.next_wanted[:], wanted = following, 0
        for access in site.accesses:
            wanted |= access.wanted & common
        if not site.wanted and all(entry.is_scalar_load for entry in site.entries if entry.kind <= Kind.EXCHANGE):
            record.scalar_loads |= wanted
            following[0] = ctypes.addressof(site.step) if wanted else following[0]
        elif site.wanted or wanted:
            following = [ctypes.addressof(site.step)] * 2
            chained.append(site)
    record.first_wanted[:] = following
    if not any(site.wanted for site in chained) and all(site.only_loads_lds for site in chained):
        record.lds_loads = reduce(or_, (access.wanted & common for site in chained for access in site.accesses), 0)


def may_be_in(site: Site, access: Access, space: Space) -> bool:
    """For LDS or scratch. Buffer instructions reach scratch too."""
    through_buffer = space == Space.SCRATCH and site.shape.encoding in ("mubuf", "mtbuf")
    return through_buffer or access.space in (space, Space.FLAT)


def may_be_global(access: Access) -> bool:
    return bool(access.space <= Space.FLAT)


def _accesses(site: Site, entries: Sequence[Entry]) -> Iterator[Access]:
    shape, moved = site.shape, dict.fromkeys(Kind, 0)
    two_addresses, offset = shape.operand("offset0"), shape.operand("offset")
    total = 4 * max(len(site.registers("vdst")), len(site.registers("data")))
    direct = {entry.kind for entry in entries} >= {Kind.LOAD, Kind.STORE}
    for entry in entries:
        kind, (low, high, where, *data) = Kind(entry.kind), entry.fields
        access = Access(entry.space, _how(shape, entry) | How.DIRECT * direct, entry.size, low, high, where)
        if not (where or entry.scalar) and entry.space in (Space.LDS, Space.GLOBAL):
            access.route = Route[Space(entry.space).name]
        if entry.step is not None:
            access.route, access.step = Route.EVEN, entry.step
        access.data = data[0] if data else 0
        access.pitch = tracing.SCALAR_PITCH if entry.scalar else 4 * site.code.program.wave_size
        access.word, access.after = moved[kind], entry.size
        moved[kind] += entry.size // 4
        if not two_addresses:
            access.before, access.after = 4 * access.word, max(entry.size, total - 4 * access.word)
        # A large structure is copied in wide pieces at offsets from its start, of which some may be all padding.
        if offset and total >= _WIDE_COPY_BYTES and site.instruction.numbers[offset.position] < _LARGEST_PADDED_BYTES:
            access.before += site.instruction.numbers[offset.position] & ~3
        yield access


def _how(shape: Shape, entry: Entry) -> How:
    how = How.SCALAR * entry.scalar | How.FLAT * (entry.space == Space.FLAT) | How.WRITES * (entry.kind != Kind.LOAD)
    atomic = entry.kind in (Kind.ATOMIC, Kind.EXCHANGE)
    if atomic:
        how |= How.ATOMIC | How.BLIND * (entry.kind == Kind.EXCHANGE) | How.RETURNS * bool(shape.operand("vdst"))
    if entry.space <= Space.FLAT:
        scope = scopes.of_access(shape, atomic=atomic, writes=entry.kind != Kind.LOAD)
        if scope is None:
            how |= How.MAY_BE_ATOMIC * (entry.size <= 8)
        else:
            how |= How.AGENT_SCOPE * (scope >= scopes.Scope.AGENT) | How.GROUP_SCOPE * (scope == scopes.Scope.WORKGROUP)
    return How(how)
