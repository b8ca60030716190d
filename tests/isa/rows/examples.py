"""Rows worked out by hand: faults that other emulators shipped, the manuals' own examples, and each modifier."""

from isa.assembly import GCN, RDNA, SINCE_GFX8, SINCE_GFX9, SINCE_GFX11
from isa.formats import F32, F64, FLUSHING, Mode
from isa.harness import Row

ONE, TWO, THREE, HALF, SIX = 0x3F80_0000, 0x4000_0000, 0x4040_0000, 0x3F00_0000, 0x40C0_0000
MINUS, INFINITY, NAN, INVALID = 0x8000_0000, 0x7F80_0000, 0x7FC0_0000, 0xFFC0_0000
SDWA, GRAPHICS = ("gfx9", "gfx10"), FLUSHING._replace(ieee=0)

KNOWN_FAULTS = [
    Row("s_add_i32 s0, s1, s2", s1=0x7FFF_FFFF, s2=1, scc=0, expect={"s0": 0x8000_0000, "scc": 1}),
    Row("s_add_i32 s0, s1, s2", s1=0xFFFF_FFFF, s2=1, scc=1, expect={"s0": 0, "scc": 0}),
    Row("v_perm_b32 v0, v1, v2, v3", v1=0x88776655, v2=0x44332211, v3=0x07000502, expect={"v0": 0x88116633}),
    Row("v_cmp_eq_u32 vcc, v1, v1", exec=1, vcc=-1, expect={"vcc": 1}),
    Row("v_add_co_u32 v0, vcc, v1, v1", v1=-1, exec=1, vcc=-1, expect={"v0": -2, "vcc": 1}),
    Row("ds_add_u32 v1, v2", v0=77, v1=8, v2=5, exec=7, lds=bytes(16), expect={"v0": 77, "lds": {(8, 4): 15}}),
]

SPECIAL_VALUES = [
    Row(f"{name} v0, v1", v1=list(pairs) * 64, expect={"v0": list(pairs.values()) * 64})
    for name, pairs in {
        "v_rcp_f32": {MINUS | INFINITY: MINUS, MINUS | TWO: MINUS | HALF, MINUS: MINUS | INFINITY, INFINITY: 0},
        "v_rsq_f32": {MINUS | INFINITY: INVALID, MINUS: MINUS | INFINITY, 0: INFINITY, 0x4080_0000: HALF},
        "v_sqrt_f32": {MINUS | INFINITY: INVALID, MINUS: MINUS, 0x4080_0000: TWO, INFINITY: INFINITY},
        "v_exp_f32": {MINUS | INFINITY: 0, MINUS: ONE, INFINITY: INFINITY},
        "v_log_f32": {MINUS | INFINITY: INVALID, MINUS | ONE: INVALID, MINUS: MINUS | INFINITY, ONE: 0},
        "v_sin_f32": {MINUS | INFINITY: INVALID, 0xFF7F_FFFF: 0, MINUS: MINUS, 0x3E80_0000: ONE, INFINITY: INVALID},
        "v_cos_f32": {MINUS | INFINITY: INVALID, 0xFF7F_FFFF: ONE, MINUS: ONE, 0x3E80_0000: 0, INFINITY: INVALID},
    }.items()
]

# Arithmetic that leaves a number as it is still quiets a NaN, and flushes a denormal. Compilers rely on both.
IDENTITIES = [
    *(
        Row(text, v1=INFINITY + 1, expect={"v0": F32.nan})
        for text in (
            "v_mul_f32 v0, 1.0, v1",
            "v_mul_f32 v0, -1.0, v1",
            "v_subrev_f32 v0, 0, v1",
            "v_max_f32 v0, v1, v1",
        )
    ),
    Row("v_mul_f64 v[0:1], 1.0, v[2:3]", v2=1, v3=0x7FF0_0000, expect={"v[0:1]": F64.nan}),
    Row("v_cvt_f64_f32 v[100:101], v1\nv_cvt_f32_f64 v0, v[100:101]", v1=INFINITY + 1, expect={"v0": F32.nan}),
    Row("v_mul_f32 v100, 1.0, v1\nv_max_f32 v0, v100, v2", v1=INFINITY + 1, v2=TWO, expect={"v0": TWO}),
    Row("v_mul_f32 v0, 1.0, v1", v1=MINUS | 1, mode=FLUSHING, expect={"v0": MINUS}),
    Row("v_add_f32 v0, 0, v1", v1=MINUS, expect={"v0": 0}),
]

