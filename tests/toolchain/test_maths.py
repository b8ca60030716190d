"""<math.h> on the device, against the host's libm in long double."""

import ctypes
import itertools
import platform
from pathlib import Path

import numpy as np
import pytest

from hostcall.rig import Rig

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="glibc is the reference")

# The most error allowed, in units of the last place, as docs/device-code.md states it.
ULPS = {
    0: "fabs floor ceil trunc round rint logb fmod remainder nextafter",
    0.5: "sqrt fdim",
    1: "exp2 expm1 log1p cbrt sin cos tan atan sinh tanh pow atan2",
    2: "exp exp10 asin acos cosh asinh acosh atanh hypot erf",
    3: "log log2 log10",
    8: "erfc tgamma lgamma",
}
LIMITS = {name: limit for limit, names in ULPS.items() for name in names.split()}
BINARY = ["fmod", "remainder", "nextafter", "fdim", "pow", "atan2", "hypot"]
UNARY = [name for name in LIMITS if name not in BINARY]
EDGES = [0, 0.5, 1, 2, 3, 1e-40, 1e-310, 710, 1e308, np.pi / 2, 6381956970095103 * 2.0**797, np.inf]


class LongDouble(ctypes.c_longdouble):
    """A subclass, so that ctypes does not round results to a Python float."""


def reference(name, *columns):
    if name == "nextafter":
        return np.nextafter(*columns).astype(np.longdouble)
    function = ctypes.CDLL("libm.so.6")[name + "l"]
    function.restype, function.argtypes = LongDouble, [ctypes.c_longdouble] * len(columns)
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return np.frombuffer(b"".join(bytes(function(*row)) for row in rows), np.longdouble)


def samples(dtype, count=400):
    draw, top = np.random.default_rng(0), np.finfo(dtype).maxexp
    edges = np.array(list(itertools.product([*EDGES, *(-float(edge) for edge in EDGES), np.nan], repeat=2))).T
    spread = [draw.uniform(-size, size, (2, count)) for size in (1, 4, 30, 750)]
    spread += [np.ldexp(draw.uniform(-1, 1, (2, count)), draw.integers(-size, size, (2, count))) for size in (40, top)]
    return np.concatenate([edges, *spread], axis=1).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@np.errstate(all="ignore")
def test_accuracy_and_special_cases(dtype):
    lists = [f"-DNAMES_1={' '.join(f'ONE({n})' for n in UNARY)}", f"-DNAMES_2={' '.join(f'TWO({n})' for n in BINARY)}"]
    xs, ys = samples(dtype)
    with Rig(Path(__file__).with_name("maths.hip"), flags=tuple(lists)) as rig:
        out = rig.gpu.zeros((len(LIMITS), len(xs)), dtype)
        rig.run(dtype.__name__, rig.gpu.array(xs), rig.gpu.array(ys), out, len(xs), grid=len(xs))
        results = out.numpy()
    problems = []
    for name, found in zip(UNARY + BINARY, results, strict=True):
        exact = reference(name, *([xs, ys] if name in BINARY else [xs]))
        rounded = exact.astype(dtype)
        # Near its zeros, lgamma's error is relative to 1.
        scale = np.maximum(abs(rounded), 1) if name == "lgamma" else abs(rounded)
        errors = np.nan_to_num(abs(found - exact) / np.spacing(scale), nan=np.inf)
        errors[(found == rounded) | (np.isnan(found) & np.isnan(rounded))] = 0
        errors[(found == 0) & (np.signbit(found) != np.signbit(rounded))] = np.inf
        if errors[worst := errors.argmax()] > LIMITS[name]:
            problems.append(f"{name}({xs[worst]!r}, {ys[worst]!r}) = {found[worst]!r}: {errors[worst]:.3g} ulps out")
    assert not problems, "\n".join(problems)
