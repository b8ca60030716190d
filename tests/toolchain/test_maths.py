"""The maths library on the device, against the host's libm in long double."""

import ctypes
import functools
import itertools
import platform
import re
from pathlib import Path

import numpy as np
import pytest

import wavepool
from hostcall.rig import Rig

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="glibc is the reference")

SOURCE = Path(__file__).with_name("maths.hip")
# The most error allowed, in units of the last place, as docs/device-code.md states it.
ULPS = {
    0: "fabs floor ceil trunc round rint logb fmod remainder nextafter",
    0.5: "sqrt fdim",
    1: "exp2 expm1 log1p cbrt rcbrt sin cos tan sincos sinpi cospi atan sinh cosh atanh pow powi atan2 rsqrt",
    2: "exp exp10 asin acos tanh asinh acosh hypot rhypot norm3d rnorm4d erf",
    3: "log log2 log10 erfc erfcx erfinv erfcinv cyl_bessel_i0 cyl_bessel_i1",
    4: "normcdf normcdfinv lgamma j0 j1 y0 y1",
    8: "tgamma jn yn",
}
LIMITS = {name: limit for limit, names in ULPS.items() for name in names.split()}
BINARY = ["fmod", "remainder", "nextafter", "fdim", "pow", "atan2", "hypot", "rhypot"]
CALLS = {name: f"{name}(x, y)" if name in BINARY else f"{name}(x)" for name in LIMITS} | {
    "sincos": "sincos(x, &first, &second), x < y ? first : second",
    "powi": "powi@(x, -7)",
    "norm3d": "norm3d@(x, y, x)",
    "rnorm4d": "rnorm4d@(x, y, y, x)",
    "jn": "jn@(5, x)",
    "yn": "yn@(3, x)",
}
EDGES = [0, 0.5, 1, 2, 3, 1e-40, 1e-310, 710, 1e308, np.pi / 2, 6381956970095103 * 2.0**797, np.inf]
PI = 4 * np.arctan(np.longdouble(1))


class LongDouble(ctypes.c_longdouble):
    """A subclass, so that ctypes does not round results to a Python float."""


def libm(name, *columns, order=()):
    function = ctypes.CDLL("libm.so.6")[name + "l"]
    function.restype = LongDouble
    rows = zip(*((LongDouble * len(column)).from_buffer_copy(column.copy()) for column in columns), strict=True)
    return np.frombuffer(b"".join(bytes(function(*order, *row)) for row in rows), np.longdouble).copy()


def sinpi(x, shift=0):
    whole = np.rint(np.fmod(x, 2) + shift)
    value = np.sin(PI * (np.fmod(x, 2) + (shift - whole))) * (1 - 2 * (whole % 2))
    return np.where(value == 0, 0 if shift else np.copysign(0, x), value)


def erfcx(x):
    high = x.astype(np.float32).astype(np.longdouble)  # whose square is exact
    near = np.exp(high * high) * np.exp((x - high) * (x + high)) * libm("erfc", x)
    far = np.polyval([-945, 105, -15, 3, -1, 1], 0.5 / x / x) / x / np.sqrt(PI)
    return np.where(x > 100, far, np.where(x < -100, np.inf, near))


def invert_erf(p, q):
    """Bisects on the logarithm of the x at which erf is p and erfc is q, and then takes a step of Newton's method."""

    def miss(x):
        return np.where(p < 0.5, libm("erf", x) - p, q - libm("erfc", x))

    x = np.full_like(p, 2.0**-10)
    for step in 2.0 ** np.arange(3, -36, -1):
        x = np.where(miss(x * 2**step) < 0, x * 2**step, x)
    x = np.where(p < 2.0**-9, p * np.sqrt(PI) / 2, x)
    for _ in range(2):
        x -= miss(x) * np.sqrt(PI) / 2 * np.exp(x * x)
    return np.where(q > 0, x, np.where(q == 0, np.inf, np.nan))


def erfcinv(q):
    return np.copysign(invert_erf(abs(1 - q), np.minimum(q, 2 - q)), 1 - q)


def bessel_i(order, x):
    total = term = (x / 2) ** order
    for k in range(1, 1000):
        total = total + (term := term * x * x / (4 * k * (k + order)))
    return total


REFERENCES = {
    "rcbrt": lambda x, y: 1 / np.cbrt(x),
    "rsqrt": lambda x, y: 1 / np.sqrt(x),
    "sincos": lambda x, y: np.where(x < y, libm("sin", x), libm("cos", x)),
    "sinpi": lambda x, y: sinpi(x),
    "cospi": lambda x, y: sinpi(x, 0.5),
    "powi": lambda x, y: x**-7,
    "rhypot": lambda x, y: 1 / np.hypot(x, y),
    "norm3d": lambda x, y: np.hypot(np.hypot(x, y), x),
    "rnorm4d": lambda x, y: 1 / np.hypot(np.hypot(x, y), np.hypot(x, y)),
    "erfcx": lambda x, y: erfcx(x),
    "erfinv": lambda x, y: np.copysign(invert_erf(abs(x), 1 - abs(x)), x),
    "erfcinv": lambda x, y: erfcinv(x),
    "normcdf": lambda x, y: libm("erfc", -x / np.sqrt(np.longdouble(2))) / 2,
    "normcdfinv": lambda x, y: 0 - np.sqrt(np.longdouble(2)) * erfcinv(2 * x),
    "cyl_bessel_i0": lambda x, y: bessel_i(0, x),
    "cyl_bessel_i1": lambda x, y: bessel_i(1, x),
    "jn": lambda x, y: libm("jn", x, order=[5]),
    "yn": lambda x, y: libm("yn", x, order=[3]),
}


