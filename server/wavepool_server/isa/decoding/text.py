"""Instructions as the assembler writes them."""

from collections.abc import Callable
from functools import cache

from ..instruction import (
    AGPR_BASE,
    CONSTANT,
    EXEC,
    FLAT_SCRATCH,
    M0,
    NULL,
    SCALAR,
    TTMP,
    VCC,
    VECTOR,
    Instruction,
    Operand,
    Shape,
)
from ..targets import RDNA
from . import formats, immediates, tables
from .decoder import INLINE_FLOATS

_PAIRS = {VCC: "vcc", EXEC: "exec"}
_CDNA_PAIRS = _PAIRS | {FLAT_SCRATCH: "flat_scratch", FLAT_SCRATCH + 2: "xnack_mask"}
_FLOAT_NAMES = ("0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494")
_SELECTORS = ("BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD")
_UNUSED = ("UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE")
_OUTPUT_SCALES = ("", "mul:2", "mul:4", "div:2")
_CACHE_NAMES = {"glc": "glc", "slc": "slc", "dlc": "dlc", "scc": "scc"}
_GFX942_CACHE_NAMES = {"glc": "sc0", "slc": "nt", "scc": "sc1"}

_IMMEDIATES: dict[str, Callable[[str, int], str]] = {
    "s_waitcnt": immediates.wait_counts,
    "s_waitcnt_depctr": immediates.dependency_counts,
    "s_delay_alu": immediates.delay,
    **dict.fromkeys(("s_getreg_b32", "s_setreg_b32", "s_setreg_imm32_b32"), immediates.hardware_register),
    **dict.fromkeys(("s_sendmsg", "s_sendmsghalt", "s_sendmsg_rtn_b32", "s_sendmsg_rtn_b64"), immediates.message),
    **dict.fromkeys(("s_set_gpr_idx_on", "s_set_gpr_idx_mode"), immediates.indexed_operands),
    **dict.fromkeys(
        ("s_clause", "s_inst_prefetch", "s_set_inst_prefetch_distance", "s_round_mode", "s_ttracedata_imm"),
        lambda family, value: hex(value),
    ),
    **dict.fromkeys(("s_call_b64", "s_subvector_loop_begin", "s_subvector_loop_end"), lambda family, value: str(value)),
}
_NO_IMMEDIATE = {"s_endpgm", "s_endpgm_saved", "s_endpgm_ordered_ps_done", "s_barrier", "s_wakeup", "s_code_end"}
_NO_IMMEDIATE |= {"s_icache_inv", "s_ttracedata", "s_wait_idle", "s_set_gpr_idx_off"}


def register_name(family: str, kind: str, number: int, width: int = 1) -> str:
    """Such as v3, a[0:3], s[4:5] or vcc_lo."""
    if kind == VECTOR:
        prefix, number = ("a", number - AGPR_BASE) if number >= AGPR_BASE else ("v", number)
    elif number == M0:
        return "m0"
    elif width <= 2 and (pair := (_PAIRS if family in RDNA else _CDNA_PAIRS).get(number & ~1)):
        return pair if width == 2 else pair + ("_lo", "_hi")[number & 1]
    else:
        prefix, number = ("ttmp", number - TTMP) if number >= TTMP else ("s", number)
    return f"{prefix}{number}" if width == 1 else f"{prefix}[{number}:{number + width - 1}]"


@cache
def _short_forms(family: str) -> frozenset[str]:
    return frozenset(row.mnemonic for row in tables.rows(family) if row.encoding in ("vop1", "vop2", "vopc"))


@cache
def _rows(family: str) -> dict[tuple[str, str], tables.Row]:
    return {(row.encoding, row.mnemonic): row for row in tables.rows(family)}


