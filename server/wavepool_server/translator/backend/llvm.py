"""LLVM IR as text: modules, and runs of lines within a function."""

import itertools
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ...ir.graph import WIDTH, Node
from .. import host

# Handlers and blocks tail-call each other, so they save no registers. Each takes its wave and slot.
CONVENTION = "preserve_nonecc"
_WIDE = f'"prefer-vector-width"="{32 * host.CHUNK}" "min-legal-vector-width"="{32 * host.CHUNK}"'
ATTRIBUTES = f'nounwind "no-jump-tables"="true" {_WIDE}'
# For code that spills many vectors. LLVM would leave them wherever the stack happens to be, across cache lines.
ALIGNED_STACK = f"alignstack({4 * host.CHUNK})"
LIKELY, UNLIKELY = ", !prof !0", ", !prof !1"


class Subroutine(NamedTuple):
    name: str
    parameters: dict[str, str]  # their types, by name
    results: Sequence[Node]


class Module:
    def __init__(self) -> None:
        self.parts: list[str] = []
        self.subroutines: dict[Hashable, Subroutine] = {}  # by what they do
        self._declared: dict[str, str] = {}
        self._tables: dict[tuple[int, ...], str] = {}
        self._numbers = itertools.count()

    def name(self, prefix: str = "%v") -> str:
        return f"{prefix}{next(self._numbers)}"

    def declare(self, name: str, result: str, parameters: list[str]) -> None:
        self._declared[name] = f"declare {result} @{name}({', '.join(parameters)})"

    def table(self, dwords: tuple[int, ...]) -> str:
        if dwords not in self._tables:
            name = self._tables[dwords] = self.name("@table")
            items = ", ".join(f"i32 {dword}" for dword in dwords)
            self.parts.append(f"{name} = private unnamed_addr constant [{len(dwords)} x i32] [{items}], align 64")
        return self._tables[dwords]

    def text(self) -> str:
        weights = ['!0 = !{!"branch_weights", i32 2000, i32 1}', '!1 = !{!"branch_weights", i32 1, i32 2000}']
        return "\n".join([*self.parts, *self._declared.values(), *weights])


class Code:
    """Lines that are written in order. `label` is the basic block that the next one joins."""

    def __init__(self, module: Module, label: str = "entry") -> None:
        self.module, self.label = module, label
        self.lines = [f"{label}:"]

    def do(self, line: str) -> None:
        self.lines.append(line)

    def let(self, expression: str) -> str:
        name = self.module.name()
        self.lines.append(f"{name} = {expression}")
        return name

    def fresh(self) -> str:
        return self.module.name("b")

    def place(self, label: str) -> None:
        self.label = label
        self.lines.append(f"{label}:")

    def goto(self, label: str) -> None:
        self.lines.append(f"br label %{label}")

    def require(self, condition: str, otherwise: str, odds: str = LIKELY) -> None:
        """Go on if the i1 holds."""
        onward = self.fresh()
        self.do(f"br i1 {condition}, label %{onward}, label %{otherwise}{odds}")
        self.place(onward)

    @contextmanager
    def leaving_if(self, condition: str, odds: str = "") -> Iterator[None]:
        """Lines that run if the i1 holds, and end in a terminator of their own."""
        taken, onward = self.fresh(), self.fresh()
        self.do(f"br i1 {condition}, label %{taken}, label %{onward}{odds}")
        self.place(taken)
        yield
        self.place(onward)

    @contextmanager
    def each(self, end: int, step: int) -> Iterator[str]:
        """Lines that run for each multiple of `step` below `end`, which is one too. Gives its i64."""
        before, top, latch = self.label, self.fresh(), self.fresh()
        index, following = self.module.name(), self.module.name()
        self.goto(top)
        self.place(top)
        self.do(f"{index} = phi i64 [0, %{before}], [{following}, %{latch}]")
        yield index
        self.goto(latch)
        self.place(latch)
        self.do(f"{following} = add i64 {index}, {step}")
        self.require(self.let(f"icmp eq i64 {following}, {end}"), top, "")

    def offset(self, pointer: str, distance: str | int) -> str:
        return self.let(f"getelementptr i8, ptr {pointer}, i64 {distance}") if distance else pointer

    def intrinsic(self, name: str, result: str, *arguments: tuple[str, str]) -> str:
        self.module.declare(name, result, [type for type, _ in arguments])
        call = f"call {result} @{name}({', '.join(f'{type} {value}' for type, value in arguments)})"
        if result == "void":
            self.do(call)
            return ""
        return self.let(call)

    def fenced(self, vector: str, element: str = "i32", lanes: int = host.CHUNK) -> str:
        """The same vector, of which LLVM knows nothing. Its elements have 32 or 64 bits."""
        type, bits = f"<{lanes} x {element}>", WIDTH[element]
        floats = f"<{lanes} x {'float' if bits == 32 else 'double'}>"
        argument = floats, self.let(f"bitcast {type} {vector} to {floats}")
        fenced = self.intrinsic(f"llvm.arithmetic.fence.v{lanes}f{bits}", floats, argument)
        return self.let(f"bitcast {floats} {fenced} to {type}")

    def shuffle(self, type: str, a: str, b: str, picks: list[int]) -> str:
        mask = ", ".join(f"i32 {pick}" for pick in picks)
        return self.let(f"shufflevector {type} {a}, {type} {b}, <{len(picks)} x i32> <{mask}>")
