"""Lets a region hold instructions that index vector registers, as compilers do for a small private array.

The registers that an index may reach are *indexable*: they stay in the wave's state, which the region loads from and
stores to like memory. One that has been written is an ordinary value until the next commit, which stores it. So none
is ever a phi.
"""

from collections.abc import Iterable, Iterator

from ...ir import graph
from ...ir.graph import Node, constant, node
from ...ir.ops import Op, Operation
from ...ir.region import FIRST_VECTOR, Guard, Statement, Transfer
from ...isa.block import M0, VECTORS, VGPR_COUNT, Block, Space
from ..rewrite.folding import is_constant, rewritten
from .registers import Registers

_LONGEST = 32  # registers. No compiler makes a longer array of them, and a guard holds each index to it.
_AT_START = {M0: 0, VGPR_COUNT: VECTORS}  # the scalar registers with which an index names its array's first


def indices(meaning: Block) -> Iterator[Node]:
    """Those of an instruction's vector registers that are relative to M0."""
    reads = (n.args[0] for n in graph.walk(meaning.roots) if n.op is Op.VGPR)
    return (index for index in (*reads, *meaning.vectors) if index.op is not Op.CONST)


def reach(index: Node) -> range:
    """The registers of the array, numbered as in a region."""
    given = {node(Op.SGPR, "i32", constant("i32", n)): constant("i32", value) for n, value in _AT_START.items()}
    first = rewritten([index], given)[0].attr
    return range(FIRST_VECTOR + first, FIRST_VECTOR + min(first + _LONGEST, VECTORS))


class Arrays:
    """Adds the statements that they need to a body."""

    def __init__(self, registers: Registers, body: list[Statement]) -> None:
        self._registers, self._body = registers, body

    def name(self, register: int, *, reads: bool) -> None:
        """An instruction is about to use a register by its own number."""
        registers = self._registers
        if register in registers.indexable:
            index = constant("i32", register - FIRST_VECTOR)
            self._keep_apart(index, registers.indexed_stores)
            if reads and register not in registers.values and register not in registers.known:
                registers.known = {**registers.known, register: self._load(index)}

    def read(self, index: Node, array: range) -> Node:
        self._confine(index, array)
        self._keep_apart(index, self._registers.indexed_stores)
        return self._load(index)

    def write(self, index: Node, array: range, value: Node, lanes: Node) -> None:
        self._confine(index, array)
        self._store(index, value, lanes)
        self._registers.indexed_stores += (index,)

    def store_written(self) -> None:
        """Just before a commit."""
        registers = self._registers
        for register in sorted(registers.indexable.intersection(registers.values)):
            registers.partial.pop(register, None)
            self._store(constant("i32", register - FIRST_VECTOR), registers.values.pop(register), constant("i1", 1))
        if registers.indexable:
            registers.known = {n: value for n, value in registers.known.items() if n not in registers.indexable}
        registers.indexed_stores = ()

    def _confine(self, index: Node, array: range) -> None:
        """To the array, and to those of its registers whose values are in the wave's state."""
        distance = graph.binary(Op.SUB, index, constant("i32", array.start - FIRST_VECTOR))
        self._guard(graph.compare("ult", distance, constant("i32", len(array))))
        self._keep_apart(index, (constant("i32", n - FIRST_VECTOR) for n in array if n in self._registers.values))

    def _keep_apart(self, index: Node, others: Iterable[Node]) -> None:
        """Only needed while GPR indexing is on, where there can be no commit."""
        for other in others:
            self._guard(graph.compare("ne", index, other))

    def _guard(self, condition: Node) -> None:
        if not is_constant(condition, 1):
            self._body.append(Guard([condition]))

    def _load(self, index: Node) -> Node:
        return node(Op.DWORD, "i32", self._transfer(Op.LOAD, index, constant("i1", 1)), attr=0)

    def _store(self, index: Node, value: Node, lanes: Node) -> None:
        self._transfer(Op.STORE, index, lanes, value)
        self._registers.uncommitted |= {Space.REGISTERS}

    def _transfer(self, op: Operation, *args: Node) -> Node:
        result = Node(Op.RESULT, "i32", (), None, True)
        self._body.append(Transfer([*args], op, Space.REGISTERS, 4, None, (), result))
        return result
