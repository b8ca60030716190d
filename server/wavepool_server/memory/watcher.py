"""What happens to device memory outside kernels, for the checkers."""

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wavepool_server.memory.space import Allocation


class Watcher:
    """This one ignores everything."""

    def allocated(self, address: int, size: int, *, unwritten: bool = False, origin: str | int = "") -> None:
        """The program has been given memory. With an `origin` it is expected to free it: that says who asked, or is
        the address of the packet in which device code did."""

    def poisoned(self, allocation: "Allocation", dword: int) -> None:
        """Where the client writes this value, the memory counts as unwritten."""

    def released(self, address: int) -> None:
        """What `allocated` announced is the program's no longer."""

    def unmapped(self, allocation: "Allocation") -> None:
        """Of any allocation, just before it goes."""

    def shared(self, allocation: "Allocation") -> None:
        """From now on the client, or another session, may write it unseen."""

    def host_reads(self, address: int, size: int) -> None: ...

    def host_wrote(self, address: int, size: int) -> None: ...

    def host_copies(self, destination: int, source: int, size: int) -> Callable[[], None] | None:
        """Comes before the copy's `host_wrote`. What it returns is to be called after that."""
        return None
