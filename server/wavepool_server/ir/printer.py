"""A graph as text: a line for each operation, after those that it uses. A type in angle brackets varies by lane."""

from . import region as statements
from .graph import Node, signed, walk
from .ops import Op
from .region import EXECUTED, FIRST_VECTOR, FUEL, BasicBlock, Region, Statement


class Printer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._names: dict[Node, str] = {}
        self._count = 0

    def __call__(self, root: Node) -> str:
        """The node's name. Adds the lines that define it, unless they are there."""
        for n in walk([root], self._names):
            self._names[n] = _literal(n) or self._define(n)
        return self._names[root]

    def declare(self, n: Node) -> str:
        """Name a node that the caller defines."""
        self._names[n], self._count = f"%{self._count}", self._count + 1
        return self._names[n]

    def _define(self, n: Node) -> str:
        name, type = self.declare(n), _type(n)
        attribute = "" if n.attr is None else f" [{n.attr}]"
        arguments = ", ".join(self._names[arg] for arg in n.args)
        self.lines.append(f"  {name} = {n.op}{attribute} {type} {arguments}".rstrip())
        return name


def _literal(n: Node) -> str | None:
    if n.op is Op.CONST:
        small = n.type.startswith("i") and abs(signed(n)) < 4096
        return str(n.attr if n.type == "i1" else signed(n)) if small else hex(n.attr)
    if n.op in (Op.SGPR, Op.VGPR) and n.args[0].op is Op.CONST:
        return _register(n.args[0].attr + FIRST_VECTOR * (n.op is Op.VGPR))
    return None


def _type(n: Node) -> str:
    return f"<{n.type}>" if n.varying else n.type


def _register(number: int) -> str:
    if number >= FIRST_VECTOR:
        return f"v{number - FIRST_VECTOR}"
    return {FUEL: "fuel", EXECUTED: "executed"}.get(number, f"s{number}")


def region_text(region: Region) -> str:
    """A value is shown before its first use, which is not always where it will be computed."""
    printer = Printer()
    for block in region.blocks:
        phis = ", ".join(f"{printer.declare(phi)}: {_type(phi)}" for phi in block.phis)
        loop = f"  ; in the loop after block{block.loop.preheader.number}" if block.loop else ""
        printer.lines.append(f"block{block.number}({phis}):{loop}")
        for statement in (*block.body, *block.jumps):
            line = _statement(printer, block, statement)
            printer.lines.append(f"  {line}".rstrip())
    return "\n".join(printer.lines) + "\n"


def _statement(printer: Printer, block: BasicBlock, statement: Statement) -> str:
    args = list(map(printer, statement.args))
    match statement:
        case statements.State(offset=offset, registers=registers):
            name = f"exit [{statement.ending.name.lower()}]" if isinstance(statement, statements.Exit) else "checkpoint"
            values = ", ".join(f"{_register(n)}={arg}" for n, arg in zip(registers, args, strict=True))
            return f"{name} {offset:+#x} {values}"
        case statements.Transfer(op=op, space=space, size=size, stride=stride):
            result = "" if op is Op.STORE else f"{printer.declare(statement.result)} = "
            profiled = "" if stride is None else f", stride {stride}"
            profiled = f", bit strides {statement.bit_strides}" if statement.bit_strides else profiled
            return f"{result}{op} [{space.name.lower()}, {size} bytes{profiled}] {', '.join(args)}"
        case statements.Jump(target=target):
            word = "jump" if len(block.jumps) == 1 else "then" if statement is block.jumps[0] else "else"
            return f"{word} block{target.number}({', '.join(args)})"
        case statements.Observation(offset=offset):
            return f"observation {offset:+#x} {', '.join(args)}"
        case statements.Pass(parameters=parameters, values=values, results=results):
            given = (f"{printer.declare(n)}={arg}" for n, arg in zip(parameters, args, strict=True))
            printer.lines.append(f"  pass {', '.join(given)}")
            for gather in statement.gathers:
                line = _statement(printer, block, gather)
                printer.lines.append(f"  {line}")
            computed = ", ".join(map(printer, values))
            return f"{', '.join(map(printer.declare, results))} = end of pass {computed}"
        case statements.Fence(ordering=ordering):
            return f"fence {ordering}"
    return f"{type(statement).__name__.lower()} {', '.join(args)}"
