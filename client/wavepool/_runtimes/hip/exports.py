"""Turns each call that the HIP headers declare into a C function that forwards it to the launcher."""

import re
from collections.abc import Iterator
from pathlib import Path

from wavepool._toolchain.tools import INCLUDE, Tools

SHIM = Path(__file__).parent / "shim"
HEADERS = INCLUDE / "hip"
INCLUDES = '#include "api.h"\n'

_DECLARATION = re.compile(r"^(hipError_t |hiprtcResult |int |const char \*)(\w*hip\w+)\(([^()]*)\);", re.MULTILINE)
_RETURNS = {"hipError_t ": "STATUS", "hiprtcResult ": "RTC_RESULT", "int ": "NUMBER", "const char *": "TEXT"}
# A structure that is passed by value goes as its members, or by address.
_WORDS = {
    "dim3": "{0}.x, {0}.y, {0}.z",
    "hipMemLocation": "{0}.type, {0}.id",
    "hipExtent": "{0}.width, {0}.height, {0}.depth",
    "hipPitchedPtr": "(uint64_t){0}.ptr, {0}.pitch, {0}.xsize, {0}.ysize",
    "hipIpcMemHandle_t": "(uint64_t)&{0}",
    "hipIpcEventHandle_t": "(uint64_t)&{0}",
}


def header_options() -> list[str]:
    """For reading the headers as C. They need none of the C library, which hiprtc's macro keeps out."""
    own = Tools.find().system_headers(cxx=False)
    return ["-x", "c", "-ffreestanding", "-D__HIPCC_RTC__", f"-I{INCLUDE}", f"-iquote{SHIM}", *own]


def declarations(scratch: Path) -> list[tuple[str, str, str]]:
    """The result type, name and parameters of each call, with the entries for a per-thread default stream."""
    (scratch / "api.c").write_text(INCLUDES)
    Tools.find().compile([*header_options(), "-E", "-P", str(scratch / "api.c"), "-o", str(scratch / "api.i")])
    found: list[tuple[str, str, str]] = _DECLARATION.findall((scratch / "api.i").read_text())
    per_thread = set((HEADERS / "api" / "per_thread.h").read_text().split())
    return found + [(result, f"{name}_spt", parameters) for result, name, parameters in found if name in per_thread]


def definitions(calls: list[tuple[str, str, str]]) -> str:
    """Weak, so that the shim's own definitions of a few calls win."""
    return "".join(['#include "shim.h"\n', *(_definition(*call) for call in calls)])


def _definition(result: str, name: str, parameters: str) -> str:
    words = ", ".join(_words(parameters)) or "0"
    return f'EXPORT WEAK {result}{name}({parameters}) {{ return {_RETURNS[result]}("{name}", {words}); }}\n'


def _words(parameters: str) -> Iterator[str]:
    for kind, name in re.findall(r"\s*([^,]*[ *])(\w+)\s*(?:,|$)", parameters):
        yield _WORDS.get(kind.strip(), "(uint64_t){0}").format(name)
