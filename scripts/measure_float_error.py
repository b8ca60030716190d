"""Print the worst error of each approximate instruction, as the table in docs/floating-point.md.

The inputs are every f16; every f32 from 0.5 to 2, and every 1,021st bit pattern; and a million seeded f64 patterns.
The reference is numpy in a wider format, which for f64 needs a host whose long double is wider than double.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

import wavepool

TARGET = "gfx942"


def sine(turns: np.ndarray) -> np.ndarray:
    """The reduction is exact, so that the reference is good next to the zeros too."""
    turns = turns - np.rint(turns)
    return np.sin(2 * np.pi * np.where(abs(turns) > 0.25, np.copysign(0.5, turns) - turns, turns))


REFERENCES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "rcp": np.reciprocal,
    "sqrt": np.sqrt,
    "rsq": lambda x: 1 / np.sqrt(x),
    "exp": np.exp2,
    "log": np.log2,
    "sin": sine,
    "cos": lambda x: sine(0.25 - abs(x - np.rint(x))),
}
C_TYPES = {16: "_Float16", 32: "float", 64: "double"}
FORMS = [(name, bits) for name in REFERENCES for bits in C_TYPES if bits < 64 or name in ("rcp", "sqrt", "rsq")]

KERNEL = """
extern "C" __global__ void {name}_{bits}({type} *values) {{
  {type} &x = values[blockIdx.x * 256 + threadIdx.x];
  asm("v_{name}_f{bits} %0, %1" : "=v"(x) : "v"(x));
}}
"""


def inputs(bits: int) -> np.ndarray:
    if bits == 64:
        return np.random.default_rng(0).integers(0, 1 << 64, 1 << 20, np.uint64).view(np.float64)
    patterns = np.arange(0, 1 << bits, 1 if bits == 16 else 1021, f"u{bits // 8}")
    if bits == 32:
        patterns = np.concatenate([np.arange(0x3F000000, 0x40000000, dtype=np.uint32), patterns])
    return patterns[: len(patterns) // 256 * 256].view(f"f{bits // 8}")


def flush(x: np.ndarray) -> np.ndarray:
    return np.where(abs(x) < 2.0**-126, x * 0, x)


def worst_error(name: str, x: np.ndarray, got: np.ndarray) -> float:
    """In units of the last place of the exact result."""
    wide = x.astype(np.longdouble if x.itemsize == 8 else np.float64)
    flushes = x.itemsize == 4 and name not in ("sin", "cos")
    exact = flush(REFERENCES[name](flush(wide))) if flushes else REFERENCES[name](wide)
    rounded = exact.astype(x.dtype)
    finite = np.isfinite(rounded)
    if not np.array_equal(got[~finite], rounded[~finite], equal_nan=True):
        return np.inf
    info, (_, exponent) = np.finfo(x.dtype), np.frexp(exact[finite])
    last_place = np.ldexp(wide.dtype.type(1), np.maximum(exponent - 1, info.minexp) - info.nmant)
    return float(np.max(abs(got[finite] - exact[finite]) / last_place))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "approximate.hip")
        kernels = [KERNEL.format(name=name, bits=bits, type=C_TYPES[bits]) for name, bits in FORMS]
        source.write_text("#include <hip/hip_runtime.h>\n" + "".join(kernels))
        code = wavepool.compile(source, target=TARGET)
    errors = {}
    with wavepool.connect() as session, np.errstate(all="ignore"):
        gpu = session.agent(TARGET)
        module = gpu.load(code)
        for name, bits in FORMS:
            x = inputs(bits)
            values = gpu.array(x)
            module.kernel(f"{name}_{bits}").launch(len(x), 256, [values]).wait()
            errors[name, bits] = f"{np.ceil(100 * worst_error(name, x, values.numpy())) / 100:.2f}"
    print("| Instruction | f16 | f32 | f64 |\n|---|---|---|---|")
    for name in REFERENCES:
        print(f"| `v_{name}` | " + " | ".join(errors.get((name, bits), "") for bits in C_TYPES) + " |")


if __name__ == "__main__":
    main()
