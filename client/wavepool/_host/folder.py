"""The one folder in which device code may name files.

Invariant: a path is resolved, checked to lie in the folder, and then walked from the folder one name at a time
without following links. So a link that appears between the check and the use leads nowhere.
"""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wavepool.errors import InvalidArgument

_NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0)
# Opening a pipe must not block before it can be refused.
_OPEN_FLAGS = _NO_FOLLOW | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


class Folder:
    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        self._root = None if path is None else Path(os.path.realpath(path))
        if self._root and not self._root.is_dir():
            raise InvalidArgument(f"files must name a folder, and {os.fspath(path or '')!r} is not one")

    def open(self, path: bytes, flags: int) -> int:
        with self._locate(path, follow=True) as (folder, name):
            descriptor = os.open(name, flags | _OPEN_FLAGS, 0o666, dir_fd=folder)
        mode = os.fstat(descriptor).st_mode
        if not stat.S_ISREG(mode):
            os.close(descriptor)
            raise OSError(errno.EISDIR if stat.S_ISDIR(mode) else errno.EACCES, "not a regular file")
        return descriptor

    def remove(self, path: bytes) -> None:
        with self._locate(path, follow=False) as (folder, name):
            is_folder = stat.S_ISDIR(os.stat(name, dir_fd=folder, follow_symlinks=False).st_mode)
            (os.rmdir if is_folder else os.unlink)(name, dir_fd=folder)

    def rename(self, old: bytes, new: bytes) -> None:
        with self._locate(old, follow=False) as source, self._locate(new, follow=False) as target:
            os.rename(source[1], target[1], src_dir_fd=source[0], dst_dir_fd=target[0])

    @contextmanager
    def _locate(self, path: bytes, *, follow: bool) -> Iterator[tuple[int | None, str]]:
        """The open folder that holds a file, and the file's name in it. `follow` follows a link at the path's end."""
        if self._root is None:
            raise PermissionError(errno.EACCES, "the session has no folder of files")
        if not path:
            raise FileNotFoundError(errno.ENOENT, "the path is empty")
        given = self._root / os.fsdecode(path)
        if follow or given.name == os.pardir:
            real = Path(os.path.realpath(given))
        else:
            real = Path(os.path.realpath(given.parent), given.name)
        if self._root not in real.parents:
            raise PermissionError(errno.EACCES, "the path leaves the session's folder")
        if os.open not in os.supports_dir_fd:  # Windows
            yield None, str(real)
            return
        *folders, name = real.relative_to(self._root).parts
        descriptor = os.open(self._root, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for folder in folders:
                inner = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | _NO_FOLLOW, dir_fd=descriptor)
                os.close(descriptor)
                descriptor = inner
            yield descriptor, name
        finally:
            os.close(descriptor)
