"""The rows that apply to a chip, by family."""

from isa.rows import (
    buffer,
    constants,
    control,
    division,
    examples,
    lanes,
    lds,
    matrix,
    memory,
    packed,
    scalar,
    typed,
    vector,
)
from isa.rows.inputs import opcodes

MODULES = (examples, scalar, control, vector, packed, division, lanes, matrix, memory, buffer, typed, lds, constants)
FAMILIES = {module.__name__.rpartition(".")[2]: module for module in MODULES}
_mnemonics = {}


def rows(chip, family):
    """A family yields rows for every generation's names. Those with a name that this chip lacks are left out."""
    known = opcodes(chip.target).keys()
    found = [row for row in FAMILIES[family].rows(chip) if chip.target.startswith(row.on) and row.mnemonics <= known]
    _mnemonics[chip, family] = {name for row in found for name in row.mnemonics}
    return found


def mnemonics(chip):
    """Every opcode that the chip's rows run. Working out the rows is slow, so it is not done twice."""
    for family in FAMILIES:
        if (chip, family) not in _mnemonics:
            rows(chip, family)
    return set().union(*(_mnemonics[chip, family] for family in FAMILIES))
