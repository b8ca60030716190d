"""A region's instructions, each with its profile and with what is live around it."""

from typing import NamedTuple

from ...isa import targets
from ...isa.block import Mode
from ...isa.decoding.decoder import decode
from ...isa.instruction import Instruction
from ..analysis.liveness import EVERYTHING, Live
from ..analysis.register_use import Usage
from ..jobs import RegionBlock, Seen, Variant
from . import indexing


class Step(NamedTuple):
    offset: int
    instruction: Instruction
    usage: Usage
    seen: Seen
    before: Live
    after: Live  # by the lanes that are active beforehand
    mode: Mode

    @property
    def indexes(self) -> bool:
        """Whether it names a vector register relative to M0, or has to do with GPR indexing."""
        return self.usage.is_relative or self.usage.sets_mode or bool(self.mode.gpr_index)


def of_block(variant: Variant, block: RegionBlock, *, all_live: bool) -> list[Step]:
    start, code, profile, _, live, usages = block
    target, offset, decoded = targets.target(variant.target), 0, []
    for usage, seen in zip(usages, profile, strict=True):
        instruction = decode(target, variant.wave_size, code, offset)
        decoded.append((start + offset, instruction, usage, seen))
        offset += instruction.size
    steps, mode = [], Mode.from_key(variant.mode)
    modes = indexing.modes([instruction for _, instruction, _, _ in decoded], usages) or [0] * len(usages)
    for (offset, instruction, usage, seen), indexed in zip(decoded[::-1], modes[::-1], strict=True):
        lives = (EVERYTHING,) * 2 if all_live else (usage.before(live), usage.during(live))
        steps.append(Step(offset, instruction, usage, seen, *lives, mode._replace(gpr_index=indexed)))
        live = steps[-1].before
    return steps[::-1]
