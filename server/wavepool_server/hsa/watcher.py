"""What happens to packets, for the checkers."""

from wavepool_server.hsa.packets import BarrierPacket
from wavepool_server.hsa.queue import Dispatch, Queue


class PacketWatcher:
    """This one ignores everything."""

    def submitted(self, queue: Queue, count: int) -> None:
        """The host has written a queue's last so many packets."""

    def started(self, dispatch: Dispatch) -> None: ...

    def ended(self, dispatch: Dispatch, *, completed: bool) -> None:
        """If it has `completed`, this may raise an Error to fail it."""

    def barrier_passed(self, queue: Queue, packet: bytes, barrier: BarrierPacket) -> None: ...

    def queue_closed(self, queue: Queue) -> None: ...

    def host_waited(self, queue: Queue, index: int) -> None:
        """The client has seen a packet complete."""

    def host_saw_signal(self, handle: int) -> None: ...
