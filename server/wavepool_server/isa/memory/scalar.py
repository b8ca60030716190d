"""Scalar memory: one access for the whole wave, at an address aligned to a dword or to its size if smaller."""

from functools import partial

from ...ir.values import I32, I64, U32, U64, Value, maximum, pack
from ..block import Space
from ..registry import Step, meaning, register
from .atomics import Atomic, register_atomics
from .caches import coherence
from .transfers import LOADS, Transfer, combinations, deliver

SIZES = "dword dwordx2 dwordx4 dwordx8 dwordx16 b32 b64 b96 b128 b256 b512"
SCRATCH_UNIT = 64  # what s_scratch_* counts its register offset in


def _offset(step: Step, unit: int = 1) -> Value:
    varying = step.get("soffset").to(U64) * unit if step.operand("soffset") else U64(0)
    return varying + step.get("offset", I32).to(I64).view(U64) if step.operand("offset") else varying


def _address(step: Step, unit: int = 1) -> Value:
    return step.get("base", U64) + _offset(step, unit) & ~3


def _in_buffer(step: Step, skip: int) -> tuple[Value, Value]:
    """The address of a dword `skip` bytes on from the one named, and whether it is in range."""
    low, high, records, _ = step.read("base")
    offset = (_offset(step) & ~3) + skip
    size = records.to(U64) * maximum(high.field(16, 14), 1).to(U64)
    return pack(low & ~3, high & 0xFFFF) + offset, offset < size


def load(unit: int, step: Step) -> None:
    with coherence(step):
        step.write("vdst", step.block.load(Space.GLOBAL, _address(step, unit), 4 * step["vdst"].width, scalar=True))


def store(unit: int, step: Step) -> None:
    step.block.store(Space.GLOBAL, _address(step, unit), 4 * step["data"].width, step.read("data"), scalar=True)


for _start, _unit in (("s", 1), ("s_scratch", SCRATCH_UNIT)):
    register(" ".join(combinations(f"{_start}_load", SIZES)), partial(load, _unit))
    register(" ".join(combinations(f"{_start}_store", SIZES)), partial(store, _unit))


@meaning(" ".join(combinations("s_buffer_load", SIZES)))
def load_from_buffer(step: Step) -> None:
    accesses = [_in_buffer(step, 4 * n) for n in range(step["vdst"].width)]
    with coherence(step):
        words = [
            step.block.load(Space.GLOBAL, address, 4, where=inside, scalar=True)[0] for address, inside in accesses
        ]
    step.write("vdst", words)


@meaning(" ".join(combinations("s_buffer_store", SIZES)))
def store_to_buffer(step: Step) -> None:
    for n, word in enumerate(step.read("data")):
        address, inside = _in_buffer(step, 4 * n)
        step.block.store(Space.GLOBAL, address, 4, [word], where=inside, scalar=True)


def load_narrow(transfer: Transfer, step: Step) -> None:
    if step["base"].width == 2:
        offset, address, inside = step.get("base", U64) + _offset(step), _address(step), None
    else:
        offset, (address, inside) = _offset(step), _in_buffer(step, 0)
    with coherence(step):
        [word] = step.block.load(Space.GLOBAL, address, 4, where=inside, scalar=True)
    deliver(step, transfer, [(word >> 8 * (offset.to(U32) & 4 - transfer.size)).field(0, 8 * transfer.size)])


for _ends in ("ubyte u8", "sbyte i8", "ushort u16", "sshort i16"):
    register(" ".join(combinations("s_load s_buffer_load", _ends)), partial(load_narrow, LOADS[_ends]))


def update(atomic: Atomic, step: Step) -> None:
    atomic.run(step, Space.GLOBAL, _address(step), scalar=True)


def update_in_buffer(atomic: Atomic, step: Step) -> None:
    address, _ = _in_buffer(step, 0)
    _, inside = _in_buffer(step, atomic.type.bits // 8 - 4)
    atomic.run(step, Space.GLOBAL, address, inside, scalar=True)


register_atomics("s_atomic", update)
register_atomics("s_buffer_atomic", update_in_buffer)
