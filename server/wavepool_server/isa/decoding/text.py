"""Instructions as the assembler writes them."""

from collections.abc import Callable
from functools import cache

from ..families import FAMILIES
from ..instruction import (
    AGPR_BASE,
    CONSTANT,
    EXEC,
    M0,
    NULL,
    SCALAR,
    VCC,
    VECTOR,
    Instruction,
    Operand,
    Shape,
)
from . import formats, immediates, tables
from .reader import INLINE_FLOATS, WIDE_TYPES, signed

_PAIRS = {VCC: "vcc", EXEC: "exec"}
_FLOAT_NAMES = ("0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494")
_SELECTORS = ("BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD")
_UNUSED = ("UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE")
_OUTPUT_SCALES = ("", "mul:2", "mul:4", "div:2")
_BYTE_SELECTS = ("v_cvt_f32_fp8", "v_cvt_f32_bf8", "v_cvt_sr_fp8_f32", "v_cvt_sr_bf8_f32")
_SCOPES = ("", "scope:SCOPE_SE", "scope:SCOPE_DEV", "scope:SCOPE_SYS")
_COUNTERS = ("load", "store", "sample", "bvh", "exp", "ds", "km", "loadcnt_ds", "storecnt_ds")

_IMMEDIATES: dict[str, Callable[[str, int], str]] = {
    "s_waitcnt": immediates.wait_counts,
    **dict.fromkeys(("s_waitcnt_depctr", "s_wait_alu"), immediates.dependency_counts),
    **dict.fromkeys((f"s_wait_{counter}cnt" for counter in _COUNTERS), lambda family, value: hex(value)),
    "s_barrier_wait": lambda family, value: hex(value),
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
_NO_IMMEDIATE |= {"s_icache_inv", "s_ttracedata", "s_wait_idle", "s_set_gpr_idx_off", "s_barrier_leave"}


def register_name(family: str, kind: str, number: int, width: int = 1) -> str:
    """Such as v3, a[0:3], s[4:5] or vcc_lo."""
    architecture = FAMILIES[family]
    if kind == VECTOR:
        prefix, number = ("a", number - AGPR_BASE) if number >= AGPR_BASE else ("v", number)
    elif number == M0:
        return "m0"
    elif width <= 2 and (pair := {**_PAIRS, **architecture.named_pairs}.get(number & ~1)):
        return pair if width == 2 else pair + ("_lo", "_hi")[number & 1]
    else:
        first = architecture.ttmp_code
        prefix, number = ("ttmp", number - first) if number >= first else ("s", number)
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
        wide = operand.width > 1 and operand.type in WIDE_TYPES
        value = self.numbers[operand.position] | (self.numbers[operand.position + 1] << 32 if wide else 0)
        if operand.type[0] == "2":
            operand, value = operand._replace(type=operand.type[1:]), signed(value & 0xFFFF, 16)
            value &= 0xFFFFFFFF if value >= -16 else 0xFFFF
        elif operand.width > 1 and operand.type in ("f16", "bf16"):
            value &= 0xFFFFFFFF if value >= 0xFFF00000 else 0xFFFF
        if any(each.role == operand.role and each.field == "literal" for each in self.row.operands):
            return hex(value)
        if value <= 64 or value >= (1 << (64 if wide else 32)) - 16:
            return str(value if value <= 64 else value - (1 << (64 if wide else 32)))
        if value in INLINE_FLOATS[operand.type]:
            name = _FLOAT_NAMES[INLINE_FLOATS[operand.type].index(value)]
            return "0.15915494309189532" if wide and name == _FLOAT_NAMES[-1] else name
        return hex(value >> 32 if operand.type == "f64" else value & (0xFFFF if operand.type == "i16" else 0xFFFFFFFF))

    def plain(self, operand: Operand | None) -> str:
        if operand is None:
            return "off"
        if operand.kind in (VECTOR, SCALAR):
            return register_name(self.shape.family, operand.kind, self.numbers[operand.position], operand.width)
        if operand.kind == CONSTANT:
            return self.constant(operand)
        return NULL if operand.kind == NULL else f"src_{operand.kind}"

    def present(self, *roles: str) -> list[str]:
        return [self.plain(operand) for role in roles if (operand := self.shape.operand(role))]

    def number(self, role: str) -> int:
        operand = self.shape.operand(role)
        return (self.numbers[operand.position] ^ 1 << 31) - (1 << 31) if operand else 0

    def offsets(self, *roles: str) -> list[str]:
        return [f"{role}:{self.number(role)}" for role in roles if self.number(role)]

    def flags(self, *names: str) -> list[str]:
        return [name for name in names if self.shape.is_set(name)]

    def settings(self, *names: str) -> list[str]:
        return [f"{name}:{self.modifier(name)}" for name in self.flags(*names)]

    def masks(self, *names: str, usual: int = 0) -> list[str]:
        used = (1 << self.sources) - 1
        chosen = [name for name in names if (self.modifier(name) ^ usual) & used]
        labels = {"neg": "neg_lo"}
        return [f"{labels.get(name, name)}:[{immediates.digits(self.modifier(name), self.sources)}]" for name in chosen]

    def cache_policy(self) -> list[str]:
        shape, set_bits = self.shape, dict(self.shape.modifiers)
        names = {} if shape.encoding == "smem" else shape.architecture.cache_bit_names
        words = [names.get(name, name) for name in self.flags("glc", "slc", "dlc", "scc")]
        if "th" in set_bits:
            kind = "ATOMIC" if "atomic" in self.row.flags else "STORE" if shape.operand("data") else "LOAD"
            words.append(immediates.temporal_hint(kind, set_bits["th"], set_bits.get("scope", 0)))
        return [*words, _SCOPES[set_bits.get("scope", 0)]]


Words = tuple[list[str], list[str]]  # the operands, and what follows them


def _scalar_alu(writer: _Writer) -> Words:
    shape = writer.shape
    operands = writer.present("sdst", "src0", "src1", "src2")
    value = (writer.number("simm16") or dict(shape.modifiers).get("simm16", 0)) & 0xFFFF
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
    if "prefetch" in shape.mnemonic:
        length = [writer.plain(shape.operand("soffset")).replace("off", NULL), str(shape.modifier("simm16"))]
        return [*writer.present("base"), hex(offset), *length], []
    if "selector" in writer.row.flags:
        operands.insert(0, str(shape.modifier("simm16")))
    if next(form for form in shape.architecture.formats if form.name == "smem").size == 4:
        offset = offset // 4 % (1 << 30)
    # Where there is no null register, a bit says whether there is a constant.
    always = shape.architecture.null_code is None or (
        shape.architecture.signed_flat_offsets and not shape.operand("soffset")
    )
    shown = shape.operand("offset") and (offset or always)
    if shape.operand("base") and not shape.operand("soffset"):
        return [*operands, hex(offset) if shown else NULL], writer.cache_policy()
    return operands, ([f"offset:{offset:#x}"] if shown else []) + writer.cache_policy()


def _local_memory(writer: _Writer) -> Words:
    pattern = [f"offset:{immediates.swizzle(writer.modifier(name))}" for name in writer.flags("pattern")]
    rest = pattern + writer.offsets("offset", "offset0", "offset1") + writer.flags("gds")
    return writer.present("vdst", "addr", "data", "data1"), rest


def _flat_memory(writer: _Writer) -> Words:
    shape = writer.shape
    address = [writer.plain(shape.operand("addr"))] if any(each.role == "addr" for each in writer.row.operands) else []
    base = [] if shape.encoding == "flat" or not shape.operands else [writer.plain(shape.operand("saddr"))]
    rest = writer.offsets("offset") + writer.cache_policy() + writer.flags("lds")
    return writer.present("vdst") + address + writer.present("data") + base, rest


def _buffer_memory(writer: _Writer) -> Words:
    shape = writer.shape
    address = [writer.plain(shape.operand("addr"))] if any(each.role == "addr" for each in writer.row.operands) else []
    operands = (writer.present("data") or writer.present("vdst")) + address + writer.present("resource", "soffset")
    element = [immediates.element_format(shape.family, shape.modifier("format"))] if shape.encoding == "mtbuf" else []
    rest = writer.flags("idxen", "offen", "addr64") + writer.offsets("offset") + writer.cache_policy()
    return operands, element + rest + writer.flags("lds", "tfe")


def _modified(writer: _Writer, operand: Operand) -> str:
    """A vector ALU operand with its half, sign and extension."""
    text, bit = writer.plain(operand), {"src0": 1, "src1": 2, "src2": 4, "vdst": 8}.get(operand.role, 0)
    if operand.half and operand.kind == VECTOR:
        text += ".h" if writer.modifier("op_sel") & bit else ".l"
    mixed = any(each.type == "mix" for each in writer.row.operands)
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
        double = writer.row.operands[-1].type == "f64"
        negates = shape.architecture.mfma_negates_f64 and double and writer.modifier("blgp")
        last = [f"neg:[{immediates.digits(writer.modifier('blgp'), 3)}]"] if negates else writer.settings("blgp")
        if not shape.operand("scale0"):
            return writer.settings("cbsz", "abid") + last
        bytes_chosen = writer.masks("op_sel") + writer.masks("op_sel_hi", usual=7)
        return bytes_chosen + writer.settings("cbsz") + last
    if shape.mnemonic.startswith("v_swmmac"):
        return [f"index_key:{op_sel}"] * bool(op_sel) + writer.masks("neg", "neg_hi")
    if shape.encoding == "vop3p":
        if any(each.type == "mix" for each in writer.row.operands):
            return writer.masks("op_sel", "op_sel_hi")
        return writer.masks("op_sel") + writer.masks("op_sel_hi", usual=7) + writer.masks("neg", "neg_hi")
    truth = writer.modifier("truth")
    table = [f"bitop3:{truth if truth <= 10 else hex(truth)}"] * bool(truth)
    return table + _halves(writer)


def _halves(writer: _Writer) -> list[str]:
    shape, op_sel = writer.shape, writer.modifier("op_sel")
    if shape.encoding != "vop3" or not op_sel or shape.mnemonic == "v_cndmask_b16":
        return []
    if shape.mnemonic.endswith("_swap_b32"):
        return ["bound_ctrl:1"] * (op_sel >> 1 & 1) + ["fi:1"] * (op_sel & 1)
    if "sdwa" not in shape.architecture.extension_words and shape.mnemonic in _BYTE_SELECTS:
        return [f"byte_sel:{op_sel >> 2 or op_sel >> 1 | (op_sel & 1) << 1}"]
    if shape.mnemonic.startswith("v_permlane"):
        return [f"op_sel:[{immediates.digits(op_sel, 2)}]"]
    result = f",{op_sel >> 3}" if len(shape.operands) > writer.sources else ""
    return [f"op_sel:[{immediates.digits(op_sel, writer.sources)}{result}]"]


def _extension(writer: _Writer) -> list[str]:
    shape, modifier = writer.shape, writer.modifier
    if shape.extension == "sdwa":
        result = [f"dst_sel:{_SELECTORS[modifier('dst_sel')]}", f"dst_unused:{_UNUSED[modifier('dst_unused')]}"]
        sources = [f"src{n}_sel:{_SELECTORS[modifier(f'src{n}_sel')]}" for n in range(min(writer.sources, 2))]
        return sources if shape.encoding == "vopc" or shape.mnemonic.endswith(("_fp8", "_bf8")) else result + sources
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
