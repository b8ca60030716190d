"""What all the code of one handler or block shares: its stack, its instructions' slots and its profile."""

import ctypes
import enum
from collections.abc import Sequence
from typing import NamedTuple

from ...abi.layout import SLOT_SCALE, Lanes, Shared
from ..analysis.passes import Effect
from ..host import CHUNK
from ..rewrite.narrowing import Narrower
from .expressions import Scope, peek, wave_field
from .llvm import UNLIKELY, Module


class Occupancy(enum.IntFlag):
    """What profiling found common."""

    UNKNOWN = 0
    RAGGED = 1  # chunks with only some lanes active
    FULL = 2  # waves with all lanes active
    ASSURED = 4  # and no others, so that a hopeful block leaves those to the interpreter


class Site(NamedTuple):
    """An instruction: its bytes from the start of the block, and what profiling saw there."""

    offset: int
    stride: int | None = None
    occupancy: Occupancy = Occupancy.UNKNOWN
    bit_strides: tuple[int, ...] = ()
    has_extremes: bool = False


class Frame:
    def __init__(self, module: Module, sites: Sequence[Site], *, speculate: bool, hopeful: bool = False) -> None:
        self.module, self.sites, self.speculate, self.hopeful = module, sites, speculate, hopeful
        self.assumes = not any(site.has_extremes for site in sites)  # that no operand is extreme, in fast bodies
        self.trace = ""  # the buffer, if the code is observed
        self.narrow = Narrower()
        self.allocas: list[str] = []
        self._lanes = ""

    def array(self, type: str, count: int, align: int = 4 * CHUNK) -> str:
        name = self.module.name()
        self.allocas.append(f"{name} = alloca [{count} x {type}], align {align}")
        return name

    def lanes_buffer(self) -> str:
        """A `Lanes`, good until its next use."""
        self._lanes = self._lanes or self.array("i8", ctypes.sizeof(Lanes))
        return self._lanes

    def stride(self, effect: Effect) -> int | None:
        return self.sites[effect.access.instruction].stride

    def bit_strides(self, effect: Effect) -> tuple[int, ...]:
        return self.sites[effect.access.instruction].bit_strides

    def word(self, scope: Scope, pointer: str) -> str:
        return scope.code.let(f"ptrtoint ptr {pointer} to i64")

    def call(self, scope: Scope, routine: str, effect: Effect | None, *arguments: str | int) -> str:
        """Call the runtime with the wave, the slot of the effect's instruction, and further words."""
        offset = self.sites[effect.access.instruction].offset if effect else 0
        words = [
            self.word(scope, "%wave"),
            self.word(scope, scope.code.offset("%slot", offset * SLOT_SCALE)),
            *arguments,
        ]
        inner = Scope(scope.code, scope.wave_size)
        return scope.code.let(f"call i64 {inner.pointer(wave_field(routine))}({', '.join(f'i64 {w}' for w in words)})")

    def reserve_trace(self, size: int) -> None:
        self.trace = self.array("i8", size + 512, 64)  # the observer reads whole rows

    def observe(self, scope: Scope, wave: str, offset: int, table: tuple[int, ...], lanes: str) -> str:
        """Tell of the stretch that starts `offset` bytes on, and whose trace has been written. Returns a status."""
        slot, described, trace = (
            self.word(scope, each)
            for each in (scope.code.offset("%slot", offset * SLOT_SCALE), self.module.table(table), self.trace)
        )
        observer = scope.pointer(peek(wave_field("shared") + Shared.observer.offset))
        return scope.code.let(f"call i64 {observer}(i64 {wave}, i64 {slot}, i64 {described}, i64 {lanes}, i64 {trace})")

    def stop_unless_zero(self, scope: Scope, status: str) -> None:
        with scope.code.leaving_if(scope.code.let(f"icmp ne i64 {status}, 0"), UNLIKELY):
            scope.code.do(f"ret i64 {status}")
