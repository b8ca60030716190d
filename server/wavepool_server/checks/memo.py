"""Answers of the engine half that the native half can look up: a hash table, read without locks.

An entry's tag is written last, and a table that has been outgrown stays until the slice ends.
"""

import ctypes
from collections.abc import Callable

from ..ir.values import U64, Value
from ..translator.runtime.routines import Routine
from .records import MemoEntry

_ENTRY = ctypes.sizeof(MemoEntry)
_FIRST_ENTRIES = 64
_A, _B, _SHIFT = 0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 32


class Memo:
    def __init__(self, publish: Callable[[int], None], charge: Callable[[int], None]) -> None:
        """`publish` is told each new table's address, and `charge` each change in its size."""
        self._publish, self._charge = publish, charge
        self._answers: dict[tuple[int, int, int], int] = {}
        self._tables: list[ctypes.Array[MemoEntry]] = []
        self._methods: set[int] = set()
        self._capacity = 0
        self._replace(_FIRST_ENTRIES)

    def get(self, tag: int, a: int, b: int) -> int | None:
        return self._answers.get((tag, a, b))

    def put(self, tag: int, a: int, b: int, value: int) -> None:
        self._answers[tag, a, b] = value
        self._methods.add(tag & ~0xFF)
        if 2 * len(self._answers) > self._capacity:
            self._replace(4 * self._capacity)
        else:
            self._insert(self._tables[-1], tag, a, b, value)

    def clear(self) -> None:
        """Only between slices."""
        if self._answers:
            self._answers.clear()
            self._methods.clear()
            self._replace(_FIRST_ENTRIES)
            self.settle()

    def forget(self, method: int) -> None:
        """Clear it if it has any answer of a method's, by its tag."""
        if method in self._methods:
            self.clear()

    def settle(self) -> None:
        """No wave is running."""
        del self._tables[:-1]

    def _replace(self, capacity: int) -> None:
        self._charge(4 * _ENTRY * (capacity - max(self._capacity, _FIRST_ENTRIES)))  # with Python's copy
        self._capacity, table = capacity, (MemoEntry * (capacity + 1))()
        table[0].tag = (capacity - 1) * _ENTRY
        for key, value in self._answers.items():
            self._insert(table, *key, value)
        self._tables.append(table)
        self._publish(ctypes.addressof(table))

    def _insert(self, table: ctypes.Array[MemoEntry], tag: int, a: int, b: int, value: int) -> None:
        index = ((a * _A + (b + tag) * _B) >> _SHIFT) // _ENTRY % self._capacity
        while table[1 + index].tag:
            index = (index + 1) % self._capacity
        entry = table[1 + index]
        entry.a, entry.b, entry.value = a, b, value
        entry.tag = tag


def find(f: Routine, table: Value, tag: int, a: Value, b: Value) -> tuple[Value, Value]:
    """The native look-up: whether there is an answer, and what it is."""
    mask, at = f.record(MemoEntry, table).tag, f.variable((a * _A + (b + tag) * _B) >> _SHIFT)
    found, value = f.variable(), f.variable()
    with f.block(repeat=True) as leave:
        offset = at.value & mask
        entry = f.record(MemoEntry, table + _ENTRY + offset)
        held = entry.tag
        with f.when((held == tag) & (entry.a == a) & (entry.b == b)):
            found.value, value.value = 1, entry.value
            leave()
        leave(held == 0)
        at.value = offset + _ENTRY
    return U64(found.value) != 0, value.value
