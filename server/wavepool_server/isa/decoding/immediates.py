"""The assembler's names for immediates that select behaviour."""

from .. import counters
from ..families import FAMILIES
from ..families.traits import Dpp, ElementFormats
from ..memory.element_formats import ELEMENT_FORMATS, NUMERIC_NAMES

_DEPENDENCIES = (
    "NO_DEP VALU_DEP_1 VALU_DEP_2 VALU_DEP_3 VALU_DEP_4 TRANS32_DEP_1 TRANS32_DEP_2 TRANS32_DEP_3 FMA_ACCUM_CYCLE_1 "
    "SALU_CYCLE_1 SALU_CYCLE_2 SALU_CYCLE_3"
)
_SKIPS = "SAME NEXT SKIP_1 SKIP_2 SKIP_3 SKIP_4"
_DEPENDENCY_COUNTERS = (
    ("hold_cnt", 7, 1),
    ("sa_sdst", 0, 1),
    ("va_vdst", 12, 15),
    ("va_sdst", 9, 7),
    ("va_ssrc", 8, 1),
    ("va_vcc", 1, 1),
    ("vm_vsrc", 2, 7),
)
_DPP_ROWS = {0x10: "row_shl", 0x11: "row_shr", 0x12: "row_ror", 0x15: "row_share", 0x16: "row_xmask"}
_DPP_OTHERS = {0x130: "wave_shl:1", 0x134: "wave_rol:1", 0x138: "wave_shr:1", 0x13C: "wave_ror:1"}
_DPP_OTHERS |= {0x140: "row_mirror", 0x141: "row_half_mirror", 0x142: "row_bcast:15", 0x143: "row_bcast:31"}


def digits(value: int, count: int, width: int = 1) -> str:
    """`count` fields of `width` bits, lowest first."""
    return ",".join(str(value >> width * n & (1 << width) - 1) for n in range(count))


def wait_counts(family: str, value: int) -> str:
    counts = counters.counts(family, value)
    limited = [name for name, count in counts.items() if count < counters.capacity(family, name)]
    return " ".join(f"{name}({counts[name]})" for name in limited or counts)


def dependency_counts(family: str, value: int) -> str:
    if value & 0x60:
        return hex(value)
    fields = _DEPENDENCY_COUNTERS[0 if FAMILIES[family].depctr_hold_count else 1 :]
    counts = [(f"depctr_{name}({value >> low & mask})", ~value >> low & mask) for name, low, mask in fields]
    return " ".join([text for text, limited in counts if limited] or [text for text, _ in counts])


def delay(family: str, value: int) -> str:
    parts = (("instid0", value & 15, _DEPENDENCIES), ("instskip", value >> 4 & 7, _SKIPS))
    named = [
        f"{field}({dict(enumerate(names.split())).get(index, index)})"
        for field, index, names in (*parts, ("instid1", value >> 7 & 15, _DEPENDENCIES))
        if index
    ]
    return " | ".join(named) or "0"


def hardware_register(family: str, value: int) -> str:
    name = FAMILIES[family].hardware_registers.get(value & 63)
    bits = "" if value >> 6 == 31 << 5 else f", {value >> 6 & 31}, {(value >> 11) + 1}"
    return f"hwreg({f'HW_REG_{name}' if name else value & 63}{bits})"


def message(family: str, value: int) -> str:
    name = FAMILIES[family].messages.get(value)
    return f"sendmsg(MSG_{name})" if name else str(value)


def indexed_operands(family: str, value: int) -> str:
    return f"gpr_idx({','.join(name for bit, name in enumerate(('SRC0', 'SRC1', 'SRC2', 'DST')) if value >> bit & 1)})"


def swizzle(value: int) -> str:
    keep, force, flip = value & 31, value >> 5 & 31, value >> 10 & 31
    if value >= 0xE000:
        return f"swizzle(FFT,{keep})"
    if value >= 0xC000:
        return f"swizzle(ROTATE,{flip & 1},{force})"
    if value >= 0x8000:
        return f"swizzle(QUAD_PERM,{digits(value, 4, 2)})" if value < 0x8100 else str(value)
    if keep == 31 and not force and flip.bit_count() == 1:
        return f"swizzle(SWAP,{flip})"
    if keep == 31 and not force and flip and (flip + 1).bit_count() == 1:
        return f"swizzle(REVERSE,{flip + 1})"
    if keep < 31 and (32 - keep).bit_count() == 1 and force < 32 - keep and not flip:
        return f"swizzle(BROADCAST,{32 - keep},{force})"
    from_zero, from_one = force ^ flip, (keep | force) ^ flip
    letters = "".join("0pi1"[(from_zero >> bit & 1) * 2 + (from_one >> bit & 1)] for bit in range(4, -1, -1))
    return f'swizzle(BITMASK_PERM,"{letters}")'


def dpp_control(family: str, value: int) -> str:
    if value < 0x100:
        return f"quad_perm:[{digits(value, 4, 2)}]"
    if value >> 4 == 0x15 and Dpp.ROW_XMASK not in FAMILIES[family].dpp:
        return f"row_newbcast:{value & 15}"
    if value >> 4 in _DPP_ROWS:
        return f"{_DPP_ROWS[value >> 4]}:{value & 15}"
    return _DPP_OTHERS.get(value, f"dpp_ctrl:{value:#x}")


def element_format(family: str, value: int) -> str:
    numbering = FAMILIES[family].element_formats
    element = ELEMENT_FORMATS[numbering].get(value)
    if element is None:
        return f"format:{value}"
    layout, numeric = element.layout, NUMERIC_NAMES[element.numeric]
    if numbering is not ElementFormats.TWO_FIELDS:
        names = [f"BUF_FMT_{layout}_{numeric}"] * (value != 1)
    else:
        names = [f"BUF_DATA_FORMAT_{layout}"] * (layout != "8") + [f"BUF_NUM_FORMAT_{numeric}"] * (numeric != "UNORM")
    return f"format:[{','.join(names)}]" if names else ""


def temporal_hint(kind: str, hint: int, scope: int) -> str:
    """For a LOAD, STORE or ATOMIC."""
    if kind == "ATOMIC":
        name = {1: "RETURN", 2: "NT", 3: "NT_RETURN", 4: "CASCADE_RT", 6: "CASCADE_NT"}.get(hint)
    else:
        third = "BYPASS" if scope == 3 else "LU" if kind == "LOAD" else "WB"
        name = {1: "NT", 2: "HT", 3: third, 4: "NT_RT", 5: "RT_NT", 6: "NT_HT", 7: "NT_WB"}.get(hint)
    return f"th:TH_{kind}_{name}" if name else f"th:{hint:#x}"
