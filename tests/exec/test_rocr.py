"""Where a program could tell the library from ROCR, AMD's own."""

import os
import subprocess
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

import wavepool
from exec.tools import HERE, build_c
from wavepool._runtimes import build
from wavepool._runtimes.hsa.library import SHIM

KERNEL = 'extern "C" __global__ void {}() {{}}'
# Each is loaded for a gfx942:sramecc+:xnack-, into an executable that has the kernels and variables of kernels.hip.
SECOND_OBJECTS = [
    (KERNEL.format("other"), "gfx942", "SUCCESS"),
    (KERNEL.format("other"), "gfx942:sramecc+:xnack-", "SUCCESS"),
    (KERNEL.format("other"), "gfx9-4-generic", "SUCCESS"),
    (KERNEL.format("other"), "gfx942:xnack+", "ERROR_INCOMPATIBLE_ARGUMENTS"),
    (KERNEL.format("other"), "gfx942:sramecc-", "ERROR_INCOMPATIBLE_ARGUMENTS"),
    (KERNEL.format("other"), "gfx90a", "ERROR_INCOMPATIBLE_ARGUMENTS"),
    (KERNEL.format("store"), "gfx942", "ERROR_VARIABLE_ALREADY_DEFINED"),
    ("__device__ int counter = 1;", "gfx942", "ERROR_VARIABLE_ALREADY_DEFINED"),
]
# What HIP's runtime looks up in ROCm 7, beyond what it did in ROCm 6.
ROCM_7_IMPORTS = [
    "hsa_amd_agent_set_async_scratch_limit",
    "hsa_amd_ais_file_read",
    "hsa_amd_ais_file_write",
    "hsa_amd_enable_logging",
    "hsa_amd_memory_async_batch_copy",
    "hsa_amd_memory_get_preferred_copy_engine",
    "hsa_amd_queue_intercept_create",
    "hsa_amd_queue_intercept_register",
    "hsa_amd_vmem_address_reserve_align",
    "hsa_ext_image_create_v2",
    "hsa_ext_image_data_get_info_v2",
    "hsa_ext_image_destroy_v2",
    "hsa_ext_image_mipmap_array_get_level",
    "hsa_ext_sampler_create_v2",
]


def test_statuses_and_attributes(run, cases, tmp_path):
    objects = [tmp_path / f"{number}.hsaco" for number in range(len(SECOND_OBJECTS))]
    for path, (source, target, _) in zip(objects, SECOND_OBJECTS, strict=True):
        path.with_suffix(".hip").write_text(source)
        path.write_bytes(wavepool.compile(path.with_suffix(".hip"), target=target))
    program = build_c(HERE / "hsa" / "rocr.c", tmp_path / "rocr", "-Wno-deprecated-declarations")
    done = run("--", program, cases[2], *objects)
    assert (done.stdout.splitlines(), done.returncode) == ([f"HSA_STATUS_{row[2]}" for row in SECOND_OBJECTS], 0)
    assert "the executable has a symbol 'store.kd' already" in done.stderr


def test_a_failed_init_can_be_put_into_words(tmp_path):
    (tmp_path / "main.c").write_text("""
        #include <hsa/hsa.h>
        #include <stdio.h>
        int main(void) { const char *text; return hsa_status_string(hsa_init(), &text) || puts(text) < 0; }
    """)
    program = build_c(tmp_path / "main.c", tmp_path / "main")
    outside_exec = {"LD_PRELOAD": str(build.install(SHIM, tmp_path)[0])}
    done = subprocess.run([program], env=outside_exec, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("HSA_STATUS_ERROR_OUT_OF_RESOURCES: ")


def exported_calls(path):
    with open(path, "rb") as file:
        symbols = ELFFile(file).get_section_by_name(".dynsym").iter_symbols()
        return {each.name for each in symbols if each.name.startswith("hsa_") and each["st_shndx"] != "SHN_UNDEF"}


@pytest.mark.parametrize("folder", ["/usr/lib/x86_64-linux-gnu", f"{os.environ.get('WAVEPOOL_TEST_ROCM')}/lib"])
def test_all_that_rocr_exports_is_exported(tmp_path, folder):
    ours = exported_calls(build.install(SHIM, tmp_path)[0])
    assert set(ROCM_7_IMPORTS) <= ours
    if (theirs := Path(folder, "libhsa-runtime64.so.1")).exists():
        assert exported_calls(theirs) <= ours
