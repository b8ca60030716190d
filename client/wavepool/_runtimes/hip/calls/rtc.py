"""hiprtc, on the bundled compiler. Nothing here needs a session, unless a compilation leaves its target unsaid."""

import re
import secrets
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from wavepool._runtimes.hip import abi
from wavepool._runtimes.hip.caller import Caller, call, signed
from wavepool._runtimes.hip.calls.modules import program_path
from wavepool._runtimes.hip.program import Handled
from wavepool._runtimes.hip.status import Refusal, require
from wavepool._toolchain.code_object import Built, build_text
from wavepool._toolchain.tools import Tools
from wavepool.errors import CompileError

Result = abi.hiprtcResult

_VERSION = 9, 0  # hiprtc's own, which has been the same in every release of ROCm
_TARGET_OPTION = re.compile(r"(?:--offload-arch|--gpu-architecture|--amdgpu-target|-arch)=(\w[\w-]*)(:.*)?")
_DEFAULT_FLAGS = ("-O3", "-std=c++17", "-D__HIPCC_RTC__", "-include", "wavepool/hiprtc_prelude.h")
_BITCODE_FLAGS = ("-S", "-Xclang", "-emit-llvm-bc")
_LINKABLE = (abi.HIPRTC_JIT_INPUT_LLVM_BITCODE, abi.HIPRTC_JIT_INPUT_OBJECT)


@dataclass(eq=False)
class RtcProgram(Handled):
    name: str
    source: str
    headers: dict[str, bytes]
    expressions: list[str] = field(default_factory=list)
    built: Built | None = None
    is_bitcode: bool = False
    log: bytes = b""
    lent: dict[str, int] = field(default_factory=dict)
    """Lowered names in the program's memory."""


@dataclass(eq=False)
class Link(Handled):
    inputs: list[bytes] = field(default_factory=list)
    lent: int = 0


def _program(c: Caller, handle: int) -> RtcProgram:
    return c.get(RtcProgram, handle, Result.HIPRTC_ERROR_INVALID_PROGRAM)


def _strings(c: Caller, address: int, count: int) -> list[str]:
    require(signed(count) >= 0, Result.HIPRTC_ERROR_INVALID_INPUT)
    return [c.process.string(each) for each in c.words(address, count)]


@call
def hiprtcGetErrorString(c: Caller, result: int) -> int:
    return c.program.helper.constant(Result(result).name if result in set(Result) else "Invalid HIPRTC error code")


@call
def hiprtcVersion(c: Caller, major: int, minor: int) -> None:
    c.put("i", major, _VERSION[0])
    c.put("i", minor, _VERSION[1])


@call
def hiprtcCreateProgram(c: Caller, result: int, source: int, name: int, count: int, texts: int, names: int) -> None:
    require(result, Result.HIPRTC_ERROR_INVALID_PROGRAM)
    headers = dict(zip(_strings(c, names, count), map(str.encode, _strings(c, texts, count)), strict=True))
    c.give(result, RtcProgram(c.process.string(name) if name else "", c.process.string(source), headers))


@call
def hiprtcDestroyProgram(c: Caller, address: int) -> None:
    program = _program(c, c.words(address, 1)[0])
    c.program.drop(program)
    for lent in program.lent.values():
        c.program.take_back(c.thread, lent)


@call
def hiprtcAddNameExpression(c: Caller, handle: int, expression: int) -> None:
    program, text = _program(c, handle), c.process.string(expression)
    require(text, Result.HIPRTC_ERROR_INVALID_INPUT)
    require(not program.built, Result.HIPRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION)
    program.expressions.append(text)


@call
def hiprtcCompileProgram(c: Caller, handle: int, count: int, options: int) -> None:
    program, target, flags = _program(c, handle), "", [*_DEFAULT_FLAGS]
    for option in _strings(c, options, count):
        if stated := _TARGET_OPTION.fullmatch(option):
            target = stated[1]
        elif option.strip():
            flags.append(option.strip())
    program.is_bitcode = "-fgpu-rdc" in flags
    flags += (*_BITCODE_FLAGS, f"-cuid={secrets.token_hex(8)}") if program.is_bitcode else ()
    flags.append(f"-working-directory=/proc/{c.process.pid}/cwd")
    try:
        target = target or c.device.agent.target
    except Refusal:
        raise Refusal(Result.HIPRTC_ERROR_INTERNAL_ERROR, "there is no device, and no target was given") from None
    try:
        with c.program.unlocked():
            program.built = build_text(
                program.source, target, flags, program.expressions, name=program.name, headers=program.headers
            )
        program.log = program.built.warnings.encode()
    except CompileError as error:
        program.built, program.log = None, f"{error}\n".encode()
        raise Refusal(Result.HIPRTC_ERROR_COMPILATION, str(error)) from None


