"""Builds AMDGPU code with the clang and lld that pip installs, and our own headers."""

import os
import tempfile
import warnings
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from wavepool._terminal import escape_controls
from wavepool._toolchain import bounds
from wavepool._toolchain.code_object import LANGUAGES, build, build_text
from wavepool.errors import CompileError, CompileWarning, InvalidArgument

__all__ = ["LANGUAGES", "build", "build_text", "compile"]


def compile(
    path: str | os.PathLike[str] | None = None,
    *,
    source: str | None = None,
    instantiate: Sequence[str] = (),
    target: str,
    flags: Sequence[str] = (),
) -> bytes:
    """Build a code object from a `.hip`, `.c`, `.cpp` or `.s` file, or from HIP `source`, by default at -O2.

    `instantiate` lists kernel templates, such as `"apply<float>"`, which `Module.kernel` then finds by the same text.
    Whatever the compiler warns of is issued as a `CompileWarning`.
    """
    if path is not None and source is None:
        built = build(path, target, flags, instantiate)
    elif path is None and isinstance(source, str | bytes):
        built = build_text(source, target, flags, instantiate)
    else:
        raise InvalidArgument("give compile either a path, or HIP text as source")
    if built.warnings:
        warnings.warn(escape_controls(built.warnings.rstrip()), CompileWarning, stacklevel=2)
    if path is None:
        assert source is not None
        bounds.remember(built.code, cache(partial(_text_with_tests, source, target, [*flags], [*instantiate])))
    elif LANGUAGES[(file := Path(path).absolute()).suffix.lower()] != "assembler":
        rebuild = partial(_file_with_tests, file, file.read_bytes(), target, [*flags], [*instantiate])
        bounds.remember(built.code, cache(rebuild))
    return built.code


def _text_with_tests(source: str | bytes, target: str, flags: list[str], instantiate: list[str]) -> bytes:
    return build_text(source, target, [*flags, bounds.FLAG], instantiate).code


def _file_with_tests(file: Path, text: bytes, target: str, flags: list[str], instantiate: list[str]) -> bytes:
    """From the text that was compiled, since the file may have changed or gone."""
    with tempfile.TemporaryDirectory(prefix="wavepool-cc-") as folder:
        (copy := Path(folder, file.name)).write_bytes(text)
        flags = [f"-iquote{file.parent}", f"-ffile-prefix-map={folder}={file.parent}", *flags, bounds.FLAG]
        try:
            return build(copy, target, flags, instantiate).code
        except CompileError as error:
            raise CompileError(f"the bounds checker needs to build {file.name} again, and cannot:\n{error}") from None
