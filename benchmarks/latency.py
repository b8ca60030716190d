"""The time from loading a kernel that the server has never seen to its first result."""

import io
import os
import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from measuring import TARGETS, Row, milliseconds
from opencl import code_object, upload
from workloads import CORE, WIDER, Sizes

import wavepool
from hostcall.test_rocm import DEVICE_LIBS, SOURCE, rocm_flags
from service.harness import Server


def first_result(server: Server, target: str, code: bytes, name: str, group: Sizes, values: list[Any]) -> float:
    """Of one workgroup, in a new session."""
    with server.connect(stdout=io.StringIO()) as session:
        gpu = session.agent(target)
        args = upload(gpu, values)
        session.signal().load()  # the uploads have arrived
        return milliseconds(lambda: gpu.load(code).kernel(name).launch(group, group, args).wait())


def measure() -> Iterator[Row]:
    for target in TARGETS:
        with tempfile.TemporaryDirectory() as cache, Server(WAVEPOOL_CACHE=cache) as server:
            timed = partial(first_result, server, target)
            cold, *warm = (
                timed(code_object(each.file, target), each.kernel, each.workgroup, each.arguments())
                for each in CORE + WIDER
            )
            yield Row(f"{target} first kernel, with an empty cache", cold, most=1500)
            yield Row(f"{target} each later kernel, median", statistics.median(warm), most=150)
            if os.path.exists(DEVICE_LIBS):
                large = wavepool.compile(SOURCE, target=target, flags=rocm_flags(target))
                seconds = timed(large, "print", (64,), [np.zeros(64, np.int32)])
                yield Row(f"{target} then an object with ROCm's printf", seconds, most=500)
