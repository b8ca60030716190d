"""`waitcnt`: a register, or LDS, that is used before the wait that covers the load into it.

For registers, the state is the loads that are outstanding. A load that goes straight to LDS needs its addresses too, so
it leaves a ticket on each dword that it fills, and the native half counts what its wave issues and waits for.
"""

import ctypes
import re
from functools import lru_cache
from typing import NamedTuple

from ...engine.pages import round_up
from ...ir.values import U32, U64, Value, maximum, saturating_sub, select
from ...isa import counters
from ...isa.block import VCC, Space
from ...isa.instruction import VCCZ, Instruction, Operand
from ...translator import tracing
from ..checker import Finding, Geometry, Glance, callback
from ..native import Native
from ..paths import PathChecker
from ..records import MAX_WAVES, Access, Event, How, Stretch, words
from ..sites import SCALAR_BASE, Described, Site, may_be_in, register_name, registers

_ISSUE, _WAIT = 1 << 8, 2 << 8  # notes, each with the count that may stay outstanding
_TICKET_BITS, _RECENT = 27, 64
_TICKET_MASK, _TICKETS_AT = (1 << _TICKET_BITS) - 1, 8 * _RECENT * MAX_WAVES
_NARROW_STORE = re.compile(r"(store|write)\w*_(byte|short|b8|b16)(_|$)")


class Load(NamedTuple):
    pc: int
    halves: int  # of the registers that it will write: two bits for each
    behind: tuple[tuple[counters.Issue, int], ...]  # where it is outstanding, and how many of its stream came after it


class Facts(NamedTuple):
    """Of an instruction."""

    uses: int
    results: int
    issues: tuple[counters.Issue, ...]
    waits: dict[str, int]


def _halves(instruction: Instruction, operand: Operand) -> int:
    shape, role, wanted = instruction.shape, operand.role, 3
    modifiers, loads_half = dict(shape.modifiers), "_d16" in shape.mnemonic and "_xy" not in shape.mnemonic
    if (role == "vdst" and loads_half) or (role == "data" and _NARROW_STORE.search(shape.mnemonic)):
        wanted = 2 if "_hi" in shape.mnemonic else 1
    elif operand.half:
        wanted = 1 << (modifiers.get("op_sel", 0) >> (int(role[3]) if role.startswith("src") else 3) & 1)
    elif shape.extension == "sdwa" and role in ("src0", "src1"):
        wanted = (1, 1, 2, 2, 1, 2, 3, 3)[modifiers.get(f"{role}_sel", 0)]
    return sum(wanted << 2 * number for number in registers(instruction, operand))


