"""One line on the terminal that shows how far a long run or transfer has come."""

import contextlib
import math
import shutil
import sys
import threading
from collections.abc import Sequence

from wavepool._reports.sources import printable
from wavepool.v1 import session_pb2 as pb

_BAR = 20


class Progress:
    def __init__(self, enabled: bool | None) -> None:
        if enabled is None:
            enabled = bool(sys.stderr) and not sys.stderr.closed and sys.stderr.isatty()
        self.delay = 1.0 if enabled else math.inf
        self.interval = 0.25 if enabled else math.inf
        self._lock = threading.Lock()
        self._shown = ""
        self._mid_line = False

    def running(self, dispatches: Sequence[pb.RunningDispatch], seconds: float) -> None:
        if dispatches and seconds >= self.delay:
            done, total = sum(each.workgroups_done for each in dispatches), sum(each.workgroups for each in dispatches)
            name = dispatches[0].kernel + (f" and {len(dispatches) - 1} more" if len(dispatches) > 1 else "")
            self._show(done / max(total, 1), f"{done:,} of {total:,} workgroups, {seconds:.0f} s: {name}")

    def transfer(self, what: str, done: int, total: int, seconds: float) -> None:
        if seconds >= self.delay:
            self._show(done / total, f"{done >> 20:,} of {total >> 20:,} MiB, {seconds:.0f} s: {what}")

    def before_output(self, data: bytes) -> None:
        """Make way for device output, and stay away while its last line is unfinished."""
        self._mid_line = not data.endswith(b"\n")
        self.clear()

    def clear(self) -> None:
        if self._shown:
            self._draw("")

    def _show(self, fraction: float, text: str) -> None:
        if not self._mid_line:
            bar = "#" * int(fraction * _BAR)
            self._draw(printable(f"[{bar:<{_BAR}}] {fraction:4.0%} {text}")[: shutil.get_terminal_size().columns - 1])

    def _draw(self, line: str) -> None:
        with self._lock, contextlib.suppress(OSError, ValueError):
            if line != self._shown:
                sys.stderr.write(f"\r{line}\x1b[K")
                sys.stderr.flush()
                self._shown = line
