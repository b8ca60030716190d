"""Source lines for messages. They are read here, because the files are on the client."""

import itertools
import os
from collections.abc import Iterable

_MAX_FILE_BYTES = 64 << 20


def source_line(file: str, line: int) -> str:
    """Empty if it cannot be read."""
    try:
        if line < 1 or not os.path.isfile(file) or os.path.getsize(file) > _MAX_FILE_BYTES:
            return ""
        with open(file, encoding="utf-8-sig", errors="replace") as text:
            found = next(itertools.islice(text, line - 1, None), "")
    except (OSError, ValueError):
        return ""
    return printable(found.strip()[:200])


def quote(places: Iterable[tuple[str, int]]) -> str:
    """Lines to append to a message."""
    found = ((file, line, source_line(file, line)) for file, line in dict.fromkeys(places))
    return "".join(f"\n  {printable(os.path.basename(file))}:{line} | {text}" for file, line, text in found if text)


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
