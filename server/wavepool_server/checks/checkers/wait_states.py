"""`wait-states`: an instruction that comes too soon after another, with no `s_nop` or other work between them.

The state is the recent instructions that a later one could still come too soon after. `isa.wait_states` has the rules.
"""

from typing import NamedTuple

from ...isa import wait_states
from ...isa.instruction import Instruction
from ..checker import Finding
from ..paths import PathChecker
from ..sites import Site


class Recent(NamedTuple):
    pc: int
    instruction: Instruction
    writes: int  # the registers that still hold its results
    since: int  # wait states
    valu_since: int


class WaitStates(PathChecker[tuple[Recent, ...]]):
    name = "wait-states"
    initial = ()

    def advance(self, state: tuple[Recent, ...], site: Site, findings: list[Finding]) -> tuple[Recent, ...]:
        use, passing, kept = wait_states.use_of(site.instruction), wait_states.wait_states(site.instruction), []
        for recent in state:
            first = wait_states.use_of(recent.instruction)._replace(writes=recent.writes)
            for need in wait_states.needs(first, use):
                if (missing := need.states - (recent.valu_since if need.of_valu else recent.since)) > 0:
                    cure = "a v_nop" if need.of_valu else f"s_nop {missing - 1}"
                    message = (
                        f"{site.shape.mnemonic} comes too soon after {self.services.disassemble(recent.pc)}: "
                        f"{need.why}, which needs {need.states} wait state{'s' * (need.states > 1)}; "
                        f"put {cure} before it"
                    )
                    findings.append(Finding(message, site.pc, other_pc=recent.pc))
            if recent.since + passing < wait_states.reach(first):
                since, valu_since = recent.since + passing, recent.valu_since + use.is_valu
                kept.append(recent._replace(writes=recent.writes & ~use.writes, since=since, valu_since=valu_since))
        if wait_states.reach(use):
            kept.append(Recent(site.pc, site.instruction, use.writes, 0, 0))
        return tuple(kept)
