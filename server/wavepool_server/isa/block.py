"""The machine that instructions' meanings act on: a straight run of instructions under one EXEC, as a graph.

An instruction reads the state from before it: its writes take effect together when it retires, so operands may be read
and written in any order. A per-lane value is defined in active lanes only, unless it is built purely from uniform
values, `lane`, `per_lane`, `active`, `Shared.at` and registers read with `inactive=True`.

A register index is an int or a uniform U32. A region knows an instruction's numbers as constants and an interpreter
handler does not, so a meaning must be right for any uniform value.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..ir import graph
from ..ir.graph import Node, node
from ..ir.ops import Op, Operation
from ..ir.values import BOOL, U32, U64, Type, Value, pack, select

if TYPE_CHECKING:
    from .targets import Target

# The scalar file. The architectural registers are followed by other per-wave state, which starts as noted or as zero.
VCC, M0, EXEC = 106, 124, 126
SCC = 128  # 0 or 1
FLAT_SCRATCH = 129  # two dwords; kept for kernels to read, since Space.SCRATCH needs no base
MODE = 131  # starts from the descriptor; write it with set_mode
WAVE_IN_GROUP, WAVES_IN_GROUP, RESIDENT_INDEX = 132, 133, 134  # the last is the workgroup's, among the resident ones
LDS_BYTES, VGPR_COUNT, COMPUTE_UNITS = 135, 136, 137
BARRIER_SIGNAL = 138  # a Signalled
WAVE_SYNC_TICKET = 139  # nonzero while the wave waits in a global wave sync instruction
QUEUE = 140  # two dwords: the address of its amd_queue_t
FIRST_SPARE = 142  # free for hardware registers that only hold what was written
SCALARS = 160
VECTORS = 512  # v0-v255, then a0-a255

# The upper dwords of the flat apertures, and of the address that scratch descriptors are given.
SHARED_APERTURE, PRIVATE_APERTURE, SCRATCH_WINDOW = 1 << 16, 2 << 16, 3


class Space(enum.IntEnum):
    GLOBAL = 0  # U64 addresses; buffer instructions also reach swizzled scratch here, through SCRATCH_WINDOW
    FLAT = 1  # as GLOBAL, plus the two apertures
    LDS = 2  # U32 byte addresses
    SCRATCH = 3  # U32 byte offsets in the lane's own private memory
    WAVE_SCRATCH = 4  # U32 byte offsets in SCRATCH_WINDOW, where the lanes' dwords are interleaved; only in regions
    REGISTERS = 5  # the U32 number of a vector register, the same in all lanes; only in regions


class Stop(enum.IntEnum):
    """Why a wave leaves its code. It resumes at the next instruction after the first two."""

    BARRIER = 1
    SLEEP = 2
    END = 3
    TRAP = 4  # the detail is the trap id
    HALT = 5
    UNSUPPORTED = 6  # for what shows only at run time; otherwise raise registry.Unsupported


class Signalled(enum.IntEnum):
    """Where a wave is between the two halves of a split barrier. The scheduler moves it on from YES and ASKING."""

    NO = 0
    YES = 1  # so the others need not wait for it
    ASKING = 2  # and it has yielded, to be told in SCC whether it was the first
    PASSED = 3  # all have signalled, so its own wait will not block


class Mode(NamedTuple):
    """The part of MODE that code is specialised on. Rounding: 0 nearest even, 1 up, 2 down, 3 towards zero."""

    round32: int = 0
    round64: int = 0  # also for 16 bits
    denorm32: int = 3  # bit 0: keep denormal inputs; bit 1: keep denormal results
    denorm64: int = 3
    dx10_clamp: bool = True
    ieee: bool = True
    fp16_overflow: bool = False
    gpr_index: int = 0  # while gfx9's GPR indexing is on, M0 bits 12-15: src0, src1, src2, destination
    skips_vectors: bool = False  # VSKIP

    @classmethod
    def from_key(cls, key: int) -> Mode:
        two = [key >> shift & 3 for shift in (0, 2, 4, 6)]
        one = [bool(key >> shift & 1) for shift in (8, 9, 10, 15)]
        return cls(two[0], two[1], two[2], two[3], one[0], one[1], one[2], key >> 11 & 15, one[3])

    @property
    def redirects_operands(self) -> bool:
        """Whether vector instructions may not read and write the registers that they name."""
        return bool(self.gpr_index or self.skips_vectors)


MODE_KEYS = 1 << 16


class Access(NamedTuple):
    """The attribute of a load, store or atomic node, whose arguments are address, predicate and data."""

    space: Space
    size: int
    instruction: int
    old: Node | None = None  # atomics: the placeholder that the data is an expression of


class Exit(NamedTuple):
    kind: str  # branch, jump, mode or stop
    value: Node  # the distance, address, mode key or detail
    condition: Node
    stop: Stop | None = None


class Written(NamedTuple):
    value: Node
    all_lanes: bool


class Split(Exception):
    """This instruction has to start a block."""


class Shared:
    """A value laid out for the whole wave, so that lanes can read each other's."""

    def __init__(self, block: Block, value: Value) -> None:
        self._block, self._value = block, value

    def at(self, lane: Value | int | Callable[[int], int]) -> Value:
        """The value in another lane, modulo the wave size. A Python function of the reader's lane is fastest."""
        value, last = self._value, self._block.wave_size - 1
        if value.uniform:
            return value
        if value.type.bits == 64:
            return pack(*(Shared(self._block, half).at(lane) for half in (value.low, value.high))).view(value.type)
        index = self._block.per_lane(lambda n: lane(n) & last) if callable(lane) else U32(lane) & last
        whole = node(Op.SHARE, value.node.type, value.node, varying=False)
        return Value(node(Op.AT, value.node.type, whole, index.node), value.type)


