"""One wave's call on one port, and the steps that a call's script is made of.

Invariant: a script runs only while the host owns the port. It hands the port over by yielding None, and is resumed
once the device has handed it back. It may also yield an Inquiry, to keep the port until the client has answered.
When it returns, the port goes back to the device.
"""

import struct
from collections.abc import Generator, Iterable, Sequence
from typing import NamedTuple, TypeVar

from wavepool.errors import InvalidArgument
from wavepool_server.hostcall.client import Inquiry
from wavepool_server.memory import AddressSpace

PACKET_BYTES = 64
MAX_CALL_BYTES = 64 << 20
_DIRECT = 1 << 63  # in a length: wavepool's device code lets the host reach the bytes by address
_WORD = (1 << 64) - 1
_FIRST_PACKET = struct.Struct("<Q56s")
_WORDS = struct.Struct("<8Q")

T = TypeVar("T")
Steps = Generator[Inquiry | None, None, T]


class Stop(NamedTuple):
    """Why a host call ended a dispatch. `status` is exit's, and `request` the id of a request that failed."""

    message: str
    status: int | None = None
    lane: int | None = None
    request: int = 0


class Stopped(Exception):
    """Raised by a script to end the dispatch that called it."""

    def __init__(self, stop: Stop) -> None:
        self.stop = stop


class Call:
    def __init__(self, memory: AddressSpace, packets: memoryview, mask: int, tag: int, address: int = 0) -> None:
        self.lanes = [lane for lane in range(len(packets) // PACKET_BYTES) if mask >> lane & 1]
        self.tag = tag
        """Names the calling dispatch, or is 0 if the device's end is not wavepool's."""
        self.charged = 0
        self._memory = memory
        self._packets = packets
        self._words = packets.cast("Q")
        self._offsets = [lane * PACKET_BYTES for lane in self.lanes]
        self.address = address + min(self._offsets, default=0)
        """Of the first active lane's packet."""
        self._fresh = True  # the packets hold a send of the device's that has not been received
        self._sent = False

    def word(self, index: int) -> list[int]:
        """One word of each active lane's packet."""
        words = self._words
        return [words[8 * lane + index] for lane in self.lanes]

    def packets(self) -> list[bytes]:
        return [bytes(self._packets[offset : offset + PACKET_BYTES]) for offset in self._offsets]

    def receive(self) -> Steps[None]:
        if not self._fresh:
            yield None
        self._fresh = self._sent = False

    def send(self, rows: Iterable[Sequence[int]]) -> Steps[None]:
        """Send the first words of each lane's packet. The others are zero."""
        yield from self._begin_send()
        for offset, row in zip(self._offsets, rows, strict=True):
            _WORDS.pack_into(self._packets, offset, *[word & _WORD for word in row], *(0,) * (8 - len(row)))

    def send_values(self, values: Iterable[int]) -> Steps[None]:
        yield from self._begin_send()
        words = self._words
        for lane, value in zip(self.lanes, values, strict=True):
            words[8 * lane], words[8 * lane + 1] = value & _WORD, 0

    def receive_views(self) -> Steps[list[bytes | memoryview]]:
        """Receive any number of bytes from each lane. Some may be left in device memory."""
        yield from self.receive()
        sizes, packets = self.word(0), self._packets
        if max(sizes, default=0) <= 56:
            return [bytes(packets[at + 8 : at + 8 + size]) for at, size in zip(self._offsets, sizes, strict=True)]
        direct = {}
        if self.tag:
            for index, address in enumerate(self.word(1)):
                if sizes[index] & _DIRECT:
                    direct[index] = self._memory.view(address, sizes[index] ^ _DIRECT)
                    sizes[index] = 0
        check_total(sum(sizes) + sum(map(len, direct.values())))
        self.charge(sum(sizes))
        pieces = [bytearray(packets[at + 8 : at + PACKET_BYTES]) for at in self._offsets]
        for done in range(56, max(sizes), PACKET_BYTES):
            yield None
            for piece, at, size in zip(pieces, self._offsets, sizes, strict=True):
                if done < size:
                    piece += packets[at : at + PACKET_BYTES]
        return [direct.get(index, bytes(piece[: sizes[index]])) for index, piece in enumerate(pieces)]

    def receive_bytes(self) -> Steps[list[bytes]]:
        views = yield from self.receive_views()
        self.charge(sum(len(view) for view in views if isinstance(view, memoryview)))
        return [bytes(view) for view in views]

    def receive_strings(self) -> Steps[list[bytes]]:
        return [data.partition(b"\0")[0] for data in (yield from self.receive_bytes())]

    def send_bytes(self, items: Sequence[bytes], addresses: Sequence[int] = ()) -> Steps[None]:
        """Send any number of bytes to each lane, or write them at the address that the lane offered."""
        yield from self._begin_send()
        items = list(items)
        for index, (at, data) in enumerate(zip(self._offsets, items, strict=True)):
            size = len(data)
            if self.tag and addresses and addresses[index] and size:
                self._memory.view(addresses[index], size, write=True)[:] = data
                self._memory.watcher.host_wrote(addresses[index], size)
                size, items[index] = size | _DIRECT, b""
            _FIRST_PACKET.pack_into(self._packets, at, size, items[index][:56])
        for done in range(56, max(map(len, items), default=0), PACKET_BYTES):
            yield None
            for at, data in zip(self._offsets, items, strict=True):
                piece = data[done : done + PACKET_BYTES]
                self._packets[at : at + len(piece)] = piece

    def charge(self, size: int) -> None:
        """Count bytes that the call holds against the session's memory, until the call ends."""
        if size > 4096:
            self._memory.charge(size)
            self.charged += size

    def _begin_send(self) -> Steps[None]:
        if self._sent:
            yield None
        self._sent = True


def check_total(size: int) -> None:
    if size > MAX_CALL_BYTES:
        raise InvalidArgument(f"a wave's host call moves {size:,} bytes, and the limit is {MAX_CALL_BYTES:,}")
