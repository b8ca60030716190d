"""Starts the fork server. This comes before the gateway imports gRPC, so that the two load side by side."""

import os
import socket
import subprocess
import sys
from typing import NamedTuple

# Workers run tenants' code, so they get none of the server's environment that could hold a secret.
_KEPT = ("PATH", "HOME", "LANG", "LC_", "LD_", "PYTHON", "OPENBLAS_", "MALLOC_", "WAVEPOOL_")


class Launched(NamedTuple):
    process: subprocess.Popen[bytes]
    line: socket.socket


def launch(confined: bool) -> Launched:
    environment = {name: value for name, value in os.environ.items() if name.startswith(_KEPT)}
    environment.pop("WAVEPOOL_TOKEN", None)
    environment["OPENBLAS_NUM_THREADS"] = "1"
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        arguments = [str(theirs.fileno()), "confined" if confined else "unconfined"]
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "wavepool_server.worker.forkserver", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            env=environment,
        )
    ours.setblocking(False)
    return Launched(process, ours)
