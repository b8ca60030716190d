"""The opcode tables, which scripts/derive_opcodes.py writes.

A row is ``encoding opcode mnemonic operand... +flag...``, and an operand is ``role[@field]:accepts:width[:type]``.

- The field is where the operand is encoded, if not in the field named as its role. ``vcc`` and ``literal`` are implied.
- It accepts some of ``v`` (a VGPR), ``a`` (an AGPR), ``s`` (a scalar register) and ``c`` (a constant).
- The width is in registers: ``1/2`` for wave32 and wave64 where they differ, and ``h`` for half of one.
- The type says what a constant stands for.
- Flags name the extension words that the opcode takes, and: ``pair``, two LDS offsets; ``atomic``; ``swap``, an atomic
  that returns half as much as it sends; ``matrix``, the MFMA fields; ``number``, an immediate that is a quantity;
  ``selector``, a field that selects behaviour where others of the encoding have an operand.
"""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .formats import FORMATS, Format

DIRECTORY = Path(__file__).with_name("opcodes")


class Slot(NamedTuple):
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
    operands: tuple[Slot, ...]
    flags: frozenset[str]


@cache
def _by_prefix(family: str) -> list[Format | None]:
    found: list[Format | None] = [None] * 512
    for form in sorted(FORMATS[family], key=lambda form: len(form.prefix)):
        count = 1 << 9 - len(form.prefix)
        first = int(form.prefix, 2) * count
        found[first : first + count] = [form] * count
    return found


def format_of(family: str, word: int) -> Format | None:
    """The format that an instruction's first word belongs to."""
    return _by_prefix(family)[word >> 23]


@cache
def _lines(family: str) -> dict[tuple[str, int], str]:
    rows = (line.split(" ", 2) for line in (DIRECTORY / f"{family}.txt").read_text("ascii").splitlines())
    return {(encoding, int(opcode)): rest for encoding, opcode, rest in rows}


def _slot(text: str) -> Slot:
    name, accepts, size, *rest = text.split(":")
    role, _, field = name.partition("@")
    narrow, _, wide = size.replace("h", "1").partition("/")
    return Slot(role, field or role, accepts, int(narrow), int(wide or narrow), size == "h", "".join(rest))


@cache
def row(family: str, encoding: str, opcode: int) -> Row | None:
    line = _lines(family).get((encoding, opcode))
    if line is None:
        return None
    mnemonic, *words = line.split()
    operands = tuple(_slot(word) for word in words if word[0] != "+")
    return Row(encoding, opcode, mnemonic, operands, frozenset(word[1:] for word in words if word[0] == "+"))


def rows(family: str) -> Iterator[Row]:
    for encoding, opcode in _lines(family):
        if found := row(family, encoding, opcode):
            yield found


def preload() -> None:
    """Read every table now, for a process that is about to give up opening files."""
    for family in FORMATS:
        _lines(family)
