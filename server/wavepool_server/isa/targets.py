"""Finds a target by its name, or by a code object's flags."""

from .families import TARGETS
from .families.traits import Target

__all__ = ["TARGETS", "Target", "UnknownTarget", "from_elf_flags", "target"]


class UnknownTarget(ValueError):
    """A gfx name or ELF machine id that no family has."""


def target(name: str) -> Target:
    """The row for a gfx name. Features after it, as in ``gfx90a:xnack-``, are ignored."""
    try:
        return TARGETS[name.partition(":")[0]]
    except KeyError:
        raise UnknownTarget(f"unknown target {name!r}; the targets are {', '.join(TARGETS)}") from None


def from_elf_flags(e_flags: int) -> Target:
    """The target that a code object was built for."""
    for row in TARGETS.values():
        if row.elf_machine == e_flags & 0xFF:
            return row
    raise UnknownTarget(f"unknown target (ELF machine {e_flags & 0xFF:#x}); the targets are {', '.join(TARGETS)}")
