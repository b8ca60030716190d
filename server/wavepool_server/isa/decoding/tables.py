"""The opcode tables, one for each family, which scripts/derive_opcodes.py writes.

A row is ``encoding opcode mnemonic operand... +flag... =chip...``. It holds for the instruction sets of the chips that
it names, or for all of the family's if it names none. An operand is ``role[@field]:accepts:width[:type]``.

- The field is where the operand is encoded, if not in the field named as its role. ``vcc`` and ``literal`` are implied.
- It accepts some of ``v`` (a VGPR), ``a`` (an AGPR), ``s`` (a scalar register) and ``c`` (a constant).
- The width is in registers: ``1/2`` for wave32 and wave64 where they differ, and ``h`` for half of one.
- The type says what a constant stands for.
- Flags name the extension words that the opcode takes, and: ``pair``, two LDS offsets; ``atomic``; ``swap``, an atomic
  that returns half as much as it sends; ``blind``, one that cannot return; ``matrix``, the MFMA fields; ``formats``, an
  MFMA whose cbsz and blgp give the formats of A and B; ``scales``, the prefix of such an MFMA; ``truth``, a truth table
  in the modifiers' bits; ``number``, an immediate that is a quantity; ``selector``, a field that selects behaviour
  where others of the encoding have an operand.
"""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..families import FAMILIES
from ..families.traits import Architecture, Target
from .formats import Format

DIRECTORY = Path(__file__).with_name("opcodes")
SCALED = 128  # what a prefix of scales adds to the opcode of an MFMA


class Parameter(NamedTuple):
    """What an opcode takes as one of its operands."""

    role: str
    field: str
    accepts: str
    width32: int
    width64: int
    half: bool
    type: str


class Row(NamedTuple):
    encoding: str
    opcode: int
    mnemonic: str
    operands: tuple[Parameter, ...]
    flags: frozenset[str]
    instruction_sets: frozenset[str]

    def holds_for(self, target: Target) -> bool:
        return not self.instruction_sets or target.instruction_set in self.instruction_sets


@cache
def _by_prefix(architecture: Architecture) -> list[Format | None]:
    found: list[Format | None] = [None] * 512
    for form in sorted(architecture.formats, key=lambda form: len(form.prefix)):
        count = 1 << 9 - len(form.prefix)
        first = int(form.prefix, 2) * count
        found[first : first + count] = [form] * count
    return found


def format_of(architecture: Architecture, word: int) -> Format | None:
    """The format that an instruction's first word belongs to."""
    return _by_prefix(architecture)[word >> 23]


@cache
def _text(family: str) -> str:
    """It is searched rather than indexed, so that offering a family costs a session nothing."""
    return "\n" + (DIRECTORY / f"{family}.txt").read_text("ascii")


def _parameter(text: str) -> Parameter:
    name, accepts, size, *rest = text.split(":")
    role, _, field = name.partition("@")
    narrow, _, wide = size.replace("h", "1").partition("/")
    return Parameter(role, field or role, accepts, int(narrow), int(wide or narrow), size == "h", "".join(rest))


def parse(encoding: str, opcode: int, line: str) -> Row:
    """From the part of a line that follows the opcode."""
    mnemonic, *words = line.split()
    operands = tuple(_parameter(word) for word in words if word[0] not in "+=")
    flags, sets = (frozenset(word[1:] for word in words if word[0] == mark) for mark in "+=")
    return Row(encoding, opcode, mnemonic, operands, flags, sets)


@cache
def _candidates(family: str, encoding: str, opcode: int) -> tuple[Row, ...]:
    # Compiling a pattern would take ten times as long.
    text, head, found, at = _text(family), f"\n{encoding} {opcode} ", [], 0
    while (at := text.find(head, at)) >= 0:
        found.append(parse(encoding, opcode, text[at + len(head) : (at := text.index("\n", at + 1))]))
    return tuple(found)


def row(target: Target, encoding: str, opcode: int) -> Row | None:
    for found in _candidates(target.family, encoding, opcode):
        if found.holds_for(target):
            return found
    return None


def rows(family: str) -> Iterator[Row]:
    """Those of all the family's chips."""
    for encoding, opcode, rest in re.findall(r"\n(\w+) (\d+) (.*)", _text(family)):
        yield parse(encoding, int(opcode), rest)


def preload() -> None:
    """Read every table now, for a process that is about to give up opening files."""
    for family in FAMILIES:
        _text(family)
