"""The memory model, as compilers spell it on each family: the scope of an access, and the fences of agent scope.

Atomic loads and stores are ordinary instructions with a cache policy, which volatile ones share. AMDGPUUsage, in LLVM's
documentation, has the code sequences.
"""

import enum

from . import counters
from .families.traits import ScopeMarks, Waits
from .instruction import Shape


class Scope(enum.IntEnum):
    WAVE = 0  # a plain access
    WORKGROUP = 1
    AGENT = 2
    SYSTEM = 3


_INVALIDATIONS = ("buffer_wbinvl1", "buffer_wbinvl1_vol", "buffer_gl1_inv", "buffer_invl2", "s_dcache_inv")
_SCOPED_INVALIDATIONS = ("buffer_inv", "global_inv", "global_wbinv")


def _marked(shape: Shape) -> Scope:
    modifiers = dict(shape.modifiers)
    if shape.architecture.scope_marks is ScopeMarks.FIELD:
        return Scope(modifiers.get("scope", 0))
    if shape.architecture.scope_marks is ScopeMarks.TWO_BITS and shape.encoding != "smem":
        return Scope(modifiers.get("glc", 0) + 2 * modifiers.get("scc", 0))
    return Scope.AGENT if modifiers.get("glc") and not modifiers.get("slc") else Scope.WAVE  # both are non-temporal


def of_access(shape: Shape, *, atomic: bool, writes: bool) -> Scope | None:
    """Where scopes share an encoding, the widest. None for a store that may be of any."""
    marks = shape.architecture.scope_marks
    if atomic:
        return max(_marked(shape), Scope.WORKGROUP) if marks is ScopeMarks.FIELD else Scope.AGENT
    return None if writes and marks is ScopeMarks.LOADS_ONLY else _marked(shape)


def acquires(shape: Shape) -> bool:
    """Whether it drops what the compute unit has cached, so that later loads see what the agent has released."""
    if shape.mnemonic in _SCOPED_INVALIDATIONS:
        return _marked(shape) >= Scope.AGENT
    return shape.mnemonic in _INVALIDATIONS


def synchronises_waves(shape: Shape) -> bool:
    """Whether it is a barrier or semaphore operation of the global wave sync unit."""
    return shape.mnemonic.startswith("ds_gws_")


def releases(shape: Shape) -> bool:
    """Whether it makes the wave's earlier stores visible to the agent."""
    if shape.architecture.releases_by_writeback:
        return shape.mnemonic == "buffer_wbl2" and _marked(shape) >= Scope.AGENT
    return counters.waits(shape).get(counters.VM if shape.architecture.waits is Waits.SHARED else counters.VS) == 0
