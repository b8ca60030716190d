"""A timeline in the Trace Event format, which Perfetto and chrome://tracing open. It is written as it happens."""

import json
import os
import threading
import time

from wavepool.errors import InvalidArgument

HOST = "host"


class Trace:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        try:
            self._file = open(path, "w", encoding="utf-8")  # noqa: SIM115
        except OSError as error:
            raise InvalidArgument(f"cannot write the trace: {error}") from None
        self._file.write('{"displayTimeUnit": "ns", "traceEvents": [')
        self._separator = "\n"
        self._failure: OSError | None = None
        self._lock = threading.Lock()
        self._groups: dict[str, int] = {}
        self._rows: dict[tuple[str, str], list[list[int]]] = {}  # of a track: [its id, when its last span ended]
        self._row_count = 0
        self._origin_ns = self._skew_ns = 0

    def synchronise(self, server_ns: int) -> None:
        self._origin_ns = server_ns
        self._skew_ns = server_ns - time.monotonic_ns()

    def now(self) -> int:
        """The server's clock, as well as it is known here."""
        return time.monotonic_ns() + self._skew_ns

    def span(
        self, group: str, track: str, category: str, name: str, start_ns: int, end_ns: int, **args: object
    ) -> None:
        with self._lock:
            if self._file.closed:
                return
            if group not in self._groups:
                self._groups[group] = len(self._groups) + 1
                self._write(ph="M", name="process_name", pid=self._groups[group], tid=0, args={"name": group})
            pid = self._groups[group]
            # Viewers drop spans that overlap on a row, so a track has as many rows as it needs.
            rows = self._rows.setdefault((group, track), [])
            row = next((row for row in rows if row[1] <= start_ns), None)
            if row is None:
                self._row_count += 1
                rows.append(row := [self._row_count, 0])
                self._write(ph="M", name="thread_name", pid=pid, tid=row[0], args={"name": track})
            row[1] = end_ns
            start, duration = max(0, start_ns - self._origin_ns) / 1000, (end_ns - start_ns) / 1000
            self._write(ph="X", cat=category, name=name, pid=pid, tid=row[0], ts=start, dur=duration, args=args)

    def close(self) -> None:
        with self._lock:
            try:
                if not self._file.closed:
                    with self._file:
                        self._file.write("\n]}\n")
            except OSError as error:
                self._failure = error
        if self._failure:
            raise InvalidArgument(f"cannot write the trace: {self._failure}")

    def disown(self) -> None:
        """In a forked child, which must not flush its copy of the buffer into the parent's file."""
        if not self._file.closed:
            with open(os.devnull, "wb") as null:
                os.dup2(null.fileno(), self._file.fileno(), inheritable=False)

    def _write(self, **event: object) -> None:
        try:
            self._file.write(self._separator + json.dumps(event))
        except OSError as error:
            self._failure = error  # reported by close: a full disk should not end the session
        self._separator = ",\n"
