"""Turns graph nodes into IR, each once and only when it is asked for.

On a host without mask registers, a varying BOOL is held as a vector of sign masks, the only form that survives between
basic blocks there; and a varying 64-bit value has its lanes in the order `WIDE`, which makes packing and unpacking its
halves one shuffle each.
"""

from __future__ import annotations

from collections.abc import Callable

from ...abi.layout import SLOT_SCALE, VGPRS, Wave
from ...ir import graph
from ...ir.graph import WIDTH, Node, node
from ...ir.ops import Kind, Op, Operation
from ...ir.values import U32, U64, Type, Value, pack, select
from ...isa.block import EXEC, SCALARS, VECTORS
from ..host import AVX512, BYTE_SHUFFLE, CHUNK, MASK_REGISTERS
from . import classes
from .llvm import Code

WIDE = [lane for half in (0, 2) for four in range(0, CHUNK, 4) for lane in (four + half, four + half + 1)]
WIDE = sorted(WIDE) if MASK_REGISTERS else WIDE
NATURAL = [WIDE.index(lane) for lane in range(CHUNK)]
DWORDS, FLAGS, BITS = f"<{CHUNK} x i32>", f"<{CHUNK} x i1>", f"i{CHUNK}"

_ONE = {"half": 0x3C00, "float": 0x3F80 << 16, "double": 0x3FF0 << 48}
_INFINITY = {"half": 0x7C00, "float": 0x7F80 << 16, "double": 0x7FF0 << 48}
_SUFFIX = {"half": "f16", "float": "f32", "double": "f64"}
# Uniform nodes that differ from chunk to chunk.
_PER_CHUNK = frozenset((Op.FIRST, Op.ELEMENT, Op.PAIR, Op.CHUNK, Op.LOCAL))


def named(name: str, type: Type, *, varying: bool = False) -> Value:
    """An IR value of the current chunk, for use in further expressions."""
    return Value(node(Op.LOCAL, type.ir, attr=name, varying=varying), type)


def peek(address: Value, type: Type = U64) -> Value:
    """Host memory that does not change while a block runs."""
    return Value(node(Op.PEEK, type.ir, address.node), type)


def wave_field(name: str) -> Value:
    return Value(node(Op.FIELD, "i64", attr=getattr(Wave, name).offset), U64)


def vector_of(type: str) -> str:
    return DWORDS if type == "i1" and not MASK_REGISTERS else f"<{CHUNK} x {type}>"


def type_of(n: Node) -> str:
    return vector_of(n.type) if n.varying else n.type


def _suffix(n: Node) -> str:
    """A node's type as the names of intrinsics spell it."""
    return (f"v{CHUNK}" if n.varying else "") + _SUFFIX.get(n.type, n.type)


def _is_ordinary(n: Node) -> bool:
    """Whether a float is a finite literal other than zero and one."""
    size = n.attr % (1 << WIDTH[n.type] - 1) if n.op is Op.CONST else 0
    return bool(0 < size < _INFINITY[n.type] and size != _ONE[n.type])


def _compares_wide(n: Node) -> bool:
    return n.op in (Op.ICMP, Op.FCMP) and WIDTH[n.args[0].type] == 64


