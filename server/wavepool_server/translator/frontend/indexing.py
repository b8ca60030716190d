"""Keeps gfx9's GPR indexing within a block.

Compilers turn it on around one move or a few, to index an array in registers. A change of mode usually leaves a block.
"""

from collections.abc import Sequence

from ...isa.instruction import Instruction
from ..analysis.register_use import Usage


def turns_on(instruction: Instruction) -> bool:
    return instruction.shape.mnemonic == "s_set_gpr_idx_on"


def indexed_operands(instructions: Sequence[Instruction], usages: Sequence[Usage]) -> int | None:
    """`Mode.gpr_index` after the first of these, if the last turns indexing off and the rest only compute."""
    on, off = instructions[0], instructions[-1]
    plain = not any(each.sets_mode or each.accesses for each in usages[1:-1])
    return on.shape.modifier("simm16") & 15 if plain and off.shape.mnemonic == "s_set_gpr_idx_off" else None
