"""A session's stream for a forked child, by way of a fresh process.

gRPC's threads and locks do not survive a fork: a child that calls into what it inherited may hang or abort. So if
gRPC had been loaded before the fork, the child leaves it alone, and has this module, run as a program, speak for it.

The relay's stdin carries the route and then the requests. Its stdout carries the responses, and then None or `Broken`.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from typing import IO

from wavepool._wire.channel import Route
from wavepool._wire.stream import Broken, GrpcStream, Stream
from wavepool.errors import ConnectionLost

_LINGER_SECONDS = 5  # for the server to end the session, once there are no more requests
_grpc_is_inherited = False


def open_stream(route: Route, requests: Iterator[bytes]) -> Stream:
    return _RelayedStream(route, requests) if _grpc_is_inherited else GrpcStream(route, requests)


class _RelayedStream:
    def __init__(self, route: Route, requests: Iterator[bytes]) -> None:
        command = [sys.executable, "-P", "-m", __name__]
        # In a group of its own, since Ctrl-C is for the owner.
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0)
        assert self._process.stdin and self._process.stdout
        self._to_relay, self._from_relay = self._process.stdin, self._process.stdout
        threading.Thread(target=self._send, args=(route, requests), name="wavepool-sender", daemon=True).start()

    def responses(self) -> Iterator[bytes]:
        try:
            while isinstance(message := pickle.load(self._from_relay), bytes):
                yield message
        except (EOFError, pickle.UnpicklingError):
            message = Broken(ConnectionLost("the process that relays this forked process's session has ended"), 0.0)
        finally:
            self._process.kill()
            self._process.wait()
            self._from_relay.close()
        if message:
            raise message

    def cancel(self) -> None:
        self._process.kill()

    def disown(self) -> None:
        # Beneath the file objects, whose locks may be held and whose buffers are the parent's to flush.
        with open(os.devnull, "r+b") as null:
            for pipe in (self._to_relay, self._from_relay):
                if not pipe.closed:
                    os.dup2(null.fileno(), pipe.fileno(), inheritable=False)

    def _send(self, route: Route, requests: Iterator[bytes]) -> None:
        with contextlib.suppress(BrokenPipeError), self._to_relay:
            _write(self._to_relay, route)
            for request in requests:
                _write(self._to_relay, request)


def _write(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _relay() -> None:
    def requests() -> Iterator[bytes]:
        with contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                yield pickle.load(sys.stdin.buffer)
        signal.alarm(_LINGER_SECONDS)

    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        for response in GrpcStream(pickle.load(sys.stdin.buffer), requests()).responses():
            _write(sys.stdout.buffer, response)
        _write(sys.stdout.buffer, None)
    except Broken as ending:
        _write(sys.stdout.buffer, ending)
    os._exit(0)  # a thread is still reading stdin


def _note_fork() -> None:
    global _grpc_is_inherited
    _grpc_is_inherited = "grpc" in sys.modules


if __name__ == "__main__":
    _relay()
elif hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)
