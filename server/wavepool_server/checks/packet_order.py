"""Which dispatches happen before which, by the barrier bit, barrier packets, signals and the host's waits.

It follows what is guaranteed, not what happened to end first. Only the latest dispatches are remembered, and one that
has been forgotten counts as ordered before every later one.
"""

import enum
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from ..hsa.packets import BarrierPacket
from ..hsa.queue import Dispatch, Queue
from ..hsa.watcher import PacketWatcher

_REMEMBERED = 256


class Relation(enum.IntEnum):
    """Of another dispatch to a running one."""

    RUNNING = 0
    ENDED = 1
    ORDERED = 2


class Knowledge(NamedTuple):
    """The dispatches that happen before some point, and the latest time that is known there from atomics."""

    dispatches: frozenset[int] = frozenset()
    time: int = 0

    def __or__(self, other: "Knowledge") -> "Knowledge":
        return Knowledge(self.dispatches | other.dispatches, max(self.time, other.time))


@dataclass(eq=False)
class Launch:
    title: str
    groups: tuple[int, int]  # in x and y
    began: int
    known: Knowledge
    floor: int  # all before this time is ordered before it
    ended: bool = False


@dataclass
class _QueueState:
    before_next: Knowledge = field(default_factory=Knowledge)  # for any later packet
    completed: Knowledge = field(default_factory=Knowledge)  # for one with the barrier bit
    submissions: deque[tuple[int, Knowledge]] = field(default_factory=deque)  # what the host knew, from an index on
    by_packet: dict[int, Knowledge] = field(default_factory=dict)


class PacketOrder(PacketWatcher):
    def __init__(self, now: Callable[[], int], *, reports_waits: bool) -> None:
        """Without `reports_waits`, the host is taken to have waited for whatever has ended."""
        self.launches: dict[int, Launch] = {}
        self.running = 0
        self._now, self._reports_waits = now, reports_waits
        self._queues: defaultdict[Queue, _QueueState] = defaultdict(_QueueState)
        self._signals: dict[int, Knowledge] = {}
        self._host = Knowledge()

    def relation(self, own: int, other: int) -> Relation:
        launch = self.launches.get(other)
        if launch is None or other in self.launches[own].known.dispatches:
            return Relation.ORDERED
        return Relation.ENDED if launch.ended else Relation.RUNNING

    def submitted(self, queue: Queue, count: int) -> None:
        submissions, known = self._queues[queue].submissions, self._known_to_host()
        if not submissions or submissions[-1][1] != known:
            submissions.append((queue.write_index - count, known))

    def host_waited(self, queue: Queue, index: int) -> None:
        by_packet = self._queues[queue].by_packet
        for each in [each for each in by_packet if each <= index]:
            self._host |= by_packet.pop(each)

    def host_saw_signal(self, handle: int) -> None:
        self._host |= self._signals.get(handle) or Knowledge(time=self._now())

    def host_saw_results(self) -> None:
        """From which it may tell what has ended."""
        for state in self._queues.values():
            self._host |= state.completed

    def barrier_passed(self, queue: Queue, packet: bytes, barrier: BarrierPacket) -> None:
        known = self._begin(queue, packet)
        for dependency in barrier.dependencies:
            # Beside packets, the host or a running kernel may have changed the signal.
            known |= self._signals.get(dependency.handle) or Knowledge(time=self._now())
            known |= self._known_to_host()
        self._queues[queue].before_next = known
        self._complete(queue, queue.read_index, barrier.completion, known)

    def queue_closed(self, queue: Queue) -> None:
        self._host |= self._queues.pop(queue, _QueueState()).completed

    def start(self, dispatch: Dispatch, number: int) -> Launch:
        known, now, plan = self._begin(dispatch.queue, dispatch.packet), self._now(), dispatch.plan
        floor = min((self.launches[each].began for each in self.launches.keys() - known.dispatches), default=now) + 1
        groups = (-(-plan.grid[0] // plan.workgroup[0]), -(-plan.grid[1] // plan.workgroup[1]))
        launch = self.launches[number] = Launch(str(dispatch), groups, now, known, floor)
        self.running += 1
        return launch

    def end(self, dispatch: Dispatch, number: int, known_time: int, *, completed: bool) -> None:
        launch = self.launches[number]
        launch.ended, self.running = True, self.running - 1
        known, launch.known = launch.known | Knowledge(frozenset([number]), known_time), Knowledge()
        self._complete(dispatch.queue, dispatch.index, dispatch.completion, known)
        if not completed:  # nothing can wait for it
            del self.launches[number]
        if len(self.launches) - self.running >= 2 * _REMEMBERED:
            self._forget()

    def _known_to_host(self) -> Knowledge:
        if not self._reports_waits:
            self.host_saw_results()
        return self._host

    def _begin(self, queue: Queue, packet: bytes) -> Knowledge:
        state = self._queues[queue]
        while state.submissions and state.submissions[0][0] <= queue.read_index:
            state.before_next |= state.submissions.popleft()[1]
        if packet[1] & 1:
            state.before_next |= state.completed
        return state.before_next

    def _complete(self, queue: Queue, index: int, signal: int, known: Knowledge) -> None:
        state = self._queues[queue]
        state.completed |= known
        if self._reports_waits:
            state.by_packet[index] = known
            if len(state.by_packet) > _REMEMBERED:
                self._host |= state.by_packet.pop(next(iter(state.by_packet)))
        if signal:
            self._signals[signal] = self._signals.pop(signal, Knowledge()) | known
            if len(self._signals) > 4 * _REMEMBERED:
                self._host |= self._signals.pop(next(iter(self._signals)))

    def _forget(self) -> None:
        for number in [number for number, each in self.launches.items() if each.ended][:-_REMEMBERED]:
            del self.launches[number]

        def trimmed(known: Knowledge) -> Knowledge:
            return known._replace(dispatches=known.dispatches.intersection(self.launches))

        self._host = trimmed(self._host)
        self._signals = {handle: trimmed(known) for handle, known in self._signals.items()}
        for state in self._queues.values():
            state.before_next, state.completed = trimmed(state.before_next), trimmed(state.completed)
