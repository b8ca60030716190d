"""Logs: one JSON object a line on stderr, so that a tenant's text can never pass for a record or a terminal code."""

import contextlib
import json
import logging
import os
import queue
import threading
import time

_BACKLOG_RECORDS = 10_000
_logger = logging.getLogger("wavepool")


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        second = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(record.created))
        entry = {"time": f"{second}.{int(record.msecs):03}Z", "level": record.levelname.lower()}
        entry |= {"event": record.getMessage(), **getattr(record, "fields", {})}
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)


class _Writer(logging.Handler):
    """Writes from a thread, and drops records when far behind, so that a stderr nobody reads stalls no session."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: queue.Queue[bytes] = queue.Queue(_BACKLOG_RECORDS)
        threading.Thread(target=self._write, name="log", daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(queue.Full):
            self._lines.put_nowait(f"{self.format(record)}\n".encode())

    def flush(self) -> None:
        deadline = time.monotonic() + 1
        while self._lines.unfinished_tasks and time.monotonic() < deadline:
            time.sleep(0.005)

    def _write(self) -> None:
        while True:
            line = self._lines.get()
            with contextlib.suppress(OSError):
                while line:
                    line = line[os.write(2, line) :]
            self._lines.task_done()


def configure(level: str) -> None:
    handler = _Writer()
    handler.setFormatter(_Json())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    _logger.setLevel(level.upper())


def info(event: str, **fields: object) -> None:
    _logger.info(event, extra={"fields": fields})


def warning(event: str, **fields: object) -> None:
    _logger.warning(event, extra={"fields": fields})


def error(event: str, **fields: object) -> None:
    _logger.error(event, extra={"fields": fields})


def exception(event: str, **fields: object) -> None:
    _logger.exception(event, extra={"fields": fields})