OPERANDS = [
    Row("s_mov_b64 s[0:1], -16", expect={"s[0:1]": -16}),
    Row("s_mov_b64 s[0:1], 1.0", expect={"s[0:1]": 0x3FF << 52}),
    Row("s_mov_b64 s[0:1], 0x80000000", expect={"s[0:1]": 0x8000_0000}),
    Row("s_mov_b32 s0, 0.15915494", expect={"s0": 0x3E22_F983}),
    Row("s_add_u32 s0, 0x12345678, 0x12345678", expect={"s0": 0x2468_ACF0, "scc": 0}),
    Row("s_mov_b32 s0, src_scc", scc=1, expect={"s0": 1}),
    Row("s_mov_b32 m0, vcc_hi\ns_mov_b32 vcc_lo, exec_lo", vcc_hi=9, exec=5, expect={"m0": 9, "vcc_lo": 5}),
    Row("s_mov_b32 exec_lo, 2\nv_mov_b32 v0, m0", m0=7, v0=0, exec=3, expect={"exec": 2, "v0": [0, 7] * 32}),
    Row("s_add_u32 null, s1, s1\ns_mov_b64 s[2:3], null", s1=MINUS, expect={"scc": 1, "s[2:3]": 0}, on=RDNA),
    Row("v_add_co_u32 v0, null, v1, v1", v1=-1, expect={"v0": -2}, on=RDNA),
    Row("s_lshl_b64 s[2:3], s[2:3], s2", {"s[2:3]": 36}, expect={"s[2:3]": 36 << 36, "scc": 1}),
    Row("v_mul_f64 v[0:1], 0.15915494309189532, 1.0", expect={"v[0:1]": 0x3FC4_5F30_6DC9_C882}, on=SINCE_GFX8),
    Row("v_mul_f16 v0, 0.15915494, v1", v0=0, v1=0x3C00, expect={"v0": 0x3118}),
    Row("v_ceil_f64 v[0:1], 0x40040000", expect={"v[0:1]": 0x4008 << 48}),
    Row("v_cvt_f32_i32 v0, -16", expect={"v0": 0xC180_0000}),
    Row("v_add_f32 v0, 1, v1", v1=2, expect={"v0": 3}),
    Row("v_fma_f32 v0, s1, v2, 0x40400000", s1=ONE, v2=THREE, expect={"v0": SIX}, on=RDNA),
    Row("v_lshlrev_b64 v[0:1], v0, v[0:1]", {"v[0:1]": 36}, expect={"v[0:1]": 36 << 36}),
    Row("v_mad_u64_u32 v[0:1], vcc, v0, v1, v[0:1]", v0=3, v1=5, expect={"v0": 18, "v1": 5, "vcc": 0}),
    Row("v_pk_add_f16 v0, v1, 1.0 op_sel_hi:[1,0]", v1=0x4000_3C00, expect={"v0": 0x4200_4000}),
    Row("v_pk_add_u16 v0, v1, 5 op_sel_hi:[1,0]", v1=0x0002_0001, expect={"v0": 0x0007_0006}),
    Row("v_pk_add_u16 v0, v1, 5", v1=0x0002_0001, expect={"v0": 0x0002_0006}),
    Row("v_pk_add_u16 v0, v1, -1", v1=0x0002_0001, expect={"v0": 0x0001_0000}),
    Row("v_pk_add_f16 v0, 0x40003c00, v1", v1=0x3C00_3C00, expect={"v0": 0x4200_4000}, on=RDNA),
    Row("v_pk_mul_f32 v[0:1], v[2:3], 2.0 op_sel_hi:[1,0]", v2=ONE, v3=THREE, expect={"v0": TWO, "v1": SIX}),
    Row("v_pk_mul_f32 v[0:1], v[2:3], s[2:3]", v2=ONE, v3=THREE, s2=HALF, s3=TWO, expect={"v0": HALF, "v1": SIX}),
    Row("v_fma_mix_f32 v0, v1, 2.0, v2 op_sel_hi:[1,1,0]", v1=0x3C00, v2=ONE, expect={"v0": THREE}),
    Row("v_fma_mix_f32 v0, v1, 2.0, v2 op_sel_hi:[1,0,0]", v1=0x3C00, v2=ONE, expect={"v0": THREE}),
    Row("v_dot2_f32_f16 v0, v1, v1, 1.0", v1=0x4000_3C00, expect={"v0": SIX}),
]

