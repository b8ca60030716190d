"""A GPU as HIP sees it: its streams, queues, pools and settings."""

from typing import TYPE_CHECKING

from wavepool._api.queue import Queue
from wavepool._api.session import Agent
from wavepool._runtimes.hip import abi
from wavepool._runtimes.hip.pools import Pool, Usage
from wavepool._runtimes.hip.program import Handled
from wavepool._runtimes.hip.streams import Stream, unfinished
from wavepool._wire.waiting import Pending, block
from wavepool.errors import QuotaExceeded

if TYPE_CHECKING:
    from wavepool._runtimes.hip.runtime import Runtime

_MAX_QUEUES = 32  # Further streams share them, as streams share a GPU's hardware queues.
_RING_PACKETS = 4096
_QUEUED_LAUNCHES = 1 << 18
_DEFAULT_STACK_BYTES = 1024


class Device(Handled):
    """Its handle is that of its one context."""

    def __init__(self, runtime: "Runtime", number: int, agent: Agent) -> None:
        self.runtime, self.number, self.agent = runtime, number, agent
        self.queues: list[Queue] = []
        self.busy: set[Stream] = set()
        """Every stream that may have work, though it has been destroyed."""
        self.null_stream = Stream(self)
        self.graph_usage = Usage()
        self._most_queues = _MAX_QUEUES
        self.reset()

    def reset(self) -> None:
        self.streams: set[Stream] = set()
        self.peers: set[int] = set()
        self.flags: int = abi.hipDeviceScheduleSpin
        self.stack_bytes = _DEFAULT_STACK_BYTES
        self.pool = self.default_pool = Pool(self)
        self.pools = {self.pool}

    def outstanding(self, blocking_only: bool = False) -> list[Pending]:
        self.busy = {stream for stream in self.busy if unfinished(stream.tail)}
        return [*{each: None for stream in self.busy if stream.blocking or not blocking_only for each in stream.tail}]

    def idle_queue(self) -> Queue:
        """Or else the least busy one."""
        for queue in self.queues:
            if not queue.ring.unfinished:
                return queue
        if len(self.queues) < self._most_queues:
            size = min(_RING_PACKETS, self.agent.context.opened.max_queue_size)
            queue = Queue(self.agent, size, slack=_QUEUED_LAUNCHES)
            try:
                block(queue.ring.created.get())
            except QuotaExceeded:
                queue.ring.reported = True
                if not self.queues:
                    raise
                self._most_queues = len(self.queues)
            else:
                queue.ring.on_error = self.runtime.fail_soon
                self.queues.append(queue)
                return queue
        return min(self.queues, key=lambda queue: len(queue.ring.unfinished))
