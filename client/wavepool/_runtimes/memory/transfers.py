"""Copies and fills, between any kinds of memory. None waits for a queue."""

from functools import partial
from typing import Generic, NamedTuple

import numpy as np

from wavepool._runtimes.memory.blocks import DEVICE_ADDRESSES, Memory
from wavepool._runtimes.memory.pages import Pages
from wavepool._runtimes.memory.registered import Details
from wavepool._runtimes.memory.virtual import VirtualMemory
from wavepool._wire import transfer
from wavepool._wire.waiting import block
from wavepool.errors import InvalidArgument
from wavepool.v1 import session_pb2 as pb

_PIECE = 1 << 20
_SMALL = 1 << 20
_INLINE = 16 << 10


class _End(NamedTuple):
    """Where some bytes are, for the server if `on_device` and for the program if `on_host`."""

    address: int
    size: int
    on_device: bool
    pages: Pages | None = None
    offset: int = 0  # in those
    private: bool = False
    """In an allocation that only later commands of this session can look at."""

    @property
    def on_host(self) -> bool:
        return self.pages is not None or not self.on_device


class Transfers(Generic[Details]):
    def __init__(self, memory: Memory[Details], virtual: VirtualMemory[Details]) -> None:
        self._memory, self._virtual = memory, virtual
        self._process, self._commands = memory.host.process, memory.host.commands
        self._connection, self._staging = self._commands.connection, memory.staging
        options = memory.host.session.context.options
        self._observed = bool(options.get("trace") or options.get("check"))  # so each transfer has to be waited for

    def check(self, address: int, size: int) -> None:
        """Raises InvalidArgument if the bytes start in an allocation and end outside it."""
        while size:
            end = self._locate(address, size)
            address, size = address + end.size, size - end.size

    def on_device(self, address: int) -> bool:
        return address in DEVICE_ADDRESSES or (bool(self._virtual.reservations) and self._virtual.reserved(address))

    def copy(self, destination: int, source: int, size: int) -> None:
        """The addresses give the direction. Whatever the program does next finds the copy done."""
        while size:
            origin = self._locate(source, size)
            to = self._locate(destination, origin.size)
            self._copy(to, origin, to.size)
            destination, source, size = destination + to.size, source + to.size, size - to.size

    def fill(self, address: int, size: int, pattern: bytes) -> None:
        while size:
            to = self._locate(address, size)
            whole = to.size - to.size % len(pattern)
            if to.private and whole == to.size <= _SMALL:
                self._post(pb.Command(fill=pb.Fill(address=to.address, size=whole, pattern=pattern)), whole)
            elif not to.on_host and whole == to.size:
                block(transfer.fill(self._connection, to.address, whole, pattern))
            else:
                piece = memoryview(pattern * (min(to.size, _PIECE) // len(pattern) + 1))
                for offset in range(0, to.size, len(piece)):
                    self._write(to, offset, piece[: to.size - offset])
            turn = to.size % len(pattern)
            address, size, pattern = address + to.size, size - to.size, pattern[turn:] + pattern[:turn]

    def _locate(self, address: int, size: int) -> _End:
        """As many of the bytes as lie together."""
        if not self.on_device(address):
            return _End(self._memory.registered.host_address(address, size), size, False)
        if address not in DEVICE_ADDRESSES:
            if not (mapped := self._virtual.find(address)):
                raise InvalidArgument(f"{address:#x} is reserved, but no memory is mapped there")
            skipped = address - mapped.address
            return _End(mapped.physical.address + mapped.offset + skipped, min(size, mapped.size - skipped), True)
        found = self._memory.find(address)
        if found is None:  # such as a module's variable, which the server checks
            return _End(address, size, True)
        if not found.holds(address, size):
            past = address + size - found.address - found.size
            where = f"the allocation of {found.size:,} bytes at {found.address:#x}"
            raise InvalidArgument(f"{size:,} bytes at {address:#x} end {past:,} bytes past {where}")
        private = not (found.pages or found.handle or self._observed)
        return _End(address, size, True, found.pages, address - found.address, private)

    def _copy(self, to: _End, origin: _End, size: int) -> None:
        if to.on_host and origin.on_host:
            self._on_host(to, origin, size)
        elif to.private and origin.on_host and size <= _INLINE:
            write = pb.Write(address=to.address, data=self._process.read(origin.address, size))
            self._post(pb.Command(write=write), size)
        elif to.private and origin.private and size <= _SMALL:
            self._post(pb.Command(copy=pb.Copy(destination=to.address, source=origin.address, size=size)), size)
        elif to.on_device and origin.on_device:
            if to.pages or origin.pages:
                self._memory.flush()
            block(transfer.copy(self._connection, to.address, origin.address, size))
        elif to.on_device:
            read = self._staging.mover(origin.address, size, partial(self._read, origin), write=False)
            block(transfer.upload_from(self._connection, to.address, size, read))
        else:
            store = self._staging.mover(to.address, size, partial(self._write, to), write=True)
            block(transfer.download_to(self._connection, origin.address, size, store))

    def _post(self, command: pb.Command, size: int) -> None:
        """Its ranges have been checked, and whatever follows reaches the server later, so there is no need to wait."""
        self._commands.post(command, max(size, 1024))
        self._commands.pace()

    def _read(self, origin: _End, offset: int, into: memoryview) -> None:
        self._process.read_into(origin.address + offset, into)

    def _on_host(self, to: _End, origin: _End, size: int) -> None:
        if origin.pages:
            self._write(to, 0, origin.pages.bytes[origin.offset : origin.offset + size].data)
        elif to.pages:
            self._process.read_into(origin.address, to.pages.bytes[to.offset : to.offset + size].data)
            self._wrote(to, 0, size)
        else:
            buffer, offsets = np.empty(min(size, _PIECE), np.uint8).data, range(0, size, _PIECE)
            for offset in reversed(offsets) if to.address > origin.address else offsets:  # The ranges may overlap.
                self._process.read_into(origin.address + offset, piece := buffer[: size - offset])
                self._write(to, offset, piece)

    def _write(self, to: _End, offset: int, data: memoryview) -> None:
        if to.pages:
            to.pages.bytes.data[to.offset + offset : to.offset + offset + len(data)] = data
            self._wrote(to, offset, len(data))
        elif to.on_host:
            self._process.write(to.address + offset, data)
        else:
            self._memory.host.session.write(to.address + offset, data)

    def _wrote(self, to: _End, offset: int, size: int) -> None:
        if to.pages and to.pages.mirror:
            self._memory.host.mirrors.written(to.pages.mirror, to.offset + offset, size)
