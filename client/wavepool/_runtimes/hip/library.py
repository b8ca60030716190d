"""libamdhip64 and libhiprtc: their files, and how a program comes to load them rather than ROCm's."""

import functools
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from wavepool._runtimes import build
from wavepool._runtimes.dropin import Attachment, DropIn, Environment, Options, prepend
from wavepool._runtimes.helper import Helper
from wavepool._runtimes.hip import exports
from wavepool._runtimes.process import Process
from wavepool._toolchain.tools import INCLUDE, Tools

RUNTIMES = ("auto", "wavepool", "amd")
"""The values of `exec --hip-runtime`."""

_HERE = Path(__file__).parent
_CACHE = "wavepool-hip"
_OWN_CALLS = ("local.c", "repeat.c")
_MAJORS, _DEFAULT_MAJOR = (5, 6, 7), 6
_LIBRARIES = ("libamdhip64.so", "libhiprtc.so")
# The dynamic linker refuses a library that lacks a version that the program names, but binds any to a plain symbol.
_VERSIONS = [f"hip_{major}.{minor}" for major in range(4, 8) for minor in range(10)]
# Names from before ROCm 6, which its headers no longer declare. Each is exported with a declared call's parameters.
_OLDER_NAMES = {
    "hipGetDeviceProperties": "hipGetDevicePropertiesR0000",
    "hipChooseDevice": "hipChooseDeviceR0000",
    "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j": (
        "hipExtModuleLaunchKernel"
    ),
    "_Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_": (
        "hipHccModuleLaunchKernel"
    ),
}


def folder() -> Path:
    """Has both libraries under each soname, and under the names that `-l` looks for. It is built on first use."""
    return build.cached(_CACHE, _sources(), _build)


def stamp() -> str:
    """Differs between builds whose shims may not understand each other's launchers."""
    return build.digest(_sources())


def _sources() -> list[Path]:
    sources = [*_HERE.glob("shim/*"), *_HERE.glob("audit/*"), Path(__file__), Path(exports.__file__)]
    return [*sources, *exports.HEADERS.glob("api/*"), exports.HEADERS / "hiprtc.h"]


def drop_in(runtime: str) -> DropIn:
    return DropIn("hip", functools.partial(_install, runtime), _attach)


def _install(runtime: str, private: Path, environment: Environment) -> None:
    """The link gives the auditor a path with no colon in it."""
    (private / "hip").symlink_to(folder())
    prepend(environment, "LD_AUDIT", private / "hip" / f"choose-{runtime}.so")


def _attach(process: Process, helper: Helper, next_options: Callable[[], Options]) -> Attachment:
    from wavepool._runtimes.hip.attachment import HipAttachment  # Many commands never call HIP.

    return HipAttachment(process, helper, next_options)


def _build(output: Path, home: Path) -> None:
    """Writes to `output` what will be used from `home`."""
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)

        def compiled(source: Path | str, *options: str) -> Path:
            return build.compile_c(source, scratch, [f"-iquote{exports.SHIM}", f"-I{INCLUDE}", *options])

        calls = exports.declarations(scratch)
        common = [compiled(source) for source in build.LINK_SOURCES.glob("*.c")]
        origin = f"-DPYTHON={_c_string(sys.executable)}", f"-DBUILD={_c_string(stamp())}"
        common.append(compiled(exports.SHIM / "attach.c", *origin))
        rtc = [*common, compiled(exports.definitions([call for call in calls if call[1].startswith("hiprtc")]))]
        hip = [
            *common,
            compiled(exports.definitions(calls), "-O1"),
            *(compiled(exports.SHIM / name) for name in _OWN_CALLS),
        ]
        aliases = [f"--defsym={older}={name}" for older, name in _OLDER_NAMES.items()]
        (versions := scratch / "versions.map").write_text("".join(f"{version} {{}};\n" for version in _VERSIONS))
        for major in _MAJORS:
            number = compiled(f"const int library_major = {major};")
            build.link(output / f"libamdhip64.so.{major}", [*hip, number, *aliases], versions)
            build.link(output / f"libhiprtc.so.{major}", [*rtc, number], versions)
        for name in _LIBRARIES:
            (output / name).symlink_to(f"{name}.{_DEFAULT_MAJOR}")
        paths = ",".join(_c_string(home / path.name) for path in sorted(output.iterdir()))
        static_tls = compiled(_HERE / "audit" / "static_tls.c", "-ffreestanding")
        for runtime in RUNTIMES:
            settings = f"-DRUNTIME={runtime.upper()}", f"-DLIBRARIES={paths}", f'-DMARK="/{_CACHE}/"'
            parts = str(static_tls), str(compiled(_HERE / "audit" / "choose.c", "-ffreestanding", *settings))
            Tools.find().link(["-shared", "--no-undefined", *parts, "-o", str(output / f"choose-{runtime}.so")])


def _c_string(path: str | Path) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(path)) + '"'
