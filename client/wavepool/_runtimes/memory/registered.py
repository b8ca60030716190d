"""Memory of the program's own, which kernels may use at the same address.

Its pages are *adopted*: replaced, while the program's threads are stopped, by host-visible ones with the same contents.
Registrations may overlap or share a page, so pages are held in runs, which do not overlap, and each run lasts while any
registration touches it. Kernels reach only the registered bytes.
"""

import contextlib
import mmap
import os
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

from wavepool._runtimes.memory.mirrors import Mirror
from wavepool._runtimes.memory.pages import HostPages, Pages
from wavepool._runtimes.process import BadAddress, Mapping
from wavepool._wire.pages import Bytes, whole_pages
from wavepool.errors import Error, InvalidArgument, OutOfMemory
from wavepool.v1 import session_pb2 as pb

Details = TypeVar("Details")

_RESERVATIONS = range(0x5000 << 32, 0x5400 << 32)  # as in link/pages.h
_ALIASES = range(_RESERVATIONS.stop, 0x5500 << 32)  # below where Linux loads programs


@dataclass(eq=False)
class Registration(Generic[Details]):
    address: int
    size: int
    label: str
    details: Details
    """The library's own."""
    alias: int = 0
    """A second address, at which only kernels and copies reach it."""

    @property
    def end(self) -> int:
        return self.address + self.size

    @property
    def pages(self) -> range:
        return range(self.address & -mmap.PAGESIZE, whole_pages(self.end))

    def holds(self, address: int) -> bool:
        return 0 <= address - self.address < self.size or 0 < self.alias <= address < self.alias + self.size


@dataclass(eq=False)
class _Run(Generic[Details]):
    host: range
    address: int
    """Of the allocation that stands behind it."""
    writable: bool
    pages: Pages | None = None
    """None if it could not be adopted."""
    mirror: Mirror | None = None
    users: set[Registration[Details]] = field(default_factory=set)
    before_fork: Bytes | None = None


