"""Lays out a MATMUL's operands as arrays of floats."""

from collections.abc import Sequence
from typing import NamedTuple

from ....ir.graph import Node, constant, walk
from ....ir.ops import Op
from ....ir.values import U32
from ...host import AVX512, CHUNK
from ..expressions import BITS, DWORDS, Scope, named, vector_of
from ..frame import Frame
from ..llvm import Code
from .tiles import Tiles, reads_right_once

FLOATS, _HALVES = vector_of("float"), vector_of("half")


class Array(NamedTuple):
    """Where an operand lies."""

    pointer: str
    pitch: int  # bytes from one lane to the next
    half: int | None = None  # which one it is, if it still lies in its register


def register_of(n: Node) -> Node | None:
    """The index of the vector register that holds these very bits."""
    while n.op in (Op.BITCAST, Op.WHOLE):
        n = n.args[0]
    return n.args[0] if n.op is Op.VGPR else None


def registers_behind(operands: Sequence[Node]) -> list[Node] | None:
    """The indices of the vector registers that they are computed from, if nothing else differs between lanes."""
    leaves = [n for n in walk(operands) if n.varying and not any(arg.varying for arg in n.args)]
    return [n.args[0] for n in leaves] if all(n.op is Op.VGPR for n in leaves) else None


def are_repeated(scope: Scope, registers: Sequence[Node], lanes: int) -> str:
    """An i1: whether each register holds nothing but copies of its first lanes."""
    code, differences = scope.code, "zeroinitializer"
    for pointer in map(scope.vector_register, registers):
        for lane in range(lanes, scope.wave_size, CHUNK):
            a, b = (code.let(f"load {DWORDS}, ptr {code.offset(pointer, 4 * at)}") for at in (lane, lane % lanes))
            differences = code.let(f"or {DWORDS} {differences}, {code.let(f'xor {DWORDS} {a}, {b}')}")
    return code.let(f"icmp eq {BITS} {scope.bits((named(differences, U32, varying=True) != 0).node)}, 0")


def lay_out(frame: Frame, scope: Scope, operands: Sequence[Node], tiles: Tiles, first: str, lanes: int) -> list[Array]:
    """Lays out so many lanes, from the i64 `first`.

    Halves are widened in the order in which they lie. Those that are only broadcast one at a time can stay so.
    """
    code, width = scope.code, scope.wave_size
    terms = {(term, tile.is_paired) for tile in tiles for total in tile.totals for term in total.terms}
    runs = {read.operand for term, is_paired in terms for read in term if is_paired or not read.broadcast}
    once = reads_right_once(tiles)
    stored = {read.operand for (a, b), _ in terms for read in ((a,) if once and not b.broadcast else (a, b))}
    arrays, widened, computed = list[Array](), dict[tuple[str, bool], str](), dict[str, Node]()
    halves = [*map(_half, operands)]
    registers = {index: scope.vector_register(index) for index in dict.fromkeys(half[0] for half in halves if half)}
    for number, (operand, half) in enumerate(zip(operands, halves, strict=True)):
        if not half:
            arrays.append(Array(frame.array("float", width), 4))
            computed[arrays[-1].pointer] = operand
        elif number not in stored:  # it is widened straight into the host's registers
            arrays.append(Array(registers[half[0]], 4, int(half[1])))
        else:
            register, upper, apart = registers[half[0]], half[1], number in runs
            if (register, apart) not in widened:
                widened[register, apart] = frame.array("float", 2 * width)
            pointer = code.offset(widened[register, apart], 4 * upper * (width if apart else 1))
            arrays.append(Array(pointer, 4 if apart else 8))
    with code.each(lanes, CHUNK) as lane:
        inner = chunk_at(scope, code.let(f"add i64 {first}, {lane}"))
        for (register, apart), array in widened.items():
            parts = (halves_apart if apart else _halves_in_order)(code, inner.chunk_of(register, "i32"))
            start = inner.chunk_of(array, "float" if apart else "<2 x float>")
            for part, at in zip(parts, (0, 4 * (width if apart else CHUNK)), strict=True):
                code.do(f"store {FLOATS} {part}, ptr {code.offset(start, at)}")
        store_chunk(inner, computed)
    return arrays


def _half(n: Node) -> tuple[Node, bool] | None:
    """The index of a register, and whether it is its upper half, if the value is an F16 that has been widened."""
    for op in (Op.FPEXT, Op.BITCAST, Op.TRUNC):
        if n.op is not op:
            return None
        n = n.args[0]
    upper = n.op is Op.LSHR and n.args[1] is constant("i32", 16)
    index = register_of(n.args[0] if upper else n)
    return (index, upper) if index else None


def _halves_in_order(code: Code, source: str) -> list[str]:
    """Those of a chunk's dwords, as two rows of floats."""
    halves = [code.let(f"load {_HALVES}, ptr {code.offset(source, at)}") for at in (0, 2 * CHUNK)]
    return [code.let(f"fpext {_HALVES} {each} to {FLOATS}") for each in halves]


def halves_apart(code: Code, source: str) -> list[str]:
    """The lower ones, and the upper ones."""
    lower, upper = ([*range(n, 2 * CHUNK, 2)] for n in range(2))
    if not AVX512:
        a, b = _halves_in_order(code, source)
        return [code.shuffle(FLOATS, a, b, picks) for picks in (lower, upper)]
    # One permutation of words takes less from the multiply-adds. The fence keeps LLVM from making two of it.
    both = f"<{2 * CHUNK} x half>"
    moved = code.shuffle(both, code.let(f"load {both}, ptr {source}, align 4"), "poison", lower + upper)
    moved = code.let(f"bitcast {DWORDS} {code.fenced(code.let(f'bitcast {both} {moved} to {DWORDS}'))} to {both}")
    rows = [code.shuffle(both, moved, "poison", [*range(first, first + CHUNK)]) for first in (0, CHUNK)]
    return [code.let(f"fpext {_HALVES} {each} to {FLOATS}") for each in rows]


def chunk_at(outer: Scope, lane: str) -> Scope:
    scope = Scope(outer.code, outer.wave_size, outer)
    scope.lane = lane
    return scope


def store_chunk(scope: Scope, values: dict[str, Node]) -> None:
    """Each value, to its array."""
    for array, n in values.items():
        scope.code.do(f"store {FLOATS} {scope.vector(n)}, ptr {scope.chunk_of(array, 'float')}")
