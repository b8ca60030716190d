"""Builds AMDGPU code objects with the clang and lld that pip installs, and our own device headers."""

import codecs
import contextlib
import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from wavepool._toolchain.tools import DEFAULT_TARGET, INCLUDE, LIBC, Tools, check_target, wave_size_flags
from wavepool.errors import CompileError, InvalidArgument

__all__ = ["DEFAULT_TARGET", "INCLUDE", "LANGUAGES", "build", "compile"]

LANGUAGES = {".hip": "hip", ".c": "c", ".cpp": "c++", ".cc": "c++", ".cxx": "c++", ".s": "assembler"}

_MAIN = re.compile(rb"\bmain\s*\(")
_OWN_RUNTIME = re.compile(rb"#\s*include\s*[<\"]hip/")
_WANTS_LIBRARY = re.compile(r"undefined (\w+ )?symbol: (?!main$)|undeclared library function", re.MULTILINE)
_HOST_CODE = re.compile(
    r"from __host__ function|error: .*(__wp_host_main|__hipPushCallConfiguration|hipConfigureCall"
    r"|in __host__ function|(identifier|type name) 'hip[A-Z]\w+'"
    r"|'(iostream|hip/hip_runtime_api\.h)' file not found)"
)


def compile(path: str | os.PathLike[str], *, target: str, flags: Sequence[str] = ()) -> bytes:
    """Build a code object from a `.hip`, `.c`, `.cpp` or `.s` file, at -O2 unless `flags` say otherwise."""
    return build(path, target, flags)[0]


def build(path: str | os.PathLike[str], target: str, flags: Sequence[str]) -> tuple[bytes, str]:
    """Return the code object and the compiler's warnings."""
    source = Path(path)
    language = LANGUAGES.get(source.suffix.lower())
    if language is None:
        raise CompileError(f"cannot tell the language of {source}: its name must end in {', '.join(LANGUAGES)}")
    if isinstance(flags, str):
        raise InvalidArgument(f"flags must be a list of strings, such as {flags.split()}")
    check_target(target)
    try:
        text = source.read_bytes()
    except OSError as error:
        raise CompileError(f"cannot read {source}: {error.strerror}") from None
    with tempfile.TemporaryDirectory(prefix="wavepool-cc-") as folder:
        job = _Job(Tools.find(), Path(folder), language, target, [os.fspath(flag) for flag in flags])
        # A leading dash or at sign would make the name an option.
        name = os.path.join(os.curdir, source) if str(source)[0] in "-@" else str(source)
        if language == "assembler":
            return job.assemble(name, text)
        if language == "hip":
            return job.hip(name, text)
        return job.program(name, text)


class _Job:
    def __init__(self, tools: Tools, folder: Path, language: str, target: str, flags: list[str]) -> None:
        self.tools, self.folder, self.language, self.target = tools, folder, language, target
        # The headers need C++17, which accepts what was written for the standards before it.
        self.flags = [
            re.sub(r"^(-std=\w+\+\+)1[14]$", r"\g<1>17", flag) for flag in flags if not flag.startswith("-Wl,")
        ]
        self.link_flags = [part for flag in flags if flag.startswith("-Wl,") for part in flag.split(",")[1:]]
        self.wants_text = "-S" in flags or "-E" in flags
        self.device = ["--target=amdgcn-amd-amdhsa", f"-mcpu={target}", "-nogpulib"] + ["-c"] * (not self.wants_text)

    def assemble(self, name: str, text: bytes) -> tuple[bytes, str]:
        if text.startswith(codecs.BOM_UTF8):  # Unlike the compiler, the assembler does not skip one.
            copy = self.folder / Path(name).name
            copy.write_bytes(text.removeprefix(codecs.BOM_UTF8))
            self.flags += ["-I", str(Path(name).parent)]
            name = str(copy)
        language = "assembler-with-cpp" if name.endswith(".S") else "assembler"
        return self._build([*self.device, "-Wno-unused-command-line-argument"], ["-x", language, name])

    def hip(self, name: str, text: bytes) -> tuple[bytes, str]:
        # With -c the driver would link by itself, and that step cannot find ziglang's lld.
        options = [f"--offload-arch={self.target}", "--offload-device-only", "-nogpuinc", "-nogpulib", "-S"]
        options.append("-fhip-kernel-arg-name")  # for messages about arguments
        options += [] if self.wants_text else ["-Xclang", "-emit-obj"]
        options += ["-fuse-cuid=none", *self._common()]
        if not any(flag.startswith("-mprintf-kind=") for flag in self.flags):
            options.append("-fno-builtin-printf")  # or clang would call into ROCm's libraries
        # A launch may end in a partial workgroup, which HIP's default lets the optimiser rule out.
        options += ["-fno-offload-uniform-block", "-include", str(INCLUDE / "wavepool" / "no_host_main.h")]
        try:
            try:
                return self._build(options, ["-x", "hip", name])
            except CompileError:
                if _OWN_RUNTIME.search(text):
                    raise
            # hipcc supplies the runtime unasked. It comes second here because some files bring their own.
            return self._build([*options, "-include", "hip/hip_runtime.h"], ["-x", "hip", name])
        except CompileError as error:
            if not _HOST_CODE.search(str(error)):
                raise
            raise CompileError(
                f"{name} contains HIP host code, and wavepool compiles device code only. Keep the kernels, "
                f"and launch them from Python or with `wavepool run`.\n{error}"
            ) from None

    def program(self, name: str, text: bytes) -> tuple[bytes, str]:
        options = [*self.device, "-fvisibility=protected", "-fconvergent-functions", *self._common()]
        try:
            return self._program(options, name, text)
        except CompileError as error:
            if not _WANTS_LIBRARY.search(str(error)):
                raise
            # A hosted program finds these at link time without any header, but our library is its headers.
            for header in ("stdio.h", "stdlib.h", "string.h", "wavepool/new.h"):
                options += ["-include", header]
            with contextlib.suppress(CompileError):
                return self._program(options, name, text)
            raise

    def _program(self, options: list[str], name: str, text: bytes) -> tuple[bytes, str]:
        if _MAIN.search(text):
            # One translation unit, so that the kernel's descriptor accounts for main's registers and stack.
            start = ["-include", name, "-x", self.language, str(INCLUDE / "wavepool" / "start.h")]
            try:
                return self._build(options, start)
            except CompileError as error:
                if not re.search(r"undeclared identifier 'main'|symbol: main$|(of|for) '_start'", str(error), re.M):
                    raise
        return self._build(options, ["-x", self.language, name])

    def _common(self) -> list[str]:
        options = ["-O2", "-isystem", str(INCLUDE), "-isystem", str(LIBC), *wave_size_flags(self.target, self.flags)]
        options += self.tools.system_headers(cxx=self.language != "c")
        if self.language != "c":
            options += ["-std=gnu++20", "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics"]
            options.append("-fno-aligned-allocation")  # malloc aligns a block to its size
        return options

    def _build(self, options: list[str], inputs: list[str]) -> tuple[bytes, str]:
        relocatable, linked = self.folder / "code.o", self.folder / "code.hsaco"
        warnings = self.tools.compile([*options, *self.flags, *inputs, "-o", str(relocatable)])
        if self.wants_text:
            return relocatable.read_bytes(), warnings
        warnings += self.tools.link(
            ["-shared", "--no-undefined", *self.link_flags, str(relocatable), "-o", str(linked)]
        )
        return linked.read_bytes(), warnings
