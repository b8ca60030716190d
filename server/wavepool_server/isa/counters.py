"""The rules of wait counters: what an instruction adds to them, and what a wait guarantees.

An instruction is outstanding on a counter from when it issues until its data has returned. A wait for a count of *n*
lets at most *n* stay outstanding. So an instruction is known to be complete after that wait if *n* is zero, or if at
least *n* instructions of the same *stream* have issued on that counter after it: a stream completes in order.
Something with no stream may complete at any time, and only a wait for zero covers it.
"""

from collections.abc import Mapping
from typing import NamedTuple

from .families import FAMILIES
from .families.traits import EXP, KM, LGKM, VM, VS, Waits
from .instruction import NULL, Operand, Shape

__all__ = ["EXP", "KM", "LGKM", "VM", "VS"]

WITH_RESULTS = (VM, LGKM, KM)  # the counters that a register can be waiting on
MEMORY, LDS = "memory", "lds"  # the streams


class Issue(NamedTuple):
    counter: str
    stream: str | None


_SPLIT_WAITS = {
    VM: "s_wait_loadcnt",
    LGKM: "s_wait_dscnt",
    KM: "s_wait_kmcnt",
    VS: "s_wait_storecnt",
    EXP: "s_wait_expcnt",
}
_SINGLE_WAITS = {f"s_waitcnt_{counter}": counter for counter in (VM, LGKM, VS, EXP)}
_SINGLE_WAITS |= {mnemonic: counter for counter, mnemonic in _SPLIT_WAITS.items()}
_PAIRED_WAITS = {"s_wait_loadcnt_dscnt": VM, "s_wait_storecnt_dscnt": VS}
_MESSAGES = ("s_sendmsg", "s_sendmsghalt", "s_sendmsg_rtn_b32", "s_sendmsg_rtn_b64")
_VECTOR_MEMORY = ("flat", "global", "scratch", "mubuf", "mtbuf")
_OTHER_WIDTHS = {VS: ((0, 6),), KM: ((0, 5),)}


def capacity(family: str, counter: str) -> int:
    """The highest count. A wave stalls rather than pass it, so that many later issues complete an earlier one."""
    pieces = _OTHER_WIDTHS.get(counter) or FAMILIES[family].waitcnt_fields[counter]
    return (1 << sum(width for _, width in pieces)) - 1


def issues(shape: Shape) -> tuple[Issue, ...]:
    """The counters that an instruction adds one to. Its result is there once it is complete on all of them."""
    kind = shape.architecture.waits
    if shape.encoding == "smem" or shape.mnemonic in _MESSAGES:
        return (Issue(KM if kind is Waits.SPLIT else LGKM, None),)
    if shape.encoding == "ds":
        return () if shape.mnemonic == "ds_nop" else (Issue(LGKM, LDS),)
    if shape.encoding not in _VECTOR_MEMORY or (kind is Waits.STORES_APART and not shape.operands):
        return ()
    only_writes = shape.mnemonic in ("global_wb", "global_wbinv") or (
        shape.operand("data") and not shape.operand("vdst")
    )
    counter = VS if only_writes and kind is not Waits.SHARED else VM
    # Where flat instructions are the only way to memory, compilers count those that they know go there as global ones.
    if shape.encoding != "flat" or not shape.architecture.global_instructions:
        return (Issue(counter, MEMORY),)
    # Each lane goes to LDS or to memory. Older chips take the instruction off the other counter at once, out of turn.
    return (Issue(VM, None), Issue(LGKM, None)) if kind is Waits.SHARED else (Issue(counter, MEMORY), Issue(LGKM, LDS))


def results(shape: Shape) -> tuple[Operand, ...]:
    """The operands that are written only when the instruction completes."""
    found = (shape.operand("sdst" if shape.mnemonic in _MESSAGES else "vdst"),) if issues(shape) else ()
    return tuple(operand for operand in found if operand and operand.kind != NULL)


def counts(family: str, simm16: int) -> dict[str, int]:
    """Every count in s_waitcnt's immediate."""
    found = {}
    for counter, pieces in FAMILIES[family].waitcnt_fields.items():
        count = 0
        for start, width in reversed(pieces):
            count = count << width | simm16 >> start & (1 << width) - 1
        found[counter] = count
    return found


def waits(shape: Shape) -> dict[str, int]:
    """The most that the instruction leaves outstanding on each counter that it waits for."""
    split = shape.architecture.waits is Waits.SPLIT
    if shape.mnemonic == "s_wait_idle" or (shape.mnemonic == "s_waitcnt" and split):
        return dict.fromkeys(_SPLIT_WAITS, 0)
    if shape.mnemonic == "s_waitcnt":
        asked = counts(shape.family, shape.modifier("simm16"))
    elif counter := _PAIRED_WAITS.get(shape.mnemonic):
        asked = {counter: shape.modifier("simm16") >> 8 & 63, LGKM: shape.modifier("simm16") & 63}
    elif counter := _SINGLE_WAITS.get(shape.mnemonic):  # a register, if it is not null, can only raise the count
        asked = {counter: shape.modifier("simm16") & capacity(shape.family, counter)}
    else:
        return {}
    return {counter: count for counter, count in asked.items() if count < capacity(shape.family, counter)}


def wait_text(family: str, wanted: Mapping[str, int]) -> str:
    """The assembly that waits for these counts, on counters with results."""
    if FAMILIES[family].waits is Waits.SPLIT:
        return " and ".join(f"{_SPLIT_WAITS[counter]} {count}" for counter, count in wanted.items())
    return "s_waitcnt " + " ".join(f"{counter}({count})" for counter, count in wanted.items())
