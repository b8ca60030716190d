"""What all the benchmarks share."""

import time
from collections.abc import Callable
from typing import NamedTuple

TARGETS = ("gfx942", "gfx1100")


class Row(NamedTuple):
    name: str
    ours: float
    baseline: float | None = None
    most: float | None = None  # that the ratio should be, or with no baseline the figure itself
    unit: str = "ms"

    @property
    def figure(self) -> float:
        return self.ours if self.baseline is None else self.ours / self.baseline

    def __str__(self) -> str:
        text = f"{self.name:58} {self.ours:10.3f} {self.unit:3}"
        if self.baseline is not None:
            text += f" against {self.baseline:10.3f}: {self.figure:5.2f}"
        if self.most is not None:
            text += f"  (at most {self.most:g}{', MISSED' if self.figure > self.most else ''})"
        return text


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return 1e3 * (time.perf_counter() - start)


def best_time(action: Callable[[], object]) -> float:
    """The best of five, after two to warm up."""
    return min([milliseconds(action) for _ in range(7)][2:])
