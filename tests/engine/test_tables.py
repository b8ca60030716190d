"""Hot code spares itself gathers from small tables, and repeated ones. Results and faults are those of a gather."""

import os
import zlib
from pathlib import Path

import numpy as np
import pytest

import wavepool

N = 1 << 13
COUNT = int(os.environ.get("WAVEPOOL_TEST_PATTERNS", 8)) * 2
TYPES = {"unsigned char": 1, "unsigned short": 2, "unsigned": 4, "uint2": 8, "Three": 12, "uint4": 16}
# Each index as C, and in numpy. `x` is a random dword, and `m` a number below the table's length.
INDICES = {
    "x & m": lambda x, m: x & m,
    "(x >> 7 & m) + 3": lambda x, m: (x >> 7 & m) + 3,
    "(x & m) * 2 + 1": lambda x, m: (x & m) * 2 + 1,
    "(x & m) + (x >> 31)": lambda x, m: (x & m) + (x >> 31),
    "(x & m) ^ (x >> 28)": lambda x, m: (x & m) ^ (x >> 28),
    "min(x >> 22, m)": lambda x, m: np.minimum(x >> 22, m),
    "min(max((int)x >> 22, 0), (int)m)": lambda x, m: (x.view(np.int32) >> 22).clip(0, m),
    "x & 64 ? x & m : x >> 29": lambda x, m: np.where(x & 64, x & m, x >> 29),
    "(x >> 24) * m >> 8": lambda x, m: (x >> 24) * m >> 8,
}
HEADER = "#include <hip/hip_runtime.h>\nstruct Three { unsigned a, b, c; };\n"
KERNEL = """
extern "C" __global__ void table{}(const unsigned *keys, const {type} *table, {type} *out) {{
  const unsigned i = blockIdx.x * 256 + threadIdx.x, x = keys[i], m = {m};
  if ({condition}) out[i] = table[{index}];
}}"""
pytestmark = pytest.mark.parametrize("target", ["gfx942", "gfx1100"])


def keys(seed=1):
    return np.random.default_rng(seed).integers(0, 1 << 32, N, np.uint32)


def written(session, target, name):
    return (
        session.agent(target).load(wavepool.compile(Path(__file__).with_name("tables.hip"), target=target)).kernel(name)
    )


def hot(kernel, args):
    """The statistics of a launch, after those from which the kernel is translated."""
    for _ in range(3):
        dispatch = kernel.launch(N, 256, args)
    return dispatch.wait() or dispatch.stats


def test_random_tables(session, tmp_path, target):
    gpu, random, cases = session.agent(target), np.random.default_rng(zlib.crc32(target.encode())), []
    for _ in range(COUNT):
        type = random.choice(list(TYPES))
        most = 1100 // TYPES[type]
        m = random.choice([random.integers(1, most), (1 << random.integers(1, most.bit_length())) - 1])
        cases.append(
            dict(type=type, m=int(m), index=random.choice(list(INDICES)), condition=random.choice(["1", "x % 3"]))
        )
    (tmp_path / "k.hip").write_text(HEADER + "".join(KERNEL.format(n, **case) for n, case in enumerate(cases)))
    module = gpu.load(wavepool.compile(tmp_path / "k.hip", target=target))
    for n, case in enumerate(cases):
        x, size = keys(n), TYPES[case["type"]]
        index = INDICES[case["index"]](x, case["m"])
        is_whole = n % 4  # or else it may end before all that the index could reach
        table = random.integers(0, 256, (4096 if is_whole else index.max() + 1, size), np.uint8)
        args = [gpu.array(x), gpu.array(table), gpu.zeros((N, size), np.uint8)]
        assert hot(module.kernel(f"table{n}"), args).regions or not is_whole, case
        taken = x % 3 != 0 if case["condition"] != "1" else np.ones(N, bool)
        assert np.array_equal(args[2].numpy(), table[index] * taken[:, None]), case


def test_a_table_in_lds_gives_the_standard_checksum(session, target):
    gpu, x = session.agent(target), keys()
    table = np.array([zlib.crc32(bytes([n]), ~0) ^ 0xFFFFFFFF for n in range(256)], np.uint32)
    args = [gpu.array(x), gpu.array(table), gpu.zeros(N, np.uint32)]
    assert hot(written(session, target, "crc"), args).regions
    assert args[2].numpy().tolist() == [zlib.crc32(each.tobytes(), ~0) ^ 0xFFFFFFFF for each in x]


def test_a_table_is_read_afresh_after_a_store(session, target):
    gpu, x, rounds = session.agent(target), keys(), 100
    kernel, tables = written(session, target, "changing"), keys(2).reshape(-1, 32)[: N // gpu.wave_size].repeat(2, 1)
    for _ in range(3):
        args = [gpu.array(x), gpu.array(tables), gpu.zeros(N, np.uint32), rounds]
        dispatch = kernel.launch(N, 256, args)
    expected = np.zeros(N, np.uint32)
    for k in range(rounds):
        expected = 3 * expected + tables[np.arange(N) // gpu.wave_size, (x + k) & 63]
        tables[:, k & 63] = k
    assert np.array_equal(args[2].numpy(), expected) and dispatch.stats.regions


def test_a_table_may_be_shorter_than_its_index_could_reach_but_not_than_it_does(session, target):
    gpu, table, kernel = session.agent(target), keys(2)[:256], written(session, target, "by_bytes")
    x, out = (keys() % 100).astype(np.uint8), gpu.zeros(N, np.uint32)
    hot(kernel, [gpu.array(x), gpu.array(table), out])
    short = gpu.array(table[:100])
    x[N // 2 + 5] = 100
    with pytest.raises(wavepool.KernelFault) as caught:
        kernel.launch(N, 256, [gpu.array(x), short, out]).wait()
    assert (caught.value.address, caught.value.lane) == (short.address + 400, 5)
    x = np.resize(x % 100, 1 << 21)  # enough for the code to be translated again
    args = [gpu.array(x), short, gpu.zeros(x.size, np.uint32)]
    with gpu.queue() as queue:
        for _ in range(5):
            dispatch = queue.dispatch(kernel, x.size, 256, args)
        dispatch.wait()
    assert np.array_equal(args[2].numpy(), table[x]) and dispatch.stats.regions == sum(dispatch.stats)


def test_halves_of_a_wave_that_read_the_same_places_get_the_same_and_others_their_own(session, target):
    gpu, table, kernel = session.agent(target), keys(2)[:1024].reshape(256, 4), written(session, target, "twins")
    x = keys().reshape(-1, 2, 16)
    x[:, 1] = x[:, 0]
    x[::3, 1, 7] += 1
    args = [gpu.array(x), gpu.array(table), gpu.zeros((N, 4), np.uint32), 255]
    assert hot(kernel, args).regions and np.array_equal(args[2].numpy(), table[x.ravel() & 255] * 3)
