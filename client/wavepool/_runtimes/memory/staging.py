"""Has the program copy its own bytes to and from the heap's staging area.

That is faster than doing so from the launcher, for which the kernel must pin each page.
"""

import numpy as np

from wavepool._runtimes.memory.pages import HostPages
from wavepool._wire.transfer import Mover

_LEAST_BYTES = 4 << 20  # below which reading the program's memory maps costs more than is gained


class Staging:
    def __init__(self, host: HostPages) -> None:
        self._host = host
        self._address = 0  # of the area in the program, once it has been needed

    def mover(self, address: int, size: int, other: Mover, *, write: bool) -> Mover:
        """For a transfer of those bytes of the program's. `other` does the same from the launcher."""
        heap, process, helper = self._host.heap, self._host.process, self._host.helper
        if not heap or size < _LEAST_BYTES or not process.allows("rw"[write], range(address, address + size)):
            return other

        def move(offset: int, part: memoryview) -> None:
            at = np.frombuffer(part, np.uint8).ctypes.data - heap.bytes.ctypes.data
            if not 0 <= at < len(heap.staging):  # Another transfer has the area, so this one takes the stream.
                return other(offset, part)
            self._address = self._address or helper.map_pages(0, len(heap.staging), heap.file, 0)
            own, staged = address + offset, self._address + at
            helper.copy(*((own, staged) if write else (staged, own)), len(part))

        return move

    def unmap(self) -> None:
        if self._address and self._host.heap:
            self._host.helper.unmap_pages(self._address, len(self._host.heap.staging))
            self._address = 0
