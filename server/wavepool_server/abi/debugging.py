"""What generated code shares with the engine in a session that is being debugged, or a wave that is being stepped."""

import ctypes
import enum
from ctypes import c_uint32, c_uint64

ANY = (1 << 64) - 1  # in a field of a Trap
JOURNAL_ENTRIES = 4096
MAX_CALLS = 1024
MAX_SAVED = 40  # registers that one instruction writes
STACK_POINTER, STACK_REGISTERS = 32, 4  # the calling convention's stack, frame and base pointers, and one to pad


class Attention(enum.IntFlag):
    """What a wave is to do at the next instruction."""

    PASS = 1  # it has stopped here once already
    STOP = 2
    WATCHED = 4  # stop, having stored into a watched range


class Trap(ctypes.Structure):
    _fields_ = [(name, c_uint64) for name in ("pc", "x", "y", "z", "wave")]


class JournalEntry(ctypes.Structure):
    """Up to four bytes that one lane has accessed, and what they held before."""

    _fields_ = [(name, c_uint64) for name in ("space", "address", "lane", "host", "size", "write", "old")]


class Control(ctypes.Structure):
    """One for each engine. `traps` and `watches` are the addresses of arrays of Trap and Range."""

    _fields_ = [
        *((name, c_uint64) for name in ("traps", "trap_count", "watches", "watch_count")),
        ("passing", c_uint64),  # no trap stops a wave
        # While a stepped wave waits at a barrier, the waves of its group stop once their count of barriers changes.
        ("group", c_uint64),
        ("barriers", c_uint64),
        ("journalling", c_uint64),
        ("journal_count", c_uint64),
        ("journal", JournalEntry * JOURNAL_ENTRIES),
    ]


class Call(ctypes.Structure):
    _fields_ = [("site", c_uint64), ("returns_to", c_uint64), ("stack_registers", c_uint32 * STACK_REGISTERS)]


class SavedRegister(ctypes.Structure):
    _fields_ = [("address", c_uint64), ("size", c_uint64), ("data", c_uint32 * 64)]


class WaveDebug(ctypes.Structure):
    """Follows each wave's registers."""

    _fields_ = [
        *((name, c_uint64) for name in ("attention", "watch_slot", "watch_lane", "watch_address", "depth")),
        # What the last instruction that could fault was about to overwrite.
        ("saved_slot", c_uint64),
        ("saved_count", c_uint64),
        ("saved", SavedRegister * MAX_SAVED),
        ("calls", Call * MAX_CALLS),
    ]


DEBUG_BYTES = ctypes.sizeof(WaveDebug) + -ctypes.sizeof(WaveDebug) % 4096  # by which waves lie further apart
