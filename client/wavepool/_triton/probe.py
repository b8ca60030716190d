"""Triton compiles for fewer chips than wavepool runs, and which ones depends on its version."""

import functools

import triton
from triton.backends.compiler import GPUTarget


@triton.jit
def _nothing():  # type: ignore[no-untyped-def]
    pass


@functools.cache
def compiles_for(target: GPUTarget) -> bool:
    """If it does not, its compiler says much on stderr."""
    try:
        triton.compile(triton.compiler.ASTSource(_nothing, {}), target=target)
    except RuntimeError:
        return False
    return True
