"""Finds and runs the compiler and the linker."""

import importlib.util
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wavepool.errors import CompileError
from wavepool_server.isa.families import RETIRED, TARGETS, Architecture

INCLUDE = Path(__file__).parent / "include"
# The C library of code that is built for the device alone.
LIBC = Path(__file__).parent / "libc"
# Headers that make the host's C++ library usable on the device.
WRAPPERS = Path(__file__).parent / "wrappers"
# For a HIP file that is read with the host's C and C++ libraries.
HOSTED_HIP = ("-D__WP_HOSTED", "-isystem", str(WRAPPERS), "-include", "wavepool/prelude.h")

# What libc++ expects from its build, set for a device with no threads, locale or files.
_LIBCXX_SITE = {
    "ABI_VERSION": "1",
    "ABI_NAMESPACE": "__1",
    "HARDENING_MODE": "_LIBCPP_HARDENING_MODE_NONE",
    "ASSERTION_SEMANTIC_DEFAULT": "_LIBCPP_ASSERTION_SEMANTIC_IGNORE",
    "PSTL_BACKEND_SERIAL": "1",
    "HAS_THREADS": "0",
    "HAS_MONOTONIC_CLOCK": "0",
    "HAS_LOCALIZATION": "0",
    "HAS_WIDE_CHARACTERS": "0",
    "HAS_FILESYSTEM": "0",
    "REMOVE_TRANSITIVE_INCLUDES": "1",
    "VERBOSE_ABORT(...)": "__builtin_trap()",
}


@dataclass(frozen=True)
class Tools:
    clang: tuple[str, ...]
    lld: tuple[str, ...]
    ar: tuple[str, ...]
    zig_library: Path | None

    @staticmethod
    def find() -> "Tools":
        """Use $WAVEPOOL_CLANG with the linker that it names, or else ziglang's pair."""
        if chosen := os.environ.get("WAVEPOOL_CLANG"):
            if not (clang := shutil.which(chosen)):
                raise CompileError(f"WAVEPOOL_CLANG is {chosen!r}, which is not a program")
            lld = subprocess.run([clang, "-print-prog-name=ld.lld"], capture_output=True, text=True).stdout.strip()
            return Tools((clang,), (lld or "ld.lld",), ("ar",), None)
        spec = importlib.util.find_spec("ziglang")
        if spec is None or spec.origin is None:
            raise CompileError("there is no compiler: install the ziglang package, or set WAVEPOOL_CLANG")
        home = Path(spec.origin).parent
        zig = str(home / "zig")
        return Tools((zig, "clang"), (zig, "ld.lld"), (zig, "ar"), home / "lib")

    def system_headers(self, *, cxx: bool) -> list[str]:
        """Options that offer the compiler's own headers and hide the host's."""
        if self.zig_library is None:
            return ["-nostdlibinc"]
        options = ["-nostdinc", "-isystem", str(self.zig_library / "include")]
        if cxx:
            options += ["-idirafter", str(self.zig_library / "libcxx" / "include")]
            # libc++ checks that its wrappers of C's headers were included, but ours must be found instead.
            options += [f"-D_LIBCPP_{name}_H" for name in ("STDDEF", "FLOAT", "ERRNO", "INTTYPES")]
            options += [f"-D_LIBCPP_{name}={value}" for name, value in _LIBCXX_SITE.items()]
        return options

    def compile(self, arguments: list[str]) -> str:
        return self.run([*self.clang, "-fno-color-diagnostics", "-fno-crash-diagnostics", *arguments])

    def link(self, arguments: list[str]) -> str:
        return self.run([*self.lld, *arguments])

    def plan(self, arguments: list[str]) -> list[str]:
        """The last command that clang would run for these arguments."""
        return shlex.split(self.compile(["-###", *arguments]).splitlines()[-1])

    @staticmethod
    def run(command: list[str]) -> str:
        """Return what the command wrote to stderr, which is the error's text if it fails."""
        try:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        except (OSError, ValueError) as error:
            raise CompileError(f"cannot run {command[0]}: {error}") from None
        said = done.stderr.decode(errors="replace")
        said = re.sub(r"^In file included from <built-in>.*\n", "", said, flags=re.MULTILINE)
        if done.returncode:
            raise CompileError(said.strip() or f"{command[0]} ended with status {done.returncode}")
        return said


def compiler_target(target: object) -> str:
    """What to ask the compiler for, to get code that runs on the target."""
    if not isinstance(target, str) or not re.fullmatch(r"gfx[\w-]+(:\w+[+-])*", target):
        raise CompileError(f"{target!r} is not the name of an AMD GPU target, such as gfx942 or gfx1100")
    chip, colon, features = target.partition(":")
    return f"{TARGETS[chip].generic}{colon}{features}" if chip in RETIRED else target


def target_flags(target: str, flags: Sequence[str]) -> list[str]:
    """What the target needs, and what the headers must know of the code being made that clang 22 has no macros for."""
    choices = [flag for flag in flags if flag in ("-mwavefrontsize64", "-mno-wavefrontsize64")]
    chip = TARGETS.get(target.partition(":")[0])  # The compiler knows a few more, for which the headers decide.
    lanes = 64 if choices[-1:] == ["-mwavefrontsize64"] else chip and chip.wave_size
    versions = re.findall(r"-mcode-object-version=(\d+)", " ".join(flags))
    # In later versions, LLVM's functions look for the apertures at a null pointer, where no operand gives them.
    older = ["4"] if chip and not chip.architecture.aperture_operands and not versions else []
    macros = [f"__AMDGCN_WAVEFRONT_SIZE={lanes}", f"__AMDGCN_WAVEFRONT_SIZE__={lanes}"] if lanes else []
    macros += _trait_macros(chip.architecture) if chip else []
    macros += [f"__WP_CODE_OBJECT_VERSION={number}" for number in versions[-1:] + older]
    return [f"-D{macro}" for macro in macros] + [f"-mcode-object-version={number}" for number in older]


def _trait_macros(family: Architecture) -> list[str]:
    present = {"__WP_BYTE_PERMUTE": family.byte_permute, "__WP_STEADY_CLOCK": family.steady_clock}
    macros = [f"__WP_PERMUTE_REACH={family.permute_reach}", *(name for name, has in present.items() if has)]
    return macros + [f"__WP_HW_ID1={n}" for n, name in family.hardware_registers.items() if name.endswith("HW_ID1")]


def cache_folder(name: str) -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")).absolute() / name
