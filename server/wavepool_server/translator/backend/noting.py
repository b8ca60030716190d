"""What a handler adds to its slot's profile in a sampled turn: how selects go, and whether operands are extreme."""

from collections.abc import Iterator
from contextlib import contextmanager

from ...abi.layout import EXTREME, MOST_VOTES, Slot
from ...ir.graph import Node, cast, walk
from ...ir.ops import Op
from ...ir.values import BOOL, I16, U8, U64, Type, Value, select
from ...isa.block import Block
from ...isa.vector.ieee import clip
from ..rewrite.folding import all_of, negate
from .expressions import Scope, exec_mask, named, wave_field
from .llvm import UNLIKELY

_FOR_EXTREMES = 16  # votes, against one for ordinary operands


def extreme_lanes(block: Block) -> Node | None:
    """The mask of the lanes that need a `seldom` value, if the instruction only computes, and has any."""
    nodes = [] if block.effects else walk(block.roots)
    ordinary = [negate(n.args[0]) for n in nodes if n.op is Op.SELDOM]
    return block.ballot(Value(negate(all_of(ordinary)), BOOL)).node if ordinary else None


def note_extremes(outer: Scope, lanes: Node) -> None:
    with _when_sampled(outer) as scope:
        met = Value(cast(Op.ZEXT, lanes, "i64"), U64) != 0
        _store(scope, "ways", _load(scope, "ways", U8) | select(met, U8(EXTREME), 0))
        _store(scope, "votes", clip(_load(scope, "votes", I16) + select(met, I16(_FOR_EXTREMES), -1), 0, MOST_VOTES))


def note_choice(outer: Scope, mask: Node) -> None:
    with _when_sampled(outer) as scope:
        active, held = exec_mask(scope.wave_size), Value(cast(Op.ZEXT, mask, "i64"), U64)
        seen = (active & ~held != 0).to(U8) | (active & held != 0).to(U8) << 1
        _store(scope, "ways", _load(scope, "ways", U8) | seen)


@contextmanager
def _when_sampled(outer: Scope) -> Iterator[Scope]:
    code, done = outer.code, outer.code.fresh()
    with code.leaving_if(outer((wave_field("keep") == 0).node), UNLIKELY):
        yield Scope(code, outer.wave_size, outer)
        code.goto(done)
    code.goto(done)
    code.place(done)


def _load(scope: Scope, field: str, type: Type) -> Value:
    return named(scope.code.let(f"load {type.ir}, ptr {scope.code.offset('%slot', getattr(Slot, field).offset)}"), type)


def _store(scope: Scope, field: str, value: Value) -> None:
    at = scope.code.offset("%slot", getattr(Slot, field).offset)
    scope.code.do(f"store {value.type.ir} {scope(value.node)}, ptr {at}")
