"""Makes accesses that go lane by lane in subroutines, each of which serves all that are alike in a job.

A region has code for each chunk of each access. Calls are much quicker to translate, and cost little to run:
LLVM knows which registers a subroutine overwrites, so the others stay where they are.
"""

from collections.abc import Callable, Hashable, Sequence

from ...ir import graph
from ...ir.graph import Node, constant, node
from ...ir.ops import Op
from ...ir.values import U32, U64, Value
from ..analysis import passes
from ..analysis.passes import Effect
from ..host import CHUNK_REGISTERS, FAST_GATHER
from . import atomics, transfers
from .expressions import BITS, Scope, named, type_of
from .frame import Frame
from .llvm import ATTRIBUTES, Code, Subroutine
from .transfers import Location

Body = Callable[[Scope, Location, list[Node]], Sequence[Node]]
"""Emits an access at a location, given what stands for its operands. Returns its results."""

_VECTOR_ARGUMENTS = 8  # registers that pass them


def load(scope: Scope, location: Location, size: int, *, in_pairs: bool) -> list[str]:
    """As `transfers.load`. `in_pairs` is whether the dwords will be used as 64-bit values."""
    if not _pays(location, size) or (FAST_GATHER and location.offsets is not None and size <= 8):
        return transfers.load(scope, location, size)

    def body(inner: Scope, at: Location, _: list[Node]) -> list[Node]:
        dwords = [named(each, U32, varying=True).node for each in transfers.load(inner, at, size)]
        return _paired(dwords) if in_pairs or size <= 8 else dwords

    return [scope(n) for n in _dwords(call(scope, ("load", size, in_pairs), location, [], body))]


def store(scope: Scope, location: Location, size: int, data: list[Node]) -> None:
    """As `transfers.store`."""
    if not _pays(location, size):
        return transfers.store(scope, location, size, data)

    def body(inner: Scope, at: Location, operands: list[Node]) -> list[Node]:
        transfers.store(inner, at, size, _dwords(operands))
        return []

    call(scope, ("store", size), location, _paired(data), body)


def atomic(scope: Scope, effect: Effect, location: Location, wanted: bool) -> str | None:
    """As `atomics.atomic`, in the lanes of the scope's mask. Returns the result, if that is `wanted`."""
    assert effect.access.old is not None
    operands = [n for n in passes.operands(effect.data[0], effect.access.old) if n.op is not Op.CONST]
    old = node(Op.OLD, effect.node.type, varying=True)

    def update(given: list[Node]) -> Node:
        return atomics.update_of(effect, old, dict(zip(operands, given, strict=True)))

    def body(inner: Scope, at: Location, given: list[Node]) -> list[Node]:
        frame, access = Frame(inner.code.module, [], speculate=True), effect.access._replace(old=old)
        own = effect._replace(access=access, where=constant("i1", 1), data=[update(given)])
        atomics.atomic(frame, inner, own, at, wanted)
        inner.code.lines[1:1] = frame.allocas
        return [effect.node] if wanted else []

    key = effect.access.space, wanted, update(_parameters(operands))
    return next(map(scope, call(scope, key, location, operands, body)), None)


def _pays(location: Location, size: int) -> bool:
    """Whether lanes are too far apart to move as a few rows."""
    is_apart = location.dword_step == 4 and location.stride > (16 if size <= 4 else 8)
    return is_apart or location.offsets is not None


def _paired(dwords: list[Node]) -> list[Node]:
    """To pair dwords is a step on the way to or from memory in any case, and 64-bit values are wanted so."""
    return [*map(graph.pack, dwords[::2], dwords[1::2]), *dwords[len(dwords) & ~1 :]]


def _dwords(values: list[Node]) -> list[Node]:
    return [dword for n in values for dword in ((graph.low(n), graph.high(n)) if n.type == "i64" else (n,))]


def call(scope: Scope, key: Hashable, location: Location, operands: list[Node], body: Body) -> list[Node]:
    """Returns the results. `key` says what `body` does, given the kind of location and the operands' types."""
    code, offsets = scope.code, [] if location.offsets is None else [location.offsets.node]
    arguments = [(location.start + location.further).node, *operands, *offsets]
    parameters = _parameters(arguments)
    at = location._replace(start=U64(0), further=0, offsets=None)
    key = key, at[1:], bool(scope.mask), *parameters
    if key not in code.module.subroutines:
        inner, count = Scope(Code(code.module), scope.wave_size), len(operands)
        inner.mask = scope.mask and "%mask"
        at = at._replace(start=Value(parameters[0], U64), offsets=Value(parameters[-1], U32) if offsets else None)
        code.module.subroutines[key] = _define(inner, parameters, body(inner, at, parameters[1 : 1 + count]))
    subroutine = code.module.subroutines[key]
    given = {parameter.attr: scope(n) for parameter, n in zip(parameters, arguments, strict=True)}
    given |= {"%wave": "%wave", "%mask": scope.mask}
    listed = ", ".join(f"{type} {given[name]}" for name, type in subroutine.parameters.items())
    type = _structure(subroutine.results)
    returned = code.let(f"call fastcc {type} {subroutine.name}({listed})")
    return [_local(n, code.let(f"extractvalue {type} {returned}, {at}")) for at, n in enumerate(subroutine.results)]


def _parameters(arguments: list[Node]) -> list[Node]:
    """Their names tell varying ones from the rest, since nodes that differ only in that would be shared."""
    return [_local(n, f"%{'lanes' if n.varying else 'scalar'}{number}") for number, n in enumerate(arguments)]


def _local(like: Node, name: str) -> Node:
    return node(Op.LOCAL, like.type, attr=name, varying=like.varying)


def _structure(results: Sequence[Node]) -> str:
    return "{" + ", ".join(map(type_of, results)) + "}"


def _define(scope: Scope, parameters: list[Node], results: Sequence[Node]) -> Subroutine:
    code, type, structure = scope.code, _structure(results), "poison"
    for number, n in enumerate(results):
        structure = code.let(f"insertvalue {type} {structure}, {type_of(n)} {scope(n)}, {number}")
    code.do(f"ret {type} {structure}")
    name, text = code.module.name("@access"), "\n".join(code.lines)
    types = {n.attr: type_of(n) for n in parameters}
    types |= {name: type for name, type in (("%wave", "ptr"), ("%mask", BITS)) if name in text}
    listed = ", ".join(f"{type} {name}" for name, type in types.items())
    attributes = f"{_register_use(parameters)} {ATTRIBUTES}"
    code.module.parts.append(f"define private fastcc {type} {name}({listed}) {attributes} {{\n{text}\n}}")
    return Subroutine(name, types, results)


def _register_use(parameters: list[Node]) -> str:
    """`norecurse` lets a subroutine overwrite any register, the frame pointer too. LLVM cannot call such a one with
    arguments on the stack, so there `nobuiltin` holds both sides to the calling convention."""
    registers = sum(CHUNK_REGISTERS * (2 if n.type == "i64" else 1) for n in parameters if n.varying)
    return "norecurse" if registers <= _VECTOR_ARGUMENTS else "nobuiltin"
