"""Checks a graph against the table of operations."""

from collections.abc import Iterable

from .graph import WIDTH, Node, walk
from .ops import Kind, Op, Operation

_FLOATS = frozenset(("half", "float", "double"))
_CLASSES = {"i": WIDTH.keys() - _FLOATS, "f": _FLOATS, "t": WIDTH.keys(), "_": WIDTH.keys()}
_WIDENS = {Op.ZEXT: 1, Op.SEXT: 1, Op.FPEXT: 1, Op.TRUNC: -1, Op.FPTRUNC: -1, Op.BITCAST: 0}
_LANEWISE = (Kind.INTEGER, Kind.FLOAT, Kind.CAST, Kind.INTRINSIC, Kind.PURE)


class InvalidGraph(Exception):
    pass


def verify(roots: Iterable[Node]) -> None:
    for n in walk(roots):
        if problem := _problem(n):
            raise InvalidGraph(f"{n.op}({', '.join(arg.type for arg in n.args)}) -> {n.type}: {problem}")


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
    if n.op.kind in _LANEWISE and n.varying != any(arg.varying for arg in n.args):
        return "it must vary between lanes just if an argument does"
    return None
