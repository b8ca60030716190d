"""Source lines for messages. They are read here, because the files are on the client."""

import itertools
import os
from collections.abc import Iterable

_MAX_FILE_BYTES = 64 << 20


def source_line(file: str, line: int) -> str:
    """Empty if it cannot be read."""
    return "".join(source_lines(file, line, 1)).strip()


def source_lines(file: str, first: int, count: int) -> list[str]:
    try:
        if first < 1 or not os.path.isfile(file) or os.path.getsize(file) > _MAX_FILE_BYTES:
            return []
        with open(file, encoding="utf-8-sig", errors="replace") as text:
            found = list(itertools.islice(text, first - 1, first - 1 + count))
    except (OSError, ValueError):
        return []
    return [printable(line.rstrip().expandtabs()[:200]) for line in found]


def quote(places: Iterable[tuple[str, int]]) -> str:
    """Lines to append to a message."""
    found = ((file, line, source_line(file, line)) for file, line in dict.fromkeys(places))
    return "".join(f"\n  {printable(os.path.basename(file))}:{line} | {text}" for file, line, text in found if text)


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
