"""Wait counters. The encodings are llvm-mc's for the instruction beside each."""

import pytest

from wavepool_server.isa import counters, targets
from wavepool_server.isa.counters import KM, LDS, LGKM, MEMORY, VM, VS
from wavepool_server.isa.decoding.decoder import decode


def shape(family, *words):
    target = targets.target(family)
    return decode(target, target.wave_size, b"".join(word.to_bytes(4, "little") for word in words), 0).shape


@pytest.mark.parametrize(
    ("family", "word", "expected"),
    [
        ("gfx942", 0xBF8C0F70, {VM: 0}),  # s_waitcnt vmcnt(0)
        ("gfx942", 0xBF8C8271, {VM: 33, LGKM: 2}),  # s_waitcnt vmcnt(33) lgkmcnt(2)
        ("gfx1030", 0xBF8CD47F, {LGKM: 20}),  # s_waitcnt lgkmcnt(20)
        ("gfx1030", 0xBBFD0003, {VS: 3}),  # s_waitcnt_vscnt null, 3
        ("gfx1100", 0xBF890417, {VM: 1, LGKM: 1}),  # s_waitcnt vmcnt(1) lgkmcnt(1)
        ("gfx803", 0xBF8C0F7F, {}),  # s_waitcnt vmcnt(15), which is its highest
        ("gfx906", 0xBF8C0F7F, {VM: 15}),
        ("gfx1201", 0xBFC00002, {VM: 2}),  # s_wait_loadcnt 2
        ("gfx1201", 0xBFC70000, {KM: 0}),  # s_wait_kmcnt 0
        ("gfx1201", 0xBFC90301, {VS: 3, LGKM: 1}),  # s_wait_storecnt_dscnt 0x301
        ("gfx1100", 0xBF800000, {}),  # s_nop 0
    ],
)
def test_what_a_wait_waits_for(family, word, expected):
    assert counters.waits(shape(family, word)) == expected


@pytest.mark.parametrize(
    ("family", "words", "mnemonic", "issues", "widths"),
    [
        ("gfx942", (0xC00A0100, 0), "s_load_dwordx4", [(LGKM, None)], [4]),
        ("gfx942", (0xD8EC0000, 0), "ds_read_b64", [(LGKM, LDS)], [2]),
        ("gfx942", (0xDC708000, 0x007F0000), "global_store_dword", [(VM, MEMORY)], []),
        ("gfx942", (0xDC500000, 0), "flat_load_dword", [(VM, None), (LGKM, None)], [1]),
        ("gfx803", (0xDC500000, 0), "flat_load_dword", [(VM, MEMORY)], [1]),
        ("gfx1100", (0xDC6A0000, 0x007C0000), "global_store_b32", [(VS, MEMORY)], []),
        ("gfx1100", (0xDCD60000, 0x007C0000), "global_atomic_add_u32", [(VS, MEMORY)], []),
        ("gfx1100", (0xDCD64000, 0x007C0000), "global_atomic_add_u32", [(VM, MEMORY)], [1]),
        ("gfx1100", (0xBE804D83,), "s_sendmsg_rtn_b64", [(LGKM, None)], [2]),
        ("gfx1201", (0xF4004100, 0xF8000000), "s_load_b128", [(KM, None)], [4]),
        ("gfx1201", (0xEE06807C, 0, 0), "global_store_b32", [(VS, MEMORY)], []),
        ("gfx1201", (0xEE0D407C, 0x100000, 0), "global_atomic_add_u32", [(VM, MEMORY)], [1]),
        ("gfx1100", (0x7E020300,), "v_mov_b32", [], []),
    ],
)
def test_what_an_instruction_counts_on(family, words, mnemonic, issues, widths):
    found = shape(family, *words)
    assert found.mnemonic == mnemonic
    assert list(counters.issues(found)) == issues
    assert [operand.width for operand in counters.results(found)] == widths