class Block:
    def __init__(self, target: Target, wave_size: int, mode: Mode) -> None:
        self.target, self.wave_size, self.mode = target, wave_size, mode
        self.mask_type = U64 if wave_size == 64 else U32
        self.active = Value(node(Op.ACTIVE, "i1", varying=True), BOOL)
        self.lane = Value(node(Op.TABLE, "i32", attr=tuple(range(wave_size)), varying=True), U32)
        self.effects: list[Node] = []  # in program order
        self.scalars: dict[Node, Node] = {}  # by index: the last value written
        self.vectors: dict[Node, Written] = {}
        self.exit: Exit | None = None
        self.closed = False  # no further instruction may join
        self.instruction = 0  # the current one's index in the block
        self._end = U32(0)
        self._retired_effects = 0
        self._scalar_writes: list[tuple[Node, Node]] = []
        self._vector_writes: list[tuple[Node, Node, bool]] = []

    # Driving: the translator's side.

    def begin(self, instruction: int, end: Value) -> None:
        """Start an instruction that ends `end` bytes after the first one starts."""
        self.instruction, self._end = instruction, end

    @property
    def roots(self) -> list[Node]:
        """The effects, and all values that retired instructions write."""
        return [*self.effects, *self.scalars.values(), *(each.value for each in self.vectors.values())]

    def retire(self) -> None:
        for index, value in self._scalar_writes:
            self.scalars.pop(index, None)
            self.scalars[index] = value
            self.closed |= index.op is not Op.CONST or index.attr in (EXEC, EXEC + 1)
        for index, value, all_lanes in self._vector_writes:
            before = self.vectors.pop(index, None)
            if before and before.all_lanes and not all_lanes:
                value, all_lanes = graph.choose(self.active.node, value, before.value), True
            self.vectors[index] = Written(value, all_lanes)
            self.closed |= index.op is not Op.CONST
        self.closed |= self.exit is not None
        self._retired_effects = len(self.effects)
        self.abandon()

    def abandon(self) -> None:
        """Forget the instruction that has begun."""
        del self.effects[self._retired_effects :]
        self._scalar_writes.clear()
        self._vector_writes.clear()

    # Registers. An index past the end of its file wraps.

    def sgpr(self, index: Value | int) -> Value:
        key = U32(index).node
        if key.op is not Op.CONST and self.scalars:
            raise Split
        return Value(self.scalars.get(key) or node(Op.SGPR, "i32", key), U32)

    def set_sgpr(self, index: Value | int, value: Value | int) -> None:
        """Write any uniform 32-bit value."""
        bits = U32(value.raw if isinstance(value, Value) else value)
        if not bits.uniform:
            raise TypeError("a scalar register takes a uniform value")
        self._scalar_writes.append((U32(index).node, bits.node))

    def sgpr_pair(self, index: Value | int) -> Value:
        return pack(self.sgpr(index), self.sgpr(index + 1))

    def set_sgpr_pair(self, index: Value | int, value: Value) -> None:
        self.set_sgpr(index, value.low)
        self.set_sgpr(index + 1, value.high)

    def mask(self, index: Value | int) -> Value:
        """A lane mask such as VCC or EXEC, as `mask_type`."""
        return self.sgpr_pair(index) if self.wave_size == 64 else self.sgpr(index)

    def set_mask(self, index: Value | int, value: Value) -> None:
        (self.set_sgpr_pair if self.wave_size == 64 else self.set_sgpr)(index, value)

    @property
    def scc(self) -> Value:
        return self.sgpr(SCC) != 0

    def set_scc(self, value: Value) -> None:
        self.set_sgpr(SCC, BOOL(value).to(U32))

    def vgpr(self, index: Value | int, *, inactive: bool = False) -> Value:
        """A vector register as U32. Say `inactive` if what its inactive lanes hold matters."""
        key = U32(index).node
        if key.op is not Op.CONST and self.vectors:
            raise Split
        stored, written = node(Op.VGPR, "i32", key, varying=True), self.vectors.get(key)
        if inactive:
            stored = node(Op.WHOLE, "i32", stored)
        if written is None:
            return Value(stored, U32)
        if inactive and not written.all_lanes:
            return Value(graph.choose(self.active.node, written.value, stored), U32)
        return Value(written.value, U32)

    def set_vgpr(self, index: Value | int, value: Value | int, *, all_lanes: bool = False) -> None:
        """Write any 32-bit value to the active lanes, or to all. To skip some, `select` the old value."""
        bits = U32(value.raw if isinstance(value, Value) else value)
        self._vector_writes.append((U32(index).node, bits.node, all_lanes))

    def vgpr_pair(self, index: Value | int, *, inactive: bool = False) -> Value:
        return pack(self.vgpr(index, inactive=inactive), self.vgpr(index + 1, inactive=inactive))

    def set_vgpr_pair(self, index: Value | int, value: Value, *, all_lanes: bool = False) -> None:
        self.set_vgpr(index, value.low, all_lanes=all_lanes)
        self.set_vgpr(index + 1, value.high, all_lanes=all_lanes)

    # Lanes.

    def per_lane(self, function: Callable[[int], int]) -> Value:
        """A U32 constant for each lane."""
        table = tuple(int(function(n)) & 0xFFFFFFFF for n in range(self.wave_size))
        return U32(table[0]) if len(set(table)) == 1 else Value(node(Op.TABLE, "i32", attr=table, varying=True), U32)

    def ballot(self, condition: Value) -> Value:
        """The mask of the active lanes where the BOOL holds."""
        if condition.uniform:
            return select(condition, self.mask(EXEC), 0)
        return Value(node(Op.BALLOT, self.mask_type.ir, BOOL(condition).node, varying=False), self.mask_type)

    def lane_bit(self, mask: Value) -> Value:
        """Each active lane's own bit of a uniform mask, as BOOL."""
        return Value(self._lane_bit(self.mask_type(mask).node, 8), BOOL)

    def _lane_bit(self, mask: Node, depth: int) -> Node:
        # Mask logic is redone per lane, so that a compare and the select that uses it share one pass over the lanes.
        if mask.op is Op.BALLOT:
            return mask.args[0]
        if mask.op is Op.CONST and mask.attr in (0, graph.ones(mask.type)):
            return graph.constant("i1", mask.attr)
        if depth and mask.op in (Op.AND, Op.OR, Op.XOR):
            a, b = (self._lane_bit(arg, depth - 1) for arg in mask.args)
            return graph.binary(mask.op, a, b)
        return node(Op.LANE_BIT, "i1", mask, varying=True)

    def share(self, value: Value) -> Shared:
        """Make a value of 16 bits or more readable across lanes. Lanes where it is undefined stay so."""
        return Shared(self, value)

    # Memory. Accesses happen in the active lanes that meet `where`, in program order, at any alignment; a bad address
    # faults. With `scalar`, there is one access whatever EXEC is, and every value is uniform.

    def _access(
        self,
        op: Operation,
        type: str,
        access: Access,
        address: Value,
        where: Value | None,
        data: list[Node],
        scalar: bool,
    ) -> Node:
        address = (U64 if access.space <= Space.FLAT else U32)(address)
        args = (address.node, BOOL(1 if where is None else where).node, *data)
        if scalar and any(arg.varying for arg in args):
            raise TypeError("a scalar access takes uniform values")
        self.effects.append(Node(op, type, args, access, not scalar))
        return self.effects[-1]

    def load(
        self, space: Space, address: Value, size: int, *, where: Value | None = None, scalar: bool = False
    ) -> list[Value]:
        """Read 1 or 2 bytes, zero-extended, or whole dwords: up to 4, or 16 if scalar. Zero outside `where`."""
        loaded = self._access(Op.LOAD, "i32", Access(space, size, self.instruction), address, where, [], scalar)
        dwords = [Value(node(Op.DWORD, "i32", loaded, attr=n), U32) for n in range((size + 3) // 4)]
        return dwords if where is None else [select(where, dword, 0) for dword in dwords]

    def store(
        self,
        space: Space,
        address: Value,
        size: int,
        dwords: Sequence[Value],
        *,
        where: Value | None = None,
        scalar: bool = False,
    ) -> None:
        """Write the first `size` bytes of 32-bit values. Where lanes overlap, the highest wins."""
        data = [U32(dword.raw).node for dword in dwords]
        self._access(Op.STORE, "i32", Access(space, size, self.instruction), address, where, data, scalar)

    def atomic(
        self,
        space: Space,
        address: Value,
        type: Type,
        update: Callable[[Value], Value],
        *,
        where: Value | None = None,
        scalar: bool = False,
    ) -> Value:
        """Replace a 32- or 64-bit value by `update(old)`, lane by lane in rising order, and return `old`."""
        bits = U64 if type.bits == 64 else U32
        old = Node(Op.OLD, bits.ir, (), None, not scalar)
        new = type(update(Value(old, bits).view(type))).raw.node
        access = Access(space, type.bits // 8, self.instruction, old)
        result = Value(self._access(Op.ATOMIC, bits.ir, access, address, where, [new], scalar), bits)
        return (result if where is None else select(where, result, 0)).view(type)

    def fence(self, order: str) -> None:
        """Order this wave's accesses for other host threads: "acquire", "release" or "seq_cst"."""
        self.effects.append(Node(Op.FENCE, "i32", (), order, False))

    def clock(self, *, steady: bool) -> Value:
        """U64 ticks: at the agent's `timestamp_hz` if steady, else shader cycles. Successive cycle counts differ."""
        self.effects.append(Node(Op.CLOCK, "i64", (), steady, False))
        return Value(self.effects[-1], U64)

    # Control. An instruction does at most one of these, and its register writes still happen.

    @property
    def next_pc(self) -> Value:
        """The U64 address of the next instruction."""
        return Value(node(Op.PC, "i64"), U64) + self._end.to(U64)

    def branch(self, distance: Value, condition: Value | None = None) -> None:
        """Go `distance` bytes (32 bits, signed) on from the next instruction, if the uniform BOOL holds."""
        self.exit = Exit("branch", U32(distance.raw).node, BOOL(1 if condition is None else condition).node)

    def jump(self, address: Value) -> None:
        self.exit = Exit("jump", U64(address).node, BOOL(1).node)

    def set_mode(self, register: Value, m0: Value | None = None) -> None:
        """Write MODE. Pass the new M0 if this instruction changes it too, since GPR indexing (bit 27) depends on it."""
        self.set_sgpr(MODE, register)
        architecture = self.target.architecture
        indexing = select(
            register.bit(27) & architecture.gpr_indexing, (self.sgpr(M0) if m0 is None else m0).field(12, 4), 0
        )
        key = (
            register & 0x3FF
            | register.field(23, 1) << 10
            | indexing << 11
            | (register >> 28 & architecture.vector_skipping) << 15
        )
        self.exit = Exit("mode", key.node, BOOL(1).node)

    def stop(self, why: Stop, detail: Value | int = 0, condition: Value | None = None) -> None:
        self.exit = Exit("stop", U32(detail).node, BOOL(1 if condition is None else condition).node, why)
