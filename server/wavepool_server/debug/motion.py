"""Moves one stopped wave by instructions, lines and calls, while all others stand still.

Others run only when this wave cannot go on without them, and then pass breakpoints and watchpoints. Each motion is a
generator that yields now and then, so that the worker goes on answering.
"""

import time
from collections.abc import Generator

from wavepool.errors import InvalidArgument
from wavepool.v1.debug_pb2 import Move
from wavepool_server.debug.history import History
from wavepool_server.debug.source import Position, own_part
from wavepool_server.debug.stack import Activation, SourceAt
from wavepool_server.engine.debugging import DebugEngine, Halt
from wavepool_server.engine.waves import WaveView
from wavepool_server.hostcall import HostCalls
from wavepool_server.isa.block import Space
from wavepool_server.loader.dwarf import Scope
from wavepool_server.translator.tracing import PRECISE

Landing = tuple[Halt, Scope | None]
"""Why a wave has stopped, and the function or inlined call that it is shown in, if not simply the innermost."""

Motion = Generator[bool, None, Landing]
"""Yields whether it can go on without a change from outside."""

_TURN_SECONDS = 0.01


class Mover:
    def __init__(self, engine: DebugEngine, wave: WaveView, source_at: SourceAt, calls: HostCalls) -> None:
        self.wave = wave
        self.interrupted = False
        self._engine, self._source_at, self._calls = engine, source_at, calls
        self._history = History(wave, wave.residence.memory)
        self._served = calls.served
        self._seen: set[int] = set()  # hashes of its states at back edges, since memory last changed
        self._turn_ends = 0.0

    def back(self) -> Landing:
        self._notice_host_calls()
        scope = self._history.back()
        self._engine.touch()
        return Halt(self.wave, "step"), scope

    def catch_up(self) -> Generator[bool, None, Halt | None]:
        """Repeats what was undone. The checkers have seen it once, so the scheduler must not run it again."""
        while self._history.time < self._history.furthest and self.wave.table.variant.probes != (PRECISE,):
            if halt := (yield from self._instruction()) or self._engine.breakpoint(self.wave):
                return halt
        return None

    def move(self, kind: Move.Kind, top: Activation) -> Motion:
        """Refuses at once what cannot be done."""
        if self._engine.is_ending(self.wave):
            raise InvalidArgument("the wave is at its last instruction: resume, and it ends")
        if kind in (Move.KIND_STEP, Move.KIND_NEXT) and not top.frame.line:
            raise InvalidArgument("this code has no line information: build it with -g, or step by instructions")
        if kind == Move.KIND_FINISH and not (top.depth or top.frame.inlined):
            raise InvalidArgument(f"{top.frame.function} is the kernel itself, and has no caller to return to")
        self.interrupted = False
        self._seen.clear()
        self._notice_host_calls()
        if kind != Move.KIND_INSTRUCTION or self._history.empty:
            self._history.mark(top.frame.scope)
        return self._one(top) if kind == Move.KIND_INSTRUCTION else self._lines(kind, top.depth, top.position)

    def _one(self, top: Activation) -> Motion:
        halt = yield from self._instruction()
        if (position := self._position()) and (position[-1].file, position[-1].line) != (
            top.frame.file,
            top.frame.line,
        ):
            self._history.mark(position[-1].scope)
        return halt or Halt(self.wave, "step"), None

    def _lines(self, kind: Move.Kind, depth: int, start: Position) -> Motion:
        wave, step, finish = self.wave, kind == Move.KIND_STEP, kind == Move.KIND_FINISH
        line = start[-1].line
        if step and wave.debug.depth == depth and (inner := _entered(start, self._position(anywhere=True))):
            return Halt(wave, "step"), inner
        while True:
            site = wave.pc
            calls = wave.calls() if wave.debug.depth == depth > 0 else []
            if halt := (yield from self._instruction()):
                return halt, None
            if wave.debug.depth < depth and calls:  # it has returned
                source = self._source_at(site := calls[-1].site)
                depth, start, line = wave.debug.depth, own_part(source.frames(site)) if source else (), 0
                if finish and wave.active:
                    return Halt(wave, "step"), start[-1].scope if start else None
            if position := self._position():
                common = _shared_frames(start, position)
                if wave.debug.depth > depth or not start:
                    if step or not start:
                        return Halt(wave, "step"), _entered((), position)
                elif common < len(start) or (position[common - 1].line != line and not finish):
                    return Halt(wave, "step"), _own_from(position, max(common, 1) - 1)
                elif position[common - 1].line != line:
                    line = position[common - 1].line
                    self._history.mark(start[-1].scope)
                elif step and (inner := _entered(start, position)):
                    return Halt(wave, "step"), inner
            if halt := self._engine.breakpoint(wave):
                return halt, None
            if self._engine.is_ending(wave):
                return Halt(wave, "step"), None

    def _position(self, *, anywhere: bool = False) -> Position:
        pc = self.wave.pc
        source = self._source_at(pc) if self.wave.active else None
        if source is None:
            return ()
        return own_part(source.frames(pc)) if anywhere else source.position(pc)

    def _instruction(self) -> Generator[bool, None, Halt | None]:
        engine, wave, history = self._engine, self.wave, self._history
        if time.monotonic() > self._turn_ends:
            yield True
            self._turn_ends = time.monotonic() + _TURN_SECONDS
        if self.interrupted:
            return Halt(wave, "interrupt")
        if engine.needs_scheduler(wave):
            history.forget("the last barrier, where other waves have run")
            for progressing in engine.pass_barrier(wave):
                if engine.halt or self.interrupted:
                    break
                yield progressing
            return engine.take_halt() or (Halt(wave, "interrupt") if self.interrupted else None)
        before = wave.pc
        halt, touches = engine.step_wave(wave, checked=history.time >= history.furthest)
        history.record(touches)
        if any(each.before != each.after and each.space is not Space.SCRATCH for each in touches):
            self._seen.clear()
        elif not halt and wave.pc <= before and self._is_spinning():
            yield from self._wait_for_others()
        self._notice_host_calls()
        return halt or engine.take_halt()

    def _is_spinning(self) -> bool:
        wave = self.wave
        registers = (wave.scalars, wave.vectors[: wave.vector_count], wave.scratch)
        state = hash((wave.pc, *(each.tobytes() for each in registers)))
        repeated = state in self._seen
        if repeated or len(self._seen) > 10_000:
            self._seen.clear()
        self._seen.add(state)
        return repeated

    def _wait_for_others(self) -> Generator[bool, None, None]:
        served = self._calls.served
        yield True  # the host is the likeliest
        while self._calls.served == served and self._calls.pending and not self.interrupted:
            yield False
        if self._calls.served == served and not self.interrupted:
            self._history.forget("where it last waited for other waves")
            yield self._engine.run_others(self.wave)

    def _notice_host_calls(self) -> None:
        if (served := self._calls.served) != self._served:
            self._served = served
            self._history.forget("its last call of the host")


def _shared_frames(one: Position, other: Position) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a.scope is not b.scope), min(len(one), len(other)))


def _own_from(position: Position, index: int) -> Scope | None:
    return next(frame for frame in position[index:] if frame.is_own).scope


def _entered(start: Position, position: Position) -> Scope | None:
    """The first function of the user's that a position is in, beyond those of `start`."""
    deeper = len(position) > len(start) == _shared_frames(start, position)
    return _own_from(position, len(start)) if deeper else None
