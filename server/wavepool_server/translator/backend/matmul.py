"""Emits a MATMUL as a register-blocked kernel.

Operands are laid out in memory first. Then a loop takes one *tile* at a time, a few sums in neighbouring chunks,
through all their terms. A tile's totals stay in registers, and each factor that it loads serves several of them.
"""

from collections.abc import Sequence
from functools import cache, partial
from itertools import product as combinations
from typing import NamedTuple

from ...ir import graph
from ...ir.graph import Node, constant
from ...ir.ops import Op
from ...ir.values import BOOL, U32, U64, Value
from ..analysis.passes import WriteBack
from ..host import AVX512, CHUNK, MASK_REGISTERS
from ..rewrite.products import Factor, Sums, row
from .expressions import BITS, DWORDS, Scope, named, vector_of
from .frame import Frame
from .llvm import Code

_FLOATS, _HALVES = vector_of("float"), vector_of("half")
_TILE_CHUNKS, _TILE_SUMS = 2, 8 if MASK_REGISTERS else 4  # which takes half of the host's registers


class _Array(NamedTuple):
    """Where an operand lies."""

    pointer: str
    pitch: int  # bytes from one lane to the next
    half: int | None = None  # which one it is, if it still lies in its register


class _Read(NamedTuple):
    operand: int
    lane: int  # counted from the lowest that its side of the tile reads
    broadcast: bool


class _Total(NamedTuple):
    offset: int  # bytes from the tile's first
    terms: tuple[tuple[_Read, _Read], ...]


def emit(frame: Frame, scope: Scope, product: Node, write_backs: list[WriteBack], *, in_place: bool) -> list[WriteBack]:
    """Returns the write-backs that are still to be made. If `in_place`, it may overwrite registers at once."""
    sums: Sums = product.attr
    code, count, row_bytes = scope.code, len(sums), 4 * scope.wave_size
    (arrays, last_lane), starts = _lay_out(frame, scope, product), product.args[-count:]
    rows = [row(product, number) for number in range(count)]
    plain = [(graph.cast(Op.BITCAST, each, "i32"), True) for each in rows]
    target = (
        _first_of_run([w.register for w in write_backs]) if in_place and [w[1:] for w in write_backs] == plain else None
    )
    origin = _first_of_run([_register(each) for each in starts])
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
    for tile, places in _tiles(sums, scope.wave_size).items():
        table = code.module.table(tuple(number for place in places for number in place))
        with code.each(3 * len(places), 3) as index:
            entry = code.let(f"getelementptr i32, ptr {table}, i64 {index}")
            dwords = [code.let(f"load i32, ptr {code.offset(entry, 4 * n)}") for n in range(3)]
            left, right, at = (code.let(f"zext i32 {each} to i64") for each in dwords)
            lowest = [(each, code.let(f"and i64 {each}, {last_lane}")) for each in (left, right)]
            _multiply(code, tile, arrays, lowest, code.offset(source, at), code.offset(destination, at))
    for each, pointer in zip(rows, copies, strict=True):
        scope.arrays[each] = lambda _, pointer=pointer: pointer  # type: ignore[misc]
    return [] if target else write_backs


def _register(n: Node) -> Node | None:
    """The index of the vector register that holds these very bits."""
    while n.op in (Op.BITCAST, Op.WHOLE):
        n = n.args[0]
    return n.args[0] if n.op is Op.VGPR else None


def _first_of_run(indices: Sequence[Node | None]) -> Node | None:
    """If they are the registers of one operand, in order."""
    first = indices[0]
    if first is None or first.op is not Op.NUMBER:
        return None
    return first if all(n is graph.binary(Op.ADD, first, constant("i32", i)) for i, n in enumerate(indices)) else None


def _half(n: Node) -> tuple[Node, bool] | None:
    """The index of a register, and whether it is its upper half, if the value is an F16 that has been widened."""
    for op in (Op.FPEXT, Op.BITCAST, Op.TRUNC):
        if n.op is not op:
            return None
        n = n.args[0]
    upper = n.op is Op.LSHR and n.args[1] is constant("i32", 16)
    index = _register(n.args[0] if upper else n)
    return (index, upper) if index else None