class _Writer:
    def __init__(self, shape: Shape, numbers: tuple[int, ...]) -> None:
        self.shape, self.numbers, self.modifier = shape, numbers, shape.modifier
        self.row = _rows(shape.family)[shape.encoding, shape.mnemonic]
        self.sources = sum(operand.role[:3] == "src" for operand in shape.operands)

    def constant(self, operand: Operand) -> str:
        wide = operand.width > 1 and operand.type in ("f64", "i64", "b64")
        value = self.numbers[operand.slot] | (self.numbers[operand.slot + 1] << 32 if wide else 0)
        if any(slot.role == operand.role and slot.field == "literal" for slot in self.row.operands):
            return hex(value)
        if value <= 64 or value >= (1 << (64 if wide else 32)) - 16:
            return str(value if value <= 64 else value - (1 << (64 if wide else 32)))
        if value in INLINE_FLOATS[operand.type]:
            name = _FLOAT_NAMES[INLINE_FLOATS[operand.type].index(value)]
            return "0.15915494309189532" if wide and name == _FLOAT_NAMES[-1] else name
        return hex(value >> 32 if operand.type == "f64" else value & 0xFFFFFFFF)

    def plain(self, operand: Operand | None) -> str:
        if operand is None:
            return "off"
        if operand.kind in (VECTOR, SCALAR):
            return register_name(self.shape.family, operand.kind, self.numbers[operand.slot], operand.width)
        if operand.kind == CONSTANT:
            return self.constant(operand)
        return NULL if operand.kind == NULL else f"src_{operand.kind}"

    def present(self, *roles: str) -> list[str]:
        return [self.plain(operand) for role in roles if (operand := self.shape.operand(role))]

    def number(self, role: str) -> int:
        operand = self.shape.operand(role)
        return (self.numbers[operand.slot] ^ 1 << 31) - (1 << 31) if operand else 0

    def offsets(self, *roles: str) -> list[str]:
        return [f"{role}:{self.number(role)}" for role in roles if self.number(role)]

    def flags(self, *names: str) -> list[str]:
        return [name for name in names if self.modifier(name)]

    def settings(self, *names: str) -> list[str]:
        return [f"{name}:{self.modifier(name)}" for name in self.flags(*names)]

    def masks(self, *names: str, usual: int = 0) -> list[str]:
        used = (1 << self.sources) - 1
        chosen = [name for name in names if (self.modifier(name) ^ usual) & used]
        labels = {"neg": "neg_lo"}
        return [f"{labels.get(name, name)}:[{immediates.digits(self.modifier(name), self.sources)}]" for name in chosen]

    def cache_policy(self) -> list[str]:
        renamed = self.shape.family == "gfx942" and self.shape.encoding != "smem"
        return [name for key, name in (_GFX942_CACHE_NAMES if renamed else _CACHE_NAMES).items() if self.modifier(key)]


Words = tuple[list[str], list[str]]  # the operands, and what follows them


def _scalar_alu(writer: _Writer) -> Words:
    shape = writer.shape
    operands = writer.present("sdst", "src0", "src1")
    value = (writer.number("simm16") or shape.modifier("simm16")) & 0xFFFF
    if shape.mnemonic in _IMMEDIATES:
        text = _IMMEDIATES[shape.mnemonic](shape.family, value)
        first = shape.mnemonic in ("s_setreg_b32", "s_setreg_imm32_b32")
        return [text, *operands] if first else [*operands, text], []
    if shape.encoding == "sopk":
        return [*operands, hex(value)], []
    if shape.encoding == "sopp" and (value or shape.mnemonic not in _NO_IMMEDIATE):
        return [str(value)], []
    return operands, []


def _scalar_memory(writer: _Writer) -> Words:
    shape, offset = writer.shape, writer.number("offset")
    operands = (writer.present("data") or writer.present("vdst")) + writer.present("base", "soffset")
    if "selector" in writer.row.flags:
        operands.insert(0, str(shape.modifier("simm16")))
    shown = shape.operand("offset") and (offset or shape.family not in RDNA)
    if shape.operand("base") and not shape.operand("soffset"):
        return [*operands, hex(offset) if shown else NULL], writer.cache_policy()
    return operands, ([f"offset:{offset:#x}"] if shown else []) + writer.cache_policy()


def _local_memory(writer: _Writer) -> Words:
    pattern = [f"offset:{immediates.swizzle(writer.modifier(name))}" for name in writer.flags("pattern")]
    rest = pattern + writer.offsets("offset", "offset0", "offset1") + writer.flags("gds")
    return writer.present("vdst", "addr", "data", "data1"), rest


def _flat_memory(writer: _Writer) -> Words:
    shape = writer.shape
    address = [writer.plain(shape.operand("addr"))] if any(slot.role == "addr" for slot in writer.row.operands) else []
    base = [] if shape.encoding == "flat" else [writer.plain(shape.operand("saddr"))]
    rest = writer.offsets("offset") + writer.cache_policy() + writer.flags("lds")
    return writer.present("vdst") + address + writer.present("data") + base, rest


def _buffer_memory(writer: _Writer) -> Words:
    shape = writer.shape
    address = [writer.plain(shape.operand("addr"))] if any(slot.role == "addr" for slot in writer.row.operands) else []
    operands = (writer.present("data") or writer.present("vdst")) + address + writer.present("resource", "soffset")
    element = [immediates.element_format(shape.family, shape.modifier("format"))] if shape.encoding == "mtbuf" else []
    rest = writer.flags("idxen", "offen") + writer.offsets("offset") + writer.cache_policy()
    return operands, element + rest + writer.flags("lds", "tfe")


