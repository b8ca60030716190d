"""Runs every opcode of every chip against the models in rows/.

An ordinary run takes each opcode of two chips on the interpreter, in one form and a seeded share of its others. Of
other chips it takes the rows for each trait in which families differ, and a seeded share of the rest. A share of all
that also runs as blocks and as regions. WAVEPOOL_TEST_EVERY_OPCODE=1 takes every opcode of every chip, and
WAVEPOOL_TEST_EVERYTHING=1 every form too, on every tier.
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

WHOLE = ("gfx942-w64", "gfx1100-w32")
SHARE_OF_OTHERS = 0.2
SHARES_ON_TIERS = {"interpreter": 1, "blocks": 0.03, "eager": 0.01}
TRICKY = ("examples", "constants")  # groups of which ten times those shares run
NEWER_GROUPS = ("scalar_floats", "minifloats", "transposing")
CASES = [(chip, (group,)) for group in catalogue.GROUPS if group not in NEWER_GROUPS for chip in CHIPS]
CASES = [(chip, groups) for chip, groups in CASES if (chip.target, *groups) != ("gfx1030", "matrix")]
CASES += [(chip, tuple(catalogue.GROUPS)) for chip in (*OTHER_CHIPS, *VARIANTS)]


def case(chip, groups):
    marks = [pytest.mark.share(0.4)] * (str(chip) not in WHOLE and groups != ("differences",) and not EVERY_OPCODE)
    return pytest.param(chip, groups, marks=marks, id=f"{chip}-{groups[0] if len(groups) == 1 else 'all'}")


def everywhere(tiers):
    return {tier: (session, lambda row: True) for tier, session in tiers.items()}


@pytest.mark.timeout(3600 if EVERY_OPCODE else 300)
@pytest.mark.parametrize(("chip", "groups"), [case(*each) for each in CASES])
def test_rows(chip, groups, tiers, tmp_path):
    def on(tier):
        share = SHARES_ON_TIERS[tier] * (10 if len(groups) == 1 and groups[0] in TRICKY else 1)
        return lambda row: sampled(share, tier, chip, row.text)

    runs, rows = {tier: (session, on(tier)) for tier, session in tiers.items()}, []
    for group in groups:
        found = catalogue.rows(chip, group)
        whole = EVERY_OPCODE or str(chip) in WHOLE or chip not in CHIPS or group == "differences"
        rows += [row for row in found if whole or row is found[0] or sampled(SHARE_OF_OTHERS, chip, row.text)]
    assert rows
    if complaints := check(chip, rows, runs, tmp_path):
        pytest.fail("\n".join([f"{len(complaints)} instructions are wrong on {chip}", *complaints]), pytrace=False)


@pytest.mark.share(0.4)
@pytest.mark.parametrize("chip", CHIPS, ids=str)
def test_faults_that_other_emulators_shipped(chip, tiers, tmp_path):
    assert check(chip, KNOWN_FAULTS, everywhere(tiers), tmp_path) == []


@pytest.mark.share(0.3)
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
