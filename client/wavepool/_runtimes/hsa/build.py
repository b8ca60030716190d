"""Builds the shim on first use, and keeps it in the user's cache."""

import contextlib
import hashlib
import os
import platform
import shutil
import tempfile
from pathlib import Path

from wavepool._toolchain.tools import Tools
from wavepool.errors import CompileError

SOURCES = Path(__file__).parent / "shim"
# The second is empty and depends on the first. Once both are preloaded, neither name is searched for on any path.
NAMES = ("libhsa-runtime64.so.1", "libhsa-runtime64.so")
_GLIBC_HEADERS = {
    "x86_64": ("x86-linux-gnu", "generic-glibc", "x86-linux-any", "any-linux-any"),
    "aarch64": ("aarch64-linux-gnu", "generic-glibc", "aarch64-linux-any", "any-linux-any"),
}


def install(folder: Path) -> list[Path]:
    """Put the libraries in `folder`."""
    cached = _cache_path()
    if all((cached / name).exists() for name in NAMES):
        for name in NAMES:
            (folder / name).symlink_to(cached / name)
    else:
        _build(folder)
        with contextlib.suppress(OSError):  # Without a writable cache, each run builds its own.
            cached.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=cached) as beside:
                for name in NAMES:
                    os.replace(shutil.copy(folder / name, beside), cached / name)
    return [folder / name for name in NAMES]


def _cache_path() -> Path:
    digest = hashlib.sha256(platform.machine().encode())
    for source in [Path(__file__), *sorted(SOURCES.iterdir())]:
        digest.update(source.read_bytes())
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(home).absolute() / "wavepool-exec" / digest.hexdigest()[:24]


def _build(folder: Path) -> None:
    tools, machine = Tools.find(), platform.machine()
    options = ["-c", "-O2", "-std=gnu11", "-fPIC", "-fvisibility=hidden", "-fno-stack-protector"]
    if machine == "aarch64":
        options.append("-mno-outline-atomics")
    if tools.zig_library:
        if machine not in _GLIBC_HEADERS:
            raise CompileError(f"the bundled compiler is not set up for {machine}: set WAVEPOOL_CLANG")
        options += [f"--target={machine}-linux-gnu", "-D__GLIBC_MINOR__=28", *tools.system_headers(cxx=False)]
        options += [f"-isystem{tools.zig_library / 'libc' / 'include' / name}" for name in _GLIBC_HEADERS[machine]]
    with tempfile.TemporaryDirectory() as scratch:
        objects = []
        for source in sorted(SOURCES.glob("*.c")):
            objects.append(f"{scratch}/{source.stem}.o")
            tools.compile([*options, str(source), "-o", objects[-1]])
        # The C library is left for the program to supply, so no host toolchain is needed.
        flags = ["-shared", "--eh-frame-hdr", "-Bsymbolic", "-z", "nodelete", f"-soname={NAMES[0]}"]
        tools.link([*flags, f"--version-script={SOURCES / 'versions.map'}", *objects, "-o", str(folder / NAMES[0])])
    tools.link(["-shared", f"-soname={NAMES[1]}", str(folder / NAMES[0]), "-o", str(folder / NAMES[1])])
