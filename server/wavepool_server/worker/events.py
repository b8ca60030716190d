"""What a worker tells its client.

Invariant: events are sent in the order things happened. Queues' progress is gathered, so that one event covers many
packets, and is reported before any other event. Changes to tracked memory come before that.
"""

import time
from collections.abc import Callable
from typing import Any

from google.protobuf.message import Message

from wavepool.errors import Error
from wavepool.v1 import debug_pb2, wire
from wavepool.v1 import session_pb2 as pb
from wavepool_server.hsa.queue import Queue
from wavepool_server.worker.stream import Stream

_PART_BYTES = 1 << 20
_PACKETS_AN_EVENT = 8192
_REPORT_SECONDS, _QUIET_SECONDS = 0.01, 0.1  # the latter if packets have only started


class Events:
    def __init__(self, stream: Stream, send_changes: Callable[[], None]) -> None:
        self._stream, self._send_changes = stream, send_changes
        self.progressed: dict[Queue, None] = {}
        """The queues with something to report."""
        self._since = 0.0

    def report_progress_if_due(self) -> None:
        """While work goes on. A message costs as much as many small kernels, so a queue that has more to do waits."""
        if not self.progressed:
            return
        now = time.monotonic()
        self._since = self._since or now
        ended = any(queue.completed or queue.cancelled for queue in self.progressed)
        due = now >= self._since + (_REPORT_SECONDS if ended else _QUIET_SECONDS)
        if due or any(queue.awaits_report for queue in self.progressed):
            self.report_progress()

    def report_progress(self) -> None:
        self._since = 0.0
        self._send_changes()
        for queue in self.progressed:
            completed, executed, cancelled = queue.take_progress()
            for first in range(0, max(1, len(completed) // 3, len(cancelled)), _PACKETS_AN_EVENT):
                last = first + _PACKETS_AN_EVENT
                done, skipped = completed[3 * first : 3 * last], cancelled[first:last]
                progress = self._stream.event(32 + 18 * len(done) + 10 * len(skipped)).queue_progress
                progress.queue, progress.read_index = queue.id, queue.read_index
                progress.completed.extend(done)
                progress.executed.extend(executed[3 * first : 3 * last])
                if skipped:
                    progress.cancelled.extend(skipped)
        self.progressed.clear()

    def queue_failed(self, queue: Queue, index: int, error: Error) -> None:
        self._send("queue_failed", pb.QueueFailed(queue=queue.id, index=index, error=wire.encode_error(error)))

    def reply(self, id: int, **result: Any) -> None:
        if id:
            self._send("reply", pb.Reply(id=id, **result))

    def reply_with_error(self, id: int, error: Error) -> None:
        self.reply(id, error=wire.encode_error(error))

    def reply_with_data(self, id: int, data: memoryview) -> None:
        self.report_progress()
        self._stream.reply_with_data(id, data)

    def reply_with_module(self, id: int, module: pb.Module) -> None:
        if module.ByteSize() > _PART_BYTES:
            for field in ("kernels", "variables"):
                part, size = pb.Module(), 0
                for entry in getattr(module, field):
                    if size > _PART_BYTES // 2:
                        self._send("module_part", part)
                        part, size = pb.Module(), 0
                    getattr(part, field).append(entry)
                    size += entry.ByteSize() + 8
                self._send("module_part", part)
            module = pb.Module(address=module.address, size=module.size, units_left_out=module.units_left_out)
        self.reply(id, module=module)

    def debug_result(self, id: int, result: debug_pb2.DebugResult) -> None:
        self.reply(id, debug=result)

    def debug_stop(self, stop: debug_pb2.Stop) -> None:
        self._send("debug_stop", stop)

    def signal_changed(self, handle: int, value: int) -> None:
        self._send("signal_changed", pb.SignalChanged(handle=handle, value=value))

    def from_device(self, message: pb.Output | pb.HostRequest) -> None:
        self._send("output" if isinstance(message, pb.Output) else "host_request", message)

    def host_call_timed(self, name: str, start_ns: int, end_ns: int) -> None:
        self._send("host_call_timed", pb.HostCallTimed(name=name, start_ns=start_ns, end_ns=end_ns))

    def _send(self, kind: str, message: Message) -> None:
        self.report_progress()
        getattr(self._stream.event(message.ByteSize() + 16), kind).CopyFrom(message)
