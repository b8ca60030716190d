"""Atomics, a lane at a time. LDS belongs to one host thread; elsewhere they are the host's compare-and-swap."""

from collections.abc import Callable

from ...abi.layout import Wave
from ...ir.graph import Node, constant, node
from ...ir.ops import Op
from ...isa.block import Space
from ..analysis.passes import Effect, operands
from ..host import CHUNK
from ..rewrite.narrowing import rebuild
from .accesses import halves, mark_written, resolver
from .expressions import BITS, WIDE, Scope, element, type_of
from .frame import Frame
from .transfers import Location

Locator = Callable[[Scope, Node], str]


def atomic(frame: Frame, scope: Scope, effect: Effect, location: Location | None, wanted: bool) -> None:
    """`location` is where the lanes' values lie, if that has been checked. `wanted` is whether the result is used."""
    assert effect.access.old is not None
    code, type = scope.code, effect.node.type
    for value in [*operands(effect.data[0], effect.access.old), *([] if location else halves(effect))]:
        scope(value)
    if location and location.offsets is not None:
        scope(location.offsets.node)
    if location:
        scope(location.start.node)
    locate: Locator = location.pointer if location else resolver(frame, effect, effect.access.size)
    results = frame.array(type, CHUNK) if wanted else ""

    def one(lane: Node) -> None:
        inner = Scope(code, scope.wave_size, scope)
        old = _update(inner, effect, locate(inner, lane), lane)
        if wanted:
            code.do(f"store {type} {old}, ptr {code.let(f'getelementptr {type}, ptr {results}, i32 {inner(lane)}')}")

    if _always_changes(effect):
        mark_written(scope, Space.LDS)
    if location and not scope.mask and location.private:
        for lane in range(CHUNK):
            one(constant("i32", lane))
    else:
        _each_lane(scope, scope.bits(effect.where), one)
    if wanted:
        result = code.let(f"load {type_of(effect.node)}, ptr {results}, align 16")
        result = code.let(f"freeze {type_of(effect.node)} {result}")
        scope.values[effect.node] = (
            code.shuffle(type_of(effect.node), result, "poison", WIDE) if type == "i64" else result
        )


def scalar_write(frame: Frame, scope: Scope, effect: Effect) -> None:
    """A scalar store or atomic."""
    code, lane = scope.code, constant("i32", 0)
    result, done = frame.array(effect.node.type, 1), code.fresh()
    code.require(scope(effect.where), done)
    inner = Scope(code, scope.wave_size, scope)
    if effect.node.op is Op.ATOMIC:
        pointer = resolver(frame, effect, effect.access.size)(inner, lane)
        code.do(f"store {effect.node.type} {_update(inner, effect, pointer, lane)}, ptr {result}")
    else:
        for n, dword in enumerate(effect.data):
            code.do(f"store i32 {inner(dword)}, ptr {resolver(frame, effect, 4, 4 * n)(inner, lane)}")
        code.do(f"store i64 1, ptr {code.offset('%wave', Wave.wrote.offset)}")
    code.goto(done)
    code.place(done)
    scope.values[effect.node] = code.let(f"load {effect.node.type}, ptr {result}")


def _each_lane(scope: Scope, bits: str, action: Callable[[Node], None]) -> None:
    code = scope.code
    start, top, again, done = (code.fresh() for _ in range(4))
    pending, rest = code.module.name(), code.module.name()
    code.require(code.let(f"icmp ne {BITS} {bits}, 0"), done, "")
    code.goto(start)
    code.place(start)
    all_bits = code.let(f"zext {BITS} {bits} to i32")
    code.goto(top)
    code.place(top)
    code.do(f"{pending} = phi i32 [{all_bits}, %{start}], [{rest}, %{again}]")
    action(node(Op.LOCAL, "i32", attr=code.intrinsic("llvm.cttz.i32", "i32", ("i32", pending), ("i1", "true"))))
    code.goto(again)
    code.place(again)
    code.do(f"{rest} = and i32 {pending}, {code.let(f'add i32 {pending}, -1')}")
    code.do(f"br i1 {code.let(f'icmp ne i32 {rest}, 0')}, label %{top}, label %{done}")
    code.place(done)


def _for_lane(effect: Effect, lane: Node, old: str) -> Node:
    """The update, as a uniform expression of one lane's values."""
    assert effect.access.old is not None
    own = {n: element(n, lane) for n in operands(effect.data[0], effect.access.old)}
    return update_of(effect, node(Op.LOCAL, effect.node.type, attr=old), own)


def update_of(effect: Effect, old: Node, replaced: dict[Node, Node]) -> Node:
    """An atomic's update, of another old value and with its operands replaced."""
    done = replaced | {effect.access.old: old}

    def visit(n: Node) -> Node:
        if n not in done:
            done[n] = rebuild(n, tuple(map(visit, n.args))) if n.args else n
        return done[n]

    return visit(effect.data[0])


def _is_step(effect: Effect) -> bool:
    """Whether the update has just the old value on its left, and something independent of it on its right."""
    update, old = effect.data[0], effect.access.old
    return old is not None and update.args[:1] == (old,) and operands(update, old) == list(update.args[1:])


def _always_changes(effect: Effect) -> bool:
    update = effect.data[0]
    return effect.access.space == Space.LDS and update.op is Op.ADD and update.args[1].op is Op.CONST


def _update(scope: Scope, effect: Effect, pointer: str, lane: Node) -> str:
    """Returns the old value. One that leaves memory as it was does not count as a write, so that spinning shows."""
    code, type = scope.code, effect.node.type
    wrote, done = code.offset("%wave", Wave.wrote.offset), code.fresh()
    if effect.access.space == Space.LDS:
        old = code.let(f"load {type}, ptr {pointer}, align 1")
        update = _for_lane(effect, lane, old)
        new = scope(update)
        code.do(f"store {type} {new}, ptr {pointer}, align 1")
        if _always_changes(effect):
            return old
        code.require(code.let(f"icmp ne {type} {old}, {new}"), done, "")
    elif (update := effect.data[0]).op in (Op.ADD, Op.SUB) and _is_step(effect):
        amount = scope(element(update.args[1], lane))
        old = code.let(f"atomicrmw {update.op} ptr {pointer}, {type} {amount} seq_cst")
        code.require(code.let(f"icmp ne {type} {amount}, 0"), done, "")
    else:
        retry = code.fresh()
        code.goto(retry)
        code.place(retry)
        old = code.let(f"load atomic {type}, ptr {pointer} seq_cst, align {effect.access.size}")
        new = scope(_for_lane(effect, lane, old))
        code.require(code.let(f"icmp ne {type} {old}, {new}"), done, "")
        outcome = code.let(f"cmpxchg weak ptr {pointer}, {type} {old}, {type} {new} seq_cst monotonic")
        code.require(code.let(f"extractvalue {{{type}, i1}} {outcome}, 1"), retry)
    code.do(f"store i64 1, ptr {wrote}")
    code.goto(done)
    code.place(done)
    return old
