"""Bearer tokens. The file holds only their SHA-256 digests, which suffices since a token is 256 random bits."""

import contextlib
import dataclasses
import fcntl
import hashlib
import itertools
import os
import re
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from wavepool_server import logs, settings
from wavepool_server.settings import SettingsError

GRACE_SECONDS = 5.0
"""How long a token outlives a change that an editor's unfinished write could explain."""

_MAX_NAME_LENGTH = 128
_FINISHED_NS = 10**9  # writing sets mtime and ctime alike, so a file whose mtime is this much older is finished


@dataclasses.dataclass(frozen=True)
class Token:
    name: str
    digest: str
    admin: bool = False
    limits: Mapping[str, Any] = dataclasses.field(default_factory=dict)


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def read(file: Path) -> list[Token]:
    document = settings.read_toml(file)
    entries = document.pop("tokens", {})
    if document or not isinstance(entries, dict):
        raise SettingsError(f"{file} is not a token file: it should hold only a version and a [tokens] table")
    tokens = []
    for name, entry in entries.items():
        origin = f"{file}: token {name!r}"
        digest = entry.pop("sha256", None) if isinstance(entry, dict) else None
        if not isinstance(digest, str) or not re.fullmatch("[0-9a-fA-F]{64}", digest):
            raise SettingsError(f"{origin} needs a sha256 of 64 hexadecimal digits")
        admin = entry.pop("admin", False)
        if not isinstance(admin, bool):
            raise SettingsError(f"{origin}: admin must be true or false")
        tokens.append(Token(name, digest.lower(), admin, settings.parse_table(entry, settings.LIMITS, origin)))
    return tokens


def add(file: Path, name: str, *, admin: bool = False, limits: Mapping[str, str] | None = None) -> str:
    """Stores a new token's digest, and returns the token."""
    import tomlkit

    if not 0 < len(name) <= _MAX_NAME_LENGTH or not name.isprintable():
        raise SettingsError(f"a token's name must be 1 to {_MAX_NAME_LENGTH} printable characters")
    settings.parse_table(limits or {}, settings.LIMITS, "--limit")
    secret = "wp_" + secrets.token_urlsafe(32)
    entry = tomlkit.inline_table()
    entry.update({"sha256": digest_of(secret), **({"admin": True} if admin else {}), **(limits or {})})
    with _editing(file) as entries:
        if name in entries:
            raise SettingsError(f"{file} already has a token named {name!r}; revoke it first to replace it")
        entries[name] = entry
    return secret


def revoke(file: Path, name: str) -> None:
    with _editing(file) as entries:
        if name not in entries:
            raise SettingsError(f"{file} has no token named {name!r}")
        del entries[name]


@contextlib.contextmanager
def _editing(file: Path) -> Iterator[Any]:
    """Yields the file's table of tokens, then replaces the file in one step, keeping its comments, owner and mode."""
    import tomlkit

    file = file.resolve()
    file.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        folder = os.open(file.parent, os.O_RDONLY)
        stack.callback(os.close, folder)
        fcntl.flock(folder, fcntl.LOCK_EX)  # or one of two edits at once would be lost
        before = file.stat() if file.exists() else None
        if before:
            read(file)
        document = tomlkit.parse(file.read_text(encoding="utf-8-sig") if before else "")
        document.setdefault("version", settings.FORMAT_VERSION)
        yield document.setdefault("tokens", tomlkit.table())

        descriptor, draft = tempfile.mkstemp(dir=file.parent, prefix=f".{file.name}.")
        stack.callback(Path(draft).unlink, missing_ok=True)
        with open(descriptor, "w", encoding="utf-8") as stream:
            stream.write(tomlkit.dumps(document))
            stream.flush()
            os.fsync(descriptor)
        if before:
            os.chmod(draft, before.st_mode)
            with contextlib.suppress(PermissionError):
                os.chown(draft, before.st_uid, before.st_gid)
        written = os.stat(draft)
        os.utime(draft, ns=(written.st_atime_ns, written.st_mtime_ns - _FINISHED_NS))
        os.replace(draft, file)


class Keyring:
    """Who may connect, when that never changes."""

    def __init__(self, *tokens: Token) -> None:
        self._tokens = {token.digest: token for token in tokens}

    def refresh(self) -> None:
        """Takes in any change."""

    def find(self, digest: str) -> Token | None:
        return self._tokens.get(digest)

    def revoked(self, digest: str) -> bool:
        """Whether the token's sessions must end."""
        return self.find(digest) is None


class OpenDoor(Keyring):
    """With no token file, all clients are one tenant."""

    def find(self, digest: str) -> Token:
        return Token("anonymous", "", admin=True)


class _Stamp(NamedTuple):
    inode: int
    size: int
    modified: int
    changed: int


class TokenFile(Keyring):
    """Follows a file. While it is malformed the last good version holds; while it is missing nobody gets in.

    An editor that saves leaves the file missing, empty or cut short for a moment. That can lose only the last tokens,
    so those are kept for GRACE_SECONDS, and any other removal counts at once.
    """

    def __init__(self, file: Path, clock: Callable[[], float] = time.monotonic) -> None:
        self._file = file
        self._clock = clock
        self._stamp = self._current_stamp()
        self._expiries: dict[str, float] = {}  # of the tokens that are no longer in the file
        super().__init__(*read(file))

    def find(self, digest: str) -> Token | None:
        return super().find(digest) if self._stamp else None

    def revoked(self, digest: str) -> bool:
        return digest not in self._tokens

    def refresh(self) -> None:
        if (stamp := self._current_stamp()) != self._stamp:
            self._stamp = stamp
            try:
                self._replace(read(self._file) if stamp else [])
            except SettingsError as error:
                logs.error("token file not reloaded", reason=str(error))
            else:
                logs.info("token file reloaded", tokens=len(self._tokens) - len(self._expiries))
        for digest in [digest for digest, expiry in self._expiries.items() if expiry <= self._clock()]:
            del self._expiries[digest], self._tokens[digest]

    def _replace(self, listed: list[Token]) -> None:
        tokens, names = {token.digest: token for token in listed}, {token.name for token in listed}
        finished = self._stamp and self._stamp.changed - self._stamp.modified >= _FINISHED_NS
        cut_off = itertools.takewhile(
            lambda token: not finished and token.digest not in tokens and token.name not in names,
            reversed(self._tokens.values()),
        )
        kept = {token.digest: token for token in reversed(list(cut_off))}
        self._expiries = {digest: self._expiries.get(digest, self._clock() + GRACE_SECONDS) for digest in kept}
        self._tokens = tokens | kept

    def _current_stamp(self) -> _Stamp | None:
        try:
            status = self._file.stat()
        except OSError:
            return None
        return _Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
