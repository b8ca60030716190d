"""Who gets a place on the server, and what each token has used.

Invariant: a place is free, or held by one session from its admission until its worker has exited. Nobody waits while
a place is free. A freed place goes to the waiting token that holds the fewest, and within a token to the earliest.
"""

import asyncio
import functools
import time
from collections import deque

from wavepool.errors import QuotaExceeded
from wavepool_server import ledger
from wavepool_server.settings import Limits, Settings

_HOUR = 3600.0


class Tenant:
    """All the sessions of one token."""

    def __init__(self, name: str, rows: int) -> None:
        self.name = name
        self.holding = self.lingering = 0
        self.waiting: deque[asyncio.Future[int]] = deque()
        self.totals = dict.fromkeys(("sessions", "cpu_seconds", "dispatches", "faults"), 0.0)
        self._rows = rows
        self._debt = 0.0
        self._debt_time = time.monotonic()

    @functools.cached_property
    def page_descriptor(self) -> int:
        return ledger.create_page(self._rows)

    @functools.cached_property
    def page(self) -> dict[str, memoryview]:
        return ledger.map_page(self.page_descriptor)

    def spend(self, cpu_seconds: float, limits: Limits) -> QuotaExceeded | None:
        """Records CPU time, which is forgiven at the hourly rate. Returns the refusal if too much is outstanding."""
        now = time.monotonic()
        self._debt = max(0.0, self._debt - (now - self._debt_time) * limits.token_cpu / _HOUR) + cpu_seconds
        self._debt_time = now
        self.totals["cpu_seconds"] += cpu_seconds
        if self._debt <= limits.token_cpu:
            return None
        return QuotaExceeded(f"the token has used its {limits.token_cpu:g} s of CPU time per hour (--token-cpu)")


class Admission:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._free: list[int] = []
        self.tenants: dict[str, Tenant] = {}
        self.holding = 0
        self.waiting = 0

    def tenant(self, name: str) -> Tenant:
        if name not in self.tenants:
            self.tenants[name] = Tenant(name, self._settings.max_sessions)
        return self.tenants[name]

    async def admit(self, tenant: Tenant, limits: Limits) -> int:
        """The number of a place, once there is one. It is also the session's row in its token's ledger."""
        settings = self._settings
        if tenant.holding + tenant.lingering + len(tenant.waiting) >= limits.token_sessions:
            raise QuotaExceeded(
                f"the token has reached its limit of {limits.token_sessions} sessions (--token-sessions)"
            )
        if refusal := tenant.spend(0, limits):
            raise refusal
        if self.holding < settings.max_sessions:
            return self._seat(tenant)
        full = f"the server is full, with {settings.max_sessions} sessions (--max-sessions)"
        if self.waiting >= settings.max_waiting:
            raise QuotaExceeded(f"{full} and {self.waiting} clients waiting (--max-waiting)")

        turn: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        tenant.waiting.append(turn)
        self.waiting += 1
        try:
            await asyncio.wait([turn], timeout=settings.wait_timeout)
        except asyncio.CancelledError:
            if turn.done():
                self.release(tenant, turn.result())
            raise
        finally:
            if not turn.done():
                tenant.waiting.remove(turn)
                self.waiting -= 1
        if not turn.done():
            raise QuotaExceeded(f"{full}, and no place came free in {settings.wait_timeout:g} s (--wait-timeout)")
        return turn.result()

    def release(self, tenant: Tenant, place: int) -> None:
        tenant.holding -= 1
        self.holding -= 1
        self._free.append(place)
        if self.waiting:
            chosen = min((each for each in self.tenants.values() if each.waiting), key=lambda each: each.holding)
            self.tenants[chosen.name] = self.tenants.pop(chosen.name)  # to the back, so that equals take turns
            self.waiting -= 1
            chosen.waiting.popleft().set_result(self._seat(chosen))

    def _seat(self, tenant: Tenant) -> int:
        place = self._free.pop() if self._free else self.holding
        tenant.holding += 1
        self.holding += 1
        return place
