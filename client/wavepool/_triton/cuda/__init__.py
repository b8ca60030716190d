"""Makes PyTorch's "cuda" device mean the CPU, so that programs written for a GPU run unchanged.

Only the program and its libraries are told that there is a GPU. PyTorch's own code is told the truth, so its
optimisers, loaders and printing take their CPU paths.
"""

import contextlib
import importlib.util
from collections.abc import Iterator

from wavepool._triton.settings import Settings, is_supported

_users = 0
_undo = contextlib.ExitStack()


@contextlib.contextmanager
def redirected() -> Iterator[None]:
    _begin()
    try:
        yield
    finally:
        global _users
        _users -= 1
        if not _users:
            _undo.close()


def redirect_for_good() -> None:
    if Settings.choose(autotune="first").cuda and is_supported():
        _begin()


def _begin() -> None:
    global _users
    _users += 1
    if _users == 1 and importlib.util.find_spec("torch"):
        from wavepool._triton.cuda import modules, operators, tensors

        tensors.redirect(_undo)
        modules.redirect(_undo)
        operators.redirect(_undo)
