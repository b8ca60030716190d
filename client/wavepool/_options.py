"""The options of a session, stated once.

An entry of `Options` is a keyword of `connect` and `aio.connect`, and of pytest's `wavepool` mark. With a `Flag` it is
also `--NAME` of `wavepool run` and `wavepool exec`, and `--wavepool-NAME` of pytest. If the protocol's `Open` has a
field of the same name, the server gets its value. Otherwise the session reads it from `Context.options`.
"""

import os
from collections.abc import Iterable
from typing import IO, Annotated, Literal, NamedTuple, TextIO, TypedDict, get_type_hints

from wavepool._reports.collected import Reports

# What the user gets who names no target, and who names `all`.
DEFAULT_TARGET = "gfx942"
COMMON_TARGETS = ("gfx90a", DEFAULT_TARGET, "gfx1030", "gfx1100")

_CHECKERS = (
    "race, global-race, uninit, global-uninit, bounds, divergence, waitcnt, wait-states, fence, nan, leak or all"
)

Path = str | os.PathLike[str]
Pem = Path | bytes | None
"""The path of a PEM file, or its contents."""


class Flag(NamedTuple):
    """How an option is given on a command line."""

    kind: Literal["switch", "integer", "text", "names", "file", "folder"]
    """`names` may be repeated, and have commas between them. A `file` is written; a `folder` must exist."""
    help: str
    in_pytest: bool = True
    """Each test has a session of its own, so a file that a session overwrites is of no use there."""

    @property
    def metavar(self) -> str:
        return {"integer": "N", "names": "NAME[,NAME]"}.get(self.kind, self.kind.upper())


class Options(TypedDict, total=False):
    token: str | None
    """By default $WAVEPOOL_TOKEN."""
    ca: Pem
    """For `grpcs://`: the server's authority. By default $WAVEPOOL_CA."""
    cert: Pem
    """For `grpcs://`: this client's certificate. By default $WAVEPOOL_CERT."""
    key: Pem
    """The key of `cert`. By default $WAVEPOOL_KEY."""
    stdin: IO[str] | IO[bytes] | None
    stdout: TextIO | None
    stderr: TextIO | None
    """The streams of device code. By default those of the process."""
    deadlock_after: float | None
    """Seconds after which a wait that nothing can end raises Deadlock: 5 by default, and None for never."""
    devices: int | None
    """How many agents of each target the session has. By default the server's choice."""
    progress: bool | None
    """Show long runs and transfers on stderr. By default, if it is a terminal."""
    files: Annotated[Path | None, Flag("folder", "The one folder in which device code may open files.")]
    check: Annotated[Iterable[str], Flag("names", f"Checkers to run: {_CHECKERS}.")]
    keep_going: Annotated[bool, Flag("switch", "Collect the checkers' findings rather than stop at the first.")]
    sarif: Annotated[Path | None, Flag("file", "Collect the checkers' findings, and write them as SARIF.")]
    suppress: Annotated[Iterable[str], Flag("names", "Findings to ignore: [CHECKER:]KERNEL or [CHECKER:]FILE:LINE.")]
    seed: Annotated[int | None, Flag("integer", "Shuffle the order of waves, the same way for the same seed.")]
    lds_out_of_range: Annotated[
        Literal["fault", "zero"],
        Flag("text", "What an access beyond LDS does: fault, or zero to read zeros and drop writes as hardware does."),
    ]
    trace: Annotated[Path | None, Flag("file", "Write a timeline for Perfetto.", in_pytest=False)]
    profile: Annotated[bool, Flag("switch", "Print each kernel's instruction mix and hottest lines at the end.")]
    debug: bool | Literal["post-mortem"]
    """Have `session.debugger`, and stop waves at faults and findings; or just keep their waves to be looked at."""
    profile_html: Annotated[Path | None, Flag("file", "Write the profile as a page.", in_pytest=False)]
    coverage: Annotated[Path | None, Flag("file", "Write line and branch coverage of device code as LCOV.")]
    reports: Reports | None
    """For tools that open many sessions: gathers what `sarif`, `coverage` and `profile_html` would have written."""


def flags() -> dict[str, Flag]:
    hints = get_type_hints(Options, include_extras=True)
    return {name: flag for name, hint in hints.items() for flag in getattr(hint, "__metadata__", ())}


def check_keywords(options: Options) -> None:
    for name in options:
        if name not in Options.__annotations__:
            raise TypeError(f"connect() got an unexpected keyword argument {name!r}")


def split_names(groups: str | Iterable[str]) -> list[str]:
    """The distinct names in texts such as "race,fence"."""
    groups = [groups] if isinstance(groups, str) else groups
    return list(dict.fromkeys(name.strip() for group in groups for name in str(group).split(",") if name.strip()))
