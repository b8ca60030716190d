"""The time that a kernel loses to being translated, beside PoCL's to build it and launch it once."""

import os
import statistics
import tempfile
from collections.abc import Iterator

import numpy as np
from measuring import TARGETS, Row, milliseconds
from opencl import KERNELS, code_object, platforms, upload
from workloads import CORE, WIDER, Workload

from service.harness import Server

LAUNCHES = 12


def pocl_first_launch(workload: Workload) -> float:
    import pyopencl as cl

    (platform,) = (each for each in platforms() if "Portable" in each.name)
    context = cl.Context(platform.get_devices()[:1])
    queue, source = cl.CommandQueue(context), (KERNELS / f"{workload.file}.cl").read_text()
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    args = [cl.Buffer(context, flags, hostbuf=v) if isinstance(v, np.ndarray) else v for v in workload.arguments()]

    def first() -> None:
        kernel = cl.Kernel(cl.Program(context, source).build(), workload.kernel)
        kernel(queue, workload.grid, workload.workgroup, *args).wait()

    return milliseconds(first)


def launch_times(server: Server, workload: Workload, target: str, count: int) -> list[float]:
    with server.connect(progress=False) as session:
        gpu = session.agent(target)
        kernel = gpu.load(code_object(workload.file, target)).kernel(workload.kernel)
        args = upload(gpu, workload.arguments())
        session.signal().load()  # the uploads have arrived
        return [
            milliseconds(lambda: kernel.launch(workload.grid, workload.workgroup, args).wait()) for _ in range(count)
        ]


def measure() -> Iterator[Row]:
    os.environ.update(POCL_KERNEL_CACHE="0", PYOPENCL_NO_CACHE="1")
    workloads, ratios = CORE + WIDER, {target: list[float]() for target in TARGETS}
    with tempfile.TemporaryDirectory() as cache:
        with Server("--tier", "interpreter", WAVEPOOL_CACHE=cache) as server:  # which caches only handlers
            for workload in workloads:
                for target in TARGETS:
                    launch_times(server, workload, target, 1)
        with Server(WAVEPOOL_CACHE=cache) as server:
            for workload in workloads:
                baseline = pocl_first_launch(workload)
                for target in TARGETS:
                    times = launch_times(server, workload, target, LAUNCHES)
                    lost = sum(times) - LAUNCHES * statistics.median(times[-5:])
                    ratios[target].append(lost / baseline)
                    yield Row(f"{target} {workload.kernel}", lost, baseline, 0.75)
    for target in TARGETS:
        yield Row(f"{target} median", statistics.median(ratios[target]), most=0.2, unit="")
