"""Where each encoding keeps its fields, in each generation of encodings. A family names the set that it uses.

A field is written ``name:low`` for one bit or ``name:high-low``, with bits counted through all the words. The bits
that a format starts with are given from bit 31 down; the longest match wins.
"""

from typing import NamedTuple

Fields = dict[str, tuple[int, int]]  # lowest bit and mask


class Format(NamedTuple):
    name: str
    prefix: str
    size: int  # in bytes, without a literal or an extension word
    fields: Fields
    encodings: tuple[str, ...]  # those that share the format; its `segment` field chooses, if there are several


def fields(text: str) -> Fields:
    found = {}
    for field in text.split():
        name, _, bits = field.partition(":")
        high, _, low = bits.partition("-")
        found[name] = int(low or high), (2 << int(high) - int(low or high)) - 1
    return found


def _format(name: str, prefix: str, size: int, text: str, encodings: tuple[str, ...] = ()) -> Format:
    return Format(name, prefix, size, fields(text), encodings or (name,))


SEGMENTS = ("flat", "scratch", "global")
GRAPHICS = ("mimg", "vsample", "exp", "vintrp", "vinterp", "ldsdir")
VECTOR_ALU = ("vop1", "vop2", "vopc", "vop3", "vop3p", "vopd")

_SOURCES = "src0:40-32 src1:49-41 src2:58-50"
_ANY_VOP3 = f"vdst:7-0 abs:10-8 sdst:14-8 {_SOURCES} omod:60-59 neg:63-61"
_VOP3 = f"{_ANY_VOP3} op_sel:14-11 clamp:15 op:25-16"
_VOP3P = f"vdst:7-0 neg_hi:10-8 op_sel:13-11 op_sel_hi2:14 clamp:15 op:22-16 {_SOURCES} op_sel_hi:60-59 neg:63-61"
_MATRIX = "cbsz:10-8 abid:14-11 acc0:59 acc1:60 blgp:63-61"
_SMEM = "base:5-0 data:12-6 op:25-18 offset:52-32 soffset:63-57"
_DS = "offset:15-0 offset0:7-0 offset1:15-8 addr:39-32 data:47-40 data1:55-48 vdst:63-56"
_FLAT = "op:24-18 addr:39-32 data:47-40 vdst:63-56"
_GFX9_FLAT = f"{_FLAT} saddr:54-48 offset:12-0 segment:15-14 glc:16 slc:17"
_BUFFER = "offset:11-0 glc:14 addr:39-32 data:47-40 resource:52-48 soffset:63-56"
_OLD_BUFFER = f"{_BUFFER} offen:12 idxen:13"
_GFX11_BUFFER = f"{_BUFFER} slc:12 dlc:13 tfe:53 offen:54 idxen:55"
_GFX12_MEMORY = "scope:51-50 th:54-52 addr:71-64 offset:95-72"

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
_GCN_FLAT = _format("flat", "110111", 8, f"{_FLAT} glc:16 slc:17")
_GCN_IMAGE = _format("mimg", "111100", 8, "dmask:11-8 unorm:12 op:24-18")

GFX7 = (
    *_COMMON,
    _format("vop3", "110100", 8, f"{_ANY_VOP3} clamp:11 op:25-17"),
    _format("smem", "11000", 4, "offset:7-0 imm:8 base:14-9 data:21-15 op:26-22"),
    _format("ds", "110110", 8, f"{_DS} gds:17 op:25-18"),
    _format("mubuf", "111000", 8, f"{_OLD_BUFFER} addr64:15 lds:16 op:24-18 slc:54 tfe:55"),
    _format("mtbuf", "111010", 8, f"{_OLD_BUFFER} addr64:15 op:18-16 format:25-19 slc:54 tfe:55"),
    _GCN_FLAT,
    _GCN_IMAGE,
    _format("vintrp", "110010", 4, "op:17-16"),
    _format("exp", "111110", 8, ""),
)

_SINCE_GFX8 = (
    *_COMMON,
    _format("ds", "110110", 8, f"{_DS} gds:16 op:24-17"),
    _format("mubuf", "111000", 8, f"{_OLD_BUFFER} lds:16 slc:17 op:24-18 tfe:55"),
    _format("mtbuf", "111010", 8, f"{_OLD_BUFFER} op:18-15 format:25-19 slc:54 tfe:55"),
    _GCN_IMAGE,
    _format("vintrp", "110101", 4, "op:17-16"),
    _format("exp", "110001", 8, ""),
)
GFX8 = (
    *_SINCE_GFX8,
    _format("vop3", "110100", 8, f"{_ANY_VOP3} clamp:15 op:25-16"),
    _format("smem", "110000", 8, "base:5-0 data:12-6 glc:16 imm:17 op:25-18 offset:51-32"),
    _GCN_FLAT,
)

_GFX9_ALU = (_format("vop3", "110100", 8, _VOP3), _format("smem", "110000", 8, f"{_SMEM} soe:14 glc:16 imm:17"))
_GFX9 = (*_SINCE_GFX8, *_GFX9_ALU, _format("flat", "110111", 8, f"{_GFX9_FLAT} lds:13", SEGMENTS))
GFX9 = (*_GFX9, _format("vop3p", "110100111", 8, _VOP3P))
GFX908 = (*_GFX9, _format("vop3p", "110100111", 8, f"{_VOP3P} {_MATRIX}"))

