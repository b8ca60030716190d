"""Keeps the program's copy of tracked memory in step with the server's.

Invariant: the host's writes leave (`flush`) before anything that could let a packet start, and every few milliseconds
while the device is busy. The device's arrive as events, ahead of any that tells of its progress. Either way a batch
takes effect at once, so whoever sees a flag also sees what was written before it.
"""

import bisect
import contextlib
import ctypes
import itertools
import mmap
import threading
import time
from collections.abc import Callable, Iterator

import numpy as np

from wavepool._runtimes.helper import Helper
from wavepool._runtimes.memory.commands import Commands
from wavepool._runtimes.memory.touches import Touches
from wavepool._runtimes.process import BadAddress, Gone, Process
from wavepool._wire.pages import Bytes, whole_pages
from wavepool._wire.patches import Baseline, Change
from wavepool.errors import Error
from wavepool.v1 import session_pb2 as pb

_CHUNK = max(64 << 10, mmap.PAGESIZE)
# What is compared at every flush, before it is cheaper to let those pages fault again.
_MOST_HOT_BYTES = 1 << 20
_POLL_SECONDS = 0.002
_LINGER_SECONDS = 0.25


class Mirror:
    def __init__(self, address: int, host: int, size: int, pages: Bytes | None) -> None:
        self.address, self.host, self.size = address, host, size
        """Where it is for the server, and for the program."""
        self.pages = pages
        """The launcher's mapping of the program's pages, if it has one."""
        self.local = 0 if pages is None else pages.ctypes.data
        self.baseline = Baseline(size)
        self.ranges = [range(size)]
        """The offsets that kernels can reach. No others leave the machine."""

    @property
    def chunks(self) -> range:
        return range(0, self.size, _CHUNK)


