"""Branches, calls, hardware registers, clocks, messages, traps, hints, and what is refused."""

import wavepool
from isa.assembly import BEFORE_GFX12, GCN, RDNA, SINCE_GFX11
from isa.formats import ANY, DOWN, FLUSHING, TOWARD_ZERO, UP, Loose, Mode
from isa.harness import WINDOW, Pointer, Row
from isa.rows.buffer import descriptor

# Waits, hints and cache controls: nothing that a wave can see may change.
QUIET = """
    s_nop 7; v_nop; ds_nop; s_waitcnt 0; s_waitcnt vmcnt(3); s_sleep 1; s_setprio 3; s_barrier; s_wakeup; s_icache_inv
    s_incperflevel 1; s_decperflevel 1; s_ttracedata; s_ttracedata_imm 1; s_version 4; s_wait_idle; s_wait_event 0
    s_waitcnt_vscnt null, 0; s_waitcnt_vmcnt null, 0; s_waitcnt_expcnt null, 0; s_waitcnt_lgkmcnt null, 0
    s_waitcnt_depctr 0xfffe; s_delay_alu instid0(VALU_DEP_1); s_clause 1; s_inst_prefetch 1
    s_set_inst_prefetch_distance 1; s_sethalt 0; s_setkill 0; s_trap 3; v_pipeflush; v_clrexcp
    s_dcache_inv; s_dcache_wb; s_dcache_inv_vol; s_dcache_wb_vol; s_gl1_inv; buffer_wbl2; buffer_invl2; buffer_inv sc1
    buffer_wbinvl1; buffer_wbinvl1_vol; buffer_gl0_inv; buffer_gl1_inv; s_sendmsg sendmsg(MSG_INTERRUPT)
    s_wait_loadcnt 1; s_wait_storecnt 1; s_wait_dscnt 1; s_wait_kmcnt 0; s_wait_expcnt 0; s_wait_samplecnt 0
    s_wait_bvhcnt 0; s_wait_loadcnt_dscnt 0; s_wait_storecnt_dscnt 0; s_wait_alu 0xfffe; s_sleep_var s0
    global_inv scope:SCOPE_DEV; global_wb scope:SCOPE_SYS; global_wbinv
    s_prefetch_inst s[0:1], 0, s2, 1; s_prefetch_data s[0:1], 0, s2, 1; s_buffer_prefetch_data s[0:3], 0, s4, 1
    s_prefetch_inst_pc_rel 0, s2, 1; s_prefetch_data_pc_rel 0, s2, 1
"""
REFUSED = [
    ("image_load v0, v1, s[0:7] dmask:1 unorm", ("gfx7", "gfx8", "gfx90")),
    ("image_load v0, v1, s[0:7] dmask:1 dim:SQ_RSRC_IMG_1D", RDNA),
    ("image_sample v0, v1, s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_1D", RDNA),
    ("exp mrt0 v0, v0, v0, v0", RDNA),
    ("v_interp_p1_f32 v0, v1, attr0.x", "gfx10"),
    ("v_interp_p10_f32 v0, v1, v2, v3", SINCE_GFX11),
    ("lds_param_load v0, attr0.x", "gfx1100"),
    ("ds_add_u32 v0, v1 gds", ("gfx7", "gfx8", "gfx10", "gfx11")),
    ("s_rfe_b64 s[0:1]", "gfx"),
]


