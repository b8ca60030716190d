"""Checks a graph against the table of operations."""

from collections.abc import Iterable

from .graph import WIDTH, Node, walk
from .ops import LANEWISE, Op, Operation
from .region import (
    Assumption,
    BasicBlock,
    Branch,
    Exit,
    Expectation,
    Guard,
    Jump,
    Observation,
    Pass,
    Region,
    State,
    Statement,
    Transfer,
)

_FLOATS = frozenset(("half", "float", "double"))
_CLASSES = {"i": WIDTH.keys() - _FLOATS, "f": _FLOATS, "t": WIDTH.keys(), "_": WIDTH.keys()}
_WIDENS = {Op.ZEXT: 1, Op.SEXT: 1, Op.FPEXT: 1, Op.TRUNC: -1, Op.FPTRUNC: -1, Op.BITCAST: 0}


class InvalidGraph(Exception):
    pass


def verify(roots: Iterable[Node]) -> None:
    for n in walk(roots):
        if problem := _problem(n):
            raise InvalidGraph(f"{n.op}({', '.join(arg.type for arg in n.args)}) -> {n.type}: {problem}")


def verify_region(region: Region) -> None:
    """Also that each block ends properly, and that phis and results are defined on every path to their uses."""
    verify(n for statement in region.statements() for n in statement.args)
    known: dict[BasicBlock | None, set[Node]] = {None: set()}
    for block in region.blocks:
        available = known[block] = known[block.dominator] | set(block.phis)
        last = block.body[-1] if block.body else None
        if len(block.jumps) != (0 if isinstance(last, Exit) else 2 if isinstance(last, Branch) else 1):
            raise InvalidGraph(f"block{block.number} has the wrong number of jumps")
        for statement in (*block.body, *block.jumps):
            used = walk(statement.args, available)
            if any(n.op in (Op.PHI, Op.RESULT, Op.CELL) for n in used):
                raise InvalidGraph(f"block{block.number} uses a value that it may be reached without")
            if not _fits(statement):
                raise InvalidGraph(f"block{block.number} has a {type(statement).__name__} of the wrong types")
            available.update(used, [statement.result] if isinstance(statement, Transfer) else ())
            if isinstance(statement, Pass):
                verify(statement.values)
                available.update(statement.results)


def _fits(statement: Statement) -> bool:
    types = [n.type for n in statement.args]
    match statement:
        case Jump(args=args, target=target):
            alike = types == [phi.type for phi in target.phis]
            return alike and all(phi.varying >= n.varying for phi, n in zip(target.phis, args, strict=True))
        case State(registers=registers):
            return types == ["i32"] * len(registers)
        case Branch(args=args):
            return types == ["i1"] and not args[0].varying
        case Observation(rows=rows, scalars=scalars):
            return len(types) == 1 + len(rows) + len(scalars)
        case Pass(parameters=parameters, values=values, results=results):
            known = {*parameters, *(gather.result for gather in statement.gathers)}
            used = walk([*values, *(n for gather in statement.gathers for n in gather.args)], known)
            closed = all(n.args or n.op is Op.CONST for n in used)
            return closed and [*types, *(n.type for n in values)] == [n.type for n in (*parameters, *results)]
        case Guard() | Expectation():
            return types == ["i1"]
        case Assumption() | Transfer():
            return types[1:2] == ["i1"]
    return not types


def _problem(n: Node) -> str | None:
    if not isinstance(n.op, Operation):
        return "there is no such operation"
    wanted = list(n.op.arguments)
    if wanted and wanted[-1].startswith("*"):
        wanted[-1:] = [wanted[-1][1:]] * max(len(n.args) - len(wanted) + 1, 1)
    if len(wanted) != len(n.args):
        return f"it takes {len(wanted)} arguments"
    bound: dict[str, str] = {}
    for pattern, type in zip((*wanted, n.op.result), (*(arg.type for arg in n.args), n.type), strict=True):
        fits = type in _CLASSES.get(pattern.lower(), (pattern,))
        if not fits or (pattern.isupper() and bound.setdefault(pattern, type) != type):
            return f"its signature is {' '.join(n.op.arguments)} -> {n.op.result}"
    if n.op in _WIDENS:
        gain = WIDTH[n.type] - WIDTH[n.args[0].type]
        if (gain > 0) - (gain < 0) != _WIDENS[n.op]:
            return "it cannot convert between those widths"
    if n.op is Op.CONST and not 0 <= n.attr < 1 << WIDTH[n.type]:
        return f"{n.attr} does not fit"
    if n.op.kind in LANEWISE and n.varying != any(arg.varying for arg in n.args):
        return "it must vary between lanes just if an argument does"
    return None
