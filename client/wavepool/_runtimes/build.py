"""Builds a drop-in library on first use, and keeps it in the user's cache."""

import atexit
import contextlib
import functools
import hashlib
import os
import platform
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from wavepool._toolchain.tools import Tools, cache_folder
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


def install(shim: Shim, folder: Path) -> list[Path]:
    """Put the libraries in `folder`."""
    built = cached("wavepool-exec", shim.sources.iterdir(), functools.partial(_build, shim))
    for name in shim.names:
        (folder / name).symlink_to(built / name)
    return [folder / name for name in shim.names]


def digest(sources: Iterable[Path]) -> str:
    """Of all that a library depends on. One may start this Python, so that counts too."""
    hashed = hashlib.sha256(platform.machine().encode() + os.fsencode(sys.executable))
    for source in [Path(__file__), *sorted(LINK_SOURCES.iterdir()), *sorted(sources)]:
        hashed.update(source.read_bytes())
    return hashed.hexdigest()[:24]


def cached(name: str, sources: Iterable[Path], build: Callable[[Path, Path], object]) -> Path:
    """The folder that `build` fills. It is given a folder to write to, and the path that the folder will have."""
    if (home := cache_folder(name) / digest(sources)).is_dir():
        return home
    try:
        home.parent.mkdir(parents=True, exist_ok=True)
        output = Path(tempfile.mkdtemp(dir=home.parent))
    except OSError:  # Without a writable cache, each run builds its own.
        output = home = Path(tempfile.mkdtemp(prefix=f"{name}-"))
    atexit.register(shutil.rmtree, output, ignore_errors=True)
    build(output, home)
    output.chmod(0o755)
    with contextlib.suppress(OSError):  # Another process has been quicker.
        output.rename(home)
    return home


def compile_c(source: Path | str, scratch: Path, options: Sequence[str] = ()) -> Path:
    """Compiles a file, or text, for this machine. The object is put in `scratch`."""
    tools, machine = Tools.find(), platform.machine()
    output = scratch / f"{len(os.listdir(scratch))}.o"
    if isinstance(source, str):
        output.with_suffix(".c").write_text(source)
        source = output.with_suffix(".c")
    flags = ["-c", "-O2", "-std=gnu11", "-fPIC", "-fvisibility=hidden", "-fno-stack-protector"]
    if machine == "aarch64":
        flags.append("-mno-outline-atomics")
    if tools.zig_library:
        if machine not in _GLIBC_HEADERS:
            raise CompileError(f"the bundled compiler is not set up for {machine}: set WAVEPOOL_CLANG")
        flags += [f"--target={machine}-linux-gnu", "-D__GLIBC_MINOR__=28", *tools.system_headers(cxx=False)]
        flags += [f"-isystem{tools.zig_library / 'libc' / 'include' / name}" for name in _GLIBC_HEADERS[machine]]
    tools.compile([*flags, f"-iquote{LINK_SOURCES}", *options, str(source), "-o", str(output)])
    return output


def link(library: Path, parts: Sequence[Path | str], versions: Path) -> None:
    """The soname is the file's name. The program supplies the C library, so no host toolchain is needed."""
    flags = ["-shared", "--eh-frame-hdr", "-Bsymbolic", "-z", "nodelete", f"-soname={library.name}"]
    Tools.find().link([*flags, f"--version-script={versions}", *map(str, parts), "-o", str(library)])


def _build(shim: Shim, output: Path, home: Path) -> None:
    library, *aliases = (output / name for name in shim.names)
    with tempfile.TemporaryDirectory() as scratch:
        sources = sorted([*LINK_SOURCES.glob("*.c"), *shim.sources.glob("*.c")])
        link(library, [compile_c(source, Path(scratch)) for source in sources], shim.sources / "versions.map")
    for alias in aliases:
        Tools.find().link(["-shared", f"-soname={alias.name}", str(library), "-o", str(alias)])
