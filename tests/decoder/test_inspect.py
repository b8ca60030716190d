"""`wavepool inspect`."""

import json

import pytest
from click.testing import CliRunner

import wavepool
from wavepool._cli import main

KERNEL = """
#include <hip/hip_runtime.h>
__device__ int total;
__global__ void scale(float *x, short n) {{
    __shared__ float tile[64];
    tile[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    asm volatile("{assembly}");
    x[threadIdx.x] = tile[n] + total;
}}
"""


@pytest.fixture
def inspect(tmp_path):
    def run(*options, assembly="", target="gfx1100"):
        source, binary = tmp_path / "scale.hip", tmp_path / "My Kernels.HSACO"
        source.write_text(KERNEL.format(assembly=assembly))
        binary.write_bytes(wavepool.compile(source, target=target))
        return CliRunner().invoke(main, ["inspect", str(binary), *options])

    return run


def test_shows_kernels_and_arguments(inspect):
    result = inspect()
    assert result.exit_code == 0
    for expected in ("gfx1100", "scale(float*, short)", "wave32", "256 bytes of LDS", "2 bytes at 8", "total, 4 bytes"):
        assert expected in result.stdout
    assert result.stdout.endswith("all supported\n")


@pytest.mark.parametrize(
    ("assembly", "expected"),
    [
        ("image_load v0, v0, s[0:7] dmask:1 dim:1D", "image_load is an image or graphics instruction"),
        ("s_rfe_b64 s[0:1]", "s_rfe_b64 is not implemented"),
        ("ds_store_b32 v0, v1 gds", "no global data share"),
        (".long 0xffffffff", "0xffffffff is no gfx1100 instruction"),
    ],
)
def test_exits_1_for_what_cannot_run(inspect, assembly, expected):
    result = inspect("--json", assembly=assembly)
    assert result.exit_code == 1
    ((found,),) = (report["unsupported"] for report in json.loads(result.stdout)["objects"])
    assert found["function"] == "_Z5scalePfs"
    assert expected in found["reason"]


def test_data_that_is_jumped_over_is_not_code(inspect):
    assert inspect(assembly=r"s_branch 2\n.long 0xffffffff, 0").exit_code == 0


@pytest.mark.parametrize(("target", "expected"), [("gfx942", "built for gfx1100"), ("gfx1250", "gfx11-generic")])
def test_another_target_is_named(inspect, target, expected):
    result = inspect("--target", target)
    assert result.exit_code == 1
    assert target in result.stderr and expected in result.stderr


def test_a_file_that_is_no_code_object(tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    result = CliRunner().invoke(main, ["inspect", str(tmp_path / "notes.txt")])
    assert result.exit_code == 1
    assert "InvalidCodeObject" in result.stderr
