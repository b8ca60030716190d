"""Python values arrive as the numbers they are, or are refused."""

import ctypes
import functools
import shutil
import subprocess
import warnings
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import wavepool

FLAGS = {"mangled": (), "dwarf": ("-g", '-DLINKAGE=extern "C"'), "untyped": ('-DLINKAGE=extern "C"',)}


class Record(ctypes.Structure):
    _fields_ = (
        ("tag", ctypes.c_byte),
        ("weight", ctypes.c_double),
        ("pair", ctypes.c_short * 2),
        ("data", ctypes.c_void_p),
    )


@pytest.fixture(scope="module")
def agent():
    with wavepool.connect() as session:
        yield session.agent("gfx942")


@pytest.fixture(scope="module")
def take(agent):
    @functools.cache
    def module(build):
        source = Path(__file__).with_name("arguments.hip")
        return agent.load(wavepool.compile(source, target="gfx942", flags=FLAGS[build]))

    def take(build, name, *values):
        out = agent.array(np.full(8, np.nan))
        module(build).kernel(name).launch(1, 1, [out, *values])
        return [value for value in out.numpy().tolist() if value == value]

    return take


@pytest.mark.parametrize("build", ["mangled", "dwarf"])
def test_numbers_become_the_declared_type(take, build):
    for name, value, expected in (
        ("float", 3, [3]),
        ("float", True, [1]),
        ("float", np.int32(-3), [-3]),
        ("float", np.array(3, np.int32), [3]),
        ("float", ctypes.c_int(3), [3]),
        ("float", np.uint32(0x40400000), [3]),
        ("double", -(1 << 40), [-(1 << 40)]),
        ("double", np.int64(5), [5]),
        ("int", 0xFFFFFFFF, [-1]),
        ("size", 1 << 63, [1 << 63]),
        ("bool", 2, [1]),
        ("half", 3, [3]),
        ("half", ml_dtypes.bfloat16(3), [3]),
        ("f16", 0.5, [0.5]),
        ("bf16", 3.0, [3]),
        ("bf16", 257, [256]),  # a tie, which goes to the even neighbour
        ("bf16", np.float16(3), [3]),
        ("bf16", np.int16(0x4040), [3]),
        ("bf16", float("inf"), [np.inf]),
        ("float4", (1, 2.5, np.float32(3), np.int64(4)), [1, 2.5, 3, 4]),
        ("int3", [-1, 2, 3], [-1, 2, 3]),
        ("native3", (1, 2, 3), [1, 2, 3]),
        ("half2", (1, -2), [1, -2]),
        ("double2", 1 + 2j, [1, 2]),
        ("colour", 2, [2]),
        ("metres", 1.5, [1.5]),
    ):
        assert take(build, f"take_{name}", value) == expected, (name, value)
    assert take(build, "sum", 1, 20, 300) == [321]


@pytest.mark.parametrize("build", ["mangled", "dwarf"])
def test_what_would_arrive_as_another_number_is_refused(agent, take, build):
    for name, value, words in (
        ("int", 3.0, "an int32, so it cannot take the float 3.0"),
        ("int", np.float32(3), "an int32"),
        ("size", 2.5, "a uint64"),
        ("bool", 0.5, "a bool"),
        ("float", 10**400, "out of range"),
        ("half", 70_000, "out of range"),
        ("bf16", 1e39, "out of range"),
        ("double", agent.zeros(1), "cannot take a pointer"),
        ("float4", 1, "a tuple of 4 numbers"),
        ("half2", 1.0, "a tuple of 2 numbers"),
        ("float4", (1, 2, 3), "has 4 numbers, not 3"),
        ("int3", (1, 2, 3.5), "an int32"),
        ("int3", (1, 2, None), "member at byte 8"),
        ("int", wavepool.Local(4), "no local pointer"),
    ):
        with pytest.raises(wavepool.InvalidArgument, match=f"argument 1 .*take_{name}.*{words}"):
            take(build, f"take_{name}", value)


