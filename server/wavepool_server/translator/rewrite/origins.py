"""Writes each lane's pointer as the uniform one that it has come from, its *origin*, plus an index.

Compilers give lanes pointers of their own, as to a row, and step those in loops. Each chunk would have to look up the
allocation that its lanes name, in every iteration. With an origin that is done once, outside the loops.
"""

from collections.abc import Mapping
from functools import partial

from ...abi.layout import IRREGULAR
from ...ir.graph import Node, binary, choose, constant
from ...ir.ops import Op
from ...ir.region import BasicBlock, Region, Transfer
from ...isa.block import Space
from .folding import is_constant, substitute

_INDICES = (Op.CONST, Op.SHL, Op.MUL, Op.ZEXT, Op.SEXT, Op.LSHR, Op.ASHR)
_NONE = constant("i64", 0)  # the origin of an index


def split(region: Region) -> None:
    """Addresses that are likely to be affine need none of this. A guard will require that the index fits in a dword."""
    transfers = [
        each
        for block in region.blocks
        for each in block.body
        if isinstance(each, Transfer) and each.space <= Space.FLAT and each.args[0].varying and not each.several
        if block.loop or each.stride == IRREGULAR or not is_constant(each.args[1], 1)
    ]
    if region.wary or not transfers:
        return
    splitter = _Splitter(region)
    for each in transfers:
        if (origin := splitter.origin(each.args[0])) and origin is not _NONE:
            each.args[0], each.is_indexed = binary(Op.ADD, splitter.index(each.args[0]), origin), True
    splitter.replace_phis()


class _Splitter:
    def __init__(self, region: Region) -> None:
        self._region, self._incoming = region, region.incoming()
        self._indices: dict[Node, Node] = {}
        self._origins: dict[Node, Node | None] = {}
        # Suppose that each phi keeps the origin of its first value, and drop those that do not until all do.
        phis, mixed = [phi for phi in self._incoming if phi.type == "i64"], dict[Node, Node | None]()
        while True:
            self._origins = dict(mixed)
            wrong = [phi for phi in phis if phi not in mixed and len({*map(self.origin, self._incoming[phi])}) > 1]
            if not wrong:
                return
            mixed |= {phi: None if phi.varying else phi for phi in wrong}

    def origin(self, n: Node) -> Node | None:
        """None if there is no telling."""
        if n not in self._origins:
            self._origins[n] = self._find(n)
        return self._origins[n]

    def _find(self, n: Node) -> Node | None:
        if n.op in _INDICES:
            return _NONE
        found = None
        if n.op is Op.PHI:
            found = self.origin(self._incoming[n][0])
        elif n.op is Op.ADD:
            a, b = map(self.origin, n.args)
            found = a if b is _NONE else b if a is _NONE else None
        elif n.op is Op.SELECT and self.origin(n.args[1]) is self.origin(n.args[2]):
            found = self.origin(n.args[1])
        return found or (None if n.varying else n)

    def index(self, n: Node) -> Node:
        """A value less its origin."""
        origin = self.origin(n)
        if origin is _NONE or origin is n:
            return _NONE if origin is n else n
        if n not in self._indices:
            if n.op is Op.PHI:
                self._indices[n] = Node(Op.PHI, n.type, (), None, n.varying)
                for each in self._incoming[n]:
                    self.index(each)
            elif n.op is Op.ADD:
                self._indices[n] = binary(Op.ADD, *map(self.index, n.args))
            else:
                self._indices[n] = choose(n.args[0], *map(self.index, n.args[1:]))
        return self._indices[n]

    def replace_phis(self) -> None:
        sums = {}
        for block in self._region.blocks:
            for phi in list(block.phis):
                if (index := self._indices.get(phi)) and (origin := self.origin(phi)):
                    self._region.add_phi(block, index, partial(self._passed, phi))
                    sums[phi] = binary(Op.ADD, index, origin)
        substitute(self._region, sums)

    def _passed(self, phi: Node, _: BasicBlock, passed: Mapping[Node, Node]) -> Node:
        return self.index(passed[phi])
