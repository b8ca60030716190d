"""Random C functions give the same results on the host's CPU and on every target.

WAVEPOOL_FUZZ_PROGRAMS=2000 runs more of them, and WAVEPOOL_FUZZ_SEED others. clang 22 itself miscompiles 14 of the
first 2,000, as docs/device-code.md describes: it loses a value in 42, 115, 437, 633, 719, 800, 893, 990, 1441, 1589,
1609 and 1678, and a zero's sign in 253 and 1372. To tell such a case from ours, put its IR through `structurizecfg` and
run that on the host.
"""

import ctypes
import functools
import os
import platform
import sys

import numpy as np
import pytest

import wavepool
from toolchain.random_c import INPUT_WORDS, PRELUDE, Program
from wavepool._toolchain.tools import Tools

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="builds an ELF library for the host")

PROGRAMS = int(os.environ.get("WAVEPOOL_FUZZ_PROGRAMS", 4))
FIRST_SEED = int(os.environ.get("WAVEPOOL_FUZZ_SEED", 0))
BATCH = min(25, max(2, PROGRAMS // 4))  # programs to a compile
LANES = 100  # so that the last wave is partial
EXACT = ["-ffp-contract=off", "-fwrapv", "-fno-strict-aliasing", "-fno-math-errno", "-w"]
# At -O0 clang 22 can reload a spilled lane mask from the wrong register, and copy half of a value on gfx11.
SOUND_AT_O0 = ["-mllvm", "-amdgpu-spill-sgpr-to-vgpr=0", "-Xclang", "-target-feature", "-Xclang", "-real-true16"]
TARGETS = ("gfx90a", "gfx942", "gfx1030", "gfx1100")


@functools.cache
def inputs():
    random = np.random.default_rng(0)
    words = random.integers(0, 2**32, (LANES, 2 * INPUT_WORDS), dtype=np.uint32)
    edges = np.array(
        [0, 0, 1, 2, 0xFF, 0x8000, 2**31, 2**31 - 1, 2**32 - 1, 0x7F800000, 0x3F800000, 0x7FF00000], np.uint32
    )
    return np.where(random.random(words.shape) < 0.25, random.choice(edges, words.shape), words)


def run_on_host(source, programs):
    tools, relocatable, library = Tools.find(), source.with_suffix(".o"), source.with_suffix(".so")
    host = f"--target={platform.machine()}-linux-gnu"
    tools.compile([host, "-O0", "-fPIC", "-fno-stack-protector", *EXACT, "-c", str(source), "-o", str(relocatable)])
    tools.link(["-shared", str(relocatable), "-o", str(library)])
    ctypes.CDLL("libm.so.6", ctypes.RTLD_GLOBAL)
    loaded = ctypes.CDLL(str(library))
    results = np.zeros((len(programs), LANES), np.uint64)
    for program, row in zip(programs, results, strict=True):
        loaded[program.name](ctypes.c_void_p(inputs().ctypes.data), ctypes.c_void_p(row.ctypes.data), LANES)
    return results


@pytest.mark.share(0.5)
@pytest.mark.parametrize("batch", range(PROGRAMS // BATCH))
def test_random_programs_agree_with_the_host(batch, tmp_path):
    programs = [Program(FIRST_SEED + batch * BATCH + index) for index in range(BATCH)]
    source = tmp_path / "programs.c"
    source.write_text(PRELUDE + "".join(program.source for program in programs))
    expected = run_on_host(source, programs)
    wrong = []
    with wavepool.connect() as session:
        for index, target in enumerate(TARGETS):
            flags = [f"-O{(batch + index) % 4}"]
            if target in ("gfx1030", "gfx1100") and (batch + batch // 4) % 2:
                flags.append("-mwavefrontsize64")
            gpu, extra = session.agent(target), EXACT + SOUND_AT_O0 * ("-O0" in flags)
            module = gpu.load(wavepool.compile(source, target=target, flags=flags + extra))
            given, out = gpu.array(inputs()), gpu.zeros(LANES, np.uint64)
            for program, row in zip(programs, expected, strict=True):
                try:
                    module.kernel(program.name).launch(LANES, LANES, [given, out, LANES]).wait()
                    lanes = np.flatnonzero(out.numpy() != row).tolist()
                    problem = lanes and f"{len(lanes)} lanes differ, first {lanes[:4]}"
                except wavepool.DeviceError as error:
                    problem = str(error)
                if problem:
                    wrong.append(f"{program.name} on {target} {' '.join(flags)}: {problem}")
    assert not wrong, "\n".join([f"in {source}:", *wrong])
