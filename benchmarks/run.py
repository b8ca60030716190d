"""Prints each of wavepool's figures beside its baseline from the same run. docs/performance.md has the method."""

import argparse
import importlib
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from measuring import Row

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))  # for the harness that starts servers

# Each part's function, and the cores that it is held to in turn. None is all of them.
PARTS: dict[str, tuple[str, tuple[int | None, ...]]] = {
    "core": ("opencl.core", (1, 2)),
    "wider": ("opencl.wider", (1,)),
    "other": ("opencl.other", (1,)),
    "matmul": ("matmul.measure", (1,)),
    "attention": ("triton_kernels.measure", (1,)),
    "warm-up": ("warm_up.measure", (None,)),
    "transport": ("transport.measure", (None,)),
    "hip": ("hip_costs.measure", (None,)),
    "latency": ("latency.measure", (None,)),
    "triton": ("triton_launch.measure", (None,)),
    "scaling": ("scaling.measure", (None,)),
    "checkers": ("opencl.checkers", (1,)),
    "debugger": ("debugger_cost.measure", (1,)),
    "sessions": ("sessions.measure", (None,)),
}
# What holds wavepool and each of its baselines to AVX2, on a host that has AVX-512.
AVX2 = {
    "WAVEPOOL_HOST_CPU": "x86-64-v3",
    "CL_CONFIG_CPU_TARGET_ARCH": "core-avx2",
    "POCL_LLVM_CPU_NAME": "haswell",
    "POCL_KERNELLIB_NAME": "avx2",
    "PYOPENCL_NO_CACHE": "1",
    "OPENBLAS_CORETYPE": "Haswell",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


def run_part(function: str, cores: int | None, environment: dict[str, str]) -> list[Row]:
    """In a fresh process, since the runtimes read these settings once."""
    for name in ("WAVEPOOL_URL", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    os.environ.update(environment)
    if cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
        for name in ("WAVEPOOL_THREADS", "POCL_MAX_PTHREAD_COUNT", "OPENBLAS_NUM_THREADS"):
            os.environ[name] = str(cores)
    module, name = function.split(".")
    rows = []
    for row in getattr(importlib.import_module(module), name)():
        print(" ", row, flush=True)
        rows.append(row)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"by default all: {', '.join(PARTS)}")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the one-thread ratios of core and wider")
    parser.add_argument("--avx2", action="store_true", help="leave AVX-512 unused, in the baselines too")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}; the parts are {', '.join(PARTS)}")
    results = {}
    for part in options.parts or PARTS:
        function, counts = PARTS[part]
        for cores in counts:
            print(f"{part}, on {cores} core{'s' * (cores > 1)}" if cores else part, flush=True)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                results[part, cores] = process.submit(run_part, function, cores, AVX2 if options.avx2 else {}).result()
    if options.plot:
        from plot import draw

        draw([row for part in ("core", "wider") for row in results.get((part, 1), ())], options.plot)


if __name__ == "__main__":
    main()
