"""Device memory for the copies of tensors. Each buffer has its tensor's exact size, so that bounds are exact too."""

from collections import OrderedDict

import numpy as np

from wavepool._api.array import Array, allocate
from wavepool._api.session import Session
from wavepool._triton import poison
from wavepool._wire import transfer
from wavepool._wire.waiting import block
from wavepool.errors import OutOfMemory
from wavepool.v1 import session_pb2 as pb

_MOST_IDLE_BYTES = 1 << 30
_MOST_IDLE_SIZES = 256
_LABEL = "a tensor's storage"


class Buffer:
    def __init__(self, array: Array, *, poisoned: bool = False) -> None:
        self.array, self.poisoned = array, poisoned
        self.shared: np.ndarray | None = None
        """Its very bytes, if the server is on this machine."""
        connection = array.context.connection
        if (heap := connection.heap) and not poisoned:  # the server must see what is written to that
            offset = block(connection.call(pb.Command(share=pb.Share(address=array.address))).get()).address
            self.shared = heap.bytes[offset : offset + array.nbytes]

    def send(self, offset: int, data: np.ndarray) -> None:
        connection, address = self.array.context.connection, self.array.address + offset
        if self.shared is not None:
            self.shared[offset : offset + len(data)] = data
        elif len(data) <= transfer.CHUNK_BYTES and not connection.trace:
            connection.write(address, data.data, acknowledge=False)
        else:
            block(transfer.upload(connection, address, len(data), transfer.chunks(data, data.dtype), held=True))

    def show_at(self, address: int, offset: int) -> None:
        """Kernels also find its bytes from `offset` on at an address of the host's."""
        mapping = pb.Mapping(address=address, offset=offset, size=self.array.nbytes - offset)
        request = pb.Map(address=self.array.address, mappings=[mapping])
        block(self.array.context.connection.call(pb.Command(map=request)).get())

    def hide(self) -> None:
        self.array.context.connection.send(pb.Command(map=pb.Map(address=self.array.address)))


class Pool:
    """Keeps buffers between launches, which saves a round trip for each and the page faults of fresh memory."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._idle: OrderedDict[int, list[Buffer]] = OrderedDict()  # by size, least recently used first
        self._idle_bytes = 0
        self._most_idle_bytes = min(_MOST_IDLE_BYTES, session.context.opened.memory_bytes // 4)

    def take(self, size: int) -> Buffer:
        if buffers := self._idle.get(size):
            self._idle_bytes -= size
            return buffers.pop()
        try:
            return self._allocate(size)
        except OutOfMemory:
            self._idle.clear()
            self._idle_bytes = 0
            return self._allocate(size)

    def take_poisoned(self, size: int) -> Buffer:
        """One in which `poison.DWORD` counts as unwritten."""
        return Buffer(block(allocate(self._session, size, np.uint8, _LABEL, poison=poison.DWORD)), poisoned=True)

    def give(self, buffer: Buffer) -> None:
        size = buffer.array.nbytes
        self._idle.setdefault(size, []).append(buffer)
        self._idle.move_to_end(size)
        self._idle_bytes += size
        while self._idle_bytes > self._most_idle_bytes or len(self._idle) > _MOST_IDLE_SIZES:
            size, buffers = self._idle.popitem(last=False)
            self._idle_bytes -= size * len(buffers)

    def fetch(self, buffers: list[Buffer]) -> list[np.ndarray]:
        """What each holds now."""
        connection = self._session.context.connection
        contents, replies = [], []
        for buffer in buffers:
            if buffer.shared is not None:
                contents.append(buffer.shared)
                continue
            contents.append(data := np.empty(buffer.array.nbytes, np.uint8))
            if len(data) <= transfer.CHUNK_BYTES and not connection.trace:
                replies.append(connection.read(buffer.array.address, data.data))
            else:
                block(transfer.download(connection, buffer.array.address, data.data))
        for reply in replies:
            block(reply.get())
        return contents

    def _allocate(self, size: int) -> Buffer:
        return Buffer(self._session.allocate(size, _LABEL))
