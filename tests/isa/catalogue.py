"""The rows that apply to a chip, by group."""

from functools import cache

from isa.rows import (
    buffer,
    constants,
    control,
    differences,
    division,
    examples,
    lanes,
    lds,
    matrix,
    memory,
    minifloats,
    packed,
    scalar,
    scalar_floats,
    transposing,
    typed,
    vector,
)
from isa.rows.inputs import opcodes, tried

MODULES = (examples, scalar, control, vector, packed, division, lanes, matrix, memory, buffer, typed, lds, constants)
MODULES += (differences, scalar_floats, minifloats, transposing)
GROUPS = {module.__name__.rpartition(".")[2]: module for module in MODULES}
_mnemonics = {}


def applies(chip, row):
    """A module yields rows for every generation's names and modes. Those that this chip lacks are left out."""
    lacks_mode = (chip.generation < 9 and row.mode.f16_overflow) or (chip.generation == 12 and not row.mode.dx10_clamp)
    return chip.target.startswith(row.on) and row.mnemonics <= names(chip) and not lacks_mode


@cache
def names(chip):
    """Its opcodes, and the older names for some that its assembler still takes."""
    renamed = {"s_add_u32", "s_addc_u32", "s_sub_u32", "s_subb_u32", "s_add_i32", "s_addk_i32"}
    return opcodes(chip.target).keys() | renamed


def rows(chip, group):
    found = [row for row in GROUPS[group].rows(chip) if applies(chip, row)]
    if group != "differences":
        found = [row for row in found if not row.mnemonics or row.mnemonics & tried(chip).keys()]
    _mnemonics[chip, group] = {name for row in found for name in row.mnemonics}
    return found


def mnemonics(chip):
    """Every opcode that the chip's rows run. Working out the rows is slow, so it is not done twice."""
    for group in GROUPS:
        if (chip, group) not in _mnemonics:
            rows(chip, group)
    return set().union(*(_mnemonics[chip, group] for group in GROUPS))
