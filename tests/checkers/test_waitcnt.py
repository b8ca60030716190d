"""Expected verdicts follow the manuals' sections on data dependency resolution."""

import numpy as np
import pytest

import wavepool
from checkers.sampling import sample

# v[10:11] is a global address, v12 an LDS one, and s[20:21] a global one.
GLOBAL, LDS, SCALAR = "global_load_dword v{}, v[10:11], off", "ds_read_b32 v{}, v12", "s_load_dword s{}, s[20:21], 0"
STORE, FLAT = "global_store_dword v[10:11], v12, off", "flat_load_dword v1, v[10:11]"
USE, USE_SCALAR = "v_mov_b32 v9, v1", "v_mov_b32 v9, s24"
LOW_HALF = "global_load_short_d16 v1, v[10:11], off"
A, B = GLOBAL.format(1), GLOBAL.format(2)

# The code, and the wait that it lacks on CDNA and on RDNA.
ROWS = [
    ([A, USE], "vmcnt(0)", "vmcnt(0)"),
    ([A, "s_waitcnt lgkmcnt(0)", USE], "vmcnt(0)", "vmcnt(0)"),
    ([A, "v_mov_b32 v1, 0"], "vmcnt(0)", "vmcnt(0)"),  # the load would overwrite it
    ([A, A, "s_waitcnt vmcnt(0)", USE], None, None),
    ([A, B, "s_waitcnt vmcnt(1)", USE], None, None),
    ([A, B, "s_waitcnt vmcnt(2)", USE], "vmcnt(1)", "vmcnt(1)"),
    ([A, STORE, "s_waitcnt vmcnt(1)", USE], None, "vmcnt(0)"),  # RDNA counts stores apart
    ([A, *[B] * 63, USE], None, None),  # a full counter stalls
    (["global_load_dwordx2 v[0:1], v[10:11], off", "s_branch 0", USE], "vmcnt(0)", "vmcnt(0)"),
    ([LDS.format(1), LDS.format(2), "s_waitcnt lgkmcnt(1)", USE], None, None),
    ([LDS.format(1), SCALAR.format(24), "s_waitcnt lgkmcnt(1)", USE], "lgkmcnt(0)", "lgkmcnt(0)"),
    ([SCALAR.format(24), SCALAR.format(25), "s_waitcnt lgkmcnt(1)", USE_SCALAR], "lgkmcnt(0)", "lgkmcnt(0)"),
    ([SCALAR.format(24), "s_waitcnt lgkmcnt(0)", USE_SCALAR], None, None),
    ([FLAT, "s_waitcnt vmcnt(0)", USE], "lgkmcnt(0)", "lgkmcnt(0)"),
    ([FLAT, USE], "vmcnt(0) lgkmcnt(0)", "vmcnt(0) lgkmcnt(0)"),
    ([A, LDS.format(1)], "vmcnt(0)", "vmcnt(0)"),  # either may arrive last
    ([SCALAR.format(24), SCALAR.format(24)], "lgkmcnt(0)", "lgkmcnt(0)"),
    ([LOW_HALF, "global_store_short v[10:11], v1, off"], "vmcnt(0)", "vmcnt(0)"),
    ([LOW_HALF, "global_store_short_d16_hi v[10:11], v1, off"], None, None),
    ([A], None, None),  # the next wave in this place starts afresh
]

KERNEL = """
extern "C" __global__ void row{number}(int *memory) {{
  __shared__ int cell;
  asm volatile("s_waitcnt vmcnt(0) lgkmcnt(0)\\nv_mov_b32 v1, 0\\n{code}"
               :: "{{v[10:11]}}"(memory), "{{v12}}"((int)(long)&cell), "{{s[20:21]}}"(memory)
               : "v0", "v1", "v2", "v9", "s24", "s25", "memory");
}}
"""


@pytest.mark.parametrize(
    ("tier", "target"),
    sample(("regions", "gfx942"), ("interpreter", "gfx1030"), ("interpreter", "gfx90a"), ("regions", "gfx1100")),
    indirect=["tier"],
)
def test_each_generation_has_its_rules(tier, target, tmp_path):
    source = tmp_path / "rows.hip"
    kernels = (KERNEL.format(number=number, code="\\n".join(row[0])) for number, row in enumerate(ROWS))
    source.write_text("#include <hip/hip_runtime.h>\n" + "".join(kernels))
    with wavepool.connect(check=["waitcnt"]) as session:
        gpu = session.agent(target)
        module, found = gpu.load(wavepool.compile(source, target=target)), []
        for number in range(len(ROWS)):
            try:
                module.kernel(f"row{number}").launch(64 * 4, 64, [gpu.zeros(2, np.int32)]).wait()
                found.append(None)
            except wavepool.Hazard as hazard:
                found.append(str(hazard).partition("it needs s_waitcnt ")[2].partition(" first")[0])
    assert found == [row[1 if target.startswith("gfx9") else 2] for row in ROWS]


@pytest.mark.parametrize(
    ("wait", "row", "reported"), [("", 0, True), ("vmcnt(1)", 0, False), ("vmcnt(1)", 1, True), ("vmcnt(0)", 1, False)]
)
def test_a_load_into_lds_is_followed_by_address(wait, row, reported):
    fill = [
        line for m0 in (0, 256) for line in (f"s_mov_b32 m0, {m0}", "s_nop 0", "global_load_lds_dword v[10:11], off")
    ]
    code = [*fill, f"s_waitcnt {wait or 'lgkmcnt(0)'}", f"ds_read_b32 v1, v12 offset:{256 * row}", "s_waitcnt 0"]
    source = KERNEL.format(number=0, code="\\n".join(code))
    with wavepool.connect(check=["waitcnt"], keep_going=True) as session:
        gpu = session.agent("gfx942")
        kernel = gpu.load(wavepool.compile(source=source, target="gfx942")).kernel("row0")
        kernel.launch(64, 64, [gpu.zeros(2, np.int32)], dynamic_lds=512).wait()
        assert ["LDS offset" in str(each) for each in session.findings()] == [True] * reported