def reference(name, xs, ys):
    if name == "nextafter":
        return np.nextafter(xs, ys).astype(np.longdouble)
    x, y = xs.astype(np.longdouble), ys.astype(np.longdouble)
    return REFERENCES[name](x, y) if name in REFERENCES else libm(name, *[x, y][: 1 + (name in BINARY)])


def scale_of_error(name, xs, result):
    """Near the zeros of these functions, the error is relative to their size round about."""
    if name in ("j0", "j1", "y0", "y1", "jn", "yn"):
        return np.maximum(abs(result), np.where(abs(xs) > 0.5 + 4 * (name[1] == "n"), abs(xs) ** -0.5, 0))
    return np.maximum(abs(result), name == "lgamma" and xs < 0)


def samples(dtype, count=200):
    draw, top = np.random.default_rng(0), np.finfo(dtype).maxexp
    edges = np.array(list(itertools.product([*EDGES, *(-float(edge) for edge in EDGES), np.nan], repeat=2))).T
    spread = [draw.uniform(-size, size, (2, count)) for size in (1, 4, 30, 750)]
    spread += [np.ldexp(draw.uniform(-1, 1, (2, count)), draw.integers(-size, size, (2, count))) for size in (40, top)]
    return np.concatenate([edges, *spread], axis=1).astype(dtype)


@functools.cache
def built(dtype, *flags):
    real, suffix = ("float", "f") if dtype is np.float32 else ("double", "")
    calls = " ".join(f"ROW({call.replace('@', suffix)})" for call in CALLS.values())
    return wavepool.compile(SOURCE, target="gfx942", flags=[f"-DREAL={real}", f"-DCALLS={calls}", *flags])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@np.errstate(all="ignore")
def test_accuracy_and_special_cases(dtype):
    xs, ys = samples(dtype)
    with Rig(built(dtype)) as rig:
        out = rig.gpu.zeros((len(LIMITS), len(xs)), dtype)
        rig.run("apply", rig.gpu.array(xs), rig.gpu.array(ys), out, len(xs), grid=len(xs))
        results = out.numpy()
    problems = []
    for name, found in zip(CALLS, results, strict=True):
        exact = reference(name, xs, ys)
        rounded = exact.astype(dtype)
        errors = np.nan_to_num(abs(found - exact) / np.spacing(scale_of_error(name, xs, rounded)), nan=np.inf)
        errors[(found == rounded) | (np.isnan(found) & np.isnan(rounded))] = 0
        errors[(found == 0) & (np.signbit(found) != np.signbit(rounded))] = np.inf
        if errors[worst := errors.argmax()] > LIMITS[name]:
            problems.append(f"{name}({xs[worst]!r}, {ys[worst]!r}) = {found[worst]!r}: {errors[worst]:.3g} ulps out")
    assert not problems, "\n".join(problems)


# From the "HIP math API" page of HIP's manual: how many ulps from the rounded result, in float and in double, and over
# what range of the first argument. The functions that it gives as exact are in ULPS.
HIP_STATES = """
    erf 4 4 -4 4, erfc 2 2 -4 4, erfcx 5 5 -2 2, lgamma 4 2 0.5 20, tgamma 6 6 0.5 15, exp 1 1 -10 10, exp2 1 1 -10 10,
    exp10 1 1 -4 4, expm1 1 1 -10 10, log10 2 1 1e-6 1e6, log1p 1 1 -0.9 10, log2 1 1 1e-6 1e6, log 2 1 1e-6 1e6,
    hypot 1 1 -10 10, rhypot 1 1 -100 100, norm3d 1 1 -10 10, rnorm4d 2 1 -10 10, cbrt 2 1 -100 100, pow 1 1 -4 4,
    powi 1 1 -10 10, rsqrt 1 1 0.01 100, rcbrt 1 1 -100 100, acos 1 1 -1 1, acosh 1 1 1 100, asin 2 1 -1 1,
    asinh 1 1 -10 10, atan 2 1 -10 10, atan2 1 1 -4 4, atanh 1 1 -0.9 0.9, cos 1 1 -3.15 3.15, cosh 1 1 -5 5,
    sin 1 1 -3.15 3.15, sinh 1 1 -5 5, tan 1 1 -4.62 4.62, tanh 2 1 -5 5, cospi 1 1 -0.3 0.3, sinpi 2 1 -0.625 0.625
"""


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@np.errstate(all="ignore")
def test_errors_are_within_those_that_hip_states(dtype, count=500):
    rows, draw = [row.split() for row in HIP_STATES.split(",")], np.random.default_rng(0)
    xs, ys = np.array([draw.uniform(float(low), float(high), (2, count)) for *_, low, high in rows], dtype).swapaxes(
        0, 1
    )
    with Rig(built(dtype)) as rig:
        out = rig.gpu.zeros((len(LIMITS), *xs.shape), dtype)
        rig.run("apply", rig.gpu.array(xs), rig.gpu.array(ys), out, xs.size, grid=xs.size)
        results = dict(zip(CALLS, out.numpy(), strict=True))
    worse = {}
    for at, (name, *limits) in enumerate(rows):
        rounded = reference(name, xs[at], ys[at]).astype(dtype)
        if (worst := np.nanmax(abs(results[name][at] - rounded) / np.spacing(abs(rounded)))) > int(
            limits[dtype is np.float64]
        ):
            worse[name] = worst
    assert worse == {}


def test_float_functions_are_computed_in_float():
    code = built(np.float32, "-S", "-emit-llvm", "-O1").decode()
    assert "float" in code and not re.search(r"\bdouble\b", code)
