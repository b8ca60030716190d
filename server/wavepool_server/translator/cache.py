"""Translated code, kept in memory and on disk.

Invariant: a file appears whole or not at all, and carries a digest of its key and contents, so servers can share a
folder without locks and a damaged file is only a miss. Each of 256 subfolders is held to its share of the limit,
least recently used first, so that bounding the size never means listing the whole cache.
"""

import contextlib
import hashlib
import os
from collections import OrderedDict
from pathlib import Path

from wavepool_server import logs

_SHARDS = 256
_DIGEST_BYTES = 32
_MEMORY_BYTES = 32 << 20


class CodeCache:
    def __init__(self, folder: Path, limit_bytes: int, fingerprint: bytes) -> None:
        self._fingerprint = hashlib.sha256(fingerprint).digest()
        self._shard_bytes = limit_bytes // _SHARDS
        self._recent: OrderedDict[str, bytes] = OrderedDict()
        self._recent_bytes = 0
        self._warned = False
        self._root = self._claim(folder / "code-v1") if limit_bytes else None

    def key(self, job: bytes) -> str:
        return hashlib.sha256(self._fingerprint + job).hexdigest()

    def get(self, key: str) -> bytes | None:
        if key in self._recent:
            self._recent.move_to_end(key)
            return self._recent[key]
        if self._root is None:
            return None
        try:
            with open(f"{self._root}/{key[:2]}/{key}", "rb", buffering=0) as file:
                stored = file.read()
                with contextlib.suppress(OSError):  # a read-only cache still serves
                    os.utime(file.fileno())
        except OSError:
            return None
        code = stored[_DIGEST_BYTES:]
        if stored[:_DIGEST_BYTES] != _digest(key, code):
            return None
        self.remember(key, code)
        return code

    def put(self, key: str, code: bytes) -> None:
        self.remember(key, code)
        room = self._shard_bytes - _DIGEST_BYTES - len(code)
        if self._root is None or room < 0:
            return
        shard = self._root / key[:2]
        draft = shard / f"{key}.{os.urandom(4).hex()}"
        try:
            shard.mkdir(exist_ok=True)
            _trim(shard, room)
            draft.write_bytes(_digest(key, code) + code)
            draft.replace(shard / key)
        except FileNotFoundError:  # another server trimmed the draft, or somebody emptied the cache
            self._root = self._claim(self._root)
        except OSError as error:
            with contextlib.suppress(OSError):
                draft.unlink()
            self._warn(shard, str(error))

    def remember(self, key: str, code: bytes) -> None:
        """Keeps it in memory only."""
        self._recent_bytes += len(code) - len(self._recent.pop(key, b""))
        self._recent[key] = code
        while self._recent_bytes > _MEMORY_BYTES:
            self._recent_bytes -= len(self._recent.popitem(last=False)[1])

    def _claim(self, root: Path) -> Path | None:
        """Its files are run as host code, so only a folder that nobody else can write to will do."""
        try:
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            status = root.stat()
        except OSError as error:
            self._warn(root, str(error))
            return None
        if status.st_uid != os.geteuid() or status.st_mode & 0o002:
            self._warn(root, "another user can write to it")
            return None
        return root

    def _warn(self, folder: Path, reason: str) -> None:
        if not self._warned:
            logs.warning("translated code is not being kept on disk", folder=folder, reason=reason)
        self._warned = True


def _digest(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


def _trim(shard: Path, room: int) -> None:
    """Keeps the most recently used files that fit in `room` bytes."""
    files = []
    for entry in os.scandir(shard):
        with contextlib.suppress(FileNotFoundError):
            status = entry.stat()
            files.append((status.st_mtime_ns, status.st_size, entry.path))
    for _, size, name in sorted(files, reverse=True):
        room -= size
        if room < 0:
            Path(name).unlink(missing_ok=True)
