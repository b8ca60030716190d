"""The buffer that a code object shares with the host under LLVM libc's RPC, and the calls in progress on it.

Invariant: the host owns port p while its flag differs from the device's, and hands it back by making them equal.
The host runs only between the engine's steps, so it needs no fences. Nothing read from the buffer is trusted.
"""

import struct
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from wavepool.errors import Error
from wavepool_server.hostcall import libc
from wavepool_server.hostcall.call import PACKET_BYTES, Call, Steps, Stop, Stopped
from wavepool_server.hostcall.client import Inquiry

PORTS = 128
CLIENT_BYTES = 552
_HEADER = struct.Struct("<QII")  # lanes, opcode, and the tag that wavepool's device code puts in the padding
_CLIENT = struct.Struct("<II4Q")
_MAGIC = 0x65766177  # in the client's padding: wavepool's extensions are understood
_HEADERS, _PACKETS = 8 * PORTS, 24 * PORTS


@dataclass
class _Progress:
    name: str
    opcode: int
    call: Call
    party: libc.Party
    steps: Steps[None]
    started: int
    inquiries: list[Inquiry] = field(default_factory=list)


class Ports:
    def __init__(self, host: libc.Host, wave_size: int) -> None:
        self.wave_size = wave_size
        self.used = False
        self.trace: Callable[[str, int, int], None] | None = None
        self._host = host
        self._port_bytes = wave_size * PACKET_BYTES
        self._buffer = host.memory.allocate(_PACKETS + PORTS * self._port_bytes, "the host-call ports")
        flags = self._buffer.view[:_HEADERS].cast("I")
        self._host_flags, self._device_flags = flags[:PORTS], flags[PORTS:]
        self._progress: dict[int, _Progress] = {}
        self._held: dict[int, Inquiry | None] = {}  # ports that wait for the client, or for their dispatch to end
        self._next = 0

    def install(self, client: memoryview) -> None:
        """Point a code object's client structure at this buffer, leaving its locks alone."""
        base = self._buffer.address
        _CLIENT.pack_into(client, 0, PORTS, _MAGIC, base, base + 4 * PORTS, base + _HEADERS, base + _PACKETS)

    def ready(self) -> list[int]:
        """The ports that can be served now, starting after the one that was served last."""
        ours, theirs = self._host_flags.tobytes(), self._device_flags.tobytes()
        if ours == theirs:
            return []
        owned = np.flatnonzero(np.frombuffer(ours, np.uint32) != np.frombuffer(theirs, np.uint32)).tolist()
        if self._held:
            owned = [port for port in owned if port not in self._held or self._answered(port)]
        return [port for port in owned if port >= self._next] + [port for port in owned if port < self._next]

    def opcode(self, port: int, legacy: bool) -> int:
        if progress := self._progress.get(port):
            return progress.opcode
        opcode = self._header(port)[1]
        return libc.LIBC + opcode % 0x10000 if legacy else opcode

    def serve(self, port: int, legacy: bool, find_party: Callable[[int], libc.Party]) -> None:
        """Run a port's call until it has to wait."""
        self._next, self.used = port + 1, True
        self._held.pop(port, None)
        progress = self._progress.get(port) or self._start(port, legacy, find_party)
        try:
            inquiry = next(progress.steps)
        except StopIteration:
            inquiry = None
            self._finish(port)
        except Stopped as stopped:
            return self._halt(port, stopped.stop)
        except Error as error:
            return self._halt(port, Stop(f"{progress.name} failed: {error}"))
        if inquiry:
            progress.inquiries.append(inquiry)
            self._held[port] = inquiry
        else:
            self._host_flags[port] = self._device_flags[port]

    def reclaim(self, tag: int, client: memoryview) -> None:
        """Free the ports that a dispatch held when it was cut short."""
        locks = client[_CLIENT.size :]
        for port in range(PORTS):
            if self._header(port)[2] == tag:
                self._finish(port)
                _HEADER.pack_into(self._buffer.view, _HEADERS + port * _HEADER.size, 0, 0, 0)
                self._host_flags[port] = self._device_flags[port]
                locks[port // 8] &= ~(1 << port % 8)

    def reset(self, client: memoryview) -> None:
        """Forget every call. No wave of the code object may be running."""
        for port in list(self._progress):
            self._finish(port)
        self._buffer.view[:_PACKETS] = bytes(_PACKETS)
        client[:] = bytes(CLIENT_BYTES)
        self.used = False

    def free(self) -> None:
        self._host.memory.free(self._buffer.address)

    def _header(self, port: int) -> tuple[int, ...]:
        return _HEADER.unpack_from(self._buffer.view, _HEADERS + port * _HEADER.size)

    def _answered(self, port: int) -> bool:
        inquiry = self._held[port]
        return inquiry is not None and (bool(inquiry.error) or not inquiry.unanswered)

    def _start(self, port: int, legacy: bool, find_party: Callable[[int], libc.Party]) -> _Progress:
        mask, _, tag = self._header(port)
        opcode, start = self.opcode(port, legacy), _PACKETS + port * self._port_bytes
        packets = self._buffer.view[start : start + self._port_bytes]
        call = Call(self._host.memory, packets, mask, tag, self._buffer.address + start)
        party = find_party(tag)
        name, script = libc.CALLS.get(opcode, ("a host call", None))

        def steps() -> Steps[None]:
            if script is None:
                raise Stopped(Stop(f"device code made a host call with the unknown opcode {opcode:#x}"))
            if not call.lanes:
                raise Stopped(Stop(f"device code called {name} with no lane in the port's mask"))
            yield from script(self._host, call, party)

        self._progress[port] = _Progress(name, opcode, call, party, steps(), time.monotonic_ns())
        return self._progress[port]

    def _halt(self, port: int, stop: Stop) -> None:
        progress = self._progress[port]
        self._held[port] = None
        progress.party.halt(stop._replace(lane=next(iter(progress.call.lanes), None)))

    def _finish(self, port: int) -> None:
        self._held.pop(port, None)
        if progress := self._progress.pop(port, None):
            self._host.memory.refund(progress.call.charged)
            for inquiry in progress.inquiries:
                self._host.client.drop(inquiry)
            if self.trace:
                self.trace(progress.name, progress.started, time.monotonic_ns())
