"""Times each kernel on wavepool and on two runtimes that compile the same OpenCL C straight to host code."""

import functools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from measuring import TARGETS, Row, best_time
from workloads import CORE, OTHER, WIDER, Workload

import wavepool

KERNELS = Path(__file__).parent / "kernels"
LIBCLC = os.environ.get("LIBCLC", "/usr/lib/clc/amdgcn-amd-amdhsa.bc")
CHECKS = "race global-race uninit global-uninit bounds divergence waitcnt wait-states fence nan leak"


@functools.cache
def code_object(file: str, target: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        library = ["-nogpulib", "-mllvm", "-amdgpu-internalize-symbols", "-Xclang", "-mlink-builtin-bitcode"]
        options = ["-O2", "-cl-std=CL1.2", "--target=amdgcn-amd-amdhsa", f"-mcpu={target}", *library, "-Xclang", LIBCLC]
        sources = ["-include", KERNELS / "prelude.h", KERNELS / f"{file}.cl"]
        subprocess.run(["clang-22", "-c", *options, *sources, "-o", "k.o"], cwd=folder, check=True)
        subprocess.run(["ld.lld-22", "-shared", "--no-undefined", "k.o", "-o", "k.hsaco"], cwd=folder, check=True)
        return Path(folder, "k.hsaco").read_bytes()


@functools.cache
def platforms() -> list[Any]:
    """Intel's wheel does not register itself, so the loader gets a folder that lists both runtimes."""
    with tempfile.TemporaryDirectory() as vendors:
        shutil.copytree("/etc/OpenCL/vendors", vendors, dirs_exist_ok=True)
        Path(vendors, "intel.icd").write_text(f"{sys.prefix}/lib/libintelocl.so\n")
        os.environ["OCL_ICD_VENDORS"] = vendors
        import pyopencl as cl

        warnings.simplefilter("ignore", cl.CompilerWarning)  # Intel's compiler reports every build
        found = [p for p in cl.get_platforms() if "Portable" in p.name or "Intel" in p.name]
    if len(found) < 2:
        sys.exit("both PoCL and Intel's runtime are needed: see docs/performance.md")
    return found


def native(workload: Workload, values: list[Any]) -> tuple[float, list[np.ndarray]]:
    """The faster runtime's time, and the buffers after one launch."""
    return min((_on_platform(platform, workload, values) for platform in platforms()), key=lambda result: result[0])


def _on_platform(platform: Any, workload: Workload, values: list[Any]) -> tuple[float, list[np.ndarray]]:
    import pyopencl as cl

    context = cl.Context(platform.get_devices()[:1])
    queue = cl.CommandQueue(context)
    kernel = cl.Kernel(cl.Program(context, (KERNELS / f"{workload.file}.cl").read_text()).build(), workload.kernel)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    args = [cl.Buffer(context, flags, hostbuf=v) if isinstance(v, np.ndarray) else v for v in values]

    def once() -> None:
        kernel(queue, workload.grid, workload.workgroup, *args).wait()

    once()
    results = []
    for value, buffer in zip(values, args, strict=True):
        if isinstance(value, np.ndarray):
            results.append(np.empty_like(value))
            cl.enqueue_copy(queue, results[-1], buffer)
    return best_time(once), results


def upload(gpu: wavepool.Agent, values: list[Any]) -> list[Any]:
    return [gpu.array(v) if isinstance(v, np.ndarray) else v for v in values]


def emulated(
    workload: Workload, values: list[Any], target: str, expected: list[np.ndarray], check: Sequence[str] = ()
) -> float:
    with wavepool.connect(check=check, progress=False) as session:
        gpu = session.agent(target)
        kernel = gpu.load(code_object(workload.file, target)).kernel(workload.kernel)

        def once() -> None:
            kernel.launch(workload.grid, workload.workgroup, args).wait()

        args = upload(gpu, values)
        time = best_time(once)
        args = upload(gpu, values)  # the timed launches have changed the first copy
        once()
        arrays = [arg for arg, value in zip(args, values, strict=True) if isinstance(value, np.ndarray)]
        for array, want in zip(arrays, expected, strict=True):
            tolerance = 1e-4 * float(np.abs(want).max()) if want.dtype.kind == "f" else 0
            got = array.numpy()
            if not (np.allclose(got, want, rtol=0, atol=tolerance) if tolerance else np.array_equal(got, want)):
                raise AssertionError(f"{workload.kernel} on {target} differs from native OpenCL")
    return time


def compare(workloads: list[Workload], mean: float, worst: float) -> Iterator[Row]:
    ratios: dict[str, list[float]] = {target: [] for target in TARGETS}
    for workload in workloads:
        values = workload.arguments()
        baseline, expected = native(workload, values)
        for target in TARGETS:
            row = Row(f"{target} {workload.kernel}", emulated(workload, values, target, expected), baseline, worst)
            ratios[target].append(row.figure)
            yield row
    for target in TARGETS:
        yield Row(f"{target} geometric mean", statistics.geometric_mean(ratios[target]), most=mean, unit="")


def core() -> Iterator[Row]:
    return compare(CORE, 0.65, 2) if len(os.sched_getaffinity(0)) == 1 else compare(CORE, 0.75, 2.5)


def wider() -> Iterator[Row]:
    return compare(WIDER, 0.9, 3)


def other() -> Iterator[Row]:
    return compare(OTHER, 0.9, 3)


def checkers() -> Iterator[Row]:
    """The baseline is wavepool with no checker."""
    for workload in CORE:
        values = workload.arguments()
        _, expected = native(workload, values)
        for target in TARGETS:
            plain = emulated(workload, values, target, expected)
            for check in CHECKS.split():
                checked = emulated(workload, values, target, expected, [check])
                yield Row(f"{target} {workload.kernel} with {check}", checked, plain, 10)
