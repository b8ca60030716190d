"""One instruction being applied to a block: how its operands are read and written."""

from collections.abc import Sequence

from ..ir.values import U32, Type, Value, pack
from . import instruction as kinds
from .block import EXEC, PRIVATE_APERTURE, SHARED_APERTURE, VCC, Block
from .instruction import Operand, Shape

_APERTURES = {
    kinds.SHARED_BASE: (0, SHARED_APERTURE),
    kinds.SHARED_LIMIT: (0xFFFFFFFF, SHARED_APERTURE),
    kinds.PRIVATE_BASE: (0, PRIVATE_APERTURE),
    kinds.PRIVATE_LIMIT: (0xFFFFFFFF, PRIVATE_APERTURE),
}


class Unsupported(Exception):
    """The instruction, or this form of it, has no meaning here."""


def join(words: Sequence[Value], type: Type) -> Value:
    """The first one or two U32 as a value of 32 or 64 bits."""
    return (pack(words[0], words[1]) if type.bits == 64 else words[0]).view(type)


def split(value: Value) -> list[Value]:
    """A value of 32 or 64 bits as U32 words."""
    return [value.low, value.high] if value.type.bits == 64 else [value.raw]


class Step:
    def __init__(self, block: Block, shape: Shape, numbers: Sequence[Value]) -> None:
        self.block, self.shape, self.numbers = block, shape, numbers
        self.operand, self.modifier, self.architecture = shape.operand, shape.modifier, block.target.architecture

    def __getitem__(self, role: str) -> Operand:
        """An operand that the instruction is known to have."""
        operand = self.operand(role)
        if operand is None:
            raise KeyError(f"{self.shape.mnemonic} has no {role}")
        return operand

    def number(self, role: str) -> Value:
        """The operand's register number or immediate, as U32."""
        operand = self[role]
        if operand.position < 0:
            raise Unsupported(f"{self.shape.mnemonic} needs a register for {role}, not {operand.kind}")
        return self.numbers[operand.position]

    def read(self, role: str, *, inactive: bool = False) -> list[Value]:
        """A U32 for each register of an operand of any kind."""
        block, operand = self.block, self[role]
        kind, offsets = operand.kind, range(operand.width)
        if kind == kinds.VECTOR:
            return [block.vgpr(self.numbers[operand.position] + n, inactive=inactive) for n in offsets]
        if kind == kinds.SCALAR:
            return [block.sgpr(self.numbers[operand.position] + n) for n in offsets]
        if kind in (kinds.CONSTANT, kinds.IMMEDIATE):
            return [self.numbers[operand.position + n % 2] for n in offsets]
        if kind in _APERTURES:
            return [U32(_APERTURES[kind][n % 2]) for n in offsets]
        if kind == kinds.NULL:
            return [U32(0) for _ in offsets]
        flag = block.scc if kind == kinds.SCC else block.mask(VCC if kind == kinds.VCCZ else EXEC) == 0
        return [U32(0) if n else flag.to(U32) for n in offsets]

    def write(self, role: str, words: Sequence[Value]) -> None:
        operand = self[role]
        if operand.kind == kinds.NULL:
            return
        write = self.block.set_vgpr if operand.kind == kinds.VECTOR else self.block.set_sgpr
        for n, word in zip(range(operand.width), words, strict=True):
            write(self.numbers[operand.position] + n, word)

    def get(self, role: str, type: Type = U32) -> Value:
        """An operand as one value of 32 or 64 bits."""
        return join(self.read(role), type)

    def set(self, role: str, value: Value) -> None:
        self.write(role, split(value))
