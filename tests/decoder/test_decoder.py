"""The decoder against LLVM's assembler and disassembler, and against arbitrary bytes."""

import random
import runpy
from pathlib import Path

import msgpack
import pytest

import wavepool
from wavepool_server.isa import registry, targets
from wavepool_server.isa.decoding.decoder import IllegalInstruction, decode
from wavepool_server.isa.decoding.text import disassemble
from wavepool_server.isa.families import FAMILIES, REPRESENTATIVES
from wavepool_server.isa.instruction import MAX_NUMBERS, SCALAR, VECTOR, Shape
from wavepool_server.loader import code_object

CDNA = """
s_load_dwordx4 s[4:7], s[0:1], s9 offset:0x10 glc
s_atomic_cmpswap_x2 s[8:11], s[2:3], m0 glc
s_set_gpr_idx_on s3, gpr_idx(SRC0,DST)
s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 8), 0xf3
s_mov_b64 flat_scratch, src_shared_base
s_waitcnt vmcnt(33) lgkmcnt(2)
v_add_f32_sdwa v1, -s2, |v3| clamp mul:2 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_2 src1_sel:WORD_0
v_cmp_lt_i32_sdwa s[6:7], sext(v1), 5 src0_sel:BYTE_0 src1_sel:DWORD
v_addc_co_u32_dpp v1, vcc, v2, v3, vcc row_bcast:15 row_mask:0xa bank_mask:0x3 bound_ctrl:1
v_div_scale_f64 v[0:1], s[2:3], -v[4:5], 0.5, v[8:9]
v_mad_i32_i16 v1, v2, v3, v4 op_sel:[1,0,0,0] clamp
v_pk_fma_f32 v[0:1], v[2:3], 1.0, s[4:5] op_sel:[1,0,0] op_sel_hi:[0,0,1] neg_lo:[1,0,0] neg_hi:[0,0,1]
v_fma_mixhi_f16 v1, -|v2|, 2.0, v4 op_sel_hi:[1,1,0]
v_accvgpr_write_b32 a255, 7
ds_read2st64_b64 a[4:7], v1 offset0:2 offset1:255
ds_swizzle_b32 v1, v2 offset:swizzle(QUAD_PERM,3,2,1,0)
global_load_dwordx3 a[2:4], v1, s[2:3] offset:-4096
buffer_load_dword v1, s[4:7], s2 offen offset:12 lds
tbuffer_load_format_xy v[2:3], v[0:1], s[4:7], 0 format:[BUF_DATA_FORMAT_16_16,BUF_NUM_FORMAT_SNORM] idxen offen
"""
RDNA = """
s_load_{dword} vcc_hi, s[0:1], -0x4 glc dlc
s_waitcnt_vscnt null, 0x3
s_getreg_b32 s1, hwreg(HW_REG_SHADER_CYCLES, 0, 20)
s_call_b64 s[30:31], 65530
v_mov_b32_dpp v1, v2 dpp8:[7,6,5,4,3,2,1,0] fi:1
v_add_f32_dpp v1, -v2, |v3| row_xmask:5 row_mask:0xf bank_mask:0x1 fi:1
v_fma_f64 v[0:1], 0x40091eb8, s[104:105], -v[254:255] div:2
v_fmamk_f32 v1, v2, 0x40490fdb, v3
v_cmpx_gt_u32_e64 s1, v2
v_add_co_u32 v1, null, 0x12345, v2
v_permlanex16_b32 v1, v2, s3, -1 op_sel:[1,0]
scratch_load_{dword} v1, off, off offset:16
tbuffer_store_format_x v1, off, s[4:7], m0 format:[BUF_FMT_2_10_10_10_SINT] offset:4095 slc
"""
SAMPLES = {
    "gfx90a": CDNA
    + """
v_mfma_f32_32x32x4f16 a[0:31], v[0:1], a[32:33], 1.0 cbsz:1 abid:1 blgp:5
global_atomic_add_f64 v[0:1], v[2:3], v[4:5], off glc slc
scratch_store_short_d16_hi off, v1, s2 offset:-8
""",
    "gfx942": CDNA
    + """
v_mfma_f64_16x16x4_f64 v[0:7], a[0:1], v[8:9], v[0:7] neg:[1,0,1]
v_smfmac_f32_16x16x32_f16 a[0:3], v[0:1], a[4:7], v9
v_mov_b64_dpp v[0:1], v[2:3] row_newbcast:3 row_mask:0xf bank_mask:0xf
global_load_lds_dword v1, s[2:3] offset:4 sc0 nt sc1
scratch_load_dword v1, v2, s3
buffer_inv sc1
""",
    "gfx1030": RDNA.format(dword="dword")
    + """
v_cmpx_eq_u16_sdwa v1, s2 src0_sel:WORD_1 src1_sel:BYTE_3
global_load_dword_addtid v1, s[2:3] offset:-2048
buffer_atomic_fcmpswap_x2 v[0:3], v4, s[4:7], 0 idxen glc
""",
    "gfx1100": RDNA.format(dword="b32")
    + """
v_add_f16_e32 v1.h, v2.l, v127.h
v_fma_f32_e64_dpp v1, -v2, v3, |v4| clamp row_shl:1 row_mask:0xf bank_mask:0xf
v_cmp_lt_f32 vcc_lo, v1, v2 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf
v_dual_fmaak_f32 v0, v1, v2, 0x40490fdb :: v_dual_cndmask_b32 v3, v6, v5
v_wmma_f16_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7] op_sel:[0,0,1]
s_delay_alu instid0(VALU_DEP_2) | instskip(SKIP_1) | instid1(SALU_CYCLE_1)
s_sendmsg_rtn_b64 s[0:1], sendmsg(MSG_RTN_GET_REALTIME)
""",
    "gfx950": """
v_mfma_scale_f32_16x16x128_f8f6f4 a[0:3], v[0:3], a[4:9], 1.0, v8, v9 op_sel:[1,0,0] op_sel_hi:[0,1,0] cbsz:4 blgp:2
v_bitop3_b16 v1, v2, s3, 4 bitop3:0xca op_sel:[1,0,0,1]
v_permlane32_swap_b32_e64 v1, v2 bound_ctrl:1 fi:1
ds_read_b96_tr_b6 a[2:4], v1 offset:16
""",
    "gfx908": """
v_mfma_f32_4x4x1f32 a[1:4], v0, a9, a[1:4] cbsz:1
v_accvgpr_read_b32 v1, a2
""",
    "gfx803": """
s_load_dword ttmp1, s[2:3], 0xfffff glc
v_add_u32_sdwa v1, vcc, v2, v3 dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:BYTE_2 src1_sel:DWORD
buffer_load_format_d16_xy v[1:2], off, s[4:7], 0
flat_atomic_add v1, v[2:3], v4 glc
""",
    "gfx701": """
s_load_dwordx2 flat_scratch, s[2:3], 0x12345
s_buffer_load_dword s103, s[4:7], m0
v_add_f32_e64 v1, -v2, |s3| clamp
v_addc_u32_e64 v1, s[8:9], v2, v3, s[10:11]
v_readlane_b32 s1, v2, 5
buffer_load_dword v1, v[2:3], s[4:7], 0 addr64 offset:4
""",
    "gfx1201": """
s_load_b96 s[4:6], s[0:1], s2 offset:-0x800000 th:TH_LOAD_NT scope:SCOPE_DEV
s_fmamk_f32 s1, s2, 0x40490fdb, s3
s_prefetch_data s[2:3], 0x100, m0, 7
flat_load_b32 v1, v[2:3] offset:-8388608 th:TH_LOAD_BYPASS scope:SCOPE_SYS
global_atomic_cmpswap_b64 v[0:1], v2, v[4:7], s[2:3] th:TH_ATOMIC_NT_RETURN
tbuffer_store_format_x v1, v[2:3], s[4:7], null format:[BUF_FMT_32_FLOAT] idxen offen offset:8388607
v_cvt_f32_fp8_e64 v1, v2 byte_sel:1
v_swmmac_f32_16x16x32_f16 v[0:7], v[8:11], v[12:19], v20 index_key:1 neg_lo:[1,0,0]
""",
}


