"""The kernels that the debugger's tests look at."""

import functools
from pathlib import Path

import numpy as np

import wavepool

SOURCE = Path(__file__).with_name("kernels.hip")
POINT = np.dtype([("x", "f4"), ("y", "f4"), ("tags", "i4", 3), ("bits", "u4"), ("next", "u8")])
PATIENCE = 120


@functools.cache
def build(target, level):
    return wavepool.compile(SOURCE, target=target, flags=["-g", level])


def line(comment):
    lines = SOURCE.read_text().splitlines()
    return next(number for number, text in enumerate(lines, 1) if text.endswith(f"// {comment}"))


def at(comment):
    return f"kernels.hip:{line(comment)}"


def load(session, name, target="gfx942", level="-O0"):
    gpu = session.agent(target)
    return gpu, gpu.load(build(target, level)).kernel(name)


class Tour:
    """A launch of two workgroups of 128, and what it must compute."""

    def __init__(self, session, target="gfx942", level="-O0"):
        gpu, self.kernel = load(session, "tour", target, level)
        i = self.i = np.arange(256)
        self.out, self.log, points = gpu.zeros(256, np.int32), gpu.zeros(128, np.int32), gpu.zeros(256, POINT)
        values = np.zeros(256, POINT)
        values["x"], values["y"], values["tags"] = i / 4, -i, np.outer(i, [1, 10, 100])
        values["bits"], values["next"] = i % 8 | (-3 & 31) << 3, points.address + (i + 1) % 256 * POINT.itemsize
        points.write(values)
        self.inlined = (i + i % 4 + 1) * (i % 4 + 1)
        self.result = 3 * self.inlined + 1000 * (i % 128 < 5) + 10 * i + i % 2 + (i * 1.25).astype(int)
        self.launch = lambda: self.kernel.launch(256, 128, [self.out, self.log, points])

    def lanes(self, stop):
        return stop.workgroup[0] * 128 + stop.wave * len(stop.active) + np.arange(len(stop.active))
