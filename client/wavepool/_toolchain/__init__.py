"""Builds AMDGPU code with the clang and lld that pip installs, and our own headers."""

import os
import warnings
from collections.abc import Sequence

from wavepool._terminal import escape_controls
from wavepool._toolchain.code_object import LANGUAGES, build, build_text
from wavepool._toolchain.tools import DEFAULT_TARGET
from wavepool.errors import CompileWarning, InvalidArgument

__all__ = ["DEFAULT_TARGET", "LANGUAGES", "build", "build_text", "compile"]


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
    return built.code
