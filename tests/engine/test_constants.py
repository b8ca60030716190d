"""A region that starts at a loop expects the constants that were loaded before it, and is right if they were not."""

import numpy as np
import pytest

import wavepool
from wavepool_server.engine import constants, selection
from wavepool_server.engine.code import Code
from wavepool_server.engine.flow import Flow
from wavepool_server.ir.region import FIRST_VECTOR
from wavepool_server.isa import targets
from wavepool_server.loader import code_object
from wavepool_server.translator.jobs import Seen, Variant

# The loop adds s40, s41, s42, v40 and v41 to a total. Only in a launch with `%3` below 64 is v41 not 9 in all lanes.
BODY = """
  s_brev_b32 s40, 8
  s_movk_i32 s41, 3
  s_mov_b32 s42, 1
  v_mov_b32 v40, 0x260
  s_cmp_eq_u32 %2, 5000
  s_cbranch_scc1 1f
  s_mov_b32 s42, 2
  s_movk_i32 s41, 3
1:
  v_mov_b32 v41, 7
  v_cmp_gt_u32 vcc, %3, %1
  s_and_saveexec_b64 s[44:45], vcc
  v_mov_b32 v41, 9
  s_mov_b64 exec, s[44:45]
  s_mov_b32 s43, %2
2:
  v_add3_u32 %0, %0, s40, v40
  v_add3_u32 %0, %0, s41, v41
  v_add_u32 %0, s42, %0
  s_sub_u32 s43, s43, 1
  s_cmp_lg_u32 s43, 0
  s_cbranch_scc1 2b
"""
SOURCE = f"""#include <hip/hip_runtime.h>
extern "C" __global__ void sum(unsigned *out, unsigned rounds, unsigned nines) {{
  unsigned total = 0;
  asm volatile(R"({BODY})" : "+v"(total) : "v"((unsigned)threadIdx.x), "s"(rounds), "s"(nines)
               : "s40", "s41", "s42", "s43", "s44", "s45", "v40", "v41", "vcc", "scc");
  out[threadIdx.x] = total;
}}"""


@pytest.fixture(scope="module")
def code():
    return wavepool.compile(source=SOURCE, target="gfx942")


def test_those_on_which_all_ways_agree_are_found(code):
    [text] = (each for each in code_object.parse(code).segments if each.executable)
    program = Code(text.data, targets.target("gfx942"), 64)
    program.entries[0] = None
    flow = Flow(program)
    [header] = (each for each in flow.reach(0) if each in flow.predecessors(each))
    job = selection.select(flow, Variant("gfx942", 64, 0, ()), header, lambda _: Seen())
    expected = {40: 1 << 28, 41: 3, FIRST_VECTOR + 40: 0x260, FIRST_VECTOR + 41: 9}
    assert dict(constants.on_entry(flow, header, job)) == expected


@pytest.mark.parametrize("lanes", [64, 37])
def test_a_wrong_guess_changes_no_result(session, code, lanes):
    gpu = session.agent("gfx942")
    kernel, out = gpu.load(code).kernel("sum"), gpu.zeros(lanes, np.uint32)
    kernel.launch(lanes, lanes, [out, 5000, 64])  # from which the loop is translated
    for rounds, nines in [(5000, 64), (4000, 64), (4000, 20), (5000, 0)]:
        (dispatch := kernel.launch(lanes, lanes, [out, rounds, nines])).wait()
        each = (1 << 28) + 3 + 0x260 + (1 if rounds == 5000 else 2) + np.where(np.arange(lanes) < nines, 9, 7)
        assert np.array_equal(out.numpy(), each * rounds % 2**32)
        assert dispatch.stats.regions or nines < 64
