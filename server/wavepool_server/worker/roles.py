"""What a child of the fork server becomes: a session's worker or a translator."""

import contextlib
import faulthandler
import functools
import importlib
import os
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

from wavepool_server import checks, ledger
from wavepool_server.engine import linker
from wavepool_server.files import FileLine
from wavepool_server.settings import Limits
from wavepool_server.translator import build, process
from wavepool_server.translator.link import Translators
from wavepool_server.worker import confine, loop
from wavepool_server.worker.settings import Settings

# A confined process cannot open a module's file, so what is otherwise imported on first use is imported here.
_LAZY_MODULES = (
    "ast",
    "encodings.ascii",
    "encodings.latin_1",
    "encodings.raw_unicode_escape",
    "encodings.unicode_escape",
    "encodings.utf_16_le",
    "encodings.utf_8_sig",
    "numpy.ctypeslib",
    "numpy.ma",
    "numpy.random",
    "numpy.rec",
    "unicodedata",
    "wavepool_server.debug.debugger",
    "wavepool_server.loader.dwarf",
    "wavepool_server.loader.dwarf_parameters",
)
# Room for Python, LLVM and thread stacks, beyond what a tenant's limits account for.
_OVERHEAD_BYTES = 2 << 30
_TRANSLATOR_BYTES = 4 << 30


def preload(confined: bool) -> bytes:
    """Imports what children need, and returns the fingerprint that keys the code cache."""
    _tell_kernel("comm", "wp-forkserver")
    if confined:
        confine.prepare()
        for name in _LAZY_MODULES:
            importlib.import_module(name)
    linker.preload()
    return build.fingerprint()


def _tell_kernel(file: str, text: str) -> None:
    with contextlib.suppress(OSError):
        Path("/proc/self", file).write_text(text)


def _introduce(name: str) -> None:
    """Names a child for ps and top, and offers it first to the kernel when memory runs out."""
    faulthandler.enable()
    _tell_kernel("comm", name)
    _tell_kernel("oom_score_adj", "1000")


def _worker(
    stream: int,
    line: int,
    page: int,
    files: int,
    *,
    row: int,
    limits: dict[str, Any],
    session: dict[str, Any],
    confined: bool,
) -> None:
    _introduce("wp-worker")
    allowed = Limits(**limits)
    account = ledger.Ledger(allowed, ledger.map_page(page), row)
    os.close(page)
    memory_bytes = allowed.session_memory + 4 * allowed.object_size + _OVERHEAD_BYTES
    enter = functools.partial(confine.enter, memory_bytes) if confined else lambda: None
    connection = socket.socket(fileno=stream)
    loop.serve(
        connection,
        Settings(**session),
        account,
        Translators(socket.socket(fileno=line)),
        FileLine(socket.socket(fileno=files)),
        enter,
    )
    # Closing with requests unread would reset the socket, and lose the last event, which says why the session ended.
    with contextlib.suppress(OSError):
        connection.setblocking(True)
        connection.shutdown(socket.SHUT_WR)
        while connection.recv(1 << 16):
            pass


def _translator(line: int, *, confined: bool) -> None:
    _introduce("wp-translator")
    jobs = socket.socket(fileno=line)
    if confined:
        confine.enter(_TRANSLATOR_BYTES)
    build.emit_observer = checks.emit
    process.serve(jobs)


ROLES: dict[str, Callable[..., None]] = {"worker": _worker, "translator": _translator}
