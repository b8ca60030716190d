"""Structured code over `Value`s: variables, records, conditions, loops and calls. A routine takes and returns U64s."""

from __future__ import annotations

import ctypes
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ...ir.graph import node
from ...ir.ops import Op
from ...ir.values import SIGNED, U32, U64, UNSIGNED, Operand, Type, Value, trailing_zeros
from ..backend.expressions import BITS, DWORDS, Scope, named
from ..backend.llvm import ATTRIBUTES, CONVENTION, UNLIKELY, Code, Module
from ..host import CHUNK

Body = Callable[..., Operand | None]


class Library:
    def __init__(self, module: Module) -> None:
        self.module = module
        self._names: dict[Body, str] = {}

    def define(self, body: Body, export: str = "", *, tail_called: bool = False) -> str:
        """`body` takes a Routine and the arguments. What it returns, or else zero, is the result."""
        if body not in self._names:
            name = self._names[body] = export or body.__name__
            parameters = [f"%{p}" for p in inspect.getfullargspec(body).args[1:]]
            f = Routine(self)
            words = [f.code.let(f"ptrtoint ptr {p} to i64") if tail_called else p for p in parameters]
            result = body(f, *(named(word, U64) for word in words))
            f.code.do(f"ret i64 {f.word(0 if result is None else result)}")
            kind = CONVENTION if tail_called else "" if export else "internal"
            signature = ", ".join(f"{'ptr' if tail_called else 'i64'} {p}" for p in parameters)
            head = f"define {kind} i64 @{name}({signature}) {ATTRIBUTES} {{"
            self.module.parts.append("\n".join([head, f.code.lines[0], *f.allocas, *f.code.lines[1:], "}"]))
        return self._names[body]


class Routine:
    def __init__(self, library: Library) -> None:
        self.library = library
        self.code = Code(library.module)
        self.scope = Scope(self.code, 64)
        self.allocas: list[str] = []

    def word(self, value: Operand) -> str:
        return self.scope((value.to(U64) if isinstance(value, Value) else U64(value)).node)

    def let(self, expression: str, type: Type = U64) -> Value:
        return named(self.code.let(expression), type)

    # Memory. Loads and stores happen where they are written.

    def load(self, address: Value, type: Type = U64) -> Value:
        return self.let(f"load {type.ir}, ptr {self.scope.pointer(address)}, align 1", type)

    def store(self, address: Value, value: Operand, type: Type = U64) -> None:
        value = value.to(type) if isinstance(value, Value) else type(value)
        self.code.do(f"store {type.ir} {self.scope(value.node)}, ptr {self.scope.pointer(address)}, align 1")

    def load_row(self, address: Value) -> Value:
        """A chunk's worth of dwords."""
        return named(self.code.let(f"load {DWORDS}, ptr {self.scope.pointer(address)}, align 1"), U32, varying=True)

    def store_row(self, address: Value, row: Value) -> None:
        """Volatile, or a blend becomes a masked store, which the next load of the row has to wait for."""
        dwords = self.scope.vector(row.node)
        self.code.do(f"store volatile {DWORDS} {dwords}, ptr {self.scope.pointer(address)}, align 1")

    def copy(self, to: Value, source: Value, size: int) -> None:
        type = f"<{size // 8} x i64>"
        loaded = self.code.let(f"load {type}, ptr {self.scope.pointer(source)}, align 1")
        self.code.do(f"store {type} {loaded}, ptr {self.scope.pointer(to)}, align 1")

    def atomic(self, op: str, address: Value, value: Operand) -> Value:
        return self.let(f"atomicrmw {op} ptr {self.scope.pointer(address)}, i64 {self.word(value)} seq_cst")

    def release(self, lock: Value) -> None:
        self.code.do(f"store atomic i64 0, ptr {self.scope.pointer(lock)} release, align 8")

    def stack(self, words: int) -> Value:
        name = self.code.module.name()
        self.allocas.append(f"{name} = alloca [{words} x i64]")
        return self.let(f"ptrtoint ptr {name} to i64")

    def variable(self, start: Operand = 0) -> Variable:
        return Variable(self, start)

    def record(self, structure: type[ctypes.Structure], address: Value) -> Record:
        return Record(self, structure, address)

    # Rows.

    def bits(self, condition: Value) -> Value:
        return self.let(f"zext {BITS} {self.scope.bits(condition.node)} to i64")

    def lanes(self, bits: Value) -> Value:
        return (ramp(lambda lane: 1 << lane) & bits.low) != 0

    def reduce(self, op: str, row: Value) -> Value:
        name = f"llvm.vector.reduce.{op}.v{CHUNK}i32"
        return named(self.code.intrinsic(name, "i32", (DWORDS, self.scope.vector(row.node))), U32).to(U64)

    # Control.

    @contextmanager
    def _nested(self) -> Iterator[None]:
        self.scope = Scope(self.code, 64, outer := self.scope)
        yield
        self.scope = outer

    @contextmanager
    def when(self, condition: Value, *, rarely: bool = False) -> Iterator[None]:
        inside, onward = self.code.fresh(), self.code.fresh()
        odds = UNLIKELY if rarely else ""
        self.code.do(f"br i1 {self.scope(condition.node)}, label %{inside}, label %{onward}{odds}")
        self.code.place(inside)
        with self._nested():
            yield
        self.code.goto(onward)
        self.code.place(onward)

    @contextmanager
    def block(self, *, repeat: bool = False) -> Iterator[Callable[..., None]]:
        """Gives a function that leaves the block, if its argument holds or it has none."""
        top, end = self.code.fresh(), self.code.fresh()

        def leave(condition: Value | None = None) -> None:
            self.code.require("0" if condition is None else self.scope((~condition).node), end, "")

        self.code.goto(top)
        self.code.place(top)
        with self._nested():
            yield leave
        self.code.goto(top if repeat else end)
        self.code.place(end)

    @contextmanager
    def each(self, end: Operand, step: Operand = 1) -> Iterator[Value]:
        counter = self.variable()
        with self.block(repeat=True) as leave:
            current = counter.value
            leave(current >= end)
            counter.value = current + step
            yield current

    @contextmanager
    def each_bit(self, bits: Value) -> Iterator[Value]:
        pending = self.variable(bits)
        with self.block(repeat=True) as leave:
            rest = pending.value
            leave(rest == 0)
            pending.value = rest & (rest - 1)
            yield trailing_zeros(rest)

    def finish(self, result: Operand = 0, condition: Value | None = None) -> None:
        """Return, if the condition holds or there is none."""
        with self.code.leaving_if("1" if condition is None else self.scope(condition.node)), self._nested():
            self.code.do(f"ret i64 {self.word(result)}")

    def call(self, callee: Body | Value, *arguments: Operand) -> Value:
        """Call another routine, or the C function at an address."""
        name = self.scope.pointer(callee) if isinstance(callee, Value) else "@" + self.library.define(callee)
        return self.let(f"call i64 {name}({', '.join(f'i64 {self.word(argument)}' for argument in arguments)})")

    def enter(self, code: Value, wave: Value, slot: Value, *, tail: bool = False) -> Value:
        """Run a handler or block."""
        code_, wave_, slot_ = (self.scope.pointer(address) for address in (code, wave, slot))
        return self.let(f"{'musttail ' * tail}call {CONVENTION} i64 {code_}(ptr {wave_}, ptr {slot_})")


