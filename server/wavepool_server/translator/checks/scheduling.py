"""What the scheduler tells the checkers. With none on, these emit nothing."""

import ctypes
from typing import Any

from ...ir.values import U64, Value
from ..runtime.routines import Routine, divide
from . import races, uninit, waitcnt
from .records import Pending, Plane, Shadow


def start_group(f: Routine, dispatch: Any, group: Any) -> None:
    if "race" not in f.checks and "uninit" not in f.checks:
        return
    shadow = f.record(Shadow, group.address + dispatch.shadow_at)
    if "race" in f.checks:
        shadow.cells = cells = group.address + dispatch.cells_at
        shadow.plane = divide(dispatch.group_bytes - dispatch.cells_at, Plane.COUNT)[0]
        shadow.byte_cells = cells + (dispatch.lds_bytes + 3 & ~3)
        races.order_all(f, shadow)
    if "uninit" in f.checks:
        shadow.written = dispatch.shadow_at - dispatch.lds_at >> 1
        uninit.begin(f, shadow, group.address + dispatch.lds_at, shadow.written)


def start_wave(f: Routine, shared: Any, dispatch: Any, group: Any, wave: Any, number: Value) -> None:
    if f.checks:
        wave.checks, wave.shadow = shared.checks, group.address + dispatch.shadow_at
    if "waitcnt" in f.checks:
        wave.pending = pending = U64(group.address + dispatch.pending_at + number * ctypes.sizeof(Pending))
        waitcnt.begin(f, f.record(Pending, pending))


def start_turn(f: Routine, thread: Any, wave: Any) -> None:
    if "fence" in f.checks:
        wave.footprint = thread.footprint


def pass_barrier(f: Routine, dispatch: Any, group: Any) -> None:
    if "race" in f.checks:
        races.order_all(f, f.record(Shadow, group.address + dispatch.shadow_at))
