"""Runs a server in this process: a shared one for `wavepool serve`, or, as a program, a client's embedded one."""

import contextlib
import ctypes
import dataclasses
import json
import logging
import os
import resource
import sys
from collections.abc import Callable

from wavepool_server import logs, settings
from wavepool_server.gateway import tokens
from wavepool_server.gateway.launch import launch
from wavepool_server.settings import Settings, SettingsError

_YEAR = 365 * 86400.0
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def shared(chosen: Settings) -> None:
    keyring = tokens.TokenFile(chosen.tokens) if chosen.tokens else tokens.OpenDoor()
    _run(chosen, keyring, lambda address: print(f"listening on {address}", flush=True))


def embedded() -> None:
    """Reads an address and a token's digest from stdin, reports on stdout, and ends when stdin does."""

    def report(error: str | None) -> None:
        with contextlib.suppress(BrokenPipeError):
            os.write(sys.stdout.fileno(), json.dumps({"error": error}).encode() + b"\n")

    greeting = sys.stdin.readline().split()
    if not greeting:
        return
    address, digest = greeting
    # The only tenant is the owner, who may sit in a debugger for as long as it likes.
    memory = max(Settings.session_memory, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    defaults = Settings(
        confine=False,
        log_level="error",
        session_memory=memory,
        token_memory=max(memory, Settings.token_memory),
        object_size=4 << 30,
        **dict.fromkeys(("session_cpu", "token_cpu", "idle_timeout", "heartbeat_timeout"), _YEAR),  # type: ignore[arg-type]
    )
    try:
        private = dataclasses.replace(
            settings.load({}, os.environ, defaults),
            listen=address,
            tokens=None,
            tls_cert=None,
            tls_key=None,
            tls_client_ca=None,
            metrics=None,
            drain_timeout=_YEAR,
        )
        _run(
            private,
            tokens.Keyring(tokens.Token("owner", digest, admin=True)),
            lambda _: report(None),
            sys.stdin.fileno(),
        )
    except SettingsError as error:
        report(str(error))


def _run(
    chosen: Settings, keyring: tokens.Keyring, announce: Callable[[str], None], lifeline: int | None = None
) -> None:
    launched = launch(chosen.confine)
    logs.configure(chosen.log_level)
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        # Keep the pages of one large message for the next, rather than fault them in afresh.
        mallopt(_M_MMAP_THRESHOLD, 8 << 20)
        mallopt(_M_TRIM_THRESHOLD, 32 << 20)
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # its lines are not JSON
    os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
    os.environ["OPENBLAS_NUM_THREADS"] = "1"

    import uvloop

    from wavepool_server.gateway.server import serve

    uvloop.run(serve(chosen, keyring, launched, announce, lifeline))


if __name__ == "__main__":
    embedded()
    logging.shutdown()
    os._exit(0)  # the owner is waiting, and there is nothing left to tidy
