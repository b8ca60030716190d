"""Moves a chunk's dwords to and from host memory whose bounds have been checked.

Loads may read up to 32 bytes more than was checked: all memory that kernels reach has spare bytes after it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

from ...abi.layout import Wave
from ...ir.graph import WIDTH, Node, cast, constant, node
from ...ir.ops import Op
from ...ir.values import U32, U64, Value
from ..host import AVX512, BYTE_SHUFFLE, CHUNK, FAST_GATHER, ONE_SHUFFLE_PORT
from .expressions import BITS, DWORDS, FLAGS, Scope, element

_QUAD = "<4 x i32>"
_HALF, _LOWER = constant("i64", 32), constant("i64", 0xFFFFFFFF)
ROW_AHEAD, WALK_AHEAD = 2048, 4096  # bytes


class Location(NamedTuple):
    """Lane n's bytes are at `start + further`, plus `n * stride`, `pattern[n]` or `offsets[n] << shift`.

    Or else they are at `starts[n] + further`.
    """

    start: Value
    stride: int = 0
    offsets: Value | None = None
    shift: int = 0
    further: int = 0
    private: bool = False  # no other host thread touches this memory
    dword_step: int = 4
    pattern: tuple[int, ...] = ()
    starts: tuple[Value, ...] = ()

    @property
    def distances(self) -> tuple[int, ...]:
        """Each lane's from the start, unless they are computed."""
        if self.offsets is not None or self.starts:
            return ()
        return self.pattern or tuple(n * self.stride for n in range(CHUNK))

    def pointer(self, scope: Scope, lane: Node | int = 0) -> str:
        lane = lane if isinstance(lane, Node) else constant("i32", lane)
        if lane.op is Op.CONST:
            return next(self.pointers(scope, [lane.attr]))
        if self.offsets is None:
            assert not self.pattern, "no atomic has one"
            distance = Value(lane, U32).to(U64) * self.stride
        else:
            distance = Value(element(self.offsets.node, lane), U32).to(U64) << self.shift
        return scope.code.offset(scope.code.offset(scope.pointer(self.start), scope(distance.node)), self.further)

    def pointers(self, scope: Scope, lanes: Iterable[int] = range(CHUNK)) -> Iterator[str]:
        """Each lane's, emitted when it is asked for."""
        code = scope.code
        start, distances = self.lowest(scope), self.distances
        for lane in lanes:
            if self.starts:
                yield code.offset(scope.pointer(self.starts[lane]), self.further)
                continue
            if self.offsets is None:
                yield code.offset(start, distances[lane])
                continue
            # Offsets leave the vector two at a time: such moves are what limits a gather.
            pair = node(Op.PAIR, "i64", self.offsets.node, attr=lane // 2, varying=False)
            offset = scope(node(Op.LSHR, "i64", pair, _HALF) if lane % 2 else node(Op.AND, "i64", pair, _LOWER))
            yield code.let(f"getelementptr [{1 << self.shift} x i8], ptr {start}, i64 {offset}")

    def lowest(self, scope: Scope) -> str:
        return scope.code.offset(scope.pointer(self.start), self.further)

    def steps_by(self, size: int) -> bool:
        return self.offsets is None and not (self.pattern or self.starts) and self.stride == size

    def picks(self, size: int, among: int, before: int = 0) -> list[int]:
        """Which of a few elements each lane's is, if they all are among those that start some bytes `before`."""
        distances = [before + distance for distance in self.distances]
        fits = all(distance % size == 0 and distance < among * size for distance in distances)
        return [distance // size for distance in distances] if fits else []

    def dword(self, index: int) -> "Location":
        return self._replace(further=self.further + index * self.dword_step, dword_step=4)


def prefetch(scope: Scope, location: Location, walks: bool) -> None:
    """Later workgroups usually read on from here, which the host misses if waves take a little of many rows.

    `walks` is whether each lane steps through memory of its own.
    """
    if location.private or location.further:
        return
    if any(location.distances):
        fetch_ahead(scope, location.lowest(scope), ROW_AHEAD)
    elif walks and location.offsets is not None:
        for pointer in location.pointers(scope, range(0, CHUNK, 2)):
            fetch_ahead(scope, pointer, WALK_AHEAD)


def fetch_ahead(scope: Scope, pointer: str, distance: int) -> None:
    ahead = scope.code.offset(pointer, distance)
    scope.code.intrinsic("llvm.prefetch.p0", "void", ("ptr", ahead), ("i32", "0"), ("i32", "3"), ("i32", "1"))


def load_on_demand(scope: Scope, location: Location, size: int, dwords: list[Node], before: Callable[[], None]) -> None:
    @cache
    def loaded() -> list[str]:
        before()
        return load(scope, location, size)

    on_demand(scope, dwords, loaded)


def on_demand(scope: Scope, dwords: list[Node], loaded: Callable[[], list[str]]) -> None:
    """Load at the first use and no sooner, or many loads would crowd each other out of the host's registers."""
    scope.on_demand.update({dword: partial(lambda n: loaded()[n], n) for n, dword in enumerate(dwords)})


def load(scope: Scope, location: Location, size: int) -> list[str]:
    code, count = scope.code, size // 4
    if count > 1 and (location.dword_step != 4 or location.steps_by(0) or location.steps_by(4)):
        return [load(scope, location.dword(n), 4)[0] for n in range(count)]
    if count > 2:
        quads = [code.let(f"load {_QUAD}, ptr {at}, align 1") for at in location.pointers(scope)]
        return _transpose(scope, [_join(scope, quads[n::4], 4) for n in range(4)])[:count]
    if count == 2:
        if location.steps_by(8):
            pairs = code.let(f"load <{2 * CHUNK} x i32>, ptr {location.pointer(scope)}, align 1")
        else:
            pairs = code.let(f"bitcast <{CHUNK} x i64> {_gather(scope, location, 'i64')} to <{2 * CHUNK} x i32>")
        return [code.shuffle(f"<{2 * CHUNK} x i32>", pairs, "poison", [*range(n, 2 * CHUNK, 2)]) for n in range(2)]
    type, distances = f"i{8 * size}", location.distances
    if picks := location.picks(size, 4 * CHUNK if size == 4 else CHUNK):
        whole = f"<{(max(picks) | 7) + 1 if any(picks) else 1} x {type}>"
        loaded = code.shuffle(whole, code.let(f"load {whole}, ptr {location.lowest(scope)}, align 1"), "poison", picks)
        return [loaded if size == 4 else code.let(f"zext <{CHUNK} x {type}> {loaded} to {DWORDS}")]
    fours = [distances[lane : lane + 4] for lane in range(0, len(distances), 4)]
    if fours and BYTE_SHUFFLE and max(fours[0]) - min(fours[0]) + size <= 16:
        return [_from_quads(scope, location.lowest(scope), fours, size)]
    if fours and max(fours[0]) - min(fours[0]) <= 24:
        return [_join(scope, [_four_by_bytes(scope, location.lowest(scope), four, size) for four in fours], 4)]
    dwords = _gather(scope, location, "i32")
    return [dwords if size == 4 else code.let(f"and {DWORDS} {dwords}, splat (i32 {(1 << 8 * size) - 1})")]


def _from_quads(scope: Scope, start: str, fours: Sequence[Sequence[int]], size: int) -> str:
    """Where each four lanes lie within 16 bytes. LLVM would find this shuffle itself, but takes milliseconds to."""
    assert BYTE_SHUFFLE
    code, type = scope.code, f"<{4 * CHUNK} x i8>"
    firsts, end = [min(four) & ~3 for four in fours], max(map(max, fours)) + size
    fit = all(max(four) + size - first <= 16 for four, first in zip(fours, firsts, strict=True))
    if AVX512 and fit and end <= 4 * CHUNK:  # then one load and a permutation bring all the quads
        count = (end - 1) // 4 // 8 * 8 + 8
        row = code.let(f"load <{count} x i32>, ptr {start}, align 1")
        dwords = [min(first // 4 + n, count - 1) for first in firsts for n in range(4)]
        joined = code.shuffle(f"<{count} x i32>", row, "poison", dwords)
    else:
        firsts = [min(four) for four in fours]
        joined = _join(scope, [code.let(f"load {_QUAD}, ptr {code.offset(start, at)}, align 1") for at in firsts], 4)
    places = [at - first for four, first in zip(fours, firsts, strict=True) for at in four]
    picks = [at + byte if byte < size else -1 for at in places for byte in range(4)]
    source = code.let(f"bitcast {DWORDS} {code.fenced(joined)} to {type}")
    mask = "<" + ", ".join(f"i8 {pick}" for pick in picks) + ">"
    moved = code.intrinsic(BYTE_SHUFFLE, type, (type, source), (type, mask))
    return code.fenced(code.let(f"bitcast {type} {moved} to {DWORDS}"))


def _four_by_bytes(scope: Scope, start: str, distances: Sequence[int], size: int) -> str:
    least = min(distances)
    count = 16 if max(distances) - least + size <= 16 else 32
    loaded = scope.code.let(f"load <{count} x i8>, ptr {scope.code.offset(start, least)}, align 1")
    picks = [distance - least + byte if byte < size else count for distance in distances for byte in range(4)]
    return scope.code.let(
        f"bitcast <16 x i8> {scope.code.shuffle(f'<{count} x i8>', loaded, 'zeroinitializer', picks)} to {_QUAD}"
    )


def _gather(scope: Scope, location: Location, type: str) -> str:
    if FAST_GATHER and location.offsets is not None and location.shift <= 3:
        code, pointers, vector = scope.code, f"<{CHUNK} x ptr>", f"<{CHUNK} x {type}>"
        offsets = scope.vector(location.offsets.node)
        each = code.let(f"getelementptr [{1 << location.shift} x i8], ptr {location.lowest(scope)}, {DWORDS} {offsets}")
        name = f"llvm.masked.gather.v{CHUNK}{type}.v{CHUNK}p0"
        return code.intrinsic(name, vector, (pointers, each), (FLAGS, "splat (i1 true)"), (vector, "poison"))
    if ONE_SHUFFLE_PORT:
        return _gather_by_blends(scope, location, type)
    code, vector, fours = scope.code, f"<4 x {type}>", list[str]()
    for first in range(0, CHUNK, 4):
        four = "poison"
        for lane, at in enumerate(location.pointers(scope, range(first, first + 4))):
            four = code.let(
                f"insertelement {vector} {four}, {type} {code.let(f'load {type}, ptr {at}, align 1')}, i64 {lane}"
            )
        # Or LLVM would put the loads off until their lanes are next used, and hold all the offsets till then.
        fours.append(code.fenced(four, type, 4))
    return _join(scope, fours, 4, type)


def _gather_by_blends(scope: Scope, location: Location, type: str) -> str:
    """Each load fills 256 bits, and so needs no shuffle to reach its lane. The fences keep LLVM from making inserts."""
    code, count, parts = scope.code, 256 // WIDTH[type], list[str]()
    one, vector = f"<1 x {type}>", f"<{count} x {type}>"
    for first in range(0, CHUNK, count):
        pointers = location.pointers(scope, range(first, first + count))
        loads = (code.let(f"load {one}, ptr {at}, align 1") for at in pointers)
        rows = [code.fenced(code.shuffle(one, each, "poison", [0] * count), type, count) for each in loads]
        while len(rows) > 1:
            picks = [lane + count * bool(lane & count // len(rows)) for lane in range(count)]
            pairs = zip(rows[::2], rows[1::2], strict=True)
            rows = [code.fenced(code.shuffle(vector, a, b, picks), type, count) for a, b in pairs]
        parts += rows
    return _join(scope, parts, count, type)


def _join(scope: Scope, parts: list[str], length: int, type: str = "i32") -> str:
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [scope.code.shuffle(f"<{length} x {type}>", a, b, [*range(2 * length)]) for a, b in pairs]
        length *= 2
    return parts[0]


def _transpose(scope: Scope, rows: list[str]) -> list[str]:
    """Transpose each square of four by four dwords."""

    def mix(a: str, b: str, *picks: int) -> str:
        return scope.code.shuffle(DWORDS, a, b, [four + pick for four in range(0, CHUNK, 4) for pick in picks])

    a, b, c, d = (mix(rows[n], rows[n + 1], k, CHUNK + k, k + 1, CHUNK + k + 1) for k in (0, 2) for n in (0, 2))
    return [mix(x, y, k, k + 1, CHUNK + k, CHUNK + k + 1) for x, y in ((a, b), (c, d)) for k in (0, 2)]


def store(scope: Scope, location: Location, size: int, data: list[Node]) -> None:
    code, count = scope.code, size // 4
    if count > 1 and location.dword_step != 4:
        for n in range(count):
            store(scope, location.dword(n), 4, data[n : n + 1])
    elif size == 3:  # only ever of whole records, in all lanes
        _store_triples(scope, location, data[0])
    elif location.steps_by(size) and size <= 4:
        _store_row(scope, location, size, data[0])
    elif size <= 4 and not scope.mask and len(set(picks := location.picks(size, CHUNK))) == CHUNK:
        lanes = tuple(map(picks.index, range(CHUNK)))
        _store_row(scope, location, size, node(Op.SHUFFLE, "i32", data[0], data[0], attr=lanes, varying=True))
    elif location.steps_by(size) and count in (2, 3) and not scope.mask:
        rows = [scope.vector(dword) for dword in data]
        halves = rows if count == 2 else [_join(scope, rows[:2], CHUNK), _join(scope, [rows[2], "poison"], CHUNK)]
        picks = [lane + row * CHUNK for lane in range(CHUNK) for row in range(count)]
        records = code.shuffle(f"<{(count - 1) * CHUNK} x i32>", halves[0], halves[1], picks)
        code.do(f"store <{count * CHUNK} x i32> {records}, ptr {location.pointer(scope)}, align 1")
    elif count > 2:
        rows = _transpose(scope, [scope.vector(dword) for dword in [*data, data[0]][:4]])
        for lane, at in enumerate(location.pointers(scope)):
            first = lane - lane % 4
            part = code.shuffle(DWORDS, rows[lane % 4], "poison", [*range(first, first + count)])
            _store_lane(scope, at, lane, f"<{count} x i32> {part}")
    elif not (size == 4 and store_among(scope, [(location, data[0])])):
        value = node(Op.PACK, "i64", *data[:2]) if count == 2 else data[0]
        for lane, at in enumerate(location.pointers(scope)):
            one = cast(Op.TRUNC, element(value, lane), f"i{8 * size}")
            _store_lane(scope, at, lane, f"{one.type} {scope(one)}")


def _store_triples(scope: Scope, location: Location, dwords: Node) -> None:
    """The fence keeps LLVM from permuting afresh for each part of the store."""
    code, type, kept = scope.code, f"<{4 * CHUNK} x i8>", [n for n in range(4 * CHUNK) if n % 4 != 3]
    packed = code.let(f"bitcast {DWORDS} {scope.vector(dwords)} to {type}")
    packed = code.let(f"bitcast {type} {code.shuffle(type, packed, 'poison', kept + kept[:CHUNK])} to {DWORDS}")
    packed = code.shuffle(DWORDS, code.fenced(packed), "poison", [*range(3 * CHUNK // 4)])
    code.do(f"store <{3 * CHUNK // 4} x i32> {packed}, ptr {location.pointer(scope)}, align 1")


def _store_lane(scope: Scope, pointer: str, lane: int, value: str) -> None:
    code = scope.code
    if scope.mask:
        active = code.let(f"icmp ne {BITS} {code.let(f'and {BITS} {scope.mask}, {1 << lane}')}, 0")
        pointer = code.let(f"select i1 {active}, ptr {pointer}, ptr {code.offset('%wave', Wave.bin.offset)}")
    code.do(f"store {value}, ptr {pointer}, align 1")


def store_among(scope: Scope, stores: Sequence[tuple[Location, Node]]) -> bool:
    """Store dwords that lie close together with gaps, as two rows. Returns whether they do, and so have been.

    That rewrites the gaps, so the memory has to be private. The locations differ only in how much `further` they are.
    """
    code, first = scope.code, min((at for at, _ in stores), key=lambda at: at.further)
    picks = [at.picks(4, 2 * CHUNK, at.further - first.further) for at, _ in stores]
    if not first.private or first.steps_by(4) or len(set(chain(*picks))) < len(stores) * CHUNK:
        return False
    active = cast(Op.SEXT, node(Op.ACTIVE, "i1", varying=True), "i32")
    for start in (0, CHUNK):
        row = code.let(f"load {DWORDS}, ptr {(pointer := first.dword(start).lowest(scope))}, align 1")
        for (_, dwords), own in zip(stores, picks, strict=True):
            lanes = [own.index(n) if n in own else CHUNK for n in range(start, start + CHUNK)]
            new, taken = (code.shuffle(DWORDS, scope.vector(n), "zeroinitializer", lanes) for n in (dwords, active))
            flags = code.let(f"icmp slt {DWORDS} {taken}, zeroinitializer")
            row = code.let(f"select {FLAGS} {flags}, {DWORDS} {new}, {DWORDS} {row}")
        code.do(f"store volatile {DWORDS} {row}, ptr {pointer}, align 1")
    return True


def _store_row(scope: Scope, location: Location, size: int, dwords: Node) -> None:
    code, type, pointer = scope.code, f"<{CHUNK} x i{8 * size}>", location.lowest(scope)
    value = scope.vector(cast(Op.TRUNC, dwords, f"i{8 * size}"))
    if scope.mask and location.private:
        old = code.let(f"load {type}, ptr {pointer}, align 1")
        value = code.let(
            f"select {FLAGS} {scope.flags(node(Op.ACTIVE, 'i1', varying=True))}, {type} {value}, {type} {old}"
        )
    if not scope.mask or location.private:
        code.do(f"store volatile {type} {value}, ptr {pointer}, align 1")
        return
    flags, done = scope.flags(node(Op.ACTIVE, "i1", varying=True)), code.fresh()
    with code.leaving_if(code.let(f"icmp eq {BITS} {scope.mask}, -1")):
        code.do(f"store {type} {value}, ptr {pointer}, align 1")
        code.goto(done)
    code.intrinsic(f"llvm.masked.store.v{CHUNK}i{8 * size}.p0", "void", (type, value), ("ptr", pointer), (FLAGS, flags))
    code.goto(done)
    code.place(done)
