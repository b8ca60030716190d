"""Which code an agent takes, and that it then runs."""

import shutil
import subprocess

import numpy as np
import pytest

import wavepool
from loader.test_bundles import bundle


@pytest.fixture(scope="module")
def session():
    with wavepool.connect() as session:
        yield session


@pytest.fixture
def unit(tmp_path):
    """A bundle with an entry for each target id, whose kernels store its number."""

    def unit(entries, name="which", extra=""):
        objects = {}
        for target, number in entries.items():
            source = tmp_path / "unit.hip"
            kernel = f'extern "C" __global__ void {name}(int *out) {{ *out = {number}; }}'
            source.write_text(f"#include <wavepool.h>\n{kernel}\n{extra}")
            code = wavepool.compile(source, target=target, flags=["-mcode-object-version=6"])
            objects[f"hipv4-amdgcn-amd-amdhsa--{target}"] = code
        return bundle(objects) if len(objects) > 1 or extra or name != "which" else code

    return unit


def result(kernel, *args):
    out = kernel.agent.zeros(3, np.int32)
    kernel.launch(1, 1, [out, *args])
    return out.numpy().tolist()


@pytest.mark.parametrize(
    ("unfit", "fit"),
    [
        ("gfx942:xnack+", "gfx942:xnack-"),
        ("gfx942:sramecc-", "gfx942:sramecc+"),
        ("gfx942:sramecc+:xnack+", "gfx9-4-generic"),
        ("gfx9-4-generic", "gfx942"),
    ],
)
def test_the_entry_that_fits_best_runs_wherever_it_stands(session, unit, unfit, fit):
    for entries in ({unfit: 1, fit: 2}, {fit: 2, unfit: 1}):
        assert result(session.agent("gfx942").load(unit(entries)).kernel("which"))[0] == 2


def test_only_a_lone_object_is_forgiven_its_xnack_setting(session, unit):
    gpu, code = session.agent("gfx942"), unit({"gfx942:xnack+": 1})
    assert result(gpu.load(code).kernel("which"))[0] == 1
    for refused in (bundle({"hipv4-amdgcn-amd-amdhsa--gfx942:xnack+": code}), unit({"gfx942:sramecc-": 1})):
        with pytest.raises(wavepool.InvalidCodeObject, match=r"but the agent is gfx942:sramecc\+:xnack-"):
            gpu.load(refused)


def test_each_unit_is_chosen_on_its_own(session, unit):
    units = unit({"gfx1100": 1}, "one"), unit({"gfx11-generic": 2}, "two"), unit({"gfx90a": 3}, "three")
    module = session.agent("gfx1100").load(b"".join(units))
    assert [result(module.kernel(name))[0] for name in module.kernels] == [1, 2]
    with pytest.raises(wavepool.InvalidArgument, match="1 of its translation units had no code for gfx1100"):
        module.kernel("three")


def test_a_name_that_two_units_have_needs_its_unit(session, unit):
    header = """
        inline __device__ int setting = 1;
        template <class T> __global__ void fetch(T *out) { *out = setting; }
        template __global__ void fetch<int>(int *);
        namespace ns { __attribute__((used)) static __global__ void own(int *out) { *out = %d; } }
    """
    module = session.agent("gfx942").load(b"".join(unit({"gfx942": 0}, f"k{n}", header % n) for n in (4, 5)))
    for find, name in ((module.variable, "setting"), (module.kernel, "own")):
        with pytest.raises(wavepool.InvalidArgument, match="translation units 0, 1 of the module each have"):
            find(name)
    fetch = module.kernel("fetch")
    module.variable("setting", np.int32, unit=fetch.unit).fill(7)
    assert [result(kernel)[0] for kernel in (fetch, module.kernel("fetch", unit=1))] == [7, 1]
    assert [result(module.kernel("own", unit=n))[0] for n in (0, 1)] == [4, 5]


def test_vendors_may_add_to_the_metadata(session, tmp_path):
    (tmp_path / "k.s").write_text(
        """.text
        .globl k
        .p2align 8
        .type k,@function
        k: s_endpgm
        .rodata
        .p2align 6
        .amdhsa_kernel k
          .amdhsa_next_free_vgpr 4
          .amdhsa_next_free_sgpr 8
        .end_amdhsa_kernel
.amdgpu_metadata
---
vendor.notes: {multiples: {3: 32, true: 1.5}, many: {MANY}}
amdhsa.version: [1, 2]
amdhsa.kernels:
  - {.name: k, .symbol: k.kd, .wavefront_size: 32, .sgpr_count: 8, .vgpr_count: 4, .kernarg_segment_size: 0, 7: [],
     .kernarg_segment_align: 8, .max_flat_workgroup_size: 96, .group_segment_fixed_size: 0,
     .private_segment_fixed_size: 0}
...
.end_amdgpu_metadata
""".replace("MANY", ", ".join(f"key{n}: {n}" for n in range(1000)))
    )
    module = session.agent("gfx1100").load(wavepool.compile(tmp_path / "k.s", target="gfx1100"))
    assert module.kernel("k").max_workgroup_size == 96


@pytest.mark.parametrize("target", ["gfx942", "gfx1030"])
def test_a_relocatable_object_is_linked_on_loading(session, relocatable, target):
    gpu = session.agent(target)
    outside = gpu.array(np.array([55], np.int32))
    for code in (relocatable(target), bundle({"hip": relocatable(target, "-ffunction-sections", "-fdata-sections")})):
        gather = gpu.load(code, definitions={"outside": outside.address}).kernel("gather")
        assert result(gather, 3) == [9 + 8, (0 + 3) * 10, 55]
        with pytest.raises(wavepool.KernelFault, match=r"unlinked\.cpp:1[123]"):
            gather.launch(1, 1, [None, 0]).wait()
    with pytest.raises(wavepool.InvalidCodeObject, match="undefined symbol 'outside'"):
        gpu.load(relocatable(target))


@pytest.mark.skipif(not shutil.which("clang-15"), reason="needs clang-15, the last to write these versions")
@pytest.mark.parametrize("link", [[], ["-c"]])
@pytest.mark.parametrize(
    ("version", "target"), [(2, "gfx701"), (2, "gfx803"), (2, "gfx900"), (3, "gfx906"), (3, "gfx1030")]
)
def test_old_versions_of_code_object(session, tmp_path, version, target, link):
    (tmp_path / "k.cl").write_text(
        """global int total = 5;
        kernel void k(global int *out, char c, local int *shared, long N) {
          volatile int stack[40];
          for (int i = 0; i < 40; i++) stack[i] = i * i;
          *(volatile local int *)shared = total;
          out[0] = *shared + c, out[1] = N >> 32, out[2] = stack[c];
        }"""
    )
    options = f"-cl-std=CL2.0 -target amdgcn-amd-amdhsa -nogpulib -O2 -mcpu={target} -mcode-object-version={version}"
    subprocess.run(["clang-15", *options.split(), *link, "k.cl", "-o", "k.o"], cwd=tmp_path, check=True)
    gpu = session.agent(target)
    out = gpu.zeros(3, np.int32)
    gpu.load(tmp_path / "k.o").kernel("k").launch(1, 1, [out, 6, None, 9 << 32], dynamic_lds=4)
    assert out.numpy().tolist() == [11, 9, 36]
