"""C's streams, for device code: standard input, and files in the session's folder."""

import errno
import io
import itertools
import os
import re
import sys
from typing import IO, cast

from wavepool._host.folder import Folder
from wavepool.v1.session_pb2 import HostCall, HostResult

STDIN = 1
MAX_OPEN_FILES = 256
_EOF = -1
_CHUNK_BYTES = 64 << 10
_MODES = {b"r": 0, b"w": os.O_CREAT | os.O_TRUNC, b"a": os.O_CREAT | os.O_APPEND}
# Operations whose result on failure is 0 rather than EOF.
_COUNTING = (HostCall.OPEN, HostCall.READ, HostCall.READ_LINE, HostCall.WRITE, HostCall.AT_END)


class _Stream:
    """Reads ahead, and writes straight through, so that a file is complete whenever a dispatch has ended."""

    def __init__(self, source: IO[str] | IO[bytes] | None) -> None:
        self.source = cast(IO[bytes], source)  # only standard input, which is only read, may be text or None
        self.ahead = bytearray()
        self.at_end = self.failed = False

    def read(self, size: int, *, line: bool) -> bytes:
        searched = 0
        while True:
            if line and (newline := self.ahead.find(b"\n", searched, size)) >= 0:
                size = newline + 1
            searched = len(self.ahead)
            if searched >= size or self.at_end:
                break
            more = self._more()
            self.ahead += more
            self.at_end = not more
        data = bytes(self.ahead[:size])
        del self.ahead[:size]
        return data

    def write(self, data: bytes) -> int:
        if self.ahead:
            self.seek(0, os.SEEK_CUR)
        rest = memoryview(data)
        while rest:
            rest = rest[self.source.write(rest) :]
        return len(data)

    def seek(self, offset: int, whence: int) -> None:
        if whence > os.SEEK_END:
            raise OSError(errno.EINVAL, "whence")
        self.source.seek(offset - len(self.ahead) if whence == os.SEEK_CUR else offset, whence)
        self.ahead.clear()
        self.at_end = False

    def tell(self) -> int:
        return self.source.tell() - len(self.ahead)

    def unread(self, character: int) -> int:
        if character == _EOF:
            return _EOF
        self.ahead.insert(0, character % 256)
        self.at_end = False
        return character % 256

    def _more(self) -> bytes:
        return self.source.read(_CHUNK_BYTES)


class _Input(_Stream):
    """Standard input: the stream that the user gave, text or binary, or else the process's."""

    def write(self, data: bytes) -> int:
        raise OSError(errno.EBADF, "standard input cannot be written")

    def seek(self, offset: int, whence: int) -> None:
        raise OSError(errno.ESPIPE, "standard input has no position")

    def tell(self) -> int:
        raise OSError(errno.ESPIPE, "standard input has no position")

    def _more(self) -> bytes:
        source = self.source
        if source is None:
            # Unbuffered, because a thread blocked inside a buffered stream makes Python abort when it exits.
            source = getattr(sys.stdin, "buffer", sys.stdin)
            if isinstance(source, io.BufferedReader):
                return source.raw.read(_CHUNK_BYTES) or b""
        more = source.readline(_CHUNK_BYTES) if source else b""
        return more.encode(errors="surrogateescape") if isinstance(more, str) else more


class Files:
    def __init__(self, folder: str | os.PathLike[str] | None, stdin: IO[str] | IO[bytes] | None) -> None:
        self._folder = Folder(folder)
        self._streams: dict[int, _Stream] = {STDIN: _Input(stdin)}
        self._handles = itertools.count(4, 4)

    def do(self, call: HostCall) -> HostResult:
        """Carry out a call. As in C, a failure is a result."""
        try:
            outcome = self._do(call)
        except OSError as error:
            if call.handle in self._streams and call.operation in _COUNTING:
                self._streams[call.handle].failed = True
            return HostResult(value=0 if call.operation in _COUNTING else _EOF, error_number=error.errno or errno.EBADF)
        return HostResult(value=len(outcome), data=outcome) if isinstance(outcome, bytes) else HostResult(value=outcome)

    def close(self) -> None:
        for handle in list(self._streams):
            self._close(handle)

    def _do(self, call: HostCall) -> int | bytes:
        match call.operation:
            case HostCall.OPEN:
                return self._open(call.data, call.detail)
            case HostCall.REMOVE:
                self._folder.remove(call.data)
                return 0
            case HostCall.RENAME:
                self._folder.rename(call.data, call.detail)
                return 0
            case HostCall.FLUSH if not call.handle:
                return 0
        stream = self._streams.get(call.handle)
        if stream is None:
            raise OSError(errno.EBADF, "not an open stream")
        match call.operation:
            case HostCall.READ | HostCall.READ_LINE:
                return stream.read(min(max(call.number, 0), 1 << 20), line=call.operation == HostCall.READ_LINE)
            case HostCall.WRITE:
                return stream.write(call.data)
            case HostCall.TELL:
                return stream.tell()
            case HostCall.UNREAD:
                return stream.unread(call.number)
            case HostCall.AT_END:
                return int(stream.at_end)
            case HostCall.HAS_ERROR:
                return int(stream.failed)
            case HostCall.CLEAR_ERROR:
                stream.at_end = stream.failed = False
            case HostCall.SEEK:
                stream.seek(call.number, call.whence)
            case HostCall.CLOSE:
                self._close(call.handle)
            case HostCall.FLUSH:
                pass
            case _:
                raise ValueError(f"the server asked for operation {call.operation}, which this client does not know")
        return 0

    def _open(self, path: bytes, mode: bytes) -> int:
        if not re.fullmatch(rb"[rwa][+btxe]*", mode):
            raise OSError(errno.EINVAL, "not a mode of fopen")
        if len(self._streams) > MAX_OPEN_FILES:
            raise OSError(errno.EMFILE, "too many open files")
        access, style = (
            (os.O_RDWR, "r+") if b"+" in mode else (os.O_RDONLY, "r") if mode[:1] == b"r" else (os.O_WRONLY, "w")
        )
        file = io.FileIO(self._folder.open(path, access | _MODES[mode[:1]] | os.O_EXCL * (b"x" in mode)), style)
        if mode[:1] == b"a" and b"+" not in mode:
            file.seek(0, os.SEEK_END)
        handle = next(self._handles)
        self._streams[handle] = _Stream(file)
        return handle

    def _close(self, handle: int) -> None:
        stream = self._streams.pop(handle, None)
        if stream and handle != STDIN:
            stream.source.close()
