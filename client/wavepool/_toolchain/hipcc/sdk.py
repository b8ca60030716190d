"""A folder laid out as ROCm's is, in which Make and CMake find our compiler, headers and runtime."""

import hashlib
import os
import re
import shlex
import sys
import tempfile
from pathlib import Path

from wavepool._options import DEFAULT_TARGET
from wavepool._toolchain.hipcc import llvm_tools
from wavepool._toolchain.host import Host
from wavepool._toolchain.tools import INCLUDE, Tools, cache_folder

_HERE = Path(__file__).parent
_PACKAGES = ("hip", "hip-lang", "hiprtc")


def hip_version() -> str:
    header = (INCLUDE / "hip" / "hip_version.h").read_text()
    return ".".join(re.findall(r"#define HIP_VERSION_(?:MAJOR|MINOR|PATCH) +(\d+)", header))


def install(runtime: Path) -> Path:
    """Bring the folder up to date. Its path outlives upgrades, since configured builds remember it."""
    root = cache_folder("wavepool-sdk") / hashlib.sha256(os.fsencode(f"{sys.executable}\0{_HERE}")).hexdigest()[:16]
    for name, content in _contents(root, runtime).items():
        _update(root / name, content)
    return root


def variables(root: Path) -> dict[str, str]:
    def before(name: str, folder: Path) -> str:
        others = [each for each in os.environ.get(name, "").split(":") if each and each != str(folder)]
        return ":".join([str(folder), *others])

    return {
        "PATH": before("PATH", root / "bin"),
        "CMAKE_PREFIX_PATH": before("CMAKE_PREFIX_PATH", root),
        # So that the host's own compiler finds ours too, before any in /usr.
        "C_INCLUDE_PATH": before("C_INCLUDE_PATH", root / "include"),
        "CPLUS_INCLUDE_PATH": before("CPLUS_INCLUDE_PATH", root / "include"),
        "LIBRARY_PATH": before("LIBRARY_PATH", root / "lib"),
        "ROCM_PATH": str(root),
        "HIP_PATH": str(root),
        "HIP_PLATFORM": "amd",
        "HIPCXX": str(root / "llvm" / "bin" / "clang++"),
    }


def _contents(root: Path, runtime: Path) -> dict[str, str | Path]:
    """The text of each file, or where it links to."""

    def template(name: str) -> str:
        return (_HERE / name).read_text().replace("@VERSION@", hip_version())

    def script(*command: str) -> str:
        return f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n'

    # -P keeps a folder named wavepool in the user's project from standing in for the package.
    tools, python = Tools.find(), (sys.executable, "-P", "-m")
    compiler = script(*python, "wavepool", "hipcc")
    targets = f'#!/bin/sh\necho "${{WAVEPOOL_TARGET:-{DEFAULT_TARGET}}}"\n'
    contents: dict[str, str | Path] = {
        **dict.fromkeys(("bin/hipcc", "bin/amdclang++", "llvm/bin/clang++"), compiler),
        **dict.fromkeys(("bin/rocm_agent_enumerator", "llvm/bin/amdgpu-arch"), targets),
        **{f"llvm/bin/{name}": script(*python, llvm_tools.__name__, name) for name in llvm_tools.PROGRAMS},
        "llvm/bin/clang": script(
            *tools.clang, *Host.find(tools).flags, "-Qunused-arguments", "-nogpulib", f"-B{root}/llvm/bin"
        ),
        "llvm/bin/ld.lld": script(*tools.lld),
        "bin/hipconfig": template("hipconfig.sh"),
        ".info/version": hip_version() + "\n",
        "include": INCLUDE,
        "lib/cmake/hip-targets.cmake": template("cmake/hip-targets.cmake"),
    }
    for package in _PACKAGES:
        contents[f"lib/cmake/{package}/{package}-config.cmake"] = template(f"cmake/{package}-config.cmake")
        contents[f"lib/cmake/{package}/{package}-config-version.cmake"] = template("cmake/config-version.cmake")
    libraries = [*runtime.glob("libamdhip64.so*"), *runtime.glob("libhiprtc.so*")]
    return contents | {f"lib/{library.name}": library for library in libraries}


def _update(path: Path, content: str | Path) -> None:
    """Leave alone what is right, so that make finds nothing changed, and replace the rest in one step."""
    if content == (path.readlink() if path.is_symlink() else path.read_text() if path.is_file() else None):
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as beside:
        new = Path(beside, path.name)
        if isinstance(content, Path):
            new.symlink_to(content)
        else:
            new.write_text(content)
            new.chmod(0o755 if content.startswith("#!") else 0o644)
        new.replace(path)
