"""Builds one file of device code into a code object."""

import codecs
import contextlib
import os
import re
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from wavepool._toolchain import bounds, instances
from wavepool._toolchain.host import Host, hide_other_hip_headers
from wavepool._toolchain.tools import HOSTED_HIP, INCLUDE, LIBC, Tools, compiler_target, target_flags
from wavepool.errors import CompileError, InvalidArgument

LANGUAGES = {".hip": "hip", ".cu": "hip", ".c": "c", ".cpp": "c++", ".cc": "c++", ".cxx": "c++", ".s": "assembler"}

_MAIN = re.compile(rb"\bmain\s*\(")
_OWN_RUNTIME = re.compile(rb"#\s*include\s*[<\"]hip/")
_WANTS_LIBRARY = re.compile(r"undefined (\w+ )?symbol: (?!main$)|undeclared library function", re.MULTILINE)
_HOST_CODE = re.compile(rb"<<<|\bmain\s*\(|<(io|f|s)stream>")
_WANTS_HOST = re.compile(r"__host__ function|file not found|(identifier|type name) 'hip[A-Z]\w+'|in namespace 'std'")


class Built(NamedTuple):
    code: bytes
    warnings: str
    symbols: dict[str, str]
    """The symbol of each name that was to be instantiated."""


def build(path: str | os.PathLike[str], target: str, flags: Sequence[str], instantiate: Sequence[str] = ()) -> Built:
    source = Path(path)
    if (language := LANGUAGES.get(source.suffix.lower())) is None:
        raise CompileError(f"cannot tell the language of {source}: its name must end in {', '.join(LANGUAGES)}")
    return _build_file(source, language, target, flags, instantiate)


def build_text(
    source: str | bytes,
    target: str,
    flags: Sequence[str],
    instantiate: Sequence[str] = (),
    *,
    name: str = "source.hip",
    headers: Mapping[str, bytes] = {},
) -> Built:
    """Build HIP text. Messages call it `name`, and it may include `headers` by their names."""
    _check_list("flags", flags)
    with tempfile.TemporaryDirectory(prefix="wavepool-cc-") as temporary:
        folder = Path(temporary).resolve()
        main = folder / (Path(name).name or "source.hip")
        for header, text in headers.items():
            if not (file := (folder / header).resolve()).is_relative_to(folder):
                raise CompileError(f"the name of a header must be a path below the source's folder, unlike {header!r}")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(text)
        main.write_bytes(source.encode(errors="replace") if isinstance(source, str) else source)
        flags = [f"-I{folder}", "-iquote.", f"-ffile-prefix-map={folder}/=", *flags]
        try:
            built = _build_file(main, "hip", target, flags, instantiate)
        except CompileError as error:
            raise CompileError(str(error).replace(f"{folder}/", "")) from None
        return built._replace(warnings=built.warnings.replace(f"{folder}/", ""))


def _check_list(name: str, value: Sequence[str]) -> None:
    if isinstance(value, str):
        raise InvalidArgument(
            f"{name} must be a list of strings, such as {value.split() if name == 'flags' else [value]}"
        )


def _build_file(source: Path, language: str, target: str, flags: Sequence[str], instantiate: Sequence[str]) -> Built:
    _check_list("flags", flags)
    _check_list("instantiate", instantiate)
    target = compiler_target(target)
    if instantiate and language != "hip":
        raise InvalidArgument(f"instantiate is for HIP's kernel templates, and {source} is {language}")
    try:
        text = source.read_bytes()
    except OSError as error:
        raise CompileError(f"cannot read {source}: {error.strerror}") from None
    with tempfile.TemporaryDirectory(prefix="wavepool-cc-") as folder:
        job = _Job(Path(folder), language, target, [os.fspath(flag) for flag in flags], list(instantiate))
        # A leading dash or at sign would make the name an option.
        name = os.path.join(os.curdir, source) if str(source)[0] in "-@" else str(source)
        if language == "assembler":
            return job.assemble(name, text)
        if language == "hip":
            return job.hip(name, text)
        return job.program(name, text)


