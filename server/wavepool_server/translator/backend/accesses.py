"""Memory accesses within a pass.

A fast body assumes that each access keeps the pattern that profiling saw, and checks that and the bounds for a chunk
at once. If any check fails, nothing has been written yet, and the general body redoes the chunk: it hands every access
to the runtime, which goes lane by lane and is alone in raising faults.
A hopeful block may leave that to the interpreter.
"""

import operator
from collections.abc import Callable
from functools import reduce

from ...abi.layout import LANES_ROW, WINDOWED, Lanes, Wave
from ...ir.graph import Node, node
from ...ir.ops import Op
from ...ir.values import BOOL, U32, U64, Value, select
from ...isa.block import Space
from ..analysis.passes import Effect
from ..rewrite.narrowing import Narrower
from . import transfers
from .expressions import BITS, DWORDS, FLAGS, Scope, chunk_start, element, named, wave_field
from .frame import Frame
from .locations import Locator, expected_pattern, expected_stride, global_extent
from .transfers import Location


def can_be_fast(frame: Frame, effect: Effect) -> bool:
    space = effect.access.space
    if effect.node.op is Op.ATOMIC and space == Space.SCRATCH:
        return False
    return frame.stride(effect) != WINDOWED


def _dword(effect: Effect, index: int) -> Node:
    return node(Op.DWORD, "i32", effect.node, attr=index)


