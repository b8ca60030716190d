"""The operands of memory instructions, which depend on the instruction's other fields as well as on its opcode."""

from ..instruction import IllegalInstruction
from .reader import LITERAL, Reader, signed
from .tables import Row

CACHE_POLICY = ("glc", "slc", "dlc", "scc", "th", "scope")


def _returns(reader: Reader, row: Row) -> bool:
    """Whether this is an atomic that delivers the old value."""
    asked = "atomic" in row.flags and bool(reader["th"] & 1 if "th" in reader else reader["glc"])
    if asked and "blind" in row.flags:
        raise IllegalInstruction(f"{row.mnemonic} cannot return a value")
    return asked


def _returned_width(row: Row, sent: int) -> int:
    return sent // 2 if "swap" in row.flags else sent


def _scalar_offsets(reader: Reader) -> None:
    offset = reader["offset"]
    if reader.form.size == 4:  # SMRD, whose constants count dwords
        if reader["imm"] or offset == LITERAL:
            reader.immediate("offset", 4 * (offset if reader["imm"] else reader.trailing_word()))
        else:
            reader.scalar("soffset", offset, 1)
        return
    optional = "imm" in reader  # else there is always a constant, and a register unless it is null
    if reader.is_set("soe") or (not optional and reader["soffset"] != reader.architecture.null_code):
        reader.scalar("soffset", reader["soffset"], 1)
    elif optional and not reader["imm"]:
        reader.scalar("soffset", offset & 127, 1)
    if not optional or reader["imm"]:  # it became signed when the register got a field of its own
        reader.immediate("offset", signed(offset, reader.bits_in("offset")) if "soffset" in reader else offset)


def scalar(reader: Reader, row: Row) -> None:
    for each in row.operands:
        if each.role == "data" and _returns(reader, row):
            reader.scalar("vdst", reader["data"], _returned_width(row, each.width32))
        reader.scalar(each.role, reader[each.field] * (2 if each.role == "base" else 1), each.width32)
    if "selector" in row.flags:
        reader.modifiers["simm16"] = reader["data"]
    reader.keep(*CACHE_POLICY)
    if "selector" in row.flags or (row.operands and row.operands[-1].role == "base"):
        _scalar_offsets(reader)


def local(reader: Reader, row: Row) -> None:
    for each in row.operands:
        reader.vector(each.role, reader[each.field], each.width32, each.role != "addr" and reader.is_set("acc"))
    if "selector" in row.flags:
        reader.modifiers["pattern"] = reader["offset"]
    else:
        for name in ("offset0", "offset1") if "pair" in row.flags else ("offset",):
            reader.immediate(name, reader[name])
    reader.keep("gds")


def _flat_offset(reader: Reader, row: Row) -> int:
    if "offset" not in reader:
        return 0
    bits = reader.bits_in("offset")
    if row.encoding == "flat" and not reader.architecture.signed_flat_offsets:
        return reader["offset"] & (1 << bits - 1) - 1
    return signed(reader["offset"], bits)


def flat(reader: Reader, row: Row) -> None:
    reader.keep(*CACHE_POLICY, "lds")
    if not row.operands:  # cache control
        return
    null = reader.architecture.null_code
    has_saddr = row.encoding != "flat" and reader["saddr"] not in (127, null)
    if row.encoding != "scratch":
        address_width = 1 if has_saddr else 2
    elif "sve" in reader:
        address_width = reader["sve"]
    else:  # one of the two registers, except that where there is a null register 127 means neither
        address_width = reader["saddr"] == (null or 127)
    delivers = _returns(reader, row) if "atomic" in row.flags else not reader.is_set("lds")
    for each in row.operands:
        if each.role == "addr":
            if address_width:
                reader.vector("addr", reader["addr"], int(address_width))
        elif each.role == "data" or delivers:
            reader.vector(each.role, reader[each.field], reader.width(each), reader.is_set("acc"))
    if has_saddr:
        reader.scalar("saddr", reader["saddr"], 1 if row.encoding == "scratch" else 2)
    reader.immediate("offset", _flat_offset(reader, row))


def _buffer_address(reader: Reader) -> None:
    width = reader["offen"] + reader["idxen"]
    if reader.is_set("addr64"):
        if width:
            raise IllegalInstruction("addr64 excludes offen and idxen")
        width = 2
    if width:
        reader.vector("addr", reader["addr"], width)
        reader.keep("idxen", "offen", "addr64")


def buffer(reader: Reader, row: Row) -> None:
    accumulator = reader.is_set("acc")
    for each in row.operands:
        if each.role == "addr":
            _buffer_address(reader)
        elif each.role == "resource":
            reader.scalar("resource", 4 * reader["resource"], 4)
        elif each.role == "soffset":
            reader.source(each._replace(accepts="sc"), reader["soffset"])
            reader.immediate("offset", reader["offset"])
        elif each.role == "data" or not reader.is_set("lds"):
            if _returns(reader, row):
                reader.vector("vdst", reader["data"], _returned_width(row, each.width32), accumulator)
            reader.vector(each.role, reader["data"], each.width32 + reader.is_set("tfe"), accumulator)
    if row.operands or reader.architecture.cache_bit_names:  # cache control has a scope where the bits are named so
        reader.keep(*["format"] * (row.encoding == "mtbuf"), *CACHE_POLICY, "lds", "tfe")