MODIFIERS = [
    Row("v_add_f32 v0, -|v1|, |v2|", v1=ONE, v2=MINUS | THREE, expect={"v0": TWO}),
    Row("v_mul_f64 v[0:1], -v[2:3], |v[2:3]|", {"v[2:3]": 0xC00 << 52}, expect={"v[0:1]": 0x401 << 52}),
    Row("v_cndmask_b32 v0, -v1, |v1|, vcc", v1=-1, vcc=0xAAAA_AAAA_AAAA_AAAA, expect={"v0": 0x7FFF_FFFF}),
    Row(
        "v_add_f32 v0, v1, v1 clamp",
        v1=[TWO, MINUS | ONE, 0x3E80_0000, NAN] * 16,
        expect={"v0": [ONE, 0, HALF, 0] * 16},
    ),
    Row("v_max_f32 v0, v1, v1 clamp", v1=NAN, mode=Mode(dx10_clamp=0), expect={"v0": NAN}),
    Row("v_add_u32 v0, v1, v1 clamp", v1=MINUS, expect={"v0": -1}, on="gfx9"),
    Row("v_sub_nc_i32 v0, v1, 1 clamp", v1=MINUS, expect={"v0": MINUS}),
    Row("v_add_f32 v0, v1, v2 mul:2", v1=ONE, v2=TWO, mode=GRAPHICS, expect={"v0": SIX}),
    Row("v_add_f32 v0, v1, v1 div:2", v1=MINUS, mode=GRAPHICS, expect={"v0": 0}),
    Row("v_add_f32 v0, v1, v1 clamp mul:4", v1=0x3E80_0000, mode=GRAPHICS, expect={"v0": ONE}),
    Row("v_add_f32 v0, v1, v2 mul:2", v1=ONE, v2=TWO, mode=FLUSHING, expect={"v0": THREE}, on=SDWA),
    Row(
        "v_fma_f16 v0, v1, v1, v1 op_sel:[1,0,1,1]",
        v0=0x1234,
        v1=0x4000_3C00,
        expect={"v0": 0x4400_1234},
        on=SINCE_GFX9,
    ),
    Row("v_pack_b32_f16 v0, v1, v2 op_sel:[1,0,0]", v1=0x1111_2222, v2=0x3333_4444, expect={"v0": 0x4444_1111}),
    Row("v_add_f16 v0, v1, v1", v0=-1, v1=0x7777_3C00, expect={"v0": 0x4000}, on=GCN),
    Row("v_add_f16 v0, v1, v1", v0=-1, v1=0x7777_3C00, expect={"v0": 0xFFFF_4000}, on=RDNA),
    Row("v_add_f16 v0.h, v1.l, v1.h", v0=0x1234, v1=0x4000_3C00, expect={"v0": 0x4200_1234}, on=SINCE_GFX11),
    Row("v_mov_b16 v0.h, v0.l", v0=0x1234, expect={"v0": 0x1234_1234}, on=SINCE_GFX11),
    Row("v_swap_b16 v0.l, v1.h", v0=0x1111_2222, v1=0x3333_4444, expect={"v0": 0x1111_3333, "v1": 0x2222_4444}),
    Row("v_swap_b16 v0.h, v0.l", v0=0x1111_2222, expect={"v0": 0x2222_1111}),
    Row("v_pk_add_f16 v0, v1, v1 op_sel:[1,0] neg_hi:[0,1]", v1=0x4000_3C00, expect={"v0": 0x0000_4200}),
    Row(
        "v_cvt_pk_fp8_f32 v0, v1, v2 op_sel:[0,0,1]",
        v0=0x1234,
        v1=ONE,
        v2=MINUS | TWO,
        expect={"v0": 0xC840_1234},
        on="gfx942",
    ),
    Row(
        "v_cvt_sr_bf8_f32 v0, v1, v2 op_sel:[0,0,1,1]",
        v0=0x123456,
        v1=ONE,
        v2=0,
        expect={"v0": 0x4012_3456},
        on="gfx942",
    ),
    Row(
        "v_cvt_sr_fp8_f32 v0, v1, v2 op_sel:[0,0,1,0]",
        v0=0x12_0034,
        v1=ONE + 1,
        v2=-1,
        expect={"v0": 0x12_4134},
        on="gfx942",
    ),
    Row("v_cvt_f32_fp8_sdwa v0, v1 src0_sel:BYTE_2", v1=0x11C8_2233, expect={"v0": MINUS | TWO}, on="gfx942"),
    Row("v_cvt_pk_f32_bf8_sdwa v[0:1], v2 src0_sel:WORD_1", v2=0x4440_1234, expect={"v0": ONE, "v1": TWO}, on="gfx942"),
    *(
        Row(
            f"v_or_b32_sdwa v0, {sources} {selects}",
            v0=0x5555_5555,
            v1=0x0180_7F02,
            s1=0x10,
            expect={"v0": result},
            on=SDWA,
        )
        for sources, selects, result in [
            ("v1, v1", "src0_sel:BYTE_3 src1_sel:BYTE_0", 3),
            ("sext(v1), s1", "src0_sel:BYTE_2 src1_sel:DWORD", 0xFFFF_FF90),
            ("1, v1", "dst_sel:BYTE_1 dst_unused:UNUSED_PAD src1_sel:BYTE_2", 0x8100),
            ("1, v1", "dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src1_sel:BYTE_2", 0xFFFF_8100),
            ("1, v1", "dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src1_sel:WORD_0", 0x7F03_5555),
        ]
    ),
    Row("v_add_f32_sdwa v0, v1, v1 clamp", v1=TWO, expect={"v0": ONE}, on=SDWA),
    Row(
        "v_xor_b32_dpp v0, v0, v0 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf",
        v0=lambda n: n,
        expect={"v0": 1},
        on=SINCE_GFX8,
    ),
    Row(
        "v_mov_b32_dpp v0, v0 row_shr:1 bank_mask:0xf",
        v0=lambda n: n,
        expect={"v0": lambda n: n - (n % 16 > 0)},
        on=SINCE_GFX8,
    ),
    Row("v_mov_b32 v0, v0 dpp8:[7,6,5,4,3,2,1,0]", v0=lambda n: n, expect={"v0": lambda n: n ^ 7}, on=RDNA),
]

