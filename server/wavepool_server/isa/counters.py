"""Each generation's rules for wait counters: what an instruction adds to them, and what a wait guarantees.

An instruction is outstanding on a counter from when it issues until its data has returned. A wait for a count of *n*
lets at most *n* stay outstanding. So an instruction is known to be complete after that wait if *n* is zero, or if at
least *n* instructions of the same *stream* have issued on that counter after it: a stream completes in order.
Something with no stream may complete at any time, and only a wait for zero covers it.
"""

from typing import NamedTuple

from .instruction import NULL, Operand, Shape
from .targets import RDNA

VM, LGKM, VS, EXP = "vmcnt", "lgkmcnt", "vscnt", "expcnt"
MEMORY, LDS = "memory", "lds"  # the streams


class Issue(NamedTuple):
    counter: str
    stream: str | None


# The pieces of each count in s_waitcnt's immediate, lowest first, as (first bit, width).
_CDNA_FIELDS = {VM: ((0, 4), (14, 2)), EXP: ((4, 3),), LGKM: ((8, 4),)}
_FIELDS: dict[str, dict[str, tuple[tuple[int, int], ...]]] = {
    "gfx90a": dict(_CDNA_FIELDS),
    "gfx942": dict(_CDNA_FIELDS),
    "gfx1030": {**_CDNA_FIELDS, LGKM: ((8, 6),)},
    "gfx1100": {VM: ((10, 6),), EXP: ((0, 3),), LGKM: ((4, 6),)},
}
_SINGLE_WAITS = {f"s_waitcnt_{counter}": counter for counter in (VM, LGKM, VS, EXP)}
_MESSAGES = ("s_sendmsg", "s_sendmsghalt", "s_sendmsg_rtn_b32", "s_sendmsg_rtn_b64")
_VECTOR_MEMORY = ("flat", "global", "scratch", "mubuf", "mtbuf")


def capacity(family: str, counter: str) -> int:
    """The highest count. A wave stalls rather than pass it, so that many later issues complete an earlier one."""
    return (1 << sum(width for _, width in _FIELDS[family].get(counter, ((0, 6),)))) - 1


def issues(shape: Shape) -> tuple[Issue, ...]:
    """The counters that an instruction adds one to. Its result is there once it is complete on all of them."""
    if shape.encoding == "smem" or shape.mnemonic in _MESSAGES:
        return (Issue(LGKM, None),)
    if shape.encoding == "ds":
        return () if shape.mnemonic == "ds_nop" else (Issue(LGKM, LDS),)
    if shape.encoding not in _VECTOR_MEMORY or (shape.family in RDNA and not shape.operands):
        return ()
    counter = VS if shape.family in RDNA and shape.operand("data") and not shape.operand("vdst") else VM
    if shape.encoding != "flat":
        return (Issue(counter, MEMORY),)
    # Each lane goes to LDS or to memory. CDNA takes the instruction off the other counter at once, out of turn.
    return (Issue(counter, MEMORY), Issue(LGKM, LDS)) if shape.family in RDNA else (Issue(VM, None), Issue(LGKM, None))


def results(shape: Shape) -> tuple[Operand, ...]:
    """The operands that are written only when the instruction completes."""
    found = (shape.operand("sdst" if shape.mnemonic in _MESSAGES else "vdst"),) if issues(shape) else ()
    return tuple(operand for operand in found if operand and operand.kind != NULL)


def counts(family: str, simm16: int) -> dict[str, int]:
    """Every count in s_waitcnt's immediate."""
    found = {}
    for counter, pieces in _FIELDS[family].items():
        count = 0
        for start, width in reversed(pieces):
            count = count << width | simm16 >> start & (1 << width) - 1
        found[counter] = count
    return found


def waits(shape: Shape) -> dict[str, int]:
    """The most that the instruction leaves outstanding on each counter that it waits for."""
    if shape.mnemonic == "s_wait_idle":
        return dict.fromkeys((VM, LGKM, VS, EXP), 0)
    if shape.mnemonic == "s_waitcnt":
        asked = counts(shape.family, shape.modifier("simm16"))
    elif counter := _SINGLE_WAITS.get(shape.mnemonic):  # a register, if it is not null, can only raise the count
        asked = {counter: shape.modifier("simm16") & capacity(shape.family, counter)}
    else:
        return {}
    return {counter: count for counter, count in asked.items() if count < capacity(shape.family, counter)}
