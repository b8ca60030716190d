"""What becomes of a finding: it is suppressed, or collected, or it stops its dispatch."""

import fnmatch
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wavepool.errors import Hazard, InvalidArgument

_MAX_SUPPRESSIONS, _MAX_SUPPRESSION_LENGTH, _MAX_FINDINGS = 1000, 500, 1000
# The kernels with which AMD's HIP runtime copies and fills. What they do wrong is not the program's to mend.
RUNTIME_KERNELS = "__amd_rocclr_*"


class Suppression(NamedTuple):
    """`[CHECKER:]KERNEL` or `[CHECKER:]FILE:LINE`. Names may have wildcards."""

    checker: str | None
    pattern: str
    line: int | None

    @classmethod
    def parse(cls, text: str, checkers: Iterable[str]) -> "Suppression":
        checker, _, rest = text.partition(":")
        known = checker in checkers and not rest.startswith(":")
        found = re.fullmatch(r"(.+?)(?::(\d{1,9}))?", rest if known else text)
        if not found or len(text) > _MAX_SUPPRESSION_LENGTH:
            raise InvalidArgument(f"{text[:100]!r} is no suppression: give [CHECKER:]KERNEL or [CHECKER:]FILE:LINE")
        return cls(checker if known else None, found[1], int(found[2]) if found[2] else None)

    def covers(self, hazard: Hazard, lines: Sequence[tuple[str, int]]) -> bool:
        if self.checker not in (None, hazard.kind):
            return False
        if self.line is not None:
            return any(
                line == self.line and fnmatch.fnmatchcase(f"/{file}", f"*/{self.pattern}") for file, line in lines
            )
        whole = hazard.kernel or ""
        bare = re.sub(r"^void |\(.*", "", whole)
        return any(fnmatch.fnmatchcase(name, self.pattern) for name in (whole, bare, bare.partition("<")[0]))


class Findings:
    def __init__(self, suppress: Sequence[str], checkers: Iterable[str], *, keep_going: bool) -> None:
        if len(suppress) > _MAX_SUPPRESSIONS:
            raise InvalidArgument(f"a session takes {_MAX_SUPPRESSIONS:,} suppressions at most, not {len(suppress):,}")
        self._suppressions = [Suppression.parse(text, checkers) for text in (*suppress, RUNTIME_KERNELS)]
        self._keep_going = keep_going
        self._places: set[object] = set()
        self.unread: list[Hazard] = []
        self.dropped = 0

    def stops(self, hazard: Hazard, lines: Sequence[tuple[str, int]] = (), *, may_stop: bool = True) -> bool:
        """Takes a finding. `lines` are all that led to it, inlined calls included."""
        if any(each.covers(hazard, [*hazard.sources, *lines]) for each in self._suppressions):
            return False
        if may_stop and not self._keep_going:
            return True
        place = (hazard.kind, frozenset(hazard.sources) or (hazard.kernel, hazard.pc, hazard.pc or str(hazard)))
        if place not in self._places:
            if len(self._places) < _MAX_FINDINGS:
                self._places.add(place)
                self.unread.append(hazard)
            else:
                self.dropped += 1
        return False