def _lay_out(frame: Frame, scope: Scope, product: Node) -> tuple[list[_Array], str]:
    """Halves are widened in the order in which they lie. Those that are only broadcast can stay so.

    Also returns the i64 of the last lane that has been laid out. That is half-way, if the rest only repeat those.
    """
    sums: Sums = product.attr
    code, width = scope.code, scope.wave_size
    factors = _factors(sums)
    runs = {each.operand for each in factors if any(each.lanes[n] != each.lanes[n + 1] for n in range(0, width, CHUNK))}
    arrays, widened, computed = list[_Array](), dict[tuple[Node, bool], str](), dict[str, Node]()
    register = cache(scope.vector_register)
    # What only its own lane reads, in one tile, is widened there, beside the multiply-adds.
    shared = {each.operand for each in factors if len(sums) > _TILE_SUMS or each.lanes != tuple(range(width))}
    for number, operand in enumerate(product.args[: -len(sums)]):
        if (half := _half(operand)) and number not in shared:
            arrays.append(_Array(register(half[0]), 4, int(half[1])))
        elif half:
            index, upper, apart = *half, number in runs
            if (index, apart) not in widened:
                widened[index, apart] = frame.array("float", 2 * width)
            pointer = code.offset(widened[index, apart], 4 * upper * (width if apart else 1))
            arrays.append(_Array(pointer, 4 if apart else 8))
        else:
            arrays.append(_Array(frame.array("float", width), 4))
            computed[arrays[-1].pointer] = operand
    registers = {index: scope.vector_register(index) for index, _ in widened}
    may_repeat = not computed and _is_in_two_parts(sums, width)
    differences, done = frame.array("i32", CHUNK), code.fresh()
    if may_repeat:
        code.do(f"store {DWORDS} zeroinitializer, ptr {differences}")
    with code.each(width, CHUNK) as lane:
        inner = _chunk(scope, lane)
        for (index, apart), array in widened.items():
            parts = (_halves_apart if apart else _halves_in_order)(code, inner.chunk_of(registers[index], "i32"))
            first = inner.chunk_of(array, "float" if apart else "<2 x float>")
            for part, at in zip(parts, (0, 4 * (width if apart else CHUNK)), strict=True):
                code.do(f"store {_FLOATS} {part}, ptr {code.offset(first, at)}")
        _store_chunk(inner, computed)
        last_lane = code.let(f"add i64 {lane}, {CHUNK - 1}")
        if may_repeat:
            repeats = _repeats_so_far(inner, list(registers), differences)
            code.require(inner((~repeats | (named(last_lane, U64) != width // 2 - 1)).node), done, "")
    code.goto(done)
    code.place(done)
    return arrays, last_lane


def _halves_in_order(code: Code, source: str) -> list[str]:
    """Those of a chunk's dwords, as two rows of floats."""
    halves = [code.let(f"load {_HALVES}, ptr {code.offset(source, at)}") for at in (0, 2 * CHUNK)]
    return [code.let(f"fpext {_HALVES} {each} to {_FLOATS}") for each in halves]


def _halves_apart(code: Code, source: str) -> list[str]:
    """The lower ones, and the upper ones."""
    lower, upper = ([*range(n, 2 * CHUNK, 2)] for n in range(2))
    if not AVX512:
        a, b = _halves_in_order(code, source)
        return [code.shuffle(_FLOATS, a, b, picks) for picks in (lower, upper)]
    # One permutation of words takes less from the multiply-adds. The fence keeps LLVM from making two of it.
    both = f"<{2 * CHUNK} x half>"
    moved = code.shuffle(both, code.let(f"load {both}, ptr {source}, align 4"), "poison", lower + upper)
    moved = code.let(f"bitcast {DWORDS} {code.fenced(code.let(f'bitcast {both} {moved} to {DWORDS}'))} to {both}")
    rows = [code.shuffle(both, moved, "poison", [*range(first, first + CHUNK)]) for first in (0, CHUNK)]
    return [code.let(f"fpext {_HALVES} {each} to {_FLOATS}") for each in rows]


def _factors(sums: Sums) -> set[Factor]:
    return {each for terms in sums for term in terms for each in term}


def _is_in_two_parts(sums: Sums, wave_size: int) -> bool:
    """Whether each lane reads just its own half of the wave. RDNA 3 wants a copy of the operands in each."""
    half = wave_size // 2
    return all(source // half == lane // half for each in _factors(sums) for lane, source in enumerate(each.lanes))


def _repeats_so_far(scope: Scope, registers: list[Node], differences: str) -> Value:
    """Whether the other half of the wave has the same bits in this chunk, and had in those before."""
    code, other = scope.code, _chunk(scope, scope.code.let(f"xor i64 {scope.lane}, {scope.wave_size // 2}"))
    total = code.let(f"load {DWORDS}, ptr {differences}")
    for index in registers:
        a, b = (
            code.let(f"load {DWORDS}, ptr {each.chunk_of(scope.vector_register(index), 'i32')}")
            for each in (scope, other)
        )
        total = code.let(f"or {DWORDS} {total}, {code.let(f'xor {DWORDS} {a}, {b}')}")
    code.do(f"store {DWORDS} {total}, ptr {differences}")
    differing = scope.bits((named(total, U32, varying=True) != 0).node)
    return named(code.let(f"icmp eq {BITS} {differing}, 0"), BOOL)


def _chunk(outer: Scope, lane: str) -> Scope:
    scope = Scope(outer.code, outer.wave_size, outer)
    scope.lane = lane
    return scope


def _store_chunk(scope: Scope, values: dict[str, Node]) -> None:
    for array, n in values.items():
        scope.code.do(f"store {_FLOATS} {scope.vector(n)}, ptr {scope.chunk_of(array, 'float')}")


def _store_all(scope: Scope, values: dict[str, Node]) -> None:
    """All lanes of each value, to its array."""
    with scope.code.each(scope.wave_size, CHUNK) as lane:
        _store_chunk(_chunk(scope, lane), values)


def _tiles(sums: Sums, wave_size: int) -> dict[tuple[_Total, ...], list[tuple[int, int, int]]]:
    """Tiles that are alike share their code. Each has its lowest lane on either side, and the offset of its totals."""
    found: dict[tuple[_Total, ...], list[tuple[int, int, int]]] = {}
    width = min(_TILE_CHUNKS * CHUNK, wave_size // 2 if _is_in_two_parts(sums, wave_size) else wave_size)
    for lane, number in combinations(range(0, wave_size, width), range(0, len(sums), _TILE_SUMS)):
        cells = list(combinations(enumerate(sums[number:][:_TILE_SUMS]), range(lane, lane + width, CHUNK)))
        lowest = [min(term[side].lanes[at] for (_, terms), at in cells for term in terms) for side in range(2)]
        tile = []
        for (further, terms), at in cells:
            left, right = (
                [_Read(operand, lanes[at] - least, lanes[at] == lanes[at + 1]) for operand, lanes in side]
                for side, least in zip(zip(*terms, strict=True), lowest, strict=True)
            )
            tile.append(_Total(4 * (further * wave_size + at - lane), tuple(zip(left, right, strict=True))))
        found.setdefault(tuple(tile), []).append((lowest[0], lowest[1], 4 * (number * wave_size + lane)))
    return found


def _multiply(
    code: Code,
    tile: Sequence[_Total],
    arrays: list[_Array],
    lowest: Sequence[tuple[str, str]],
    source: str,
    destination: str,
) -> None:
    """`lowest` has each side's lane, and the one that has been laid out for it."""

    halves_at = cache(partial(_halves_apart, code))

    @cache
    def place(array: str, pitch: int, first: str, lane: int) -> str:
        return code.offset(code.let(f"getelementptr [{pitch} x i8], ptr {array}, i64 {first}"), lane * pitch)

    @cache
    def load(read: _Read, first: tuple[str, str]) -> tuple[str, str]:
        array, pitch, half = arrays[read.operand]
        if half is not None:
            return _FLOATS, halves_at(place(array, pitch, first[0], read.lane))[half]
        type = "<1 x float>" if read.broadcast else _FLOATS
        value = code.let(f"load {type}, ptr {place(array, pitch, first[1], read.lane)}, align 4")
        return _FLOATS, code.shuffle(type, value, "poison", [0] * CHUNK) if read.broadcast else value

    totals = [code.let(f"load {_FLOATS}, ptr {code.offset(source, each.offset)}") for each in tile]
    for terms in zip(*(each.terms for each in tile), strict=True):
        totals = [
            code.intrinsic(f"llvm.fma.v{CHUNK}f32", _FLOATS, *map(load, term, lowest), (_FLOATS, total))
            for term, total in zip(terms, totals, strict=True)
        ]
    for each, total in zip(tile, totals, strict=True):
        code.do(f"store {_FLOATS} {total}, ptr {code.offset(destination, each.offset)}")