class Registrations(Generic[Details]):
    def __init__(self, pages: HostPages) -> None:
        self._pages, self._process, self._helper = pages, pages.process, pages.helper
        self._lock = threading.RLock()
        self._all: dict[Registration[Details], None] = {}
        self._runs: list[_Run[Details]] = []
        self._forks = 0
        self._next_alias = _ALIASES.start
        self.deferred: dict[Registration[Details], None] = {}
        """Those that kernels cannot reach yet."""
        self._process.on_fork = self._on_fork

    def __iter__(self) -> Iterator[Registration[Details]]:
        """The latest first."""
        return reversed(list(self._all))

    def find(self, address: int) -> Registration[Details] | None:
        return next((each for each in self if each.holds(address)), None)

    def host_address(self, address: int, size: int) -> int:
        """What an alias stands for. Any other address stands for itself."""
        if address not in _ALIASES or not (found := self.find(address)):
            return address
        if (past := address + size - found.alias - found.size) > 0:
            raise InvalidArgument(f"{size:,} bytes at {address:#x} end {past:,} bytes past the registered memory")
        return found.address + address - found.alias

    def add(
        self, address: int, size: int, details: Details, label: str = "", *, defer: bool = False, alias: bool = False
    ) -> Registration[Details]:
        """Runtimes register memory just to copy it, so with `defer` the work waits until a kernel is launched."""
        for end in (address, address + size - 1):
            self._process.read(end, 1)
        registration = Registration(address, size, label or "registered host memory", details)
        with self._lock:
            self._process.control.registered = 1
            if alias:
                registration.alias = self._take_alias(address, size)
            if defer:
                self.deferred[registration] = None
            else:
                self._expose(registration)
            self._all[registration] = None
        return registration

    def remove(self, registration: Registration[Details], *, unmapped: bool = False) -> None:
        """`unmapped` says that the program has none of its pages any more."""
        with self._lock:
            self._all.pop(registration, None)
            self.deferred.pop(registration, None)
            self._withdraw(registration, unmapped)

    def expose_deferred(self) -> None:
        with self._lock:
            while self.deferred:
                registration = next(iter(self.deferred))
                del self.deferred[registration]
                try:
                    self._expose(registration)
                except BadAddress:
                    pass  # A runtime may keep a registration for a while after the memory has been freed.
                except Error as error:
                    self._pages.commands.connection.check()
                    where = f"{registration.size:,} registered bytes at {registration.address:#x}"
                    self._helper.say(f"kernels cannot use the {where}: {error}")

    def _take_alias(self, address: int, size: int) -> int:
        """In rotation, with a gap after each, so that a stale one or an overrun faults."""
        length = whole_pages(size) + 2 * mmap.PAGESIZE
        ends = (range(each.alias & -mmap.PAGESIZE, whole_pages(each.alias + each.size)) for each in self._all)
        taken = [each for each in ends if each.start]
        for first in (self._next_alias, _ALIASES.start):
            for gap in _gaps(range(first, _ALIASES.stop), taken):
                if len(gap) >= length:
                    self._next_alias = gap.start + length
                    return gap.start + address % mmap.PAGESIZE
        raise OutOfMemory(f"there are no addresses left for {size:,} more bytes of registered memory")

    def _expose(self, registration: Registration[Details]) -> None:
        wanted = registration.pages
        for run in self._overlapping(wanted):
            if not _in_place(run, self._process.mappings(run.host)):  # The program has reused the addresses.
                self.deferred.update(dict.fromkeys(each for each in self._all if each in run.users))
                self._end(run)
        try:
            for gap in list(_gaps(wanted, [run.host for run in self._overlapping(wanted)])):
                self._runs.append(run := self._begin(gap, registration.label))
                run.users.add(registration)
            for run in self._overlapping(wanted):
                run.users.add(registration)
                self._publish(run)
        except Error:
            self._withdraw(registration)
            raise

    def _withdraw(self, registration: Registration[Details], unmapped: bool = False) -> None:
        for run in [run for run in self._runs if registration in run.users]:
            run.users.remove(registration)
            if run.users:
                self._publish(run)
            else:
                self._end(run, unmapped and _overlap(run.host, registration.pages) == run.host)

    def _overlapping(self, host: range) -> list[_Run[Details]]:
        return [run for run in self._runs if run.host.start < host.stop and host.start < run.host.stop]

    def _begin(self, host: range, label: str) -> _Run[Details]:
        covering = [each for each in self._process.mappings(host) if each.access.startswith("r")]
        if hole := next(_gaps(host, [each.addresses for each in covering]), None):
            raise BadAddress(hole.start)
        # Another process may share the pages, and a stack whose lowest page was replaced could not grow.
        private = all(
            each.access == "rw-p" and (each.name != "[stack]" or each.start < host.start) for each in covering
        )
        commands = self._pages.commands
        address = commands.ask(pb.Command(allocate=pb.Allocate(size=len(host), label=label))).address
        run: _Run[Details] = _Run(host, address, all("w" in each.access for each in covering))
        try:
            # A runtime has just mapped these for managed memory, so no other thread knows of them.
            fresh = host.start in _RESERVATIONS
            if private and (fresh or self._helper.can_freeze()):
                run.pages = pages = self._pages.share(address, len(host), host.start)
                run.mirror = pages.mirror
                if run.mirror:
                    run.mirror.ranges = []
                with contextlib.nullcontext() if fresh else self._helper.frozen():
                    self._helper.replace_pages(host.start, len(host), pages.file, pages.offset)
            else:
                run.mirror = self._pages.mirror_in_place(address, len(host), host.start)
                run.mirror.ranges = []
                self._pages.mirrors.add(run.mirror)
        except Error:
            self._free(run)
            raise
        return run

    def _end(self, run: _Run[Details], unmapped: bool = False) -> None:
        self._runs.remove(run)
        if run.pages and run.before_fork is None and not unmapped:
            with self._helper.frozen():
                self._make_private(run, self._process.mappings(run.host))
        self._free(run)

    def _free(self, run: _Run[Details]) -> None:
        if run.mirror:
            self._pages.mirrors.remove(run.mirror)
        self._pages.commands.post(pb.Command(free=pb.Free(address=run.address)))

    def _make_private(self, run: _Run[Details], mappings: list[Mapping]) -> None:
        for part in _adopted_parts(run, mappings):
            self._helper.replace_pages(part.start, len(part), None, 0)

    def _publish(self, run: _Run[Details]) -> None:
        """Tells the server which bytes of a run are registered now."""
        base, read_only = run.host.start, not run.writable
        command = pb.Command(map=pb.Map(address=run.address))
        reached: list[range] = []

        def show(address: int, part: range, label: str) -> None:
            command.map.mappings.add(
                address=address, size=len(part), offset=part.start - base, read_only=read_only, label=label
            )

        labels = []
        for user in sorted(run.users, key=lambda each: (each.address, -each.size)):
            part = _overlap(range(user.address, user.end), run.host)
            if user.alias and part:
                show(user.alias + part.start - user.address, part, user.label)
            if reached and part.start < reached[-1].stop:
                reached[-1] = range(reached[-1].start, max(reached[-1].stop, part.stop))
            elif part:
                reached.append(part)
                labels.append(user.label)
        for part, label in zip(reached, labels, strict=True):
            show(part.start, part, label)
        self._pages.commands.ask(command)
        if mirror := run.mirror:
            with self._process.memory_lock:
                old, mirror.ranges = mirror.ranges, [range(each.start - base, each.stop - base) for each in reached]
                if pages := run.pages:
                    for new in (gap for reach in mirror.ranges for gap in _gaps(reach, old)):
                        in_file = range(pages.offset + new.start, pages.offset + new.stop)
                        for stretch in self._process.stretches_with_pages(in_file):
                            self._pages.mirrors.written(mirror, stretch.start - pages.offset, len(stretch))

    def _on_fork(self, before: bool) -> None:
        """A child would share adopted pages, which hold parts of the heap or stack, so they go private meanwhile."""
        with self._lock, self._helper.frozen():
            self._forks += 1 if before else -1
            mappings = self._process.mappings()
            for run in self._runs:
                if run.pages and before and run.before_fork is None and _in_place(run, mappings):
                    self._make_private(run, mappings)
                    run.before_fork = self._contents(run)
                elif run.pages and not self._forks and run.before_fork is not None:
                    now, then, run.before_fork = self._contents(run), run.before_fork, None
                    np.copyto(run.pages.bytes, now, where=now != then)  # and what kernels wrote meanwhile stays
                    self._helper.overlay_pages(run.host.start, len(run.host), run.pages.file, run.pages.offset)
                    if run.mirror:
                        self._pages.mirrors.written(run.mirror, 0, len(run.host))

    def _contents(self, run: _Run[Details]) -> Bytes:
        contents = np.empty(len(run.host), np.uint8)
        self._process.read_into(run.host.start, contents.data)
        return contents


def _adopted_parts(run: _Run[Details], mappings: list[Mapping]) -> list[range]:
    """Those of its addresses at which the program still has the run's pages."""
    assert run.pages
    inode, shift = os.fstat(run.pages.file.descriptor).st_ino, run.pages.offset - run.host.start
    ours = (each for each in mappings if each.inode == inode and each.offset - each.start == shift)
    return [part for each in ours if "memfd:" in each.name and (part := _overlap(each.addresses, run.host))]


def _in_place(run: _Run[Details], mappings: list[Mapping]) -> bool:
    return not run.pages or run.before_fork is not None or sum(map(len, _adopted_parts(run, mappings))) == len(run.host)


def _overlap(one: range, other: range) -> range:
    return range(max(one.start, other.start), min(one.stop, other.stop))


def _gaps(whole: range, parts: Iterable[range]) -> Iterator[range]:
    at = whole.start
    for part in sorted(parts, key=lambda each: each.start):
        if gap := range(at, min(part.start, whole.stop)):
            yield gap
        at = max(at, part.stop)
    if gap := range(at, whole.stop):
        yield gap
