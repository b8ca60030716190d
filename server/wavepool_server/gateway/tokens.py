"""Bearer tokens. The file holds only their SHA-256 digests, which suffices since a token is 256 random bits."""

import contextlib
import dataclasses
import fcntl
import hashlib
import os
import re
import secrets
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from wavepool_server import logs, settings
from wavepool_server.settings import SettingsError

_MAX_NAME_LENGTH = 128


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
        os.replace(draft, file)


class Keyring:
    """Who may connect, when that never changes."""

    def __init__(self, *tokens: Token) -> None:
        self._tokens = {token.digest: token for token in tokens}

    def refresh(self) -> None:
        """Takes in any change."""

    def find(self, digest: str) -> Token | None:
        return self._tokens.get(digest)


class OpenDoor(Keyring):
    """With no token file, all clients are one tenant."""

    def find(self, digest: str) -> Token:
        return Token("anonymous", "", admin=True)


class TokenFile(Keyring):
    """Follows a file. While it is malformed the last good version holds; while it is missing nobody gets in."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._stamp = self._current_stamp()
        super().__init__(*read(file))

    def refresh(self) -> None:
        stamp = self._current_stamp()
        if stamp == self._stamp:
            return
        self._stamp = stamp
        try:
            self._tokens = {token.digest: token for token in read(self._file)} if stamp else {}
        except SettingsError as error:
            logs.error("token file not reloaded", reason=str(error))
        else:
            logs.info("token file reloaded", tokens=len(self._tokens))

    def _current_stamp(self) -> tuple[int, ...] | None:
        try:
            status = self._file.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
