"""Estimates how far a computation is bound by waiting for its own results."""

from collections.abc import Container, Sequence

from ...ir.graph import WIDTH, Node
from ...ir.ops import Op
from ..host import INTERLEAVED, REGISTERS

# In cycles, roughly; and the chain past which a host no longer overlaps one chunk with the next.
_LATENCY = dict.fromkeys((Op.FADD, Op.FSUB, Op.FMUL, Op.FMA, Op.MUL, Op.SITOFP, Op.UITOFP, Op.FPTOSI, Op.FPTOUI), 4)
_LATENCY |= {Op.FDIV: 12, Op.SQRT: 15, Op.BITCAST: 0, Op.LOAD: 25}
_LONG_CHAIN = 48
_EACH_CYCLE = 3  # operations that a host can start


def best_interleaving(steps: Sequence[Node], results: Container[Node], *, in_pass: bool = False) -> int:
    """How many chunks to compute side by side, given one's steps. The host overlaps short chains by itself, and long
    ones gain only while most of their values fit its registers. A pass with little else to do gains even so, since no
    loads and stores keep the host busy meanwhile."""
    last_use = {arg: n for n in steps for arg in n.args}
    ready, held, most = dict[Node, int](), dict[Node, int](), 0
    for n in steps:
        ready[n] = max((ready.get(arg, 0) for arg in n.args), default=0) + _LATENCY.get(n.op, 1)
        for arg in n.args:
            if last_use[arg] is n and arg not in results:
                held.pop(arg, None)
        held[n] = 1 + (WIDTH[n.type] == 64)
        most = max(most, sum(held.values()))
    chain = max(ready.values(), default=0)
    is_idle = in_pass and chain * _EACH_CYCLE >= len(steps)
    if chain < _LONG_CHAIN or (most > REGISTERS and not is_idle):
        return INTERLEAVED if INTERLEAVED * most <= REGISTERS // 2 else 1
    return 2 * INTERLEAVED if INTERLEAVED * most <= REGISTERS + 2 else INTERLEAVED
