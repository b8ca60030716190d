"""Emits the express path: a function of a group's first wave and its ids that returns the waves it has run, as bits."""

from collections.abc import Iterable, Sequence
from functools import partial, reduce
from typing import NamedTuple, TypeVar

from ...abi.layout import GROUP_HEADER, IDS, Dispatch, wave_bytes
from ...ir import graph
from ...ir.graph import WIDTH, Node, constant, node
from ...ir.ops import Op
from ...ir.values import BOOL, I32, I64, U32, U64, Value
from ...isa.block import SCC, Block, Space
from ..analysis.passes import Effect, is_spare
from ..backend import transfers
from ..backend.accesses import FastAccesses, can_be_fast, global_window
from ..backend.expressions import Scope, named, peek, wave_field
from ..backend.frame import Frame, Site
from ..backend.llvm import ATTRIBUTES, Code, Module
from ..backend.pieces import count
from ..backend.transfers import Place
from ..host import CHUNK
from ..rewrite.narrowing import linear, sealed
from .lanes import Form, Lanes, NoWrap, table
from .route import Detour, Route, Stage, follow

Key = TypeVar("Key")

_NEGATION = {"eq": "ne", "ult": "uge", "ule": "ugt", "slt": "sge", "sle": "sgt"}
_NEGATION |= {b: a for a, b in _NEGATION.items()}
_MIRROR = str.maketrans("lg", "gl")


class Start(NamedTuple):
    """How the waves of a full workgroup start."""

    workgroup: tuple[int, int, int]
    id_dimensions: int
    group_id_registers: tuple[int, int, int]
    packed_group_ids: tuple[int, int]  # the register with y and z in its halves, and a mask for z
    derived_registers: tuple[int, ...]  # others that depend on the workgroup or the wave