def words(*values):
    return b"".join(value.to_bytes(4, "little") for value in values)


@pytest.mark.parametrize("family", SAMPLES)
def test_reads_back_what_the_assembler_wrote(family, tmp_path):
    lines = [line for line in SAMPLES[family].splitlines() if line]
    source = tmp_path / "sample.s"
    source.write_text(".text\n" + "\n".join(lines) + "\n")
    parsed = code_object.parse(wavepool.compile(source, target=family))
    code = next(segment.data for segment in parsed.segments if segment.executable)
    target, offset = targets.target(family), 0
    for line in lines:
        instruction = decode(target, target.wave_size, code, offset)
        assert disassemble(instruction) == line
        offset += instruction.size


@pytest.mark.share(0.5)
@pytest.mark.parametrize("family", FAMILIES)
def test_any_bytes_are_an_instruction_within_the_register_files_or_are_refused(family):
    target, rng, decoded = REPRESENTATIVES[family], random.Random(family), 0
    forms = target.architecture.formats
    for _ in range(4000):
        form, wave_size = rng.choice(forms), rng.choice(target.wave_sizes)
        bits = rng.getrandbits(96) & rng.choice([-1, rng.getrandbits(96)])
        first = int(form.prefix, 2) << 32 - len(form.prefix) | bits % (1 << 32 - len(form.prefix))
        code = (bits >> 32 << 32 | first).to_bytes(12, "little")
        try:
            instruction = decode(target, wave_size, code, 0)
        except IllegalInstruction:
            continue
        decoded += 1
        shape, numbers, size = instruction
        assert len(numbers) <= MAX_NUMBERS and all(0 <= number < 1 << 32 for number in numbers)
        for operand in shape.operands:
            if operand.kind in (VECTOR, SCALAR):
                assert numbers[operand.position] % 256 + operand.width <= (256 if operand.kind == VECTOR else 128)
        assert Shape.restore(msgpack.unpackb(msgpack.packb(shape), use_list=False)) == shape
        assert disassemble(instruction).startswith(shape.mnemonic.split()[0])
        registry.refusal(target, wave_size, shape)  # raises nothing
        with pytest.raises(IllegalInstruction):
            decode(target, wave_size, code[: size - 1], 0)
    assert decoded > 800


