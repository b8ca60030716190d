"""When to let parked waves look at memory again, where another process may have changed it without a word."""

import time

from wavepool_server.engine import Engine

_EAGER_SECONDS = 0.0003  # after progress, a host that spins is likely to answer this soon
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.001, 0.02
_PAUSE_TO_COST = 5  # so that thousands of parked waves take little of a core
_LONGEST_RETRY = 0.25  # waves that run on for longer have found what they waited for
_SEEDED_PAUSE = 2.0  # while other waves run, since a retry then would change their order


class Retries:
    def __init__(self, engine: Engine, seeded: bool) -> None:
        self._engine = engine
        self._busy_pause = _SEEDED_PAUSE if seeded else _LONGEST_PAUSE
        self._due = self._began = 0.0
        self._busy_since: float | None = None
        self._epoch: int | None = None  # of the retry in progress

    @property
    def pause(self) -> float:
        """Seconds until the next, if all waves are parked."""
        return max(0.0, self._due - time.monotonic())

    def begin_if_due(self) -> None:
        now = time.monotonic()
        if self._engine.idle:
            if now >= self._due:
                self._engine.touch()
                self._epoch, self._began = self._engine.epoch, now
        elif self._epoch is None:
            self._busy_since = self._busy_since or now
            if now - self._busy_since > self._busy_pause:
                self._engine.touch()
                self._busy_since = now

    def fruitless(self, active_at: float) -> bool:
        """After the device's turn: whether that was only a retry, which has changed nothing so far."""
        if self._epoch is None and self._busy_since is None:
            return False
        now, idle = time.monotonic(), self._engine.idle
        if idle:
            self._busy_since = None
        if self._epoch is None:
            return False
        if self._epoch != self._engine.epoch or now - self._began > _LONGEST_RETRY or not self._engine.has_dispatches:
            self._epoch, self._due = None, now
            return False
        if idle:
            quiet = now - active_at
            pause = max(min(quiet / 20, _LONGEST_PAUSE), _SHORTEST_PAUSE, _PAUSE_TO_COST * (now - self._began))
            self._epoch, self._due = None, now + pause * (quiet > _EAGER_SECONDS)
        return True
