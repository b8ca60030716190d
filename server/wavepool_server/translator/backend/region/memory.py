"""A region's loads, stores and atomics.

An address that is affine in the lane needs only scalar guards, which all chunks and neighbouring accesses share. Any
other is guarded as in a block, against the stride that was profiled or lane by lane.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import chain

from ....abi.layout import IRREGULAR
from ....ir import graph
from ....ir.graph import Node, binary, constant, node
from ....ir.ops import Op
from ....ir.region import Transfer
from ....ir.values import BOOL, U32, U64, Value
from ....isa.block import Access, Space
from ...analysis import masks
from ...analysis.affine import Forms
from ...analysis.passes import Effect
from ...analysis.ranges import Range
from ...host import APART, AVX512, CHUNK, INTERLEAVED
from ...rewrite.chunks import Chunks, bits_of
from ...rewrite.folding import is_constant
from ...rewrite.narrowing import linear
from .. import subroutines, transfers
from ..accesses import halves, mark_written
from ..expressions import Scope
from ..locations import expected_pattern, expected_stride
from ..transfers import Location
from . import records, tables, twins, walks
from .guards import Guards, conjunction, everywhere, spans
from .locator import ChunkLocator
from .parts import PER_LANE, Located, Part, form_row
from .placement import Level
from .prefetching import Prefetcher
from .records import Field
from .tables import Table

# An idle chunk reads the wave's registers in place of memory. They hold a chunk of accesses this far apart.
_FARTHEST = 1024
_FAR_OFF = 12  # operations
_INLINE_PARTS = 8

_Fetch = tuple[Location, Callable[[], list[str]]]
"""Where a chunk's load is, and what makes it."""


