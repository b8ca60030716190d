"""Machine code to Instructions, from the field layouts in formats.py and the rows in tables.py.

Any bytes give either an Instruction whose registers all lie inside their files, or IllegalInstruction.
"""

import struct
from collections.abc import Callable, Iterable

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
    VCC,
    VCCZ,
    VECTOR,
    IllegalInstruction,
    Instruction,
    Operand,
    Shape,
)
from ..targets import RDNA, Target
from . import formats, tables
from .tables import Row, Slot

__all__ = ["IllegalInstruction", "decode"]

_LITERAL = 255
_WORD = 0xFFFFFFFF
_NULL_CODE = {"gfx1030": 125, "gfx1100": 124}
_M0_CODE = {"gfx1100": 125}
_NAMED = {235: SHARED_BASE, 236: SHARED_LIMIT, 237: PRIVATE_BASE, 238: PRIVATE_LIMIT, 251: VCCZ, 252: EXECZ, 253: SCC}
_CACHE_BITS = ("glc", "slc", "dlc", "scc")
_WHOLE = 6  # SDWA's selector for a whole register


def _float_bits(code: str, shift: int = 0) -> tuple[int, ...]:
    values = (0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, 0.15915494309189532)  # the last is 1/(2 pi)
    return tuple(int.from_bytes(struct.pack("<" + code, value), "little") >> shift for value in values)


# What operand codes 240 to 248 stand for, by the operand's type.
INLINE_FLOATS = {
    "f16": _float_bits("e"),
    "bf16": _float_bits("f", 16),
    **dict.fromkeys(("b32", "i16"), _float_bits("f")),
    **dict.fromkeys(("f64", "i64", "b64"), _float_bits("d")),
}

Fields = dict[str, tuple[int, int]]


def _signed(value: int, bits: int) -> int:
    return (value ^ 1 << bits - 1) - (1 << bits - 1)


def _get(bits: int, fields: Fields, name: str) -> int:
    low, mask = fields.get(name, (0, 0))
    return bits >> low & mask


class _Reader:
    """Collects one instruction's operands, numbers and modifiers."""

    def __init__(self, family: str, wave_size: int, bits: int, form: formats.Format) -> None:
        self.family, self.wave_size, self.bits, self.form = family, wave_size, bits, form
        self.fields, self.size = form.fields, form.size
        self.extension = ""
        self.operands: list[Operand] = []
        self.numbers: list[int] = []
        self.modifiers: dict[str, int] = {}

    def __getitem__(self, name: str) -> int:
        """A field's value, or zero if the format has no such field."""
        low, mask = self.fields.get(name, (0, 0))
        return self.bits >> low & mask

    def row(self, encoding: str, opcode: int) -> Row:
        row = tables.row(self.family, encoding, opcode)
        if row is None:
            raise IllegalInstruction(f"{encoding} has no opcode {opcode}")
        return row

    def trailing_word(self) -> int:
        self.size = self.form.size + 4
        return self.bits >> 8 * self.form.size & _WORD

    def keep(self, names: Iterable[str]) -> None:
        """Make modifiers of these fields."""
        for name in names:
            self.modifiers[name] = self[name]

    def width(self, slot: Slot) -> int:
        return slot.width32 if self.wave_size == 32 else slot.width64

    def immediate(self, role: str, value: int) -> None:
        self.operands.append(Operand(role, IMMEDIATE, 1, len(self.numbers)))
        self.numbers.append(value & _WORD)

    def vector(self, role: str, number: int, width: int, accumulator: int = 0, half: bool = False) -> None:
        if number + width > 256:
            raise IllegalInstruction(f"{role} runs past the last vector register")
        self.operands.append(Operand(role, VECTOR, width, len(self.numbers), half))
        self.numbers.append(number + AGPR_BASE * accumulator)

    def scalar(self, role: str, code: int, width: int) -> None:
        if code == _NULL_CODE.get(self.family):
            self.operands.append(Operand(role, NULL, width, -1))
            return
        if code == _M0_CODE.get(self.family, M0) and width == 1:
            code = M0
        elif code + width > M0 and not EXEC <= code <= 128 - width:
            raise IllegalInstruction(f"{role} names no scalar register")
        if code % min(width, 4):
            raise IllegalInstruction(f"{role} is not aligned")
        self.operands.append(Operand(role, SCALAR, width, len(self.numbers)))
        self.numbers.append(code)

    def source(self, slot: Slot, code: int, accumulator: int = 0) -> None:
        """An operand from the nine-bit space of registers and constants."""
        width = self.width(slot)
        if code >= 256 and slot.accepts[0] in "va":
            self.vector(slot.role, code - 256, width, accumulator or slot.accepts == "a", slot.half)
        elif code < 128 and "s" in slot.accepts:
            self.scalar(slot.role, code, width)
        elif code in _NAMED and "s" in slot.accepts and slot.role[1:] != "dst":
            self.operands.append(Operand(slot.role, _NAMED[code], width, -1))
        elif 128 <= code < 256 and "c" in slot.accepts:
            self.constant(slot, code, width)
        else:
            raise IllegalInstruction(f"{slot.role} cannot be operand {code}")

    def constant(self, slot: Slot, code: int, width: int) -> None:
        type = slot.type or "b32"
        if type == "mix":
            halves = self["op_sel_hi"] | self["op_sel_hi2"] << 2
            type = "f16" if halves >> int(slot.role[-1]) & 1 else "b32"
        if code <= 208:
            value = code - 128 if code <= 192 else 192 - code
        elif 240 <= code <= 248:
            value = INLINE_FLOATS[type][code - 240]
        elif code == _LITERAL and not self.extension and (self.form.size == 4 or self.takes_long_literal):
            value = self.trailing_word()
            value = value << 32 if type == "f64" else _signed(value, 32) if type == "i64" else value
        else:
            raise IllegalInstruction(f"{slot.role} cannot be operand {code}")
        self.operands.append(Operand(slot.role, CONSTANT, width, len(self.numbers), slot.half, type))
        if width == 1:
            self.numbers.append(value & _WORD)
        elif type in ("f64", "i64", "b64"):
            self.numbers += (value & _WORD, value >> 32 & _WORD)
        elif width == 2:
            self.numbers += (value & _WORD, 0)
        else:
            self.numbers += [value & _WORD if type == "b32" else (value & 0xFFFF) * 0x10001] * 2

    @property
    def takes_long_literal(self) -> bool:
        return self.family in RDNA and self.form.name in ("vop3", "vop3p", "vopd")

    def shape(self, row: Row, first: int = 0) -> Shape:
        modifiers = tuple([item for item in self.modifiers.items() if item[1]])
        return Shape(row.mnemonic, self.family, row.encoding, self.extension, tuple(self.operands[first:]), modifiers)


