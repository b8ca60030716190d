"""The private server that a process uses when it is given no URL.

Invariant: this process alone holds the writing end of the server's stdin, and the server ends when that closes, so it
cannot outlive its owner. Its socket is in Linux's abstract namespace, which leaves no file, and it takes only a token
made here.
"""

import atexit
import contextlib
import hashlib
import json
import os
import subprocess
import sys
import threading

from wavepool.errors import ConnectionLost, InvalidArgument

_EXIT_SECONDS = 5


class _Server:
    def __init__(self, variables: dict[str, str]) -> None:
        if sys.platform != "linux":
            raise ConnectionLost("the embedded server needs Linux: set WAVEPOOL_URL to a server that runs there")
        self.variables = variables
        self.target = f"unix-abstract:wavepool-{os.urandom(16).hex()}"
        self.token = os.urandom(32).hex()
        self._ready = False
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "wavepool_server.gateway.start"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            process_group=0,  # Ctrl-C is for the owner, which may catch it and go on
        )
        assert self.process.stdin and self.process.stdout
        self._lifeline, self._reports = self.process.stdin, self.process.stdout
        with contextlib.suppress(BrokenPipeError):
            self._lifeline.write(f"{self.target} {hashlib.sha256(self.token.encode()).hexdigest()}\n".encode())

    def wait_until_ready(self) -> None:
        while not self._ready:
            line = self._reports.readline()
            if line and not line.startswith(b'{"error"'):
                continue  # something that Python's start-up printed
            if line and json.loads(line)["error"] is None:
                self._ready = True
                return
            self.stop()
            if line:
                raise InvalidArgument(f"the embedded server cannot start: {json.loads(line)['error']}")
            raise ConnectionLost(f"the embedded server exited with status {self.process.returncode} as it started")

    def let_go(self) -> None:
        self._lifeline.close()
        self._reports.close()

    def stop(self) -> None:
        self.let_go()
        try:
            self.process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


_lock = threading.Lock()
_current: _Server | None = None
_retired: list[_Server] = []


def prestart() -> None:
    """Starts the server without waiting for it."""
    with _lock:
        _server()


def endpoint() -> tuple[str, str]:
    """The gRPC target and bearer token of this process's server, once it listens."""
    with _lock:
        server = _server()
        server.wait_until_ready()
        return server.target, server.token


def _server() -> _Server:
    """A server reads its settings once, so a change of WAVEPOOL_* variables needs a new one."""
    global _current
    variables = {name: value for name, value in os.environ.items() if name.startswith("WAVEPOOL_")}
    if _current and (_current.variables != variables or _current.process.poll() is not None):
        _current.process.terminate()  # it drains: open sessions go on
        _retired.append(_current)
        _current = None
    for server in [each for each in _retired if each.process.poll() is not None]:
        server.let_go()
        _retired.remove(server)
    _current = _current or _Server(variables)
    return _current


def _take_all() -> list[_Server]:
    global _current
    servers = [*_retired, *([_current] if _current else [])]
    _current = None
    _retired.clear()
    return servers


@atexit.register
def _stop_all() -> None:
    for server in _take_all():
        server.stop()


def _disown() -> None:
    """A forked child must not keep its parent's server alive, and starts its own if it needs one."""
    global _lock
    _lock = threading.Lock()
    for server in _take_all():
        server.let_go()
        server.process.poll()  # finds that it is no child of ours, so that nothing warns of it later


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)
