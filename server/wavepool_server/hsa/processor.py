"""The packet processor: launches each queue's packets in order, and completes them.

Invariant: a queue whose head packet may be able to launch is in `_ready`. Every packet ends in one of three ways:
it completes, and only then is its signal decremented; it is cancelled; or its queue fails. In the last two, waits
on its signal get the error.
"""

import struct
import time
from collections.abc import Sequence
from typing import Protocol

from wavepool.aql import PACKET_BYTES, PacketType
from wavepool.errors import Cancelled, Error, InvalidArgument, InvalidPacket, OutOfMemory
from wavepool.v1 import session_pb2 as pb
from wavepool_server.engine import Engine, Launch, Run
from wavepool_server.hostcall import HostCalls, Stop
from wavepool_server.hsa import faults, packets
from wavepool_server.hsa.agents import Agent
from wavepool_server.hsa.loader import Loader, Module
from wavepool_server.hsa.packets import PLAN_BYTES, Plan
from wavepool_server.hsa.queue import INVALID, Barrier, Dispatch, Queue, completion_signal
from wavepool_server.hsa.waits import SignalBoard
from wavepool_server.hsa.watcher import PacketWatcher
from wavepool_server.ledger import Ledger
from wavepool_server.memory import AddressSpace, Arena
from wavepool_server.memory.signals import END, START

MAX_RUNNING = 64
"""Dispatches that one queue runs side by side, when they lack the barrier bit."""

_TURN_SECONDS = 0.001
_LARGE_GRID = 1 << 16  # work-items, which are likely to fill the arrays that they are given
_PLANS, _PLAN_KERNARG_BYTES = 32, 8 << 10  # how many a queue remembers, and of what size
_KERNEL_DISPATCH = int(PacketType.KERNEL_DISPATCH)
_TAIL = struct.Struct(f"<{PLAN_BYTES}xQQQ")  # kernarg_address, reserved2, completion_signal


class Reporter(Protocol):
    progressed: dict[Queue, None]

    def queue_failed(self, queue: Queue, index: int, error: Error) -> None: ...


