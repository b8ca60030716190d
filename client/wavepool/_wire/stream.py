"""The gRPC stream of a session, as messages of bytes."""

import ctypes
import os
from collections.abc import Iterator
from typing import Protocol

from wavepool._wire import channel
from wavepool.errors import Error

_METHOD = "/wavepool.v1.SessionService/Session"


class Broken(Exception):
    """A stream ended other than in good order."""

    def __init__(self, error: Error, retry_seconds: float) -> None:
        super().__init__(error, retry_seconds)
        self.error = error
        self.retry_seconds = retry_seconds
        """If it was turned away, how long to try for another replica."""


class Stream(Protocol):
    def responses(self) -> Iterator[bytes]:
        """May raise Broken. Once it has ended, the stream holds nothing."""

    def cancel(self) -> None: ...

    def disown(self) -> None:
        """In a forked child: leaves the stream to the parent."""


class GrpcStream:
    def __init__(self, route: channel.Route, requests: Iterator[bytes]) -> None:
        self._route = route
        self._owner = os.getpid()
        self._channel = route.open()
        self._call = self._channel.stream_stream(_METHOD)(requests, metadata=route.metadata)

    def responses(self) -> Iterator[bytes]:
        import grpc

        try:
            yield from self._call
        except grpc.RpcError as failure:
            raise Broken(channel.translate(failure, self._route.name), channel.retry_seconds(failure)) from None
        finally:
            if self._owner == os.getpid():
                self._channel.close()

    def cancel(self) -> None:
        self._call.cancel()

    def disown(self) -> None:
        # Never finalised, not even at exit: gRPC would cancel the call, on the socket that the parent still uses.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))
