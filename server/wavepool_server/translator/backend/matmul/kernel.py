"""Takes a MATMUL's totals from their registers, through its tiles, and back."""

from collections.abc import Sequence
from functools import cache, partial

from ....ir import graph
from ....ir.graph import Node, constant
from ....ir.ops import Op
from ....ir.values import U32, Value
from ...analysis.passes import WriteBack
from ...host import CHUNK
from ...rewrite.products import Sums, row
from ..expressions import Scope
from ..frame import Frame
from ..llvm import Code
from . import operands, tiles
from .operands import FLOATS, Array, chunk_at
from .tiles import Read, Tile, Tiles

# In a paired tile, one broadcast of 64 bits gives even lanes the first total's factor and odd lanes the second's. It
# meets the other side's lanes in order, and again with neighbours swapped. So each register has half of both totals.
_SWAPPED = [lane ^ 1 for lane in range(CHUNK)]
_MIXED = [[lane + lane % 2 * CHUNK for lane in range(CHUNK)], [(lane ^ 1) + lane % 2 * CHUNK for lane in range(CHUNK)]]
_UNMIXED = [[(_MIXED[0] + _MIXED[1]).index(first + lane) for lane in range(CHUNK)] for first in (0, CHUNK)]


def emit(frame: Frame, scope: Scope, product: Node, write_backs: list[WriteBack], *, in_place: bool) -> list[WriteBack]:
    """Returns the write-backs that are still to be made. If `in_place`, it may overwrite registers at once."""
    code, count, row_bytes = scope.code, len(product.attr), 4 * scope.wave_size
    starts, rows = product.args[-count:], [row(product, number) for number in range(count)]
    plain = [(graph.cast(Op.BITCAST, each, "i32"), True) for each in rows]
    target = (
        _first_of_run([w.register for w in write_backs]) if in_place and [w[1:] for w in write_backs] == plain else None
    )
    origin = _first_of_run([operands.register_of(each) for each in starts])
    buffer = frame.array("float", count * scope.wave_size)
    source = scope.vector_register(origin) if origin else buffer
    destination = scope.vector_register(target) if target else buffer
    copies = {code.offset(buffer, number * row_bytes): each for number, each in enumerate(starts)}
    if not origin:
        _store_all(scope, copies)
    elif target:
        distance, onward = Value(origin, U32) - Value(target, U32), code.fresh()
        overlap = scope(((distance != 0) & (distance + (count - 1) < 2 * count - 1)).node)
        with code.leaving_if(overlap):
            _store_all(scope, copies)
            code.goto(onward)
        code.goto(onward)
        code.place(onward)
        source = code.let(f"select i1 {overlap}, ptr {buffer}, ptr {source}")
    _add_products(frame, scope, product, source, destination)
    for each, pointer in zip(rows, copies, strict=True):
        scope.arrays[each] = lambda _, pointer=pointer: pointer  # type: ignore[misc]
    return [] if target else write_backs


def _first_of_run(indices: Sequence[Node | None]) -> Node | None:
    """If they are the registers of one operand, in order."""
    first = indices[0]
    if first is None or first.op is not Op.NUMBER:
        return None
    return first if all(n is graph.binary(Op.ADD, first, constant("i32", i)) for i, n in enumerate(indices)) else None


def _store_all(scope: Scope, values: dict[str, Node]) -> None:
    with scope.code.each(scope.wave_size, CHUNK) as lane:
        operands.store_chunk(chunk_at(scope, lane), values)


def _add_products(frame: Frame, scope: Scope, product: Node, source: str, destination: str) -> None:
    """Where the wave should have several copies of the operands, the first serves all lanes if they are the same.

    If they are not, each gives a whole product in turn, of which only its own lanes are kept.
    """
    sums: Sums = product.attr
    code, width, factors = scope.code, scope.wave_size, product.args[: -len(sums)]
    registers = operands.registers_behind(factors)
    lanes = tiles.copy_lanes(sums, width) if registers else width
    plan = tiles.cut(tiles.from_one_copy(sums, lanes), width)
    if not registers or lanes == width:
        _run(code, plan, operands.lay_out(frame, scope, factors, plan, "0", width), "0", source, destination)
        return
    repeated, done = operands.are_repeated(scope, registers, lanes), code.fresh()
    spare = frame.array("float", len(sums) * width)
    into = code.let(f"select i1 {repeated}, ptr {destination}, ptr {spare}")
    with code.each(width, lanes) as first:
        _run(code, plan, operands.lay_out(frame, scope, factors, plan, first, lanes), first, source, into)
        with code.leaving_if(repeated):
            code.goto(done)
        with code.each(len(sums) * width, width) as start:
            inner, type = chunk_at(scope, code.let(f"add i64 {start}, {first}")), f"<{lanes} x float>"
            kept = code.let(f"load {type}, ptr {inner.chunk_of(spare, 'float')}, align 4")
            code.do(f"store {type} {kept}, ptr {inner.chunk_of(destination, 'float')}, align 4")
    code.goto(done)
    code.place(done)


