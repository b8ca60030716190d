"""Where one lane's variable is: evaluates DWARF expressions, with LLVM's extensions for heterogeneous debugging.

An address is always a flat one, so that LDS and scratch need no other kind of location.

Without the extensions LLVM cannot say which address space it means. It follows a variable's place with `DW_OP_litN,
DW_OP_swap, DW_OP_xderef`, which reads nothing, and writes `DW_OP_bregx R, 0` for a value that is in R itself.
"""

from __future__ import annotations

import io
import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from elftools.common.construct_utils import SLEB128, ULEB128
from elftools.common.exceptions import ELFError
from elftools.common.utils import struct_parse
from elftools.dwarf.dwarf_expr import DW_OP_opcode2name

from wavepool_server.isa.block import PRIVATE_APERTURE, SCRATCH_WINDOW, SHARED_APERTURE

OPTIMISED_OUT = "optimised out"

_MASK = (1 << 64) - 1
_MAX_OPERATIONS = 10_000
_APERTURES = {0: 0, 1: 0, 3: SHARED_APERTURE, 5: PRIVATE_APERTURE, 6: SCRATCH_WINDOW}  # by DW_ASPACE_*
_SWAP_XDEREF = b"\x16\x18"
_USER = 0xE9
_EXTENSIONS = "nop form_aspace_address push_lane offset offset_uconst bit_offset call_frame_entry_reg undefined"
_USER_OPERATIONS = dict(enumerate(f"{_EXTENSIONS} aspace_bregx piece_end extend select_bit_piece".split(), 1))
# ROCm's earlier compilers give the same operations opcodes of their own.
_OLD_OPERATIONS = {0xDF + number: name for number, name in _USER_OPERATIONS.items() if 2 <= number <= 9}
_OLD_OPERATIONS |= {0xEA: "piece_end", 0xEB: "extend", 0xEC: "select_bit_piece"}


class Unknown(Exception):
    """Says why a value cannot be had."""


class Lane(Protocol):
    """One lane of a stopped wave, in one frame. Its methods raise Unknown."""

    number: int

    def register(self, number: int) -> bytes:
        """By DWARF's numbering. A vector register has the dwords of all lanes."""

    def memory(self, address: int, size: int) -> bytes: ...


class Unit(Protocol):
    """What an expression may refer to in its compilation unit and function."""

    def address(self, value: int, *, indexed: bool) -> int: ...

    def integer_type(self, offset: int) -> tuple[int, bool]:
        """Its bits, and whether it is signed."""

    def frame_base(self, lane: Lane) -> int: ...


class Memory(NamedTuple):
    address: int


class Register(NamedTuple):
    number: int
    offset: int


class Implicit(NamedTuple):
    data: bytes


class Missing(NamedTuple):
    reason: str


class Composite(NamedTuple):
    pieces: tuple[tuple[Location, int], ...]  # and the size of each


Location = Memory | Register | Implicit | Missing | Composite


def is_vector(register: int) -> bool:
    return register >= 1536


def moved(location: Location, distance: int) -> Location:
    match location:
        case Memory(address):
            return Memory(address + distance & _MASK)
        case Register(number, offset):
            return Register(number, offset + distance)
        case Implicit(data) if distance >= 0:
            return Implicit(data[distance:])
        case Composite(pieces) if distance >= 0:
            rest = []
            for piece, size in pieces:
                if size > distance:
                    rest.append((moved(piece, max(distance, 0)), size - max(distance, 0)))
                distance -= size
            return Composite(tuple(rest))
    return location if isinstance(location, Missing) else Missing("outside the variable")


def read(location: Location, size: int, lane: Lane) -> list[bytes | tuple[int, str]]:
    """Runs of bytes, or where they cannot be had, how many and why."""
    runs: list[bytes | tuple[int, str]] = []
    for piece, length in location.pieces if isinstance(location, Composite) else [(location, size)]:
        length = min(length, size)
        size -= length
        try:
            data = _bytes(piece, length, lane)
            runs += [data, (length - len(data), OPTIMISED_OUT)]
        except Unknown as reason:
            runs.append((length, str(reason)))
    return [run for run in (*runs, (size, OPTIMISED_OUT)) if isinstance(run, bytes) or run[0]]


def read_all(location: Location, size: int, lane: Lane) -> bytes:
    data = b""
    for run in read(location, size, lane):
        if not isinstance(run, bytes):
            raise Unknown(run[1])
        data += run
    return data


def _bytes(location: Location, size: int, lane: Lane) -> bytes:
    match location:
        case Memory(address):
            return lane.memory(address, size)
        case Register(number, offset):
            end = offset // 4 * 4 + 4 if is_vector(number) else None  # what follows is the next lane's
            return lane.register(number)[offset:end][:size] if offset >= 0 else b""
        case Implicit(data):
            return data[:size]
        case Missing(reason):
            raise Unknown(reason)
    return read_all(location, size, lane)