def branches(chip):
    def outcome(name, taken, **given):
        return Row(f"{name} 1f\ns_mov_b32 s2, 0\n1:", given, s2=1, expect={"s2": int(taken)})

    yield outcome("s_branch", True)
    for scc in (0, 1):
        yield outcome("s_cbranch_scc0", not scc, scc=scc)
        yield outcome("s_cbranch_scc1", scc, scc=scc)
    for name in ("vcc", "exec"):
        for bits in (0, 1, 1 << chip.lanes - 1):  # in wave32, VCC's high half is random and must not count
            yield outcome(f"s_cbranch_{name}z", not bits, **{name: bits})
            yield outcome(f"s_cbranch_{name}nz", bits != 0, **{name: bits})
            yield Row(f"s_mov_b32 s2, src_{name}z", {name: bits}, expect={"s2": not bits}, on=(*GCN, "gfx10"))
    for name in ("sys", "user", "sys_or_user", "sys_and_user"):  # no debugger is attached
        yield outcome(f"s_cbranch_cdbg{name}", False)
    loop = "1: s_add_u32 s2, s2, s3\ns_sub_u32 s3, s3, 1\ns_cmp_lg_u32 s3, 0\ns_cbranch_scc1 1b"
    yield Row(loop, s2=0, s3=60000, expect={"s2": 60000 * 60001 // 2, "s3": 0, "scc": 0})
    gap = "s_getpc_b64 s[40:41]\ns_nop 0\ns_getpc_b64 s[42:43]\ns_sub_u32 s2, s42, s40\ns_subb_u32 s3, s43, s41"
    yield Row(gap, expect={"s[2:3]": 8, "scc": 0})
    callee = "s_add_u32 s2, s2, 1\ns_branch 2f\n1: s_lshl_b32 s2, s2, 4\ns_setpc_b64 s[40:41]\n2:"
    yield Row(f"s_call_b64 s[40:41], 1f\n{callee}", s2=3, expect={"s2": 0x31, "scc": 0})
    aim = "s_getpc_b64 s[40:41]\n3: s_add_u32 s40, s40, 1f - 3b\ns_addc_u32 s41, s41, 0"
    yield Row(f"{aim}\ns_swappc_b64 s[40:41], s[40:41]\n{callee}", s2=3, expect={"s2": 0x31, "scc": 0})
    for name in ("s_endpgm", "s_endpgm_saved", "s_endpgm_ordered_ps_done"):
        yield Row(name, expect={"finished": 0})
    # One pass for each half of EXEC that has a lane on.
    halves = (
        "s_subvector_loop_begin s40, 2f\n1: v_add_nc_u32 v0, 1, v0\ns_addk_i32 s2, 1\ns_subvector_loop_end s40, 1b\n2:"
    )
    for active, passes in [(0, 0), (5, 1), (5 << 32, 1), (6 << 32 | 3, 2)] * (chip.lanes == 64):
        yield Row(halves, exec=active, v0=7, s2=0, scc=0, expect={"v0": 8, "s2": passes})
    yield Row(halves, exec=0, s2=0, expect={"s2": 0})
    # A lone wave passes these only if the counters are right. tests/isa/test_wave_sync.py has several waves.
    take = "ds_gws_sema_p gds"
    yield Row("ds_gws_init v0 gds\nds_gws_barrier v0 gds", v0=0, m0=0, expect={})
    yield Row(
        f"ds_gws_init v0 gds\nds_gws_sema_v gds\n{take}\nds_gws_sema_br v2 gds\n{take}\n{take}",
        v0=0,
        v2=2,
        m0=0,
        expect={},
    )
    yield Row("ds_gws_init v0 gds\nds_gws_sema_release_all gds\nds_gws_barrier v0 gds", v0=3, m0=0, expect={})
    yield Row("s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)\ns_endpgm", expect={"finished": 0}, on=SINCE_GFX11)


def forks():
    """Each side of a fork runs once with its own lanes, the smaller party first, and both meet at the join."""
    sides = "v_mov_b32 v0, s28\ns_add_u32 s28, s28, 1\ns_branch 2f\n1: v_mov_b32 v1, s28\ns_add_u32 s28, s28, 1\n"
    sides += "2: s_cbranch_join s29\ns_mov_b64 exec, s[30:31]"
    aim = "s_getpc_b64 s[40:41]\n3: s_add_u32 s40, s40, 1f - 3b\ns_addc_u32 s41, s41, 0\n"
    for fork in ("s_cbranch_i_fork s[26:27], 1f", f"{aim}s_cbranch_g_fork s[26:27], s[40:41]"):
        for passing, fail_turn, pass_turn in [(0x1F, 0, 0), (0xE0, 0, 0), (0x03, 1, 0), (0x1E, 0, 1)]:
            diverges = fail_turn + pass_turn
            given = {"exec": 0x1F, "s[30:31]": 0x1F, "s[26:27]": passing, "s[28:29]": 0, "v0": 9, "v1": 9}
            expect = {"v0": [9 if passing >> n & 1 else fail_turn for n in range(64)], "s28": 1 + diverges, "scc": 0}
            expect["v1"] = [pass_turn if passing >> n & 1 else 9 for n in range(64)]
            if diverges:  # the stack keeps the mask of the party that went second
                expect |= {"s[0:1]": 0x1F & (passing if pass_turn else ~passing), "s[2:3]": ANY}
            yield Row(f"{fork}\n{sides}", given, expect=expect)
    skipped = "s_setvskip s4, 3\nv_mov_b32 v0, 1\ns_mov_b32 s2, 5\ns_setvskip 0, 0\nv_mov_b32 v1, 1"
    yield Row(skipped, s4=8, expect={"s2": 5, "v1": 1})
    yield Row(skipped, s4=7, expect={"s2": 5, "v0": 1, "v1": 1})


def hardware_registers(chip):
    every = "s_getreg_b32 s2, hwreg(HW_REG_MODE, 0, 10)\ns_getreg_b32 s3, hwreg(HW_REG_MODE, 23, 1)"
    ieee = 0x300 * (chip.generation < 12)  # with DX10_CLAMP
    for mode in (Mode(), FLUSHING, Mode(UP, DOWN, 1, 2, 0, 0, 1)):
        yield Row(every, mode=mode, expect={"s2": mode.register & (0xFF | ieee), "s3": mode.f16_overflow})
    yield Row(f"s_setreg_b32 hwreg(HW_REG_MODE, 2, 4), s4\n{every}", s4=0xFFF6, expect={"s2": ieee | 0xD8, "s3": 0})
    yield Row(f"s_setreg_imm32_b32 hwreg(HW_REG_MODE, 23, 1), 3\n{every}", expect={"s2": ieee | 0xF0, "s3": 1})
    yield Row(f"s_round_mode 9\n{every}", expect={"s2": ieee | 0xF9, "s3": 0})
    yield Row(f"s_denorm_mode 6\n{every}", expect={"s2": ieee | 0x60, "s3": 0})
    status = "s_getreg_b32 s2, hwreg(HW_REG_STATUS, 0, 1)\ns_getreg_b32 s3, hwreg(HW_REG_STATUS, 9, 2)"
    yield Row(status, scc=1, exec=0, vcc=1, expect={"s2": 1, "s3": 1}, on=BEFORE_GFX12)
    yield Row(status, scc=0, exec=1, vcc=0, expect={"s2": 0, "s3": 2}, on=BEFORE_GFX12)
    for space, first in (("shared", 16), ("private", 0)):  # how LLVM 14 finds an aperture
        found = f"s_getreg_b32 s2, hwreg(HW_REG_SH_MEM_BASES, {first}, 16)\ns_lshl_b32 s2, s2, 16"
        compared = f"s_mov_b64 s[40:41], src_{space}_base\ns_cmp_eq_u32 s2, s41"
        yield Row(f"{found}\n{compared}", expect={"s2": ANY, "scc": 1}, on=("gfx9", "gfx10", "gfx11"))
    yield Row("s_getreg_b32 s2, hwreg(HW_REG_HW_ID)", expect={"s2": ANY}, on=GCN)
    yield Row("s_getreg_b32 s2, hwreg(HW_REG_HW_ID1)", expect={"s2": ANY}, on=RDNA)

    # A change of mode holds from the next instruction, until the next change. 1 + 2^-24 is a tie; 1 + 3 * 2^-25 is not.
    sums = "v_add_f32 v0, v1, v2\n{}\nv_add_f32 v3, v1, v2\n{}\nv_add_f32 v4, v1, v2"
    rounding, denormals = "hwreg(HW_REG_MODE, 0, 2)", "hwreg(HW_REG_MODE, 4, 2)"
    for way, small, nearest, result in [(UP, 0x3380_0000, 0, 1), (TOWARD_ZERO, 0x33C0_0000, 1, 0)]:
        expect = {"v0": 0x3F80_0000 + nearest, "v3": 0x3F80_0000 + result, "v4": 0x3F80_0000 + nearest}
        for change in (f"s_setreg_b32 {rounding}, s4", f"s_setreg_imm32_b32 {rounding}, {way}", f"s_round_mode {way}"):
            text = sums.format(change, f"s_setreg_imm32_b32 {rounding}, 0")
            yield Row(text, v1=0x3F80_0000, v2=small, s4=way, expect=expect)
    for change in (f"s_setreg_b32 {denormals}, s4", f"s_setreg_imm32_b32 {denormals}, 0", "s_denorm_mode 12"):
        text = sums.format(change, f"s_setreg_imm32_b32 {denormals}, 3")
        yield Row(text, v1=1, v2=2, s4=0, expect={"v0": 3, "v3": 0, "v4": 3})
    # The same code again and again, in a different mode each time.
    loop = f"1: s_setreg_b32 {denormals}, s4\nv_mul_f32 v2, 1.0, v1\nv_lshl_or_b32 v0, v0, 4, v2\n"
    loop += "s_sub_u32 s4, s4, 1\ns_cbranch_scc0 1b"
    yield Row(loop, v0=0, v1=5, s4=3, expect={"v0": 0x5000, "v2": 0, "s4": -1, "scc": 1})


def clocks():
    """Later readings are larger. The steady clock's rate has a test of its own."""
    later = "{0} s[40:41]{1}\ns_waitcnt 0\ns_sleep 2\n{0} s[42:43]{1}\ns_waitcnt 0\n"
    later += "s_sub_u32 s40, s40, s42\ns_subb_u32 s41, s41, s43"
    yield Row(later.format("s_memtime", ""), expect={"scc": 1})
    yield Row(later.format("s_memrealtime", ""), expect={"scc": 1})
    yield Row(later.format("s_sendmsg_rtn_b64", ", sendmsg(MSG_RTN_GET_REALTIME)"), expect={"scc": 1})
    low = "s_sendmsg_rtn_b32 s40, sendmsg(MSG_RTN_GET_REALTIME)\n"
    low += "s_sendmsg_rtn_b64 s[42:43], sendmsg(MSG_RTN_GET_REALTIME)"
    yield Row(f"{low}\ns_waitcnt 0\ns_sub_u32 s40, s42, s40\ns_cmp_ge_i32 s40, 0", expect={"scc": 1})
    # Twenty bits: the loop ends once the count has been seen to wrap.
    wrap = "s_mov_b32 s41, 0\n1: s_mov_b32 s40, s41\ns_getreg_b32 s41, hwreg(HW_REG_SHADER_CYCLES)\n"
    wrap += "s_or_b32 s2, s2, s41\ns_cmp_lt_u32 s41, s40\ns_cbranch_scc0 1b"
    yield Row(
        wrap, s2=0, expect={"s2": Loose("20 bits", lambda bits: 0 < bits < 1 << 20), "scc": 1}, on=("gfx103", "gfx11")
    )
    halves = "s_getreg_b32 s40, hwreg(HW_REG_SHADER_CYCLES_LO)\ns_getreg_b32 s41, hwreg(HW_REG_SHADER_CYCLES_LO)\n"
    halves += "s_getreg_b32 s42, hwreg(HW_REG_SHADER_CYCLES_HI)\ns_sub_u32 s40, s41, s40\ns_cmp_gt_i32 s40, 0"
    yield Row(halves, expect={"scc": 1}, on="gfx12")


def rows(chip):
    yield from branches(chip)
    yield from hardware_registers(chip)
    yield from clocks()
    yield from forks()
    yield Row("s_get_waveid_in_workgroup s2\ns_waitcnt 0", expect={"s2": 0})
    yield Row("s_barrier_signal -1\ns_barrier_wait -1")
    yield Row("s_barrier_signal_isfirst -1\ns_barrier_wait -1", scc=0, expect={"scc": 1})
    yield from (Row(text.strip()) for line in QUIET.strip().splitlines() for text in line.split(";"))
    memory = {"global": bytes(WINDOW), "s[4:5]": Pointer(0), "s[8:11]": descriptor(chip, 0, WINDOW)}
    yield Row("s_dcache_discard s[4:5], 0\ns_dcache_discard_x2 s[4:5], 0", memory)
    yield Row("s_atc_probe 7, s[4:5], 0\ns_atc_probe_buffer 7, s[8:11], 0", memory)
    yield Row("s_sendmsghalt sendmsg(MSG_INTERRUPT)", raises=(wavepool.Error, "halt"))
    yield Row("s_trap 2", raises=(wavepool.KernelFault, "trap"))
    yield Row(".long 0xffffffff, 0xffffffff", raises=(wavepool.UnsupportedInstruction, "(?i)ffffffff"))
    yield Row("s_code_end", raises=(wavepool.Error, "s_code_end"))
    for text, on in REFUSED:
        yield Row(text, raises=(wavepool.UnsupportedInstruction, text.split()[0]), on=on)
    # Only a wave that reaches an instruction is stopped by it.
    yield Row("s_branch 1f\n.long 0xffffffff, 0xffffffff\ns_rfe_b64 s[0:1]\n1:")
