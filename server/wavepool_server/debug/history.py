"""What a stepped wave has done, so that it can be taken back."""

import ctypes
from collections import deque
from dataclasses import dataclass, field

from wavepool.errors import Error, InvalidArgument
from wavepool_server.engine.stepper import Touch, undo
from wavepool_server.engine.waves import Snapshot, WaveView
from wavepool_server.isa.block import Space
from wavepool_server.loader.dwarf import Scope
from wavepool_server.memory import AddressSpace

MAX_BYTES = 64 << 20
_TOUCH_BYTES = 400  # what Python needs for one


@dataclass
class _Checkpoint:
    snapshot: Snapshot
    time: int
    scope: Scope | None  # of the frame that was shown
    writes: dict[int, Touch] = field(default_factory=dict)  # since, by host address, each with its first and last value

    @property
    def size(self) -> int:
        return self.snapshot.size + _TOUCH_BYTES * len(self.writes)


class History:
    """A checkpoint for each line. Time counts the wave's instructions since stepping began."""

    def __init__(self, wave: WaveView, memory: AddressSpace) -> None:
        self.time = 0
        self.furthest = 0
        self._wave, self._memory = wave, memory
        self._checkpoints: deque[_Checkpoint] = deque()
        self._bytes = 0  # of all checkpoints but the last
        self._horizon = "the stop at which stepping began"

    def mark(self, scope: Scope | None) -> None:
        checkpoints = self._checkpoints
        if checkpoints and checkpoints[-1].time == self.time:
            return
        self._bytes += checkpoints[-1].size if checkpoints else 0
        checkpoints.append(_Checkpoint(self._wave.snapshot(), self.time, scope))
        while self._bytes > MAX_BYTES:
            self._bytes -= checkpoints.popleft().size
            self._horizon = f"the last {MAX_BYTES >> 20} MiB of its history"

    @property
    def empty(self) -> bool:
        return not self._checkpoints

    def record(self, touches: list[Touch]) -> None:
        self.time += 1
        self.furthest = max(self.furthest, self.time)
        if self._checkpoints:
            writes = self._checkpoints[-1].writes
            for touch in touches:
                for byte in _bytewise(touch) if touch.write else ():
                    earlier = writes.get(byte.host)
                    writes[byte.host] = byte._replace(before=earlier.before) if earlier else byte
            if self._checkpoints[-1].size > MAX_BYTES:
                self.forget(f"a line that wrote more than {MAX_BYTES >> 20} MiB of history")

    def forget(self, horizon: str) -> None:
        """Something has happened that cannot be undone."""
        self._checkpoints.clear()
        self._bytes, self._horizon = 0, horizon

    def back(self) -> Scope | None:
        checkpoints = self._checkpoints
        at_last = bool(checkpoints) and checkpoints[-1].time == self.time
        if len(checkpoints) <= at_last:
            raise InvalidArgument(f"the wave can go back no further than {self._horizon}")
        target = checkpoints[-1 - at_last]
        writes = list(target.writes.values())
        for touch in writes:
            if not self._is_as_left(touch):
                where = f"address {touch.address:#x}" if touch.space is Space.GLOBAL else touch.space.name
                raise InvalidArgument(
                    f"the wave cannot go back: what it wrote to {where} has since changed, or is gone"
                )
        undo(writes)
        target.snapshot.restore()
        if at_last:
            checkpoints.pop()
            self._bytes -= target.size
        target.writes.clear()
        self.time = target.time
        return target.scope

    def _is_as_left(self, touch: Touch) -> bool:
        if touch.space is Space.GLOBAL:
            try:
                self._memory.view(touch.address, 1)
            except Error:
                return False
            allocation = self._memory.find(touch.address)
            if not allocation or allocation.host + touch.address - allocation.address != touch.host:
                return False
        return ctypes.string_at(touch.host, len(touch.after)) == touch.after


def _bytewise(touch: Touch) -> list[Touch]:
    """So that writes of different widths to one place add up."""
    return [
        touch._replace(address=touch.address + n, host=touch.host + n, before=bytes([old]), after=bytes([new]))
        for n, (old, new) in enumerate(zip(touch.before, touch.after, strict=True))
    ]
