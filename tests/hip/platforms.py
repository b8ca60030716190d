"""The ways to build and run a HIP program: a runtime, a compiler, a target and a transport."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

PROGRAMS = Path(__file__).parent / "programs"
EVERYTHING = bool(os.environ.get("WAVEPOOL_TEST_EVERYTHING"))
# A prefix with AMD's libamdhip64.so.6, and a compiler with headers for it. Without the second, ours builds for it.
ROCM = os.environ.get("WAVEPOOL_TEST_ROCM")
ROCM_HIPCC = os.environ.get("WAVEPOOL_TEST_ROCM_HIPCC")

COMPILERS = {
    "debian": ["hipcc"],
    "rocm": shlex.split(ROCM_HIPCC or ""),
    "wavepool": [sys.executable, "-m", "wavepool", "hipcc"],
}


class Platform(NamedTuple):
    runtime: str
    compiler: str
    target: str
    transport: str

    def __str__(self):
        return "-".join(self)

    def require(self):
        if self.runtime == "rocm5" and not (shutil.which("hipcc") and Path("/usr/include/hip/hip_runtime.h").exists()):
            pytest.skip("needs Debian's hipcc and libamdhip64-dev")
        if self.runtime == "rocm6" and not ROCM:
            pytest.skip("needs WAVEPOOL_TEST_ROCM")

    def build(self, source, program, *flags):
        if self.runtime != "rocm5" and source.stem == "hiprtc":  # Before ROCm 6 it is part of libamdhip64.
            flags = (*flags, "-lhiprtc")
        command = [*COMPILERS[self.compiler], "-O1", "-std=c++17", f"--offload-arch={self.target}", source, *flags]
        environment = os.environ | {"HIP_PLATFORM": "amd"}
        done = subprocess.run([*command, "-pthread", "-o", program], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    @property
    def variables(self):
        """What makes a program find this runtime."""
        if self.runtime == "rocm6":
            return {"LD_LIBRARY_PATH": f"{ROCM}/lib", "WAVEPOOL_HIP_RUNTIME": "amd"}
        return {}


# Each runtime, with its compiler and targets.
RUNTIMES = {
    "rocm5": ("debian", ["gfx90a", "gfx1030"]),
    "rocm6": ("rocm" if ROCM_HIPCC else "wavepool", ["gfx942", "gfx1100"]),
    "ours": ("wavepool", ["gfx942", "gfx1100"]),
}


def platforms(turn, fewer=False):
    """Every one on request. Otherwise one for each runtime: as `turn` counts up, targets and transports take turns.
    With `fewer`, AMD's two runtimes take turns as well, on their first targets."""
    for number, (runtime, (compiler, targets)) in enumerate(RUNTIMES.items()):
        if fewer and not EVERYTHING and runtime == ("rocm5", "rocm6")[turn % 2]:
            continue
        chosen = targets[:1] if fewer and not EVERYTHING else targets
        every = [Platform(runtime, compiler, target, way) for target in chosen for way in ("embedded", "tcp")]
        yield from every if EVERYTHING else [every[(turn + number) % len(every)]]


def each_platform(turn):
    return pytest.mark.parametrize("platform", list(platforms(turn, fewer=True)), ids=str)
