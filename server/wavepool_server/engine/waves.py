"""A wave's state, as a debugger sees it."""

import ctypes
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wavepool.errors import InvalidArgument

from ..abi import debugging
from ..abi.layout import DONE, VGPRS, Group, Wave
from ..isa.block import PRIVATE_APERTURE, SCRATCH_WINDOW, SHARED_APERTURE, VECTORS, WAVE_IN_GROUP
from .code import Program, Table
from .reports import exec_of, pc_of
from .run import Run

Triple = tuple[int, int, int]


class Call(NamedTuple):
    site: int
    returns_to: int
    stack_registers: tuple[int, ...]  # from s32 on, as they were at the call


class Snapshot(NamedTuple):
    """A wave's registers and calls."""

    parts: tuple[tuple[int, bytes], ...]

    @property
    def size(self) -> int:
        return sum(len(data) for _, data in self.parts)

    def restore(self) -> None:
        for address, data in self.parts:
            ctypes.memmove(address, data, len(data))


class WaveView:
    """It keeps the wave's memory mapped, so it can still be read once its dispatch has failed."""

    def __init__(self, run: Run, wave: Wave) -> None:
        assert run.residence is not None
        self.run, self.wave, self.residence = run, wave, run.residence
        self.address = ctypes.addressof(wave)
        self.group = Group.from_address(wave.group)
        self.width: int = wave.width
        self.number: int = wave.scalars[WAVE_IN_GROUP]
        self.workgroup: Triple = self.group.x, self.group.y, self.group.z
        self.scalars: NDArray[np.uint32] = np.ctypeslib.as_array(wave.scalars)
        self.vectors = _bytes(self.address + VGPRS, 4 * VECTORS * self.width).view(np.uint32).reshape(VECTORS, -1)
        self.vector_count: int = self.residence.dispatch.vgprs
        self.accumulator_count: int = self.residence.dispatch.agprs
        self.lds = _bytes(wave.lds, wave.lds_bytes)
        self.scratch = _bytes(wave.scratch, wave.scratch_bytes * self.width)

    @property
    def pc(self) -> int:
        return pc_of(self.wave)

    @property
    def active(self) -> int:
        return exec_of(self.wave)

    @property
    def ended(self) -> bool:
        return bool(self.wave.until == DONE)

    @property
    def program(self) -> Program:
        return self.run.programs[self.wave.code]

    @property
    def table(self) -> Table:
        return next(table for table in self.program.tables.values() if table.address == self.wave.slots)

    @property
    def debug(self) -> debugging.WaveDebug:
        return debugging.WaveDebug.from_address(self.wave.debug)

    @property
    def stack_scale(self) -> int:
        """A stack that is reached through a buffer has pointers that count the bytes of all lanes."""
        return self.width if self.residence.has_scratch_buffer else 1

    def calls(self) -> list[Call]:
        """That it is inside, outermost first. Those beyond MAX_CALLS are not recorded."""
        recorded = self.debug.calls[: self.debug.depth]
        return [Call(each.site, each.returns_to, tuple(each.stack_registers)) for each in recorded]

    def coordinates(self) -> dict[str, list[Triple]]:
        """HIP's built-in variables, for each lane."""
        launch, shape, lanes = self.run.launch, self.group.shape, self.width
        x, y, z = shape & 0xFFFF, shape >> 16 & 0xFFFF, shape >> 32
        items = range(self.number * lanes, (self.number + 1) * lanes)
        a, b, c = (-(-size // step) for size, step in zip(launch.grid, launch.workgroup, strict=True))
        return {
            "threadIdx": [(item % x, item // x % y, item // (x * y)) for item in items],
            "blockIdx": [self.workgroup] * lanes,
            "blockDim": [(x, y, z)] * lanes,
            "gridDim": [(a, b, c)] * lanes,
        }

    def read(self, address: int, size: int, lane: int) -> bytes:
        """From a flat address."""
        window, offset = divmod(address, 1 << 32)
        if window == PRIVATE_APERTURE:  # the lanes' dwords are interleaved
            name, space = "scratch", self.scratch.view(np.uint32)[lane :: self.width]
            data = space[offset // 4 : (offset + size + 3) // 4].tobytes()[offset % 4 :][:size]
        elif window in (SHARED_APERTURE, SCRATCH_WINDOW):
            name, whole = ("LDS", self.lds) if window == SHARED_APERTURE else ("scratch", self.scratch)
            data = whole[offset : offset + size].tobytes()
        else:
            return bytes(self.residence.memory.view(address, size))
        if len(data) < size:
            raise InvalidArgument(f"offset {offset:#x} is outside its {name}")
        return data

    def snapshot(self) -> Snapshot:
        row = 4 * self.width
        spans = [
            (self.address, VGPRS + row * self.vector_count),
            (self.address + VGPRS + 256 * row, row * self.accumulator_count),
        ]
        if self.wave.debug:
            depth = min(self.debug.depth, debugging.MAX_CALLS)
            spans.append((self.wave.debug, debugging.WaveDebug.saved.offset))
            spans.append((self.wave.debug + debugging.WaveDebug.calls.offset, depth * ctypes.sizeof(debugging.Call)))
        return Snapshot(tuple((address, ctypes.string_at(address, size)) for address, size in spans))


def _bytes(address: int, size: int) -> NDArray[np.uint8]:
    return np.frombuffer(memoryview((ctypes.c_uint8 * size).from_address(address)), np.uint8)
