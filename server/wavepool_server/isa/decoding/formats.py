"""Where each encoding keeps its fields, for each family.

A field is written ``name:low`` for one bit or ``name:high-low``, with bits counted through both words. The bits that
a format starts with are given from bit 31 down; the longest match wins.
"""

from typing import NamedTuple


class Format(NamedTuple):
    name: str
    prefix: str
    size: int  # in bytes, without a literal or an extension word
    fields: dict[str, tuple[int, int]]  # lowest bit and mask


def fields(text: str) -> dict[str, tuple[int, int]]:
    found = {}
    for field in text.split():
        name, _, bits = field.partition(":")
        high, _, low = bits.partition("-")
        found[name] = int(low or high), (2 << int(high) - int(low or high)) - 1
    return found


def _format(name: str, prefix: str, size: int, text: str) -> Format:
    return Format(name, prefix, size, fields(text))


_SOURCES = "src0:40-32 src1:49-41 src2:58-50"
_VOP3 = f"vdst:7-0 abs:10-8 op_sel:14-11 sdst:14-8 clamp:15 op:25-16 {_SOURCES} omod:60-59 neg:63-61"
_VOP3P = f"vdst:7-0 neg_hi:10-8 op_sel:13-11 op_sel_hi2:14 clamp:15 op:22-16 {_SOURCES} op_sel_hi:60-59 neg:63-61"
_MATRIX = "cbsz:10-8 abid:14-11 acc:15 acc0:59 acc1:60 blgp:63-61"
_SMEM = "base:5-0 data:12-6 op:25-18 offset:52-32 soffset:63-57"
_DS = "offset:15-0 offset0:7-0 offset1:15-8 addr:39-32 data:47-40 data1:55-48 vdst:63-56"
_FLAT = "op:24-18 addr:39-32 data:47-40 saddr:54-48 vdst:63-56"
_BUFFER = "offset:11-0 glc:14 addr:39-32 data:47-40 resource:52-48 soffset:63-56"
_OLD_BUFFER = f"{_BUFFER} offen:12 idxen:13"
_NEW_BUFFER = f"{_BUFFER} slc:12 dlc:13 tfe:53 offen:54 idxen:55"

_COMMON = (
    _format("sop2", "10", 4, "src0:7-0 src1:15-8 sdst:22-16 op:29-23"),
    _format("sopk", "1011", 4, "simm16:15-0 sdst:22-16 op:27-23"),
    _format("sop1", "101111101", 4, "src0:7-0 op:15-8 sdst:22-16"),
    _format("sopc", "101111110", 4, "src0:7-0 src1:15-8 op:22-16"),
    _format("sopp", "101111111", 4, "simm16:15-0 op:22-16"),
    _format("vop2", "0", 4, "src0:8-0 src1:16-9 vdst:24-17 op:30-25"),
    _format("vop1", "0111111", 4, "src0:8-0 op:16-9 vdst:24-17"),
    _format("vopc", "0111110", 4, "src0:8-0 src1:16-9 op:24-17"),
)
_CDNA = (
    *_COMMON,
    _format("vop3", "110100", 8, _VOP3),
    _format("vop3p", "110100111", 8, f"{_VOP3P} {_MATRIX}"),
    _format("smem", "110000", 8, f"{_SMEM} soe:14 glc:16 imm:17"),
    _format("ds", "110110", 8, f"{_DS} gds:16 op:24-17 acc:25"),
    _format("mubuf", "111000", 8, f"{_OLD_BUFFER} scc:15 lds:16 slc:17 op:24-18 acc:55"),
    _format("mtbuf", "111010", 8, f"{_OLD_BUFFER} op:18-15 format:25-19 scc:53 slc:54 acc:55"),
)
_CDNA_FLAT = f"{_FLAT} offset:12-0 segment:15-14 glc:16 slc:17 scc:25 acc:55"
_RDNA = (
    *_COMMON,
    _format("vop3", "110101", 8, _VOP3),
    _format("vop3p", "11001100", 8, _VOP3P),
    _format("ds", "110110", 8, f"{_DS} gds:17 op:25-18"),
    _format("exp", "111110", 8, ""),
)

FORMATS: dict[str, tuple[Format, ...]] = {
    "gfx90a": (
        *_CDNA,
        _format("flat", "110111", 8, f"{_CDNA_FLAT} lds:13"),
        _format("mimg", "111100", 8, "dmask:11-8 unorm:12 op:24-18"),
    ),
    "gfx942": (*_CDNA, _format("flat", "110111", 8, f"{_CDNA_FLAT} sve:13")),
    "gfx1030": (
        *_RDNA,
        _format("smem", "111101", 8, f"{_SMEM} dlc:14 glc:16"),
        _format("flat", "110111", 8, f"{_FLAT} offset:11-0 dlc:12 lds:13 segment:15-14 glc:16 slc:17"),
        _format("mubuf", "111000", 8, f"{_OLD_BUFFER} dlc:15 lds:16 op:25-18 slc:54 tfe:55"),
        _format("mtbuf", "111010", 8, f"{_OLD_BUFFER} dlc:15 op:18-16 format:25-19 op_high:53 slc:54 tfe:55"),
        _format("mimg", "111100", 8, "op_high:0 nsa:2-1 dmask:11-8 unorm:12 r128:15 op:24-18"),
        _format("vintrp", "110010", 4, "op:17-16"),
    ),
    "gfx1100": (
        *_RDNA,
        _format("smem", "111101", 8, f"{_SMEM} dlc:13 glc:14"),
        _format("flat", "110111", 8, f"{_FLAT} offset:12-0 dlc:13 glc:14 slc:15 segment:17-16 sve:55"),
        _format("mubuf", "111000", 8, f"{_NEW_BUFFER} op:25-18"),
        _format("mtbuf", "111010", 8, f"{_NEW_BUFFER} op:18-15 format:25-19"),
        _format("vopd", "110010", 8, "op:21-17 src0:40-32 src1:48-41 vdst:55-49"),  # the second half
        _format("mimg", "111100", 8, "nsa:0 unorm:7 dmask:11-8 r128:15 op:25-18"),
        _format("vinterp", "11001101", 8, f"op:22-16 {_SOURCES}"),
        _format("ldsdir", "11001110", 4, "op:21-20"),
    ),
}

VOPD_FIRST = fields("src0:8-0 src1:16-9 op:25-22 vdst:63-56")
SEGMENTS = ("flat", "scratch", "global")  # by the flat format's segment field
GRAPHICS = ("mimg", "exp", "vintrp", "vinterp", "ldsdir")

# What src0 holds when one more word follows with the real src0 and these fields.
EXTENSIONS = {0xF9: "sdwa", 0xFA: "dpp", 0xE9: "dpp8", 0xEA: "dpp8"}
SDWA = fields(
    "dst_sel:10-8 dst_unused:12-11 clamp:13 omod:15-14 sdst:14-8 has_sdst:15 "
    "src0_sel:18-16 sext0:19 neg0:20 abs0:21 scalar0:23 src1_sel:26-24 sext1:27 neg1:28 abs1:29 scalar1:31"
)
DPP = fields("dpp_ctrl:16-8 fi:18 bound_ctrl:19 neg0:20 abs0:21 neg1:22 abs1:23 bank_mask:27-24 row_mask:31-28")