@lru_cache(4096)
def _facts(instruction: Instruction, wave_size: int) -> Facts:
    shape, uses, results = instruction.shape, 0, 0
    for operand in shape.operands:
        if operand in counters.results(shape):
            results |= _halves(instruction, operand)
        else:
            uses |= _halves(instruction, operand)
    if shape.mnemonic.startswith("s_cbranch_vcc") or any(operand.kind == VCCZ for operand in shape.operands):
        uses |= (1 << wave_size // 16) - 1 << 2 * (SCALAR_BASE + VCC)
    return Facts(uses, results, counters.issues(shape), counters.waits(shape))


class Waitcnt(PathChecker[tuple[Load, ...]]):
    name = "waitcnt"
    probes = (tracing.STRETCHES, tracing.ACCESSES)
    initial = ()
    steps_are_rare = True

    class GroupState(ctypes.Structure):
        _fields_ = words("filled")  # whether any load has gone straight to its LDS

    class WaveState(ctypes.Structure):
        """Counts the vector memory instructions that complete in order, from the workgroup's first fill."""

        _fields_ = words("state issued done")

    @classmethod
    def area_bytes(cls, geometry: Geometry) -> int:
        """For each wave the addresses of its latest such instructions, and then a ticket for each dword of LDS."""
        return _TICKETS_AT + round_up(geometry.lds_bytes, 64)

    @classmethod
    def on_stretch(cls, n: Native) -> None:
        super().on_stretch(n)
        n.event.thorough |= n.group_state.filled | n.f.record(Stretch, n.event.stretch).fills_lds

    @classmethod
    def at_a_glance(cls, glance: Glance) -> Value:
        done = glance.f.variable()
        with glance.f.when(glance.group_state.filled | glance.stretch.fills_lds == 0):
            done.value = super().at_a_glance(glance)
        return U64(done.value) != 0

    @classmethod
    def on_step(cls, n: Native, note: Value) -> None:
        own = n.wave_state
        own.issued = issued = own.issued + select(note & _ISSUE != 0, U64(1), 0)
        own.done = maximum(own.done, saturating_sub(issued, note & 0xFF))

    @classmethod
    def on_access(cls, n: Native) -> None:
        f, event, group = n.f, n.event, n.group_state
        fills = n.is_a(How.DIRECT) & n.is_a(How.WRITES)
        f.finish(0, (event.space != Space.LDS) | ((group.filled == 0) & ~fills))
        tickets_at, lds_bytes = n.area + _TICKETS_AT, n.wave.lds_bytes
        with f.when(group.filled == 0):
            group.filled = 1
            n.zero(tickets_at, lds_bytes)

        def recent(wave: Value, ticket: Value) -> Value:
            return n.area + 8 * (_RECENT * wave + (ticket & _RECENT - 1))

        for row, cells in n.cells(tickets_at, 0, lds_bytes + 63 & ~63):
            held = cells.load()
            held_at, offsets_at = n.on_stack(held), n.on_stack(row.offsets)
            with f.each_bit(f.bits(held != 0)) as lane:
                ticket, offset = n.lane_of(held_at, lane).to(U64), n.lane_of(offsets_at, lane).to(U64)
                owner = ticket >> _TICKET_BITS
                its = n.state_of_wave(owner)
                later = its.issued - ticket & _TICKET_MASK
                with f.when((later < its.issued - its.done) & ~(fills & (owner == event.number))):
                    detail = row.first + lane | owner << 8 | later << 16
                    n.report(cls.unfilled, event.pc, f.load(recent(owner, ticket)), detail, offset)
                with f.when(later >= its.issued - its.done):
                    f.store(tickets_at + offset, 0, U32)
            with f.when(fills):
                ticket = n.wave_state.issued & _TICKET_MASK
                f.store(recent(event.number, ticket), event.pc)
                cells.store(0, (event.number << _TICKET_BITS | ticket).low)

    def described(self, stretch: Described) -> None:
        stretch.record.fills_lds = any(access.how & How.DIRECT for site in stretch.sites for access in site.accesses)

    def wants(self, site: Site, access: Access) -> bool:
        return may_be_in(site, access, Space.LDS)

    def note(self, site: Site) -> int:
        facts = _facts(site.instruction, site.code.program.wave_size)
        if (counters.VM, counters.MEMORY) in facts.issues:
            return _ISSUE | counters.capacity(site.shape.family, counters.VM)
        if counters.VM in facts.waits:
            return _WAIT | facts.waits[counters.VM]
        return _WAIT if site.shape.mnemonic.startswith("s_endpgm") else 0

    @callback
    def unfilled(self, event: Event, pc: int, load: int, detail: int, offset: int) -> Finding:
        owner, family = detail >> 8 & 0xFF, self.services.site(event).shape.family
        wait, text = counters.wait_text(family, {counters.VM: detail >> 16}), self.services.disassemble(load)
        advice = f"it needs {wait} first" if owner == event.number else f"wave {owner} needs {wait} before the barrier"
        message = f"LDS offset {offset:#x} is used before the wait for its load, {text}: {advice}"
        return Finding(message, pc, detail & 0xFF, other_pc=load)

    def advance(self, state: tuple[Load, ...], site: Site, findings: list[Finding]) -> tuple[Load, ...]:
        facts, family = _facts(site.instruction, site.code.program.wave_size), site.shape.family
        loads = []
        for load in state:
            # Two loads of one stream arrive in order, so the second may have the first one's registers.
            in_order = all(issue.stream and issue in facts.issues for issue, _ in load.behind)
            if clash := load.halves & (facts.uses | (0 if in_order else facts.results)):
                findings.append(self._too_early(site, load, clash, overwrites=not clash & facts.uses))
                continue
            behind = []
            for issue, before in load.behind:
                later = before + bool(issue.stream and issue in facts.issues)
                if later < facts.waits.get(issue.counter, counters.capacity(family, issue.counter)):
                    behind.append((issue, later))
            if behind and (halves := load.halves & ~facts.results):
                loads.append(Load(load.pc, halves, tuple(behind)))
        if facts.results:
            loads.append(Load(site.pc, facts.results, tuple((issue, 0) for issue in facts.issues)))
        return tuple(loads)

    def _too_early(self, site: Site, load: Load, halves: int, *, overwrites: bool) -> Finding:
        name, text = register_name(((halves & -halves).bit_length() - 1) // 2), self.services.disassemble(load.pc)
        wait = counters.wait_text(site.shape.family, {issue.counter: later for issue, later in load.behind})
        if overwrites:
            message = f"{name} is loaded again before the wait for {text}, and either may arrive last"
        else:
            message = f"{name} is used before the wait for its load, {text}"
        return Finding(f"{message}: it needs {wait} first", site.pc, other_pc=load.pc)