def locate(expression: bytes, size: int, lane: Lane, unit: Unit) -> Location:
    """`size` is the variable's."""
    try:
        # Nothing says whether a register's 32 bits are signed, so a result that depends on that is not known.
        unsigned = _Machine(expression, size, lane, unit, signed=False)
        location = unsigned.run()
        if unsigned.saw_top_bit and _Machine(expression, size, lane, unit, signed=True).run() != location:
            return Missing(OPTIMISED_OUT)
    except Unknown as reason:
        return Missing(str(reason))
    except (IndexError, ELFError, ZeroDivisionError):
        return Missing("its DWARF expression is malformed")
    return location


def _signed(value: int, bits: int = 64) -> int:
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def _on_signed(compare: Callable[[int, int], int]) -> Callable[[int, int], int]:
    return lambda a, b: int(compare(_signed(a), _signed(b)))


_BINARY: dict[str, Callable[[int, int], int]] = {
    "plus": operator.add,
    "minus": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "mod": operator.mod,
    "div": _on_signed(lambda a, b: abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)),
    "shl": lambda a, b: a << min(b, 64),
    "shr": lambda a, b: a >> min(b, 64),
    "shra": lambda a, b: _signed(a) >> min(b, 64),
    **{name: _on_signed(getattr(operator, name)) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
}
_UNARY: dict[str, Callable[[int], int]] = {
    "neg": operator.neg,
    "not": operator.invert,
    "abs": lambda a: abs(_signed(a)),
}


