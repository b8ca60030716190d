"""What loads, stores and atomics do to registers and to memory, whichever way their addresses are formed."""

import operator
import re
from collections.abc import Callable
from typing import NamedTuple

from isa.assembly import registers
from isa.formats import (
    BF16,
    DEFAULT,
    F16,
    F32,
    F64,
    FLUSHING,
    TYPES,
    U32,
    U64,
    Packed,
    add,
    insert,
    join,
    one_of,
    signed,
    split,
)
from isa.harness import WINDOW, Row
from isa.rows.floats import least, most
from isa.rows.inputs import cases, partial, seeded, words

SIZES = {"byte": 1, "short": 2, "dword": 4, "dwordx2": 8, "dwordx3": 12, "dwordx4": 16, "dwordx8": 32, "dwordx16": 64}


class Where(NamedTuple):
    """A way of addressing. `text` has {} for the data registers; `at(lane, byte)` is None for a byte out of range."""

    text: str
    given: dict
    memory: str
    at: Callable


class Transfer(NamedTuple):
    """What a load's or a store's name says."""

    store: bool
    size: int
    is_signed: bool
    half: int | None  # the first bit of the half of a register that a d16 form uses

    @classmethod
    def of(cls, name):
        match = re.search(r"_(?:([us]?)(byte|short|dword(?:x\d+)?)|([uib])(\d+))(?:_|$)", name)
        size = SIZES[match[2]] if match[2] else int(match[4]) // 8
        half = 16 * ("_hi" in name) if "d16" in name else None
        return cls("store" in name or "write" in name, size, (match[1] or match[3]) in ("s", "i"), half)

    def loaded(self, data, old=0):
        value = signed(data, 8 * self.size) if self.is_signed else data
        return value if self.half is None else insert(old, self.half, 16, value)


def read(memory, where, lane, size):
    places = (where.at(lane, byte) for byte in range(size))
    return join(8, (0 if at is None else memory[at] for at in places))


def written(where, lane, size, value):
    places = ((where.at(lane, byte), part) for byte, part in enumerate(split(value, 8, size)))
    return {(at, 1): part for at, part in places if at is not None}


def active_lanes(chip, active):
    return [lane for lane in range(chip.lanes) if active >> lane & 1]


def transfer(chip, name, where, active, rng, file="v"):
    kind = Transfer.of(name)
    data = registers(file, 8, 8 * kind.size)
    memory, old = rng.randbytes(WINDOW), words(chip, rng, max(32, 8 * kind.size))
    given = {**where.given, "exec": active, where.memory: memory, data: old}
    if kind.store:
        expect = {where.memory: {}}
        for lane in active_lanes(chip, active):
            expect[where.memory] |= written(where, lane, kind.size, old[lane] >> (kind.half or 0))
    else:
        loaded = {
            n: kind.loaded(read(memory, where, n, kind.size), old[n] * (not chip.clears_d16))
            for n in active_lanes(chip, active)
        }
        expect = {data: [loaded.get(lane) for lane in range(chip.lanes)]}
    return Row(f"{name} {where.text.format(data)}", given, expect=expect)


def float_extreme(choose):
    """A number beats a quiet NaN, and -0 is less than +0. The manuals differ on signalling NaNs."""

    def function(t, mode, old, data):
        signalling = any(getattr(each, "signalling", False) for each in (old, data))
        result = choose(mode._replace(ieee=0), old, data)
        return one_of(t.any_nan, t.encode(result, mode)) if signalling else t.encode(result, mode)

    return function


def exchange_if_set(old, data):
    """ds_condxchg32 stores each half whose top bit is set, without that bit."""
    halves = zip(split(old, 32, 2), split(data, 32, 2), strict=True)
    return join(32, (new - (1 << 31) if new >> 31 else kept for kept, new in halves))


ATOMICS = {
    "add": operator.add,
    "sub": operator.sub,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "rsub": lambda old, data: data - old,
    **dict.fromkeys(("csub", "subclamp"), lambda old, data: max(old - data, 0)),
    "condsub": lambda old, data: old - data if old >= data else old,
    "inc": lambda old, data: 0 if old >= data else old + 1,
    "dec": lambda old, data: data if old == 0 or old > data else old - 1,
    "condxchg32": exchange_if_set,
    **dict.fromkeys(("min", "smin", "umin"), min),
    **dict.fromkeys(("max", "smax", "umax"), max),
    **dict.fromkeys(("swap", "wrxchg", "storexchg"), lambda old, data: data),
}
TWO_OPERANDS = {
    "mskor": lambda old, mask, data: old & ~mask | data,
    "wrap": lambda old, less, more: old - less if old >= less else old + more,
}
FLOAT_ATOMICS = {"add": lambda t, mode, old, data: t.encode(add(old, data), mode)}
FLOAT_ATOMICS |= {"min": float_extreme(least), "max": float_extreme(most)}
COMPARING = ("cmpswap", "cmpstore", "cmpst")


