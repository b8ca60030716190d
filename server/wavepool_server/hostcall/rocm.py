"""ROCm's hostcall buffer, through which code built by AMD's tools prints and gets memory.

Invariant: a packet on the ready stack, or taken from it and not yet released, is the host's; any other is the
device's. Waves pop the free stack without checking it, so there is a packet for every wave that can be resident.
"""

import itertools
import struct
from collections import deque
from typing import Any

from wavepool.errors import InvalidArgument
from wavepool_server.hostcall import formats
from wavepool_server.hostcall.call import MAX_CALL_BYTES
from wavepool_server.hostcall.client import STDERR, STDOUT
from wavepool_server.hostcall.libc import Host

_BUFFER = struct.Struct("<6Q")  # headers, payloads, doorbell, free stack, ready stack, index mask
_HEADER = struct.Struct("<QQII")  # next, lanes, service, control
_READY = 4  # its word in the buffer
_DOORBELL, _HEADERS = 64, 128
_DOORBELL_VALUE = _DOORBELL // 8 + 1
_PAYLOAD_BYTES = 4096
_FUNCTION, _PRINTF, _MEMORY = 1, 2, 3
_BEGIN, _END = 1, 2
_MESSAGE_COST = 256  # what it takes to remember an unfinished message, besides its bytes


class HostcallBuffer:
    def __init__(self, host: Host, waves: int) -> None:
        self.packets = 1 << max(1, (waves - 1).bit_length())
        self._host = host
        self._payloads = -(-(_HEADERS + self.packets * _HEADER.size) // 64) * 64
        allocation = host.memory.allocate(self._payloads + self.packets * _PAYLOAD_BYTES, "the hostcall buffer")
        self.address, self._bytes, self._words = allocation.address, allocation.view, allocation.view.cast("Q")
        self._taken: deque[int] = deque()
        self._messages: dict[int, bytearray] = {}
        self._ids = itertools.count(1)
        self.reset()

    @property
    def ready(self) -> bool:
        return bool(self._words[_READY] or self._taken)

    @property
    def rung(self) -> bool:
        return self._words[_DOORBELL_VALUE] != 1

    def reset(self) -> None:
        base, count = self.address, self.packets
        # Entry 0 ends a stack, so packet 0 goes by the tagged name `count`.
        _BUFFER.pack_into(self._bytes, 0, base + _HEADERS, base + self._payloads, base + _DOORBELL, count, 0, count - 1)
        struct.pack_into("<qq48x", self._bytes, _DOORBELL, 1, 1)
        for index in range(count):
            _HEADER.pack_into(self._bytes, _HEADERS + index * _HEADER.size, (index + 1) % count, 0, 0, 0)
        self._taken.clear()
        self._messages.clear()
        self._held_bytes = 0

    def free(self) -> None:
        self._host.memory.free(self.address)

    def serve_one(self) -> str:
        """Serve the packet that has waited longest, and return the name of its service."""
        if not self._taken:
            self._take_ready()
        index = self._taken.popleft()
        following, lanes, service, control = _HEADER.unpack_from(self._bytes, _HEADERS + index * _HEADER.size)
        if service == _FUNCTION:
            raise InvalidArgument("wavepool never lets device code call a host address; use wp_host_call")
        if service not in (_PRINTF, _MEMORY):
            raise InvalidArgument(f"hostcall service {service} is not one that wavepool has")
        serve = self._printf if service == _PRINTF else self._memory
        first = (self._payloads + index * _PAYLOAD_BYTES) // 8
        for lane in range(lanes.bit_length()):
            if lanes >> lane & 1:
                self._words[first + 8 * lane] = serve(first + 8 * lane)
        _HEADER.pack_into(self._bytes, _HEADERS + index * _HEADER.size, following, lanes, service, control & ~1)
        return "printf" if service == _PRINTF else "malloc"

    def _take_ready(self) -> None:
        entry, self._words[_READY] = self._words[_READY], 0
        while entry:
            if len(self._taken) == self.packets:
                raise InvalidArgument("the hostcall buffer's stack of packets has been overwritten")
            self._taken.appendleft(entry % self.packets)
            entry = self._words[(_HEADERS + entry % self.packets * _HEADER.size) // 8]

    def _memory(self, slot: int) -> int:
        if address := self._words[slot]:
            self._host.heap.free(address)
            return 0
        return self._host.heap.allocate(self._words[slot + 1])

    def _printf(self, slot: int) -> int:
        descriptor = self._words[slot]
        if descriptor & _BEGIN:
            descriptor = descriptor & 0xFE | next(self._ids) << 8
            self._messages[descriptor >> 8] = bytearray()
            self._held_bytes += _MESSAGE_COST
        message = self._messages.get(descriptor >> 8)
        if message is None:
            raise InvalidArgument("printf continued a message that it had not begun")
        size = 8 * (descriptor >> 5 & 7)
        message += self._bytes[8 * slot + 8 : 8 * slot + 8 + size]
        self._held_bytes += size
        if self._held_bytes > MAX_CALL_BYTES:
            raise InvalidArgument(f"unfinished printf messages hold more than {MAX_CALL_BYTES:,} bytes")
        if not descriptor & _END:
            return descriptor
        del self._messages[descriptor >> 8]
        self._held_bytes -= len(message) + _MESSAGE_COST
        text = _render(bytes(message))
        self._host.client.write(STDERR if message[0] & 1 else STDOUT, text)
        return len(text)


def _render(message: bytes) -> bytes:
    """A message is a control word, the format and the arguments. Strings are inline, padded to whole words."""
    text, at = _string(message, 8)
    parsed = formats.parse(text)
    values: list[Any] = []
    for kind in parsed.kinds:
        if at + 8 > len(message):
            raise InvalidArgument(f"printf was given too few arguments for {text[:200]!r}")
        if kind == "s":
            string, at = _string(message, at)
            values.append(string)
        else:
            values += struct.unpack_from("<d" if kind == "d" else "<Q", message, at)
            at += 8
    if any(pointer.unit != 1 for pointer in parsed.pointers(values)):
        raise InvalidArgument("ROCm's printf can carry neither %n nor %ls")
    return parsed.render(values)


def _string(message: bytes, start: int) -> tuple[bytes, int]:
    end = message.find(0, start)
    if end < 0:
        raise InvalidArgument("printf's message ends inside a string")
    return message[start:end], end // 8 * 8 + 8
