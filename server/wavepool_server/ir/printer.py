"""A graph as text: a line for each operation, after those that it uses. A type in angle brackets varies by lane."""

from collections.abc import Callable

from .graph import Node, signed, walk
from .ops import Op


class Printer:
    def __init__(self, describe: Callable[[Node], str] = lambda n: str(n.attr)) -> None:
        """`describe` puts a node's attribute in words."""
        self.lines: list[str] = []
        self._describe = describe
        self._names: dict[Node, str] = {}
        self._count = 0

    def __call__(self, root: Node) -> str:
        """The node's name. Adds the lines that define it, unless they are there."""
        for n in walk([root], self._names):
            self._names[n] = _literal(n) or self._define(n)
        return self._names[root]

    def _define(self, n: Node) -> str:
        name, self._count = f"%{self._count}", self._count + 1
        type = f"<{n.type}>" if n.varying else n.type
        attribute = "" if n.attr is None else f" [{self._describe(n)}]"
        arguments = ", ".join(self._names[arg] for arg in n.args)
        self.lines.append(f"  {name} = {n.op}{attribute} {type} {arguments}".rstrip())
        return name


def _literal(n: Node) -> str | None:
    if n.op is Op.CONST:
        small = n.type.startswith("i") and abs(signed(n)) < 4096
        return str(n.attr if n.type == "i1" else signed(n)) if small else hex(n.attr)
    if n.op in (Op.SGPR, Op.VGPR) and n.args[0].op is Op.CONST:
        return f"{'s' if n.op is Op.SGPR else 'v'}{n.args[0].attr}"
    return None
