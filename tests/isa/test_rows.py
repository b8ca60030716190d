"""Runs every opcode of every chip against the models in rows/.

An ordinary run takes each opcode in one form on the interpreter, a seeded share of its other forms, and a seeded share
of all these on regions and in RDNA's wave64. With WAVEPOOL_TEST_EVERYTHING=1, all of it runs on both tiers.

That is for the chips of four families. Of the others it takes the rows for each trait in which families differ, and a
seeded share of the opcodes; WAVEPOOL_TEST_EVERY_OPCODE=1 takes all their opcodes too.
"""

import pytest

import wavepool
from isa import catalogue
from isa.assembly import CHIPS, OTHER_CHIPS, VARIANTS
from isa.formats import F32
from isa.harness import Row, check
from isa.rows.examples import KNOWN_FAULTS
from isa.rows.inputs import EVERY_OPCODE, sampled, tried
from wavepool_server.isa import registry, targets

SHARE_ON_REGIONS = 0.03
ALWAYS_ON_REGIONS = ("examples", "constants")
NEWER_GROUPS = ("scalar_floats", "minifloats", "transposing")
SHARE_IN_WAVE64 = 0.15
SHAPED_BY_WAVE_SIZE = ("examples", "control", "division", "lanes", "matrix", "constants", "differences", "transposing")
CASES = [(chip, (group,)) for group in catalogue.GROUPS if group not in NEWER_GROUPS for chip in CHIPS]
CASES = [(chip, groups) for chip, groups in CASES if (chip.target, *groups) != ("gfx1030", "matrix")]
CASES += [(chip, tuple(catalogue.GROUPS)) for chip in (*OTHER_CHIPS, *VARIANTS)]


def everywhere(tiers):
    return {tier: (session, lambda row: True) for tier, session in tiers.items()}


@pytest.mark.timeout(3600 if EVERY_OPCODE else 300)
@pytest.mark.parametrize(
    ("chip", "groups"), CASES, ids=[f"{chip}-{groups[0] if len(groups) == 1 else 'all'}" for chip, groups in CASES]
)
def test_rows(chip, groups, tiers, tmp_path):
    runs, rows = everywhere(tiers), []
    if len(groups) > 1 or groups[0] not in ALWAYS_ON_REGIONS:
        runs["regions"] = tiers["regions"], lambda row: sampled(SHARE_ON_REGIONS, chip, row.text)
    for group in groups:
        whole = chip.lanes == 32 or chip.gcn or group in SHAPED_BY_WAVE_SIZE
        rows += [row for row in catalogue.rows(chip, group) if whole or sampled(SHARE_IN_WAVE64, row.text)]
    assert rows
    if complaints := check(chip, rows, runs, tmp_path):
        pytest.fail("\n".join([f"{len(complaints)} instructions are wrong on {chip}", *complaints]), pytrace=False)


@pytest.mark.parametrize("chip", CHIPS, ids=str)
def test_faults_that_other_emulators_shipped(chip, tiers, tmp_path):
    assert check(chip, KNOWN_FAULTS, everywhere(tiers), tmp_path) == []


@pytest.mark.parametrize("chip", [*CHIPS, *OTHER_CHIPS, *VARIANTS], ids=str)
def test_every_implemented_opcode_that_is_tried_has_a_row(chip):
    implemented = {name for name in tried(chip) if registry.has_meaning(targets.target(chip.target).family, name)}
    if chip.lanes == 64:
        implemented = {name for name in implemented if not name.startswith("v_dual_")}  # wave32 only
    assert len(implemented) > (1000 if chip in CHIPS else 0)
    assert sorted(implemented - catalogue.mnemonics(chip)) == []


def test_the_harness_notices_each_kind_of_mistake(tiers, tmp_path):
    wrong = {
        "lane 0 v0 is 0x1, not 0x2": Row("v_mov_b32 v0, 1", expect={"v0": 2}),
        "lane 0 v9 is 0x1": Row("v_mov_b32 v9, 1"),
        "s31 is 0x1": Row("s_mov_b32 s31, 1"),
        "scc is 0x1": Row("s_cmp_eq_u32 0, 0", scc=0),
        "lane 1 v3 is 0x1": Row("s_mov_b64 exec, 3\nv_mov_b32 v3, 1", exec=1, expect={"v3": 1, "exec": 3}),
        "not a quiet NaN": Row("v_mov_b32 v0, 1.0", expect={"v0": F32.nan}),
        "lds[8] is 0x8": Row("ds_write_b32 v1, v1", v1=8, lds=bytes(16)),
        "finished is 0x0": Row("s_endpgm"),
        "KernelFault": Row("s_trap 2"),
        "no KernelFault": Row("s_nop 0", raises=(wavepool.KernelFault, "")),
    }
    runs = {"interpreter": everywhere(tiers)["interpreter"]}
    complaints = check(CHIPS[0], list(wrong.values()), runs, tmp_path)
    assert len(complaints) == len(wrong)
    assert [part for part in wrong if not any(part in complaint for complaint in complaints)] == []
