"""Builds host programs as a user would, with the system's compilers and Debian's HSA and OpenMP packages."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
LLVM = Path("/usr/lib/llvm-19/lib")


def command(*arguments):
    return [sys.executable, "-m", "wavepool", "exec", *map(str, arguments)]


def need_hsa_headers():
    if not (shutil.which("cc") and Path("/usr/include/hsa/hsa.h").exists()):
        pytest.skip("needs a C compiler and libhsa-runtime-dev")


def build_c(source, program, *flags):
    need_hsa_headers()
    subprocess.run(["cc", source, "-o", program, "-pthread", "-lhsa-runtime64", *flags], check=True)
    return program


def build_openmp(source, program, target, *extra):
    if not all(map(shutil.which, ["clang-19", "ld.lld-19", "clang-offload-packager-19"])) or not any(
        LLVM.glob("libomptarget.devicertl.a")
    ):
        pytest.skip("needs clang-19, clang-tools-19, lld-19 and libomp-19-dev")
    compiler = "clang++-19" if source.suffix == ".cpp" else "clang-19"
    flags = ["-O2", "-fopenmp", f"--offload-arch={target}", "-nogpulib", f"-L{LLVM}", f"-Wl,-rpath,{LLVM}"]
    subprocess.run([compiler, source, *extra, *flags, "-lomptarget.devicertl", "-o", program], check=True)
    return program
