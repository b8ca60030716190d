"""What the engine keeps to save time comes back, or gives way; and a translation never fails in silence."""

import functools
import struct
import tempfile
from pathlib import Path

import numpy as np
import pytest

import wavepool
from service.harness import Server, eventually

MARK = 0x51520000
SOURCE = f"""#include <hip/hip_runtime.h>
extern "C" __global__ void spin(unsigned *x, int n) {{
  unsigned a = threadIdx.x;
#pragma nounroll
  for (int k = 0; k < n; k++) asm volatile("v_xor_b32 %0, {MARK}, %0\\nv_add_u32 %0, 3, %0" : "+v"(a));
  x[threadIdx.x] = a;
}}
"""


@functools.cache
def _code():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "spin.hip").write_text(SOURCE)
        return wavepool.compile(Path(folder, "spin.hip"), target="gfx942")


def variant(number):
    """A module whose hot loop no other has."""
    return _code().replace(struct.pack("<I", MARK), struct.pack("<I", MARK + number))


def translated(module, x, rounds=2000):
    dispatch = module.kernel("spin").launch(64, 64, [x, rounds])
    dispatch.wait()
    return dispatch.stats.translated


def fill(gpu):
    held, size = [], 16 << 20
    while size >= 4096:
        try:
            held.append(gpu.zeros(size, np.uint8))
        except wavepool.OutOfMemory:
            size //= 2
    return held


def room(gpu):
    held = fill(gpu)
    for array in held:
        array.free()
    return sum(array.nbytes for array in held)


@pytest.fixture(scope="module")
def small():
    with Server("--tier", "eager", "--threads", "1", "--session-memory", "16MiB") as server:
        yield server


def test_closed_modules_give_back_their_memory_and_maps(small):
    before = small.pids("wp-worker")
    with small.connect() as session:
        gpu, (worker,) = session.agent("gfx942"), small.pids("wp-worker") - before
        x, seen = gpu.zeros(64, np.uint32), []
        for number in range(1, 8):
            module = gpu.load(variant(number))
            translated(module, x)
            assert translated(module, x) > 0.9
            module.close()
            x.numpy()  # a round trip, so that the module has gone
            code_maps = Path(f"/proc/{worker}/maps").read_text().count(" r-xp 00000000 00:00 0")
            seen.append((code_maps, small.metric("wavepool_device_memory_bytes")))
        assert seen[-1][0] <= seen[1][0] and seen[-1][1] <= seen[1][1]


def test_what_launches_leave_behind_gives_way(small):
    with small.connect() as session:
        gpu = session.agent("gfx942")
        modules, x = [gpu.load(variant(number)) for number in range(1, 5)], gpu.zeros(512, np.uint32)
        translated(modules[0], x)
        before, expected = room(gpu), x.numpy()[:64]
        for size, module in enumerate(modules, 1):
            module.kernel("spin").launch(128 * size * 16, 128 * size, [x, 100], stack=256).wait()
        assert room(gpu) >= before - 16384
        translated(modules[0], x)
        assert np.array_equal(x.numpy()[:64], expected)


def test_code_that_found_no_room_is_loaded_later(small):
    with small.connect() as session:
        gpu = session.agent("gfx942")
        module, x = gpu.load(variant(1)), gpu.zeros(64, np.uint32)
        translated(module, x, 1)
        held = fill(gpu)
        assert max(translated(module, x) for _ in range(2)) < 0.1
        for array in held:
            array.free()
        eventually(lambda: translated(module, x, 200_000) > 0.9)
        other = gpu.load(variant(2))
        translated(other, x)
        assert translated(other, x) > 0.9


@pytest.mark.parametrize("strict", [False, True])
def test_a_failed_translation_is_logged_and_counted(tmp_path, strict):
    (tmp_path / "sitecustomize.py").write_text(
        "from wavepool_server.translator import build\n"
        "emit = build.emit\n"
        f"build.emit = lambda job: 1 / 0 if {struct.pack('<I', MARK + 99)} in job else emit(job)\n"
    )
    with (
        Server("--tier", "eager", PYTHONPATH=str(tmp_path), WAVEPOOL_STRICT_TRANSLATION=str(int(strict))) as server,
        server.connect() as session,
    ):
        gpu = session.agent("gfx942")
        module, x = gpu.load(variant(99)), gpu.zeros(64, np.uint32)
        if strict:
            with pytest.raises(wavepool.Error, match="could not translate this code: ZeroDivisionError"):
                translated(module, x)
        else:
            assert max(translated(module, x) for _ in range(2)) < 0.1
        assert server.metric("wavepool_translations_total", outcome="failed") >= 1
        assert "ZeroDivisionError" in server.events("translation failed")[0]["reason"]