@call
def hiprtcGetLoweredName(c: Caller, handle: int, expression: int, lowered: int) -> None:
    program, text = _program(c, handle), c.process.string(expression)
    if program.built is None:
        raise Refusal(Result.HIPRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION)
    require(text in program.built.symbols, Result.HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID)
    if text not in program.lent:
        program.lent[text] = c.program.lend(c.thread, program.built.symbols[text].encode() + b"\0")
    c.put("Q", lowered, program.lent[text])


def _log(c: Caller, handle: int) -> bytes:
    log = _program(c, handle).log
    return log and log + b"\0"


def _output(c: Caller, handle: int, bitcode: bool) -> bytes:
    program = _program(c, handle)
    code = program.built.code if program.built and program.is_bitcode == bitcode else b""
    require(code or not bitcode, Result.HIPRTC_ERROR_INVALID_PROGRAM)
    return code


@call
def hiprtcGetProgramLogSize(c: Caller, program: int, size: int) -> None:
    c.put("Q", size, len(_log(c, program)))


@call
def hiprtcGetProgramLog(c: Caller, program: int, log: int) -> None:
    c.process.write(log, _log(c, program))


@call
def hiprtcGetCodeSize(c: Caller, program: int, size: int) -> None:
    c.put("Q", size, len(_output(c, program, bitcode=False)))


@call
def hiprtcGetCode(c: Caller, program: int, code: int) -> None:
    c.process.write(code, _output(c, program, bitcode=False))


@call
def hiprtcGetBitcodeSize(c: Caller, program: int, size: int) -> None:
    require(size, Result.HIPRTC_ERROR_INVALID_INPUT)
    c.put("Q", size, len(_output(c, program, bitcode=True)))


@call
def hiprtcGetBitcode(c: Caller, program: int, bitcode: int) -> None:
    require(bitcode, Result.HIPRTC_ERROR_INVALID_INPUT)
    c.process.write(bitcode, _output(c, program, bitcode=True))


# Linking


def _link(c: Caller, handle: int) -> Link:
    return c.get(Link, handle, Result.HIPRTC_ERROR_INVALID_INPUT)


def _add(c: Caller, link: int, kind: int, data: bytes) -> None:
    require(data, Result.HIPRTC_ERROR_INVALID_INPUT)
    if kind not in _LINKABLE:
        raise Refusal(Result.HIPRTC_ERROR_INVALID_INPUT, "only bitcode and objects can be linked", loud=True)
    _link(c, link).inputs.append(data)


@call
def hiprtcLinkCreate(c: Caller, count: int, options: int, values: int, link: int) -> None:
    require(link and (not count or (options and values)), Result.HIPRTC_ERROR_INVALID_INPUT)
    c.give(link, Link())


@call
def hiprtcLinkAddData(c: Caller, link: int, kind: int, image: int, size: int) -> None:
    _add(c, link, kind, c.process.read(image, size))


@call
def hiprtcLinkAddFile(c: Caller, link: int, kind: int, path: int) -> None:
    try:
        _add(c, link, kind, program_path(c, path).read_bytes())
    except OSError as error:
        raise Refusal(Result.HIPRTC_ERROR_PROGRAM_CREATION_FAILURE, str(error), loud=True) from None


@call
def hiprtcLinkComplete(c: Caller, handle: int, code: int, size: int) -> None:
    link, target = _link(c, handle), c.device.agent.target
    with tempfile.TemporaryDirectory(prefix="wavepool-cc-") as folder, c.program.unlocked():
        inputs, output = [Path(folder, f"input{number}") for number in range(len(link.inputs))], Path(folder, "linked")
        for path, data in zip(inputs, link.inputs, strict=True):
            path.write_bytes(data)
        flags = ["-shared", "--no-undefined", f"-plugin-opt=mcpu={target}", "-plugin-opt=-amdgpu-internalize-symbols"]
        try:
            Tools.find().link([*flags, *map(str, inputs), "-o", str(output)])
        except CompileError as error:
            raise Refusal(Result.HIPRTC_ERROR_LINKING, str(error), loud=True) from None
        linked = output.read_bytes()
    c.program.take_back(c.thread, link.lent)
    link.lent = c.program.lend(c.thread, linked)
    c.put("Q", code, link.lent)
    c.put("Q", size, len(linked))


@call
def hiprtcLinkDestroy(c: Caller, handle: int) -> None:
    link = _link(c, handle)
    c.program.drop(link)
    c.program.take_back(c.thread, link.lent)
