"""Whole programs for `wavepool run`: tells them from device code, and builds each only when it has changed."""

import contextlib
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from wavepool._toolchain.code_object import LANGUAGES
from wavepool._toolchain.hipcc import arguments, driver
from wavepool._toolchain.tools import Tools, cache_folder

_NOT_CODE = re.compile(rb"//[^\n]*|/\*.*?(?:\*/|\Z)|\"(?:\\.|[^\"\\\n])*\"?|'\\?.'", re.DOTALL)
_MAIN = re.compile(rb"\bmain\s*\(")
_USES_THE_RUNTIME = re.compile(rb"<<<|\bhip[A-Z]\w+\s*\(")
_SETTINGS = ("CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "WAVEPOOL_HOST_LIBRARIES")


def has_host_main(path: Path) -> bool:
    """A C++ file's `main` is for the device, unless the file uses HIP's runtime."""
    language = LANGUAGES.get(path.suffix.lower())
    if language not in ("hip", "c++"):
        return False
    code = _NOT_CODE.sub(b" ", path.read_bytes())
    return bool(_MAIN.search(code) and (language == "hip" or _USES_THE_RUNTIME.search(code)))


@contextlib.contextmanager
def built(source: Path, flags: Sequence[str], runtime: Path) -> Iterator[Path]:
    parsed = arguments.parse([os.path.join(os.curdir, source) if str(source)[0] in "-@" else str(source), *flags])
    settings = [Path.cwd(), parsed, runtime, Tools.find(), *map(os.environ.get, _SETTINGS)]
    home = cache_folder("wavepool-programs") / hashlib.sha256(repr(settings).encode()).hexdigest()[:24]
    if known := _kept(home, source.stem):
        yield known
        return
    with tempfile.TemporaryDirectory(prefix="wavepool-run-") as folder:
        began, program = Path(folder).stat().st_mtime_ns, Path(folder, source.stem)
        parsed.output = str(program)
        inputs = sorted({*driver.build(parsed, lambda: runtime, list_inputs=True), *Path(__file__).parent.glob("*.py")})
        with contextlib.suppress(OSError):  # Without a writable cache, each run builds its own.
            digest = _digest(inputs)
            if not any(began <= path.stat().st_mtime_ns <= program.stat().st_mtime_ns for path in inputs):
                _keep(program, home / digest, inputs)  # Had one changed meanwhile, the digest might be of other text.
        yield program


def _kept(home: Path, name: str) -> Path | None:
    """The last build, if all that went into it is as it was."""
    try:
        program = home / _digest(map(Path, os.fsdecode((home / "inputs").read_bytes()).split("\0"))) / name
    except OSError:
        return None
    return program if program.is_file() else None


def _keep(program: Path, folder: Path, inputs: list[Path]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as beside:
        Path(beside, "inputs").write_bytes(b"\0".join(map(bytes, inputs)))
        os.replace(Path(beside, "inputs"), folder.parent / "inputs")
        os.replace(shutil.copy(program, beside), folder / program.name)
    for older in folder.parent.iterdir():
        if older.is_dir() and older != folder:
            shutil.rmtree(older)


def _digest(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:24]