INDEXING = [
    Row("v_movrels_b32 v0, v4", m0=3, v7=9, exec=6, expect={"v0": 9}),
    Row("v_movreld_b32 v4, v0", m0=3, v0=9, exec=6, expect={"v7": 9}),
    Row("v_movreld_b32 v4, s0", m0=0, s0=9, expect={"v4": 9}, on=RDNA),
    Row("v_movrelsd_b32 v4, v1", m0=2, v3=9, exec=6, expect={"v6": 9}),
    Row("v_movrelsd_2_b32 v4, v1", m0=0x5_0002, v3=9, exec=6, expect={"v9": 9}),
    Row("v_swaprel_b32 v4, v1", m0=0x5_0002, v3=9, v9=8, exec=6, expect={"v9": 9, "v3": 8}),
    *(
        Row(
            f"s_set_gpr_idx_on s0, gpr_idx({which})\nv_mad_u32_u24 v0, v4, v8, v12\n"
            "s_set_gpr_idx_off\nv_mov_b32 v1, v4",
            {"s0": 0x302, "m0": 0x10000, "v4": 2, "v6": 3, "v8": 5, "v10": 7, "v12": 100, "v14": 200},
            expect={"m0": 0x10002 | bits << 12, "v1": 2, **result},
        )
        for which, bits, result in [
            ("SRC0", 1, {"v0": 115}),
            ("SRC1,SRC2", 6, {"v0": 214}),
            ("DST", 8, {"v2": 110}),
        ]
    ),
    Row(
        "s_set_gpr_idx_on s0, gpr_idx(SRC0)\nv_mov_b32 v0, v4\ns_set_gpr_idx_idx s1\nv_mov_b32 v1, v4\n"
        "s_set_gpr_idx_mode gpr_idx(DST)\nv_mov_b32 v8, s0\ns_set_gpr_idx_off",
        {"s0": 1, "s1": 3, "m0": 0, "v5": 55, "v7": 77},
        expect={"m0": 0x8003, "v0": 55, "v1": 77, "v11": 1},
    ),
]


def rows(chip):
    return KNOWN_FAULTS + SPECIAL_VALUES + IDENTITIES + OPERANDS + MODIFIERS + INDEXING
