"""Writes what device code printed."""

import codecs
import sys
import warnings
from typing import TextIO

from wavepool._terminal import escape_controls


class DeviceOutput:
    """With no stream of its own it follows the process's, whatever that is at the time."""

    def __init__(self, stream: TextIO | None, name: str) -> None:
        self._stream = stream
        self._name = name
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="backslashreplace")

    def write(self, data: bytes, *, final: bool = False) -> None:
        if final and not self._decoder.getstate()[0]:
            return
        try:
            self._write(getattr(sys, self._name) if self._stream is None else self._stream, data, final)
        except Exception as error:  # this runs in the session's reader, which must go on
            warnings.warn(f"device output to {self._name} was lost: {error!r}", RuntimeWarning, stacklevel=1)

    def _write(self, stream: TextIO, data: bytes, final: bool) -> None:
        terminal = hasattr(stream, "isatty") and stream.isatty()
        if self._stream is None and not terminal and hasattr(stream, "buffer"):
            stream.flush()
            stream.buffer.write(data)  # a file or pipe gets the very bytes, as from a program on the host
        else:
            text = self._decoder.decode(data, final)
            stream.write(escape_controls(text) if terminal else text)
        if hasattr(stream, "flush"):
            stream.flush()