class Scope:
    """Code in which every value emitted so far is available. With `hoist`, uniform ones go to the outer scope."""

    def __init__(self, code: Code, wave_size: int, outer: Scope | None = None, *, hoist: bool = False) -> None:
        self.code, self.wave_size, self.outer, self.hoist = code, wave_size, outer, hoist
        self.values: dict[Node, str] = {}
        self.arrays: dict[Node, Callable[[Scope], str]] = outer.arrays if outer else {}  # held for the whole wave
        self.lane: str = outer.lane if outer else ""  # i64: the chunk's first lane
        self.mask: str = outer.mask if outer else ""  # BITS: its active lanes, or empty if they all are
        self.assumed_false: list[Node] | None = None  # conditions assumed false, if this scope may assume
        self.invariant: Callable[[Node], bool] | None = None  # in a block that loops: what `outer` computes before it
        self.first = False  # registers are as they were when the block began, or came round
        self.on_demand: dict[Node, Callable[[], str]] = {}
        self._per_chunk: dict[Node, bool] = outer._per_chunk if outer else {}
        self._constant: dict[Node, bool] = outer._constant if outer else {}

    def __call__(self, n: Node) -> str:
        scope: Scope | None = self
        while scope:
            if n in scope.values:
                return scope.values[n]
            scope = scope.outer
        home = self.home(n)
        if home is not self:
            return home(n)
        name = self.values[n] = self._emit(n)
        return name

    def home(self, n: Node) -> Scope:
        """The scope to compute a value in."""
        if self.outer and ((self.hoist and not self.is_per_chunk(n)) or (self.invariant and self.invariant(n))):
            return self.outer
        return self

    def shared(self, share: Node) -> str:
        """The array that holds all lanes of a shared value."""
        return self.arrays[share](self)

    def is_per_chunk(self, n: Node) -> bool:
        if n.varying or n.op in _PER_CHUNK:
            return True
        if n not in self._per_chunk:
            settled = n.op in (Op.BALLOT, Op.SHARE, Op.LOAD, Op.ATOMIC)
            self._per_chunk[n] = not settled and any(map(self.is_per_chunk, n.args))
        return self._per_chunk[n]

    def vector(self, n: Node) -> str:
        if n.varying:
            return self(n)
        if n.op is Op.CONST:
            return f"splat (i32 {-n.attr})" if n.type == "i1" and not MASK_REGISTERS else f"splat ({n.type} {self(n)})"
        if n.type == "i1" and not MASK_REGISTERS:
            n = graph.cast(Op.SEXT, n, "i32")
        return self(node(Op.SPLAT, n.type, n, varying=True))

    def flags(self, n: Node) -> str:
        """A BOOL as FLAGS."""
        held = self.vector(n)
        return held if MASK_REGISTERS else self.code.let(f"icmp slt {DWORDS} {held}, zeroinitializer")

    def bits(self, n: Node) -> str:
        """A BOOL as BITS, clear in inactive lanes."""
        if n.op is Op.CONST:
            return (self.mask or "-1") if n.attr else "0"
        bits = self.code.let(f"bitcast {FLAGS} {self.flags(n)} to {BITS}")
        return self.code.let(f"and {BITS} {bits}, {self.mask}") if self.mask else bits

    def pointer(self, address: Value) -> str:
        return self.code.let(f"inttoptr i64 {self(address.node)} to ptr")

    def chunk_of(self, array: str, type: str) -> str:
        return self.code.let(f"getelementptr {'i32' if type == 'i1' else type}, ptr {array}, i64 {self.lane}")

    def scalar_register(self, index: Node) -> str:
        last = graph.constant("i32", SCALARS - 1)
        if index.op is not Op.CONST or index.attr >= SCALARS:
            index = node(Op.UMIN, "i32", index, last)
        return self.code.let(f"getelementptr i32, ptr %wave, i64 {self(graph.cast(Op.ZEXT, index, 'i64'))}")

    def vector_register(self, index: Node) -> str:
        if index.op is Op.ADD and index.args[0].op is Op.NUMBER and index.args[1].op is Op.CONST:
            # The decoder keeps all of an operand inside the file.
            return self.code.offset(self.vector_register(index.args[0]), 4 * self.wave_size * index.args[1].attr)
        wrapped = graph.cast(Op.ZEXT, graph.binary(Op.AND, index, graph.constant("i32", VECTORS - 1)), "i64")
        return self.code.offset("%wave", self((Value(wrapped, U64) * (4 * self.wave_size) + VGPRS).node))

    def in_first_active_lane(self, register: Node) -> Value:
        """What a vector register holds before the pass, in the wave's first active lane."""
        outer = self.outer
        assert outer is not None
        op = Op.HOISTED
        if outer.first and outer.outer:
            outer, op = (
                Scope(outer.outer.code, self.wave_size),
                Op.INITIAL,
            )  # a guess will do, so one made on entry will
        lane = Value(node(Op.CTTZ, "i64", exec_mask(self.wave_size).node), U64) & (self.wave_size - 1)
        place = outer.code.let(
            f"getelementptr i32, ptr {outer.vector_register(register.args[0])}, i64 {outer(lane.node)}"
        )
        return Value(node(op, "i32", attr=outer.code.let(f"load i32, ptr {place}")), U32)

    def _emit(self, n: Node) -> str:
        op, let = n.op, self.code.let
        if op is Op.CONST:
            if n.type in _SUFFIX:
                return f"bitcast (i{WIDTH[n.type]} {n.attr} to {n.type})"
            return str(n.attr) if n.type == "i1" else str(graph.signed(n))
        if n in self.on_demand:
            return self.on_demand[n]()
        if n.varying and n in self.arrays:
            return let(f"load {type_of(n)}, ptr {self.chunk_of(self.arrays[n](self), n.type)}, align 4")
        if op.kind in (Kind.INTEGER, Kind.FLOAT) or op is Op.UDIV:
            a, b = self._operands(n)
            if n.type == "i1" and op not in (Op.AND, Op.OR, Op.XOR):
                raise TypeError(f"{op} of BOOL values")
            return let(f"{op} {type_of(n)} {a}, {b}")
        if op.kind is Kind.INTRINSIC:
            return self._call(n)
        if op.kind is Kind.CAST:
            return self._cast(n)
        return _EMITTERS[op](self, n)

    def _operands(self, n: Node) -> list[str]:
        operands = [self.vector(arg) if n.varying else self(arg) for arg in n.args]
        if n.op.kind is Kind.FLOAT or n.op is Op.FMA:
            for place, arg in enumerate(n.args):
                if self._is_constant(arg) and not _is_ordinary(arg):
                    operands[place] = self._opaque(n, operands[place])
        return operands

    def _is_constant(self, n: Node) -> bool:
        if n not in self._constant:
            pure = bool(n.args) and not n.varying and n.op not in (Op.SGPR, Op.PEEK, Op.LOAD, Op.ATOMIC)
            self._constant[n] = n.op is Op.CONST or (pure and all(map(self._is_constant, n.args)))
        return self._constant[n]

    def _opaque(self, like: Node, value: str) -> str:
        """LLVM would drop x * 1, which compilers use to quiet a signalling NaN, and fold inf - inf to its own NaN."""
        return self.code.intrinsic(f"llvm.arithmetic.fence.{_suffix(like)}", type_of(like), (type_of(like), value))

    def _cast(self, n: Node) -> str:
        source, let = n.args[0], self.code.let
        if n.varying and source.type == "i1" and not MASK_REGISTERS:
            dword = node(Op.LOCAL, "i32", attr=self(source), varying=True)
            if n.op is not Op.SEXT:
                dword = graph.binary(Op.LSHR, dword, graph.constant("i32", 31))
            return self(graph.cast(Op.TRUNC if n.type in ("i8", "i16") else n.op, dword, n.type))
        if n.varying and n.type == "i1":
            odd = graph.binary(Op.AND, source, graph.constant(source.type, 1))
            return self(node(Op.ICMP, "i1", odd, graph.constant(source.type, 0), attr="ne"))
        if n.varying and n.op is Op.ZEXT and (source.type, n.type) == ("i32", "i64") and not MASK_REGISTERS:
            return self(node(Op.PACK, "i64", source, graph.constant("i32", 0)))
        value, narrow, wide = self(source), WIDTH[source.type] < 64, WIDTH[n.type] == 64
        if n.op is Op.FPTRUNC:
            value = self._opaque(source, value)
        if n.varying and narrow and wide and not MASK_REGISTERS:
            value = self.code.shuffle(type_of(source), value, "poison", WIDE)
        value = let(f"{n.op} {type_of(source)} {value} to {type_of(n)}")
        if n.op in (Op.FPTOSI, Op.FPTOUI):
            value = let(f"freeze {type_of(n)} {value}")  # poison could otherwise optimise a bounds check away
        if n.varying and not narrow and not wide and not MASK_REGISTERS:
            value = self.code.shuffle(type_of(n), value, "poison", NATURAL)
        return value

    def _bitcast(self, n: Node) -> str:
        return self.code.let(f"bitcast {type_of(n.args[0])} {self(n.args[0])} to {type_of(n)}")

    def _negate(self, n: Node) -> str:
        return self.code.let(f"fneg {type_of(n)} {self(n.args[0])}")

    def _comparison(self, n: Node) -> str:
        """As LLVM has it: an i1 for each lane, in the order of the operands'."""
        (a, b), type = self._operands(n), n.args[0].type
        return self.code.let(f"{n.op} {n.attr} {vector_of(type) if n.varying else type} {a}, {b}")

    def _classify(self, n: Node) -> str:
        x = n.args[0]
        name, mask = f"llvm.is.fpclass.{_suffix(x)}", n.attr
        if AVX512 and n.varying and x.type == "float" and (own := classes.host_mask(mask)):
            name, mask = "llvm.x86.avx512.fpclass.ps.512", own
        elif plain := classes.by_arithmetic(n):
            return self(plain)
        arguments = (type_of(x), self(x)), ("i32", str(mask))
        return self._held(n, self.code.intrinsic(name, FLAGS if n.varying else "i1", *arguments))

    def _compare(self, n: Node) -> str:
        return self._held(n, self._comparison(n))

    def _held(self, n: Node, flags: str) -> str:
        """The result of a test, as BOOLs are held."""
        type, let = n.args[0].type, self.code.let
        if MASK_REGISTERS or not n.varying:
            return flags
        if WIDTH[type] < 64:
            return let(f"sext {FLAGS} {flags} to {DWORDS}")
        return self._half(let(f"sext {FLAGS} {flags} to {vector_of('i64')}"), 0)

    def _carry(self, n: Node) -> str:
        a, b = sorted(n.args, key=lambda arg: arg.varying)
        if a.varying:
            return self(node(Op.ICMP, "i1", graph.binary(Op.ADD, *n.args), a, attr="ult"))
        return self(node(Op.ICMP, "i1", b, graph.binary(Op.XOR, a, graph.constant("i32", -1)), attr="ugt"))

    def _select(self, n: Node) -> str:
        condition, a, b = n.args
        type = type_of(n)
        x, y = (self.vector(a), self.vector(b)) if n.varying else (self(a), self(b))
        if not condition.varying:
            return self.code.let(f"select i1 {self(condition)}, {type} {x}, {type} {y}")
        if condition.op is Op.ACTIVE and not self.mask:
            return x
        if not MASK_REGISTERS and n.type == "i32" and b.op is Op.CONST and not b.attr:
            return self.code.let(f"and {DWORDS} {self(condition)}, {x}")  # LLVM cannot tell that masks are whole
        test = condition.args[0] if condition.op is Op.XOR and condition.args[1].op is Op.CONST else condition
        is_at_hand = condition not in self.arrays and test not in self.arrays  # or its operands may have changed
        if WIDTH[n.type] < 64 or MASK_REGISTERS:
            flags = self.flags(condition)
        elif _compares_wide(test) and is_at_hand:  # which saves narrowing it and widening it again
            flags, (x, y) = self._comparison(test), (x, y) if test is condition else (y, x)
        else:
            wide = self._interleave(self(condition), self(condition))
            flags = self.code.let(f"icmp slt {vector_of('i64')} {wide}, zeroinitializer")
        return self.code.let(f"select {FLAGS} {flags}, {type} {x}, {type} {y}")

    def _seldom(self, n: Node) -> str:
        condition, rare, usual = n.args
        if self.assumed_false is not None:
            self.assumed_false.append(condition)
            rare = usual
        return self.vector(rare) if n.varying else self(rare)

    def _call(self, n: Node) -> str:
        type = type_of(n)
        arguments = [(type, operand) for operand in self._operands(n)]
        if n.op in (Op.CTLZ, Op.CTTZ):
            arguments.append(("i1", "false"))
        return self.code.intrinsic(f"llvm.{Op.TRUNC if n.op is Op.FTRUNC else n.op}.{_suffix(n)}", type, *arguments)

    def _interleave(self, low: str, high: str) -> str:
        both = self.code.shuffle(DWORDS, low, high, [lane + half for lane in WIDE for half in (0, CHUNK)])
        return self.code.let(f"bitcast <{2 * CHUNK} x i32> {both} to {vector_of('i64')}")

    def _half(self, wide: str, half: int) -> str:
        both = self.code.let(f"bitcast {vector_of('i64')} {wide} to <{2 * CHUNK} x i32>")
        return self.code.shuffle(f"<{2 * CHUNK} x i32>", both, "poison", [2 * at + half for at in NATURAL])

    def _pack(self, n: Node) -> str:
        low, high = n.args
        if n.varying:
            return self._interleave(self.vector(low), self.vector(high))
        if low.op is high.op is Op.SGPR and graph.binary(Op.ADD, low.args[0], graph.constant("i32", 1)) is high.args[0]:
            return self.code.let(f"load i64, ptr {self.scalar_register(low.args[0])}, align 4")
        upper = node(Op.SHL, "i64", node(Op.ZEXT, "i64", high), graph.constant("i64", 32))
        return self(node(Op.OR, "i64", upper, node(Op.ZEXT, "i64", low)))

    def _unpack(self, n: Node) -> str:
        if n.varying and n.op is Op.HIGH and (product := self._upper_product(n.args[0])):
            return product
        wide = self(n.args[0])
        if n.varying:
            return self._half(wide, n.op is Op.HIGH)
        return self.code.let(f"trunc i64 {self.code.let(f'lshr i64 {wide}, 32') if n.op is Op.HIGH else wide} to i32")

    def _upper_product(self, n: Node) -> str | None:
        """Hosts multiply the even dwords into 64 bits, so those and then the odd ones need no widening."""
        extension = n.args[0].op if n.op is Op.MUL else None
        if extension not in (Op.ZEXT, Op.SEXT):
            return None
        factors = [graph.low(arg) for arg in n.args]
        if any(graph.cast(extension, low, "i64") is not arg for low, arg in zip(factors, n.args, strict=True)):
            return None
        type, shift, let = f"<{CHUNK // 2} x i64>", Op.LSHR if extension is Op.ZEXT else Op.ASHR, self.code.let
        odd = [let(f"bitcast {DWORDS} {self.vector(each)} to {type}") for each in factors]
        even = [let(f"shl {type} {each}, splat (i64 32)") for each in odd]
        products = []
        for pairs in (even, odd):
            a, b = (let(f"{shift} {type} {each}, splat (i64 32)") for each in pairs)
            products.append(let(f"bitcast {type} {let(f'mul {type} {a}, {b}')} to {DWORDS}"))
        picks = [lane + CHUNK if lane % 2 else lane + 1 for lane in range(CHUNK)]
        return self.code.shuffle(DWORDS, products[0], products[1], picks)

    def _bytes(self, n: Node) -> str:
        source, selectors = (Value(arg, U32) for arg in n.args)
        if not (n.varying and BYTE_SHUFFLE):
            result = U32(0)
            for at in range(0, 32, 8):
                result |= select(selectors.bit(at + 7), 0, source >> selectors.field(at, 2) * 8 & 0xFF) << at
            return self.vector(result.node) if n.varying else self(result.node)
        firsts = node(Op.TABLE, "i32", attr=tuple(lane % 4 * 0x04040404 for lane in range(CHUNK)), varying=True)
        type, indices = f"<{4 * CHUNK} x i8>", graph.binary(Op.OR, selectors.node, firsts)
        arguments = [
            (type, self.code.let(f"bitcast {DWORDS} {self.vector(x)} to {type}")) for x in (source.node, indices)
        ]
        return self.code.let(f"bitcast {type} {self.code.intrinsic(BYTE_SHUFFLE, type, *arguments)} to {DWORDS}")

    def _splat(self, n: Node) -> str:
        one = self.code.let(f"insertelement {type_of(n)} poison, {n.type} {self(n.args[0])}, i64 0")
        return self.code.shuffle(type_of(n), one, "poison", [0] * CHUNK)

    def _spread(self, own: str) -> str:
        """BITS as a varying BOOL."""
        let = self.code.let
        if MASK_REGISTERS:
            return let(f"bitcast {BITS} {own} to {FLAGS}")
        table, index = self.pointer(wave_field("masks")), let(f"zext {BITS} {own} to i64")
        return let(f"load {DWORDS}, ptr {let(f'getelementptr {DWORDS}, ptr {table}, i64 {index}')}")

    def _active(self, n: Node) -> str:
        return self._spread(self.mask) if self.mask else self.vector(graph.constant("i1", 1))

    def _lane_bit(self, n: Node) -> str:
        mask = n.args[0]
        if mask.type != BITS:
            mask = graph.cast(
                Op.TRUNC, node(Op.LSHR, "i64", graph.cast(Op.ZEXT, mask, "i64"), chunk_start().node), BITS
            )
        return self._spread(self(mask))

    def _table(self, n: Node) -> str:
        if len(n.attr) == CHUNK:
            return "<" + ", ".join(f"i32 {dword}" for dword in n.attr) + ">"
        return self.code.let(f"load {DWORDS}, ptr {self.chunk_of(self.code.module.table(n.attr), 'i32')}, align 32")

    def _element(self, n: Node) -> str:
        value, lane = n.args
        if not value.varying:
            return self(value)
        vector = self(value)
        if WIDTH[n.type] == 64:
            vector = self.code.shuffle(type_of(value), vector, "poison", NATURAL)
        element = self.code.let(f"extractelement {type_of(value)} {vector}, {lane.type} {self(lane)}")
        return self.code.let(f"icmp slt i32 {element}, 0") if n.type == "i1" and not MASK_REGISTERS else element

    def _pair(self, n: Node) -> str:
        """Two neighbouring lanes' dwords. The empty assembly keeps LLVM from fetching each by itself after all."""
        type = f"<{CHUNK // 2} x i64>"
        pairs = self.code.let(f"bitcast {DWORDS} {self.vector(n.args[0])} to {type}")
        pair = self.code.let(f"extractelement {type} {pairs}, i32 {n.attr}")
        return self.code.let(f'call i64 asm "", "=r,0"(i64 {pair}) nounwind memory(none)')

    def _shuffle(self, n: Node) -> str:
        """Behind a fence: LLVM 22 drops a select that feeds a permutation if one with the same mask follows it."""
        moved = self.code.shuffle(type_of(n), self.vector(n.args[0]), self.vector(n.args[1]), list(n.attr))
        return self.code.fenced(moved, n.type)

    def _permute(self, n: Node) -> str:
        low, high, index = ((DWORDS, self.vector(arg)) for arg in n.args)
        return self.code.intrinsic("llvm.x86.avx512.vpermi2var.d.512", DWORDS, low, index, high)

    def _entries(self, n: Node) -> str:
        first = self.code.offset(self.pointer(Value(n.args[0], U64)), n.attr)
        return self.code.let(f"load {DWORDS}, ptr {first}, align 1")

    def _bits(self, n: Node) -> str:
        return self.bits(n.args[0])

    def _vector_register(self, n: Node) -> str:
        """A region gives the chunk's first lane as the attribute."""
        at = self.code.offset(self.chunk_of(self.vector_register(n.args[0]), "i32"), 4 * (n.attr or 0))
        return self.code.let(f"load {DWORDS}, ptr {at}, align {4 * CHUNK}")

    def _first(self, n: Node) -> str:
        """A table's entry for the chunk's first lane."""
        return self.code.let(f"load i32, ptr {self.chunk_of(self.code.module.table(n.attr), 'i32')}")

    def _at(self, n: Node) -> str:
        (share, index), let = n.args, self.code.let
        array = self.shared(share)

        def place(lane: Node, further: int = 0) -> str:
            start = let(f"getelementptr {n.type}, ptr {array}, i64 {self(graph.cast(Op.ZEXT, lane, 'i64'))}")
            return self.code.offset(start, further * WIDTH[n.type] // 8)

        if not n.varying:
            return let(f"load {n.type}, ptr {place(index)}")
        if index.op is Op.TABLE:
            chunks = [index.attr[start : start + CHUNK] for start in range(0, len(index.attr), CHUNK)]
            patterns = {tuple(lane - min(chunk) for lane in chunk) for chunk in chunks}
            picks = list(patterns.pop())
            if not patterns and max(picks) < 2 * CHUNK:
                # Many tables differ only by a constant, and then share the look-up.
                least = min(index.attr)
                starts = tuple(min(chunk) - least for chunk in chunks for _ in chunk)
                source = place(node(Op.FIRST, "i32", attr=starts) if any(starts) else graph.constant("i32", 0), least)
                type = f"<{1 << max(picks).bit_length()} x {n.type}>"
                return self.code.shuffle(type, let(f"load {type}, ptr {source}, align 1"), "poison", picks)
        result = "poison"
        for lane in range(CHUNK):
            one = let(f"load {n.type}, ptr {place(element(index, lane))}")
            result = let(f"insertelement {type_of(n)} {result}, {n.type} {one}, i64 {lane}")
        return result


def element(value: Node, lane: Node | int) -> Node:
    """One lane of the chunk, as a uniform value."""
    if not value.varying:
        return value
    return node(
        Op.ELEMENT, value.type, value, lane if isinstance(lane, Node) else graph.constant("i32", lane), varying=False
    )


def chunk_start() -> Value:
    return Value(node(Op.CHUNK, "i64"), U64)


def exec_mask(wave_size: int) -> Value:
    """EXEC at the start of a piece, as U64."""
    low, high = (Value(node(Op.SGPR, "i32", U32(EXEC + half).node), U32) for half in range(2))
    return pack(low, high if wave_size == 64 else 0)


def this_slot() -> Value:
    return Value(node(Op.SLOT, "i64"), U64)


def _pc() -> Value:
    distance = this_slot() - wave_field("slots")
    return wave_field("code") + Value(node(Op.UDIV, "i64", distance.node, U64(SLOT_SCALE).node), U64)


_EMITTERS: dict[Operation, Callable[[Scope, Node], str]] = {
    Op.BITCAST: Scope._bitcast,
    Op.FNEG: Scope._negate,
    Op.ICMP: Scope._compare,
    Op.FCMP: Scope._compare,
    Op.CLASS: Scope._classify,
    Op.CARRY: Scope._carry,
    Op.SELECT: Scope._select,
    Op.SELDOM: Scope._seldom,
    Op.PACK: Scope._pack,
    Op.LOW: Scope._unpack,
    Op.HIGH: Scope._unpack,
    Op.BYTES: Scope._bytes,
    Op.SPLAT: Scope._splat,
    Op.ACTIVE: Scope._active,
    Op.LANE_BIT: Scope._lane_bit,
    Op.TABLE: Scope._table,
    Op.ELEMENT: Scope._element,
    Op.PAIR: Scope._pair,
    Op.FIRST: Scope._first,
    Op.AT: Scope._at,
    Op.PC: lambda scope, n: scope(_pc().node),
    Op.BITS: Scope._bits,
    Op.SHUFFLE: Scope._shuffle,
    Op.PERMUTE: Scope._permute,
    Op.ENTRIES: Scope._entries,
    Op.HOISTED: lambda scope, n: n.attr,
    Op.INITIAL: lambda scope, n: n.attr,
    Op.LOCAL: lambda scope, n: n.attr,
    Op.CHUNK: lambda scope, n: scope.lane,
    Op.SAME: lambda scope, n: scope(n.args[0]),
    Op.WHOLE: lambda scope, n: scope(n.args[0]),
    Op.SGPR: lambda scope, n: scope.code.let(f"load i32, ptr {scope.scalar_register(n.args[0])}"),
    Op.VGPR: Scope._vector_register,
    Op.FIELD: lambda scope, n: scope.code.let(f"load i64, ptr {scope.code.offset('%wave', n.attr)}"),
    Op.PEEK: lambda scope, n: scope.code.let(f"load {n.type}, ptr {scope.pointer(Value(n.args[0], U64))}"),
    Op.NUMBER: lambda scope, n: scope.code.let(f"load i32, ptr {scope.code.offset('%slot', n.attr)}"),
    Op.SLOT: lambda scope, n: scope.code.let("ptrtoint ptr %slot to i64"),
}