class Memory:
    def __init__(
        self,
        top: Level,
        wave: Value,
        forms: Forms,
        guards: Guards,
        prefetcher: Prefetcher,
        chunks: Chunks,
        *,
        hopeful: bool,
    ) -> None:
        """`wave` is the host address of the wave's state."""
        self._hopeful = hopeful
        self._frame, self._wave_size, self._wave = top.frame, top.wave_size, wave
        self._chunks, self._forms, self._guards, self._prefetcher = chunks, forms, guards, prefetcher
        self._parts: dict[Node, list[Part]] = {}  # by the transfer's result
        self._results: dict[tuple[Node, int], list[Node]] = {}  # each chunk's dwords
        self._ranges: dict[Node, Range] = {}  # of loaded bytes
        self._spans: dict[object, tuple[int, int]] = {}
        self._locations: dict[object, Location] = {}
        self._put_off: dict[object, list[Node]] = {}  # by key: guards that wait for the first use of a load
        self._loaded: list[Located] = []  # loads that may not have been fetched yet
        self._stores: list[Located] = []
        self._in_loop = False  # of the block that is being planned
        self._apart_in_loops = 0  # how many parts in loops have gone lane by lane
        self._pieces: dict[tuple[object, int, Field], Field] = {}
        self._fetches: dict[tuple[object, int, Field], Callable[[], list[str]]] = {}  # since the last commit

    def result(self, n: Node, chunk: int) -> Node:
        """A chunk's value for a DWORD or an atomic's RESULT."""
        return self._results[n.args[0], chunk][n.attr] if n.op is Op.DWORD else self._results[n, chunk][0]

    def plan(self, coming: Sequence[Transfer], *, in_loop: bool) -> None:
        """Look at all the transfers up to the next commit."""
        self._in_loop = in_loop
        parts = [part for transfer in coming for part in self._split(transfer)]
        self._spans, self._locations = spans((part.key, self._bytes(part)) for part in parts), {}
        self._prefetcher.forget()
        self._pieces = records.pieces_to_load(parts)

    def _split(self, transfer: Transfer) -> list[Part]:
        if transfer.result not in self._parts:
            numbers = self._chunks.numbers if transfer.result.varying else range(1)
            idle = [chunk for chunk in numbers if is_constant(self._chunks(transfer.args[1], chunk), 0)]
            self._results |= {(transfer.result, chunk): [constant(transfer.result.type, 0)] * 4 for chunk in idle}
            parts = [self._part(transfer, chunk) for chunk in numbers if chunk not in idle]
            parts = [part._replace(in_row=True) for part in parts] if form_row(parts) else parts
            self._parts[transfer.result] = self._in_table(parts) or parts
        return self._parts[transfer.result]

    def _part(self, transfer: Transfer, chunk: int) -> Part:
        narrow, space, size = self._frame.narrow, Space(transfer.space), transfer.size
        address, lanes, *data = (self._chunks(arg, chunk) for arg in transfer.args)
        access = Access(space, size, 0, transfer.old)
        made = Node(transfer.op, transfer.result.type, (), access, True)
        form = None if space in PER_LANE or transfer.op is Op.ATOMIC else self._forms(address)
        # A form that needs assumptions is trusted only if the profile bears it out.
        if form and ((form.assumes and transfer.stride not in (None, form.step)) or not 0 <= form.step <= _FARTHEST):
            form = None
        found = linear(constant(address.type, 0) if form else address, space, narrow)
        if transfer.is_indexed and found.base.op is not Op.CONST:  # a pass that is handed the whole sum sees no origin
            found = found._replace(pointer=False)
        effect = Effect(made, access, found, narrow(lanes), [narrow(each) for each in data])
        stride = form.step if form else expected_stride(effect, transfer.stride)
        if stride > _FARTHEST and not is_constant(lanes, 1):
            stride = IRREGULAR
        pattern = () if form else expected_pattern(effect, transfer.bit_strides)
        part = Part(transfer, chunk, effect, form, stride, pattern, self._in_loop)
        if transfer.op is Op.ATOMIC:
            self._results[transfer.result, chunk] = [made]
        elif transfer.op is Op.LOAD:
            result = Node(Op.RESULT, "i32", (), None, bool(stride) or space in PER_LANE)
            dwords = [node(Op.DWORD, "i32", result, attr=n) for n in range((size + 3) // 4)]
            self._results[transfer.result, chunk] = dwords
            if size == 1:
                self._ranges[dwords[0]] = Range(0, 0xFF)
        return part

    def _in_table(self, parts: list[Part]) -> list[Part] | None:
        """A transfer's, if all look up the same table. That all of it exists is only a hope."""
        if not (AVX512 and self._hopeful and parts and all(part.is_gather for part in parts)):
            return None
        transfer, start = parts[0].transfer, Node(Op.RESULT, "i64", (), None, False)
        if transfer.op is not Op.LOAD or transfer.several or transfer.space not in (Space.GLOBAL, Space.LDS):
            return None
        found = [table for part in parts if (table := tables.find(part.effect, start, self._ranges))]
        if len(found) < len(parts) or len({(table.base, table.span) for table in found}) > 1:
            return None
        for part, table in zip(parts, found, strict=True):
            self._results[transfer.result, part.chunk] = table.dwords(transfer.size)
        return [part._replace(table=table) for part, table in zip(parts, found, strict=True)]

    @staticmethod
    def _bytes(part: Part) -> tuple[int, int]:
        """Those of all lanes if the address is affine, and else those of each."""
        if part.in_row:
            return part.wave_offset, part.wave_offset + part.transfer.size
        reach = part.stride * (CHUNK - 1) if part.form and not part.is_masked_lds else 0
        return part.offset, part.offset + reach + part.transfer.size

    def may_pass_stores(self, coming: Sequence[Transfer]) -> bool:
        """Whether the waiting stores had better wait for those of some coming transfers, to other fields of the same
        records. Then the loads among those go first, behind guards that they read none of it."""
        return records.go_on(self._stores, [part for each in coming for part in self._split(each)])

    def prepare(self, scope: Level, transfer: Transfer, invariant_at: Callable[[Node], Level | None]) -> None:
        """Guard a transfer. `invariant_at` gives a scope further out, if a load from that address may move there."""
        parts = self._parts[transfer.result]
        if parts and parts[0].table:
            return self._prepare_table(scope, parts, parts[0].table, invariant_at)
        conditions: list[list[Node]] = [[] for _ in parts]
        locations = [self._location(part, own) for part, own in zip(parts, conditions, strict=True)]
        gathers = transfer.op is Op.LOAD and parts and all(part.is_gather for part in parts)
        if gathers and self._is_far_off(scope, conditions[0]):
            for at in range(0, len(parts), INTERLEAVED):
                shared = [n for own in conditions[at : at + INTERLEAVED] for n in own if n.varying]
                for part in parts[at : at + INTERLEAVED]:
                    self._put_off.setdefault(part.key, shared)
            conditions = [[n for n in own if not n.varying] for own in conditions]
        if transfer.op is Op.LOAD and transfer.space <= Space.FLAT:
            conditions.append(list(records.apart(zip(parts, locations, strict=True), self._stores)))
        self._guards.now(scope, chain.from_iterable(conditions))
        located, fetches = list(zip(parts, locations, strict=True)), dict[int, _Fetch]()
        if located:
            self._prefetcher.at_guard(scope, located)
        for part, location in located:
            if transfer.op is not Op.LOAD:
                self._stores.append((part, location))
                continue
            dwords = self._results[transfer.result, part.chunk]
            if dwords[0].varying:
                scope.define(dwords[0].args[0], "")
                twin = fetches.get(part.chunk - len(self._chunks.numbers) // 2)
                fetches[part.chunk] = location, self._load_on_demand(scope, part, location, dwords, twin)
                self._loaded.append((part, location))
            elif (
                part is not parts[0]
                and location.start.node is locations[0].start.node
                and location.further == locations[0].further
            ):
                first = self._results[transfer.result, parts[0].chunk]
                home = invariant_at(location.start.node) or scope
                home.define(dwords[0].args[0], "")
                home.values.update({dword: home(same) for dword, same in zip(dwords, first, strict=True)})
            else:
                _load_uniform(invariant_at(location.start.node) or scope, location, transfer.size, dwords)

    def _prepare_table(
        self, scope: Level, parts: list[Part], table: Table, invariant_at: Callable[[Node], Level | None]
    ) -> None:
        transfer, locator = parts[0].transfer, ChunkLocator(self._wave, self._wave_size, 0, constant("i1", 1))
        location = locator.at(Space(transfer.space), False, table.base, table.span)
        self._guards.now(scope, locator.conditions)
        home = invariant_at(location.start.node) or scope
        home.define(table.start, home(location.start.node))
        self._loaded += [(part, location) for part in parts]

    def _load_on_demand(
        self, scope: Level, part: Part, location: Location, dwords: list[Node], twin: _Fetch | None
    ) -> Callable[[], list[str]]:
        """`twin` is that of the chunk half a wave lower."""
        field = Field(part.offset, part.transfer.size)
        piece = self._pieces.get((part.key, part.chunk, field), field)
        start = location._replace(further=location.further + piece.offset - field.offset)

        @cache
        def fetch() -> list[str]:
            self._catch_up(scope, part.key)
            self._prefetcher.at_move(scope, part, location)
            load = partial(self._load, part, start, piece.size)
            if twin and twins.may_be_alike(part, location, twin[0], self._wave_size):
                return twins.load(scope, location, twin[0], twin[1](), load)
            return load(scope)

        shared = self._fetches.setdefault((part.key, part.chunk, piece), fetch)
        transfers.on_demand(scope, dwords, lambda: shared()[(field.offset - piece.offset) // 4 :])
        return shared

    def _load(self, part: Part, location: Location, size: int, scope: Level) -> list[str]:
        if self._is_inline(part):
            return transfers.load(scope, location, size)
        return subroutines.load(scope, location, size, in_pairs=part.transfer.in_pairs)

    def _is_inline(self, part: Part) -> bool:
        """The first few gathers and scatters in loops are. In a short loop, calls would cost a twentieth."""
        counts = part.in_loop and (part.is_gather or part.stride > APART)
        self._apart_in_loops += counts
        return counts and self._apart_in_loops <= _INLINE_PARTS

    def _is_far_off(self, scope: Level, conditions: list[Node]) -> bool:
        """Whether they take so long to compute that to guard all chunks at once would spill what comes on the way."""
        nodes = graph.walk(map(self._frame.narrow, conditions), scope)
        return sum(n.varying for n in nodes) > _FAR_OFF

    def _catch_up(self, scope: Level, key: object) -> None:
        self._guards.now(scope, self._put_off.get(key, ()))

    def settle(self, scope: Level) -> None:
        """Test the guards that were put off, even of loads that nothing has needed; and join what stores can be."""
        for key in self._put_off:
            self._catch_up(scope, key)
        self._put_off, conditions = {}, list[Node]()
        may_assume = self._hopeful and all(is_constant(part.effect.where, 1) for part, _ in self._stores)
        self._stores = list(records.joined(self._stores, conditions if may_assume else None))
        self._guards.now(scope, conditions)

    def read_ahead(self, scope: Level, transfer: Transfer) -> bool:
        """Make a load in a loop from a buffer, if that pays. Returns whether it has."""
        parts, size = self._parts[transfer.result], transfer.size
        apart = len(parts) == len(self._chunks.numbers) and all(
            not (part.form or part.pattern or part.table) and not 0 <= part.stride <= APART for part in parts
        )
        if transfer.op is not Op.LOAD or transfer.space > Space.FLAT or size > 8 or transfer.several or not apart:
            return False
        at = walks.position(scope, [part.effect.address for part in parts], size)
        if at is None:
            return False

        def locate(inner: Level, span: int) -> tuple[list[Location], list[Node]]:
            locations, conditions = [], list[Node]()
            for part in parts:
                locator = ChunkLocator(self._wave, self._wave_size, part.chunk, part.effect.where)
                locations.append(locator.locate(Space.GLOBAL, False, part.effect.address, IRREGULAR, span))
                conditions += map(inner.frame.narrow, locator.conditions)
            return locations, conditions

        def guard(inner: Level) -> tuple[list[Location], Value]:
            locations, conditions = locate(inner, size)
            self._guards.now(inner, conditions)
            return locations, Value(everywhere(conjunction(inner, locate(inner, walks.AHEAD)[1])), BOOL)

        elements = walks.load(
            scope, at, self._lanes(transfer), size, guard, are_long=(transfer.stride or 0) > _FARTHEST
        )
        for part, values in zip(parts, elements, strict=True):
            dwords = self._results[transfer.result, part.chunk]
            scope.define(dwords[0].args[0], "")
            scope.values.update({dword: scope(value.node) for dword, value in zip(dwords, values, strict=True)})
        return True

    def _lanes(self, transfer: Transfer) -> Value:
        """The mask of those that take part."""
        mask = self._frame.narrow(self._chunks(masks.of_lanes(transfer.args[1], f"i{self._wave_size}")))
        return Value(graph.cast(Op.ZEXT, mask, "i64"), U64)

    def _location(self, part: Part, conditions: list[Node]) -> Location:
        key, effect, form = part.key, part.effect, part.form
        least, end = self._spans[key]
        locator = ChunkLocator(self._wave, self._wave_size, part.chunk, effect.where)
        if form:
            self._guards.no_wraps += form.assumes
        if key not in self._locations:
            self._locations[key] = self._locate(locator, part, least, end - least)
        if effect.node.op is Op.ATOMIC:
            locator.require(Value(halves(effect)[0], U32) & (effect.access.size - 1) == 0)
        conditions += locator.conditions
        location = self._locations[key]._replace(further=part.offset - least)
        return location._replace(stride=form.step) if form else location

    def _locate(self, locator: ChunkLocator, part: Part, least: int, span: int) -> Location:
        """The `span` bytes, from the offset `least`, that all parts with this one's key share."""
        effect, form = part.effect, part.form
        space, writes = effect.access.space, effect.node.op is not Op.LOAD
        if part.is_in_registers:
            return locator.in_registers(Value(effect.address.whole(), U64).low)
        if form is None:
            address = effect.address._replace(offset=least)
            if part.is_gather and part.transfer.several:
                return locator.lane_by_lane(writes, address, span)
            return locator.locate(space, writes, address, part.stride, span, part.pattern)
        base = self._frame.narrow(form.base)
        if part.in_row:
            return locator.in_row(Value(base, U32) + least, part.stride, span, self._lanes(part.transfer))
        if part.is_masked_lds:
            return locator.in_context(space, Value(base, U32) + least, part.stride, span)
        return locator.at(space, writes, binary(Op.ADD, base, constant(base.type, least)), span)

    def data(self, chunk: int) -> Iterator[Node]:
        """What the chunk's waiting stores will write to memory."""
        for part, _ in self._stores:
            if part.chunk == chunk and part.transfer.op is Op.STORE and not part.is_in_registers:
                yield from part.effect.data

    @property
    def has_stores(self) -> bool:
        return bool(self._stores)

    def leave_loads(self) -> list[Node]:
        """In place of a commit, where the region ends. Returns what their addresses are computed from."""
        loaded, self._loaded, self._fetches = self._loaded, [], {}
        return [each.node for _, at in loaded for each in (at.start, at.offsets) if each is not None]

    def commit(self, scope: Level) -> None:
        # Compilers copy whole arrays of registers, which would be spilled if all were loaded before any is stored.
        for part, location in sorted((s for s in self._stores if s[0].is_in_registers), key=lambda s: s[0].chunk):
            for load, _ in self._loaded:
                if load.may_share_register(part):
                    self._fetch(scope, load)
            self._store(scope, part, location)
        for load, _ in self._loaded:
            self._fetch(scope, load)
        in_memory = [(part, location) for part, location in self._stores if not part.is_in_registers]
        for part, location in in_memory:
            self._store(scope, part, location)
        for space in {part.effect.access.space for part, _ in in_memory if part.transfer.op is Op.STORE}:
            mark_written(scope, space)
        self._loaded, self._stores, self._fetches = [], [], {}

    def _fetch(self, scope: Level, load: Part) -> None:
        for dword in self._results[load.transfer.result, load.chunk]:
            scope(dword)

    def _store(self, scope: Level, part: Part, location: Location) -> None:
        effect = part.effect
        self._prefetcher.at_move(scope, part, location)
        for n in (*effect.lane_inputs[len(effect.address.parts) + 1 :], location.start.node):
            scope(n)
        if location.offsets is not None:
            scope(location.offsets.node)
        inner = Scope(scope.code, self._wave_size, scope)
        inner.mask = "" if is_constant(effect.where, 1) else scope(bits_of(effect.where))
        if effect.node.op is Op.STORE:
            store = transfers.store if self._is_inline(part) else subroutines.store
            store(inner, location, effect.access.size, effect.data)
        else:
            scope.define(effect.node, subroutines.atomic(inner, effect, location, part.transfer.returns))


def _load_uniform(scope: Level, location: Location, size: int, dwords: list[Node]) -> None:
    code, start = scope.code, location.pointer(scope)
    scope.define(dwords[0].args[0], "")
    if size < 4:
        loaded = code.let(f"load i{8 * size}, ptr {start}, align 1")
        scope.values[dwords[0]] = code.let(f"zext i{8 * size} {loaded} to i32")
        return
    for n, dword in enumerate(dwords):
        at = code.offset(start, 4 * n)
        scope.values[dword] = code.let(f"load i32, ptr {at}, align 1")
        if n % 2 == 0 and n + 1 < len(dwords):
            scope.values[node(Op.PACK, "i64", dword, dwords[n + 1])] = code.let(f"load i64, ptr {at}, align 1")
