"""The native code that every dispatch needs, written as Python that emits IR."""

from ..backend.llvm import Module
from . import barriers, debugging, memory, profiling, scheduler
from .routines import Library

# What each separately compiled part exports.
PARTS = {
    "scheduler": ("work", "awake"),
    "services": ("trampoline", "access", "resolve", "load_scalar", "clock", "hand_on"),
}
DEBUGGING = {routine.__name__: routine for routine in debugging.EXPORTED}  # a part that is loaded only on demand


def emit(module: Module, prefix: str, part: str) -> None:
    routines = (scheduler.work, scheduler.awake, scheduler.clock, profiling.trampoline, barriers.hand_on)
    by_name = {r.__name__: r for r in (*routines, memory.access, memory.resolve, memory.load_scalar)}
    library = Library(module)
    for name, routine in (DEBUGGING if part == "debugging" else {name: by_name[name] for name in PARTS[part]}).items():
        library.define(routine, f"{prefix}_{name}", tail_called=name in ("trampoline", "pause"))
