"""For checkers whose rules are about the order of a wave's instructions, and not about any value.

Such a checker is a state machine written in Python. Its transitions are remembered for each stretch and state, so a
wave pays one look-up for a stretch that it, or another, has been through in the same state before.
"""

import ctypes
from collections.abc import Hashable
from typing import ClassVar, Generic, TypeVar

from ..ir.values import Value
from ..translator import tracing
from ..translator.runtime.routines import Record
from .checker import Checker, Finding, Glance, callback
from .native import Native
from .records import CACHED_TRANSITIONS, MAX_CHECKERS, Event, Stretch, words
from .services import Services
from .sites import Site

State = TypeVar("State", bound=Hashable)
_STATE_BYTES = 512
_FOUND = 1 << 32  # beside the next state's number


def _cached(stretch: Record, checker: int, state: Value) -> tuple[Value, Value]:
    """Where a stretch would keep a transition that finds nothing, and the upper half of that entry."""
    at = stretch.at("transitions") + 8 * (state + 4 * checker & CACHED_TRANSITIONS - 1)
    return at, state * MAX_CHECKERS + (checker + 1)


class PathChecker(Checker, Generic[State]):
    probes: ClassVar[tuple[str, ...]] = (tracing.STRETCHES,)
    initial: State

    class WaveState(ctypes.Structure):
        _fields_ = words("state")

    @classmethod
    def on_stretch(cls, n: Native) -> None:
        f, own, stretch = n.f, n.wave_state, n.f.record(Stretch, n.event.stretch).number
        answer = n.ask(cls.transition, stretch, own.state)
        with f.when(answer >= _FOUND, rarely=True), f.each(answer >> 32) as index:
            n.report(cls.found, stretch, own.state | index << 32, own.state, index)
        with f.when(answer < _FOUND):
            at, key = _cached(f.record(Stretch, n.event.stretch), n.index, own.state)
            f.store(at, key << 32 | answer)
        own.state = answer & _FOUND - 1

    @classmethod
    def at_a_glance(cls, glance: Glance) -> Value:
        at, key = _cached(glance.stretch, glance.position, glance.wave_state.state)
        with glance.f.when(known := (entry := glance.f.load(at)) >> 32 == key):
            glance.wave_state.state = entry.low
        return known

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._states: list[State] = [self.initial]
        self._numbers: dict[State, int] = {self.initial: 0}

    def advance(self, state: State, site: Site, findings: list[Finding]) -> State:
        """The state after an instruction. Adds what is wrong with running it in this one."""
        raise NotImplementedError

    @callback
    def transition(self, event: Event, stretch: int, number: int) -> int:
        state, findings = self._follow(stretch, number)
        if state not in self._numbers:
            self._numbers[state] = len(self._states)
            self._states.append(state)
            self.services.charge(_STATE_BYTES)
        return self._numbers[state] + _FOUND * len(findings)

    @callback
    def found(self, event: Event, stretch: int, _: int, number: int, index: int) -> Finding:
        return self._follow(stretch, number)[1][index]

    def _follow(self, stretch: int, number: int) -> tuple[State, list[Finding]]:
        state, findings = self._states[number], list[Finding]()
        for site in self.services.sites.stretches[stretch].sites:
            state = self.advance(state, site, findings)
        return state, findings

    def code_dropped(self) -> None:
        self.memo.clear()
        if not self.services.launched:  # or waves hold the states' numbers
            self.services.charge(-_STATE_BYTES * (len(self._states) - 1))
            self._states, self._numbers = [self.initial], {self.initial: 0}
            for stretch in self.services.sites.stretches.values():
                stretch.record.transitions[:] = [0] * CACHED_TRANSITIONS