def test_dwarf_tells_what_is_inside_a_type(agent, take):
    assert take("dwarf", "take_metres", 3) == [3]
    data = agent.array(np.int32([9]))
    assert take("dwarf", "take_record", (1, 2, (3, 4), data)) == [1, 2, 3, 4, 9]
    assert take("dwarf", "take_either", np.float32(2)) == [2]
    for name, value, words in (("colour", 1.0, "an int32"), ("either", 3, "ctypes"), ("either", (3,), "ctypes")):
        with pytest.raises(wavepool.InvalidArgument, match=rf"argument 1 \(v\) .*{words}"):
            take("dwarf", f"take_{name}", value)


@pytest.mark.parametrize("build", FLAGS)
def test_structures_pass_their_bytes(agent, take, build):
    data = agent.array(np.int32([9]))
    assert take(build, "take_record", Record(1, 2.5, (3, 4), data.address)) == [1, 2.5, 3, 4, 9]
    assert take(build, "take_float4", (ctypes.c_float * 4)(1, 2, 3, 4)) == [1, 2, 3, 4]
    with pytest.raises(wavepool.InvalidArgument, match="has 16 bytes, but the Record given has 32"):
        take(build, "take_float4", Record())


def test_without_types_a_tuple_is_a_vector_of_what_it_holds(take):
    assert take("untyped", "take_float4", (1.0, 2.0, 3.0, 4.0)) == [1, 2, 3, 4]
    assert take("untyped", "take_int3", (1, 2, 3)) == take("untyped", "take_native3", (1.0, 2.0, 3.0)) == [1, 2, 3]
    for value in (1, 2.5, 3, 4), (1.0,) * 5, ():
        with pytest.raises(wavepool.InvalidArgument, match="type is not known"):
            take("untyped", "take_float4", value)


@pytest.mark.skipif(not shutil.which("clang-22"), reason="needs clang-22, for OpenCL")
def test_opencl_types_and_local_pointers(agent, tmp_path):
    (tmp_path / "k.cl").write_text(
        """kernel void k(global float *out, volatile local char *a, volatile local float4 *b, float2 v) {
          volatile local char own[3];
          own[2] = 7; a[4] = 1; b[0] = 2; b[1].w = v.y;
          out[0] = own[2]; out[1] = a[4]; out[2] = b[0].x; out[3] = b[1].w;
        }"""
    )
    command = "clang-22 -O2 --target=amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib k.cl -o k.co"
    subprocess.run(command.split(), cwd=tmp_path, check=True)
    kernel, local = agent.load(tmp_path / "k.co").kernel("k"), wavepool.Local
    for a, b, dynamic_lds in (local(5), local(32), 0), (None, local(32), 5), (local(5), None, 32):
        out = agent.zeros(4, np.float32)
        kernel.launch(1, 1, [out, a, b, (0, 3)], dynamic_lds=dynamic_lds)
        assert out.numpy().tolist() == [7, 1, 2, 3]
    with pytest.raises(wavepool.InvalidArgument, match=r"share memory.*wavepool\.Local"):
        kernel.launch(1, 1, [out, None, None, (0, 3)], dynamic_lds=512)
    with pytest.raises(wavepool.InvalidArgument, match="bytes of LDS"):
        kernel.launch(1, 1, [out, local(1 << 16), local(16), (0, 3)])


@pytest.mark.parametrize("uniform", [True, False])
def test_a_partial_workgroup_is_warned_of_if_the_kernel_assumes_none(agent, tmp_path, uniform):
    (tmp_path / "k.hip").write_text("#include <hip/hip_runtime.h>\n__global__ void k(int *n) { atomicAdd(n, 1); }")
    flag = f"-f{'' if uniform else 'no-'}offload-uniform-block"
    kernel = agent.load(wavepool.compile(tmp_path / "k.hip", target="gfx942", flags=[flag])).kernel("k")
    count = agent.zeros(1, np.int32)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for grid, workgroup in (128, 64), (100, 64), ((64, 3), (64, 2)), (64, (64, 2)):
            kernel.launch(grid, workgroup, [count])
    assert count.numpy()[0] == 128 + 100 + 192 + 64
    assert [(each.filename, "whole workgroups" in str(each.message)) for each in caught] == [(__file__, True)] * (
        3 * uniform
    )
