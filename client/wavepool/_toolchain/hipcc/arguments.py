"""Sorts hipcc's command line into what the driver acts on and what it hands to clang."""

import enum
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wavepool._options import DEFAULT_TARGET
from wavepool._toolchain import bounds
from wavepool._toolchain.tools import compiler_target
from wavepool.errors import CompileError

# As in hipcc, every kind of C++ file is HIP unless -x says otherwise.
_LANGUAGES = {
    **dict.fromkeys((".hip", ".cu", ".cpp", ".cc", ".cxx", ".c++", ".cp"), "hip"),
    ".c": "c",
    ".s": "assembler-with-cpp",
}
_TAKE_A_VALUE = {
    *("-o", "-x", "-I", "-D", "-U", "-L", "-l", "-B", "-T", "-e", "-u", "-z", "-MF", "-MT", "-MQ", "-MJ"),
    *("-include", "-imacros", "-include-pch", "-isystem", "-iquote", "-idirafter", "-isysroot", "-ivfsoverlay"),
    *("-Xclang", "-Xlinker", "-Xassembler", "-Xpreprocessor", "-Xarch_host", "-Xarch_device", "-Xoffload-linker"),
    *("-mllvm", "-target", "-rpath", "--param", "--sysroot", "--offload-arch", "--amdgpu-target"),
}
_TARGET_OPTIONS = ("--offload-arch", "--amdgpu-target", "--cuda-gpu-arch")
# These locate or select parts of a ROCm installation, or of the steps that this driver takes itself.
_MOOT = re.compile(
    r"--(rocm-path|hip-path|rocm-device-lib-path|hip-device-lib(-path)?|hip-version|offload-jobs)=.*"
    r"|--hip-link|--(no-)?offload-(new-driver|compress)|-parallel-jobs=.*|-use-(static|shared)lib|-fuse-ld=lld"
)
_BINARY = re.compile(r"\.(o|a|so(\.\d+)*)$")  # whatever -x says
_LINKER_INPUT = re.compile(r"-l.+|-Wl,.*|-Xlinker")
_DEPENDENCY_OPTION = re.compile(r"-M(M?D|P|G|[FTQJ].*)")
_MAX_RESPONSE_DEPTH = 16


class Goal(enum.IntEnum):
    """Where to stop. Of several, the earliest wins."""

    PREPROCESS = enum.auto()
    CHECK = enum.auto()
    ASSEMBLY = enum.auto()
    OBJECT = enum.auto()
    ARCHIVE = enum.auto()
    LINK = enum.auto()


_GOALS = {
    "-E": Goal.PREPROCESS,
    "-fsyntax-only": Goal.CHECK,
    "-S": Goal.ASSEMBLY,
    "-c": Goal.OBJECT,
    "--emit-static-lib": Goal.ARCHIVE,
}


@dataclass(frozen=True)
class Source:
    path: Path
    language: str


@dataclass
class Arguments:
    goal: Goal = Goal.LINK
    output: str | None = None
    targets: list[str] = field(default_factory=list)
    # Sources, objects, libraries and the linker's options, whose order matters to the link.
    inputs: list[Source | str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    device_flags: list[str] = field(default_factory=list)
    dependency_flags: list[str] = field(default_factory=list)
    device_link_flags: list[str] = field(default_factory=list)
    host: bool = True
    device: bool = True
    bundle: bool | None = None
    relocatable: bool = False
    save_temporaries: bool = False
    verbose: bool = False

    @property
    def sources(self) -> list[Source]:
        return [each for each in self.inputs if isinstance(each, Source)]

    def values(self, *options: str) -> list[str]:
        """What follows these options among the flags, whether joined to them or not."""
        found, rest = [], iter(self.flags)
        for flag in rest:
            value = next(rest) if flag in _TAKE_A_VALUE else None
            found += [value or flag.removeprefix(option) for option in options if flag.startswith(option)]
        return found


def parse(words: Sequence[str]) -> Arguments:
    result, language = Arguments(), "none"
    for word, value in _options(_expand(words)):
        name, _, assigned = word.partition("=")
        whole = [word] if value is None else [word, value]
        if word == "-" or not word.startswith("-"):
            kind = _LANGUAGES.get(Path(word).suffix.lower()) if language == "none" else language
            result.inputs.append(Source(Path(word), kind) if kind and not _BINARY.search(word) else word)
        elif name in _TARGET_OPTIONS:
            result.targets += (value or assigned).split(",")
        elif word.startswith("-o") and not word.startswith("-offload"):
            result.output = value or word[2:]
        elif word.startswith("-x"):
            language = {"cu": "hip", "cuda": "hip"}.get(value or word[2:], value or word[2:])
        elif word in _GOALS:
            result.goal = min(result.goal, _GOALS[word])
        elif word in ("-M", "-MM"):
            result.goal = Goal.PREPROCESS
            result.dependency_flags.append(word)
        elif _DEPENDENCY_OPTION.fullmatch(word):
            result.dependency_flags += whole
        elif word == "-l":
            result.inputs.append(f"-l{value}")
        elif word == "-Xlinker":
            result.inputs.append(f"-Wl,{value}")
        elif _LINKER_INPUT.fullmatch(word):
            result.inputs.append(word)
        elif word == "-Xoffload-linker":
            result.device_link_flags += whole[1:]
        elif word == bounds.FLAG:
            result.device_flags += bounds.device_flags([word])
        elif not _switch(result, word) and not _MOOT.fullmatch(word):
            result.flags += whole
    result.targets = _targets(result.targets)
    return result


def _switch(result: Arguments, word: str) -> bool:
    match word:
        case "--genco" | "--cuda-device-only" | "--offload-device-only":
            result.host = False
        case "--cuda-host-only" | "--offload-host-only":
            result.device = False
        case "-fgpu-rdc" | "-fno-gpu-rdc":
            result.relocatable = word == "-fgpu-rdc"
        case "--gpu-bundle-output" | "--no-gpu-bundle-output":
            result.bundle = word == "--gpu-bundle-output"
        case "-save-temps" | "--save-temps" | "-save-temps=cwd" | "--save-temps=cwd":
            result.save_temporaries = True
        case "-v" | "--verbose":
            result.verbose = True
        case _:
            return False
    return True


def _options(words: Iterator[str]) -> Iterator[tuple[str, str | None]]:
    for word in words:
        value = next(words, None) if word in _TAKE_A_VALUE else None
        if word in _TAKE_A_VALUE and not value:
            raise CompileError(f"{word} needs a value")
        yield word, value


def _expand(words: Sequence[str], depth: int = 0) -> Iterator[str]:
    """Replace each @FILE with the words in it."""
    for word in words:
        if not (word.startswith("@") and os.path.isfile(word[1:])):
            yield word
            continue
        if depth == _MAX_RESPONSE_DEPTH:
            raise CompileError(f"response files are nested more than {depth} deep at {word}")
        try:
            inner = shlex.split(Path(word[1:]).read_text("utf-8-sig"))
        except ValueError as error:
            raise CompileError(f"cannot read {word}: {error}") from None
        yield from _expand(inner, depth + 1)


def default_target() -> str:
    return os.environ.get("WAVEPOOL_TARGET") or DEFAULT_TARGET


def _targets(named: list[str]) -> list[str]:
    named = named or (os.environ.get("HCC_AMDGPU_TARGET") or "native").split(",")
    targets = []
    for target in named:
        chip, *features = compiler_target(default_target() if target == "native" else target).split(":")
        targets.append(":".join([chip, *sorted(features)]))  # the order in which runtimes expect them
    return list(dict.fromkeys(targets))
