"""Reads ahead for a loop in which each lane walks through memory of its own, as along a row of a sparse matrix.

Fetching a run of bytes for each lane costs little more than gathering one element, and serves later iterations too.
"""

from collections.abc import Callable, Sequence
from itertools import chain

from ....ir.graph import Node, signed
from ....ir.ops import Op
from ....ir.values import I32, U32, U64, Value, select
from ...host import CHUNK, LINE
from ...rewrite.narrowing import Address
from .. import subroutines, transfers
from ..expressions import DWORDS, Scope, named
from ..transfers import Location
from .placement import Level

AHEAD = 32  # bytes that are fetched for each lane

Locate = Callable[[Level], tuple[list[Location], Value]]
"""Guards one element for each lane. Gives each chunk's location, and whether all AHEAD bytes are within bounds."""


def slope(scope: Level, n: Node) -> int | None:
    """What each iteration of the innermost loop adds to a value, if that is constant."""
    if scope.depth_of(n) <= scope.preheaders[-1].depth:
        return 0
    if n.op is Op.PHI:
        return n.attr and n.attr.step
    if n.op in (Op.ZEXT, Op.SEXT, Op.LOW):
        return slope(scope, n.args[0])
    a, b = (slope(scope, arg) for arg in n.args) if n.op in (Op.ADD, Op.SHL) else (None, None)
    if a is None or b is None:
        return None
    return a + b if n.op is Op.ADD else a << signed(n.args[1]) if n.args[1].op is Op.CONST else None


def step(scope: Level, address: Address) -> int | None:
    """The bytes by which each iteration of the innermost loop moves all lanes, if that is constant."""
    if any(scope.depth_of(n) > scope.preheaders[-1].depth for n in (address.core, address.upper) if n):
        return None
    base, bias = slope(scope, address.base), slope(scope, address.bias)
    return None if base is None or bias is None else base + (bias << address.shift)


def position(scope: Level, addresses: Sequence[Address], size: int) -> Value | None:
    """What all lanes' addresses have in common, if only that changes in the loop, and by `size` each time."""
    first = addresses[0]
    for each in addresses:
        if (each.base, each.bias, each.shift) != (first.base, first.bias, first.shift) or step(scope, each) != size:
            return None
    return Value(first.base, U64) + (Value(first.bias, I32).to(U64) << first.shift)


def _load(scope: Level, cell: str) -> Value:
    return named(scope.code.let(f"load i64, ptr {cell}"), U64)


def _cell(scope: Level) -> str:
    """An i64 on the stack, which is zero when the loop begins."""
    cell = scope.frame.array("i64", 1)
    scope.preheaders[-1].code.do(f"store i64 0, ptr {cell}")
    return cell


class Stream:
    """Rows mostly lie end to end, and later waves go on with the next ones. This asks for them at an even pace."""

    def __init__(self, scope: Level) -> None:
        self._reached = _cell(scope)  # a host address

    def begin(self, scope: Level, location: Location) -> None:
        """At the first lane's row, unless it has begun."""
        first, reached = named(scope.frame.word(scope, location.pointer(scope)), U64), _load(scope, self._reached)
        scope.code.do(f"store i64 {scope(select(reached == 0, first, reached).node)}, ptr {self._reached}")

    def advance(self, scope: Level, step: int, distance: int) -> None:
        """As each lane goes `step` bytes on."""
        reached, length = _load(scope, self._reached), scope.wave_size * step
        for line in range(0, length, LINE):
            transfers.fetch_ahead(scope, scope.pointer(reached), line + distance)
        scope.code.do(f"store i64 {scope((reached + length).node)}, ptr {self._reached}")


def _fill(scope: Scope, location: Location, operands: list[Node]) -> list[Node]:
    """A chunk's part of each row of the buffer, from its first on."""
    code, first = scope.code, scope.pointer(Value(operands[0], U64))
    quads = (transfers.load(scope, location.dword(n), 16) for n in range(0, AHEAD // 4, 4))
    for row, dwords in enumerate(chain.from_iterable(quads)):
        code.do(f"store {DWORDS} {dwords}, ptr {code.offset(first, 4 * row * scope.wave_size)}")
    return []


def load(scope: Level, at: Value, lanes: Value, size: int, locate: Locate, *, are_long: bool) -> list[list[Value]]:
    """Each chunk's dwords. `at` is the `position`, and `lanes` the U64 mask of those that take part. If the rows
    `are_long`, each is prefetched by itself."""
    code, width = scope.code, scope.wave_size
    buffer = scope.frame.array("i32", AHEAD // 4 * width, 4 * CHUNK)
    # The position at which it was filled, the bytes that it holds, and for which lanes.
    cells = [_cell(scope) for _ in range(3)]
    stream = Stream(scope)
    start, length, filled = (_load(scope, cell) for cell in cells)
    distance = at - start
    holds = (distance < length) & (distance & (size - 1) == 0) & (lanes & ~filled == 0)
    offset, done = select(holds, distance, 0), code.fresh()
    scope(offset.node)
    code.require(scope((~holds).node), done, "")

    inner = scope.inner()
    locations, whole = locate(inner)
    for chunk, location in enumerate(locations):
        column = named(inner.frame.word(inner, code.offset(buffer, 4 * chunk * CHUNK)), U64)
        subroutines.call(inner, _fill, location, [column.node], _fill)
    if are_long:
        for pointer in chain.from_iterable(each.pointers(inner) for each in locations):
            transfers.fetch_ahead(inner, pointer, 2 * LINE)
    else:
        stream.begin(inner, locations[0])
    for cell, value in zip(cells, (at, select(whole, U64(AHEAD), size), lanes), strict=True):
        code.do(f"store i64 {inner(value.node)}, ptr {cell}")
    code.goto(done)

    code.place(done)
    if not are_long:
        stream.advance(scope, size, transfers.WALK_AHEAD)
    row_at = code.offset(buffer, scope(((offset & ~3) * width).node))

    def dword(lane: int, n: int) -> Value:
        row = named(code.let(f"load {DWORDS}, ptr {code.offset(row_at, 4 * (n * width + lane))}"), U32, varying=True)
        return row if size >= 4 else row >> (offset.low & 3) * 8 & (1 << 8 * size) - 1

    return [[dword(lane, n) for n in range((size + 3) // 4)] for lane in range(0, width, CHUNK)]