class _Side:
    """Loads the left or the right factors of a tile, each once."""

    def __init__(self, code: Code, arrays: list[Array], lowest: str) -> None:
        self._code, self._arrays, self._lowest = code, arrays, lowest
        self._halves = cache(partial(operands.halves_apart, code))
        self._place, self.load, self.swapped = cache(self._find), cache(self._load), cache(self._swap)

    def _find(self, array: str, pitch: int, lane: int) -> str:
        first = self._code.let(f"getelementptr [{pitch} x i8], ptr {array}, i64 {self._lowest}")
        return self._code.offset(first, lane * pitch)

    def _load(self, read: Read, together: int = 1) -> str:
        """A broadcast takes so many lanes `together`."""
        array, pitch, half = self._arrays[read.operand]
        pointer = self._place(array, pitch, read.lane)
        if half is not None:
            return self._halves(pointer)[half]
        type = f"<{together} x float>" if read.broadcast else FLOATS
        value = self._code.let(f"load {type}, ptr {pointer}, align 4")
        picks = [lane % together for lane in range(CHUNK)]
        return self._code.shuffle(type, value, "poison", picks) if read.broadcast else value

    def _swap(self, read: Read) -> str:
        return self._code.shuffle(FLOATS, self.load(read), "poison", _SWAPPED)


def _run(code: Code, plan: Tiles, arrays: list[Array], first: str, source: str, destination: str) -> None:
    """The tiles' lanes count from the i64 `first`."""

    def side(lowest: str | int) -> _Side:
        return _Side(code, arrays, code.let(f"add i64 {first}, {lowest}"))

    for tile, places in plan.items():
        left, right, offset = places[0]
        if len(places) == 1:
            _multiply(
                code, tile, side(left), side(right), *(code.offset(each, offset) for each in (source, destination))
            )
            continue
        held = side(right) if tiles.reads_right_once(plan) else None
        if held:
            for _, read in (term for total in tile.totals for term in total.terms):
                held.load(read)
        table = code.module.table(tuple(number for place in places for number in place))
        with code.each(3 * len(places), 3) as index:
            entry = code.let(f"getelementptr i32, ptr {table}, i64 {index}")
            dwords = [code.let(f"load i32, ptr {code.offset(entry, 4 * n)}") for n in range(3)]
            a, b, at = (code.let(f"zext i32 {each} to i64") for each in dwords)
            _multiply(code, tile, side(a), held or side(b), code.offset(source, at), code.offset(destination, at))


def _multiply(code: Code, tile: Tile, left: _Side, right: _Side, source: str, destination: str) -> None:
    def exchanged(totals: list[str], picks: list[list[int]]) -> list[str]:
        if not tile.is_paired:
            return totals
        return [code.shuffle(FLOATS, totals[n & ~1], totals[n | 1], picks[n % 2]) for n in range(len(totals))]

    together = 2 if tile.is_paired else 1
    totals = exchanged([code.let(f"load {FLOATS}, ptr {code.offset(source, t.offset)}") for t in tile.totals], _MIXED)
    for terms in zip(*(each.terms for each in tile.totals), strict=True):
        for number, total in enumerate(totals):
            a, b = terms[number - number % together]
            factors = left.load(a, together), right.swapped(b) if number % together else right.load(b)
            totals[number] = code.intrinsic(f"llvm.fma.v{CHUNK}f32", FLOATS, *((FLOATS, x) for x in (*factors, total)))
    for each, total in zip(tile.totals, exchanged(totals, _UNMIXED), strict=True):
        code.do(f"store {FLOATS} {total}, ptr {code.offset(destination, each.offset)}")
