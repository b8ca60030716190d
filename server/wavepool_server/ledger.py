"""What each session of a token holds, in memory shared between those sessions' workers and the gateway.

Invariant: a row is written only by its worker while that lives, and cleared by the gateway once it has gone. A worker
writes its claim before it sums the column, so of two that race for the last of a quota at least one sees the other.
No message is needed to check a token's limit, and no other token's worker can reach the page.
"""

import mmap
import os

from wavepool.errors import MemoryQuotaExceeded, QuotaExceeded
from wavepool_server.settings import Limits, format_size

COLUMNS = ("memory", "queues", "signals", "allocations", "dispatches", "faults")
_WORD = 8


def create_page(rows: int) -> int:
    """A descriptor of an empty page."""
    descriptor = os.memfd_create("wavepool-ledger")
    os.ftruncate(descriptor, rows * len(COLUMNS) * _WORD)
    return descriptor


def map_page(descriptor: int) -> dict[str, memoryview]:
    """The page's columns."""
    words = memoryview(mmap.mmap(descriptor, 0)).cast("q")
    rows = len(words) // len(COLUMNS)
    return {name: words[index * rows : (index + 1) * rows] for index, name in enumerate(COLUMNS)}


class Ledger:
    """One session's row. With no page, the session is its token's only one."""

    def __init__(self, limits: Limits | None = None, page: dict[str, memoryview] | None = None, row: int = 0) -> None:
        self._limits = limits or Limits()
        self._page = page or {name: memoryview(bytearray(_WORD)).cast("q") for name in COLUMNS}
        self._row = row

    @property
    def memory_limit(self) -> int:
        return min(self._limits.session_memory, self._limits.token_memory)

    def take(self, kind: str, amount: int = 1) -> None:
        """Claims "memory", "queues" or "signals", or raises QuotaExceeded."""
        column = self._page[kind]
        held = column[self._row]
        if held + amount > getattr(self._limits, f"session_{kind}"):
            raise self._refusal("session", kind, held, amount)
        column[self._row] = held + amount
        total = sum(column)
        if total > getattr(self._limits, f"token_{kind}"):
            column[self._row] = held
            raise self._refusal("token", kind, total - amount, amount)

    def give(self, kind: str, amount: int = 1) -> None:
        self._page[kind][self._row] -= amount

    def count(self, kind: str, amount: int = 1) -> None:
        """Counts "allocations", "dispatches" or "faults", for metrics."""
        self._page[kind][self._row] += amount

    def read(self, kind: str) -> int:
        return self._page[kind][self._row]

    def clear(self) -> None:
        for column in self._page.values():
            column[self._row] = 0

    def _refusal(self, scope: str, kind: str, held: int, amount: int) -> QuotaExceeded:
        limit = getattr(self._limits, f"{scope}_{kind}")
        if kind == "memory":
            return MemoryQuotaExceeded(
                f"cannot allocate {format_size(amount)}: the {scope} holds {format_size(held)} of device memory, "
                f"and its limit is {format_size(limit)} (--{scope}-memory)"
            )
        return QuotaExceeded(f"the {scope} has reached its limit of {limit} {kind} (--{scope}-{kind})")
