"""Keeps gfx9's GPR indexing within a block or a region.

Compilers turn it on around one move or a few, to index an array in registers. A change of mode usually leaves both.
"""

from collections.abc import Sequence

from ...isa.instruction import Instruction
from ..analysis.register_use import Usage


def turns_on(instruction: Instruction) -> bool:
    return instruction.shape.mnemonic == "s_set_gpr_idx_on"


def turns_off(instruction: Instruction) -> bool:
    return instruction.shape.mnemonic == "s_set_gpr_idx_off"


def modes(instructions: Sequence[Instruction], usages: Sequence[Usage]) -> list[int] | None:
    """`Mode.gpr_index` for each of a block's instructions, if it turns indexing on, only computes, and turns it off."""
    on = next((number for number, each in enumerate(instructions) if turns_on(each)), None)
    if on is None or not turns_off(instructions[-1]):
        return None
    if any(each.sets_mode or each.accesses for each in usages[on + 1 : -1]):
        return None
    return [0] * (on + 1) + [instructions[on].shape.modifier("simm16") & 15] * (len(instructions) - on - 1)
