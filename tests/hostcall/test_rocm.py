"""Objects that reach the host through ROCm's hostcall buffer. $DEVICE_LIBS is the folder that holds ockl.bc."""

import os
from pathlib import Path

import numpy as np
import pytest

from hostcall.rig import Rig

DEVICE_LIBS = Path(os.environ.get("DEVICE_LIBS", "/opt/rocm/amdgcn/bitcode"))
SOURCE = Path(__file__).with_name("rocm.hip")

pytestmark = pytest.mark.skipif(not (DEVICE_LIBS / "ockl.bc").exists(), reason="needs rocm-device-libs in $DEVICE_LIBS")


def rocm_flags(target):
    wave64 = "on" if target.startswith("gfx9") else "off"
    names = ["ockl", f"oclc_isa_version_{target[3:]}", f"oclc_wavefrontsize64_{wave64}", "oclc_abi_version_500"]
    links = [
        flag for name in names for flag in ("-Xclang", "-mlink-builtin-bitcode", "-Xclang", f"{DEVICE_LIBS / name}.bc")
    ]
    return ("-mcode-object-version=5", "-mprintf-kind=hostcall", *links)


@pytest.fixture(params=["gfx942", "gfx1100"])
def rig(request):
    with Rig(SOURCE, request.param, rocm_flags(request.param)) as rig:
        yield rig


@pytest.mark.parametrize("grid", [200, 20_000])
def test_printf(rig, grid):
    counts = rig.gpu.zeros(grid, np.int32)
    lines = {id: f"{-id} ab   |{('0123456789' * 7)[id % 70 :]}|{id / 2:7.1f}" for id in range(grid) if id % 3}
    rig.run("print", counts, grid=grid)
    assert sorted(rig.lines()) == sorted(lines.values())
    assert counts.numpy().tolist() == [len(lines[id]) + 1 if id in lines else 0 for id in range(grid)]


def test_malloc(rig):
    results = rig.gpu.zeros(512, np.uint32)
    rig.run("use_heap", results, grid=512)
    assert results.numpy().tolist() == list(range(512))
