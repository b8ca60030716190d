"""Global wave sync: the barriers and semaphores that a grid's waves share. ROCm's grid sync is built on them.

Each queue has its own resources, in memory. A resource is a signed counter, and above it the number of times that
its waiters have all been released. A wave that has to wait branches back to its instruction, holding that number as
a ticket, so the scheduler sees an ordinary spin.
"""

from collections.abc import Callable
from functools import partial

from ...ir.values import I32, U32, U64, Value, pack, select, trailing_zeros
from ..block import EXEC, M0, QUEUE, WAVE_SYNC_TICKET, Space
from ..registry import Step, meaning, register

RESOURCES, RESOURCE_BYTES = 64, 8
RESOURCES_POINTER = 248  # its offset in amd_queue_t, among the padding
_INSTRUCTION_BYTES = 8


def _operand(step: Step) -> Value:
    """Of the first active lane, or else of lane 0."""
    [word] = step.read("addr", inactive=True)
    return step.block.share(word).at(trailing_zeros(step.block.mask(EXEC)).to(U32))


def _update(step: Step, change: Callable[[Value], Value]) -> Value:
    block = step.block
    resources = pack(*block.load(Space.GLOBAL, block.sgpr_pair(QUEUE) + RESOURCES_POINTER, 8, scalar=True))
    number = (block.sgpr(M0) >> 16) + step.number("offset") & RESOURCES - 1
    return block.atomic(Space.GLOBAL, resources + (number * RESOURCE_BYTES).to(U64), U64, change, scalar=True)


def _positive(resource: Value) -> Value:
    return resource.low.view(I32) > 0


def _add(amount: Value | int, resource: Value) -> Value:
    return pack(resource.low + amount, resource.high)


def _ticket(resource: Value) -> Value:
    return resource.high << 1 | 1


def _wait(step: Step, resource: Value, blocked: Value) -> None:
    step.block.set_sgpr(WAVE_SYNC_TICKET, select(blocked, _ticket(resource), 0))
    step.block.branch(U32(-_INSTRUCTION_BYTES), blocked)


@meaning("ds_gws_init")
def initialise(step: Step) -> None:
    _update(step, lambda old: pack(_operand(step), old.high))


@meaning("ds_gws_barrier")
def barrier(step: Step) -> None:
    """The counter says how many more waves will wait. The wave after them releases all, and sets it again."""
    ticket = step.block.sgpr(WAVE_SYNC_TICKET)

    def arrive(old: Value) -> Value:
        return select(ticket != 0, old, select(_positive(old), _add(-1, old), pack(_operand(step), old.high + 1)))

    old = _update(step, arrive)
    _wait(step, old, select(ticket != 0, ticket == _ticket(old), _positive(old)))


@meaning("ds_gws_sema_p")
def take(step: Step) -> None:
    ticket = step.block.sgpr(WAVE_SYNC_TICKET)

    def released(resource: Value) -> Value:
        return (ticket != 0) & (ticket != _ticket(resource))

    old = _update(step, lambda old: select(_positive(old) & ~released(old), _add(-1, old), old))
    _wait(step, old, ~_positive(old) & ~released(old))


def give(amount: Callable[[Step], Value], step: Step) -> None:
    _update(step, partial(_add, amount(step)))


register("ds_gws_sema_v", partial(give, lambda step: U32(1)))
register("ds_gws_sema_br", partial(give, _operand))


@meaning("ds_gws_sema_release_all")
def release_all(step: Step) -> None:
    _update(step, lambda old: pack(U32(0), old.high + 1))