_SINCE_GFX90A = (
    *_COMMON,
    *_GFX9_ALU,
    _format("vop3p", "110100111", 8, f"{_VOP3P} {_MATRIX} acc:15"),
    _format("ds", "110110", 8, f"{_DS} gds:16 op:24-17 acc:25"),
    _format("mubuf", "111000", 8, f"{_OLD_BUFFER} scc:15 lds:16 slc:17 op:24-18 acc:55"),
    _format("mtbuf", "111010", 8, f"{_OLD_BUFFER} op:18-15 format:25-19 scc:53 slc:54 acc:55"),
)
GFX90A = (*_SINCE_GFX90A, _format("flat", "110111", 8, f"{_GFX9_FLAT} scc:25 acc:55 lds:13", SEGMENTS), _GCN_IMAGE)
GFX940 = (*_SINCE_GFX90A, _format("flat", "110111", 8, f"{_GFX9_FLAT} scc:25 acc:55 sve:13", SEGMENTS))

_SINCE_GFX10 = (
    *_COMMON,
    _format("vop3", "110101", 8, _VOP3),
    _format("vop3p", "11001100", 8, _VOP3P),
    _format("exp", "111110", 8, ""),
)
_RDNA_DS = _format("ds", "110110", 8, f"{_DS} gds:17 op:25-18")
GFX10 = (
    *_SINCE_GFX10,
    _RDNA_DS,
    _format("smem", "111101", 8, f"{_SMEM} dlc:14 glc:16"),
    _format("flat", "110111", 8, f"{_GFX9_FLAT} offset:11-0 dlc:12 lds:13", SEGMENTS),
    _format("mubuf", "111000", 8, f"{_OLD_BUFFER} dlc:15 lds:16 op:25-18 slc:54 tfe:55"),
    _format("mtbuf", "111010", 8, f"{_OLD_BUFFER} dlc:15 op:18-16 format:25-19 op_high:53 slc:54 tfe:55"),
    _format("mimg", "111100", 8, "op_high:0 nsa:2-1 dmask:11-8 unorm:12 r128:15 op:24-18"),
    _format("vintrp", "110010", 4, "op:17-16"),
)

_SINCE_GFX11 = (
    *_SINCE_GFX10,
    _format("vopd", "110010", 8, "op:21-17 src0:40-32 src1:48-41 vdst:55-49"),  # the second half
    _format("vinterp", "11001101", 8, f"op:22-16 {_SOURCES}"),
    _format("ldsdir", "11001110", 4, "op:21-20"),
)
GFX11 = (
    *_SINCE_GFX11,
    _RDNA_DS,
    _format("smem", "111101", 8, f"{_SMEM} dlc:13 glc:14"),
    _format(
        "flat", "110111", 8, f"{_FLAT} saddr:54-48 offset:12-0 dlc:13 glc:14 slc:15 segment:17-16 sve:55", SEGMENTS
    ),
    _format("mubuf", "111000", 8, f"{_GFX11_BUFFER} op:25-18"),
    _format("mtbuf", "111010", 8, f"{_GFX11_BUFFER} op:18-15 format:25-19"),
    _format("mimg", "111100", 8, "nsa:0 unorm:7 dmask:11-8 r128:15 op:25-18"),
)
_GFX12_FLAT = f"{_GFX12_MEMORY} saddr:6-0 op:21-14 segment:25-24 vdst:39-32 sve:49 data:62-55"
_GFX12_BUFFER = f"{_GFX12_MEMORY} soffset:6-0 op:20-14 segment:21 tfe:22 data:39-32 resource:47-43 format:61-55"
GFX12 = (
    *_SINCE_GFX11,
    _format("ds", "110110", 8, f"{_DS} op:25-18"),
    _format("smem", "111101", 8, "base:5-0 data:12-6 op:18-13 scope:22-21 th:24-23 offset:55-32 soffset:63-57"),
    _format("flat", "111011", 12, _GFX12_FLAT, SEGMENTS),
    _format("mubuf", "110001", 12, f"{_GFX12_BUFFER} offen:62 idxen:63", ("mubuf", "mtbuf")),
    _format("mimg", "110100", 12, "r128:4 op:21-14 dmask:25-22"),
    _format("vsample", "111001", 12, "op:21-14 dmask:25-22"),
)

VOPD_FIRST = fields("src0:8-0 src1:16-9 op:25-22 vdst:63-56")

# What src0 holds when one more word follows with the real src0 and these fields.
EXTENSIONS = {0xF9: "sdwa", 0xFA: "dpp", 0xE9: "dpp8", 0xEA: "dpp8"}
VGPR_SDWA = fields(
    "dst_sel:10-8 dst_unused:12-11 clamp:13 "
    "src0_sel:18-16 sext0:19 neg0:20 abs0:21 src1_sel:26-24 sext1:27 neg1:28 abs1:29"
)
SDWA = VGPR_SDWA | fields("omod:15-14 sdst:14-8 has_sdst:15 scalar0:23 scalar1:31")
GCN_DPP = fields("dpp_ctrl:16-8 bound_ctrl:19 neg0:20 abs0:21 neg1:22 abs1:23 bank_mask:27-24 row_mask:31-28")
DPP = GCN_DPP | fields("fi:18")
