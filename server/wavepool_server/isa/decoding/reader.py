"""Reads one instruction's fields, and turns operand codes into operands."""

import struct

from ..families.traits import Target
from ..instruction import (
    AGPR_BASE,
    CONSTANT,
    EXEC,
    EXECZ,
    IMMEDIATE,
    M0,
    NULL,
    PRIVATE_BASE,
    PRIVATE_LIMIT,
    SCALAR,
    SCC,
    SHARED_BASE,
    SHARED_LIMIT,
    VCCZ,
    VECTOR,
    IllegalInstruction,
    Operand,
    Shape,
)
from . import tables
from .formats import Fields, Format
from .tables import Parameter, Row

LITERAL = 255
WORD = 0xFFFFFFFF
WIDE_TYPES = ("f64", "i64", "b64")
_RECIPROCAL_OF_TWO_PI = 248
_CONDITIONS = {251: VCCZ, 252: EXECZ, 253: SCC}
_NAMED = _CONDITIONS | {235: SHARED_BASE, 236: SHARED_LIMIT, 237: PRIVATE_BASE, 238: PRIVATE_LIMIT}


def _float_bits(code: str, shift: int = 0) -> tuple[int, ...]:
    values = (0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, 0.15915494309189532)  # the last is 1/(2 pi)
    return tuple(int.from_bytes(struct.pack("<" + code, value), "little") >> shift for value in values)


# What operand codes 240 to 248 stand for, by the operand's type.
INLINE_FLOATS = {
    "f16": _float_bits("e"),
    "bf16": _float_bits("f", 16),
    **dict.fromkeys(("b32", "i16"), _float_bits("f")),
    **dict.fromkeys(WIDE_TYPES, _float_bits("d")),
}


def signed(value: int, bits: int) -> int:
    return (value ^ 1 << bits - 1) - (1 << bits - 1)


def unpack(bits: int, fields: Fields) -> dict[str, int]:
    return {name: bits >> low & mask for name, (low, mask) in fields.items()}


class Reader:
    """Collects one instruction's operands, numbers and modifiers."""

    def __init__(self, target: Target, wave_size: int, bits: int, form: Format) -> None:
        self.target, self.architecture, self.wave_size = target, target.architecture, wave_size
        self.bits, self.form, self.size = bits, form, form.size
        self.extension = ""
        self.repeats_inline = False
        self.operands: list[Operand] = []
        self.numbers: list[int] = []
        self.modifiers: dict[str, int] = {}

    def __contains__(self, name: str) -> bool:
        return name in self.form.fields

    def __getitem__(self, name: str) -> int:
        """A field's value. It is an error if the format has no such field."""
        low, mask = self.form.fields[name]
        return self.bits >> low & mask

    def is_set(self, name: str) -> bool:
        """For an option that only some families' formats have."""
        return name in self and bool(self[name])

    def bits_in(self, name: str) -> int:
        return self.form.fields[name][1].bit_length()

    def row(self, encoding: str, opcode: int) -> Row:
        row = tables.row(self.target, encoding, opcode)
        if row is None:
            raise IllegalInstruction(f"{encoding} has no opcode {opcode}")
        self.repeats_inline = row.mnemonic in self.architecture.repeats_inline_constant
        return row

    def trailing_word(self) -> int:
        self.size = self.form.size + 4
        return self.bits >> 8 * self.form.size & WORD

    def keep(self, *names: str) -> None:
        """Make modifiers of those of these fields that the format has."""
        self.modifiers.update({name: self[name] for name in names if name in self})

    def width(self, parameter: Parameter) -> int:
        return parameter.width32 if self.wave_size == 32 else parameter.width64

    def immediate(self, role: str, value: int) -> None:
        self.operands.append(Operand(role, IMMEDIATE, 1, len(self.numbers)))
        self.numbers.append(value & WORD)

    def vector(self, role: str, number: int, width: int, accumulator: int = 0, half: bool = False) -> None:
        if number + width > 256:
            raise IllegalInstruction(f"{role} runs past the last vector register")
        self.operands.append(Operand(role, VECTOR, width, len(self.numbers), half))
        self.numbers.append(number + AGPR_BASE * accumulator)

    def scalar(self, role: str, code: int, width: int) -> None:
        if code == self.architecture.null_code:
            self.operands.append(Operand(role, NULL, width, -1))
            return
        if code == self.architecture.m0_code and width == 1:
            code = M0
        elif code + width > M0 and not EXEC <= code <= 128 - width:
            raise IllegalInstruction(f"{role} names no scalar register")
        if code % (4 if width > 2 else width):
            raise IllegalInstruction(f"{role} is not aligned")
        self.operands.append(Operand(role, SCALAR, width, len(self.numbers)))
        self.numbers.append(code)

    def source(self, parameter: Parameter, code: int, accumulator: int = 0) -> None:
        """An operand from the nine-bit space of registers and constants."""
        role, accepts, width = parameter.role, parameter.accepts, self.width(parameter)
        named = _NAMED if self.architecture.aperture_operands else _CONDITIONS
        if code >= 256 and accepts[0] in "va":
            self.vector(role, code - 256, width, accumulator or accepts in ("a", "ac"), parameter.half)
        elif code < 128 and "s" in accepts:
            self.scalar(role, code, width)
        elif code in named and "s" in accepts and role[1:] != "dst":
            self.operands.append(Operand(role, named[code], width, -1))
        elif 128 <= code < 256 and "c" in accepts:
            self._constant(parameter, code, width)
        else:
            raise IllegalInstruction(f"{role} cannot be operand {code}")

    def _constant(self, parameter: Parameter, code: int, width: int) -> None:
        type = parameter.type or "b32"
        if type == "mix":
            halves = self["op_sel_hi"] | self["op_sel_hi2"] << 2
            type = "f16" if halves >> int(parameter.role[-1]) & 1 else "b32"
        if code <= 208:
            value = code - 128 if code <= 192 else 192 - code
        elif 240 <= code < _RECIPROCAL_OF_TWO_PI + self.architecture.inline_reciprocal_of_two_pi:
            value = INLINE_FLOATS[type][code - 240]
        elif code == LITERAL and not self.extension and (self.form.size == 4 or self._takes_long_literal):
            value = self.trailing_word()
            value = value << 32 if type == "f64" else signed(value, 32) if type == "i64" else value
        else:
            raise IllegalInstruction(f"{parameter.role} cannot be operand {code}")
        if self.repeats_inline and code != LITERAL and parameter.role != "src2":
            value, type = (value & 0xFFFF) * 0x10001, f"2{type}"
        self.operands.append(Operand(parameter.role, CONSTANT, width, len(self.numbers), parameter.half, type))
        if width == 1:
            self.numbers.append(value & WORD)
        elif type in WIDE_TYPES:
            self.numbers += (value & WORD, value >> 32 & WORD)
        elif width == 2 and type == "b32":
            self.numbers += (value & WORD, 0)
        else:
            self.numbers += [value & WORD if type == "b32" else (value & 0xFFFF) * 0x10001] * 2

    @property
    def _takes_long_literal(self) -> bool:
        return self.architecture.long_literals and self.form.name in ("vop3", "vop3p", "vopd")

    def shape(self, row: Row, first: int = 0) -> Shape:
        modifiers = tuple([item for item in self.modifiers.items() if item[1]])
        operands = tuple(self.operands[first:])
        return Shape(row.mnemonic, self.target.family, row.encoding, self.extension, operands, modifiers)
