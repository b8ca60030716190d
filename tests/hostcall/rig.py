"""A session whose device output is kept, with kernels built from the files beside the tests."""

import functools
import io
from pathlib import Path

import numpy as np

import wavepool

WAVE64 = ("-mwavefrontsize64",)
# Both wave sizes, and a wave size that is not the agent's own.
BUILDS = {"gfx942": ("gfx942", ()), "gfx1100": ("gfx1100", ()), "gfx1100-wave64": ("gfx1100", WAVE64)}


@functools.cache
def built(source: Path, target="gfx942", flags=()):
    return wavepool.compile(source, target=target, flags=flags)


class Rig:
    def __init__(self, source, target="gfx942", flags=(), **options):
        self.stdout, self.stderr = options.pop("stdout", io.StringIO()), io.StringIO()
        code = source if isinstance(source, bytes) else built(source, target, flags)
        self.session = wavepool.connect(stdout=self.stdout, stderr=self.stderr, **options)
        self.gpu = self.session.agent(target)
        self.module = self.gpu.load(code)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.session.close()

    def run(self, name, *args, grid=1, workgroup=None):
        self.module.kernel(name).launch(grid, workgroup or min(grid, 256), args).wait(timeout=120)

    def start(self, name, *args, grid=1):
        """Dispatches on a queue of its own."""
        return self.gpu.queue().dispatch(self.module.kernel(name), grid, min(grid, 256), args)

    def text(self, value: str | bytes):
        data = value.encode() if isinstance(value, str) else value
        return self.gpu.array(np.frombuffer(data + b"\0", np.uint8))

    def lines(self):
        """What has been printed since the last call."""
        lines = self.stdout.getvalue().splitlines()
        self.stdout.seek(0)
        self.stdout.truncate()
        return lines