def _scalar_alu(reader: _Reader, row: Row) -> None:
    for slot in row.operands:
        reader.source(slot, _LITERAL if slot.field == "literal" else reader[slot.field])
    if "number" in row.flags:
        reader.immediate("simm16", _signed(reader["simm16"], 16))
    elif "selector" in row.flags:
        reader.modifiers["simm16"] = reader["src1" if row.encoding == "sopc" else "src0"]
    else:
        reader.keep(("simm16",))


def _scalar_memory(reader: _Reader, row: Row) -> None:
    for slot in row.operands:
        if slot.role == "data" and "atomic" in row.flags and reader["glc"]:
            reader.scalar("vdst", reader["data"], slot.width32 // (2 if "swap" in row.flags else 1))
        reader.scalar(slot.role, reader[slot.field] * (2 if slot.role == "base" else 1), slot.width32)
    if "selector" in row.flags:
        reader.modifiers["simm16"] = reader["data"]
    reader.keep(("glc", "dlc"))
    if not row.operands or row.operands[-1].role != "base":
        return
    rdna = reader.family in RDNA
    if reader["soe"] or (rdna and reader["soffset"] != _NULL_CODE[reader.family]):
        reader.scalar("soffset", reader["soffset"], 1)
    elif not (rdna or reader["imm"]):
        reader.scalar("soffset", reader["offset"] & 127, 1)
    if rdna or reader["imm"]:
        reader.immediate("offset", _signed(reader["offset"], 21))


def _local_memory(reader: _Reader, row: Row) -> None:
    for slot in row.operands:
        reader.vector(slot.role, reader[slot.field], slot.width32, slot.role != "addr" and reader["acc"])
    if "selector" in row.flags:
        reader.modifiers["pattern"] = reader["offset"]
    else:
        for name in ("offset0", "offset1") if "pair" in row.flags else ("offset",):
            reader.immediate(name, reader[name])
    reader.keep(("gds",))


def _flat_memory(reader: _Reader, row: Row) -> None:
    saddr = reader["saddr"]
    has_saddr = row.encoding != "flat" and saddr not in (127, _NULL_CODE.get(reader.family))
    if row.encoding != "scratch":
        address_width = 1 if has_saddr else 2
    elif "sve" in reader.fields:
        address_width = reader["sve"]
    else:  # one of the two registers, except that on gfx1030 127 means neither
        address_width = saddr == _NULL_CODE.get(reader.family, 127)
    for slot in row.operands:
        if slot.role == "addr":
            if address_width:
                reader.vector("addr", reader["addr"], int(address_width))
        elif slot.role == "data" or (reader["glc"] if "atomic" in row.flags else not reader["lds"]):
            reader.vector(slot.role, reader[slot.field], slot.width32, reader["acc"])
    if has_saddr:
        reader.scalar("saddr", saddr, 1 if row.encoding == "scratch" else 2)
    bits = reader.fields["offset"][1].bit_length()
    unsigned = reader["offset"] & (1 << bits - 1) - 1
    reader.immediate("offset", unsigned if row.encoding == "flat" else _signed(reader["offset"], bits))
    reader.keep((*_CACHE_BITS, "lds"))


def _buffer_memory(reader: _Reader, row: Row) -> None:
    for slot in row.operands:
        if slot.role == "addr":
            if width := reader["offen"] + reader["idxen"]:
                reader.vector("addr", reader["addr"], width)
                reader.keep(("idxen", "offen"))
        elif slot.role == "resource":
            reader.scalar("resource", 4 * reader["resource"], 4)
        elif slot.role == "soffset":
            reader.source(slot._replace(accepts="sc"), reader["soffset"])
            reader.immediate("offset", reader["offset"])
        elif slot.role == "data" or not reader["lds"]:
            if "atomic" in row.flags and reader["glc"]:
                reader.vector("vdst", reader["data"], slot.width32 // (2 if "swap" in row.flags else 1), reader["acc"])
            reader.vector(slot.role, reader["data"], slot.width32 + reader["tfe"], reader["acc"])
    if row.operands or reader.family == "gfx942":  # whose cache control has a scope
        reader.keep(("format", *_CACHE_BITS, "lds", "tfe"))


def _extension_word(reader: _Reader, row: Row, codes: dict[str, int]) -> None:
    """Read the SDWA or DPP word, if there is one, and put the real sources in `codes`."""
    marker = codes["src0"]
    extension = formats.EXTENSIONS.get(marker)
    if extension is None or not row.operands:
        return
    if extension not in row.flags:
        raise IllegalInstruction(f"{row.mnemonic} has no {extension.upper()} form")
    reader.extension, word, modifiers = extension, reader.trailing_word(), reader.modifiers
    codes["src0"] = 256 | word & 255
    if extension == "dpp8":
        modifiers.update(dpp8=word >> 8, fi=int(marker == 0xEA))
        return
    fields = formats.SDWA if extension == "sdwa" else formats.DPP
    field = {name: _get(word, fields, name) for name in fields}
    if reader.form.size == 4:
        modifiers.update(neg=field["neg0"] | field["neg1"] << 1, abs=field["abs0"] | field["abs1"] << 1)
    if extension == "dpp":
        modifiers.update({name: field[name] for name in ("dpp_ctrl", "row_mask", "bank_mask", "bound_ctrl")})
        modifiers["fi"] = field["fi"] if reader.family in RDNA else 0
        return
    codes["src0"] -= 256 * field["scalar0"]
    codes["src1"] -= 256 * field["scalar1"]
    modifiers.update(sext=field["sext0"] | field["sext1"] << 1, src0_sel=field["src0_sel"])
    modifiers["src1_sel"] = _WHOLE if row.encoding == "vop1" else field["src1_sel"]
    if row.encoding == "vopc":
        modifiers["dst_sel"] = _WHOLE
        codes["vcc"] = field["sdst"] if field["has_sdst"] else VCC
    else:
        modifiers.update({name: field[name] for name in ("dst_sel", "dst_unused", "clamp", "omod")})
    if _WHOLE + 1 in (modifiers["src0_sel"], modifiers["src1_sel"], modifiers["dst_sel"]):
        raise IllegalInstruction("an SDWA selector is reserved")
    if modifiers.get("dst_unused") == 3:
        raise IllegalInstruction("SDWA's dst_unused is reserved")


def _vector_operand(reader: _Reader, slot: Slot, code: int, accumulator: int = 0) -> None:
    if slot.field == "vdst" and slot.accepts != "s":
        code |= 256
    reader.source(slot, code, accumulator)


def _short_vector_alu(reader: _Reader, row: Row) -> None:
    codes = {"vdst": reader["vdst"], "src0": reader["src0"], "src1": 256 | reader["src1"]}
    codes["vcc"], codes["literal"] = VCC, _LITERAL
    _extension_word(reader, row, codes)
    op_sel = 0
    for slot in row.operands:
        code = codes[slot.field]
        if slot.half and code & 128 and (code >= 256 or slot.field == "vdst"):
            code -= 128
            op_sel |= 8 if slot.field == "vdst" else 1 << int(slot.role[-1])
        if reader.extension == "sdwa" and slot.field == "src1":  # it takes what src0 does
            first = next(other for other in row.operands if other.field == "src0")
            slot = slot._replace(accepts=first.accepts, type=first.type)
        _vector_operand(reader, slot, code)
    reader.modifiers["op_sel"] = op_sel


def _long_vector_alu(reader: _Reader, row: Row) -> None:
    codes = {"src0": reader["src0"]}
    _extension_word(reader, row, codes)
    accumulators = {}
    if "matrix" in row.flags:
        reader.keep(("cbsz", "abid", "blgp"))
        accumulators = {"vdst": reader["acc"], "src0": reader["acc0"], "src1": reader["acc1"]}
        accumulators["src2"] = reader["acc"] if "c" in row.operands[-1].accepts else 0  # else a sparse index
    elif row.encoding == "vop3p":
        reader.keep(("neg", "neg_hi", "op_sel", "clamp"))
        reader.modifiers["op_sel_hi"] = reader["op_sel_hi"] | reader["op_sel_hi2"] << 2
    elif len(row.operands) > 1 and row.operands[1].field == "sdst":
        reader.keep(("neg", "clamp", "omod"))
    else:
        reader.keep(("neg", "abs", "op_sel", "clamp", "omod"))
    for slot in row.operands:
        code = codes["src0"] if slot.field == "src0" else reader[slot.field]
        _vector_operand(reader, slot, code, accumulators.get(slot.field, 0))


def _dual_issue(reader: _Reader) -> Shape:
    if reader.wave_size != 32:
        raise IllegalInstruction("dual issue exists only in wave32")
    first = {name: _get(reader.bits, formats.VOPD_FIRST, name) for name in formats.VOPD_FIRST}
    second = {name: reader[name] for name in formats.VOPD_FIRST}
    second["vdst"] = second["vdst"] << 1 | ~first["vdst"] & 1
    parts = []
    for codes in (first, second):
        row, start = reader.row("vopd", codes["op"]), len(reader.operands)
        codes.update(src1=256 | codes["src1"], vcc=VCC, literal=_LITERAL)
        for slot in row.operands:
            _vector_operand(reader, slot, codes[slot.field])
        parts.append(reader.shape(row, start))
    mnemonic = " :: ".join(part.mnemonic for part in parts)
    return Shape(mnemonic, reader.family, "vopd", "", tuple(reader.operands), (), tuple(parts))


def _graphics(reader: _Reader, row: Row) -> None:
    """Only the name and size, so that it can be refused and stepped over."""
    reader.size += 4 * reader["nsa"]


_OPERANDS: dict[str, Callable[[_Reader, Row], None]] = {
    **dict.fromkeys(("sop1", "sop2", "sopc", "sopk", "sopp"), _scalar_alu),
    **dict.fromkeys(("vop1", "vop2", "vopc"), _short_vector_alu),
    **dict.fromkeys(("vop3", "vop3p"), _long_vector_alu),
    **dict.fromkeys(("mubuf", "mtbuf"), _buffer_memory),
    **dict.fromkeys(formats.GRAPHICS, _graphics),
    "smem": _scalar_memory,
    "ds": _local_memory,
    "flat": _flat_memory,
}


def _read(reader: _Reader) -> Shape:
    encoding, opcode = reader.form.name, reader["op"]
    if encoding == "vopd":
        return _dual_issue(reader)
    if encoding == "flat":
        encoding = (*formats.SEGMENTS, "a reserved segment")[reader["segment"]]
    elif reader["op_high"]:
        opcode += reader.fields["op"][1] + 1
    row = reader.row(encoding, opcode)
    _OPERANDS[reader.form.name](reader, row)
    return reader.shape(row)


def decode(target: Target, wave_size: int, code: bytes | memoryview, offset: int = 0) -> Instruction:
    """The instruction that starts `offset` bytes into the code."""
    window = code[offset : offset + 12] if offset >= 0 else b""
    bits = int.from_bytes(window, "little")
    try:
        form = tables.format_of(target.family, bits & _WORD)
        if form is None:
            raise IllegalInstruction("no encoding starts like this")
        reader = _Reader(target.family, wave_size, bits, form)
        shape = _read(reader)
        if offset < 0 or offset + reader.size > len(code):
            raise IllegalInstruction("the code ends inside it")
    except IllegalInstruction as error:
        raise IllegalInstruction(f"{bits & _WORD:#010x} is no {target.name} instruction: {error}") from None
    return Instruction(shape, tuple(reader.numbers), reader.size)
