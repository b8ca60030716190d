"""What each command of the protocol does."""

import random
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from wavepool.errors import ConnectionLost, Error, InvalidArgument, OutOfMemory, QuotaExceeded
from wavepool.v1 import debug_pb2, wire
from wavepool.v1 import session_pb2 as pb
from wavepool_server.engine import Engine
from wavepool_server.engine.debugging import DebugEngine
from wavepool_server.files import FileLine
from wavepool_server.hostcall import HostCalls
from wavepool_server.hsa import agents, deadlock
from wavepool_server.hsa.loader import Loader
from wavepool_server.hsa.processor import PacketProcessor
from wavepool_server.hsa.waits import SignalBoard
from wavepool_server.ledger import Ledger
from wavepool_server.memory import AddressSpace, Allocation, Signals
from wavepool_server.memory.mirror import Mirrors
from wavepool_server.translator.link import Translators
from wavepool_server.worker.check_commands import CheckCommands
from wavepool_server.worker.events import Events
from wavepool_server.worker.retries import Retries
from wavepool_server.worker.settings import Settings
from wavepool_server.worker.sharing import Sharing
from wavepool_server.worker.signal_commands import SignalCommands
from wavepool_server.worker.stream import BulkWrite, Stream

if TYPE_CHECKING:
    from wavepool_server.debug.debugger import Debugger

_MAX_PATTERN_BYTES = 1 << 20
# These change nothing that a queue or a wave could be waiting for, so a session that is stuck stays so.
_PASSIVE = frozenset(
    {"read", "collect", "wait_signal", "withdraw", "diagnose", "read_profile", "read_findings", "waited"}
)

Result = dict[str, object] | None
"""The fields of a command's Reply, or None if the command sees to its own."""


