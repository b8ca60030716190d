"""The counts are those of the manuals' tables of required wait states."""

import json

import pytest

import wavepool
from checkers.sampling import sample

MFMA = "v_mfma_f32_16x16x4f32 a[0:3], v1, v2, a[0:3]"
# Two instructions, and the wait states that they need on gfx90a and on gfx942.
ROWS = [
    ("v_mov_b32 v1, 0", "v_mov_b32_dpp v2, v1 row_shr:1", 2, 2),
    ("v_readfirstlane_b32 s24, v1", "v_readlane_b32 s25, v2, s24", 4, 4),
    ("v_cmp_eq_u32 vcc, v1, v2", "v_div_fmas_f32 v3, v1, v1, v1", 4, 4),
    ("v_readfirstlane_b32 s20, v10", "global_load_dword v1, v12, s[20:21]", 5, 5),
    ("s_setreg_b32 hwreg(HW_REG_TRAPSTS, 0, 1), s24", "s_getreg_b32 s25, hwreg(HW_REG_TRAPSTS)", 2, 2),
    ("global_store_dwordx4 v[10:11], v[0:3], off", "v_mov_b32 v2, 0", 1, 2),
    ("v_rcp_f32 v1, v2", "v_add_f32 v3, v1, v1", 0, 1),
    ("v_readfirstlane_b32 s24, v1", "v_add_u32 v2, s24, v2", 0, 2),
    ("v_mov_b32 v1, 0", MFMA, 2, 2),
    (MFMA, "v_accvgpr_read_b32 v3, a1", 11, 10),
    (MFMA, MFMA, 0, 0),
]
KERNEL = """
extern "C" __global__ void {name}(int *memory) {{
  asm volatile("s_waitcnt 0\\ns_nop 7\\n{code}\\ns_nop 15\\ns_nop 7\\ns_waitcnt 0"
               :: "{{v[10:11]}}"(memory), "{{v12}}"(0), "{{s[20:21]}}"(memory)
               : "v0", "v1", "v2", "v3", "s24", "s25", "vcc", "a0", "a1", "a2", "a3", "memory");
}}
"""


@pytest.mark.parametrize(
    ("tier", "target"),
    sample(("interpreter", "gfx942"), ("interpreter", "gfx90a"), ("regions", "gfx942")),
    indirect=["tier"],
)
def test_one_wait_state_too_few_is_reported(tier, target):
    cases = {}
    for number, (first, second, *needs) in enumerate(ROWS):
        need = needs[target == "gfx942"]
        for gap in {need, max(need - 1, 0)}:
            code = "\\n".join([first, *[f"s_nop {gap - 1}"] * (gap > 0), second])
            cases[f"row{number}_{gap}"] = code, gap < need
    source = "".join(KERNEL.format(name=name, code=code) for name, (code, _) in cases.items())
    with wavepool.connect(check=["wait-states"], keep_going=True) as session:
        gpu = session.agent(target)
        module, memory = gpu.load(wavepool.compile(source=source, target=target)), gpu.zeros(4)
        for name in cases:
            module.kernel(name).launch(1, 1, [memory]).wait()
        findings = session.findings()
    assert sorted(each.kernel for each in findings) == sorted(name for name, (_, wrong) in cases.items() if wrong)
    assert all("put s_nop 0 before it" in str(each) for each in findings)


LANE = "v_readfirstlane_b32 s24, v1", "s_nop 3", "v_readlane_b32 s25, v2, s24"
PERMUTE = "v_cmpx_eq_u32 v1, v1", "v_mov_b32 v3, v3", "v_permlane16_b32 v2, v1, 0, 0"
WMMA = (
    "v_wmma_f32_16x16x16_f16 v[16:23], v[0:3], v[0:3], 0",
    "v_nop",
    "v_wmma_f32_16x16x16_f16 v[8:15], v[16:19], v[0:3], 0",
)
# Two instructions with what must come between them, if the family needs it.
FAMILIES = [
    ("gfx1100", PERMUTE, True),
    *((target, LANE, True) for target in ("gfx701", "gfx803", "gfx906", "gfx908", "gfx950")),
    *((target, PERMUTE, target != "gfx1030") for target in ("gfx1010", "gfx1030", "gfx1151")),
    ("gfx1201", WMMA, True),
]


@pytest.mark.share(0)
@pytest.mark.parametrize(("target", "lines", "needed"), FAMILIES)
def test_each_family_has_its_own_rules(target, lines, needed):
    clobbered = ", ".join(f'"{name}"' for name in ("s24", "s25", *(f"v{n}" for n in range(24))))
    source = "".join(
        f'extern "C" __global__ void {name}() {{ asm volatile({json.dumps(chr(10).join(code))} ::: {clobbered}); }}\n'
        for name, code in (("apart", lines), ("together", lines[::2]))
    )
    with wavepool.connect(check=["wait-states"], keep_going=True) as session:
        module = session.agent(target).load(wavepool.compile(source=source, target=target))
        for name in ("apart", "together"):
            module.kernel(name).launch(32, 32, []).wait()
        assert [each.kernel for each in session.findings()] == ["together"] * needed
