"""The calls that handlers and blocks make to the checkers. With none on, these emit nothing.

An access is shown after its fast body can no longer give up, and before it changes memory, so it keeps its fast path.
"""

from ...abi.layout import SLOT_SCALE, Lanes
from ...ir.ops import Op
from ...ir.values import U32, Value, pack
from ...isa.block import Space
from ...isa.instruction import Shape
from ..analysis.passes import Effect, operands
from ..backend.accesses import halves
from ..backend.expressions import BITS, DWORDS, Scope, element, peek, wave_field
from ..backend.frame import Frame
from ..backend.llvm import UNLIKELY
from ..backend.transfers import Place
from ..host import CHUNK
from . import waitcnt
from .records import Checks, How


def _call(frame: Frame, scope: Scope, routine: str, offset: int, *arguments: str | int) -> str:
    slot = frame.word(scope, scope.code.offset("%slot", offset * SLOT_SCALE))
    words = ", ".join(f"i64 {word}" for word in (frame.word(scope, "%wave"), slot, *arguments))
    callee = Scope(scope.code, scope.wave_size).pointer(peek(wave_field("checks") + getattr(Checks, routine).offset))
    return scope.code.let(f"call i64 {callee}({words})")


def track_waits(frame: Frame, scope: Scope) -> None:
    """At the start of a handler or block."""
    if "waitcnt" not in frame.checks:
        return
    located = [(site.offset, *each) for site, each in zip(frame.sites, frame.instructions, strict=True)]
    events = waitcnt.events(located, scope.wave_size)
    dwords = [dword for event in events for dword in event]
    if not dwords:
        return
    known = tuple(dword.known for dword in dwords if dword.known is not None)
    if len(known) == len(dwords):
        table = frame.module.table(known)
    else:
        table = frame.array("i32", len(dwords))
        for n, dword in enumerate(dwords):
            scope.code.do(f"store i32 {scope(dword.node)}, ptr {scope.code.offset(table, 4 * n)}")
    frame.stop_unless_zero(scope, _call(frame, scope, "track", 0, frame.word(scope, table), len(events)))


def is_coherent(shape: Shape) -> bool:
    """Of a load or store. Non-temporal ones may set the same bits."""
    return shape.coherent and not shape.is_set("slc")


def is_fixed(shape: Shape) -> bool:
    """Whether it has the form of an access to a fixed place in the stack frame."""
    return shape.encoding in ("scratch", "mubuf") and not shape.operand("addr")


def _how(effect: Effect, shape: Shape) -> How:
    old = effect.access.old
    if effect.node.op is Op.LOAD and is_fixed(shape) and not is_coherent(shape):
        return How.FIXED
    if old is None:
        return How(How.WRITES * (effect.node.op is Op.STORE) | How.COHERENT * is_coherent(shape))
    blind = operands(effect.data[0], old) == [effect.data[0]]
    return How(How.WRITES | How.ATOMIC | How.RETURNS * bool(shape.operand("vdst")) | How.BLIND * blind)


def _is_plain(how: How) -> bool:
    return not how & (How.ATOMIC | How.COHERENT)


def _watchers(checks: set[str], space: Space, how: How) -> set[str]:
    in_global = {"fence"} if _is_plain(how) else {"race"} if how & How.RETURNS or how == How.COHERENT else set()
    return (
        checks
        & {
            Space.GLOBAL: in_global,
            Space.FLAT: in_global | {"race", "uninit"},
            Space.LDS: {"race", "uninit"},
            Space.SCRATCH: {"uninit"},
        }[space]
    )


def observe(frame: Frame, outer: Scope, effect: Effect, place: Place | None = None) -> None:
    """`place` is where a fast body has found the lanes' bytes to lie."""
    if not frame.checks:
        return
    code, (space, size, number, _) = outer.code, effect.access
    shape, offset = frame.instructions[number][0], frame.sites[number].offset
    how = _how(effect, shape)
    may_be_scratch = shape.encoding in ("mubuf", "mtbuf") and not place
    if not _watchers(set(frame.checks), Space.FLAT if may_be_scratch and space == Space.GLOBAL else space, how):
        return
    for n in effect.lane_inputs:
        outer(n)
    scope, done = Scope(code, outer.wave_size, outer), code.fresh()
    low, high = halves(effect)
    step = place.stride if place and place.offsets is None and not scope.mask else None
    if not effect.node.varying and effect.where.op is Op.CONST and effect.where.attr:
        step = 0
    if step is not None and _is_plain(how):
        start = pack(*(Value(element(half, 0), U32) for half in (low, high)))
        extent = step * (CHUNK - 1) + size
        if space <= Space.FLAT:
            if "fence" in frame.checks:
                _call(frame, scope, "cover", offset, int(how & How.WRITES), scope(start.node), extent)
            return
        if space == Space.LDS and place and step in (0, size) and size % 4 == 0:
            doubt = _call(frame, scope, "store_span" if how else "load_span", offset, scope(start.node), extent)
            code.require(code.let(f"icmp ne i64 {doubt}, 0"), done, UNLIKELY)

    buffer, rows = frame.lanes_buffer(), {Lanes.low.offset: low}
    if space <= Space.FLAT:
        rows[Lanes.high.offset] = high
    if effect.node.op is Op.STORE and "race" in frame.checks and space in (Space.FLAT, Space.LDS):
        rows.update({Lanes.data.offset + Lanes.high.offset * n: dword for n, dword in enumerate(effect.data)})
    for at, row in rows.items():
        code.do(f"store {DWORDS} {scope.vector(row)}, ptr {code.offset(buffer, at)}, align 16")
    if effect.node.varying:
        lanes = code.let(f"zext {BITS} {scope.bits(effect.where)} to i64"), scope.lane
    else:
        lanes = code.let(f"zext i1 {scope(effect.where)} to i64"), "0"
    status = _call(frame, scope, "observe", offset, int(space), int(how), size, *lanes, frame.word(scope, buffer))
    frame.stop_unless_zero(scope, status)
    code.goto(done)
    code.place(done)
