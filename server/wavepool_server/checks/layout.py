"""Where each checker's state lies. The translator and the worker both work it out from the list of checkers."""

import ctypes
from collections.abc import Sequence

from ..engine.pages import round_up
from ..ir.values import Value
from ..translator.runtime.routines import Record, Routine
from .checker import Checker, Geometry, NoState
from .records import GroupShadow, Launched, Session

ALIGNMENT = 64


class Level:
    """A header, and then a record for each checker."""

    def __init__(self, header: type[ctypes.Structure], records: dict[type[Checker], type[ctypes.Structure]]) -> None:
        self.records, self.offsets, self.size = records, dict[type[Checker], int](), ctypes.sizeof(header)
        for checker, record in records.items():
            self.offsets[checker] = self.size
            self.size += ctypes.sizeof(record)
        self.size = round_up(self.size, ALIGNMENT)

    def state(self, f: Routine, checker: type[Checker], start: Value) -> Record:
        return f.record(self.records[checker], start + self.offsets[checker])


class Layout:
    def __init__(self, checkers: Sequence[type[Checker]]) -> None:
        self.checkers = checkers
        self.session = Level(Session, {each: each.SessionState for each in checkers})
        self.dispatch = Level(Launched, {each: each.DispatchState for each in checkers})
        self.group = Level(GroupShadow, {each: each.GroupState for each in checkers})
        self.wave = Level(NoState, {each: each.WaveState for each in checkers})

    def areas(self, geometry: Geometry) -> list[int]:
        """Where each checker's area starts in a workgroup's shadow, and then where the last one ends."""
        starts = [self.group.size + geometry.waves * self.wave.size]
        for checker in self.checkers:
            starts.append(starts[-1] + round_up(checker.area_bytes(geometry), ALIGNMENT))
        return starts
