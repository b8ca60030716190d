"""Every chip runs code built for it, and for its generic target."""

import numpy as np
import pytest

import wavepool
from wavepool_server.isa import targets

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
CHIPS = ["gfx90a", "gfx942", *(f"gfx103{n}" for n in range(7)), *(f"gfx110{n}" for n in range(4))]
GENERIC = {"gfx9-4-generic": "gfx942", "gfx10-3-generic": "gfx1035", "gfx11-generic": "gfx1102"}


@pytest.fixture(scope="module")
def session():
    with wavepool.connect() as session:
        yield session


@pytest.fixture
def build(tmp_path):
    (tmp_path / "reverse.hip").write_text(SOURCE)
    return lambda target: wavepool.compile(tmp_path / "reverse.hip", target=target)


@pytest.mark.parametrize("name", [*CHIPS, *GENERIC])
def test_runs_its_code(session, build, name):
    code = build(name)
    assert targets.from_elf_flags(int.from_bytes(code[48:52], "little")).name == name
    wave_size = 64 if name.startswith("gfx9") else 32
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
    assert all(name in str(caught.value) for name in [*CHIPS, *GENERIC])


def test_cache_lines(session):
    assert [session.agent(name).cache_line_bytes for name in ("gfx90a", "gfx942")] == [128, 64]