class Atomic(NamedTuple):
    """What an atomic's name says."""

    operation: str
    type: object
    in_lds: bool

    @classmethod
    def of(cls, name):
        name = name.replace("sub_clamp", "subclamp").replace("cond_sub", "condsub").replace("write_src2", "swap")
        operation, *rest = re.sub(r"^(ds|\w+_atomic)_|_rtn|_num|_src2", "", name).split("_")
        wide = "x2" in rest
        if operation == "pk":
            operation, t = "add", Packed(BF16 if "bf16" in rest else F16, 2)
        elif operation in ("fmin", "fmax", "fcmpswap"):
            operation, t = operation[1:], F64 if wide else F32
        elif operation in ("smin", "smax"):
            t = TYPES["i64" if wide else "i32"]
        else:
            t = U64 if wide else TYPES[rest[0].replace("b", "u")] if rest else U32
        known = operation in ATOMICS or operation in TWO_OPERANDS or operation in COMPARING
        return cls(operation, t, name.startswith("ds_")) if known else None

    @property
    def operands(self):
        return 2 if self.operation in TWO_OPERANDS or self.operation in COMPARING else 1

    def inputs(self, count):
        """(memory, operands...). Compare-and-swap gets every pair of edges to compare, and many that are equal."""
        if self.operation not in COMPARING:
            return cases((self.type,) * (1 + self.operands), count)
        rng, order = seeded(count), -1 if self.operation == "cmpst" else 1
        pairs = ((old, old if at % 5 == 4 else other) for at, (old, other) in enumerate(cases((self.type,) * 2, count)))
        return [(old, *(rng.getrandbits(self.type.width), other)[::order]) for old, other in pairs]

    def apply(self, *bits):
        # Outside LDS, whether f32 denormals are flushed depends on the chip and on the kind of memory.
        if self.type is F32 and not self.in_lds:
            return one_of(self._apply(DEFAULT, bits), self._apply(FLUSHING, bits))
        return self._apply(DEFAULT, bits)

    def _apply(self, mode, bits):
        t = self.type
        old, *operands = (t.decode(each, mode) for each in bits)
        if self.operation in COMPARING:
            new, other = (2, 1) if self.operation == "cmpst" else (1, 2)
            return bits[new] if old == operands[other - 1] else bits[0]
        if isinstance(t, Packed):
            return t.encode(map(add, old, *operands))
        if t in (F32, F64):
            return FLOAT_ATOMICS[self.operation](t, mode, old, *operands)
        return t.encode((ATOMICS | TWO_OPERANDS)[self.operation](old, *operands))


def atomic(chip, name, where, text, result):
    """Each lane has an address to itself. Operands are in v8 on; `result` is the first register returned, if any."""
    kind = Atomic.of(name)
    width, count = kind.type.width, 192
    inputs, rng = kind.inputs(count), seeded(name)
    for start in range(0, count, chip.lanes):
        chunk, memory = inputs[start : start + chip.lanes], bytearray(rng.randbytes(WINDOW))
        active = partial(chip, rng) if start + chip.lanes == count else -1
        places = [where.at(lane, 0) for lane in range(chip.lanes)]
        changes = {}
        for lane, (at, bits) in enumerate(zip(places, chunk, strict=True)):
            if at is not None:
                memory[at : at + width // 8] = bits[0].to_bytes(width // 8, "little")
                if active >> lane & 1:
                    changes[at, width // 8] = kind.apply(*bits)
        given = {**where.given, where.memory: bytes(memory), "exec": active}
        given[registers("v", 8, width * kind.operands)] = [join(width, bits[1:]) for bits in chunk]
        expect = {where.memory: changes}
        if result is not None:
            olds = [0 if at is None else bits[0] for at, bits in zip(places, chunk, strict=True)]
            expect[registers("v", result, width)] = olds
        yield Row(text, given, expect=expect)


def contended(chip, name, where, text):
    """Lanes share a few addresses. The operations tried end the same in any order."""
    kind, rng = Atomic.of(name), seeded(name, "contended")
    t, size = kind.type, kind.type.width // 8
    if kind.operation not in ("add", "sub", "or", "xor", "min", "max", "smin", "umax") or isinstance(t, Packed):
        return
    real = t in (F32, F64)

    def draw():
        return t.encode(float(rng.randint(1, 99))) if real else rng.getrandbits(t.width)

    function = ATOMICS[kind.operation]
    places, data = [where.at(lane, 0) for lane in range(chip.lanes)], [draw() for _ in range(chip.lanes)]
    cells, memory, active = {at: draw() for at in places}, bytearray(WINDOW), partial(chip, rng)
    for at, bits in cells.items():
        memory[at : at + size] = bits.to_bytes(size, "little")
    for lane in active_lanes(chip, active):
        cells[places[lane]] = t.encode(function(t.decode(cells[places[lane]]), t.decode(data[lane])))
    given = {**where.given, where.memory: bytes(memory), "exec": active, registers("v", 8, t.width): data}
    yield Row(text, given, expect={where.memory: {(at, size): bits for at, bits in cells.items()}})


def spread(chip, rng, size, pattern):
    """An offset for each lane, within about half of the window."""
    if pattern == "contiguous":
        return [64 + size * lane for lane in range(chip.lanes)]
    if pattern == "shared":
        return [64 + 16 * rng.randrange(3) for _ in range(chip.lanes)]
    if pattern == "uniform":
        return [96] * chip.lanes
    slots = rng.sample(range(64), chip.lanes)
    return [64 + 32 * slot + (rng.randrange(16) if pattern == "unaligned" else 0) for slot in slots]


def patterns(chip, name):
    """Yields (how addresses are spread, EXEC)."""
    some = partial(chip, seeded(name))
    yield from [("contiguous", -1), ("contiguous", some), ("scattered", some), ("unaligned", -1), ("scattered", 0)]
    if not Transfer.of(name).store:
        yield "uniform", some
