"""The stand-in for libhsa-runtime64: its files, and how a program comes to load it."""

from pathlib import Path

from wavepool._runtimes import build
from wavepool._runtimes.dropin import DropIn, Environment, prepend
from wavepool._runtimes.hsa.attachment import HsaAttachment

SHIM = build.Shim(Path(__file__).parent / "shim", ("libhsa-runtime64.so.1", "libhsa-runtime64.so"))
_LSMOD = """#!/bin/sh
# rocminfo looks for the driver here. Others get the real list as well.
PATH=${PATH#*:} lsmod "$@" 2>/dev/null
echo "amdgpu 0 0"
"""


def _install(folder: Path, environment: Environment) -> None:
    """Preloading wins over any path that leads to a real runtime. The search path is for scripts that undo it."""
    prepend(environment, "LD_PRELOAD", ":".join(map(str, build.install(SHIM, folder))))
    (folder / "bin").mkdir(exist_ok=True)
    (folder / "bin" / "lsmod").write_text(_LSMOD)
    (folder / "bin" / "lsmod").chmod(0o700)
    prepend(environment, "PATH", folder / "bin")
    (folder / "initstate").write_text("live\n")
    environment["WAVEPOOL_EXEC_DRIVER_STATE"] = str(folder / "initstate")


HSA = DropIn("hsa", _install, HsaAttachment)
