"""Emits a region's passes: loops over the chunks, whose values enter and leave through arrays on the stack."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from itertools import product

from ....ir.graph import Node
from ....ir.ops import Op
from ....ir.region import Pass
from ...host import CHUNK
from ...rewrite.chunks import Chunks
from ..expressions import Scope, vector_of
from .memory import Memory
from .placement import Level

_CELL_BYTES = 8 * CHUNK  # which hold a chunk of any type


class Passes:
    def __init__(self, chunks: Chunks, new_memory: Callable[[Chunks], Memory]) -> None:
        self._chunks, self._new_memory = chunks, new_memory
        self.cell: Callable[[Node, int], Node] = cache(lambda n, _: Node(Op.CELL, n.type, (), None, True))
        """One chunk's node for a varying parameter or a result."""

    def emit(self, scope: Level, statement: Pass, invariant_at: Callable[[Node], Level | None]) -> None:
        """`invariant_at` is as for `Memory.prepare`."""
        code, narrow, count = scope.code, scope.frame.narrow, len(self._chunks.numbers)
        arguments = dict(zip(statement.parameters, statement.args, strict=True))
        varying = [each for each in arguments if each.varying]
        arrays = {n: scope.frame.array("i8", count * _CELL_BYTES) for n in (*varying, *statement.results)}
        for chunk in range(count):
            for n in varying:
                home = scope.home(value := narrow(self._chunks(arguments[n], chunk)))
                _store(home, value, home.code.offset(arrays[n], chunk * _CELL_BYTES))
            for n in statement.results:
                _hold(scope, self.cell(n, chunk), arrays[n], chunk)

        def leaf(n: Node, chunk: int) -> Node:
            if n.op is not Op.CELL:
                return memory.result(n, chunk)
            return self.cell(n, chunk) if n.varying else self._chunks(arguments[n])

        inner, chunks = scope.inner(), Chunks(statement.together * CHUNK, leaf)
        memory = self._new_memory(chunks)
        with code.each(count * _CELL_BYTES, statement.together * _CELL_BYTES) as offset:
            arrays = {n: code.offset(array, offset) for n, array in arrays.items()}
            for n, chunk in product(varying, chunks.numbers):
                _hold(inner, self.cell(n, chunk), arrays[n], chunk)
            memory.plan(statement.gathers, in_loop=True)
            for gather in statement.gathers:
                memory.prepare(inner, gather, invariant_at)
            values = [[narrow(chunks(value, chunk)) for value in statement.values] for chunk in chunks.numbers]
            places = defaultdict(list)
            for chunk, own in enumerate(values):
                for result, n in zip(statement.results, own, strict=True):
                    places[n].append((arrays[result], chunk * _CELL_BYTES))
            for n in inner.schedule(values, statement.together):
                inner(n)
                for place in places.pop(n, ()):
                    _store(inner, n, code.offset(*place))
            memory.settle(inner)


def _store(scope: Scope, n: Node, pointer: str) -> None:
    scope.code.do(f"store {vector_of(n.type)} {scope.vector(n)}, ptr {pointer}, align 16")


def _hold(scope: Level, cell: Node, array: str, chunk: int) -> None:
    """It is loaded where it is used."""
    scope.define(cell)
    scope.arrays[cell] = lambda user: user.code.offset(array, chunk * _CELL_BYTES)