def id_offsets(start: Start, wave_size: int, packed: bool) -> list[tuple[int, ...]] | None:
    """Each id register's lanes, less its first lane, if that is the same for all waves."""
    width, height, depth = start.workgroup
    if width * height * depth % wave_size:
        return None
    ids = [(n % width, n // width % height, n // (width * height)) for n in range(width * height * depth)]
    rows = [[each[axis] for each in ids] for axis in range(start.id_dimensions + 1)]
    if packed:
        rows = [[sum(row[n] << 10 * axis for axis, row in enumerate(rows)) for n in range(len(ids))]]
    found = []
    for row in rows:
        patterns = {tuple(x - row[n] for x in row[n : n + wave_size]) for n in range(0, len(ids), wave_size)}
        if len(patterns) > 1:
            return None
        found.append(patterns.pop())
    return found


def emit(module: Module, name: str, block: Block, start: Start, stages: Sequence[Stage]) -> None:
    try:
        lines = _Emitter(module, block, start, stages).function(follow(block, stages))
    except Detour:
        lines = ["ret i64 0"]
    head = f"define i64 @{name}(ptr %wave, i64 %x, i64 %y, i64 %z) {ATTRIBUTES} {{"
    module.parts.append("\n".join([head, *lines, "}"]))


class _Emitter:
    def __init__(self, module: Module, block: Block, start: Start, stages: Sequence[Stage]) -> None:
        self._start, self._wave_size = start, block.wave_size
        self._ids = id_offsets(start, block.wave_size, block.target.packed_work_item_ids) or []
        self._frame = Frame(module, [Site(0, stage.stride) for stage in stages], speculate=True)
        self._lanes = Lanes(block.wave_size, self._leaf)
        self._outer = Scope(Code(module), block.wave_size)
        self._scope = Scope(Code(module, "top"), block.wave_size, self._outer, hoist=True)
        self._dwords: dict[tuple[Node, int], list[Node]] = {}  # of each load, in each chunk
        self._assumed: set[NoWrap] = set()
        self._scope.assumed_false = []

    def function(self, route: Route) -> list[str]:
        outer, code = self._outer.code, self._scope.code
        code.do("%index = phi i64 [0, %enter], [%next_index, %next]")
        code.do("%done = phi i64 [0, %enter], [%next_done, %next]")
        stores = [each for access in route.accesses for each in self._access(access)]
        self._require_all(route.assumed)
        for _, _, data in stores:
            for dword in data:
                self._scope.vector(dword)
            self._settle()  # now, or the chunk's intermediate values would be kept for it
        self._require_no_wraps()
        self._settle()
        for place, size, data in stores:
            transfers.store(self._scope, place, size, data)
        count(self._scope, "regions", U64(len(self._frame.sites)))
        ran, last = code.let(f"or i64 %done, {code.let('shl i64 1, %index')}"), code.label
        code.goto("next")
        code.place("skip")
        code.goto("next")
        code.place("next")
        code.do(f"%next_done = phi i64 [{ran}, %{last}], [%done, %skip]")
        code.do("%next_index = add i64 %index, 1")
        width, height, depth = self._start.workgroup
        code.require(code.let(f"icmp eq i64 %next_index, {width * height * depth // self._wave_size}"), "top", "")
        code.do("ret i64 %next_done")
        outer.goto("enter")
        outer.place("enter")
        outer.goto("top")
        return [*outer.lines, *code.lines, "none:", "ret i64 0"]

    def _settle(self) -> None:
        while assumed_false := self._scope.assumed_false:
            self._scope.assumed_false = []
            self._require(~Value(sealed(reduce(partial(graph.binary, Op.OR), assumed_false)), BOOL))

    def _leaf(self, n: Node, chunk: int) -> Node:
        if n.op is Op.DWORD:
            return self._dwords[n.args[0], chunk][n.attr]
        dispatch = wave_field("dispatch")
        if n.op is Op.PC:
            return peek(dispatch + Dispatch.entry_pc.offset).node
        register = n.args[0].attr
        if n.args[0].op is not Op.CONST or (n.op is Op.SGPR and register > SCC):
            raise Detour
        if n.op is Op.VGPR and register < len(self._ids):
            wave = wave_field("group") + GROUP_HEADER
            first = peek(
                wave + named("%index", U64) * wave_bytes(self._wave_size) + (IDS + 4 * register * self._wave_size), U32
            )
            offsets = table(self._ids[register][chunk * CHUNK : (chunk + 1) * CHUNK])
            return graph.binary(Op.ADD, first.node, offsets)
        if n.op is Op.SGPR and register in self._start.group_id_registers:
            return graph.low(node(Op.HOISTED, "i64", attr="%" + "xyz"[self._start.group_id_registers.index(register)]))
        if n.op is Op.SGPR and register == self._start.packed_group_ids[0]:
            y, z = (Value(node(Op.HOISTED, "i64", attr=name), U64).low for name in ("%y", "%z"))
            return (y & 0xFFFF | (z & self._start.packed_group_ids[1]) << 16).node
        if n.op is Op.SGPR and register in self._start.derived_registers:
            raise Detour
        if n.op is Op.SGPR and register < 32:
            return peek(dispatch + (Dispatch.user.offset + 4 * register), U32).node
        return constant("i32", 0)  # the other registers start undefined

    def _require(self, condition: Value) -> None:
        """What does not depend on the wave is checked once, before anything that is loaded on the strength of it."""
        condition = Value(self._frame.narrow(condition.node), BOOL)
        scope = self._scope if self._scope.is_per_chunk(condition.node) else self._outer
        FastAccesses(self._frame, scope, [], "skip" if scope is self._scope else "none").require(condition)

    def _access(self, access: Node) -> list[tuple[Place, int, list[Node]]]:
        """Check an access for every chunk. Returns the stores that it makes."""
        lanes, narrow, size, writes = self._lanes, self._frame.narrow, access.attr.size, access.op is Op.STORE
        address, where, *data = access.args
        chunks = lanes.chunks if access.varying else range(1)
        if is_spare(where):
            self._require_all([(~Value(where.args[0], BOOL)).node])
            self._dwords.update({(access, chunk): [constant("i32", 0)] * 4 for chunk in chunks})
            return []
        self._require_all([where])
        addresses = [lanes.value(address, chunk) for chunk in chunks]
        forms = [form for form in map(lanes.form, addresses) if form]
        places = (
            self._linear_places(forms, size, writes) if len(forms) == len(chunks) else self._places(access, addresses)
        )
        if writes:
            return [(places[c], size, [narrow(lanes.value(dword, c)) for dword in data]) for c in chunks]
        for chunk, place in zip(chunks, places, strict=True):
            if place.steps_by(0) and size % 4 == 0:
                dwords = [peek(place.start + (place.further + n), U32).node for n in range(0, size, 4)]
            else:
                loaded = Node(Op.LOAD, "i32", (), None, True)
                dwords = [node(Op.DWORD, "i32", loaded, attr=n) for n in range((size + 3) // 4)]
                transfers.load_on_demand(self._scope, place, size, dwords)
            self._dwords[access, chunk] = dwords
        return []

    def _linear_places(self, forms: list[Form], size: int, writes: bool) -> list[Place]:
        places = {}
        for base, (least, most) in _spans((form.base, form.extent) for form in forms).items():
            # The base itself may lie before its allocation.
            host, limit, start = global_window(Value(self._frame.narrow(base), U64) + min(least, 0), writes)
            self._require(start + (most + size - min(least, 0)) <= limit)
            if writes:
                self._require(start.view(I64) >= 0)
            places[base] = host + start - min(least, 0)
        self._assumed.update(*(form.assumes for form in forms))
        return [Place(places[form.base], form.step, further=form.offset) for form in forms]

    def _places(self, access: Node, addresses: list[Node]) -> list[Place]:
        """For addresses whose pattern shows only as they run."""
        places = []
        for address in addresses:
            found = linear(address, Space.GLOBAL, self._frame.narrow)
            effect = Effect(access, access.attr, found, constant("i1", 1), [])
            if not can_be_fast(self._frame, effect):
                raise Detour
            places.append(FastAccesses(self._frame, self._scope, [effect], "skip").place(effect))
        return places

    def _require_all(self, conditions: list[Node]) -> None:
        """Comparisons of a linear form with a uniform value are made once, at the ends of its range in the wave."""
        ranges, seen = [], set()
        pending = [(self._lanes.value(n, chunk), True) for n in conditions for chunk in self._lanes.chunks]
        while pending:
            n, wanted = item = pending.pop()
            if item in seen:
                continue
            seen.add(item)
            if n.op is Op.XOR and n.args[1].op is Op.CONST:
                pending.append((n.args[0], not wanted))
            elif n.op is (Op.AND if wanted else Op.OR):
                pending += [(arg, wanted) for arg in n.args]
            elif found := self._as_range(n, wanted):
                ranges.append(found)
            else:
                self._require(Value(n, BOOL) ^ (not wanted))
        for (base, predicate, other), (least, most) in _spans(ranges).items():
            signed, wide = predicate[0] == "s", base.type == "i64"
            type = (I64 if wide else I32) if signed else U64 if wide else U32
            first, limit = Value(base, type), Value(other, type)
            if predicate == "ne":
                self._require(limit - (first + least) > most - least)
                continue
            self._assumed.add(NoWrap(base, WIDTH[base.type] - (signed or wide), least, most))
            end = first + (most if predicate[1] == "l" else least)
            self._require(Value(graph.compare(predicate, end.node, limit.node), BOOL))

    def _as_range(self, n: Node, wanted: bool) -> tuple[tuple[Node, str, Node], tuple[int, int]] | None:
        if n.op is not Op.ICMP or not n.varying or n.args[0].type not in ("i32", "i64"):
            return None
        (a, b), predicate = n.args, n.attr if wanted else _NEGATION[n.attr]
        if not a.varying:
            a, b, predicate = b, a, predicate.translate(_MIRROR)
        form = self._lanes.form(a)
        if form is None or b.varying or predicate == "eq":
            return None
        self._assumed |= form.assumes
        return (form.base, predicate, b), form.extent

    def _require_no_wraps(self) -> None:
        for (base, bits), (least, most) in _spans(((a.base, a.bits), (a.least, a.most)) for a in self._assumed).items():
            low = Value(graph.cast(Op.ZEXT, base, "i64"), U64) & (1 << bits) - 1
            self._require(low + least < max((1 << bits) - (most - least), 0))


def _spans(items: Iterable[tuple[Key, tuple[int, int]]]) -> dict[Key, tuple[int, int]]:
    """For each key, the range that covers all of its ranges."""
    found: dict[Key, tuple[int, int]] = {}
    for key, (least, most) in items:
        before = found.get(key, (least, most))
        found[key] = min(before[0], least), max(before[1], most)
    return found