def _modified(writer: _Writer, operand: Operand) -> str:
    """A vector ALU operand with its half, sign and extension."""
    text, bit = writer.plain(operand), {"src0": 1, "src1": 2, "src2": 4, "vdst": 8}.get(operand.role, 0)
    if operand.half and operand.kind == VECTOR:
        text += ".h" if writer.modifier("op_sel") & bit else ".l"
    mixed = any(slot.type == "mix" for slot in writer.row.operands)
    if writer.shape.encoding == "vop3p" and not mixed:
        return text
    absolute = writer.modifier("neg_hi" if mixed else "abs") & bit
    text = f"|{text}|" if absolute else text
    if writer.modifier("neg") & bit:
        text = f"neg({text})" if operand.kind == CONSTANT and not absolute else f"-{text}"
    return f"sext({text})" if writer.modifier("sext") & bit else text


def _selections(writer: _Writer) -> list[str]:
    shape, op_sel = writer.shape, writer.modifier("op_sel")
    if "matrix" in writer.row.flags:
        negates = shape.family == "gfx942" and writer.row.operands[-1].type == "f64" and writer.modifier("blgp")
        last = [f"neg:[{immediates.digits(writer.modifier('blgp'), 3)}]"] if negates else writer.settings("blgp")
        return writer.settings("cbsz", "abid") + last
    if shape.encoding == "vop3p":
        if any(slot.type == "mix" for slot in writer.row.operands):
            return writer.masks("op_sel", "op_sel_hi")
        return writer.masks("op_sel") + writer.masks("op_sel_hi", usual=7) + writer.masks("neg", "neg_hi")
    if shape.encoding != "vop3" or not op_sel or shape.mnemonic == "v_cndmask_b16":
        return []
    if shape.mnemonic in ("v_permlane16_b32", "v_permlanex16_b32"):
        return [f"op_sel:[{immediates.digits(op_sel, 2)}]"]
    result = f",{op_sel >> 3}" if len(shape.operands) > writer.sources else ""
    return [f"op_sel:[{immediates.digits(op_sel, writer.sources)}{result}]"]


def _extension(writer: _Writer) -> list[str]:
    shape, modifier = writer.shape, writer.modifier
    if shape.extension == "sdwa":
        result = [f"dst_sel:{_SELECTORS[modifier('dst_sel')]}", f"dst_unused:{_UNUSED[modifier('dst_unused')]}"]
        sources = [f"src{n}_sel:{_SELECTORS[modifier(f'src{n}_sel')]}" for n in range(min(writer.sources, 2))]
        return sources if shape.encoding == "vopc" else result + sources
    if shape.extension == "dpp":
        masks = [f"{name}:{modifier(name):#x}" for name in ("row_mask", "bank_mask")]
        control = immediates.dpp_control(shape.family, modifier("dpp_ctrl"))
        return [control, *masks, *writer.settings("bound_ctrl", "fi")]
    if shape.extension == "dpp8":
        return [f"dpp8:[{immediates.digits(modifier('dpp8'), 8, 3)}]", *writer.settings("fi")]
    return []


def _vector_alu(writer: _Writer) -> Words:
    output = [*writer.flags("clamp"), _OUTPUT_SCALES[writer.modifier("omod")]]
    rest = _selections(writer) + output + _extension(writer)
    return [_modified(writer, operand) for operand in writer.shape.operands], rest


def _suffix(shape: Shape) -> str:
    if shape.encoding not in ("vop1", "vop2", "vopc", "vop3", "vop3p"):
        return ""
    long = shape.encoding in ("vop3", "vop3p")
    if shape.extension == "sdwa":
        return "_sdwa"
    if shape.extension:
        return "_e64_dpp" if long else "" if shape.encoding == "vopc" else "_dpp"
    if shape.mnemonic not in _short_forms(shape.family) or not shape.operands:
        return ""
    return "_e64" if long else "_e32" if ("vop3", shape.mnemonic) in _rows(shape.family) else ""


_WRITERS: dict[str, Callable[[_Writer], Words]] = {
    **dict.fromkeys(("sop1", "sop2", "sopc", "sopk", "sopp"), _scalar_alu),
    **dict.fromkeys(("vop1", "vop2", "vopc", "vop3", "vop3p", "vopd"), _vector_alu),
    **dict.fromkeys(formats.SEGMENTS, _flat_memory),
    **dict.fromkeys(("mubuf", "mtbuf"), _buffer_memory),
    **dict.fromkeys(formats.GRAPHICS, lambda writer: ([], [])),
    "smem": _scalar_memory,
    "ds": _local_memory,
}


def _line(shape: Shape, numbers: tuple[int, ...]) -> str:
    operands, rest = _WRITERS[shape.encoding](_Writer(shape, numbers))
    return " ".join(word for word in (shape.mnemonic + _suffix(shape), ", ".join(operands), *rest) if word)


def disassemble(instruction: Instruction) -> str:
    """The instruction as LLVM prints it. Of an image or graphics instruction there is only the name."""
    return " :: ".join(_line(part, instruction.numbers) for part in instruction.shape.parts or (instruction.shape,))
