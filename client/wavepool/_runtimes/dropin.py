"""What the launcher needs to know of a library that stands in for one of ROCm's."""

from collections.abc import Callable, MutableMapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from wavepool._runtimes.helper import Helper
from wavepool._runtimes.process import Process, Thread

Environment = MutableMapping[str, str]


@dataclass(frozen=True)
class Options:
    target: str | None = None
    devices: int = 1
    deadlock_after: float | None = 5.0
    session: dict[str, Any] = field(default_factory=dict)
    """Further keywords for `connect`."""


class Attachment(Protocol):
    """A library's state for one process of the program."""

    def answer(self, thread: Thread, name: str, arguments: list[int], /) -> int:
        """Carry out a forwarded call. Each of the program's threads calls this from a thread of its own."""

    def close(self) -> None:
        """The process has ended, or the launcher is about to. May be called twice."""


@dataclass(frozen=True)
class DropIn:
    name: str
    """What its shim passes to `link_attach`."""
    install: Callable[[Path, Environment], None]
    """Puts its files in a private folder, which is on LD_LIBRARY_PATH, and adjusts the program's environment."""
    attach: Callable[[Process, Helper, Callable[[], Options]], Attachment]
    """The last argument gives the options for a new session, and is called once for each."""


def prepend(environment: Environment, name: str, value: object) -> None:
    """Put a value at the head of a list that colons separate."""
    environment[name] = f"{value}:{environment[name]}" if environment.get(name) else str(value)
