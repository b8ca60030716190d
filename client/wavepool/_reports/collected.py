"""What one session, or many, leave behind when they close: findings, coverage and profiles."""

import os
import re
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from wavepool._reports import sarif
from wavepool._reports.coverage import Coverage
from wavepool.errors import Hazard, InvalidArgument

if TYPE_CHECKING:
    from wavepool._reports.profile import KernelProfile

FILE_OPTIONS = ("sarif", "coverage", "profile_html")


class Reports:
    """A session that is given one adds to it, and leaves the writing to its owner."""

    def __init__(self, options: Mapping[str, object]) -> None:
        """A file that cannot be written is refused now, before any work."""
        self.results: dict[str, sarif.Result] = {}
        """One for each place where something was found."""
        self.coverage = Coverage()
        self.profiles: list[KernelProfile] = []
        self.lock = threading.Lock()
        self._files: dict[str, Path] = {}
        for name in FILE_OPTIONS:
            if (path := options.get(name)) is None:
                continue
            if not isinstance(path, str | os.PathLike):
                raise InvalidArgument(f"{name} must be the path of a file, not {path!r}")
            try:
                with open(path, "a"):
                    self._files[name] = Path(path).absolute()
            except (OSError, ValueError) as error:
                raise InvalidArgument(f"cannot write the {name} file: {error}") from None

    def add_finding(self, hazard: Hazard) -> None:
        place = sorted(hazard.sources) or re.sub(r"(at|address) 0x\w+", "", str(hazard))
        self.results.setdefault(f"{hazard.kind} {place}", sarif.result(hazard))

    def write(self) -> None:
        from wavepool._reports import profile_page

        texts = {
            "sarif": lambda: sarif.log(self.results.values()),
            "coverage": self.coverage.lcov,
            "profile_html": lambda: profile_page.render(self.profiles),
        }
        for name, path in self._files.items():
            path.write_text(texts[name](), encoding="utf-8")
