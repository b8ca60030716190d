"""Builds a drop-in library on first use, and keeps it in the user's cache."""

import contextlib
import hashlib
import os
import platform
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from wavepool._toolchain.tools import Tools
from wavepool.errors import CompileError

LINK_SOURCES = Path(__file__).parent / "link"
_GLIBC_HEADERS = {
    "x86_64": ("x86-linux-gnu", "generic-glibc", "x86-linux-any", "any-linux-any"),
    "aarch64": ("aarch64-linux-gnu", "generic-glibc", "aarch64-linux-any", "any-linux-any"),
}


@dataclass(frozen=True)
class Shim:
    sources: Path
    """A folder of C files, which may include link.h, and their version script, versions.map."""
    names: tuple[str, ...]
    """The first is the library. The others are empty and depend on it, so that any of the names finds it."""
    options: tuple[str, ...] = ()
    """For the compiler."""
    headers: tuple[Path, ...] = ()
    """Files elsewhere that the sources include."""


def install(shim: Shim, folder: Path) -> list[Path]:
    """Put the libraries in `folder`."""
    cached = _cache_path(shim)
    if all((cached / name).exists() for name in shim.names):
        for name in shim.names:
            (folder / name).symlink_to(cached / name)
    else:
        _build(shim, folder)
        with contextlib.suppress(OSError):  # Without a writable cache, each run builds its own.
            cached.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=cached) as beside:
                for name in shim.names:
                    os.replace(shutil.copy(folder / name, beside), cached / name)
    return [folder / name for name in shim.names]


def _cache_path(shim: Shim) -> Path:
    digest = hashlib.sha256(repr((platform.machine(), shim.names, shim.options)).encode())
    for source in [Path(__file__), *sorted(LINK_SOURCES.iterdir()), *sorted(shim.sources.iterdir()), *shim.headers]:
        digest.update(source.read_bytes())
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(home).absolute() / "wavepool-exec" / digest.hexdigest()[:24]


def _build(shim: Shim, folder: Path) -> None:
    tools, machine = Tools.find(), platform.machine()
    options = ["-c", "-O2", "-std=gnu11", "-fPIC", "-fvisibility=hidden", "-fno-stack-protector"]
    if machine == "aarch64":
        options.append("-mno-outline-atomics")
    if tools.zig_library:
        if machine not in _GLIBC_HEADERS:
            raise CompileError(f"the bundled compiler is not set up for {machine}: set WAVEPOOL_CLANG")
        options += [f"--target={machine}-linux-gnu", "-D__GLIBC_MINOR__=28", *tools.system_headers(cxx=False)]
        options += [f"-isystem{tools.zig_library / 'libc' / 'include' / name}" for name in _GLIBC_HEADERS[machine]]
    library, *aliases = shim.names
    with tempfile.TemporaryDirectory() as scratch:
        objects: list[str] = []
        for source in sorted([*LINK_SOURCES.glob("*.c"), *shim.sources.glob("*.c")]):
            objects.append(f"{scratch}/{len(objects)}.o")
            tools.compile([*options, f"-iquote{LINK_SOURCES}", *shim.options, str(source), "-o", objects[-1]])
        # The C library is left for the program to supply, so no host toolchain is needed.
        flags = ["-shared", "--eh-frame-hdr", "-Bsymbolic", "-z", "nodelete", f"-soname={library}"]
        tools.link([*flags, f"--version-script={shim.sources / 'versions.map'}", *objects, "-o", str(folder / library)])
    for alias in aliases:
        tools.link(["-shared", f"-soname={alias}", str(folder / library), "-o", str(folder / alias)])
