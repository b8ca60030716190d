"""The records that the observer's native half and its engine half share."""

import ctypes
import enum
from ctypes import c_uint32, c_uint64

MAX_CHECKERS = 16
MAX_WAVES = 32  # in a workgroup
MAX_LANES = 64
STEP_NUMBER_BITS = 20
CACHED_WINDOWS, CACHED_STRETCHES, CACHED_TRANSITIONS = 64, 128, 8


def words(names: str) -> list[tuple[str, type[c_uint64]]]:
    return [(name, c_uint64) for name in names.split()]


class How(enum.IntFlag):
    """The kind of an access."""

    LOAD = 0
    WRITES = 1
    ATOMIC = 2  # a read-modify-write
    RETURNS = 4  # one whose result the wave sees
    BLIND = 8  # one that ignores the old value
    SCALAR = 16
    AGENT_SCOPE = 32  # it is coherent across the agent: an atomic of that scope or wider, or volatile
    GROUP_SCOPE = 64  # it is marked as an atomic that only its workgroup need see
    MAY_BE_ATOMIC = 128  # a store, on a family whose atomic stores look like plain ones
    FLAT = 256
    DIRECT = 512  # a part of a load that goes straight to LDS


class Route(enum.IntEnum):
    """What the observer can expect of an access."""

    ANY = 0
    LDS = 1  # by every active lane
    GLOBAL = 2  # likewise, unless its window is one of scratch
    EVEN = 3  # likewise, and the trace has no rows for its addresses until they are spelt out from their `step`


def interest(checker: int, *, writes: bool) -> int:
    """A bit for a checker's index and a kind of access."""
    return 1 << checker + MAX_CHECKERS * writes


class Access(ctypes.Structure):
    """One of an instruction's. `low`, `high`, `where` and `data` are offsets in the trace, or zero.

    `word` is the first of the instruction's data registers that it moves. The bytes from `before` its address until
    `after` it are taken to belong to one object. `wanted` has the `interest` of each checker that wants it.
    """

    _fields_ = words("space how size low high where data pitch word before after wanted route step next")


class Step(ctypes.Structure):
    """An instruction within a stretch."""

    _fields_ = [
        *words("pc number accesses access_count"),
        # The first step after it that a checker wants, or the stretch's end; and the first for more than a scalar load.
        ("next_wanted", c_uint64 * 2),
        *words("noted"),  # whether any checker has a note
        ("notes", c_uint32 * MAX_CHECKERS),  # what each checker asked to be told when it runs, or zero
        *words("flow"),  # see `taint`
        *words("conflict_cycles bytes_requested bytes_moved"),  # see `profile`
    ]


class Stretch(ctypes.Structure):
    """A straight run of instructions under one EXEC."""

    _fields_ = [
        *words("slot digest"),  # by which generated code last named it
        *words("number steps end"),
        ("first_wanted", c_uint64 * 2),  # as a step's `next_wanted`
        *words("watchers"),  # a bit for each checker whose `on_stretch` wants it
        *words("scalar_loads"),  # the union of their `wanted`
        *words("lds_loads"),  # likewise of its loads from LDS, if but for those two no step is wanted
        *words("executions lanes next_executed taken not_taken"),  # see `counting`
        *words("branch makes_nans fills_lds stores_lds"),
        ("transitions", c_uint64 * CACHED_TRANSITIONS),  # see `paths`
    ]


class Session(ctypes.Structure):
    """Followed by each checker's own state, as are the next three."""

    _fields_ = [*words("ask stretches reported"), ("memos", c_uint64 * MAX_CHECKERS)]


class Launched(ctypes.Structure):
    """A dispatch. `areas` are offsets in a resident workgroup's shadow. `rpc` is its module's end of host calls."""

    _fields_ = [
        *words("session number kernel rpc rpc_bytes"),
        ("areas", c_uint64 * MAX_CHECKERS),
        # Two direct-mapped caches, which last for a slice. Threads share them, so an entry is one word.
        ("windows", c_uint64 * CACHED_WINDOWS),  # a window plus one, above the `interest` of all that care for it
        ("stretches", c_uint64 * CACHED_STRETCHES),
    ]


class GroupShadow(ctypes.Structure):
    _fields_ = words("key barriers")


class Event(ctypes.Structure):
    """What a wave has just done. It lies on its thread's stack for the length of one call."""

    _fields_ = [
        *words("wave number width exec trace"),  # `number` is the wave's in its workgroup
        *words("session launched group own"),  # the states; `own` is the wave's
        *words("stretch step pc"),
        *words("thorough"),  # no step of this stretch is to be skipped
        *words("stop"),  # set by the engine half, to end the dispatch
        # The access, for the lanes that are in one space. `low`, `high` and `data` are addresses of rows. Scratch
        # offsets are swizzled, so a lane's dwords lie `stride` bytes apart.
        *words("access space how size lanes low high data stride"),
        ("swizzled", c_uint32 * MAX_LANES),
    ]


class MemoEntry(ctypes.Structure):
    """A `tag` of zero marks a free entry. A table of them starts with one whose `tag` is the mask for byte offsets."""

    _fields_ = words("tag a b value")
