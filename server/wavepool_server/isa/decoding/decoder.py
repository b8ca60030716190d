"""Machine code to Instructions, from the field layouts in formats.py and the rows in tables.py.

Whatever the bytes, the result is an Instruction whose registers all lie inside their files, or IllegalInstruction.
"""

from collections.abc import Callable

from ..families.traits import Accumulators, Target
from ..instruction import MAX_BYTES, VCC, IllegalInstruction, Instruction, Shape
from . import formats, memory_operands, tables
from .reader import LITERAL, WORD, Reader, signed, unpack
from .tables import Parameter, Row

__all__ = ["IllegalInstruction", "decode"]

_WHOLE = 6  # SDWA's selector for a whole register
_FORMAT_WIDTHS = (8, 8, 6, 6, 4)  # the registers that 32 elements fill, by the format that cbsz or blgp names


def _scalar_alu(reader: Reader, row: Row) -> None:
    for each in row.operands:
        reader.source(each, LITERAL if each.field == "literal" else reader[each.field])
    if "number" in row.flags:
        reader.immediate("simm16", signed(reader["simm16"], 16))
    elif "selector" in row.flags:
        reader.modifiers["simm16"] = reader["src1" if row.encoding == "sopc" else "src0"]
    else:
        reader.keep("simm16")


def _sdwa(reader: Reader, row: Row, field: dict[str, int], codes: dict[str, int]) -> None:
    modifiers = reader.modifiers
    if "scalar0" in field:
        codes["src0"] -= 256 * field["scalar0"]
        if "src1" in codes:
            codes["src1"] -= 256 * field["scalar1"]
    modifiers.update(sext=field["sext0"] | field["sext1"] << 1, src0_sel=field["src0_sel"])
    modifiers["src1_sel"] = _WHOLE if row.encoding == "vop1" else field["src1_sel"]
    if row.encoding != "vopc":
        modifiers.update({name: field[name] for name in ("dst_sel", "dst_unused", "clamp", "omod") if name in field})
    else:
        modifiers["dst_sel"] = _WHOLE
        if "sdst" in field and field["has_sdst"]:
            codes["vcc"] = field["sdst"]
    if _WHOLE + 1 in (modifiers["src0_sel"], modifiers["src1_sel"], modifiers["dst_sel"]):
        raise IllegalInstruction("an SDWA selector is reserved")
    if modifiers.get("dst_unused") == 3:
        raise IllegalInstruction("SDWA's dst_unused is reserved")


def _extension_word(reader: Reader, row: Row, codes: dict[str, int]) -> None:
    """Read the SDWA or DPP word, if there is one, and put the real sources in `codes`."""
    marker = codes["src0"]
    extension = formats.EXTENSIONS.get(marker)
    if extension is None or not row.operands:
        return
    if extension not in row.flags:
        raise IllegalInstruction(f"{row.mnemonic} has no {extension.upper()} form")
    reader.extension, word = extension, reader.trailing_word()
    codes["src0"] = 256 | word & 255
    if extension == "dpp8":
        reader.modifiers.update(dpp8=word >> 8, fi=int(marker == 0xEA))
        return
    field = unpack(word, reader.architecture.extension_words[extension])
    if reader.form.size == 4:
        reader.modifiers.update(neg=field["neg0"] | field["neg1"] << 1, abs=field["abs0"] | field["abs1"] << 1)
    if extension == "sdwa":
        _sdwa(reader, row, field, codes)
    else:
        names = ("dpp_ctrl", "row_mask", "bank_mask", "bound_ctrl", "fi")
        reader.modifiers.update({name: field[name] for name in names if name in field})


def _vector_operand(reader: Reader, parameter: Parameter, code: int, accumulator: int = 0) -> None:
    if parameter.field == "vdst" and parameter.accepts != "s":
        code |= 256
    reader.source(parameter, code, accumulator)


def _short_vector_alu(reader: Reader, row: Row) -> None:
    codes = {"vcc": VCC, "literal": LITERAL, "src0": reader["src0"]}
    for each in row.operands:
        if each.field in ("vdst", "src1"):
            codes[each.field] = reader[each.field] | 256 * (each.field == "src1" and "v" in each.accepts)
    _extension_word(reader, row, codes)
    op_sel = 0
    for each in row.operands:
        code = codes[each.field]
        if each.half and code & 128 and (code >= 256 or each.field == "vdst"):
            code -= 128
            op_sel |= 8 if each.field == "vdst" else 1 << int(each.role[-1])
        if reader.extension == "sdwa" and each.field == "src1":  # it takes what src0 does
            first = next(other for other in row.operands if other.field == "src0")
            each = each._replace(accepts=first.accepts, type=first.type)
        _vector_operand(reader, each, code)
    reader.modifiers["op_sel"] = op_sel


def _matrix(reader: Reader, row: Row) -> None:
    reader.keep("cbsz", "abid", "blgp")
    results = reader.architecture.accumulators is Accumulators.SEPARATE or reader["acc"]
    addend = results if "c" in row.operands[-1].accepts else 0  # else a sparse index
    accumulators = {"vdst": results, "src0": reader["acc0"], "src1": reader["acc1"], "src2": addend}
    for each in row.operands:
        if "formats" in row.flags and (field := {"src0": "cbsz", "src1": "blgp"}.get(each.role)):
            if reader[field] >= len(_FORMAT_WIDTHS):
                raise IllegalInstruction(f"{field} names no format")
            each = each._replace(width64=_FORMAT_WIDTHS[reader[field]])
        _vector_operand(reader, each, reader[each.field], accumulators[each.field])