class Mirrors:
    def __init__(self, commands: Commands, process: Process, helper: Helper, busy: Callable[[], bool]) -> None:
        self._commands, self._process, self._helper, self._busy = commands, process, helper, busy
        self._lock = process.memory_lock  # never held while waiting for the server, so the reader thread may take it
        self._flushing = threading.Lock()
        self._by_address: list[Mirror] = []
        self._by_host: list[Mirror] = []
        self._in_place: set[Mirror] = set()  # those whose pages are the program's own
        self._hot: set[tuple[Mirror, int]] = set()  # chunks that the program can write without a fault
        self._touches = Touches(process.pid)
        self._arriving: list[pb.Patch] = []
        self._flushed_at = 0.0
        self._polling = False
        commands.connection.listen("changed", self._on_changed)

    def add(self, mirror: Mirror) -> None:
        with self._lock:
            bisect.insort(self._by_address, mirror, key=_address)
            bisect.insort(self._by_host, mirror, key=_host)
            if mirror.pages is None:
                self._in_place.add(mirror)
            self._process.on_access = self._accessed
            self._touches.forget_count()

    def remove(self, mirror: Mirror) -> None:
        with self._flushing, self._lock:  # so that no patch of it follows its Free
            self._by_address.remove(mirror)
            self._by_host.remove(mirror)
            self._in_place.discard(mirror)
            self._hot = {entry for entry in self._hot if entry[0] is not mirror}

    def written(self, mirror: Mirror, offset: int, size: int) -> None:
        """Has the next flush look at bytes that the program's page table would not tell of."""
        with self._lock:
            self._hot.update((mirror, chunk) for chunk in range(offset & -_CHUNK, offset + size, _CHUNK))

    def flush(self) -> None:
        """Send what the host has changed."""
        if not self._by_address:
            return
        with self._flushing:
            self._flushed_at = time.monotonic()
            for patch, following in itertools.pairwise(itertools.chain(self._batch(), [None])):
                assert patch
                patch.more = following is not None
                self._commands.post(pb.Command(patch=patch), len(patch.data) + 64)
                self._commands.pace()
            if not self._polling:
                self._polling = True
                threading.Thread(target=self._poll, name="wavepool-mirrors", daemon=True).start()

    def _batch(self) -> Iterator[pb.Patch]:
        """A pass may find a flag and miss the data written just before it. A further one that finds nothing shows that
        it has not. A program that keeps writing is stopped for the last."""
        for _ in range(2):
            patch = None
            for patch in self._one_pass():
                yield patch
            if patch is None:
                return
        with self._helper.frozen():
            last = list(self._one_pass())
        yield from last

    def _one_pass(self) -> Iterator[pb.Patch]:
        with self._lock:
            chunks = self._chunks_to_compare()
        for mirror, chunk in chunks:
            with self._lock:
                changes = list(self._changes(mirror, chunk))
            for offset, data, mask in changes:
                yield pb.Patch(address=mirror.address + offset, data=data, mask=mask)

    def _chunks_to_compare(self) -> list[tuple[Mirror, int]]:
        try:
            if self._touches.any_new():
                self._find_hot_chunks()
            chunks = list(self._hot)
            if sum(min(whole_pages(mirror.size), _CHUNK) for mirror, _ in chunks) > _MOST_HOT_BYTES:
                self._cool()
        except ProcessLookupError:
            raise Gone from None
        return chunks + [(each, chunk) for each in self._in_place for chunk in each.chunks]

    def _find_hot_chunks(self) -> None:
        mapped = [mirror for mirror in self._by_host if mirror.pages is not None]
        for mirror in mapped:
            offsets = self._touches.in_use(mirror.host, mirror.size)
            self._hot.update((mirror, chunk) for chunk in set((offsets & -_CHUNK).tolist()))
        if not self._touches.reliable():
            self._hot.update((mirror, chunk) for mirror in mapped for chunk in mirror.chunks)

    def _cool(self) -> None:
        """Drops the hot chunks from the program's page table. They must be compared once more after that."""
        spans: dict[Mirror, list[int]] = {}
        for mirror, chunk in self._hot:
            spans.setdefault(mirror, []).append(chunk)
        self._hot.clear()
        # The program could unmap registered memory, and reuse its address, between the look and the drop.
        registered = any(mirror.host != mirror.address for mirror in spans)
        with self._helper.frozen() if registered else contextlib.nullcontext():
            for mirror, chunks in spans.items():
                for _, run in itertools.groupby(enumerate(sorted(chunks)), lambda each: each[1] - each[0] * _CHUNK):
                    starts = [start for _, start in run]
                    size = whole_pages(min(starts[-1] + _CHUNK, mirror.size)) - starts[0]
                    host = mirror.host + starts[0]
                    if not (self._touches.droppable(host, size) and self._helper.drop_pages(host, size)):
                        self._hot.update((mirror, start) for start in starts)

    def _changes(self, mirror: Mirror, chunk: int) -> Iterator[Change]:
        for reach in mirror.ranges:
            start, end = max(reach.start, chunk), min(reach.stop, chunk + _CHUNK)
            if start >= end:
                continue
            if mirror.pages is not None:
                yield from mirror.baseline.take_changes(mirror.local + start, start, end - start)
                continue
            with contextlib.suppress(BadAddress):  # unmapped while still registered
                piece = ctypes.create_string_buffer(end - start)
                self._process.read_into(mirror.host + start, piece)
                yield from mirror.baseline.take_changes(ctypes.addressof(piece), start, end - start)

    def _poll(self) -> None:
        """Lingers, so that a stream of short kernels does not start a thread for each."""
        with contextlib.suppress(Gone, Error):
            while True:
                time.sleep(_POLL_SECONDS)
                with self._flushing:
                    since = time.monotonic() - self._flushed_at
                    if since > _LINGER_SECONDS and not (self._busy() and self._by_address):
                        self._polling = False
                        return
                if since >= _POLL_SECONDS and self._busy():
                    self._commands.connection.check()
                    self.flush()

    def _accessed(self, address: int, size: int) -> None:
        index = bisect.bisect_left(self._by_host, address + size, key=_host)
        if index and (mirror := self._by_host[index - 1]).host + mirror.size > address:
            self._touches.forget_count()

    def _on_changed(self, patch: pb.Patch) -> None:
        """On the reader thread."""
        self._arriving.append(patch)
        if patch.more:
            return
        # If the program cannot be stopped, flags are at least likely to come after their data.
        patches, self._arriving = sorted(self._arriving, key=lambda each: -len(each.data)), []
        unseen = (len(patches) == 1 and len(patch.data) == 1) or self._process.only_waits(endlessly=False)
        with contextlib.suppress(Gone), self._lock if unseen else self._helper.frozen():
            for each in patches:
                index = bisect.bisect_right(self._by_address, each.address, key=_address)
                if index and (offset := each.address - (mirror := self._by_address[index - 1]).address) < mirror.size:
                    with contextlib.suppress(BadAddress):
                        self._accept(mirror, Change(offset, each.data, each.mask))

    def _accept(self, mirror: Mirror, change: Change) -> None:
        baseline = mirror.baseline.bytes[change.span]
        if mirror.pages is not None:
            host = mirror.pages[change.span]
        else:
            host = np.frombuffer(self._process.read(mirror.host + change.offset, len(change.data)), np.uint8)
        untouched = host == baseline
        change.blend(baseline)
        if not untouched.all():  # What the host wrote meanwhile stays, and goes out with the next flush.
            change = change._replace(mask=np.packbits(change.selected() & untouched, bitorder="little").tobytes())
        if mirror.pages is not None:
            change.store(host)
        else:
            self._helper.merge(mirror.host + change.offset, change)


def _address(mirror: Mirror) -> int:
    return mirror.address


def _host(mirror: Mirror) -> int:
    return mirror.host