class _Machine:
    def __init__(self, expression: bytes, size: int, lane: Lane, unit: Unit, *, signed: bool) -> None:
        self._code, self._size, self._lane, self._unit, self._signed = io.BytesIO(expression), size, lane, unit, signed
        self._expression = expression
        self._stack: list[int | Location] = []
        self._pieces: list[tuple[Location, int]] = []
        self._base_register: tuple[int, int] | None = None  # if the piece so far is just a DW_OP_bregx: its operands
        self._from_register = self._marked = False
        self.saw_top_bit = False

    def run(self) -> Location:
        for _ in range(_MAX_OPERATIONS):
            if not (opcode := self._code.read(1)):
                return Composite(tuple(self._pieces)) if self._pieces else self._result(self._size)
            self._execute(opcode[0])
        raise Unknown("its DWARF expression does not end")

    def _result(self, size: int) -> Location:
        top = self._stack.pop() if self._stack else Missing(OPTIMISED_OUT)
        marked, base, from_register = self._marked, self._base_register, self._from_register
        self._marked, self._base_register, self._from_register = False, None, False
        if isinstance(top, Implicit):
            return Implicit(top.data[:size])
        if not isinstance(top, int):
            return top
        if marked and from_register:
            # Otherwise the register holds an address, in a space that nothing names.
            return self._own(base[0]) if base and not base[1] and size <= 4 else Missing(OPTIMISED_OUT)
        return Memory(top)

    def _execute(self, opcode: int) -> None:
        stack = self._stack
        name = DW_OP_opcode2name.get(opcode, f"{opcode:#x}").removeprefix("DW_OP_")
        if name.startswith("lit") and self._expression.startswith(_SWAP_XDEREF, self._code.tell()):
            self._code.read(len(_SWAP_XDEREF))
            self._marked = True
            if name in ("lit2", "lit3"):
                raise Unknown("the compiler does not say where in LDS it is")
            return
        if name != "piece":
            self._base_register = None
        if opcode == _USER:
            number = self._unsigned()
            self._extension(_USER_OPERATIONS.get(number, f"user {number:#x}"))
        elif opcode in _OLD_OPERATIONS:
            self._extension(_OLD_OPERATIONS[opcode])
        elif name in _BINARY:
            second = self._pop()
            self._push(_BINARY[name](self._pop(), second))
        elif name in _UNARY:
            self._push(_UNARY[name](self._pop()))
        elif (constant := self._constant(name)) is not None:
            self._push(constant)
        elif name.rstrip("0123456789x") in ("reg", "breg"):
            self._register(name)
        elif name in ("dup", "over", "pick"):
            stack.append(stack[-1 - (self._fixed(1) if name == "pick" else name == "over")])
        elif name in ("swap", "rot"):
            stack.insert(-1 if name == "swap" else -2, stack.pop())
        elif name in ("skip", "bra"):
            distance = self._fixed(2, signed=True)
            if name == "skip" or self._pop():
                self._code.seek(distance, io.SEEK_CUR)
        else:
            self._other(name)

    def _constant(self, name: str) -> int | None:
        if name.startswith("lit"):
            return int(name[3:])
        if name in ("constu", "consts"):
            return self._unsigned() if name == "constu" else self._leb_signed()
        if name.startswith("const") and name[5].isdigit():
            return self._fixed(int(name[5]), signed=name[6] == "s")
        if name in ("addr", "addrx"):
            return self._unit.address(self._fixed(8) if name == "addr" else self._unsigned(), indexed=name == "addrx")
        return None

    def _register(self, name: str) -> None:
        number = self._unsigned() if name.endswith("x") else int(name.lstrip("breg"))
        if name.startswith("reg"):
            self._stack.append(self._own(number))
        else:
            offset = self._leb_signed()
            self._push(self._value_of(number) + offset)
            self._base_register, self._from_register = (number, offset), True

    def _other(self, name: str) -> None:
        stack = self._stack
        match name:
            case "fbreg":
                self._push(self._unit.frame_base(self._lane) + self._leb_signed())
            case "plus_uconst":
                self._push(self._pop() + self._unsigned())
            case "drop":
                stack.pop()
            case "deref" | "deref_size" | "deref_type" | "xderef" | "xderef_size":
                size = self._fixed(1) if "_" in name else 8
                location = self._pop_location() if name[0] == "d" else self._in_space(self._pop(), self._pop())
                self._push(int.from_bytes(read_all(location, size, self._lane), "little"))
                if name == "deref_type":
                    self._convert()
            case "convert":
                self._convert()
            case "stack_value":
                stack.append(Implicit(self._pop().to_bytes(8, "little")))
            case "implicit_value":
                stack.append(Implicit(self._code.read(min(self._unsigned(), len(self._expression)))))
            case "piece":
                size = self._unsigned()
                self._pieces.append((self._result(size), size))
            case "bit_piece":
                bits, offset = self._unsigned(), self._unsigned()
                if bits % 8 or offset % 8:
                    raise Unknown("DW_OP_bit_piece is understood only for whole bytes")
                self._pieces.append((moved(self._result((bits + offset) // 8), offset // 8), bits // 8))
            case "entry_value":  # a register as it was when the function began, which nothing has kept
                raise Unknown(OPTIMISED_OUT)
            case _ if name != "nop":
                raise Unknown(f"the DWARF operation DW_OP_{name} is not understood")

    def _extension(self, name: str) -> None:
        stack = self._stack
        match name:
            case "form_aspace_address":
                space = self._pop()
                stack.append(self._in_space(self._pop(), space))
            case "aspace_bregx":
                stack.append(self._in_space(self._value_of(self._unsigned()) + self._leb_signed(), self._pop()))
            case "push_lane":
                # From here on the expression itself finds the lane in the register that it has just named.
                if stack and isinstance(top := stack[-1], Register) and is_vector(top.number):
                    stack[-1] = top._replace(offset=top.offset - 4 * self._lane.number)
                stack.append(self._lane.number)
            case "offset" | "offset_uconst" | "bit_offset":
                distance = self._unsigned() if name == "offset_uconst" else _signed(self._pop())
                if name == "bit_offset" and distance % 8:
                    raise Unknown("DW_OP_LLVM_bit_offset is understood only for whole bytes")
                stack.append(moved(self._pop_location(), distance // 8 if name == "bit_offset" else distance))
            case "undefined":
                stack.append(Missing(OPTIMISED_OUT))
            case "piece_end":
                stack.append(Composite(tuple(self._pieces)))
                self._pieces = []
            case _ if name != "nop":
                raise Unknown(f"the DWARF operation DW_OP_LLVM_{name} is not understood")

    def _convert(self) -> None:
        if offset := self._unsigned():
            bits, signed = self._unit.integer_type(offset)
            value = self._pop() % (1 << bits)
            self._push(_signed(value, bits) if signed else value)

    def _own(self, register: int) -> Register:
        return Register(register, 4 * self._lane.number * is_vector(register))

    def _value_of(self, register: int) -> int:
        value = int.from_bytes(read_all(self._own(register), 4, self._lane), "little")
        self.saw_top_bit |= bool(value >> 31)
        return _signed(value, 32) if self._signed else value

    def _in_space(self, address: int, space: int) -> Memory:
        if space not in _APERTURES:
            raise Unknown(f"DWARF address space {space} is not understood")
        return Memory(_APERTURES[space] << 32 | address & 0xFFFFFFFF if _APERTURES[space] else address)

    def _push(self, value: int) -> None:
        self._stack.append(value & _MASK)

    def _pop(self) -> int:
        top = self._stack.pop()
        if isinstance(top, Memory):
            return top.address
        if not isinstance(top, int):
            raise Unknown("its DWARF expression uses a location as a number")
        return top

    def _pop_location(self) -> Location:
        top = self._stack.pop()
        return Memory(top) if isinstance(top, int) else top

    def _fixed(self, size: int, *, signed: bool = False) -> int:
        return int.from_bytes(self._code.read(size), "little", signed=signed)

    def _unsigned(self) -> int:
        return int(struct_parse(ULEB128(""), self._code))

    def _leb_signed(self) -> int:
        return int(struct_parse(SLEB128(""), self._code))


def registers_in(location: Location) -> Sequence[int]:
    if isinstance(location, Composite):
        return [number for piece, _ in location.pieces for number in registers_in(piece)]
    return [location.number] if isinstance(location, Register) else []