class _Job:
    def __init__(self, folder: Path, language: str, target: str, flags: list[str], instantiate: list[str]) -> None:
        self.tools, self.folder, self.language, self.target = Tools.find(), folder, language, target
        self.instantiate = instantiate
        # libc++ needs C++17, which accepts what was written for the standards before it.
        self.flags = [
            re.sub(r"^(--?std=\w+\+\+)1[14]$", r"\g<1>17", flag) for flag in flags if not flag.startswith("-Wl,")
        ]
        self.flags = [
            *(flag for flag in self.flags if flag != bounds.FLAG),
            *bounds.device_flags(flags) * (language != "assembler"),
        ]
        self.link_flags = [part for flag in flags if flag.startswith("-Wl,") for part in flag.split(",")[1:]]
        self.wants_text = "-S" in flags or "-E" in flags
        self.device = ["--target=amdgcn-amd-amdhsa", f"-mcpu={target}", "-nogpulib"] + ["-c"] * (not self.wants_text)

    def assemble(self, name: str, text: bytes) -> Built:
        if text.startswith(codecs.BOM_UTF8):  # Unlike the compiler, the assembler does not skip one.
            copy = self.folder / Path(name).name
            copy.write_bytes(text.removeprefix(codecs.BOM_UTF8))
            self.flags += ["-I", str(Path(name).parent)]
            name = str(copy)
        language = "assembler-with-cpp" if name.endswith(".S") else "assembler"
        return self._build([*self.device, "-Wno-unused-command-line-argument"], ["-x", language, name])

    def hip(self, name: str, text: bytes) -> Built:
        # With -c the driver would link by itself, and that step cannot find ziglang's lld.
        options = [f"--offload-arch={self.target}", "--offload-device-only", "-nogpuinc", "-nogpulib", "-S"]
        options += ["-fhip-kernel-arg-name", "-fuse-cuid=none"]  # The names are for messages about arguments.
        options += [] if self.wants_text else ["-Xclang", "-emit-obj"]
        if not any(flag.startswith("-mprintf-kind=") for flag in self.flags):
            options.append("-fno-builtin-printf")  # or clang would call into ROCm's libraries
        # A launch may end in a partial workgroup, which HIP's default lets the optimiser rule out.
        options += ["-fno-offload-uniform-block", *self._common()]
        inputs = ["-x", "hip", name]
        if self.instantiate:
            (tail := self.folder / "instantiate").write_text(instances.source(self.instantiate))
            inputs = ["-include", name, "-x", "hip", str(tail)]
        alone = [*options, *self._device_libraries()]
        try:
            try:
                return self._build(alone, inputs)
            except CompileError:
                if _OWN_RUNTIME.search(text):
                    raise
            # hipcc supplies the runtime unasked. It comes second here because some files bring their own.
            return self._build([*alone, "-include", "hip/hip_runtime.h"], inputs)
        except CompileError as error:
            if sys.platform != "linux" or not (_HOST_CODE.search(text) or _WANTS_HOST.search(str(error))):
                raise
        # Host code has to be read, though it is left out, and it needs the host's libraries.
        searched = [flag[2:] for flag in self.flags if flag.startswith("-I")]
        options += [*HOSTED_HIP, *hide_other_hip_headers(searched, self.folder / "overlay.json"), "-std=gnu++20"]
        return self._build(
            [*options, "-include", "hip/hip_runtime.h"], [*Host.find(self.tools).header_flags("hip"), *inputs]
        )

    def program(self, name: str, text: bytes) -> Built:
        options = [*self.device, "-fvisibility=protected", "-fconvergent-functions"]
        options += [*self._common(), *self._device_libraries()]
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

    def _program(self, options: list[str], name: str, text: bytes) -> Built:
        if _MAIN.search(text):
            # One translation unit, so that the kernel's descriptor accounts for main's registers and stack.
            start = ["-include", name, "-x", self.language, str(LIBC / "wavepool" / "start.h")]
            try:
                return self._build(options, start)
            except CompileError as error:
                if not re.search(r"undeclared identifier 'main'|symbol: main$|(of|for) '_start'", str(error), re.M):
                    raise
        return self._build(options, ["-x", self.language, name])

    def _common(self) -> list[str]:
        return ["-O2", "-isystem", str(INCLUDE), *target_flags(self.target, self.flags)]

    def _device_libraries(self) -> list[str]:
        options = ["-isystem", str(LIBC), *self.tools.system_headers(cxx=self.language != "c")]
        if self.language != "c":
            options += ["-std=gnu++20", "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics"]
            options.append("-fno-aligned-allocation")  # malloc aligns a block to its size
        return options

    def _build(self, options: list[str], inputs: list[str]) -> Built:
        relocatable, linked = self.folder / "code.o", self.folder / "code.hsaco"
        warnings = self.tools.compile([*options, *self.flags, *inputs, "-o", str(relocatable)])
        if self.wants_text:
            return Built(relocatable.read_bytes(), warnings, {})
        symbols = instances.symbols(relocatable, self.instantiate) if self.instantiate else {}
        flags = ["-shared", "--no-undefined", *instances.link_flags(symbols), *self.link_flags]
        warnings += self.tools.link([*flags, str(relocatable), "-o", str(linked)])
        return Built(linked.read_bytes(), warnings, symbols)
