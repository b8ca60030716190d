"""The host's C and C++ libraries: the system's where it has them, or else those that come with the compiler."""

import itertools
import json
import os
import platform
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wavepool._toolchain.tools import Tools

_OLDEST_GLIBC = "2.28"


@dataclass(frozen=True)
class Host:
    tools: Tools
    # What every run of clang needs in order to find the libraries' headers.
    flags: list[str]
    cxx_flags: list[str]
    bundled: bool

    @staticmethod
    def find(tools: Tools) -> "Host":
        if tools.zig_library is None:
            return Host(tools, [], [], bundled=False)
        flags = [f"--target={platform.machine()}-linux-gnu", "-resource-dir", str(tools.zig_library)]
        if os.environ.get("WAVEPOOL_HOST_LIBRARIES") != "bundled" and _system_has_cxx(tools, flags):
            return Host(tools, flags, [], bundled=False)
        return Host(tools, [*flags, "-nostdinc"], _bundled_headers(tools), bundled=True)

    def header_flags(self, language: str) -> list[str]:
        """To come after the user's own flags."""
        wanted = self.cxx_flags if language in ("hip", "c++") else [f for f in self.cxx_flags if "libcxx" not in f]
        return [*self.flags, *wanted]

    def serial_openmp(self, folders: Sequence[str]) -> list[str]:
        """If there is no libomp, flags that keep OpenMP's functions, from GCC's library, and leave out its threads."""
        if self.bundled:
            return []
        plan = self.link_command([os.devnull], cxx=False)
        searched = [Path(folder) for folder in (*folders, *(word[2:] for word in plan if word.startswith("-L")))]
        if any((folder / "libomp.so").exists() for folder in searched):
            return []
        gcc = [folder / "include" for folder in searched if (folder / "include" / "omp.h").exists()]
        return ["-fopenmp=libgomp", "-idirafter", str(gcc[0])] if gcc else []

    def link_command(self, arguments: Sequence[str], *, cxx: bool) -> list[str]:
        if self.bundled:
            return [*_zig(self.tools, "c++" if cxx else "cc"), *arguments]
        # Clang knows what a link needs, but not how to start the linker inside zig, and the system may have none.
        plan = self.tools.plan(["--driver-mode=g++", *self.flags, "-Qunused-arguments", *arguments])
        chosen = any(word.startswith(("-fuse-ld=", "--ld-path=")) for word in arguments)
        return plan if chosen else [*self.tools.lld, *plan[1:]]


def _system_has_cxx(tools: Tools, flags: list[str]) -> bool:
    plan = tools.plan([*flags, "-fsyntax-only", "-x", "c++", os.devnull])
    folders = [Path(value) for flag, value in itertools.pairwise(plan) if flag.endswith("-isystem")]
    return all(any((folder / name).is_file() for folder in folders) for name in ("iostream", "features.h"))


def _zig(tools: Tools, driver: str) -> list[str]:
    release = platform.libc_ver()[1] or _OLDEST_GLIBC
    return [tools.clang[0], driver, "-target", f"{platform.machine()}-linux-gnu.{release}"]


def _bundled_headers(tools: Tools) -> list[str]:
    """The folders and macros with which zig builds its libc++, and so must compile what links with it."""
    said = tools.run([*_zig(tools, "c++"), "-###", "-E", "-x", "c++", os.devnull])
    plan = shlex.split(next(line for line in said.splitlines() if '"-cc1"' in line))
    return [flag + value for flag, value in itertools.pairwise(plan) if flag in ("-isystem", "-D")]


def hide_other_hip_headers(folders: Sequence[str], overlay: Path) -> list[str]:
    """Flags that keep clang from ROCm's own hip/ folder, whose headers cannot be mixed with ours."""
    listed = [folder for name in ("CPATH", "CPLUS_INCLUDE_PATH") for folder in os.environ.get(name, "").split(":")]
    candidates = {
        Path(folder, "hip").absolute() for folder in ("/usr/include", "/usr/local/include", *listed, *folders)
    }
    foreign = sorted(folder for folder in candidates if (folder / "amd_detail").is_dir())
    if not foreign:
        return []
    # Clang sees each as a plain file, so it finds nothing inside.
    roots = [{"type": "file", "name": str(folder), "external-contents": os.devnull} for folder in foreign]
    overlay.write_text(json.dumps({"version": 0, "roots": roots}, ensure_ascii=False))
    return ["-ivfsoverlay", str(overlay)]
