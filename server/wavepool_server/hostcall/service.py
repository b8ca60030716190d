"""One session's host calls: which dispatches can make them, and when they are served.

Invariant: a code object has ports exactly while one of its dispatches runs, and a dispatch that asks for ROCm's
buffer has one to itself. So whatever a cancelled or faulted dispatch leaves half done is thrown away with it.
"""

import time
from collections.abc import Callable
from typing import Any

from wavepool.errors import Error, InvalidCodeObject
from wavepool.v1.session_pb2 import HostReply, HostRequest, Output
from wavepool_server.hostcall import libc
from wavepool_server.hostcall.call import Stop
from wavepool_server.hostcall.client import MESSAGE_BYTES, Client
from wavepool_server.hostcall.heap import Heap
from wavepool_server.hostcall.ports import CLIENT_BYTES, Ports
from wavepool_server.hostcall.rocm import HostcallBuffer
from wavepool_server.memory import AddressSpace, Arena

_ROCM_HEAP_BYTES = 128 << 10  # the zeroed state of ROCm's device allocator, as HIP provides it
_MOST_SPARE_BUFFERS = 2


class Channel:
    """A loaded code object's end of LLVM libc's RPC. `legacy` is LLVM 19's form, with 16-bit opcodes."""

    def __init__(self, client: memoryview, legacy: bool) -> None:
        self.client = client
        self.legacy = legacy
        self.callers: list[Caller] = []
        # A call that does not say which dispatch made it is taken to come from all of them.
        self.cause: Stop | None = None
        self.submissions: dict[int, libc.Submission] = {}

    def party(self, tag: int) -> libc.Party:
        return next((caller for caller in self.callers if caller.tag == tag), self)

    def halt(self, stop: Stop) -> None:
        for caller in self.callers:
            caller.halt(stop)


class Caller:
    """A running dispatch."""

    def __init__(self, calls: "HostCalls", channel: Channel | None, waves: int, packet: int, owner: Any) -> None:
        self.owner = owner
        self.channel = channel
        self.tag = (packet >> 32 << 17 ^ packet % 2**32 >> 5) % 2**32 | 1  # as rpc.h derives it
        self.buffer: HostcallBuffer | None = None
        self.cause: Stop | None = None
        self.submissions: dict[int, libc.Submission] = {}
        self.halted = False
        self._calls = calls
        self._waves = waves

    def hostcall_buffer(self) -> int:
        """The address for hidden_hostcall_buffer."""
        if self.buffer is None:
            self.buffer = self._calls.lend_buffer(self, self._waves)
        return self.buffer.address

    def heap(self) -> int:
        """The address for hidden_heap_v1."""
        return self._calls.rocm_heap()

    def halt(self, stop: Stop) -> None:
        if not self.halted:
            self.halted, self.cause = True, stop
            self._calls.halted.append(self)