class PacketProcessor:
    def __init__(
        self,
        memory: AddressSpace,
        engine: Engine,
        calls: HostCalls,
        loader: Loader,
        board: SignalBoard,
        ledger: Ledger,
        reporter: Reporter,
        watcher: PacketWatcher,
    ) -> None:
        self.queues: dict[int, Queue] = {}
        self._memory = memory
        self._engine = engine
        self._calls = calls
        self._loader = loader
        self._board = board
        self._ledger = ledger
        self._reporter = reporter
        self._progressed = reporter.progressed
        self._watcher = watcher
        self._arena = Arena(memory, "the block of kernel arguments", writable=False, gives_way=False)
        self._ready: dict[Queue, None] = {}
        self._dispatches: dict[Run, Dispatch] = {}
        self._last_queue = -1
        self._launched = 0

    @property
    def stuck(self) -> bool:
        return self._engine.idle and not self._ready and not self._calls.pending

    def dispatch(self, run: Run) -> Dispatch:
        return self._dispatches[run]

    def progress(self) -> list[pb.RunningDispatch]:
        return [
            pb.RunningDispatch(
                kernel=dispatch.plan.kernel.name[:200],
                workgroups=min(dispatch.plan.workgroups, (1 << 64) - 1),
                workgroups_done=run.workgroups_done,
            )
            for run, dispatch in list(self._dispatches.items())[:1024]
        ]

    def create_queue(self, id: int, agent: Agent, size: int) -> int:
        if id <= self._last_queue:
            raise InvalidArgument(f"a new queue's id must be above {self._last_queue}, which {id} is not")
        self._last_queue = id
        self._ledger.take("queues", 1)
        try:
            queue = self.queues[id] = Queue(id, agent, size, self._memory)
        except Error:
            self._ledger.give("queues", 1)
            raise
        return queue.address

    def destroy_queue(self, id: int) -> None:
        if queue := self._queue(id):
            if queue.running or queue.read_index < queue.write_index:
                self._fail(queue, min(queue.running, default=queue.read_index), Cancelled(f"{queue} was closed"))
            queue.drop_packets()
            self._ready.pop(queue, None)
            del self.queues[id]
            self._watcher.queue_closed(queue)
            queue.free()
            self._ledger.give("queues", 1)

    def submit(self, id: int, raw: bytes, kernargs: list[bytes], keep_hidden: bool) -> None:
        count, extra = divmod(len(raw), PACKET_BYTES)
        if extra or (kernargs and len(kernargs) != count):
            raise InvalidArgument(f"{len(raw)} bytes and {len(kernargs)} kernargs do not make whole packets")
        queue = self._queue(id)
        if queue is None or not count:
            return
        if not queue.error:
            try:
                queue.write(raw, kernargs, keep_hidden)
                self._watcher.submitted(queue, count)
                self._ready[queue] = None
                return
            except OutOfMemory as error:
                self._fail(queue, queue.write_index, error)
        assert queue.error
        for at in range(0, len(raw), PACKET_BYTES):
            self._board.fail(completion_signal(raw[at : at + PACKET_BYTES]), queue.error)

    def publish(self, id: int, index: int, header_and_setup: int) -> None:
        if (queue := self._queue(id)) and not queue.error:
            queue.publish(index, header_and_setup)
            self._ready[queue] = None

    def cancel(self, id: int, index: int) -> None:
        queue = self._queue(id)
        if queue is None or queue.error:
            return
        if dispatch := queue.running.get(index):
            self._abandon(dispatch)
            self._cancelled(queue, index, dispatch.packet)
        elif queue.read_index <= index < queue.write_index and index not in queue.skipped:
            self._cancelled(queue, index, queue.skip(index))  # said now: whatever is ahead of it may never end
        self._ready[queue] = None

    def evict(self, module: Module) -> None:
        """Make ready for a module to be unloaded."""
        for queue in self.queues.values():
            queue.plans.clear()
            if dispatch := next((each for each in queue.running.values() if each.plan.kernel.module is module), None):
                self._fail(queue, dispatch.index, Cancelled(f"the module of {dispatch} was unloaded while it ran"))

    def run(self, room: bool) -> tuple[bool, bool]:
        """Run for a moment. Returns whether anything happened, and whether more can without the client."""
        engine, calls = self._engine, self._calls
        deadline = time.monotonic() + _TURN_SECONDS
        worked = False
        while True:
            if self._ready:
                self.advance()
            if not engine.idle:
                for run in engine.step():
                    if run in self._dispatches:  # unless another of its queue has just failed
                        self._ended(self._dispatches[run])
                self._board.scan()
                worked = True
            served = calls.poll(room)
            if served:
                engine.touch()
            for caller in calls.stopped():
                if caller.owner.run in self._dispatches:
                    engine.cancel(caller.owner.run)
                    self._ended(caller.owner, stopped=True)
                served = True
            busy = served or bool(self._ready) or not engine.idle
            worked |= served
            if not busy or time.monotonic() > deadline:
                self._ledger.count("dispatches", self._launched)
                self._launched = 0
                return worked, busy

    def advance(self) -> None:
        """Launch every packet that can be launched."""
        ready = self._ready
        while ready:
            queue = next(iter(ready))
            del ready[queue]
            try:
                self._advance(queue)
            except InvalidPacket as error:
                self._fail(queue, queue.read_index, InvalidPacket(f"packet {queue.read_index} of {queue}: {error}"))
            except Error as error:
                self._fail(queue, queue.read_index, error)

    def _advance(self, queue: Queue) -> None:
        while queue.read_index < queue.write_index:
            packet = queue.head()
            if queue.skipped and queue.read_index in queue.skipped:
                queue.skipped.remove(queue.read_index)
                self._drop_barrier(queue)
            elif packet[0] == INVALID or (queue.running and (packet[1] & 1 or len(queue.running) >= MAX_RUNNING)):
                return
            elif packet[0] == _KERNEL_DISPATCH:
                self._launch(queue, packet)
            elif not self._pass_barrier(queue, packet):
                return
            queue.consume()
            self._progressed[queue] = None

    def _pass_barrier(self, queue: Queue, packet: bytes) -> bool:
        hz = queue.agent.target.timestamp_hz
        barrier = queue.barrier
        if barrier is None:
            parsed = packets.parse_barrier(packet, self._board.signals)
            barrier = queue.barrier = Barrier(parsed, self._engine.timestamp(hz), queue, self._ready)
            barrier.attach(self._board)
        if barrier.lost:
            raise InvalidPacket(f"signal {barrier.lost:#x} was closed while the {barrier.packet.name} waited for it")
        if not barrier.met:
            return False
        packets.check_signal("completion_signal", barrier.packet.completion, self._board.signals)
        self._drop_barrier(queue)
        self._watcher.barrier_passed(queue, packet, barrier.packet)
        self._complete(queue, queue.read_index, barrier.start, barrier.packet.completion)
        return True

    def _drop_barrier(self, queue: Queue) -> None:
        if queue.barrier:
            queue.barrier.detach(self._board)
            queue.barrier = None

    def _launch(self, queue: Queue, packet: bytes) -> None:
        plan = queue.plans.get(packet[:PLAN_BYTES]) or self._plan(queue, packet)
        kernel, grid, workgroup, lds_bytes, scratch_bytes, _, waves, template, calls_host = plan
        own_kernargs, reserved2, completion = _TAIL.unpack(packet)
        if reserved2 or completion:
            packets.require_zero(reserved2=reserved2)
            packets.check_signal("completion_signal", completion, self._board.signals)
        inline, keep_hidden = queue.kernargs[0]
        if len(inline) == kernel.explicit_bytes and not (own_kernargs or keep_hidden):
            kernargs = inline + template[len(inline) :]
        else:
            kernargs = self._kernargs(plan, own_kernargs, inline, keep_hidden)

        # The ring's slot is reused once the packet has launched, so the kernel gets a copy, after its arguments.
        size = len(template)
        block = self._arena.take(size + PACKET_BYTES)
        address, view = block
        # The producer's own arguments are used in place, unless some of them must be replaced.
        kernarg_address = own_kernargs if own_kernargs and not calls_host else address
        named = (own_kernargs or address).to_bytes(8, "little")
        view[: size + PACKET_BYTES] = b"".join((kernargs, packet[:PLAN_BYTES], named, packet[PLAN_BYTES + 8 :]))
        dispatch = Dispatch(queue, packet, plan, block, completion)
        if (work_items := grid[0] * grid[1] * grid[2]) >= _LARGE_GRID:
            for *_, pointer in dispatch.pointers():
                self._memory.expect_writes(pointer, 16 * work_items)
        agent, caller = queue.agent, None
        target = agent.target
        try:
            caller = dispatch.caller = self._calls.begin(
                kernel.image.channel,
                wave_size=kernel.info.wave_size,
                waves=waves,
                packet_address=address + size,
                owner=dispatch,
            )
            if calls_host:
                if "hostcall_buffer" in kernel.hidden:
                    packets.set_hidden(kernel, view, "hostcall_buffer", caller.hostcall_buffer())
                if "heap_v1" in kernel.hidden:
                    packets.set_hidden(kernel, view, "heap_v1", caller.heap())
            dispatch.start = self._engine.timestamp(target.timestamp_hz)
            run = dispatch.run = self._engine.start(
                Launch(
                    target,
                    agent.compute_units,
                    target.timestamp_hz,
                    kernel.object,
                    grid,
                    workgroup,
                    lds_bytes,
                    scratch_bytes,
                    address + size,
                    queue.address,
                    kernarg_address,
                    dispatch.index,
                )
            )
        except Error:
            if caller is not None:
                self._calls.end(caller, clean=True)
            self._arena.give(block)
            raise
        self._dispatches[run] = queue.running[dispatch.index] = dispatch
        self._launched += 1
        self._watcher.started(dispatch)

    def _plan(self, queue: Queue, packet: bytes) -> Plan:
        plan = packets.plan_dispatch(packet, queue.agent, queue.address, self._loader.kernels)
        if len(plan.kernargs) <= _PLAN_KERNARG_BYTES:
            if len(queue.plans) >= _PLANS:
                del queue.plans[next(iter(queue.plans))]
            queue.plans[packet[:PLAN_BYTES]] = plan
        return plan

    def _kernargs(self, plan: Plan, address: int, inline: bytes, keep_hidden: bool) -> bytes:
        """All of a dispatch's arguments, as long as the plan's."""
        kernel, template = plan.kernel, plan.kernargs
        if not address:
            if kernel.explicit_bytes <= len(inline) <= kernel.info.kernarg_bytes:
                if keep_hidden:
                    return inline.ljust(len(template), b"\0")
                if (sync := kernel.grid_sync) and len(inline) > sync.offset:
                    explicit = kernel.explicit_bytes
                    inline = inline[:explicit] + template[explicit : sync.offset] + inline[sync.offset :]
                return inline + template[len(inline) :]
            raise InvalidPacket(
                f"kernarg_address is 0 and {len(inline)} bytes of arguments came with the packet, but {kernel.name} "
                f"takes {kernel.explicit_bytes}"
            )
        if not kernel.info.kernarg_bytes:
            return template
        alignment = min(16, max(4, kernel.info.kernarg_align))
        if address % alignment:
            raise InvalidPacket(f"kernarg_address {address:#x} is not aligned to {alignment} bytes")
        try:
            self._memory.view(address, kernel.explicit_bytes)
        except InvalidArgument as error:
            raise InvalidPacket(f"kernarg_address does not hold the arguments of {kernel.name}: {error}") from None
        allocation = self._memory.find(address)
        assert allocation
        offset = address - allocation.address
        given = allocation.view[offset : offset + kernel.info.kernarg_bytes].tobytes()
        return given + template[len(given) :]

    def _ended(self, dispatch: Dispatch, stopped: bool = False) -> None:
        queue, fault = dispatch.queue, None if stopped else dispatch.run.fault
        stop = self._release(dispatch, clean=not (stopped or fault))
        completion = dispatch.completion
        error: Error | None = None
        if fault or (stop and stop.status != 0):
            error = faults.explain(dispatch, fault, stop, self._memory, self._loader)
        try:
            self._watcher.ended(dispatch, completed=error is None)
        except Error as found:
            error = found
        if not error and completion and completion not in self._board.signals.live:
            error = InvalidPacket(f"the completion_signal of {dispatch} was closed while it ran")
        self._arena.give(dispatch.block)
        if error:
            self._fail(queue, dispatch.index, error)
            self._board.fail(completion, error)
        else:
            self._complete(queue, dispatch.index, dispatch.start, completion, dispatch.run.executed)
            if queue.read_index < queue.write_index:
                self._ready[queue] = None

    def _release(self, dispatch: Dispatch, clean: bool) -> Stop | None:
        del self._dispatches[dispatch.run], dispatch.queue.running[dispatch.index]
        stop = self._calls.end(dispatch.caller, clean=clean)
        del dispatch.caller  # which refers back to it
        if self._dispatches:
            self._engine.touch()
        return stop

    def _abandon(self, dispatch: Dispatch) -> None:
        self._engine.cancel(dispatch.run)
        self._release(dispatch, clean=False)
        self._watcher.ended(dispatch, completed=False)
        self._arena.give(dispatch.block)

    def _complete(
        self, queue: Queue, index: int, start: int, completion: int, executed: Sequence[int] = (0, 0, 0)
    ) -> None:
        end = self._engine.timestamp(queue.agent.target.timestamp_hz)
        queue.completed += (index, start, end)
        queue.executed += executed
        self._progressed[queue] = None
        if completion:
            words = self._board.signals.live[completion]
            words[START], words[END] = start, end
            self._board.decrement(completion)
            self._engine.touch()

    def _cancelled(self, queue: Queue, index: int, packet: bytes) -> None:
        queue.cancelled.append(index)
        self._progressed[queue] = None
        self._board.fail(completion_signal(packet), Cancelled(f"packet {index} of {queue} was cancelled"))

    def _fail(self, queue: Queue, index: int, error: Error) -> None:
        error = queue.error = error.with_traceback(None)
        handles = [handle for _, handle in queue.completion_signals()]
        for dispatch in list(queue.running.values()):
            self._abandon(dispatch)
        self._drop_barrier(queue)
        queue.drop_packets()
        if not isinstance(error, Cancelled):
            self._ledger.count("faults", 1)
        self._reporter.queue_failed(queue, index, error)
        for handle in handles:
            self._board.fail(handle, error)

    def _queue(self, id: int) -> Queue | None:
        """None for one that is gone or was never made: commands for it may have been on their way."""
        if id > self._last_queue:
            raise InvalidArgument(f"there is no queue {id}")
        return self.queues.get(id)