def _long_vector_alu(reader: Reader, row: Row) -> None:
    if "matrix" in row.flags:
        return _matrix(reader, row)
    codes = {"src0": reader["src0"]}
    _extension_word(reader, row, codes)
    if row.encoding == "vop3p":
        reader.keep("neg", "neg_hi", "op_sel", "clamp")
        reader.modifiers["op_sel_hi"] = reader["op_sel_hi"] | reader["op_sel_hi2"] << 2
    elif "truth" in row.flags:
        reader.keep("op_sel")
        reader.modifiers["truth"] = reader["omod"] << 6 | reader["abs"] << 3 | reader["neg"]
    elif len(row.operands) > 1 and row.operands[1].field == "sdst":
        reader.keep("neg", "omod", *["clamp"] * (reader.form.fields["clamp"][0] > 14))  # unless sdst has its bit
    else:
        reader.keep("neg", "abs", "op_sel", "clamp", "omod")
    for each in row.operands:
        _vector_operand(reader, each, codes["src0"] if each.field == "src0" else reader[each.field])
    return None


def _scaled_matrix(reader: Reader, prefix: Row) -> Shape:
    """A prefix that holds two scales, and the MFMA that it is for."""
    scales = [(each._replace(role=f"scale{n}"), reader[each.field]) for n, each in enumerate(prefix.operands)]
    reader.modifiers.update(op_sel=reader["op_sel"] & 3, op_sel_hi=reader["op_sel_hi"])
    reader.bits >>= 8 * reader.form.size
    if tables.format_of(reader.architecture, reader.bits & WORD) is not reader.form:
        raise IllegalInstruction(f"no MFMA follows {prefix.mnemonic}")
    row = reader.row(prefix.encoding, reader["op"] + tables.SCALED)
    _matrix(reader, row)
    for parameter, code in scales:
        reader.source(parameter, code)
    reader.size = 2 * reader.form.size
    return reader.shape(row)


def _dual_issue(reader: Reader) -> Shape:
    if reader.wave_size != 32:
        raise IllegalInstruction("dual issue exists only in wave32")
    first, second = unpack(reader.bits, formats.VOPD_FIRST), unpack(reader.bits, reader.form.fields)
    second["vdst"] = second["vdst"] << 1 | ~first["vdst"] & 1
    parts = []
    for codes in (first, second):
        row, start = reader.row("vopd", codes["op"]), len(reader.operands)
        codes.update(src1=256 | codes["src1"], vcc=VCC, literal=LITERAL)
        for each in row.operands:
            _vector_operand(reader, each, codes[each.field])
        parts.append(reader.shape(row, start))
    mnemonic = " :: ".join(part.mnemonic for part in parts)
    return Shape(mnemonic, reader.target.family, "vopd", "", tuple(reader.operands), (), tuple(parts))


def _graphics(reader: Reader, row: Row) -> None:
    """Only the name and size, so that it can be refused and stepped over."""
    if "nsa" in reader:
        reader.size += 4 * reader["nsa"]


_OPERANDS: dict[str, Callable[[Reader, Row], None]] = {
    **dict.fromkeys(("sop1", "sop2", "sopc", "sopk", "sopp"), _scalar_alu),
    **dict.fromkeys(("vop1", "vop2", "vopc"), _short_vector_alu),
    **dict.fromkeys(("vop3", "vop3p"), _long_vector_alu),
    **dict.fromkeys(("mubuf", "mtbuf"), memory_operands.buffer),
    **dict.fromkeys(formats.GRAPHICS, _graphics),
    "smem": memory_operands.scalar,
    "ds": memory_operands.local,
    "flat": memory_operands.flat,
}


def _read(reader: Reader) -> Shape:
    form = reader.form
    if form.name == "vopd":
        return _dual_issue(reader)
    encoding = (*form.encodings, "a reserved segment")[reader["segment"]] if "segment" in reader else form.name
    opcode = reader["op"] if form.fields else 0
    if reader.is_set("op_high"):
        opcode += 1 << reader.bits_in("op")
    row = reader.row(encoding, opcode)
    if "scales" in row.flags:
        return _scaled_matrix(reader, row)
    _OPERANDS[form.name](reader, row)
    return reader.shape(row)


def decode(target: Target, wave_size: int, code: bytes | memoryview, offset: int = 0) -> Instruction:
    """The instruction that starts `offset` bytes into the code."""
    bits = int.from_bytes(code[offset : offset + MAX_BYTES] if offset >= 0 else b"", "little")
    try:
        form = tables.format_of(target.architecture, bits & WORD)
        if form is None:
            raise IllegalInstruction("no encoding starts like this")
        reader = Reader(target, wave_size, bits, form)
        shape = _read(reader)
        if offset < 0 or offset + reader.size > len(code):
            raise IllegalInstruction("the code ends inside it")
    except IllegalInstruction as error:
        raise IllegalInstruction(f"{bits & WORD:#010x} is no {target.name} instruction: {error}") from None
    return Instruction(shape, tuple(reader.numbers), reader.size)
