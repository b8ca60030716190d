"""Loads, stores and atomics on a workgroup's local data share."""

from functools import partial

from ...ir.values import BOOL, I32, U32, U64, Value, popcount, saturating_sub, seldom, select
from ..block import EXEC, M0, Space
from ..registry import Step, Unsupported, meaning, register
from ..step import split
from .atomics import Atomic, exchange, named_atomics, register_atomics
from .transfers import (
    LOADS,
    STORES,
    Transfer,
    combinations,
    deliver,
    lds_base,
    outgoing,
    own_lds_dword,
    register_transfers,
)


def _space(step: Step) -> Space:
    if step.shape.is_set("gds"):
        raise Unsupported("there is no global data share")
    return Space.LDS


def locate(step: Step) -> tuple[Space, Value]:
    return _space(step), step.get("addr") + step.number("offset")


def _below_m0(step: Step, address: Value, size: int) -> Value | None:
    """Where M0 bounds LDS, what lies past it reads zero and is not written. Compilers set it above all of LDS."""
    if not step.architecture.m0_bounds_lds:
        return None
    limit = step.block.sgpr(M0) & 0x1FFFF
    bounded = limit < step.architecture.lds_bytes
    return seldom(bounded, ~bounded | (address < saturating_sub(limit, size - 1)), BOOL(1))


def _read(step: Step, address: Value, size: int) -> list[Value]:
    return step.block.load(_space(step), address, size, where=_below_m0(step, address, size))


def _write(step: Step, address: Value, size: int, words: list[Value]) -> None:
    step.block.store(_space(step), address, size, words, where=_below_m0(step, address, size))


def _apply(step: Step, atomic: Atomic, address: Value, operands: list[Value]) -> Value:
    return atomic.apply(step, _space(step), address, operands, _below_m0(step, address, atomic.type.bits // 8))


def load(transfer: Transfer, step: Step) -> None:
    deliver(step, transfer, _read(step, locate(step)[1], transfer.size))


def store(transfer: Transfer, step: Step) -> None:
    _write(step, locate(step)[1], transfer.size, outgoing(step, transfer))


def update(atomic: Atomic, step: Step) -> None:
    space, address = locate(step)
    atomic.run(step, space, address, _below_m0(step, address, atomic.type.bits // 8))


def update_from_lds(atomic: Atomic, step: Step) -> None:
    """The operand is in LDS too, a signed count of dwords away. The offset has that, or says that the address does."""
    register, offset = step.get("addr"), step.number("offset")
    address = select(offset.bit(15), register & 0x1FFFF, register)
    distance = select(offset.bit(15), register.view(I32) >> 17, offset.view(I32).field(0, 15)).raw
    _apply(step, atomic, address, _read(step, address + 4 * distance, atomic.type.bits // 8))


for _ends, _atomic in named_atomics():
    for _end in _ends:
        _operation, _, _type = _end.replace("wrxchg", "write").rpartition("_")
        if _operation:
            register(f"ds_{_operation}_src2_{_type}", partial(update_from_lds, _atomic))


register_transfers("ds_read ds_load", LOADS, load)
register_transfers("ds_write ds_store", STORES, store)
register_atomics("ds", update)
register("ds_nop", lambda step: None)


def _both(step: Step, unit: int) -> list[Value]:
    return [step.get("addr") + step.number(role) * unit for role in ("offset0", "offset1")]


def load_two(size: int, unit: int, step: Step) -> None:
    step.write("vdst", [word for address in _both(step, unit) for word in _read(step, address, size)])


def store_two(size: int, unit: int, step: Step) -> None:
    for address, role in zip(_both(step, unit), ("data", "data1"), strict=True):
        _write(step, address, size, step.read(role))


def exchange_two(size: int, unit: int, step: Step) -> None:
    atomic = Atomic(U32 if size == 4 else U64, exchange)
    accesses = zip(_both(step, unit), ("data", "data1"), strict=True)
    old = [_apply(step, atomic, address, step.read(role)) for address, role in accesses]
    step.write("vdst", [word for value in old for word in split(value)])


for _starts, _stride, _function in (
    ("ds_read2 ds_load_2addr", 1, load_two),
    ("ds_read2st64 ds_load_2addr_stride64", 64, load_two),
    ("ds_write2 ds_store_2addr", 1, store_two),
    ("ds_write2st64 ds_store_2addr_stride64", 64, store_two),
    ("ds_wrxchg2_rtn ds_storexchg_2addr_rtn", 1, exchange_two),
    ("ds_wrxchg2st64_rtn ds_storexchg_2addr_stride64_rtn", 64, exchange_two),
):
    for _size in (4, 8):
        register(" ".join(combinations(_starts, f"b{8 * _size}")), partial(_function, _size, _size * _stride))


@meaning("ds_read_addtid_b32 ds_load_addtid_b32")
def load_by_lane(step: Step) -> None:
    step.write("vdst", step.block.load(_space(step), own_lds_dword(step), 4))


@meaning("ds_write_addtid_b32 ds_store_addtid_b32")
def store_by_lane(step: Step) -> None:
    step.block.store(_space(step), own_lds_dword(step), 4, step.read("data"))


@meaning("ds_condxchg32_rtn_b64")
def exchange_marked(step: Step) -> None:
    """Each dword replaces the one in memory if its top bit is set, which is not stored."""
    address = locate(step)[1] & ~7 & (1 << (step.architecture.lds_bytes - 1).bit_length()) - 1
    atomic = Atomic(U32, lambda step, old, data: select(data.bit(31), data & 0x7FFFFFFF, old))
    words = enumerate(step.read("data"))
    step.write("vdst", [_apply(step, atomic, address + 4 * n, [word]) for n, word in words])


def count_lanes(sign: int, step: Step) -> None:
    """Move a counter by the number of active lanes, and give them all its old value."""
    block = step.block
    lanes, address = popcount(block.mask(EXEC)).to(U32), lds_base(step)
    old = block.atomic(_space(step), address, U32, lambda old: old + lanes * sign, where=lanes != 0, scalar=True)
    step.set("vdst", old)


register("ds_append", partial(count_lanes, 1))
register("ds_consume", partial(count_lanes, -1))
