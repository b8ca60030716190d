"""Every chip runs code built for it, and for its generic target."""

import ast
import os
import random
import re
from dataclasses import MISSING, fields
from pathlib import Path

import numpy as np
import pytest

import wavepool
import wavepool_server
from wavepool_server.isa import targets
from wavepool_server.isa.families import FAMILIES
from wavepool_server.isa.families.traits import Architecture, Target

SOURCE = """
#include <hip/hip_runtime.h>
extern "C" __global__ void reverse(int *out) {
    __shared__ int tile[96];
    int id = threadIdx.y * 48 + threadIdx.x;
    tile[id] = 1000 * blockIdx.x + id;
    __syncthreads();
    out[96 * blockIdx.x + id] = tile[95 - id] * warpSize;
}
"""
FIRST = [
    "gfx942",
    "gfx90a",
    "gfx1030",
    "gfx1100",
    *(f"gfx103{n}" for n in range(1, 7)),
    "gfx1101",
    "gfx1102",
    "gfx1103",
]
FIRST += ["gfx9-4-generic", "gfx10-3-generic", "gfx11-generic"]
LATER = "950 1200 1201 1150 1151 1152 1153 908 906 900 902 904 909 90c 940 941 1010 1011 1012 1013 801 802 803 805 810"
NAMES = [*FIRST, *(f"gfx{each}" for each in LATER.split()), *(f"gfx70{n}" for n in range(6))]
NAMES += ["gfx9-generic", "gfx10-1-generic", "gfx12-generic"]
GENERIC = {"gfx9-generic": "gfx906", "gfx9-4-generic": "gfx950", "gfx10-1-generic": "gfx1013"}
GENERIC |= {"gfx10-3-generic": "gfx1035", "gfx11-generic": "gfx1151", "gfx12-generic": "gfx1200"}
TRIED = (
    NAMES if os.environ.get("WAVEPOOL_TEST_EVERYTHING") else [*GENERIC, "gfx940", *random.Random(1).sample(NAMES, 6)]
)


@pytest.fixture(scope="module")
def session():
    with wavepool.connect() as session:
        yield session


@pytest.fixture
def build(tmp_path):
    (tmp_path / "reverse.hip").write_text(SOURCE)
    return lambda target: wavepool.compile(tmp_path / "reverse.hip", target=target)


@pytest.mark.parametrize("name", TRIED)
def test_runs_its_code(session, build, name):
    code = build(name)
    assert targets.from_elf_flags(int.from_bytes(code[48:52], "little")).name == re.sub(
        "gfx94[01]", "gfx9-4-generic", name
    )
    wave_size = 64 if name.startswith(("gfx7", "gfx8", "gfx9")) else 32
    for agent in {name, GENERIC.get(name, name)}:
        gpu = session.agent(agent)
        assert (gpu.target, gpu.wave_size) == (agent, wave_size)
        out = gpu.zeros((2, 96), np.int32)
        gpu.load(code).kernel("reverse").launch(grid=(96, 2), workgroup=(48, 2), args=[out]).wait(60)
        np.testing.assert_array_equal(out.numpy(), (np.arange(95, -1, -1) + np.array([[0], [1000]])) * wave_size)


@pytest.mark.parametrize(("built_for", "agent"), [("gfx1030", "gfx1031"), ("gfx9-4-generic", "gfx90a")])
def test_refuses_code_for_a_relative(session, build, built_for, agent):
    assert not targets.target(agent).runs(targets.target(built_for))
    with pytest.raises(wavepool.InvalidCodeObject, match=f"{built_for}.*{agent}"):
        session.agent(agent).load(build(built_for))


def test_another_name_gets_the_list(session):
    with pytest.raises(wavepool.Error, match="gfx1250") as caught:
        session.agent("gfx1250")
    assert all(name in str(caught.value) for name in NAMES)


def test_cache_lines(session):
    assert [session.agent(name).cache_line_bytes for name in ("gfx90a", "gfx942")] == [128, 64]


def test_the_first_agents_keep_their_order(session):
    offered = list(dict.fromkeys(agent.target for agent in session.agents()))
    assert offered[: len(FIRST)] == FIRST and sorted(offered) == sorted(NAMES)


def test_a_chip_s_facts_reach_the_client(session):
    chip = session.agent("gfx950").chip
    assert (chip.family, chip.target_id, chip.generic_target) == ("CDNA 4", "gfx950:sramecc+:xnack-", "gfx9-4-generic")
    assert (session.agent("gfx950").lds_bytes, chip.lds_granule, chip.lds_banks) == (163840, 1280, 64)
    assert [session.agent(name).chip.vgprs_per_simd for name in ("gfx1100", "gfx1102", "gfx908")] == [1536, 1024, 256]


def test_a_family_states_every_trait():
    for record in (Architecture, Target):
        assert [
            each.name for each in fields(record) if (each.default, each.default_factory) != (MISSING, MISSING)
        ] == []


def test_only_the_families_know_a_chip_or_family_by_name():
    """The server's code may mention them in comments and docstrings, but in no other string."""
    named = re.compile("|".join([r"gfx\d", *FAMILIES]))
    found = []
    for path in Path(wavepool_server.__file__).parent.rglob("*.py"):
        nodes = [] if path.parent.name == "families" else list(ast.walk(ast.parse(path.read_text("utf-8"))))
        prose = {node.value for node in nodes if isinstance(node, ast.Expr)}
        strings = (node.value for node in nodes if isinstance(node, ast.Constant) and node not in prose)
        found += [(path.name, each) for each in strings if isinstance(each, str) and named.match(each)]
    assert found == []