class HostCalls:
    def __init__(self, memory: AddressSpace, send: Callable[[Output | HostRequest], None]) -> None:
        self.trace: Callable[[str, int, int], None] | None = None
        self.halted: list[Caller] = []
        self._memory = memory
        self._client = Client(memory, send)
        self._host = libc.Host(memory, self._client, Heap(memory), Arena(memory, "the host-call mailboxes"))
        self._ports: dict[Channel, Ports] = {}
        self._buffers: dict[Caller, HostcallBuffer] = {}
        self._spare_ports: dict[int, Ports] = {}
        self._spare_buffers: list[HostcallBuffer] = []
        self._rocm_heap = 0
        self._replied = self._held_back = False
        self.served = 0
        """Rises whenever a call may have changed device memory."""
        memory.reclaimers.append(self._free_spares)

    @property
    def pending(self) -> bool:
        """Whether some wave waits for the client, to answer or to take more output."""
        return self._held_back or self._replied or self._client.awaited

    def attach(self, lookup: Callable[[str], tuple[int, int] | None]) -> Channel | None:
        """Find the RPC client among a relocated code object's symbols, if it has one."""
        for name, size in (("__llvm_rpc_client", CLIENT_BYTES), ("__llvm_libc_rpc_client", 8)):
            if not (symbol := lookup(name)):
                continue
            if symbol[1] != size:
                raise InvalidCodeObject(f"{name} has {symbol[1]} bytes, not {size}: this version of the RPC is unknown")
            try:
                address = symbol[0] if size == CLIENT_BYTES else int.from_bytes(self._memory.view(*symbol), "little")
                return Channel(self._memory.view(address, CLIENT_BYTES, write=True), legacy=size != CLIENT_BYTES)
            except Error as error:
                raise InvalidCodeObject(f"{name} does not lead to an RPC client: {error}") from None
        return None

    def detach(self, channel: Channel | None) -> None:
        if channel:
            channel.halt(Stop("its code object was unloaded"))

    def begin(self, channel: Channel | None, *, wave_size: int, waves: int, packet_address: int, owner: Any) -> Caller:
        caller = Caller(self, channel, waves, packet_address, owner)
        if channel:
            if channel not in self._ports:
                spare = self._spare_ports.pop(wave_size, None)
                self._ports[channel] = spare or Ports(self._host, wave_size)
            ports = self._ports[channel]
            if ports.wave_size != wave_size:
                raise InvalidCodeObject("kernels of different wave sizes cannot share an RPC client at the same time")
            ports.trace = self.trace
            ports.install(channel.client)  # every time, because a program's own runtime may have overwritten it
            channel.callers.append(caller)
        return caller

    def end(self, caller: Caller, *, clean: bool) -> Stop | None:
        """Forget a dispatch whose waves have all gone, and say why a host call stopped it, if one did."""
        if caller.channel:
            self._leave(caller.channel, caller, clean)
        if buffer := self._buffers.pop(caller, None):
            if not clean or buffer.rung:
                buffer.reset()
            self._spare_buffers.append(buffer)
            if len(self._spare_buffers) > _MOST_SPARE_BUFFERS:
                self._spare_buffers.pop(0).free()
        if caller.halted and caller in self.halted:
            self.halted.remove(caller)
        return caller.cause

    def poll(self, room: bool = True) -> bool:
        """Serve what is waiting, while the client has room for more. True if device memory may have changed."""
        changed = self._poll(room)
        self.served += changed
        return changed

    def _poll(self, room: bool) -> bool:
        changed, self._replied, self._held_back = self._replied, False, False
        if not self._ports and not self._buffers:
            return changed
        client = self._client
        client.allowance = MESSAGE_BYTES if room else 0
        for channel, ports in self._ports.items():
            for port in ports.ready():
                if self._must_wait():
                    break
                ports.serve(port, channel.legacy, channel.party)
                changed = True
        for caller, buffer in self._buffers.items():
            while buffer.ready and not caller.halted and not self._must_wait():
                self._serve_rocm(caller, buffer)
                changed = True
        if client.send_questions():
            self._held_back = True
        client.flush()
        if self._held_back and room:
            self._take_turns()
            return True
        return changed

    def stopped(self) -> list[Caller]:
        """The dispatches that a host call has ended. Each must be cancelled, and passed to `end`."""
        halted, self.halted = self.halted, []
        return halted

    def reply(self, reply: HostReply) -> None:
        self._client.reply(reply)
        self._replied = True

    def lend_buffer(self, caller: Caller, waves: int) -> HostcallBuffer:
        buffer = next((spare for spare in self._spare_buffers if spare.packets >= waves), None)
        if buffer:
            self._spare_buffers.remove(buffer)
        self._buffers[caller] = buffer or HostcallBuffer(self._host, waves)
        return self._buffers[caller]

    def rocm_heap(self) -> int:
        if not self._rocm_heap:
            self._rocm_heap = self._memory.allocate(_ROCM_HEAP_BYTES, "the state of ROCm's allocator").address
        return self._rocm_heap

    def _free_spares(self) -> None:
        while self._spare_ports:
            self._spare_ports.popitem()[1].free()
        while self._spare_buffers:
            self._spare_buffers.pop().free()

    def _must_wait(self) -> bool:
        self._held_back = self._client.allowance <= 0
        return self._held_back

    def _take_turns(self) -> None:
        """Whoever came first in a turn that ran out of room comes last in the next."""
        for table in (self._ports, self._buffers):
            if table:
                first: Any = next(iter(table))
                table[first] = table.pop(first)  # type: ignore[assignment]

    def _serve_rocm(self, caller: Caller, buffer: HostcallBuffer) -> None:
        started = time.monotonic_ns()
        try:
            name = buffer.serve_one()
        except Error as error:
            return caller.halt(Stop(f"a hostcall failed: {error}"))
        if self.trace:
            self.trace(name, started, time.monotonic_ns())

    def _leave(self, channel: Channel, caller: Caller, clean: bool) -> None:
        ports = self._ports[channel]
        for port in ports.ready():
            ports.used = True
            if ports.opcode(port, channel.legacy) in libc.UNANSWERED:
                ports.serve(port, channel.legacy, channel.party)
                self._client.allowance = MESSAGE_BYTES
                self._client.send_questions()
                self._client.flush()
        ports.used |= not clean
        channel.callers.remove(caller)
        self._withdraw(caller)
        if channel.callers:
            if not clean:
                ports.reclaim(caller.tag, channel.client)
            return
        del self._ports[channel]
        if ports.used:
            self._withdraw(channel)
            channel.cause = None
            ports.reset(channel.client)
        if self._spare_ports.setdefault(ports.wave_size, ports) is not ports:
            ports.free()

    def _withdraw(self, party: libc.Party) -> None:
        while party.submissions:
            self._host.withdraw(party.submissions.popitem()[1])
