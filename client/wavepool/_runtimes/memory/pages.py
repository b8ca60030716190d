"""Host-visible pages: what stands behind pinned, managed and registered memory, wherever the server is."""

from collections.abc import Callable
from dataclasses import dataclass

from wavepool._api.session import Session
from wavepool._runtimes.helper import Helper
from wavepool._runtimes.memory.commands import Commands
from wavepool._runtimes.memory.mirrors import Mirror, Mirrors
from wavepool._runtimes.process import Process
from wavepool._wire.pages import Bytes, File
from wavepool.v1 import session_pb2 as pb


@dataclass(eq=False)
class Pages:
    """Part of a file, for the program to map."""

    file: File
    offset: int
    bytes: Bytes
    """As mapped in the launcher."""
    mirror: Mirror | None
    """None if the server maps the same file, so that there is nothing to keep in step."""


class HostPages:
    def __init__(self, session: Session, process: Process, helper: Helper, busy: Callable[[], bool]) -> None:
        self.session, self.process, self.helper = session, process, helper
        self.commands = Commands(session.context.connection)
        self.heap = session.context.connection.heap
        self.mirrors = Mirrors(self.commands, process, helper, busy)

    def share(self, address: int, size: int, host: int, *, keep: bool = False) -> Pages:
        """Backs a device allocation with pages that the program will have at `host`. They are zero unless `keep`."""
        share = pb.Share(address=address, tracked=self.heap is None, keep_contents=keep)
        offset = self.commands.ask(pb.Command(share=share)).address
        if self.heap:
            return Pages(self.heap.file, offset, self.heap.bytes[offset : offset + size], None)
        offset, pages = self.process.take_pages(size)
        mirror = Mirror(address, host, size, pages)
        if keep:
            self.session.read_into(address, pages.data)
            mirror.baseline.bytes[:] = pages
        self.mirrors.add(mirror)
        return Pages(self.process.file, offset, pages, mirror)

    def mirror_in_place(self, address: int, size: int, host: int) -> Mirror:
        """For memory of the program's whose pages cannot be replaced. It is compared whole at every flush."""
        self.commands.ask(pb.Command(share=pb.Share(address=address, tracked=True)))
        return Mirror(address, host, size, None)
