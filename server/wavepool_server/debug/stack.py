"""A stopped wave's call stack, from the calls that the engine has recorded and those that the compiler inlined."""

from collections.abc import Callable
from typing import NamedTuple

from wavepool_server.debug.source import Frame, Position, Source
from wavepool_server.engine.waves import Call, WaveView
from wavepool_server.loader.dwarf import Scope

SourceAt = Callable[[int], Source | None]


class Activation(NamedTuple):
    """One frame of the stack."""

    source: Source | None
    pc: int  # the next instruction, or in a caller, its call
    position: Position  # ending in this frame
    depth: int  # the calls that it is inside, without inlined ones
    call: Call | None  # that its function has made and is waiting in
    called_by: Call | None

    @property
    def frame(self) -> Frame:
        return self.position[-1]

    @property
    def function(self) -> Scope | None:
        """Whose code it is, after inlining."""
        return self.position[0].scope


def unwind(wave: WaveView, source_at: SourceAt, site: int) -> list[Activation]:
    """Innermost first. `site` is the instruction whose line the wave is said to be on."""
    calls, depth = wave.calls(), wave.debug.depth
    complete = len(calls) == depth
    activations = _inlined(source_at, site, wave.pc, depth, None, calls[-1] if calls and complete else None)
    for depth, call in reversed(list(enumerate(calls))):
        activations += _inlined(source_at, call.site, call.site, depth, call, calls[depth - 1] if depth else None)
    return activations


def from_own_code(activations: list[Activation], *, leave_calls: bool) -> list[Activation]:
    """Without the toolchain's frames at the top. With `leave_calls`, only inlined ones go."""
    for index, each in enumerate(activations):
        if each.frame.is_own or (leave_calls and not each.frame.inlined):
            return activations[index:]
    return activations


def _inlined(
    source_at: SourceAt, site: int, pc: int, depth: int, call: Call | None, called_by: Call | None
) -> list[Activation]:
    source = source_at(site)
    frames = source.frames(site) if source else [Frame(f"{site:#x}", "", 0, (), False)]
    outermost_first = tuple(reversed(frames))
    return [Activation(source, pc, outermost_first[:n], depth, call, called_by) for n in range(len(frames), 0, -1)]
