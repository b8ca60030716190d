"""Regions replace the compiler's sequences for division and square root, and read ahead along rows. No bit changes."""

import functools
from pathlib import Path

import numpy as np
import pytest

import wavepool

N = 1 << 15
EXACT = {
    "divide": lambda a, b: a / b,
    "divide_magnitude": lambda a, b: a / abs(b),
    "divide_choice": lambda a, b: np.where(a < 2, a / b, np.nan).astype(a.dtype),
    "root": lambda a, b: np.sqrt(a),
    "root_magnitude": lambda a, b: np.sqrt(abs(a)),
}
# The mantissa and the exponent of each quotient, from those of its operands.
ROUGH = {
    "divide_roughly": lambda a, m, b, n: (a * (1 / b), m - n),
    "invert_roughly": lambda a, m, b, n: (1 / b, -n),
    "invert_negative_roughly": lambda a, m, b, n: (1 / -b, -n),
    "divide_constant_roughly": lambda a, m, b, n: (np.float32(0.75) * (1 / abs(b)), 2 - n),
    "divide_by_constant_roughly": lambda a, m, b, n: (a * np.float32(256 / 255), m - 8),
}
pytestmark = pytest.mark.parametrize("target", ["gfx942", "gfx1100"])


@functools.cache
def code(target):
    return wavepool.compile(Path(__file__).with_name("sequences.hip"), target=target)


def results(session, target, name, a, b):
    """After launches on ordinary numbers, from which the kernel is translated."""
    gpu = session.agent(target)
    kernel, out = gpu.load(code(target)).kernel(name), gpu.zeros(a.size, a.dtype)
    ones = gpu.array(np.ones_like(a))
    for args in ([ones, ones], [ones, ones], [gpu.array(a), gpu.array(b)]):
        dispatch = kernel.launch(a.size, 256, [*args, out])
    return out.numpy(), dispatch.wait() or dispatch.stats


