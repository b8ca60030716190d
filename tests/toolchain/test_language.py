"""HIP's device language, from the tables in language_rows.py. test_maths.py has the maths library."""

import os
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest

import wavepool
from hostcall.rig import WAVE64, Rig
from toolchain import language_rows
from wavepool._toolchain.tools import INCLUDE

SOURCE = Path(__file__).with_name("language.hip")
COUNT = 128
BUILDS = [
    ("others", "gfx942", ()),
    ("others", "gfx1100", ()),
    ("roundings", "gfx942", ()),
    ("narrow floats", "gfx942", ()),
]
if os.environ.get("WAVEPOOL_TEST_EVERYTHING"):
    CHIPS = [(chip, ()) for chip in ("gfx700", "gfx803", "gfx906", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201")]
    BUILDS = [(table, *chip) for table in language_rows.TABLES for chip in [*CHIPS, ("gfx1100", WAVE64)]]


@np.errstate(all="ignore")
def inputs():
    """A third are any bits at all, the next are of middling size, and the rest are ties and special values."""
    draw = np.random.default_rng(0)
    types = {"f8": "XYZ", "u8": "u", "f4": "xyz", "i4": "ijk", "f2": "hg", "u2": "bc"}
    layout = np.dtype([(name, kind) for kind, names in types.items() for name in names])
    rows = np.frombuffer(draw.bytes(COUNT * layout.itemsize), layout).copy()
    special = [0.0, -0.0, np.inf, -np.inf, np.nan, 0.5, -2.5, 1, 2049, 65520, 2.0**31, 2.0**63, 1e-40, 3.4e38, 464]
    for name in "XYZxyzhgbc":
        values = np.concatenate(
            [np.ldexp(draw.uniform(-1, 1, 48), draw.integers(-12, 20, 48)), draw.choice(special, 40)]
        )
        rows[name][40:] = values.astype("f4").view("u4") >> 16 if name in "bc" else values
    rows["u"][40:] >>= draw.integers(0, 65, COUNT - 40, "u8")
    rows["z"][40:50], rows["Z"][40:50] = -(rows["x"] * rows["y"])[40:50], -(rows["X"] * rows["Y"])[40:50]
    return rows


def names(row, id, lanes):
    values = dict(zip(row.dtype.names, row.tolist(), strict=True))
    values |= {name: struct.unpack("<f", struct.pack("<I", values[name] << 16))[0] for name in "bc"}
    mine = [lane for lane in range(lanes) if (lane % 3 == 0) == (id % lanes % 3 == 0)]
    return vars(language_rows) | values | {"id": id, "lanes": lanes, "lane": id % lanes, "mine": mine}


@pytest.mark.share(0.5)
@pytest.mark.parametrize(("table", "target", "flags"), BUILDS, ids=str)
def test_each_expression(tmp_path, table, target, flags):
    rows, data = language_rows.TABLES[table], inputs()
    (tmp_path / "rows").write_text("".join(f"ROW({expression})\n" for expression, _ in rows))
    flags = [f"-I{tmp_path}", "-O1", "-fno-gpu-flush-denormals-to-zero", *flags]  # which gfx7 and gfx8 do by default
    with Rig(wavepool.compile(SOURCE, target=target, flags=flags), target) as rig:
        out = rig.gpu.zeros((len(rows), COUNT), np.uint64)
        rig.run("evaluate", rig.gpu.array(data.view(np.uint8)), out, grid=COUNT, workgroup=64)
        results, lanes = out.numpy(), rig.module.kernel("evaluate").wave_size
    scopes, problems = [names(row, id, lanes) for id, row in enumerate(data)], []
    for (expression, definition), bits in zip(rows, results, strict=True):
        code = compile(definition, expression, "eval")
        expected = {id: value for id, scope in enumerate(scopes) if (value := eval(code, scope)) is not None}
        assert len(expected) > COUNT // 4, expression
        for id, value in expected.items():
            found, value = (bits.view("f8"), value) if isinstance(value, float) else (bits, value % 2**64)
            if repr(found[id].item()) != repr(value):
                problems.append(f"{expression.strip()} is {found[id]}, not {value}, for {data[id]}")
                break
    assert not problems, "\n".join(problems)


MASKED = """
extern "C" __global__ void vote(int *out, MASK mask) { if (threadIdx.x < 8) *out = __ballot_sync(mask, 1); }
"""


def test_a_mask_must_name_just_the_lanes_that_call():
    with Rig(wavepool.compile(source=MASKED, target="gfx942", flags=["-DMASK=long"])) as rig:
        rig.run("vote", out := rig.gpu.zeros(1, np.int32), 0xFF, grid=64)
        assert out.numpy()[0] == 0xFF
        for mask in 0, 0x0F, 0x1FF:
            with pytest.raises(wavepool.KernelFault, match="mask"):
                rig.start("vote", out, mask, grid=64).wait()


def test_a_mask_of_32_bits():
    with pytest.warns(wavepool.CompileWarning, match="64-bit"):
        wavepool.compile(source=MASKED, target="gfx942", flags=["-DMASK=int"])
    with pytest.raises(wavepool.CompileError, match="64-bit"):
        wavepool.compile(source=MASKED + "void go() { vote<<<1, 1>>>(0, 0); }", target="gfx942", flags=["-DMASK=int"])


def test_a_texture_fetch_compiles_and_stops_by_name():
    text = "__global__ void fetch(hipTextureObject_t t, float *out) { *out = tex2D<float>(t, 1, 2); }"
    with Rig(wavepool.compile(source=text, target="gfx942")) as rig, pytest.raises(wavepool.KernelFault, match="tex2D"):
        rig.run("fetch", 0, rig.gpu.zeros(1, np.float32))


@pytest.mark.skipif(not shutil.which("g++"), reason="needs another compiler")
def test_the_types_on_the_host(tmp_path):
    source = SOURCE.with_name("host_types.cpp")
    subprocess.run(["g++", "-std=c++11", "-Wall", "-Werror", f"-I{INCLUDE}", source, "-o", tmp_path / "a"], check=True)
    subprocess.run(tmp_path / "a", check=True)
