"""Orders a computation so that the host seldom waits for results, and its values fit the host's registers."""

from collections.abc import Container, Sequence

from ...ir.graph import WIDTH, Node
from ...ir.ops import Op
from ..host import INTERLEAVED, REGISTERS

# In cycles, roughly; and the chain past which a host no longer overlaps one chunk with the next.
_LATENCY = dict.fromkeys((Op.FADD, Op.FSUB, Op.FMUL, Op.FMA, Op.MUL, Op.SITOFP, Op.UITOFP, Op.FPTOSI, Op.FPTOUI), 4)
_LATENCY |= {Op.FDIV: 12, Op.SQRT: 15, Op.BITCAST: 0, Op.LOAD: 25, Op.PERMUTE: 4}
_LONG_CHAIN = 48
_EACH_CYCLE = 3  # operations that a host can start


def best_interleaving(steps: Sequence[Node], results: Container[Node], *, in_pass: bool = False) -> int:
    """How many chunks to compute side by side, given one's steps. The host overlaps short chains by itself, and long
    ones gain only while most of their values fit its registers. A pass with little else to do gains even so, since no
    loads and stores keep the host busy meanwhile."""
    chain, most = max(_depths(steps).values(), default=0), _pressure(steps, results)
    is_idle = in_pass and chain * _EACH_CYCLE >= len(steps)
    if chain < _LONG_CHAIN or (most > REGISTERS and not is_idle):
        return INTERLEAVED if INTERLEAVED * most <= REGISTERS // 2 else 1
    return 2 * INTERLEAVED if INTERLEAVED * most <= REGISTERS + 2 else INTERLEAVED


def _depths(steps: Sequence[Node]) -> dict[Node, int]:
    """When each value could be ready."""
    ready: dict[Node, int] = {}
    for n in steps:
        ready[n] = max([ready.get(arg, 0) for arg in n.args], default=0) + _LATENCY.get(n.op, 1)
    return ready


def _registers(n: Node) -> int:
    """A table's rows serve all chunks, and are as good in memory."""
    while n.op is Op.SHUFFLE:
        n = n.args[0]
    return 0 if n.op is Op.ENTRIES else 1 + (WIDTH[n.type] == 64)


def _pressure(steps: Sequence[Node], results: Container[Node]) -> int:
    """The most registers that are needed at once."""
    last_use = {arg: n for n in steps for arg in n.args}
    held, total, most = dict[Node, int](), 0, 0
    for n in steps:
        for arg in n.args:
            if last_use[arg] is n and arg not in results:
                total -= held.pop(arg, 0)
        most = max(most, total := total + held.setdefault(n, _registers(n)))
    return most


def deepest_first(steps: Sequence[Node], results: Sequence[Node]) -> Sequence[Node]:
    """Of an operation's operands, those that are soon computed come last, if that saves holding them meanwhile."""
    depths, found = _depths(steps), dict[Node, None]()

    def visit(n: Node) -> None:
        if n in depths and n not in found:
            for arg in sorted(n.args, key=lambda arg: -depths.get(arg, 0)):
                visit(arg)
            found[n] = None

    for n in (*results, *steps):
        visit(n)
    return min(steps, list(found), key=lambda order: _pressure(order, results))