class Session:
    def __init__(
        self,
        request: pb.Open,
        settings: Settings,
        ledger: Ledger,
        translators: Translators,
        files: FileLine,
        stream: Stream,
    ) -> None:
        _check_open(request)
        self._settings = settings
        self._stream = stream
        self._agents = agents.offer(request.agents_per_target or settings.agents_per_target, settings.compute_units)
        seed = request.seed if request.HasField("seed") else None
        # Sessions get different addresses, so that one carried over from another session faults.
        self._memory = memory = AddressSpace(quota=ledger, offset=random.Random(seed).getrandbits(32))
        self._memory_bytes = ledger.memory_limit
        self._arrays: set[int] = set()
        self._mirrors = Mirrors(memory)
        self._sharing = Sharing(memory, files, stream)
        self._checks = checks = CheckCommands(request, memory)
        self._engine = engine = (DebugEngine if request.debug else Engine)(
            memory,
            translators,
            threads=settings.threads,
            tier="blocks" if settings.tier == "regions" else settings.tier,
            contested_cores=settings.contested_cores,
            observer=checks.observer,
            seed=seed,
            lds_zero=request.lds_out_of_range == "zero",
            strict=settings.strict_translation,
        )
        engine.warm_up()
        self._retries = Retries(engine, seeded=seed is not None)
        self._events = events = Events(stream, self._sharing.send_changes)
        self._calls = calls = HostCalls(memory, events.from_device)
        if request.trace:
            calls.trace = events.host_call_timed
        self._loader = loader = Loader(memory, engine, calls)
        self._board = board = SignalBoard(Signals(memory, ledger))
        self._processor = PacketProcessor(memory, engine, calls, loader, board, ledger, events, checks.packets)
        checks.attach(loader, self._processor)
        self._signals = signals = SignalCommands(board, engine, events, checks.packets.host_saw_signal)
        self._debugger: Debugger | None = None
        if isinstance(engine, DebugEngine):
            from wavepool_server.debug import debugger  # slow to import

            self._debugger = debugger.Debugger(engine, memory, loader, self._processor, calls, events)
        self._object: list[bytes] = []
        self._object_bytes = 0
        self._object_error: Error | None = None
        self._active_at = time.monotonic()
        self._handlers: dict[str, Callable[..., Result]] = {
            "submit": self._submit,
            "allocate": self._allocate,
            "free": self._free,
            "write": self._write,
            "read": self._read,
            "copy": self._copy,
            "fill": self._fill,
            "stage": self._stage,
            "share": self._share,
            "map": self._map,
            "export": self._export,
            "attach": self._attach,
            "mirror": self._mirror,
            "patch": self._patch,
            "collect": self._collect,
            "load_module": self._load_module,
            "unload_module": self._unload_module,
            "create_signal": signals.create,
            "destroy_signal": signals.destroy,
            "update_signal": signals.update,
            "wait_signal": signals.wait,
            "withdraw": signals.withdraw,
            "create_queue": self._create_queue,
            "destroy_queue": self._destroy_queue,
            "publish": self._publish,
            "cancel": self._cancel,
            "diagnose": self._diagnose,
            "read_profile": checks.read_profile,
            "read_findings": checks.read_findings,
            "read_coverage": checks.read_coverage,
            "waited": checks.waited,
            "slices": checks.slices,
            "host_reply": self._host_reply,
            "debug": self._debug,
        }

    def greet(self, id: int) -> None:
        opened = pb.Opened(
            session_id=self._settings.session_id,
            agents=[agent.describe() for agent in self._agents],
            heartbeat_seconds=self._settings.heartbeat_seconds,
            clock_ns=self._engine.timestamp(10**9),
            max_object_bytes=self._settings.max_object_bytes,
            max_queue_size=self._settings.max_queue_size,
            memory_bytes=self._memory_bytes,
            heap=self._sharing.open_heap(),
        )
        self._events.reply(id, opened=opened)

    def execute(self, command: pb.Command | BulkWrite) -> None:
        """Raises the error of a command that has no id to reply to."""
        kind, id = "write" if isinstance(command, BulkWrite) else command.WhichOneof("kind"), command.id
        try:
            if kind not in self._handlers:
                raise InvalidArgument("the session is open already" if kind else "this server has no such command")
            request = command if isinstance(command, BulkWrite) else getattr(command, kind)
            is_load = isinstance(request, pb.UpdateSignal) and request.operation == request.OPERATION_LOAD
            if kind not in _PASSIVE and not is_load:
                self._active_at = time.monotonic()
            if kind != "submit" and kind != "cancel":
                self._processor.advance()  # so that the command finds earlier packets launched, as far as they can be
            try:
                result = self._handlers[kind](request, id)
            except MemoryError:
                raise OutOfMemory("the session's worker has run out of memory") from None
        except Error as error:
            if not id:
                raise
            self._events.reply_with_error(id, error)
        else:
            if id and result is not None:
                self._events.reply(id, **result)

    def run(self) -> bool:
        """Give the device a turn. False means that nothing more can happen without a command or room to send."""
        if self._sharing.holds_device:
            self._events.report_progress()
            return False
        if self._sharing.shared_count and self._engine.has_dispatches:
            self._retries.begin_if_due()
        worked, busy = self._processor.run(self._stream.room)
        if self._debugger:
            busy |= self._debugger.run()
        if not self._retries.fruitless(self._active_at) and worked:
            self._active_at = time.monotonic()
        if busy:
            self._sharing.send_changes_if_due()
            self._events.report_progress_if_due()
        else:
            self._events.report_progress()
        return busy

    @property
    def pause(self) -> float | None:
        """How soon an idle device needs another turn, even without a command."""
        waiting = self._sharing.shared_count and self._engine.has_dispatches and not self._sharing.holds_device
        return self._retries.pause if waiting else None

    def _allocate(self, request: pb.Allocate, id: int) -> Result:
        data = request.data
        if len(data) > request.size:
            raise InvalidArgument(f"{len(data):,} bytes of data do not fit an allocation of {request.size:,}")
        allocation = self._memory.allocate(request.size, request.label[: wire.MAX_LABEL] or "an allocation")
        allocation.view[: len(data)] = data
        self._arrays.add(allocation.address)
        self._memory.watcher.allocated(
            allocation.address, request.size, unwritten=request.unwritten, origin=request.origin[: wire.MAX_LABEL]
        )
        if request.poison:
            self._memory.watcher.poisoned(allocation, request.poison)
        self._memory.watcher.host_wrote(allocation.address, len(data))
        return {"address": allocation.address}

    def _free(self, request: pb.Free, id: int) -> Result:
        address = request.address
        allocation = self._array(address, "free")
        self._memory.watcher.released(address)
        self._arrays.remove(address)
        self._mirrors.discard(address)
        self._sharing.forget(allocation)
        self._memory.free(address)
        self._engine.touch()
        return {}

    def _write(self, request: pb.Write | BulkWrite, id: int) -> Result:
        data = request.data
        self._destination(request.address, len(data))[:] = data
        return self._written(request.address, len(data))

    def _read(self, request: pb.Read, id: int) -> Result:
        if request.size > wire.MAX_READ_BYTES:
            raise InvalidArgument(f"a Read takes {wire.MAX_READ_BYTES:,} bytes at most, not {request.size:,}")
        data = self._source(request.address, request.size)
        if id:
            self._events.reply_with_data(id, data)
        return None

    def _stage(self, request: pb.Stage, id: int) -> Result:
        staged = self._sharing.staged(request.offset, request.size)
        if request.write:
            return self._write(BulkWrite(id, request.address, staged), id)
        staged[:] = self._source(request.address, request.size)
        return {}

    def _copy(self, request: pb.Copy, id: int) -> Result:
        self._destination(request.destination, request.size)[:] = self._source(request.source, request.size)
        finish = self._memory.watcher.host_copies(request.destination, request.source, request.size)
        result = self._written(request.destination, request.size)
        if finish:
            finish()
        return result

    def _fill(self, request: pb.Fill, id: int) -> Result:
        pattern, size = request.pattern, request.size
        if not 0 < len(pattern) <= _MAX_PATTERN_BYTES or size % len(pattern):
            raise InvalidArgument(f"cannot fill {size:,} bytes with a pattern of {len(pattern):,}")
        destination = np.frombuffer(self._destination(request.address, size), np.uint8)
        row = np.frombuffer(pattern * max(1, 4096 // len(pattern)), np.uint8)
        whole = size - size % row.size
        destination[:whole].reshape(-1, row.size)[:] = row
        destination[whole:] = row[: size - whole]
        return self._written(request.address, size)

    def _array(self, address: int, verb: str) -> Allocation:
        """One that the client has allocated."""
        allocation = self._memory.find(address)
        if allocation is None or address not in self._arrays:
            raise InvalidArgument(f"cannot {verb} {address:#x}, which is {self._memory.describe(address)}")
        return allocation

    def _share(self, request: pb.Share, id: int) -> Result:
        allocation = self._array(request.address, "share")
        offset = self._sharing.share(allocation, request.tracked, request.keep_contents)
        self._memory.watcher.shared(allocation)
        self._written(allocation.address, allocation.size)
        return {"address": offset}

    def _map(self, request: pb.Map, id: int) -> Result:
        self._sharing.map(allocation := self._array(request.address, "map"), list(request.mappings))
        self._memory.watcher.shared(allocation)
        self._engine.touch()
        return {}

    def _export(self, request: pb.Export, id: int) -> Result:
        self._memory.watcher.shared(allocation := self._array(request.address, "export"))
        return {"data": self._sharing.export(allocation)}

    def _attach(self, request: pb.Attach, id: int) -> Result:
        allocation = self._sharing.attach(request.handle, request.label[: wire.MAX_LABEL] or "an attached allocation")
        self._arrays.add(allocation.address)
        self._memory.watcher.allocated(allocation.address, allocation.size)
        self._memory.watcher.shared(allocation)
        return {"attached": pb.Attached(address=allocation.address, size=allocation.size)}

    def _mirror(self, request: pb.Mirror, id: int) -> Result:
        self._mirrors.add(self._array(request.address, "mirror"))
        return {}

    def _patch(self, request: pb.Patch, id: int) -> Result:
        if not self._sharing.patch(request):
            self._mirrors.apply(request)
        return self._written(request.address, len(request.data))

    def _collect(self, request: pb.Collect, id: int) -> Result:
        if request.final:
            for allocation in (*self._mirrors, *self._sharing.host_visible()):
                self._memory.watcher.host_reads(allocation.address, allocation.size)
        return {"collected": self._mirrors.collect(request.start)}

    def _source(self, address: int, size: int) -> memoryview:
        view = self._memory.view(address, size)
        self._memory.watcher.host_reads(address, size)
        return view

    def _destination(self, address: int, size: int) -> memoryview:
        """The client may write what kernels may, and a module's constants too."""
        self._sharing.check_write(address, size)
        image = self._loader.image_at(address)
        return self._memory.view(address, size, write=not (image and image.holds_data(address, size)))

    def _written(self, address: int, size: int) -> Result:
        self._memory.watcher.host_wrote(address, size)
        self._engine.touch()
        self._board.scan()
        return {}

    def _load_module(self, request: pb.LoadModule, id: int) -> Result:
        self._gather_object(request.data)
        if request.more:
            return {}
        data, error = b"".join(self._object), self._object_error
        self._drop_object(None)
        if error:
            raise error
        agent, name, limit = self._agent(request.agent), request.name[: wire.MAX_LABEL], self._settings.max_object_bytes
        module = self._loader.load(agent, data, name, request, limit)
        if id:
            self._events.reply_with_module(id, module.description)
        return None

    def _gather_object(self, data: bytes) -> None:
        """An error waits for the last part, whose reply is the one that the client looks at."""
        limit = self._settings.max_object_bytes
        if self._object_error or not data:
            return
        try:
            if self._object_bytes + len(data) > limit:
                raise QuotaExceeded(f"the object is past the server's limit on object size, {limit:,} bytes")
            cost = len(data) + 64
            self._memory.charge(cost)
        except Error as error:
            self._drop_object(error.with_traceback(None))
        else:
            self._object.append(data)
            self._object_bytes += len(data)

    def _drop_object(self, error: Error | None) -> None:
        self._memory.refund(self._object_bytes + 64 * len(self._object))
        self._object, self._object_bytes, self._object_error = [], 0, error

    def _unload_module(self, request: pb.UnloadModule, id: int) -> Result:
        module = self._loader.module(request.address)
        self._processor.evict(module)
        self._checks.unloading(module)
        self._loader.unload(module)
        self._engine.touch()
        return {}

    def _create_queue(self, request: pb.CreateQueue, id: int) -> Result:
        size, limit = request.size, self._settings.max_queue_size
        if not 0 < size <= limit or size & (size - 1):
            raise InvalidArgument(f"a queue's size must be a power of two from 1 to {limit}, not {size}")
        return {"address": self._processor.create_queue(request.queue, self._agent(request.agent), size)}

    def _destroy_queue(self, request: pb.DestroyQueue, id: int) -> Result:
        self._processor.destroy_queue(request.queue)
        return {}

    def _submit(self, request: pb.Submit, id: int) -> Result:
        self._processor.submit(request.queue, request.packets, request.kernargs[:], request.keep_hidden_arguments)
        return {}

    def _publish(self, request: pb.Publish, id: int) -> Result:
        self._processor.publish(request.queue, request.index, request.header_and_setup)
        return {}

    def _cancel(self, request: pb.Cancel, id: int) -> Result:
        self._processor.cancel(request.queue, request.index)
        return {}

    def _diagnose(self, request: pb.Diagnose, id: int) -> Result:
        self.run()  # what the commands just before have set going may be over in a moment
        stopped = self._debugger and self._debugger.stopped
        diagnosis = pb.Diagnosis(stuck=self._processor.stuck and not stopped, running=self._processor.progress())
        if diagnosis.stuck:
            diagnosis.stuck_seconds = time.monotonic() - self._active_at
        if request.locate or (diagnosis.stuck and diagnosis.stuck_seconds >= request.explain_after_seconds):
            queues = self._processor.queues.values()
            deadlock.explain(diagnosis, queues, self._signals.awaited(), self._board, self._loader, self._engine)
        return {"diagnosis": diagnosis}

    def _debug(self, request: debug_pb2.Debug, id: int) -> Result:
        if not self._debugger:
            raise InvalidArgument("the session was not opened with debug=True")
        result = self._debugger.execute(request, id)
        return None if result is None else {"debug": result}

    def _host_reply(self, request: pb.HostReply, id: int) -> Result:
        self._calls.reply(request)
        return {}

    def _agent(self, position: int) -> agents.Agent:
        if position >= len(self._agents):
            raise InvalidArgument(f"no agent {position}: the session has {len(self._agents)}")
        return self._agents[position]


def _check_open(request: pb.Open) -> None:
    if request.protocol_version != wire.PROTOCOL_VERSION:
        raise ConnectionLost(
            f"the client speaks version {request.protocol_version} of the session protocol and the server version "
            f"{wire.PROTOCOL_VERSION}: upgrade the older of the two"
        )
    if request.lds_out_of_range not in ("", "fault", "zero"):
        raise InvalidArgument(
            f'lds_out_of_range is "fault" or "zero", not {request.lds_out_of_range[: wire.MAX_LABEL]!r}'
        )
