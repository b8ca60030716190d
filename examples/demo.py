"""Builds saxpy.hip, runs it, and checks the result: `python examples/demo.py [TARGET]`."""

import sys
from pathlib import Path

import numpy as np

import wavepool

target = sys.argv[1] if len(sys.argv) > 1 else "gfx942"
code = wavepool.compile(Path(__file__).with_name("saxpy.hip"), target=target)
n = 300
x, y = np.arange(n, dtype=np.float32), np.ones(n, np.float32)

with wavepool.connect() as session:
    gpu = session.agent(target)
    print(f"Running saxpy on {gpu.name}, in waves of {gpu.wave_size} lanes")
    result = gpu.array(y)
    saxpy = gpu.load(code).kernel("saxpy")
    saxpy.launch(grid=384, workgroup=128, args=[2.0, gpu.array(x), result, n]).wait()
    np.testing.assert_array_equal(result.numpy(), 2 * x + y)

print(f"Checked: all {n} results equal numpy's")
