"""Rewrites of the values that pass between a region's blocks."""

from functools import partial

from ...ir import graph
from ...ir.graph import Node, binary, constant
from ...ir.ops import Op
from ...ir.region import BasicBlock, Induction, Region, Transfer
from .folding import is_wide, join, substitute


def pair_up(region: Region) -> None:
    """Pass a 64-bit value as one, rather than take it apart on every edge; and note which loads give such."""
    while True:
        incoming, halves = region.incoming(), dict[Node, Node]()
        for block in region.blocks:
            for low, high in list(zip(block.phis, block.phis[1:], strict=False)):
                if low in halves or (low.type, high.type, low.varying) != ("i32", "i32", high.varying):
                    continue
                if any(is_wide(join(*pair)) for pair in zip(incoming[low], incoming[high], strict=True)):
                    both = Node(Op.PHI, "i64", (), None, low.varying)
                    region.add_phi(block, both, partial(_packed, low, high))
                    halves[low], halves[high] = graph.low(both), graph.high(both)
        if not halves:
            break
        substitute(region, halves)
    if wide := [each for each in region.statements() if isinstance(each, Transfer) and each.size >= 8]:
        packed = {n.args[0].args[0] for n in region.nodes() if n.op is Op.PACK and n.args[0].op is Op.DWORD}
        for each in wide:
            each.in_pairs = each.result in packed


def _packed(low: Node, high: Node, _: BasicBlock, passed: dict[Node, Node]) -> Node:
    return join(passed[low], passed[high])


def split_inductions(region: Region) -> None:
    """A vector that steps by a uniform amount is its first value plus a scalar, and so keeps its pattern.
    So is a pointer that steps by a constant, whose allocation is then looked up before the loop."""
    for block in region.blocks:
        if block.loop is None or block.dominator is not block.loop.preheader:
            continue
        for phi in list(block.phis):
            first, *later = region.incoming().get(phi) or [phi]
            steps = [_step(phi, value) for value in later]
            if not steps or None in steps:
                continue
            step = graph.signed(steps[0]) if len(set(steps)) == 1 and steps[0] and steps[0].op is Op.CONST else None
            if phi.varying or (phi.type == "i64" and step and first.op is not Op.CONST):
                total = Node(Op.PHI, phi.type, (), Induction(step, True), False)
                region.add_phi(block, total, partial(_stepped, phi, total, block.dominator))
                substitute(region, {phi: binary(Op.ADD, first, total)})
            else:
                phi.attr = Induction(step, False)


def _stepped(phi: Node, total: Node, preheader: BasicBlock, source: BasicBlock, passed: dict[Node, Node]) -> Node:
    step = None if source is preheader else _step(phi, passed[phi])
    return binary(Op.ADD, total, step) if step else constant(phi.type, 0)


def _step(phi: Node, value: Node) -> Node | None:
    """What has been added to the phi, if that is uniform."""
    total = constant(phi.type, 0)
    while value is not phi:
        if value.op is not Op.ADD:
            return None
        value, addend = value.args[::-1] if value.args[1].varying or value.args[1] is phi else value.args
        if addend.varying:
            return None
        total = binary(Op.ADD, total, addend)
    return total