class Variable:
    def __init__(self, f: Routine, start: Operand) -> None:
        self._f, self._name = f, f.code.module.name()
        f.allocas.append(f"{self._name} = alloca i64")
        self.value = start

    @property
    def value(self) -> Value:
        return self._f.let(f"load i64, ptr {self._name}")

    @value.setter
    def value(self, new: Operand) -> None:
        self._f.code.do(f"store i64 {self._f.word(new)}, ptr {self._name}")


class Record:
    """A structure in host memory. Reading a field loads it as U64, and assigning stores it."""

    address: Value
    _f: Routine
    _structure: type[ctypes.Structure]

    def __init__(self, f: Routine, structure: type[ctypes.Structure], address: Value) -> None:
        vars(self).update(_f=f, _structure=structure, address=address)

    def at(self, field: str) -> Value:
        return U64(self.address + getattr(self._structure, field).offset)

    def _type(self, field: str) -> Type:
        ctype = dict(vars(self._structure)["_fields_"])[field]
        return (SIGNED if ctype(-1).value < 0 else UNSIGNED)[8 * ctypes.sizeof(ctype)]

    def __getattr__(self, field: str) -> Value:
        return self._f.load(self.at(field), self._type(field)).to(U64)

    def __setattr__(self, field: str, value: Operand) -> None:
        self._f.store(self.at(field), value, self._type(field))


def ramp(function: Callable[[int], int]) -> Value:
    return Value(node(Op.TABLE, "i32", attr=tuple(function(lane) for lane in range(CHUNK)), varying=True), U32)


def divide(a: Value, b: Operand) -> tuple[Value, Value]:
    """Quotient and remainder."""
    quotient = Value(node(Op.UDIV, "i64", a.node, U64(b).node), U64)
    return quotient, a - quotient * b


def mix(x: Value) -> Value:
    """Scrambles 64 bits, as SplitMix64 does."""
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9
    x = (x ^ x >> 27) * 0x94D049BB133111EB
    return x ^ x >> 31
