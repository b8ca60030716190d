"""Flat, global and scratch instructions: each lane has an address of its own."""

from ...ir.values import I32, I64, U32, U64, Value, select
from ..block import M0, Space
from ..registry import Step, meaning
from .atomics import Atomic, register_atomics
from .caches import coherence
from .transfers import LOADS, STORES, Transfer, deliver, outgoing, register_transfers

SPACES = {"flat": Space.FLAT, "global": Space.GLOBAL, "scratch": Space.SCRATCH}


def _wide_offset(step: Step) -> Value:
    return step.get("offset", I32).to(I64).view(U64)


def locate(step: Step) -> tuple[Space, Value]:
    space = SPACES[step.shape.encoding]
    if space is Space.SCRATCH:
        registers = [step.get(role) for role in ("addr", "saddr") if step.operand(role)]
        return space, sum(registers, U32(0)) + step.get("offset")
    if step.operand("saddr"):
        return space, step.get("saddr", U64) + step.get("addr").to(U64) + _wide_offset(step)
    return space, step.get("addr", U64) + _wide_offset(step)


def load(transfer: Transfer, step: Step) -> None:
    with coherence(step):
        deliver(step, transfer, step.block.load(*locate(step), transfer.size))


def store(transfer: Transfer, step: Step) -> None:
    step.block.store(*locate(step), transfer.size, outgoing(step, transfer))


def update(atomic: Atomic, step: Step) -> None:
    atomic.run(step, *locate(step))


register_transfers("flat_load global_load scratch_load global_load_lds scratch_load_lds", LOADS, load)
register_transfers("flat_store global_store scratch_store", STORES, store)
register_atomics("flat_atomic global_atomic", update)


def _own_dword(step: Step) -> Value:
    base = step.get("saddr", U64) if step.operand("saddr") else U64(0)
    return base + (step.block.lane * 4).to(U64) + _wide_offset(step)


@meaning("global_load_dword_addtid global_load_addtid_b32")
def load_by_lane(step: Step) -> None:
    with coherence(step):
        deliver(step, Transfer(4), step.block.load(Space.GLOBAL, _own_dword(step), 4))


@meaning("global_store_dword_addtid global_store_addtid_b32")
def store_by_lane(step: Step) -> None:
    step.block.store(Space.GLOBAL, _own_dword(step), 4, step.read("data"))


@meaning("global_load_block scratch_load_block")
def load_block(step: Step) -> None:
    """Those of 32 registers whose bits are set in M0. The others leave holes in memory."""
    (space, address), chosen, words = locate(step), step.block.sgpr(M0), []
    with coherence(step):
        for n, old in enumerate(step.read("vdst")):
            words.append(select(chosen.bit(n), step.block.load(space, address + 4 * n, 4, where=chosen.bit(n))[0], old))
    step.write("vdst", words)


@meaning("global_store_block scratch_store_block")
def store_block(step: Step) -> None:
    space, address = locate(step)
    for n, word in enumerate(step.read("data")):
        step.block.store(space, address + 4 * n, 4, [word], where=step.block.sgpr(M0).bit(n))