def awkward(dtype, seed):
    """Any exponent, the extreme ones most; and fractions that are random, or nearly all zeros or ones."""
    info, random = np.finfo(dtype), np.random.default_rng(seed)
    top, ones = (1 << info.nexp) - 1, (1 << info.nmant) - 1
    near = random.integers(0, 3, N)
    exponent = random.integers(0, top + 1, N)
    exponent = np.choose(random.integers(0, 6, N), [near, top - near, top // 2 + near, *[exponent] * 3])
    fraction = np.choose(random.integers(0, 4, N), [near, ones - near, *random.integers(0, ones, (2, N))])
    bits = random.integers(0, 2, N) << info.bits - 1 | exponent << info.nmant | fraction
    return bits.astype(f"u{info.bits // 8}").view(dtype)


def nearly_halfway():
    """The doubles whose roots lie closest to the middle between two doubles: m * m less a little, for an odd m."""
    found = []
    for little in range(-2047, 2048, 8):
        m = 1
        for bit in range(3, 55):  # Hensel's lifting of a root of `little`
            m += ((m * m - little) >> bit & 1) << bit - 1
        for odd in {sign * m % 2**53 + 2**53 for sign in (1, -1)}:
            found += [float(odd * odd - little)] * (float(odd * odd - little) == odd * odd - little)
    return found


def same(got, expected):
    both_nan = np.isnan(got) & np.isnan(expected)
    return np.array_equal(got[~both_nan].view(np.uint8), expected[~both_nan].view(np.uint8))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", EXACT)
def test_they_round_correctly_on_both_tiers(session, interpreter, target, name, dtype):
    a, b = awkward(dtype, 1), awkward(dtype, 2)
    if dtype is np.float64:
        hard = nearly_halfway()
        assert len(hard) > 500
        a[: len(hard)] = hard
    with np.errstate(all="ignore"):
        expected = EXACT[name](a, b)
    kernel = f"{name}{8 * a.itemsize}"
    got, stats = results(session, target, kernel, a, b)
    assert same(got, expected) and stats.regions == sum(stats)
    with interpreter.connect() as reference:
        assert same(results(reference, target, kernel, a, b)[0], expected)


@pytest.mark.parametrize("name", ROUGH)
def test_rough_quotients_keep_their_bits_at_the_ends_of_the_range(session, target, name):
    a, b = awkward(np.float32, 1), awkward(np.float32, 2)
    with np.errstate(all="ignore"):
        expected = np.ldexp(*ROUGH[name](*np.frexp(a), *np.frexp(b)))
        # These stay in hot code: the result is normal or has long since underflowed, and the reciprocal is normal.
        size = np.where(expected == 0, np.abs(a / b.astype(float)) < 1e-50, abs(expected))
        usual = (size > 2.0**-126) & (size < np.inf) & (abs(b) > 2.0**-128) & (abs(b) <= 2.0**126)
    assert usual.sum() > N // 3
    got, stats = results(session, target, name, *(np.resize(each[usual], N) for each in (a, b)))
    assert same(got, np.resize(expected[usual], N)) and stats.regions == sum(stats)
    assert same(results(session, target, name, a, b)[0], expected)


@pytest.mark.parametrize("name", [*ROUGH, "root_scaled", "reciprocal_root_scaled", "clamped"])
def test_approximations_agree_with_the_interpreter(session, interpreter, target, name):
    # Most waves have one awkward pair among ordinary ones, so that no other lane sends them to the slow path.
    a, b = np.random.default_rng(1).normal(size=(2, N)).astype(np.float32)
    a[::64], b[::64], a[1::128] = awkward(np.float32, 1)[::64], awkward(np.float32, 2)[::64], 0
    if "root" in name:
        a = np.where(np.arange(N) % 64, np.maximum(abs(a), np.float32(1e-3)), a)
    got, stats = results(session, target, name, a, b)
    with interpreter.connect() as reference:
        assert same(got, results(reference, target, name, a, b)[0]) and stats.regions


@pytest.mark.share(0.4)
@pytest.mark.parametrize("extreme", [0, -np.inf, 1e-40, 3e38])
@pytest.mark.parametrize("name", ["divide32", "divide_roughly", "reciprocal_root_scaled", "sigmoid", "logarithm"])
def test_extreme_operands_that_are_usual_stay_in_hot_code(eager_server, interpreter, target, name, extreme):
    # Some instructions are profiled with extreme operands, and the rest meet them only in the last launch.
    usual = np.random.default_rng(1).uniform(0.5, 2, (2, N)).astype(np.float32)
    usual[0, ::7] = usual[1, ::11] = extreme
    launches = [usual, usual, (awkward(np.float32, 1), awkward(np.float32, 2))]

    def run(server, **options):
        with server.connect(**options) as session:
            gpu = session.agent(target)
            kernel, out = gpu.load(code(target)).kernel(name), gpu.zeros(N, np.float32)
            for a, b in launches:
                dispatch = kernel.launch(N, 256, [gpu.array(a), gpu.array(b), out])
                yield out.numpy(), dispatch.wait() or dispatch.stats

    tiers = run(interpreter), run(eager_server), run(eager_server, seed=1)  # with a seed there are only blocks
    steps = list(zip(*tiers, strict=True))
    assert all(same(in_regions[0], plain[0]) and same(in_blocks[0], plain[0]) for plain, in_regions, in_blocks in steps)
    _, (_, in_regions), (_, in_blocks) = steps[1]
    assert in_regions.regions == sum(in_regions) and in_blocks.blocks == sum(in_blocks)


@pytest.mark.parametrize("name", ["underflow_if", "underflow_unless"])
def test_a_product_with_a_denormal_is_kept_where_it_is_chosen(session, target, name):
    gpu, (a, b) = session.agent(target), np.random.default_rng(1).uniform(1, 3, (2, N)).astype(np.float32)
    kernel, args = gpu.load(code(target)).kernel(name), [gpu.array(a), gpu.array(b), gpu.zeros(N, np.float32)]
    for _ in range(3):
        (dispatch := kernel.launch(N, 256, args)).wait()
    tiny = a * (np.uint32(1) << (b.view(np.uint32) & 15)).view(np.float32)
    assert same(args[2].numpy(), np.where((a < 2) == (name == "underflow_if"), tiny, b))
    assert dispatch.stats.regions == sum(dispatch.stats)


def test_arithmetic_in_halves_of_registers_wraps(session, target):
    a, b = np.random.default_rng(1).integers(0, 1 << 16, (2, N), np.uint16)
    got, stats = results(session, target, "mix16", a, b)
    assert np.array_equal(got, ((a & 255) * 77 + (a >> 8) * 150 - b >> 3 ^ b << 5) + (a * b & 255))
    assert stats.regions == sum(stats)


def test_arithmetic_in_halves_of_registers_saturates_and_keeps_signs(session, target):
    a, b = np.random.default_rng(1).integers(0, 1 << 16, (2, N), np.uint16)
    got, stats = results(session, target, "clamp16", a, b)

    def signed(values):
        return values.astype(np.int16).astype(int)

    x, y = a.astype(int), b.astype(int)
    u = np.maximum(x - y, 0) ^ np.minimum(x + y, 0xFFFF)
    s = (signed(u) + signed(y)).clip(-0x8000, 0x7FFF)
    t = (signed(x) - s).clip(-0x8000, 0x7FFF)
    expected = (np.maximum(t, signed(y)) << (x & 15)) + (np.minimum(s, t) >> (y & 15)) + (u >> (x & 7))
    assert np.array_equal(got, expected & 0xFFFF) and stats.regions == sum(stats)


def test_an_inactive_lane_gives_zero_to_a_permutation(session, target):
    gpu, (a, b) = session.agent(target), np.random.default_rng(1).integers(1, 1 << 32, (2, N), np.uint32)
    kernel, args = gpu.load(code(target)).kernel("rotate_some"), [gpu.array(a), gpu.array(b), gpu.zeros(N, np.uint32)]
    for _ in range(3):
        dispatch = kernel.launch(N, 256, args)
    dispatch.wait()
    moved = np.roll(np.where(b & 2, a, 0).reshape(-1, 8), -3, 1).ravel()
    assert np.array_equal(args[2].numpy(), np.where(b & 2, moved, b)) and dispatch.stats.regions


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint32])
def test_rows_are_read_to_their_ends_and_no_further(session, target, dtype):
    gpu, random, rows = session.agent(target), np.random.default_rng(1), 4096
    ends = random.integers(0, 40, rows).cumsum() + 1
    values = random.integers(0, 256, ends[-1]).astype(dtype)
    kernel = gpu.load(code(target)).kernel(f"sum_rows{8 * values.itemsize}")
    args = [gpu.array(np.append(0, ends).astype(np.uint32)), gpu.array(values), gpu.zeros(rows, np.uint32)]
    for _ in range(3):
        dispatch = kernel.launch(rows, 256, args)
    dispatch.wait()
    assert np.array_equal(args[2].numpy(), np.diff(values.cumsum()[ends - 1], prepend=0))
    assert dispatch.stats.regions == sum(dispatch.stats)
    short = gpu.array(values[:-1])
    with pytest.raises(wavepool.KernelFault) as caught:
        kernel.launch(rows, 256, [args[0], short, args[2]]).wait()
    assert (caught.value.address, caught.value.lane) == (short.address + short.nbytes, gpu.wave_size - 1)