class FastAccesses(Locator):
    def __init__(self, frame: Frame, scope: Scope, effects: list[Effect], give_up: str) -> None:
        self._frame, self._scope, self._give_up = frame, scope, give_up
        self.wave_size = scope.wave_size
        self.active = Value(node(Op.ACTIVE, "i1", varying=True), BOOL) if scope.mask else None
        self._checked: set[Node] = set()
        self._untested: list[Value] = []
        self._locations: dict[object, Location] = {}
        self._groups: dict[object, list[Effect]] = {}  # accesses that differ by a constant share their checks
        for effect in effects:
            self._groups.setdefault(self._key(effect), []).append(effect)

    def require(self, condition: Value, *, everywhere: bool = False) -> None:
        """Give up unless the BOOL holds in every active lane, or in all."""
        scope = self._scope
        if condition.known or condition.node in self._checked:
            return
        self._checked.add(condition.node)
        if condition.uniform:
            scope.code.require(scope(condition.node), self._give_up)
        elif scope.mask and not everywhere:
            holds = named(scope(condition.node), BOOL, varying=True)  # which may load, and so `flush`
            self._untested.append(holds)
        else:
            # LLVM would take a mask register through a vector register to invert it.
            n = condition.node
            n, wanted = (n.args[0], 0) if n.op is Op.XOR and n.args[1].op is Op.CONST else (n, -1)
            bits = scope.code.let(f"bitcast {FLAGS} {scope.flags(n)} to {BITS}")
            scope.code.require(scope.code.let(f"icmp eq {BITS} {bits}, {wanted}"), self._give_up)

    def flush(self) -> None:
        """A test under a mask is dear, so conditions share one. It must come before memory is touched."""
        if self._untested:
            scope, conditions, self._untested = self._scope, self._untested, []
            bits = scope.bits(reduce(operator.and_, conditions).node)
            scope.code.require(scope.code.let(f"icmp eq {BITS} {bits}, {scope.mask}"), self._give_up)

    def prepare(self, effect: Effect, walks: bool) -> Location:
        """Check an access. If it is a load, make its dwords available."""
        self.require(Value(effect.where, BOOL))
        location, size = self.location(effect), effect.access.size
        if effect.node.op is Op.ATOMIC:
            self.require(Value(halves(effect)[0], U32) & (size - 1) == 0)
        if effect.node.op is Op.LOAD or self._frame.trace:  # the observer's stores would queue behind one that misses
            transfers.prefetch(self._scope, location, walks)
        if effect.node.op is Op.LOAD:
            dwords = [_dword(effect, n) for n in range((size + 3) // 4)]
            transfers.load_on_demand(self._scope, location, size, dwords, self.flush)
        return location

    def leave_out(self, effect: Effect) -> None:
        """Assume that no lane needs a spare access."""
        self._scope(effect.where)
        self._scope.values.update({_dword(effect, n): "zeroinitializer" for n in range(4)})

    def location(self, effect: Effect) -> Location:
        key = self._key(effect)
        lowest = min(other.address.offset for other in self._groups[key])
        if key not in self._locations:
            span = max(other.address.offset + other.access.size for other in self._groups[key]) - lowest
            address, writes = effect.address._replace(offset=lowest), effect.node.op is not Op.LOAD
            stride, pattern = self._expected(effect)
            self._locations[key] = self.locate(effect.access.space, writes, address, stride, span, pattern)
        return self._locations[key]._replace(further=effect.address.offset - lowest)

    def _key(self, effect: Effect) -> object:
        address, space = effect.address, effect.access.space
        if space == Space.SCRATCH:
            return effect.node
        return space, effect.node.op is Op.LOAD, self._expected(effect), address._replace(offset=0)

    def _expected(self, effect: Effect) -> tuple[int, tuple[int, ...]]:
        frame = self._frame
        return expected_stride(effect, frame.stride(effect)), expected_pattern(effect, frame.bit_strides(effect))

    def leader(self, value: Value) -> Value:
        scope = self._scope
        if not scope.mask:
            return Value(element(value.node, 0), value.type)
        mask = node(Op.ZEXT, "i32", node(Op.LOCAL, BITS, attr=scope.mask))
        return Value(element(value.node, node(Op.CTTZ, "i32", mask)), value.type)

    def expected_upper(self, upper: Value) -> Value:
        held = upper.node.args[0] if upper.node.op is Op.SAME else upper.node
        if held.op is Op.VGPR:
            return self._scope.in_first_active_lane(held)  # so that the window is looked up once for the wave
        return self.leader(upper)

    def scratch(self) -> Value:
        return wave_field("scratch")

    def first_lane(self) -> Value:
        return chunk_start()


def store_fast(scope: Scope, effect: Effect, location: Location) -> None:
    transfers.store(scope, location, effect.access.size, effect.data)
    mark_written(scope, effect.access.space)


def store_together(scope: Scope, writers: list[Effect], locations: dict[Node, Location]) -> bool:
    """Make several stores as one, if they allow it. Each would otherwise wait for the one before to reach the cache."""
    dwords = [each for each in writers if (each.node.op, each.access.size) == (Op.STORE, 4) and each.node in locations]
    places = {(each.access.space, each.access.instruction, each.address._replace(offset=0)) for each in dwords}
    alike = len(places) == 1 < len(dwords) == len(writers) and dwords[0].access.space == Space.LDS
    if not (alike and transfers.store_among(scope, [(locations[each.node], each.data[0]) for each in dwords])):
        return False
    mark_written(scope, writers[0].access.space)
    return True


def mark_written(scope: Scope, space: Space) -> None:
    flag = Wave.wrote_scratch if space >= Space.SCRATCH else Wave.wrote
    scope.code.do(f"store i64 1, ptr {scope.code.offset('%wave', flag.offset)}")


def access_slowly(frame: Frame, scope: Scope, effect: Effect) -> None:
    """A load or store by the runtime's `access`."""
    code, access, buffer = scope.code, effect.access, frame.lanes_buffer()
    rows: dict[int, Node] = {Lanes.data.offset + LANES_ROW * n: dword for n, dword in enumerate(effect.data)}
    rows[Lanes.low.offset], high = halves(effect)
    if access.space <= Space.FLAT:
        rows[Lanes.high.offset] = high
    for offset, value in rows.items():
        code.do(f"store {DWORDS} {scope.vector(value)}, ptr {code.offset(buffer, offset)}, align 16")
    mask = code.let(f"zext {BITS} {scope.bits(effect.where)} to i64")
    arguments = (
        int(access.space),
        int(effect.node.op is Op.STORE),
        access.size,
        mask,
        scope.lane,
        frame.word(scope, buffer),
    )
    frame.stop_unless_zero(scope, frame.call(scope, "access", effect, *arguments))
    if effect.node.op is Op.LOAD:
        for n in range((access.size + 3) // 4):
            row = code.offset(buffer, Lanes.data.offset + LANES_ROW * n)
            scope.values[_dword(effect, n)] = code.let(f"load {DWORDS}, ptr {row}, align 16")


def halves(effect: Effect) -> tuple[Node, Node]:
    """An address's lower and upper dword."""
    address = effect.address
    if effect.access.space > Space.FLAT:
        return (Value(address.scaled(address.core), U32) + address.offset).node, U32(0).node
    return Narrower.halves(address.whole(), address.parts)


def load_scalar(frame: Frame, scope: Scope, effect: Effect) -> None:
    """Compilers widen these, so the runtime lets one run past the end of an allocation."""
    code, address, size = scope.code, effect.address, effect.access.size
    base = Value(address._replace(offset=0).whole(), U64)
    host, limit, start = global_extent(base, False)
    at = start + address.offset
    direct = scope.pointer(host + at)
    inside = (at + size <= limit) & (at <= limit if address.offset < 0 else 1)
    quick = scope((inside & Value(effect.where, BOOL)).node)
    with_help, done = code.fresh(), code.fresh()
    before = code.label
    code.do(f"br i1 {quick}, label %{done}, label %{with_help}, !prof !0")
    code.place(with_help)
    inner, copy = Scope(code, scope.wave_size, scope), frame.lanes_buffer()
    wanted = inner(select(Value(effect.where, BOOL), U64(size), 0).node)
    arguments = (inner((base + address.offset).node), wanted, frame.word(inner, copy))
    frame.stop_unless_zero(inner, frame.call(inner, "load_scalar", effect, *arguments))
    after = code.label
    code.goto(done)
    code.place(done)
    source = code.let(f"phi ptr [{direct}, %{before}], [{copy}, %{after}]")
    for n in range(size // 4):
        location = code.offset(source, 4 * n)
        scope.values[_dword(effect, n)] = code.let(f"load i32, ptr {location}, align 1")
        if n % 2 == 0 and 4 * n + 8 <= size:
            pair = node(Op.PACK, "i64", _dword(effect, n), _dword(effect, n + 1))
            scope.values[pair] = code.let(f"load i64, ptr {location}, align 1")


def resolver(frame: Frame, effect: Effect, size: int, further: int = 0) -> Callable[[Scope, Node], str]:
    """What finds one lane's host pointer for writing, by the runtime's `resolve`."""
    low, high = halves(effect)

    def resolve(scope: Scope, lane: Node) -> str:
        address = Value(node(Op.PACK, "i64", element(low, lane), element(high, lane)), U64) + further
        number = scope((chunk_start() + Value(lane, U32).to(U64)).node) if effect.node.varying else -1
        found = frame.call(scope, "resolve", effect, int(effect.access.space), size, scope(address.node), number)
        # The lowest addresses are statuses.
        frame.stop_unless_zero(scope, scope(select(named(found, U64) < 256, named(found, U64), 0).node))
        return scope.code.let(f"inttoptr i64 {found} to ptr")

    return resolve