@pytest.mark.parametrize(
    ("family", "code", "numbers"),
    [
        ("gfx90a", words(0x3E0202F2), (1, 0x3C00, 1)),  # v_add_f16 v1, 1.0, v1
        ("gfx90a", words(0x7E021EFF, 0x40091EB8), (1, 0, 0x40091EB8)),  # v_cvt_f32_f64 v1, 3.14: the high word
        ("gfx90a", words(0xBE8001FF, 0x80000000), (0, 0x80000000, 0)),  # s_mov_b64: zero-extended
        ("gfx90a", words(0x908080FF, 0x80000000), (0, 0x80000000, 0xFFFFFFFF, 0)),  # s_ashr_i64: sign-extended
        ("gfx90a", words(0xBE8001C1), (0, 0xFFFFFFFF, 0xFFFFFFFF)),  # s_mov_b64 s[0:1], -1
        ("gfx1100", words(0xBEFD0080), (124, 0)),  # s_mov_b32 m0, 0, where M0 is encoded as 125
    ],
)
def test_constants_are_expanded_for_their_operand(family, code, numbers):
    assert decode(targets.target(family), 64, code, 0).numbers == numbers


@pytest.mark.parametrize(
    ("family", "wave_size", "code", "cause"),
    [
        ("gfx942", 64, words(0xFFFFFFFF, 0), "0xffffffff is no gfx942 instruction"),
        ("gfx942", 64, words(0x7FFE2080), "past the last vector register"),  # v_cvt_f64_f32 v[255:256], 0
        ("gfx942", 64, words(0xBE810180), "not aligned"),  # s_mov_b64 s[1:2], 0
        ("gfx942", 64, words(0xD1010001, 0x000204FF, 0), "cannot be operand 255"),  # no literal in CDNA's VOP3
        ("gfx1100", 64, words(0xCA100101, 0x01000102), "only in wave32"),
        ("gfx1100", 32, words(0xBE8000FF), "ends inside it"),
    ],
)
def test_says_why_bytes_are_no_instruction(family, wave_size, code, cause):
    with pytest.raises(IllegalInstruction, match=cause):
        decode(targets.target(family), wave_size, code, 0)


@pytest.mark.parametrize(
    ("family", "code", "name"),
    [
        ("gfx90a", words(0xF0001100, 0), "image_load"),
        ("gfx1030", words(0xF0800F0A, 0, 0), "image_sample"),  # with one word of addresses
        ("gfx1030", words(0xC8000000), "v_interp_p1_f32"),
        ("gfx1100", words(0xF800000F, 0), "exp"),
        ("gfx1100", words(0xCE000000), "lds_param_load"),
    ],
)
def test_graphics_instructions_are_refused_by_name(family, code, name):
    target = targets.target(family)
    instruction = decode(target, target.wave_size, code, 0)
    assert instruction.size == len(code)
    assert registry.refusal(target, target.wave_size, instruction.shape).startswith(f"{name} is an image or graphics")


def test_every_family_has_99_percent_of_its_opcodes_and_the_manual_lists_the_rest():
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "isa_coverage.py"))
    for family in FAMILIES:
        count, missing = script["coverage"](family)
        assert len(missing) <= 0.01 * count, family
    page = script["PAGE"].read_text("utf-8")
    assert script["updated"](page) == page, "run scripts/isa_coverage.py"


def test_asking_for_a_field_that_the_encoding_lacks_is_an_error():
    load = decode(targets.target("gfx1201"), 32, words(0xEE05007C, 0, 0)).shape
    assert (load.mnemonic, load.modifier("scope")) == ("global_load_b32", 0)
    with pytest.raises(KeyError, match="global has no field glc on RDNA 4"):
        load.modifier("glc")
